"""The widgets that display a Figure."""

import math

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from gui.state import theme
from gui.state.jobs import pause_jobs
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.painting import AutoHeightFigure, Figure

MAX_SCROLL_BAR_WIDTH_PX = 24


class FigureView(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.figure: Figure | None = None

    def show_figure(self, figure: Figure | None) -> None:
        self.figure = figure
        self.update()

    @report_exceptions()
    def paintEvent(self, event: QPaintEvent) -> None:
        with pause_jobs(), QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme.get_current_theme().background))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.figure:
                self.paint_figure(painter, self.figure)

    def paint_figure(self, painter: QPainter, figure: Figure) -> None:
        figure.paint(painter, QRectF(self.rect()), theme.get_current_theme())


class AutoHeightView(FigureView):
    """A view whose height follows its figure's `compute_height`. Hidden if `figure` is None."""

    _measured_width = 0  # for which the height was computed

    def show_figure(self, figure: Figure | None) -> None:
        super().show_figure(figure)
        self._measured_width = 0
        self.setVisible(figure is not None)
        self._update_height()

    @report_exceptions()
    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_height()

    def _update_height(self) -> None:
        if not isinstance(self.figure, AutoHeightFigure):
            return
        height = math.ceil(self.figure.compute_height(self.width()))
        # Shrinking to make way for a scroll bar would remove that bar, and so on without end.
        is_slightly_narrower = 0 < self._measured_width - self.width() <= MAX_SCROLL_BAR_WIDTH_PX
        if height >= self.height() or not is_slightly_narrower:
            self._measured_width = self.width()
            self.setFixedHeight(height)
