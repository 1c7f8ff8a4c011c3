"""A pie chart of a group's mean shares or of one row's shares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.summaries.profiles import format_quantity
from gui.figures.band_layout import (
    CATEGORY_COLORS,
    OTHER_CATEGORY_COLOR,
    draw_legend_entry,
    list_part_labels,
    measure_legend_entry_height,
)
from gui.state.labeled_result import LabeledResult
from gui.state.theme import Theme
from gui.widgets.painting import ALIGN_RIGHT, create_pen, draw_text, measure_text_width

MAX_SLICES = 7
LEGEND_SPACING, SHARE_WIDTH = 10, 42
# The legend is beside the pie only if it leaves the pie this diameter.
MIN_DIAMETER = 64
PREFERRED_DIAMETER, STACKED_DIAMETER = 120, 90


@dataclass(frozen=True)
class PieSlice:
    name: str
    share: float
    color: str


@dataclass(frozen=True)
class PieChart:
    """A pie chart, for compositions only. It does not apply to measurements."""

    slices: tuple[PieSlice, ...]

    @classmethod
    def from_group(cls, labeled_result: LabeledResult, group_number: int) -> Self:
        return cls.from_values(
            labeled_result.result.grouping, labeled_result.profiles[group_number - 1].means
        )

    @classmethod
    def from_values(
        cls, grouping: Grouping, values: FloatArray, max_slices: int = MAX_SLICES
    ) -> Self:
        """Create slices in descending order. Parts with the largest means have fixed colors."""
        values = np.nan_to_num(values)
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)]
        shares = values / (values.sum() or 1)
        shown_parts = order if len(order) <= max_slices else order[: max_slices - 1]
        ranks = np.argsort(np.argsort(-grouping.overall_means, kind="stable"))
        unused_colors, colors = list(CATEGORY_COLORS), {}
        for part in sorted(shown_parts, key=ranks.__getitem__):
            has_fixed_color = ranks[part] < len(CATEGORY_COLORS)
            colors[part] = unused_colors.pop(
                unused_colors.index(CATEGORY_COLORS[ranks[part]]) if has_fixed_color else -1
            )
        names = list_part_labels(grouping.parts, shown_parts)
        slices = [
            PieSlice(name, shares[i], colors[i]) for name, i in zip(names, shown_parts, strict=True)
        ]
        if len(remaining_parts := order[len(shown_parts) :]):
            name = _("{count:,} others").format(count=len(remaining_parts))
            slices.append(
                PieSlice(name, float(shares[remaining_parts].sum()), OTHER_CATEGORY_COLOR)
            )
        return cls(tuple(slices))

    def compute_height(self, width: float) -> float:
        if self._has_side_legend(width):
            legend_height = float(self._measure_row_heights(self._legend_width).sum())
            return max(legend_height, min(0.36 * width, PREFERRED_DIAMETER))
        return STACKED_DIAMETER + LEGEND_SPACING + float(self._measure_row_heights(width).sum())

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        if not self.slices:
            return
        pie_rect, legend_rect = self._compute_layout(rect)
        row_heights = self._measure_row_heights(legend_rect.width())
        row_heights *= legend_rect.height() / row_heights.sum() + 1e-9
        start_angle, tops = 90.0, legend_rect.top() + row_heights.cumsum() - row_heights
        for pie_slice, top, row_height in zip(self.slices, tops, row_heights, strict=True):
            path = QPainterPath()
            if len(self.slices) > 1:
                path.moveTo(pie_rect.center())
            else:
                path.arcMoveTo(pie_rect, start_angle)
            path.arcTo(pie_rect, start_angle, -360 * pie_slice.share)
            path.closeSubpath()
            painter.fillPath(path, QColor(pie_slice.color))
            painter.strokePath(path, create_pen(theme.background))
            start_angle -= 360 * pie_slice.share
            box = QRectF(legend_rect.left(), top, legend_rect.width(), row_height)
            share = format_quantity(pie_slice.share, is_measurements=False)
            draw_text(painter, box, share, theme.muted_text, ALIGN_RIGHT, 12)
            box.adjust(0, 0, -SHARE_WIDTH, 0)
            draw_legend_entry(painter, box, pie_slice.color, pie_slice.name, theme)

    @property
    def _legend_width(self) -> float:
        """The width at which no name is wrapped."""
        name_width = max((measure_text_width(each.name, 12) for each in self.slices), default=0)
        return name_width + SHARE_WIDTH + 16

    def _has_side_legend(self, width: float) -> bool:
        return self._legend_width + LEGEND_SPACING + MIN_DIAMETER <= width

    def _measure_row_heights(self, legend_width: float) -> FloatArray:
        width = legend_width - SHARE_WIDTH
        return np.array(
            [measure_legend_entry_height(each.name, width) for each in self.slices], float
        )

    def _compute_layout(self, rect: QRectF) -> tuple[QRectF, QRectF]:
        """Return the rectangles of the pie and the legend."""
        legend_width = min(self._legend_width, rect.width())
        legend_height = min(float(self._measure_row_heights(legend_width).sum()), rect.height())
        if not self._has_side_legend(rect.width()) or rect.height() > rect.width():
            diameter = max(min(rect.width(), rect.height() - legend_height - LEGEND_SPACING), 1)
            legend_width = max(legend_width, diameter)
            pie_rect = QRectF(rect.center().x() - diameter / 2, rect.top(), diameter, diameter)
            legend_left = rect.center().x() - legend_width / 2
            legend_top = pie_rect.bottom() + LEGEND_SPACING
            return pie_rect, QRectF(legend_left, legend_top, legend_width, legend_height)
        diameter = min(rect.height(), rect.width() - legend_width - LEGEND_SPACING)
        left = rect.center().x() - (diameter + LEGEND_SPACING + legend_width) / 2
        pie_rect = QRectF(left, rect.center().y() - diameter / 2, diameter, diameter)
        legend_left = pie_rect.right() + LEGEND_SPACING
        legend_top = rect.center().y() - legend_height / 2
        return pie_rect, QRectF(legend_left, legend_top, legend_width, legend_height)
