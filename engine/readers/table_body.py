"""The rows below the header, as columns of cells."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, IntArray
from engine.core.diagnostics import Diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.table import Heading
from engine.readers import keywords, limits
from engine.readers.cells import (
    BELOW_LIMIT_CELL,
    LOWER_BOUND_CELL,
    NON_NUMERIC_KINDS,
    NUMBER_CELL,
    NUMERIC_KINDS,
    TEXT_CELL,
    CellArray,
    Row,
    parse_cell,
)
from engine.readers.decimal_marks import detect_decimal_marks
from engine.readers.grid import CellBlock, ColumnStyle, Grid, parse_block, transpose_rows
from engine.readers.header import Header, is_limit_row

# The number of cells sampled from the head of a column to infer its ColumnStyle.
STYLE_SAMPLE_SIZE = 40
# Longer text is treated as a sentence, not a sample label.
MAX_LABEL_LENGTH = 60
# Outside the header, detection limits are searched for in this many first and last rows.
LIMIT_SEARCH_ROW_COUNT = 4
# A column of cells such as "<0.01" stays numeric with this many text cells for each.
MAX_TEXT_PER_LIMIT = 0.1

_COMPOUND_KEY = re.compile(r"(\w+(?:,\w+)+)\\\w+")


@dataclass(eq=False)
class TableBody:
    """A mutable table under construction. Rows are removed in place to save memory."""

    names: list[str]  # as in the file: they may be empty or repeated
    columns: list[CellArray]
    source_row_numbers: IntArray
    units: dict[int, str] = field(default_factory=dict)  # by column index
    codes: dict[int, str] = field(default_factory=dict)  # the question codes, likewise
    headings: tuple[Heading, ...] = ()

    def __len__(self) -> int:
        return len(self.source_row_numbers)

    def remove_rows(self, row_mask: BoolArray) -> None:
        if not row_mask.any():
            return
        kept_rows = np.flatnonzero(~row_mask)
        is_contiguous = len(kept_rows) > 0 and kept_rows[-1] - kept_rows[0] < len(kept_rows)
        rows = slice(kept_rows[0], kept_rows[-1] + 1) if is_contiguous else kept_rows
        self.source_row_numbers = self.source_row_numbers[rows]
        for column_index, cells in enumerate(self.columns):
            self.columns[column_index] = cells[rows]

    def count_per_row(self, masks: Sequence[BoolArray]) -> NDArray[np.int16]:
        """Return, for each row, the number of `masks` that are True."""
        is_all_true = [bool(mask.all()) for mask in masks]
        counts = np.full(len(self), sum(is_all_true), np.int16)
        for mask, is_counted in zip(masks, is_all_true, strict=True):
            if not is_counted and mask.any():
                counts += mask
        return counts

    def is_all_numeric(self) -> bool:
        return not any(cells.has_kind(kind) for cells in self.columns for kind in NON_NUMERIC_KINDS)

    def restore_text_columns(self) -> None:
        """Make text of each cell such as "ND", "absent" or "<18" in a column of categories."""
        for index, cells in enumerate(self.columns):
            if cells.text is None or not cells.is_numeric.any():
                continue
            counts = np.bincount(cells.kinds, minlength=TEXT_CELL + 1)
            if counts[NUMBER_CELL:LOWER_BOUND_CELL].any():
                continue
            name = keywords.tokenize_name(self.names[index])
            limit_count = np.count_nonzero(~np.isnan(cells.values))
            if (
                counts[TEXT_CELL] > MAX_TEXT_PER_LIMIT * limit_count
                or (counts[LOWER_BOUND_CELL] and counts[BELOW_LIMIT_CELL])
                or keywords.SAMPLE_COLUMN_HEADER.fullmatch(name.removesuffix(" code"))
            ):
                self.columns[index] = cells.convert_to_text(cells.is_numeric)

    def split_compound_key(self) -> None:
        """Split a first column such as Eurostat's "unit,sector,geo\\time" at its commas."""
        if not (self.names and (match := _COMPOUND_KEY.fullmatch(self.names[0]))):
            return
        names, rows = match[1].split(","), [text.split(",") for text in self.columns[0].texts]
        if rows and all(len(row) == len(names) for row in rows):
            self.names[:1] = names
            self.columns[:1] = [
                CellArray.parse_cells(each, ".") for each in zip(*rows, strict=True)
            ]
            self.units = {index + len(names) - 1: unit for index, unit in self.units.items()}

    def find_numeric_columns(self) -> list[int]:
        """Return the indices of the columns that are mostly numeric, over rows with any number."""
        if self.is_all_numeric():
            return list(range(len(self.columns)))
        has_number = self.count_per_row([cells.is_numeric for cells in self.columns]) > 0
        text_counts = [
            np.count_nonzero((cells.kinds == TEXT_CELL) & has_number) for cells in self.columns
        ]
        number_counts = [np.count_nonzero(cells.is_numeric) for cells in self.columns]
        return np.flatnonzero(number_counts >= np.clip(text_counts, 1, None)).tolist()

    def format_row(self, row: int) -> list[str]:
        return [cells.format_cell(row) for cells in self.columns]

    def get_row_label(self, row: int) -> str:
        """Return the first text cells of `row`, joined and truncated to MAX_LABEL_LENGTH."""
        texts = [cells.format_cell(row) for cells in self.columns if cells.kinds[row] == TEXT_CELL]
        return " ".join(dict.fromkeys(texts[:3]))[:MAX_LABEL_LENGTH]


def read_body(
    grid: Grid, header: Header, decimal: str | None
) -> tuple[TableBody, str, list[Diagnostic]]:
    """Return the rows below `header`, the decimal mark used, and the diagnostics."""
    start = header.rows.stop
    head_columns = transpose_rows(grid.head[start:])
    decimal, column_marks, diagnostics = detect_decimal_marks(
        head_columns, start + 1, decimal, grid.separator
    )
    styles = [
        _infer_column_style(cells, column_marks[index]) for index, cells in enumerate(head_columns)
    ]
    blocks = chain([parse_block(grid.head[start:], styles)], grid.iter_remaining_blocks(styles))
    columns = _concatenate_blocks(blocks, header.width, grid.expected_row_count)
    empty_names = [""] * (len(columns) - len(header.names))
    source_row_numbers = np.arange(len(columns[0])) + start + 1
    return (
        TableBody(
            [*header.names, *empty_names], columns, source_row_numbers, header.units, header.codes
        ),
        decimal,
        diagnostics,
    )


def _infer_column_style(cells: Row, decimal: str) -> ColumnStyle:
    sample = subsample_rows(cells, STYLE_SAMPLE_SIZE)
    nonempty_cells = [cell for cell in sample if cell != ""]
    is_text = len(nonempty_cells) > STYLE_SAMPLE_SIZE / 3 and all(
        parse_cell(cell)[0] == TEXT_CELL for cell in nonempty_cells
    )
    return ColumnStyle(decimal, is_text)


def _concatenate_blocks(blocks: Iterable[CellBlock], width: int, capacity: int) -> list[CellArray]:
    """Copy `blocks` into preallocated columns one at a time, to avoid holding the table twice."""
    columns: list[CellArray] = []
    row_count = 0
    for block in blocks:
        end, width = row_count + len(block[0]), max(width, len(block))
        limits.check_shape(end, width)
        block += [CellArray.create_empty(end - row_count) for _ in range(len(block), width)]
        if not columns:  # most files have no second block
            columns, row_count = block, end
            continue
        if end > len(columns[0]):
            capacity = capacity if end <= capacity else 2 * end
            columns = [
                _write_cells(_allocate_cells(capacity), 0, cells[:row_count]) for cells in columns
            ]
        columns += [_allocate_cells(len(columns[0]), row_count) for _ in range(len(columns), width)]
        columns = [
            _write_cells(column, row_count, cells)
            for column, cells in zip(columns, block, strict=True)
        ]
        row_count = end
    return columns if len(columns[0]) == row_count else [cells[:row_count] for cells in columns]


def _allocate_cells(row_count: int, empty_count: int = 0) -> CellArray:
    """Return `row_count` cells, of which the first `empty_count` are empty and the rest unset."""
    cells = CellArray(np.empty(row_count, np.uint8), np.empty(row_count))
    return _write_cells(cells, 0, CellArray.create_empty(empty_count)) if empty_count else cells


def _write_cells(column: CellArray, start: int, chunk: CellArray) -> CellArray:
    return column.assign_rows(slice(start, start + len(chunk)), chunk)


def apply_detection_limits(body: TableBody, header_rows: Iterable[Row], decimal: str) -> None:
    """Set each cell such as "n.d." to its column's value in a row of detection limits, if any."""
    limit_rows = [
        [parse_cell(cell, decimal) for cell in row] for row in header_rows if is_limit_row(row)
    ]
    for row in [
        *range(len(body))[:LIMIT_SEARCH_ROW_COUNT],
        *range(len(body))[-LIMIT_SEARCH_ROW_COUNT:],
    ]:
        if keywords.DETECTION_LIMIT.search(keywords.tokenize_name(body.get_row_label(row))):
            limit_rows.append([(cells.kinds[row], cells.values[row]) for cells in body.columns])
    for parsed_cells in limit_rows:
        for cells, (kind, limit) in zip(body.columns, parsed_cells, strict=False):
            if kind in NUMERIC_KINDS:
                cells.values[(cells.kinds == BELOW_LIMIT_CELL) & np.isnan(cells.values)] = limit
