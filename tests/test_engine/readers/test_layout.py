"""Workbooks are read as displayed: error values, merged ranges, code formats and hidden cells."""

import io
import re
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter.utility import xl_rowcol_to_cell

from engine.readers import limits
from engine.readers.cell_references import format_reference, parse_column_letters
from engine.readers.layout import xlsx as xlsx_layout
from engine.readers.layout.code_formats import parse_code_format
from tests.test_engine.readers.binary_workbook import create_xlsb
from tests.test_engine.readers.synthetic_files import (
    create_xlsx,
    format_cells,
    format_delimited,
    generate_amounts,
    generate_shares,
    get_diagnostic_codes,
)

PART_COLUMNS = generate_shares(10, 3)
VALUES = [
    list(row) for row in zip(*(column.tolist() for column in PART_COLUMNS.values()), strict=True)
]
SITES, STORES = ["North", *[None] * 4, *["South"] * 5], [7, 42, 12345, 7, 0] * 2
ROWS = [
    ["Site", "Store", "Salary", *PART_COLUMNS],
    *(
        [SITES[index], STORES[index], 30_000 + 917 * index * index, *VALUES[index]]
        for index in range(10)
    ),
]


def create_edited_xlsx(rows, edit_sheet):
    """`edit_sheet(workbook, sheet)` is called after `rows` are written."""
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet("Soils")
        for row_index, row in enumerate(rows):
            sheet.write_row(row_index, 0, row)
        edit_sheet(workbook, sheet)
    return buffer.getvalue()


def add_layout(workbook, sheet):
    sheet.merge_range("A2:A6", "North", workbook.add_format({"valign": "top"}))
    sheet.write_column("B2", STORES, workbook.add_format({"num_format": "00000"}))
    sheet.set_column("C:C", options={"hidden": True})
    sheet.set_row(8, options={"hidden": True})


def rewrite_sheet(content, *substitutions):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as target,
    ):
        for name in source.namelist():
            member_bytes = source.read(name)
            for pattern, replacement in substitutions if name.endswith("sheet1.xml") else ():
                member_bytes, match_count = re.subn(pattern, replacement, member_bytes)
                assert match_count
            target.writestr(name, member_bytes)
    return buffer.getvalue()


XLSX_WITH_LAYOUT = create_edited_xlsx(ROWS, add_layout)
WORKBOOKS = {
    "xlsx": XLSX_WITH_LAYOUT,
    "xlsx with prefixes": rewrite_sheet(
        XLSX_WITH_LAYOUT, (rb"<(/?)(\w)", rb"<\1x:\2"), (b"xmlns=", b"xmlns:x=")
    ),
    "xlsx without references": rewrite_sheet(XLSX_WITH_LAYOUT, (rb' (r|spans)="[^"]*"', b"")),
    "xlsb": create_xlsb(ROWS, 8, hidden_column=2, code_column=1, merged_range=(1, 5, 0, 0)),
    # XLSX_WITH_LAYOUT, as LibreOffice saves it.
    **{
        file_format: Path(__file__).with_name(f"layout.{file_format}").read_bytes()
        for file_format in ("ods", "xls")
    },
}


@pytest.mark.parametrize("chunk_bytes", [97, 2**20])
@pytest.mark.parametrize("file_format", WORKBOOKS)
def test_merges_code_formats_and_hidden_cells_are_applied_in_every_file_format(
    read_content, monkeypatch, file_format, chunk_bytes
):
    monkeypatch.setattr(xlsx_layout, "CHUNK_BYTES", chunk_bytes)
    table = read_content(WORKBOOKS[file_format])
    assert format_cells(table)["Site"] == ["North"] * 5 + ["South"] * 5
    assert format_cells(table)["Store"] == ["00007", "00042", "12345", "00007", "00000"] * 2
    assert [column.name for column in table.columns if column.is_hidden] == ["Salary"]
    assert table.suggested_parts == tuple(PART_COLUMNS)
    assert [(diagnostic.code, diagnostic.facts) for diagnostic in table.diagnostics] == [
        ("hidden-rows", {"count": 1, "row": 9}),
        ("hidden-columns", {"count": 1}),
    ]


def test_layout_applies_to_a_table_offset_from_a1(read_content):
    def edit_sheet(workbook, sheet):
        sheet.merge_range("C5:C9", "North")
        sheet.write_column("D5", STORES, workbook.add_format({"num_format": "000"}))
        sheet.set_column("E:E", options={"hidden": True})

    table = read_content(
        create_edited_xlsx([[]] * 3 + [[None, None, *row] for row in ROWS], edit_sheet)
    )
    assert [format_cells(table)[name][1] for name in ("Site", "Store")] == ["North", "042"]
    assert [column.is_hidden for column in table.columns] == [
        False,
        False,
        True,
        False,
        False,
        False,
    ]


def test_layout_applies_to_a_transposed_table(read_content):
    def edit_sheet(_workbook, sheet):
        sheet.merge_range("B1:F1", "North")
        sheet.merge_range("G1:K1", "South")
        sheet.set_row(2, options={"hidden": True})
        sheet.set_column("D:D", options={"hidden": True})

    rows = [["Site"], ["Name", *"abcdefghij"], *list(zip(*ROWS, strict=True))[2:]]
    table = read_content(create_edited_xlsx(rows, edit_sheet), is_transposed=True, header_row=2)
    assert format_cells(table)["Site"] == ["North"] * 5 + ["South"] * 5
    assert [column.name for column in table.columns if column.is_hidden] == ["Salary"]
    assert {diagnostic.code: diagnostic.facts for diagnostic in table.diagnostics}["hidden-rows"][
        "row"
    ] == 4


def test_a_sample_or_a_footnote_merged_over_two_rows_is_not_repeated(read_content):
    def edit_sheet(workbook, sheet):
        for column_index, value in enumerate(VALUES[-1], 1):
            sheet.merge_range(10, column_index, 11, column_index, value, workbook.add_format())
        sheet.write("A12", "s10")
        sheet.merge_range("A14:D16", "Source: made up")

    rows = [["Name", *PART_COLUMNS], *([f"s{index}", *row] for index, row in enumerate(VALUES))]
    table = read_content(create_edited_xlsx(rows, edit_sheet))
    assert format_cells(table)["p0"][-2:] == [f"{VALUES[-1][0]:g}", ""]
    assert [diagnostic.facts["count"] for diagnostic in table.diagnostics] == [1]


@pytest.mark.parametrize(
    ("generate_parts", "part_count"), [(generate_amounts, 3), (generate_shares, 4)]
)
def test_a_hidden_column_is_a_part_only_if_the_composition_requires_it(
    read_content, generate_parts, part_count
):
    parts = generate_parts(30, 4)
    rows = [list(parts), *zip(*(column.tolist() for column in parts.values()), strict=True)]
    table = read_content(
        create_edited_xlsx(rows, lambda _, sheet: sheet.set_column(3, 3, 9, None, {"hidden": 1}))
    )
    assert table.suggested_parts == tuple(parts)[:part_count]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!"])
def test_error_rows_are_read_as_in_the_equivalent_csv(read_content, error):
    def edit_sheet(_workbook, sheet):
        for row_index in (3, 4, 10):
            for column_index in range(3):
                sheet.write_formula(row_index, column_index, "=NA()", None, error)

    rows = [
        list(PART_COLUMNS),
        *([error] * 3 if index in (2, 3, 9) else VALUES[index] for index in range(10)),
    ]
    actual, expected = (
        read_content(create_edited_xlsx(rows, edit_sheet)),
        read_content(format_delimited(rows, format_number="{:g}".format)),
    )
    assert (format_cells(actual), get_diagnostic_codes(actual), actual.row_count) == (
        format_cells(expected),
        get_diagnostic_codes(expected),
        10,
    )


def create_xlsx_with_formulas(results):
    def edit_sheet(_workbook, sheet):
        for row_index, result in enumerate(results, 1):
            sheet.write_formula(
                row_index, 2, f"=100-A{row_index + 1}-B{row_index + 1}", None, result
            )

    return create_edited_xlsx([list(PART_COLUMNS), *VALUES], edit_sheet)


@pytest.mark.parametrize("cached_value_xml", [b"<v>0</v>", b"<v></v>", b"<v />", b""])
def test_uncalculated_formulas_raise_an_input_error(get_read_error, cached_value_xml):
    diagnostic = get_read_error(
        rewrite_sheet(
            create_xlsx_with_formulas([0] * 10), (b"<v>0</v>(?=</c></row>)", cached_value_xml)
        )
    )
    assert (diagnostic.code, diagnostic.facts["cell"]) == ("uncalculated-formula", "C2")
    assert "recalculate it and save" in str(diagnostic)


def test_uncalculated_formulas_are_found_in_xls(get_read_error, read_content):
    # Written by xlwt. On the second sheet, Clay is 100 − Sand − Silt, and Check gives "".
    diagnostic = get_read_error(Path(__file__).with_name("uncalculated.xls").read_bytes())
    assert diagnostic.code == "uncalculated-formula"
    assert diagnostic.facts == {"cell": "C2", "sheet": "Soils"}
    # The same with Clay as values, as LibreOffice saves it. Every stored result is a placeholder.
    table = read_content(Path(__file__).with_name("empty_results.xls").read_bytes())
    assert (table.row_count, table.suggested_parts[:3]) == (20, ("Sand", "Silt", "Clay"))


def test_calculated_formulas_may_give_zero_or_empty_text(read_content):
    content = create_xlsx_with_formulas([0, "empty", *(row[2] for row in VALUES[2:])])
    assert format_cells(read_content(rewrite_sheet(content, (b"empty", b""))))["p2"][:2] == [
        "0",
        "",
    ]


def test_uncalculated_formulas_outside_the_table_are_ignored(read_content):
    rows = [
        ["Made up", "=TODAY()"],
        [],
        [],
        list(PART_COLUMNS),
        *VALUES,
        [],
        ["Note: n =", "=ROWS(A5:A14)"],
    ]
    assert read_content(create_xlsx(Soils=rows), header_row=4).row_count == 10
    assert (
        read_content(
            create_xlsx(Cover=[["Rows", "=ROWS(A2:A11)"]], Soils=[list(PART_COLUMNS), *VALUES])
        ).row_count
        == 10
    )


@pytest.mark.parametrize(
    ("row_count", "cell"), [(10, "CQ1048576"), (10, "A1048576"), (1000, "FQB500"), (30, "XFD7")]
)
def test_a_distant_cell_is_reported_before_the_sheet_is_loaded(get_read_error, row_count, cell):
    rows = [list(PART_COLUMNS), *VALUES * (row_count // 10)]
    diagnostic = get_read_error(
        create_edited_xlsx(rows, lambda _workbook, sheet: sheet.write(cell, "x"))
    )
    assert (diagnostic.code, diagnostic.facts) == ("distant-cell", {"cell": cell, "sheet": "Soils"})


@pytest.mark.parametrize(
    "substitution",
    [(rb'(r="CQ1048576")><v>1</v>', rb'\1 t="str"><f>""</f><v/>'), (rb'<row r="\d+"', b"<row")],
)
def test_a_distant_cell_is_reported_if_empty_or_in_an_unnumbered_row(get_read_error, substitution):
    content = create_edited_xlsx(
        [list(PART_COLUMNS), *VALUES], lambda _workbook, sheet: sheet.write("CQ1048576", 1)
    )
    assert get_read_error(rewrite_sheet(content, substitution)).facts["cell"] == "CQ1048576"


def test_a_distant_cell_with_only_formatting_is_ignored(read_content):
    def edit_sheet(workbook, sheet):
        sheet.write_blank("CQ1048576", None, workbook.add_format({"bold": True}))

    assert (
        read_content(create_edited_xlsx([list(PART_COLUMNS), *VALUES], edit_sheet)).row_count == 10
    )


def test_a_sparse_table_does_not_raise_a_distant_cell_error(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PADDED_CELLS", 0)
    rows = [[f"s{index}", *[None] * index, index + 1] for index in range(60)]
    assert (
        read_content(
            create_xlsx(Soils=[["Name", *(f"taxon {index}" for index in range(60))], *rows])
        ).row_count
        == 60
    )


@pytest.mark.parametrize(
    ("number_format", "value", "expected"),
    [
        ("00000", 42.0, "00042"),
        ("#00000_ ", 42.0, "00042"),
        (r"\(000\)\ 000\-0000", 2025550100.0, "(202) 555-0100"),
        ("000", 12345.0, "12345"),
        (r"000\-0000", 600808.0, "060-0808"),
        ('"S-"000', 7.0, "S-007"),
        (r"[<=99999]00000;00000\-0000", 501.0, "00501"),
        (r"[<=99999]00000;00000\-0000", 5011234.0, "00501-1234"),
        ("00000", 1.5, 1.5),
        ("00000;(00000)", -3.0, -3.0),
    ],
)
def test_a_code_is_formatted_as_a_spreadsheet_displays_it(number_format, value, expected):
    assert parse_code_format(number_format).format_value(value) == expected


@pytest.mark.parametrize(
    "number_format",
    ["General", "0", "0.00", "00.0", "#,##0", "00%", '00" kg"', r"0\ 000", r"000\.00", r"\(00\)"],
)
def test_quantity_formats_are_not_code_formats(number_format):
    assert parse_code_format(number_format) is None


@given(st.integers(0, 2**20 - 1), st.integers(0, 2**14 - 1))
def test_cell_references_match_xlsxwriter(row_index, column_index):
    reference = format_reference(row_index, column_index)
    assert reference == xl_rowcol_to_cell(row_index, column_index)
    assert parse_column_letters(reference.rstrip("0123456789")) == column_index
