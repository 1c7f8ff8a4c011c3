"""The open and save commands, and the prompt about unsaved changes."""

__lazy_modules__ = [
    "engine.clustering.quantization.image_file",
    "engine.preprocessing.loading",
    "gui.state.persistence",
]

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.clustering.quantization.image_file import IMAGE_SUFFIXES
from engine.core.translation import _
from engine.preprocessing.loading import TABLE_SUFFIXES
from gui.state.data_source import DataSource
from gui.state.document import Document
from gui.state.document_state import DocumentState
from gui.state.examples import Example
from gui.state.persistence import ANALYSIS_SUFFIX, read_analysis, write_analysis
from gui.widgets import dialogs
from gui.widgets.dialogs import StandardButton
from gui.widgets.drag_drop import find_local_file


class FileActions(QObject):
    image_requested = Signal(Path)

    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._window = document, window

    def prompt_open(self) -> None:
        suffixes = (*TABLE_SUFFIXES, ANALYSIS_SUFFIX, *IMAGE_SUFFIXES)
        file_type = _("Tables and analyses")
        if path := dialogs.prompt_open_path(self._window, _("Open"), file_type, suffixes):
            self.open_file(path)

    def open_file(self, path: Path) -> None:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            self.image_requested.emit(path)
        elif path.suffix.lower() == ANALYSIS_SUFFIX:
            self.confirm_unsaved_changes(partial(self._open_analysis, path))
        else:
            self.confirm_unsaved_changes(partial(self._document.open_source, DataSource(path)))

    def open_example(self, example: Example) -> None:
        self.confirm_unsaved_changes(partial(self._document.open_example, example))

    def paste(self, mime_data: QMimeData) -> None:
        if path := find_local_file(mime_data):
            self.open_file(path)
        elif text := mime_data.text():
            source = DataSource(pasted_text=text)
            self.confirm_unsaved_changes(partial(self._document.open_source, source))

    def save(self, on_saved: Callable[[], object] = lambda: None) -> None:
        if self._document.saved_path:
            self._write_analysis(self._document.saved_path, on_saved)
        else:
            self.save_as(on_saved)

    def save_as(self, on_saved: Callable[[], object] = lambda: None) -> None:
        stem, file_types = self._document.file_stem, {ANALYSIS_SUFFIX: _("Partwise analysis")}
        if path := dialogs.prompt_save_path(self._window, _("Save"), stem, file_types):
            self._write_analysis(path, on_saved)

    def confirm_unsaved_changes(self, callback: Callable[[], object]) -> None:
        """Call `callback` once any unsaved changes are saved or discarded; skip it on Cancel."""
        answer = StandardButton.Discard
        if self._document.has_unsaved_changes:
            buttons = StandardButton.Discard | StandardButton.Cancel
            if self._document.savable_state:
                buttons |= StandardButton.Save
            template = _("Your work on “{name}” is not saved.")
            question = template.format(name=self._document.file_stem)
            answer = dialogs.ask_question(self._window, question, buttons)
        if answer == StandardButton.Save:
            self.save(callback)
        elif answer == StandardButton.Discard:
            callback()

    def _open_analysis(self, path: Path) -> None:
        def on_loaded(state: DocumentState) -> None:
            self._document.reset_state(state, path)

        self._document.show_error(None)
        self._document.runner.start("read", _("Reading…"), partial(read_analysis, path), on_loaded)

    def _write_analysis(self, path: Path, on_saved: Callable[[], object]) -> None:
        if (state := self._document.savable_state) is None:
            return

        def on_written(_result: None) -> None:
            self._document.mark_saved(state, path)
            self._document.status_message_posted.emit(_("Saved {file}.").format(file=path.name))
            on_saved()

        self._document.runner.start_write(
            path, _("Saving…"), partial(write_analysis, path, state), on_written
        )
