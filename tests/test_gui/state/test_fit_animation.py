"""The animation of a fit in the window: its frames, captions, curve and controls."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.projection.corners import VERTICES
from engine.projection.regions import REGION_MASSES, compute_region
from engine.projection.replay import replay_fit
from engine.projection.timeline import Keyframe, TimelineOptions, create_timeline
from gui.figures.convergence import ProgressPlot
from gui.figures.scene_plots import plot_animation, plot_result
from gui.state.animation_frames import iterate_frames
from gui.state.data_source import DataSource
from gui.state.examples import CLASSIC_EXAMPLE
from gui.state.point_colors import GRAY_RGB, interpolate_colors
from gui.widgets.painting import create_polygon
from tests.test_gui.figures.test_scene_plots import create_scene, fit_counts, get_markers


@pytest.fixture
def playing_page(driver, monkeypatch):
    """The plot page at the moment when a result arrives."""
    monkeypatch.setattr(driver.document, "evaluate_result", lambda: None)  # slow, and unrelated
    settings = Settings(method="dirichlet", group_count=3)
    driver.document.open_source(DataSource(CLASSIC_EXAMPLE.path), settings)
    driver.wait_until(lambda: driver.document.result)
    return driver.window.workspace.plot_page


def compute_frames(scene):
    replay = replay_fit(scene.result, ignore_progress)
    keyframes = create_timeline(replay, scene.result, TimelineOptions(), ignore_progress)
    return keyframes, list(iterate_frames(scene, replay, keyframes))


def test_result_is_available_while_the_animation_plays_to_its_end(driver, playing_page):
    playback, result = driver.document.playback, driver.document.result
    assert playback.is_playing
    assert len(driver.window.workspace.cards_panel.cards) == 3
    captions = [playing_page.playback_bar.caption.text()]
    playback.position_changed.connect(
        lambda: captions.append(playing_page.playback_bar.caption.text())
    )
    driver.wait_until(lambda: driver.document.scene and driver.document.scene.result)
    exported_plot = next(iter(playing_page.get_figures().values()))
    assert exported_plot.point_cloud is driver.document.scene.point_cloud
    driver.wait_until(lambda: playback.is_at_end)
    first_words = [caption.split()[0] for caption in dict.fromkeys(captions)]
    assert first_words == ["Each", "Start", "E-step:", "M-step:", "Repeat", "Settled"]
    assert playing_page.likelihood_view.figure.value_text == "278.91"
    assert playing_page.likelihood_view.figure.current_curve[-1, 1] == result.fit.final_objective


@pytest.mark.parametrize("target", ["button", "plot"])
def test_one_click_skips_to_the_result_before_any_frame_is_ready(driver, playing_page, target):
    widgets = {
        "button": playing_page.playback_bar.skip_button,
        "plot": playing_page.simplex_view.viewport(),
    }
    QTest.mouseClick(widgets[target], Qt.MouseButton.LeftButton)
    assert driver.document.playback.is_at_end
    driver.wait_until(lambda: driver.document.runner.is_idle)
    assert driver.document.playback.is_at_end
    assert playing_page.simplex_view.plot.point_cloud is driver.document.scene.point_cloud
    assert not playing_page.playback_bar.skip_button.isVisible()


def test_interpolated_frame_is_marked_and_pausing_shows_a_real_step(driver, playing_page):
    driver.wait_until_idle()
    playback, bar = driver.document.playback, playing_page.playback_bar
    bar.play_button.click()
    playback.show_time(sum(keyframe.duration_ms for keyframe in playback.keyframes[:4]) - 300)
    curve = playing_page.likelihood_view.figure
    assert (curve.position_text, curve.is_interpolated) == ("Between steps 0 and 1", True)
    bar.play_button.click()
    curve = playing_page.likelihood_view.figure
    assert curve.position_text == f"Step 1 of {len(playback.iterates) - 1}"
    assert not (curve.is_interpolated or playback.is_playing)
    bar.back_button.click()
    assert bar.caption.text().startswith("E-step")


def test_other_grouping_is_shown_at_once_and_can_be_watched_step_by_step(driver, playing_page):
    document = driver.document
    document.merge_groups([2, 3])
    driver.wait_until(lambda: document.result.model.group_count == 2 and document.runner.is_idle)
    assert document.playback.is_at_end
    assert playing_page.playback_bar.caption.text() == "Settled: 3 pieces make 2 groups"
    playing_page.replay_button.click()
    assert document.playback.is_playing
    driver.wait_until_idle()
    assert sum(keyframe.phase == "e_step" for keyframe in document.playback.keyframes) > 1
    assert len(document.animation.frames) == len(document.playback.keyframes)


@pytest.mark.parametrize("method", ["boxcox", "kmeans"])
def test_reopened_analysis_shows_its_result_and_plays_the_same_steps(
    driver, playing_page, tmp_path, method
):
    document, playback = driver.document, driver.document.playback
    document.change_settings(method=method)
    driver.wait_until_idle()
    expected = [step.objective for step in playback.steps]
    driver.trigger_action("save", tmp_path / "fit.partwise")
    previous_result = document.result
    driver.drop_file(tmp_path / "fit.partwise")
    driver.wait_until(lambda: document.result is not previous_result)
    assert playback.is_at_end
    driver.wait_until_idle()
    assert [step.objective for step in playback.steps] == pytest.approx(expected)
    assert len(document.animation.frames) == len(expected)


def test_map_spends_no_time_on_phases_that_move_only_centers(driver, playing_page):
    driver.document.change_view(kind="columns", has_equal_scales=True)
    driver.wait_until_idle()
    phases = {keyframe.phase for keyframe in driver.document.playback.keyframes}
    assert phases == {"rows", "e_step", "recolor", "settled"}


@pytest.mark.parametrize("kind", ["triangle", "biplot", "ratios"])
@pytest.mark.parametrize("method", ["dirichlet", "boxcox", "kmeans"])
def test_e_step_changes_only_colors_and_m_step_only_centers(configured_app, method, kind):
    scene = create_scene(fit_counts(method, has_zeros=True), kind=kind).displayed_scene
    frames, viewport = compute_frames(scene)[1], scene.initial_viewport
    rows, start, e_step, m_step, *_plots, last = (
        plot_animation(scene, viewport, frames, position) for position in range(len(frames))
    )
    assert {*rows.point_cloud.colors, *start.point_cloud.colors} == {GRAY_RGB}
    assert not rows.outlines.centers
    assert len(set(e_step.point_cloud.colors)) >= 3
    assert np.array_equal(get_markers(start), get_markers(e_step))
    assert np.array_equal(e_step.point_cloud.colors, m_step.point_cloud.colors)
    assert not np.allclose(get_markers(e_step), get_markers(m_step))
    midway = plot_animation(scene, viewport, frames, 3, 0.5)
    assert get_markers(midway) == pytest.approx((get_markers(e_step) + get_markers(m_step)) / 2)
    result_plot = plot_result(scene, viewport)
    assert np.array_equal(get_markers(last), get_markers(result_plot))
    assert np.array_equal(last.point_cloud.colors, result_plot.point_cloud.colors)


def test_huge_first_step_does_not_flatten_the_curve_or_change_its_figures():
    step = fit_counts("dirichlet").fit.steps[-1]
    steps = [replace(step, objective=objective) for objective in (-9000, 100, 160, 190, 200)]
    keyframes = [Keyframe(each, iteration) for iteration, each in enumerate(steps)]
    first, last = (ProgressPlot.from_timeline(steps, keyframes, index, 1) for index in (0, 4))
    assert (first.value_text, last.value_text) == ("−9,000.00", "200.00")
    assert last.current_curve[:, 1].tolist() == [50, 100, 160, 190, 200]
    assert last.tick_range == (100, 200)


def test_center_of_a_dirichlet_component_is_its_mean(configured_app):
    scene = create_scene(fit_counts("dirichlet", part_count=3))
    keyframes, frames = compute_frames(scene)
    model = keyframes[1].step.model
    expected = model.compute_centers()[np.argsort(model.component_groups)[-3:]] @ VERTICES
    assert get_markers(frames[1]) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("alpha", [(8, 5, 3), (12, 1.5, 1.5), None])
def test_regions_hold_their_stated_masses(alpha):
    rng = np.random.default_rng(0)
    points = rng.dirichlet(alpha, 1500) @ VERTICES if alpha else rng.gamma(3, [1, 20], (1500, 2))
    weights = rng.random(len(points))
    polygons = compute_region(points, weights, is_triangle=bool(alpha))
    for polygon, expected in zip(polygons, REGION_MASSES, strict=True):
        contains_point = create_polygon(100 * polygon).containsPoint
        is_inside = [contains_point(QPointF(*p), Qt.FillRule.OddEvenFill) for p in 100 * points]
        assert np.average(is_inside, weights=weights) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("fraction", [0, 0.3, 1])
def test_colors_are_interpolated_by_channel(fraction):
    start, end = np.random.default_rng(0).integers(2**24, size=(2, 200), dtype=np.uint32)
    start_channels, end_channels, channels = (
        colors[:, None] >> [16, 8, 0] & 255
        for colors in (start, end, interpolate_colors(start, end, fraction))
    )
    expected = (1 - fraction) * start_channels + fraction * end_channels
    assert channels == pytest.approx(expected, abs=1.3)


def test_scene_is_announced_before_any_of_its_frames(driver):
    driver.open_file("soils.csv")
    document, events = driver.document, []
    document.scene_changed.connect(lambda: events.append(("scene", document.scene.kind)))
    document.playback.frame_changed.connect(lambda: events.append(("frame", document.scene.kind)))
    document.change_view(kind="columns", has_equal_scales=True)  # it needs another timeline
    driver.wait_until_idle()
    assert events[:2] == [("scene", "columns"), ("frame", "columns")]
