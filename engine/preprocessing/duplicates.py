"""Duplicate rows: natural ones, as in coarsely rounded data, and accidental ones from pasting."""

__lazy_modules__ = ["scipy.special"]

import numpy as np
from scipy.special import gammaln, pdtrc

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import map_row_batches
from engine.core.row_operations import subsample_rows
from engine.preprocessing.array_statistics import ArrayStatistics

# Duplicates of at most this many rows, or of this share of the rows, are treated as accidental.
MAX_ACCIDENTAL_ROWS, MAX_ACCIDENTAL_SHARE = 3, 0.01
# A block that was pasted repeatedly gives this share of the duplicated rows one multiplicity.
MIN_MODAL_SHARE = 2 / 3
# The density of rows is estimated around the first number of rows, from the second number.
QUERY_ROW_COUNT, REFERENCE_ROW_COUNT, NEIGHBOR_COUNT = 200, 1000, 3
# In more dimensions than this, rows are too far apart to tie by chance.
MAX_TIE_DIMENSIONS = 12
# Ties are chance if they have this probability at this multiple of their estimated rate. Answers
# heap on round numbers, which the estimate ignores.
MIN_TIE_PROBABILITY, TIE_RATE_FACTOR = 0.01, 3


def select_training_rows(
    statistics: ArrayStatistics, is_measurements: bool, sample_weights: FloatArray | None = None
) -> tuple[IntArray, BoolArray]:
    """Return the training row indices, and a mask that is False for each duplicate row.

    The order of the indices is independent of the file's row order and unit.
    """
    values, (order, is_first) = statistics.values, _sort_rows_by_hash(statistics)
    if is_first.all():
        return order, is_first
    run_starts = np.flatnonzero(is_first)
    multiplicities = np.diff(run_starts, append=len(order))
    run_offsets = np.arange(len(order)) - np.repeat(run_starts, multiplicities)
    # The entire table may have been pasted repeatedly.
    reduced_multiplicities = multiplicities // np.gcd.reduce(multiplicities)
    is_single_part = np.zeros(len(run_starts), bool)  # rows such as "100, 0, 0" repeat naturally
    if not is_measurements:
        is_repeated = multiplicities > 1
        is_single_part[is_repeated] = (values[order[run_starts[is_repeated]]] > 0).sum(axis=1) == 1
        mixed_multiplicities = reduced_multiplicities[~is_single_part]
        if _is_duplication_accidental(mixed_multiplicities) and not _are_ties_expected(
            values, order[run_starts[~is_single_part]], mixed_multiplicities
        ):
            reduced_multiplicities[~is_single_part] = 1
    if sample_weights is not None and np.diff(sample_weights[order])[~is_first[1:]].any():
        # Pasting would copy the weights too, so these duplicates are natural.
        order = order[np.lexsort((sample_weights[order], is_first.cumsum()))]
        reduced_multiplicities = multiplicities
    is_training_row = run_offsets < np.repeat(reduced_multiplicities, multiplicities)
    is_distinct = np.empty(len(order), bool)
    is_distinct[order] = is_first | (np.repeat(is_single_part, multiplicities) & is_training_row)
    return order[is_training_row], is_distinct


def _sort_rows_by_hash(statistics: ArrayStatistics) -> tuple[IntArray, BoolArray]:
    """Return a row order that makes duplicates adjacent, and the mask of each run's first row.

    The order is independent of the column order.
    """
    if statistics.has_missing:
        sentinels = -np.pi * np.nanmax(np.abs(statistics.values), axis=0)
        filled_values = np.where(np.isnan(statistics.values), sentinels, statistics.values)
        statistics = ArrayStatistics.from_values(filled_values)
    values, column_norms = statistics.values, statistics.column_norms + np.finfo(float).tiny
    column_order = np.argsort((column_norms / column_norms.max()).round(12), kind="stable")
    weights = np.empty(len(column_norms))
    weights[column_order] = 1 + np.random.default_rng(0).random(len(column_norms))
    weights /= column_norms
    # Not BLAS, whose rounding depends on the row's position: duplicates must have equal hashes.
    hashes = np.concatenate(map_row_batches(lambda x: np.einsum("nd,d->n", x, weights), values))
    order = _argsort_hashes(hashes)
    hashes = hashes.take(order)
    is_first = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    if is_first.all():
        return order, is_first
    tie_indices = np.flatnonzero(~is_first)
    is_collision = _differs_from_previous(values, order, tie_indices)
    if is_collision.any():
        # Rows that differ only in very small shares have colliding hashes.
        collision_indices = np.flatnonzero(np.isin(hashes, hashes[tie_indices[is_collision]]))
        rows = order[collision_indices]
        sort_keys = [*values[rows].T[column_order], hashes[collision_indices]]
        order[collision_indices] = rows[np.lexsort(sort_keys)]
        is_first[tie_indices] = _differs_from_previous(values, order, tie_indices)
    return order, is_first


def _argsort_hashes(hashes: FloatArray) -> IntArray:
    """Return `np.argsort(hashes)`, which is several times slower than a sort by value."""
    index_mask = 2 ** len(hashes).bit_length() - 1
    keys = (hashes.view(np.int64) & ~index_mask) | np.arange(len(hashes))
    order = np.sort(keys) & index_mask
    # The index replaced each hash's last bits. This sort takes linear time on nearly sorted input.
    return order.take(hashes.take(order).argsort(kind="stable"))


def _differs_from_previous(values: FloatArray, order: IntArray, indices: IntArray) -> BoolArray:
    """Return whether each row at `indices` of `values[order]` differs from the row before it."""
    rows, previous_rows = order[indices], order[indices - 1]
    return np.any([column.take(rows) != column.take(previous_rows) for column in values.T], axis=0)


def _is_duplication_accidental(multiplicities: IntArray) -> bool:
    """Return whether `multiplicities`, one for each distinct row, indicate pasted rows.

    If nₘ rows occur m times by chance, at least m nₘ² / ((m + 1) nₘ₋₁) are expected to occur m + 1
    times (Cauchy–Schwarz, for any mixture of Poissons). A pasted block produces none.
    """
    duplicated_row_count = int((multiplicities > 1).sum())
    max_row_count = min(MAX_ACCIDENTAL_ROWS, len(multiplicities) // 10)
    if duplicated_row_count <= max(1, max_row_count, MAX_ACCIDENTAL_SHARE * len(multiplicities)):
        return True
    frequencies = np.append(np.bincount(multiplicities), 0)
    m = 2 + int(frequencies[2:].argmax())
    expected_frequency = m * frequencies[m] ** 2 / ((m + 1) * max(frequencies[m - 1], 1))
    return bool(
        frequencies[m] >= MIN_MODAL_SHARE * duplicated_row_count
        and frequencies[m + 1] < expected_frequency / 3
    )


def _are_ties_expected(values: FloatArray, rows: IntArray, multiplicities: IntArray) -> bool:
    """Return whether rounding explains the `multiplicities` of the distinct `rows` of `values`.

    If a row's k-th neighbor is r rounding steps away in d dimensions, about (k − 1) / (V_d rᵈ)
    other rows are expected to share its lattice point, where V_d is the volume of the unit ball.
    """
    pair_count = int((multiplicities * (multiplicities - 1)).sum()) // 2
    if not pair_count or len(rows) <= NEIGHBOR_COUNT:
        return False
    sample = np.nan_to_num(values[subsample_rows(rows, REFERENCE_ROW_COUNT)])
    part_counts = np.count_nonzero(sample[:QUERY_ROW_COUNT], axis=1)
    if part_counts.min() > MAX_TIE_DIMENSIONS:
        return False
    gaps = np.diff(np.sort(sample, axis=0), axis=0)
    steps = np.where(gaps > 1e-9 * np.abs(sample).max(), gaps, np.inf).min(axis=0)
    total_range = np.ptp(np.quantile(sample.sum(axis=1), (0.1, 0.9)))
    has_constant_total = total_range <= len(steps) * steps.min()  # to within rounding
    points, dimensions = sample / steps, (part_counts - has_constant_total).clip(1)
    norms = np.square(points).sum(axis=1)
    distances = norms[:QUERY_ROW_COUNT, None] + norms - 2 * points[:QUERY_ROW_COUNT] @ points.T
    squared_radii = np.partition(distances, NEIGHBOR_COUNT)[:, NEIGHBOR_COUNT].clip(1)
    log_volumes = dimensions / 2 * np.log(np.pi * squared_radii) - gammaln(dimensions / 2 + 1)
    rates = (NEIGHBOR_COUNT - 1) * len(rows) / len(sample) * np.exp(-log_volumes)
    expected_pair_count = TIE_RATE_FACTOR * len(rows) * rates.mean() / 2
    return bool(pdtrc(pair_count - 1, expected_pair_count) > MIN_TIE_PROBABILITY)
