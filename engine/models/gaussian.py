"""The Gaussian mixture, with a weak prior against collapse, and values missing at random."""

__lazy_modules__ = ["scipy.special"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import compute_block_size
from engine.models.censored_log_ratios import CensoredBlock
from engine.models.coordinates import PointBlock
from engine.models.missing_values import LOG_TWO_PI, MissingConditional
from engine.models.mixture import (
    MIN_EFFECTIVE_COUNT,
    Mixture,
    StatisticsFunction,
    SufficientStatistics,
    multiply_stacked,
    normalize_counts,
    select_by_mask,
)

# Each covariance has a prior equivalent to this many rows with `data_variances`. It prevents a
# collapse onto one point, and changes a typical log-likelihood by about 1e-6.
PRIOR_SAMPLE_SIZE = 1e-3
# A scatter is a difference of sums of squares, which this relative error could make negative.
SCATTER_RELATIVE_ERROR = 1e-14
# The noise component's variances, as a multiple of `data_variances`. With Student's t components it
# is broader, so that it does not absorb the rows in their tails.
NOISE_VARIANCE_FACTOR, STUDENT_T_NOISE_VARIANCE_FACTOR = 4.0, 9.0


def _constrain_to_diagonal(scatter: FloatArray) -> FloatArray:
    return scatter * np.eye(scatter.shape[-1])


def _constrain_to_spherical(scatter: FloatArray) -> FloatArray:
    n_features = scatter.shape[-1]
    return np.trace(scatter, axis1=-2, axis2=-1)[..., None, None] / n_features * np.eye(n_features)


@cache
def _get_feature_pairs(n_features: int, has_correlations: bool) -> tuple[IntArray, ...]:
    """Return the index pairs of the features whose products a covariance type needs."""
    return np.triu_indices(n_features) if has_correlations else np.diag_indices(n_features)


@dataclass(frozen=True)
class CovarianceConstraint:
    """A constraint on the covariance matrices."""

    count_parameters: Callable[[int, int], int]  # from n_components and n_features
    apply_constraint: Callable[[FloatArray], FloatArray] | None  # None: the covariance is fixed
    has_correlations: bool = False
    is_shared: bool = False


COVARIANCE_TYPES = {
    "full": CovarianceConstraint(
        lambda k, d: k * d * (d + 1) // 2, np.asarray, has_correlations=True
    ),
    "shared": CovarianceConstraint(
        lambda k, d: d * (d + 1) // 2, np.asarray, has_correlations=True, is_shared=True
    ),
    "diagonal": CovarianceConstraint(lambda k, d: k * d, _constrain_to_diagonal),
    "spherical": CovarianceConstraint(lambda k, d: k, _constrain_to_spherical),
    "fixed": CovarianceConstraint(lambda k, d: 0, None),
}


@dataclass(frozen=True, eq=False)
class GaussianMixture(Mixture):
    means: FloatArray  # … × K × d
    covariances: FloatArray  # … × K × d × d
    covariance_type: str
    data_variances: FloatArray  # d: over all rows
    prior_sample_size: float = PRIOR_SAMPLE_SIZE
    has_equal_weights: bool = False
    # The weight, in rows, of the covariances' harmonic mean in each estimate.
    shrinkage_sample_size: float = 0.0
    degrees_of_freedom: float | None = None  # if set, each component is a Student's t
    # d: if set, a row's log density is averaged over the values that round to it. No component can
    # then gain by collapsing onto one level of a coarse scale.
    rounding_variances: FloatArray | None = None

    component_fields = ("means", "covariances")

    @classmethod
    def create_template(
        cls, points: FloatArray, covariance_type: str, variance: float = 1.0
    ) -> Self:
        """Return one component for N × d centered `points`. `variance` is for the "fixed" type."""
        data_variances = points.var(axis=0)
        data_variances = np.maximum(data_variances, 1e-12 * data_variances.max())
        if apply_constraint := COVARIANCE_TYPES[covariance_type].apply_constraint:
            covariance = apply_constraint(np.diag(data_variances))
        else:
            covariance = variance * np.eye(len(data_variances))
        mean = points.mean(axis=0)
        return cls(np.ones(1), False, mean[None], covariance[None], covariance_type, data_variances)

    @cached_property
    def _distinct_factors(self) -> FloatArray:
        """The covariances' Cholesky factors, … × 1 × d × d if all components have the same."""
        covariances = self.covariances
        if (covariances == covariances[..., :1, :, :]).all():
            covariances = covariances[..., :1, :, :]
        return np.linalg.cholesky(covariances) if self._has_correlations else np.sqrt(covariances)

    @cached_property
    def _distinct_precisions(self) -> FloatArray:
        factors = self._distinct_factors
        if not self._has_correlations:
            return np.eye(factors.shape[-1]) / factors.diagonal(0, -2, -1)[..., None] ** 2
        inverse_factors = np.linalg.inv(factors)
        return inverse_factors.mT @ inverse_factors

    @cached_property
    def _cholesky_factors(self) -> FloatArray:
        return np.broadcast_to(self._distinct_factors, self.covariances.shape)

    @cached_property
    def _precisions(self) -> FloatArray:
        return np.broadcast_to(self._distinct_precisions, self.covariances.shape)

    @cached_property
    def _log_determinants(self) -> FloatArray:
        return 2 * np.log(np.diagonal(self._cholesky_factors, axis1=-2, axis2=-1)).sum(axis=-1)

    @cached_property
    def _log_joint_at_means(self) -> FloatArray:
        """log π + log p at each component's mean."""
        log_normalizers = (self._log_determinants + len(self.data_variances) * LOG_TWO_PI) / 2
        return np.log(self.weights) - log_normalizers - self.rounding_penalties

    @cached_property
    def rounding_penalties(self) -> FloatArray:
        """The decrease in each component's log density that `rounding_variances` cause."""
        if self.rounding_variances is None:
            return np.zeros(self.weights.shape)
        return self._precisions.diagonal(0, -2, -1) @ self.rounding_variances / 2

    @property
    def _has_correlations(self) -> bool:
        return COVARIANCE_TYPES[self.covariance_type].has_correlations

    @property
    def _feature_pairs(self) -> tuple[IntArray, ...]:
        return _get_feature_pairs(len(self.data_variances), self._has_correlations)

    @cached_property
    def _coefficients(self) -> FloatArray:
        """The coefficients of log π + log p, which is linear in 1, the coordinates and products."""
        first_axes, second_axes = self._feature_pairs
        linear_terms = (self._precisions @ self.means[..., None])[..., 0]
        constant_terms = self._log_joint_at_means - (linear_terms * self.means).sum(axis=-1) / 2
        pair_factors = np.where(first_axes == second_axes, -0.5, -1)
        quadratic_terms = self._precisions[..., first_axes, second_axes] * pair_factors
        return np.concatenate([constant_terms[..., None], linear_terms, quadratic_terms], axis=-1)

    def _expand_features(self, points: FloatArray) -> FloatArray:
        n_features = len(points)
        features = np.empty((1 + n_features + len(self._feature_pairs[0]), points.shape[1]))
        features[0], features[1 : 1 + n_features], offset = 1, points, 1 + n_features
        if not self._has_correlations:
            np.square(points, out=features[offset:])
            return features
        for axis in range(n_features):
            end = offset + n_features - axis
            np.multiply(points[axis], points[axis:], out=features[offset:end])
            offset = end
        return features

    def run_e_step(self, block: PointBlock) -> tuple[FloatArray, StatisticsFunction]:
        """Collect the weighted sums of the expanded features, and the effective counts."""
        features = self._expand_features(block.points)
        first_axes, second_axes = self._feature_pairs
        n_pairs = len(first_axes)
        log_joint = multiply_stacked(self._coefficients, features)
        if isinstance(block, CensoredBlock):
            # The expected log density over the row's possible values before rounding.
            axis_products = block.axes[first_axes] * block.axes[second_axes]
            coefficients = multiply_stacked(self._coefficients[..., -n_pairs:], axis_products)
            log_joint += multiply_stacked(coefficients, block.log_share_variances)
        conditional = None
        if patterns := block.missing_patterns:
            conditional = MissingConditional(
                self.means, self._distinct_precisions, block.points, block.axes, patterns
            )
            log_joint += conditional.log_density_gain
        precision_weights = self._convert_to_student_t(log_joint, block)
        if conditional:
            log_joint += conditional.log_normalizer

        def compute_statistics(responsibilities: FloatArray) -> SufficientStatistics:
            weights = responsibilities
            if precision_weights is not None:
                weights = responsibilities * precision_weights
            feature_sums = multiply_stacked(weights, features.T)
            if conditional:
                sums, products = conditional.compute_moment_corrections(responsibilities, weights)
                feature_sums[..., 1:-n_pairs] += sums
                feature_sums[..., -n_pairs:] += products[..., first_axes, second_axes]
            if isinstance(block, CensoredBlock):
                variances = multiply_stacked(weights, block.log_share_variances.T)
                feature_sums[..., -n_pairs:] += multiply_stacked(variances, axis_products.T)
            if precision_weights is None:
                return [feature_sums, feature_sums[..., 0]]
            return [feature_sums, responsibilities.sum(axis=-1)]

        return log_joint, compute_statistics

    def _convert_to_student_t(self, log_joint: FloatArray, block: PointBlock) -> FloatArray | None:
        """Convert Gaussian `log_joint` to Student's t in place, and return the precision weights.

        A row's weight in the M-step decreases with its Mahalanobis distance.
        """
        if self.degrees_of_freedom is None:
            return None
        n_missing = 0 if block.missing_mask is None else block.missing_mask.sum(axis=0)
        n_observed = len(self.data_variances) - n_missing
        log_joint_at_means = self._log_joint_at_means[..., None]
        exponent = (self.degrees_of_freedom + n_observed) / 2
        half_dof = self.degrees_of_freedom / 2
        shifted_distances = np.maximum(log_joint_at_means - log_joint, 0) + half_dof
        np.log(shifted_distances, out=log_joint)
        log_joint *= -exponent
        log_joint += log_joint_at_means
        log_joint += gammaln(exponent) - gammaln(half_dof) + half_dof * np.log(half_dof)
        return exponent / shifted_distances

    def compute_moments(
        self, statistics: SufficientStatistics
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each component's effective count, mean, and scatter about that mean."""
        n_features, (first_axes, second_axes) = len(self.data_variances), self._feature_pairs
        weights = np.maximum(statistics[0][..., :1], 1e-300)
        means: FloatArray = statistics[0][..., 1 : 1 + n_features] / weights
        product_sums = statistics[0][..., 1 + n_features :]
        entries = product_sums - weights * means[..., first_axes] * means[..., second_axes]
        scatter = np.zeros_like(self.covariances)
        scatter[..., first_axes, second_axes] = scatter[..., second_axes, first_axes] = entries
        return np.maximum(statistics[1], MIN_EFFECTIVE_COUNT), means, scatter

    def run_m_step(self, statistics: SufficientStatistics, use_plain_em: bool = False) -> Self:
        covariance_type, covariances = COVARIANCE_TYPES[self.covariance_type], self.covariances
        counts, means, scatter = self.compute_moments(statistics)
        update_mask = self.get_update_mask(counts)
        if covariance_type.apply_constraint:
            rounding_error = SCATTER_RELATIVE_ERROR * counts[..., None] * means**2
            ridge = self.prior_sample_size * self.data_variances + rounding_error
            if self.rounding_variances is not None:
                ridge += counts[..., None] * self.rounding_variances
            scatter += ridge[..., None] * np.eye(len(self.data_variances))
            divisors = counts[..., None, None] + self.prior_sample_size
            if covariance_type.is_shared:
                scatter = scatter[..., : self.n_components, :, :].sum(axis=-3, keepdims=True)
                divisors = divisors[..., : self.n_components, :, :].sum(axis=-3, keepdims=True)
            if self.shrinkage_sample_size:
                scatter += self.shrinkage_sample_size * self._harmonic_mean_covariance
                divisors += self.shrinkage_sample_size
            estimates = covariance_type.apply_constraint(scatter / divisors)
            covariances = select_by_mask(update_mask, estimates, covariances)
        weights = self.weights if self.has_equal_weights else normalize_counts(counts)
        means = select_by_mask(update_mask, means, self.means)
        return replace(self, weights=weights, means=means, covariances=covariances)

    @cached_property
    def _harmonic_mean_covariance(self) -> FloatArray:
        """The shrinkage target, which minimizes the divergence from the components' covariances."""
        precisions = self._precisions[..., : self.n_components, :, :]
        return np.linalg.inv(precisions.mean(axis=-3, keepdims=True))

    def compute_log_prior(self) -> FloatArray:
        if not COVARIANCE_TYPES[self.covariance_type].apply_constraint:
            return np.zeros(self.weights.shape[:-1])  # a fixed covariance has no prior
        trace_term = np.diagonal(self._precisions, axis1=-2, axis2=-1) @ self.data_variances
        determinant_term = self._log_determinants - np.log(self.data_variances).sum()
        terms = self.prior_sample_size * (determinant_term + trace_term)
        if self.shrinkage_sample_size:
            target_log_determinant = np.linalg.slogdet(self._harmonic_mean_covariance)[1]
            terms += self.shrinkage_sample_size * (self._log_determinants - target_log_determinant)
        return -terms[..., : self.n_components].sum(axis=-1) / 2

    def to_unconstrained(self) -> Sequence[FloatArray]:
        """Return means and Cholesky factors scaled by √`data_variances`, with log diagonals."""
        scale, (column_indices, row_indices) = np.sqrt(self.data_variances), self._feature_pairs
        entries = self._cholesky_factors[..., row_indices, column_indices] / scale[row_indices]
        np.log(entries, out=entries, where=row_indices == column_indices)
        return [self.means / scale, entries]

    def with_unconstrained(self, weights: FloatArray, *parameters: FloatArray) -> Self:
        means, entries = parameters
        scale, (column_indices, row_indices) = np.sqrt(self.data_variances), self._feature_pairs
        covariances = self.covariances
        if apply_constraint := COVARIANCE_TYPES[self.covariance_type].apply_constraint:
            is_diagonal = row_indices == column_indices
            entries = np.where(is_diagonal, np.exp(entries.clip(-20, 20)), entries)
            factors = np.zeros_like(covariances)
            factors[..., row_indices, column_indices] = entries * scale[row_indices]
            # After a long extrapolation, the product of the factors can be numerically singular.
            products: FloatArray = factors @ factors.mT
            products = apply_constraint(products + 1e-12 * _constrain_to_diagonal(products))
            covariances = select_by_mask(self.get_update_mask(weights), products, covariances)
        return replace(self, weights=weights, means=means * scale, covariances=covariances)

    @property
    def min_component_rows(self) -> int:
        # With barely more rows than features, an unshrunk full covariance is nearly singular.
        is_unshrunk_full = self.covariance_type == "full" and not self.shrinkage_sample_size
        return 2 * len(self.data_variances) if is_unshrunk_full else 0

    @property
    def block_size(self) -> int:
        n_features = len(self.data_variances)
        # The number of coordinates plus the number of their pairwise products.
        return compute_block_size(n_features * (n_features + 3) // 2)

    def count_parameters(self) -> int:
        if self.has_equal_weights:
            return self.count_component_parameters()
        return super().count_parameters()

    def count_component_parameters(self) -> int:
        n_components, n_features = self.n_components, len(self.data_variances)
        count_covariance_parameters = COVARIANCE_TYPES[self.covariance_type].count_parameters
        return n_components * n_features + count_covariance_parameters(n_components, n_features)

    def get_noise_parameters(self) -> Sequence[FloatArray]:
        is_gaussian = self.degrees_of_freedom is None
        factor = NOISE_VARIANCE_FACTOR if is_gaussian else STUDENT_T_NOISE_VARIANCE_FACTOR
        return [np.zeros_like(self.data_variances), np.diag(factor * self.data_variances)]

    def get_printed_parameters(self) -> dict[str, FloatArray]:
        return {"mean": self.means, "covariance": self.covariances}

    def describe_components(self) -> list[dict[str, Any]]:
        dof = self.degrees_of_freedom
        student_t_fields = {} if dof is None else {"degrees_of_freedom": dof}
        return [component | student_t_fields for component in super().describe_components()]

    def compute_centers(self) -> FloatArray:
        return self.means

    def sample_component(
        self, rng: np.random.Generator, component: int, n_samples: int
    ) -> FloatArray:
        noise = rng.standard_normal((n_samples, len(self.data_variances)))
        if (dof := self.degrees_of_freedom) is not None:
            noise /= np.sqrt(rng.chisquare(dof, (n_samples, 1)) / dof)
        return self.means[component] + noise @ self._cholesky_factors[component].T
