"""The markers and outlines of a Scene's plots."""

from functools import cache

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from engine.clustering.registry import METHODS
from engine.core.settings import Settings
from engine.projection.corners import VERTICES
from engine.projection.outlines import CONTOUR_MASSES
from engine.selection.analysis import run_analysis
from gui.figures.scene_plots import plot_result, plot_rows
from gui.state.labeled_result import LabeledResult
from gui.state.scene import Scene
from gui.state.view_options import ViewOptions
from gui.widgets.painting import create_polygon
from tests.tables import create_table

PART_NAMES = list("abcde")


@cache
def fit_counts(method, part_count=5, has_zeros=False, data_kind="auto"):
    """Fit three skewed groups, whose arithmetic and geometric means differ."""
    rng = np.random.default_rng(0)
    log_means = np.repeat(3 * np.eye(3, part_count), [200, 150, 100], axis=0)
    values = np.ceil(30 * np.exp(log_means + rng.normal(0, 0.6, log_means.shape)))
    if has_zeros:
        values[:, 2:] *= rng.random((len(values), part_count - 2)) > 0.5
    settings = Settings(method=method, group_count=3, data_kind=data_kind)
    return run_analysis(create_table(values, PART_NAMES[:part_count]), settings)


def create_scene(result, **view_options):
    view, labeled_result = ViewOptions(**view_options), LabeledResult.from_result(result)
    return Scene.from_dataset(result.table, result.dataset, result.settings, view, labeled_result)


def get_markers(plot):
    groups, points = zip(*plot.outlines.centers, strict=True)
    assert groups == tuple(range(1, len(groups) + 1))
    return np.array(points)


def get_result_markers(scene):
    return get_markers(plot_result(scene, scene.full_viewport))


@pytest.mark.parametrize("is_merged", [False, True])
@pytest.mark.parametrize("method", [name for name in METHODS if not METHODS[name].is_supervised])
def test_triangle_has_one_marker_at_each_cards_mean(method, is_merged):
    result = fit_counts(method).merge_groups([2, 3]) if is_merged else fit_counts(method)
    scene = create_scene(result, corners=(("a", "d"), ("b",), ("c",)))
    corner_means = result.grouping.means[1:] @ [*np.eye(3), [1, 0, 0], [0, 0, 0]]
    expected = corner_means @ VERTICES / corner_means.sum(axis=1, keepdims=True)
    assert get_result_markers(scene) == pytest.approx(expected)
    comparison_plot = plot_rows(scene, result.dataset.values, result.model, show_outlines=True)
    assert get_markers(comparison_plot) == pytest.approx(expected)


def test_strip_markers_are_at_the_mean_share_of_the_first_part():
    result = fit_counts("boxcox", part_count=2)
    markers = get_result_markers(create_scene(result))
    assert markers[:, 0] == pytest.approx(result.grouping.means[1:, 0])


def test_measurement_markers_are_at_the_means_of_the_two_columns():
    result = fit_counts("kmedoids", data_kind="measurements")
    markers = get_result_markers(create_scene(result, kind="columns", axes=(("c",), ("a",))))
    assert markers == pytest.approx(result.grouping.means[1:, [2, 0]])


@pytest.mark.parametrize("method", ["dirichlet", "boxcox"])
def test_biplot_markers_are_at_the_log_ratios_of_the_cards_means(method):
    scene = create_scene(result := fit_counts(method), kind="biplot")
    log_shares = np.log(result.dataset.values / result.dataset.values.sum(axis=1, keepdims=True))
    offsets = np.log(result.grouping.means[1:]) - log_shares.mean(axis=0)
    expected = offsets @ scene.projection.loadings
    assert get_result_markers(scene) == pytest.approx(expected, abs=1e-3)


def test_biplot_markers_of_rows_with_zeros_are_at_the_means_of_their_points():
    scene = create_scene(result := fit_counts("boxcox", has_zeros=True), kind="biplot")
    points, groups = scene.point_cloud.points, result.grouping.groups[scene.draw_order]
    expected = np.array([points[groups == group].mean(axis=0) for group in (1, 2, 3)])
    assert get_result_markers(scene) == pytest.approx(expected)


@pytest.mark.parametrize("has_zeros", [False, True])
def test_box_cox_contours_hold_their_stated_shares_of_the_rows(has_zeros):
    scene = create_scene(fit_counts("boxcox", has_zeros=has_zeros))
    # The margin lets every contour close.
    plot = plot_result(scene, (-0.2, -0.2, 1.2, 1.1))
    polygons = [create_polygon(1e4 * contour) for contour in plot.outlines.contours]
    depths = np.array(
        [
            sum(polygon.containsPoint(point, Qt.FillRule.OddEvenFill) for polygon in polygons)
            for point in [QPointF(x, y) for x, y in 1e4 * plot.point_cloud.points]
        ]
    )
    enclosed_shares = [(depths >= depth).mean() for depth in range(5, 0, -1)]
    assert enclosed_shares == pytest.approx(CONTOUR_MASSES, abs=0.04)


def test_box_cox_curves_have_the_area_and_mean_of_their_groups():
    scene = create_scene(result := fit_counts("boxcox", part_count=2))
    outlines = plot_result(scene, scene.full_viewport).outlines
    total_area = outlines.contours[0][:, 1].sum()
    assert len(outlines.curves) == 3
    for group, curve in outlines.curves:
        xs, ys = curve.T
        share_of_rows = result.grouping.group_sizes[group] / result.grouping.group_sizes[1:].sum()
        assert ys.sum() / total_area == pytest.approx(share_of_rows, abs=0.02)
        assert xs @ ys / ys.sum() == pytest.approx(result.grouping.means[group, 0], abs=0.01)
