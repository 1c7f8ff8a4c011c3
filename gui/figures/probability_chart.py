"""A bar chart of one row's group probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import FloatArray
from gui.state.labeled_result import GroupStyle
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_RIGHT,
    draw_marker,
    draw_text,
    draw_wrapped_text,
    measure_wrapped_height,
)

MAX_SHOWN_GROUPS = 3
# A smaller probability would be displayed as 0%.
MIN_PROBABILITY = 0.005
BAR_HEIGHT, MARKER_WIDTH, VALUE_WIDTH = 4, 16, 36


@dataclass(frozen=True)
class ProbabilityChart:
    entries: tuple[tuple[GroupStyle, float], ...]

    @classmethod
    def from_probabilities(cls, styles: Sequence[GroupStyle], probabilities: FloatArray) -> Self:
        """Keep up to MAX_SHOWN_GROUPS of the most probable groups."""
        top_indices = np.argsort(-probabilities, kind="stable")[:MAX_SHOWN_GROUPS]
        shown_indices = [i for i in top_indices if probabilities[i] >= MIN_PROBABILITY]
        return cls(tuple((styles[i], probabilities[i]) for i in shown_indices))

    def compute_height(self, width: float) -> float:
        names = [style.name for style, _probability in self.entries]
        text_height = measure_wrapped_height(names, width - MARKER_WIDTH - VALUE_WIDTH, 12)
        return (text_height + BAR_HEIGHT + 5) * len(names)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        for index, (style, probability) in enumerate(self.entries):
            row_height = rect.height() / len(self.entries)
            top = rect.top() + index * row_height
            box = QRectF(rect.left(), top, rect.width(), row_height - BAR_HEIGHT - 3)
            center = QPointF(box.left() + 6, box.center().y())
            draw_marker(painter, center, style.number, style.color, 4)
            name_box = box.adjusted(MARKER_WIDTH, 0, -VALUE_WIDTH, 0)
            draw_wrapped_text(painter, name_box, style.name, theme.text, font_size=12)
            draw_text(painter, box, f"{probability:.0%}", theme.text, ALIGN_RIGHT, 12)
            bar = QRectF(name_box.left(), box.bottom(), box.width() - MARKER_WIDTH, BAR_HEIGHT)
            painter.fillRect(bar, QColor(theme.grid))
            bar.setWidth(bar.width() * probability)
            painter.fillRect(bar, QColor(style.color))
