"""Tests of background fits: live display, playback, stopping and shutdown."""

import os
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt, QThread
from PySide6.QtTest import QTest

from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from gui.pages.plot import PlotPage
from gui.state import jobs
from gui.state.data_source import DataSource
from gui.state.point_colors import GRAY_RGB
from gui.state.theme import NO_GROUP_COLOR
from gui.widgets.dialogs import StandardButton
from tests.tables import generate_dirichlet_groups, write_csv

# On highly concentrated groups, plain EM takes much longer to converge than any test runs.
SLOW_SETTINGS = Settings(
    group_count=3, init_method="textbook", em_update="textbook", max_iter=10**6
)


@pytest.fixture
def live_plot_page(driver, tmp_path):
    path = write_csv(
        tmp_path / "concentrated.csv",
        generate_dirichlet_groups((900, 700, 500), 3, precision=1e6, dominance_ratio=2)[0],
    )
    driver.document.open_source(DataSource(path), SLOW_SETTINGS)
    driver.wait_until(lambda: driver.document.playback.current_step and driver.document.scene)
    return driver.window.workspace.pages[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a niceness for each thread")
def test_job_has_a_lower_priority_than_the_gui_thread(driver):
    gui_niceness, job_nicenesses = os.nice(0), []
    driver.document.runner.start("niceness", "", lambda _job: os.nice(0), job_nicenesses.append)
    driver.wait_until_idle()
    assert job_nicenesses == [min(gui_niceness + jobs.NICENESS_INCREMENT, 19)]
    assert os.nice(0) == gui_niceness


def test_gray_regions_and_the_curve_update_during_a_search(driver, live_plot_page):
    frames = []
    live_plot_page.simplex_view.plot_redrawn.connect(
        lambda: frames.append(
            (
                live_plot_page.simplex_view.plot,
                len(live_plot_page.likelihood_view.figure.current_curve),
            )
        )
    )
    driver.wait_until(lambda: len(frames) > 5)
    (first_plot, first_curve_length), (last_plot, last_curve_length) = frames[0], frames[-1]
    assert driver.document.is_fitting
    assert last_curve_length > first_curve_length
    assert not np.array_equal(*(p.region_layer.regions[0][1] for p in (first_plot, last_plot)))
    assert set(last_plot.point_cloud.colors) == {GRAY_RGB}
    assert set(last_plot.colors) == {NO_GROUP_COLOR}


def test_fit_runs_in_a_worker_thread_and_delivers_every_step_to_the_main_thread(driver):
    driver.open_file("classic.csv")
    callback_threads = []
    driver.document.change_settings(group_count=3, init_method="textbook", em_update="textbook")
    job = driver.document.runner.jobs["fit"]
    original_add_step = driver.document.playback.add_step
    driver.document.playback.add_step = lambda step: (
        callback_threads.append(threading.current_thread()),
        original_add_step(step),
    )
    driver.wait_until_idle()
    assert isinstance(job, QThread)
    assert set(callback_threads) == {threading.main_thread()}
    assert (
        len(callback_threads)
        >= len(run_analysis(driver.document.table, driver.document.settings).fit.steps)
        > 300
    )


def test_stopping_a_fit_keeps_the_best_intermediate_result(driver, live_plot_page):
    driver.window.status_bar.stop_button.click()
    driver.wait_until(lambda: driver.document.result, timeout_s=5)
    assert not driver.document.result.fit.converged
    assert len(driver.window.workspace.cards_panel.cards) == 3


def test_opening_a_file_during_a_fit_discards_steps_of_the_canceled_fit(driver, live_plot_page):
    driver.open_file("classic.csv")
    assert driver.document.table.name == "classic.csv"
    assert {step.model.parts for step in driver.document.playback.steps} == {("A", "B", "C")}


def test_quitting_during_a_fit_waits_for_the_thread(driver, live_plot_page):
    job = driver.document.runner.jobs["fit"]
    driver.window.activateWindow()
    driver.wait_until(driver.window.isActiveWindow)
    QTest.keyClick(driver.window, Qt.Key.Key_Q, Qt.KeyboardModifier.ControlModifier)
    assert not driver.window.isVisible()
    assert job.isFinished()


@pytest.mark.parametrize("method", ["dirichlet", "gaussian", "kmeans", "kmedoids", "tree"])
def test_every_step_of_every_method_can_be_drawn(driver, monkeypatch, method):
    monkeypatch.setattr(driver.document, "evaluate_result", lambda: None)  # slow, and unrelated
    driver.open_file("classic.csv")
    driver.window.workspace.settings_panel.controls["method"].select_value(method)
    driver.wait_until_idle()
    page = driver.select_page(PlotPage)
    page.replay_button.click()
    driver.wait_until_idle()
    for position in range(1, len(driver.document.playback.steps)):
        page.playback_bar.slider.setValue(position)
        page.grab()
        assert page.simplex_view.plot.outlines.centers
    assert driver.document.result.model.method == method


def test_closing_prompts_to_save_unsaved_changes(driver, tmp_path):
    driver.open_file("classic.csv")
    driver.document.relabel_group(1, name="Mine")
    driver.dialog_answers.append(StandardButton.Cancel)
    driver.trigger_action("quit")
    assert driver.window.isVisible()
    driver.dialog_answers.append(StandardButton.Save)
    driver.trigger_action("quit", tmp_path / "work.partwise")
    driver.wait_until(lambda: not driver.window.isVisible())
    assert (tmp_path / "work.partwise").exists()


def test_job_waits_at_its_progress_report_until_the_pause_ends(qapp, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_PAUSE_S", 60)
    job = jobs.Job(lambda job: job.report_progress(0.5), "")
    with jobs.pause_jobs():
        with jobs.pause_jobs():  # the end of a nested pause must not resume the job
            job.start()
        assert not job.wait(50)
    assert job.wait(30_000) and job.progress_fraction == 0.5


def test_pause_expires_if_the_gui_thread_waits_for_the_job(qapp):
    job = jobs.Job(lambda job: job.report_progress(0.5), "")
    with jobs.pause_jobs():
        job.start()
        assert job.wait(30_000)


def test_job_starts_after_the_queued_steps(driver):
    runner, events = driver.document.runner, []
    runner.start("test", "", lambda _job: events.append("job"), lambda _none: None)
    runner.queue_steps(events.append("step") for _ in range(20))
    driver.wait_until_idle()
    assert events == [*["step"] * 20, "job"]
