"""Classification of data as shares, amounts or counts, from the row totals."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.blocks import BLOCK_ELEMENT_COUNT, generate_slices
from engine.core.settings import DataKind
from engine.preprocessing.array_statistics import ArrayStatistics

# Row totals are constant if 90% of them are within this relative distance of one value.
CONSTANT_TOTAL_TOLERANCE = 0.05
# Above this total, multinomial sampling noise is negligible relative to between-row variation.
MAX_COUNT_TOTAL = 20_000


def is_integer_valued(values: FloatArray) -> bool:
    batches = generate_slices(values.shape[1], BLOCK_ELEMENT_COUNT // max(len(values), 1))
    return not any((np.abs(values[:, b] - np.rint(values[:, b])) > 0).any() for b in batches)


def detect_data_kind(statistics: ArrayStatistics) -> DataKind:
    values = statistics.values
    lower_total, median_total, upper_total = statistics.total_percentiles
    if upper_total - lower_total <= 2 * CONSTANT_TOTAL_TOLERANCE * median_total:
        return "shares"
    if is_integer_valued(values):
        if upper_total - lower_total <= values.shape[1] and round(median_total) == 100:
            return "shares"  # integer percentages: rounding each part perturbs the total
        if median_total <= MAX_COUNT_TOTAL:
            return "counts"
    return "amounts"
