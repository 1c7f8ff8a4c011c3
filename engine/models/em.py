"""Expectation–maximization for every mixture family, vectorized over a stack of starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, FloatType, IntArray
from engine.core.blocks import Block, sum_block_weights
from engine.core.sample_weights import apply_weights
from engine.models.acceleration import (
    AndersonHistory,
    compute_regularized_squared_norms,
    compute_squarem_step,
)
from engine.models.mixture import Mixture, SufficientStatistics, normalize_log_joint, select_by_mask

# SQUAREM's initial maximum step length, and the factor by which that maximum grows.
STEP_LENGTH_FACTOR = 4.0
# The remaining gain is an estimate, so it is multiplied by these; more if based on one EM step.
ANDERSON_SAFETY_FACTOR, SINGLE_STEP_SAFETY_FACTOR = 3.0, 50.0
# However slow the convergence, the remaining gain is capped at this multiple of the last gain.
MAX_REMAINING_GAIN_RATIO = 20.0
# The convergence rate is estimated from two consecutive windows of this many iterations, and the
# remaining gain that it implies is multiplied by the safety factor.
RATE_WINDOW_SIZE, RATE_SAFETY_FACTOR = 4, 5.0


@dataclass(frozen=True)
class StoppingRule:
    tolerance: float  # on the gain per row, or on the largest change in a parameter
    max_iter: int
    use_plain_em: bool = False  # no extrapolation
    tests_parameters: bool = False


@dataclass(frozen=True, eq=False)
class Iterate[M: Mixture]:
    """A stack of parameters after an E-step. Each score has one value per start."""

    mixture: M
    log_likelihood: FloatArray
    objective: FloatArray  # log-likelihood plus log prior, which EM maximizes
    statistics: SufficientStatistics

    @cached_property
    def next_mixture(self) -> M:
        """The result of the M-step."""
        return self.mixture.run_m_step(self.statistics)

    @cached_property
    def em_step(self) -> FloatArray:
        return self.next_mixture.parameter_vector - self.mixture.parameter_vector

    def __getitem__(self, start_indices: IntArray) -> Iterate[M]:
        scores = self.log_likelihood[start_indices], self.objective[start_indices]
        statistics = [statistic[start_indices] for statistic in self.statistics]
        return Iterate(self.mixture[start_indices], *scores, statistics)

    def select_starts(self, mask: BoolArray, other_iterate: Self) -> Iterate[M]:
        if mask.all() or not mask.any():
            return self if mask[0] else other_iterate
        statistic_pairs = zip(self.statistics, other_iterate.statistics, strict=True)
        return Iterate(
            self.mixture.select_starts(mask, other_iterate.mixture),
            select_by_mask(mask, self.log_likelihood, other_iterate.log_likelihood),
            select_by_mask(mask, self.objective, other_iterate.objective),
            [select_by_mask(mask, *pair) for pair in statistic_pairs],
        )


def sum_statistics(block_statistics: Iterator[SufficientStatistics]) -> SufficientStatistics:
    """Sum the statistics of all blocks. A block may omit trailing arrays that are zero."""
    total = next(block_statistics)
    for statistics in block_statistics:
        total = [
            total_array + block_array  # type: ignore[misc]
            for total_array, block_array in zip_longest(total, statistics, fillvalue=0.0)
        ]
    return total


def evaluate_mixture[M: Mixture](
    mixture: M, blocks: Sequence[Block], dtype: FloatType = np.float64
) -> Iterate[M]:
    """Run the E-step and sum the statistics in one pass, without allocating an N × K array."""

    def evaluate_block(block: Block) -> SufficientStatistics:
        log_joint, compute_statistics = mixture.run_e_step(block)
        log_densities = apply_weights(normalize_log_joint(log_joint, dtype), block.sample_weights)
        # Every statistic is linear in the responsibilities, so this weights every family.
        statistics = compute_statistics(apply_weights(log_joint, block.sample_weights))
        return [log_densities.sum(axis=-1), *statistics]

    log_likelihood, *statistics = sum_statistics(iter(mixture.map_blocks(evaluate_block, blocks)))
    objective = log_likelihood + mixture.compute_log_prior()
    return Iterate(mixture, log_likelihood, objective, statistics)


@dataclass(eq=False)
class EMRun[M: Mixture]:
    """The state of EM on `blocks`. It can be resumed, or transferred to more rows.

    A stack of several starts uses SQUAREM, which is stable on plateaus. A single start uses
    Anderson acceleration while the objective increases, which takes one pass to SQUAREM's three.
    """

    iterate: Iterate[M]
    blocks: Sequence[Block]
    dtype: FloatType = np.float64  # see `normalize_log_joint`
    history: AndersonHistory | None = None
    gains: tuple[float, ...] = ()  # the objective's increase in each iteration on `blocks`
    remaining_gain: float = np.inf  # estimated upper bound on the objective's further increase
    has_anderson_failed: bool = False  # on `blocks`, as happens on a plateau
    converged: bool = False

    def __post_init__(self) -> None:
        """Initialize the per-run state, which `replace` does not copy."""
        self._max_step_length = np.full(len(self.iterate.objective), STEP_LENGTH_FACTOR)
        self._last_evaluated_iterate = self.iterate
        # The step from `iterate`, cached until `history` changes.
        self._anderson_step: FloatArray | None = None

    @classmethod
    def from_stack(cls, stack: M, blocks: Sequence[Block], dtype: FloatType = np.float64) -> Self:
        return cls(evaluate_mixture(stack, blocks, dtype), blocks, dtype)

    def with_blocks(self, blocks: Sequence[Block]) -> EMRun[M]:
        """Return a new run that continues from the current parameters on `blocks`."""
        if blocks is self.blocks:
            return replace(self)
        iterate = evaluate_mixture(self.iterate.mixture, blocks, self.dtype)
        return EMRun(iterate, blocks, self.dtype, self.history)

    def with_starts(self, start_indices: IntArray) -> EMRun[M]:
        if len(self.iterate.objective) == 1:
            return self
        return replace(self, iterate=self.iterate[start_indices])

    def iterate_em(self, stopping_rule: StoppingRule) -> Iterator[Iterate[M]]:
        """Yield each iterate until every start has converged. No start's objective decreases."""
        total_tolerance = stopping_rule.tolerance * sum_block_weights(self.blocks)
        min_gain = -np.inf if stopping_rule.tests_parameters else total_tolerance
        self.converged = self.remaining_gain < min_gain
        for _ in range(stopping_rule.max_iter):
            if self.converged:
                return
            previous_mixture = self.iterate.mixture
            if stopping_rule.use_plain_em:
                stack = previous_mixture.run_m_step(self.iterate.statistics, use_plain_em=True)
                self._accept_iterate(evaluate_mixture(stack, self.blocks, self.dtype))
            elif not self._try_anderson_step():
                self.has_anderson_failed |= self.history is not None
                self._take_squarem_step(min_gain)
            self.converged = self.remaining_gain < min_gain
            if stopping_rule.tests_parameters:
                change = self.iterate.mixture.parameter_vector - previous_mixture.parameter_vector
                self.converged = bool(np.abs(change).max() < stopping_rule.tolerance)
            yield self.iterate

    def _take_squarem_step(self, min_gain: float) -> None:
        """Extrapolate two EM steps and stabilize with a third; take one step if that is better."""
        initial_iterate = self.iterate
        first_iterate = self._evaluate_stack(self.iterate.next_mixture)
        # Assume that the gains decay at the rate at which these two steps do.
        initial_norms = compute_regularized_squared_norms(initial_iterate.em_step)
        first_norms = compute_regularized_squared_norms(first_iterate.em_step)
        gain_ratio = np.minimum(2 * first_norms / initial_norms, 1)
        gain = first_iterate.objective - initial_iterate.objective
        remaining_gain = SINGLE_STEP_SAFETY_FACTOR * float((gain * gain_ratio).max())
        if remaining_gain < min_gain:
            self._accept_iterate(first_iterate, SINGLE_STEP_SAFETY_FACTOR * float(gain_ratio.max()))
            return
        displacement, step_length = compute_squarem_step(
            initial_iterate.em_step, first_iterate.em_step, self._max_step_length
        )
        extrapolated_stack = initial_iterate.mixture.with_displacement(displacement)
        new_iterate = self._evaluate_stack(self._evaluate_stack(extrapolated_stack).next_mixture)
        is_improved = new_iterate.objective >= first_iterate.objective
        increased_length = np.maximum(self._max_step_length, step_length * STEP_LENGTH_FACTOR)
        self._max_step_length = np.where(is_improved, increased_length, step_length / 2)
        self._accept_iterate(new_iterate.select_starts(is_improved, first_iterate))

    def _try_anderson_step(self) -> bool:
        """Take one Anderson step. Return False if `history` is None or the objective would fall."""
        if self.history is None:
            return False
        displacement = self._anderson_step
        if displacement is None:
            displacement = self.history.extrapolate_step(self.iterate.em_step)
        # A displacement that is not an ascent direction leads toward a saddle point.
        if not (predicted_gain := np.vdot(displacement, self.iterate.em_step)) > 0:
            return False
        new_iterate = self._evaluate_stack(self.iterate.mixture.with_displacement(displacement))
        if not new_iterate.objective[0] >= self.iterate.objective[0]:
            return False
        # Estimate the ratio of the next gain to this one by the ratio of their predicted gains.
        self._anderson_step = self.history.extrapolate_step(new_iterate.em_step)
        gain_ratio = float(np.vdot(self._anderson_step, new_iterate.em_step) / predicted_gain)
        remaining_ratio = ANDERSON_SAFETY_FACTOR * gain_ratio if gain_ratio > 0 else np.inf
        self._accept_iterate(new_iterate, min(remaining_ratio, MAX_REMAINING_GAIN_RATIO))
        return True

    def _evaluate_stack(self, stack: M) -> Iterate[M]:
        iterate = evaluate_mixture(stack, self.blocks, self.dtype)
        last_iterate = self._last_evaluated_iterate
        if len(iterate.objective) == 1:
            displacement = stack.parameter_vector - last_iterate.mixture.parameter_vector
            self.history = AndersonHistory.from_differences(
                displacement, iterate.em_step - last_iterate.em_step, self.history
            )
        self._last_evaluated_iterate, self._anderson_step = iterate, None
        return iterate

    def _accept_iterate(self, iterate: Iterate[M], remaining_gain_ratio: float = 1) -> None:
        self.gains += (float((iterate.objective - self.iterate.objective).max()),)
        self.iterate, self.remaining_gain = iterate, remaining_gain_ratio * self.gains[-1]
        if self.has_anderson_failed:
            rate_estimate = RATE_SAFETY_FACTOR * _estimate_remaining_gain(self.gains)
            self.remaining_gain = max(self.remaining_gain, rate_estimate)


def _estimate_remaining_gain(gains: Sequence[float]) -> float:
    """Extrapolate `gains` geometrically over windows, as one gain is unreliable on a plateau."""
    window_size = min(RATE_WINDOW_SIZE, len(gains) // 2)
    recent_gain = sum(gains[-window_size:])
    previous_gain = sum(gains[-2 * window_size : -window_size])
    remaining_ratio = recent_gain / max(previous_gain - recent_gain, 1e-300)
    return recent_gain * min(remaining_ratio, MAX_REMAINING_GAIN_RATIO)


def fit_mixture[M: Mixture](
    initial_mixture: M, blocks: Sequence[Block], stopping_rule: StoppingRule
) -> M:
    """Run EM from `initial_mixture` and return only the final mixture."""
    em_run = EMRun.from_stack(initial_mixture.to_stack(), blocks)
    for _ in em_run.iterate_em(stopping_rule):
        pass
    return em_run.iterate.mixture[0]
