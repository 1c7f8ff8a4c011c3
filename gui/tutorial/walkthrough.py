"""A step-by-step run from movable centers, and the interactive plot that shows it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.tutorial.toy_data import ToyDataset
from gui.figures.axes import from_pixel
from gui.tutorial.figures import ToyDatasetPlot
from gui.widgets.figure_view import FigureView

HIT_RADIUS_PX, KEY_STEP_PX = 16, 10
_ARROW_DIRECTIONS = {
    Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1),
}  # fmt: skip


class Walkthrough(QObject):
    """The interface that WalkthroughView needs from an algorithm."""

    state_changed = Signal()
    toy_dataset: ToyDataset

    @property
    def centers(self) -> FloatArray:
        """A new K × 2 array of the current centers, in the plot's coordinates."""
        raise NotImplementedError

    def set_initial_centers(self, centers: FloatArray) -> None:
        """Restart the run from K × 2 `centers`."""
        raise NotImplementedError

    def create_plot(self) -> ToyDatasetPlot:
        raise NotImplementedError


class WalkthroughView(FigureView):
    """A plot whose centers are moved by dragging, or by a number key and then the arrow keys."""

    row_clicked = Signal(int)

    def __init__(self, walkthrough: Walkthrough) -> None:
        super().__init__(_("The rows and the groups"))
        self.setAccessibleDescription(_("Press 1, 2 or 3, then the arrow keys, to move a centre."))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumHeight(260)
        self._walkthrough, self._center_index, self._is_dragging = walkthrough, 0, False
        self._highlighted_row: int | None = None
        walkthrough.state_changed.connect(self._refresh)
        self._refresh()

    def highlight_row(self, row_index: int) -> None:
        self._highlighted_row = row_index
        self._refresh()

    def to_pixels(self, points: FloatArray) -> FloatArray:
        rect = QRectF(self.rect())
        return self._create_figure().create_projection_plot(rect).map_to_pixels(points, rect)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, points = event.position(), self._walkthrough.toy_dataset.points
        center_index = self._find_nearest_point(self._walkthrough.centers, position)
        if center_index is not None:
            self._center_index, self._is_dragging = center_index, True
            self._refresh()
        elif (row_index := self._find_nearest_point(points, position)) is not None:
            self.row_clicked.emit(row_index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self._move_center(event.position())
        elif self._find_nearest_point(self._walkthrough.centers, event.position()) is None:
            self.unsetCursor()
        else:
            self.setCursor(Qt.CursorShape.OpenHandCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("1", "2", "3"):
            self._center_index = int(event.text()) - 1
            self._refresh()
        elif direction := _ARROW_DIRECTIONS.get(Qt.Key(event.key())):
            position = self.to_pixels(self._walkthrough.centers)[self._center_index]
            self._move_center(QPointF(*position + KEY_STEP_PX * np.array(direction)))
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            self._refresh()
        return super().event(event)

    def _find_nearest_point(self, points: FloatArray, position: QPointF) -> int | None:
        distances = np.hypot(*(self.to_pixels(points) - [position.x(), position.y()]).T)
        return int(distances.argmin()) if distances.min() <= HIT_RADIUS_PX else None

    def _move_center(self, position: QPointF) -> None:
        rect, centers = QRectF(self.rect()), self._walkthrough.centers
        plot = self._create_figure().create_projection_plot(rect)
        center = from_pixel(position, plot.axes.viewport, plot.compute_plot_area(rect))
        points = self._walkthrough.toy_dataset.points
        centers[self._center_index] = center.clip(points.min(axis=0), points.max(axis=0))
        self._walkthrough.set_initial_centers(centers)

    def _create_figure(self) -> ToyDatasetPlot:
        walkthrough, plot = self._walkthrough, self._walkthrough.create_plot()
        rings = list(plot.rings)
        if self._highlighted_row is not None:
            rings.append((walkthrough.toy_dataset.points[self._highlighted_row], 8.0))
        if self.hasFocus():
            rings.append((walkthrough.centers[self._center_index], 17.0))
        return replace(plot, rings=rings)

    def _refresh(self) -> None:
        self.show_figure(self._create_figure())
