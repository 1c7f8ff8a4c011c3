"""A tab order that follows the layouts. Qt's own is the order in which controls were created."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QTabWidget, QWidget


def list_tab_stops(item: QWidget | QLayout | None) -> list[QWidget]:
    """Return the controls in `item` that Tab can focus, in the order of its layouts."""
    children: list[QWidget | QLayout | None]
    if isinstance(item, QLayout):
        layout_items = filter(None, map(item.itemAt, range(item.count())))
        children = [each.widget() or each.layout() for each in layout_items]
    elif item is None or item.isHidden() or not item.isEnabled():
        return []
    elif isinstance(item, QScrollArea):
        children = [item.widget()]
    elif isinstance(item, QSplitter):
        children = [*map(item.widget, range(item.count()))]
    elif isinstance(item, QTabWidget):
        children = [item.tabBar(), item.currentWidget()]
    elif item.focusPolicy() & Qt.FocusPolicy.TabFocus:
        return [item]
    else:
        children = [item.layout()]
    return [control for child in children for control in list_tab_stops(child)]


def move_focus(content: QWidget, is_forward: bool) -> bool:
    """Focus the next or previous control in `content`. Return False if there is none."""
    window = content.window()
    controls = list_tab_stops(content)[:: 1 if is_forward else -1]
    if not controls:
        return False
    focused_control: QWidget | None = window.focusWidget()
    while focused_control and focused_control not in controls:  # an item's editor, for example
        focused_control = focused_control.parentWidget()
    index = controls.index(focused_control) + 1 if focused_control else 0
    control = controls[index % len(controls)]
    window.setAttribute(Qt.WidgetAttribute.WA_KeyboardFocusChange)  # the style then shows focus
    reasons = Qt.FocusReason
    control.setFocus(reasons.TabFocusReason if is_forward else reasons.BacktabFocusReason)
    for scroll_area in content.findChildren(QScrollArea):
        if scroll_area.isAncestorOf(control):
            scroll_area.ensureWidgetVisible(control)
    return True
