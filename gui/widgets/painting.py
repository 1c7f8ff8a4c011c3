"""Drawing primitives: text, lines, markers and legends. Units are logical pixels."""

import math
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QGuiApplication,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QTextLayout,
    QTextOption,
)
from shiboken6 import VoidPtr

from engine.core.arrays import FloatArray
from gui.state.theme import Theme
from gui.widgets.text_recording import record_text

Alignment = Qt.AlignmentFlag
ALIGN_LEFT = Alignment.AlignLeft | Alignment.AlignVCenter
ALIGN_RIGHT = Alignment.AlignRight | Alignment.AlignVCenter
ALIGN_CENTER = Alignment.AlignCenter
# An integer, since combining enums takes longer than drawing a label.
_SINGLE_LINE_FLAGS = (Qt.TextFlag.TextSingleLine | Qt.TextFlag.TextDontClip).value

FONT_SIZE, SMALL_FONT_SIZE = 13, 11
LINE_SPACING = 3
MAX_LABEL_LINES = 5

# (corner count, rotation in degrees, relative radius between corners, width over height) of the
# marker for each of GROUP_COLORS. 0 corners is a circle, and a relative radius makes a star.
_MARKER_SHAPES = (
    (0, 0, None, 1), (4, 45, None, 1), (3, 0, None, 1), (4, 0, None, 1), (3, 180, None, 1),
    (5, 0, 0.5, 1), (3, 90, None, 1), (4, 0, 0.42, 1), (3, 270, None, 1), (4, 45, None, 2.2),
    (4, 45, None, 0.45), (6, 0, 0.55, 1), (4, 0, None, 2), (4, 0, None, 0.5), (5, 180, None, 1),
)  # fmt: skip


class Figure(Protocol):
    """A drawing that holds only immutable data, so it can be painted on any thread and device."""

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None: ...


def create_font(font_size: int = FONT_SIZE, is_bold: bool = False) -> QFont:
    font = QFont(QGuiApplication.font())
    font.setPixelSize(font_size)
    font.setWeight(QFont.Weight.DemiBold if is_bold else QFont.Weight.Normal)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # same widths at any scale
    return font


def measure_text_width(text: str, font_size: int = FONT_SIZE, is_bold: bool = False) -> float:
    return QFontMetricsF(create_font(font_size, is_bold)).horizontalAdvance(text) + 1


def draw_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    color: str,
    alignment: Qt.AlignmentFlag = ALIGN_LEFT,
    font_size: int = FONT_SIZE,
    is_bold: bool = False,
) -> None:
    """Draw one line of text, elided to fit `box`."""
    font = create_font(font_size, is_bold)
    elided_text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, box.width())
    painter.setFont(font)
    record_text(painter, box, alignment, elided_text, is_elided=elided_text != text)
    painter.setPen(QColor(color))
    painter.drawText(box, alignment.value | _SINGLE_LINE_FLAGS, elided_text)


def wrap_text(
    text: str, width: float, font_size: int = FONT_SIZE, is_bold: bool = False, max_lines: int = 2
) -> list[str]:
    """Break `text` into lines that fit `width`. The last of `max_lines` may be wider."""
    return wrap_text_in_font(text, width, create_font(font_size, is_bold), max_lines)


def wrap_text_in_font(text: str, width: float, font: QFont, max_lines: int) -> list[str]:
    if QFontMetricsF(font).horizontalAdvance(text) + 1 <= width:
        return [text]
    layout = QTextLayout(text, font)
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < max_lines and (line := layout.createLine()).isValid():
        line.setLineWidth(width - 1)
        starts.append(2 * line.textStart())  # Qt counts UTF-16 code units
    layout.endLayout()
    data = text.encode("utf-16-le", "replace")
    return [data[i:j].decode("utf-16-le").strip() for i, j in pairwise([*starts, len(data)])]


def measure_wrapped_height(texts: Iterable[str], width: float, font_size: int = FONT_SIZE) -> int:
    """Return the height at which `draw_wrapped_text` shows each of `texts` in full."""
    line_counts = (len(wrap_text(text, width, font_size, False, MAX_LABEL_LINES)) for text in texts)
    return max(line_counts, default=1) * (font_size + LINE_SPACING) + 1


def draw_lines(
    painter: QPainter,
    box: QRectF,
    lines: Sequence[str],
    color: str,
    alignment: Qt.AlignmentFlag = ALIGN_LEFT,
    font_size: int = FONT_SIZE,
    is_bold: bool = False,
) -> None:
    """Draw `lines` of text, centered vertically in `box`."""
    for index, line in enumerate(lines):
        offset = (index - (len(lines) - 1) / 2) * (font_size + LINE_SPACING)
        draw_text(painter, box.translated(0, offset), line, color, alignment, font_size, is_bold)


def draw_wrapped_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    color: str,
    alignment: Qt.AlignmentFlag = ALIGN_LEFT,
    font_size: int = FONT_SIZE,
    is_bold: bool = False,
) -> None:
    """Draw `text` on as many lines as it needs and `box` holds. Only the last can be elided."""
    max_lines = max(int(box.height() // (font_size + LINE_SPACING)), 1)
    lines = wrap_text(text, box.width(), font_size, is_bold, max_lines)
    draw_lines(painter, box, lines, color, alignment, font_size, is_bold)


def draw_centered_text(
    painter: QPainter,
    center: QPointF,
    text: str,
    color: str,
    font_size: int = FONT_SIZE,
    is_bold: bool = False,
    angle_degrees: float = 0,
    width: float = 400,
) -> None:
    painter.save()
    painter.translate(center)
    painter.rotate(angle_degrees)
    box = QRectF(-width / 2, -font_size, width, 2 * font_size)
    draw_text(painter, box, text, color, ALIGN_CENTER, font_size, is_bold)
    painter.restore()


def create_pen(color: str, width: float = 1, opacity: float = 1, is_dashed: bool = False) -> QPen:
    pen = QPen(with_opacity(color, opacity), width)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    pen.setStyle(Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine)
    return pen


def with_opacity(color: str, opacity: float) -> QColor:
    translucent_color = QColor(color)
    translucent_color.setAlphaF(opacity)
    return translucent_color


def create_polygon(pixels: FloatArray) -> QPolygonF:
    """Return the polygon of N × 2 `pixels`, which are written straight into its memory."""
    polygon = QPolygonF()
    polygon.resize(len(pixels))
    if len(pixels):
        create_pointer: Any = VoidPtr  # its type stub lacks the size and the writable flag
        memory = create_pointer(polygon.data(), pixels.size * np.dtype(float).itemsize, True)
        pixels.clip(-1e5, 1e5, out=np.frombuffer(memory).reshape(-1, 2))
    return polygon


def draw_polyline(painter: QPainter, pixels: FloatArray, pen: QPen) -> None:
    painter.setPen(pen)
    painter.drawPolyline(create_polygon(pixels))


@cache
def compute_marker_outline(group_number: int, radius: float) -> tuple[tuple[float, float], ...]:
    """Return the vertices of a group's marker, with the area of a circle of `radius`.

    The marker of group 0 is a cross.
    """
    if group_number == 0:
        arm_vertices = [(-0.3, -1.3), (0.3, -1.3), (0.3, -0.3)]
        vertices = [
            complex(*point) * radius * 1j ** (i + 0.5) for i in range(4) for point in arm_vertices
        ]
        return tuple((point.real, point.imag) for point in vertices)
    shape = _MARKER_SHAPES[(group_number - 1) % len(_MARKER_SHAPES)]
    corner_count, rotation_degrees, inner_radius, elongation = shape
    corner_count = corner_count or (12 if radius < 5 else 28)
    radii = np.tile([1, inner_radius] if inner_radius else [1], corner_count)
    angles = math.radians(rotation_degrees) + 2 * np.pi * np.arange(len(radii)) / len(radii)
    x, y = elongation * radii * np.sin(angles), -radii * np.cos(angles)
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    scale = radius * math.sqrt(math.pi / area)
    return tuple(zip((scale * x).tolist(), (scale * y).tolist(), strict=True))


def create_marker_path(group_number: int, radius: float) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(create_polygon(np.array(compute_marker_outline(group_number, radius))))
    path.closeSubpath()
    return path


def draw_marker(
    painter: QPainter,
    center: QPointF,
    group_number: int,
    color: str,
    radius: float,
    outline_color: str | None = None,
) -> None:
    path = create_marker_path(group_number, radius)
    path.translate(center)
    if outline_color:
        painter.strokePath(path, create_pen(outline_color, 3.5))
    painter.fillPath(path, QColor(color))


@runtime_checkable
class AutoHeightFigure(Figure, Protocol):
    def compute_height(self, width: float) -> float:
        """Return the preferred height for `width`. `paint` must accept any other height too."""
