"""One small analysis per model kind, shared by the serialization and prediction tests."""

from functools import cache
from itertools import count

import numpy as np

from engine.core.progress import StopRequestedError
from engine.core.settings import Settings
from engine.core.table import Column, Composition, Table
from engine.selection.analysis import run_analysis
from tests.tables import planted

PARTS = ("sand", "silt", "clay", "砂利")
SETTINGS = {
    "dirichlet": Settings(method="dirichlet", max_group_count=3),
    "correlated": Settings(max_group_count=3),
    "remainder": Settings(parts=PARTS[:3], composition_total=100, group_count=2),
    "counts": Settings(method="counts", group_count=2),
    "gaussian": Settings(method="gaussian", group_count=2),
    "measurements": Settings(data_kind="measurements", standardize=True, group_count=2),
    "kmeans": Settings(method="kmeans", distance="cosine", group_count=2),
    "kmedoids": Settings(method="kmedoids", distance="manhattan", group_count=2),
    "tree": Settings(method="tree", group_count=2),
}


def untidy_table(model_kind="dirichlet"):
    """Return 60 rows of percentages or counts, with a zero, a missing value and 2 invalid rows."""
    shares, true_groups = planted((36, 24), parts=4, precision=60, lead=4)
    if model_kind == "correlated":
        shares[:, 2:] = shares[:, 2:3] * np.random.default_rng(0).uniform(0.95, 1.05, (60, 2))
        shares /= shares.sum(axis=1, keepdims=True)
    totals = np.random.default_rng(0).integers(150, 400, (60, 1))
    values = np.rint(shares * totals) if model_kind == "counts" else (100 * shares).round(1)
    values[1], values[4, 0], values[7, 2] = 0, -1, np.nan
    values[9] += [values[9, 3], 0, 0, -values[9, 3]]
    detection_limit_text = np.where(np.arange(60) == 9, "<0.1", "").astype(object)
    columns = [
        Column("site", text=np.array([f"=S{row_index}" for row_index in range(60)], object)),
        *[Column(part, values[:, index].copy()) for index, part in enumerate(PARTS[:3])],
        Column(PARTS[3], values[:, 3].copy(), detection_limit_text, detection_limit=0.1),
        Column(
            "shore", text=np.array(["", "north", "南"], object)[true_groups * (np.arange(60) > 2)]
        ),
        Column("depth", np.linspace(-20, 9.5, 60) + 10 * true_groups),
    ]
    return Table("lake.csv", tuple(columns), np.arange(60) + 2, (Composition(PARTS, 100),))


@cache
def analysis(model_kind):
    return run_analysis(untidy_table(model_kind), SETTINGS[model_kind])


def stop_after(step_count):
    """Return a progress callback that stops an analysis after `step_count` iterations."""
    call_counter = count()

    def report_progress(_fraction):
        if next(call_counter) >= step_count:
            raise StopRequestedError

    return report_progress
