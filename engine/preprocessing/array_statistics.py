"""Row and column statistics, computed in one pass and shared by the preprocessing checks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.blocks import map_row_batches
from engine.core.row_operations import compute_row_totals


@dataclass(frozen=True, eq=False)
class ArrayStatistics:
    """Statistics of an array. A missing value (NaN) propagates to each one that includes it."""

    values: FloatArray  # N × D
    row_sums: FloatArray  # N
    column_norms: FloatArray  # D Euclidean norms
    minimum: float

    @classmethod
    def from_values(cls, values: FloatArray) -> Self:
        def summarize_batch(rows: FloatArray) -> tuple[FloatArray, FloatArray, float]:
            with np.errstate(over="ignore", invalid="ignore"):  # such rows are excluded later
                return rows.sum(axis=1), np.vecdot(rows.T, rows.T), float(rows.min(initial=np.inf))

        batch_statistics = map_row_batches(summarize_batch, values)
        row_sums, squared_norms, minima = zip(*batch_statistics, strict=True)
        column_norms = np.hypot.reduce(np.sqrt(squared_norms))
        return cls(values, np.concatenate(row_sums), column_norms, float(np.min(minima)))

    @property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.minimum))

    @cached_property
    def total_percentiles(self) -> list[float]:
        """The 5th, 50th and 95th percentiles of the totals. Sorting is faster than np.quantile."""
        totals = np.sort(compute_row_totals(self.values) if self.has_missing else self.row_sums)
        fractions, indices = np.modf(np.array([0.05, 0.5, 0.95]) * (len(totals) - 1))
        adjacent_indices = indices.astype(int) + np.array([[0], [1]])
        lower_totals, upper_totals = totals.take(adjacent_indices, mode="clip")
        return (lower_totals + fractions * (upper_totals - lower_totals)).tolist()
