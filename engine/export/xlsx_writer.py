"""A streaming XLSX writer that never interprets text as a formula and never discards long text."""

import io
import math
import traceback
import unicodedata
from collections.abc import Buffer, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from engine.core.atomic_files import write_atomically
from engine.core.progress import (
    INDETERMINATE_PROGRESS,
    CancelledError,
    ProgressCallback,
    ignore_progress,
)
from engine.core.table import Column
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.export.xlsx_rows import format_rows

CellValue = str | float | None
CellFormat = Any  # XlsxWriter's Format

# Excel's limits. Cell length is in UTF-16 code units, so an emoji counts twice.
MAX_SHEET_ROWS, MAX_CELL_LENGTH = 1_048_576, 32_767
LINE_HEIGHT_PT, MAX_ROW_HEIGHT_PT = 15, 409
COLUMN_WIDTH_RANGE = (9, 44)  # in characters
PERCENT_FORMAT, COUNT_FORMAT = "0.0%", "#,##0"
HEADER_STYLE = {"bold": True, "bg_color": "#eef1f5", "bottom": 1, "bottom_color": "#8d949c"}


class WorkbookWriter:
    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._styles: dict[str, CellFormat] = {}
        # Each has a sheet name, a cell reference and a text chunk.
        self.overflow_rows: list[tuple[str, str, str]] = []

    def get_style(self, **properties: Any) -> CellFormat:
        if (key := repr(properties)) not in self._styles:
            self._styles[key] = self._workbook.add_format(properties)
        return self._styles[key]

    def add_sheet(
        self, name: str, widths: Sequence[float], worksheet_class: type | None = None
    ) -> SheetWriter:
        used_names = [sheet.name for sheet in self._workbook.worksheets()]
        worksheet = self._workbook.add_worksheet(
            make_unique_name(name, used_names), worksheet_class
        )
        for column_index, width in enumerate(widths):
            worksheet.set_column(column_index, column_index, width)
        return SheetWriter(self, worksheet)


class SheetWriter:
    def __init__(self, workbook_writer: WorkbookWriter, worksheet: Any) -> None:
        self._workbook_writer, self.worksheet, self.row_count = workbook_writer, worksheet, 0

    def add_row(
        self, cells: Iterable[CellValue] = (), styles: CellFormat | list[CellFormat] = None
    ) -> None:
        """Append a row. `styles` is one format for all `cells`, or a list with one for each."""
        worksheet = self.worksheet
        row_index = self.row_count
        has_style_per_cell = isinstance(styles, list)
        for column_index, cell in enumerate(cells):
            style = styles[column_index] if has_style_per_cell else styles
            if isinstance(cell, str) and cell:
                text = self._truncate_text(cell, 0, column_index)
                worksheet.write_string(row_index, column_index, text, style)
            elif not isinstance(cell, str | None) and math.isfinite(cell):
                worksheet.write_number(row_index, column_index, cell, style)
            elif cell in (math.inf, -math.inf):
                worksheet.write_string(row_index, column_index, str(cell), style)
            elif cell is None:
                worksheet.write_blank(row_index, column_index, None, style)
        self.row_count += 1

    def add_rows(
        self, columns: Sequence[Column], styles: Sequence[CellFormat], row_slice: slice
    ) -> None:
        """Append the rows `row_slice` of `columns`, straight to XlsxWriter's file of rows."""
        worksheet = self.worksheet
        style_indices = [style._get_xf_index() if style else 0 for style in styles]
        xml = format_rows(
            columns, style_indices, row_slice, self.row_count + 1, self._truncate_text
        )
        self.row_count += row_slice.stop - row_slice.start
        worksheet._write_single_row(self.row_count)  # flushes the row that it still buffers
        worksheet.row_data_fh.write(xml)
        worksheet.dim_rowmax = self.row_count - 1

    def add_header_row(
        self, names: Sequence[str], numeric_mask: Sequence[bool], indent: int = 0
    ) -> None:
        """Append a header row. Numeric columns double `indent` to clear the filter button."""
        get_style = self._workbook_writer.get_style
        text_style = get_style(**HEADER_STYLE, align="left", indent=indent)
        numeric_style = get_style(**HEADER_STYLE, align="right", indent=2 * indent)
        styles = [numeric_style if is_numeric else text_style for is_numeric in numeric_mask]
        self.add_row(names, styles)

    def adjust_row_height(self, text: str, width: float) -> None:
        """Fit the next row to `text` wrapped at `width`, since some programs do not autofit."""
        line_count = math.ceil(_compute_display_width(text) / width)
        height_pt = min(LINE_HEIGHT_PT * max(line_count, 1), MAX_ROW_HEIGHT_PT)
        self.worksheet.set_row(self.row_count, height_pt)

    def _truncate_text(self, text: str, row_offset: int, column_index: int) -> str:
        """Return what a cell can hold of `text`. `row_offset` counts from the next row."""
        chunk_length = MAX_CELL_LENGTH // 2
        if len(text) <= chunk_length or len(text.encode("utf-16-le")) // 2 <= MAX_CELL_LENGTH:
            return text
        from xlsxwriter.utility import xl_rowcol_to_cell

        cell_address = (
            self.worksheet.name,
            xl_rowcol_to_cell(self.row_count + row_offset, column_index),
        )
        self._workbook_writer.overflow_rows += [
            (*cell_address, text[offset : offset + chunk_length])
            for offset in range(chunk_length, len(text), chunk_length)
        ]
        return text[:chunk_length]


class _CancellableBuffer(io.BytesIO):
    """Calls `progress` as XlsxWriter compresses the sheets, which takes most of a large export."""

    def __init__(self, progress: ProgressCallback) -> None:
        super().__init__()
        self._progress = progress

    def write(self, data: Buffer, /) -> int:
        # After a cancellation, the zip file must still be able to close.
        progress, self._progress = self._progress, ignore_progress
        progress(INDETERMINATE_PROGRESS)
        self._progress = progress
        return super().write(data)


@contextmanager
def open_workbook_writer(path: Path, progress: ProgressCallback) -> Iterator[WorkbookWriter]:
    """Yield a writer for `path`. Rows go to temporary files, so only the final zip is in memory."""
    import xlsxwriter

    with (
        write_atomically(path) as temporary_path,
        TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory,
    ):
        buffer = _CancellableBuffer(progress)
        options = {"constant_memory": True, "tmpdir": temporary_directory, "use_zip64": True}
        workbook = xlsxwriter.Workbook(buffer, options)
        try:
            yield (workbook_writer := WorkbookWriter(workbook))
            _add_overflow_sheet(workbook_writer)
            workbook.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            cause: OSError = error.args[0]
            # XlsxWriter leaves its ZipFile open. This finalizes it before `buffer` is closed.
            traceback.clear_frames(cause.__traceback__)
            raise cause from None
        except CancelledError as error:
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            for worksheet in workbook.worksheets():
                with suppress(OSError):
                    worksheet.row_data_fh.close()  # Windows cannot delete an open file
        progress(1.0)
        temporary_path.write_bytes(buffer.getbuffer())


def compute_column_width(texts: Iterable[str], margin: int = 3) -> float:
    """Return the column width, in characters, that fits `texts`, within COLUMN_WIDTH_RANGE."""
    min_width, max_width = COLUMN_WIDTH_RANGE
    text_width = max((_compute_display_width(text[:max_width]) for text in texts), default=0)
    return min(max(text_width + margin, min_width), max_width)


def get_number_format(magnitude: float, is_share: bool) -> str:
    """Return an Excel number format that shows three or four digits of a value of `magnitude`."""
    magnitude = abs(magnitude) * (100 if is_share else 1)
    if not is_share and not 1e-4 < magnitude < 1e12:
        return "General"
    decimal_count = int(np.clip(2 - np.floor(np.log10(magnitude or 1)), 0, 8))
    if is_share:
        return f"0.{'0' * max(decimal_count - 1, 1)}%"
    return f"#,##0.{'0' * decimal_count}".rstrip(".")


def _compute_display_width(text: str) -> int:
    """Return the width of `text`, counting each wide East Asian character as 2."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _add_overflow_sheet(workbook_writer: WorkbookWriter) -> None:
    if workbook_writer.overflow_rows:
        sheet = workbook_writer.add_sheet(_("Long cells"), [14, 10, 100])
        headings = [_("Sheet"), _("Cell"), _("The rest of its text, which one cell cannot hold")]
        sheet.add_header_row(headings, [False] * 3)
        for overflow_row in workbook_writer.overflow_rows:
            sheet.add_row(overflow_row)
