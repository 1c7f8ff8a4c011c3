"""Distance metrics: choosing a metric and its feature space, and computing distances."""

from typing import Literal

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import generate_slices
from engine.core.row_operations import compute_upper_median
from engine.core.settings import Settings
from engine.models.coordinates import (
    COORDINATE_SAMPLE_SIZE,
    Coordinates,
    ShareCoordinates,
    UnitVectorCoordinates,
    fit_coordinates,
)
from engine.preprocessing.dataset import Dataset

# The metric within the feature space. The Aitchison distance is Euclidean on log-ratios.
Metric = Literal["euclidean", "manhattan", "cosine"]

# A matrix of this many distances fits in the CPU cache.
DISTANCE_BLOCK_SIZE = 100_000
# About 0.1 s of distance computation, in pairs × dimensions: the maximum between two Steps.
OPERATIONS_PER_BATCH = {
    "euclidean": 2_000_000_000,
    "cosine": 2_000_000_000,
    "manhattan": 300_000_000,
}


def select_space_and_metric(dataset: Dataset, settings: Settings) -> tuple[Coordinates, Metric]:
    distance = settings.distance
    if distance == "auto" or distance == "aitchison":
        return fit_coordinates(dataset, settings), "euclidean"
    if dataset.is_measurements:
        space = fit_coordinates(dataset, settings)
    else:
        space = ShareCoordinates.from_values(dataset.values, dataset.fit_weights)
    if distance == "cosine":
        sample = dataset.sample_values(COORDINATE_SAMPLE_SIZE)
        space = UnitVectorCoordinates.from_values(space, sample)
    return space, distance


def compute_partial_distances(centers: FloatArray, points: FloatArray) -> FloatArray:
    """Return squared distances minus each point's squared norm, which preserves their ranking."""
    flat_centers = centers.reshape(-1, centers.shape[-1])
    scores = (-2 * flat_centers) @ points.T
    scores += compute_squared_norms(flat_centers)[:, None]
    return scores.reshape(*centers.shape[:-1], -1)


def compute_squared_distances(centers: FloatArray, points: FloatArray) -> FloatArray:
    """Return … × K × N values for … × K × D `centers` and N × D `points` near the origin."""
    distance_matrix = compute_partial_distances(centers, points)
    distance_matrix += compute_squared_norms(points)
    return np.maximum(distance_matrix, 0, out=distance_matrix)


def compute_costs(metric: Metric, centers: FloatArray, points: FloatArray) -> FloatArray:
    """Return K × N squared Euclidean distances or, for that `metric`, Manhattan distances."""
    if metric == "manhattan":
        from scipy.spatial.distance import cdist

        return cdist(centers, points, "cityblock")
    origin = _choose_origin(centers)
    return compute_squared_distances(centers - origin, points - origin)


def convert_to_distances(metric: Metric, cost_values: FloatArray) -> FloatArray:
    """Convert `cost_values` in place. For unit vectors, half the squared distance is 1 − cos."""
    if metric == "euclidean":
        np.sqrt(cost_values, out=cost_values)
    elif metric == "cosine":
        cost_values /= 2
    return cost_values


def compute_distances(metric: Metric, centers: FloatArray, points: FloatArray) -> FloatArray:
    return convert_to_distances(metric, compute_costs(metric, centers, points))


def compute_squared_norms(vectors: FloatArray) -> FloatArray:
    return np.einsum("nd,nd->n", vectors, vectors)


def find_nearest_centers(
    centers: FloatArray, points: FloatArray, margins: FloatArray | None = None
) -> IntArray:
    """Return the index of each point's nearest center.

    If given, `margins` receives the second-smallest distance minus the smallest.
    """
    origin, n_features = _choose_origin(centers), centers.shape[1]
    centers = centers - origin
    # With a 1 appended to each point, one product gives squared distance minus squared norm.
    coefficients = np.vstack([-2 * centers.T, compute_squared_norms(centers)])
    batch_size = max(1, min(len(points), DISTANCE_BLOCK_SIZE // max(len(centers), n_features)))
    padded_points, labels = np.ones((batch_size, n_features + 1)), np.empty(len(points), np.intp)
    for batch in generate_slices(len(points), batch_size):
        block = padded_points[: len(labels[batch])]
        np.subtract(points[batch], origin, out=block[:, :n_features])
        scores = block @ coefficients
        labels[batch] = scores.argmin(axis=1)
        if margins is not None:
            squared_norms = compute_squared_norms(block[:, :n_features])
            row_offsets = np.arange(0, scores.size, len(centers))
            nearest_costs = np.abs(scores.take(row_offsets + labels[batch]) + squared_norms)
            scores.put(row_offsets + labels[batch], np.inf)
            second_costs = np.abs(scores.take(row_offsets + scores.argmin(axis=1)) + squared_norms)
            margins[batch] = np.sqrt(second_costs) - np.sqrt(nearest_costs)
    return labels


def _choose_origin(centers: FloatArray) -> FloatArray:
    """Return an origin among `centers`. A distant one would cause catastrophic cancellation."""
    return compute_upper_median(centers)
