"""A k-nearest-neighbor graph pooled over several feature spaces, and its spectral partitions."""

__lazy_modules__ = ["scipy.linalg"]

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.linalg import eigh

from engine.clustering.distances import compute_squared_norms
from engine.clustering.seeding import assign_to_nearest_center
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import generate_slices
from engine.core.sample_weights import apply_weights

# Each row links to this many rows in each space, and to at most one in so many of all rows.
N_NEIGHBORS, MIN_ROWS_PER_NEIGHBOR = 10, 5
# A complete graph with this fraction of a row's links keeps small islands from taking the leading
# eigenvectors (Amini and others 2013). Values from 0.005 to 0.2 gave the same accuracy.
REGULARIZATION = 0.04
# Up to this many rows, a dense eigendecomposition takes less time than importing ARPACK.
MAX_DENSE_ROWS = 700
# The dense solver takes over after this many restarts, which none of 76 real tables reached.
MAX_ARPACK_RESTARTS = 200
MAX_KMEANS_ITERATIONS = 30
# This many distances stay in the CPU cache. Fewer queries would slow the matrix product.
BATCH_DISTANCES, MIN_QUERY_COUNT = 200_000, 128
INDEX_MASK = 2**16 - 1  # the rows of a search are a sample of a few thousand


class NeighborGraph:
    """`point_sets` are the same N rows in each space, as N × d points near the origin.

    The links depend only on the points. The rows' `weights` apply to partitions and their scores.
    """

    def __init__(
        self, point_sets: Sequence[FloatArray], max_clusters: int, weights: FloatArray | None = None
    ) -> None:
        self._weights = weights
        n_samples = len(point_sets[0])
        n_neighbors = max(1, min(N_NEIGHBORS, n_samples // MIN_ROWS_PER_NEIGHBOR))
        self.neighbors = np.hstack([find_neighbors(points, n_neighbors) for points in point_sets])
        self._embedding = _compute_embedding(self.neighbors, min(max_clusters, n_samples))

    def partition_rows(self, n_clusters: int) -> FloatArray:
        """Return K × N memberships, by k-means on the normalized leading eigenvectors.

        It starts from the pivoted QR labels of Damle, Minden and Ying (2019), so it needs no seed.
        """
        vectors = self._embedding[:, :n_clusters]
        left, _singular_values, right = np.linalg.svd(vectors[_select_pivots(vectors)].T)
        labels = np.abs(vectors @ left @ right).argmax(axis=1)
        memberships = np.equal.outer(np.arange(n_clusters), labels) * 1.0
        points = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        for _ in range(MAX_KMEANS_ITERATIONS):
            weights = apply_weights(memberships, self._weights)
            centers = weights @ points / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
            memberships, previous = assign_to_nearest_center(centers, points), memberships
            if np.array_equal(memberships, previous):
                break
        return memberships

    def compute_modularities(self, labelings: IntArray, resolution: float) -> FloatArray:
        """Return the fraction of links within clusters, less `resolution` times that by chance.

        This is the modularity of Reichardt and Bornholdt (2006), with equal degrees, for each row
        of `labelings`.
        """
        labelings = labelings.astype(np.min_scalar_type(labelings.max()))
        is_internal = labelings.take(self.neighbors.T, axis=1) == labelings[:, None]
        observed = np.average(is_internal.mean(axis=1), axis=1, weights=self._weights)
        sizes = [np.bincount(labels, self._weights) for labels in labelings]
        return observed - resolution * np.array([each @ each / each.sum() ** 2 for each in sizes])


def find_neighbors(points: FloatArray, n_neighbors: int) -> IntArray:
    """Return the indices (N × `n_neighbors`) of each row's nearest other rows, in any order.

    The N × d `points` are near the origin. Of equally distant rows, the first are taken.
    """
    n_samples = len(points)
    # The nearest rows are all in the `n_neighbors` buckets with the lowest minima, and a minimum
    # costs a tenth of a partition.
    bucket_size = max(1, math.isqrt(n_samples // (2 * n_neighbors)))
    n_buckets = math.ceil(n_samples / bucket_size)
    squared_norms, ones = compute_squared_norms(points), np.ones_like(points[:, 0])
    references = np.column_stack([points, ones, squared_norms])
    queries = np.vstack([-2 * points.T, squared_norms, ones])
    neighbors = np.empty((n_samples, n_neighbors), np.intp)
    for batch in generate_slices(n_samples, max(MIN_QUERY_COUNT, BATCH_DISTANCES // n_samples)):
        n_queries = len(neighbors[batch])
        distances = np.empty((n_buckets * bucket_size, n_queries), points.dtype)
        np.matmul(references, queries[:, batch], out=distances[:n_samples])
        distances[n_samples:] = np.inf
        np.fill_diagonal(distances[batch], np.inf)
        minima = distances.reshape(n_buckets, bucket_size, n_queries).min(axis=1).T
        buckets = _select_lowest(minima, np.arange(n_buckets), n_neighbors)
        rows = (buckets[..., None] * bucket_size + np.arange(bucket_size)).reshape(n_queries, -1)
        row_distances = distances.take(rows * n_queries + np.arange(n_queries)[:, None])
        neighbors[batch] = _select_lowest(row_distances, rows, n_neighbors)
    return neighbors


def _select_lowest(distances: FloatArray, indices: IntArray, count: int) -> IntArray:
    """Return the `indices` of the `count` lowest in each row of `distances`; the lower in a tie.

    Positive floats sort as their bits do. With the index in the lowest bits, `partition` does the
    work of `argpartition` in under half the time.
    """
    keys = np.maximum(distances, 0, dtype=np.float64, order="C").view(np.int64)
    keys &= ~INDEX_MASK
    keys |= indices
    keys.partition(count - 1)
    return keys[:, :count] & INDEX_MASK


def _compute_embedding(neighbors: IntArray, n_vectors: int) -> FloatArray:
    """Return the leading eigenvectors (N × `n_vectors`) of the normalized adjacency matrix."""
    n_samples, n_links = neighbors.shape
    sources, targets = np.repeat(np.arange(n_samples), n_links), neighbors.ravel()
    background = REGULARIZATION * n_links / n_samples
    degrees = n_links + np.bincount(targets, minlength=n_samples) + background * n_samples
    scales = 1 / np.sqrt(degrees)
    if n_samples > max(MAX_DENSE_ROWS, 2 * n_vectors):
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

        shape, rng = (n_samples, n_samples), np.random.default_rng(0)
        weights = csr_array((scales[sources] * scales[targets], (sources, targets)), shape)
        weights += weights.T
        operator = LinearOperator(
            shape, lambda x: weights @ x + background * (scales @ x) * scales, dtype=float
        )
        # Disconnected clusters have almost equal eigenvalues. A loose tolerance would skip some,
        # and among dozens of them ARPACK may not converge.
        with suppress(ArpackError):
            _values, vectors = eigsh(
                operator, n_vectors, which="LA", maxiter=MAX_ARPACK_RESTARTS, tol=1e-10, rng=rng
            )
            return vectors[:, ::-1]
    link_counts = np.bincount(sources * n_samples + targets, minlength=n_samples**2)
    links = link_counts.reshape(n_samples, n_samples)
    adjacency = (links + links.T + background) * np.outer(scales, scales)
    return eigh(adjacency, subset_by_index=(n_samples - n_vectors, n_samples - 1))[1][:, ::-1]


def _select_pivots(vectors: FloatArray) -> list[int]:
    """Return the K rows of N × K `vectors` that Gram–Schmidt with pivoting selects."""
    residuals, pivots = vectors.copy(), []
    for _ in range(vectors.shape[1]):
        squared_norms = np.vecdot(residuals, residuals)
        pivots.append(pivot := int(squared_norms.argmax()))
        residuals -= np.outer(residuals @ residuals[pivot] / squared_norms[pivot], residuals[pivot])
    return pivots
