"""The analysis pipeline from a table and settings to a Result, as a generator of iterations."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace

from engine.clustering.events import Step
from engine.clustering.registry import METHODS
from engine.core.progress import (
    INDETERMINATE_PROGRESS,
    ProgressCallback,
    StopRequestedError,
    ignore_progress,
)
from engine.core.settings import Settings
from engine.core.table import Table
from engine.preprocessing.dataset import Dataset, prepare_dataset
from engine.selection.result import Result, create_result
from engine.selection.search import iterate_search
from engine.selection.suitability import get_method_diagnostics, resolve_class_settings


def iterate_analysis(
    table: Table, settings: Settings, progress: ProgressCallback = ignore_progress
) -> Iterator[Dataset | Step | Result]:
    """Yield the dataset, a Step for each iteration, and last the Result.

    If `progress` raises StopRequestedError, the Result is the best fit so far.
    """
    settings = resolve_class_settings(settings)
    is_automatic = settings.method == "auto"
    excludes_extreme_values = is_automatic or METHODS[settings.method].excludes_extreme_values
    dataset = prepare_dataset(table, settings, excludes_extreme_values)
    yield dataset
    _check_cancellation(progress)  # a result needs one iteration
    yield (yield from _fit_dataset(table, dataset, settings, progress))


def _fit_dataset(
    table: Table, dataset: Dataset, settings: Settings, progress: ProgressCallback
) -> Generator[Step, None, Result]:
    """Return the Result. A separate function, so that the encoded rows are freed on return."""
    outcome = yield from iterate_search(dataset, settings, progress)
    search = outcome.search
    complete_fit = METHODS[search.selected.model.method].complete_fit
    candidate = complete_fit(search.selected, None, lambda _: _check_cancellation(progress))
    search = replace(search, selected=candidate)
    if outcome.was_stopped:
        candidate = replace(candidate, converged=False)
    diagnostics = get_method_diagnostics(candidate.model, dataset, settings)
    search = replace(search, diagnostics=(*diagnostics, *search.diagnostics))
    return create_result(table, settings, dataset, search, candidate, outcome.encoded_rows)


def _check_cancellation(progress: ProgressCallback) -> None:
    """Call `progress` during work that a stopped analysis still needs."""
    with suppress(StopRequestedError):
        progress(INDETERMINATE_PROGRESS)


def run_analysis(table: Table, settings: Settings) -> Result:
    """Return the Result of `iterate_analysis`, for callers that display no iteration."""
    return next(event for event in iterate_analysis(table, settings) if isinstance(event, Result))
