"""Detection of clipped, elided and overlapping text in a visible window."""

from collections import namedtuple
from itertools import combinations

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QCheckBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QListWidget,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QWidget,
)

from gui.pages.simplex_view import SimplexView
from gui.widgets.figure_view import FigureView
from gui.widgets.text_recording import collect_text_records, find_overlaps

# `kind` is "clipped", "elided" or "overlapping".
TextDefect = namedtuple("TextDefect", "kind widget_name text")
TEXT_WIDGET_CLASSES = QLabel, QAbstractButton, QComboBox, QLineEdit
TOLERANCE_PX = 1


def find_text_defects(window):
    widgets = [
        widget
        for widget in window.findChildren(QWidget)
        if widget.isVisible() and widget.window() is window
    ]
    defects = [
        TextDefect(kind, type(widget).__name__, text)
        for widget in widgets
        for check in (check_widget_text, check_position, check_painted_text)
        for kind, text in check(widget)
    ]
    text_widgets = [widget for widget in widgets if get_text(widget)]
    visible_rects = [
        (widget, widget.visibleRegion().boundingRect().translated(widget.mapTo(window, QPoint())))
        for widget in text_widgets
    ]
    for (widget, rect), (other, other_rect) in combinations(visible_rects, 2):
        overlap = rect & other_rect
        if min(overlap.size().toTuple()) > TOLERANCE_PX and not widget.isAncestorOf(other):
            text = f"{get_text(widget)} | {get_text(other)}"
            defects.append(TextDefect("overlapping", type(widget).__name__, text))
    return defects


def get_text(widget):
    if isinstance(widget, QComboBox):
        return widget.currentText()
    return widget.text() if isinstance(widget, TEXT_WIDGET_CLASSES) else ""


def check_widget_text(widget):
    """Yield (kind, text) for the text that Qt draws, if it does not fit `widget`."""
    text, metrics, rect = get_text(widget), widget.fontMetrics(), widget.contentsRect()
    if isinstance(widget, QTabBar):
        if widget.sizeHint().width() > widget.width() + TOLERANCE_PX:
            yield "elided", "tabs"
    elif isinstance(widget, QListWidget) and widget.count():
        item = max(map(widget.item, range(widget.count())), key=lambda item: len(item.text()))
        width = metrics.horizontalAdvance(item.text())
        if width > widget.viewport().width() and "\u2028" not in item.text():
            yield "elided", item.text()
    elif not text:
        return
    elif isinstance(widget, QLabel):
        if widget.textFormat() == Qt.TextFormat.PlainText:
            flags = Qt.TextFlag.TextWordWrap if widget.wordWrap() else 0
            size = metrics.boundingRect(QRect(0, 0, rect.width(), 10**5), flags, text).size()
        else:
            size = widget.minimumSizeHint()
        if max((size - rect.size()).toTuple()) > TOLERANCE_PX:
            yield "clipped", text
    elif isinstance(widget, QComboBox):
        widget.initStyleOption(option := QStyleOptionComboBox())
        control = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        icon_width = 0 if option.currentIcon.isNull() else option.iconSize.width() + 4
        width = widget.style().subControlRect(*control, widget).width() - icon_width
        if metrics.boundingRect(option.currentText).width() > width + TOLERANCE_PX:
            yield "clipped", text
        elif option.currentText != text:
            yield "elided", text
    elif isinstance(widget, QLineEdit):
        flags = Qt.TextFlag.TextWordWrap if widget.property("role") == "name" else 0
        bounds = metrics.boundingRect(rect.adjusted(2, 0, -2, 0), flags, text)
        if bounds.width() > rect.width() - 4 or bounds.height() > rect.height() + TOLERANCE_PX:
            yield "elided", text
    else:
        width = metrics.size(Qt.TextFlag.TextShowMnemonic, text).width() + 2
        if (widget.sizeHint().width() if isinstance(widget, QCheckBox) else width) > widget.width():
            yield "clipped", text


def check_position(widget):
    """Yield a defect if an ancestor cuts `widget` off, in a direction that does not scroll."""
    if not (get_text(widget) or isinstance(widget, FigureView | QAbstractItemView)):
        return
    ancestor, can_scroll = widget, False
    while not ancestor.isWindow():
        ancestor = ancestor.parentWidget()
        can_scroll |= isinstance(ancestor.parentWidget(), QAbstractScrollArea)
        rect = QRect(widget.mapTo(ancestor, QPoint()), widget.size())
        overflows = [-rect.left(), rect.right() - ancestor.rect().right()]
        overflows += [] if can_scroll else [-rect.top(), rect.bottom() - ancestor.rect().bottom()]
        if max(overflows) > TOLERANCE_PX:
            yield "clipped", get_text(widget) or widget.accessibleName()
            return


def check_painted_text(widget):
    """Yield (kind, text) for the text that a figure, a table or a list paints itself."""
    if not isinstance(widget, FigureView | SimplexView | QAbstractItemView):
        return
    if isinstance(widget, SimplexView):
        widget.redraw()  # invalidates its cached image
    with collect_text_records() as records:
        widget.grab()
    yield from (("elided", record.text) for record in records if record.is_elided)
    if isinstance(widget, QAbstractItemView):  # it scrolls, and its cells cannot overlap
        return
    scale = widget.devicePixelRatioF() if isinstance(widget, SimplexView) else 1
    rect = QRectF(0, 0, scale * widget.width(), scale * widget.height())
    rect.adjust(-TOLERANCE_PX, -TOLERANCE_PX, TOLERANCE_PX, TOLERANCE_PX)
    for record in records:
        if not rect.contains(record.outline.boundingRect()):
            yield "clipped", record.text
        elif "…" in record.text.strip("…") and not record.is_elided:  # a shortened name
            yield "elided", record.text
    for record, other_record in find_overlaps(records):
        # A numbered marker is opaque, and must stay at its group's mean.
        if not (isinstance(widget, SimplexView) and (record.text + other_record.text).isdigit()):
            yield "overlapping", f"{record.text} | {other_record.text}"
