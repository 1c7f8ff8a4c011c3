"""A color and a marker shape for each row, from its group probabilities or from a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import map_row_batches
from engine.core.table import Column
from engine.core.translation import _
from engine.models.model import NO_GROUP, Assignment
from engine.summaries.levels import Levels, compute_color_encoding
from engine.summaries.profiles import format_quantity
from gui.state.labeled_result import GroupStyle
from gui.state.theme import NO_GROUP_COLOR, get_group_color

ColorArray = NDArray[np.uint32]  # 0xRRGGBB

# Low to high. Only the middle of viridis: its ends lack contrast on light or dark backgrounds.
COLORMAP = ("#5b3f9e", "#31688e", "#21918c", "#5ec962", "#e3c51c")
GRAY_RGB = int(NO_GROUP_COLOR[1:], 16)


def blend_colors(weights: FloatArray, colors: Sequence[str]) -> ColorArray:
    """Return the weighted mean of `colors` for each row of `weights` (N × len(colors))."""
    channels = np.array([QColor(color).getRgb() for color in colors], np.float32)[:, :3]

    def blend_rows(rows: FloatArray) -> ColorArray:
        red, green, blue = (channels.T @ rows.T.astype(np.float32) + 0.5).astype(np.uint32)
        return red << 16 | green << 8 | blue

    return np.concatenate(map_row_batches(blend_rows, weights))


def interpolate_colors(start: ColorArray, end: ColorArray, fraction: float) -> ColorArray:
    """Return the colors that are `fraction` of the way from `start` to `end`."""
    weight = round(256 * fraction)
    # The channels of a mask are 16 bits apart, so their weighted sums do not overlap.
    red_blue, green = (
        ((start & mask) * (256 - weight) + (end & mask) * weight) >> 8 & mask
        for mask in (0xFF00FF, 0x00FF00)
    )
    return (red_blue | green).astype(np.uint32, copy=False)


@dataclass(frozen=True, eq=False)
class PointCloud:
    points: FloatArray  # N × 2
    colors: ColorArray
    marker_numbers: IntArray  # group numbers, which select the marker shapes
    is_gray: bool = False  # the points have no groups yet, whatever their `marker_numbers`

    @classmethod
    def from_gray_points(cls, points: FloatArray) -> Self:
        count = len(points)
        return cls(points, np.full(count, GRAY_RGB, np.uint32), np.ones(count, np.intp), True)

    def take_points(self, selector: IntArray | slice) -> Self:
        return type(self)(
            self.points[selector],
            self.colors[selector],
            self.marker_numbers[selector],
            self.is_gray,
        )


def color_points_by_group(
    assignment: Assignment, colors: Sequence[str]
) -> tuple[ColorArray, IntArray]:
    group_count = assignment.probabilities.shape[1]
    colors = [*colors[:group_count], *map(get_group_color, range(len(colors) + 1, group_count + 1))]
    point_colors = blend_colors(assignment.probabilities, colors)
    point_colors[assignment.groups == NO_GROUP] = GRAY_RGB
    return point_colors, assignment.groups


def color_points_by_column(
    column: Column, rows: IntArray
) -> tuple[ColorArray, IntArray, tuple[GroupStyle, ...]]:
    """Return the colors and marker numbers of `rows`, and the legend entries."""
    color_mapping = compute_color_encoding(column)
    if isinstance(color_mapping, Levels):
        legend_entries = tuple(
            GroupStyle(number, name, get_group_color(number))
            for number, name in enumerate(color_mapping.names, 1)
        )
        palette = blend_colors(
            np.eye(len(legend_entries)), [style.color for style in legend_entries]
        )
        return palette[color_mapping.codes[rows]], color_mapping.codes[rows] + 1, legend_entries

    positions = color_mapping.positions[rows]
    is_missing = np.isnan(positions)
    lookup_table = _sample_colormap(np.linspace(0, 1, 256))
    point_colors = lookup_table[(255 * np.nan_to_num(positions)).astype(np.intp)]
    point_colors[is_missing] = GRAY_RGB
    stop_values = np.linspace(color_mapping.low, color_mapping.high, len(COLORMAP))
    legend_entries = tuple(
        GroupStyle(1, format_quantity(value, is_measurements=True), color)
        for value, color in zip(stop_values, COLORMAP, strict=True)
    )
    legend_entries = legend_entries[::-1]
    if is_missing.any():
        legend_entries += (GroupStyle(NO_GROUP, _("(blank)"), NO_GROUP_COLOR),)
    return point_colors, np.where(is_missing, NO_GROUP, 1), legend_entries


def _sample_colormap(positions: FloatArray) -> ColorArray:
    distances = np.abs(positions[:, None] * (len(COLORMAP) - 1) - np.arange(len(COLORMAP)))
    return blend_colors(np.maximum(1 - distances, 0), COLORMAP)
