"""Ternary axes. A zoomed viewport is a smaller triangle with the same corner parts."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from engine.core.arrays import FloatArray
from engine.core.translation import _, get_language
from engine.projection.corners import VERTICES
from engine.projection.viewport import (
    FULL_TRIANGLE,
    TRIANGLE_HEIGHT,
    Viewport,
    compute_min_shares,
)
from engine.summaries.part_names import shorten_name
from gui.figures.axes import MAX_NAME_LENGTH, compute_percent_ticks, to_pixels
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    FONT_SIZE,
    LINE_SPACING,
    SMALL_FONT_SIZE,
    create_pen,
    create_polygon,
    draw_centered_text,
    draw_lines,
    draw_polyline,
    measure_text_width,
    wrap_text,
)

TICK_LENGTH, TOP_MARGIN, BOTTOM_MARGIN, SIDE_MARGIN = 6, 26, 44, 26
MIN_VERTEX_GAP = 16
CORNER_LINE_HEIGHT = FONT_SIZE + LINE_SPACING
# (angle in degrees, template with arrow) of each corner's axis title, by `is_clockwise`.
_AXIS_TITLE_FORMATS = {
    False: ((60, "← {}"), (-60, "← {}"), (0, "{} →")),
    True: ((-60, "{} →"), (0, "← {}"), (60, "{} →")),
}


@dataclass(frozen=True)
class TernaryAxes:
    viewport: Viewport
    corners: tuple[tuple[str, ...], ...]  # the parts at the top, bottom left and bottom right
    has_labels: bool = True
    is_clockwise: bool = False  # the direction in which the scales on the sides increase

    def with_labels_hidden(self) -> TernaryAxes:
        """Return a copy without ticks or labels, for small plots."""
        return replace(self, has_labels=False)

    def compute_plot_area(self, rect: QRectF) -> QRectF:
        available_rect = rect.adjusted(6, 6, -6, -6)
        if self.has_labels:
            top_count, *bottom_counts = (len(lines) - 1 for lines in self._wrap_corner_labels(rect))
            top_margin = TOP_MARGIN + CORNER_LINE_HEIGHT * top_count
            bottom_count = max(bottom_counts) + self._has_wide_bottom_labels(rect)
            bottom_margin = BOTTOM_MARGIN + CORNER_LINE_HEIGHT * bottom_count
            available_rect = rect.adjusted(SIDE_MARGIN, top_margin, -SIDE_MARGIN, -bottom_margin)
        side_length = max(min(available_rect.width(), available_rect.height() / TRIANGLE_HEIGHT), 1)
        area = QRectF(0, 0, side_length, side_length * TRIANGLE_HEIGHT)
        area.moveCenter(available_rect.center())
        return area

    def compute_vertices(self, rect: QRectF) -> FloatArray:
        return to_pixels(VERTICES, FULL_TRIANGLE, self.compute_plot_area(rect))

    def compute_grid_lines(self, part: int, rect: QRectF) -> list[tuple[FloatArray, str]]:
        """Return (endpoints, label) for each constant-share line of `part`, tick endpoint first."""
        corners, side_length = self.compute_vertices(rect), self.viewport[2] - self.viewport[0]
        low = compute_min_shares(self.viewport)[part]
        endpoints = corners[self._get_other_corners(part)]
        # A tick at a vertex would be misread as that corner's label.
        width = self.compute_plot_area(rect).width()
        max_ticks, margin = min(width / 34, 10), max(MIN_VERTEX_GAP / width, 0.02) * side_length
        return [
            (endpoints + (share - low) / side_length * (corners[part] - endpoints), label)
            for share, label in compute_percent_ticks(low, low + side_length, max_ticks)
            if low + margin < share < low + side_length - margin
        ]

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        corners = self.compute_vertices(rect)
        for part in range(3) if self.has_labels else ():
            scale_corner, opposite_corner = self._get_other_corners(part)
            tick_direction = corners[scale_corner] - corners[opposite_corner]
            tick_direction /= np.linalg.norm(tick_direction)
            for endpoints, label in self.compute_grid_lines(part, rect):
                draw_polyline(painter, endpoints, create_pen(theme.grid))
                tick = endpoints[0] + np.outer([0, TICK_LENGTH], tick_direction)
                draw_polyline(painter, tick, create_pen(theme.muted_text))
                label_width = measure_text_width(label, SMALL_FONT_SIZE)
                gap = TICK_LENGTH + (9 if part else 3)
                label_offset = gap + abs(tick_direction[0]) ** 2 * label_width / 2
                center = QPointF(*endpoints[0] + label_offset * tick_direction)
                draw_centered_text(painter, center, label, theme.muted_text, SMALL_FONT_SIZE)
            self._paint_title(painter, corners, part, theme)
        painter.setPen(create_pen(theme.muted_text, 1.2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPolygon(create_polygon(corners))
        if self.has_labels:
            self._paint_corner_labels(painter, rect, theme)

    def _get_other_corners(self, part: int) -> list[int]:
        """Return the corner at which the scale of `part` starts, and the one opposite the scale."""
        other_corners = [(part + 2) % 3, (part + 1) % 3]
        return other_corners[::-1] if self.is_clockwise else other_corners

    def _wrap_corner_labels(self, rect: QRectF) -> list[list[str]]:
        widths = rect.width() - 8, rect.width() / 2 - 16, rect.width() / 2 - 16
        return [
            _wrap_corner_label(parts, width, get_language())
            for parts, width in zip(self.corners, widths, strict=True)
        ]

    def _has_wide_bottom_labels(self, rect: QRectF) -> bool:
        """Return whether the lower corners' labels are too wide to share the axis title's line."""
        max_width = 0.3 * min(rect.width() - 2 * SIDE_MARGIN, rect.height() - BOTTOM_MARGIN)
        _top_lines, left_lines, right_lines = self._wrap_corner_labels(rect)
        lines = left_lines + right_lines
        return any(measure_text_width(line, is_bold=True) > max_width for line in lines)

    def _paint_title(self, painter: QPainter, corners: FloatArray, part: int, theme: Theme) -> None:
        """Paint the axis title of `part`, with an arrow in the direction of increase."""
        scale_corner, opposite_corner = self._get_other_corners(part)
        midpoint = (corners[part] + corners[scale_corner]) / 2
        outward_vector = midpoint - corners[opposite_corner]
        distance = 46 if opposite_corner else 33
        center = QPointF(*midpoint + outward_vector / np.linalg.norm(outward_vector) * distance)
        angle, template = _AXIS_TITLE_FORMATS[self.is_clockwise][part]
        width = float(np.linalg.norm(corners[0] - corners[1])) * 0.4
        title = template.format(
            format_corner_label(self.corners[part], width - 20, SMALL_FONT_SIZE)
        )
        if measure_text_width(title, SMALL_FONT_SIZE) <= 1.5 * width:
            draw_centered_text(
                painter, center, title, theme.muted_text, SMALL_FONT_SIZE, angle_degrees=angle
            )

    def _paint_corner_labels(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        area = self.compute_plot_area(rect)
        top_lines, *bottom_labels = self._wrap_corner_labels(rect)

        def paint_label(lines: list[str], left: float, top: float, width: float) -> None:
            box = QRectF(left, top, width, CORNER_LINE_HEIGHT * len(lines) + 2)
            draw_lines(painter, box, lines, theme.text, ALIGN_CENTER, is_bold=True)

        top = area.top() - 8 - CORNER_LINE_HEIGHT * len(top_lines)
        paint_label(top_lines, rect.left() + 4, top, rect.width() - 8)
        half_width = rect.width() / 2 - 16
        widths = [
            min(max(measure_text_width(line, is_bold=True) for line in lines), half_width)
            for lines in bottom_labels
        ]
        top = area.bottom() + 24 + CORNER_LINE_HEIGHT * self._has_wide_bottom_labels(rect)
        left_limits = rect.left() + 4, rect.center().x() + 12
        for lines, width, x, left_limit in zip(
            bottom_labels, widths, (area.left(), area.right()), left_limits, strict=True
        ):
            # Centered under the vertex, clamped to its half of the figure.
            left = min(max(x - width / 2, left_limit), left_limit + half_width - width)
            paint_label(lines, left, top, width)


# Each frame lays out the same labels several times.
@lru_cache(maxsize=32)
def _wrap_corner_label(parts: tuple[str, ...], width: float, _language: str) -> list[str]:
    return wrap_text(format_corner_label(parts, width), width, is_bold=True, max_lines=3)


def format_corner_label(parts: tuple[str, ...], width: float, font_size: int = 13) -> str:
    """Join `parts` with plus signs, replacing those that exceed `width` with their count."""
    names = [shorten_name(part, MAX_NAME_LENGTH) for part in parts[:12]]
    for shown_count in range(len(names), 0, -1):
        hidden_count = len(parts) - shown_count
        suffix = [_("{count} more").format(count=hidden_count)] if hidden_count else []
        name = " + ".join(names[:shown_count] + suffix)
        if measure_text_width(name, font_size, is_bold=True) <= width:
            break
    return name
