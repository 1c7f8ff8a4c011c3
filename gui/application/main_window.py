"""The main window."""

__lazy_modules__ = ["engine.preprocessing.loading"]

from collections import deque
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QTimer, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QLineEdit, QMainWindow, QStackedWidget

from engine.core.translation import _
from engine.preprocessing.loading import TABLE_SUFFIXES
from gui.application.file_actions import FileActions
from gui.application.menus import MenuController
from gui.application.recovery import RecoveryBanner, RecoveryManager
from gui.application.status_bar import JobStatusBar
from gui.export.exporter import Exporter
from gui.panels.welcome import WelcomePanel
from gui.state import preferences
from gui.state.data_source import DataSource
from gui.state.document import Document
from gui.state.jobs import pause_jobs
from gui.state.theme import build_style_sheet
from gui.widgets import dialogs
from gui.widgets.controls import create_frame, create_scroll_area, create_vbox
from gui.widgets.diagnostic_list import ErrorBanner
from gui.widgets.dialogs import StandardButton
from gui.widgets.drag_drop import FileDropFilter
from gui.widgets.tab_order import move_focus

if TYPE_CHECKING:
    from gui.application.workspace import WorkspaceView
    from gui.quantization.window import QuantizationDialog
    from gui.tutorial.window import TutorialDialog

INITIAL_SIZE = (1340, 820)


class MainWindow(QMainWindow):
    appearance_changed = Signal()  # the language or theme preference changed

    def __init__(self, document: Document, recovery_manager: RecoveryManager) -> None:
        super().__init__()
        self.setStyleSheet(build_style_sheet())
        FileDropFilter(self, self._on_file_dropped)
        self.document = document
        self.file_actions, self.exporter = FileActions(document, self), Exporter(document, self)
        self.error_banner, self.status_bar = ErrorBanner(document), JobStatusBar(document, self)
        self.welcome_panel = WelcomePanel(
            self.file_actions.prompt_open, self.file_actions.open_example
        )
        self.menu_controller = MenuController(self)
        self._stack = QStackedWidget()
        self._stack.addWidget(create_scroll_area(self.welcome_panel))
        self._is_close_confirmed = False
        self.recovery_banner = RecoveryBanner(recovery_manager, self.file_actions)
        banner_layout = create_vbox(self.recovery_banner, self.error_banner)
        banner_layout.setContentsMargins(8, 4, 8, 0)
        self.setCentralWidget(create_frame(create_vbox(banner_layout, self._stack, spacing=0)))
        self.setStatusBar(self.status_bar)

        self.error_banner.read_options_requested.connect(
            lambda: self.open_prepare_dialog(document.failed_source)
        )
        self.file_actions.image_requested.connect(
            lambda path: self.quantization_window.open_image(path)
        )
        document.document_opened.connect(self.show_workspace)
        document.document_saved.connect(self._add_recent_file)
        document.history_changed.connect(self._update_title)
        available_size = self.screen().availableSize()
        self.resize(
            min(INITIAL_SIZE[0], available_size.width() - 16),
            min(INITIAL_SIZE[1], available_size.height() - 48),
        )
        self.restoreGeometry(QByteArray.fromBase64(preferences.get_value("geometry").encode()))
        self._update_title()

    @cached_property
    def workspace(self) -> WorkspaceView:
        """The workspace, created lazily to reduce startup time."""
        workspace = self._unfinished_workspace
        deque(workspace.build_steps, maxlen=0)
        workspace.restoreState(QByteArray.fromBase64(preferences.get_value("panels").encode()))
        return workspace

    @cached_property
    def _unfinished_workspace(self) -> WorkspaceView:
        from gui.application.workspace import WorkspaceView

        workspace = WorkspaceView(self.document, self.menu_controller, self.open_assign_dialog)
        self._stack.addWidget(workspace)
        return workspace

    @property
    def has_workspace(self) -> bool:
        return "workspace" in vars(self)

    @cached_property
    def tutorial_window(self) -> TutorialDialog:
        from gui.tutorial.window import TutorialDialog

        tutorial_window = TutorialDialog(self)
        tutorial_window.table_created.connect(
            lambda *arguments: self.file_actions.confirm_unsaved_changes(
                lambda: self.document.open_source(*arguments)
            )
        )
        return tutorial_window

    @cached_property
    def quantization_window(self) -> QuantizationDialog:
        from gui.quantization.window import QuantizationDialog

        return QuantizationDialog(self)

    def build_workspace(self) -> Generator[None]:
        """Build the workspace, and yield after each step."""
        # Not `yield from`, which would close `build_steps` along with this generator.
        while next(self._unfinished_workspace.build_steps, None):
            yield
        self.workspace.ensurePolished()

    def open_prepare_dialog(self, failed_source: DataSource | None = None) -> None:
        from gui.panels.prepare.dialog import PrepareDialog

        PrepareDialog(self.document, failed_source, self).open()

    def open_assign_dialog(self, path: Path | None = None) -> None:
        from gui.application.assign_dialog import AssignDialog

        self.commit_pending_edit()
        title = _("Sort a new file into these groups")
        if path := path or dialogs.prompt_open_path(self, title, _("Tables"), TABLE_SUFFIXES):
            AssignDialog(self.document, self.exporter, path, self).open()

    def open_waves_dialog(self) -> None:
        from gui.application.assign_dialog import AssignDialog

        self.commit_pending_edit()
        AssignDialog(self.document, self.exporter, None, self).open()

    def replay_fit(self) -> None:
        self.workspace.show_plot_page()
        self.document.start_replay()

    def commit_pending_edit(self) -> None:
        """Commit the text of the focused line edit, so that the next command sees it."""
        if isinstance(focus_widget := self.focusWidget(), QLineEdit):
            focus_widget.editingFinished.emit()

    def show_workspace(self) -> None:
        if self.document.table is not None:
            self._stack.setCurrentWidget(self.workspace)
            self.workspace.focus_content()
            source = self.document.state.source
            if path := self.document.saved_path or (source and source.user_file_path):
                self._add_recent_file(path)

    def _add_recent_file(self, path: Path) -> None:
        preferences.add_recent_file(path)

    def _update_title(self) -> None:
        document = self.document
        saved_path, table = document.saved_path, document.table
        name = saved_path.name if saved_path else table and table.name
        self.setWindowTitle(f"{name}[*] – Partwise" if name else "Partwise[*]")
        self.setWindowModified(document.has_unsaved_changes)

    def _on_file_dropped(self, path: Path) -> None:
        self.commit_pending_edit()
        self.file_actions.open_file(path)

    def event(self, event: QEvent) -> bool:
        if event.type() not in (QEvent.Type.UpdateRequest, QEvent.Type.Resize):
            return super().event(event)
        with pause_jobs():
            return super().event(event)

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        return move_focus(self.centralWidget() or self, is_forward)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.commit_pending_edit()
        has_pending_work = self.document.has_unsaved_changes or self.document.runner.is_writing
        if has_pending_work and not self._is_close_confirmed:
            event.ignore()
            QTimer.singleShot(0, self, self._confirm_close)
            return
        self.save_layout()
        self.document.playback.load([])
        self.document.runner.shutdown()

    def save_layout(self) -> None:
        preferences.set_value("geometry", self.saveGeometry().toBase64().toStdString())
        if self.has_workspace:
            preferences.set_value("panels", self.workspace.saveState().toBase64().toStdString())

    def dispose(self) -> None:
        """Hide and delete the window, without affecting the Document or its jobs."""
        self.hide()
        self.deleteLater()

    def force_close(self) -> None:
        self._is_close_confirmed = True
        self.close()

    def _confirm_close(self) -> None:
        if self.document.runner.is_writing:
            question = _("A file is still being written. Quit without it?")
            buttons = StandardButton.Yes | StandardButton.Cancel
            if dialogs.ask_question(self, question, buttons) != StandardButton.Yes:
                return
        self.file_actions.confirm_unsaved_changes(self.force_close)
