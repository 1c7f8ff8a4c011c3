"""Tests of whether groups differ in a share or a mean, at their effective sample sizes."""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.special import betainc, chdtrc, fdtrc, stdtr

from engine.core.arrays import BoolArray, FloatArray
from engine.core.sample_weights import compute_effective_size, normalize_weights

SIGNIFICANCE_LEVEL = 0.05
# A group of a smaller effective size is not tested, since the approximations do not hold for it.
MIN_TESTED_SIZE = 10
# Cochran's rule: below this expected count, the normal approximation is not relied on.
MIN_EXPECTED_COUNT = 5
# A constant group gets this fraction of the largest variance, so that its precision is finite.
MIN_VARIANCE_RATIO = 1e-12


@dataclass(frozen=True)
class OmnibusTest:
    """A test of whether any groups differ."""

    symbol: Literal["χ²", "F"]
    statistic: float
    degrees_of_freedom: tuple[float, ...]
    p_value: float


@dataclass(frozen=True, eq=False)
class Proportions:
    """The counts of a groups × levels table, in effective rows (Kish 1965)."""

    counts: FloatArray
    squared_weights: FloatArray  # on the same scale, so that each group has the same sum in both

    @classmethod
    def from_weight_sums(cls, weights: FloatArray, squared_weights: FloatArray) -> Self:
        """Rescale the groups × levels sums of the rows' weights, and of their squares."""
        scales = weights.sum(axis=1) / np.maximum(squared_weights.sum(axis=1), 1e-300)
        return cls(weights * scales[:, None], squared_weights * scales[:, None] ** 2)

    @property
    def sizes(self) -> FloatArray:
        return self.counts.sum(axis=1)

    def compute_omnibus_test(self) -> OmnibusTest | None:
        """Return Pearson's test with the first-order correction of Rao and Scott (1981)."""
        is_tested = _is_testable(self.sizes)
        has_level = self.counts[is_tested].any(axis=0)
        counts = self.counts[is_tested][:, has_level]
        if min(counts.shape) < 2:
            return None
        shares = counts.sum(axis=0) / counts.sum()
        squared_shares = self.squared_weights[is_tested][:, has_level].sum(axis=0) / counts.sum()
        design_effects = compute_design_effects(shares, squared_shares)
        correction = max(float(np.average(design_effects, weights=1 - shares)), 1)
        statistic = float(counts.sum() * compute_mean_square_contingency(counts) / correction)
        degrees = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        return OmnibusTest("χ²", statistic, (degrees,), float(chdtrc(degrees, statistic)))

    def compute_p_values(
        self, level_sets: BoolArray, first_groups: BoolArray, second_groups: BoolArray
    ) -> FloatArray:
        """Return sets × contrasts two-sided p-values, with NaN where a side is too small.

        `level_sets` is sets × levels. Each contrast is a row of `first_groups` against that row of
        `second_groups`, which are contrasts × groups. The test is the pooled z-test.
        """
        hits, sizes = level_sets @ self.counts.T, self.sizes
        squared_shares = level_sets @ self.squared_weights.sum(axis=0) / sizes.sum()
        design_effects = compute_design_effects(hits.sum(axis=1) / sizes.sum(), squared_shares)
        scales = 1 / np.maximum(design_effects, 1)[:, None]
        first_hits, second_hits = scales * hits @ first_groups.T, scales * hits @ second_groups.T
        first_sizes, second_sizes = first_groups @ sizes, second_groups @ sizes
        is_tested = _is_testable(np.minimum(first_sizes, second_sizes))
        first_sizes, second_sizes = (
            scales * np.where(is_tested, side_sizes, np.nan)
            for side_sizes in (first_sizes, second_sizes)
        )
        return _compare_proportions(first_hits, first_sizes, second_hits, second_sizes)


@dataclass(frozen=True, eq=False)
class Moments:
    """The effective size, weighted mean and variance of each group; all 0 for an empty one."""

    sizes: FloatArray
    means: FloatArray
    variances: FloatArray  # `variances / sizes` are the squared standard errors of `means`

    @classmethod
    def from_samples(cls, samples: list[tuple[FloatArray, FloatArray | None]]) -> Self:
        """Summarize each group's values and weights."""
        return cls(*np.array([_compute_moments(*sample) for sample in samples]).T)

    def compute_omnibus_test(self) -> OmnibusTest | None:
        """Return the one-way ANOVA or that of Welch (1951), whichever has the larger p-value.

        The first is misled by unequal variances, and the second by a small, skewed sample.
        """
        is_tested = _is_testable(self.sizes)
        sizes, means = self.sizes[is_tested], self.means[is_tested]
        if (group_count := len(sizes)) < 2:
            return None
        variances = self._get_positive_variances()[is_tested]

        def compute_mean_square(weights: FloatArray) -> float:
            return weights @ (means - np.average(means, weights=weights)) ** 2 / (group_count - 1)

        def create_test(statistic: float, denominator_degrees: float) -> OmnibusTest:
            degrees = group_count - 1, float(denominator_degrees)
            return OmnibusTest("F", float(statistic), degrees, float(fdtrc(*degrees, statistic)))

        pooled_variance = float(np.average(variances, weights=sizes - 1))
        classical_test = create_test(
            compute_mean_square(sizes) / pooled_variance, float(sizes.sum()) - group_count
        )
        precisions = sizes / variances
        imbalance = float(np.sum((1 - precisions / precisions.sum()) ** 2 / (sizes - 1)))
        imbalance /= group_count**2 - 1
        welch_test = create_test(
            compute_mean_square(precisions) / (1 + 2 * (group_count - 2) * imbalance),
            1 / (3 * imbalance),
        )
        return max(classical_test, welch_test, key=lambda test: test.p_value)

    def compute_p_values(self, first_groups: BoolArray, second_groups: BoolArray) -> FloatArray:
        """Return for each contrast the larger p-value of Student's and Welch's t-tests.

        The arguments and the NaNs are those of `Proportions.compute_p_values`.
        """
        first_size, first_mean, first_variance = self._pool_groups(first_groups)
        second_size, second_mean, second_variance = self._pool_groups(second_groups)
        distance = np.abs(first_mean - second_mean)
        degrees = first_size + second_size - 2
        variance = (
            (first_size - 1) * first_variance + (second_size - 1) * second_variance
        ) / degrees
        student_error = np.sqrt(variance * (1 / first_size + 1 / second_size))
        welch_variance = first_variance / first_size + second_variance / second_size
        first_fraction = first_variance / first_size / welch_variance
        welch_degrees = 1 / (
            first_fraction**2 / (first_size - 1) + (1 - first_fraction) ** 2 / (second_size - 1)
        )
        return 2 * np.maximum(
            stdtr(degrees, -distance / student_error),
            stdtr(welch_degrees, -distance / np.sqrt(welch_variance)),
        )

    def _get_positive_variances(self) -> FloatArray:
        scale = max(self.variances.max(), np.ptp(self.means) ** 2)
        return np.maximum(self.variances, max(MIN_VARIANCE_RATIO * scale, 1e-200))

    def _pool_groups(self, groups: BoolArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the size, mean and variance of each set of `groups`; NaN if it is too small."""
        sizes = groups @ self.sizes
        sizes = np.where(_is_testable(sizes), sizes, np.nan)
        means = groups @ (self.sizes * self.means) / sizes
        squares = self.sizes * (self.means - means[:, None]) ** 2
        squares += np.maximum(self.sizes - 1, 0) * self._get_positive_variances()
        return sizes, means, (groups * squares).sum(axis=1) / (sizes - 1)


def adjust_p_values(p_values: FloatArray) -> FloatArray:
    """Return `p_values` adjusted as one family by Holm's (1979) method. NaNs are not counted."""
    flat_values = p_values.ravel()
    order = np.argsort(flat_values)[: np.count_nonzero(~np.isnan(flat_values))]
    adjusted = np.full(flat_values.shape, np.nan)
    adjusted[order] = np.maximum.accumulate(flat_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)


def compute_mean_square_contingency(counts: FloatArray) -> float:
    """Return χ² / n of the table `counts`, which has no empty row or column."""
    shares = counts / counts.sum()
    expected_shares = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    return float(np.sum((shares - expected_shares) ** 2 / expected_shares))


def _is_testable(sizes: FloatArray) -> BoolArray:
    return sizes.round(6) >= MIN_TESTED_SIZE


def compute_design_effects(shares: FloatArray, squared_shares: FloatArray) -> FloatArray:
    """Return each share's linearized variance, relative to that at Kish's effective size.

    It exceeds 1 for a level whose rows have large weights, as when the young are weighted up.
    `squared_shares` are the levels' shares of the squared weights.
    """
    variances = squared_shares * (1 - shares) ** 2 + (1 - squared_shares) * shares**2
    return variances / np.maximum(shares * (1 - shares), 1e-300)


def _compare_proportions(
    first_hits: FloatArray, first_size: FloatArray, second_hits: FloatArray, second_size: FloatArray
) -> FloatArray:
    total_size = first_size + second_size
    share = ((first_hits + second_hits) / total_size).clip(1e-12, 1 - 1e-12)
    variance = share * (1 - share) * (1 / first_size + 1 / second_size)
    p_values = chdtrc(1, (first_hits / first_size - second_hits / second_size) ** 2 / variance)
    # In a sparse table, test how the rarer outcome is split between the sides: a binomial test.
    first_count = np.where(share < 0.5, first_hits, first_size - first_hits).clip(1e-12)
    second_count = np.where(share < 0.5, second_hits, second_size - second_hits).clip(1e-12)
    exact_p_values = 2 * np.minimum(
        betainc(first_count, second_count + 1, first_size / total_size),
        betainc(second_count, first_count + 1, second_size / total_size),
    )
    min_expected_count = np.minimum(share, 1 - share) * np.minimum(first_size, second_size)
    return np.where(min_expected_count < MIN_EXPECTED_COUNT, exact_p_values.clip(0, 1), p_values)


def _compute_moments(values: FloatArray, weights: FloatArray | None) -> tuple[float, float, float]:
    if not len(values):
        return 0, 0, 0
    mean = np.average(values, weights=weights)
    squares = np.square(values - mean)
    size, variance = len(values) * 1.0, np.average(squares, weights=weights)
    if weights is not None:
        size = compute_effective_size(weights)
        # The linearized variance is the larger one if the extreme values have large weights.
        variance = max(variance, np.average(squares, weights=normalize_weights(weights) ** 2))
    return size, float(mean), float(variance) * size / max(size - 1, 1)
