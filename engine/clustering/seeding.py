"""Initial partitions of the rows for any method, vectorized over starts."""

import numpy as np

from engine.clustering.distances import (
    compute_partial_distances,
    compute_squared_distances,
    compute_squared_norms,
)
from engine.core.arrays import FloatArray, IntArray
from engine.core.sample_weights import apply_weights
from engine.core.settings import InitMethod
from engine.models.mixture import multiply_stacked

# A start needs only approximate k-means, so all take a few iterations together; see `lloyd` for a
# full run.
LLOYD_ITERATIONS = 10
# A single start is the best of several shorter runs: on a wide table, one in seven is poor.
SINGLE_START_TRIALS, SINGLE_START_ITERATIONS = 3, 5
# The minimum candidate rows per center, summed over the starts: fewer starts need more each.
MIN_TOTAL_LOCAL_TRIALS = 12


def _select_kmeans_plusplus_rows(
    points: FloatArray,
    n_clusters: int,
    n_starts: int,
    rng: np.random.Generator,
    weights: FloatArray | None,
) -> IntArray:
    """Return `n_starts` × `n_clusters` row indices, selected by greedy k-means++."""
    n_local_trials = max(2 + int(np.log(n_clusters)), MIN_TOTAL_LOCAL_TRIALS // n_starts)
    start_indices = np.arange(n_starts)
    seed_rows = np.empty((n_starts, n_clusters), np.intp)
    seed_rows[:, 0] = rng.integers(len(points), size=n_starts)
    min_distances = compute_partial_distances(points[seed_rows[:, 0]], points)
    squared_norms = compute_squared_norms(points)
    for cluster_index in range(1, n_clusters):
        cumulative_costs = apply_weights(
            np.maximum(min_distances + squared_norms, 0), weights
        ).cumsum(axis=1)
        thresholds = rng.random((n_starts, n_local_trials)) * cumulative_costs[:, -1:]
        start_pairs = zip(cumulative_costs, thresholds, strict=True)
        candidate_rows = np.array([np.searchsorted(*pair) for pair in start_pairs])
        candidate_distances = compute_partial_distances(points[candidate_rows], points)
        np.minimum(candidate_distances, min_distances[:, None], out=candidate_distances)
        best_candidates = apply_weights(candidate_distances, weights).sum(axis=2).argmin(axis=1)
        seed_rows[:, cluster_index] = candidate_rows[start_indices, best_candidates]
        min_distances = candidate_distances[start_indices, best_candidates]
    return seed_rows


def select_seed_rows(
    points: FloatArray,
    n_clusters: int,
    n_starts: int,
    rng: np.random.Generator,
    init_method: InitMethod,
    weights: FloatArray | None = None,
) -> IntArray:
    """Return the `n_starts` × `n_clusters` row indices of the initial centers."""
    if init_method in ("random", "textbook"):
        seed_rows = [rng.choice(len(points), n_clusters, replace=False) for _ in range(n_starts)]
        return np.array(seed_rows)
    return _select_kmeans_plusplus_rows(points, n_clusters, n_starts, rng, weights)


def create_initial_partitions(
    points: FloatArray,
    n_clusters: int,
    n_starts: int,
    rng: np.random.Generator,
    init_method: InitMethod,
) -> FloatArray:
    """Return hard responsibilities, `n_starts` × `n_clusters` × N, for `points` near the origin."""
    n_trials = SINGLE_START_TRIALS if init_method == "kmeans" and n_starts == 1 else n_starts
    seed_rows = select_seed_rows(points, n_clusters, n_trials, rng, init_method)
    responsibilities = assign_to_nearest_center(points[seed_rows], points)
    if init_method != "kmeans":
        return responsibilities
    for _ in range(LLOYD_ITERATIONS if n_trials == n_starts else SINGLE_START_ITERATIONS):
        cluster_sizes = np.maximum(responsibilities.sum(axis=2, keepdims=True), 1e-9)
        centers = multiply_stacked(responsibilities, points) / cluster_sizes
        # A higher between-cluster sum of squares implies a lower distortion.
        best_trials = np.sort(np.argsort(-(cluster_sizes * centers**2).sum(axis=(1, 2)))[:n_starts])
        previous_responsibilities = responsibilities
        responsibilities = assign_to_nearest_center(centers, points)
        if np.array_equal(responsibilities[best_trials], previous_responsibilities[best_trials]):
            break
    return responsibilities[best_trials]


def remove_repeated_partitions(responsibilities: FloatArray) -> FloatArray:
    """Keep the first of those starts × K × N `responsibilities` that differ only in numbering."""
    row_hashes = np.sqrt(np.pi + np.arange(responsibilities.shape[-1]))
    keys = np.sort(np.vecdot(responsibilities, row_hashes)).round(6)
    first_indices = {key.tobytes(): index for index, key in reversed(list(enumerate(keys)))}
    return responsibilities[sorted(first_indices.values())]


def assign_to_nearest_center(centers: FloatArray, points: FloatArray) -> FloatArray:
    scores = compute_partial_distances(centers, points)
    responsibilities = np.equal(scores, scores.min(axis=-2, keepdims=True), out=scores)
    responsibilities *= 1 / responsibilities.sum(axis=-2, keepdims=True)
    return responsibilities


def split_components(
    responsibilities: FloatArray,
    points: FloatArray,
    n_clusters: int,
    n_starts: int,
    rng: np.random.Generator,
) -> FloatArray:
    """Extend K × N `responsibilities` to `n_starts` × `n_clusters` × N by random bisection."""
    split_responsibilities = np.zeros((n_starts, n_clusters, len(points)))
    split_responsibilities[:, : len(responsibilities)] = responsibilities
    for start_responsibilities in split_responsibilities:
        for new_index in range(len(responsibilities), n_clusters):
            sizes = start_responsibilities.sum(axis=1)
            parent_weights = start_responsibilities[rng.choice(n_clusters, p=sizes / sizes.sum())]
            seed_rows = rng.choice(len(points), 2, p=parent_weights / parent_weights.sum())
            first_point, second_point = points[seed_rows]
            midpoint = (first_point + second_point) / 2
            is_nearer_first = (points - midpoint) @ (first_point - second_point) > 0
            start_responsibilities[new_index] = parent_weights * is_nearer_first
            parent_weights *= ~is_nearer_first
    return split_responsibilities


def add_outlier_component(
    responsibilities: FloatArray, points: FloatArray, outlier_scores: FloatArray, cluster_size: int
) -> FloatArray:
    """Add a component at the densest `cluster_size` rows among those with the highest scores."""
    outlier_rows = np.argsort(-outlier_scores, kind="stable")[: 4 * cluster_size]
    shifted_points = points[outlier_rows] - points[outlier_rows[0]]
    distance_matrix = compute_squared_distances(shifted_points, shifted_points)
    cluster_size = min(cluster_size, len(outlier_rows))
    core_index = np.sort(distance_matrix, axis=1)[:, cluster_size - 1].argmin()
    neighbor_indices = np.argsort(distance_matrix[core_index], kind="stable")[:cluster_size]
    cluster_indicator = np.zeros(len(points))
    cluster_indicator[outlier_rows[neighbor_indices]] = 1
    return np.vstack([responsibilities * (1 - cluster_indicator), cluster_indicator])
