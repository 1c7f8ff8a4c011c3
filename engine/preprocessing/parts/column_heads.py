"""Statistics of the leading values of numeric columns, computed for many columns at once."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from engine.core.arrays import FloatArray
from engine.readers.robust_statistics import sanitize_values

# A column is classified from this many leading rows.
HEAD_ROW_COUNT = 1000
# The heads of this many columns stay in the CPU cache.
BATCH_COLUMN_COUNT = 100


class ColumnHead(NamedTuple):
    """Statistics of the non-missing values. Without any, each float is NaN."""

    value_count: int
    minimum: float
    median: float  # the upper one
    maximum: float
    median_count: int  # of the values that equal the median
    distinct_count: int
    unit_step_count: int  # of the steps of 1, or of −1 if there are more
    is_integer: bool
    is_sorted: bool  # in ascending order

    @property
    def is_unique(self) -> bool:
        return self.distinct_count == self.value_count


def iter_column_heads(columns: Sequence[FloatArray]) -> Iterator[ColumnHead]:
    for batch in batched(columns, BATCH_COLUMN_COUNT, strict=False):
        values = np.array([column[:HEAD_ROW_COUNT] for column in batch])
        is_missing = np.isnan(values)
        values, counts = sanitize_values(values), (~is_missing).sum(axis=1)
        if is_missing.any():  # they go last, and then fail every comparison
            values[is_missing] = np.nan
            values = np.take_along_axis(values, is_missing.argsort(axis=1, kind="stable"), 1)
        sorted_values, steps = np.sort(values), np.diff(values)
        ranks = np.array([0 * counts, counts // 2, counts - 1])
        minima, medians, maxima = sorted_values[np.arange(len(values)), ranks]
        fields = (
            counts,
            minima,
            medians,
            maxima,
            (values == medians[:, None]).sum(axis=1),
            (np.diff(sorted_values) > 0).sum(axis=1) + (counts > 0),
            np.maximum((steps == 1).sum(axis=1), (steps == -1).sum(axis=1)),
            (values == np.rint(values)).sum(axis=1) == counts,
            ~(steps < 0).any(axis=1),
        )
        yield from map(ColumnHead, *(field.tolist() for field in fields), strict=True)
