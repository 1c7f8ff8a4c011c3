"""The boundaries between medoids, as logits that hold only inexact differences between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.clustering.centroids import Centroids
from engine.clustering.distances import compute_costs
from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import Expression

# The knots of each coordinate. On real tables, 24 misplaced up to 1.5% of new rows.
KNOT_COUNT_RANGE = (16, 64)
# A wide table has fewer knots for each coordinate, to keep the workbook small.
MAX_TOTAL_KNOTS = 30_000
# Excel limits a formula to 8,192 characters.
KNOTS_PER_FORMULA = 16
# Slopes are rounded to this fraction of their RMS, so that no algebra returns a medoid exactly.
ROUNDING_FRACTION = 1 / 512


@dataclass(frozen=True, eq=False)
class MedoidBoundaries:
    """Logits that are linear in a point x and in |x − knot|, elementwise, for each of Q knots."""

    intercepts: FloatArray  # K
    slopes: FloatArray  # d × K
    knots: FloatArray  # Q × d
    knot_weights: FloatArray  # Q × d × K

    @classmethod
    def from_medoids(cls, medoids: Centroids, points: FloatArray) -> Self:
        """Fit the negated costs on N × d `points`, without the term that all medoids share."""
        if medoids.metric == "manhattan":
            slopes = np.zeros_like(medoids.points.T)
            knots, knot_weights = _fit_splines(medoids.points, points)
        else:
            slopes = 2 * (medoids.points - medoids.points.mean(axis=0)).T
            step = ROUNDING_FRACTION * np.sqrt(np.mean(slopes**2)) or 1.0
            slopes = np.round(slopes / step) * step
            knots, knot_weights = np.empty((0, len(slopes))), np.empty((0, *slopes.shape))
        costs = compute_costs(medoids.metric, medoids.points, points)
        logits = cls(np.zeros(len(costs)), slopes, knots, knot_weights).compute_logits(points)
        intercepts = (costs.mean(axis=0) - costs - logits).mean(axis=1)
        scale = 1 / (medoids.temperature or 1)
        return cls(scale * intercepts, scale * slopes, knots, scale * knot_weights)

    def compute_logits(self, points: FloatArray) -> FloatArray:
        """Return K × N logits for N × d `points`."""
        logits = points @ self.slopes + self.intercepts
        for knots, weights in zip(self.knots, self.knot_weights, strict=True):
            logits += np.abs(points - knots) @ weights
        return logits.T

    def express_logits(self, calculation: Calculation, points: Expression) -> Expression:
        add_constant = calculation.add_constant
        logits = points @ add_constant("V", self.slopes)
        logits += add_constant(_("Constant"), self.intercepts)
        for index, (knots, weights) in enumerate(zip(self.knots, self.knot_weights, strict=True)):
            if index and index % KNOTS_PER_FORMULA == 0:
                logits = calculation.store(_("Score"), logits)
            logits += (points - add_constant("ξ", knots)).abs() @ add_constant("U", weights)
        return calculation.store(_("Score"), logits)


def _fit_splines(centers: FloatArray, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return knots and weights that fit each coordinate's Manhattan term by least squares."""
    # The means of quantile bins, since a quantile itself is one respondent's value.
    knot_count = int(np.clip(MAX_TOTAL_KNOTS // points.shape[1], *KNOT_COUNT_RANGE))
    bins = np.array_split(np.sort(points, axis=0), knot_count)
    knots, weights = np.array([each.mean(axis=0) for each in bins]), []
    for values, axis_knots, axis_centers in zip(points.T, knots.T, centers.T, strict=True):
        costs = np.abs(values[:, None] - axis_centers)
        basis = np.abs(values[:, None] - axis_knots)
        basis -= basis.mean(axis=0)
        moments = basis.T @ (costs.mean(axis=1)[:, None] - costs)
        weights.append(np.linalg.pinv(basis.T @ basis, 1e-12, hermitian=True) @ moments)
    return knots, np.stack(weights, axis=1)
