"""Non-part columns are exported verbatim, whether or not the file is read in chunks."""

import csv
import zipfile
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from engine.core.settings import Settings
from engine.export.csv_file import write_csv
from engine.export.float_formatting import format_number_lines
from engine.export.result_tables import build_rows_sheet
from engine.export.workbook import write_workbook
from engine.preprocessing.loading import read_pasted_text
from engine.readers.cells import CellArray
from engine.readers.grid import ColumnStyle, parse_block
from engine.readers.splitting import parse_chunk_with_pandas
from engine.readers.tokenizer import split_rows
from engine.selection.analysis import run_analysis
from tests.test_engine.export.test_workbook import read_sheets
from tests.test_engine.readers.synthetic_files import (
    format_cells,
    format_decimal_comma,
    format_delimited,
    generate_amounts,
    generate_shares,
)

ROW_COUNT = 400
CODE_COLUMNS = {
    "version": ["1.1", "1.10", "1.9", "2.0"],
    "price": ["$5", "$12.50", "€7", "$1,200"],
    "address": ["192.168.100.100", "192.168.100.200", "172.160.200.150"],
    "discount": ["12%", "5.0%", "0%"],
    "phone": ["+81312345678", "+4930123", "+15"],
    "well": ["1e5", "12E3", "1E+05"],
    "card": ["12345678901234567891", "12345678901234567892"],
    "day": ["01.02", "10.10", "1.2"],
    "date": ["1.2.2024", "10.10.2024"],
    "load": ["5 kg", "2.50 kg"],
    "odd": ["(5)", "５", ".5", "5."],
}
AMOUNT_COLUMNS = {
    "cost": ["10.50", "3.25", "7.00"],
    "people": ["1,234", "567", "12,000"],
    "ratio": ["0.30000000000000004", "0.00001", "1e-05"],
    "score": ["NA", "4", "n/a", "", "<0.5", "7", "9"],
}


def fit_and_export(table, path, parts):
    result = run_analysis(table, Settings(parts=tuple(parts), group_count=1, method="kmeans"))
    write_csv(path, build_rows_sheet(result.grouping, ["All"]))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {name: list(column) for name, *column in zip(*csv.reader(file), strict=True)}, result


def format_with_other_columns(parts, other_columns, separator=",", format_number=str):
    columns = [*(column.tolist() for column in parts.values()), *map(cycle, other_columns.values())]
    return format_delimited(
        [[*parts, *other_columns], *zip(*columns, strict=False)], separator, format_number
    )


@pytest.fixture(params=["small", "large"])
def file_size_mode(request):
    if request.param == "large":
        request.getfixturevalue("small_chunks")


@pytest.mark.parametrize(("separator", "format_number"), [(",", str), (";", format_decimal_comma)])
def test_non_part_columns_are_exported_verbatim(
    read_content, tmp_path, file_size_mode, separator, format_number
):
    parts, other_columns = generate_shares(ROW_COUNT, 3), CODE_COLUMNS | AMOUNT_COLUMNS
    table = read_content(format_with_other_columns(parts, other_columns, separator, format_number))
    exported_columns, _ = fit_and_export(table, tmp_path / "rows.csv", parts)
    for name, source_cells in other_columns.items():
        assert exported_columns[name] == list(islice(cycle(source_cells), ROW_COUNT))
    for name, values in parts.items():
        assert exported_columns[name] == [f"{value:g}" for value in values]


@pytest.mark.parametrize("name", ["version", "price", "address", "discount", "day"])
def test_a_code_column_suggested_as_a_part_is_exported_verbatim(
    read_content, tmp_path, file_size_mode, name
):
    parts = generate_amounts(ROW_COUNT, 3)
    exported_columns, _ = fit_and_export(
        read_content(format_with_other_columns(parts, {"x": CODE_COLUMNS[name]})),
        tmp_path / "rows.csv",
        parts,
    )
    assert exported_columns["x"] == list(islice(cycle(CODE_COLUMNS[name]), ROW_COUNT))


@pytest.mark.parametrize("last_cell", ["007", "+81", "12E3", "5.0", "9007199254740993", "NA", ""])
def test_a_code_in_the_last_chunk_of_an_integer_column_is_preserved(
    read_content, small_chunks, last_cell
):
    source_cells = [*map(str, range(7, 606)), last_cell]
    assert (
        format_cells(
            read_content(format_with_other_columns(generate_shares(600, 3), {"x": source_cells}))
        )["x"]
        == source_cells
    )


@pytest.mark.parametrize("generate_parts", [generate_shares, generate_amounts])
def test_part_columns_of_a_large_file_store_no_text(read_content, small_chunks, generate_parts):
    table = read_content(
        format_with_other_columns(generate_parts(ROW_COUNT, 4), {}, format_number="{:.2f}".format)
    )
    assert [column.text for column in table.columns] == [None] * 4


def test_parts_are_exported_as_values_except_detection_limits_and_typos(read_content, tmp_path):
    table = read_content("a,b\n12.50%,3\n<0.01%,4\n2O%,5\nNA,6\n7%,1\n9%,2\n")
    exported_columns, _ = fit_and_export(table, tmp_path / "rows.csv", "ab")
    assert exported_columns["a"] == ["12.5", "<0.01%", "2O%", "", "7", "9"]


def test_a_ragged_row_keeps_its_id(read_content):
    table = read_content("id,a,b\n1,3.5,4\n2,1,500.5,2\n3,5.5,7\n4,1.5,9\n")
    assert format_cells(table)["id"] == ["1", "2", "3", "4"]


def test_a_workbook_has_codes_as_text_and_amounts_as_numbers(tmp_path):
    parts = generate_shares(12, 3)
    _, result = fit_and_export(
        read_pasted_text(format_with_other_columns(parts, CODE_COLUMNS | AMOUNT_COLUMNS)),
        tmp_path / "rows.csv",
        parts,
    )
    write_workbook(path := tmp_path / "out.xlsx", result, ["All"])
    exported_columns = {
        name: column for name, *column in zip(*read_sheets(path)["Rows"], strict=True)
    }
    assert {
        name: exported_columns[name][: len(source_cells)]
        for name, source_cells in CODE_COLUMNS.items()
    } == CODE_COLUMNS
    assert exported_columns["cost"][:3] + exported_columns["people"][:3] == [
        10.5,
        3.25,
        7,
        1234,
        567,
        12000,
    ]
    assert exported_columns["score"][:5] == ["NA", 4, "n/a", "", "<0.5"]
    with zipfile.ZipFile(path) as archive:
        assert b'formatCode="0.00"' in archive.read("xl/styles.xml")


@pytest.mark.parametrize("generate_parts", [generate_shares, generate_amounts])
@pytest.mark.parametrize(
    "format_number", ["{:.2f}".format, "{:.18e}".format, "{:05.1f}".format, repr]
)
def test_an_unselected_suggested_part_is_exported_verbatim(
    read_content, tmp_path, file_size_mode, generate_parts, format_number
):
    parts = generate_parts(ROW_COUNT, 4)
    table, (unselected_part, *selected_parts) = (
        read_content(format_with_other_columns(parts, {}, format_number=format_number)),
        parts,
    )
    assert table.suggested_parts == tuple(parts)
    exported_columns, _ = fit_and_export(table, tmp_path / "rows.csv", selected_parts)
    assert exported_columns[unselected_part] == list(
        map(format_number, parts[unselected_part].tolist())
    )


def test_codes_after_the_first_chunk_keep_leading_zeros(read_content, tmp_path, small_chunks):
    parts, codes = (
        generate_amounts(600, 3),
        [f"{999 - row_index * 37 % 300:03}" for row_index in range(599)] + ["007"],
    )
    exported_columns, _ = fit_and_export(
        read_content(format_with_other_columns(parts, {"Store": codes})),
        tmp_path / "rows.csv",
        parts,
    )
    assert exported_columns["Store"] == codes


NUMBER_LIKE_TEXT = st.one_of(
    st.text("0019.,-eE+ %", max_size=7),
    st.from_regex(r"[-+]?[0-9]{0,17}([.,]0{0,6}[0-9]{0,17})?", fullmatch=True),
    st.from_regex(r"-?[0-9](\.[0-9]{0,4})?[eE][-+]?[0-9]{1,3}", fullmatch=True),
    st.floats(allow_nan=False).map(repr),
    st.sampled_from(["NA", "nan", "True", "１２", "0.0001", "0.00001", "-0", "15-", "1.2.3"]),
)


@given(NUMBER_LIKE_TEXT, st.sampled_from(".,"))
def test_a_cell_without_text_or_format_is_reproduced_by_its_value(cell, decimal):
    cell_array = CellArray.parse_cells([cell], decimal)
    assert cell_array.format_cell(0) == cell.strip()
    if cell_array.text is None and cell_array.formats is None:
        assert format_number_lines([cell_array.values]) == [cell.strip()]


@given(
    st.lists(st.lists(NUMBER_LIKE_TEXT, min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from(".,"),
    st.sampled_from([";", ",", "\t", " "]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_bulk_and_row_parsing_give_the_same_values_and_text(
    rows, decimal, separator, quoting, newline
):
    rows = [["1", "2", "3"], *rows]
    chunk = format_delimited(rows, separator, str, quoting=quoting, lineterminator=newline).encode()
    styles = [ColumnStyle(decimal)] * 3
    expected_block = parse_block(split_rows(chunk, separator, 0), styles)
    actual_block = parse_chunk_with_pandas(chunk, separator, styles)
    assume(actual_block is not None)
    for actual, expected in zip(actual_block, expected_block, strict=True):
        np.testing.assert_array_equal(actual.values, expected.values)
        formatted_cells = [
            [cell_array.format_cell(row_index) for row_index in range(len(rows))]
            for cell_array in (actual, expected)
        ]
        assert formatted_cells[0] == formatted_cells[1]


@pytest.mark.parametrize("template", ["{!r}", "{:.17f}", "{:.18e}", "{:.2f}", "{:.22f}"])
def test_long_numbers_that_no_float_prints_keep_their_digits(template):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-6, 15, 3000)
    cells = [template.format(value) for value in values.tolist()]
    for row in range(100, len(cells), 7):
        mantissa, letter, exponent = cells[row].partition("e")
        cells[row] = f"{mantissa[:-1]}{rng.integers(10)}{letter}{exponent}"
    lines = [f"{cell},{row % 7},{row % 5}" for row, cell in enumerate(cells)]
    column = read_pasted_text("\n".join(["code,a,b", *lines])).get_column("code")
    assert list(map(column.format_cell, range(len(cells)))) == cells
