"""The projected rows of the main plot, computed outside the GUI thread to keep frames cheap."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import Block, take_rows
from engine.core.sample_weights import normalize_weights, take_weights
from engine.core.settings import Settings
from engine.core.table import Table
from engine.models.grouping import compute_group_means
from engine.models.model import FeatureSpace, Model
from engine.preprocessing.dataset import Dataset
from engine.projection import viewport
from engine.projection.diagram_matching import DiagramMatch, match_diagram
from engine.projection.discriminant import DiscriminantPlane
from engine.projection.markers import (
    can_project_means,
    project_group_means,
    project_means,
)
from engine.projection.projections import Plane, Projection, Simplex
from engine.projection.row_density import needs_row_density
from engine.projection.scatter import Axis, Scatter
from engine.projection.viewport import Viewport, compute_padded_viewport
from engine.selection.result import Result
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.state.point_colors import (
    PointCloud,
    color_points_by_column,
    color_points_by_group,
)
from gui.state.projection_selection import (
    create_projection,
    list_plot_kinds,
    select_axes,
    select_plot_kind,
)
from gui.state.view_options import PlotKind, ViewOptions

# Animation frames color a fixed sample, limited in both rows and cells.
MAX_ANIMATED_ROWS, MAX_ANIMATED_CELLS = 50_000, 1_000_000
# The frames of a search are computed on the GUI thread, from this many of those rows.
MAX_LIVE_ROWS, MAX_LIVE_CELLS = 2000, 50_000
# The initial viewport is zoomed in if the rows span less than this fraction of the triangle's side.
AUTO_ZOOM_THRESHOLD = 0.45
# With two parts, rows are drawn in a strip below the histogram. Relative to the histogram's height.
STRIP_HEIGHT = 0.12


@dataclass(frozen=True, eq=False)
class Scene:
    """The rows in a projection of the parts. Only the plot page shows `displayed_scene`.

    A report or another page that plots this scene therefore discloses no other column, such as
    a coordinate.
    """

    dataset: Dataset
    result: Result | None
    projection: Projection
    draw_order: IntArray  # dataset rows, shuffled so that no group is always drawn on top
    point_cloud: PointCloud  # in `draw_order`
    colors: tuple[str, ...]
    legend_entries: tuple[GroupStyle, ...]  # set when colored by a column
    view: ViewOptions
    kind: PlotKind  # of `displayed_scene`
    available_kinds: list[PlotKind]
    axes: tuple[Axis, ...] | None  # of `displayed_scene`, if its kind has a choice of axes
    scatter: Scatter | None = None  # if set, the points are its own, not those of `projection`
    _scatter_scene: Scene | None = None
    _encoded_samples: dict[int, tuple[FeatureSpace, Sequence[Block]]] = field(default_factory=dict)

    @classmethod
    def from_dataset(
        cls,
        table: Table,
        dataset: Dataset,
        settings: Settings,
        view: ViewOptions,
        labeled_result: LabeledResult | None,
    ) -> Self:
        result = labeled_result.result if labeled_result else None
        kinds = list_plot_kinds(table, dataset)
        kind = select_plot_kind(kinds, dataset, view, result)
        axes = select_axes(table, dataset, kind, view, result)
        projection = create_projection(dataset, settings, view, kind, axes, result)
        draw_order = np.random.default_rng(0).permutation(len(dataset.values))
        points = take_rows(compute_plot_points(projection, dataset.values), draw_order)
        colors = tuple(style.color for style in labeled_result.styles) if labeled_result else ()
        legend_entries: tuple[GroupStyle, ...] = ()
        cloud = PointCloud.from_gray_points(points)
        if view.color_column in [column.name for column in table.columns]:
            point_colors, marker_numbers, legend_entries = color_points_by_column(
                table.get_column(view.color_column), dataset.valid_rows
            )
            cloud = PointCloud(points, point_colors[draw_order], marker_numbers[draw_order])
        elif result:
            point_colors, marker_numbers = color_points_by_group(result.grouping.assignment, colors)
            cloud = PointCloud(points, point_colors[draw_order], marker_numbers[draw_order])
        scene = cls(
            dataset,
            result,
            projection,
            draw_order,
            cloud,
            colors,
            legend_entries,
            view,
            kind,
            kinds,
            axes,
        )
        is_map = kind == "map" or (kind == "columns" and view.has_equal_scales)
        if axes and (is_map or axes != scene._projected_axes):
            scatter = Scatter.from_axes(table, dataset, axes, is_map)
            cloud = replace(cloud, points=take_rows(scatter.points, draw_order))
            scene = replace(
                scene, _scatter_scene=replace(scene, point_cloud=cloud, scatter=scatter)
            )
        scene._fill_caches()
        scene.displayed_scene._fill_caches()
        return scene

    def _fill_caches(self) -> None:
        """Compute the cached properties here, outside the GUI thread."""
        self.initial_viewport, self.marker_points, self._can_project_means  # noqa: B018
        self.diagram_match, self.unplotted_row_count  # noqa: B018
        model = self.result.model if self.result else None
        if model and self.plane and self.has_contours and not needs_row_density(model):
            self.plane.estimate_moments(model)

    @property
    def displayed_scene(self) -> Scene:
        return self._scatter_scene or self

    @property
    def plane(self) -> Plane | None:
        return self.projection if isinstance(self.projection, Plane) and not self.scatter else None

    @property
    def _projected_axes(self) -> tuple[Axis, ...]:
        columns = self.plane.columns if self.plane else None
        return tuple((self.dataset.parts[index],) for index in columns or ())

    @property
    def is_triangle(self) -> bool:
        return not (self.scatter or self.plane or self.is_strip)

    @property
    def is_strip(self) -> bool:
        return not self.scatter and _is_strip(self.projection)

    @property
    def is_biplot(self) -> bool:
        return self.plane is not None and not (self.dataset.is_measurements or self.is_discriminant)

    @property
    def is_discriminant(self) -> bool:
        return isinstance(self.plane, DiscriminantPlane)

    @property
    def has_arrows(self) -> bool:
        return self.plane is not None and self.plane.columns is None and not self.is_discriminant

    @property
    def has_contours(self) -> bool:
        return not (self.scatter or self.is_biplot)  # in a biplot they would obscure the arrows

    @property
    def has_markers(self) -> bool:
        """False for a map, where a group's mean position may be far from all of its rows."""
        return not (self.scatter and self.scatter.is_map)

    @property
    def shows_markers(self) -> bool:
        return self.has_markers and "markers" not in self.view.hidden_layers

    @cached_property
    def diagram_match(self) -> DiagramMatch | None:
        """The standard diagram that the parts allow, whichever corners are selected."""
        return match_diagram(self.dataset.parts) if self.is_triangle else None

    @cached_property
    def diagram_corner_order(self) -> tuple[int, ...] | None:
        """The corner that shows each of the standard diagram's, or None if it is not shown."""
        if self.diagram_match and isinstance(self.projection, Simplex):
            return self.diagram_match.find_corner_order(self.projection.corners)
        return None

    @cached_property
    def unplotted_row_count(self) -> int:
        return int(np.isnan(self.point_cloud.points[:, 0]).sum())

    def compute_aspect(self, plot_viewport: Viewport) -> float | None:
        """Return the drawn length of a unit of y over that of x, or None if it is free."""
        if self.scatter:
            return self.scatter.compute_aspect(plot_viewport)
        return 1.0 if self.has_arrows else None

    @property
    def corners(self) -> tuple[tuple[str, ...], ...]:
        """The part names in each corner, in descending order of share."""
        assert isinstance(self.projection, Simplex)
        corners, size_order = self.projection.corners, np.argsort(-self.projection.mean_shares)
        names = self.dataset.parts
        return tuple(
            tuple(names[i] for i in size_order if corners[i] == corner) for corner in range(3)
        )

    def get_table_rows(self, points: IntArray) -> IntArray:
        return self.dataset.valid_rows[self.draw_order[points]]

    def find_table_rows(self, point_mask: BoolArray) -> IntArray:
        """Return the table rows of the points in `point_mask`, in ascending order."""
        row_mask = np.empty_like(point_mask)
        row_mask[self.draw_order] = point_mask
        return self.dataset.valid_rows.take(np.flatnonzero(row_mask))

    def compute_point_mask(self, table_rows: IntArray, row_count: int) -> BoolArray:
        """Return a mask of the points in `cloud` that correspond to `table_rows`."""
        row_mask = np.zeros(row_count, bool)
        row_mask[table_rows] = True
        return row_mask.take(self.dataset.valid_rows).take(self.draw_order)

    @cached_property
    def full_viewport(self) -> Viewport:
        if self.is_strip:
            return 0, -STRIP_HEIGHT, 1, 1
        if self.is_triangle:
            return viewport.FULL_TRIANGLE
        if self.unplotted_row_count == len(self.draw_order):
            return 0, 0, 1, 1
        bounds = compute_padded_viewport(self.point_cloud.points)
        aspect = self.compute_aspect(bounds)
        return viewport.limit_elongation(bounds, aspect) if aspect else bounds

    @cached_property
    def data_viewport(self) -> Viewport:
        if self.scatter or self.plane or self.unplotted_row_count == len(self.draw_order):
            return self.full_viewport
        if self.is_triangle:
            return viewport.fit_ternary_viewport(self.point_cloud.points)
        left, _bottom, right, _top = compute_padded_viewport(self.point_cloud.points)
        return max(left, 0), -STRIP_HEIGHT, min(right, 1), 1

    @cached_property
    def initial_viewport(self) -> Viewport:
        left, _bottom, right, _top = data_viewport = self.data_viewport
        # A standard diagram is recognized by its whole shape.
        is_zoomed = right - left < AUTO_ZOOM_THRESHOLD and self.diagram_corner_order is None
        return data_viewport if is_zoomed else self.full_viewport

    @cached_property
    def animated_rows(self) -> IntArray:
        """The dataset rows that an animation frame shows."""
        row_count = min(MAX_ANIMATED_ROWS, MAX_ANIMATED_CELLS // len(self.dataset.parts))
        return self.draw_order[:row_count]

    def get_point_weights(self, point_count: int) -> FloatArray | None:
        """Return the sample weights of the first `point_count` points, or None if unweighted."""
        weights = take_weights(self.dataset.sample_weights, self.draw_order[:point_count])
        return None if weights is None else normalize_weights(weights)

    @cached_property
    def marker_points(self) -> FloatArray:
        """G × 2: the means that the result's cards show; NaN for a group without rows."""
        if self.result is None:
            return np.empty((0, 2))
        grouping = self.result.grouping
        if self._can_project_means:
            return project_group_means(self.projection, self.dataset, grouping)
        points, groups = self.point_cloud.points, grouping.assignment.groups[self.draw_order]
        weights = self.get_point_weights(len(groups))
        return compute_group_means(points, groups, grouping.group_count + 1, True, weights)[1:]

    @cached_property
    def _can_project_means(self) -> bool:
        return not self.scatter and can_project_means(self.projection, self.dataset)

    def compute_marker_points(
        self, values: FloatArray, groups: IntArray, group_count: int, weights: FloatArray | None
    ) -> FloatArray:
        """Return `group_count` × 2 marker positions for other N × D `values` and their `groups`."""
        if not self._can_project_means:
            points = self.projection.project_rows(values)
            return compute_group_means(points, groups, group_count + 1, True, weights)[1:]
        means = compute_group_means(
            values, groups, group_count + 1, self.dataset.is_measurements, weights
        )
        return project_means(self.projection, means[1:])

    def encode_live_sample(self, model: Model) -> Sequence[Block]:
        if id(space := model.space) not in self._encoded_samples:
            row_count = min(MAX_LIVE_ROWS, MAX_LIVE_CELLS // len(self.dataset.parts))
            values = self.dataset.take_values(self.animated_rows[:row_count])
            self._encoded_samples[id(space)] = space, model.encode(values)
        return self._encoded_samples[id(space)][1]


def compute_plot_points(projection: Projection, values: FloatArray) -> FloatArray:
    points = projection.project_rows(values)
    if _is_strip(projection):
        points[:, 1] = -STRIP_HEIGHT * np.random.default_rng(0).uniform(0.15, 0.85, len(points))
    return points


def _is_strip(projection: Projection) -> bool:
    return isinstance(projection, Simplex) and len(projection.corners) == 2
