"""The frame time of the fit animation in the main window."""

import time
from contextlib import contextmanager

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from engine.core.settings import Settings
from gui.application import app
from gui.state.data_source import DataSource
from tests.benchmarks.processes import create_input_file
from tests.benchmarks.timing import Measurement, measure_min_time

FRAME_BUDGET_S = 0.016


@contextmanager
def open_application():
    if QApplication.instance() is None:
        app.configure_application(QApplication([]))
    controller = app.ApplicationController(QApplication.instance())
    controller.window.resize(1350, 700)
    with threadpool_limits(1, "blas"):
        yield controller
    controller.shut_down()


def wait_until_idle(controller):
    while QApplication.processEvents() or not controller.document.runner.is_idle:
        time.sleep(0.002)


def measure_frame_times(controller, path):
    """Return the seconds that the window takes to show each 60 Hz frame of the animation."""
    controller.document.open_source(DataSource(path), Settings(group_count=5))
    wait_until_idle(controller)
    playback, durations_s = controller.document.playback, []
    playback.skip_to_end()
    end_times_ms = np.cumsum([keyframe.duration_ms for keyframe in playback.keyframes])
    # The first keyframe is a still picture.
    for time_ms in np.arange(end_times_ms[0], end_times_ms[-1], 1000 * FRAME_BUDGET_S):
        start_time = time.perf_counter()
        playback.show_time(time_ms)
        QApplication.processEvents()
        durations_s.append(time.perf_counter() - start_time)
    return durations_s


def benchmark_frames(directory):
    with open_application() as controller:
        durations_s = [
            measure_frame_times(controller, create_input_file(directory, row_count))
            for row_count in (5000, 10**6, 50_000)
        ]
        small_table_s, large_table_s, medium_table_s = map(np.median, durations_s)
        cloud, plot = controller.document.scene.point_cloud, pg.PlotWidget()
        plot.addItem(scatter_item := pg.ScatterPlotItem(pen=None, size=4))
        plot.resize(controller.window.workspace.plot_page.simplex_view.size())
        plot.show()

        def draw_baseline_frame():
            colors = np.random.default_rng().permutation(cloud.colors).tolist()
            brushes = [pg.mkBrush(f"#{color:06x}") for color in colors]
            scatter_item.setData(*cloud.points.T, brush=brushes)
            plot.grab()

        baseline_s, _ = measure_min_time(draw_baseline_frame, budget_s=5)
        plot.deleteLater()
    title = "One frame, 50,000 rows, 95th percentile, beside 16 ms"
    yield Measurement(title, np.percentile(durations_s[-1], 95), FRAME_BUDGET_S, 1)
    title = "One frame, 50,000 rows, beside a brush for each point"
    yield Measurement(title, medium_table_s, baseline_s, 100)
    title = "One frame at 1,000,000 rows, beside ours at 5,000"
    yield Measurement(title, large_table_s, small_table_s, 1 / 4)
