"""A legend of markers and names, in a column beside a plot or in rows below it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QPainter

from gui.state.labeled_result import GroupStyle
from gui.state.theme import Theme
from gui.widgets.painting import (
    FONT_SIZE,
    LINE_SPACING,
    create_marker_path,
    create_pen,
    draw_lines,
    draw_marker,
    measure_text_width,
    with_opacity,
    wrap_text,
)

# The `GroupStyle.number` of the entry that explains the open markers.
MEAN_MARKER = -1
MARKER_WIDTH, ENTRY_GAP, ENTRY_PADDING = 19, 12, 3


@dataclass(frozen=True)
class Legend:
    items: tuple[tuple[GroupStyle, list[str], QRectF], ...]  # each with its lines and its box
    size: QSizeF

    @classmethod
    def from_entries(cls, entries: Sequence[GroupStyle], max_width: float, is_column: bool) -> Self:
        items, bounds, position = [], QRectF(), QPointF()
        for entry in entries:
            lines = wrap_text(entry.name, max_width - MARKER_WIDTH, max_lines=4)
            width = min(max(map(measure_text_width, lines)) + MARKER_WIDTH, max_width)
            if is_column or position.x() + width > max_width:
                position = QPointF(0, bounds.bottom())
            height = len(lines) * (FONT_SIZE + LINE_SPACING) + ENTRY_PADDING
            items.append((entry, lines, box := QRectF(position, QSizeF(width, height))))
            bounds, position = bounds.united(box), position + QPointF(width + ENTRY_GAP, 0)
        return cls(tuple(items), bounds.size())

    @property
    def max_line_count(self) -> int:
        return max(len(lines) for _entry, lines, _box in self.items)

    def paint(self, painter: QPainter, origin: QPointF, theme: Theme) -> None:
        for entry, lines, item_box in self.items:
            box = item_box.translated(origin)
            center = QPointF(box.left() + 8, box.top() + box.height() / len(lines) / 2)
            if entry.number == MEAN_MARKER:
                draw_open_marker(painter, center, 1, theme.background, theme)
            else:
                draw_marker(painter, center, entry.number, entry.color, 4.5)
            draw_lines(painter, box.adjusted(MARKER_WIDTH, 0, 0, 0), lines, theme.text)


def draw_open_marker(
    painter: QPainter, center: QPointF, group_number: int, color: str, theme: Theme
) -> None:
    """Draw the outline of a group's marker, through which the rows stay visible."""
    path = create_marker_path(group_number, 5.5).translated(center)
    painter.setBrush(with_opacity(color, 0.15))
    for pen in (create_pen(theme.background, 3.2, 0.85), create_pen(theme.text, 1.4)):
        painter.setPen(pen)
        painter.drawPath(path)
