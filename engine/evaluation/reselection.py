"""Repeating the selection that gave a result, on subsamples of its rows."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.clustering.box_cox_fitter import BoxCoxFitter
from engine.clustering.events import Candidate, Step
from engine.core.arrays import IntArray
from engine.core.diagnostics import InputError
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.settings import Settings
from engine.evaluation.contingency import compute_contingency_table
from engine.evaluation.sampling import create_subsample, sample_by_group
from engine.models.box_cox import BoxCoxCoordinates
from engine.models.model import NO_GROUP, Model
from engine.preprocessing.dataset import Dataset
from engine.selection.result import Result
from engine.selection.search import iterate_search

# As in Monti and others (2003). A search of many fewer rows selects fewer groups for that reason.
SUBSAMPLE_FRACTION = 0.8
# A subsample has at most 1,600 rows. Beyond 100 parts it has fewer, down to 400.
MAX_SUBSAMPLE_SIZE, MIN_SUBSAMPLE_SIZE, MAX_SUBSAMPLE_CELLS = 1600, 400, 160_000
MIN_SUBSAMPLE_COUNT, MAX_SUBSAMPLE_COUNT = 3, 20
# Cost is counted, not timed, so that every machine gives the same answer. A Step costs rows × parts
# × components, plus STEP_COST. The unit was measured at 20 to 45 ns, so MAX_COST is 4 to 9 s.
STEP_COST, MAX_COST = 60_000, 200_000_000


@dataclass(frozen=True, eq=False)
class SelectionProcedure:
    """The automatic selection, with whatever the user chose afterwards held fixed."""

    settings: Settings
    merged_groups: tuple[int, ...]  # the groups that the user merged from several
    geometry: BoxCoxCoordinates | None  # of a Box–Cox alternative, whose transform is a choice too

    @classmethod
    def from_result(cls, result: Result) -> Self:
        search, settings, model = result.search, result.settings, result.model
        candidates = search.selected, *search.alternatives, *search.candidates
        source = next((c for c in candidates if _is_merge_of(result, c)), result.fit)
        geometry = None
        if source is not search.selected:
            settings = replace(settings, group_count=source.group_count)
        if source in search.alternatives:
            settings = replace(settings, method=model.method)
            geometry = model.space if isinstance(model.space, BoxCoxCoordinates) else None
        source_counts = np.bincount([group for _, group in _pair_groups(source.model, model)])
        return cls(settings, tuple(np.flatnonzero(source_counts > 1).tolist()), geometry)

    def iterate_fit(self, dataset: Dataset, seed: int) -> Generator[Step, None, Model | None]:
        """Return the selected model, or None if the method cannot fit `dataset`."""
        settings = replace(self.settings, seed=seed)
        if np.isnan(dataset.values).all(axis=0).any():
            return None
        try:
            if self.geometry:
                return (yield from _fit_in_geometry(dataset, settings, self.geometry))
            outcome = yield from iterate_search(dataset, settings, ignore_progress)
        except InputError:
            return None
        return outcome.search.selected.model

    def merge_clusters(self, contingency: IntArray) -> IntArray:
        """Return `contingency` with the clusters that lie mainly in one merged group summed."""
        main_groups, merged_table = contingency.argmax(axis=0), contingency.copy()
        for group in self.merged_groups:
            if len(clusters := 1 + np.flatnonzero(main_groups[1:] == group)):
                merged_table[:, clusters] = 0
                merged_table[:, clusters[0]] = contingency[:, clusters].sum(axis=1)
        return merged_table


def iterate_reselections(result: Result, progress: ProgressCallback) -> Iterator[IntArray]:
    """Yield each subsample's contingency table: the result's groups × the subsample's clusters.

    Row 0 and column 0 are NO_GROUP, which every row gets if the subsample cannot be fitted.
    """
    procedure, part_count = SelectionProcedure.from_result(result), len(result.dataset.parts)
    rng = np.random.default_rng(result.settings.seed)
    max_size = min(max(MAX_SUBSAMPLE_CELLS // part_count, MIN_SUBSAMPLE_SIZE), MAX_SUBSAMPLE_SIZE)
    cost, subsample_count, expected_count, fraction = 0, 0, MAX_SUBSAMPLE_COUNT, 0.0
    while subsample_count < expected_count:
        progress(fraction := max(fraction, subsample_count / expected_count))
        rows = rng.permutation(sample_by_group(result, max_size, rng, SUBSAMPLE_FRACTION)[0])
        subsample = create_subsample(result.dataset, rows)
        steps = procedure.iterate_fit(subsample, int(rng.integers(2**31)))
        try:
            while True:
                step = next(steps)
                cost += STEP_COST + step.sample_size * part_count * step.n_components
                progress(fraction)
        except StopIteration as stop_iteration:
            model: Model | None = stop_iteration.value
        clusters = model.predict(subsample.values).groups if model else np.full_like(rows, NO_GROUP)
        groups = result.grouping.assignment.groups[rows]
        shape = result.model.group_count + 1, int(clusters.max(initial=1)) + 1
        yield procedure.merge_clusters(compute_contingency_table(groups, clusters, shape))
        subsample_count += 1
        affordable_count = MAX_COST * subsample_count // max(cost, 1)
        expected_count = min(max(affordable_count, MIN_SUBSAMPLE_COUNT), MAX_SUBSAMPLE_COUNT)


def _pair_groups(source: Model, model: Model) -> set[tuple[int, int]]:
    """Return the distinct pairs of group numbers that two models give to the same component."""
    return set(zip(source.component_groups, model.component_groups, strict=True))


def _is_merge_of(result: Result, candidate: Candidate) -> bool:
    """Return whether each group of `result` is one or more whole groups of `candidate`."""
    if not result.is_derived_from(candidate):
        return False
    source = candidate.model
    return len(_pair_groups(source, result.model)) == len(set(source.component_groups))


def _fit_in_geometry(
    dataset: Dataset, settings: Settings, geometry: BoxCoxCoordinates
) -> Generator[Step, None, Model]:
    """Return the mixture of `settings.group_count` groups in the transform of `geometry`."""
    assert settings.group_count is not None
    fitter, transform = (
        BoxCoxFitter(dataset, settings),
        (geometry.exponent, geometry.is_standardized),
    )
    trial = yield from fitter.fit(settings.group_count, None)
    fits = {(f.geometry.space.exponent, f.geometry.space.is_standardized): f for f in trial.state}
    return fitter.create_candidate(fits.get(transform, trial.state[0]), trial.state).model
