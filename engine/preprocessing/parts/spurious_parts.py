"""Removal of small columns that fit within the tolerance of a sum but are not among its parts.

No single criterion is decisive, so each contributes to the log-odds that a column is a part.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray, TextArray
from engine.core.row_operations import compute_upper_median
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.constant_sums import MAX_ROW_COST, ColumnSum, evaluate_sum
from engine.readers import keywords
from engine.readers.robust_statistics import compute_robust_scale

# A column with a larger share of the total is confirmed by the sum itself.
MAX_SPURIOUS_SHARE = 0.04
# Log-odds of strong and of weak evidence: odds of about 20 to 1, and 3 to 1.
STRONG_LOG_ODDS, WEAK_LOG_ODDS = 3.0, 1.0
# Favors keeping a column, since dropping a true part is worse than keeping a spurious one.
PRIOR_LOG_ODDS = 1.5
# More rows add no evidence: totals vary between groups, and rounding is slightly biased.
MAX_EFFECTIVE_ROWS = 100
# A chemical analysis may sum to well below its total, but rarely exceeds it by this share.
OVERSHOOT_SCALE = 0.004
# A trace part's spread exceeds this share of its median, unlike a density or an isotope ratio.
MIN_RELATIVE_SPREAD = 0.08
# A token in this share of the names is a naming convention of the parts.
MIN_COMMON_TOKEN_SHARE = 0.7


def remove_spurious_parts(
    column_sum: ColumnSum, names: TextArray, column_indices: IntArray
) -> ColumnSum:
    """Return `column_sum` without its spurious parts.

    `column_indices` are the indices of the columns in the table, including its text columns.
    """
    while column_sum.part_count > 2:
        member_mask = column_sum.member_mask
        values = column_sum.sample.values[:, member_mask]
        is_small = values.mean(axis=0) < MAX_SPURIOUS_SHARE * column_sum.total
        is_suspect = values.any(axis=0) & is_small
        if not is_suspect.any():
            break
        log_odds = (
            _compute_position_log_odds(column_indices[member_mask])
            + _compute_name_log_odds(names[member_mask], column_sum.sample.oxide_mask[member_mask])
            + _compute_value_log_odds(values, column_sum.sample.rounding_steps[member_mask])
        )
        is_suspect &= log_odds + _compute_sum_log_odds(column_sum) < -PRIOR_LOG_ODDS
        # An oxide, or a name like its two neighbors': the sum may be unsteady for another reason.
        is_suspect &= (log_odds < 4 * STRONG_LOG_ODDS) & ~column_sum.sample.oxide_mask[member_mask]
        if not is_suspect.any():
            break
        # One spurious part lowers the sum's log-odds for every small part, so rank by the others.
        worst_index = np.where(is_suspect, log_odds, np.inf).argmin()
        reduced_mask = member_mask.copy()
        reduced_mask[np.flatnonzero(member_mask)[worst_index]] = False
        reduced_sum = evaluate_sum(column_sum.sample, reduced_mask)
        column_sum = reduced_sum or replace(column_sum, member_mask=reduced_mask)
    return column_sum


def _compute_sum_log_odds(column_sum: ColumnSum) -> FloatArray:
    """Return log-odds from the row sums: a part reduces their residuals, another column adds."""
    part_values = column_sum.sample.values[:, column_sum.member_mask]
    sums = part_values.sum(axis=1, keepdims=True)
    sums = np.hstack([sums, sums - part_values])
    is_exact_and_round = column_sum.is_exact and column_sum.has_round_total
    expected_sums = column_sum.total if is_exact_and_round else compute_upper_median(sums)
    max_squared_error = MAX_ROW_COST * column_sum.noise_scale**2
    mean_squared_errors = np.minimum((sums - expected_sums) ** 2, max_squared_error).mean(axis=0)
    row_count = min(len(part_values), MAX_EFFECTIVE_ROWS)
    costs = row_count / 2 * np.log(mean_squared_errors + (1e-9 * column_sum.total) ** 2)
    if not column_sum.is_exact:
        overshoots = (compute_upper_median(sums) / column_sum.total - 1).clip(0)
        costs += (overshoots / OVERSHOOT_SCALE) ** 2 / 2
    return costs[1:] - costs[0]


def _compute_position_log_odds(column_indices: IntArray) -> FloatArray:
    """Return log-odds from position: parts are contiguous, and a trace part is rarely the first."""
    spacings = np.diff(column_indices)
    is_adjacent = spacings <= compute_upper_median(spacings)
    has_left_neighbor, has_right_neighbor = np.r_[False, is_adjacent], np.r_[is_adjacent, False]
    return np.select(
        [has_left_neighbor & has_right_neighbor, has_left_neighbor, has_right_neighbor],
        [2 * STRONG_LOG_ODDS, WEAK_LOG_ODDS, 0],
        -STRONG_LOG_ODDS,
    )


def _compute_name_log_odds(names: TextArray, oxide_mask: BoolArray) -> FloatArray:
    """Return log-odds from `names`: parts are often all oxides, elements, taxa or "%" columns."""
    token_sets = [set(re.findall(r"[^\W\d_]+|%", name.lower())) for name in names]
    token_counts = Counter(token for name_tokens in token_sets for token in name_tokens)
    min_count = MIN_COMMON_TOKEN_SHARE * len(names)
    common_tokens = {token for token, count in token_counts.items() if count >= min_count}
    is_oxide_analysis = oxide_mask.mean() > 0.5
    is_known_part = np.array([bool(name_patterns.PART_NAME.fullmatch(name)) for name in names])
    has_common_token = [bool(name_tokens & common_tokens) for name_tokens in token_sets]
    matches_convention = oxide_mask if is_oxide_analysis else is_known_part | has_common_token
    is_remainder = [bool(keywords.REMAINDER.search(keywords.tokenize_name(name))) for name in names]
    mismatch_log_odds = -STRONG_LOG_ODDS * (is_oxide_analysis or bool(common_tokens))
    return np.where(matches_convention | is_remainder, 2 * STRONG_LOG_ODDS, mismatch_log_odds)


def _compute_value_log_odds(part_values: FloatArray, rounding_steps: FloatArray) -> FloatArray:
    """Return log-odds from the precision, spread and sparsity of `part_values` (N × D).

    A trace part has as many decimals as the others, or one more. Few non-parts are mostly zero.
    """
    step_ratios = (compute_upper_median(rounding_steps) + 1e-300) / (rounding_steps + 1e-300)
    extra_decimals = np.log10(step_ratios).round()
    medians, spreads = compute_upper_median(part_values), compute_robust_scale(part_values)
    has_low_spread = (spreads < MIN_RELATIVE_SPREAD * medians) & (spreads > 0)
    precision_log_odds = np.select(
        [extra_decimals == 0, extra_decimals == 1], [WEAK_LOG_ODDS, 0], -STRONG_LOG_ODDS
    )
    log_odds = precision_log_odds - STRONG_LOG_ODDS * has_low_spread
    return np.where(medians > 0, log_odds, STRONG_LOG_ODDS)
