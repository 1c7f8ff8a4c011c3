"""Reporting of unhandled exceptions. The document stays open, and the log has no user data."""

import platform
import sys
import traceback
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, qVersion
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from engine import __version__
from engine.core.translation import _
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)


def format_crash_log(error: BaseException) -> str:
    """Return the versions, the type of `error` and its stack frames.

    The message is omitted because it may quote a cell, and paths are truncated because they
    may contain the user name.
    """
    lines = [
        f"Partwise {__version__}, {platform.system()} {platform.release()}",
        f"Python {platform.python_version()}, Qt {qVersion()}, numpy {np.__version__}",
        type(error).__name__,
    ]
    for frame in traceback.extract_tb(error.__traceback__):
        lines.append(f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}")
    return "\n".join(lines)


class CrashReportDialog(QDialog):
    def __init__(self, error: BaseException, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Partwise")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.log_view = with_accessible_name(
            QPlainTextEdit(format_crash_log(error), readOnly=True), _("Log")
        )
        message = _(
            "Your work is still open, and you can save it. If you report this, please copy the "
            "log below. It holds none of your data."
        )
        copy_button = create_button(
            _("Copy the log"), lambda: QGuiApplication.clipboard().setText(format_crash_log(error))
        )
        button_layout = create_hbox(copy_button, STRETCH, create_button(_("Close"), self.accept))
        heading_label = create_label(_("Partwise ran into a problem"), "heading")
        self.setLayout(
            create_vbox(
                heading_label,
                create_label(message),
                self.log_view,
                button_layout,
                margin=14,
                spacing=10,
            )
        )
        self.resize(560, 340)


def report_exception(error: BaseException, window: QWidget) -> None:
    if sys.stderr:
        print(format_crash_log(error), file=sys.stderr)
    # Show at most one dialog: an exception in a paint event would recur with each new one.
    if not any(dialog.isVisible() for dialog in window.findChildren(CrashReportDialog)):
        CrashReportDialog(error, window).show()
