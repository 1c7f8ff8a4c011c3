"""The visible rectangle of a projection."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.blocks import map_row_batches
from engine.projection.corners import VERTICES
from engine.projection.projections import to_barycentric

Viewport = tuple[float, float, float, float]  # left, bottom, right, top

TRIANGLE_HEIGHT = float(VERTICES[0, 1])
FULL_TRIANGLE: Viewport = (0, 0, 1, TRIANGLE_HEIGHT)
MIN_SIDE = 1e-4
# Width over height of a plot with fixed scales. A thinner one has no room for ticks and labels.
ELONGATION_RANGE = (1.0, 2.5)


def create_ternary_viewport(min_shares: FloatArray, side: float) -> Viewport:
    """Return the viewport of the subtriangle with that `side` and those three `min_shares`.

    `min_shares` is rescaled to sum to 1 - `side`, which keeps it inside the full triangle.
    """
    side = min(max(side, MIN_SIDE), 1)
    min_shares = np.maximum(min_shares, 0) + 1e-15
    left, bottom = ((min_shares * (1 - side) / min_shares.sum()) @ VERTICES).tolist()
    return left, bottom, left + side, bottom + side * TRIANGLE_HEIGHT


def compute_min_shares(viewport: Viewport) -> FloatArray:
    return to_barycentric(np.array(viewport[:2])) - [0, viewport[2] - viewport[0], 0]


def fit_ternary_viewport(points: FloatArray) -> Viewport:
    batch_minima = map_row_batches(lambda batch: np.fmin.reduce(to_barycentric(batch)), points)
    min_shares = np.fmin.reduce(batch_minima, dtype=float)
    min_shares = np.maximum(min_shares - 0.03 * (1 - min_shares.sum()), 0)
    return create_ternary_viewport(min_shares, 1 - min_shares.sum())


def compute_padded_viewport(points: FloatArray, margin: float = 0.06) -> Viewport:
    """Return the bounding box of N × 2 `points`, with `margin` of its size added to each side."""
    lower_bounds, upper_bounds = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    padding = np.where(
        upper_bounds > lower_bounds,
        margin * (upper_bounds - lower_bounds),
        np.maximum(np.abs(upper_bounds) * margin, 0.5),
    )
    left, bottom = (lower_bounds - padding).tolist()
    right, top = (upper_bounds + padding).tolist()
    return left, bottom, right, top


def limit_elongation(viewport: Viewport, aspect: float) -> Viewport:
    """Return `viewport`, enlarged about its center to a shape within ELONGATION_RANGE.

    `aspect` is the drawn length of a unit of y, divided by that of a unit of x.
    """
    lower_bounds, upper_bounds = np.reshape(viewport, (2, 2))
    width, height = (upper_bounds - lower_bounds) * [1, aspect]
    min_elongation, max_elongation = ELONGATION_RANGE
    size = np.array([max(width, min_elongation * height), max(height, width / max_elongation)])
    center, half_size = (lower_bounds + upper_bounds) / 2, size / [2, 2 * aspect]
    left, bottom, right, top = np.concatenate([center - half_size, center + half_size]).tolist()
    return left, bottom, right, top
