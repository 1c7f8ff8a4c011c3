"""The figures that show a Scene: its result, one iteration, or other rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from engine.clustering.events import Step
from engine.core.arrays import FloatArray
from engine.core.row_operations import subsample_rows
from engine.core.sample_weights import normalize_weights, take_weights
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP, Assignment, Model
from engine.projection.outlines import Outlines
from engine.projection.projections import Plane
from engine.projection.scatter import Axis, Scale
from engine.projection.viewport import Viewport
from engine.summaries.part_names import shorten_name, strip_common_prefix
from gui.figures import ternary
from gui.figures.axes import (
    MAX_NAME_LENGTH,
    Axes,
    TickLocator,
    compute_latitude_ticks,
    compute_log_ticks,
    compute_longitude_ticks,
    compute_percent_ticks,
    compute_ticks,
)
from gui.figures.diagram_overlay import DiagramOverlay
from gui.figures.plane_axes import create_plane_axes
from gui.figures.projection_plot import ProjectionPlot, StackedHistogram
from gui.figures.regions import RegionLayer
from gui.state.animation_frames import AnimationFrame, create_live_frame
from gui.state.point_colors import PointCloud, color_points_by_group
from gui.state.scene import STRIP_HEIGHT, Scene, compute_plot_points
from gui.state.scene_outlines import compute_model_lines, outline_result, with_markers
from gui.state.theme import NO_GROUP_COLOR

MAX_ANIMATED_MARKERS = 1200
MAX_ARROWS = 12
_TICK_LOCATORS: dict[Scale, TickLocator] = {
    "linear": compute_ticks,
    "log10": compute_log_ticks,
    "longitude": compute_longitude_ticks,
    "latitude": compute_latitude_ticks,
}


def plot_result(scene: Scene, viewport: Viewport) -> ProjectionPlot:
    """Plot every row, with its final group."""
    outlines, weights = (
        outline_result(scene, viewport),
        scene.get_point_weights(len(scene.draw_order)),
    )
    return _create_plot(scene, viewport, scene.point_cloud, outlines, weights)


def plot_animation(
    scene: Scene,
    viewport: Viewport,
    frames: Sequence[AnimationFrame],
    position: int,
    fraction: float = 1,
) -> ProjectionPlot:
    """Plot the frame that is `fraction` of the way to `frames[position]` from the one before.

    If that frame has not been computed yet, plot gray rows.
    """
    if position >= len(frames):
        return _plot_frame(scene, viewport, AnimationFrame.from_gray_rows(scene))
    frame = frames[position]
    if fraction < 1:
        frame = frames[position - 1].interpolate_to(frame, fraction)
    trails: dict[int, list[FloatArray]] = {}
    for trail_frame in (*frames[:position], frame):
        for group, center in trail_frame.outlines.centers:
            trails.setdefault(group, []).append(center)
    return _plot_frame(scene, viewport, frame, [*map(np.array, trails.values())])


def plot_search_step(scene: Scene, viewport: Viewport, step: Step) -> ProjectionPlot:
    """Plot `step` in gray, since the groups and their colors are not known until the end."""
    plot = _plot_frame(scene, viewport, create_live_frame(scene, step.model))
    return replace(plot, colors=(NO_GROUP_COLOR,) * step.model.group_count, has_open_centers=True)


def _plot_frame(
    scene: Scene, viewport: Viewport, frame: AnimationFrame, trails: Sequence[FloatArray] = ()
) -> ProjectionPlot:
    weights = scene.get_point_weights(len(frame.cloud.points)) if scene.is_strip else None
    layer = RegionLayer([*frame.regions.values()], trails, frame.region_opacity)
    return replace(
        _create_plot(scene, viewport, frame.cloud, frame.outlines, weights),
        region_layer=layer if layer.opacity else None,
        line_opacity=frame.line_opacity,
        center_opacity=frame.center_opacity,
        label_obstacles=[*enumerate(scene.marker_points, 1)] if scene.shows_markers else [],
        max_markers=MAX_ANIMATED_MARKERS,
    )


def plot_rows(
    scene: Scene,
    values: FloatArray,
    model: Model,
    show_outlines: bool = False,
    weights: FloatArray | None = None,
) -> ProjectionPlot:
    """Plot N × D `values` in the scene's projection, colored by `model`."""
    assignment, outlines = model.predict(values), Outlines()
    points, groups = compute_plot_points(scene.projection, values), assignment.groups
    if show_outlines:
        markers = scene.compute_marker_points(values, groups, model.group_count, weights)
        lines = compute_model_lines(scene, scene.initial_viewport, model, points, groups, weights)
        outlines = with_markers(lines, scene, markers)
    return _plot_assignment(scene, points, assignment, outlines, weights)


def plot_assigned_rows(scene: Scene, grouping: Grouping, max_rows: int) -> ProjectionPlot:
    """Plot up to `max_rows` rows of a new table, with their predicted groups."""
    rows = subsample_rows(np.arange(len(grouping.valid_rows)), max_rows)
    assignment = grouping.assignment
    values = grouping.values[rows][:, [grouping.parts.index(i) for i in scene.dataset.parts]]
    subset = replace(
        assignment, groups=assignment.groups[rows], probabilities=assignment.probabilities[rows]
    )
    points = compute_plot_points(scene.projection, values)
    outlines = outline_result(scene, scene.initial_viewport)
    return _plot_assignment(
        scene, points, subset, outlines, take_weights(grouping.sample_weights, rows)
    )


def _plot_assignment(
    scene: Scene,
    points: FloatArray,
    assignment: Assignment,
    outlines: Outlines,
    weights: FloatArray | None,
) -> ProjectionPlot:
    cloud = PointCloud(points, *color_points_by_group(assignment, scene.colors))
    plot = _create_plot(scene, scene.initial_viewport, cloud, outlines, weights, is_by_group=True)
    return replace(plot, has_open_centers=True)


def _create_plot(
    scene: Scene,
    viewport: Viewport,
    cloud: PointCloud,
    outlines: Outlines,
    weights: FloatArray | None,
    is_by_group: bool = False,
) -> ProjectionPlot:
    """If `is_by_group`, `cloud` has the groups' colors even if `scene` has a column's."""
    names = strip_common_prefix(scene.dataset.parts)
    legend_entries = () if is_by_group else scene.legend_entries
    create_plot = partial(
        ProjectionPlot,
        point_cloud=cloud,
        outlines=outlines,
        colors=scene.colors,
        legend_entries=legend_entries,
        is_colored_by_column=bool(legend_entries),
        has_labels="labels" not in scene.view.hidden_layers,
    )
    if scene.is_triangle:
        corners = tuple(tuple(names[part] for part in corner) for corner in scene.corners)
        match, order = scene.diagram_match, scene.diagram_corner_order
        if match is None or order is None:
            return create_plot(ternary.TernaryAxes(viewport, corners))
        overlay = DiagramOverlay(match.diagram, order) if scene.view.has_overlay else None
        ternary_axes = ternary.TernaryAxes(
            viewport, corners, is_clockwise=match.diagram.is_clockwise
        )
        return create_plot(ternary_axes, overlay=overlay)
    if scene.is_strip:
        first_name, second_name = (shorten_name(name, MAX_NAME_LENGTH) for name in names.values())
        template = _("Share of {first} (the rest is {second})")
        label = template.format(first=first_name, second=second_name)
        axes = Axes(viewport, label, _("Share of rows"), compute_percent_ticks, None)
        return _with_histogram(create_plot(axes), weights)
    aspect = scene.compute_aspect(viewport)
    if scatter := scene.scatter:
        x_label, y_label = (_format_axis_label(axis, names) for axis in scatter.axes)
        x_locator, y_locator = (_TICK_LOCATORS[scale] for scale in scatter.scales)
        return create_plot(Axes(viewport, x_label, y_label, x_locator, y_locator, aspect=aspect))
    assert scene.plane is not None
    axes = create_plane_axes(scene.plane, scene.dataset.parts, viewport, aspect)
    return create_plot(axes, arrows=_compute_arrows(scene, scene.plane))


def _format_axis_label(axis: Axis, part_names: Mapping[str, str]) -> str:
    names = [shorten_name(part_names.get(name, name), MAX_NAME_LENGTH) for name in axis]
    return _("{ratio} (log scale)").format(ratio=" / ".join(names)) if names[1:] else names[0]


def _compute_arrows(scene: Scene, plane: Plane) -> tuple[tuple[str, FloatArray], ...]:
    if not scene.has_arrows or "arrows" in scene.view.hidden_layers:
        return ()
    tips = plane.loadings
    longest_indices = np.argsort(-np.hypot(*tips.T))[:MAX_ARROWS]
    left, bottom, right, top = scene.full_viewport
    limits = np.where(tips > 0, [right, top], [left, bottom])
    scale = 0.8 / np.abs(tips / limits).max()
    names = list(strip_common_prefix(scene.dataset.parts).values())
    return tuple(
        (shorten_name(names[i], MAX_NAME_LENGTH), scale * tips[i]) for i in longest_indices
    )


def _with_histogram(strip_plot: ProjectionPlot, weights: FloatArray | None) -> ProjectionPlot:
    """Add a histogram of the visible rows, and scale it and the curves to fit a height of 1."""
    left, _bottom, right, _top = strip_plot.axes.viewport
    shares, marker_numbers = (
        strip_plot.point_cloud.points[:, 0],
        strip_plot.point_cloud.marker_numbers,
    )
    is_inside = (shares >= left) & (shares <= right)
    bin_count = int(np.clip(1.5 * np.sqrt(is_inside.sum()), 8, 50))
    bin_indices = np.minimum(
        ((shares[is_inside] - left) / (right - left) * bin_count).astype(np.intp), bin_count - 1
    )
    layer_count = int(marker_numbers.max()) + 1
    weights = None if weights is None else normalize_weights(weights)[is_inside]
    counts = np.bincount(
        marker_numbers[is_inside] * bin_count + bin_indices, weights, layer_count * bin_count
    )
    density = counts.reshape(layer_count, bin_count) / len(shares) * bin_count / (right - left)
    scale = np.array([1, 0.8 / max(density.sum(axis=0).max(), 1e-9)])
    legend_colors = {style.number: style.color for style in strip_plot.legend_entries}
    if strip_plot.point_cloud.is_gray:
        legend_colors = {1: NO_GROUP_COLOR}
    colors = tuple(
        legend_colors.get(layer) or strip_plot.get_color(layer)
        for layer in range(NO_GROUP, layer_count)
    )
    outlines = Outlines(
        centers=[
            (group, np.array([center[0], -STRIP_HEIGHT / 2]))
            for group, center in strip_plot.outlines.centers
        ],
        contours=[points * scale for points in strip_plot.outlines.contours],
        curves=[(group, points * scale) for group, points in strip_plot.outlines.curves],
    )
    histogram = StackedHistogram(
        np.linspace(left, right, bin_count + 1), density * scale[1], colors
    )
    return replace(strip_plot, outlines=outlines, histogram=histogram)
