"""The SPSS export, for SPSS, Stata and text input."""

import datetime
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.progress import CancelledError, ignore_progress
from engine.core.settings import Settings
from engine.core.table import StoredVariable
from engine.export import spss_file
from engine.export.spss_file import write_spss_file
from engine.selection.analysis import run_analysis
from engine.serialization.analysis_file import load_analysis
from tests.tables import create_table, generate_dirichlet_groups

SHARES = pd.DataFrame(
    100 * generate_dirichlet_groups((24, 16), 3)[0], columns=["Q1_1", "Q1_2", "Q1_3"]
)
PART_OPTIONS = ["--part", "Q1_1", "--part", "Q1_2", "--part", "Q1_3"]


@pytest.fixture
def export_file(run_cli, tmp_path):
    def export_file(path, *options):
        method_options = ["--method", "kmeans", "--groups", 2]
        run_cli("fit", path, *method_options, "--spss", "--out", tmp_path / "out", *options)
        return pyreadstat.read_sav(tmp_path / "out" / "rows.sav", user_missing=True)

    return export_file


def test_spss_variables_are_intact_even_from_a_saved_analysis(export_file, tmp_path):
    frame = SHARES.assign(
        sex=[7, 3, 99, -2] * 10,
        town=["Ely", "京都", "NA", ""] * 10,
        day=datetime.date(2020, 2, 29),
        GROUP=1.0,
    )
    frame.loc[0, "Q1_2"] = 999
    pyreadstat.write_sav(
        frame,
        source := tmp_path / "in.sav",
        column_labels={"Q1_1": "Food", "sex": "Your  sex?", "town": "町"},
        variable_value_labels={"sex": {3: "f", 7: "m", 8: "x", 99: "no"}, "town": {"Ely": "City"}},
        missing_ranges={"sex": [{"lo": -np.inf, "hi": 0}, 99], "town": ["NA"], "Q1_2": [999]},
        variable_measure={"sex": "nominal"},
        variable_format={"Q1_3": "PCT8.1"},
    )
    expected, expected_metadata = pyreadstat.read_sav(source, user_missing=True)
    options = ["--where", "sex!=f", "--merge", "Sum=Q1_3"]
    rows, metadata = export_file(source, *options)
    pd.testing.assert_frame_equal(rows[list(frame)], expected)
    for attribute in (
        "column_names_to_labels",
        "variable_value_labels",
        "missing_ranges",
        "original_variable_types",
        "variable_measure",
        "variable_display_width",
    ):
        assert getattr(expected_metadata, attribute).items() <= getattr(metadata, attribute).items()
    assert rows["Sum"].equals(rows["Q1_3"])
    csv_rows = pd.read_csv(tmp_path / "out" / "rows.csv")
    assert rows["group_2"].equals(csv_rows["group"]) and rows["group_2"][1::4].isna().all()
    names = rows["group_2"].map(metadata.variable_value_labels["group_2"])
    assert names.dropna().tolist() == csv_rows["group_name"].dropna().tolist()

    result = load_analysis(tmp_path / "out" / "analysis.partwise").result
    write_spss_file(path := tmp_path / "again.sav", result.grouping, ["語" * 50, "B"])
    saved_rows, metadata = pyreadstat.read_sav(path, user_missing=True)
    pd.testing.assert_frame_equal(saved_rows, rows)
    assert metadata.variable_value_labels["group_2"] == {0: "No group", 1: "語" * 40, 2: "B"}


def test_stata_missing_letters_and_dates_become_spss_ones(export_file, tmp_path):
    frame = SHARES.assign(edu=[1, 2, "a", "c"] * 10, day=datetime.date(2020, 2, 29))
    pyreadstat.write_dta(
        frame,
        source := tmp_path / "in.dta",
        column_labels={"edu": "Education"},
        variable_value_labels={"edu": {1: "school", 2: "college", "a": "refused"}},
        missing_user_values={"edu": ["a", "c"]},
    )
    rows, metadata = export_file(source)
    assert rows["edu"][:4].tolist() == [1, 2, 901, 903]
    assert metadata.variable_value_labels["edu"] == {1: "school", 2: "college", 901: "refused"}
    assert metadata.missing_ranges == {"edu": [{"lo": 901, "hi": 926}]}
    assert metadata.column_names_to_labels["edu"] == "Education"
    assert rows["day"][0] == datetime.date(2020, 2, 29)


def test_joined_variables_keep_their_codes(export_file, tmp_path):
    SHARES.assign(id=[f"R{index}" for index in range(40)]).to_csv(tmp_path / "in.csv", index=False)
    details = pd.DataFrame(
        {"id": [f"R{index}" for index in range(39, 0, -1)], "sex": [5, 6, 9] * 13}
    )
    labels = {"sex": {5: "f", 6: "m"}}
    path = tmp_path / "details.sav"
    pyreadstat.write_sav(details, path, variable_value_labels=labels, missing_ranges={"sex": [9]})
    rows, metadata = export_file(tmp_path / "in.csv", "--join", path)
    np.testing.assert_array_equal(rows["sex"][:4], [np.nan, 9, 6, 5])
    assert metadata.variable_value_labels["sex"] == labels["sex"]


def test_text_file_gets_valid_names_and_keeps_its_headers_as_labels(export_file, tmp_path):
    columns = {
        "2nd choice (%)": [1.25, 999] * 20,
        "by": "post",
        "お住まい の地域": "東京",
        "Postal code": ["007", "120"] * 20,
        "postal code": 20150504150760,
    }
    SHARES.assign(**columns).to_csv(source := tmp_path / "in.csv", index=False)
    rows, metadata = export_file(source, *PART_OPTIONS, "--missing", 999)
    names = ["v_2nd_choice", "v_by", "お住まい_の地域", "Postal_code", "postal_code_2"]
    assert list(rows)[3:] == [*names, "group", "confidence", "p_1", "p_2", "note"]
    assert metadata.column_labels[3:8] == list(columns)
    assert rows[names].iloc[0].tolist() == [1.25, "post", "東京", "007", 20150504150760]
    assert rows["v_2nd_choice"][1] == 999 == metadata.missing_ranges["v_2nd_choice"][0]["lo"]


def test_question_codes_become_the_names(export_file, tmp_path):
    wordings = [f"How did you spend your day? - {item}" for item in ("Work", "Rest", "Play")]
    header = f"{','.join(SHARES)}\n{','.join(wordings)}\n"
    (source := tmp_path / "in.csv").write_text(header + SHARES.to_csv(index=False, header=False))
    metadata = export_file(source)[1]
    assert (metadata.column_names[:3], metadata.column_labels[:3]) == (list(SHARES), wordings)


@given(st.lists(st.text(max_size=90) | st.sampled_from(["a" * 70, "to", "a.", "#"]), min_size=1))
def test_any_names_become_valid_and_distinct(tmp_path_factory, names):
    used_names = set()
    variables = [
        spss_file._rename_variable(StoredVariable(name, np.ones(1)), used_names) for name in names
    ]
    path = tmp_path_factory.getbasetemp() / "names.sav"
    spss_file._write_variables(path, variables, ignore_progress)
    actual_names = pyreadstat.read_sav(path)[1].column_names
    assert len({name.casefold() for name in actual_names}) == len(names)
    for name in actual_names:
        assert re.fullmatch(r"([^\W\d_]|@)\S*(?<!\.)", name) and len(name.encode()) <= 64


def test_texture_class_is_a_variable_as_in_the_csv_file(export_file, tmp_path):
    frame = SHARES.set_axis(["sand", "silt", "clay"], axis=1)
    frame.to_csv(source := tmp_path / "in.csv", index=False)
    rows, metadata = export_file(source)
    expected = pd.read_csv(tmp_path / "out" / "rows.csv")["usda_texture"]
    assert rows["usda_texture"].tolist() == expected.tolist()
    assert metadata.column_names_to_labels["note"] == "Note"


def test_cancelling_between_rows_keeps_the_previous_file(tmp_path):
    def cancel_halfway(fraction):
        if 0.4 < fraction < 0.6:
            raise CancelledError

    values = np.random.default_rng(0).dirichlet([5, 5, 5], 400)
    result = run_analysis(create_table(values), Settings(method="kmeans", group_count=2))
    (path := tmp_path / "rows.sav").write_text("previous")
    with pytest.raises(CancelledError):
        spss_file.write_spss_file(path, result.grouping, ["A", "B"], cancel_halfway)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "previous"
