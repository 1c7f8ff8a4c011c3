"""k-medoids: each center is a row of the table, and the sum of distances is minimized."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.clustering.centroids import Centroids, estimate_temperature
from engine.clustering.distance_data import DistanceData
from engine.clustering.distance_fitter import DistanceFitter
from engine.clustering.distance_spec import CENTROID_FIELDS, DistanceSpec, describe_distance
from engine.clustering.distances import (
    DISTANCE_BLOCK_SIZE,
    compute_costs,
    compute_distances,
    convert_to_distances,
)
from engine.clustering.events import Candidate, Step
from engine.clustering.method_spec import MULTI_START_OPTIONS
from engine.clustering.multi_start import MultiStart, get_start_count
from engine.clustering.seeding import select_seed_rows
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, generate_slices, map_parallel
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.record_types import Field, RecordType, expect_indices
from engine.core.references import Reference
from engine.core.sample_weights import apply_weights, compute_quantiles, take_weights
from engine.core.settings import Settings
from engine.core.translation import N_, _, join_sentences
from engine.models.censored_log_ratios import COORDINATE_TYPES
from engine.preprocessing.dataset import Dataset

# In a large table, swap candidates from all rows are evaluated on a sample of this size, with at
# most this many distances between the two. Each iteration starts from the previous medoids.
EVALUATION_SAMPLE_SIZE, MAX_CANDIDATE_DISTANCES, REFINEMENT_ITERATIONS = 20_000, 5_000_000, 2
# A smaller relative decrease in the sum of distances is rounding error.
MIN_RELATIVE_GAIN = 1e-10
# While the number of clusters is selected, each number continues from the previous one's medoids,
# and has this many random starts. The selected number then gets all of its starts.
SWEEP_START_COUNT = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Medoids(Centroids):
    row_indices: IntArray  # each medoid's 0-based row in the table

    def describe_components(self) -> list[dict[str, Any]]:
        descriptions = zip(self.row_indices.tolist(), super().describe_components(), strict=True)
        return [{"data_row": row + 1, **center} for row, center in descriptions]


def iterate_swaps(
    distance_matrix: FloatArray,
    medoids: IntArray,
    weights: FloatArray | None = None,
    screening_matrix: FloatArray | None = None,
) -> Iterator[tuple[IntArray, float]]:
    """Yield the medoids and their total cost, initially and after each swap that reduces it.

    `distance_matrix` is candidates × rows. All K swaps of a candidate are evaluated in one pass
    over the rows, and are applied eagerly, as in FasterPAM (Schubert and Rousseeuw 2021). They are
    ranked on `screening_matrix`, which halves the time, and confirmed on `distance_matrix`.
    """
    n_candidates, n_samples = distance_matrix.shape
    if screening_matrix is None:
        screening_matrix = create_screening_matrix(distance_matrix)
    blocks = list(generate_slices(n_candidates, DISTANCE_BLOCK_SIZE // n_samples))
    block_index, row_indices = 0, np.arange(n_samples)

    def compute_total_cost(indices: IntArray) -> float:
        return float(apply_weights(distance_matrix[indices].min(axis=0), weights).sum())

    total_cost = compute_total_cost(medoids)
    while True:
        yield medoids, total_cost
        medoid_distances = screening_matrix[medoids]
        labels = medoid_distances.argmin(axis=0)
        nearest_distances = medoid_distances[labels, row_indices]
        medoid_distances[labels, row_indices] = np.inf
        second_nearest_distances = medoid_distances.min(axis=0)
        indicators = np.equal.outer(np.arange(len(medoids)), labels)
        indicators = apply_weights(indicators, weights).T.astype(np.float32)
        row_weights = indicators.sum(axis=1)
        for _attempt in blocks:
            block, block_index = blocks[block_index % len(blocks)], block_index + 1
            # Each row takes the nearer of the candidate and its nearest remaining medoid.
            added_distances = np.minimum(screening_matrix[block], nearest_distances)
            removal_losses = np.minimum(screening_matrix[block], second_nearest_distances)
            removal_losses -= added_distances
            swap_costs = removal_losses @ indicators + (added_distances @ row_weights)[:, None]
            candidate_index, medoid_index = divmod(swap_costs.argmin(), len(medoids))
            swapped_medoids = medoids.copy()
            swapped_medoids[medoid_index] = block.start + candidate_index
            swapped_cost = compute_total_cost(swapped_medoids)
            if swapped_cost < total_cost * (1 - MIN_RELATIVE_GAIN):
                medoids, total_cost = swapped_medoids, swapped_cost
                break
        else:
            return


def create_screening_matrix(distance_matrix: FloatArray) -> FloatArray:
    """Return the distances in single precision, scaled into its range."""
    return (distance_matrix / (distance_matrix.max() or 1)).astype(np.float32)


class KMedoidsFitter(DistanceFitter[IntArray]):
    def __init__(self, data: DistanceData) -> None:
        super().__init__(data)
        self.metric = data.metric
        self._all_points = None if data.is_subsampled else data.sample_points
        self._screening_matrix = create_screening_matrix(data.distance_matrix)
        self._previous_medoids = np.empty(0, np.intp)  # indices into the base sample

    def get_sampling_diagnostics(self) -> tuple[Diagnostic, ...]:
        if not self.distance_data.is_subsampled:
            return ()
        diagnostic = create_diagnostic(
            "fitted-on-sample", rows=len(self.distance_data.get_sample_rows())
        )
        return (diagnostic,)

    def fit_partition(self, n_clusters: int) -> Generator[Step, None, tuple[Candidate, IntArray]]:
        """Return the fit, and the starts that it has not tried."""
        data, settings = self.distance_data, self.distance_data.settings
        points = data.sample_points
        starts = select_seed_rows(
            points - np.median(points, axis=0),
            n_clusters,
            get_start_count(settings, n_clusters),
            np.random.default_rng([settings.seed, n_clusters]),
            settings.init_method,
            data.get_sample_weights(),
        )
        start_count = len(starts)
        is_sweeping = len(self._previous_medoids) == n_clusters - 1 and not settings.n_starts
        if is_sweeping and len(starts) > SWEEP_START_COUNT:
            starts, start_count = np.vstack([self._add_medoid(), starts]), SWEEP_START_COUNT + 1
        candidate = yield from self._run_starts(starts[:start_count])
        sample_rows = data.dataset.valid_rows[data.get_sample_rows()]
        medoid_rows = _get_medoids(candidate.steps[-1]).row_indices
        self._previous_medoids = np.flatnonzero(np.isin(sample_rows, medoid_rows))
        return candidate, starts[start_count:]

    def refine_partition(
        self, candidate: Candidate, state: IntArray
    ) -> Generator[Step, None, Candidate]:
        if len(state):
            other_candidate = yield from self._run_starts(state)
            candidate = min(other_candidate, candidate, key=lambda each: each.final_objective)
        if self.distance_data.is_subsampled:
            candidate = yield from self._refine_on_all_rows(candidate)
        return candidate

    def _add_medoid(self) -> IntArray:
        """Return the previous medoids, and the row that reduces their cost most."""
        matrix, medoids = self._screening_matrix, self._previous_medoids
        distances = np.minimum(matrix, matrix[medoids].min(axis=0))
        costs = apply_weights(distances, self.distance_data.get_sample_weights()).sum(axis=1)
        costs[medoids] = np.inf
        return np.append(medoids, costs.argmin())

    def _run_starts(self, starts: IntArray) -> Generator[Step, None, Candidate]:
        """Return the best fit to the base sample, from starts × K initial medoids."""
        data = self.distance_data
        matrix, weights = data.distance_matrix, data.get_sample_weights()
        runs = [
            self._iterate_steps(
                iterate_swaps(matrix, medoids, weights, self._screening_matrix),
                data.get_sample_rows(),
                data.sample_points,
                len(matrix),
            )
            for medoids in starts
        ]
        multi_start = MultiStart[Step](len(runs), lambda step: step.objective)
        yield from multi_start.run(multi_start.interleave_runs(runs))
        return (yield from self._evaluate_path(multi_start.best_path))

    def _refine_on_all_rows(self, candidate: Candidate) -> Generator[Step, None, Candidate]:
        """Refine on all rows, since a sample's medoid is off-center, more so in high dimensions."""
        data, path = self.distance_data, list(candidate.steps)
        assert self._all_points is not None
        evaluation_points = data.compute_points(data.get_sample_rows(EVALUATION_SAMPLE_SIZE))
        weights = data.get_sample_weights(EVALUATION_SAMPLE_SIZE)
        for _iteration in range(REFINEMENT_ITERATIONS):
            medoids = _get_medoids(path[-1])
            medoid_rows = np.searchsorted(data.dataset.valid_rows, medoids.row_indices)
            candidate_rows = self._select_swap_candidates(
                medoids.points, evaluation_points, weights, self._all_points
            )
            yield path[-1]
            row_indices = np.concatenate([medoid_rows, data.dataset.training_rows[candidate_rows]])
            points = np.concatenate([medoids.points, self._all_points[candidate_rows]])
            distance_matrix = compute_distances(self.metric, points, evaluation_points)
            swaps = iterate_swaps(distance_matrix, np.arange(candidate.group_count), weights)
            for step in self._iterate_steps(swaps, row_indices, points, len(evaluation_points)):
                path.append(step)
                yield step
        refined_candidate = yield from self._evaluate_path(path)
        is_improved = refined_candidate.final_objective < candidate.final_objective
        return refined_candidate if is_improved else candidate

    def _iterate_steps(
        self,
        swaps: Iterator[tuple[IntArray, float]],
        row_indices: IntArray,
        points: FloatArray,
        sample_size: int,
    ) -> Iterator[Step]:
        """Yield `swaps` among the candidate `points` as Steps. Costs cover `sample_size` rows."""
        data = self.distance_data
        for medoid_indices, total_cost in swaps:
            table_rows = data.dataset.valid_rows[row_indices[medoid_indices]]
            medoids = Medoids(points[medoid_indices], self.metric, row_indices=table_rows)
            model = data.create_model(medoids, len(medoid_indices))
            objective = total_cost * data.n_samples / sample_size
            yield Step(model, len(medoid_indices), "distortion", objective, sample_size)

    def _select_swap_candidates(
        self,
        medoids: FloatArray,
        evaluation_points: FloatArray,
        weights: FloatArray | None,
        all_points: FloatArray,
    ) -> IntArray:
        """Return the indices of the rows nearest to each cluster's coordinate-wise median."""
        labels = compute_costs(self.metric, medoids, evaluation_points).argmin(axis=0)
        cluster_rows = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        medians = np.array(
            [
                compute_quantiles(evaluation_points[rows], 0.5, take_weights(weights, rows))
                for rows in cluster_rows
            ]
        )
        all_labels, min_costs = self._assign_points(medians, all_points)
        n_pairs = min(MAX_CANDIDATE_DISTANCES, self.distance_data.pairs_per_batch)
        candidates_per_cluster = max(2, n_pairs // (len(evaluation_points) * len(medoids)))
        candidate_rows = []
        for cluster_index in range(len(medians)):
            row_indices = np.flatnonzero(all_labels == cluster_index)
            if len(row_indices) > candidates_per_cluster:
                order = np.argpartition(min_costs[row_indices], candidates_per_cluster)
                row_indices = row_indices[order[:candidates_per_cluster]]
            candidate_rows.append(row_indices)
        return np.concatenate(candidate_rows)

    def _assign_points(
        self, centers: FloatArray, points: FloatArray
    ) -> tuple[IntArray, FloatArray]:
        def assign_batch(batch: slice) -> tuple[IntArray, FloatArray]:
            cost_matrix = compute_costs(self.metric, centers, points[batch])
            return cost_matrix.argmin(axis=0), cost_matrix.min(axis=0)

        blocks = list(generate_slices(len(points), MAX_BLOCK_ROWS))
        labels, min_costs = zip(*map_parallel(assign_batch, blocks, points.size), strict=True)
        return np.concatenate(labels), np.concatenate(min_costs)

    def _evaluate_path(self, path: list[Step]) -> Generator[Step, None, Candidate]:
        """Return the fit at the end of `path`, with its sum of distances over all rows."""
        data, last_step, medoids = self.distance_data, path[-1], _get_medoids(path[-1])
        if self._all_points is None:
            self._all_points = yield from data.compute_points_in_batches(
                data.dataset.training_rows, last_step
            )
        _labels, min_costs = self._assign_points(medoids.points, self._all_points)
        n_features = medoids.points.shape[1]
        weights = data.get_weights(data.dataset.training_rows)
        mean_cost = float(np.average(min_costs, weights=weights))
        temperature = estimate_temperature(self.metric, mean_cost, n_features)
        total_cost = float(
            apply_weights(convert_to_distances(self.metric, min_costs), weights).sum()
        )
        model = replace(last_step.model, components=replace(medoids, temperature=temperature))
        previous_steps = path[:-1] if last_step.sample_size == data.n_samples else path
        final_step = replace(
            last_step, model=model, objective=total_cost, sample_size=data.n_samples
        )
        return Candidate(last_step.n_components, None, (*previous_steps, final_step), total_cost)


def _get_medoids(step: Step) -> Medoids:
    assert isinstance(step.model.components, Medoids)
    return step.model.components


def _describe_fit(fit: Candidate, dataset: Dataset, settings: Settings) -> str:
    sentence = _(
        "It minimised the sum of distances from the rows to their groups’ medoids, by eager swaps "
        "as in FasterPAM (Schubert and Rousseeuw 2021)."
    )
    sentences = [sentence, *describe_distance(fit.model, dataset, settings)]
    if not (settings.group_count or settings.n_starts or settings.init_method == "textbook"):
        sentences.append(
            _(
                "The numbers of groups were compared with only two starts each, one of them from "
                "the previous number’s medoids."
            )
        )
    return join_sentences(sentences)


SPEC = DistanceSpec(
    name="kmedoids",
    label=N_("k-medoids"),
    options=("distance", *MULTI_START_OPTIONS),
    fitter_type=KMedoidsFitter,
    describe_fit=_describe_fit,
    references=(
        Reference(
            ("Schubert, E.", "Rousseeuw, P. J."),
            2021,
            "Fast and eager k-medoids clustering: O(k) runtime improvement of the PAM, CLARA, and "
            "CLARANS algorithms",
            "Information Systems, 101, 101804",
        ),
    ),
    space_types=COORDINATE_TYPES,
    components_record=RecordType(
        "medoids",
        Medoids,
        *CENTROID_FIELDS,
        Field("medoids", "row_indices", expect_indices("components")),
    ),
)
