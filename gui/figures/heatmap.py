"""A heat map of group means by part, colored by deviation from the overall mean."""

import math
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterStateGuard

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from engine.summaries.part_ranking import select_distinctive_parts
from engine.summaries.profiles import format_quantity
from gui.figures.band_layout import (
    MIN_TEXT_HEIGHT,
    BandLayout,
    create_group_bands,
    draw_group_labels,
    get_contrasting_color,
    list_part_labels,
    measure_group_label_width,
    measure_group_row_height,
)
from gui.state.labeled_result import LabeledResult
from gui.state.point_colors import blend_colors
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_RIGHT,
    LINE_SPACING,
    SMALL_FONT_SIZE,
    create_pen,
    draw_lines,
    draw_text,
    measure_text_width,
    wrap_text,
)

BELOW_MEAN_COLOR, ABOVE_MEAN_COLOR = "#2b6cb0", "#c8452d"
# The color saturates at this many standard deviations from the overall mean.
SATURATION_Z_SCORE = 2.0
MIN_CELL_WIDTH, MAX_CELL_WIDTH = 34, 130
ROW_HEIGHT, COMPACT_ROW_HEIGHT, MAX_FULL_HEIGHT_GROUPS = 23, 20, 8
LEGEND_HEIGHT = 20
# A part's name is horizontal if its words fit its column on so many lines. Otherwise it is rotated,
# and a longer one has two lines at a steeper angle.
MAX_HEADER_LINES, LINE_HEIGHT = 4, SMALL_FONT_SIZE + LINE_SPACING
MAX_SHORT_LABEL_WIDTH, SHORT_LABEL_ANGLE, LONG_LABEL_ANGLE = 125, 38, 60


@dataclass(frozen=True, eq=False)
class _ColumnLayout:
    part_indices: IntArray
    labels: list[list[str]]  # the lines of each part's name
    cell_width: float
    label_angle: float  # in degrees; 0 is horizontal
    notice: str

    @property
    def label_width(self) -> float:
        lines = (line for label in self.labels for line in label)
        return max(measure_text_width(line, SMALL_FONT_SIZE) for line in lines)

    @property
    def header_height(self) -> float:
        if not self.label_angle:
            return LINE_HEIGHT * max(map(len, self.labels)) + 8
        return self.label_width * math.sin(math.radians(self.label_angle)) + 20

    @property
    def footer_height(self) -> float:
        return LEGEND_HEIGHT + LINE_HEIGHT * bool(self.notice)

    def get_cell_rect(self, index: int, band: QRectF) -> QRectF:
        left = band.left() + index * self.cell_width
        return QRectF(left, band.top(), self.cell_width, band.height())


@dataclass(frozen=True, eq=False)
class HeatMap:
    labeled_result: LabeledResult
    selected_group: int | None = None  # the group number to highlight
    _layouts_by_width: dict[float, _ColumnLayout] = field(default_factory=dict, init=False)

    def compute_height(self, width: float) -> float:
        group_count = len(self.labeled_result.styles)
        min_height = ROW_HEIGHT if group_count <= MAX_FULL_HEIGHT_GROUPS else COMPACT_ROW_HEIGHT
        row_height = max(min_height, measure_group_row_height(self.labeled_result.styles, width))
        columns = self._get_column_layout(width)
        return columns.header_height + row_height * (group_count + 1) + columns.footer_height

    def find_group_at(self, pixel: QPointF, rect: QRectF) -> int | None:
        bands = self._create_bands(self._get_column_layout(rect.width()), rect)
        index = bands.find_band_index(pixel)
        return index + 1 if index is not None and index < len(self.labeled_result.styles) else None

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        labeled_result, columns = self.labeled_result, self._get_column_layout(rect.width())
        grouping, bands = labeled_result.result.grouping, self._create_bands(columns, rect)
        cells_right = bands.plot_area.left() + columns.cell_width * len(columns.part_indices)
        if self.selected_group:
            highlight_rect = bands.get_row_rect(self.selected_group - 1).adjusted(1, 0, 0, 0)
            highlight_rect.setRight(cells_right)
            painter.fillRect(highlight_rect, QColor(theme.highlight))
        draw_group_labels(painter, bands, labeled_result.styles, theme)
        self._paint_part_labels(painter, columns, bands, theme)
        rows = [(profile.means, profile.contrast) for profile in labeled_result.profiles]
        for row, (means, contrast) in enumerate([*rows, (grouping.overall_means, None)]):
            band, cell_colors = bands.get_band_rect(row), []
            if contrast is not None:
                scaled_contrasts = contrast[columns.part_indices] / SATURATION_Z_SCORE
                cell_colors = _compute_cell_colors(scaled_contrasts, theme)
            for index, part in enumerate(columns.part_indices):
                cell, text_color = columns.get_cell_rect(index, band), theme.muted_text
                if cell_colors:
                    painter.fillRect(cell.adjusted(0.5, 0.5, -0.5, -0.5), cell_colors[index])
                    text_color = get_contrasting_color(cell_colors[index])
                if bands.band_height >= MIN_TEXT_HEIGHT:
                    text = format_quantity(means[part], grouping.is_measurements)
                    draw_text(painter, cell, text, text_color, ALIGN_CENTER, SMALL_FONT_SIZE)
        if self.selected_group:
            painter.setPen(create_pen(theme.accent, 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(highlight_rect, 3, 3)
        legend_top = rect.bottom() - columns.footer_height + 4
        legend_rect = QRectF(rect.left(), legend_top, rect.width(), LEGEND_HEIGHT - 4)
        legend_rect.setRight(cells_right + 2)
        self._paint_legend(painter, legend_rect, columns, theme)

    def _get_column_layout(self, width: float) -> _ColumnLayout:
        if width not in self._layouts_by_width:
            self._layouts_by_width[width] = self._compute_column_layout(width)
        return self._layouts_by_width[width]

    def _compute_column_layout(self, width: float) -> _ColumnLayout:
        labeled_result, grouping = self.labeled_result, self.labeled_result.result.grouping

        def select_parts(available_width: float, min_cell_width: float) -> tuple[IntArray, float]:
            max_part_count = max(int(available_width // min_cell_width), 1)
            parts = select_distinctive_parts(grouping, labeled_result.profiles, max_part_count)
            return parts, min(max(available_width, 1) / len(parts), MAX_CELL_WIDTH)

        available_width = width - measure_group_label_width(labeled_result.styles, width) - 2
        means = grouping.means[1:, select_parts(available_width, MIN_CELL_WIDTH)[0]].ravel()
        cell_texts = {format_quantity(mean, grouping.is_measurements) for mean in means.tolist()}
        min_cell_width = max(
            MIN_CELL_WIDTH, *(measure_text_width(cell, SMALL_FONT_SIZE) + 4 for cell in cell_texts)
        )
        parts, cell_width = select_parts(available_width, min_cell_width)
        names, angle = list_part_labels(grouping.parts, parts), 0
        labels = [_wrap_label(name, cell_width - 4) for name in names]
        if not all(map(_has_whole_words, labels, names, strict=True)):
            name_width = max(measure_text_width(name, SMALL_FONT_SIZE) for name in names)
            angle = SHORT_LABEL_ANGLE if name_width <= MAX_SHORT_LABEL_WIDTH else LONG_LABEL_ANGLE
            label_width = min(name_width, max(MAX_SHORT_LABEL_WIDTH, 0.6 * name_width))
            overhang = label_width * math.cos(math.radians(angle)) - min_cell_width / 2 + 12
            parts, cell_width = select_parts(available_width - max(overhang, 0), min_cell_width)
            names = list_part_labels(grouping.parts, parts)
            labels = [wrap_text(name, label_width, SMALL_FONT_SIZE) for name in names]
        notice = format_truncation_notice(len(parts), labeled_result)
        return _ColumnLayout(parts, labels, cell_width, angle, notice)

    def _create_bands(self, columns: _ColumnLayout, rect: QRectF) -> BandLayout:
        return create_group_bands(
            self.labeled_result.styles,
            rect.adjusted(0, columns.header_height, 0, -columns.footer_height),
        )

    @staticmethod
    def _paint_part_labels(
        painter: QPainter, columns: _ColumnLayout, bands: BandLayout, theme: Theme
    ) -> None:
        label_width = columns.label_width
        for index, lines in enumerate(columns.labels):
            height = LINE_HEIGHT * len(lines)
            header_rect = QRectF(
                bands.plot_area.left(), bands.plot_area.top() - height - 4, 0, height
            )
            cell = columns.get_cell_rect(index, header_rect)
            if not columns.label_angle:
                draw_lines(painter, cell, lines, theme.text, ALIGN_CENTER, SMALL_FONT_SIZE)
                continue
            with QPainterStateGuard(painter):
                painter.translate(cell.center().x() - 3, cell.bottom() - 3)
                painter.rotate(-columns.label_angle)
                box = QRectF(0, -height / 2, label_width, height)
                draw_lines(painter, box, lines, theme.text, font_size=SMALL_FONT_SIZE)

    def _paint_legend(
        self, painter: QPainter, box: QRectF, columns: _ColumnLayout, theme: Theme
    ) -> None:
        below_label = _("Below average")
        above_label = _("Above average")
        colors = _compute_cell_colors(np.linspace(-1, 1, 7), theme)
        right = box.right() - 2 - measure_text_width(above_label, SMALL_FONT_SIZE)
        left = right - 6 - 12 * len(colors)
        label_rect = box.adjusted(0, 0, -2, 0)
        draw_text(painter, label_rect, above_label, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE)
        for index, color in enumerate(colors):
            patch = QRectF(left + 12 * index, box.center().y() - 5, 12, 10)
            painter.fillRect(patch, color)
        box.setRight(left - 6)
        draw_text(painter, box, below_label, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE)
        box = label_rect.translated(0, columns.footer_height - LEGEND_HEIGHT)
        draw_text(painter, box, columns.notice, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE)


def format_truncation_notice(shown_count: int, labeled_result: LabeledResult) -> str:
    """Return a notice that only `shown_count` parts are shown, or "" if all are shown."""
    grouping = labeled_result.result.grouping
    template = _("The {shown} most telling of {count:,} parts.")
    if grouping.is_measurements:
        template = _("The {shown} most telling of {count:,} columns.")
    part_count = len(grouping.parts)
    return template.format(shown=shown_count, count=part_count) if shown_count < part_count else ""


def _wrap_label(name: str, width: float) -> list[str]:
    """Return the lines of `name`, or none if more than MAX_HEADER_LINES would be needed."""
    lines = wrap_text(name, width, SMALL_FONT_SIZE, max_lines=MAX_HEADER_LINES + 1)
    return lines if len(lines) <= MAX_HEADER_LINES else []


def _has_whole_words(lines: list[str], name: str) -> bool:
    return " ".join(lines).split() == name.split()


def _compute_cell_colors(scaled_contrasts: FloatArray, theme: Theme) -> list[QColor]:
    """Return the diverging colors for `scaled_contrasts`, clipped to [−1, 1]; 0 is the mean."""
    above, below = scaled_contrasts.clip(0, 1), (-scaled_contrasts).clip(0, 1)
    weights = np.column_stack([1 - above - below, above, below])
    colors = blend_colors(weights, [theme.window, ABOVE_MEAN_COLOR, BELOW_MEAN_COLOR])
    return [*map(QColor, colors.tolist())]
