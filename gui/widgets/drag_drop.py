"""Files dropped on a widget, or copied in a file manager."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QObject, Qt, QTimer
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QWidget


def find_local_file(mime_data: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()), None)


class FileDropFilter(QObject):
    """An event filter that calls `on_drop` with the path of a file dropped on `widget`."""

    def __init__(self, widget: QWidget, on_drop: Callable[[Path], object]) -> None:
        super().__init__(widget)
        self._on_drop = on_drop
        widget.setAcceptDrops(True)
        widget.installEventFilter(self)

    def eventFilter(self, _widget: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent) or not (path := find_local_file(event.mimeData())):
            return False
        # Never MoveAction, after which the file manager would delete the user's file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if event.type() == QEvent.Type.Drop:
            # Deferred: a modal dialog during the drop would block the source application.
            QTimer.singleShot(0, self, lambda: self._on_drop(path))
        return True
