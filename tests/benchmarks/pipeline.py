"""Pivoting and joining a transaction log, beside pandas."""

import numpy as np
import pandas as pd

from engine.preprocessing.inference.selection import infer_pipeline
from engine.preprocessing.loading import read_source_table
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.preprocessing.pipeline.join import create_join
from tests.benchmarks.timing import SEED, Measurement, measure_engine_time, measure_min_time

LINE_COUNT, CUSTOMER_COUNT = 1_000_000, 50_000


def benchmark_pipeline(directory):
    rng = np.random.default_rng(SEED)
    customers = pd.DataFrame({"customer": [f"C{index}" for index in range(CUSTOMER_COUNT)]})
    customers["region"] = rng.choice(["North", "South"], CUSTOMER_COUNT)
    lines = pd.DataFrame(
        {
            "customer": rng.choice(customers.customer, LINE_COUNT),
            "category": rng.choice([f"Aisle {index}" for index in range(20)], LINE_COUNT),
            "amount": rng.lognormal(1, 1, LINE_COUNT).round(2),
        }
    )
    paths = directory / "lines.csv", directory / "customers.csv"
    for frame, path in zip((lines, customers), paths, strict=True):
        frame.to_csv(path, index=False)
    (table, joined_table), (lines, customers) = (
        map(read_source_table, paths),
        map(pd.read_csv, paths),
    )
    for label, run_engine, run_baseline in (
        (
            "Finding and applying the pivot",
            lambda: infer_pipeline(table),
            lambda: lines.pivot_table("amount", "customer", "category", "sum", 0),
        ),
        (
            "Finding the key and joining",
            lambda: apply_pipeline(table, (create_join(table, joined_table),)),
            lambda: lines.merge(customers, "left"),
        ),
    ):
        time_s, baseline_s = measure_engine_time(run_engine)[0], measure_min_time(run_baseline)[0]
        yield Measurement(f"{label}, 1,000,000 lines", time_s, baseline_s, 1 / 2)
