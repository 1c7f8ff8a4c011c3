"""The lines and centers that represent a model in a Scene."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.model import Model
from engine.projection.outlines import Outlines, compute_outlines
from engine.projection.row_density import (
    compute_row_contours,
    compute_row_curves,
    needs_row_density,
)
from engine.projection.viewport import Viewport
from gui.state.scene import Scene


def outline_result(scene: Scene, viewport: Viewport) -> Outlines:
    if (result := scene.result) is None:
        return Outlines()
    groups = result.grouping.assignment.groups[scene.animated_rows]
    points, weights = scene.point_cloud.points[: len(groups)], scene.get_point_weights(len(groups))
    lines = compute_model_lines(scene, viewport, result.model, points, groups, weights)
    return with_markers(lines, scene, scene.marker_points)


def compute_model_lines(
    scene: Scene,
    viewport: Viewport,
    model: Model,
    points: FloatArray,
    groups: IntArray,
    weights: FloatArray | None,
) -> Outlines:
    """Return the lines for `model` and its N plotted rows."""
    if not scene.has_contours or "contours" in scene.view.hidden_layers:
        return Outlines()
    if not needs_row_density(model):
        return compute_outlines(model, scene.projection, viewport)
    if scene.is_strip:
        return compute_row_curves(points[:, 0], groups, viewport, weights)
    return compute_row_contours(points, groups, viewport, weights)


def with_markers(outlines: Outlines, scene: Scene, marker_points: FloatArray) -> Outlines:
    """Return `outlines` with the G × 2 `marker_points` as centers, if `scene` shows any."""
    markers = [marker for marker in enumerate(marker_points, 1) if np.isfinite(marker[1]).all()]
    return replace(outlines, centers=markers if scene.shows_markers else [])
