"""Classification of new rows by a fitted model, with outlier detection."""

from dataclasses import fields, replace

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import generate_slices, take_rows
from engine.core.progress import ProgressCallback
from engine.models.model import NO_GROUP, Assignment
from engine.selection.result import Result

# The model excludes constant parts. A row is an outlier if their share is further than this outside
# the fitted range.
MAX_CONSTANT_PART_SHIFT = 0.1
# Rows between progress reports. The slowest method, hierarchical, takes under a second for them.
BATCH_SIZE = 2**16


def classify_rows(
    result: Result, values: FloatArray, selected_values: FloatArray, progress: ProgressCallback
) -> Assignment:
    """Return the assignment of N rows, with outliers in NO_GROUP.

    `values` is N × the model's parts, and `selected_values` is N × all the selected parts.
    """
    model = replace(result.model, outlier_threshold=None)
    outlier_threshold = result.model.outlier_threshold
    assert outlier_threshold is not None
    batches = []
    for row_slice in generate_slices(len(values), BATCH_SIZE):
        progress(row_slice.start / len(values))
        batches.append(model.predict(values[row_slice]))
    assignment = _concatenate_assignments(batches)
    is_outlier = assignment.outlier_scores > outlier_threshold
    if len(outlier_rows := np.flatnonzero(is_outlier)):
        most_probable_groups = assignment.probabilities[outlier_rows].argmax(axis=1) + 1
        outlier_values = take_rows(values, outlier_rows)
        scores = _compute_adjusted_outlier_scores(result, outlier_values, most_probable_groups)
        is_outlier[outlier_rows] = scores > outlier_threshold
    is_outlier |= _find_constant_part_shifts(result, selected_values)
    groups = np.where(is_outlier, NO_GROUP, assignment.groups)
    confidence = np.where(is_outlier, 1.0, assignment.confidence)
    return replace(assignment, groups=groups, confidence=confidence)


def _concatenate_assignments(batches: list[Assignment]) -> Assignment:
    field_names = [field.name for field in fields(Assignment)]
    arrays = [np.concatenate([getattr(batch, name) for batch in batches]) for name in field_names]
    return Assignment(*arrays)


def _compute_adjusted_outlier_scores(
    result: Result, values: FloatArray, groups: IntArray
) -> FloatArray:
    """Return outlier scores for `values` (N × D) that are comparable with the fitted rows' scores.

    Larger counts and missing values lower a row's density without making it more atypical. Counts
    are therefore scaled down to the maximum fitted total, and the score that the same missing
    values would add to the center of the row's group is subtracted.
    """
    model = result.model
    if METHODS[model.method].uses_counts:
        max_total = np.nansum(result.dataset.values, axis=1).max()
        values = values * np.minimum(max_total / np.nansum(values, axis=1, keepdims=True), 1)
    outlier_scores = model.predict(values).outlier_scores
    if (is_incomplete := np.isnan(values).any(axis=1)).any():
        group_numbers = range(1, model.group_count + 1)
        first_components = np.array([*map(model.component_groups.index, group_numbers)])
        row_components = first_components[groups[is_incomplete] - 1]
        centers = model.compute_centers()[row_components] * result.dataset.median_total
        masked_centers = np.where(np.isnan(values[is_incomplete]), np.nan, centers)
        masked_scores = model.predict(masked_centers).outlier_scores
        outlier_scores[is_incomplete] -= masked_scores - model.predict(centers).outlier_scores
    return outlier_scores


def _find_constant_part_shifts(result: Result, values: FloatArray) -> BoolArray:
    dataset = result.dataset
    constant_mask = ~np.isin(dataset.selected_parts, dataset.parts) & ~np.isnan(values).all(axis=0)
    if result.grouping.is_measurements or not constant_mask.any():
        return np.zeros(len(values), bool)
    fitted_shares, new_shares = (
        np.nansum(rows[:, constant_mask], axis=1) / np.nansum(rows, axis=1)
        for rows in (dataset.selected_values, values)
    )
    is_below = new_shares < fitted_shares.min() - MAX_CONSTANT_PART_SHIFT
    is_above = new_shares > fitted_shares.max() + MAX_CONSTANT_PART_SHIFT
    return is_below | is_above
