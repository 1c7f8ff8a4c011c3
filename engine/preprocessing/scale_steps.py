"""The resolution of values on a coarse scale, such as ratings from 1 to 5.

A density's peaks and valleys within one step are those of the scale, not of any group.
"""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.row_operations import subsample_rows

# Enough rows to have every level of a coarse scale.
SAMPLE_SIZE = 4000
# A level with under this fraction of the second commonest one's rows may be imputed or mistyped.
MIN_LEVEL_FRACTION = 0.05


def estimate_steps(values: FloatArray) -> FloatArray:
    """Return each column's typical gap between common values, or 0 if most values are not tied.

    `values` is N × D, with NaN for a missing value.
    """
    steps = np.zeros(values.shape[1])
    for index, column in enumerate(subsample_rows(values, SAMPLE_SIZE).T):
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(levels) < 2:
            continue
        second_count, modal_count = np.sort(counts)[-2:]
        is_common = counts > max(1, MIN_LEVEL_FRACTION * second_count)
        # Many zeros are no evidence that the other values are rounded.
        if counts[is_common].sum() - modal_count > counts[~is_common].sum():
            # A step that is a third too small lets the levels become groups, so the upper quartile
            # is safer. It is bounded, since it can be a gap between groups.
            gaps = np.quantile(np.diff(levels[is_common]), (0.5, 0.75), method="higher")
            steps[index] = min(2 * gaps[0], gaps[1])
    return steps


def dither_measurements(values: FloatArray) -> FloatArray:
    """Return N × D `values`, each moved at random within its column's step."""
    return dither_values(values, estimate_steps(values))


def dither_values(values: FloatArray, steps: FloatArray) -> FloatArray:
    """Return `values`, each moved at random by up to half of `steps`, which is broadcast."""
    offsets = np.random.default_rng(0).uniform(-0.5, 0.5, values.shape)
    return values + offsets * steps
