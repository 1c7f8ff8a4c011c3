"""Base class of the tab pages."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame

from gui.state.document import Document
from gui.widgets.deferred_painting import defer_painting
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.painting import Figure


class Page(QFrame):
    """A tab page. `refresh` is deferred while the page is hidden."""

    def __init__(self, document: Document, *invalidating_signals: SignalInstance) -> None:
        super().__init__()
        self.setProperty("role", "page")
        self.document, self._is_stale = document, True
        for signal in invalidating_signals:
            signal.connect(self._invalidate)

    def get_title(self) -> str:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def is_applicable(self) -> bool:
        """Return whether the tab is relevant to the open table and settings."""
        return True

    def get_figures(self) -> dict[str, Figure]:
        """Return the displayed figures by title, for copying or export."""
        return {}

    @report_exceptions()
    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            defer_painting(self, self.document.runner)
            self._invalidate()

    def _invalidate(self) -> None:
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.refresh()
