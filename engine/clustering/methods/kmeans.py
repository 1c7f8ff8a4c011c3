"""k-means as a method: starts are compared on samples, and the best converges on all rows."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from engine.clustering.centroids import Centroids, estimate_temperature
from engine.clustering.distance_data import DistanceData
from engine.clustering.distance_fitter import DistanceFitter
from engine.clustering.distance_spec import (
    CENTROID_FIELDS,
    DistanceSpec,
    check_distance,
    describe_distance,
)
from engine.clustering.events import Candidate, Step
from engine.clustering.lloyd import (
    ASSIGN_PHASE,
    SAMPLE_SIZES,
    HalfStep,
    KMeansPath,
    create_half_step,
    initialize_centers,
    run_starts,
)
from engine.clustering.method_spec import MULTI_START_OPTIONS
from engine.clustering.multi_start import map_generator
from engine.clustering.partition import Partition, PointSet
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import RecordType
from engine.core.settings import Settings
from engine.core.translation import N_, _, join_sentences
from engine.models.censored_log_ratios import COORDINATE_TYPES
from engine.preprocessing.dataset import Dataset


class KMeansFitter(DistanceFitter[list[KMeansPath]]):
    """The state is the paths of the starts that may still be the best on more rows."""

    def __init__(self, data: DistanceData) -> None:
        super().__init__(data)
        sizes = [*(size for size in SAMPLE_SIZES if size < data.n_samples), data.n_samples]
        self._sample_sizes = sizes
        self._points_by_size = {sizes[0]: data.compute_points(data.get_sample_rows(sizes[0]))}

    def fit_partition(
        self, n_clusters: int
    ) -> Generator[Step, None, tuple[Candidate, list[KMeansPath]]]:
        point_set = self._get_point_set(self._sample_sizes[0])
        weights = self.distance_data.get_sample_weights(self._sample_sizes[0])
        centers = initialize_centers(point_set, n_clusters, self.settings, weights)
        half_steps = run_starts(point_set, centers, (), self.settings)
        paths = yield from map_generator(self._create_step, half_steps)
        path = paths[0]
        if point_set.is_subsampled:
            full_point_set = yield from self._load_point_set(self.distance_data.n_samples, path[-1])
            partition = Partition(full_point_set, path[-1].centers, use_bounds=False)
            full_data_step = create_half_step(partition, ASSIGN_PHASE)
            path = [*path, replace(full_data_step, converged=path[-1].converged)]
        return self._create_candidate(path), paths

    def refine_partition(
        self, candidate: Candidate, state: list[KMeansPath]
    ) -> Generator[Step, None, Candidate]:
        paths = state
        for sample_size in self._sample_sizes[1:]:
            point_set = yield from self._load_point_set(sample_size, paths[0][-1])
            centers = [path[-1].centers for path in paths]
            half_steps = run_starts(point_set, centers, paths, self.settings)
            paths = yield from map_generator(self._create_step, half_steps)
        return self._create_candidate(paths[0])

    def _load_point_set(
        self, sample_size: int, heartbeat_step: HalfStep
    ) -> Generator[Step, None, PointSet]:
        if sample_size not in self._points_by_size:
            row_indices = self.distance_data.get_sample_rows(sample_size)
            step = self._create_step(heartbeat_step)
            points = yield from self.distance_data.compute_points_in_batches(row_indices, step)
            self._points_by_size[sample_size] = points
        return self._get_point_set(sample_size)

    def _get_point_set(self, sample_size: int) -> PointSet:
        points, n_samples = self._points_by_size[sample_size], self.distance_data.n_samples
        is_spherical = self.distance_data.metric == "cosine"
        if (weights := self.distance_data.get_sample_weights(sample_size)) is None:
            weights = np.ones(len(points))
        return PointSet(points, weights, sample_size < n_samples, is_spherical)

    def _create_step(self, step: HalfStep, temperature: float = 0.0) -> Step:
        n_clusters, is_assigned = len(step.centers), step.assignment_centers is step.centers
        assignment_centers = None if is_assigned else step.assignment_centers
        centroids = Centroids(step.centers, "euclidean", temperature, assignment_centers)
        model = self.distance_data.create_model(centroids, n_clusters)
        distortion = step.distortion * (self.distance_data.n_samples / step.n_samples)
        return Step(model, n_clusters, "distortion", distortion, step.n_samples, step.phase)

    def _create_candidate(self, path: KMeansPath) -> Candidate:
        last_step = path[-1]
        n_clusters, n_features = last_step.centers.shape
        mean_cost = last_step.distortion / last_step.n_samples
        temperature = estimate_temperature("euclidean", mean_cost, n_features)
        steps = (*map(self._create_step, path[:-1]), self._create_step(last_step, temperature))
        return Candidate(n_clusters, None, steps, last_step.distortion, last_step.converged)


def _check_input(dataset: Dataset, settings: Settings) -> None:
    check_distance(dataset, settings)
    if settings.distance == "manhattan":
        diagnostic = create_diagnostic("distance-has-no-mean")
        raise InputError(diagnostic.with_remedy("use-kmedoids", method="kmedoids"))


def _describe_fit(fit: Candidate, dataset: Dataset, settings: Settings) -> str:
    sentence = _("It minimised the sum of squared distances from the rows to their groups’ means.")
    if settings.distance == "cosine":
        sentence = _("It was spherical k-means, on rows scaled to unit length.")
    return join_sentences([sentence, *describe_distance(fit.model, dataset, settings)])


SPEC = DistanceSpec(
    name="kmeans",
    label=N_("k-means"),
    options=("distance", "algorithm", *MULTI_START_OPTIONS),
    fitter_type=KMeansFitter,
    check_input=_check_input,
    describe_fit=_describe_fit,
    space_types=COORDINATE_TYPES,
    components_record=RecordType("centres", Centroids, *CENTROID_FIELDS),
)
