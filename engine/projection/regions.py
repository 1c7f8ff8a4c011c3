"""Nested outlines of a weighted set of plotted points, with vertices that can be interpolated."""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.sample_weights import compute_quantiles
from engine.projection.corners import VERTICES
from engine.projection.projections import to_barycentric

# The fraction of the weight within each outline.
REGION_MASSES = (0.5, 0.9)
VERTEX_COUNT = 48
_ANGLES = np.linspace(0, 2 * np.pi, VERTEX_COUNT, endpoint=False)
_UNIT_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def compute_region(points: FloatArray, weights: FloatArray, is_triangle: bool) -> FloatArray:
    """Return REGION_MASSES × VERTEX_COUNT × 2 vertices of ellipses around N × 2 `points`.

    In a triangle they are ellipses in the square roots of the shares, where a Dirichlet is nearly
    normal, so they bend at the sides and stay inside. `weights` must have a positive sum.
    """
    if is_triangle:
        points = np.sqrt(to_barycentric(points).clip(0)) @ (VERTICES - VERTICES.mean(axis=0))
    mean = np.average(points, axis=0, weights=weights)
    offsets = points - mean
    variances, axes = np.linalg.eigh(offsets.T * weights @ offsets / weights.sum())
    deviations = np.sqrt(np.maximum(variances, 1e-12 * variances.max() + 1e-300))
    radii = compute_quantiles(
        np.hypot(*(offsets @ axes / deviations).T), np.array(REGION_MASSES), weights
    )
    # The symmetric square root does not rotate the vertices, so they correspond between frames.
    vertices = mean + radii[:, None, None] * (_UNIT_CIRCLE @ (axes * deviations) @ axes.T)
    return _invert_square_roots(vertices) if is_triangle else vertices


def _invert_square_roots(points: FloatArray) -> FloatArray:
    """Return the triangle points whose √shares, a unit vector, project to … × 2 `points`."""
    offsets = to_barycentric(points + VERTICES.mean(axis=0)) - 1 / 3
    mean_root = np.sqrt((1 - np.vecdot(offsets, offsets)).clip(0) / 3)
    shares = (offsets + mean_root[..., None]).clip(0) ** 2
    return shares / shares.sum(axis=-1, keepdims=True) @ VERTICES
