import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.formula_escaping import escape_formula
from engine.core.table import Column
from engine.export import csv_file
from engine.export.csv_file import write_csv
from engine.export.float_formatting import format_number_lines


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def create_text_array(*cells):
    return np.array(cells, object)


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_every_float_round_trips_exactly(numbers):
    assert [float(line) for line in format_number_lines([np.array(numbers)])] == numbers


def test_numbers_of_any_precision_use_the_shortest_representation():
    rng = np.random.default_rng(0)
    precise_values = rng.choice([-1, 1], 30_000) * 10 ** rng.uniform(-6, 7, 30_000)
    rounded_values = [float(f"{x:.{index % 16}e}") for index, x in enumerate(precise_values)]
    boundary_values = np.concatenate([10.0 ** np.arange(-5, 7), 2.0 ** np.arange(-19, 23)])
    numbers = np.concatenate(
        [
            precise_values,
            rounded_values,
            boundary_values,
            np.nextafter(boundary_values, 0),
            np.nextafter(boundary_values, 1e9),
        ]
    )
    expected = [np.format_float_positional(x, trim="-") for x in numbers]
    assert format_number_lines([numbers]) == expected


def test_decimal_literals_are_reproduced():
    literals = ["0.1", "-5", "0", "100000", "10000.0001", "", "123456789012345", "1e-30", "-0.25"]
    numbers = np.array([float(cell or "nan") for cell in literals])
    assert format_number_lines([numbers, numbers]) == [f"{cell},{cell}" for cell in literals]
    assert format_number_lines([np.full(2, np.nan)]) == ["", ""]


@pytest.mark.parametrize(
    "fields",
    [
        ["0.00001", "-0.0000012345678", "0.00000012", "-0.00000001", "1.25e-07", "1e-09", "5e-324"],
        ["999999999999999", "1000000000000000.0", "-1e+16", "inf", "-inf", ""],
        ["3", "", "-10", "0"],
        ["900.0480346679688"],  # exactly ...6875: the tie rounds to even, as in repr
    ],
)
def test_notation_is_correct_at_the_boundaries_of_each_range(fields):
    values = np.array([float(field or "nan") for field in fields])
    assert format_number_lines([values]) == fields
    assert format_number_lines(list(values[:, None])) == [",".join(fields)]


def test_negative_zero_has_no_sign_and_the_input_is_not_modified():
    values = np.array([-0.0, 1e-8, np.inf])
    assert format_number_lines([values]) == ["0", "0.00000001", "inf"]
    assert values.tobytes() == np.array([-0.0, 1e-8, np.inf]).tobytes()


@pytest.mark.parametrize(
    "cell", ["=1+1", "+cmd", "@x", "-2+3", " =A1", "\t=A1", "＝1+1", "-1+cmd|' /C calc'!A0", "=5"]
)
def test_formula_is_escaped(cell):
    assert escape_formula(cell) == f"'{cell}"


@pytest.mark.parametrize(
    "cell", ["-", "--", "+", "-5%", "-5 %", "<0.01", "-0,5", "+3", "-1e-3", "-$3", "a=b", "x@y.jp"]
)
def test_non_formula_text_is_not_escaped(cell):
    assert escape_formula(cell) == cell


def test_special_characters_round_trip_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "BATCH_CELL_COUNT", 1)
    monkeypatch.setattr(csv_file, "MIN_BATCH_SIZE", 3)
    columns = [
        Column("=name", text=create_text_array('say "hi", twice', "two\nlines", "砂", "=1+1")),
        Column("code", np.array([7, 12, 0, np.nan]), create_text_array("007", "", "<0.01", "")),
        Column("a,b", np.array([-1.5, np.nan, 0.1, 3])),
    ]
    write_csv(tmp_path / "rows.csv", columns)
    assert (tmp_path / "rows.csv").read_bytes().startswith(b"\xef\xbb\xbf'=name,")
    assert read_csv_rows(tmp_path / "rows.csv") == [
        ["'=name", "code", "a,b"],
        ['say "hi", twice', "007", "-1.5"],
        ["two\nlines", "12", ""],
        ["砂", "<0.01", "0.1"],
        ["'=1+1", "", "3"],
    ]
