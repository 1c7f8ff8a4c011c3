import datetime
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from engine.readers import limits, workbook
from tests.test_engine.readers.synthetic_files import (
    HEADER,
    PARTS,
    SOILS,
    VALUES,
    format_cells,
    get_diagnostic_codes,
    get_numbers,
    xlsx,
)

# Both files contain SOILS; the second is password-protected.
XLS_PATH, PROTECTED_XLSX_PATH = (
    Path(__file__).with_name(name) for name in ("soils.xls", "protected.xlsx")
)


def format_ods_row(row):
    def format_ods_cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    return f"<table:table-row>{''.join(map(format_ods_cell, row))}</table:table-row>"


def create_ods(rows, trailing_xml=""):
    body = "".join(map(format_ods_row, rows)) + trailing_xml
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="Soils">{body}</table:table>'
            "</office:document-content>",
        )
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        xlsx(Soils=[HEADER, *SOILS]),
        xlsx(Soils=[HEADER, *([str(cell) for cell in row] for row in SOILS)]),
        xlsx(Soils=[HEADER, *([str(cell).replace(".", ",") for cell in row] for row in SOILS)]),
        create_ods([HEADER, *SOILS]),
        XLS_PATH.read_bytes(),
    ],
    ids=["xlsx", "numbers as text", "decimal commas as text", "ods", "xls"],
)
def test_every_workbook_format_gives_the_same_table(read_content, content):
    table = read_content(content)
    assert (table.suggested_parts, table.sheets, table.diagnostics) == (PARTS, ("Soils",), ())
    np.testing.assert_array_equal(get_numbers(table), VALUES)


def test_percent_formatted_cells_give_the_same_shares(read_content):
    table = read_content(
        xlsx(cell_format={"num_format": "0.0%"}, Soils=[PARTS, *(VALUES / 100).tolist()])
    )
    np.testing.assert_allclose(get_numbers(table) / table.compositions[0].total, VALUES / 100)


def test_a_table_offset_from_a1_keeps_its_source_row_numbers(read_content, monkeypatch):
    monkeypatch.setattr(workbook, "BATCH_CELL_COUNT", 16)
    table = read_content(xlsx(origin=(4, 2), Soils=[HEADER, *SOILS]))
    assert table.source_row_numbers.tolist() == list(range(6, 12))
    np.testing.assert_array_equal(get_numbers(table), VALUES)


def test_the_first_sheet_with_a_table_is_read_and_another_can_be_selected(
    read_content, get_read_error
):
    content = xlsx(
        Empty=[],
        About=[["Made up"], ["Year", 2024]],
        Soils=[HEADER, *SOILS],
        Few=[HEADER, *SOILS[:2]],
    )
    table = read_content(content)
    assert (table.options.sheet, get_diagnostic_codes(table)) == ("Soils", ["sheet"])
    assert read_content(content, sheet="Few").row_count == 2
    assert "Empty, About, Soils, Few" in str(get_read_error(content, sheet="Other"))


def test_a_rejected_sheet_has_remedies_that_select_other_sheets(read_content, get_read_error):
    content = xlsx(Empty=[], Wide=[list(range(5001))], Soils=[HEADER, *SOILS])
    (remedy,) = get_read_error(content).remedies
    assert "Soils" in str(remedy)
    assert read_content(content, **remedy.changes).suggested_parts == PARTS


def test_dates_booleans_and_year_headers_are_read_as_text(read_content):
    table = read_content(
        xlsx(
            S=[
                ["day", "ok", 2019, 2020],
                [datetime.date(2024, 1, 31), True, 1, 5],
                ["", False, 3, 2],
            ]
        )
    )
    assert format_cells(table) == {
        "day": ["2024-01-31", ""],
        "ok": ["True", "False"],
        "2019": ["1", "3"],
        "2020": ["5", "2"],
    }


def test_an_unreadable_workbook_raises_a_specific_error_code(get_read_error):
    assert (
        get_read_error(PROTECTED_XLSX_PATH.read_bytes(), name=PROTECTED_XLSX_PATH.name).code
        == "password"
    )
    assert get_read_error(xlsx(Soils=[HEADER, *SOILS])[:-300]).code == "damaged-workbook"
    assert get_read_error(xlsx(Soils=[])).code == "empty"


def test_a_distant_cell_in_an_ods_file_is_reported(get_read_error):
    empty_rows_xml = '<table:table-row table:number-rows-repeated="1000000"/>'
    assert (
        get_read_error(create_ods([HEADER, *SOILS], empty_rows_xml + format_ods_row(["x"]))).facts[
            "cell"
        ]
        == "A1000008"
    )


def test_an_ods_formula_with_an_empty_text_result_counts_as_calculated(
    read_content, get_read_error
):
    def create_ods_with_formula(result_xml):
        formula = f'<table:table-cell table:formula="of:=A1">{result_xml}</table:table-cell>'
        last_row = format_ods_row(SOILS[-1]).replace(
            "</table:table-row>", formula + "</table:table-row>"
        )
        return create_ods([HEADER, *SOILS[:-1]], last_row)

    assert read_content(create_ods_with_formula("<text:p/>")).row_count == len(SOILS)
    assert get_read_error(create_ods_with_formula("")).code == "uncalculated-formula"


@pytest.mark.parametrize("error", ["Err:502", "#ERROR!", "#SPILL!", "#GETTING_DATA"])
def test_error_values_of_any_spreadsheet_program_are_missing_values(read_content, error):
    table = read_content(
        xlsx(Soils=[PARTS, *VALUES[:3].tolist(), [error] * 3, *VALUES[3:].tolist()])
    )
    assert (table.row_count, table.diagnostics) == (len(VALUES) + 1, ())


def test_an_internal_error_is_not_reported_as_a_damaged_workbook(read_content, monkeypatch):
    monkeypatch.setattr(workbook, "XlsxScanner", None)
    with pytest.raises(TypeError):
        read_content(xlsx(Soils=[HEADER, *SOILS]))


def test_size_limits_apply_to_the_decompressed_workbook(get_read_error, monkeypatch):
    content = xlsx(Soils=[HEADER, *SOILS * 50])
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    assert get_read_error(content).code == "too-many-cells"
    monkeypatch.setattr(limits, "MAX_BYTES", 2 * len(content))
    assert get_read_error(content).code == "too-large"
