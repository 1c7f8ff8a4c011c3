"""Text descriptions of a table row, for tooltips and lists."""

import numpy as np

from engine.core.table import Table
from engine.core.translation import _, truncate_list
from engine.core.weak_cache import cache_weakly
from engine.models.model import NO_GROUP
from engine.summaries.part_names import shorten_name, strip_common_prefix
from engine.summaries.row_labels import find_label_columns
from gui.state.labeled_result import LabeledResult

MAX_DESCRIBED_CELLS = 8

_get_label_columns = cache_weakly(find_label_columns)


def format_row_name(table: Table, row: int, is_compact: bool = False) -> str:
    """Return the row's name or ID and its source row number; if `is_compact`, only one of them."""
    source_row_number = int(table.source_row_numbers[row])
    for column in _get_label_columns(table):
        if name := shorten_name(column.format_cell(row), 40):
            name = _("ID {number}").format(number=name) if name.isdigit() else name
            template = "{name}" if is_compact else _("{name} (row {row})")
            return template.format(name=name, row=source_row_number)
    return _("Row {row}").format(row=source_row_number)


def describe_row(table: Table, labeled_result: LabeledResult | None, row: int) -> str:
    lines, parts = [format_row_name(table, row)], table.suggested_parts
    if labeled_result:
        grouping = labeled_result.result.grouping
        parts, group = grouping.parts, grouping.groups[row]
        if group > NO_GROUP:
            confidence = grouping.assignment.confidence[np.searchsorted(grouping.valid_rows, row)]
            template = _("{group}, {sure:.0%} sure")
            lines.append(template.format(group=labeled_result.names[group - 1], sure=confidence))
        elif group == NO_GROUP:
            lines.append(_("This row fits no group."))
    short_names = strip_common_prefix(parts)
    columns = [
        each for each in table.columns if each.name in short_names and each.numbers is not None
    ]
    if len(columns) > MAX_DESCRIBED_CELLS:
        values = np.nan_to_num([column.numbers[row] for column in columns])  # type: ignore[index]
        columns = [columns[index] for index in np.argsort(-values, kind="stable").tolist()]
    cells = (
        f"{shorten_name(short_names[column.name])}: {column.format_cell(row) or '–'}"
        for column in columns
    )
    return "\n".join(lines + truncate_list(cells, MAX_DESCRIBED_CELLS))
