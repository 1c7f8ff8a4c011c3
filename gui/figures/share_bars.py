"""A small bar chart of named shares."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from engine.summaries.profiles import format_quantity
from gui.state.theme import Theme
from gui.widgets.painting import ALIGN_RIGHT, draw_text, draw_wrapped_text, measure_wrapped_height

BAR_HEIGHT, VALUE_WIDTH, GAP = 9, 46, 8
# As a fraction of the chart's width.
NAME_WIDTH = 0.42


@dataclass(frozen=True)
class ShareBars:
    shares: tuple[tuple[str, float], ...]

    def compute_height(self, width: float) -> float:
        names = [name for name, _share in self.shares]
        return (measure_wrapped_height(names, NAME_WIDTH * width) + 2) * len(names)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        name_width = NAME_WIDTH * rect.width()
        row_height = rect.height() / max(len(self.shares), 1)
        for index, (name, share) in enumerate(self.shares):
            box = QRectF(rect.left(), rect.top() + index * row_height, rect.width(), row_height)
            draw_wrapped_text(
                painter, box.adjusted(0, 0, name_width - box.width(), 0), name, theme.text
            )
            draw_text(painter, box, format_quantity(share, False), theme.muted_text, ALIGN_RIGHT)
            margin = (row_height - BAR_HEIGHT) / 2
            bar = box.adjusted(name_width + GAP, margin, -VALUE_WIDTH, -margin)
            painter.fillRect(bar, QColor(theme.grid))
            bar.setWidth(bar.width() * min(max(0, share), 1))
            painter.fillRect(bar, QColor(theme.accent))
