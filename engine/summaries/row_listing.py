"""Sorting, filtering and searching of a table's rows, in batches that hold the GIL briefly."""

import csv
import io
import operator
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine.core.arrays import BoolArray, IntArray, TextArray
from engine.core.blocks import generate_slices
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.formula_escaping import escape_formula
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.table import Column, Table
from engine.models.grouping import EXCLUDED, Grouping
from engine.models.model import NO_GROUP
from engine.summaries.level_order import get_natural_sort_key

type SortKey = Column | Literal["row", "group", "confidence"]
# An int is a group number, NO_GROUP or EXCLUDED.
type Subset = int | Literal["all", "between", "selected"]

# numpy holds the GIL while it processes text: about a millisecond for this many cells.
TEXT_BATCH_SIZE = 10_000
# More cells than this stall the clipboard, and the application that they are pasted into.
MAX_COPIED_CELLS = 2_000_000


@dataclass(frozen=True)
class Query:
    sort_key: SortKey = "row"
    is_descending: bool = False
    subset: Subset = "all"
    search_text: str = ""


@dataclass(frozen=True, eq=False)
class Listing:
    table: Table
    grouping: Grouping | None
    query: Query
    order: IntArray  # the sorted indices of all rows
    match_mask: BoolArray  # the rows that match `query.search_text`
    rows: IntArray  # the row indices to show, in order

    @classmethod
    def from_query(
        cls,
        table: Table,
        grouping: Grouping | None,
        query: Query,
        selected_rows: IntArray,
        previous: Listing | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> Self:
        """Apply `query`. Sorting and searching are slow, so reuse those of `previous` if valid."""
        previous = previous if previous and previous.table is table else None
        if previous and previous._is_sorted(query, grouping):
            order = previous.order
        else:
            key_column = _get_sort_column(table, grouping, query.sort_key)
            order = argsort_column(key_column, query.is_descending, progress)
        if previous and previous.query.search_text == query.search_text:
            match_mask = previous.match_mask
        else:
            match_mask = search_table(table, query.search_text, progress)
        is_visible = match_mask & _compute_subset_mask(table, grouping, query.subset, selected_rows)
        return cls(table, grouping, query, order, match_mask, order[is_visible[order]])

    def _is_sorted(self, query: Query, grouping: Grouping | None) -> bool:
        if self.query.sort_key != query.sort_key or self.query.is_descending != query.is_descending:
            return False
        return self.grouping is grouping or query.sort_key not in ("group", "confidence")


def get_exclusion_reason(grouping: Grouping, row: int) -> str:
    return next(
        excluded_rows.row_message
        for excluded_rows in grouping.excluded_rows
        if row in excluded_rows.row_indices
    )


def argsort_column(
    column: Column, is_descending: bool, progress: ProgressCallback = ignore_progress
) -> IntArray:
    """Return the row indices in stable sorted order, with missing values always last."""
    if column.numbers is not None:
        return np.argsort(-column.numbers if is_descending else column.numbers, kind="stable")
    assert column.text is not None
    keys = np.empty(len(column.text), np.dtypes.StringDType())
    is_missing = np.empty(len(keys), bool)
    for batch, cells in _iter_text_batches(column.text):
        progress(batch.start / len(keys))
        key_by_cell = {cell: get_natural_sort_key(_normalize_text(cell)) for cell in set(cells)}
        keys[batch] = [key_by_cell[cell] for cell in cells]
        is_missing[batch] = column.text[batch] == ""
    order = np.argsort(keys[::-1] if is_descending else keys, kind="stable")
    order = len(keys) - 1 - order[::-1] if is_descending else order
    return np.concatenate([order[~is_missing[order]], np.flatnonzero(is_missing)])


def search_table(
    table: Table, search_text: str, progress: ProgressCallback = ignore_progress
) -> BoolArray:
    """Return a mask of the rows with a cell that contains `search_text` or equals it as a number.

    Case and character width are ignored. Source row numbers match too, since diagnostics cite them.
    """
    search_term = _normalize_text(search_text).strip()
    match_mask = np.full(table.row_count, not search_term)
    number_text = search_term.replace(",", ".") if table.options.decimal == "," else search_term
    try:
        number = float(number_text)
    except ValueError:
        number = np.nan
    match_mask |= table.source_row_numbers == number
    for column_index, column in enumerate(table.columns if search_term else ()):
        if column.numbers is not None and not np.isnan(number):
            match_mask |= column.numbers == number
        if column.text is None:
            continue
        # Only some numbers keep their source text: 12 must not match 112.50 but miss 112.51.
        is_match = operator.contains if column.numbers is None or np.isnan(number) else operator.eq
        for batch, cells in _iter_text_batches(column.text):
            progress((column_index + batch.start / table.row_count) / len(table.columns))
            if search_term in _normalize_text("\n".join(cells)):
                cell_matches = [is_match(_normalize_text(cell), search_term) for cell in cells]
                match_mask[batch] |= np.array(cell_matches)
    return match_mask


def format_clipboard_text(
    columns: Sequence[Column], rows: IntArray, progress: ProgressCallback = ignore_progress
) -> str:
    """Return `rows` under a header as tab-separated text, the clipboard format of spreadsheets."""
    if len(rows) * len(columns) > MAX_COPIED_CELLS:
        max_row_count = MAX_COPIED_CELLS // len(columns)
        raise InputError(create_diagnostic("too-many-to-copy", count=len(rows), most=max_row_count))
    buffer = io.StringIO()
    writer = csv.writer(buffer, "excel-tab")
    writer.writerow(escape_formula(column.name) for column in columns)
    for index, row in enumerate(rows.tolist()):
        progress(index / len(rows))
        writer.writerow([escape_formula(column.format_cell(row)) for column in columns])
    return buffer.getvalue()


def _get_sort_column(table: Table, grouping: Grouping | None, key: SortKey) -> Column:
    if isinstance(key, Column):
        return key
    if grouping is None or key == "row":
        return Column(key, table.source_row_numbers * 1.0)
    if key == "confidence":
        return Column(key, grouping.expand_to_table(grouping.assignment.confidence))
    group_numbers = np.where(grouping.groups == NO_GROUP, grouping.group_count + 1, grouping.groups)
    return Column(key, np.where(group_numbers == EXCLUDED, np.nan, group_numbers))


def _compute_subset_mask(
    table: Table, grouping: Grouping | None, subset: Subset, selected_rows: IntArray
) -> BoolArray:
    if subset == "selected":
        return _create_row_mask(table, selected_rows)
    if grouping is None or subset == "all":
        return np.ones(table.row_count, bool)
    if subset == "between":
        return _create_row_mask(table, grouping.valid_rows[grouping.is_ambiguous])
    return np.asarray(grouping.groups == subset)


def _create_row_mask(table: Table, rows: IntArray) -> BoolArray:
    return np.bincount(rows, minlength=table.row_count) > 0


def _iter_text_batches(text: TextArray) -> Iterator[tuple[slice, list[str]]]:
    return ((batch, text[batch].tolist()) for batch in generate_slices(len(text), TEXT_BATCH_SIZE))


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
