"""Crash recovery: an autosave file that exists until changes are saved or discarded."""

__lazy_modules__ = ["gui.state.persistence"]

import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtWidgets import QFrame

from engine.core.diagnostics import InputError
from engine.core.translation import _
from gui.application.file_actions import FileActions
from gui.state import preferences
from gui.state.document import Document
from gui.state.document_state import DocumentState
from gui.state.jobs import Job
from gui.state.persistence import ANALYSIS_SUFFIX, read_analysis, write_analysis
from gui.widgets.controls import create_button, create_hbox, create_label

# Debounce interval, so that consecutive edits cause only one autosave.
DEBOUNCE_MS = 1000


def _try_lock(directory: Path) -> QLockFile | None:
    """Lock `directory` and return the lock, or None on failure, as when a process holds it."""
    lock = QLockFile(str(directory / "lock"))
    lock.setStaleLockTime(0)  # stale only once the owning process has exited
    return lock if lock.tryLock(0) else None


def _remove_directory(directory: Path, lock: QLockFile) -> None:
    lock.unlock()
    with suppress(OSError):
        for file in directory.iterdir():
            file.unlink()
        directory.rmdir()


class RecoveryManager(QObject):
    """The owner of the autosave files.

    Each process locks its own directory. One with a stale lock was orphaned by a crash.
    """

    orphans_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document, self._saved_revision = document, 0
        root_directory = preferences.get_config_directory() / "unsaved"
        self._orphans = [
            (directory, lock)
            for directory in root_directory.glob("*")
            if (lock := _try_lock(directory))
        ]
        for directory, lock in list(self._orphans):
            if not self._get_autosave_path(directory).exists():
                self._orphans.remove((directory, lock))
                _remove_directory(directory, lock)
        self._directory = root_directory / secrets.token_hex(6)
        self._lock: QLockFile | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._write_autosave)
        document.history_changed.connect(self._debounce_timer.start)

    @property
    def can_recover(self) -> bool:
        return bool(self._orphans)

    def recover_autosave(self) -> None:
        directory, lock = self._orphans[-1]

        def on_loaded(state: DocumentState) -> None:
            # Adopt the directory, to keep the autosave until changes are saved or discarded.
            self.close()
            self._orphans.remove((directory, lock))
            self._directory, self._lock = directory, lock
            self._document.reset_state(state, is_saved=False)
            self.orphans_changed.emit()

        read_autosave = partial(read_analysis, self._get_autosave_path(directory))
        self._document.runner.start("read", _("Reading…"), read_autosave, on_loaded)

    def discard_autosave(self) -> None:
        self._document.runner.cancel("read")
        _remove_directory(*self._orphans.pop())
        self.orphans_changed.emit()

    def close(self) -> None:
        if remove_autosave := self._detach_autosave():
            remove_autosave()

    def _detach_autosave(self) -> Callable[[], None] | None:
        """Stop using the current directory. If it exists, return a function that removes it."""
        self._document.runner.cancel("recovery")
        self._debounce_timer.stop()
        directory, lock = self._directory, self._lock
        self._directory = directory.with_name(secrets.token_hex(6))
        self._lock, self._saved_revision = None, 0
        return partial(_remove_directory, directory, lock) if lock else None

    def _get_autosave_path(self, directory: Path) -> Path:
        return directory / f"work{ANALYSIS_SUFFIX}"

    def _write_autosave(self) -> None:
        state = self._document.savable_state
        if not self._document.has_unsaved_changes or state is None:
            if remove_autosave := self._detach_autosave():  # a large file takes 0.3 s to delete
                self._document.runner.start(
                    "recovery", "", lambda _job: remove_autosave(), lambda _result: None
                )
            return
        if state.revision == self._saved_revision:
            return
        with suppress(OSError):
            self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock, self._saved_revision = self._lock or _try_lock(self._directory), state.revision

        path = self._get_autosave_path(self._directory)

        def write_file(job: Job) -> None:
            with suppress(InputError):  # autosave is best effort; a manual save is still possible
                write_analysis(path, state, job)

        self._document.runner.start("recovery", "", write_file, lambda _result: None)


class RecoveryBanner(QFrame):
    def __init__(self, recovery_manager: RecoveryManager, file_actions: FileActions) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._recovery_manager = recovery_manager
        message_label = create_label(_("Partwise ended last time before your work was saved."))
        self.recover_button = create_button(
            _("Recover it"),
            lambda: file_actions.confirm_unsaved_changes(recovery_manager.recover_autosave),
            "primary",
        )
        self.discard_button = create_button(_("Discard it"), recovery_manager.discard_autosave)
        layout = create_hbox(
            message_label, self.recover_button, self.discard_button, margin=8, spacing=10
        )
        layout.setStretchFactor(message_label, 1)
        self.setLayout(layout)
        recovery_manager.orphans_changed.connect(self._update_visibility)
        self._update_visibility()

    def _update_visibility(self) -> None:
        self.setHidden(not self._recovery_manager.can_recover)
