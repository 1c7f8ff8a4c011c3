"""Draw the start page's thumbnails, each from the default analysis of its example."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from engine.projection.corners import VERTICES
from engine.projection.viewport import compute_padded_viewport
from engine.selection.analysis import run_analysis
from engine.selection.result import Result
from gui.figures.axes import to_pixels
from gui.figures.scatter import paint_point_cloud
from gui.state.examples import THUMBNAIL_SIZE, Example
from gui.state.labeled_result import LabeledResult
from gui.state.preparation import Preparation
from gui.state.scene import Scene
from gui.state.theme import NO_GROUP_COLOR, get_group_color
from gui.widgets.painting import create_pen, create_polygon

PIXEL_RATIO = 2
# More points than this merge into a solid area at the size of a thumbnail.
MAX_POINTS = 1000


def render_thumbnail(example: Example) -> QImage:
    """Return a transparent image without text, which suits every theme and language."""
    table = Preparation.from_example(example, lambda _fraction: None).table
    result = run_analysis(table, example.settings)
    width, height = THUMBNAIL_SIZE
    image = QImage(PIXEL_RATIO * width, PIXEL_RATIO * height, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    rect = QRectF(0, 0, width, height).adjusted(4, 4, -4, -4)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(PIXEL_RATIO, PIXEL_RATIO)
        if table.weight_column:
            _paint_group_shares(painter, rect, result)
        else:
            labeled_result = LabeledResult.from_result(result)
            scene = Scene.from_dataset(
                table, result.dataset, example.settings, example.view, labeled_result
            )
            _paint_scene(painter, rect, scene.displayed_scene)
    return image


def _paint_scene(painter: QPainter, rect: QRectF, scene: Scene) -> None:
    cloud = scene.point_cloud.take_points(slice(MAX_POINTS))
    painter.setPen(create_pen(NO_GROUP_COLOR))
    if scene.is_triangle:
        viewport = 0.0, 0.0, 1.0, float(VERTICES[:, 1].max())
        margin = (rect.width() - rect.height() / viewport[3]) / 2
        rect = rect.adjusted(margin, 0, -margin, 0)
        painter.drawPolygon(create_polygon(to_pixels(VERTICES, viewport, rect)))
    else:
        viewport = compute_padded_viewport(cloud.points, 0.04)
        painter.drawRect(rect)
    radius = 1.2 if len(cloud.points) == MAX_POINTS else 2.6 - 0.7 * scene.is_triangle
    paint_point_cloud(painter, rect, to_pixels(cloud.points, viewport, rect), cloud, radius=radius)


def _paint_group_shares(painter: QPainter, rect: QRectF, result: Result) -> None:
    """Paint two bars for each group: its unweighted share in gray, and its weighted share."""
    groups = result.grouping.assignment.groups
    totals = np.array([np.bincount(groups, w)[1:] for w in (None, result.grouping.sample_weights)])
    shares = totals / totals.sum(axis=1, keepdims=True)
    slot_width = rect.width() / shares.shape[1]
    for (is_weighted, index), share in np.ndenumerate(shares):
        color = QColor(get_group_color(index + 1) if is_weighted else NO_GROUP_COLOR)
        color.setAlphaF(1 if is_weighted else 0.4)
        left = rect.left() + slot_width * (index + 0.12 + 0.39 * is_weighted)
        height = rect.height() * share / shares.max()
        painter.fillRect(QRectF(left, rect.bottom() - height, 0.37 * slot_width, height), color)
    painter.setPen(create_pen(NO_GROUP_COLOR))
    painter.drawLine(rect.bottomLeft(), rect.bottomRight())
