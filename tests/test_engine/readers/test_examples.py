"""Each bundled example, in every file variant, gives the same parts and values."""

import csv

import numpy as np
import pytest

from engine import RESOURCES
from engine.preprocessing.loading import read_table
from tests.test_engine.readers.synthetic_files import (
    format_decimal_comma,
    format_delimited,
    get_numbers,
    xlsx,
)

# Enough rows to classify every column, and few enough to stay below MAX_COLUMNS when transposed.
ROW_COUNT = 300


def append_total_row(rows):
    columns = zip(*rows[1:], strict=True)
    return [
        *rows,
        ["Total" if isinstance(column[0], str) else round(sum(column), 9) for column in columns],
    ]


VARIANTS = {
    "semicolons": lambda rows: "A title\n\n" + format_delimited(rows, ";", format_decimal_comma),
    "utf-16 and tabs": lambda rows: format_delimited(rows, "\t", lineterminator="\r\n").encode(
        "utf-16"
    ),
    "spaces": lambda rows: format_delimited(rows, " "),
    "percent signs": lambda rows: format_delimited(rows, format_number="{}%".format),
    "footnotes": lambda rows: format_delimited([*rows, [], ["Source: made up", " 2024"]]),
    "units": lambda rows: format_delimited([rows[0], ["(%)"] * len(rows[0]), *rows[1:]]),
    "total row": lambda rows: format_delimited(append_total_row(rows)),
    "workbook": lambda rows: xlsx(origin=(2, 1), Notes=[["Made up"]], Data=rows),
    "transposed": lambda rows: format_delimited(zip(*rows, strict=True)),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", ["classic.csv", "customers.csv", "geyser.csv"])
def test_every_file_variant_of_an_example_gives_the_same_parts_and_values(
    read_content, name, variant
):
    path = RESOURCES / "examples" / name
    expected = read_table(path)
    header, *rows = list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))[
        : ROW_COUNT + 1
    ]
    column_types = [str if column.numbers is None else float for column in expected.columns]
    rows = [
        [column_type(cell) for column_type, cell in zip(column_types, row, strict=True)]
        for row in rows
    ]
    content = VARIANTS[variant]([header, *rows])
    actual = read_content(content)
    # Without a constant sum, transposition is only offered as a remedy.
    if variant == "transposed" and expected.compositions[0].total is None:
        actual = read_content(content, **actual.diagnostics[0].remedies[0].changes)
    assert expected.diagnostics == ()
    assert actual.suggested_parts == expected.suggested_parts
    np.testing.assert_array_equal(get_numbers(actual), get_numbers(expected)[:ROW_COUNT])
