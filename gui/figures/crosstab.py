"""A column's distribution by group: stacked bars if categorical, box plots if numeric."""

from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.projection.viewport import compute_padded_viewport
from engine.summaries.crosstabs import BoxStatistics, CrossTable, Distribution
from engine.summaries.levels import MAX_LEVELS
from gui.figures.axes import compute_ticks
from gui.figures.band_layout import (
    CATEGORY_COLORS,
    MIN_TEXT_HEIGHT,
    OTHER_CATEGORY_COLOR,
    create_all_rows_style,
    create_group_bands,
    draw_group_labels,
    draw_legend_entry,
    get_contrasting_color,
    list_part_labels,
    measure_group_label_width,
    measure_group_row_height,
    measure_legend_entry_height,
)
from gui.state.labeled_result import LabeledResult
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    create_pen,
    draw_centered_text,
    draw_text,
    draw_wrapped_text,
    measure_text_width,
    measure_wrapped_height,
    with_opacity,
)

ROW_HEIGHT, COMPACT_ROW_HEIGHT, MAX_FULL_HEIGHT_GROUPS = 30, 21, 8
AXIS_HEIGHT = 20


def create_crosstab_chart(
    labeled_result: LabeledResult, comparison: CrossTable | Distribution
) -> StackedBarChart | BoxPlot:
    """Create the chart for `comparison`, a column summary from engine.summaries.crosstabs."""
    if isinstance(comparison, CrossTable):
        return StackedBarChart(labeled_result, *comparison.merge_levels(MAX_LEVELS))
    return BoxPlot(labeled_result, comparison)


def _compute_bands_height(labeled_result: LabeledResult, width: float) -> float:
    group_count = len(labeled_result.styles)
    row_height = ROW_HEIGHT if group_count <= MAX_FULL_HEIGHT_GROUPS else COMPACT_ROW_HEIGHT
    return (group_count + 1) * max(
        row_height, measure_group_row_height(labeled_result.styles, width)
    )


@dataclass(frozen=True, eq=False)
class StackedBarChart:
    labeled_result: LabeledResult
    levels: list[str]
    level_shares: FloatArray  # (groups + 1) × levels; the last row is for all rows
    other_level: str = ""  # is grey, as blanks are

    @classmethod
    def from_means(cls, labeled_result: LabeledResult) -> Self:
        """Return the groups' mean compositions, with the parts that are largest in any group."""
        grouping = labeled_result.result.grouping
        means = np.nan_to_num(np.vstack([grouping.means[1:], grouping.overall_means]))
        count = len(grouping.parts) if len(grouping.parts) <= MAX_LEVELS else MAX_LEVELS - 1
        parts = np.argsort(-means.max(axis=0), kind="stable")[:count]
        parts = parts[np.argsort(-means[-1, parts], kind="stable")]
        names = list_part_labels(grouping.parts, parts)
        if count == len(grouping.parts):
            return cls(labeled_result, names, means[:, parts])
        other_name = _("{count:,} others").format(count=len(grouping.parts) - count)
        shares = np.column_stack([means[:, parts], np.delete(means, parts, axis=1).sum(axis=1)])
        return cls(labeled_result, [*names, other_name], shares, other_name)

    def compute_height(self, width: float) -> float:
        legend_height = self._compute_legend_rects(width)[-1].bottom()
        return legend_height + 4 + _compute_bands_height(self.labeled_result, width)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        levels, level_shares = self.levels, self.level_shares
        styles = self.labeled_result.styles
        legend_rects = self._compute_legend_rects(rect.width())
        colors = [
            OTHER_CATEGORY_COLOR if level in (_("(blank)"), self.other_level) else color
            for level, color in zip(levels, cycle(CATEGORY_COLORS), strict=False)
        ]
        for box, name, swatch_color in zip(legend_rects, levels, colors, strict=True):
            draw_legend_entry(painter, box.translated(rect.topLeft()), swatch_color, name, theme)
        bands = create_group_bands(styles, rect.adjusted(0, legend_rects[-1].bottom() + 4, 0, 0))
        draw_group_labels(painter, bands, styles, theme)
        for index, shares in enumerate(level_shares):
            bar = bands.get_band_rect(index, 0.8)
            left_edges = bar.left() + bar.width() * (shares.cumsum() - shares)
            for level in np.flatnonzero(shares):
                segment = QRectF(
                    left_edges[level], bar.top(), bar.width() * shares[level], bar.height()
                )
                gap, color = min(1, segment.width() / 2), QColor(colors[level])
                painter.fillRect(segment.adjusted(0, 0, -gap, 0), color)
                share = f"{shares[level]:.0%}"
                is_wide_enough = measure_text_width(share, SMALL_FONT_SIZE) + 2 < segment.width()
                if is_wide_enough and bar.height() > MIN_TEXT_HEIGHT:
                    text_color = get_contrasting_color(color)
                    draw_text(painter, segment, share, text_color, ALIGN_CENTER, SMALL_FONT_SIZE)

    def _compute_legend_rects(self, width: float) -> list[QRectF]:
        """Return a rectangle for each level's legend entry, wrapped into lines above the bars."""
        left = measure_group_label_width(self.labeled_result.styles, width)
        boxes, x, y, bottom = [], left, 0.0, 0.0
        for level in self.levels:
            entry_width = min(measure_text_width(level, 12) + 16, width - left)
            if x + entry_width > width and x > left:
                x, y = left, bottom
            bottom = y + measure_legend_entry_height(level, entry_width) + 2
            boxes.append(QRectF(x, y, entry_width, bottom - y))
            x += entry_width + 12
        return boxes


@dataclass(frozen=True, eq=False)
class BoxPlot:
    labeled_result: LabeledResult
    distribution: Distribution

    def compute_height(self, width: float) -> float:
        footer_height = AXIS_HEIGHT + sum(self._measure_caption_heights(width))
        return _compute_bands_height(self.labeled_result, width) + footer_height

    @property
    def _caption(self) -> str:
        return _(
            "A box holds the middle half of the rows. Its line is the median, its dot the mean."
        )

    def _measure_caption_heights(self, width: float) -> tuple[float, float]:
        """Return the heights of the axis title and of the caption."""
        title_width = width - measure_group_label_width(self.labeled_result.styles, width)
        return (
            measure_wrapped_height([self.distribution.column], title_width),
            measure_wrapped_height([self._caption], width, SMALL_FONT_SIZE) + 4,
        )

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        styles = self.labeled_result.styles
        boxes = [*self.distribution.boxes, self.distribution.overall_box]
        title_height, caption_height = self._measure_caption_heights(rect.width())
        footer_height = AXIS_HEIGHT + title_height + caption_height
        bands = create_group_bands(styles, rect.adjusted(0, 0, 0, -footer_height))
        draw_group_labels(painter, bands, styles, theme)
        box_values = np.array([_get_box_values(box) for box in boxes])
        low, _bottom, high, _top = compute_padded_viewport(
            np.column_stack([box_values.flat, box_values.flat]), 0.04
        )
        plot_area = bands.plot_area.adjusted(0, 0, -14, 0)
        scale = plot_area.width() / (high - low)
        for value, label in compute_ticks(low, high, plot_area.width() / 70):
            x = plot_area.left() + (value - low) * scale
            painter.setPen(create_pen(theme.grid))
            painter.drawLine(QLineF(x, plot_area.top(), x, plot_area.bottom()))
            tick_center = QPointF(x, plot_area.bottom() + 10)
            draw_centered_text(painter, tick_center, label, theme.muted_text, SMALL_FONT_SIZE)
        box = QRectF(*bands.plot_area.bottomLeft().toTuple(), bands.plot_area.width(), title_height)
        box.translate(0, AXIS_HEIGHT)
        draw_wrapped_text(painter, box, self.distribution.column, theme.text, ALIGN_CENTER)
        box = QRectF(rect.left(), box.bottom(), rect.width(), caption_height)
        draw_wrapped_text(
            painter, box, self._caption, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE
        )
        for index, style in enumerate([*styles, create_all_rows_style()]):
            if boxes[index].is_shown:
                x_positions = (plot_area.left() + (box_values[index] - low) * scale).tolist()
                _paint_box(
                    painter, x_positions, bands.get_band_rect(index, 0.6), style.color, theme
                )


def _get_box_values(box: BoxStatistics) -> list[float]:
    return [
        box.lower_whisker,
        box.lower_quartile,
        box.median,
        box.upper_quartile,
        box.upper_whisker,
        box.mean,
    ]


def _paint_box(
    painter: QPainter, x_positions: list[float], band: QRectF, color: str, theme: Theme
) -> None:
    low, lower_quartile, median, upper_quartile, high, mean = x_positions
    center_y = band.center().y()
    painter.setPen(create_pen(color, 1.3))
    lower_whisker = QLineF(low, center_y, lower_quartile, center_y)
    upper_whisker = QLineF(upper_quartile, center_y, high, center_y)
    painter.drawLines([lower_whisker, upper_whisker])
    painter.setBrush(with_opacity(color, 0.45))
    painter.drawRect(
        QRectF(lower_quartile, band.top(), upper_quartile - lower_quartile, band.height())
    )
    painter.fillRect(QRectF(median - 1, band.top(), 2, band.height()), QColor(theme.text))
    painter.setPen(create_pen(theme.text))
    painter.setBrush(QColor(theme.background))
    painter.drawEllipse(QPointF(mean, center_y), 2.5, 2.5)
