"""Geometry for zooming, panning and lasso selection."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter

from engine.core.arrays import BoolArray, FloatArray
from engine.core.blocks import generate_slices
from engine.projection import viewport
from engine.projection.viewport import Viewport
from gui.figures.scatter import POINT_BATCH_SIZE
from gui.state.scene import Scene
from gui.widgets.painting import create_polygon


def transform_viewport(
    scene: Scene,
    current_viewport: Viewport,
    scale_factor: float,
    anchor: FloatArray | None,
    offset: FloatArray | None,
) -> Viewport:
    """Return `current_viewport` scaled about `anchor` and translated by `offset`.

    The result is clamped to the scene's full viewport. `anchor` defaults to the centroid.
    """
    full_viewport = scene.full_viewport
    min_corner, max_corner = np.reshape(current_viewport, (2, 2)).astype(float)
    limits = np.reshape(full_viewport, (2, 2))
    if anchor is None:
        anchor = min_corner + (max_corner - min_corner) * [0.5, 1 / 3 if scene.is_triangle else 0.5]
    full_size = limits[1] - limits[0]
    current_size = max_corner - min_corner
    size = np.clip(current_size * scale_factor, full_size * viewport.MIN_SIDE, full_size)
    translation = 0 if offset is None else offset
    min_corner = anchor + (min_corner - anchor) * size / current_size + translation
    if scene.is_triangle:
        left, bottom = min_corner
        min_shares = viewport.compute_min_shares((left, bottom, left + size[0], 0))
        return viewport.create_ternary_viewport(min_shares, size[0])
    left, bottom = np.clip(min_corner, limits[0], limits[1] - size).tolist()
    if scene.is_strip:
        return left, full_viewport[1], left + size[0], full_viewport[3]
    return left, bottom, left + size[0], bottom + size[1]


def compute_lasso_mask(pixels: FloatArray, lasso: FloatArray) -> BoolArray:
    """Return a boolean mask of the `pixels` that are inside the polygon `lasso`.

    The polygon is rasterized once, so each point costs one array lookup.
    """
    origin = np.floor(lasso.min(axis=0)) - 1
    width, height = (np.ceil(lasso.max(axis=0) - origin) + 2).astype(int).tolist()
    mask_image = QImage(width, height, QImage.Format.Format_Grayscale8)
    mask_image.fill(0)
    with QPainter(mask_image) as painter:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.GlobalColor.white)
        painter.drawPolygon(create_polygon(lasso - origin), Qt.FillRule.WindingFill)
    mask_array = np.frombuffer(mask_image.constBits(), np.uint8).reshape(height, -1)
    is_inside = np.empty(len(pixels), bool)
    for batch in generate_slices(len(pixels), POINT_BATCH_SIZE):
        x, y = (
            np.fmin(np.fmax(coordinates - offset, 0), size - 1).astype(np.intp)
            for coordinates, offset, size in zip(
                pixels[batch].T, origin, (width, height), strict=True
            )
        )
        is_inside[batch] = mask_array.take(y * mask_array.shape[1] + x)
    return is_inside
