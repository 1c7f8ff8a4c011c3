"""The most typical rows of a group, and its borderline rows."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import compute_block_size, generate_slices, take_rows
from engine.core.row_operations import normalize_rows
from engine.models.grouping import MIN_CONFIDENCE, Grouping

EXAMPLE_ROW_COUNT = 5


def find_example_rows(
    grouping: Grouping, group_number: int, scales: FloatArray
) -> tuple[IntArray, IntArray]:
    """Return the table row indices of the most typical and the borderline rows of a group.

    `scales` (D) holds each column's standard deviation, and applies only to measurements.
    """
    rows = np.flatnonzero(grouping.assignment.groups == group_number)
    mean = grouping.means[group_number]

    def compute_distances(batch: slice) -> tuple[FloatArray, IntArray, float]:
        values = take_rows(grouping.values, rows[batch])
        if grouping.is_measurements:
            squared_errors = (values - mean) / scales
        else:  # the square root makes large and small shares vary about equally
            squared_errors = np.sqrt(normalize_rows(values)) - np.sqrt(mean)
        squared_errors **= 2
        return (
            np.nansum(squared_errors, axis=1),
            np.isnan(squared_errors).sum(axis=1),
            np.fmax.reduce(squared_errors, None, initial=0),
        )

    batches = generate_slices(max(len(rows), 1), compute_block_size(len(mean)))
    error_sums, missing_counts, max_errors = zip(*map(compute_distances, batches), strict=True)
    # A missing value counts as the largest squared error, so that its row is not typical.
    distances = np.concatenate(error_sums) + np.concatenate(missing_counts) * max(max_errors)
    confidence = grouping.assignment.confidence[rows]
    is_borderline = confidence < MIN_CONFIDENCE
    if not is_borderline.all():
        distances = np.where(is_borderline, np.inf, distances)
    typical_rows = rows[_find_lowest_indices(distances)]
    borderline_rows = rows[is_borderline][_find_lowest_indices(confidence[is_borderline])]
    return grouping.valid_rows[typical_rows], grouping.valid_rows[borderline_rows]


def _find_lowest_indices(scores: FloatArray) -> IntArray:
    """Return the indices of the EXAMPLE_ROW_COUNT lowest `scores`, in stable ascending order."""
    indices = np.arange(len(scores))
    if len(scores) > EXAMPLE_ROW_COUNT:
        max_score = np.partition(scores, EXAMPLE_ROW_COUNT)[EXAMPLE_ROW_COUNT]
        indices = np.flatnonzero(scores <= max_score)
    return indices[np.argsort(scores[indices], kind="stable")][:EXAMPLE_ROW_COUNT]
