"""A table view with standard extended row selection that scales to any row count."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent

from engine.core.arrays import IntArray
from engine.core.translation import _
from gui.widgets.table_view import SheetView

StandardKey = QKeySequence.StandardKey
Modifier = Qt.KeyboardModifier


class RowSelectionView(SheetView):
    rows_selected = Signal(object)  # table row indices, in ascending order
    copy_requested = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setAccessibleDescription(_("Enter sorts by a column. Space selects a row."))
        self._anchor_row = 0  # the view row from which Shift or a drag extends the selection
        self.horizontalHeader().setSectionsClickable(True)
        self.sheet_model.modelReset.connect(self._reset_anchor)

    def show_selection(self, rows: IntArray, row_count: int) -> None:
        self.selection_mask = np.zeros(row_count, bool)
        self.selection_mask[rows] = True
        self.viewport().update()

    def get_selected_view_rows(self) -> IntArray:
        assert self.selection_mask is not None
        return np.flatnonzero(self.selection_mask[self.sheet_model.rows])

    def scroll_to_selection(self) -> None:
        if len(view_rows := self.get_selected_view_rows()):
            self._anchor_row = int(view_rows[0])
            column_index = max(self.columnAt(0), 0)
            self.setCurrentIndex(self.sheet_model.index(self._anchor_row, column_index))
            self.scrollTo(self.currentIndex(), self.ScrollHint.PositionAtCenter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        view_row = self.rowAt(int(event.position().y()))
        if view_row >= 0 and event.button() == Qt.MouseButton.LeftButton:
            self._select_row(view_row, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        view_row = self.rowAt(int(event.position().y()))
        if view_row >= 0 and event.buttons() == Qt.MouseButton.LeftButton and not event.modifiers():
            self._select_row(view_row, Modifier.ShiftModifier)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        previous_index = self.currentIndex()
        if event.matches(StandardKey.Copy):
            self.copy_requested.emit()
        elif event.matches(StandardKey.SelectAll):
            self._emit_selection(self.sheet_model.rows)
        elif event.key() == Qt.Key.Key_Escape:
            self._emit_selection(self.sheet_model.rows[:0])
        elif event.key() == Qt.Key.Key_Space and previous_index.isValid():
            self._select_row(previous_index.row(), Modifier.ControlModifier)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and previous_index.isValid():
            self.horizontalHeader().sectionClicked.emit(previous_index.column())
        else:
            super().keyPressEvent(event)
            view_row = self.currentIndex().row()
            has_moved = view_row != previous_index.row()
            if has_moved and not event.modifiers() & Modifier.ControlModifier:
                self._select_row(view_row, event.modifiers())

    def keyboardSearch(self, search: str) -> None:
        """Do nothing. Qt's implementation would call `data` once for every row."""

    def _select_row(self, view_row: int, modifiers: Modifier) -> None:
        if modifiers & Modifier.ShiftModifier:
            first_row, last_row = sorted((self._anchor_row, view_row))
            self._emit_selection(self.sheet_model.rows[first_row : last_row + 1])
            return
        self._anchor_row = view_row
        should_toggle = bool(modifiers & Modifier.ControlModifier)
        self._emit_selection(self.sheet_model.rows[[view_row]], should_toggle)

    def _emit_selection(self, rows: IntArray, should_toggle: bool = False) -> None:
        if self.selection_mask is not None:
            selection_mask = self.selection_mask & should_toggle
            selection_mask[rows] = ~selection_mask[rows] if should_toggle else True
            self.rows_selected.emit(np.flatnonzero(selection_mask))

    def _reset_anchor(self) -> None:
        self._anchor_row = 0
