"""The kinds of plot that a table offers, and the projection that the view options select."""

from dataclasses import replace

import numpy as np

from engine.clustering.mixture_setup import compute_sqrt_shares
from engine.clustering.seeding import create_initial_partitions
from engine.core.arrays import FloatArray, IntArray
from engine.core.settings import Settings
from engine.core.table import Table
from engine.models.coordinates import MeasurementCoordinates
from engine.preprocessing.dataset import Dataset
from engine.projection.corners import optimize_corners
from engine.projection.diagram_matching import match_diagram
from engine.projection.discriminant import DiscriminantPlane
from engine.projection.geography import find_coordinate_columns
from engine.projection.projections import Plane, Projection, Simplex, sample_projection_rows
from engine.projection.scatter import Axis, is_valid_axis
from engine.selection.result import Result
from engine.summaries.log_ratios import rank_log_ratios
from gui.state.view_options import PlotKind, ViewOptions

CORNER_SAMPLE_SIZE, PROVISIONAL_GROUP_COUNT = 4000, 5
# With more parts, a corner can be a sum of too many names to read, so the default is a plane.
MAX_TRIANGLE_PARTS = 5


def list_numeric_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.numbers is not None]


def list_plot_kinds(table: Table, dataset: Dataset) -> list[PlotKind]:
    kinds: list[PlotKind] = ["triangle", "biplot", "ratios"]
    if dataset.is_measurements:
        kinds = ["biplot"]
    elif len(dataset.parts) == 2:
        kinds = ["triangle"]
    if len(dataset.parts) > 3:
        kinds.insert(0, "groups")
    if len(list_numeric_columns(table)) > 2:
        kinds.append("columns")
    if find_coordinate_columns(table, dataset.parts):
        kinds.append("map")
    return kinds


def select_plot_kind(
    kinds: list[PlotKind], dataset: Dataset, view: ViewOptions, result: Result | None
) -> PlotKind:
    return (
        view.kind if view.kind and view.kind in kinds else _get_default_kind(dataset, view, result)
    )


def select_axes(
    table: Table, dataset: Dataset, kind: PlotKind, view: ViewOptions, result: Result | None
) -> tuple[Axis, ...] | None:
    """Return the x and y axes of a plot of this `kind`, or None if it has no choice of axes."""
    if kind in ("groups", "triangle", "biplot"):
        return None
    if view.axes and all(is_valid_axis(table, dataset, axis) for axis in view.axes):
        return view.axes
    if kind == "ratios":
        return _select_ratios(dataset, result)
    names = find_coordinate_columns(table, dataset.parts) if kind == "map" else None
    # A remainder is a part that is no column.
    numeric_names = dict.fromkeys(
        [*filter(table.has_column, dataset.parts), *list_numeric_columns(table)]
    )
    return tuple((name,) for name in names or list(numeric_names)[:2])


def create_projection(
    dataset: Dataset,
    settings: Settings,
    view: ViewOptions,
    kind: PlotKind,
    axes: tuple[Axis, ...] | None,
    result: Result | None,
) -> Projection:
    """Return a projection of the parts alone, which can also show a model and other rows."""
    parts = dataset.parts
    if (
        dataset.is_measurements
        and kind == "columns"
        and axes
        and all(axis[0] in parts for axis in axes)
    ):
        return Plane.from_columns(dataset, *(parts.index(axis[0]) for axis in axes))
    if axes:
        kind = _get_default_kind(dataset, view, result)
    if kind == "groups":
        return _create_discriminant_plane(dataset, result)
    if dataset.is_measurements:
        if len(parts) <= 2:
            return Plane.from_columns(dataset, 0, len(parts) - 1)
        return Plane.from_pca(dataset, settings.standardize)
    if kind == "biplot":
        return Plane.from_log_ratios(dataset)
    return _create_simplex(dataset, view, result)


def _get_default_kind(dataset: Dataset, view: ViewOptions, result: Result | None) -> PlotKind:
    if len(dataset.parts) <= MAX_TRIANGLE_PARTS or view.corners is not None:
        return "biplot" if dataset.is_measurements else "triangle"
    if not dataset.is_measurements and (match := match_diagram(dataset.parts)) and match.is_default:
        return "triangle"
    return "biplot" if result and result.model.group_count == 1 else "groups"


def _select_ratios(dataset: Dataset, result: Result | None) -> tuple[Axis, ...]:
    """Return the two ratios that best separate the groups, or else ratios of the first parts."""
    first, second, third = dataset.parts[:3]
    ratios: list[Axis] = [(first, second), (third, second)]
    if result:
        names = result.grouping.parts
        ratios[:0] = [
            (names[ratio.numerator_index], names[ratio.denominator_index])
            for ratio in rank_log_ratios(result.grouping)
        ]
    x_ratio, *other_ratios = (ratio for ratio in ratios if set(ratio) <= set(dataset.parts))
    return x_ratio, next(ratio for ratio in other_ratios if set(ratio) != set(x_ratio))


def _create_simplex(dataset: Dataset, view: ViewOptions, result: Result | None) -> Simplex:
    parts, match = dataset.parts, match_diagram(dataset.parts)
    simplex = Simplex.from_dataset(dataset, np.arange(len(parts)))
    corner_by_part = {
        part: corner for corner, names in enumerate(view.corners or ()) for part in names
    }
    corners = np.array([corner_by_part.get(part, -1) for part in parts])
    if match and match.is_default and view.corners is None:
        corners = match.corners
    if not set(corners) >= {0, 1, 2}:
        corners = _optimize_corners(simplex, dataset, result)
    factors = match.factors if match and match.find_corner_order(corners) else None
    return replace(simplex, corners=corners, factors=factors)


def _optimize_corners(simplex: Simplex, dataset: Dataset, result: Result | None) -> IntArray:
    rows = dataset.sample_rows(CORNER_SAMPLE_SIZE, 0)
    shares = simplex.impute_shares(dataset.take_values(rows))
    if result and result.model.group_count > 1:
        return optimize_corners(shares, result.grouping.assignment.probabilities[rows])
    return optimize_corners(shares, _partition_rows(np.sqrt(shares)))


def _create_discriminant_plane(dataset: Dataset, result: Result | None) -> DiscriminantPlane:
    rows = sample_projection_rows(dataset)
    values = dataset.take_values(rows)
    if result:
        probabilities = result.grouping.assignment.probabilities[rows]
    elif dataset.is_measurements:
        space = MeasurementCoordinates.from_values(values, standardize=True)
        probabilities = _partition_rows(space.compute_points(values))
    else:
        probabilities = _partition_rows(compute_sqrt_shares(values))
    return DiscriminantPlane.from_groups(values, probabilities, dataset.is_measurements)


def _partition_rows(points: FloatArray) -> FloatArray:
    """Return N × G memberships from an approximate k-means, which captures the main variation."""
    group_count, rng = min(PROVISIONAL_GROUP_COUNT, len(points)), np.random.default_rng(0)
    return create_initial_partitions(points, group_count, 1, rng, "kmeans")[0].T
