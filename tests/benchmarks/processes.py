"""Benchmarks of processes and file I/O: `fit`, startup, peak memory, reading and writing."""

import compileall
import json
import subprocess
import sys
from functools import partial

import pandas as pd

from engine import RESOURCES
from engine.core.settings import Settings
from engine.export.csv_file import write_csv
from engine.export.result_tables import build_rows_sheet, get_primary_cells
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.benchmarks.timing import (
    Measurement,
    generate_shares,
    measure_engine_time,
    measure_min_time,
)

PROJECT_ROOT = RESOURCES.parent

BASELINE_FIT_SCRIPT = """
import sys, pandas, nongaussian_mixtures
values = pandas.read_csv(sys.argv[1]).to_numpy()
print(nongaussian_mixtures.DirichletMixture(5, tol=1e-7, max_iter=1000).fit(values).predict(values))
"""
# A script with this prefix exits after its first paint event.
EXIT_ON_PAINT_SCRIPT = """
import os
from PySide6 import QtCore, QtWidgets

class PaintEventFilter(QtCore.QObject):
    def eventFilter(self, _watched, event):
        if event.type() == QtCore.QEvent.Type.Paint:
            QtCore.QTimer.singleShot(0, lambda: os._exit(0))
        return False

def run_event_loop(original_exec=QtWidgets.QApplication.exec):
    QtWidgets.QApplication.instance().installEventFilter(event_filter)
    return original_exec()

event_filter = PaintEventFilter()
QtWidgets.QApplication.exec = staticmethod(run_event_loop)
"""
EMPTY_WINDOW_SCRIPT = """
import pyqtgraph

app = pyqtgraph.mkQApp()
view = pyqtgraph.PlotWidget()
view.show()
app.exec()
"""
# Prints the peak resident set size, in KiB, after opening each file in `sys.argv`.
PEAK_MEMORY_SCRIPT = """
import os, sys, time
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pathlib import Path
from PySide6.QtWidgets import QApplication
from gui.application import app

app.configure_application(application := QApplication([]))
controller = app.ApplicationController(application)
controller.preload_workspace()
for path in sys.argv[1:]:
    controller.window.file_actions.open_file(Path(path))
    while not controller.document.runner.is_idle or controller.document.playback.is_playing:
        application.processEvents()
        time.sleep(0.005)
    print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
controller.shut_down()
"""


def run_python(*arguments, timeout_s=600):
    """Return the stdout of a Python subprocess."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, check=True, cwd=PROJECT_ROOT, text=True, timeout=timeout_s
    ).stdout


def create_input_file(directory, row_count=10**6):
    """Return the path of a CSV file with 12 parts, and write it unless it exists."""
    path = directory / f"{row_count}.csv"
    if not path.exists():
        frame = pd.DataFrame(generate_shares(row_count, 12, 5, is_overlapping=True))
        frame.add_prefix("part").to_csv(path, index=False, float_format="%.8f")
    return path


def benchmark_fit_command(directory):
    path = create_input_file(directory)
    run_fit = partial(run_python, "main.py", "fit", path)
    time_s, stdout = measure_min_time(lambda: run_fit("--groups", 5), budget_s=6)
    baseline_s, _ = measure_min_time(lambda: run_python("-c", BASELINE_FIT_SCRIPT, path))
    title = "`fit --groups 5`, 1,000,000 × 12, whole process"
    yield Measurement(title, time_s, baseline_s, 6, is_valid=json.loads(stdout)["converged"])


def benchmark_reading(directory):
    plain_path, localized_path = create_input_file(directory), directory / "localized.csv"
    translation_table = bytes.maketrans(b",.", b";,")
    localized_path.write_bytes(b"A title\n" + plain_path.read_bytes().translate(translation_table))
    baseline_s, _ = measure_min_time(lambda: pd.read_csv(plain_path))
    for label, path, max_slowdown in (
        ("clean", plain_path, 2),
        ("with a title and decimal commas", localized_path, 3),
    ):
        time_s, _ = measure_engine_time(partial(read_table, path))
        yield Measurement(f"Reading 1,000,000 × 12, {label}", time_s, baseline_s, 1 / max_slowdown)


def benchmark_writing(directory):
    result = run_analysis(read_table(create_input_file(directory)), Settings(group_count=5))
    columns = build_rows_sheet(result.grouping, list("abcde"))
    frame = pd.DataFrame({column.name: get_primary_cells(column) for column in columns})
    time_s, _ = measure_engine_time(lambda: write_csv(directory / "rows.csv", columns))
    baseline_s, _ = measure_min_time(lambda: frame.to_csv(directory / "baseline.csv", index=False))
    yield Measurement("Writing `rows.csv`, 1,000,000 rows", time_s, baseline_s, 1)


def benchmark_startup(_directory):
    for package in ("engine", "gui"):  # installed packages have bytecode, as the baseline does
        compileall.compile_dir(PROJECT_ROOT / package, quiet=1)
    run_script = partial(run_python, "-c")
    time_s, _ = measure_min_time(
        lambda: run_script(EXIT_ON_PAINT_SCRIPT + "import main; main.main()"), budget_s=5
    )
    baseline_s, _ = measure_min_time(
        lambda: run_script(EXIT_ON_PAINT_SCRIPT + EMPTY_WINDOW_SCRIPT), budget_s=5
    )
    yield Measurement("Start to first paint, beside an empty window", time_s, baseline_s, 1 / 1.2)


def benchmark_memory(directory):
    if sys.platform == "linux":
        paths = RESOURCES / "examples" / "classic.csv", create_input_file(directory)
        stdout = run_python("-c", PEAK_MEMORY_SCRIPT, *paths)
        idle_mb, peak_mb = (int(size_kib) * 1024 / 1e6 for size_kib in stdout.split())
        title = "Peak memory of the window over idle, 1,000,000 × 12, beside the table"
        yield Measurement(title, peak_mb - idle_mb, 12 * 8, 1 / 6, unit="MB")
