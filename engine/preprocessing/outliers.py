"""Extreme measurements, such as 999999 among small values, that would dominate a Gaussian fit."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import create_diagnostic
from engine.core.row_operations import compute_upper_median, subsample_rows
from engine.core.table import ExcludedRows, Table
from engine.preprocessing.row_screening import MAX_ERROR_SHARE

# An outlier deviates from the column median by this many times the largest inlier deviation.
OUTLIER_DEVIATION_RATIO = 200
# Numbers of distinct deviations: more outliers may be a cluster; fewer inliers give no scale.
MAX_OUTLIER_LEVELS, MIN_INLIER_LEVELS = 4, 3
# Enough rows to rule out outliers in most columns.
SCREENING_ROW_COUNT = 200


def find_outlier_rows(
    table: Table, names: tuple[str, ...], valid_rows: IntArray, values: FloatArray
) -> list[ExcludedRows]:
    """Return the rows to exclude, each under the first column in which it is an outlier.

    `values` is `valid_rows` × `names`.
    """
    excluded_rows, is_inlier = [], np.ones(len(values), bool)
    for name, column in zip(names, values.T, strict=True):
        if _has_moderate_range(column):
            continue
        if not (is_outlier := _find_outliers(column) & is_inlier).any():
            continue
        reason = create_diagnostic("wild-value", column=name)
        excluded_rows.append(ExcludedRows.from_reason(table, valid_rows[is_outlier], reason))
        is_inlier &= ~is_outlier
    return excluded_rows if is_inlier.any() else []


def _has_moderate_range(column: FloatArray) -> bool:
    sample = np.sort(subsample_rows(column, SCREENING_ROW_COUNT))
    interquartile_range = sample[3 * len(sample) // 4] - sample[len(sample) // 4]
    value_range = np.fmax.reduce(column) - np.fmin.reduce(column)
    return bool(value_range < OUTLIER_DEVIATION_RATIO * interquartile_range / 2)


def _find_outliers(column: FloatArray) -> BoolArray:
    observed_values = column[~np.isnan(column)]
    median = compute_upper_median(observed_values) if len(observed_values) else 0
    deviations = np.abs(column - median)
    levels = np.unique(deviations[~np.isnan(deviations)])
    for index in range(max(len(levels) - MAX_OUTLIER_LEVELS, MIN_INLIER_LEVELS), len(levels)):
        if levels[index] > OUTLIER_DEVIATION_RATIO * levels[index - 1]:
            is_outlier = deviations >= levels[index]
            if is_outlier.sum() <= MAX_ERROR_SHARE * len(observed_values):
                return is_outlier
    return np.zeros(len(column), bool)
