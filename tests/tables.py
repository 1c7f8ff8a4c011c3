"""Synthetic tables with known groups, and CSV helpers."""

import csv
from pathlib import Path

import numpy as np

from engine import RESOURCES
from engine.core.table import Column, Composition, Table
from engine.core.transforms import Weight
from engine.preprocessing.pipeline.application import apply_pipeline

EXAMPLES_DIRECTORY = RESOURCES / "examples"
# Outside the repository, as published tables cannot be redistributed.
PUBLISHED_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


def create_table(values, names=None, **other_columns):
    """Return a table whose suggested parts are the columns of `values`."""
    values = np.asarray(values, float)
    names = tuple(names or [f"part{index + 1}" for index in range(values.shape[1])])
    columns = [Column(name, values[:, index].copy()) for index, name in enumerate(names)]
    for name, cells in other_columns.items():
        cells = np.asarray(cells)
        is_numeric = cells.dtype.kind in "if"
        columns.append(
            Column(name, cells * 1.0) if is_numeric else Column(name, None, cells.astype(object))
        )
    return Table("made-up.csv", tuple(columns), np.arange(len(values)) + 2, (Composition(names),))


def create_weighted_table(values, weights, **other_columns):
    table = create_table(values, **other_columns, weight=weights)
    return apply_pipeline(table, (Weight("weight"),))


def generate_dirichlet_groups(
    group_sizes=(150, 100, 70), part_count=6, precision=40, dominance_ratio=6, seed=0
):
    """Return shuffled Dirichlet samples and each row's true group, numbered from 1.

    Each group has one dominant part, whose mean is scaled up before normalization.
    """
    rng = np.random.default_rng(seed)
    means = rng.uniform(0.7, 1.3, (len(group_sizes), part_count)) * (
        1 + (dominance_ratio - 1) * np.eye(len(group_sizes), part_count)
    )
    alphas = precision * means / means.sum(axis=1, keepdims=True)
    true_groups = rng.permutation(np.repeat(np.arange(len(group_sizes)), group_sizes))
    gamma_samples = rng.gamma(alphas[true_groups])
    return gamma_samples / gamma_samples.sum(axis=1, keepdims=True), true_groups + 1


def write_csv(path, values, names=None):
    values = np.asarray(values, float)
    names = names or [f"part{index + 1}" for index in range(values.shape[1])]
    lines = [
        ",".join("" if np.isnan(value) else repr(value) for value in row) for row in values.tolist()
    ]
    path.write_text("\n".join([",".join(names), *lines]) + "\n", encoding="utf-8")
    return path


def get_diagnostic_codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
