"""Selection of the model for compositions, when the user has not chosen a method.

The Dirichlet mixture (for counts, the Dirichlet-multinomial) is kept if it fits the rows.
Otherwise the Box–Cox mixture replaces it. The choice ignores a given number of groups, so that
giving the number that was found changes nothing.
"""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from engine.clustering.box_cox_fitter import BoxCoxFitter
from engine.clustering.events import Candidate, SearchEvent, SearchResult, Step
from engine.clustering.methods import box_cox
from engine.clustering.mixture_fitter import (
    UNSUPPORTED_GROUP,
    MixtureFit,
    MixtureFitter,
    StartSchedule,
)
from engine.clustering.mixture_spec import MixtureSpec
from engine.core.diagnostics import create_diagnostic
from engine.core.settings import Settings
from engine.models.em import StoppingRule
from engine.preprocessing.dataset import Dataset
from engine.selection.alternatives import select_alternatives
from engine.selection.dirichlet_adequacy import fit_from_candidate, sweep_if_adequate
from engine.selection.sweep import ComponentSweep, finalize_sweep, sweep_components

# Fewer than an explicit method takes. They found the same groups in synthetic Dirichlet mixtures.
N_STARTS = 6
# Only the best start is continued, to a tolerance that is small beside the differences in score
# between numbers of components. A larger sample, and the selected fit, converge further.
SCHEDULE = StartSchedule(
    n_long_runs=1,
    short_run=StoppingRule(1e-4, 1),
    long_run=StoppingRule(1e-4, 20),
    final_tolerance_per_parameter=0.001,
    ends_sweep_early=True,
)

DIRICHLET_REJECTED = create_diagnostic("dirichlet-rejected")


def select_composition_model(
    spec: MixtureSpec, dataset: Dataset, settings: Settings
) -> Iterator[SearchEvent]:
    """Select between the family of `spec` and the Box–Cox mixture, and then finalize the fit."""
    group_count = settings.group_count
    box_cox_fitter = BoxCoxFitter(dataset, replace(settings, method=box_cox.SPEC.name))
    if group_count:  # so that stopping at any time gives that many groups
        yield from sweep_components(box_cox_fitter)
    free_fitter = box_cox_fitter.with_group_count(None)
    box_cox_sweep = yield from sweep_components(free_fitter, yields_searches=not group_count)

    n_starts = settings.n_starts or N_STARTS
    spec_settings = replace(settings, method=spec.name, group_count=None, n_starts=n_starts)
    fitter = MixtureFitter(
        spec.create_setup(dataset, spec_settings), dataset, spec_settings, SCHEDULE
    )
    first_fit = yield from fit_from_candidate(fitter, box_cox_sweep.best_split.candidate)
    if spec.uses_counts:  # its M-step is inexact, so a short run would fail the test of fit
        first_fit = yield from fitter.converge_fit(first_fit)
    outcome = yield from sweep_if_adequate(fitter, first_fit, box_cox_sweep)
    dirichlet_sweep = None if isinstance(outcome, str) else outcome

    sweep: ComponentSweep[Any] = dirichlet_sweep or box_cox_sweep
    final_fitter = sweep.fitter.with_group_count(group_count)
    if (larger_fitter := final_fitter.with_more_rows()) or group_count:
        sweep = yield from sweep_components(larger_fitter or final_fitter, yields_searches=False)
    search = _remove_empty_groups((yield from finalize_sweep(sweep)), dataset)

    count_candidates = []
    if isinstance(outcome, str):
        diagnostic = create_diagnostic(DIRICHLET_REJECTED.code, check=outcome)
        diagnostic = diagnostic.with_remedy("use-rejected-model", method=spec.name)
        search = replace(search, diagnostics=(diagnostic, *search.diagnostics))
        if spec.uses_counts and not group_count:
            count_candidates.append((yield from _fit_count_alternative(fitter, first_fit)))
    # With a given number of groups, an alternative has that number too.
    trials = box_cox_sweep.trials if not group_count else () if dirichlet_sweep else sweep.trials
    alternatives = select_alternatives(search.selected, count_candidates, box_cox_fitter, trials)
    yield replace(search, alternatives=alternatives)
    if encoded_rows := sweep.fitter.get_encoded_rows():
        yield encoded_rows


def _remove_empty_groups(search: SearchResult, dataset: Dataset) -> SearchResult:
    """Merge any group without rows into the first. Only a given number of groups can have one."""
    if UNSUPPORTED_GROUP not in search.diagnostics:
        return search
    groups = search.selected.model.predict(dataset.values).groups
    has_rows = np.bincount(groups, minlength=search.selected.group_count + 1)[1:] > 0
    selected = search.selected.with_group_numbers(np.where(has_rows, has_rows.cumsum(), 1))
    return replace(search, candidates=(selected,), selected=selected)


def _fit_count_alternative(
    fitter: MixtureFitter, fit: MixtureFit
) -> Generator[Step, None, Candidate]:
    """Return `fit`, refitted without each component that has too few rows."""
    while not fit.is_supported:
        sample = fitter.samples.init_sample
        responsibilities = sample.compute_component_responsibilities(fit.mixture)
        supported = responsibilities[sample.get_support_mask(fit.mixture)]
        start = supported if len(supported) else responsibilities.sum(axis=0, keepdims=True)
        fit = yield from fitter.converge_fit((yield from fitter.fit_from_responsibilities(start)))
    return fit.to_candidate(None)
