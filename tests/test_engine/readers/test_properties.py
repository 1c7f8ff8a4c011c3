import contextlib
import csv

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.core.diagnostics import InputError
from engine.core.table import ReadOptions
from engine.preprocessing.loading import read_pasted_text
from tests.test_engine.readers.synthetic_files import format_delimited, get_numbers

COLUMN_NAMES = ["oak", "Ash tree", "elm (wet)", "砂", "Größe", "a,b", "c;d", "%fir", 'the "other"']


@st.composite
def draw_serialized_table(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    names = draw(st.lists(st.sampled_from(COLUMN_NAMES), min_size=2, max_size=7, unique=True))
    row_count, decimals = draw(st.integers(6, 40)), draw(st.sampled_from([1, 2, 4, 9]))
    values = 100 * rng.dirichlet(np.full(len(names), 2), row_count)
    if draw(st.booleans()):
        values *= rng.lognormal(3, 2, (row_count, 1))
    values = values.round(decimals)
    separator, has_decimal_comma = draw(st.sampled_from(",;\t| ")), draw(st.booleans())
    missing_marker = draw(st.sampled_from(["NA", "-", "*"] + [""] * (separator != " ")))
    values[1:, 1:][
        rng.random((row_count - 1, len(names) - 1)) < draw(st.sampled_from([0, 0.05]))
    ] = np.nan
    thousands_separator = draw(st.sampled_from(["", ",", "\xa0", "'"]))
    mark_translation = str.maketrans(
        {
            ".": ".,"[has_decimal_comma],
            ",": ",."[has_decimal_comma] if thousands_separator == "," else thousands_separator,
        }
    )
    cell_template = draw(st.sampled_from(["{}", "{}%", "€{}", "{} %"]))

    def format_number(value):
        return (
            missing_marker
            if value != value
            else cell_template.format(f"{value:,.{decimals}f}".translate(mark_translation))
        )

    table_rows = [names, *([format_number(value) for value in row] for row in values)]
    if draw(st.booleans()):
        table_rows = [
            [f"site {index}" if index else "site", *row] for index, row in enumerate(table_rows)
        ]
    preamble_rows = draw(st.sampled_from([[], [["Trees, counted"], []], [["# one"], ["# two; 2"]]]))
    footer_rows = draw(st.sampled_from([[], [[]], [[], ["Source: made up, 2024"]]]))
    text = format_delimited(
        preamble_rows + table_rows + footer_rows,
        separator,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    return text, tuple(names), values


@settings(max_examples=250)
@given(draw_serialized_table())
def test_a_random_table_round_trips_in_a_random_dialect(serialized_table):
    text, names, values = serialized_table
    table = read_pasted_text(text)
    assert table.suggested_parts == names
    np.testing.assert_array_equal(get_numbers(table), values)


TEXT_FRAGMENTS = [
    *',,,;\t \n\n\n\r"#%<-.',
    "1",
    "0",
    "25",
    "1.5",
    "1,234",
    "1e300",
    "a",
    "NA",
    "Total",
    "id",
]


@settings(max_examples=250)
@given(
    st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=60).map("".join),
    st.builds(
        ReadOptions,
        header_row=st.none() | st.integers(0, 3),
        is_transposed=st.none() | st.booleans(),
    ),
)
@example("\n,a,b\n,1,2\n", ReadOptions(header_row=1))
@example("n,a,b\nTotal,1,2\nMean,3,4\nMedian,5,7\n", ReadOptions())
@example("a,b,c\n0,0,1e300\n0,0,0\n0,0,0\n1,0,0\n", ReadOptions())
def test_any_text_gives_a_valid_table_or_an_input_error(text, options):
    with contextlib.suppress(InputError):
        table = read_pasted_text(text, options)
        names = [column.name for column in table.columns]
        assert len(set(names)) == len(names) > 0
        for column in table.columns:
            assert (
                len(column.text if column.numbers is None else column.numbers)
                == table.row_count
                > 0
            )
        assert all(table.get_column(name).numbers is not None for name in table.suggested_parts)
