"""The assignment of parts to the corners of the ternary plot that best separates the groups."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray

# The vertices of an equilateral triangle with sides of 1: top, bottom left, bottom right.
VERTICES = np.array([[0.5, np.sqrt(0.75)], [0, 0], [1, 0]])
# Only this many parts, those of highest variance, are optimized; the others share one corner.
MAX_OPTIMIZED_PARTS = 24
N_STARTS = 8
# This share of the plot's total variance is added to the within-group covariance, so that a
# projection that separates the groups only along a direction of tiny variance scores low.
COVARIANCE_REGULARIZATION = 0.05


def optimize_corners(shares: FloatArray, probabilities: FloatArray) -> IntArray:
    """Return a corner (0, 1 or 2) for each part, from N × D `shares` and N × G `probabilities`."""
    part_count = shares.shape[1]
    if part_count <= 3:
        return np.arange(part_count)
    variance_order = np.argsort(-shares.std(axis=0), kind="stable")
    optimized_parts = variance_order[:MAX_OPTIMIZED_PARTS]
    remaining_parts = variance_order[MAX_OPTIMIZED_PARTS:]
    columns = shares[:, optimized_parts]
    if len(remaining_parts):
        columns = np.column_stack([columns, shares[:, remaining_parts].sum(axis=1)])
    objective = _SeparationObjective(columns, probabilities)
    rng, column_count = np.random.default_rng(0), columns.shape[1]
    local_optima = [
        objective.run_local_search(rng.permutation(column_count) % 3) for _ in range(N_STARTS)
    ]
    best_assignment = max(local_optima, key=lambda optimum: round(optimum[0], 9))[1]
    corners = np.full(part_count, best_assignment[-1])
    corners[optimized_parts] = best_assignment[: len(optimized_parts)]
    first_indices = np.unique(corners, return_index=True)[1]
    return np.argsort(np.argsort(first_indices))[corners]


class _SeparationObjective:
    def __init__(self, shares: FloatArray, probabilities: FloatArray) -> None:
        probabilities = probabilities[:, probabilities.sum(axis=0) > 1e-6]
        weights, centered_shares = probabilities.mean(axis=0), shares - shares.mean(axis=0)
        self.means = probabilities.T @ centered_shares / probabilities.sum(axis=0)[:, None]
        self.total_covariance = centered_shares.T @ centered_shares / len(shares)
        self.within_covariance = self.total_covariance - (self.means.T * weights) @ self.means
        self.pair_weights = np.sqrt(np.outer(weights, weights))

    def compute_scores(self, candidates: IntArray) -> FloatArray:
        """Return the group separation under each of C × D `candidates`; -1 if a corner is empty.

        The score is a weighted sum over pairs of groups of 1 - exp(-Mahalanobis distance).
        """
        projections = VERTICES[candidates]
        total_covariances = projections.mT @ self.total_covariance @ projections
        within_covariances = projections.mT @ self.within_covariance @ projections
        ridges = COVARIANCE_REGULARIZATION * np.trace(total_covariances, axis1=1, axis2=2) + 1e-6
        regularization = ridges[:, None, None] * np.eye(2)
        whitening = np.linalg.cholesky(np.linalg.inv(within_covariances + regularization))
        means = self.means @ projections @ whitening
        distances = np.linalg.norm(means[:, :, None] - means[:, None], axis=-1)
        # The score saturates with distance, so one distant group cannot offset two that overlap.
        scores = (self.pair_weights * (1 - np.exp(-distances))).sum(axis=(1, 2))
        has_all_corners = (candidates[:, :, None] == np.arange(3)).any(axis=1).all(axis=1)
        return np.where(has_all_corners, scores, -1)

    def run_local_search(self, corners: IntArray) -> tuple[float, IntArray]:
        """Hill-climb from `corners`, one part at a time. Return the final score and corners."""
        unit_steps = np.eye(len(corners), dtype=np.intp)
        while True:
            candidates = np.vstack([corners, corners + unit_steps, corners + 2 * unit_steps]) % 3
            scores = self.compute_scores(candidates)
            if scores.max() <= scores[0] + 1e-9:
                return float(scores[0]), corners
            corners = candidates[scores.argmax()]
