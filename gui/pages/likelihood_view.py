"""Convergence view: one curve per run during the search, then the curve of the animation."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.core.translation import _
from gui.figures.convergence import ProgressPlot
from gui.state import theme
from gui.state.playback import Playback
from gui.widgets.figure_view import FigureView
from gui.widgets.layers import LayerCache
from gui.widgets.painting import Figure


class LikelihoodView(FigureView):
    def __init__(self, playback: Playback) -> None:
        super().__init__(_("How the fit improved at each step"))
        self._playback, self._layer_cache = playback, LayerCache()
        playback.state_changed.connect(self._clear_cache)
        playback.frame_changed.connect(self._update_plot)
        self._update_plot()

    def paint_figure(self, painter: QPainter, figure: Figure) -> None:
        assert isinstance(figure, ProgressPlot)
        layers = figure.create_layers(QRectF(self.rect()), theme.get_current_theme())
        self._layer_cache.paint_layers(painter, layers, self.size().toSizeF())

    def _clear_cache(self) -> None:
        self._layer_cache.clear()

    def _update_plot(self) -> None:
        playback, plot = self._playback, None
        if playback.is_live and playback.current_step:
            plot = ProgressPlot.from_search(playback.steps[: playback.position + 1])
            self._clear_cache()  # every step of a search changes the axes
        elif playback.iterates and playback.current_step:
            plot = ProgressPlot.from_timeline(
                playback.iterates, playback.keyframes, playback.position, playback.fraction
            )
        self.show_figure(plot)
        self.setAccessibleDescription(f"{plot.title}: {plot.value_text}" if plot else "")
