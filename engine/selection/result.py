"""The result of an analysis: one fit, with its groups numbered and every row assigned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from engine import __version__
from engine.clustering.events import Candidate, EncodedRows, SearchResult
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray
from engine.core.blocks import map_row_batches
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.row_operations import compute_upper_median, subsample_rows
from engine.core.settings import Settings
from engine.core.table import Table
from engine.models.discriminant import DiscriminantMixture
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP, Assignment, Model
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.part_selection import get_selected_parts
from engine.selection.suitability import get_method_diagnostics

# A new row is an outlier if its score exceeds the maximum training score by this fraction of the
# difference between that maximum and the median.
OUTLIER_THRESHOLD_MARGIN = 0.5
# Enough rows to estimate the median outlier score.
MEDIAN_SAMPLE_SIZE = 9999

NOT_CONVERGED = create_diagnostic("unsettled")
DIVIDED_CONTINUUM = create_diagnostic("no-gap-divided")
REJECTED_MODEL_SHOWN = create_diagnostic("rejected-model-shown")
# The diagnostics which say that some columns are not among the parts.
UNTICKED_CODES = (
    "total-columns",
    "non-part-columns",
    "containing-columns",
    "hierarchy",
    "several-wholes",
)


@dataclass(frozen=True, eq=False)
class Result:
    settings: Settings
    dataset: Dataset
    search: SearchResult
    fit: Candidate  # the displayed candidate, with groups numbered by descending size
    grouping: Grouping
    version: str = __version__  # of Partwise when the fit was made

    @property
    def table(self) -> Table:
        return self.grouping.table

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def is_supervised(self) -> bool:
        return METHODS[self.model.method].is_supervised

    @property
    def alternative_number(self) -> int | None:
        """The number, from 1, of the entry of `search.alternatives` that `fit` is, or None."""
        numbered_alternatives = enumerate(self.search.alternatives, 1)
        return next((n for n, other in numbered_alternatives if self.is_derived_from(other)), None)

    def is_derived_from(self, candidate: Candidate) -> bool:
        """Return whether `fit` is `candidate`, possibly with groups renumbered or merged.

        Both operations keep the `components` object, and a saved file stores it once.
        """
        return bool(candidate.steps) and candidate.model.components is self.model.components

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        convergence_diagnostics = () if self.fit.converged else (NOT_CONVERGED,)
        return (
            *filter_table_diagnostics(self.table, get_selected_parts(self.table, self.settings)),
            *self.dataset.diagnostics,
            *self._iter_fit_diagnostics(),
            *convergence_diagnostics,
        )

    def _iter_fit_diagnostics(self) -> Iterator[Diagnostic]:
        """Yield `search.diagnostics`, which describe `search.selected`, as they apply to `fit`."""
        selected_model, obsolete_codes = self.search.selected.model, set[str]()
        if self.alternative_number or self.model.space is not selected_model.space:
            yield from get_method_diagnostics(self.model, self.dataset, self.settings)
            obsolete = get_method_diagnostics(selected_model, self.dataset, self.settings)
            obsolete_codes = {diagnostic.code for diagnostic in obsolete}
        if self.alternative_number:
            obsolete_codes.add("thin-group")
        if self.alternative_number or self.model.group_count != selected_model.group_count:
            obsolete_codes |= {"joined", "groups-from-sample"}
        if self.model.group_count == 1 < selected_model.group_count:
            obsolete_codes |= {"maybe-one-group", "weak-groups"}
        if self.model.group_count < selected_model.group_count and not self._has_thin_group():
            obsolete_codes.add("thin-group")
        for diagnostic in self.search.diagnostics:
            if diagnostic.code == "no-gap" and self.model.group_count > 1:
                yield DIVIDED_CONTINUUM
            elif (
                diagnostic.code == "dirichlet-rejected"
                and self.model.method != selected_model.method
            ):
                yield REJECTED_MODEL_SHOWN
            elif diagnostic.code not in obsolete_codes:
                yield diagnostic

    def _has_thin_group(self) -> bool:
        groups = self.grouping.assignment.groups[self.dataset.is_distinct]
        sizes = np.bincount(groups, minlength=self.model.group_count + 1)[1:]
        return bool(sizes.min() < METHODS[self.model.method].min_rows_per_component)

    def with_candidate(
        self, candidate: Candidate, progress: ProgressCallback = ignore_progress
    ) -> Result:
        """Return the result with `candidate` as its fit."""
        candidate = METHODS[candidate.model.method].complete_fit(candidate, self.model, progress)
        result = create_result(self.table, self.settings, self.dataset, self.search, candidate)
        return replace(result, version=self.version)

    def merge_groups(self, groups: Sequence[int]) -> Result:
        """Return the result with `groups` merged, and all groups renumbered by descending size."""
        group_numbers = np.arange(1, self.model.group_count + 1)
        group_numbers[np.isin(group_numbers, groups)] = min(groups)
        consecutive_numbers = np.unique(group_numbers, return_inverse=True)[1] + 1
        return self.with_candidate(self.fit.with_group_numbers(consecutive_numbers))


def filter_table_diagnostics(table: Table, parts: tuple[str, ...] | None) -> tuple[Diagnostic, ...]:
    """Return `table.diagnostics`, without those about suggested parts that `parts` overrules."""
    selected_parts = set(table.suggested_parts if parts is None else parts)
    obsolete_codes = set() if selected_parts <= set(table.suggested_parts) else {*UNTICKED_CODES}
    if selected_parts != set(table.suggested_parts):
        obsolete_codes |= {"doubtful-parts", "doubtful-wholes"}
    return tuple(each for each in table.diagnostics if each.code not in obsolete_codes)


def create_result(
    table: Table,
    settings: Settings,
    dataset: Dataset,
    search: SearchResult,
    fit: Candidate,
    encoded_rows: EncodedRows | None = None,
) -> Result:
    model = replace(fit.model, outlier_threshold=None)
    if encoded_rows and encoded_rows.space is model.space:
        prediction = model.predict_encoded(encoded_rows.blocks)
    else:
        prediction = model.predict(dataset.values)
    prediction = _keep_known_classes(prediction, model, dataset)
    order = _order_groups_by_size(model, prediction, dataset.sample_weights)
    group_numbers = np.argsort(order) + 1
    groups = np.append(NO_GROUP, group_numbers).take(prediction.groups)
    assignment = replace(prediction, groups=groups)
    # Reorder the columns in place.
    map_row_batches(lambda rows: np.copyto(rows.T, rows.T[order]), prediction.probabilities)
    fit = fit.with_group_numbers(group_numbers)
    threshold = compute_outlier_threshold(prediction.outlier_scores)
    last_step = replace(fit.steps[-1], model=replace(fit.model, outlier_threshold=threshold))
    fit = replace(fit, steps=(*fit.steps[:-1], last_step))
    grouping = Grouping(
        table,
        dataset.selected_parts,
        dataset.is_measurements,
        dataset.valid_rows,
        dataset.selected_values,
        assignment,
        dataset.excluded_rows,
        class_column=settings.class_column and table.get_column(settings.class_column).name,
        class_names=_get_class_names(fit.model, dataset),
    )
    return Result(settings, dataset, search, fit, grouping)


def _keep_known_classes(prediction: Assignment, model: Model, dataset: Dataset) -> Assignment:
    """Give each labeled row its own class, with the model's probability of it as the confidence."""
    if not (dataset.classes and isinstance(model.components, DiscriminantMixture)):
        return prediction
    known_groups = model.components.get_class_groups(model.component_groups)[dataset.classes.labels]
    probabilities = prediction.probabilities[np.arange(len(known_groups)), known_groups - 1]
    is_overridden = (known_groups != NO_GROUP) & (known_groups != prediction.groups)
    probabilities *= np.where(prediction.groups == NO_GROUP, 1 - prediction.confidence, 1)
    return replace(
        prediction,
        groups=np.where(is_overridden, known_groups, prediction.groups),
        confidence=np.where(is_overridden, probabilities, prediction.confidence),
    )


def _get_class_names(model: Model, dataset: Dataset) -> tuple[str, ...]:
    if not (dataset.classes and isinstance(model.components, DiscriminantMixture)):
        return ()
    class_groups = model.components.get_class_groups(model.component_groups)[1:]
    return tuple(
        " + ".join(compress(dataset.classes.names, class_groups == group))
        for group in range(1, model.group_count + 1)
    )


def compute_outlier_threshold(outlier_scores: FloatArray) -> float:
    max_score = outlier_scores.max()
    median_score = compute_upper_median(subsample_rows(outlier_scores, MEDIAN_SAMPLE_SIZE))
    rounding_margin = 1e-9 * abs(max_score)  # so that no training row exceeds the threshold
    margin = OUTLIER_THRESHOLD_MARGIN * (max_score - median_score)
    return float(max_score + margin + rounding_margin)


def _order_groups_by_size(
    model: Model, prediction: Assignment, weights: FloatArray | None
) -> list[int]:
    """Return 0-based group indices by descending weighted size, then by descending center."""
    sizes = np.bincount(prediction.groups, weights, model.group_count + 1)
    negated_centers = (-model.compute_centers()).round(9).tolist()
    tie_breakers = dict(zip(model.component_groups, negated_centers, strict=True))
    return sorted(range(model.group_count), key=lambda i: (-sizes[i + 1], tie_breakers[i + 1]))
