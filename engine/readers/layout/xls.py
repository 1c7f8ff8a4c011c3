"""The layout of .xls sheets, as xlrd reads it. Record types are those of [MS-XLS], §2.3."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from struct import unpack_from

import xlrd

from engine.readers.layout.code_formats import parse_code_format
from engine.readers.layout.sheet import CellIndex, SheetLayout

FORMULA_RECORD, END_RECORD, UNCALCULATED_RECORD, SHEET_RECORD = 0x06, 0x0A, 0x5E, 0x85
# The results that libraries store for a formula that they cannot calculate: 0, or empty text.
PLACEHOLDER_RESULTS = (bytes(8), b"\x03\0\0\0\0\0\xff\xff")
# Spreadsheet applications write this stream, and libraries do not.
PROPERTIES_STREAM = "\x05SummaryInformation"


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Raise xlrd's own errors as ValueError, so that callers need not import it."""
    try:
        yield
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError) as error:
        raise ValueError(f"malformed .xls file: {error}") from error


class XlsScanner:
    @_translate_errors()
    def __init__(self, content: bytes) -> None:
        self._book = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),  # its warnings would go to standard output
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
        )
        formats = (self._book.format_map[style.format_key] for style in self._book.xf_list)
        self._styles = [
            parse_code_format(number_format.format_str or "") for number_format in formats
        ]
        container = xlrd.compdoc.CompDoc(content, io.StringIO(), ignore_workbook_corruption=True)
        self._has_properties = container.get_named_stream(PROPERTIES_STREAM) is not None
        self._stream = container.get_named_stream("Workbook") or container.get_named_stream("Book")
        sheet_offsets = [
            unpack_from("<I", self._stream, offset)[0]
            for record_type, offset in _iterate_records(self._stream, 0)
            if record_type == SHEET_RECORD and self._stream[offset + 5] == 0  # a worksheet
        ]
        self._sheet_offsets = dict(zip(self._book.sheet_names(), sheet_offsets, strict=False))

    @_translate_errors()
    def scan_sheet(self, name: str, check_cancelled: Callable[[], None]) -> SheetLayout:
        sheet, layout = self._book.sheet_by_name(name), SheetLayout()
        layout.hidden_rows = [
            range(index, index + 1) for index, row in sheet.rowinfo_map.items() if row.hidden
        ]
        layout.hidden_columns = [
            range(index, index + 1) for index, column in sheet.colinfo_map.items() if column.hidden
        ]
        for row in range(sheet.nrows):
            check_cancelled()
            for column, cell_type in enumerate(sheet.row_types(row)):
                if cell_type not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK):
                    layout.row_widths[row] = column + 1
                    if code_format := self._styles[sheet.cell_xf_index(row, column)]:
                        layout.code_formats[row].append((column, code_format))
        self._book.unload_sheet(name)
        layout.uncalculated_cells = self._find_uncalculated_cells(name)
        return layout

    def _find_uncalculated_cells(self, name: str) -> list[CellIndex]:
        """Return the formulas' cells, if a library wrote the sheet and none has a result."""
        cells, needs_recalculation = [], not self._has_properties
        for record_type, offset in _iterate_records(self._stream, self._sheet_offsets[name]):
            needs_recalculation |= record_type == UNCALCULATED_RECORD
            if record_type == FORMULA_RECORD:
                row, column, result = unpack_from("<HH2x8s", self._stream, offset)
                if result not in PLACEHOLDER_RESULTS:
                    return []
                cells.append((row, column))
        return cells if needs_recalculation else []


def _iterate_records(stream: bytes, offset: int) -> Iterator[tuple[int, int]]:
    """Yield the type and payload offset of each record, from `offset` to the next END_RECORD."""
    while (header := unpack_from("<HH", stream, offset))[0] != END_RECORD:
        yield header[0], offset + 4
        offset += 4 + header[1]
