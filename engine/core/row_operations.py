"""Row operations on N × D arrays in which NaN is a missing value."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import FloatArray, IntArray


def normalize_rows(values: FloatArray) -> FloatArray:
    """Return each row divided by the sum of its non-missing values. NaN is preserved."""
    return values / np.nansum(values, axis=1, keepdims=True)


def compute_row_totals(values: FloatArray) -> FloatArray:
    """Return the sums of the complete rows or, if there are none, the NaN-ignoring sums of all."""
    totals = values.sum(axis=1)
    if not (has_missing := np.isnan(totals)).any():
        return totals
    return np.nansum(values, axis=1) if has_missing.all() else totals[~has_missing]


def compute_upper_median(values: FloatArray | IntArray) -> FloatArray:
    """Return the median along axis 0; for an even length, the upper of the two middle values."""
    return np.sort(values, axis=0)[len(values) // 2]


def compute_column_means(values: FloatArray) -> FloatArray:
    """Return each column's mean, ignoring NaN, or 0 for a column with only missing values."""
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def compute_rank_balances(series: NDArray[np.floating], weights: FloatArray) -> FloatArray:
    """Return the weight of the lower values in its row, less that of the higher, for each value.

    Both arrays are D × N. A NaN must have a weight of 0.
    """
    order = series.argsort(axis=1)
    sorted_series, sorted_weights = (np.take_along_axis(a, order, 1) for a in (series, weights))
    cumulative_weights = sorted_weights.cumsum(axis=1)
    is_first = np.ones(series.shape, bool)  # of a run of equal values
    is_first[:, 1:] = sorted_series[:, 1:] != sorted_series[:, :-1]
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=series.size)
    lower_weights = cumulative_weights.take(starts) - sorted_weights.take(starts)
    run_balances = lower_weights + cumulative_weights.take(starts + lengths - 1)
    balances = np.empty(series.shape)
    np.put_along_axis(balances, order, run_balances.repeat(lengths).reshape(series.shape), 1)
    return balances - cumulative_weights[:, -1:]


def subsample_rows[S: Sequence[Any] | NDArray[Any]](rows: S, max_count: int) -> S:
    """Return at most `max_count` evenly spaced elements of `rows`."""
    return cast(S, rows[:: len(rows) // max_count + 1])
