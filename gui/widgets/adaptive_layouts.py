"""Containers that rearrange their items when the window is narrow."""

from PySide6.QtCore import QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QLayoutItem, QSizePolicy, QWidget

LINE_SPACING_PX = 4


class FlowLayout(QLayout):
    """A row of widgets that wraps like text."""

    def __init__(self, *widgets: QWidget, spacing: int = 6) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self.setContentsMargins(0, 0, 0, 0)
        self.setSpacing(spacing)
        for widget in widgets:
            self.addWidget(widget)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if index < len(self._items) else None

    def expandingDirections(self) -> Qt.Orientation:
        return Qt.Orientation(0)

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((rect.bottom() + 1 for _item, rect in self._arrange_items(width)), default=0)

    def minimumSize(self) -> QSize:
        sizes = [item.sizeHint().toTuple() for item in self._items]
        return QSize(*map(max, zip((0, 0), *sizes, strict=True)))

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        for item, item_rect in self._arrange_items(rect.width()):
            item.setGeometry(item_rect.translated(rect.topLeft()))

    def _arrange_items(self, width: int) -> list[tuple[QLayoutItem, QRect]]:
        """Return each visible item with its rect. All lines have the tallest item's height."""
        line_height, position, item_rects = self.minimumSize().height(), QPoint(), []
        for item in self._items:
            if item.isEmpty():
                continue
            size = item.sizeHint()
            if position.x() and position.x() + size.width() > width:
                position = QPoint(0, position.y() + line_height + LINE_SPACING_PX)
            offset = QPoint(0, (line_height - size.height()) // 2)
            item_rects.append((item, QRect(position + offset, size)))
            position += QPoint(size.width() + self.spacing(), 0)
        return item_rects


class StackingRow(QWidget):
    """A widget whose horizontal `layout` becomes vertical below `min_row_width` pixels."""

    resized = Signal(int)  # the new width

    def __init__(self, layout: QBoxLayout, min_row_width: int) -> None:
        super().__init__()
        self._layout, self._min_row_width = layout, min_row_width
        self.setLayout(layout)
        # Otherwise the row's minimum width would keep it from ever being too narrow.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def resizeEvent(self, event: QResizeEvent) -> None:
        directions, is_row = QBoxLayout.Direction, self.width() >= self._min_row_width
        self._layout.setDirection(directions.LeftToRight if is_row else directions.TopToBottom)
        self.resized.emit(self.width())
