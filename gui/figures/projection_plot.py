"""The main plot: rows and model on ternary or Cartesian axes, or a histogram for two parts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPainterStateGuard

from engine.core.arrays import BoolArray, FloatArray
from engine.core.translation import _
from engine.models.model import NO_GROUP
from engine.projection.corners import VERTICES
from engine.projection.outlines import Outlines
from engine.projection.viewport import FULL_TRIANGLE
from gui.figures.arrows import paint_arrow, paint_label, position_labels
from gui.figures.axes import PLOT_RIGHT_MARGIN, PLOT_TOP_MARGIN, Axes, to_pixels
from gui.figures.diagram_overlay import DiagramOverlay
from gui.figures.legend import MEAN_MARKER, Legend, draw_open_marker
from gui.figures.regions import RegionLayer
from gui.figures.scatter import MAX_MARKERS, compute_point_radius, paint_point_cloud
from gui.figures.ternary import TernaryAxes
from gui.state.labeled_result import GroupStyle
from gui.state.point_colors import PointCloud
from gui.state.theme import NO_GROUP_COLOR, Theme, get_group_color
from gui.widgets.layers import Layer
from gui.widgets.painting import (
    SMALL_FONT_SIZE,
    create_pen,
    create_polygon,
    draw_centered_text,
    draw_marker,
    draw_polyline,
    with_opacity,
)

# Selected rows are also circled if there are at most this many.
MAX_SELECTION_RINGS = 30
# With more groups than this, centers are drawn as unnumbered markers.
MAX_NUMBERED_CENTERS = 16
NUMBERED_CENTER_RADIUS = 9.5
# An export with more rows than this draws dots, since they are too small to have a shape.
MAX_EXPORTED_MARKERS = 20_000
# The smallest marker whose shape is legible in print, for up to so many rows.
MIN_PRINTED_RADIUS, MAX_ENLARGED_MARKERS = 2.1, 1500
LEGEND_GAP, MAX_LEGEND_WIDTH_FRACTION = 6, 0.36


@dataclass(frozen=True, eq=False)
class StackedHistogram:
    """A histogram, stacked by group."""

    edges: FloatArray
    heights: FloatArray  # groups × bins
    colors: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ProjectionPlot:
    axes: TernaryAxes | Axes
    point_cloud: PointCloud
    outlines: Outlines = field(default_factory=Outlines)
    colors: tuple[str, ...] = ()  # by group, from 1
    selection_mask: BoolArray | None = None
    histogram: StackedHistogram | None = None
    arrows: tuple[tuple[str, FloatArray], ...] = ()  # biplot loadings: (part name, arrow tip)
    legend_entries: tuple[GroupStyle, ...] = ()
    is_colored_by_column: bool = False  # if True, outlines and centers are drawn in gray
    max_markers: int = MAX_MARKERS
    overlay: DiagramOverlay | None = None
    has_labels: bool = True  # of the arrows, and of the overlay's classes
    has_open_centers: bool = False  # small outlines, in place of numbered markers
    is_export: bool = False
    # The remaining fields are those of an animation frame.
    region_layer: RegionLayer | None = None
    line_opacity: float = 1.0
    center_opacity: float = 1.0
    # The centers that the arrows' labels avoid, in place of those that move.
    label_obstacles: list[tuple[int, FloatArray]] | None = None

    def compute_plot_area(self, rect: QRectF) -> QRectF:
        return self.axes.compute_plot_area(self._compute_layout(rect)[0])

    def map_to_pixels(self, points: FloatArray, rect: QRectF) -> FloatArray:
        return to_pixels(points, self.axes.viewport, self.compute_plot_area(rect))

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        for layer in self.create_layers(rect, theme):
            layer.paint(painter)

    def create_layers(self, rect: QRectF, theme: Theme) -> list[Layer]:
        """Return the layers of the plot, from the bottom."""
        axes_rect, legend, legend_origin = self._compute_layout(rect)
        area = self.axes.compute_plot_area(axes_rect)

        def paint_axes(painter: QPainter) -> None:
            self.axes.paint(painter, axes_rect, theme)
            legend.paint(painter, legend_origin, theme)

        return [
            Layer(paint_axes, is_static=True),
            Layer(partial(self._paint_data, area=area, theme=theme)),
            Layer(partial(self._paint_labels, area=area, theme=theme), is_static=True),
            Layer(partial(self._paint_centers, area=area, theme=theme)),
        ]

    def _paint_data(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        for paint_content, margin, has_content in (
            (self._paint_histogram, 0, self.histogram),
            (self._paint_rows, 6, True),
            (self._paint_regions, 0, self.region_layer),
            (self._paint_outlines, 0, self.outlines.has_lines or self.overlay),
        ):
            if has_content:  # clipping is slow
                with QPainterStateGuard(painter):
                    clip_path = self._create_clip_path(area, margin)
                    painter.setClipPath(clip_path, Qt.ClipOperation.IntersectClip)
                    paint_content(painter, area, theme)

    def _paint_labels(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        obstacles = self.outlines.centers if self.label_obstacles is None else self.label_obstacles
        centers = self._locate_centers(obstacles, area)
        if self.overlay and self.has_labels:
            extent = QPointF(self._center_radius, self._center_radius)
            boxes = [QRectF(center - extent, center + extent) for _group, center in centers]
            self.overlay.paint_labels(painter, self.axes.viewport, area, boxes, theme)
        self._paint_arrows(painter, area, centers, theme)

    def _compute_layout(self, rect: QRectF) -> tuple[QRectF, Legend, QPointF]:
        """Return the axes' rect, the legend and its origin, which is beside or below the axes."""
        entries = self.legend_entries
        column = Legend.from_entries(entries, MAX_LEGEND_WIDTH_FRACTION * rect.width(), True)
        if not entries:
            return rect, column, rect.topLeft()
        width, height = column.size.width() + LEGEND_GAP, column.size.height()
        side_rect = rect.adjusted(0, 0, -width, 0)
        side_area = self.axes.compute_plot_area(side_rect)
        side_top = max(min(side_area.top(), rect.bottom() - height), rect.top())
        side_left = side_rect.right() + LEGEND_GAP
        if isinstance(self.axes, Axes):  # next to a plot that does not fill its rect
            side_left = side_area.right() + PLOT_RIGHT_MARGIN + LEGEND_GAP
        rows = Legend.from_entries(entries, rect.width() - 2 * LEGEND_GAP, False)
        upper_rect = rect.adjusted(0, 0, 0, -rows.size.height() - LEGEND_GAP)
        upper_area = self.axes.compute_plot_area(upper_rect)
        side_size, upper_size = (area.width() * area.height() for area in (side_area, upper_area))
        # The side is preferred, unless its names are wrapped too often to read.
        min_size_ratio = 0.8 if column.max_line_count <= 2 else 3
        if height <= rect.height() and side_size >= min_size_ratio * upper_size:
            return side_rect, column, QPointF(side_left, side_top)
        left = rect.center().x() - rows.size.width() / 2
        top = upper_rect.bottom() + LEGEND_GAP
        if isinstance(self.axes, Axes):  # centered, with as much free space below as above
            top -= upper_area.top() - rect.top() - PLOT_TOP_MARGIN
        return upper_rect, rows, QPointF(left, top)

    def _create_clip_path(self, area: QRectF, margin: float) -> QPainterPath:
        path = QPainterPath()
        if isinstance(self.axes, TernaryAxes):
            corners = to_pixels(VERTICES, FULL_TRIANGLE, area)
            outward_vectors = corners - corners.mean(axis=0)
            offsets = 2 * margin * outward_vectors / np.linalg.norm(outward_vectors[0])
            path.addPolygon(create_polygon(corners + offsets))
        else:
            path.addRect(area.adjusted(-margin, -margin, margin, margin))
        return path

    def _map_to_area(self, points: FloatArray, area: QRectF) -> FloatArray:
        return to_pixels(points, self.axes.viewport, area)

    def get_color(self, group: int) -> str:
        return self.colors[group - 1] if 0 < group <= len(self.colors) else get_group_color(group)

    def _get_outline_color(self, group: int, theme: Theme) -> str:
        return theme.muted_text if self.is_colored_by_column else self.get_color(group)

    def _paint_histogram(self, painter: QPainter, area: QRectF, _theme: Theme) -> None:
        if self.histogram is None:
            return
        edges, baseline = self.histogram.edges, np.zeros(len(self.histogram.edges) - 1)
        for heights, color in zip(self.histogram.heights, self.histogram.colors, strict=True):
            tops = self._map_to_area(np.column_stack([edges[:-1], baseline + heights]), area)
            bottoms = self._map_to_area(np.column_stack([edges[1:], baseline]), area)
            for (left, top), (right, bottom) in zip(tops.tolist(), bottoms.tolist(), strict=True):
                painter.fillRect(
                    QRectF(left, top, right - left - 1, bottom - top), with_opacity(color, 0.4)
                )
            baseline = baseline + heights

    def _paint_rows(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        pixels = self._map_to_area(self.point_cloud.points, area)
        cloud = self.point_cloud
        radius = None
        if self.histogram:  # the points are confined to a thin strip below the histogram
            radius = compute_point_radius(8 * len(pixels), area)
        elif self.is_export and len(pixels) <= MAX_ENLARGED_MARKERS:
            radius = max(compute_point_radius(len(pixels), area), MIN_PRINTED_RADIUS)
        if self.selection_mask is None:
            paint_point_cloud(
                painter, area, pixels, cloud, radius=radius, max_markers=self.max_markers
            )
            return
        paint_point_cloud(painter, area, pixels, cloud, 0.2, radius, self.max_markers)
        mask, selected_count = self.selection_mask, int(np.count_nonzero(self.selection_mask))
        radius = compute_point_radius(len(pixels), area) + 0.4 * (selected_count < 20_000)
        paint_point_cloud(painter, area, pixels, cloud, 1, radius, self.max_markers, mask)
        painter.setPen(create_pen(theme.text, 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if selected_count <= MAX_SELECTION_RINGS:
            for x, y in np.nan_to_num(pixels[mask], nan=-99).tolist():
                painter.drawEllipse(QPointF(x, y), 7.5, 7.5)

    def _paint_regions(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        if self.region_layer:
            self.region_layer.paint(
                painter,
                partial(self._map_to_area, area=area),
                partial(self._get_outline_color, theme=theme),
                theme,
            )

    def _paint_outlines(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        # The model's lines must not be mistaken for the overlay's.
        contour_pen = create_pen(theme.text, 1, 0.25 if self.overlay else 0.5)
        boundary_pen = create_pen(theme.muted_text, 1, is_dashed=self.overlay is not None)
        curve_width = 1.6 if self.line_opacity == 1 else 1  # a wider pen is 15 times slower
        polylines = [
            *[(contour_pen, points) for points in self.outlines.contours],
            *[(boundary_pen, points) for points in self.outlines.boundaries],
            *[
                (create_pen(self._get_outline_color(group, theme), curve_width), points)
                for group, points in self.outlines.curves
            ],
        ]
        painter.setOpacity(self.line_opacity)
        for line_pen, points in polylines:
            draw_polyline(painter, self._map_to_area(points, area), line_pen)
        painter.setOpacity(1)
        if self.overlay:
            self.overlay.paint_boundaries(painter, self.axes.viewport, area, theme)

    @property
    def _center_radius(self) -> float:
        return 7 if self.has_open_centers else NUMBERED_CENTER_RADIUS + 2

    def _locate_centers(
        self, points: list[tuple[int, FloatArray]], area: QRectF
    ) -> list[tuple[int, QPointF]]:
        """Return the group number and the pixel of each center that is in view."""
        clip_path = self._create_clip_path(area, margin=2)
        pixels = self._map_to_area(
            np.array([point for _group, point in points]).reshape(-1, 2), area
        )
        centers = [
            (group, QPointF(*pixel))
            for (group, _point), pixel in zip(
                points, np.nan_to_num(pixels, nan=-99).tolist(), strict=True
            )
        ]
        return [(group, center) for group, center in centers if clip_path.contains(center)]

    def _paint_arrows(
        self, painter: QPainter, area: QRectF, centers: list[tuple[int, QPointF]], theme: Theme
    ) -> None:
        """Paint the arrows that are in view, except any for whose label there is no room."""
        origin, *tips = self._map_to_area(
            np.array([[0.0, 0], *(tip for _name, tip in self.arrows)]), area
        )
        indices = [index for index, tip in enumerate(tips) if area.contains(QPointF(*tip))]
        if not indices or not area.contains(QPointF(*origin)):
            return
        visible_tips = np.array(tips)[indices]
        if not self.has_labels:
            for tip in visible_tips:
                paint_arrow(painter, origin, tip, theme)
            return
        radius = self._center_radius
        obstacles = np.array([[*center.toTuple(), radius, radius] for _group, center in centers])
        names = [self.arrows[index][0] for index in indices]
        labels = position_labels(names, origin, visible_tips, area, obstacles.reshape(-1, 4))
        labeled_tips = [
            (label, tip) for label, tip in zip(labels, visible_tips, strict=True) if label
        ]
        for _label, tip in labeled_tips:
            paint_arrow(painter, origin, tip, theme)
        for label, tip in labeled_tips:
            paint_label(painter, label, tip, theme)

    def _paint_centers(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        painter.setOpacity(self.center_opacity)
        for group, center in self._locate_centers(self.outlines.centers, area):
            color = self._get_outline_color(group, theme)
            if self.has_open_centers or len(self.outlines.centers) > MAX_NUMBERED_CENTERS:
                draw_open_marker(painter, center, group, color, theme)
                continue
            draw_marker(painter, center, group, color, NUMBERED_CENTER_RADIUS, theme.background)
            text_color = "#1c2128" if QColor(color).lightnessF() > 0.68 else "#ffffff"
            draw_centered_text(
                painter, center, str(group), text_color, SMALL_FONT_SIZE, is_bold=True
            )
        painter.setOpacity(1)

    def with_export_options(self, styles: Sequence[GroupStyle]) -> ProjectionPlot:
        """Return a copy with a legend (exports have no group cards), and markers for print."""
        entries, outlines = list(self.legend_entries or styles), self.outlines
        if self.is_colored_by_column:  # the legend's shapes are then not those of the groups
            outlines = replace(outlines, centers=[])
        elif (self.point_cloud.marker_numbers == NO_GROUP).any():
            entries.append(GroupStyle(NO_GROUP, _("No group"), NO_GROUP_COLOR))
        if outlines.centers:
            entries.append(GroupStyle(MEAN_MARKER, _("Group average"), NO_GROUP_COLOR))
        return replace(
            self,
            outlines=outlines,
            legend_entries=tuple(entries),
            max_markers=MAX_EXPORTED_MARKERS,
            has_open_centers=True,
            is_export=True,
        )
