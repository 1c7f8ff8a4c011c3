"""The main plot widget, with live updates, zooming, tooltips and selection."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.translation import _
from engine.projection.projections import Simplex
from engine.projection.viewport import Viewport
from gui.figures.axes import from_pixel
from gui.figures.projection_plot import ProjectionPlot
from gui.figures.scene_plots import plot_animation, plot_result, plot_search_step
from gui.pages.plot_item import PlotItem
from gui.pages.plot_navigation import compute_lasso_mask, transform_viewport
from gui.state import theme
from gui.state.document import Document
from gui.state.scene import Scene
from gui.widgets.controls import format_tooltip
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.painting import create_pen, create_polygon, with_opacity
from gui.widgets.row_description import describe_row

HIT_RADIUS_PX = 9  # maximum cursor distance from a point, per axis, that counts as a hit
ZOOM_STEP, PAN_STEP = 1.25, 0.1
_PAN_DIRECTIONS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}


class SimplexView(pg.GraphicsView):
    """An interactive view of the projected rows.

    Drag to lasso, click to select, wheel or +/− to zoom, right-drag or arrow keys to pan.
    """

    plot_redrawn = Signal()
    plot_viewport: Viewport  # set with the first scene. `viewport` is a Qt method.

    def __init__(self, document: Document) -> None:
        super().__init__(background=None)
        self.setAccessibleName(_("Picture of the rows and their groups"))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._document, self._plot_item = document, PlotItem(document.runner)
        self.setCentralItem(self._plot_item)
        self._result_plot: ProjectionPlot | None = None  # cached until `redraw`
        self._projection_key: object = None
        self._selection_mask: BoolArray | None = None
        self._has_focus_frame = False
        self._lasso_points: list[QPointF] = []
        self._drag_position: QPointF | None = None
        document.scene_changed.connect(self._sync_scene)
        document.selection_changed.connect(self._sync_scene)
        document.playback.frame_changed.connect(self._draw_frame)
        self._sync_scene()

    @property
    def plot(self) -> ProjectionPlot | None:
        return self._plot_item.plot

    @property
    def displayed_scene(self) -> Scene | None:
        return self._document.scene and self._document.scene.displayed_scene

    @property
    def is_zoomed(self) -> bool:
        if (scene := self.displayed_scene) is None:
            return False
        return not np.allclose(self.plot_viewport, scene.full_viewport, rtol=1e-9, atol=0)

    def sizeHint(self) -> QSize:
        return self.minimumSize()  # Qt's hint follows the current size, so it would never shrink

    def set_plot_viewport(self, plot_viewport: Viewport) -> None:
        self.plot_viewport = plot_viewport
        self.redraw()

    def toggle_zoom(self) -> None:
        if scene := self.displayed_scene:
            self.set_plot_viewport(scene.full_viewport if self.is_zoomed else scene.data_viewport)

    def redraw(self) -> None:
        self._result_plot = None
        self._plot_item.layer_cache.clear()
        self._draw_frame()

    def _draw_frame(self) -> None:
        if self.isVisible():
            self._plot_item.set_plot(self.build_plot())
            self.plot_redrawn.emit()

    def build_plot(self, is_for_export: bool = False) -> ProjectionPlot | None:
        """Return the plot for the current state, even while the widget is hidden.

        An export shows the result in place of a frame that is only passing.
        """
        scene, playback = self.displayed_scene, self._document.playback
        if scene is None:
            return None
        step = playback.current_step
        if step is None or playback.is_at_end or (is_for_export and playback.is_playing):
            if self._result_plot is None:
                self._result_plot = self._with_selection(plot_result(scene, self.plot_viewport))
            return self._result_plot
        if playback.is_live and scene.dataset is self._document.dataset:
            plot = plot_search_step(scene, self.plot_viewport, step)
        else:
            frames, position = self._document.animation.frames, playback.position
            plot = plot_animation(scene, self.plot_viewport, frames, position, playback.fraction)
        return self._with_selection(plot)

    def _with_selection(self, plot: ProjectionPlot) -> ProjectionPlot:
        if self._selection_mask is None:
            return plot
        return replace(plot, selection_mask=self._selection_mask[: len(plot.point_cloud.points)])

    def get_pixel_position(self, point_index: int) -> QPointF:
        assert self.plot is not None
        points = self.plot.point_cloud.points[[point_index]]
        return QPointF(*self.plot.map_to_pixels(points, self._plot_rect)[0])

    @property
    def _plot_rect(self) -> QRectF:
        return self._plot_item.rect()

    def _sync_scene(self) -> None:
        scene = self.displayed_scene
        table = self._document.table
        selection = self._document.selection
        self._selection_mask = None
        if scene and table:
            projection_key = _compute_projection_key(scene)
            if projection_key != self._projection_key:
                self.plot_viewport = scene.initial_viewport
            self._projection_key = projection_key
            if len(selection):
                self._selection_mask = scene.compute_point_mask(selection, table.row_count)
        self.redraw()

    def _find_nearest_row(self, pixel: QPointF) -> IntArray:
        """Return an array of the nearest row's index, empty if none is within HIT_RADIUS_PX."""
        if self.plot is None or (scene := self.displayed_scene) is None:
            return np.empty(0, np.intp)
        x, y = self.plot.map_to_pixels(self.plot.point_cloud.points, self._plot_rect).T
        nearby_indices = np.flatnonzero(
            (np.abs(x - pixel.x()) < HIT_RADIUS_PX) & (np.abs(y - pixel.y()) < HIT_RADIUS_PX)
        )
        distances = np.hypot(x[nearby_indices] - pixel.x(), y[nearby_indices] - pixel.y())
        return scene.get_table_rows(nearby_indices[np.argsort(distances)[:1]])

    def _map_to_plot(self, pixel: QPointF) -> FloatArray:
        assert self.plot is not None
        return from_pixel(pixel, self.plot_viewport, self.plot.compute_plot_area(self._plot_rect))

    def _transform_viewport(
        self,
        scale_factor: float = 1,
        anchor: FloatArray | None = None,
        offset: FloatArray | None = None,
    ) -> None:
        if scene := self.displayed_scene:
            self.set_plot_viewport(
                transform_viewport(scene, self.plot_viewport, scale_factor, anchor, offset)
            )

    @report_exceptions()
    def showEvent(self, event: QShowEvent) -> None:
        self._draw_frame()

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        self._show_tooltip(event.pos(), event.globalPos())
        return True

    @report_exceptions()
    def _show_tooltip(self, pixel: Any, global_position: Any) -> None:
        table, row_indices = self._document.table, self._find_nearest_row(QPointF(pixel))
        text = ""
        if table and len(row_indices):
            text = describe_row(table, self._document.labeled_result, row_indices[0])
            text = "\n".join(filter(None, [text, self._classify_row(row_indices[0])]))
        QToolTip.showText(global_position, text and format_tooltip(text), self)

    def _classify_row(self, table_row: int) -> str:
        """Return the row's class in the overlay, or "" if no overlay is shown."""
        scene = self.displayed_scene
        if not (scene and scene.diagram_match and self.plot and self.plot.overlay):
            return ""
        values = scene.dataset.values[scene.dataset.valid_rows == table_row]
        return str(scene.diagram_match.classify_rows(values)[0])

    @report_exceptions()
    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.plot:
            self._transform_viewport(
                ZOOM_STEP ** (-event.angleDelta().y() / 120), self._map_to_plot(event.position())
            )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _PAN_DIRECTIONS and self.displayed_scene:
            left, bottom, right, top = self.plot_viewport
            offset = np.multiply(_PAN_DIRECTIONS[event.key()], [right - left, top - bottom])
            self._transform_viewport(offset=offset * PAN_STEP)
        elif event.text() in ("+", "=", "-"):
            self._transform_viewport(ZOOM_STEP if event.text() == "-" else 1 / ZOOM_STEP)
        elif event.text() == "0":
            self.toggle_zoom()
        elif event.key() == Qt.Key.Key_Escape and self._document.playback.is_playing:
            self._document.playback.skip_to_end()
        elif event.key() == Qt.Key.Key_Escape and len(self._document.selection):
            self._document.select_rows(np.empty(0, np.intp))
        else:
            event.ignore()

    @report_exceptions()
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.toggle_zoom()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._document.playback.is_playing:
            self._document.playback.skip_to_end()
        elif event.button() == Qt.MouseButton.LeftButton:
            self._lasso_points = [event.position()]
        else:
            self._drag_position = event.position()

    @report_exceptions()
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._lasso_points:
            self._lasso_points.append(event.position())
            self.viewport().update()
        elif self._drag_position and self.plot:
            self._transform_viewport(
                offset=self._map_to_plot(self._drag_position) - self._map_to_plot(event.position())
            )
            self._drag_position = event.position()
        else:
            self._show_tooltip(event.position(), event.globalPosition().toPoint())

    @report_exceptions()
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        lasso = np.array([point.toTuple() for point in self._lasso_points])
        scene = self.displayed_scene
        self._lasso_points, self._drag_position = [], None
        self.viewport().update()
        if not len(lasso) or scene is None or self.plot is None:
            return
        if np.ptp(lasso, axis=0).max() < HIT_RADIUS_PX:
            row_indices = self._find_nearest_row(event.position())
        else:
            pixels = self.plot.map_to_pixels(scene.point_cloud.points, self._plot_rect)
            row_indices = scene.find_table_rows(compute_lasso_mask(pixels, lasso))
        union_modifiers = Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
        if event.modifiers() & union_modifiers:
            # The sort in `np.union1d` takes longer than a frame for a million rows.
            all_indices = np.concatenate([row_indices, self._document.selection])
            row_indices = np.flatnonzero(np.bincount(all_indices) > 0)
        self._document.select_rows(row_indices)

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Show the focus only after Tab, since the view also has it when a table opens."""
        super().focusInEvent(event)
        tab_reasons = Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason
        self._has_focus_frame = event.reason() in tab_reasons
        self.viewport().update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._has_focus_frame = False
        self.viewport().update()

    def drawForeground(self, painter: QPainter, _rect: QRectF) -> None:
        if self._has_focus_frame:
            painter.setPen(create_pen(theme.get_current_theme().accent, 2))
            painter.drawRect(self._plot_rect.adjusted(1, 1, -1, -1))
        if len(self._lasso_points) > 2:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(create_pen(theme.get_current_theme().accent, 1.5, is_dashed=True))
            painter.setBrush(with_opacity(theme.get_current_theme().accent, 0.1))
            painter.drawPolygon(
                create_polygon(np.array([point.toTuple() for point in self._lasso_points]))
            )


def _compute_projection_key(scene: Scene) -> object:
    """Return a key that is equal for scenes with the same point positions, to keep the zoom."""
    projection = scene.projection
    corners = projection.corners.tolist() if isinstance(projection, Simplex) else None
    return (
        corners,
        scene.full_viewport,
        len(scene.draw_order),
        scene.point_cloud.points[:8].tobytes(),
    )
