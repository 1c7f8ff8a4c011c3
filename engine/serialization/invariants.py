"""The invariants of a saved analysis that the types and shapes of the schema do not express."""

import re

import numpy as np

from engine.clustering.events import Candidate, SearchResult
from engine.clustering.methods.hierarchical import LinkageTree
from engine.clustering.registry import METHODS
from engine.core.diagnostics import Diagnostic, Remedy
from engine.core.table import Table
from engine.core.validators import (
    COUNT_VALIDATOR,
    FormatError,
    are_valid_indices,
    require_condition,
)
from engine.models.discriminant import DiscriminantMixture
from engine.models.model import NO_GROUP, Assignment, Model
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.row_screening import MAX_MAGNITUDE
from engine.preprocessing.share_space import ShareSpace
from engine.selection.result import Result
from engine.serialization.schema import ColumnSelection
from engine.summaries.labels import GroupLabel


def check_record(record: object) -> None:
    """Raise FormatError if `record`, whose fields have the right types, is inconsistent."""
    match record:
        case GroupLabel(color=str(color)):
            require_condition(re.fullmatch("#[0-9a-fA-F]{6}", color), "a color as #rrggbb")
        case Diagnostic() | Remedy():
            _check_message(record)
        case ColumnSelection(row_indices=row_indices):
            for column in record.columns:
                is_float_vector = column.ndim == 1 and column.dtype.kind == "f"
                require_condition(is_float_vector, "1-D float columns")
                require_condition(
                    len(column) == len(row_indices) or are_valid_indices(row_indices, len(column)),
                    "row_indices within each column",
                )
        case Table():
            _check_table(record)
        case Dataset():
            _check_dataset(record)
        case ShareSpace():
            part_count = len(record.rounding_steps)
            require_condition(are_valid_indices(record.zero_parts, part_count), "valid zero_parts")
        case Model():
            _check_model(record)
        case Assignment():
            group_count = record.probabilities.shape[1]
            require_condition(are_valid_indices(record.groups, group_count + 1), "valid groups")
            require_condition(np.isfinite(record.confidence).all(), "finite confidences")
        # Merging a tree's groups leaves non-consecutive group numbers in earlier steps.
        case Candidate(steps=(*_, last_step)):
            groups = set(last_step.model.component_groups) - {NO_GROUP}
            require_condition(groups == set(range(1, len(groups) + 1)), "groups numbered from 1")
        case SearchResult():
            require_condition(record.candidates and record.selected.steps, "a fitted candidate")
        case Result():
            _check_result(record)


def _check_message(message: Diagnostic | Remedy) -> None:
    facts = message.facts if isinstance(message, Diagnostic) else {}
    for fact in facts.values():
        is_flat = isinstance(fact, Diagnostic) and Diagnostic not in map(type, fact.facts.values())
        is_scalar = isinstance(fact, str | int | float | np.number)
        require_condition(is_flat or is_scalar, "scalars or flat diagnostics as facts")
    require_condition(COUNT_VALIDATOR(facts.get("count", 0), {}), "a non-negative integer count")
    try:
        str(message)
    except (KeyError, TypeError, ValueError) as error:
        raise FormatError(f"expected the facts of message {message.code!r}") from error


def _check_table(table: Table) -> None:
    names = {column.name for column in table.columns}
    require_condition(len(names) == len(table.columns), "unique column names")
    for column in table.columns:
        lengths = {len(cells) for cells in (column.numbers, column.text) if cells is not None}
        lengths |= {len(column.stored.values)} if column.stored else set()
        require_condition(lengths == {table.row_count}, "a cell for each row")
        require_condition(are_valid_indices(column.typo_rows, table.row_count), "valid typo_rows")


def _check_dataset(dataset: Dataset) -> None:
    require_condition(
        len(dataset.valid_rows) and (np.diff(dataset.valid_rows) > 0).all(),
        "non-empty, ascending valid_rows",
    )
    require_condition(
        are_valid_indices(dataset.training_rows, len(dataset.valid_rows)),
        "training_rows within valid_rows",
    )
    require_condition(
        dataset.parts and set(dataset.parts) <= set(dataset.selected_parts),
        "parts within selected_parts",
    )
    if (weights := dataset.sample_weights) is not None:
        require_condition((np.isfinite(weights) & (weights > 0)).all(), "positive sample_weights")
    if classes := dataset.classes:
        require_condition(
            len(classes.labels) == len(dataset.valid_rows)
            and are_valid_indices(classes.labels, len(classes.names) + 1),
            "a class label for each row",
        )
    arrays_by_id = {id(array): array for array in (dataset.selected_values, dataset.values)}
    for values in arrays_by_id.values():
        minima, maxima = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        require_condition(
            not (np.maximum(-minima, maxima) > MAX_MAGNITUDE).any(), "values within MAX_MAGNITUDE"
        )
        require_condition(
            dataset.is_measurements or ((minima >= 0) & (maxima > 0)).all(),
            "non-negative rows with a positive total",
        )


def _check_model(model: Model) -> None:
    spec = METHODS[model.method]
    require_condition(
        type(model.space) in spec.space_types, "the feature space type of model.method"
    )
    require_condition(
        type(model.components) is spec.components_record.cls, "the components type of model.method"
    )
    require_condition(
        0 < max(model.component_groups, default=0) <= len(model.component_groups),
        "no more groups than components",
    )
    if isinstance(model.components, LinkageTree):
        require_condition(
            model.components.n_clusters == len(model.component_groups), "a group for each branch"
        )


def _check_result(result: Result) -> None:
    table, dataset, grouping = result.table, result.dataset, result.grouping
    require_condition(
        grouping.parts == dataset.selected_parts
        and grouping.is_measurements == dataset.is_measurements,
        "the dataset's parts and data kind in the grouping",
    )
    require_condition(
        grouping.values is dataset.selected_values, "the dataset's selected_values in the grouping"
    )
    require_condition(
        grouping.valid_rows is dataset.valid_rows, "the dataset's valid_rows in the grouping"
    )
    require_condition(grouping.excluded_rows == dataset.excluded_rows, "the same excluded rows")
    excluded_indices = [exclusion.row_indices for exclusion in dataset.excluded_rows]
    for indices in (dataset.valid_rows, *excluded_indices):
        is_in_range = are_valid_indices(indices, table.row_count)
        require_condition(is_in_range, "row indices within the table")
    numeric_names = {column.name for column in table.columns if column.numbers is not None}
    require_condition(
        set(dataset.selected_parts[:-1]) <= numeric_names, "a numeric column for each part"
    )
    require_condition(
        result.fit.steps and result.model.outlier_threshold is not None,
        "a fitted model with an outlier_threshold",
    )
    require_condition(
        result.model.group_count == grouping.group_count, "a probability for each group"
    )
    if isinstance(mixture := result.model.components, DiscriminantMixture):
        require_condition(
            dataset.classes and len(dataset.classes.names) == len(mixture.confusion),
            "the dataset's classes in the model",
        )
    require_condition(len(grouping.class_names) in (0, grouping.group_count), "a name per class")
    for candidate in (result.fit, result.search.selected, *result.search.candidates):
        require_condition(
            all(step.model.parts == dataset.parts for step in candidate.steps),
            "the dataset's parts in every step",
        )
