"""The suggestions for the open table, each with a button that accepts it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.core.arrays import IntArray
from engine.core.translation import _
from engine.preprocessing.pipeline.suggestions import Suggestion, find_suggestions
from gui.state.document import Document
from gui.widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)


class SuggestionList(QWidget):
    rows_requested = Signal()  # to list the selected rows

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._layout = document, create_vbox(spacing=6)
        self.suggestions: Sequence[Suggestion] = ()
        self.setLayout(self._layout)
        document.table_changed.connect(self._on_table_changed)
        document.settings_changed.connect(self._start_search)
        self._on_table_changed()

    def _on_table_changed(self) -> None:
        self._show_suggestions(())  # their row indices belong to the previous table
        self._start_search()

    def _start_search(self) -> None:
        document = self._document
        if (table := document.table) is None or document.question:
            document.runner.cancel("suggestions")
            self._show_suggestions(())
            return
        parts = document.state.preparation.selected_parts
        document.runner.start(
            "suggestions", "", lambda _job: find_suggestions(table, parts), self._show_suggestions
        )

    def _show_suggestions(self, suggestions: Sequence[Suggestion]) -> None:
        self.suggestions = suggestions
        clear_layout(self._layout)
        for suggestion in suggestions:
            buttons = [create_button(suggestion.action, partial(self._accept, suggestion))]
            if suggestion.row_indices is not None:
                show_rows = partial(self._show_rows, suggestion.row_indices)
                buttons.append(create_button(_("Show them"), show_rows, "link"))
            label = create_label(str(suggestion.diagnostic))
            layout = create_vbox(label, create_hbox(*buttons, STRETCH, spacing=8), margin=8)
            self._layout.addWidget(create_frame(layout, "banner"))
        self.setVisible(bool(suggestions))

    def _accept(self, suggestion: Suggestion) -> None:
        document = self._document
        if suggestion.unticked_parts:
            parts = document.state.preparation.selected_parts
            kept_parts = tuple(part for part in parts if part not in suggestion.unticked_parts)
            document.change_settings(parts=kept_parts, composition_total=None)
        if suggestion.transforms:
            document.edit_preparation(
                lambda preparation, progress: preparation.with_transforms(
                    suggestion.transforms, progress
                )
            )

    def _show_rows(self, row_indices: IntArray) -> None:
        self._document.select_rows(row_indices)
        self.rows_requested.emit()
