"""Lloyd's k-means on weighted points: the rows of a table or the colors of an image."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.distances import compute_costs
from engine.clustering.multi_start import MultiStart, get_start_count
from engine.clustering.partition import Partition, PointSet, run_online_epoch
from engine.clustering.seeding import select_seed_rows
from engine.core.arrays import FloatArray
from engine.core.settings import Settings
from engine.core.translation import N_

ASSIGN_PHASE, UPDATE_PHASE = N_("Assign"), N_("Update")
ONLINE_PHASE, RELOCATE_PHASE = N_("Online update"), N_("Move a centre")

# Starts are compared on samples of these sizes, and the best continue on all points.
SAMPLE_SIZES = (10_000, 100_000)
# On n sampled points, a start within a relative margin of this / √n may be the best on all points.
SAMPLING_ERROR_FACTOR = 0.4
# On larger samples, a start is pruned if it would not reach the best distortion within this many
# iterations at its current rate.
PRUNING_HORIZON = 30
# A run has converged when an iteration reduces the distortion by less than this fraction. The
# online variant's tolerance is looser, since its decaying learning rate converges slowly.
TOLERANCE, ONLINE_TOLERANCE = 1e-6, 1e-4
# A large run that has not converged after this many iterations is accelerated by over-relaxation.
UNRELAXED_ITERATIONS, OVERRELAXATION_FACTOR = 2, 1.8
# On fewer points than this, maintaining distance bounds was measured to be slower.
MIN_POINTS_FOR_BOUNDS = 5000
# A run on a sample is only a warm start, so its tolerance is multiplied by this.
SAMPLE_TOLERANCE_FACTOR = 10
# If a half-step of all starts computes more distances than this, each start reports separately.
MAX_DISTANCES_PER_UPDATE = 5_000_000


@dataclass(frozen=True, eq=False)
class HalfStep:
    phase: str
    centers: FloatArray  # K × d
    assignment_centers: FloatArray  # the centers at the last assignment
    cluster_weights: FloatArray  # K: the total weight of each center's points
    distortion: float
    n_samples: int
    converged: bool = False


type KMeansPath = list[HalfStep]


def create_half_step(partition: Partition, phase: str) -> HalfStep:
    return HalfStep(
        phase,
        partition.centers,
        partition.assignment_centers,
        partition.cluster_weights.copy(),
        partition.distortion,
        len(partition.labels),
    )


def initialize_centers(
    point_set: PointSet, n_clusters: int, settings: Settings, weights: FloatArray | None = None
) -> list[FloatArray]:
    rng = np.random.default_rng([settings.seed, n_clusters])
    points = point_set.points - np.median(point_set.points, axis=0)
    n_starts = get_start_count(settings, n_clusters)
    seed_rows = select_seed_rows(points, n_clusters, n_starts, rng, settings.init_method, weights)
    return list(point_set.points[seed_rows])


def run_starts(
    point_set: PointSet,
    initial_centers: Sequence[FloatArray],
    previous_paths: Sequence[KMeansPath],
    settings: Settings,
) -> Generator[HalfStep, None, list[KMeansPath]]:
    """Run each start on `point_set`. Return the paths that may still be best, the best first.

    `previous_paths` has each start's path on a smaller sample, or is empty.
    """
    n_samples = len(point_set.points)
    sampling_error = SAMPLING_ERROR_FACTOR / float(np.sqrt(n_samples)) * point_set.is_subsampled

    def is_dominated(path: KMeansPath, best_step: HalfStep) -> bool:
        if not previous_paths or len(path) < 5:  # the rate estimate needs two full iterations
            return False
        projected_gain = PRUNING_HORIZON * abs(path[-3].distortion - path[-1].distortion)
        return path[-1].distortion - projected_gain > best_step.distortion * (1 + sampling_error)

    runs = [iterate_kmeans(point_set, centers, settings) for centers in initial_centers]
    is_slow = len(runs) * len(initial_centers[0]) * n_samples > MAX_DISTANCES_PER_UPDATE
    multi_start = MultiStart[HalfStep](len(runs), lambda step: step.distortion)
    yield from multi_start.run(multi_start.interleave_runs(runs, is_dominated, is_slow))
    paths = [
        previous_paths[start_index] + path if previous_paths else path
        for start_index, path in multi_start.paths.items()
    ]
    paths.sort(key=lambda path: path[-1].distortion)
    retained_paths, margin = paths[:1], sampling_error * paths[0][-1].distortion
    for path in paths[1:]:
        is_close = path[-1].distortion < paths[0][-1].distortion + margin
        if is_close and all(
            _compute_center_discrepancy(path[-1], retained_path[-1]) > margin
            for retained_path in retained_paths
        ):
            retained_paths.append(path)
    return retained_paths


def _compute_center_discrepancy(step: HalfStep, other_step: HalfStep) -> float:
    """Return the weighted squared distances from the centers of `step` to the nearest other.

    The value is on the scale of the distortion.
    """
    costs = compute_costs("euclidean", other_step.centers, step.centers)
    return float(costs.min(axis=0) @ step.cluster_weights)


def iterate_kmeans(
    point_set: PointSet, centers: FloatArray, settings: Settings
) -> Iterator[HalfStep]:
    """Yield half-steps to a local minimum, and resume while relocation reduces the distortion."""
    is_plain, rng = settings.init_method == "textbook", np.random.default_rng(settings.seed)
    n_samples, algorithm = len(point_set.points), settings.algorithm
    has_many_points = n_samples >= MIN_POINTS_FOR_BOUNDS
    use_bounds = algorithm == "bounds" or (algorithm == "auto" and has_many_points)
    can_overrelax = settings.em_update == "fast" and not is_plain and n_samples > SAMPLE_SIZES[0]
    partition = Partition(point_set, centers, use_bounds)
    last_step = create_half_step(partition, ASSIGN_PHASE)
    cumulative_weights = np.zeros((len(centers), 1))
    yield last_step
    relaxation_factor = 1.0
    for iteration in range(settings.max_iter):
        if algorithm == "online":
            centers = run_online_epoch(point_set, partition.centers, cumulative_weights, rng)
            partition, has_changed = Partition(point_set, centers, use_bounds), True
            step = create_half_step(partition, ONLINE_PHASE)
        else:
            partition.update_centers(relaxation_factor)
            yield create_half_step(partition, UPDATE_PHASE)
            has_changed = partition.assign_points()
            step = create_half_step(partition, ASSIGN_PHASE)
        is_stationary = not has_changed or _has_converged(last_step, step, point_set, settings)
        # A run ends at the means, not on an over-relaxed step.
        if is_stationary and relaxation_factor == 1:
            skip_relocation = is_plain and partition.cluster_weights.all()
            relocated_centers = None if skip_relocation else partition.propose_relocation(rng)
            trial_partition = partition
            if relocated_centers is not None:
                trial_partition = Partition(point_set, relocated_centers, use_bounds)
            if trial_partition.distortion >= partition.distortion * (1 - TOLERANCE):
                yield replace(step, converged=True)
                return
            yield step
            partition = trial_partition
            step = create_half_step(trial_partition, RELOCATE_PHASE)
            cumulative_weights = np.zeros_like(cumulative_weights)
        should_overrelax = can_overrelax and iteration >= UNRELAXED_ITERATIONS and not is_stationary
        relaxation_factor = OVERRELAXATION_FACTOR if should_overrelax else 1
        yield (last_step := step)


def _has_converged(
    previous_step: HalfStep, step: HalfStep, point_set: PointSet, settings: Settings
) -> bool:
    default_tolerance = ONLINE_TOLERANCE if settings.algorithm == "online" else TOLERANCE
    tolerance = settings.tolerance or default_tolerance
    if point_set.is_subsampled:
        tolerance *= SAMPLE_TOLERANCE_FACTOR
    if settings.convergence_criterion == "parameters":
        return bool(np.abs(step.centers - previous_step.centers).max() < tolerance)
    return abs(previous_step.distortion - step.distortion) <= tolerance * step.distortion
