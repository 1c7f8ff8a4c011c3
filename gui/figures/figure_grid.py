"""A grid of figures, each with a title."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    FONT_SIZE,
    LINE_SPACING,
    Figure,
    draw_wrapped_text,
    wrap_text,
)

TITLE_PADDING, MAX_TITLE_LINES = 8, 3
MIN_WIDE_PANEL_WIDTH = 320
MIN_PANEL_HEIGHT, MAX_PANEL_HEIGHT, PANEL_ASPECT = 180, 340, 1.1


@dataclass(frozen=True, eq=False)
class FigureGrid:
    panels: tuple[tuple[str, Figure], ...]
    column_count: int
    min_panel_width: float = 1  # a narrow grid has fewer than `column_count` columns
    has_wide_last_panel: bool = False  # it takes the rest of its row, or else a row of its own

    def _get_column_count(self, width: float) -> int:
        return min(self.column_count, max(int(width // self.min_panel_width), 1))

    def _list_positions(self, width: float) -> list[tuple[int, int]]:
        """Return the row index and the column index of each panel."""
        column_count = self._get_column_count(width)
        positions = [divmod(index, column_count) for index in range(len(self.panels))]
        row, column = positions[-1]
        if (
            self.has_wide_last_panel
            and column
            and width * (1 - column / column_count) < MIN_WIDE_PANEL_WIDTH
        ):
            positions[-1] = row + 1, 0
        return positions

    def compute_height(self, width: float) -> float:
        panel_height = max(PANEL_ASPECT * width / self._get_column_count(width), MIN_PANEL_HEIGHT)
        return (self._list_positions(width)[-1][0] + 1) * min(panel_height, MAX_PANEL_HEIGHT)

    def compute_panel_rects(self, rect: QRectF) -> list[QRectF]:
        positions = self._list_positions(rect.width())
        width = rect.width() / self._get_column_count(rect.width())
        height = rect.height() / (positions[-1][0] + 1)
        rects = [
            QRectF(rect.left() + x * width, rect.top() + y * height, width, height)
            for y, x in positions
        ]
        if self.has_wide_last_panel:
            rects[-1].setRight(rect.right())
        return rects

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        width = rect.width() / self._get_column_count(rect.width()) - 8
        line_count = max(
            len(wrap_text(title, width, is_bold=True, max_lines=MAX_TITLE_LINES))
            for title, _figure in self.panels
        )
        title_height = TITLE_PADDING + (FONT_SIZE + LINE_SPACING) * line_count
        for (title, figure), box in zip(self.panels, self.compute_panel_rects(rect), strict=True):
            title_rect = QRectF(box.left() + 4, box.top(), box.width() - 8, title_height)
            draw_wrapped_text(painter, title_rect, title, theme.text, ALIGN_CENTER, is_bold=True)
            figure.paint(painter, box.adjusted(4, title_height, -4, -4), theme)
