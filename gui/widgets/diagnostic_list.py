"""Inline display of diagnostics and errors, with a button for each remedy."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from engine.core.diagnostics import Diagnostic, Remedy
from engine.core.translation import _
from gui.state.document import Document
from gui.state.notes import Note, create_notes
from gui.widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_tool_button,
    create_vbox,
)

# Diagnostics shown with the group cards. All others are shown in the Data panel.
GROUP_DIAGNOSTIC_CODES = ("joined", "no-gap", "no-gap-divided", "maybe-one-group")


class ErrorBanner(QFrame):
    """A banner that shows `Document.error`, the reason that the last operation failed."""

    read_options_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setAccessibleName(_("Message"))
        self.setProperty("role", "banner")
        self._document = document
        self.message_label = create_label()
        self._button_layout = create_hbox()
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close_button = create_tool_button(_("Dismiss"), "✕")
        close_button.clicked.connect(lambda: document.show_error(None))
        layout = create_hbox(
            self.message_label, self._button_layout, close_button, margin=8, spacing=10
        )
        layout.setStretchFactor(self.message_label, 1)
        self.setLayout(layout)
        document.error_changed.connect(self._on_error_changed)
        self._on_error_changed()

    def _on_error_changed(self) -> None:
        document = self._document
        clear_layout(self._button_layout)
        self.setVisible(document.error is not None)
        if document.error is None:
            return
        self.message_label.setText(str(document.error))
        for remedy in document.error.remedies:
            apply_remedy = partial(document.apply_remedy, remedy, document.failed_source)
            self._button_layout.addWidget(create_button(str(remedy), apply_remedy))
        if document.failed_source and not document.error.remedies:
            self._button_layout.addWidget(
                create_button(_("Change how it is read…"), self.read_options_requested.emit)
            )


class NoteList(QWidget):
    """A list of diagnostics, such as assumptions made and data excluded, with one note per kind."""

    def __init__(
        self, can_apply_remedy: Callable[[Remedy], bool], apply_remedy: Callable[[Remedy], None]
    ) -> None:
        super().__init__()
        self._can_apply_remedy, self._apply_remedy = can_apply_remedy, apply_remedy
        self._layout, self._notes = create_vbox(spacing=8), list[Note]()
        self.diagnostics: tuple[Diagnostic, ...] = ()
        self._minor_layout = self._layout
        self.setLayout(self._layout)
        self.hide()

    def detach_minor_notes(self) -> QLayout:
        """Return a layout that from now on receives the notes that are not prominent."""
        self._minor_layout = create_vbox(spacing=8)
        return self._minor_layout

    def show_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        notes = [
            replace(note, remedies=tuple(filter(self._can_apply_remedy, note.remedies)))
            for note in create_notes(diagnostics)
        ]
        if notes != self._notes:
            self._notes = notes
            clear_layout(self._layout)
            clear_layout(self._minor_layout)
            for note in notes:
                layout = self._layout if note.is_prominent else self._minor_layout
                layout.addWidget(self._create_note_frame(note))
            self.setVisible(self._layout.count() > 0)

    def _create_note_frame(self, note: Note) -> QFrame:
        layout = create_vbox(
            create_label(note.text, "" if note.is_prominent else "muted"), spacing=0
        )
        layout.setContentsMargins(6 * note.is_prominent, 0, 0, 0)
        if note.details:
            details_label = create_label("\n".join(note.details), "muted")
            details_label.hide()
            details_button = create_button(_("Details"), lambda: None, "link")
            details_button.setCheckable(True)
            details_button.toggled.connect(details_label.setVisible)
            layout.addLayout(create_hbox(details_button, STRETCH))
            layout.addWidget(details_label)
        for remedy in note.remedies:
            button = create_button(str(remedy), partial(self._apply_remedy, remedy), "link")
            layout.addLayout(create_hbox(button, STRETCH))
        return create_frame(layout, "notice" if note.is_prominent else "")


class DiagnosticList(NoteList):
    """A NoteList whose remedies apply to the open document."""

    def __init__(self, document: Document) -> None:
        super().__init__(document.can_apply_remedy, document.apply_remedy)
