"""What one frame of the fit's animation shows, in a Scene's coordinates, and its interpolation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.sample_weights import apply_weights
from engine.models.mixture import Mixture
from engine.models.model import NO_GROUP, Assignment, Model
from engine.projection.outlines import Outlines
from engine.projection.projections import sample_components
from engine.projection.regions import compute_region
from engine.projection.replay import Replay
from engine.projection.row_density import needs_row_density
from engine.projection.timeline import Keyframe
from gui.state.point_colors import (
    PointCloud,
    color_points_by_group,
    interpolate_colors,
)
from gui.state.scene import Scene
from gui.state.scene_outlines import compute_model_lines, outline_result

# The points from which a region is estimated. A search's frames are computed on the GUI thread.
REGION_SAMPLE_SIZE, LIVE_REGION_SAMPLE_SIZE = 3000, 300
# With more parts, those samples shrink in proportion, down to this fraction.
FULL_SAMPLE_PART_COUNT, MIN_SAMPLE_SCALE = 100, 0.1
# With more parts, the boundaries between clusters take too long to compute for every frame.
MAX_BOUNDARY_PARTS = 3

# A group number, and N × 2 plotted points with their N weights.
type _WeightedPoints = tuple[int, FloatArray, FloatArray]


@dataclass(frozen=True, eq=False)
class AnimationFrame:
    cloud: PointCloud
    outlines: Outlines = field(default_factory=Outlines)
    # A group number and the nested polygons of `compute_region`, by the index of a component.
    regions: dict[int, tuple[int, FloatArray]] = field(default_factory=dict)
    region_opacity: float = 0.0  # of `regions`, and of the centers' trails
    line_opacity: float = 1.0  # of `outlines`, except their centers
    center_opacity: float = 1.0

    @classmethod
    def from_gray_rows(cls, scene: Scene) -> Self:
        """The rows keep their colors if those are a column's."""
        cloud = scene.point_cloud.take_points(slice(len(scene.animated_rows)))
        if not scene.legend_entries:
            cloud = PointCloud.from_gray_points(cloud.points)
        return cls(cloud)

    def interpolate_to(self, target: AnimationFrame, fraction: float) -> AnimationFrame:
        """Move what both frames have by `fraction` of the way, and fade what only one has."""
        nearest = target if fraction >= 0.5 else self
        colors = interpolate_colors(self.cloud.colors, target.cloud.colors, fraction)

        def interpolate(start: FloatArray | None, end: FloatArray) -> FloatArray:
            if start is None or start.shape != end.shape:
                return end
            return start + fraction * (end - start)

        def compute_opacity(is_in_start: bool, is_in_target: bool) -> float:
            return is_in_start + fraction * (is_in_target - is_in_start)

        start_centers, start_curves = dict(self.outlines.centers), dict(self.outlines.curves)
        lines = target.outlines
        if self.outlines.has_lines and target.outlines.has_lines:
            lines = nearest.outlines
        if len(start_curves) == len(self.outlines.curves) == len(target.outlines.curves) > 0:
            curves = [(g, interpolate(start_curves.get(g), c)) for g, c in target.outlines.curves]
            lines = replace(lines, curves=curves)
        centers = [(g, interpolate(start_centers.get(g), c)) for g, c in target.outlines.centers]
        regions = {}
        for index, (group, polygons) in target.regions.items():
            # A new region grows from its center.
            point = np.broadcast_to(polygons[0].mean(axis=0), polygons.shape)
            regions[index] = group, interpolate(self.regions.get(index, (0, point))[1], polygons)
        return AnimationFrame(
            replace(nearest.cloud, colors=colors),
            replace(lines, centers=centers),
            regions,
            self.region_opacity + fraction * (target.region_opacity - self.region_opacity),
            compute_opacity(self.outlines.has_lines, target.outlines.has_lines),
            compute_opacity(bool(start_centers), bool(centers)),
        )


def iterate_frames(
    scene: Scene, replay: Replay, keyframes: Sequence[Keyframe]
) -> Iterator[AnimationFrame]:
    """Yield the frame of each of `keyframes`. The last is the picture of `scene.result`."""
    gray_frame = AnimationFrame.from_gray_rows(scene)
    blocks = replay.steps[-1].model.encode(scene.dataset.take_values(scene.animated_rows))

    @lru_cache(maxsize=3)
    def predict_rows(iteration: int) -> Assignment:
        return replay.steps[iteration].model.predict_encoded(blocks)

    yield gray_frame
    frame, previous_iteration = gray_frame, None
    for keyframe in keyframes[1:]:
        iteration, model = keyframe.iteration, keyframe.step.model
        if iteration != previous_iteration:
            # An M-step uses the previous responsibilities. A cut of a tree, or the result, its own.
            is_own = keyframe.color_iteration == iteration
            source = predict_rows(iteration if is_own else max(iteration - 1, 0))
            point_sets = _sample_densities(scene, model, REGION_SAMPLE_SIZE)
            if not (point_sets or iteration):
                point_sets = _locate_start(scene, model, replay.start_rows, source)
            frame = _create_frame(scene, gray_frame.cloud, model, source, point_sets)
        previous_iteration = iteration
        if keyframe is keyframes[-1]:  # the regions fade as they reach their last positions
            cloud = scene.point_cloud.take_points(slice(len(scene.animated_rows)))
            yield AnimationFrame(
                cloud, outline_result(scene, scene.initial_viewport), frame.regions
            )
        elif keyframe.color_iteration is None or scene.legend_entries:
            yield frame
        else:
            colors = color_points_by_group(predict_rows(keyframe.color_iteration), scene.colors)
            yield replace(frame, cloud=PointCloud(frame.cloud.points, *colors))


def create_live_frame(scene: Scene, model: Model) -> AnimationFrame:
    """Return gray rows under the shapes of `model`, which is one of many that a search tries."""
    assignment = model.predict_encoded(scene.encode_live_sample(model))
    point_sets = _sample_densities(scene, model, LIVE_REGION_SAMPLE_SIZE)
    cloud = AnimationFrame.from_gray_rows(scene).cloud
    return _create_frame(scene, cloud, model, assignment, point_sets)


def _create_frame(
    scene: Scene,
    cloud: PointCloud,
    model: Model,
    assignment: Assignment,
    point_sets: list[_WeightedPoints],
) -> AnimationFrame:
    """Outline `point_sets` or, if there are none, the first rows as `assignment` weights them."""
    groups = assignment.groups
    points, weights = cloud.points[: len(groups)], scene.get_point_weights(len(groups))
    if not point_sets:
        memberships = apply_weights(assignment.probabilities.T * (groups != NO_GROUP), weights)
        point_sets = [(group, points, row) for group, row in enumerate(memberships, 1)]
    centers = _compute_centers(point_sets) if scene.shows_markers else []
    outlines, regions = Outlines(), {}
    if METHODS[model.method].is_hierarchical:  # its clusters have no density and do not move
        return AnimationFrame(cloud, Outlines(centers))
    is_mixture = isinstance(model.components, Mixture)
    if scene.is_strip or (not is_mixture and len(model.parts) <= MAX_BOUNDARY_PARTS):
        outlines = compute_model_lines(
            scene, scene.initial_viewport, model, points, groups, weights
        )
        outlines = replace(outlines, contours=[])
    elif is_mixture and scene.has_markers and "contours" not in scene.view.hidden_layers:
        for index, (group, set_points, set_weights) in enumerate(point_sets):
            # Most rows have a negligible weight in any one group.
            is_kept = _is_plotted(set_points) & (set_weights > 1e-4 * set_weights.max())
            if len(kept := np.flatnonzero(is_kept)[:REGION_SAMPLE_SIZE]):
                polygons = compute_region(set_points[kept], set_weights[kept], scene.is_triangle)
                regions[index] = group, polygons
    opacity = 0.0 if scene.is_strip else 1.0  # a strip's centers have no path to draw
    return AnimationFrame(cloud, replace(outlines, centers=centers), regions, opacity)


def _is_plotted(points: FloatArray) -> BoolArray:
    return np.isfinite(points[:, 0] + points[:, 1])


def _compute_centers(point_sets: Sequence[_WeightedPoints]) -> list[tuple[int, FloatArray]]:
    """Return the weighted mean point of each group that has any weight."""
    sums: dict[int, FloatArray] = {}
    for group, points, weights in point_sets:
        if not (is_plotted := _is_plotted(points)).all():
            points, weights = points[is_plotted], weights[is_plotted]
        sums[group] = sums.get(group, 0) + np.append(weights @ points, weights.sum())
    return [(group, total[:2] / total[2]) for group, total in sorted(sums.items()) if total[2] > 0]


def _sample_densities(scene: Scene, model: Model, sample_size: int) -> list[_WeightedPoints]:
    """Return a sample of each component, or none if `scene` does not draw the model's density."""
    mixture, projection = model.components, scene.projection
    if not (isinstance(mixture, Mixture) and scene.has_contours) or needs_row_density(model):
        return []
    scale = np.clip(FULL_SAMPLE_PART_COUNT / len(model.parts), MIN_SAMPLE_SCALE, 1)
    sample_size = int(sample_size * scale)
    return [
        (
            model.component_groups[index],
            projection.project_rows(rows * projection.total),
            np.full(sample_size, mixture.weights[index]),
        )
        for index, rows in enumerate(sample_components(model, mixture, sample_size))
    ]


def _locate_start(
    scene: Scene, model: Model, start_rows: IntArray | None, assignment: Assignment
) -> list[_WeightedPoints]:
    """Return the rows that each starting component was estimated from, or its nearest row."""
    if start_rows is not None:
        point_indices = np.empty_like(scene.draw_order)
        point_indices[scene.draw_order] = np.arange(len(point_indices))
        groups = np.array(model.component_groups[: len(start_rows)])
        indices = [point_indices[start_rows[groups == g].ravel()] for g in np.unique(groups)]
        return [
            (group, scene.point_cloud.points[group_indices], np.ones(len(group_indices)))
            for group, group_indices in enumerate(indices, 1)
        ]
    if isinstance(model.components, Mixture) or METHODS[model.method].is_hierarchical:
        return []
    # These methods start from rows. An outlier score is the distance from the nearest center.
    order = np.argsort(assignment.outlier_scores)
    order = order[_is_plotted(scene.point_cloud.points[order])]
    groups, first_indices = np.unique(assignment.groups[order], return_index=True)
    points = scene.point_cloud.points[order[first_indices]]
    return [
        (int(group), point[None], np.ones(1)) for group, point in zip(groups, points, strict=True)
    ]
