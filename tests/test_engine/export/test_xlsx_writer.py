"""Rows that are written in bulk, against XlsxWriter's own cells."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.progress import INDETERMINATE_PROGRESS, CancelledError, ignore_progress
from engine.core.table import Column
from engine.export.xlsx_writer import open_workbook_writer
from tests.test_engine.export.spreadsheets import read_workbook

AWKWARD_TEXTS = ["", "=1+1", " a ", "007", "<r>&", "_x0041_", "a\r\nb", "\0", "1,2", "😀"]
TEXTS = st.sampled_from(AWKWARD_TEXTS) | st.text("a<>&,_ \n\x01\"'", max_size=5)
NUMBERS = st.sampled_from([np.nan, np.inf, -np.inf, 0, -2, 0.25, 1.2e-7, 3e-30, 1e15, 1e300])


@settings(max_examples=25)
@given(st.lists(st.tuples(TEXTS, NUMBERS, NUMBERS), min_size=2, max_size=8))
def test_bulk_rows_read_back_like_single_cells(tmp_path_factory, rows):
    texts, first, second = zip(*rows, strict=True)
    texts, first, second = np.array(texts, object), np.array(first, float), np.array(second, float)
    columns = [Column("a", first), Column("b", second), Column("c", text=texts)]
    columns += [Column("d", first, texts), Column("e", second)]
    path = tmp_path_factory.getbasetemp() / "bulk.xlsx"
    with open_workbook_writer(path, ignore_progress) as workbook:
        styles = [None] * 4 + [workbook.get_style(num_format="0.0%")]
        bulk_sheet, single_sheet = (workbook.add_sheet(name, []) for name in ("bulk", "single"))
        for sheet in (bulk_sheet, single_sheet):
            sheet.add_row(list("abcde"))
        for row_slice in (slice(0, 1), slice(1, len(rows))):
            bulk_sheet.add_rows(columns, styles, row_slice)
        for text, a, b in rows:
            single_sheet.add_row([a, b, text, text or a, b], styles)
        for sheet in (bulk_sheet, single_sheet):
            sheet.add_row(["end"])
    sheets = read_workbook(path)
    assert sheets["bulk"] == sheets["single"]
    actual, expected = (
        [(cell.data_type, cell.number_format) for row in sheet.rows for cell in row]
        for sheet in openpyxl.load_workbook(path)
    )
    assert actual == expected


def test_cancelling_during_compression_keeps_the_previous_file(tmp_path):
    def cancel_compression(fraction):
        if fraction == INDETERMINATE_PROGRESS:
            raise CancelledError

    (path := tmp_path / "book.xlsx").write_text("previous")
    with pytest.raises(CancelledError), open_workbook_writer(path, cancel_compression) as workbook:
        workbook.add_sheet("Rows", []).add_row([1])
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "previous"
