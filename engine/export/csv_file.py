"""Excel-compatible CSV output: UTF-8 with a byte order mark, and formula-escaped text."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from engine.core.atomic_files import write_atomically
from engine.core.blocks import generate_slices
from engine.core.formula_escaping import FORMULA_PREFIXES, escape_formula
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.table import Column
from engine.export.float_formatting import format_number_lines
from engine.export.result_tables import get_primary_cells

# A batch of this many cells takes about 10 ms, and fits in the CPU cache.
BATCH_CELL_COUNT = 150_000
# In a wide table, numpy call overhead would dominate batches of fewer rows.
MIN_BATCH_SIZE = 256

_SPECIAL_CHARACTERS = '",;\t\r\n'  # LibreOffice also splits at semicolons and tabs
_ESCAPE_PATTERN = re.compile(f"[{FORMULA_PREFIXES}{_SPECIAL_CHARACTERS}]")
_QUOTE_PATTERN = re.compile(f"[{_SPECIAL_CHARACTERS}]")


def write_csv(
    path: Path, columns: Sequence[Column], progress: ProgressCallback = ignore_progress
) -> None:
    """Write `columns` to `path` atomically. `progress` may raise to cancel the write."""
    row_count = len(get_primary_cells(columns[0]))
    batch_size = max(BATCH_CELL_COUNT // len(columns), MIN_BATCH_SIZE)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        header = ",".join(_escape_field(column.name) for column in columns)
        file.write(f"{header}\r\n".encode("utf-8-sig", "replace"))
        for row_slice in generate_slices(row_count, batch_size):
            progress(row_slice.start / row_count)
            lines = map(",".join, zip(*_iter_formatted_columns(columns, row_slice), strict=True))
            file.write("\r\n".join([*lines, ""]).encode("utf-8", "replace"))
        progress(1.0)


def _iter_formatted_columns(columns: Sequence[Column], row_slice: slice) -> Iterator[list[str]]:
    """Yield the CSV fields of each column with text, and of each run of numeric columns."""
    for is_numeric, column_run in groupby(columns, lambda column: column.text is None):
        if is_numeric:
            yield format_number_lines(
                [column.numbers[row_slice] for column in column_run if column.numbers is not None]
            )
        else:
            yield from (_format_column(column, row_slice) for column in column_run)


def _format_column(column: Column, row_slice: slice) -> list[str]:
    assert column.text is not None
    cells: list[str] = column.text[row_slice].tolist()
    if _ESCAPE_PATTERN.search("".join(cells)):
        fields = {cell: _escape_field(cell) for cell in set(cells)}
        cells = [fields[cell] for cell in cells]
    if column.numbers is None:
        return cells
    numbers = format_number_lines([column.numbers[row_slice]])
    return [cell or number for cell, number in zip(cells, numbers, strict=True)]


def _escape_field(cell: str) -> str:
    cell = escape_formula(cell)
    return '"{}"'.format(cell.replace('"', '""')) if _QUOTE_PATTERN.search(cell) else cell
