"""SPSS and Stata files. pandas writes some Stata files, as a check independent of pyreadstat."""

import datetime
import io
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from engine.readers import limits
from engine.summaries.levels import compute_levels
from tests.test_engine.readers.synthetic_files import format_cells, generate_shares, get_numbers

SHARES = pd.DataFrame(generate_shares(12, 3))
WRITERS = {
    "sav": partial(pyreadstat.write_sav, row_compress=True),
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "dta": pyreadstat.write_dta,
    "old dta": partial(pyreadstat.write_dta, version=12),
}


@pytest.fixture
def create_file(tmp_path):
    def create_file(file_format, frame=SHARES, **options):
        WRITERS[file_format](frame, path := tmp_path / "written", **options)
        return path.read_bytes()

    return create_file


@pytest.mark.parametrize("file_format", WRITERS)
def test_labels_name_the_columns_and_the_categories(read_content, create_file, file_format):
    frame = SHARES.assign(edu=[3, 1, 2] * 4, trust=[1, 2, 3, 4] * 3, town=["Ely", "Rye"] * 6)
    content = create_file(
        file_format,
        frame,
        column_labels=["Food", "Fuel", "Rent", "Question", "Question", "edu"],
        variable_value_labels={
            "edu": {1: "school", 2: "college", 3: "doctorate"},
            "trust": {1: "Not at all", 4: "Fully"},
        },
    )
    table = read_content(content)
    assert list(format_cells(table)) == ["Food", "Fuel", "Rent", "edu", "trust", "town"]
    assert table.suggested_parts == ("Food", "Fuel", "Rent")
    np.testing.assert_array_equal(get_numbers(table, list(SHARES)), SHARES)
    assert format_cells(table)["edu"][:3] == ["doctorate", "school", "college"]
    assert compute_levels(table.get_column("edu")).names == ("school", "college", "doctorate")
    assert table.get_column("trust").numbers.tolist() == frame["trust"].tolist()


def test_a_scale_labeled_with_its_own_numbers_stays_numeric(read_content, create_file):
    labels = {"points": {0: "0 - none", 1: "1", 2: "2", 3: "3 - all"}}
    frame = SHARES.assign(points=[0, 1, 2, 3] * 3)
    table = read_content(create_file("sav", frame, variable_value_labels=labels))
    assert table.get_column("points").numbers.tolist() == [0, 1, 2, 3] * 3


def test_declared_missing_values_are_missing(read_content, create_file):
    frame = SHARES.assign(age=[30, 98, 99] * 4, sex=[1, 2, 9] * 4, town=["Ely", "?", "Rye"] * 4)
    content = create_file(
        "sav",
        frame,
        missing_ranges={"age": [{"lo": 98, "hi": 99}], "sex": [9], "town": ["?"]},
        variable_value_labels={"sex": {1: "male", 2: "female", 9: "refused"}},
    )
    cells = format_cells(read_content(content))
    assert [cells[name][:3] for name in ("age", "sex", "town")] == [
        ["30", "", ""],
        ["male", "female", ""],
        ["Ely", "", "Rye"],
    ]


def test_extended_missing_values_of_stata_are_missing(read_content, create_file):
    frame = SHARES.assign(age=[30, "a"] * 6)
    content = create_file("dta", frame, missing_user_values={"age": ["a"]})
    np.testing.assert_array_equal(read_content(content).get_column("age").numbers[:2], [30, np.nan])


@pytest.mark.parametrize("file_format", ["sav", "dta"])
def test_dates_are_text(read_content, create_file, file_format):
    frame = SHARES.assign(
        day=[datetime.date(2024, 2, 29), None] * 6, sent=datetime.datetime(1959, 3, 1, 14, 5, 9)
    )
    cells = format_cells(read_content(create_file(file_format, frame)))
    assert (cells["day"][:2], cells["sent"][0]) == (["2024-02-29", ""], "1959-03-01 14:05:09")


def test_spss_times_are_minutes_even_beyond_a_day(read_content, create_file):
    frame = pd.DataFrame({"sleep": [27_000, 91_800, 60], "work": [0, 3600, 90]})
    content = create_file("sav", frame, variable_format=dict.fromkeys(frame, "TIME8"))
    np.testing.assert_array_equal(get_numbers(read_content(content), list(frame)), frame / 60)


@pytest.mark.parametrize("version", [114, 118])
def test_single_precision_and_periods_written_by_pandas(read_content, version):
    date = pd.Timestamp("2024-07-01")
    frame = SHARES.astype(np.float32).assign(month=date, quarter=date)
    periods, buffer = {"month": "tm", "quarter": "tq"}, io.BytesIO()
    frame.to_stata(buffer, write_index=False, version=version, convert_dates=periods)
    table = read_content(buffer.getvalue())
    np.testing.assert_array_equal(get_numbers(table), SHARES)
    assert [format_cells(table)[name][0] for name in periods] == ["2024-07"] * 2


@pytest.mark.parametrize("file_format", WRITERS)
@pytest.mark.parametrize("kept_share", [0.1, 0.5, 0.9])
def test_a_truncated_file_is_refused(
    read_content, get_read_error, create_file, file_format, kept_share
):
    content = create_file(file_format)
    assert read_content(content).row_count == 12
    diagnostic = get_read_error(content[: int(kept_share * len(content))])
    assert diagnostic.code == "damaged-statistical-file"


def test_the_cell_limit_applies_before_the_cases_are_read(get_read_error, create_file, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 35)
    assert get_read_error(create_file("sav")[:-40]).code == "too-many-cells"


def test_a_file_without_cases_is_refused(get_read_error, create_file):
    assert get_read_error(create_file("sav", SHARES[:0])).code == "no-rows"
