"""Loading of a Table from a file or from pasted text.

The `delimited_text` and `workbook` readers produce a Grid of cells. `_parse_grid` then runs each
stage: header, body, orientation, non-data rows, total rows, column types and compositions.
"""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.table import ReadOptions, Table
from engine.core.translation import _
from engine.preprocessing.cell_units import convert_cell_units
from engine.preprocessing.inference.selection import infer_pipeline
from engine.preprocessing.orientation import (
    create_orientation_diagnostics,
    is_transposed,
    transpose_body,
)
from engine.preprocessing.parts.composition_detection import find_compositions
from engine.readers.column_types import build_columns
from engine.readers.delimited_text import open_text_grid
from engine.readers.durations import resolve_durations
from engine.readers.encodings import ENCODINGS
from engine.readers.grid import Grid
from engine.readers.header import find_header
from engine.readers.layout.adjustments import (
    add_hidden_diagnostics,
    check_formulas,
    fill_merged_columns,
    fill_merged_rows,
)
from engine.readers.layout.sheet import is_in_ranges
from engine.readers.limits import MAX_BYTES, check_byte_count
from engine.readers.non_data_rows import mask_ragged_rows, remove_non_data_rows
from engine.readers.splitting import SEPARATORS
from engine.readers.statistical_file import (
    SIGNATURE_LENGTH,
    Variable,
    is_statistical_file,
    read_statistical_file,
)
from engine.readers.table_body import TableBody, apply_detection_limits, read_body
from engine.readers.total_rows import remove_total_rows
from engine.readers.workbook import (
    COMPOUND_FILE_SIGNATURE,
    MIN_TABLE_ROWS,
    ZIP_SIGNATURE,
    Workbook,
    is_usable_table,
    read_best_sheet,
)

__all__ = [
    "ENCODINGS",
    "SEPARATORS",
    "STATISTICAL_SUFFIXES",
    "TABLE_SUFFIXES",
    "WORKBOOK_SUFFIXES",
    "read_pasted_text",
    "read_source_table",
    "read_table",
]

# For file dialogs only: the format is detected from the content.
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
STATISTICAL_SUFFIXES = (".sav", ".zsav", ".dta")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", *WORKBOOK_SUFFIXES, *STATISTICAL_SUFFIXES)

_DEFAULT_OPTIONS = ReadOptions()


def read_table(
    path: Path,
    options: ReadOptions = _DEFAULT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
) -> Table:
    """Return the table at `path`, with its inferred pipeline applied."""
    return infer_pipeline(read_source_table(path, options, progress))


def read_source_table(
    path: Path,
    options: ReadOptions = _DEFAULT_OPTIONS,
    progress: ProgressCallback = ignore_progress,
) -> Table:
    """Return the table at `path` as the file gives it."""
    try:
        with path.open("rb") as file:
            # A pipe is not seekable.
            stream = file if file.seekable() else io.BytesIO(file.read(MAX_BYTES + 1))
            return _read_stream(stream, path.name, options, progress)
    except FileNotFoundError, NotADirectoryError:
        diagnostic = create_diagnostic("no-file", file=path.name)
    except OSError as error:
        if error.errno is None:  # not from a system call, so raised by `progress`
            raise
        if path.is_dir():
            diagnostic = create_diagnostic("folder", file=path.resolve().name)
        elif isinstance(error, PermissionError):
            diagnostic = create_diagnostic("locked", file=path.name)
        else:
            cause = os.strerror(error.errno)
            diagnostic = create_diagnostic("unreadable", file=path.name, cause=cause)
    raise InputError(diagnostic)


def read_pasted_text(text: str, options: ReadOptions = _DEFAULT_OPTIONS) -> Table:
    stream = io.BytesIO(text.encode(errors="replace"))
    options = replace(options, encoding="utf-8")
    return infer_pipeline(_read_stream(stream, _("Pasted cells"), options, ignore_progress))


def _read_stream(
    stream: BinaryIO, name: str, options: ReadOptions, progress: ProgressCallback
) -> Table:
    progress(0.0)
    check_byte_count(byte_count := stream.seek(0, os.SEEK_END))
    stream.seek(0)
    signature = stream.read(SIGNATURE_LENGTH)
    if is_statistical_file(signature):
        table = _read_variables(stream, name, options, progress)
    elif signature.startswith((ZIP_SIGNATURE, COMPOUND_FILE_SIGNATURE)):
        workbook = Workbook(stream, progress)

        def read_named_sheet(sheet: str) -> Table:
            return replace(_read_sheet(workbook, sheet, name, options), sheets=workbook.sheets)

        if options.sheet:
            table = read_named_sheet(options.sheet)
        else:
            table = read_best_sheet(workbook.sheets, read_named_sheet, name)
    else:
        with open_text_grid(stream, byte_count, options, progress) as grid:
            table = _parse_grid(grid, name, options)
    if len(table.columns) == 1:
        table = _split_single_column(table, options)
    progress(1.0)
    return table


def _read_variables(
    stream: BinaryIO, name: str, options: ReadOptions, progress: ProgressCallback
) -> Table:
    """Read an SPSS or Stata file, which has no layout to detect."""
    body, variables = read_statistical_file(stream, options.encoding, progress)
    if not any(cells.kinds.any() for cells in body.columns):
        raise InputError(create_diagnostic("no-rows", file=name))
    body.restore_text_columns()
    diagnostics = resolve_durations(body)
    convert_cell_units(body)
    table = _build_table(body, name, np.zeros(len(variables), bool), diagnostics)
    columns = tuple(map(Variable.annotate_column, variables, table.columns, strict=True))
    return replace(table, columns=columns, options=ReadOptions(encoding=options.encoding))


def _read_sheet(workbook: Workbook, sheet: str, name: str, options: ReadOptions) -> Table:
    grid = workbook.read_grid(sheet, options.header_row or 0)
    # A cover sheet with a few uncalculated formulas is skipped like one without formulas.
    can_skip = not options.sheet and sheet != workbook.sheets[-1]
    can_skip &= len(grid.layout.uncalculated_cells) < MIN_TABLE_ROWS
    try:
        table = _parse_grid(grid, name, options)
    except InputError:
        if not can_skip:
            check_formulas(grid.layout, sheet)  # the more likely cause
        raise
    if can_skip and grid.layout.uncalculated_cells and not is_usable_table(table):
        raise InputError(create_diagnostic("no-rows", file=name))
    check_formulas(grid.layout, sheet, table)
    return add_hidden_diagnostics(table, grid.layout)


def _parse_grid(grid: Grid, name: str, options: ReadOptions) -> Table:
    if not any(str(cell).strip() for row in grid.head for cell in row):
        raise InputError(create_diagnostic("empty", file=name))
    header = find_header(grid.head, options.header_row, grid.separator)
    body, decimal, diagnostics = read_body(grid, header, options.decimal)
    fill_merged_rows(body, grid.layout)
    body.restore_text_columns()

    header_rows = grid.head[header.rows.start : header.rows.stop]
    should_transpose = options.is_transposed
    if should_transpose is None:
        should_transpose = is_transposed(body)
    if should_transpose:
        leading_rows = fill_merged_columns(grid.head[: header.rows.stop], grid.layout)
        body, source_row_indices = transpose_body(body, leading_rows, decimal)
        body.restore_text_columns()
        is_hidden = is_in_ranges(source_row_indices, grid.layout.hidden_rows)
    else:
        diagnostics = [*header.diagnostics, *diagnostics, *remove_non_data_rows(body, header_rows)]
        if grid.separator:
            diagnostics += mask_ragged_rows(body, header.width, grid.separator)
            body.split_compound_key()
        is_hidden = is_in_ranges(np.arange(len(body.columns)), grid.layout.hidden_columns)
    if not any(cells.kinds.any() for cells in body.columns):
        raise InputError(create_diagnostic("no-rows", file=name))
    diagnostics += resolve_durations(body)
    convert_cell_units(body)
    apply_detection_limits(body, () if should_transpose else header_rows, decimal)
    if not options.keep_totals:
        diagnostics += remove_total_rows(body)

    if grid.encoding and not options.encoding and not grid.encoding.startswith("utf"):
        encoding_name = ENCODINGS.get(grid.encoding, grid.encoding)
        diagnostics.insert(0, create_diagnostic("encoding", name=encoding_name))

    table = _build_table(body, name, is_hidden, diagnostics)
    if options.is_transposed is None:
        has_constant_total = any(composition.total for composition in table.compositions)
        diagnostics = create_orientation_diagnostics(body, should_transpose, has_constant_total)
        table = replace(table, diagnostics=(*diagnostics, *table.diagnostics))
    resolved_options = replace(
        options,
        sheet=grid.sheet,
        encoding=grid.encoding,
        separator=grid.separator,
        decimal=decimal,
        header_row=header.rows.stop if header.rows else 0,
        is_transposed=should_transpose,
    )
    return replace(table, options=resolved_options)


def _build_table(
    body: TableBody, name: str, is_hidden: BoolArray, diagnostics: list[Diagnostic]
) -> Table:
    columns, cell_diagnostics = build_columns(body, is_hidden)
    compositions, total_diagnostics = find_compositions(columns)
    return Table(
        name,
        tuple(columns),
        body.source_row_numbers,
        compositions,
        (*diagnostics, *cell_diagnostics, *total_diagnostics),
        headings=body.headings,
    )


def _split_single_column(table: Table, options: ReadOptions) -> Table:
    """Reparse a one-column `table` as delimited text, and return the result if it has parts.

    A spreadsheet that imported a file with the wrong separator stores each row in one cell.
    """
    column, header_row = table.columns[0], table.options.header_row
    if column.numbers is not None or table.options.is_transposed or not header_row:
        return table
    lines = np.full(table.source_row_numbers[-1], "", object)
    lines[header_row - 1], lines[table.source_row_numbers - 1] = column.name, column.text
    data, text_options = "\n".join(lines).encode(), ReadOptions(encoding="utf-8")
    try:
        with open_text_grid(io.BytesIO(data), len(data), text_options, ignore_progress) as grid:
            split_table = _parse_grid(grid, table.name, replace(options, header_row=header_row))
    except InputError:
        return table
    if not split_table.compositions or str(grid.separator).isspace():
        return table
    split_diagnostic = create_diagnostic("one-column")
    resolved_options = replace(
        table.options,
        decimal=split_table.options.decimal,
        is_transposed=split_table.options.is_transposed,
    )
    hidden_row_diagnostics = [
        diagnostic for diagnostic in table.diagnostics if diagnostic.code == "hidden-rows"
    ]
    return replace(
        split_table,
        diagnostics=(split_diagnostic, *split_table.diagnostics, *hidden_row_diagnostics),
        options=resolved_options,
        sheets=table.sheets,
    )
