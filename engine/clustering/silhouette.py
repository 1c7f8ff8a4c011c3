"""The silhouette coefficient (Rousseeuw 1987)."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.sample_weights import apply_weights
from engine.models.mixture import multiply_stacked


def compute_mean_silhouettes(
    distance_matrix: FloatArray, labelings: IntArray, weights: FloatArray | None = None
) -> FloatArray:
    """Return the mean for each row of L × N `labelings`, from N × N distances.

    A singleton scores 0, and so does a single cluster.
    """
    is_member = labelings[:, None] == np.arange(labelings.max() + 1)[:, None]
    counts, indicators = is_member.sum(axis=-1), apply_weights(is_member * 1.0, weights)
    sizes = indicators.sum(axis=-1)
    # One product reads the matrix once. With mixed dtypes, it would convert the whole matrix.
    distance_sums = multiply_stacked(indicators.astype(distance_matrix.dtype), distance_matrix)
    own_clusters = np.arange(len(labelings))[:, None], labelings
    own_cells = (*own_clusters, np.arange(labelings.shape[1]))
    other_sizes = np.maximum(sizes[own_clusters] - indicators[own_cells], 1e-100)
    intra_cluster_distances = distance_sums[own_cells] / other_sizes
    mean_distances = distance_sums / np.maximum(sizes, 1e-100)[..., None]
    mean_distances[own_cells] = mean_distances[counts == 0] = np.finfo(float).max
    nearest_cluster_distances = mean_distances.min(axis=1)
    max_distances = np.maximum(nearest_cluster_distances, intra_cluster_distances)
    margins = nearest_cluster_distances - intra_cluster_distances
    is_scored = (counts[own_clusters] > 1) & (counts[own_clusters] < labelings.shape[1])
    silhouettes = margins / np.maximum(max_distances, 1e-300) * is_scored
    return np.average(silhouettes, axis=1, weights=weights)
