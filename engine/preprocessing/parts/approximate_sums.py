"""Validation of column sums that only approximate their total, and so are weak evidence."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.row_operations import compute_upper_median
from engine.preprocessing.parts.constant_sums import MIN_CANCELLATION_RATIO, ColumnSum
from engine.readers.robust_statistics import compute_robust_scale, compute_spaced_indices

# Maximum relative deviation from the total for a sum of under half of the candidate columns.
SUBSET_TOLERANCE = 0.02
NEIGHBOR_SAMPLE_SIZE = 100
# Mean |sum of d| / ‖d‖ over row differences d is 0.8 for independent columns, and less for parts.
MAX_SUM_CHANGE_RATIO = 0.55


def is_sum_supported(column_sum: ColumnSum) -> bool:
    """Return whether the approximate `column_sum` justifies excluding the other columns."""
    sample, relative_noise = column_sum.sample, column_sum.noise_scale / column_sum.total
    part_mask = column_sum.member_mask | find_adjacent_trace_parts(column_sum)
    candidate_mask = part_mask | (sample.likely_part_mask & sample.eligible_mask)
    if (part_mask == candidate_mask).all() or _is_oxide_analysis(column_sum):
        return True
    candidate_spread = compute_robust_scale(sample.values[:, candidate_mask].sum(axis=1))
    has_lower_spread = candidate_spread > MIN_CANCELLATION_RATIO * column_sum.noise_scale
    if column_sum.part_count <= 2 or not has_lower_spread:
        return False
    median_sum = float(compute_upper_median(sample.values[:, part_mask].sum(axis=1)))
    median_ratio = median_sum / column_sum.total
    is_near_total = max(abs(median_ratio - 1), relative_noise) <= SUBSET_TOLERANCE
    if not is_near_total and 2 * part_mask.sum() < candidate_mask.sum():
        return False
    return has_local_cancellation(sample.values[:, part_mask])


def find_adjacent_trace_parts(column_sum: ColumnSum) -> BoolArray:
    """Return the mask of trace parts of an approximate sum, filtered by position and name.

    An approximate sum cannot reject any small column by its values alone.
    """
    trace_mask = column_sum.find_trace_parts()
    span_mask = compute_span_mask(column_sum.member_mask)
    oxide_mask = column_sum.sample.oxide_mask
    if _is_oxide_analysis(column_sum):
        trace_mask &= oxide_mask | np.logical_or.accumulate(span_mask)
        # An oxide among the others is a part, unless it repeats one, as total iron does.
        values = column_sum.sample.values
        sums = values + values[:, column_sum.member_mask].sum(axis=1, keepdims=True)
        is_within_total = compute_upper_median(sums) <= (1 + SUBSET_TOLERANCE) * column_sum.total
        run_ids = np.cumsum(~oxide_mask)
        is_run = np.isin(run_ids, run_ids[column_sum.member_mask])
        trace_mask |= oxide_mask & is_run & is_within_total & ~column_sum.member_mask
    separator_mask = ~(trace_mask | column_sum.member_mask)
    if (separator_mask & span_mask).any():
        return trace_mask
    # The parts are contiguous, so trace parts must be too.
    return trace_mask & (separator_mask.cumsum() == separator_mask.cumsum()[span_mask.argmax()])


def compute_span_mask(mask: BoolArray) -> BoolArray:
    """Return a mask that is True from the first to the last True element of `mask`."""
    return np.logical_or.accumulate(mask) & np.logical_or.accumulate(mask[::-1])[::-1]


def _is_oxide_analysis(column_sum: ColumnSum) -> bool:
    return bool(column_sum.sample.oxide_mask[column_sum.member_mask].mean() > 0.5)


def has_local_cancellation(part_values: FloatArray) -> bool:
    """Return whether differences between neighboring rows of `part_values` (N × D) sum to near 0.

    Any two clusters have some sum in common; only parts also cancel within a cluster.
    """
    rows = part_values[compute_spaced_indices(len(part_values), NEIGHBOR_SAMPLE_SIZE)]
    squared_distances = np.array([((rows - row) ** 2).sum(axis=1) for row in rows])
    neighbor_indices = np.where(squared_distances > 0, squared_distances, np.inf).argsort(axis=1)
    # The nearest rows differ only by noise, and distant rows belong to another cluster.
    differences = rows[:, None] - rows[neighbor_indices[:, len(rows) // 16 : len(rows) // 8 + 1]]
    # Each difference is normalized, so that a few large ones do not dominate the mean.
    norms = np.linalg.norm(differences, axis=2) + 1e-300
    sum_change_ratios = np.abs(differences.sum(axis=2)) / norms
    return bool(sum_change_ratios.mean() < MAX_SUM_CHANGE_RATIO)
