"""The Dirichlet mixture. Updates follow Minka (2000), "Estimating a Dirichlet distribution"."""

__lazy_modules__ = ["scipy.special"]

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import digamma, expit, gammaln, logit

from engine.core.arrays import FloatArray, IntArray
from engine.models.mixture import (
    MIN_EFFECTIVE_COUNT,
    Mixture,
    StatisticsFunction,
    SufficientStatistics,
    multiply_stacked,
    normalize_counts,
    select_by_mask,
)
from engine.models.zero_model import ZeroModel
from engine.preprocessing.share_space import ShareBlock, ShareSpace

# The log prior is −ALPHA_PENALTY × Σα, and Σ exp(mean log share) is kept this far below 1. Both
# keep α finite on identical rows, and neither changes the printed digits of a typical fit.
ALPHA_PENALTY = 1e-6
# Extrapolated parameters are clipped to these ranges, where all log and gamma terms are finite.
LOG_ALPHA_RANGE = (-16.0, 20.0)
ABSENCE_PROBABILITY_RANGE = (1e-12, 1 - 1e-9)
# Newton's error is about the square of its last step, so α is accurate to five digits.
NEWTON_TOLERANCE, NEWTON_MAX_ITER = 3e-3, 60
# If the first relative step exceeds this, `approximate_alpha` is a better initial value.
NEWTON_RESTART_THRESHOLD = 0.4
# The asymptotic series of ψ′ has the Bernoulli numbers B₁₀ … B₂. It is evaluated at x + the shift.
TRIGAMMA_SERIES, TRIGAMMA_SHIFT = (5 / 66, -1 / 30, 1 / 42, -1 / 30, 1 / 6), 6


@dataclass(frozen=True, eq=False)
class AlphaMixture(Mixture):
    """Components whose shares follow a Dirichlet distribution, under any observation model."""

    alpha: FloatArray  # … × K × D

    component_fields = ("alpha",)

    def compute_centers(self) -> FloatArray:
        return self.alpha / self.alpha.sum(axis=-1, keepdims=True)

    def get_printed_parameters(self) -> dict[str, FloatArray]:
        return {"alpha": self.alpha}

    def sample_component(
        self, rng: np.random.Generator, component: int, n_samples: int
    ) -> FloatArray:
        return rng.dirichlet(self.alpha[component], n_samples)

    def get_noise_parameters(self) -> Sequence[FloatArray]:
        return [np.ones(self.alpha.shape[-1])]

    def count_component_parameters(self) -> int:
        return self.n_components * self.alpha.shape[-1]

    def create_fixed_initialization(self, n_components: int, rng: np.random.Generator) -> Self:
        """Return broad components with α = 1 + ½·I, jittered if they outnumber the parts."""
        n_parts = self.alpha.shape[-1]
        alpha = 1 + np.eye(n_components, n_parts) / 2
        if n_components > n_parts:
            alpha += rng.uniform(0, 0.25, alpha.shape)
        return replace(self.replicate_component(n_components), alpha=alpha)


@dataclass(frozen=True, eq=False)
class DirichletMixture(AlphaMixture):
    """Missing parts are marginalized. A zero is an absent part or is below its detection limit."""

    absence_probabilities: FloatArray  # … × Z: of a structural zero, shared by all components
    zero_parts: IntArray
    detection_limits: FloatArray

    shared_fields = ("absence_probabilities",)

    @classmethod
    def create_template(cls, space: ShareSpace, values: FloatArray) -> Self:
        """Return an initial one-component mixture for N × D `values`."""
        zero_counts = (values[:, space.zero_parts] == 0).sum(axis=0)
        # The initial probabilities are positive, since 0 is a fixed point of EM.
        absence_probabilities = np.maximum(zero_counts, 1) / (2 * len(values))
        alpha = np.ones((1, values.shape[1]))
        return cls(
            np.ones(1),
            False,
            alpha,
            absence_probabilities,
            space.zero_parts,
            space.detection_limits,
        )

    @cached_property
    def _presence_probabilities(self) -> FloatArray:
        probabilities = np.ones_like(self.alpha[..., :1, :])
        probabilities[..., 0, self.zero_parts] -= self.absence_probabilities
        return probabilities

    @cached_property
    def zero_model(self) -> ZeroModel:
        present_alpha = self.alpha * self._presence_probabilities
        rest_alpha = present_alpha.sum(axis=-1, keepdims=True) - present_alpha[..., self.zero_parts]
        part_alpha = self.alpha[..., self.zero_parts]
        return ZeroModel(
            part_alpha,
            np.maximum(rest_alpha, MIN_EFFECTIVE_COUNT),
            self.absence_probabilities[..., None, :],
            self.detection_limits,
        )

    @cached_property
    def _part_log_terms(self) -> FloatArray:
        """Each positive part's term in a row's log density that does not depend on its share."""
        terms = -gammaln(self.alpha)
        return terms + np.log(self._presence_probabilities) if len(self.zero_parts) else terms

    @cached_property
    def _complete_row_coefficients(self) -> FloatArray:
        constant = np.log(self.weights) + gammaln(self.alpha.sum(-1)) + self._part_log_terms.sum(-1)
        return np.concatenate([self.alpha - 1, constant[..., None]], axis=-1)

    @cached_property
    def _incomplete_row_coefficients(self) -> FloatArray:
        zero_terms = [self.zero_model.log_probability] if len(self.zero_parts) else []
        log_weights = np.log(self.weights)[..., None]
        return np.concatenate([self.alpha - 1, log_weights, *zero_terms], axis=-1)

    def run_e_step(self, block: ShareBlock) -> tuple[FloatArray, StatisticsFunction]:
        """Collect log share sums and counts, plus three statistics if parts are unobserved."""
        features, patterns, n_parts = block.features, block.support_runs, self.alpha.shape[-1]
        if patterns is None:
            log_joint = multiply_stacked(self._complete_row_coefficients, features)
            return log_joint, lambda weights: [multiply_stacked(weights, features.T)]

        # Σα over the positive parts of each run of equal patterns.
        indicators = patterns.positive_indicators
        observed_sums = multiply_stacked(self.alpha, indicators)
        run_log_terms = gammaln(observed_sums) + multiply_stacked(self._part_log_terms, indicators)
        log_joint = multiply_stacked(self._incomplete_row_coefficients, features)
        log_joint += np.repeat(run_log_terms, patterns.lengths, axis=-1)

        def compute_statistics(responsibilities: FloatArray) -> SufficientStatistics:
            sums = multiply_stacked(responsibilities, features.T)
            run_counts = np.add.reduceat(responsibilities, patterns.starts, axis=-1)
            alpha_sums = self.alpha.sum(axis=-1, keepdims=True)
            subcomposition_terms = digamma(observed_sums) - digamma(alpha_sums)
            return [
                sums[..., : n_parts + 1],
                multiply_stacked(run_counts * subcomposition_terms, indicators.T),
                multiply_stacked(run_counts, 1 - indicators.T),
                sums[..., n_parts + 1 :],
            ]

        return log_joint, compute_statistics

    def run_m_step(self, statistics: SufficientStatistics, use_plain_em: bool = False) -> Self:
        log_share_sums = statistics[0][..., :-1]
        counts = statistics[0][..., -1]
        absence_probabilities = self.absence_probabilities
        if len(statistics) > 1:
            subcomposition_terms, unobserved_counts, zero_counts = statistics[1:]
            unobserved_terms = unobserved_counts * compute_expected_log_shares(self.alpha)
            log_share_sums = log_share_sums + subcomposition_terms + unobserved_terms
            if len(self.zero_parts):
                correction, absence_probabilities = self._compute_zero_updates(
                    zero_counts, counts[..., None] - unobserved_counts
                )
                log_share_sums += correction
        update_mask = self.get_update_mask(counts)
        clipped_counts = np.maximum(counts, MIN_EFFECTIVE_COUNT)
        targets = (log_share_sums - ALPHA_PENALTY) / clipped_counts[..., None]
        if not update_mask.all():
            targets = select_by_mask(update_mask, targets, compute_expected_log_shares(self.alpha))
        update_alpha = take_fixed_point_step if use_plain_em else solve_alpha_newton
        new_alpha = update_alpha(self.alpha, clip_to_feasible(targets))
        alpha = select_by_mask(update_mask, new_alpha, self.alpha)
        return replace(
            self,
            weights=normalize_counts(counts),
            alpha=alpha,
            absence_probabilities=absence_probabilities,
        )

    def _compute_zero_updates(
        self, zero_counts: FloatArray, positive_counts: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return the zeros' term in the log share sums, and the next `absence_probabilities`."""
        part_gradient, rest_gradient = self.zero_model.compute_gradients()
        cross_gradient = np.zeros_like(self.alpha)
        cross_gradient[..., self.zero_parts] = zero_counts * rest_gradient
        cross_gradient = cross_gradient.sum(axis=-1, keepdims=True) - cross_gradient
        correction = cross_gradient * self._presence_probabilities
        correction[..., self.zero_parts] += zero_counts * part_gradient
        recorded_counts = (positive_counts[..., self.zero_parts] + zero_counts).sum(axis=-2)
        absence_probabilities = self.zero_model.estimate_absence_probabilities(
            zero_counts, recorded_counts, cross_gradient[..., self.zero_parts]
        )
        return correction, np.clip(absence_probabilities, *ABSENCE_PROBABILITY_RANGE)

    def compute_log_prior(self) -> FloatArray:
        return -ALPHA_PENALTY * self.alpha.sum(axis=(-2, -1))

    def to_unconstrained(self) -> Sequence[FloatArray]:
        return [np.log(self.alpha), logit(self.absence_probabilities)]

    def with_unconstrained(self, weights: FloatArray, *parameters: FloatArray) -> Self:
        log_alpha, log_odds = parameters
        alpha = np.exp(log_alpha.clip(*LOG_ALPHA_RANGE))
        absence_probabilities = expit(log_odds).clip(*ABSENCE_PROBABILITY_RANGE)
        return replace(
            self, weights=weights, alpha=alpha, absence_probabilities=absence_probabilities
        )

    def count_component_parameters(self) -> int:
        return super().count_component_parameters() + len(self.zero_parts)


def compute_expected_log_shares(alpha: FloatArray) -> FloatArray:
    """Return E[log x] under Dirichlet(`alpha`)."""
    return digamma(alpha) - digamma(alpha.sum(axis=-1, keepdims=True))


def clip_to_feasible(targets: FloatArray) -> FloatArray:
    """Clip the mean log shares `targets` to those of a Dirichlet with finite α."""
    targets = np.maximum(targets, -np.exp(-LOG_ALPHA_RANGE[0]))
    max_target = targets.max(axis=-1, keepdims=True)
    log_total = max_target + np.log(np.exp(targets - max_target).sum(axis=-1, keepdims=True))
    return targets - np.maximum(log_total + ALPHA_PENALTY, 0)


def approximate_inverse_digamma(y: FloatArray) -> FloatArray:
    """Approximate ψ⁻¹(y) from the two asymptotes of ψ."""
    return np.where(y >= -2.22, np.exp(y) + 0.5, -1 / (np.minimum(y, -2.22) - digamma(1)))


def compute_trigamma(x: FloatArray) -> FloatArray:
    """Return ψ′(x) to ten digits by its recurrence and series, in a tenth of SciPy's time."""
    shifted_inverse = 1 / (x + TRIGAMMA_SHIFT)
    series = np.polyval(TRIGAMMA_SERIES, np.square(shifted_inverse))
    trigammas = shifted_inverse * (1 + shifted_inverse * (0.5 + shifted_inverse * series))
    for offset in range(TRIGAMMA_SHIFT):
        trigammas += 1 / np.square(x + offset)
    return trigammas


def invert_digamma(y: FloatArray) -> FloatArray:
    x = approximate_inverse_digamma(y)
    for _ in range(5):  # Newton iterations
        x -= (digamma(x) - y) / compute_trigamma(x)
    return x


def take_fixed_point_step(alpha: FloatArray, targets: FloatArray) -> FloatArray:
    """Apply one fixed-point update toward the α whose expected log shares are `targets`."""
    return invert_digamma(digamma(alpha.sum(axis=-1, keepdims=True)) + targets)


def approximate_alpha(targets: FloatArray) -> FloatArray:
    """Estimate α from `targets`. Since exp ψ(α) ≈ α − ½, 1 − Σ exp(targets) determines Σα."""
    deficit = np.maximum(1 - np.exp(targets).sum(axis=-1, keepdims=True), ALPHA_PENALTY)
    return approximate_inverse_digamma(np.log((targets.shape[-1] - 1) / 2 / deficit) + targets)


def approximate_reciprocal_trigamma(x: FloatArray) -> FloatArray:
    """Return 1 / ψ′(x) to three digits, enough for a Newton step, in a tenth of SciPy's time."""
    return 1 / (1 / np.square(x) + 1 / (x + 0.5 + 1 / (12 * x + 7.5)))


def solve_alpha_newton(alpha: FloatArray, targets: FloatArray) -> FloatArray:
    """Return the α (… × D) whose expected log shares are `targets`, starting from `alpha`.

    The Hessian is diagonal plus rank one, so it is inverted in linear time.
    """
    for iteration in range(NEWTON_MAX_ITER):
        alpha_with_sum = np.concatenate([alpha, alpha.sum(axis=-1, keepdims=True)], axis=-1)
        digammas = digamma(alpha_with_sum)
        reciprocal_trigammas = approximate_reciprocal_trigamma(alpha_with_sum)
        gradient = digammas[..., -1:] - digammas[..., :-1] + targets
        inverse_diagonal = reciprocal_trigammas[..., :-1]
        denominator = inverse_diagonal.sum(axis=-1) - reciprocal_trigammas[..., -1]
        rank_one_term = np.vecdot(gradient, inverse_diagonal) / denominator
        relative_step = (gradient - rank_one_term[..., None]) * inverse_diagonal / alpha
        step_size = np.abs(relative_step)
        # A negative step is taken in 1/α, which keeps α positive.
        alpha = np.where(relative_step > 0, alpha * (1 + step_size), alpha / (1 + step_size))
        if (max_step_size := step_size.max()) < NEWTON_TOLERANCE:
            break
        if iteration == 0 and max_step_size > NEWTON_RESTART_THRESHOLD:
            restart_mask = step_size.max(axis=-1) > NEWTON_RESTART_THRESHOLD
            alpha = select_by_mask(restart_mask, approximate_alpha(targets), alpha)
    return alpha
