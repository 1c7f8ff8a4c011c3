"""The log-odds that each column is a part, for columns that no constant sum confirms.

No single piece of evidence is decisive. Each subtracts from the prior, and a column between two
parts is given the benefit of the doubt, because metadata comes before or after the parts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.row_operations import compute_rank_balances, compute_upper_median
from engine.core.table import Column
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.approximate_sums import compute_span_mask
from engine.preprocessing.parts.constant_sums import MIN_ROW_COUNT, ColumnSample
from engine.preprocessing.units import find_stated_unit, have_same_quantity
from engine.readers import keywords

# One strong piece of evidence excludes a column. One moderate piece makes it doubtful, and so do
# two weak ones. Doubt that is not settled makes a question for the user.
PRIOR_LOG_ODDS, WEAK, MODERATE, STRONG = 2.0, 1.25, 2.5, 4.0
MAX_EXCLUDED_LOG_ODDS = -1.0
# A naming convention needs this many columns, and this share of them.
MIN_FAMILY_SIZE, MIN_FAMILY_SHARE = 3, 0.4
# A column at the edge that is this many times the sum of the others would be the whole by itself.
DOMINANCE_RATIO = 20
# The sum of the others is steady if its first decile is this fraction of its median.
MIN_DECILE_RATIO = 0.15
# A table with a larger share of zeros has rare parts, whose values are as small as a flag's.
MAX_DENSE_ZERO_SHARE = 0.2
# Counts may have halves, so a measurement has decimals in a larger share of its rows than this.
MIN_FRACTIONAL_SHARE = 0.6
# Codes run from 1 to at most this, beside parts that are all over this many times as large.
MAX_CODE, MIN_PART_TO_CODE_RATIO = 9, 20
# Parts follow the size of their sample if they typically have this rank correlation with the rest.
MIN_SIZE_CORRELATION = 0.3
# A column with this correlation follows the parts, as a height does among other lengths.
MIN_PART_CORRELATION = 0.5
# A column with values in no larger share of its rows is too sparse to compare with the others.
MIN_FILLED_SHARE = 0.75
# An unrelated column has under this fraction of the typical one, by this many standard errors.
MAX_UNRELATED_FRACTION, MIN_UNRELATED_Z_SCORE = 0.4, 2.0
# The evidence that a column with no sign against it is a part, when it is weighed in a block.
CLEAR_COLUMN_LOG_ODDS = 0.55
# An unrelated column that is this many times the sum of the parts is doubtful with no other sign.
LARGE_RATIO = 4
# A column is independent of the sample's size if its slope on it is within the first number of
# standard errors of 0, and the second from 1, while every part's slope is over MIN_SLOPE.
MAX_FLAT_Z_SCORE, MIN_SLOPE_Z_SCORE = 2.5, 4.0
MIN_SLOPE, MIN_SLOPE_ROWS = 0.5, 30


def compute_part_log_odds(
    columns: Sequence[Column], column_indices: IntArray, sample: ColumnSample
) -> FloatArray:
    """Return the log-odds for `columns`, which are the columns of `sample`.

    `column_indices` are their indices among all the table's columns.
    """
    names = [keywords.tokenize_name(column.name) for column in columns]
    is_fractional = (sample.values % 1 > 0).mean(axis=0) > MIN_FRACTIONAL_SHARE
    has_code_name = [bool(name_patterns.CODED_DESCRIPTOR.fullmatch(name)) for name in names]
    is_descriptor = _match_names(name_patterns.DESCRIPTOR, names) & ~(is_fractional & has_code_name)
    for index, pair in enumerate(pairwise(name.removesuffix(" m") for name in names)):
        is_descriptor[index : index + 2] |= pair == ("from", "to")  # the interval of a drill core
    family_mask, outsider_penalty = _find_family(columns, names, is_descriptor)
    is_outsider = ~(compute_span_mask(family_mask) | _match_names(keywords.REMAINDER, names))
    is_ambiguous = _match_names(name_patterns.AMBIGUOUS_DESCRIPTOR, names) & ~family_mask
    is_integer = sample.rounding_steps >= 1
    is_rate = _match_names(keywords.RATE, names) | ["%" in column.name for column in columns]
    has_counts = is_integer.sum() > max(2, len(columns) / 2)

    penalties = STRONG * (is_descriptor & ~family_mask) + WEAK * (has_counts & is_fractional)
    penalties += WEAK * is_ambiguous * (is_ambiguous.mean() < MIN_FAMILY_SHARE)
    unit_ranks = _compute_unit_ranks(sample.values)
    correlations = _compute_size_correlations(unit_ranks, penalties < STRONG)
    is_unrelated = _find_unrelated_columns(unit_ranks, correlations, penalties < STRONG)
    is_unrelated &= (sample.values > 0).mean(axis=0) > MIN_FILLED_SHARE
    contrast_penalties = _compute_contrast_penalties(sample, penalties, is_fractional, is_unrelated)
    # A plain table may have parts outside a shared word, or parts that only mark its groups.
    is_circumstantial = is_unrelated & (contrast_penalties == 0)
    is_circumstantial |= is_outsider & (outsider_penalty == WEAK)
    penalties += outsider_penalty * is_outsider * (outsider_penalty > WEAK)
    value_penalties = _compute_value_penalties(sample.values, penalties >= STRONG)
    # A column in another unit has another size and rounding too.
    unit_penalties, is_converted = _compare_units(columns)
    penalties += np.maximum(contrast_penalties, value_penalties) * ~(family_mask | is_converted)
    # Parts are adjacent, so a text column ends them.
    run_ids = np.cumsum(np.diff(column_indices, prepend=0) > 1)
    is_detached = run_ids != np.bincount(run_ids, penalties < MODERATE).argmax()
    circumstantial_penalties = WEAK * (is_circumstantial & ~family_mask) + WEAK * is_detached
    penalties += circumstantial_penalties

    is_clear = np.pad(penalties < MODERATE, 2)
    is_excused = is_clear[1:-3] & ~is_clear[2:-2] & is_clear[3:-1]
    # Near an edge, its neighbor may be metadata with an unknown name, unless it is like a part.
    means = sample.values.mean(axis=0)
    is_like_parts = (correlations > MIN_PART_CORRELATION) & (means < means.max())
    is_excused &= (is_clear[:-4] & is_clear[4:]) | is_like_parts
    is_excused &= [" " not in name for name in names]  # such as "age", in a word count
    is_excused &= 2 * family_mask.sum() < len(names)
    penalties -= MODERATE * is_excused
    direct_penalties = (penalties - circumstantial_penalties) * ~is_excused
    is_suspect = _find_metadata_block(penalties, direct_penalties)
    is_suspect |= _find_metadata_block(penalties[::-1], direct_penalties[::-1])[::-1]
    is_suspect |= _find_unscaled_columns(sample.values, is_unrelated, penalties < STRONG)
    if (~is_suspect).sum() >= MIN_FAMILY_SIZE:
        penalties = np.maximum(penalties, MODERATE * (is_suspect & ~family_mask))
    penalties += unit_penalties
    # Counts and rates may alternate.
    return PRIOR_LOG_ODDS - penalties - STRONG * (has_counts & is_rate & ~is_integer)


def _match_names(pattern: re.Pattern[str], names: Sequence[str]) -> BoolArray:
    return np.array([bool(pattern.search(name)) for name in names])


def _find_metadata_block(penalties: FloatArray, direct_penalties: FloatArray) -> BoolArray:
    """Return the mask of the leading columns that together have moderate evidence against them.

    Any of `penalties` extends a block, but only `direct_penalties` make one.
    """
    evidence = penalties.clip(0, PRIOR_LOG_ODDS)[:-MIN_FAMILY_SIZE]
    length = np.r_[0, (evidence - CLEAR_COLUMN_LOG_ODDS).cumsum()].argmax()
    is_supported = direct_penalties[:length].sum() >= MODERATE
    return (np.arange(len(penalties)) < length) & is_supported


def _compute_unit_ranks(values: FloatArray) -> FloatArray:
    """Return the ranks in each column of N × D `values`, centered and scaled to a norm of 1."""
    ranks = compute_rank_balances(values.T, np.ones(values.T.shape)).T
    return ranks / (np.linalg.norm(ranks, axis=0) + 1e-300)


def _compute_size_correlations(unit_ranks: FloatArray, is_ordinary: BoolArray) -> FloatArray:
    """Return each column's correlation with the mean rank of the other ordinary columns."""
    sizes = unit_ranks[:, is_ordinary].sum(axis=1, keepdims=True) - unit_ranks * is_ordinary
    return (unit_ranks * sizes).sum(axis=0) / (np.linalg.norm(sizes, axis=0) + 1e-300)


def _find_unrelated_columns(
    unit_ranks: FloatArray, correlations: FloatArray, is_ordinary: BoolArray
) -> BoolArray:
    """Return the mask of the columns that do not follow the sample's size, if most others do."""
    if is_ordinary.sum() <= MIN_FAMILY_SIZE:
        return np.zeros_like(is_ordinary)
    typical = np.quantile(correlations[is_ordinary], 0.6)
    margin = MIN_UNRELATED_Z_SCORE / len(unit_ranks) ** 0.5
    is_low = np.abs(correlations) < min(MAX_UNRELATED_FRACTION * typical, typical - margin)
    is_low &= is_ordinary & (typical >= MIN_SIZE_CORRELATION)
    # A part that marks a group may seem unrelated too, but it follows the group's other parts.
    pair_correlations = unit_ranks[:, is_low].T @ unit_ranks[:, is_ordinary & ~is_low]
    is_low[np.flatnonzero(is_low)] = np.abs(pair_correlations).max(axis=1, initial=0) < typical
    return is_low


def _find_unscaled_columns(
    values: FloatArray, is_unrelated: BoolArray, is_ordinary: BoolArray
) -> BoolArray:
    """Return the mask of the unrelated columns outside the others, if those all scale together.

    A part is its share times the size of its sample, so its slope on the size is 1 in logarithms,
    however noisy its share is. That of any other column is 0.
    """
    is_part = is_ordinary & ~is_unrelated
    is_outside = is_unrelated & ~compute_span_mask(is_part)
    if not is_outside.any() or is_part.sum() < MIN_FAMILY_SIZE or len(values) < MIN_SLOPE_ROWS:
        return np.zeros_like(is_unrelated)
    values = values.clip(0)
    sizes, half_count = values[:, is_part].sum(axis=1), len(values) // 2
    halves = np.argsort(sizes)[np.r_[:half_count, -half_count:0]].reshape(2, -1)
    slopes, errors = _compute_size_slopes(values[halves], is_part)
    is_outside &= (np.abs(slopes) < MAX_FLAT_Z_SCORE * errors) & (slopes[is_part].min() > MIN_SLOPE)
    is_outside &= 1 - slopes > MIN_SLOPE_Z_SCORE * errors
    # Groups can hide a part's slope, but not between rows with nearly the same shares.
    root_shares = np.sqrt(values[:, is_part] / (sizes[:, None] + 1e-300))
    neighbors = (root_shares @ root_shares.T - 2 * np.eye(len(values))).argmax(axis=1)
    pairs = np.array([np.arange(len(values)), neighbors])
    pairs = np.take_along_axis(pairs, sizes[pairs].argsort(axis=0), axis=0)
    return is_outside & (_compute_size_slopes(values[pairs], is_part)[0] < MIN_SLOPE)


def _compute_size_slopes(rows: FloatArray, is_part: BoolArray) -> tuple[FloatArray, FloatArray]:
    """Return each column's slope and its standard error, from 2 × N × D smaller and larger `rows`.

    Averaging first keeps zeros out of the logarithms.
    """
    means = rows.mean(axis=1) + 1e-100
    log_size_ratio = np.diff(np.log(means[:, is_part].sum(axis=1)))[0] + 1e-100
    errors = np.hypot(*(rows.std(axis=1) / means)) / rows.shape[1] ** 0.5
    return (np.log(means[1]) - np.log(means[0])) / log_size_ratio, errors / log_size_ratio


def _compute_contrast_penalties(
    sample: ColumnSample, penalties: FloatArray, is_fractional: BoolArray, is_unrelated: BoolArray
) -> FloatArray:
    """Penalize the columns that are rounded unlike the rest, or that have several other signs."""
    is_ordinary = penalties < STRONG
    if is_ordinary.sum() <= MIN_FAMILY_SIZE or len(sample.values) < MIN_ROW_COUNT:
        return np.zeros_like(penalties)
    values, is_integer = sample.values, sample.rounding_steps >= 1
    medians = compute_upper_median(values)
    # Rounding to significant digits gives decimals only to the smallest parts.
    is_usual = is_ordinary & (is_integer == (is_integer[is_ordinary].mean() > 0.5))
    is_misrounded = is_ordinary & ~is_usual & ((values > 0).mean(axis=0) > MIN_FILLED_SHARE)
    is_misrounded &= np.where(
        is_integer,
        medians < medians[is_usual].max(),
        is_fractional & (medians > medians[is_usual].min()),
    )
    # Magnitude is no sign alone, since many wholes have a dominant part.
    has_other_sign = (penalties > 0) | is_misrounded
    is_clear = ~(has_other_sign | is_unrelated)
    part_sum = compute_upper_median(values[:, is_clear].sum(axis=1))
    is_large = medians > np.where(has_other_sign, 1, LARGE_RATIO) * part_sum
    is_large &= is_ordinary & ~is_clear & (is_clear.sum() >= MIN_FAMILY_SIZE)
    sign_counts = np.sum([is_misrounded, is_large, is_unrelated & (has_other_sign | is_large)], 0)
    return np.minimum(WEAK * sign_counts, MODERATE)


def _find_family(
    columns: Sequence[Column], names: list[str], is_descriptor: BoolArray
) -> tuple[BoolArray, float]:
    """Return the mask of the columns that follow one naming convention, and its strength."""
    min_size = max(MIN_FAMILY_SIZE, MIN_FAMILY_SHARE * (~is_descriptor).sum())
    raw_names = [column.name for column in columns]
    is_taxon = _match_names(name_patterns.TAXON, raw_names)
    symbols = [name_patterns.parse_chemical_symbol(name) or "" for name in raw_names]
    is_chemical = np.array(list(map(bool, symbols))) & (max(map(len, symbols)) > 1)
    # Beside "Ca" and "Mg", "TH" is total hardness and not thorium.
    if sum(bool(re.match(r"[A-Z][a-z](?![a-z])", name)) for name in raw_names) > 2:
        is_chemical &= [not name.startswith(("TH", "SC")) for name in raw_names]
    # Loss on ignition is a percentage, so it belongs with oxides and not with elements in ppm.
    is_chemical &= (np.array(symbols) != "LOI") | any(map(name_patterns.MAJOR_OXIDE.match, symbols))
    for mask in (is_taxon, is_chemical):
        if mask.sum() >= max(min_size, (~is_descriptor).sum() / 2):
            return mask, STRONG
    # A shared word is weaker: plain tables have several species of one genus, too.
    for token_index in (0, -1):
        tokens = np.array([re.split(r" |(?<=[a-z]{3})(?=\d)", name)[token_index] for name in names])
        token, size = Counter(tokens.tolist()).most_common(1)[0]
        mask = tokens == token
        is_contiguous = size == compute_span_mask(mask).sum()
        if size >= min_size and is_contiguous:
            is_quantity = bool(name_patterns.QUANTITY.search(token))
            strength = is_quantity + bool(is_descriptor[~mask].any())
            return mask, (WEAK, MODERATE, STRONG)[strength]
    return np.zeros(len(names), bool), 0


def _compare_units(columns: Sequence[Column]) -> tuple[FloatArray, BoolArray]:
    """Return penalties for units of another quantity, and the mask of those to be converted."""
    units = [find_stated_unit(column) or column.unit for column in columns]
    main_unit, count = Counter(units).most_common(1)[0]
    is_convertible = np.array([have_same_quantity(unit, main_unit) for unit in units])
    is_converted = is_convertible & [unit != main_unit for unit in units]
    if not main_unit or count < max(MIN_FAMILY_SIZE, len(units) / 2):
        return np.zeros(len(units)), is_converted
    return np.select([is_convertible, list(map(bool, units))], [0, STRONG], WEAK), is_converted


def _compute_value_penalties(values: FloatArray, is_excluded: BoolArray) -> FloatArray:
    """Penalize the columns of N × D `values` that are unlike those not in `is_excluded`."""
    penalties = np.zeros(values.shape[1])
    is_negative = (values < 0).mean(axis=0) > 0.2
    if (~is_negative & ~is_excluded).sum() > max(2, 2 * is_negative.sum()):
        penalties[is_negative] = STRONG
    is_flag = np.isin(values, (0, 1)).all(axis=0) & values.any(axis=0)
    is_code = np.isin(values, np.arange(1, MAX_CODE + 1)).all(axis=0)
    is_ordinary = ~(is_flag | is_code | is_negative | is_excluded)
    if is_ordinary.sum() < MIN_FAMILY_SIZE:
        return penalties
    medians = compute_upper_median(values)
    is_dense = (values[:, is_ordinary] == 0).mean() < MAX_DENSE_ZERO_SHARE
    if is_dense and medians[is_ordinary].min() > 2:
        penalties[is_flag] = STRONG
    # Some rows would have none of so rare a part.
    penalties[is_code & (MIN_PART_TO_CODE_RATIO * medians < medians[is_ordinary].min())] = STRONG
    largest_index = int(np.where(is_ordinary, medians, -np.inf).argmax())
    other_sums = values[:, is_ordinary].sum(axis=1) - values[:, largest_index]
    if medians[largest_index] > DOMINANCE_RATIO * compute_upper_median(other_sums) > 0:
        largest = values[:, largest_index]
        is_serial = len(np.unique(largest)) == len(largest) and not (largest % 1).any()
        # A part that large would still rise and fall with the size of its sample.
        ranks = np.array([largest, other_sums]).argsort(axis=1).argsort(axis=1)
        is_unrelated = len(largest) > 2 and np.corrcoef(ranks)[0, 1] < 0.5
        # Rare parts are too noisy to show that.
        is_unrelated &= np.quantile(other_sums, 0.1) > MIN_DECILE_RATIO * np.median(other_sums)
        penalties[largest_index] += is_unrelated * (MODERATE + WEAK * is_serial)
    return penalties
