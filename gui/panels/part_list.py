"""The checklist of parts, in which they are also searched, renamed and merged."""

from PySide6.QtCore import QAbstractItemModel, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from engine.core.transforms import Merge
from engine.core.translation import _, pgettext, truncate_list
from engine.summaries.part_names import create_list_labels, shorten_name, strip_common_prefix
from gui.widgets.check_list import CheckList
from gui.widgets.controls import STRETCH, create_button, create_hbox, create_label
from gui.widgets.table_view import ModelIndex

MAX_NAMED_TERMS = 3


class _NameDelegate(QStyledItemDelegate):
    """A delegate that reports the edited name, since only the Document may change the list."""

    name_entered = Signal(str)
    initial_name = ""

    def updateEditorGeometry(
        self, editor: QWidget, option: QStyleOptionViewItem, index: ModelIndex
    ) -> None:
        assert isinstance(editor, QLineEdit)
        editor.setFrame(True)
        editor.setGeometry(option.rect.adjusted(0, -1, 0, 3))

    def setEditorData(self, editor: QWidget, index: ModelIndex) -> None:
        assert isinstance(editor, QLineEdit)
        editor.setText(self.initial_name)

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: ModelIndex) -> None:
        assert isinstance(editor, QLineEdit)
        self.name_entered.emit(editor.text().strip())


class PartList(CheckList):
    merge_requested = Signal(Merge)

    def __init__(self) -> None:
        super().__init__(_("Parts"))
        self._edited_parts: tuple[str, ...] = ()
        view, self._delegate = self.list_view, _NameDelegate(self)
        self._delegate.name_entered.connect(self._on_name_entered)
        view.setItemDelegate(self._delegate)
        view.setEditTriggers(view.EditTrigger.NoEditTriggers)
        view.setSelectionMode(view.SelectionMode.ExtendedSelection)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        view.setAccessibleDescription(_("F2 renames the selected part, or merges several."))
        self.edit_action = QAction(self, shortcut=QKeySequence("F2"))
        self.edit_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.edit_action.setShortcutVisibleInContextMenu(True)
        self.edit_action.triggered.connect(self._start_editing)
        view.addAction(self.edit_action)
        self.edit_button = create_button("", self._start_editing, "link")
        self.edit_button.setToolTip(view.accessibleDescription())
        self.header_layout = create_hbox(
            create_label(_("Parts"), "strong", word_wrap=False),
            STRETCH,
            self.edit_button,
            create_button(_("All"), lambda: self.check_matching_items(True), "link"),
            create_button(
                pgettext("untick all", "None"), lambda: self.check_matching_items(False), "link"
            ),
        )
        view.itemSelectionChanged.connect(self._update_edit_action)
        self.search_edit.textChanged.connect(view.clearSelection)
        # The list's height changes as notes arrive, which must not hide the checked parts.
        self._is_scroll_pinned = False
        view.verticalScrollBar().rangeChanged.connect(self._scroll_to_first_part)
        for signal in (
            view.verticalScrollBar().actionTriggered,
            view.itemSelectionChanged,
            self.search_edit.textEdited,
            self.checks_changed,
        ):
            signal.connect(self._unpin_scroll)
        self._update_edit_action()

    def show_parts(self, names: list[str]) -> None:
        if names != self.values:
            self.set_options(create_list_labels(tuple(names)))
            self._update_edit_action()

    def reset_view(self) -> None:
        """Clear the search, and keep the first checked part on top until the list is used."""
        self.search_edit.clear()
        self._is_scroll_pinned = True
        self._scroll_to_first_part()

    def _unpin_scroll(self) -> None:
        self._is_scroll_pinned = False

    def _scroll_to_first_part(self) -> None:
        if self._is_scroll_pinned and (first_part := next(self.iter_checked_values(), None)):
            self.list_view.verticalScrollBar().setValue(self.values.index(first_part))

    def _get_selected_parts(self) -> tuple[str, ...]:
        indices = sorted(index.row() for index in self.list_view.selectedIndexes())
        values = self.values
        return tuple(values[index] for index in indices)

    def _update_edit_action(self) -> None:
        selected_count = len(self.list_view.selectedIndexes())
        text = _("Merge") if selected_count > 1 else _("Rename")
        self.edit_action.setText(text)
        self.edit_action.setEnabled(selected_count > 0)
        self.edit_button.setText(text)
        self.edit_button.setVisible(selected_count > 0)

    def _start_editing(self) -> None:
        """Open an editor for the name of the selected part, or of the selected parts' sum."""
        if not (parts := self._get_selected_parts()):
            return
        labels = strip_common_prefix(tuple(self.values))
        terms = truncate_list((shorten_name(labels[part]) for part in parts), MAX_NAMED_TERMS)
        self._edited_parts = parts
        self._delegate.initial_name = " + ".join(terms) if parts[1:] else parts[0]
        item = self.items[parts[0]]
        with QSignalBlocker(self.list_view):
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.list_view.scrollToItem(item)
        self.list_view.editItem(item)

    def _on_name_entered(self, name: str) -> None:
        parts, self._edited_parts = self._edited_parts, ()
        if name and parts and parts != (name,):
            self.merge_requested.emit(Merge(name, parts))
