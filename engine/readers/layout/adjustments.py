"""Application of a sheet's layout (merges, formulas, hidden ranges) to the table read from it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import IntArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.table import Table
from engine.readers.cell_references import format_reference
from engine.readers.cells import EMPTY_CELL, Row
from engine.readers.layout.sheet import SheetLayout, is_in_ranges
from engine.readers.table_body import TableBody


def fill_merged_rows(body: TableBody, layout: SheetLayout) -> None:
    """Repeat each merged cell in the rows that it spans. Call before removing rows from `body`."""
    first_row = int(body.source_row_numbers[0]) - 1 if len(body) else 0
    source_rows_by_column: dict[int, IntArray] = defaultdict(lambda: np.arange(len(body)))
    for (top, column), (bottom, _right) in layout.merged_ranges:
        if first_row <= top < bottom and top - first_row < len(body) and column < len(body.columns):
            source_rows_by_column[column][top - first_row : bottom - first_row + 1] = (
                top - first_row
            )
    if not source_rows_by_column:
        return
    # A footnote, or a sample whose values are all merged, is one row however many it spans.
    is_empty = body.count_per_row([cells.kinds != EMPTY_CELL for cells in body.columns]) == 0
    number_counts = body.count_per_row([cells.is_numeric for cells in body.columns])
    merged_number_counts = body.count_per_row(
        [
            body.columns[index].is_numeric[rows] & ~body.columns[index].is_numeric
            for index, rows in source_rows_by_column.items()
        ]
    )
    skipped_rows = np.flatnonzero(is_empty | ((number_counts < 2) & (merged_number_counts >= 2)))
    for column, source_rows in source_rows_by_column.items():
        source_rows[skipped_rows] = skipped_rows
        body.columns[column] = body.columns[column][source_rows]


def fill_merged_columns(rows: Sequence[Row], layout: SheetLayout) -> Sequence[Row]:
    """Repeat each merged cell of the sheet's first `rows` in the columns that it spans.

    A cell that starts in the first column is a title, and describes no sample.
    """
    filled_rows = [list(row) for row in rows]
    for (top, left), (_bottom, right) in layout.merged_ranges:
        if top < len(filled_rows) and any(filled_rows[top][:left]):
            span = filled_rows[top][left : right + 1]
            filled_rows[top][left : right + 1] = span[:1] * len(span)
    return filled_rows


def check_formulas(layout: SheetLayout, sheet: str, table: Table | None = None) -> None:
    """Raise InputError for a formula without a stored result (within `table`, if given)."""
    cells = layout.uncalculated_cells
    if table and not table.options.is_transposed:
        rows, end = {row for row, _column in cells}, int(table.source_row_numbers[-1])
        while end in rows:  # a row that holds only such formulas was read as empty
            end += 1
        cells = [cell for cell in cells if (table.options.header_row or 0) - 1 <= cell[0] < end]
    if cells:
        raise InputError(
            create_diagnostic(
                "uncalculated-formula", cell=format_reference(*min(cells)), sheet=sheet
            )
        )


def add_hidden_diagnostics(table: Table, layout: SheetLayout) -> Table:
    """Return `table` with a diagnostic for its hidden rows, and one for its hidden columns."""
    diagnostics: list[Diagnostic] = []
    ranges = layout.hidden_columns if table.options.is_transposed else layout.hidden_rows
    if len(rows := table.source_row_numbers[is_in_ranges(table.source_row_numbers - 1, ranges)]):
        diagnostics.append(create_count_diagnostic("hidden-rows", len(rows), row=int(rows[0])))
    if hidden_column_count := len(
        {column.name for column in table.columns if column.is_hidden} - set(table.suggested_parts)
    ):
        diagnostics.append(create_count_diagnostic("hidden-columns", hidden_column_count))
    return replace(table, diagnostics=(*table.diagnostics, *diagnostics))
