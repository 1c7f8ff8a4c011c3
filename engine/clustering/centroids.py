"""Clusters defined by the nearest of K centers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.distances import Metric, compute_costs, convert_to_distances
from engine.core.arrays import FloatArray
from engine.models.coordinates import PointBlock
from engine.models.mixture import normalize_log_joint


@dataclass(frozen=True, eq=False)
class Centroids:
    points: FloatArray  # K × d
    metric: Metric = "euclidean"
    # Responsibilities are proportional to exp(−cost / temperature); 0 gives hard assignments.
    temperature: float = 0.0
    # After an update half-step, the previous centers, by which the rows are still assigned.
    assignment_centers: FloatArray | None = None

    def compute_responsibilities(self, block: PointBlock) -> tuple[FloatArray, FloatArray]:
        centers = self.points if self.assignment_centers is None else self.assignment_centers
        cost_matrix = compute_costs(self.metric, centers, block.points.T)
        min_costs = cost_matrix.min(axis=0)
        if self.temperature:
            responsibilities = (min_costs - cost_matrix) / self.temperature
            normalize_log_joint(responsibilities)
        else:
            labels = cost_matrix.argmin(axis=0)
            responsibilities = np.equal.outer(np.arange(len(cost_matrix)), labels) * 1.0
        return responsibilities, convert_to_distances(self.metric, min_costs)

    def compute_centers(self) -> FloatArray:
        return self.points

    def describe_components(self) -> list[dict[str, Any]]:
        return [{"point": point} for point in self.points.tolist()]


def estimate_temperature(metric: Metric, mean_cost: float, n_features: int) -> float:
    """Return the temperature of equal spherical Gaussians (Laplace distributions for Manhattan).

    Their scale is pooled over the clusters, from the `mean_cost` per row.
    """
    return (1 if metric == "manhattan" else 2) * mean_cost / n_features
