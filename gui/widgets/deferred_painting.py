"""Postponing the first paint of new content."""

from collections.abc import Generator

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from gui.state.jobs import JobRunner


def defer_painting(widget: QWidget, runner: JobRunner) -> None:
    """Cover `widget` until its layout has settled, in a later pass of the event loop.

    Otherwise one pass builds the content and paints it both without and with its scroll bars.
    """
    # Not `setUpdatesEnabled`, after which Qt paints the content of a scroll area twice.
    cover = QWidget(widget, autoFillBackground=True)
    cover.setBackgroundRole(QPalette.ColorRole.Base)
    cover.resize(widget.window().size())
    cover.show()

    def remove_cover() -> Generator[None]:
        yield
        if isValid(cover):
            cover.hide()
            cover.deleteLater()

    runner.queue_steps(remove_cover())
