"""A heat map of the pairwise agreement between clustering methods."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.core.arrays import FloatArray
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    draw_text,
    measure_text_width,
    with_opacity,
)


@dataclass(frozen=True, eq=False)
class AgreementMap:
    names: tuple[str, ...]
    agreement_matrix: FloatArray  # methods × methods

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        labels = [f"{name}  {number}" for number, name in enumerate(self.names, 1)]
        label_width = max(measure_text_width(label, SMALL_FONT_SIZE) for label in labels)
        margin = min(label_width + 6, rect.width() * 0.5)
        method_count = len(labels)
        width = min((rect.width() - margin) / method_count, 56)
        height = min((rect.height() - 18) / method_count, 30)
        left = rect.center().x() - (margin + method_count * width) / 2 + margin
        top = rect.center().y() - method_count * height / 2 + 4
        for row, label in enumerate(labels):
            y = top + row * height
            label_rect = QRectF(left - margin, y, margin - 5, height)
            draw_text(painter, label_rect, label, theme.text, ALIGN_RIGHT, SMALL_FONT_SIZE)
            header_rect = QRectF(left + row * width, top - 17, width, 16)
            draw_text(painter, header_rect, str(row + 1), theme.text, ALIGN_CENTER, SMALL_FONT_SIZE)
            for column, value in enumerate(self.agreement_matrix[row].clip(0, 1).tolist()):
                cell = QRectF(left + column * width, y, width - 1, height - 1)
                if column != row:
                    painter.fillRect(cell, with_opacity(theme.accent, 0.05 + 0.45 * value))
                    draw_text(
                        painter, cell, f"{value:.2f}", theme.text, ALIGN_CENTER, SMALL_FONT_SIZE
                    )
