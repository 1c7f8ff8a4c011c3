"""Fitting a Box–Cox mixture: EM in each geometry, from one spectral partition of the rows."""

__lazy_modules__ = ["scipy.special"]

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations

import numpy as np
from scipy.special import softmax

from engine.clustering.box_cox_sample import LOG_GEOMETRY, BoxCoxSample, Geometry
from engine.clustering.density_valleys import DensityValley
from engine.clustering.events import Candidate, Criterion, EncodedRows, Step
from engine.clustering.fitter import Fitter, SplitEvidence, Trial, TrialRun
from engine.clustering.mixture_fitter import UNSUPPORTED_GROUP
from engine.clustering.mixture_setup import BIC_CLOSE_MARGIN, compute_bic
from engine.clustering.samples import MIN_COMPONENT_ROWS, count_supporting_rows
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import attach_weights, generate_slices, sum_block_weights, take_rows
from engine.core.diagnostics import create_diagnostic
from engine.core.sample_weights import apply_weights
from engine.core.settings import Settings
from engine.models.box_cox import MIN_ROWS_PER_AXIS
from engine.models.coordinates import PointBlock
from engine.models.em import EMRun, Iterate, StoppingRule
from engine.models.mixture import normalize_log_joint
from engine.models.model import NO_GROUP, FeatureSpace, Model
from engine.models.tied_gaussian import TiedGaussianMixture, compute_outlier_threshold
from engine.preprocessing.dataset import Dataset

# EM only refines the partition. With a tolerance of 0.001 it was no more accurate, and less stable.
STOPPING_RULE = StoppingRule(0.01, 40, use_plain_em=True)
# Groups are a continuum if the density between them stays above this fraction of their peaks.
CONTINUUM_VALLEY_RATIO = 0.85
# A valley below this fraction separates groups even if one log-normal has the best BIC.
DEEP_VALLEY_RATIO = 0.35
# For coarse rows: the continuum's fraction, and the one above which a split is in doubt whatever
# the BIC. Single clusters of synthetic allocations and ranks were split at valleys from 0.54 up,
# mostly over 0.8.
COARSE_CONTINUUM_RATIO, COARSE_DOUBTFUL_RATIO = 0.8, 0.5
# One log-normal must lead in BIC by this, divided by the number of rows. On real tables of under
# 200 rows, BIC often preferred one group where the split matched the known classes.
ONE_GROUP_EVIDENCE = 6000
# A fit that scores this much lower than another has 1/e of its weight in the calibration.
SCORE_SCALE = 0.03
# At a temperature of 1, rows of overlapping synthetic groups that were given 90% were right 81% of
# the time, so the lowest is √2.
TEMPERATURES = 2 ** np.arange(0.5, 12.1, 0.5)
TEMPERATURE_BATCH_SIZE = 6
# The lowest temperature whose mean Brier score is within this of the best is used.
BRIER_TOLERANCE = 1e-4

COARSE_ROWS = create_diagnostic("coarse-rows")


@dataclass(frozen=True, eq=False)
class GeometryFit:
    geometry: Geometry
    iterates: tuple[Iterate[TiedGaussianMixture], ...]  # stacks, with a start for each geometry
    stack_index: int
    labels: IntArray  # from 0, for the sample's rows
    score: float
    min_group_size: int  # in effective distinct rows

    @cached_property
    def mixture(self) -> TiedGaussianMixture:
        return self.iterates[-1].mixture[self.stack_index]

    @property
    def log_likelihood(self) -> float:
        return float(self.iterates[-1].log_likelihood[self.stack_index])

    @property
    def is_supported(self) -> bool:
        return self.min_group_size >= MIN_COMPONENT_ROWS or not self.labels.any()


# The fit in each geometry, the best first.
type GeometryFits = tuple[GeometryFit, ...]


class BoxCoxFitter(Fitter[GeometryFits]):
    decisive_margins = 3  # this changed the selected groups of none of 76 real tables

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        self.dataset, self.settings = dataset, settings
        self._max_components = dataset.check_group_count(settings.group_count, MIN_COMPONENT_ROWS)
        max_clusters = max(settings.max_group_count, settings.group_count or 1)
        self.sample = BoxCoxSample(dataset, settings.seed, max_clusters)
        self._encoded_rows: EncodedRows | None = None
        self._fits: dict[int, GeometryFits] = {}  # by n_components

    @property
    def criterion(self) -> Criterion:
        return "modularity"

    def fit(
        self, n_components: int, previous_trial: Trial[GeometryFits] | None
    ) -> TrialRun[GeometryFits]:
        if n_components > self._max_components:
            return Trial(Candidate(n_components), (), is_eligible=False)
        if n_components not in self._fits:
            self._fits[n_components] = self._fit_geometries(n_components)
        fits = self._fits[n_components]
        candidate = self.create_candidate(fits[0], fits)
        yield from candidate.steps
        if fits[0].is_supported:
            return Trial(candidate, fits)
        if self.settings.group_count is None:
            return Trial(Candidate(n_components), (), is_eligible=False)
        return Trial(candidate, fits, (UNSUPPORTED_GROUP,))

    def finalize(self, trial: Trial[GeometryFits]) -> TrialRun[GeometryFits]:
        """Continue on all training rows, if the sample lacks some."""
        if self.sample.is_coarse:
            trial = replace(trial, diagnostics=(*trial.diagnostics, COARSE_ROWS))
        candidate, training_rows = trial.candidate, self.dataset.training_rows
        if self.sample.size == len(training_rows):
            return trial
        space, mixture, steps = (
            candidate.model.space,
            candidate.model.components,
            [*candidate.steps],
        )
        assert isinstance(mixture, TiedGaussianMixture)
        if len(training_rows) == len(self.dataset.values):
            blocks = candidate.model.encode(self.dataset.values)
            self._encoded_rows = EncodedRows(space, blocks)
            blocks = attach_weights(blocks, self.dataset.fit_weights)
        else:
            blocks = candidate.model.encode(take_rows(self.dataset.values, training_rows))
            blocks = attach_weights(blocks, self.dataset.take_fit_weights(training_rows))
        run = EMRun.from_stack(mixture.to_stack(), blocks)
        for iterate in chain([run.iterate], run.iterate_em(STOPPING_RULE)):
            steps.append(self._create_step(space, iterate, 0, len(training_rows)))
            yield steps[-1]
        log_likelihood = float(run.iterate.log_likelihood[0])
        candidate = replace(candidate, steps=tuple(steps), final_objective=log_likelihood)
        return replace(trial, candidate=candidate)

    def get_encoded_rows(self) -> EncodedRows | None:
        return self._encoded_rows

    def assess_split(
        self, best_trial: Trial[GeometryFits], trials: Sequence[Trial[GeometryFits]]
    ) -> SplitEvidence:
        """Find no evidence in a continuum, or in one log-normal whose valleys are due to chance."""
        valley_ratio = _compute_deepest_valley(best_trial.state[0])
        if not DEEP_VALLEY_RATIO < valley_ratio < get_continuum_ratio(self.sample.is_coarse):
            return "clear" if valley_ratio <= DEEP_VALLEY_RATIO else "none"
        geometry = self.sample.geometries[LOG_GEOMETRY]
        bics = [
            compute_bic(fit.mixture, [geometry.block], fit.log_likelihood)
            for trial in trials
            for fit in trial.state
            if fit.geometry is geometry
        ]
        if (one_group_margin := min(bics[1:]) - bics[0]) < -BIC_CLOSE_MARGIN:
            # On coarse rows, BIC rewards a component for each level, so it is no evidence.
            is_doubtful = self.sample.is_coarse and valley_ratio > COARSE_DOUBTFUL_RATIO
            return "inconclusive" if is_doubtful else "clear"
        # Not the effective size, with which uneven weights divided one cluster into several.
        min_margin = ONE_GROUP_EVIDENCE / self.sample.size
        return "none" if one_group_margin > min_margin else "inconclusive"

    def create_candidate(self, fit: GeometryFit, rival_fits: Sequence[GeometryFit]) -> Candidate:
        """Return `fit` with its outliers set aside, and its probabilities calibrated."""
        space, block, size = fit.geometry.space, fit.geometry.block, self.sample.size
        mixture = replace(fit.mixture, temperature=_calibrate_temperature(fit, rival_fits))
        last = EMRun.from_stack(_add_noise_component(mixture, block).to_stack(), [block])
        entries = [
            *((iterate, fit.stack_index) for iterate in fit.iterates[:-1]),
            (last.iterate, 0),
        ]
        steps = tuple(self._create_step(space, *entry, size) for entry in entries)
        log_likelihood = float(last.iterate.log_likelihood[0])
        log_likelihood *= len(self.dataset.training_rows) / size
        return Candidate(mixture.n_components, fit.score, steps, log_likelihood)

    def _fit_geometries(self, n_components: int) -> GeometryFits:
        memberships = self.sample.graph.partition_rows(n_components)
        block = self.sample.stacked_block
        run = EMRun.from_stack(TiedGaussianMixture.from_labels(block, memberships), [block])
        iterates = (run.iterate, *run.iterate_em(STOPPING_RULE))
        # The stack runs until its slowest geometry converges. Each other one ends where it did.
        gains = np.diff([iterate.objective for iterate in iterates], axis=0)
        is_last = gains < STOPPING_RULE.tolerance * sum_block_weights([block])
        is_last[-1] = True
        last_indices = is_last.argmax(axis=0) + 1
        labelings, min_sizes = self._find_supported_iterates(iterates, last_indices)
        stack_indices = range(len(last_indices)) if n_components > 1 else [LOG_GEOMETRY]
        scores = self.sample.score_labelings([labelings[index] for index in stack_indices])
        fits = [
            GeometryFit(
                self.sample.geometries[index],
                iterates[: last_indices[index] + 1],
                index,
                labelings[index],
                score,
                int(min_sizes[index]),
            )
            for index, score in zip(stack_indices, scores, strict=True)
        ]
        fits.sort(key=lambda fit: (-min(fit.min_group_size, MIN_COMPONENT_ROWS), -fit.score))
        return tuple(fits)

    def _find_supported_iterates(
        self, iterates: Sequence[Iterate[TiedGaussianMixture]], last_indices: IntArray
    ) -> tuple[IntArray, FloatArray]:
        """Lower each geometry's entry in `last_indices` until its iterate has no group too small.

        Return the labels of those iterates, and the sizes of their smallest groups.
        """
        sample, clusters = self.sample, np.arange(iterates[0].mixture.n_components)[:, None]
        while True:
            stack = TiedGaussianMixture.from_starts(
                [iterates[last].mixture[index] for index, last in enumerate(last_indices)]
            )
            labelings = stack.compute_labels(sample.stacked_block.points)
            is_member = labelings[:, None] == clusters
            min_sizes = count_supporting_rows(is_member, sample.is_distinct, sample.weights).min(-1)
            if not (is_too_late := (min_sizes < MIN_COMPONENT_ROWS) & (last_indices > 0)).any():
                return labelings, min_sizes
            last_indices -= is_too_late

    def _create_step(
        self,
        space: FeatureSpace,
        iterate: Iterate[TiedGaussianMixture],
        stack_index: int,
        sample_size: int,
    ) -> Step:
        mixture = iterate.mixture[stack_index]
        groups = (*range(1, mixture.n_components + 1), *[NO_GROUP] * mixture.has_noise_component)
        model = Model(self.settings.method, self.dataset.parts, space, mixture, groups)
        scale = len(self.dataset.training_rows) / sample_size
        objective = float(iterate.objective[stack_index]) * scale
        return Step(model, mixture.n_components, "log_likelihood", objective, sample_size)


def get_continuum_ratio(is_coarse: bool) -> float:
    return COARSE_CONTINUUM_RATIO if is_coarse else CONTINUUM_VALLEY_RATIO


def has_deep_valley(trial: Trial[GeometryFits]) -> bool:
    return _compute_deepest_valley(trial.state[0]) <= DEEP_VALLEY_RATIO


def _compute_deepest_valley(fit: GeometryFit) -> float:
    """Return the lowest valley ratio that a path between any two groups has to cross."""
    n_groups = fit.mixture.n_components
    # With few rows per axis, a discriminant separates any two groups.
    n_axes = max(2, len(fit.labels) // (MIN_ROWS_PER_AXIS * n_groups))
    points = fit.geometry.valley_points[:, :n_axes]
    memberships, ratios = np.equal.outer(np.arange(n_groups), fit.labels) * 1.0, np.eye(n_groups)
    memberships = apply_weights(memberships, fit.geometry.block.sample_weights)
    for i, j in combinations(range(n_groups), 2):
        valley = DensityValley.from_groups(points, memberships[i], memberships[j])
        ratios[i, j] = ratios[j, i] = valley.valley_ratio
    for k in range(n_groups):  # Floyd–Warshall, for the widest path
        path_ratios: FloatArray = np.minimum.outer(ratios[k], ratios[k])
        ratios = np.maximum(ratios, path_ratios)
    return float(ratios.min())


def _add_noise_component(mixture: TiedGaussianMixture, block: PointBlock) -> TiedGaussianMixture:
    """Return `mixture` with a component for the rows of `block` that are outliers, if any."""
    squared_distances = mixture.compute_squared_distances(block.points).min(axis=0)
    threshold = compute_outlier_threshold(squared_distances)
    weight = float(np.average(squared_distances > threshold, weights=block.sample_weights))
    return mixture.with_outliers(threshold, weight) if weight else mixture


def _calibrate_temperature(fit: GeometryFit, rival_fits: Sequence[GeometryFit]) -> float:
    """Return the temperature at which `fit` best predicts the groups of the similarly good fits."""
    scores = np.array([rival.score for rival in rival_fits])
    weights = softmax(-np.abs(scores - fit.score) / SCORE_SCALE)
    # Every fit starts from the same partition, so their labels correspond.
    clusters = np.arange(fit.mixture.n_components)[:, None]
    targets = np.tensordot(weights, [rival.labels == clusters for rival in rival_fits], 1)
    if targets[fit.labels, np.arange(len(fit.labels))].mean() > 1 - BRIER_TOLERANCE:
        return float(TEMPERATURES[0])
    log_joint, errors = fit.mixture.run_e_step(fit.geometry.block)[0], np.empty(0)
    for batch in generate_slices(len(TEMPERATURES), TEMPERATURE_BATCH_SIZE):
        residuals = log_joint / TEMPERATURES[batch, None, None]
        normalize_log_joint(residuals)
        residuals -= targets
        errors = np.append(errors, np.vecdot(residuals, residuals).sum(axis=1) / len(fit.labels))
        if errors[-1] > errors.min() + BRIER_TOLERANCE:  # past the minimum
            break
    return float(TEMPERATURES[np.argmax(errors < errors.min() + BRIER_TOLERANCE)])
