"""The graphics item that displays the main plot."""

from dataclasses import dataclass, replace
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, QTimer
from PySide6.QtGui import QColor, QImage, QPainter

from gui.figures.projection_plot import ProjectionPlot
from gui.state.jobs import JobRunner, pause_jobs
from gui.state.theme import Theme, get_current_theme
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.layers import LayerCache

# A plot with more points takes several frames to render, so a job renders it.
MAX_FOREGROUND_POINTS = 150_000
# While the size changes more often than this, the previous image is stretched.
RESIZE_DEBOUNCE_MS = 60


@dataclass(frozen=True)
class _RenderRequest:
    plot: ProjectionPlot
    size: QSizeF
    pixel_ratio: float
    theme: Theme

    def render_image(self, layer_cache: LayerCache | None = None) -> QImage:
        image = QImage((self.size * self.pixel_ratio).toSize(), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(self.pixel_ratio)
        image.fill(QColor(self.theme.background))
        rect = QRectF(QPointF(), self.size)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if layer_cache:
                layers = self.plot.create_layers(rect, self.theme)
                layer_cache.paint_layers(painter, layers, self.size)
            else:
                self.plot.paint(painter, rect, self.theme)
        return image


class PlotItem(pg.GraphicsWidget):
    """An item that keeps an image of `plot`, so that the lasso and tooltips are cheap.

    While a job renders a large plot, the previous image stays on the screen.
    """

    def __init__(self, runner: JobRunner) -> None:
        super().__init__()
        self.plot: ProjectionPlot | None = None
        self.layer_cache = LayerCache()
        self._runner, self._job_key = runner, f"plot {id(self)}"
        self._image = QImage()
        self._rendered_request: _RenderRequest | None = None  # that of `_image`
        self._resize_timer = QTimer(self, singleShot=True, interval=RESIZE_DEBOUNCE_MS)
        self._resize_timer.timeout.connect(self.update)
        self.geometryChanged.connect(self._resize_timer.start)

    def set_plot(self, plot: ProjectionPlot | None) -> None:
        self.plot = plot
        if plot is None:
            self._image, self._rendered_request = QImage(), None
        if not self._is_plot_large:
            self._runner.cancel(self._job_key)
        self.update()

    @property
    def _is_plot_large(self) -> bool:
        return self.plot is not None and len(self.plot.point_cloud.points) > MAX_FOREGROUND_POINTS

    @report_exceptions()
    @pause_jobs()
    def paint(self, painter: QPainter, *_options: Any) -> None:
        if request := self._create_request():
            if self._is_plot_large:  # starting a job changes widgets, which painting must not
                QTimer.singleShot(0, self, self._start_rendering)
            else:
                self._image = request.render_image(self.layer_cache)
                self._rendered_request = request
        painter.fillRect(self.rect(), QColor(get_current_theme().background))
        if self._rendered_request and self._rendered_request.size != self.size():
            painter.drawImage(self.rect(), self._image)
        else:
            painter.drawImage(0, 0, self._image)

    def _create_request(self) -> _RenderRequest | None:
        """Return the request for the image to display, or None if there is nothing to render."""
        if self.plot is None or self.size().isEmpty():
            return None
        pixel_ratio = self.getViewWidget().devicePixelRatioF()
        request = _RenderRequest(self.plot, self.size(), pixel_ratio, get_current_theme())
        rendered_request = self._rendered_request
        if rendered_request and self._resize_timer.isActive():
            rendered_request = replace(rendered_request, size=request.size)
        return None if request == rendered_request else request

    def _start_rendering(self) -> None:
        # A running job is not replaced, or else nothing would appear until a drag had ended.
        if self._job_key in self._runner.jobs or not self._is_plot_large:
            return
        if request := self._create_request():
            self._runner.start(
                self._job_key, "", lambda _job: (request, request.render_image()), self._show_image
            )

    def _show_image(self, outcome: tuple[_RenderRequest, QImage]) -> None:
        self._rendered_request, self._image = outcome
        self.update()
