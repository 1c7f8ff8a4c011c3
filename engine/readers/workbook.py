"""Reading of Excel and OpenDocument sheets as Grids, and selection of the default sheet."""

__lazy_modules__ = [
    "engine.readers.layout.ods",
    "engine.readers.layout.relationships",
    "engine.readers.layout.xlsb",
    "engine.readers.layout.xlsx",
]

import datetime
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import BinaryIO, Protocol, cast
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.record_types import CONTENTS_MEMBER_NAME
from engine.core.table import Table
from engine.core.translation import format_list
from engine.readers import limits
from engine.readers.cells import Cell, Row, format_duration
from engine.readers.grid import CellBlock, ColumnStyle, Grid, parse_block
from engine.readers.layout.ods import OdsScanner, is_plain_ods
from engine.readers.layout.relationships import read_relationships
from engine.readers.layout.sheet import SheetLayout
from engine.readers.layout.xlsb import XlsbScanner
from engine.readers.layout.xlsx import XlsxScanner

# The number of cells converted to Python objects per batch.
BATCH_CELL_COUNT = 200_000
# A sheet with fewer rows is treated as a cover or a settings sheet, if another has more.
MIN_TABLE_ROWS = 5
# The number of remedy buttons that fit beside a message.
MAX_SHEET_REMEDIES = 3

ZIP_SIGNATURE, COMPOUND_FILE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# What the parsers raise on malformed input. Any other exception is an internal error.
PARSE_ERRORS = (
    *(CalamineError, zipfile.BadZipFile, zlib.error, ParseError, ExpatError, struct.error),
    *(EOFError, LookupError, OSError, RuntimeError, ValueError),
)


class LayoutScanner(Protocol):
    def scan_sheet(self, name: str, check_cancelled: Callable[[], None]) -> SheetLayout: ...


class Workbook:
    """An open workbook. Layouts are scanned first, since calamine allocates the bounding box."""

    def __init__(self, stream: BinaryIO, progress: ProgressCallback) -> None:
        self._stream, self._progress = stream, progress
        self._scanner: LayoutScanner | None = None
        with _convert_parse_errors():
            stream.seek(0)
            self._archive = (
                zipfile.ZipFile(stream)
                if stream.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
                else None
            )
            members = self._archive.filelist if self._archive else []
            limits.check_byte_count(sum(member.file_size for member in members))
            if self._archive and is_plain_ods(self._archive):  # calamine loads every sheet at once
                self._scanner = OdsScanner(self._archive, lambda: progress(0))
                for name, layout in self._scanner.layouts.items():
                    limits.check_sheet_extent(layout.row_widths, name)
            stream.seek(0)
            try:
                self._book = CalamineWorkbook.from_filelike(stream)
            except CalamineError:
                _check_not_analysis(members)
                if not hasattr(stream, "name"):  # a pipe
                    raise
                # calamine reports the specific error only when it is given a path.
                self._book = CalamineWorkbook.from_path(stream.name)
        sheets = [
            sheet for sheet in self._book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
        self.sheets = tuple(sheet.name for sheet in sheets)

    def read_grid(self, name: str, head_row_count: int) -> Grid:
        """Return the sheet `name` as a Grid whose rows and columns are indexed from cell A1."""
        if name not in self.sheets:
            raise InputError(
                create_diagnostic("no-sheet", sheet=name, sheets=format_list(self.sheets))
            )
        with _convert_parse_errors():
            self._scanner = self._scanner or self._create_scanner()
            layout = self._scanner.scan_sheet(name, lambda: self._progress(0))
            limits.check_sheet_extent(layout.row_widths, name)
            has_merges = not isinstance(self._scanner, OdsScanner)  # calamine omits those of .ods
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=has_merges)
            layout.merged_ranges += sheet.merged_cell_ranges if has_merges else []
        row_offset, column_offset = sheet.start or (0, 0)
        limits.check_shape(sheet.height, column_offset + sheet.width)
        rows = enumerate(cast(Iterator[Sequence[object]], sheet.iter_rows(preserve_errors=True)))
        batch_size = BATCH_CELL_COUNT // max(1, column_offset + sheet.width)
        head = _read_rows(rows, row_offset + head_row_count + batch_size, column_offset, layout)

        def iter_remaining_blocks(styles: Sequence[ColumnStyle]) -> Iterator[CellBlock]:
            rows_read = len(head)
            while batch := _read_rows(rows, batch_size, column_offset, layout):
                rows_read += len(batch)
                self._progress(rows_read / (row_offset + sheet.height))
                yield parse_block(batch, styles)

        return Grid(
            head, iter_remaining_blocks, row_offset + sheet.height, sheet=name, layout=layout
        )

    def _create_scanner(self) -> LayoutScanner:
        if self._archive is None:
            from engine.readers.layout.xls import XlsScanner  # imports xlrd

            self._stream.seek(0)
            return XlsScanner(self._stream.read())
        member = read_relationships(self._archive, "").get("officeDocument", "xl/workbook.xml")
        return (XlsbScanner if member.endswith(".bin") else XlsxScanner)(self._archive, member)


def is_usable_table(table: Table) -> bool:
    return bool(table.compositions) and table.row_count >= MIN_TABLE_ROWS


def read_best_sheet(
    sheets: Sequence[str], read_sheet: Callable[[str], Table], file_name: str
) -> Table:
    """Return the first usable table in `sheets`, or else the largest, preferring a composition."""
    tables, failed_sheets, diagnostic = [], set(), create_diagnostic("empty", file=file_name)
    for sheet in sheets:
        try:
            tables.append(table := read_sheet(sheet))
        except InputError as error:
            failed_sheets.add(sheet)
            if error.diagnostic.code not in ("empty", "no-rows", "no-rows-below-header"):
                other_sheets = [
                    other_sheet for other_sheet in sheets if other_sheet not in failed_sheets
                ]
                raise InputError(_add_sheet_remedies(error.diagnostic, other_sheets)) from None
            diagnostic = diagnostic if error.diagnostic.code == "empty" else error.diagnostic
        else:
            if is_usable_table(table):
                break
    if not tables:
        raise InputError(diagnostic)
    table = max(tables, key=lambda table: (bool(table.compositions), table.row_count))
    sheet_diagnostic = create_diagnostic(
        "sheet", count=len(sheets), sheet=table.options.sheet or ""
    )
    return (
        replace(table, diagnostics=(sheet_diagnostic, *table.diagnostics))
        if len(sheets) > 1
        else table
    )


def _check_not_analysis(members: Sequence[zipfile.ZipInfo]) -> None:
    if any(member.filename == CONTENTS_MEMBER_NAME for member in members):
        diagnostic = create_diagnostic("saved-analysis")
        raise InputError(diagnostic)


def _add_sheet_remedies(diagnostic: Diagnostic, sheets: list[str]) -> Diagnostic:
    for sheet in sheets[:MAX_SHEET_REMEDIES]:
        diagnostic = diagnostic.with_remedy("read-sheet", sheet=sheet)
    return diagnostic


def _read_rows(
    rows: Iterator[tuple[int, Sequence[object]]],
    row_count: int,
    column_offset: int,
    layout: SheetLayout,
) -> list[Row]:
    """Return the next `row_count` rows, left-padded by `column_offset`, with codes as text."""
    with _convert_parse_errors():
        batch = list(islice(rows, row_count))
    converted_rows: list[Row] = []
    for row, values in batch:
        if datetime.time in map(type, values):
            values = list(map(_restore_duration, values))
        cells = [*[""] * column_offset, *map(_convert_cell, values)]
        for column, code_format in layout.code_formats.get(row, ()):
            if column < len(cells) and isinstance(value := cells[column], float):
                cells[column] = code_format.format_value(value)
        converted_rows.append(cells)
    return converted_rows


def _restore_duration(value: object) -> object:
    """Return a date in January 1900 as a duration, since 25 hours formatted as h:mm give one."""
    if isinstance(value, datetime.date) and (value.year, value.month) == (1900, 1):
        return datetime.datetime.fromisoformat(value.isoformat()) - datetime.datetime(1899, 12, 31)
    return value


def _convert_cell(value: object) -> Cell:
    if isinstance(value, float | str):
        return value
    if type(value) is int:
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, datetime.timedelta):
        return format_duration(value.total_seconds())
    return value.value if isinstance(value, CellError) else str(value)


@contextmanager
def _convert_parse_errors() -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise InputError(create_diagnostic("password")) from None
    except BaseException as error:
        if isinstance(error, CalamineError) and "limit exceeded" in str(error):
            raise limits.create_cell_limit_error() from None
        # calamine can also panic. PanicException is not an Exception and cannot be imported.
        if isinstance(error, PARSE_ERRORS) or type(error).__name__ == "PanicException":
            raise InputError(create_diagnostic("damaged-workbook")) from error
        raise
