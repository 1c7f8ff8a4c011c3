"""A Gaussian mixture with one covariance for all components.

GaussianMixture can have this form too, but its E-step costs K·d² per row, against K·d + d² here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.sample_weights import apply_weights
from engine.models.coordinates import PointBlock
from engine.models.missing_values import LOG_TWO_PI
from engine.models.mixture import (
    MIN_EFFECTIVE_COUNT,
    Mixture,
    StatisticsFunction,
    SufficientStatistics,
    normalize_counts,
    normalize_log_joint,
)

# The scatter gains this many rows per axis with the data's variances, so that it stays invertible.
PRIOR_ROWS_PER_AXIS = 0.01
# A row is an outlier at this many times the Mahalanobis distance that holds this share of the rows.
OUTLIER_DISTANCE_FACTOR, INLIER_QUANTILE = 2.0, 0.95


def compute_outlier_threshold(squared_distances: FloatArray) -> float:
    return OUTLIER_DISTANCE_FACTOR**2 * float(np.quantile(squared_distances, INLIER_QUANTILE))


@dataclass(frozen=True, eq=False)
class TiedGaussianMixture(Mixture):
    """Its noise component has a constant, improper density.

    Each start of a stack may have its own coordinates: the block's points are then … × d × B.
    """

    means: FloatArray  # … × K × d
    covariance: FloatArray  # … × d × d
    data_variances: FloatArray  # … × d: over all rows
    noise_log_density: float = 0.0
    # Divides the log odds of a prediction. Above 1 it allows for doubt about the model itself.
    temperature: float = 1.0

    component_fields = ("means",)
    shared_fields = ("covariance", "data_variances")

    @classmethod
    def from_labels(cls, block: PointBlock, memberships: FloatArray) -> Self:
        """Return the M-step for K × B `memberships` of the rows of `block`."""
        points, weights = block.points, block.sample_weights
        shape = (*points.shape[:-2], *memberships.shape)
        memberships = np.broadcast_to(apply_weights(memberships, weights), shape)
        unset = np.empty(0)  # the M-step reads neither the means nor the covariance
        template = cls(
            np.ones(shape[:-1]), False, unset, unset, np.maximum(block.variances, 1e-300)
        )
        return template.run_m_step(template._compute_statistics(block, memberships))

    @cached_property
    def _precision(self) -> FloatArray:
        return np.linalg.inv(self.covariance)

    @cached_property
    def max_log_density(self) -> FloatArray:
        """The log density of a component at its mean."""
        log_determinant = np.linalg.slogdet(self.covariance)[1]
        return -(log_determinant + self._n_features * LOG_TWO_PI) / 2

    @property
    def _prior_scatter(self) -> FloatArray:
        n_axes = self.data_variances.shape[-1]
        return (PRIOR_ROWS_PER_AXIS * n_axes * self.data_variances)[..., None] * np.eye(n_axes)

    def compute_squared_distances(self, points: FloatArray) -> FloatArray:
        """Return the squared Mahalanobis distances (… × K × B) from the means to d × B `points`."""
        coefficients = self.means @ self._precision
        distances = (-2 * coefficients) @ points
        distances += np.vecdot(coefficients, self.means)[..., None]
        distances += np.einsum("...ib,...ib->...b", self._precision @ points, points)[..., None, :]
        return distances

    def compute_labels(self, points: FloatArray) -> IntArray:
        """Return each point's likeliest component (… × B), given no noise component."""
        coefficients = self.means @ self._precision
        intercepts = np.log(self.weights) - np.vecdot(coefficients, self.means) / 2
        return (points.mT @ coefficients.mT + intercepts[..., None, :]).argmax(axis=-1)

    def with_outliers(self, squared_distance: float, weight: float) -> Self:
        """Add a noise component, as probable at `squared_distance` as an average component."""
        log_density = (
            self.max_log_density - squared_distance / 2 - np.log(weight * self.n_components)
        )
        return replace(self.with_noise_component(weight), noise_log_density=float(log_density))

    def run_e_step(self, block: PointBlock) -> tuple[FloatArray, StatisticsFunction]:
        log_joint = self.compute_squared_distances(block.points)
        log_joint *= -0.5
        log_joint += self.max_log_density[..., None, None]
        log_joint[..., self.n_components :, :] = self.noise_log_density
        log_joint += np.log(self.weights)[..., None]
        return log_joint, lambda weights: self._compute_statistics(block, weights)

    def _compute_statistics(
        self, block: PointBlock, responsibilities: FloatArray
    ) -> SufficientStatistics:
        """Return Σr and Σr·x for each component, and Σx·xᵀ over the rows that are not noise."""
        points = block.points
        if self.has_noise_component:
            inlier_weights = responsibilities[..., :-1, :].sum(axis=-2, keepdims=True)
            second_moments = (points * inlier_weights) @ points.mT
        else:
            shape = (*responsibilities.shape[:-2], *block.second_moments.shape[-2:])
            second_moments = np.broadcast_to(block.second_moments, shape)
        return [responsibilities.sum(axis=-1), responsibilities @ points.mT, second_moments]

    def run_m_step(self, statistics: SufficientStatistics, use_plain_em: bool = False) -> Self:
        """Return the weighted means and the pooled scatter, with the prior scatter added."""
        counts, sums, second_moments = statistics
        means = sums / np.maximum(counts, MIN_EFFECTIVE_COUNT)[..., None]
        inliers = slice(self.n_components)
        scatter = second_moments - means[..., inliers, :].mT @ sums[..., inliers, :]
        inlier_count = counts[..., inliers].sum(axis=-1)[..., None, None]
        covariance = ((scatter + scatter.mT) / 2 + self._prior_scatter) / inlier_count
        return replace(self, weights=normalize_counts(counts), means=means, covariance=covariance)

    def compute_responsibilities(self, block: PointBlock) -> tuple[FloatArray, FloatArray]:
        log_joint, _ = self.run_e_step(block)
        tempered = log_joint / self.temperature
        normalize_log_joint(tempered)
        return tempered, -normalize_log_joint(log_joint)

    def compute_log_prior(self) -> FloatArray:
        return -(self._precision * self._prior_scatter).sum(axis=(-2, -1)) / 2

    def to_unconstrained(self) -> Sequence[FloatArray]:
        """Return the means and the Cholesky factor, in units of the data's deviations."""
        scales = np.sqrt(self.data_variances)[..., None, :]
        return [self.means / scales, np.linalg.cholesky(self.covariance) / scales.mT]

    def with_unconstrained(self, weights: FloatArray, *parameters: FloatArray) -> Self:
        scales = np.sqrt(self.data_variances)[..., None, :]
        means, factor = parameters[0] * scales, parameters[1] * scales.mT
        covariance = factor @ factor.mT + 1e-9 * self._prior_scatter
        return replace(self, weights=weights, means=means, covariance=covariance)

    def count_component_parameters(self) -> int:
        n_features = self._n_features
        return self.n_components * n_features + n_features * (n_features + 1) // 2

    def get_noise_parameters(self) -> Sequence[FloatArray]:
        return [np.zeros_like(self.data_variances)]

    def compute_centers(self) -> FloatArray:
        return self.means

    def get_printed_parameters(self) -> dict[str, FloatArray]:
        return {"mean": self.means}

    def sample_component(
        self, rng: np.random.Generator, component: int, n_samples: int
    ) -> FloatArray:
        """The noise component has no distribution, so its rows are drawn at twice the spread."""
        noise = rng.standard_normal((n_samples, len(self.data_variances)))
        if component == self.n_components:
            return 2 * noise * np.sqrt(self.data_variances)
        return self.means[component] + noise @ np.linalg.cholesky(self.covariance).T
