"""Tick computation and Cartesian axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterStateGuard

from engine.core.arrays import FloatArray
from engine.projection.viewport import Viewport
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_LEFT,
    ALIGN_RIGHT,
    FONT_SIZE,
    LINE_SPACING,
    SMALL_FONT_SIZE,
    create_pen,
    draw_centered_text,
    draw_lines,
    draw_text,
    measure_text_width,
    wrap_text,
)

Ticks = list[tuple[float, str]]
TickLocator = Callable[[float, float, float], Ticks]  # (low, high, max_ticks)
AxisLabel = str | tuple[str, str]  # one title, or one for the low end and one for the high end

# With a fixed aspect both axes have one spacing, so that equal scales give a square grid.
X_TICK_SPACING, Y_TICK_SPACING, FIXED_ASPECT_TICK_SPACING = 60, 55, 42
MIN_TICK_LABEL_GAP, TITLE_GAP = 10, 24
PLOT_TOP_MARGIN, PLOT_RIGHT_MARGIN = 10, 16
# A longer name does not fit a figure even when it is wrapped.
MAX_NAME_LENGTH = 100


def compute_ticks(
    low: float, high: float, max_ticks: float, min_step: float = 0, unit: str = ""
) -> Ticks:
    """Return round values in [low, high], labeled with the fewest decimals needed."""
    raw_step = max((high - low) / max(max_ticks, 2), min_step, 1e-300)
    power = 10.0 ** math.floor(math.log10(raw_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= raw_step * 0.999)
    decimal_count = max(0, -math.floor(math.log10(step) + 1e-9))
    is_fixed_point = decimal_count < 8 and max(abs(low), abs(high)) < 1e10
    format_spec = f",.{decimal_count}f" if is_fixed_point else ".3g"
    tick_indices = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(i * step, f"{i * step:{format_spec}}{unit}".replace("-", "−")) for i in tick_indices]


def compute_percent_ticks(low: float, high: float, max_ticks: float) -> Ticks:
    ticks = compute_ticks(100 * low, 100 * high, max_ticks, unit="%")
    return [(value / 100, label) for value, label in ticks]


def compute_integer_ticks(low: float, high: float, max_ticks: float) -> Ticks:
    return compute_ticks(low, high, max_ticks, min_step=1)


def compute_log_ticks(low: float, high: float, max_ticks: float) -> Ticks:
    """Return ticks for an axis of base-10 logarithms, labeled with their antilogarithms."""
    exponents = range(math.floor(low), math.ceil(high) + 1)
    if high - low < 1:
        ticks = compute_ticks(10**low, 10**high, max_ticks)
        return [(math.log10(value), label) for value, label in ticks if value > 0]
    if (high - low) * 2 > max_ticks:
        step = math.ceil((high - low) / max(max_ticks, 2))
        values = [10.0**exponent for exponent in exponents if exponent % step == 0]
    else:
        factors = (1, 2, 5) if (high - low) * 3 <= max_ticks else (1, 3)
        values = [factor * 10.0**exponent for exponent in exponents for factor in factors]
    return [
        (
            math.log10(value),
            f"{value:,.7f}".rstrip("0").rstrip(".") if 1e-6 <= value < 1e7 else f"{value:.0e}",
        )
        for value in values
        if low <= math.log10(value) <= high
    ]


def compute_longitude_ticks(low: float, high: float, max_ticks: float) -> Ticks:
    return _compute_degree_ticks(low, high, max_ticks, "E", "W")


def compute_latitude_ticks(low: float, high: float, max_ticks: float) -> Ticks:
    return _compute_degree_ticks(max(low, -90), min(high, 90), max_ticks, "N", "S")


def _compute_degree_ticks(
    low: float, high: float, max_ticks: float, positive_suffix: str, negative_suffix: str
) -> Ticks:
    def format_degrees(value: float) -> str:
        wrapped_value = round((value + 180) % 360 - 180, 8)
        suffix = positive_suffix if wrapped_value > 0 else negative_suffix
        return f"{abs(wrapped_value):.11g}°{suffix if wrapped_value % 180 else ''}"

    values = [value for value, _label in compute_ticks(low, high, max_ticks)]
    if (raw_step := (high - low) / max(max_ticks, 2)) > 20:  # a step must divide 360°
        step = next((step for step in (30, 60, 90) if step >= raw_step), 180)
        values = list(range(math.ceil(low / step) * step, math.floor(high) + 1, step))
    return [(value, format_degrees(value)) for value in values]


def to_pixels(points: FloatArray, viewport: Viewport, area: QRectF) -> FloatArray:
    """Map N × 2 `points` from `viewport` coordinates to pixel coordinates in `area`."""
    left, bottom, right, top = viewport
    pixels = np.empty((2, len(points)), np.result_type(points, np.float32))
    x, y = pixels  # computed in place, since a plot can have a million points
    np.subtract(points[:, 0], left, out=x)
    np.subtract(top, points[:, 1], out=y)
    pixels *= [[area.width() / (right - left)], [area.height() / (top - bottom)]]
    pixels += [[area.left()], [area.top()]]
    return pixels.T


def from_pixel(pixel: QPointF, viewport: Viewport, area: QRectF) -> FloatArray:
    left, bottom, right, top = viewport
    x_fraction = (pixel.x() - area.left()) / area.width()
    y_fraction = (pixel.y() - area.top()) / area.height()
    return np.array([left + x_fraction * (right - left), top - y_fraction * (top - bottom)])


@dataclass(frozen=True)
class _Titles:
    """The wrapped title of an axis, or the titles of its two ends."""

    lines_by_title: list[list[str]]
    font_size: int = FONT_SIZE

    @classmethod
    def from_label(cls, label: AxisLabel, length: float) -> Self:
        if isinstance(label, str):
            return cls([wrap_text(label, length, max_lines=3)] if label else [])
        width = (length - TITLE_GAP) / 2
        is_long = any(len(wrap_text(title, width, max_lines=3)) > 2 for title in label)
        font_size = SMALL_FONT_SIZE if is_long else FONT_SIZE
        return cls([wrap_text(title, width, font_size, max_lines=5) for title in label], font_size)

    @property
    def height(self) -> int:
        line_count = max(map(len, self.lines_by_title), default=0)
        return (self.font_size + LINE_SPACING) * line_count + 4 * bool(line_count)


@dataclass(frozen=True)
class _Layout:
    area: QRectF
    y_ticks: Ticks
    x_titles: _Titles
    y_titles: _Titles
    y_title_left: float


@dataclass(frozen=True)
class Axes:
    viewport: Viewport
    x_label: AxisLabel = ""
    y_label: AxisLabel = ""
    x_locator: TickLocator | None = compute_ticks
    y_locator: TickLocator | None = compute_ticks
    aspect: float | None = None  # the length of a unit of y over that of x; None fills the rect

    def compute_plot_area(self, rect: QRectF) -> QRectF:
        """Return `rect` minus the margins for tick labels and axis labels, at `aspect`."""
        return self._compute_layout(rect).area

    def with_labels_hidden(self) -> Axes:
        """Return a copy without ticks or axis labels, for small plots."""
        return Axes(self.viewport, x_locator=None, y_locator=None, aspect=self.aspect)

    def map_to_pixels(self, points: FloatArray, rect: QRectF) -> FloatArray:
        return to_pixels(points, self.viewport, self.compute_plot_area(rect))

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        layout, (_left, bottom, _right, top) = self._compute_layout(rect), self.viewport
        area = layout.area
        for x, label, width in self._compute_x_labels(area):
            painter.setPen(create_pen(theme.grid))
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            if rect.left() <= x - width / 2 and x + width / 2 <= rect.right():
                center = QPointF(x, area.bottom() + 12)
                draw_centered_text(painter, center, label, theme.muted_text, SMALL_FONT_SIZE)
        for value, label in layout.y_ticks:
            y = area.bottom() - (value - bottom) / (top - bottom) * area.height()
            painter.setPen(create_pen(theme.grid))
            painter.drawLine(QLineF(area.left(), y, area.right(), y))
            box = QRectF(area.left() - 206, y - 8, 200, 16)
            draw_text(painter, box, label, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE)
        painter.setPen(create_pen(theme.border))
        painter.drawLine(QLineF(area.bottomLeft(), area.bottomRight()))
        if self.aspect or not (self.x_locator or self.y_locator):  # nothing else marks its edges
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(area)
        title_top = area.bottom() + 8 + 16 * bool(self.x_locator)
        x_spans = (rect.left(), rect.right()), (area.left(), area.right())
        _paint_titles(painter, layout.x_titles, *x_spans, title_top, theme)
        with QPainterStateGuard(painter):
            painter.rotate(-90)
            y_start = layout.x_titles.height - rect.bottom()
            y_spans = (y_start, -rect.top()), (-area.bottom(), -area.top())
            _paint_titles(painter, layout.y_titles, *y_spans, layout.y_title_left, theme)

    def _compute_layout(self, rect: QRectF) -> _Layout:
        x_titles = _Titles.from_label(self.x_label, rect.width())
        x_title_size = x_titles.height
        y_titles = _Titles.from_label(self.y_label, rect.height() - x_title_size)
        y_title_size = y_titles.height
        bottom_margin = 8 + 16 * bool(self.x_locator) + x_title_size
        _left, bottom, _right, top = self.viewport
        max_ticks = rect.height() / Y_TICK_SPACING
        # With a fixed aspect the ticks depend on the area, whose margin depends on the ticks.
        for _pass in range(2 if self.aspect else 1):
            y_ticks = self.y_locator(bottom, top, max_ticks) if self.y_locator else []
            label_widths = [measure_text_width(label, SMALL_FONT_SIZE) for _y, label in y_ticks]
            left_margin = 14 + max([*label_widths, 22 * bool(label_widths)]) + y_title_size
            area = self._apply_aspect(
                rect.adjusted(left_margin, PLOT_TOP_MARGIN, -PLOT_RIGHT_MARGIN, -bottom_margin)
            )
            max_ticks = area.height() / FIXED_ASPECT_TICK_SPACING
        return _Layout(area, y_ticks, x_titles, y_titles, area.left() - left_margin + 2)

    def _apply_aspect(self, available_rect: QRectF) -> QRectF:
        width, height = max(available_rect.width(), 1), max(available_rect.height(), 1)
        area = QRectF(available_rect.left(), available_rect.top(), width, height)
        if self.aspect is None:
            return area
        left, bottom, right, top = self.viewport
        height_ratio = self.aspect * (top - bottom) / (right - left)
        x_margin = max(width - height / height_ratio, 0) / 2
        y_margin = max(height - width * height_ratio, 0) / 2
        return area.adjusted(x_margin, y_margin, -x_margin, -y_margin)

    def _compute_x_labels(self, area: QRectF) -> list[tuple[float, str, float]]:
        """Return (x in pixels, label, label width) of ticks whose labels do not touch."""
        left, _bottom, right, _top = self.viewport
        max_ticks = area.width() / (FIXED_ASPECT_TICK_SPACING if self.aspect else X_TICK_SPACING)
        while True:
            labels = [
                (
                    area.left() + (value - left) / (right - left) * area.width(),
                    label,
                    measure_text_width(label, SMALL_FONT_SIZE),
                )
                for value, label in (
                    self.x_locator(left, right, max_ticks) if self.x_locator else []
                )
            ]
            gaps = [b[0] - a[0] - (a[2] + b[2]) / 2 for a, b in pairwise(labels)]
            if min(gaps, default=math.inf) >= MIN_TICK_LABEL_GAP:
                return labels
            if max_ticks <= 2:
                return labels[::2]
            max_ticks *= 0.7


def _paint_titles(
    painter: QPainter,
    axis_titles: _Titles,
    limits: tuple[float, float],
    axis_span: tuple[float, float],
    top: float,
    theme: Theme,
) -> None:
    """Paint one title at the center of `axis_span`, or two at its ends, as `limits` allow."""
    (start, end), titles, font_size = limits, axis_titles.lines_by_title, axis_titles.font_size
    slot_width = (end - start - TITLE_GAP * (len(titles) - 1)) / max(len(titles), 1)
    for index, lines in enumerate(titles):
        fraction = index if titles[1:] else 0.5
        width = min(max(measure_text_width(line, font_size) for line in lines), slot_width)
        left = axis_span[0] + fraction * (axis_span[1] - axis_span[0] - width)
        slot_start = start + index * (slot_width + TITLE_GAP)
        left = min(max(left, slot_start), slot_start + slot_width - width)
        box = QRectF(left, top, width, (font_size + LINE_SPACING) * len(lines) + 4)
        alignment = (ALIGN_LEFT, ALIGN_RIGHT)[index] if titles[1:] else ALIGN_CENTER
        draw_lines(painter, box, lines, theme.text, alignment, font_size)
