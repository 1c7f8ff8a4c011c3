"""Samples of a result's rows, drawn without replacement."""

from dataclasses import replace

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray, IntArray
from engine.preprocessing.array_statistics import ArrayStatistics
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.duplicates import select_training_rows
from engine.selection.result import Result

# A rare group of a large table is oversampled to this many rows, so that a fit can find it.
MIN_ROWS_PER_GROUP = 60


def sample_by_group(
    result: Result, sample_size: int, rng: np.random.Generator, max_fraction: float = 1.0
) -> tuple[IntArray, FloatArray]:
    """Return about `sample_size` row indices, and each label's training rows per sampled row.

    A group gives at most `max_fraction` of its rows, unless its method needs more to fit it.
    """
    training_rows = result.dataset.training_rows
    groups = result.grouping.assignment.groups[training_rows]
    min_size = METHODS[result.model.method].min_rows_per_component
    group_samples, group_weights = [], []
    for group in range(result.model.group_count + 1):
        rows = training_rows[groups == group]
        size = max(sample_size * len(rows) // len(training_rows), MIN_ROWS_PER_GROUP)
        size = min(size, len(rows), max(int(max_fraction * len(rows)), min_size))
        group_samples.append(rng.choice(rows, size, replace=False))
        group_weights.append(len(rows) / size if size else 1.0)
    return np.concatenate(group_samples), np.array(group_weights)


def create_subsample(dataset: Dataset, row_indices: IntArray) -> Dataset:
    """Return a Dataset of `row_indices` in which duplicates are marked, as a graph requires."""
    subsample = dataset.select_rows(row_indices)
    statistics = ArrayStatistics.from_values(subsample.values)
    _training_rows, is_distinct = select_training_rows(
        statistics, dataset.is_measurements, subsample.sample_weights
    )
    return replace(subsample, is_distinct=is_distinct)
