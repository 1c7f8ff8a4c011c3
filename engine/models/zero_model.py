"""The likelihood of a zero under a Dirichlet: the part is absent or below its detection limit."""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaln

from engine.core.arrays import FloatArray

# Relative step of the forward differences, which gives seven digits. That error in a gradient costs
# its square in log-likelihood.
FINITE_DIFFERENCE_STEP = 1e-7
# Below this, betainc loses precision before it underflows.
MIN_TAIL_PROBABILITY = 1e-250


def compute_beta_log_cdf(a: FloatArray, b: FloatArray, limit: FloatArray) -> FloatArray:
    """Return log P(Beta(a, b) < limit), or the leading term of its series on underflow."""
    cdf = betainc(a, b, limit)
    log_cdf = np.log(np.maximum(cdf, MIN_TAIL_PROBABILITY))
    if cdf.min() < MIN_TAIL_PROBABILITY:
        leading_term = a * np.log(limit) + b * np.log1p(-limit) - np.log(a) - betaln(a, b)
        return np.where(cdf < MIN_TAIL_PROBABILITY, leading_term, log_cdf)
    return log_cdf


@dataclass(frozen=True, eq=False)
class ZeroModel:
    """The probability of a zero, per component, in each of the Z columns that can contain one."""

    part_alpha: FloatArray  # … × K × Z: the column's α
    rest_alpha: FloatArray  # … × K × Z: the other parts' Σα, weighted by probability of presence
    absence_probabilities: FloatArray  # … × 1 × Z
    detection_limits: FloatArray  # Z

    @cached_property
    def _log_cdf(self) -> FloatArray:
        return compute_beta_log_cdf(self.part_alpha, self.rest_alpha, self.detection_limits)

    @cached_property
    def _censored_log_probability(self) -> FloatArray:
        return np.log1p(-self.absence_probabilities) + self._log_cdf

    @cached_property
    def log_probability(self) -> FloatArray:
        return np.logaddexp(np.log(self.absence_probabilities), self._censored_log_probability)

    def compute_gradients(self) -> tuple[FloatArray, FloatArray]:
        """Return the derivatives of `log_probability` by `part_alpha` and by `rest_alpha`."""
        part_alpha, rest_alpha, step = self.part_alpha, self.rest_alpha, FINITE_DIFFERENCE_STEP
        part_cdf = compute_beta_log_cdf((1 + step) * part_alpha, rest_alpha, self.detection_limits)
        rest_cdf = compute_beta_log_cdf(part_alpha, (1 + step) * rest_alpha, self.detection_limits)
        scale = np.exp(self._censored_log_probability - self.log_probability) / step
        return (
            (part_cdf - self._log_cdf) * scale / part_alpha,
            (rest_cdf - self._log_cdf) * scale / rest_alpha,
        )

    def estimate_absence_probabilities(
        self, zero_counts: FloatArray, recorded_counts: FloatArray, cross_gradient: FloatArray
    ) -> FloatArray:
        """Return the absence probability ρ at which the likelihood is stationary.

        `zero_counts` is each component's total responsibility for each column's zeros, and
        `recorded_counts` (n) is the column's number of non-missing cells. `cross_gradient` (g) is
        the derivative of the other columns' zero terms by `rest_alpha`. With e the expected number
        of absent parts, ρ is the root of e/ρ − (n − e)/(1 − ρ) = Σ α·g.
        """
        absent_fractions = np.exp(np.log(self.absence_probabilities) - self.log_probability)
        absent_counts = (zero_counts * absent_fractions).sum(axis=-2)
        cross_term = (self.part_alpha * cross_gradient).sum(axis=-2)
        linear_coefficient = recorded_counts + cross_term
        discriminant = np.maximum(linear_coefficient**2 - 4 * cross_term * absent_counts, 0)
        denominator = np.maximum(linear_coefficient + np.sqrt(discriminant), MIN_TAIL_PROBABILITY)
        return 2 * absent_counts / denominator
