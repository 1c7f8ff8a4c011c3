"""Search for sets of columns whose row sums equal a constant or another column.

Runs of adjacent columns are the initial candidates. Each is refined greedily, one column at a time,
to reduce the spread of its row sums, and is then tested against the expected rounding error.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.row_operations import compute_upper_median, subsample_rows
from engine.readers.robust_statistics import (
    compute_robust_scale,
    compute_spaced_indices,
    infer_rounding_steps,
    sanitize_values,
)

# Fractions, percent, per mille, per ten thousand, parts per million.
ROUND_TOTALS = np.array([1.0, 100, 1000, 1e4, 1e6])
# Ratio of row sum to total in chemical analyses, and in surveys without an "other" column.
APPROXIMATE_RATIO_RANGE = (0.8, 1.05)
MAX_RELATIVE_SPREAD = 0.08
# Maximum relative rounding error for a round total, and for any other total.
ROUND_TOTAL_TOLERANCE, OTHER_TOTAL_TOLERANCE = 0.05, 0.01
# The share of rows that must equal the total within rounding error, and without any error.
MIN_EXACT_SHARE, MIN_CLOSED_SHARE = 0.8, 0.97
# Parts are negatively correlated, which reduces the spread of their sum by at least this factor.
MIN_CANCELLATION_RATIO = 1.5
# The search makes about column_count ** MULTIPLICITY_EXPONENT effective comparisons.
MULTIPLICITY_EXPONENT = 4
# In squared standard deviations: the cap on one outlier's cost, and the significance threshold.
MAX_ROW_COST, SIGNIFICANT_COST = 16, 9
MIN_ROW_COUNT = 5
# The search samples about this many cells, with the row count clipped to this range.
SAMPLE_CELL_COUNT, SAMPLE_SIZE_RANGE = 20_000, (50, 400)
SCREENING_ROW_COUNT = 40
# With more columns, only runs that start and end within EDGE_COLUMN_COUNT of an edge are tested.
MAX_EXHAUSTIVE_COLUMNS, EDGE_COLUMN_COUNT = 250, 12
MAX_CANDIDATE_RUNS, MAX_REFINEMENT_STEPS = 10, 20


@dataclass(frozen=True, eq=False)
class ColumnSample:
    """A row sample of the numeric columns, divided by column `total_index` if that is set."""

    values: FloatArray  # N × D, with 0 for a missing value
    missing_mask: BoolArray
    rounding_steps: FloatArray  # D
    likely_part_mask: BoolArray  # D, from each column's name and values
    oxide_mask: BoolArray  # D, from each column's name
    total_scale: float = 1.0  # the median of the total column
    total_index: int | None = None

    @classmethod
    def from_columns(
        cls, columns: Sequence[FloatArray], likely_part_mask: BoolArray, oxide_mask: BoolArray
    ) -> Self:
        sample_size = int(np.clip(SAMPLE_CELL_COUNT // len(columns), *SAMPLE_SIZE_RANGE))
        row_indices = compute_spaced_indices(len(columns[0]), sample_size)
        values = np.column_stack([column[row_indices] for column in columns])
        missing_mask, values = np.isnan(values), sanitize_values(values)
        rounding_steps = infer_rounding_steps(subsample_rows(values, 100))
        sample = cls(values, missing_mask, rounding_steps, likely_part_mask, oxide_mask)
        is_nonzero = values[:, likely_part_mask | ~likely_part_mask.any()].any(axis=1)
        return sample.select_rows(np.flatnonzero(is_nonzero))

    def select_rows(self, row_indices: IntArray) -> Self:
        values, missing_mask = self.values[row_indices], self.missing_mask[row_indices]
        return replace(self, values=values, missing_mask=missing_mask)

    def divide_by_column(self, total_index: int) -> Self:
        """Return the rows with a positive total, divided by column `total_index`, then zero it."""
        sample = self.select_rows(np.flatnonzero(self.values[:, total_index] > 0))
        totals = sample.values[:, [total_index]]
        values = (sample.values / totals).clip(-1e9, 1e9)
        values[:, total_index] = 0
        total_scale = float(compute_upper_median(totals)[0]) if len(totals) else 1.0
        return replace(sample, values=values, total_scale=total_scale, total_index=total_index)

    @cached_property
    def eligible_mask(self) -> BoolArray:
        """The mask of columns that can be parts: not the total column, and rarely negative."""
        eligible_mask = (self.values < 0).mean(axis=0) <= 1 - MIN_EXACT_SHARE
        if self.total_index is not None:
            eligible_mask[self.total_index] = False
        return eligible_mask

    def select_most_complete_rows(self, max_count: int) -> FloatArray:
        """Return up to `max_count` of the rows with the fewest missing values."""
        missing_counts = self.missing_mask.sum(axis=1)
        row_indices = np.flatnonzero(missing_counts <= np.sort(missing_counts)[:MIN_ROW_COUNT][-1])
        return self.values[row_indices[compute_spaced_indices(len(row_indices), max_count)]]

    @cached_property
    def screening_rows(self) -> FloatArray:
        return self.select_most_complete_rows(SCREENING_ROW_COUNT)

    def match_round_total(self, sums: FloatArray) -> FloatArray:
        """Return the round total that each of `sums` approximates, or NaN."""
        totals = ROUND_TOTALS if self.total_index is None else ROUND_TOTALS[:1]
        ratios = np.asarray(sums)[..., None] / totals
        is_near = (ratios >= APPROXIMATE_RATIO_RANGE[0]) & (ratios <= APPROXIMATE_RATIO_RANGE[1])
        return np.where(is_near.any(axis=-1), totals[is_near.argmax(axis=-1)], np.nan)

    def compute_rounding_std(self, member_mask: BoolArray) -> float:
        """Return the standard deviation of the rounding error in the sum over `member_mask`.

        Errors are assumed independent and uniform, each with variance step² / 12.
        """
        variance = (self.rounding_steps[member_mask] ** 2).sum()
        if self.total_index is not None:
            variance += self.rounding_steps[self.total_index] ** 2
        return float(np.sqrt(variance / 12) / self.total_scale)


@dataclass(frozen=True, eq=False)
class ColumnSum:
    member_mask: BoolArray
    sample: ColumnSample  # the rows on which the sum was evaluated
    total: float  # 1 for shares of a total column
    is_exact: bool  # within rounding error
    has_round_total: bool
    noise_scale: float

    @property
    def part_count(self) -> int:
        return int(self.member_mask.sum())

    @cached_property
    def is_closed(self) -> bool:
        """Whether rows were adjusted to sum to `total`; rounded parts often deviate by a step."""
        part_values = self.sample.values[:, self.member_mask]
        is_total_met = np.abs(part_values.sum(axis=1) - self.total) <= 1e-9 * self.total
        rounding_std = self.sample.compute_rounding_std(self.member_mask)
        varying_count = np.count_nonzero(compute_robust_scale(part_values) > rounding_std)
        return bool(
            len(part_values) >= SCREENING_ROW_COUNT / 2
            and varying_count > 2
            and is_total_met.mean() > MIN_CLOSED_SHARE
        )

    def _compute_addition_costs(self, target: float | None) -> FloatArray:
        """Return the cost of adding each column, with residuals from `target` or the median."""

        def compute_cost(sums: FloatArray) -> FloatArray:
            residuals = sums - (target or compute_upper_median(sums))
            return _compute_truncated_cost(residuals, self.noise_scale)

        sums = self.sample.values[:, self.member_mask].sum(axis=1, keepdims=True)
        return compute_cost(sums + self.sample.values) - compute_cost(sums)

    def find_trace_parts(self) -> BoolArray:
        """Return the mask of columns too small for the sum to confirm or reject them as parts."""
        sample, values = self.sample, self.sample.values
        if self.is_exact:
            costs = self._compute_addition_costs(self.total if self.has_round_total else None)
            trace_mask = costs <= SIGNIFICANT_COST
        else:
            sums = values[:, self.member_mask].sum(axis=1)
            deficit = max(self.total - float(compute_upper_median(sums)), 0)
            max_trace_mean = deficit + self.noise_scale + 0.005 * self.total
            max_spread = 2 * self.noise_scale + 0.01 * self.total
            is_spread_bounded = compute_robust_scale(sums[:, None] + values) <= max_spread
            has_fractional_parts = sample.rounding_steps[self.member_mask].max() < 1
            code_mask = (sample.rounding_steps >= 1) & has_fractional_parts
            trace_mask = (values.mean(axis=0) <= max_trace_mean) & is_spread_bounded & ~code_mask
        if self.is_closed:  # only constant or mostly zero columns qualify
            trace_mask &= compute_robust_scale(values) <= 1e-9 * self.total
        return trace_mask & sample.likely_part_mask & sample.eligible_mask & ~self.member_mask


def find_sums(sample: ColumnSample, is_exact_only: bool = False) -> Iterator[ColumnSum]:
    """Yield the sums that refining all likely parts, and then each promising run, leads to.

    If `is_exact_only`, skip the searches that only an approximate sum needs.
    """
    if not len(sample.values):
        return
    candidate_mask = sample.likely_part_mask & sample.eligible_mask
    if not is_exact_only and (
        column_sum := evaluate_sum(sample, candidate_mask, should_refine=True)
    ):
        yield column_sum
    visited_masks = set()
    for order in _iter_column_orders(sample, is_exact_only):
        for member_mask in _iter_candidate_runs(sample, order):
            if member_mask.tobytes() not in visited_masks:
                visited_masks.add(member_mask.tobytes())
                if column_sum := evaluate_sum(sample, member_mask, should_refine=True):
                    yield column_sum


def _iter_column_orders(sample: ColumnSample, is_exact_only: bool) -> Iterator[IntArray]:
    """Yield orderings of column indices in which the parts may be contiguous."""
    eligible_indices = np.flatnonzero(sample.eligible_mask)
    yield eligible_indices
    if not sample.likely_part_mask[eligible_indices].all():
        yield eligible_indices[sample.likely_part_mask[eligible_indices]]
    if len(eligible_indices) > MAX_EXHAUSTIVE_COLUMNS:
        return
    rows = sample.select_most_complete_rows(5 * SCREENING_ROW_COUNT)[:, eligible_indices]
    max_regressors = min(len(rows) - 2, SCREENING_ROW_COUNT + EDGE_COLUMN_COUNT)
    can_regress = 2 < len(eligible_indices) <= max_regressors
    if not (is_exact_only and can_regress):
        for stride in (2, 3):  # interleaved columns: count, share, count, share
            yield from (eligible_indices[offset::stride] for offset in range(stride))
    # Regressing the total on the columns gives its parts equal weights, and other columns zero.
    if can_regress:
        column_scales = np.abs(rows).mean(axis=0) + 1e-300
        design_matrix = rows / column_scales
        for _ in range(2):  # refit without the rows that have large residuals
            weights = np.linalg.lstsq(design_matrix, np.ones(len(design_matrix)))[0]
            residuals = np.abs(design_matrix @ weights - 1)
            design_matrix = design_matrix[residuals <= 3 * compute_upper_median(residuals)]
        yield eligible_indices[np.argsort(weights / column_scales)]


def _iter_candidate_runs(sample: ColumnSample, order: IntArray) -> Iterator[BoolArray]:
    """Yield masks of non-overlapping runs in `order`, by increasing spread of their row sums."""
    rows = sample.screening_rows[:, order]
    edges = np.arange(len(order) + 1)
    if len(order) > MAX_EXHAUSTIVE_COLUMNS:
        edges = np.concatenate([edges[:EDGE_COLUMN_COUNT], edges[-EDGE_COLUMN_COUNT:]])
    starts, ends = (edges[edge_indices] for edge_indices in np.nonzero(edges[:, None] + 2 <= edges))
    cumulative_sums = np.column_stack([np.zeros(len(rows)), rows.cumsum(axis=1)])
    # Screening on a few rows rejects most runs.
    probe_sums = cumulative_sums[compute_spaced_indices(len(rows), 8)]
    if sample.total_index is not None:  # most of these sums must be near 1
        near_counts = sum(np.abs(sums[ends] - sums[starts] - 1) < 0.5 for sums in probe_sums)
        starts, ends = (each[2 * near_counts > len(probe_sums)] for each in (starts, ends))
    probe_sums = probe_sums[:, ends] - probe_sums[:, starts]
    probe_medians = compute_upper_median(probe_sums)
    probe_spreads = compute_upper_median(np.abs(probe_sums - probe_medians))
    is_candidate = probe_spreads < MAX_RELATIVE_SPREAD * probe_medians
    if sample.total_index is not None:
        is_candidate &= np.abs(probe_medians - 1) < 2 * MAX_RELATIVE_SPREAD + 0.1
    if not is_candidate.any():
        return
    starts, ends = starts[is_candidate], ends[is_candidate]
    sums = cumulative_sums[:, ends] - cumulative_sums[:, starts]
    medians, spreads = compute_upper_median(sums), compute_robust_scale(sums)
    is_near_round_total = ~np.isnan(sample.match_round_total(medians))
    other_tolerance = OTHER_TOTAL_TOLERANCE if sample.total_index is None else 0
    tolerances = np.where(is_near_round_total, MAX_RELATIVE_SPREAD, other_tolerance)
    is_candidate = spreads <= medians * tolerances
    ranking = np.lexsort((ends - starts, spreads.round(9), ~is_near_round_total))
    ranking = ranking[(is_candidate & (medians > 0))[ranking]]
    for _ in range(MAX_CANDIDATE_RUNS):
        if not len(ranking):
            return
        start, end = starts[ranking[0]], ends[ranking[0]]
        member_mask = np.zeros(len(sample.likely_part_mask), bool)
        member_mask[order[start:end]] = True
        yield member_mask
        ranking = ranking[(ends[ranking] <= start) | (starts[ranking] >= end)]


def evaluate_sum(
    sample: ColumnSample, member_mask: BoolArray, should_refine: bool = False
) -> ColumnSum | None:
    """Evaluate the sum over `member_mask` with missing values as 0, and on the complete rows only.

    Return the better result (exact first, then more parts), or None if neither is constant.
    """
    complete_rows = np.flatnonzero(~sample.missing_mask[:, member_mask].any(axis=1))
    samples = [sample]
    if MIN_ROW_COUNT <= len(complete_rows) < len(sample.values):
        samples.append(sample.select_rows(complete_rows))
    column_sums = []
    for subsample in samples:
        mask = _refine_members(subsample, member_mask) if should_refine else member_mask
        if column_sum := _classify_sum(subsample, mask):
            column_sums.append(column_sum)
    return min(column_sums, key=lambda item: (not item.is_exact, -item.part_count), default=None)


def _compute_truncated_cost(residuals: FloatArray, noise_scale: FloatArray | float) -> FloatArray:
    z_scores = np.minimum(np.abs(residuals), MAX_ROW_COST**0.5 * noise_scale) / noise_scale
    return (z_scores**2).sum(axis=0)


def _refine_members(sample: ColumnSample, member_mask: BoolArray) -> BoolArray:
    values, member_mask = sample.values, member_mask.copy()
    for _ in range(MAX_REFINEMENT_STEPS):
        sums = values[:, member_mask].sum(axis=1, keepdims=True)
        toggled_sums = sums + values * np.where(member_mask, -1, 1)
        float_error = 1e-7 * abs(compute_upper_median(sums)[0])
        rounding_std = sample.compute_rounding_std(member_mask) + float_error + 1e-300
        min_spread = np.minimum(compute_robust_scale(sums), compute_robust_scale(toggled_sums))
        noise_scale = np.maximum(min_spread, rounding_std)

        def compute_cost(sums: FloatArray, noise_scale: FloatArray = noise_scale) -> FloatArray:
            median = compute_upper_median(sums)
            is_on_target = np.abs(median - sample.match_round_total(median)) <= noise_scale
            off_target_cost = (SIGNIFICANT_COST + 1) * ~is_on_target
            return _compute_truncated_cost(sums - median, noise_scale) + off_target_cost

        gains = compute_cost(sums) - compute_cost(toggled_sums)
        # An unlikely part (an ID, an uncertainty) must improve the sum significantly to be
        # included. Removing a likely part from an approximate sum needs stronger evidence.
        is_approximate = noise_scale > 2 * rounding_std
        penalties = np.where(is_approximate, max(SIGNIFICANT_COST, len(values)), SIGNIFICANT_COST)
        removal_penalties = np.where(sample.likely_part_mask, penalties, -SIGNIFICANT_COST)
        gains -= np.where(member_mask, removal_penalties, SIGNIFICANT_COST)
        gains[~sample.eligible_mask | (member_mask & (member_mask.sum() <= 2))] = 0
        if gains.max() <= 0:
            break
        member_mask[gains.argmax()] ^= True
    return member_mask


def _classify_sum(sample: ColumnSample, member_mask: BoolArray) -> ColumnSum | None:
    part_values = sample.values[:, member_mask]
    part_values = part_values[part_values.any(axis=1)]
    # Columns of only 0 and 1 are a one-hot encoding, not parts.
    if member_mask.sum() < 2 or ((part_values == 0) | (part_values == 1)).all():
        return None
    sums = part_values.sum(axis=1)
    median = float(compute_upper_median(sums))
    sum_spread = float(compute_robust_scale(sums))
    rounding_std = sample.compute_rounding_std(member_mask)
    target = float(sample.match_round_total(compute_upper_median(sums)))
    noise_scale = max(sum_spread, rounding_std, 1e-7 * median)

    def is_total_met(total: float, max_relative_error: float) -> bool:
        tolerance = 3 * rounding_std if 3 * rounding_std <= max_relative_error * total else 0
        return bool((np.abs(sums - total) <= tolerance + 1e-6 * total).mean() >= MIN_EXACT_SHARE)

    # A set of all the candidate columns excludes none, so it needs less evidence.
    has_all_candidates = not (sample.likely_part_mask & sample.eligible_mask & ~member_mask).any()
    column_count = 1 if has_all_candidates else len(member_mask)
    is_significant = median > 0 and _has_cancellation(part_values, noise_scale, column_count)
    create_sum = partial(ColumnSum, member_mask, sample, noise_scale=noise_scale)
    if is_total_met(target, ROUND_TOTAL_TOLERANCE) and (is_significant or has_all_candidates):
        return create_sum(target, is_exact=True, has_round_total=True)
    if not is_significant:
        return None
    if sample.total_index is None and is_total_met(median, OTHER_TOTAL_TOLERANCE):
        return create_sum(float(f"{median:.6g}"), is_exact=True, has_round_total=False)
    if sum_spread <= MAX_RELATIVE_SPREAD * target:
        return create_sum(target, is_exact=False, has_round_total=True)
    return None


def _has_cancellation(part_values: FloatArray, noise_scale: float, column_count: int) -> bool:
    """Return whether `part_values` (N × D) cancel beyond chance, given `column_count` columns."""
    deviations = np.abs(part_values - compute_upper_median(part_values))
    part_spreads = np.maximum(compute_robust_scale(part_values), deviations.mean(axis=0))
    independent_spread = np.sqrt((part_spreads**2).sum())
    distinct_row_count = len({row.tobytes() for row in part_values})
    if independent_spread <= MIN_CANCELLATION_RATIO * noise_scale:
        return False
    log_odds = (distinct_row_count - 1) * np.log(independent_spread / noise_scale)
    return bool(log_odds > MULTIPLICITY_EXPONENT * np.log(column_count) + 1)
