"""Running model selection on a dataset, with cancellation."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace

from engine.clustering.events import (
    Candidate,
    Criterion,
    EncodedRows,
    SearchEvent,
    SearchResult,
    Step,
)
from engine.clustering.method_spec import MethodSpec
from engine.clustering.methods.gaussian import ROUNDED_SPEC
from engine.clustering.mixture_spec import MixtureSpec
from engine.clustering.registry import METHODS
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.progress import INDETERMINATE_PROGRESS, ProgressCallback, StopRequestedError
from engine.core.settings import Settings
from engine.preprocessing.dataset import Dataset
from engine.selection.automatic import select_composition_model
from engine.selection.measurements import select_measurement_model
from engine.selection.suitability import get_default_method
from engine.selection.sweep import select_component_count


@dataclass(frozen=True, eq=False)
class SearchOutcome:
    search: SearchResult
    was_stopped: bool = False
    encoded_rows: EncodedRows | None = None


def iterate_search(
    dataset: Dataset, settings: Settings, progress: ProgressCallback
) -> Generator[Step, None, SearchOutcome]:
    """Yield a Step per iteration, and call `progress` after each.

    If that raises StopRequestedError, return the best fit so far.
    """
    spec = get_default_method(dataset) if settings.method == "auto" else METHODS[settings.method]
    spec.check_input(dataset, settings)
    events = _start_selection(spec, dataset, settings)
    search, encoded_rows, steps = None, None, list[Step]()
    for event in events:
        match event:
            case SearchResult():
                search, steps = event, []
            case EncodedRows():
                encoded_rows = event
            case Step():
                steps.append(event)
                yield event
                try:
                    progress(INDETERMINATE_PROGRESS)
                except StopRequestedError:
                    search = search or _create_partial_result(
                        steps, METHODS[event.model.method].criterion
                    )
                    return SearchOutcome(search, was_stopped=True)
    assert search is not None
    return SearchOutcome(search, encoded_rows=encoded_rows)


def run_search(dataset: Dataset, settings: Settings, progress: ProgressCallback) -> SearchResult:
    """Return the SearchResult of `iterate_search`, for callers that display no iteration."""
    steps = iterate_search(dataset, settings, progress)
    try:
        while True:
            next(steps)
    except StopIteration as stop_iteration:
        return stop_iteration.value.search


def should_compare_models(dataset: Dataset, settings: Settings) -> bool:
    """Return whether the search compares the default family with the Box–Cox mixture."""
    # Saying that the values are counts, or asking for textbook EM, chooses the default family.
    is_chosen = settings.data_kind == "counts" or "textbook" in (
        settings.init_method,
        settings.em_update,
    )
    can_be_split = dataset.is_distinct.sum() >= 2 * MIN_COMPONENT_ROWS
    return bool(
        settings.method == "auto" and not dataset.is_measurements and can_be_split and not is_chosen
    )


def _start_selection(
    spec: MethodSpec, dataset: Dataset, settings: Settings
) -> Iterator[SearchEvent]:
    method_settings = replace(settings, method=spec.name)
    if isinstance(spec, MixtureSpec):
        if should_compare_models(dataset, settings):
            return select_composition_model(spec, dataset, settings)
        if settings.method == "auto" and dataset.is_measurements:
            return select_measurement_model(ROUNDED_SPEC.create_fitter(dataset, method_settings))
    return select_component_count(spec.create_fitter(dataset, method_settings))


def _create_partial_result(steps: list[Step], criterion: Criterion) -> SearchResult:
    """Return a SearchResult for a first fit that was stopped after `steps`."""
    group_count, objective = steps[-1].model.group_count, steps[-1].objective
    candidate = Candidate(group_count, None, tuple(steps), objective, converged=False)
    return SearchResult(criterion, (candidate,), candidate)
