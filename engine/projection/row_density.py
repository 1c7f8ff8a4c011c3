"""Kernel density outlines of the plotted rows, for a model whose own density would mislead.

The Box–Cox mixture's one covariance is too wide for a tight group, and zeros put much of its mass
on the edges of the triangle.
"""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.row_operations import subsample_rows
from engine.core.sample_weights import (
    apply_weights,
    compute_quantiles,
    normalize_weights,
    take_weights,
)
from engine.models.model import NO_GROUP, Model
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.projection.outlines import CONTOUR_MASSES, GRID_SIZE, Outlines, trace_isolines
from engine.projection.viewport import Viewport

# The cost of a frame is proportional to this. More rows do not visibly change a contour.
MAX_KERNELS = 1000
# The minimum bandwidth, as a fraction of the viewport's width: about two cells of the grid.
MIN_BANDWIDTH = 0.012


def needs_row_density(model: Model) -> bool:
    return isinstance(model.components, TiedGaussianMixture)


def compute_row_contours(
    points: FloatArray, groups: IntArray, viewport: Viewport, weights: FloatArray | None = None
) -> Outlines:
    """Return contours that hold CONTOUR_MASSES of those N × 2 `points` that are in `viewport`."""
    bounds = np.reshape(viewport, (2, 2))
    is_inside = ((points > bounds[0] - 1e-6) & (points < bounds[1] + 1e-6)).all(axis=1)
    indices = subsample_rows(np.flatnonzero(is_inside & (groups != NO_GROUP)), MAX_KERNELS)
    if not len(indices):
        return Outlines()
    points, (xs, ys) = points[indices], np.linspace(bounds[0], bounds[1], GRID_SIZE).T
    bandwidths = _compute_bandwidths(points, groups[indices], xs[-1] - xs[0])
    x_kernels = _evaluate_kernels(xs, points[:, 0], bandwidths)
    weights = take_weights(weights, indices)
    densities = (
        apply_weights(_evaluate_kernels(ys, points[:, 1], bandwidths).T, weights) @ x_kernels
    )
    cells = np.rint((points - bounds[0]) / (bounds[1] - bounds[0]) * (GRID_SIZE - 1))
    x_cells, y_cells = cells.astype(np.intp).clip(0, GRID_SIZE - 1).T
    levels = compute_quantiles(densities[y_cells, x_cells], np.subtract(1, CONTOUR_MASSES), weights)
    return Outlines(contours=trace_isolines(xs, ys, densities, np.unique(levels)))


def compute_row_curves(
    shares: FloatArray, groups: IntArray, viewport: Viewport, weights: FloatArray | None = None
) -> Outlines:
    """Return each group's weighted density of the N `shares` of the first of two parts."""
    indices = subsample_rows(np.arange(len(shares)), MAX_KERNELS)
    shares, groups = shares[indices], groups[indices]
    xs = np.linspace(viewport[0], viewport[2], 2 * GRID_SIZE)
    bandwidths = _compute_bandwidths(shares[:, None], groups, xs[-1] - xs[0])
    # Reflection at 0 and 1 keeps the whole mass of each kernel between them.
    kernels = _evaluate_kernels(xs, shares, bandwidths)
    kernels += _evaluate_kernels(xs, np.where(shares < 0.5, -shares, 2 - shares), bandwidths)
    group_numbers = np.unique(groups[groups != NO_GROUP])
    weights = None if weights is None else normalize_weights(weights[indices])
    densities = (
        apply_weights(np.equal.outer(group_numbers, groups), weights) / len(shares) @ kernels
    )
    curves = [np.column_stack([xs, density]) for density in densities]
    return Outlines(
        contours=[np.column_stack([xs, densities.sum(axis=0)])],
        curves=list(zip(group_numbers.tolist(), curves, strict=True)),
    )


def _compute_bandwidths(points: FloatArray, groups: IntArray, viewport_width: float) -> FloatArray:
    """Return a bandwidth for each of N × d `points`, by Scott's rule within its group."""
    bandwidths = np.empty(len(points))
    for group in np.unique(groups):
        group_points = points[is_member := groups == group]
        deviation = np.sqrt(group_points.var(axis=0).mean())
        bandwidths[is_member] = deviation * len(group_points) ** (-1 / (points.shape[1] + 4))
    return np.maximum(bandwidths, MIN_BANDWIDTH * viewport_width)


def _evaluate_kernels(grid: FloatArray, centers: FloatArray, bandwidths: FloatArray) -> FloatArray:
    """Return N normal densities (N × M) at M `grid` positions."""
    scales = (1 / bandwidths[:, None]).astype(np.float32)
    offsets = (grid - centers[:, None]).astype(np.float32) * scales
    # The cap at 7 standard deviations avoids subnormal products, which are slow.
    return np.exp(-0.5 * np.minimum(offsets**2, 49)) * (scales / (2 * np.pi) ** 0.5)
