"""The polylines that represent a model in a plot: contours, ellipses, boundaries and curves."""

from dataclasses import dataclass, field

import numpy as np
from contourpy import contour_generator

from engine.core.arrays import FloatArray
from engine.models.mixture import Mixture
from engine.models.model import NO_GROUP, Model
from engine.projection.projections import Plane, Projection, Simplex
from engine.projection.viewport import Viewport

# The number of points along each side of the contouring grid.
GRID_SIZE = 150
# The probability mass within each contour, of that in the viewport. Ellipses enclose 50% and 95%.
CONTOUR_MASSES = (0.15, 0.35, 0.55, 0.75, 0.9)
ELLIPSE_RADII = tuple(np.sqrt(-2 * np.log([0.5, 0.05])))


@dataclass(frozen=True, eq=False)
class Outlines:
    """Polylines, each P × 2 in the projection's coordinates."""

    centers: list[tuple[int, FloatArray]] = field(default_factory=list)  # (group number, point)
    contours: list[FloatArray] = field(default_factory=list)
    boundaries: list[FloatArray] = field(default_factory=list)
    curves: list[tuple[int, FloatArray]] = field(default_factory=list)  # (group number, polyline)

    @property
    def has_lines(self) -> bool:
        return bool(self.contours or self.boundaries or self.curves)


def compute_outlines(
    model: Model, projection: Projection, viewport: Viewport, has_boundaries: bool = True
) -> Outlines:
    groups = [group for group in model.component_groups if group != NO_GROUP]
    outlines = Outlines(centers=project_centers(model, projection))
    left, bottom, right, top = viewport
    if isinstance(projection, Simplex) and len(projection.vertices) == 2:
        curve_xs = np.linspace(left, right, 4 * GRID_SIZE + 2)[1:-1]
        densities = projection.compute_densities(model, np.column_stack([curve_xs, curve_xs]))
        if densities is not None:
            curves = [np.column_stack([curve_xs, density]) for density in densities]
            outlines.curves.extend(zip(groups, curves, strict=True))
            outlines.contours.append(np.column_stack([curve_xs, densities.sum(axis=0)]))
        return outlines

    xs, ys = np.linspace(left, right, GRID_SIZE), np.linspace(bottom, top, GRID_SIZE)
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    has_density = isinstance(model.components, Mixture)
    if isinstance(projection, Plane):
        moments = projection.estimate_moments(model)
        for group, (mean, covariance) in zip(groups, moments, strict=False):
            for radius in ELLIPSE_RADII:
                outlines.curves.append((group, compute_ellipse(mean, covariance, radius)))
    elif has_density:
        outlines.contours.extend(_compute_contours(model, projection, xs, ys, grid))
    is_measurement_plane = isinstance(projection, Plane) and projection.is_measurements
    if has_boundaries and projection.is_invertible and (is_measurement_plane or not has_density):
        outlines.boundaries.extend(_compute_boundaries(model, projection, xs, ys, grid))
    return outlines


def project_centers(model: Model, projection: Projection) -> list[tuple[int, FloatArray]]:
    """Return the group number and the projected center of each component."""
    groups = [group for group in model.component_groups if group != NO_GROUP]
    centers = projection.project_rows(model.compute_centers()[: len(groups)] * projection.total)
    return list(zip(groups, centers, strict=True))


def compute_ellipse(mean: FloatArray, covariance: FloatArray, radius: float) -> FloatArray:
    variances, eigenvectors = np.linalg.eigh(covariance)
    angles = np.linspace(0, 2 * np.pi, 73)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return mean + radius * (circle * np.sqrt(np.maximum(variances, 0))) @ eigenvectors.T


def _compute_contours(
    model: Model, simplex: Simplex, xs: FloatArray, ys: FloatArray, grid: FloatArray
) -> list[FloatArray]:
    is_inside = simplex.compute_corner_shares(grid).min(axis=1) > 1e-4
    densities = simplex.compute_densities(model, grid[is_inside])
    if densities is None or not is_inside.any():
        return []
    grid_densities = np.full(len(grid), np.nan)
    grid_densities[is_inside] = densities.sum(axis=0)
    descending_densities = np.sort(grid_densities[is_inside])[::-1]
    cumulative_mass = descending_densities.cumsum()
    level_masses = np.multiply(CONTOUR_MASSES, cumulative_mass[-1])
    levels = descending_densities[np.searchsorted(cumulative_mass, level_masses)]
    return trace_isolines(xs, ys, np.log(grid_densities), np.log(levels))


def _compute_boundaries(
    model: Model, projection: Projection, xs: FloatArray, ys: FloatArray, grid: FloatArray
) -> list[FloatArray]:
    probabilities = model.predict(projection.unproject_points(grid)).probabilities
    if probabilities.shape[1] < 2:
        return []
    probabilities = probabilities.T.reshape(-1, GRID_SIZE, GRID_SIZE)
    for _ in range(4):  # a box blur, alternately in x and y, removes aliasing from hard boundaries
        padded_grid = np.pad(probabilities, [(0, 0), (0, 0), (1, 1)], "edge")
        probabilities = (padded_grid[..., :-2] + probabilities + padded_grid[..., 2:]).mT
    second_probability, max_probability = np.partition(probabilities, -2, axis=0)[-2:]
    is_most_probable = probabilities == max_probability
    margins = probabilities - np.where(is_most_probable, second_probability, max_probability)
    return [
        line for margin in margins for line in trace_isolines(xs, ys, margin.ravel(), np.zeros(1))
    ]


def trace_isolines(
    xs: FloatArray, ys: FloatArray, grid_values: FloatArray, levels: FloatArray
) -> list[FloatArray]:
    zs = grid_values.reshape(GRID_SIZE, GRID_SIZE)
    generator = contour_generator(xs, ys, zs, line_type="Separate")
    return [np.asarray(line) for level in levels for line in generator.lines(level)]
