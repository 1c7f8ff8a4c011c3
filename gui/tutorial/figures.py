"""The tutorial's figures: a toy dataset with a model, and line charts with markers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from engine.clustering.centroids import Centroids
from engine.core.arrays import FloatArray
from engine.models.model import Model
from engine.projection import viewport
from engine.projection.outlines import compute_outlines
from engine.projection.viewport import compute_padded_viewport
from engine.tutorial.toy_data import SIMPLEX_DOMAIN, ToyDataset
from gui.figures import ternary
from gui.figures.axes import Axes
from gui.figures.projection_plot import ProjectionPlot
from gui.state.point_colors import PointCloud, blend_colors
from gui.state.theme import Theme, get_group_color
from gui.widgets.painting import (
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    create_pen,
    draw_centered_text,
    draw_marker,
    draw_polyline,
    draw_text,
    measure_text_width,
    with_opacity,
)


def create_isometric_axes(points: FloatArray, rect: QRectF) -> Axes:
    """Return axes that contain `points` and fill `rect`, with equal x and y scales."""
    data_viewport = compute_padded_viewport(points)
    lower_bounds, upper_bounds = np.reshape(data_viewport, (2, 2))
    size = np.array(Axes(data_viewport).compute_plot_area(rect).size().toTuple())
    half_extent = size * ((upper_bounds - lower_bounds) / size).max() / 2
    center = (lower_bounds + upper_bounds) / 2
    return Axes((*(center - half_extent), *(center + half_extent)))


@dataclass(frozen=True, eq=False)
class ToyDatasetPlot:
    toy_dataset: ToyDataset
    model: Model
    responsibilities: FloatArray | None  # K × N; if None, the rows are gray
    rings: Sequence[tuple[FloatArray, float]] = ()  # (center, radius in pixels)
    has_boundaries: bool = False  # of the centers' Voronoi cells
    has_center_markers: bool = True
    has_residual_lines: bool = False  # from each row to the center of its group
    center_paths: Sequence[FloatArray] = ()  # each center's successive positions

    def create_projection_plot(self, rect: QRectF) -> ProjectionPlot:
        domain, points = self.toy_dataset.domain, self.toy_dataset.points
        cloud = PointCloud.from_gray_points(points)
        if self.responsibilities is not None:
            colors = [get_group_color(index + 1) for index in range(len(self.responsibilities))]
            cloud = PointCloud(
                points,
                blend_colors(self.responsibilities.T, colors),
                self.responsibilities.argmax(axis=0) + 1,
            )
        if domain is SIMPLEX_DOMAIN:
            corners = tuple((part,) for part in domain.parts)
            return ProjectionPlot(ternary.TernaryAxes(viewport.FULL_TRIANGLE, corners), cloud)
        return ProjectionPlot(create_isometric_axes(points, rect), cloud)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        plot = self.create_projection_plot(rect)
        domain, plot_viewport = self.toy_dataset.domain, plot.axes.viewport
        outlines = compute_outlines(
            self.model, domain.projection, plot_viewport, has_boundaries=False
        )
        boundaries = []
        if self.has_boundaries:
            # Traced from soft responsibilities, since hard ones give a jagged line.
            soft_model = domain.create_model(Centroids(self.model.compute_centers(), temperature=1))
            boundaries = compute_outlines(soft_model, domain.projection, plot_viewport).boundaries
        centers = outlines.centers if self.has_center_markers else []
        curves = [*outlines.curves, *enumerate(self.center_paths, 1)]
        outlines = replace(outlines, boundaries=boundaries, centers=centers, curves=curves)
        if self.has_residual_lines:
            self._paint_residual_lines(painter, plot, rect)
        replace(plot, outlines=outlines).paint(painter, rect, theme)
        painter.setPen(create_pen(theme.text, 1.5))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for center, radius in self.rings:
            painter.drawEllipse(QPointF(*plot.map_to_pixels(center[None], rect)[0]), radius, radius)

    def _paint_residual_lines(self, painter: QPainter, plot: ProjectionPlot, rect: QRectF) -> None:
        center_pixels = plot.map_to_pixels(self.model.compute_centers(), rect)
        row_pixels = plot.map_to_pixels(plot.point_cloud.points, rect)
        for pixel, group in zip(row_pixels, plot.point_cloud.marker_numbers.tolist(), strict=True):
            pen = create_pen(get_group_color(group), 1, 0.22)
            draw_polyline(painter, np.array([pixel, center_pixels[group - 1]]), pen)


@dataclass(frozen=True, eq=False)
class ChartCurve:
    points: FloatArray
    color: str
    name: str = ""
    is_dashed: bool = False


@dataclass(frozen=True)
class ChartPoint:
    x: float
    y: float
    color: str
    name: str = ""
    has_stem: bool = False


@dataclass(frozen=True, eq=False)
class TutorialChart:
    axes: Axes
    curves: Sequence[ChartCurve] = ()
    markers: Sequence[ChartPoint] = ()
    bars: Sequence[ChartPoint] = ()  # each is one unit wide

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        self.axes.paint(painter, rect, theme)
        area = self.axes.compute_plot_area(rect)
        painter.save()
        painter.setClipRect(area)
        for bar in self.bars:
            corners = np.array([[bar.x - 0.4, bar.y], [bar.x + 0.4, 0]])
            endpoints = self.axes.map_to_pixels(corners, rect)
            bar_rect = QRectF(QPointF(*endpoints[0]), QPointF(*endpoints[1]))
            painter.fillRect(bar_rect, with_opacity(bar.color, 0.75))
            label_position = QPointF(float(endpoints[:, 0].mean()), endpoints[0, 1] - 10)
            draw_centered_text(
                painter, label_position, bar.name, theme.text, SMALL_FONT_SIZE, is_bold=True
            )
        for curve in self.curves:
            curve_pen = create_pen(curve.color, 2, is_dashed=curve.is_dashed)
            draw_polyline(painter, self.axes.map_to_pixels(curve.points, rect), curve_pen)
        painter.restore()
        for point in self.markers:
            x, y = self.axes.map_to_pixels(np.array([[point.x, point.y]]), rect)[0].tolist()
            if point.has_stem:  # the label goes at the top, clear of the curves
                endpoints = np.array(
                    [[x, area.top() + 18 if point.name else y], [x, area.bottom()]]
                )
                draw_polyline(painter, endpoints, create_pen(point.color, is_dashed=True))
                draw_centered_text(
                    painter, QPointF(x, area.top() + 8), point.name, theme.text, is_bold=True
                )
            draw_marker(painter, QPointF(x, y), 1, point.color, 5, theme.background)
        self._paint_legend(painter, area, theme)

    def _paint_legend(self, painter: QPainter, area: QRectF, theme: Theme) -> None:
        named_curves = [curve for curve in self.curves if curve.name]
        for index, curve in enumerate(reversed(named_curves)):
            y, right = area.bottom() - 12 - 17 * index, area.right() - 4
            width = measure_text_width(curve.name, SMALL_FONT_SIZE)
            label_rect = QRectF(right - 30 - width, y - 8, width, 16)
            painter.fillRect(
                label_rect.adjusted(-4, 0, 32, 0), with_opacity(theme.background, 0.85)
            )
            draw_text(painter, label_rect, curve.name, theme.text, ALIGN_RIGHT, SMALL_FONT_SIZE)
            curve_pen = create_pen(curve.color, 2, is_dashed=curve.is_dashed)
            draw_polyline(painter, np.array([[right - 24, y], [right, y]]), curve_pen)


@dataclass(frozen=True)
class TokenChart:
    """A row of discs, each with a label and a color, for coin tosses or counts."""

    tokens: Sequence[tuple[str, str]]

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        spacing = min(rect.height() + 4, rect.width() / len(self.tokens))
        for index, (token_text, color) in enumerate(self.tokens):
            center = QPointF(rect.left() + spacing * (index + 0.5), rect.center().y())
            painter.setPen(create_pen(color, 1.5))
            painter.setBrush(with_opacity(color, 0.22))
            painter.drawEllipse(center, spacing / 2 - 4, spacing / 2 - 4)
            draw_centered_text(painter, center, token_text, theme.text, 15, is_bold=True)
