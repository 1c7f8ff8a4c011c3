"""A sidebar list whose items have a name and a subtitle."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from gui.state import theme
from gui.widgets.controls import format_tooltip
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.painting import (
    FONT_SIZE,
    LINE_SPACING,
    SMALL_FONT_SIZE,
    draw_text,
    draw_wrapped_text,
    wrap_text,
)
from gui.widgets.table_view import ModelIndex

LEFT_MARGIN, RIGHT_MARGIN, ITEM_PADDING, SCROLL_BAR_WIDTH = 12, 6, 28, 14
MAX_NAME_LINES = 6


class _TwoLineDelegate(QStyledItemDelegate):
    @report_exceptions()
    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        colors, box = theme.get_current_theme(), QRectF(option.rect)
        name, subtitle = index.data().rsplit("\u2028", 1)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(box, QColor(colors.highlight))
            indicator_width = 4 if option.state & QStyle.StateFlag.State_HasFocus else 2
            indicator = box.adjusted(0, 0, indicator_width - box.width(), 0)
            painter.fillRect(indicator, QColor(colors.accent))
        name_box = box.adjusted(LEFT_MARGIN, 5, -RIGHT_MARGIN, -21)
        draw_wrapped_text(painter, name_box, name, colors.text, is_bold=True)
        subtitle_box = box.adjusted(LEFT_MARGIN, box.height() - 21, -RIGHT_MARGIN, -5)
        draw_text(painter, subtitle_box, subtitle, colors.muted_text, font_size=SMALL_FONT_SIZE)


class TwoLineList(QListWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_TwoLineDelegate(self))
        border = f"1px solid {theme.get_current_theme().grid}"
        self.setStyleSheet(f"QListWidget {{ border: none; border-right: {border}; }}")

    def set_entries(self, entries: Sequence[tuple[str, str]]) -> None:
        self.clear()
        width = self.width() - LEFT_MARGIN - RIGHT_MARGIN - SCROLL_BAR_WIDTH
        for name, subtitle in entries:
            item = QListWidgetItem(f"{name}\u2028{subtitle}", self)
            line_count = len(wrap_text(name, width, is_bold=True, max_lines=MAX_NAME_LINES))
            item.setSizeHint(QSize(1, line_count * (FONT_SIZE + LINE_SPACING) + ITEM_PADDING))
            item.setToolTip(format_tooltip(name))
