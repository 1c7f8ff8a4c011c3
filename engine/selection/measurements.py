"""Selection for plain measurements: a Gaussian mixture whose overlapping components are merged."""

from collections.abc import Iterator

from engine.clustering.events import SearchEvent, SearchResult
from engine.clustering.mixture_fitter import MixtureFit, MixtureFitter
from engine.clustering.samples import Sample
from engine.core.diagnostics import create_diagnostic
from engine.models.coordinates import Coordinates
from engine.preprocessing.scale_steps import dither_measurements
from engine.selection.merging import MergeHierarchy
from engine.selection.sweep import (
    NO_GAP,
    ComponentSweep,
    select_component_count,
    sweep_components,
)

# A merge whose separation is within this of the best is a close call.
SEPARATION_MARGIN = 0.15


def select_measurement_model(fitter: MixtureFitter) -> Iterator[SearchEvent]:
    """Select the components and their merging, unless that gives another count than was asked."""
    group_count = fitter.settings.group_count
    if group_count:
        yield from select_component_count(fitter)
        if fitter.with_more_rows():  # a sweep would cost a large table too much
            return
    sweep = yield from sweep_components(fitter.with_group_count(None), group_count is None)
    if larger_fitter := sweep.fitter.with_more_rows():
        sweep = yield from sweep_components(larger_fitter, yields_searches=False)
    sweep = sweep.replace_best((yield from sweep.fitter.finalize(sweep.best_trial)))
    search = _merge_components(sweep)
    if group_count is None:
        yield search
    elif group_count == search.selected.group_count:
        yield SearchResult(search.criterion, (search.selected,), search.selected)
    if encoded_rows := sweep.fitter.get_encoded_rows():
        yield encoded_rows


def _merge_components(sweep: ComponentSweep[MixtureFitter]) -> SearchResult:
    """Return a candidate per merge level, or the sweep's candidates if no merge is selected."""
    fit: MixtureFit = sweep.best_trial.state[0]
    merges = _compute_merges(fit, sweep.fitter.scoring_sample)
    n_components, n_groups = fit.mixture.n_components, merges.best_group_count
    if n_groups == n_components:
        return sweep.to_search_result()
    candidates = tuple(
        fit.to_candidate(float(score)).with_group_numbers(group_numbers)
        for group_numbers, score in zip(merges.group_numbers, merges.scores, strict=True)
    )
    close_counts = tuple(sorted(merges.get_runners_up(SEPARATION_MARGIN)))
    merged = create_diagnostic("joined", pieces=n_components, groups=n_groups)
    diagnostics = (merged if n_groups > 1 else NO_GAP,)
    return SearchResult(
        "separation", candidates, candidates[n_groups - 1], close_counts, diagnostics
    )


def _compute_merges(fit: MixtureFit, sample: Sample) -> MergeHierarchy:
    responsibilities = sample.compute_component_responsibilities(fit.mixture)
    space = sample.setup.space
    assert isinstance(space, Coordinates)
    points = space.compute_points(dither_measurements(sample.values))
    return MergeHierarchy.from_responsibilities(responsibilities, points, sample.weights)
