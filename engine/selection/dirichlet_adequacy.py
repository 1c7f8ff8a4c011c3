"""Whether the Dirichlet family, for shares or for counts, describes a dataset."""

from collections.abc import Generator, Sequence
from typing import Literal

import numpy as np

from engine.clustering.box_cox_fitter import BoxCoxFitter, GeometryFits, has_deep_valley
from engine.clustering.events import Candidate, SearchResult, Step
from engine.clustering.fitter import Trial
from engine.clustering.methods import gaussian
from engine.clustering.mixture_fitter import FitRun, MixtureFit, MixtureFitter
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.arrays import FloatArray
from engine.core.row_operations import compute_column_means, normalize_rows
from engine.models.dirichlet import DirichletMixture
from engine.preprocessing.dataset import Dataset
from engine.selection.goodness_of_fit import GROSS_MISFIT_EXCESS, check_model
from engine.selection.sweep import ComponentSweep, sweep_components

type MixtureSweep = ComponentSweep[MixtureFitter]
type FailedCheck = Literal["absence", "fit", "correlation", "levels"]

# A first fit, from the Box–Cox groups, is tested on this many rows. A gross misfit is not swept.
SCREENING_SAMPLE_SIZE = 300
# A borderline misfit is swept if the check of correlation can still catch components that tile one
# cluster. At GROSS_MISFIT_EXCESS, the seed decided the model of the iris table.
LENIENT_EXCESS = 0.15
# Without that check, a fit with more groups than the Box–Cox mixture must be under this. Count
# mixtures that tiled synthetic correlated groups had an excess of 0.04 to 0.06.
STRICT_EXCESS = 0.03
# The Dirichlet takes an absent part as no evidence, which is wrong if it has this mean share where
# present. Synthetic tables set it: parts of 6% were not to separate groups, and those of 30% were.
MAX_IGNORABLE_SHARE = 0.15
# Counts are sparse if more than this fraction of their cells are zero.
SPARSE_ZERO_FRACTION = 0.5
# Beyond this many parts, a full covariance for each component is too slow to serve as a check.
MAX_CORRELATION_CHECK_PARTS = 30


def fit_from_candidate(fitter: MixtureFitter, candidate: Candidate) -> FitRun:
    """Take a short run of EM from the groups that `candidate`, of another method, predicts."""
    probabilities = candidate.model.predict(fitter.samples.init_sample.values).probabilities
    return (yield from fitter.fit_from_responsibilities(probabilities.T))


def sweep_if_adequate(
    fitter: MixtureFitter, first_fit: MixtureFit, box_cox_sweep: ComponentSweep[BoxCoxFitter]
) -> Generator[Step | SearchResult, None, MixtureSweep | FailedCheck]:
    """Return the sweep of `fitter`, or the check by which its family does not describe the rows.

    `first_fit` has the groups of the best split in `box_cox_sweep`.
    """
    dataset, seed, model = fitter.dataset, fitter.settings.seed, first_fit.steps[-1].model
    values = fitter.samples.init_sample.values
    if isinstance(model.components, DirichletMixture):
        if _ignores_large_absence(model.components, values):
            return "absence"
    elif (values == 0).mean() > SPARSE_ZERO_FRACTION and not has_deep_valley(
        box_cox_sweep.best_split
    ):
        # Sampling noise blurs the gaps that the graph looks for, and only this model allows for it.
        return (yield from sweep_components(fitter, yields_searches=False))
    checks_correlation = _can_check_correlation(fitter)
    screening = check_model(
        model,
        dataset,
        seed,
        sample_size=SCREENING_SAMPLE_SIZE,
        n_simulations=2,
        gross_excess=LENIENT_EXCESS if checks_correlation else GROSS_MISFIT_EXCESS,
    )
    if screening.is_gross_misfit:
        return "fit"
    sweep = yield from sweep_components(fitter, yields_searches=False)
    best = sweep.best_trial.candidate
    has_no_valley = box_cox_sweep.best_trial.candidate.group_count == 1
    if box_cox_sweep.fitter.sample.is_coarse and has_no_valley and best.group_count > 1:
        return "levels"  # BIC rewards a component at each, and they blunt the tests below
    may_tile = not checks_correlation and best.group_count > model.group_count
    gross_excess = STRICT_EXCESS if may_tile else GROSS_MISFIT_EXCESS
    if not check_model(best.model, dataset, seed, gross_excess=gross_excess).has_passed:
        return "fit"
    if checks_correlation and (yield from _has_correlated_parts(sweep, box_cox_sweep.trials)):
        return "correlation"
    return sweep


def _ignores_large_absence(mixture: DirichletMixture, values: FloatArray) -> bool:
    """Return whether a part is large where it is present, and absent from several rows."""
    shares = normalize_rows(values)[:, mixture.zero_parts]
    is_large = compute_column_means(np.where(shares > 0, shares, np.nan)) > MAX_IGNORABLE_SHARE
    is_often_absent = mixture.absence_probabilities * len(shares) >= MIN_COMPONENT_ROWS
    return bool((is_large & is_often_absent).any())


def is_narrow_enough_for_correlation_check(dataset: Dataset) -> bool:
    return len(dataset.parts) <= min(MAX_CORRELATION_CHECK_PARTS, len(dataset.training_rows) / 2)


def _can_check_correlation(fitter: MixtureFitter) -> bool:
    is_dirichlet = isinstance(fitter.setup.templates[0], DirichletMixture)
    return is_dirichlet and is_narrow_enough_for_correlation_check(fitter.dataset)


def _has_correlated_parts(
    sweep: MixtureSweep, box_cox_trials: Sequence[Trial[GeometryFits]]
) -> Generator[Step, None, bool]:
    """Return whether fewer components on log-ratios have a lower BIC than the best of `sweep`.

    Several Dirichlets can tile one correlated cluster well enough to pass the test of fit.
    """
    dataset, best = sweep.fitter.dataset, sweep.best_trial.candidate
    mixture = best.model.components
    assert isinstance(mixture, DirichletMixture)
    if best.group_count == 1:
        return False
    setup = gaussian.create_log_ratio_setup(dataset, mixture)
    fitter = MixtureFitter(setup, dataset, sweep.fitter.settings)
    for trial in box_cox_trials[: best.group_count - 1]:
        if trial.candidate.steps:
            fit = yield from fit_from_candidate(fitter, trial.candidate)
            if fitter.compute_score(fit) < sweep.get_loss(sweep.best_trial):
                return True
    return False
