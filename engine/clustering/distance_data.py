"""The input of the distance-based methods: a dataset's points, metric and samples."""

from collections.abc import Generator
from functools import cached_property

import numpy as np

from engine.clustering.distances import (
    OPERATIONS_PER_BATCH,
    compute_distances,
    select_space_and_metric,
)
from engine.clustering.events import Step
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import generate_slices
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.sample_weights import normalize_weights
from engine.core.settings import Settings
from engine.models.model import Components, FeatureSpace, Model
from engine.preprocessing.dataset import Dataset

# No method draws a larger sample than this.
MAX_SAMPLE_SIZE = 100_000
# The base sample's full distance matrix is computed. A very wide table gets the lower bound.
BASE_SAMPLE_SIZE_RANGE = (300, 2000)
# Points within this relative distance are duplicates, such as those of (1, 2, 7) and (10, 20, 70).
DUPLICATE_TOLERANCE = 1e-11
# About 0.1 s of encoding, the work between two Steps.
CELLS_PER_BATCH = 2_000_000


class DistanceData:
    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings, self.n_samples = dataset, settings, len(dataset.training_rows)
        dataset.check_group_count(settings.group_count, rows_per_group=1)
        self.space, self.metric = select_space_and_metric(dataset, settings)
        sample_rows = dataset.sample_rows(MAX_SAMPLE_SIZE, settings.seed)
        self._shuffled_rows = np.random.default_rng(settings.seed).permutation(sample_rows)
        self.pairs_per_batch = OPERATIONS_PER_BATCH[self.metric] // len(self.space.axes)
        max_matrix_size = np.sqrt(self.pairs_per_batch)
        self._base_sample_size = int(np.clip(max_matrix_size, *BASE_SAMPLE_SIZE_RANGE))
        n_clusters = settings.group_count or settings.max_group_count
        self.sample_points = self.compute_points(self.get_sample_rows())
        if count_distinct_points(self.sample_points) < n_clusters and self.is_subsampled:
            # Nearly all rows are duplicates of a few, and the sample missed the other rows.
            distinct_rows = dataset.training_rows[dataset.is_distinct[dataset.training_rows]]
            is_sampled = np.isin(distinct_rows, self.get_sample_rows())
            unsampled_rows = distinct_rows[~is_sampled][:n_clusters]
            self._shuffled_rows = np.concatenate([unsampled_rows, self._shuffled_rows])
            self._base_sample_size += len(unsampled_rows)
            self.sample_points = self.compute_points(self.get_sample_rows())
        self.max_clusters = count_distinct_points(self.sample_points)
        if (settings.group_count or 1) > self.max_clusters:
            raise InputError(_describe_too_few_points(self.max_clusters))

    @property
    def is_subsampled(self) -> bool:
        """Whether the base sample omits some training rows."""
        return self._base_sample_size < self.n_samples

    @cached_property
    def distance_matrix(self) -> FloatArray:
        """The pairwise distances within the base sample."""
        distance_matrix = compute_distances(self.metric, self.sample_points, self.sample_points)
        np.fill_diagonal(distance_matrix, 0)
        return distance_matrix

    def get_sample_rows(self, sample_size: int = 0) -> IntArray:
        """Return the indices of `sample_size` training rows, or of all if there are no more.

        Samples are nested, and none is smaller than the base sample.
        """
        sample_size = max(sample_size, self._base_sample_size)
        if sample_size >= self.n_samples:
            return self.dataset.training_rows
        return self._shuffled_rows[:sample_size]

    def get_weights(self, row_indices: IntArray) -> FloatArray | None:
        """Return the rows' weights with a mean of 1, or None if the fit is unweighted."""
        weights = self.dataset.take_fit_weights(row_indices)
        return None if weights is None else normalize_weights(weights)

    def get_sample_weights(self, sample_size: int = 0) -> FloatArray | None:
        return self.get_weights(self.get_sample_rows(sample_size))

    def compute_points(self, row_indices: IntArray) -> FloatArray:
        points = self.space.compute_points(self.dataset.take_values(row_indices))
        return np.ascontiguousarray(points)

    def compute_points_in_batches(
        self, row_indices: IntArray, heartbeat_step: Step
    ) -> Generator[Step, None, FloatArray]:
        """Return `compute_points`, yielding `heartbeat_step` between batches for cancellation."""
        points = np.empty((len(row_indices), len(self.space.axes)))
        for batch in generate_slices(len(row_indices), CELLS_PER_BATCH // len(self.dataset.parts)):
            if batch.start:
                yield heartbeat_step
            points[batch] = self.compute_points(row_indices[batch])
        return points

    def create_model(
        self, components: Components, n_clusters: int, space: FeatureSpace | None = None
    ) -> Model:
        group_numbers, method = tuple(range(1, n_clusters + 1)), self.settings.method
        return Model(method, self.dataset.parts, space or self.space, components, group_numbers)

    def get_diagnostics(self) -> tuple[Diagnostic, ...]:
        if not (missing_count := int(np.isnan(self.dataset.values).sum())):
            return ()
        diagnostic = create_count_diagnostic("blanks-filled", missing_count)
        return (diagnostic.with_remedy("use-mixture-for-blanks", method="auto"),)


def count_distinct_points(points: FloatArray) -> int:
    weights = np.random.default_rng(0).normal(size=points.shape[1:])
    projections, magnitudes = points @ weights, np.abs(points) @ np.abs(weights)
    order = np.argsort(projections)
    is_distinct = np.diff(projections[order]) > DUPLICATE_TOLERANCE * magnitudes[order][1:]
    return 1 + int(is_distinct.sum())


def _describe_too_few_points(max_clusters: int) -> Diagnostic:
    diagnostic = create_diagnostic("too-few-distinct-points", most=max_clusters)
    return diagnostic.with_remedy("use-maximum-groups", group_count=max_clusters)
