"""A non-modal window that has its own JobRunner and closes with the main window."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QWidget

from engine.core.diagnostics import Diagnostic
from gui.state import theme
from gui.state.jobs import JobRunner
from gui.widgets.controls import create_frame, create_hbox, create_label

INITIAL_SIZE = (1200, 720)


def _build_style_sheet(colors: theme.Theme) -> str:
    return f"""
    [role=lit] {{
        background: {colors.highlight}; border: 1px solid {colors.accent}; border-radius: 8px;
    }}
    [role=contents] {{ background: transparent; border: none; outline: none; }}
    [role=contents]::item {{ border: 1px solid transparent; border-radius: 6px; padding: 0 4px; }}
    [role=contents]::item:selected {{ background: {colors.highlight}; color: {colors.text}; }}
    [role=contents]::item:focus {{ border-color: {colors.accent}; }}
    """


class SecondaryWindow(QDialog):
    """The base class. A subclass adds `banner`, which shows a job's InputError, to its layout."""

    def __init__(self, title: str, owner: QWidget) -> None:
        super().__init__(owner, Qt.WindowType.Window)
        self.setWindowTitle(f"{title} – Partwise")
        self.setStyleSheet(_build_style_sheet(theme.get_current_theme()))
        self.runner, self.error_label = JobRunner(self), create_label()
        self.banner = create_frame(create_hbox(self.error_label, margin=10), "banner")
        self.banner.hide()
        self.runner.input_rejected.connect(self._show_error)
        QShortcut(QKeySequence.StandardKey.Close, self).activated.connect(self.close)
        available_size = self.screen().availableSize()
        self.resize(
            min(INITIAL_SIZE[0], available_size.width() - 32),
            min(INITIAL_SIZE[1], available_size.height() - 64),
        )
        owner.installEventFilter(self)

    def show_and_activate(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def eventFilter(self, _owner: QObject, event: QEvent) -> bool:
        # The owner is hidden both when it is closed and when another window replaces it.
        if event.type() == QEvent.Type.Hide and not event.spontaneous():
            self.close()
            self.runner.shutdown()
        return False

    def _show_error(self, error: Diagnostic) -> None:
        self.error_label.setText(str(error))
        self.banner.show()
        self.show()  # a save can fail after its window was closed
