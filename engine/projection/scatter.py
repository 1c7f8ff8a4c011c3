"""A scatter of two axes, each a column of the table or the log-ratio of two parts."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.table import Table
from engine.preprocessing.dataset import Dataset
from engine.projection.geography import are_degrees, compute_degree_aspect, unwrap_longitudes
from engine.projection.projections import sample_projection_values
from engine.projection.viewport import Viewport
from engine.projection.zero_replacement import compute_zero_shares

type Axis = tuple[str, ...]  # a column's name, or those of a numerator and a denominator
type Scale = Literal["linear", "log10", "longitude", "latitude"]


@dataclass(frozen=True, eq=False)
class Scatter:
    axes: tuple[Axis, ...]  # x and y
    scales: tuple[Scale, ...]
    points: FloatArray  # a row for each row of the dataset; NaN where it has no position
    is_map: bool  # distances are drawn at one scale in both directions

    @classmethod
    def from_axes(
        cls, table: Table, dataset: Dataset, axes: tuple[Axis, ...], is_map: bool
    ) -> Self:
        """Compute the points for two `axes`, for each of which `is_valid_axis` holds."""
        points = np.column_stack([_compute_positions(table, dataset, axis) for axis in axes])
        points[~np.isfinite(points).all(axis=1)] = np.nan
        scales: tuple[Scale, ...] = tuple("log10" if len(axis) > 1 else "linear" for axis in axes)
        columns = [table.get_column(axis[0]) for axis in axes if len(axis) == 1]
        if is_map and len(columns) == 2:
            if are_degrees(columns, points):
                points, scales = unwrap_longitudes(points), ("longitude", "latitude")
            elif are_degrees(columns[::-1], points[:, ::-1]):
                points = unwrap_longitudes(points[:, ::-1])[:, ::-1]
                scales = "latitude", "longitude"
        return cls(axes, scales, points, is_map)

    def compute_aspect(self, viewport: Viewport) -> float | None:
        """Return the length of a unit of y over that of x, at the center; None if it is free."""
        left, bottom, right, top = viewport
        if self.scales[1] == "latitude":
            return compute_degree_aspect((bottom + top) / 2)
        if self.scales[0] == "latitude":
            return 1 / compute_degree_aspect((left + right) / 2)
        return 1.0 if self.is_map else None


def is_valid_axis(table: Table, dataset: Dataset, axis: Axis) -> bool:
    if len(axis) == 1:
        return table.has_column(axis[0]) and table.get_column(axis[0]).numbers is not None
    return len(axis) == 2 and not dataset.is_measurements and set(axis) <= set(dataset.parts)


def _compute_positions(table: Table, dataset: Dataset, axis: Axis) -> FloatArray:
    if len(axis) == 1:
        numbers = table.get_column(axis[0]).numbers
        assert numbers is not None
        return numbers[dataset.valid_rows]
    part_indices = [dataset.parts.index(part) for part in axis]
    values = dataset.values[:, part_indices]
    if (is_zero := values == 0).any():
        zero_shares = compute_zero_shares(sample_projection_values(dataset))[part_indices]
        values = np.where(is_zero, np.outer(np.nansum(dataset.values, axis=1), zero_shares), values)
        # The ratio of two replacements is a constant, which would draw a false line of rows.
        values[is_zero.all(axis=1)] = np.nan
    return np.log10(values[:, 0]) - np.log10(values[:, 1])
