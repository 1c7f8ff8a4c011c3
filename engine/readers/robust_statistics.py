"""Statistics of a few hundred rows that are robust to typos."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.row_operations import compute_upper_median

# Sums of squares of values up to this magnitude do not overflow.
MAX_MAGNITUDE = 1e60
# Candidate rounding steps range from 10,000 down to this many decimals.
MAX_STEP_DECIMALS = 9
# A column is rounded to a step if this fraction of its values are multiples of it.
MIN_MULTIPLE_FRACTION = 0.7


def compute_spaced_indices(row_count: int, max_count: int) -> IntArray:
    """Return up to `max_count` evenly spaced indices in `range(row_count)`."""
    count = min(row_count, max_count)
    return np.rint(np.arange(count) * ((row_count - 1) / max(count - 1, 1))).astype(np.intp)


def sanitize_values(values: FloatArray) -> FloatArray:
    """Return `values` clipped to ±MAX_MAGNITUDE, with 0 for NaN and for negligible magnitudes."""
    return np.where(
        np.abs(values) > 1 / MAX_MAGNITUDE, values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE), 0.0
    )


def compute_robust_scale(values: FloatArray) -> FloatArray:
    """Return the 75th percentile of absolute deviations from the median, along axis 0.

    For normally distributed `values`, this is about 1.15 standard deviations.
    """
    return np.sort(np.abs(values - compute_upper_median(values)), axis=0)[3 * len(values) // 4]


def infer_rounding_steps(values: FloatArray) -> FloatArray:
    """Return the power of ten to which each column of the N × D `values` is rounded, or 0."""
    is_nonzero, steps = values != 0, np.zeros(values.shape[1])
    magnitudes, column_indices = np.abs(values[is_nonzero]), is_nonzero.nonzero()[1]
    min_counts = MIN_MULTIPLE_FRACTION * np.maximum(is_nonzero.sum(axis=0), 1)
    for step in 10.0 ** np.arange(-MAX_STEP_DECIMALS, 5):
        quotients = magnitudes / step
        is_multiple = (np.abs(quotients - quotients.round()) < 1e-4) & (quotients > 0.5)
        steps[np.bincount(column_indices, is_multiple, len(steps)) >= min_counts] = step
    return steps
