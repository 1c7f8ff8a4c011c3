import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.preprocessing.loading import read_pasted_text
from engine.readers.cells import (
    BELOW_LIMIT_CELL,
    MISSING_CELL,
    NUMERIC_KINDS,
    TEXT_CELL,
    CellArray,
    parse_cell,
)
from tests.test_engine.readers.synthetic_files import (
    create_xlsx,
    format_delimited,
    get_diagnostic_codes,
    get_numbers,
)


def read_with_column(read_content, cells, separator=","):
    rows = [
        ["name", "a", "b"],
        *([f"s{index}", cell, 10 + index * index] for index, cell in enumerate(cells)),
    ]
    return read_content(format_delimited(rows, separator))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5), ("1’234.5", 1234.5),
        ("1,234,567", 1234567), ("1.234.567", 1234567), ("12,34,567", 1234567), ("0,125", 0.125),
        (".5", 0.5), ("5.", 5), ("+5", 5), ("−5", -5), ("▲5", -5), ("(5.5)", -5.5), ("5-", -5),
        ("-$5", -5), ("$-5", -5), ("R$ 5", 5), ("１２％", 12), ("1200円", 1200), ("1,5E-3", 0.0015),
        ("12.3 p", 12.3), ("12.3*", 12.3), ("12.3 ± 0.2", 12.3), ("12.3(4)", 12.3), ("'12", 12),
        ("1,234,567E", 1234567), ("125¹", 125), ("12.5²⁾", 12.5), ("125 2)", 125), ("5 m²", 5),
    ],
)  # fmt: skip
@pytest.mark.parametrize("decimal", ".,")
def test_an_unambiguous_number_is_parsed_with_either_decimal_mark(text, expected, decimal):
    kind, actual = parse_cell(text, decimal)
    assert kind in NUMERIC_KINDS
    assert actual == expected


@pytest.mark.parametrize(
    ("expected_kind", "texts"),
    [
        (
            MISSING_CELL,
            ["NA", "n/a", "N.A.", "-", "–", "*", "***", "..", ":", ": c", "NaN", "#DIV/0!"],
        ),
        (
            BELOW_LIMIT_CELL,
            ["<0.01", "< 0,5", "bdl", "b.d.", "n.d.", "ND", "< LOD", "<LOQ", "tr", "不検出"],
        ),
        (
            TEXT_CELL,
            ["1.2.3", "31.01.2024", "2024-01-31", "1O", "inf", "1e999", "1_0", "3a", "1:5", "1 2"],
        ),
    ],
)
def test_non_numeric_cells_are_classified_by_kind(expected_kind, texts):
    assert {text: parse_cell(text)[0] for text in texts} == dict.fromkeys(texts, expected_kind)


def test_a_cell_below_the_detection_limit_is_zero_and_sets_the_limit(read_content):
    column = read_with_column(read_content, ["0.5", "<0.01", "n.d.", "NA", "0.25"]).get_column("a")
    np.testing.assert_array_equal(column.numbers, [0.5, 0, 0, np.nan, 0.25])
    assert column.detection_limit == 0.01
    assert [column.format_cell(row_index) for row_index in range(5)] == [
        "0.5",
        "<0.01",
        "n.d.",
        "NA",
        "0.25",
    ]


@pytest.mark.parametrize("typo", ["2O.5", "about 20", "20..5", "inf", "2000 ml"])
def test_a_typo_is_reported_and_its_column_remains_a_part(read_content, typo):
    table = read_with_column(read_content, ["1 kg", typo, "3 kg", "5 kg"])
    assert table.suggested_parts == ("a", "b")
    assert table.get_column("a").typo_rows.tolist() == [1]
    assert np.isnan(table.get_column("a").numbers[1])
    assert str(table.diagnostics[0]).startswith(f"“{typo}” in row 3, column “a”")


def test_a_typo_in_the_first_row_does_not_make_it_a_header(read_content):
    table = read_content("a,b\n1O,2\n3,5\n4,9\n")
    assert (table.row_count, table.get_column("a").typo_rows.tolist()) == (3, [0])


def test_a_text_row_among_the_values_does_not_truncate_the_table(read_content):
    table = read_content(
        "id,a,b\ns1,1,2\ns2,lost,broken\n"
        + "".join(f"s{index},{index * index},7\n" for index in range(3, 30))
    )
    assert table.row_count == 29


def test_ids_keep_leading_zeros_and_all_digits(read_content):
    table = read_content(
        "plot,card,a,b\n007,12345678901234567891,1.5,2\n120,12345678901234567892,3,5\n"
    )
    assert [table.get_column("plot").format_cell(row_index) for row_index in range(2)] == [
        "007",
        "120",
    ]
    assert table.get_column("card").format_cell(1) == "12345678901234567892"
    assert table.suggested_parts == ("a", "b")


def test_a_single_leading_zero_does_not_make_an_id_column(read_content):
    assert read_content("a,b,c\n5,1,7\n05,2,1\n12,9,3\n").suggested_parts == ("a", "b", "c")


def test_a_part_with_a_repeated_unknown_token_remains_numeric(read_content):
    table = read_with_column(read_content, ["3", "nix", "nix", "8", "nix", "12", "nix"])
    assert (table.suggested_parts, get_diagnostic_codes(table)) == (("a", "b"), ["typo"])


def test_text_cells_are_preserved_verbatim(read_content):
    names = ["NA", "1.50", "Chad", "-", "Peru", "<b>"]
    assert read_with_column(read_content, names).get_column("a").text.tolist() == names


def test_samples_without_values_are_kept(read_content):
    table = read_content("id,a,b\ns1,,\ns2,1,2\ns3,NA,NA\ns4,,\ns5,4,3\ns6,,\n")
    assert (table.row_count, get_diagnostic_codes(table)) == (6, [])


def test_rows_with_one_value_are_kept(read_content):
    table = read_content("a,b,c\n1,,\n,,7\n3,4,5\n,2,\n\n9,,\n")
    assert (table.row_count, get_diagnostic_codes(table)) == (5, [])


def test_a_percentage_among_fractions_is_converted_to_a_fraction(read_content):
    assert read_with_column(read_content, ["0.5", "12%", "0.25"]).get_column(
        "a"
    ).numbers.tolist() == [
        0.5,
        0.12,
        0.25,
    ]


def test_the_decimal_mark_is_detected_per_column(read_content):
    table = read_content("lat;a;b\n52.52;1,5;1.234\n48.137;2,25;987\n50.1;3,5;2.500,5\n")
    assert get_numbers(table, ["lat", "b"]).tolist() == [
        [52.52, 1234],
        [48.137, 987],
        [50.1, 2500.5],
    ]


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", ","), ("\t", "."), (";", ",")])
def test_an_ambiguous_decimal_mark_raises_with_a_remedy_for_each_reading(
    read_content, get_read_error, separator, mark
):
    text = format_delimited([["a", "b"], [f"1{mark}234", "567"], ["890", f"2{mark}500"]], separator)
    diagnostic = get_read_error(text)
    assert f"“1{mark}234” in row 2" in str(diagnostic)
    first_values = [
        get_numbers(read_content(text, **remedy.changes))[0, 0] for remedy in diagnostic.remedies
    ]
    assert first_values == [1.234, 1234]


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", ","), (",", ","), (";", " ")])
def test_a_thousands_separator_is_inferred_from_many_rows(read_content, separator, mark):
    values = np.random.default_rng(0).lognormal(7, 1.5, (30, 3)).astype(int).clip(1, 99_999)
    text = format_delimited(
        [list("abc"), *values.tolist()], separator, lambda x: f"{x:,}".replace(",", mark)
    )
    np.testing.assert_array_equal(get_numbers(read_content(text)), values)


@pytest.mark.parametrize(
    ("separator", "mark", "expected"),
    [("\t", ",", 1234), (";", ".", 1234), (",", ",", 1234),
     ("\t", ".", 1.234), (";", ",", 1.234), (",", ".", 1.234)],
)  # fmt: skip
def test_a_mark_in_every_number_is_interpreted_by_separator_convention(
    read_content, separator, mark, expected
):
    rows = [["a", "b"], [f"1{mark}234", f"56{mark}700"], [f"890{mark}100", f"2{mark}500"]]
    table = read_content(format_delimited(rows, separator))
    assert get_numbers(table)[0, 0] == expected
    assert get_diagnostic_codes(table) == ["thousands"] * (expected == 1234)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("mark", ".,")
def test_a_mark_is_decimal_if_rows_then_sum_to_100(read_content, separator, mark):
    rows = [["a", "b"], [f"1{mark}234", f"98{mark}766"], [f"60{mark}100", f"39{mark}900"]]
    table = read_content(format_delimited(rows, separator))
    assert (get_numbers(table)[0, 0], get_diagnostic_codes(table)) == (1.234, [])


def test_thousands_separators_are_parsed_in_workbook_text_cells(read_content):
    rows = [
        [f"{index},250", 7 * index] if index % 2 else [90 + index, f"{index},500"]
        for index in range(1, 12)
    ]
    assert get_numbers(read_content(create_xlsx(S=[["a", "b"], *rows])))[:2].tolist() == [
        [1250, 7],
        [92, 2500],
    ]


@pytest.mark.parametrize("row", ["Smith, J,1.5,2", "s9,1,500.5,2"])
def test_a_ragged_row_is_masked_as_missing(read_content, row):
    table = read_content(f"name,a,b\ns1,3.5,4\n{row}\ns2,5.5,7\ns3,1.5,9\n")
    assert get_diagnostic_codes(table) == ["ragged"]
    np.testing.assert_array_equal(get_numbers(table), [[3.5, 4], [np.nan] * 2, [5.5, 7], [1.5, 9]])


def test_a_comma_separated_list_column_does_not_affect_thousands_detection(read_content):
    values = np.random.default_rng(0).lognormal(7, 1, (30, 2)).astype(int)
    table = read_content(
        format_delimited(
            [["ticked", "a", "b"], *(["1,2", *row] for row in values.tolist())],
            format_number="{:,}".format,
        )
    )
    np.testing.assert_array_equal(get_numbers(table, ["a", "b"]), values)


def test_a_trailing_comment_cell_does_not_invalidate_its_row(read_content):
    table = read_content("a,b\n3.5,4\n1.5,2,checked twice\n5.5,7\n")
    assert get_numbers(table).tolist() == [[3.5, 4], [1.5, 2], [5.5, 7]]


@pytest.mark.parametrize(
    "cells", [["+447700900100", "+447700900101"], ["1E1", "1E2"], ["None", "2"]]
)
def test_number_like_cells_keep_their_source_text(cells):
    lines = [f"{40 + index},{60 - index},{cell}" for index, cell in enumerate(cells * 3)]
    column = read_pasted_text("\n".join(["a,b,other", *lines])).get_column("other")
    assert [column.format_cell(0), column.format_cell(1)] == cells


PLAIN_CELLS = ["", "0", "7", "-3", "1.50", "2.5", "1e-3", "1.0E+02", "+4", ".5", "007", "NA"]


@given(st.lists(st.tuples(*[st.sampled_from(PLAIN_CELLS)] * 2), min_size=1, max_size=3))
def test_columns_parse_together_as_they_do_alone(columns):
    for column, actual in zip(columns, CellArray.parse_columns(columns, "."), strict=True):
        expected = CellArray.parse_cells(column, ".")
        for name in ("kinds", "values", "text", "formats"):
            np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name), name)
