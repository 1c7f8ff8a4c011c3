"""The result as lists of columns, shared by the export formats."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, TextArray
from engine.core.table import Column
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.models.grouping import EXCLUDED, Grouping
from engine.models.model import NO_GROUP
from engine.projection.diagram_matching import build_class_columns
from engine.readers.cells import EMPTY_CELL, MISSING_CELL, NUMBER_CELL, PERCENT_CELL, parse_cell

# Enough decimals for each row's probabilities to sum to 1 within a negligible error.
PROBABILITY_DECIMALS = 8


def build_rows_sheet(grouping: Grouping, group_names: Sequence[str]) -> list[Column]:
    """Return the source columns followed by the assignment columns, in the original row order."""
    non_part_names = {column.name for column in grouping.other_columns}
    source_columns = [
        column.expand_formats() if column.name in non_part_names else _strip_formatting(column)
        for column in grouping.table.columns
    ]
    return _append_columns(source_columns, build_assignment_columns(grouping, group_names))


def build_assignment_columns(grouping: Grouping, group_names: Sequence[str]) -> list[Column]:
    """Return each row's group, group name, confidence, probabilities and note."""
    groups, assignment = grouping.groups, grouping.assignment

    def expand_to_table(values: FloatArray) -> FloatArray:
        return grouping.expand_to_table(values.round(PROBABILITY_DECIMALS))

    row_messages = np.full(len(groups), "", object)
    row_messages[groups == NO_GROUP] = (
        _("This row fits no class.") if grouping.class_names else _("This row fits no group.")
    )
    for exclusion in grouping.excluded_rows:
        row_messages[exclusion.row_indices] = exclusion.row_message
    labels = np.array(["", _("No group"), *group_names], object)[groups - EXCLUDED]
    probability_columns = [
        Column(f"p_{group}", expand_to_table(probabilities))
        for group, probabilities in enumerate(assignment.probabilities.T, 1)
    ]
    return [
        Column("group", expand_to_table(assignment.groups * 1.0)),
        Column("group_name", text=labels),
        Column("confidence", expand_to_table(assignment.confidence)),
        *probability_columns,
        Column("note", text=row_messages),
        *build_class_columns(grouping),
    ]


def build_groups_sheet(grouping: Grouping, group_names: Sequence[str]) -> list[Column]:
    """Return columns with a row for each group: its size and its mean share of each part."""
    group_means = np.where(find_observed_parts(grouping), grouping.means[1:], np.nan)
    mean_columns = [
        Column(part, part_means)
        for part, part_means in zip(grouping.parts, group_means.T, strict=True)
    ]
    added_columns = [
        Column("group", np.arange(1.0, len(group_names) + 1)),
        Column("name", text=np.array(group_names, object)),
        Column("rows", grouping.group_sizes[1:] * 1.0),
    ]
    if grouping.is_weighted:
        added_columns.append(Column("weighted_share", grouping.group_shares[1:]))
    columns = _append_columns(mean_columns, added_columns)
    return [*columns[len(mean_columns) :], *mean_columns]


def find_observed_parts(grouping: Grouping) -> BoolArray:
    """Return the mask of parts with any observed value. The others have no mean, rather than 0."""
    return np.asarray(~np.isnan(grouping.values).all(axis=0))


def get_primary_cells(column: Column) -> FloatArray | TextArray:
    """Return `column.numbers`, or `column.text` if there are no numbers."""
    return next(cells for cells in (column.numbers, column.text) if cells is not None)


def _strip_formatting(part: Column) -> Column:
    """Return `part` unformatted: "12,50 €" becomes 12.5; "<0.01" and invalid cells are kept."""
    part = part if part.formats is None else replace(part, formats=None)
    if part.numbers is None or part.text is None:
        return part
    cells = part.text.tolist()
    is_text_required = {
        cell: parse_cell(cell)[0] not in (EMPTY_CELL, NUMBER_CELL, PERCENT_CELL, MISSING_CELL)
        for cell in set(cells)
    }
    has_retained_text = np.array([is_text_required[cell] for cell in cells])
    has_retained_text[part.typo_rows] = True
    text = np.where(has_retained_text, part.text, "") if has_retained_text.any() else None
    return replace(part, text=text)


def _append_columns(
    source_columns: Sequence[Column], added_columns: Sequence[Column]
) -> list[Column]:
    """Concatenate the columns, renaming `added_columns` on a name collision."""
    used_names = {column.name for column in source_columns}
    renamed_columns = [
        Column(make_unique_name(column.name, used_names), column.numbers, column.text)
        for column in added_columns
    ]
    return [*source_columns, *renamed_columns]
