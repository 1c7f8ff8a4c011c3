"""A list of checkable items, with a search box if it is long."""

from collections.abc import Collection, Iterator, Mapping

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QSizePolicy, QWidget

from engine.core.translation import _
from gui.widgets.controls import create_vbox, format_tooltip, with_accessible_name

# Half a row shows that the list scrolls. With more room, it grows until all of its rows show.
MIN_VISIBLE_ROWS = 8.5
# A shorter list is quicker to scroll than to search.
MIN_SEARCHABLE_COUNT = 20
SPACING_PX = 4


class CheckList(QWidget):
    checks_changed = Signal()  # not emitted by `set_options` or `set_checked_values`

    def __init__(self, name: str, options: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.items: dict[str, QListWidgetItem] = {}  # by value
        self.search_edit = with_accessible_name(QLineEdit(clearButtonEnabled=True), _("Search"))
        self.search_edit.setPlaceholderText(_("Search"))
        self.search_edit.textChanged.connect(self._apply_search)
        self.list_view = with_accessible_name(QListWidget(), name)
        self.list_view.setUniformItemSizes(True)
        self.list_view.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.list_view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list_view.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list_view.itemChanged.connect(self.checks_changed)
        self.setLayout(create_vbox(self.search_edit, self.list_view, spacing=SPACING_PX))
        self.set_options(options or {})

    @property
    def values(self) -> list[str]:
        return list(self.items)

    @property
    def checked_values(self) -> tuple[str, ...]:
        return tuple(self.iter_checked_values())

    def iter_checked_values(self) -> Iterator[str]:
        checked_state = Qt.CheckState.Checked
        return (value for value, item in self.items.items() if item.checkState() is checked_state)

    def set_options(self, options: Mapping[str, str]) -> None:
        """Show an unchecked item for each value of `options`, with the text that it maps to."""
        view, self.items = self.list_view, {}
        scroll_position = view.verticalScrollBar().value()
        with QSignalBlocker(view):
            view.clear()
            for value, text in options.items():
                item = self.items[value] = QListWidgetItem(text)
                item.setToolTip(format_tooltip(max(text, value, key=len)))
                item.setCheckState(Qt.CheckState.Unchecked)
                view.addItem(item)
        is_searchable = len(options) >= MIN_SEARCHABLE_COUNT
        self.search_edit.setVisible(is_searchable)
        row_height = view.sizeHintForRow(0)
        padding = 4 + is_searchable * (self.search_edit.sizeHint().height() + SPACING_PX)
        self.setMinimumHeight(round(min(len(options), MIN_VISIBLE_ROWS) * row_height) + padding)
        self.setMaximumHeight(len(options) * row_height + padding)
        if not is_searchable:
            self.search_edit.clear()
        if self.search_edit.text():
            self._apply_search()
        view.doItemsLayout()
        view.verticalScrollBar().setValue(scroll_position)

    def set_checked_values(self, values: Collection[str]) -> None:
        checked_values, states = set(values), (Qt.CheckState.Unchecked, Qt.CheckState.Checked)
        with QSignalBlocker(self.list_view):
            for value, item in self.items.items():
                item.setCheckState(states[value in checked_values])

    def check_matching_items(self, is_checked: bool) -> None:
        """Check or uncheck every item that matches the search text."""
        matches = {value for value, item in self.items.items() if not item.isHidden()}
        checked_values = set(self.checked_values)
        self.set_checked_values(
            checked_values | matches if is_checked else checked_values - matches
        )
        self.checks_changed.emit()

    def _apply_search(self) -> None:
        search_text = self.search_edit.text().strip().casefold()
        for index, value in enumerate(self.values):
            is_hidden = search_text not in value.casefold()
            if is_hidden != self.list_view.isRowHidden(index):
                self.list_view.setRowHidden(index, is_hidden)
