"""Factories for standard widgets and layouts, with the application's defaults."""

__lazy_modules__ = ["gui.state.labeled_result"]

import html
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QObject, QPointF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QKeySequence, QPainter, QPixmap, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QStyle,
    QStyleOptionComboBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from gui.state.labeled_result import GroupStyle
from gui.widgets.painting import draw_marker

STRETCH = None


def with_accessible_name[W: QWidget](widget: W, name: str) -> W:
    """Set the accessible name of `widget` and return the widget."""
    widget.setAccessibleName(name)
    return widget


def create_label(text: str = "", role: str = "", word_wrap: bool = True) -> QLabel:
    """Create a plain-text label, so that markup such as `<b>` in user data is not interpreted."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    label.setProperty("role", role)
    if word_wrap:
        label.setMinimumWidth(1)  # a long unbroken name must not widen its panel
    return label


def insert_break_points(text: str) -> str:
    """Return `text` with zero-width spaces at which a word too long for a side panel can wrap."""

    def break_word(match: re.Match[str]) -> str:
        return "\u200b".join(re.findall(r"[^_.;]{1,14}[_.;]*|[_.;]+", match[0]))

    return re.sub(r"[!-~]{24,}", break_word, text)


def create_button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    button = QPushButton(escape_mnemonics(text), autoDefault=False)
    button.setProperty("role", role)
    button.clicked.connect(lambda: on_click())
    if role == "link":
        button.setCursor(Qt.CursorShape.PointingHandCursor)
    return button


def create_tool_button(name: str, symbol: str = "") -> QToolButton:
    """Create a flat button with `name` as its tooltip and accessible name."""
    button = with_accessible_name(QToolButton(autoRaise=True), name)
    button.setText(symbol)
    button.setToolTip(name)
    return button


def escape_mnemonics(text: str) -> str:
    """Escape `&`, which marks a mnemonic in button and menu text."""
    return text.replace("&", "&&")


def format_tooltip(text: str) -> str:
    """Return `text` as escaped rich text, so that Qt's HTML auto-detection cannot misread it."""
    return f"<qt>{html.escape(text)}</qt>".replace("\n", "<br>")


def create_hbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _populate_layout(QHBoxLayout(), items, margin, spacing)


def create_vbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _populate_layout(QVBoxLayout(), items, margin, spacing)


def _populate_layout(
    layout: QBoxLayout, items: Iterable[QWidget | QLayout | None], margin: int, spacing: int
) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def create_frame(layout: QLayout, role: str = "") -> QFrame:
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def create_scroll_area(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def clear_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            delete_widget(widget)


def delete_widget(widget: QWidget) -> None:
    widget.hide()
    widget.deleteLater()


class UndoShortcutFilter(QObject):
    """An event filter that leaves undo and redo to the Edit menu if `line_edit` is unmodified."""

    def __init__(self, control: QWidget, line_edit: QLineEdit) -> None:
        super().__init__(control)
        self._line_edit = line_edit
        control.installEventFilter(self)

    def eventFilter(self, _control: QObject, event: QEvent) -> bool:
        keys = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo
        return (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and any(map(event.matches, keys))
            and not self._line_edit.isModified()
        )


def create_marker_icon(style: GroupStyle) -> QIcon:
    """Create an icon of a group's marker in the group's color."""
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_marker(painter, QPointF(32, 32), style.number, style.color, 20)
    return QIcon(pixmap)


class ValueComboBox(QComboBox):
    """A combo box of arbitrary values. `set_value` does not emit `value_selected`."""

    value_selected = Signal(object)

    def __init__(self, name: str, options: Mapping[Any, str] | None = None) -> None:
        super().__init__(minimumContentsLength=8)
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._values: list[Any] = []
        self._texts: list[str] = []
        self.set_options(options or {})
        self.currentIndexChanged.connect(self._on_index_changed)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self._values else None

    def set_options(self, options: Mapping[Any, str], value: Any = None) -> None:
        if (texts := list(options.values())) != self._texts:
            with QSignalBlocker(self):
                self.clear()
                self.addItems(texts)
        self._values, self._texts = list(options), texts
        self.set_value(value)

    def set_value(self, value: Any) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value) if value in self._values else 0)
        self._update_tooltip()

    def select_value(self, value: Any) -> None:
        """Select `value` and emit `value_selected` if it changed, as user input does."""
        self.setCurrentIndex(self._values.index(value))

    def showPopup(self) -> None:
        """Widen the list to fit its items. Creating and measuring it is slow, so it is deferred."""
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 520))
        super().showPopup()

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        """Elide the displayed text, which Qt would clip."""
        super().initStyleOption(option)
        control = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        width = self.style().subControlRect(*control, self).width()
        width -= 0 if option.currentIcon.isNull() else option.iconSize.width() + 4
        text, metrics = option.currentText, self.fontMetrics()
        if metrics.boundingRect(text).width() > width:  # as `sizeHint` measures it
            option.currentText = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, width)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a panel must not change the value under the pointer

    def _on_index_changed(self) -> None:
        self._update_tooltip()
        self.value_selected.emit(self.value)

    def _update_tooltip(self) -> None:
        self.setToolTip(format_tooltip(self.currentText()))
