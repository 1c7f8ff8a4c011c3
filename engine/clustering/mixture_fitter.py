"""Fitting a mixture with a given number of components: many short EM runs, then the best one."""

from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from engine.clustering.events import Candidate, Criterion, EncodedRows, Step
from engine.clustering.fitter import Fitter, Trial, TrialRun
from engine.clustering.mixture_initializer import MixtureInitializer
from engine.clustering.mixture_setup import MixtureSetup
from engine.clustering.multi_start import MultiStart
from engine.clustering.samples import MIN_COMPONENT_ROWS, Sample, SampleCache
from engine.core.arrays import FloatArray, FloatType
from engine.core.blocks import Block
from engine.core.diagnostics import create_diagnostic
from engine.core.sample_weights import apply_weights, take_weights
from engine.core.settings import Settings
from engine.models.em import EMRun, Iterate, StoppingRule
from engine.models.mixture import MIN_FLOAT32_EXPONENT, Mixture, normalize_log_joint
from engine.models.model import NO_GROUP, Model
from engine.preprocessing.dataset import Dataset

SHORT_RUN, LONG_RUN = StoppingRule(1e-4, 3), StoppingRule(1e-6, 50)
# A warm start needs no more accuracy than the sampling error of its optimum.
WARM_START_RUN = StoppingRule(1e-4, 50)
# A warm start on a sample saves time only if the next sample has over this many times its rows.
WARM_START_MIN_RATIO = 3
# A small dataset is cheap, so it converges to its printed digits, unless that is very slow.
FINAL_RUN = StoppingRule(1e-11, 150)
SMALL_DATASET_CELLS, LARGE_DATASET_TOLERANCE = 12_000, 3e-7
SLOW_CONVERGENCE_TOLERANCE = 1e-6
# Starts and numbers of components are compared when the log-likelihood to come is below this for
# each parameter of a component. A score's penalty for each component grows with their number too.
TOLERANCE_PER_PARAMETER = 0.01
# The default for the largest change in a parameter, with `--stop-on parameters`.
PARAMETER_TOLERANCE = 1e-6
# An accelerated iteration does about the work of this many plain ones.
PLAIN_ITERATIONS_PER_ACCELERATED = 10
# A spurious cluster of rows seldom gains this much log-likelihood per parameter.
SIGNIFICANT_GAIN_PER_PARAMETER = 2.0
# Two needless components cost more than this. On real sparse counts, a score that had fallen by
# less sometimes recovered.
MIN_DECISIVE_MARGINS, DECISIVE_MARGINS_PER_PARAMETER = 3, 1 / 3
# A variant that is not the best leaves a sweep after this many fits with no improvement.
# One counts twice if it loses this much BIC per parameter of a component, about half their cost.
MAX_STALLED_COUNT, DECISIVE_DEFICIT_PER_PARAMETER = 2, 3
# With a larger weight, the noise component would be a broad group.
MAX_NOISE_WEIGHT = 0.2

UNSUPPORTED_GROUP = create_diagnostic("thin-group").with_remedy(
    "select-group-count", group_count=None
)


@dataclass(frozen=True)
class StartSchedule:
    """Every start takes a short run; the best few then run until they have nearly converged."""

    n_long_runs: int = 3
    short_run: StoppingRule = SHORT_RUN
    long_run: StoppingRule = LONG_RUN
    final_tolerance_per_parameter: float = 0  # of the selected fit, unless the dataset is small
    ends_sweep_early: bool = False  # see `Fitter.decisive_margins`


DEFAULT_SCHEDULE = StartSchedule()


@dataclass(frozen=True, eq=False)
class MixtureFit:
    mixture: Mixture
    log_likelihood: float = 0.0  # 0 before the first iteration
    steps: tuple[Step, ...] = ()
    converged: bool = False
    is_supported: bool = True  # every component has enough rows
    needs_more_rows: bool = False  # the sample suggests a rare component, but cannot prove it
    variant: int = 0  # the index of the setup's template from which it was initialized
    em_run: EMRun[Mixture] | None = None  # that reached `mixture`, and can be resumed
    sample_fraction: float = 1.0  # of the training rows, on which `log_likelihood` was computed
    # In a sweep: the variant's best score so far, and the number of fits since the one that had it.
    best_variant_score: float = np.inf
    stalled_count: int = 0

    def was_fitted_on(self, sample: Sample) -> bool:
        return self.em_run is not None and self.em_run.blocks is sample.blocks

    def to_candidate(self, score: float | None) -> Candidate:
        objective = self.log_likelihood / self.sample_fraction
        return Candidate(self.mixture.n_components, score, self.steps, objective, self.converged)


type FitRun = Generator[Step, None, MixtureFit]
# The fit of each of a setup's variants that is still in the sweep, the best first.
type VariantFits = tuple[MixtureFit, ...]
# A stack's iterate, and one start's index in the stack.
type _StackEntry = tuple[Iterate[Mixture], int]


class MixtureFitter(Fitter[VariantFits]):
    """Fits are scored on the initialization sample, unless it came from `with_more_rows`."""

    def __init__(
        self,
        setup: MixtureSetup,
        dataset: Dataset,
        settings: Settings,
        schedule: StartSchedule = DEFAULT_SCHEDULE,
    ) -> None:
        self.setup, self.dataset, self.settings = setup, dataset, settings
        self.samples = SampleCache(setup, dataset, settings.seed)
        self._scoring_size = self.samples.init_sample_size
        self._max_components = dataset.check_group_count(None, MIN_COMPONENT_ROWS)
        self._initializer = MixtureInitializer(setup, self.samples, settings)
        self._schedule, self._uses_plain_em = schedule, settings.em_update == "textbook"
        self._n_parameters = setup.templates[0].count_component_parameters()  # per component
        if schedule.ends_sweep_early:
            self.decisive_margins = max(
                MIN_DECISIVE_MARGINS, DECISIVE_MARGINS_PER_PARAMETER * self._n_parameters
            )
        self._initial_fits: dict[tuple[int, int], MixtureFit] = {}  # by variant and n_components

    @property
    def criterion(self) -> Criterion:
        return self.setup.criterion

    @property
    def scoring_sample(self) -> Sample:
        return self.samples.get_sample(self._scoring_size)

    @property
    def _full_sample(self) -> Sample:
        return self.samples.get_sample(self.samples.row_count)

    @property
    def _has_larger_sample(self) -> bool:
        return self._scoring_size > self.samples.init_sample_size

    @property
    def _has_user_rule(self) -> bool:
        tests_parameters = self.settings.convergence_criterion == "parameters"
        return bool(self.settings.tolerance) or tests_parameters or self._uses_plain_em

    @property
    def _dtype(self) -> FloatType:
        """Single precision, if its error in a mean is far below LARGE_DATASET_TOLERANCE."""
        return np.float64 if self.samples.is_small or self._has_user_rule else np.float32

    def with_more_rows(self) -> Self | None:
        """Score on the scoring sample or, after that, on all rows. The caches are shared."""
        row_count, scoring_size = self.samples.row_count, self.samples.scoring_sample_size
        if self._scoring_size == row_count:
            return None
        # With one number of components there is no comparison, and a sample is only a warm start.
        ratio = 1 if self.settings.group_count is None else WARM_START_MIN_RATIO
        uses_all_rows = self._has_larger_sample or row_count <= ratio * scoring_size
        fitter = copy(self)
        # More rows resolve groups that converge slowly.
        fitter._schedule = replace(self._schedule, long_run=LONG_RUN)
        fitter._scoring_size = row_count if uses_all_rows else scoring_size
        return fitter

    def fit(
        self, n_components: int, previous_trial: Trial[VariantFits] | None
    ) -> TrialRun[VariantFits]:
        if n_components > self._max_components:
            return Trial(Candidate(n_components), (), is_eligible=False)
        smaller_fits = {fit.variant: fit for fit in previous_trial.state} if previous_trial else {}
        scores = {}
        for variant in sorted(smaller_fits) or range(len(self.setup.templates)):
            smaller_fit = smaller_fits.get(variant)
            fit = yield from self._fit_variant(variant, n_components, smaller_fit)
            score = self.compute_score(fit)
            scores[self._update_variant_history(fit, score, smaller_fit)] = score
        best_fit = min(scores, key=lambda fit: (not fit.is_supported, scores[fit]))
        other_fits = (
            fit for fit in scores if fit is not best_fit and fit.stalled_count < MAX_STALLED_COUNT
        )
        is_eligible = best_fit.is_supported or self.settings.group_count is not None
        return Trial(
            best_fit.to_candidate(scores[best_fit]) if is_eligible else Candidate(n_components),
            (best_fit, *other_fits),
            diagnostics=() if best_fit.is_supported else (UNSUPPORTED_GROUP,),
            is_eligible=is_eligible,
            needs_more_rows=any(fit.needs_more_rows for fit in scores),
        )

    def finalize(self, trial: Trial[VariantFits]) -> TrialRun[VariantFits]:
        fit = yield from self.fit_all_rows(trial.state[0])
        return replace(
            trial,
            candidate=fit.to_candidate(trial.candidate.score),
            state=(fit,),
            diagnostics=() if fit.is_supported else (UNSUPPORTED_GROUP,),
        )

    def get_encoded_rows(self) -> EncodedRows | None:
        sample = self._full_sample
        is_in_dataset_order = sample.values is self.dataset.values
        return EncodedRows(self.setup.space, sample.blocks) if is_in_dataset_order else None

    def compute_score(self, fit: MixtureFit) -> float:
        """Return the setup's criterion on the scoring sample. Lower is better."""
        return self.setup.compute_score(fit.mixture, self.scoring_sample.blocks, fit.log_likelihood)

    def fit_scoring_sample(self, fit: MixtureFit) -> FitRun:
        """Continue `fit` on the scoring sample, with a noise component if that scores better."""
        if self._has_larger_sample:
            fit = yield from self.converge_fit(fit)
        return (yield from self._try_noise_component(fit))

    def converge_fit(self, fit: MixtureFit) -> FitRun:
        """Continue `fit` on the scoring sample until it has nearly converged."""
        sample = self.scoring_sample
        fit = yield from self._resume_em(fit, sample, self._get_long_rule())
        return replace(fit, is_supported=bool(sample.get_support_mask(fit.mixture).all()))

    def try_rare_component(self, fit: MixtureFit) -> FitRun:
        """Add a component at a cluster of the worst-fitted rows, if that improves the score."""
        sample, extended_fits = self.scoring_sample, []
        starts = self._initializer.create_rare_component_starts(fit.variant, fit.mixture, sample)
        for start in starts:
            initial_fit = MixtureFit(start, variant=fit.variant)
            extended_fit = yield from self._resume_em(initial_fit, sample, SHORT_RUN)
            if sample.get_support_mask(extended_fit.mixture)[-1]:
                extended_fits.append((yield from self._try_noise_component(extended_fit)))
        best_fit = min([fit, *extended_fits], key=self.compute_score)
        if best_fit is not fit:
            return (yield from self.fit_scoring_sample(best_fit))
        gains = [other_fit.log_likelihood - fit.log_likelihood for other_fit in extended_fits]
        n_parameters = fit.mixture.count_component_parameters() / fit.mixture.n_components
        is_significant = max(gains, default=0) > SIGNIFICANT_GAIN_PER_PARAMETER * n_parameters
        return replace(fit, needs_more_rows=fit.needs_more_rows or is_significant)

    def fit_from_responsibilities(self, responsibilities: FloatArray) -> FitRun:
        """Take a short run of the last variant, from K × N values for the initialization sample."""
        variant, sample = len(self.setup.templates) - 1, self.samples.init_sample
        stack = self._initializer.create_from_responsibilities(
            variant, responsibilities[None], sample
        )
        fit = yield from self._resume_em(MixtureFit(stack[0], variant=variant), sample, SHORT_RUN)
        return (yield from self._try_noise_component(fit))

    def fit_all_rows(self, fit: MixtureFit) -> FitRun:
        """Continue `fit` on all rows until it converges."""
        user_tolerance, max_iter = self.settings.tolerance, self.settings.max_iter
        sample = self._full_sample
        tests_parameters = self.settings.convergence_criterion == "parameters"
        is_small = self.samples.is_small and sample.values.size < SMALL_DATASET_CELLS
        final_tolerance = self._schedule.final_tolerance_per_parameter
        min_tolerance = final_tolerance * self._n_parameters / sample.size
        gain_tolerance = (
            FINAL_RUN.tolerance if is_small else max(LARGE_DATASET_TOLERANCE, min_tolerance)
        )
        tolerance = user_tolerance or (PARAMETER_TOLERANCE if tests_parameters else gain_tolerance)
        if self._has_user_rule or max_iter <= FINAL_RUN.max_iter:
            rule = StoppingRule(tolerance, max_iter, self._uses_plain_em, tests_parameters)
            return (yield from self._resume_em(fit, sample, rule))
        fit = yield from self._resume_em(fit, sample, replace(FINAL_RUN, tolerance=tolerance))
        if fit.converged:
            return fit
        rule = StoppingRule(
            max(SLOW_CONVERGENCE_TOLERANCE, tolerance), max_iter - FINAL_RUN.max_iter
        )
        return (yield from self._resume_em(fit, sample, rule))

    def _fit_variant(
        self, variant: int, n_components: int, smaller_fit: MixtureFit | None
    ) -> FitRun:
        """Return the best of several starts, some from `smaller_fit`, with one component fewer."""
        if (variant, n_components) not in self._initial_fits:
            rng = np.random.default_rng([self.settings.seed, n_components])
            smaller_mixture = smaller_fit.mixture if smaller_fit else None
            starts = self._initializer.create_starts(variant, n_components, smaller_mixture, rng)
            fit = yield from self._select_best_initialization(starts)
            if not fit.is_supported:
                starts = self._initializer.create_reseeded_starts(variant, fit.mixture, rng)
                retry_fit = yield from self._select_best_initialization(starts)
                if retry_fit.is_supported:
                    fit = replace(retry_fit, steps=fit.steps + retry_fit.steps)
            self._initial_fits[variant, n_components] = replace(fit, variant=variant)
        fit = self._initial_fits[variant, n_components]
        if fit.was_fitted_on(self.scoring_sample):
            fit = yield from self._try_noise_component(fit)
        else:
            fit = yield from self.fit_scoring_sample(fit)
        has_noise_component = (smaller_fit or fit).mixture.has_noise_component
        if self._has_larger_sample and n_components > 1 and has_noise_component:
            return (yield from self._compare_with_rare_component(fit, smaller_fit))
        return fit

    def _update_variant_history(
        self, fit: MixtureFit, score: float, smaller_fit: MixtureFit | None
    ) -> MixtureFit:
        previous_fit = smaller_fit or MixtureFit(fit.mixture)
        deficit = score - previous_fit.best_variant_score
        if fit.is_supported and deficit < 0:
            return replace(fit, best_variant_score=score, stalled_count=0)
        n_parameters = self.setup.templates[fit.variant].count_component_parameters()
        is_decisive = deficit > DECISIVE_DEFICIT_PER_PARAMETER * n_parameters
        return replace(
            fit,
            best_variant_score=previous_fit.best_variant_score,
            stalled_count=previous_fit.stalled_count + 1 + is_decisive,
        )

    def _compare_with_rare_component(
        self, fit: MixtureFit, smaller_fit: MixtureFit | None
    ) -> FitRun:
        """Try a rare last component, which the initialization sample may have fitted as noise."""
        n_components = fit.mixture.n_components
        if smaller_fit is None:
            extended_fit = yield from self.try_rare_component(fit)
            if extended_fit.mixture.n_components == n_components:
                return extended_fit
            smaller_fit = yield from self._fit_variant(fit.variant, n_components - 1, None)
        extended_fit = yield from self.try_rare_component(smaller_fit)
        if extended_fit.mixture.n_components > smaller_fit.mixture.n_components:
            fits = fit, extended_fit
            fit = min(fits, key=lambda fit: (not fit.is_supported, self.compute_score(fit)))
        needs_more_rows = smaller_fit.needs_more_rows or extended_fit.needs_more_rows
        return replace(fit, needs_more_rows=needs_more_rows)

    def _select_best_initialization(self, stack: Mixture) -> FitRun:
        """Return the best start of `stack`, preferring those whose components are all supported."""
        n_starts, size, schedule = len(stack.weights), self.samples.init_sample_size, self._schedule
        last_rule, n_long_runs = schedule.long_run, schedule.n_long_runs
        if n_starts == 1 and self._scoring_size > WARM_START_MIN_RATIO * size:
            last_rule = WARM_START_RUN
        elif n_starts == 1:
            size = self._scoring_size
        sample = self.samples.get_sample(size)
        stages = [(schedule.short_run, n_long_runs)] if n_starts > n_long_runs else []
        run = EMRun.from_stack(stack, sample.blocks, self._dtype)
        multi_start = MultiStart[_StackEntry](n_starts, _get_loss)
        initial_iterates = [run.iterate]
        for rule, n_kept in [*stages, (last_rule, 1)]:
            start_indices = list(multi_start.paths)
            iterates = chain(initial_iterates, run.iterate_em(self._adapt_rule(rule, sample)))
            for best_entry in multi_start.run(_split_stack(iterates, start_indices)):
                yield self._create_step(*best_entry, sample)
            last_iterate, converged = run.iterate, run.converged
            is_supported = sample.get_support_mask(last_iterate.mixture).min(axis=-1)
            ranking = np.lexsort((-last_iterate.objective, ~is_supported))[:n_kept]
            multi_start.keep_starts(start_indices[index] for index in ranking)
            run, initial_iterates = run.with_starts(ranking), []
        if n_starts > 1:  # the best start may have converged, leaving rounding errors as history
            run = replace(run, history=None)
        fit = MixtureFit(
            stack,
            converged=converged,
            is_supported=bool(is_supported[ranking[0]]),
        )
        steps = [self._create_step(*entry, sample) for entry in multi_start.best_path]
        return _update_fit(fit, run, steps, sample, self.samples.row_count)

    def _resume_em(self, fit: MixtureFit, sample: Sample, rule: StoppingRule) -> FitRun:
        blocks, steps = sample.blocks, list(fit.steps)
        if fit.em_run:
            run = fit.em_run.with_blocks(blocks)
        else:
            run = EMRun.from_stack(fit.mixture.to_stack(), blocks, self._dtype)
        initial_iterates = [] if fit.was_fitted_on(sample) else [run.iterate]
        for iterate in chain(initial_iterates, run.iterate_em(rule)):
            steps.append(self._create_step(iterate, 0, sample))
            yield steps[-1]
        return _update_fit(
            replace(fit, converged=run.converged), run, steps, sample, self.samples.row_count
        )

    def _get_long_rule(self) -> StoppingRule:
        return self._adapt_rule(self._schedule.long_run, self.scoring_sample)

    def _adapt_rule(self, rule: StoppingRule, sample: Sample) -> StoppingRule:
        """Return `rule` adjusted to the model, and the `em_update` and `max_iter` settings."""
        if self._uses_plain_em:  # it tests the last gain, which is far below the remaining one
            max_iter = min(rule.max_iter * PLAIN_ITERATIONS_PER_ACCELERATED, self.settings.max_iter)
            return StoppingRule(rule.tolerance, max_iter, use_plain_em=True)
        tolerance = max(rule.tolerance, TOLERANCE_PER_PARAMETER * self._n_parameters / sample.size)
        return StoppingRule(tolerance, min(rule.max_iter, self.settings.max_iter))

    def _try_noise_component(self, fit: MixtureFit) -> FitRun:
        """Add a fixed, broad component if that improves the score."""
        if not self.setup.allows_noise_component or fit.mixture.has_noise_component:
            return fit
        sample, half_noise_mixture = self.scoring_sample, fit.mixture.with_noise_component(0.5)

        def compute_log_odds(block: Block) -> FloatArray:
            log_joint, _ = half_noise_mixture.run_e_step(block)
            log_odds = log_joint[-1] - normalize_log_joint(log_joint[:-1], np.float32)
            return log_odds.clip(MIN_FLOAT32_EXPONENT, -MIN_FLOAT32_EXPONENT).astype(np.float32)

        log_odds = np.concatenate(half_noise_mixture.map_blocks(compute_log_odds, sample.blocks))
        excess_odds = np.exp(log_odds) - 1
        row_weights = take_weights(
            sample.weights, np.concatenate([block.row_indices for block in sample.blocks])
        )
        # An upper bound of every gain below.
        if MAX_NOISE_WEIGHT * apply_weights(excess_odds, row_weights).sum() < 1:
            return fit
        weights = np.geomspace(1 / sample.size, MAX_NOISE_WEIGHT, 6, dtype=np.float32)
        gains = apply_weights(np.log1p(weights[:, None] * excess_odds), row_weights).sum(axis=1)
        if gains.max() < 1:  # too little log-likelihood to justify a refit
            return fit
        noise_mixture = fit.mixture.with_noise_component(float(weights[gains.argmax()]))
        start = replace(fit, mixture=noise_mixture, em_run=None)
        noise_fit = yield from self._resume_em(start, sample, self._get_long_rule())
        is_supported = bool(sample.get_support_mask(noise_fit.mixture).all())
        if (
            self.compute_score(noise_fit) < self.compute_score(fit)
            and noise_fit.mixture.weights[-1] < MAX_NOISE_WEIGHT
            and (is_supported or not fit.is_supported)
        ):
            return replace(noise_fit, is_supported=is_supported)
        return fit

    def _create_step(self, iterate: Iterate[Mixture], start_index: int, sample: Sample) -> Step:
        mixture = iterate.mixture[start_index]
        groups = (*range(1, mixture.n_components + 1), *[NO_GROUP] * mixture.has_noise_component)
        model = Model(self.setup.method, self.dataset.parts, self.setup.space, mixture, groups)
        sample_objective = float(iterate.objective[start_index]) + sample.log_jacobian
        objective = sample_objective * self.samples.row_count / sample.size
        return Step(model, mixture.n_components, "log_likelihood", objective, sample.size)


def _get_loss(entry: _StackEntry) -> float:
    iterate, index = entry
    return -iterate.objective[index]


def _split_stack(
    iterates: Iterator[Iterate[Mixture]], start_indices: list[int]
) -> Iterator[dict[int, _StackEntry]]:
    """Yield each stacked iterate as a MultiStart update, without its sufficient statistics."""
    for iterate in iterates:
        parameters = replace(iterate, statistics=())
        yield {start_index: (parameters, index) for index, start_index in enumerate(start_indices)}


def _update_fit(
    fit: MixtureFit, run: EMRun[Mixture], steps: list[Step], sample: Sample, row_count: int
) -> MixtureFit:
    mixture = steps[-1].model.components
    assert isinstance(mixture, Mixture)
    log_likelihood = float(run.iterate.log_likelihood[0]) + sample.log_jacobian
    return replace(
        fit,
        mixture=mixture,
        log_likelihood=log_likelihood,
        steps=tuple(steps),
        em_run=run,
        sample_fraction=sample.size / row_count,
    )
