"""Numerical detection of rows that equal the sum of the adjacent run of rows above or below."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import generate_slices
from engine.readers.robust_statistics import (
    compute_robust_scale,
    compute_spaced_indices,
    infer_rounding_steps,
)

# Published totals differ from the sum by up to this fraction, due to suppressed or revised cells.
SUM_RELATIVE_TOLERANCE = 1e-3
# A sum within this relative error is a match or a near miss, which suggests that the other columns
# match by chance. Columns with larger errors are treated as non-additive, such as rates or codes.
NEAR_MATCH_TOLERANCE = 0.25
MAX_NEAR_MISS_FRACTION = 0.2
# Candidate run lengths are derived from this many key columns.
KEY_COLUMN_COUNT = 4
# The number of digits that must match, in addition to log10(row_count) for multiple comparisons.
MIN_MATCHING_DIGITS = 7
# A lower threshold, because only the first and the last row are tested as the sum of all others.
MIN_GRAND_TOTAL_DIGITS = 5
# Runs that tile the table pool their digits, less this many each for the choice of its length.
DIGITS_PER_RUN = 1.5
# Such a tiling may skip this many rows for each run, since the higher levels lie between them.
MAX_SKIPPED_ROWS_PER_RUN = 2
# A column is additive if it matches in this fraction of the runs of a tiling.
MIN_ADDITIVE_FRACTION = 0.9
# Short columns are compared together, up to this many cells.
BATCH_CELL_COUNT = 50_000


class _RunComparison(NamedTuple):
    """How well each candidate row equals the sum of its run, as columns × candidates."""

    is_match: BoolArray
    is_near_match: BoolArray
    matching_digits: FloatArray
    is_additive: BoolArray  # for each column


def find_subtotals(columns: Sequence[FloatArray]) -> tuple[BoolArray, BoolArray]:
    """Return masks of the plausible subtotals, which may match by chance, and the confirmed ones.

    `columns` are D arrays of length N, with no NaN and no negative values.
    """
    sample_rows = compute_spaced_indices(len(columns[0]), 100)
    sample = np.column_stack([column[sample_rows] for column in columns])
    steps, independence_scores = infer_rounding_steps(sample), _compute_independence(sample)
    leading_masks = _find_leading_subtotals(columns, steps, independence_scores)
    trailing_masks = _find_leading_subtotals(
        [column[::-1] for column in columns], steps, independence_scores
    )
    is_plausible = leading_masks[0] | trailing_masks[0][::-1]
    is_confirmed = leading_masks[1] | trailing_masks[1][::-1]
    # In an alphabetical list, a grand total such as "World" is neither first nor last.
    peak_row = int(np.bincount([column.argmax() for column in columns]).argmax())
    half_sum_count = sum(
        abs(2 * column[peak_row] - column.sum()) < NEAR_MATCH_TOLERANCE * column[peak_row]
        for column in columns
    )
    if half_sum_count >= 2 and not is_confirmed.any():
        rotated_masks = _find_leading_subtotals(
            [np.roll(column, -peak_row) for column in columns], steps, independence_scores
        )
        is_confirmed[peak_row] = rotated_masks[1][0]
    return is_plausible, is_confirmed


def _compute_independence(sample: FloatArray) -> FloatArray:
    """Return each column's relative deviation from proportionality to an earlier column.

    `sample` is N × D. Proportional columns all match if one does, so they add little evidence.
    """
    log_values = np.log(sample + 1e-300)
    log_ratio_scales = [
        compute_robust_scale(log_values[:, :j] - log_values[:, [j]]).min(initial=1)
        for j in range(len(log_values.T))
    ]
    return np.maximum(log_ratio_scales, 1e-9)


def _find_leading_subtotals(
    columns: Sequence[FloatArray], steps: FloatArray, independence_scores: FloatArray
) -> tuple[BoolArray, BoolArray]:
    """Return masks of the plausible and the confirmed subtotals that precede their runs."""
    row_count = len(columns[0])
    rows, ends = _find_candidate_runs(columns, steps)
    lengths = ends - rows
    matching_digits, match_counts, near_match_counts = np.zeros((3, len(rows)))
    batches = [
        (columns[batch], steps[batch, None], independence_scores[batch, None])
        for batch in generate_slices(len(columns), BATCH_CELL_COUNT // row_count)
    ]
    for batch_arguments in batches:
        comparison = _compare_runs(*batch_arguments, rows, ends)
        match_counts += comparison.is_match.sum(axis=0)
        near_match_counts += comparison.is_near_match.sum(axis=0)
        matching_digits += comparison.matching_digits.sum(axis=0)
    is_consistent = (match_counts >= 2) & (
        match_counts >= (1 - MAX_NEAR_MISS_FRACTION) * near_match_counts
    )
    is_grand_total = (rows == 0) & (ends == row_count - 1)
    required_digits = np.where(
        is_grand_total, MIN_GRAND_TOTAL_DIGITS, MIN_MATCHING_DIGITS + np.log10(row_count)
    )
    is_significant = is_consistent & (matching_digits >= required_digits) & (lengths > 2)

    is_plausible = np.zeros(row_count, bool)
    is_confirmed = np.zeros(row_count, bool)
    run_end_by_row = np.zeros(row_count, np.intp)
    ranked_candidates = np.flatnonzero(is_consistent)[np.argsort(matching_digits[is_consistent])]
    is_plausible[rows[ranked_candidates]] = True
    run_end_by_row[rows[ranked_candidates]] = ends[ranked_candidates]
    is_confirmed[rows[is_significant]] = True
    if len(tiling_rows := _find_tiling(run_end_by_row)):
        comparisons = [
            _compare_runs(*arguments, tiling_rows, run_end_by_row[tiling_rows])
            for arguments in batches
        ]
        # An additive column matches in every run, whereas chance matches move between columns.
        pooled_digits = sum(each.matching_digits[each.is_additive].sum() for each in comparisons)
        if pooled_digits >= MIN_MATCHING_DIGITS + DIGITS_PER_RUN * len(tiling_rows):
            is_confirmed[tiling_rows] = True
    # Runs of length 1 are excluded, because adjacent rows of a sorted table are similar.
    return is_plausible & (run_end_by_row > np.arange(row_count) + 1), is_confirmed


def _compare_runs(
    columns: Sequence[FloatArray],
    steps: FloatArray,
    independence_scores: FloatArray,
    rows: IntArray,
    ends: IntArray,
) -> _RunComparison:
    """Compare each of `rows` with the sum from the next row to its one of `ends`.

    `steps` and `independence_scores` are D × 1, for D `columns`.
    """
    values = np.array(columns)
    cumulative_sums, cumulative_squares = values.cumsum(axis=1), np.square(values).cumsum(axis=1)
    row_values, lengths = values[:, rows], ends - rows
    run_sums = cumulative_sums[:, ends] - cumulative_sums[:, rows]
    absolute_error = np.abs(run_sums - row_values)
    tolerance = _compute_tolerance(row_values, steps, lengths)
    is_informative = row_values > 2 * tolerance
    # The total of one row has no rounding error.
    is_match = is_informative & (absolute_error <= np.where(lengths > 1, 1, 1e-3) * tolerance)
    # A repeat of one dominant value is no evidence, so only the rest of the run counts. The sum
    # exceeds the norm by about that rest, and by over a quarter of itself for similar values.
    run_norms = np.sqrt(cumulative_squares[:, ends] - cumulative_squares[:, rows])
    evidence = (is_match & (lengths > 1)) * np.minimum(row_values, 4 * (run_sums - run_norms))
    resolution = np.maximum(2 * absolute_error, steps + 1e-9 * row_values + 1e-300)
    return _RunComparison(
        is_match,
        is_informative & (absolute_error <= NEAR_MATCH_TOLERANCE * row_values),
        np.log10((independence_scores * evidence / resolution).clip(1)),
        is_match.sum(axis=1)
        >= MIN_ADDITIVE_FRACTION * np.maximum(is_informative.sum(axis=1), len(rows) / 2),
    )


def _find_tiling(run_end_by_row: IntArray) -> IntArray:
    """Return the rows whose runs follow one another through the whole table, if there are such.

    `run_end_by_row` is 0 for a row that is not the sum of a run.
    """
    rows: list[int] = []
    next_row = covered_count = 0
    for row in np.flatnonzero(run_end_by_row).tolist():
        end = int(run_end_by_row[row])
        # A region with one district equals that district's row, which is the lower level.
        if row >= next_row and not (end == row + 1 and run_end_by_row[end]):
            rows.append(row)
            next_row, covered_count = end + 1, covered_count + end + 1 - row
    skipped_count = len(run_end_by_row) - covered_count
    is_tiling = len(rows) > 1 and skipped_count <= MAX_SKIPPED_ROWS_PER_RUN * len(rows)
    return np.array(rows if is_tiling else [], np.intp)


def _find_candidate_runs(
    columns: Sequence[FloatArray], steps: FloatArray
) -> tuple[IntArray, IntArray]:
    """Return `(rows, ends)` where, in a key column, a row is the sum of `row + 1` to `end`."""
    row_count = len(columns[0])
    rows = np.arange(row_count - 1)
    candidates = [(rows[:1], rows[:1] + row_count - 1)]
    # Additive columns have the highest ratio of maximum to mean.
    peak_scores = [
        column.max() / (column.mean() + step + 1e-300) * (column > 0).mean() ** 4
        for column, step in zip(columns, steps, strict=True)
    ]
    for key_column in np.argsort(peak_scores)[::-1][:KEY_COLUMN_COUNT]:
        cumulative_sums, row_values = np.cumsum(columns[key_column]), columns[key_column][:-1]
        target_sums = cumulative_sums[:-1] + row_values
        ends = np.searchsorted(cumulative_sums, target_sums).clip(rows + 1, row_count - 1)
        ends -= (ends > rows + 1) & (
            target_sums - cumulative_sums[ends - 1] < cumulative_sums[ends] - target_sums
        )
        is_close = np.abs(cumulative_sums[ends] - target_sums) <= _compute_tolerance(
            row_values, steps[key_column], ends - rows
        )
        candidates.append((rows[is_close], ends[is_close]))
    return np.concatenate([candidate[0] for candidate in candidates]), np.concatenate(
        [candidate[1] for candidate in candidates]
    )


def _compute_tolerance(total: FloatArray, step: FloatArray, lengths: IntArray) -> FloatArray:
    return np.maximum(step * (0.5 * np.sqrt(lengths) + 0.5), SUM_RELATIVE_TOLERANCE * total)
