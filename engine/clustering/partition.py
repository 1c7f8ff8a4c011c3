"""The operations of k-means: assigning points, updating centers, and relocating a center."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.distances import compute_costs, compute_squared_norms, find_nearest_centers
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import generate_slices, map_parallel

# A margin below this fraction of the RMS distance may be rounding error, so it is recomputed.
BOUND_TOLERANCE = 1e-6
# Points per parallel task: enough to amortize its overhead when the bounds skip most points.
CHUNK_SIZE = 32_768
# The online variant updates its centers this many times per epoch; per point would be too slow.
N_ONLINE_BATCHES = 16
# The number of points that are tried as the new position of a relocated center.
N_RELOCATION_CANDIDATES = 6


@dataclass(frozen=True, eq=False)
class PointSet:
    points: FloatArray  # N × d
    weights: FloatArray  # N: the number of rows or pixels that each point represents
    is_subsampled: bool = False
    is_spherical: bool = False  # the points have unit norm, and so must the centers


class Partition:
    """An assignment of points to centers, with incrementally updated sufficient statistics.

    The bounds are Hamerly's (2010), combined into one value per point. A point is not reassigned
    until the centers' drift exceeds the margin between its nearest and second-nearest center.
    """

    def __init__(self, point_set: PointSet, centers: FloatArray, use_bounds: bool) -> None:
        self.point_set, self.centers, self.assignment_centers = point_set, centers, centers
        n_samples = len(point_set.points)
        self.labels = np.empty(n_samples, np.intp)
        self._drift = np.zeros(len(centers))
        self._drift_bounds = np.empty(n_samples) if use_bounds else None
        self._chunks = list(generate_slices(n_samples, CHUNK_SIZE))
        # For each center c, over its points x: Σw, Σw·|x − c|² and Σw·(x − c).
        chunk_statistics = map_parallel(self._assign_chunk, self._chunks, point_set.points.size)
        self._statistics = np.sum(chunk_statistics, axis=0)

    @property
    def cluster_weights(self) -> FloatArray:
        return self._statistics[:, 0]

    @property
    def distortion(self) -> float:
        return max(float(self._statistics[:, 1].sum()), 0.0)

    def update_centers(self, relaxation_factor: float = 1.0) -> None:
        """Move each center to its mean. A `relaxation_factor` up to 2 never adds distortion."""
        cluster_weights, residual_sums = self._statistics[:, :1], self._statistics[:, 2:]
        relaxed_sums, is_spherical = relaxation_factor * residual_sums, self.point_set.is_spherical
        new_centers = _shift_centers(self.centers, relaxed_sums, cluster_weights, is_spherical)
        displacements, self.centers = new_centers - self.centers, new_centers
        cost_reductions = displacements * (2 * residual_sums - cluster_weights * displacements)
        self._statistics[:, 1] -= cost_reductions.sum(axis=1)
        residual_sums -= cluster_weights * displacements
        norms = np.sqrt(compute_squared_norms(displacements))
        self._drift += norms + norms.max()

    def assign_points(self) -> bool:
        """Assign each point to its nearest center, and return whether any label changed."""
        self._drift += BOUND_TOLERANCE * np.sqrt(self.distortion / self.cluster_weights.sum())
        changes = map_parallel(self._reassign_chunk, self._chunks, self.point_set.points.size)
        nonempty_changes = [change for change in changes if change is not None]
        self._statistics += sum(nonempty_changes)
        self.assignment_centers = self.centers
        return bool(nonempty_changes)

    def propose_relocation(self, rng: np.random.Generator) -> FloatArray | None:
        """Return centers with the lowest-cost pair merged and the spare one moved to a new point.

        Return None if the estimated gain does not exceed the cost of the merge.
        """
        cluster_weights, centers, points = self.cluster_weights, self.centers, self.point_set.points
        pair_weights = np.maximum(np.add.outer(cluster_weights, cluster_weights), 1e-300)
        ward_weights = np.outer(cluster_weights, cluster_weights) / pair_weights
        merge_costs = ward_weights * compute_costs("euclidean", centers, centers)
        np.fill_diagonal(merge_costs, np.inf)
        pair = np.array(np.unravel_index(merge_costs.argmin(), merge_costs.shape))
        if merge_costs.min() >= self.distortion:
            return None
        point_costs = np.concatenate(
            map_parallel(self._compute_point_costs, self._chunks, points.size)
        )
        cumulative_costs = np.cumsum(point_costs * self.point_set.weights)
        thresholds = rng.random(N_RELOCATION_CANDIDATES) * cumulative_costs[-1]
        candidates = points[np.searchsorted(cumulative_costs, thresholds)]

        def compute_gains(chunk: slice) -> FloatArray:
            reductions = point_costs[chunk] - compute_costs("euclidean", candidates, points[chunk])
            return np.maximum(reductions, 0, out=reductions) @ self.point_set.weights[chunk]

        gains = np.sum(map_parallel(compute_gains, self._chunks, points.size), axis=0)
        if gains.max() <= merge_costs.min():
            return None
        relocated_index, merged_index = pair[np.argsort(cluster_weights[pair])]
        offset = centers[[relocated_index]] - centers[merged_index]
        residual_sums = cluster_weights[relocated_index] * offset
        centers = centers.copy()
        centers[merged_index] = _shift_centers(
            centers[[merged_index]],
            residual_sums,
            cluster_weights[pair].sum(),
            self.point_set.is_spherical,
        )
        centers[relocated_index] = candidates[gains.argmax()]
        return centers

    def _compute_point_costs(self, chunk: slice) -> FloatArray:
        points, labels = self.point_set.points[chunk], self.labels[chunk]
        return compute_squared_norms(points - self.centers.take(labels, axis=0))

    def _assign_chunk(self, chunk: slice) -> FloatArray:
        points, weights = self.point_set.points[chunk], self.point_set.weights[chunk]
        margins = None if self._drift_bounds is None else self._drift_bounds[chunk]
        labels = self.labels[chunk] = find_nearest_centers(self.centers, points, margins)
        return _compute_cluster_statistics(self.centers, points, labels, weights)

    def _reassign_chunk(self, chunk: slice) -> FloatArray | None:
        """Reassign the points of `chunk`. Return the change in the statistics, or None if none."""
        points, labels = self.point_set.points[chunk], self.labels[chunk]
        if self._drift_bounds is None:
            row_indices = np.arange(len(points))
            new_labels = find_nearest_centers(self.centers, points)
        else:
            row_indices = np.flatnonzero(self._drift_bounds[chunk] <= self._drift.take(labels))
            margins = np.empty(len(row_indices))
            stale_points = points.take(row_indices, axis=0)
            new_labels = find_nearest_centers(self.centers, stale_points, margins)
            self._drift_bounds[chunk][row_indices] = margins + self._drift.take(new_labels)
        changed_indices = np.flatnonzero(new_labels != labels.take(row_indices))
        if not len(changed_indices):
            return None
        row_indices, new_labels = row_indices[changed_indices], new_labels[changed_indices]
        points = points.take(row_indices, axis=0)
        weights = self.point_set.weights[chunk][row_indices]
        old_labels = labels[row_indices]
        labels[row_indices] = new_labels
        old_statistics = _compute_cluster_statistics(self.centers, points, old_labels, weights)
        new_statistics = _compute_cluster_statistics(self.centers, points, new_labels, weights)
        return new_statistics - old_statistics


def _compute_cluster_statistics(
    centers: FloatArray, points: FloatArray, labels: IntArray, weights: FloatArray
) -> FloatArray:
    n_statistics = points.shape[1] + 2
    terms = np.empty((len(points), n_statistics))
    differences = np.subtract(points, centers.take(labels, axis=0), out=terms[:, 2:])
    terms[:, 0], terms[:, 1] = 1, compute_squared_norms(differences)
    terms *= weights[:, None]
    bin_indices = np.arange(len(centers) * n_statistics).reshape(-1, n_statistics)
    term_bins = bin_indices.take(labels, axis=0)
    statistics = np.bincount(term_bins.ravel(), terms.ravel(), bin_indices.size)
    return np.asarray(statistics, float).reshape(bin_indices.shape)


def _shift_centers(
    centers: FloatArray, residual_sums: FloatArray, cluster_weights: FloatArray, is_spherical: bool
) -> FloatArray:
    """Return `centers + residual_sums / cluster_weights`. An empty cluster keeps its center."""
    new_centers = centers + residual_sums / np.where(cluster_weights > 0, cluster_weights, np.inf)
    if not is_spherical:
        return new_centers
    norms = np.linalg.norm(new_centers, axis=1, keepdims=True)
    return np.divide(new_centers, norms, out=centers.copy(), where=norms > 0)


def run_online_epoch(
    point_set: PointSet,
    centers: FloatArray,
    cumulative_weights: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Return the centers after one epoch of mini-batch updates at the Robbins-Monro rate 1 / n.

    n is the center's entry in `cumulative_weights` (K × 1), which is updated in place.
    """
    order = rng.permutation(len(point_set.points))
    for batch in np.array_split(order, min(len(order), N_ONLINE_BATCHES)):
        points = point_set.points.take(batch, axis=0)
        labels = find_nearest_centers(centers, points)
        statistics = _compute_cluster_statistics(centers, points, labels, point_set.weights[batch])
        cumulative_weights += statistics[:, :1]
        residual_sums = statistics[:, 2:]
        centers = _shift_centers(centers, residual_sums, cumulative_weights, point_set.is_spherical)
    return centers
