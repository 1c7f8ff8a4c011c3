"""The default `fit` of published tables, if they are present, beside a k-means sweep."""

import time
from statistics import median

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from tests.benchmarks.defaults import sweep_kmeans
from tests.benchmarks.processes import run_python
from tests.benchmarks.timing import Measurement
from tests.tables import PUBLISHED_DATA_DIRECTORY

TRIAL_COUNT = 3
# A difference below this is within the noise.
MIN_TIME_S = 0.02

# Prints the CPU seconds of a fit of each CSV file, with all of its columns as parts.
FIT_SCRIPT = """
import contextlib, csv, io, pathlib, sys, time, main
for path in map(pathlib.Path, sys.argv[1:]):
    parts = [f"--part={name}" for name in next(csv.reader(path.open(encoding="utf-8")))]
    sys.argv[1:] = ["fit", str(path), *parts, "--out", str(path.with_suffix(""))]
    start_s = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        assert main.main() == 0
    print(time.process_time() - start_s)
"""


def measure_fit_time(path, tiny_path):
    """Return the CPU seconds by which a fit of `path` exceeds a tiny one, in one new process.

    Between processes, the start-up time varies by more than a small fit takes.
    """
    stdout = run_python("-c", FIT_SCRIPT, tiny_path, tiny_path, path)
    _startup_s, tiny_s, time_s = map(float, stdout.split())
    return max(time_s - tiny_s, MIN_TIME_S)


def measure_kmeans_time(values):
    with threadpool_limits(1):
        start_s = time.process_time()
        sweep_kmeans(values)
        return time.process_time() - start_s


def benchmark_published_tables(directory):
    path, tiny_path, times_s = directory / "published.csv", directory / "tiny.csv", []
    tiny_values = np.random.default_rng(0).dirichlet([5, 5, 5], 12)
    pd.DataFrame(tiny_values, columns=list("abc")).to_csv(tiny_path, index=False)
    for source_path in sorted((PUBLISHED_DATA_DIRECTORY / "labelled").glob("*.csv")):
        frame = pd.read_csv(source_path).drop(columns="known")
        frame.to_csv(path, index=False)
        trials = [
            (measure_fit_time(path, tiny_path), measure_kmeans_time(frame.to_numpy(float)))
            for _ in range(TRIAL_COUNT)
        ]
        times_s.append([*map(median, zip(*trials, strict=True))])
        yield Measurement(f"Default fit, {source_path.stem}", *times_s[-1], 0.5)
    if times_s:
        yield Measurement("Default fit of published tables, geometric mean", *gmean(times_s), 2)
