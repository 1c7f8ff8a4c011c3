"""Every common file variant of one table is read as the same table."""

import csv
from dataclasses import asdict

import numpy as np
import pytest

from engine.preprocessing.loading import read_pasted_text
from tests.test_engine.readers.synthetic_files import (
    HEADER,
    PARTS,
    SOILS,
    VALUES,
    format_cells,
    format_decimal_comma,
    format_delimited,
    get_diagnostic_codes,
    get_numbers,
)

TABLE_ROWS = [HEADER, *SOILS]
CLEAN_CSV = format_delimited(TABLE_ROWS)
UNLABELED_ROWS = [row[1:] for row in TABLE_ROWS]
TRANSPOSED_ROWS = list(zip(*TABLE_ROWS, strict=True))
TOTAL_ROW = ["Total", *VALUES.sum(axis=0).round(1).tolist()]
FULL_WIDTH_TRANSLATION = str.maketrans("0123456789.", "０１２３４５６７８９．")

VARIANTS_WITHOUT_DIAGNOSTIC = {
    "clean": CLEAN_CSV,
    "numbers only": format_delimited(UNLABELED_ROWS),
    "windows line endings": CLEAN_CSV.replace("\n", "\r\n"),
    "classic mac line endings": CLEAN_CSV.replace("\n", "\r"),
    "doubled line endings": CLEAN_CSV.replace("\n", "\r\r\n"),
    "no trailing newline": CLEAN_CSV.strip(),
    "dos eof character": CLEAN_CSV + "\x1a",
    "tabs": format_delimited(TABLE_ROWS, "\t"),
    "pipes": format_delimited(TABLE_ROWS, "|"),
    "full-width commas": format_delimited(TABLE_ROWS, "，"),
    "semicolons": format_delimited(TABLE_ROWS, ";"),
    "decimal commas": format_delimited(TABLE_ROWS, ";", format_decimal_comma),
    "decimal commas, numbers only": format_delimited(UNLABELED_ROWS, ";", format_decimal_comma),
    "decimal commas and tabs": format_delimited(TABLE_ROWS, "\t", format_decimal_comma),
    "decimal commas and spaces": format_delimited(UNLABELED_ROWS, " ", format_decimal_comma),
    "decimal commas in quotes": format_delimited(TABLE_ROWS, ",", format_decimal_comma),
    "three decimals": format_delimited(TABLE_ROWS, "\t", "{:.3f}".format),
    "three decimals and commas": format_delimited(
        TABLE_ROWS, ";", lambda x: format_decimal_comma(f"{x:.3f}")
    ),
    "all cells quoted": format_delimited(TABLE_ROWS, quoting=csv.QUOTE_ALL),
    "spaces": format_delimited(TABLE_ROWS, " "),
    "aligned": "".join(
        f"{site:<14}{sand:>7}{silt:>7}{clay:>7}\n" for site, sand, silt, clay in TABLE_ROWS
    ),
    "spaces around cells": CLEAN_CSV.replace(",", " , "),
    "no-break spaces": format_delimited(TABLE_ROWS, format_number="\xa0{}\xa0".format),
    "R's write.table": '"sand" "silt" "clay"\n'
    + format_delimited(
        [[f"{index}", *row] for index, row in enumerate(UNLABELED_ROWS[1:], 1)], " "
    ),
    "R's write.table with an ID": "ID sand silt clay\n"
    + format_delimited(
        [[index, index // 2, *row] for index, row in enumerate(UNLABELED_ROWS[1:], 1)], " "
    ),
    "R's table with row names": format_delimited([PARTS, *SOILS], "\t"),
    "R's write.csv": format_delimited(
        [["", *PARTS], *([f"{index}", *row] for index, row in enumerate(UNLABELED_ROWS[1:], 1))]
    ),
    "numpy's savetxt": "# " + format_delimited(UNLABELED_ROWS, " ", "{:.18e}".format),
    "markdown": "| "
    + format_delimited([HEADER, ["---"] * 4, *SOILS], "|").replace("\n", " |\n| ")[:-2],
    "percent signs": format_delimited(TABLE_ROWS, format_number="{}%".format),
    "spaced percent signs": format_delimited(
        TABLE_ROWS, ";", lambda x: format_decimal_comma(x) + "\u202f%"
    ),
    "dollars": format_delimited(TABLE_ROWS, format_number="${:.2f}".format),
    "euros": format_delimited(TABLE_ROWS, ";", lambda x: format_decimal_comma(x) + " €"),
    "units in cells": format_delimited(TABLE_ROWS, format_number="{} g".format),
    "full-width digits": format_delimited(
        TABLE_ROWS, format_number=lambda x: str(x).translate(FULL_WIDTH_TRANSLATION)
    ),
    "exponents": format_delimited(TABLE_ROWS, format_number="{:.5E}".format),
    "empty rows and columns": format_delimited(
        [[], *(padded_row for row in TABLE_ROWS for padded_row in (["", *row, ""], [""] * 6))]
    ),
    "separator after each row of values": format_delimited(
        [HEADER, *([*row, ""] for row in SOILS)]
    ),
    "repeated header": format_delimited([*TABLE_ROWS[:4], HEADER, *TABLE_ROWS[4:]]),
}
VARIANTS_WITH_DIAGNOSTIC = {
    "units row": (format_delimited([HEADER, ["", "%", "%", "%"], *SOILS]), "header-rows"),
    "mixed units": (
        format_delimited([HEADER, ["-", "(wt%)", "[g/100 g]", "%"], *SOILS]),
        "header-rows",
    ),
    "dashes for units": (format_delimited([HEADER, ["", "-", "-", "-"], *SOILS]), "text-rows"),
    "units above": (format_delimited([["", "%", "%", "%"], *TABLE_ROWS]), "header-rows"),
    "merged heading": (format_delimited([["", "Texture", "", ""], *TABLE_ROWS]), "header-rows"),
    "each row in one cell": (
        format_delimited([line] for line in CLEAN_CSV.splitlines()),
        "one-column",
    ),
    "horizontal rule below": (CLEAN_CSV + "__________\n", "text-rows"),
    "title": ("Soils of the valley\n\n" + CLEAN_CSV, "title"),
    "title over numbers only": ("Soils\n" + format_delimited(UNLABELED_ROWS), "title"),
    "title with a comma and a year": ("Soils, 2024\n" + format_delimited(UNLABELED_ROWS), "title"),
    "title over spaces": (
        "Soils of the valley in 2024\n" + format_delimited(UNLABELED_ROWS, " "),
        "title",
    ),
    "comments": ("# made up, for a test\n# 1,2,3 of 4\n" + CLEAN_CSV, "title"),
    "export metadata": ("Exported,2024-01-02\nRows,6\nVersion,1.5\n\n" + CLEAN_CSV, "title"),
    "long preamble": (
        "".join(f"Setting {index} is on\n" for index in range(60)) + CLEAN_CSV,
        "title",
    ),
    "separator line": ("sep=;\n" + format_delimited(TABLE_ROWS, ";"), "title"),
    "footnotes": (CLEAN_CSV + "\nSource: a survey, 2024\n* estimated\n", "text-rows"),
    "footnote without an empty row": (
        format_delimited(UNLABELED_ROWS) + "Measured by the laboratory, 2024\n",
        "text-rows",
    ),
    "row count": (CLEAN_CSV + "\nRows exported,6\n", "text-rows"),
    "comment among rows": (
        format_delimited([*TABLE_ROWS[:3], ["# day 2"], *TABLE_ROWS[3:]]),
        "text-rows",
    ),
    "headings": (
        format_delimited([HEADER, ["East"], *SOILS[:3], [], ["West"], *SOILS[3:]]),
        "text-rows",
    ),
    "second table": (CLEAN_CSV + "\nplot,pH,depth\nA,6.5,10\nB,7.1,20\n", "second-table"),
    "total row": (format_delimited([*TABLE_ROWS, TOTAL_ROW]), "total-rows"),
    "total row without a name": (format_delimited([*UNLABELED_ROWS, TOTAL_ROW[1:]]), "total-rows"),
    "total row named among numbers": (
        format_delimited([*UNLABELED_ROWS, ["Total", *TOTAL_ROW[2:]]]),
        "total-rows",
    ),
    "total column": (
        format_delimited([[*HEADER, "Total"], *([*row, 100] for row in SOILS)]),
        "total-columns",
    ),
    "samples in columns": (format_delimited(TRANSPOSED_ROWS), "transposed"),
    "samples in columns, with no names": (format_delimited(TRANSPOSED_ROWS[1:]), "transposed"),
    "samples in numbered columns": (
        format_delimited([["", *range(6)], *TRANSPOSED_ROWS[1:]]),
        "transposed",
    ),
    "samples in columns, with a title": (
        "Soils\n\n" + format_delimited(TRANSPOSED_ROWS, ";", format_decimal_comma),
        "transposed",
    ),
}


@pytest.mark.parametrize("variant", VARIANTS_WITHOUT_DIAGNOSTIC)
def test_an_unambiguous_variant_is_read_without_diagnostics(read_content, variant):
    table = read_content(VARIANTS_WITHOUT_DIAGNOSTIC[variant])
    assert table.suggested_parts == PARTS
    np.testing.assert_array_equal(get_numbers(table), VALUES)
    assert table.compositions[0].total == 100
    assert get_diagnostic_codes(table) == []


@pytest.mark.parametrize("variant", VARIANTS_WITH_DIAGNOSTIC)
def test_excluded_or_restructured_content_is_reported_by_a_diagnostic(read_content, variant):
    text, expected_code = VARIANTS_WITH_DIAGNOSTIC[variant]
    table = read_content(text)
    assert table.suggested_parts == PARTS
    np.testing.assert_array_equal(get_numbers(table), VALUES)
    assert get_diagnostic_codes(table) == [expected_code]


@pytest.mark.parametrize(
    "text",
    [
        *VARIANTS_WITHOUT_DIAGNOSTIC.values(),
        *(text for text, _ in VARIANTS_WITH_DIAGNOSTIC.values()),
    ],
    ids=[*VARIANTS_WITHOUT_DIAGNOSTIC, *VARIANTS_WITH_DIAGNOSTIC],
)
def test_the_detected_options_reproduce_the_table(read_content, text):
    table = read_content(text)
    assert None not in {**asdict(table.options), "sheet": ""}.values()
    assert format_cells(read_content(text, **asdict(table.options))) == format_cells(table)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        *(
            (encoding_name, ["砂", "シルト", "粘土"])
            for encoding_name in ("utf-8", "utf-8-sig", "cp932", "utf-16")
        ),
        ("utf-16-le", ["sand", "silt", "clay"]),
        ("utf-16-be", ["sand", "silt", "clay"]),
        ("cp1252", ["Größere Körner", "Schluff für Böden", "Tonfläche"]),
        ("cp1252", ["Zn (µg/g)", "Cu (µg/g)", "Pb (µg/g)"]),
        ("cp1252", ["<2 µm", "2–63 µm", ">63 µm"]),
        ("cp932", ["砂", "泥", "礫"]),
        ("cp932", ["すな", "どろ", "れき"]),
        ("euc_jp", ["砂の割合", "シルト", "粘土"]),
        ("gb18030", ["砂粒含量", "粉粒含量", "黏粒含量"]),
    ],
)
def test_column_names_are_decoded_in_each_encoding(read_content, encoding, names):
    table = read_content(format_delimited([names, *UNLABELED_ROWS[1:]]), encoding)
    assert table.suggested_parts == tuple(names)
    np.testing.assert_array_equal(get_numbers(table), VALUES)
    assert get_diagnostic_codes(table) == ([] if encoding.startswith("utf") else ["encoding"])


@pytest.mark.parametrize("template", ["£{}", "{} ± 0.3", "{}±0.3", "{} €"])
def test_numbers_with_windows_1252_symbols_are_parsed(read_content, template):
    table = read_content(
        format_delimited([PARTS, *UNLABELED_ROWS[1:]], format_number=template.format), "cp1252"
    )
    assert table.options.encoding == "cp1252"
    np.testing.assert_array_equal(get_numbers(table), VALUES)


@pytest.mark.parametrize(
    ("locale_name", "locale_encoding", "encoding", "names"),
    [
        ("ru_RU.UTF-8", "utf-8", "cp1251", ["содержание песка", "содержание пыли", "глина"]),
        ("Korean_Korea.949", "cp949", "cp949", ["모래", "실트", "점토"]),
        ("zh_TW.UTF-8", "utf-8", "cp950", ["食品", "衣著", "居住"]),
    ],
)
def test_the_code_page_of_the_locale_is_detected(
    read_content, monkeypatch, locale_name, locale_encoding, encoding, names
):
    monkeypatch.setattr("locale.setlocale", lambda _category: locale_name)
    monkeypatch.setattr("locale.getencoding", lambda: locale_encoding)
    assert read_content(
        format_delimited([names, *UNLABELED_ROWS[1:]]), encoding
    ).suggested_parts == tuple(names)


@pytest.mark.parametrize("dash", ["-", "–", "--", "−"])
@pytest.mark.parametrize("rows", [[PARTS, *UNLABELED_ROWS[1:]], [HEADER, *SOILS]])
def test_a_units_row_of_dashes_is_not_data(read_content, rows, dash):
    table = read_content(format_delimited([rows[0], [dash] * len(rows[0]), *rows[1:]]))
    np.testing.assert_array_equal(get_numbers(table), VALUES)


@pytest.mark.parametrize("preceding_rows", [[], [[]]])
@pytest.mark.parametrize("label", ["-", "unit", "(Units)", "単位"])
def test_a_labeled_units_row_is_not_data_even_after_an_empty_row(
    read_content, preceding_rows, label
):
    table = read_content(
        format_delimited([HEADER, *preceding_rows, [label, *"-" * (len(HEADER) - 1)], *SOILS])
    )
    np.testing.assert_array_equal(get_numbers(table), VALUES)


@pytest.mark.parametrize("token", ["word ", "word, ", "word\n"])
def test_a_very_long_cell_is_read(read_content, token):
    text = token * 40_000
    table = read_content(format_delimited([HEADER, [text.strip(), *SOILS[0][1:]], *SOILS[1:]]))
    assert table.columns[0].format_cell(0) == text.strip()
    np.testing.assert_array_equal(get_numbers(table), VALUES)


@pytest.mark.parametrize("separator", ["\t", ";", ","])
@pytest.mark.parametrize("template", ["Region {}", "+44 20 7946 090{}", "{} March 2026"])
def test_numbers_inside_names_do_not_make_the_space_the_separator(
    read_content, separator, template
):
    rows = [
        ["name", "a", "b"],
        *([template.format(index), index, 9 - index] for index in range(1, 9)),
    ]
    table = read_content(format_delimited(rows, separator))
    assert (table.options.separator, table.suggested_parts) == (separator, ("a", "b"))


def test_the_encoding_can_be_specified(read_content):
    table = read_content("é,è\n1,2\n3,5\n", "mac-roman", encoding="mac-roman")
    assert table.suggested_parts == ("é", "è")


def test_pasted_text_is_read_like_a_file():
    table = read_pasted_text(
        format_delimited(TABLE_ROWS, "\t", format_decimal_comma, lineterminator="\r\n")
    )
    np.testing.assert_array_equal(get_numbers(table, PARTS), VALUES)


@pytest.mark.parametrize("rows", [SOILS, UNLABELED_ROWS[1:]])
def test_without_a_header_the_first_row_is_kept(read_content, rows):
    table = read_content(format_delimited(rows))
    np.testing.assert_array_equal(get_numbers(table), VALUES)
    assert get_diagnostic_codes(table) == ["no-header"]
    assert (
        read_content(format_delimited(rows), **table.diagnostics[0].remedies[0].changes).row_count
        == len(rows) - 1
    )


def test_source_row_numbers_refer_to_the_file(read_content):
    table = read_content(
        format_delimited([["Title"], [], HEADER, SOILS[0], [], ["two\nlines", 1, 2, 97], SOILS[1]])
    )
    assert table.source_row_numbers.tolist() == [4, 6, 7]
    assert table.options.header_row == 3


@pytest.mark.parametrize("header", ["Nd,Sm", "Na,K", "x,y", "<2,2-63"])
def test_names_that_resemble_values_are_detected_as_the_header(read_content, header):
    assert read_content(header + "\n1.5,2\n3,5\n").suggested_parts == tuple(header.split(","))


def test_a_first_row_of_ranks_is_not_a_row_of_column_numbers(read_content):
    assert read_content("a,b,c,d,e\n1,2,3,4,5\n3,1,2,5,4\n5,4,1,2,3\n").row_count == 3


def test_repeated_and_missing_names_are_made_unique(read_content):
    table = read_content("a,a,,a (2)\n1.5,2,3,4\n5,6,7,9\n")
    assert [column.name for column in table.columns] == ["a", "a (2)", "Column 3", "a (2) (2)"]
