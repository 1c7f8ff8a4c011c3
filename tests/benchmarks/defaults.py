"""The `fit` command with default settings: beside a k-means sweep, and as a table grows."""

import io
import json
import subprocess
import sys
import tracemalloc
from contextlib import redirect_stdout
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from threadpoolctl import threadpool_limits

from engine.cli.commands import run_command
from tests.benchmarks.processes import create_input_file, run_python
from tests.benchmarks.timing import SEED, Measurement, measure_engine_time, measure_min_time

GROUP_COUNT = 4
TABLE_KINDS = ("shares", "correlated shares", "counts")
# Each is (row_count, part_count), as in published tables.
TABLE_SHAPES = ((60, 6), (300, 20), (1500, 31), (600, 1440))
# Each shape has ten times the rows or the parts of the one before.
SHAPE_SERIES = (
    ((1000, 12), (10_000, 12), (100_000, 12), (10**6, 12)),
    ((1000, 48), (1000, 480), (1000, 4800)),
    ((1000, 480), (10_000, 480)),
)
MAX_GROWTH_FACTOR, MAX_PEAK_MEMORY_MB = 12, 700
# The peer's sweep of a million rows is stopped at this multiple of our time.
BASELINE_TIMEOUT_RATIO = 20

# Prints the summary, and then the peak resident set size in KiB.
FIT_SCRIPT = """
import main, pathlib
main.main()
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
BASELINE_SWEEP_SCRIPT = """
import sys, pandas
from tests.benchmarks.fits import select_baseline_group_count
select_baseline_group_count(pandas.read_csv(sys.argv[1]).to_numpy())
"""


def generate_values(kind, row_count, part_count):
    """Return rows of GROUP_COUNT groups, whose parts differ widely in size."""
    rng = np.random.default_rng(SEED)
    log_means = rng.normal(0, 1, part_count) + rng.normal(0, 0.8, (GROUP_COUNT, part_count))
    means = np.exp(log_means)[rng.integers(GROUP_COUNT, size=row_count)]
    values = rng.gamma(8 * means / means.mean())
    if kind == "correlated shares":
        values *= np.exp(rng.normal(0, 0.4, (row_count, 2)) @ rng.normal(size=(2, part_count)))
    shares = values / values.sum(axis=1, keepdims=True)
    if kind == "counts":
        return rng.multinomial(rng.integers(1000, 6000, row_count), shares)
    return shares.round(7)


def create_fit_job(directory, values):
    """Write `values` to a CSV file, and return a function that fits it and writes the outputs."""
    path = directory / "default.csv"
    pd.DataFrame(values).add_prefix("part").to_csv(path, index=False)

    def run_fit():
        with redirect_stdout(io.StringIO()) as stdout:
            run_command(["fit", str(path), "--out", str(directory / "default")])
        return json.loads(stdout.getvalue())

    return run_fit


def sweep_kmeans(values):
    """Return the labels with the best silhouette, of k-means on square-root shares."""
    points = np.sqrt(values / values.sum(axis=1, keepdims=True))
    counts = range(2, min(15, len(points) // 5) + 1)
    labelings = [KMeans(count, n_init=10, random_state=0).fit_predict(points) for count in counts]
    return max(labelings, key=partial(silhouette_score, points))


def benchmark_beside_kmeans(directory):
    times_s = []
    for kind in TABLE_KINDS:
        for row_count, part_count in TABLE_SHAPES:
            values = generate_values(kind, row_count, part_count)
            time_s, summary = measure_engine_time(create_fit_job(directory, values))
            with threadpool_limits(1):  # on tables of this size, more threads slow k-means down
                baseline_s, _ = measure_min_time(partial(sweep_kmeans, values))
            times_s.append((time_s, baseline_s))
            title = f"Default fit, {row_count:,} × {part_count:,} {kind}"
            yield Measurement(title, *times_s[-1], 0.5, f"({summary['groups']} groups)")
    yield Measurement("Default fit, geometric mean", *gmean(times_s), 2)


def measure_time_and_memory(job):
    """Return the seconds that `job` takes, and its peak allocation in MB."""
    time_s, _ = measure_engine_time(job)
    tracemalloc.start()
    measure_engine_time(job, budget_s=1e-9)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time_s, peak_bytes / 1e6


def benchmark_scaling(directory):
    for kind in ("shares", "counts"):
        costs = {
            shape: measure_time_and_memory(create_fit_job(directory, generate_values(kind, *shape)))
            for shape in dict.fromkeys(shape for series in SHAPE_SERIES for shape in series)
        }
        for small, large in (pair for series in SHAPE_SERIES for pair in pairwise(series)):
            title = "{:,} × {:,} {}, beside {:,} × {:,}".format(*large, kind, *small)
            for unit, *pair in zip(("s", "MB"), costs[large], costs[small], strict=True):
                yield Measurement(title, *pair, 1 / MAX_GROWTH_FACTOR, unit=unit)


def benchmark_million_rows(directory):
    if sys.platform != "linux":
        return
    path = create_input_file(directory)
    time_s, stdout = measure_min_time(partial(run_python, "-c", FIT_SCRIPT, "fit", path), 15)
    summary_text, peak_kib = stdout.rsplit(maxsplit=1)
    timeout_s = BASELINE_TIMEOUT_RATIO * time_s
    try:
        baseline_s, _ = measure_min_time(
            partial(run_python, "-c", BASELINE_SWEEP_SCRIPT, path, timeout_s=timeout_s)
        )
    except subprocess.TimeoutExpired:
        baseline_s = timeout_s
    title = "Default `fit`, 1,000,000 × 12, whole process"
    comment = f"({json.loads(summary_text)['groups']} groups)"
    comment += " and the peer timed out" * (baseline_s == timeout_s)
    yield Measurement(title, time_s, baseline_s, 10, comment)
    peak_mb = int(peak_kib) * 1024 / 1e6
    yield Measurement(
        "Its peak memory, beside the limit", peak_mb, MAX_PEAK_MEMORY_MB, 1, unit="MB"
    )
