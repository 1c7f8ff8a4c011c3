"""Durations, bounds, units, categories and ditto marks."""

import numpy as np
import pytest

from engine.summaries.levels import compute_color_encoding
from tests.test_engine.readers.synthetic_files import (
    create_xlsx,
    format_cells,
    format_columns,
    format_delimited,
    generate_shares,
    get_diagnostic_codes,
    get_numbers,
)

NAMES = ["Sleep", "Work", "Leisure"]
MINUTES = np.array([[450, 45, 945], [1530, 0, 120], [480, 505, 20], [60, 35, 1345]])


def read_beside_shares(read_content, name, cells):
    return read_content(format_columns(**generate_shares(len(cells), 3), **{name: cells}))


def format_words(hours, minutes):
    return " ".join(filter(None, [hours and f"{hours}h", minutes and f"{minutes}m"])) or "0"


@pytest.mark.parametrize(
    "format_time",
    [
        "{}:{:02}".format,
        "{:02}:{:02}:00".format,
        "{}時間{}分".format,
        "{}h{:02}".format,
        format_words,
    ],
)
def test_durations_are_minutes_and_keep_their_spelling(read_content, format_time):
    rows = [[format_time(*divmod(value, 60)) for value in row] for row in MINUTES.tolist()]
    table = read_content(format_delimited([NAMES, *rows]))
    np.testing.assert_array_equal(get_numbers(table, NAMES), MINUTES)
    assert format_cells(table)["Work"] == [row[1] for row in rows]
    assert {column.unit for column in table.columns} == {"min"}


@pytest.mark.parametrize("number_format", ["h:mm", "[h]:mm"])
def test_workbook_times_are_minutes_even_beyond_a_day(read_content, number_format):
    rows = [NAMES, *(MINUTES / 1440).tolist()]
    table = read_content(create_xlsx(cell_format={"num_format": number_format}, Days=rows))
    np.testing.assert_array_equal(get_numbers(table, NAMES), MINUTES)


def test_two_fields_beside_times_with_seconds_are_minutes_and_seconds(read_content):
    table = read_content("swim,bike\n25:30,1:10:15\n22:15,59:45\n28:00,1:02:30\n")
    assert get_numbers(table, ["swim", "bike"]).tolist() == [
        [25.5, 70.25],
        [22.25, 59.75],
        [28, 62.5],
    ]
    assert "minutes-seconds" in get_diagnostic_codes(table)


@pytest.mark.parametrize("template", ["{}:15", "2026-03-03 {}:15:00", "{}:15 AM"])
def test_times_of_day_and_timestamps_stay_text(read_content, template):
    cells = list(map(template.format, range(1, 11)))
    assert read_beside_shares(read_content, "Time", cells).get_column("Time").text.tolist() == cells


def test_start_times_stay_text_beside_durations(read_content):
    table = read_content("Start time,Sleep,Work\n8:00,7:30,8:00\n9:15,6:00,9:30\n7:45,8:10,4:00\n")
    assert [column.numbers is None for column in table.columns] == [True, False, False]


def test_times_above_numbers_are_names(read_content):
    table = read_content("meter,06:00,12:00,18:00\na,1.5,2,4\nb,3,1,2.5\nc,2,2,7\n")
    assert (list(format_cells(table)), table.row_count) == (["meter", "06:00", "12:00", "18:00"], 3)


def test_a_cell_above_the_limit_is_its_bound(read_content):
    table = read_beside_shares(read_content, "SiO2", ["50.5", ">85", "≥ 90", "61.2"])
    assert table.get_column("SiO2").numbers.tolist() == [50.5, 85, 90, 61.2]
    assert format_cells(table)["SiO2"][1] == ">85"
    assert str(table.diagnostics[0]).startswith("2 cells in column “SiO2”, such as “>85”")


@pytest.mark.parametrize(
    ("name", "cells", "expected", "unit"),
    [
        ("flour", ["2 kg", "500 g", "1 kg", "0"], [2, 0.5, 1, 0], "kg"),
        ("flour (kg)", ["2", "500 g", "1", "3"], [2, 0.5, 1, 3], ""),
        ("Cu_ppm", ["210", "1.5%", "80", "35"], [210, 15_000, 80, 35], ""),
        ("flour", ["2", "500 g", "1", "3"], [2, np.nan, 1, 3], ""),
        ("flour", ["2 kg", "500 g", "1 kg", "300"], [2, 0.5, 1, np.nan], "kg"),
        ("flour", ["2 kg", "500 ml", "1 kg", "3 kg"], [2, np.nan, 1, 3], "kg"),
        ("time spent", ["2:30", "8", "1:00", "45 min"], [150, np.nan, 60, 45], "min"),
        ("time spent (hours)", ["2:30", "8", "1", "45 min"], [2.5, 8, 1, 0.75], ""),
    ],
)
def test_mixed_units_are_converted_or_reported(read_content, name, cells, expected, unit):
    table = read_beside_shares(read_content, name, cells)
    column = table.get_column(name)
    np.testing.assert_allclose(column.numbers, expected)
    assert (column.unit, format_cells(table)[name]) == (unit, cells)
    assert column.typo_rows.tolist() == np.flatnonzero(np.isnan(expected)).tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("mould", ["absent"] * 9 + ["present"]),
        ("origin", ["TR"] * 7 + ["ND", "NA", "DE"]),
        ("State code", ["ND"] * 10),
        ("band", ["65+"] * 7 + ["18-64", "<18", "<18"]),
        ("band", ["<18"] * 7 + ["18+"] * 3),
    ],
)
def test_a_column_of_categories_is_text_whatever_its_commonest_value(read_content, name, cells):
    column = read_beside_shares(read_content, name, cells).get_column(name)
    assert (column.numbers, column.text.tolist()) == (None, cells)


@pytest.mark.parametrize("cell", ["ND", "<0.01"])
def test_a_part_that_is_never_detected_stays_numeric(read_content, cell):
    assert read_beside_shares(read_content, "Pb", [cell] * 5).get_column("Pb").numbers.sum() == 0


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3", "4", "5+"],
        ["2", "5", "5 or more", "refused"],
        ["0", "<1", "1", "2", ">2"],
        ["0", "1-2", "3", "4", "10"],
        ["<18", "18-24", "25-64", "65+"],
    ],
)
def test_every_category_is_its_own_level_in_order(read_content, levels):
    cells = np.random.default_rng(0).permutation([*levels, ""] * 6).tolist()
    encoding = compute_color_encoding(read_beside_shares(read_content, "x", cells).get_column("x"))
    assert encoding.names == (*levels, "(blank)")
    assert [encoding.names[code] for code in encoding.codes] == [c or "(blank)" for c in cells]


@pytest.mark.parametrize("ditto_rows", [[3], [2, 3], [1, 4, 5]])
@pytest.mark.parametrize("template", ["{a},{note},{note}", "{note},{a},x", '{a},"x, y",{note}'])
def test_a_ditto_mark_does_not_open_a_quoted_cell(read_content, ditto_rows, template):
    notes = ['"' if index in ditto_rows else "clay" for index in range(8)]
    lines = [template.format(a=index + 0.5, note=note) for index, note in enumerate(notes)]
    assert notes in format_cells(read_content("\n".join(["a,b,c", *lines, ""]))).values()


def test_a_certificate_gives_names_units_limits_and_headings(read_content):
    rows = [
        ["Example Labs", "", "", "", ""],
        ["", "Method", "XRF", "XRF", "ICP"],
        ["", "Analyte", "SiO2", "CaO", "Ba"],
        ["", "Unit", "%", "%", "ppm"],
        ["", "MDL", 0.01, 0.02, 5],
        ["Sample", "Type", "", "", ""],
        *([f"R-{index}", "Rock", 50.5 + index, 9.5 - index, 7 * index**2] for index in range(6)),
        ["Pulp Duplicates", "", "", "", ""],
        ["R-1", "REP", 51.4, "n.d.", 8],
        ["Source: made up", "", "", "", ""],
    ]
    table = read_content(format_delimited(rows))
    units = {column.name: column.unit for column in table.columns}
    assert units == {"Sample": "", "Type": "", "SiO2": "%", "CaO": "%", "Ba": "ppm"}
    assert (table.row_count, table.get_column("CaO").detection_limit) == (7, 0.02)
    assert [(each.row_number, each.text) for each in table.headings] == [(13, "Pulp Duplicates")]


def test_three_header_rows_give_full_names_and_no_units(read_content):
    header = [
        "Area,Amber,,,,Blue,,,",
        ",First,,Second,,First,,Second,",
        ",Now,Then" + ",Now,Then" * 3,
    ]
    values = np.random.default_rng(0).integers(100, 9000, (9, 8)).tolist()
    lines = format_delimited([f"a{index}", *row] for index, row in enumerate(values))
    table = read_content("\n".join([*header, lines]))
    assert [(column.name, column.unit) for column in table.columns[1:]] == [
        (f"{party} {vote} {period}", "")
        for party in ("Amber", "Blue")
        for vote in ("First", "Second")
        for period in ("Now", "Then")
    ]
