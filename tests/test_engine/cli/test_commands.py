"""Black-box tests of the commands: their stdout, stderr and output files."""

import json
import shutil
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

from engine import RESOURCES
from engine.cli.commands import run_command
from engine.cli.output_directory import MANIFEST_FILENAME
from engine.core.option_names import READ_OPTION_ATTRIBUTES, SETTING_ATTRIBUTES
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.summaries.labels import GroupLabel
from tests.directories import read_files
from tests.tables import EXAMPLES_DIRECTORY, generate_dirichlet_groups, write_csv
from tests.test_engine.export.test_workbook import read_sheets

CUSTOMERS_PATH, NEXT_MONTH_PATH = (
    EXAMPLES_DIRECTORY / "customers.csv",
    EXAMPLES_DIRECTORY / "customers_next_month.csv",
)
PART_NAMES = list(pd.read_csv(CUSTOMERS_PATH, nrows=0).columns[1:13])
METHODS = ["dirichlet", "counts", "gaussian", "kmeans", "kmedoids", "tree"]


@pytest.fixture(scope="module")
def fit_directory(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("customers")
    part_options = [f"--part={name}" for name in PART_NAMES]
    assert (
        run_command(
            [
                "fit",
                str(CUSTOMERS_PATH),
                *part_options,
                "--groups=5",
                f"--out={output_directory}",
                "--workbook",
            ]
        )
        == 0
    )
    return output_directory


@pytest.fixture
def counts_path(tmp_path):
    totals = np.random.default_rng(0).integers(200, 400, (100, 1))
    counts = np.rint(totals * generate_dirichlet_groups((60, 40), part_count=3)[0])
    counts[1], counts[4, 0] = 0, -1
    return write_csv(tmp_path / "small.csv", counts, ["group", "note", "rows"])


def read_data_frame(path):
    return pd.read_csv(path, encoding="utf-8-sig")


def assert_outputs_consistent(output_directory):
    """Compare the group sizes, means and cross-tables with values recomputed from rows.csv."""
    all_rows, groups = (
        read_data_frame(output_directory / "rows.csv"),
        read_data_frame(output_directory / "groups.csv"),
    )
    rows, sheets = all_rows[all_rows.group > 0], read_sheets(output_directory / "workbook.xlsx")
    rows_by_group = rows.groupby("group")
    means = rows[PART_NAMES].div(rows[PART_NAMES].sum(axis=1), axis=0).groupby(rows.group).mean()
    groups_sheet = pd.DataFrame(sheets["Groups"][1:6], columns=sheets["Groups"][0])
    group_sizes = json.loads((output_directory / "summary.json").read_text())["sizes"]
    assert (
        rows_by_group.size().tolist()
        == groups.rows.tolist()
        == groups_sheet.Rows.tolist()
        == group_sizes
    )
    assert (
        rows_by_group.group_name.first().tolist()
        == groups.name.tolist()
        == groups_sheet.Name.tolist()
    )
    for group_table in (groups, groups_sheet):
        assert group_table[PART_NAMES].to_numpy(float) == pytest.approx(means.to_numpy(), abs=1e-12)
    assert sheets["Rows"] == [
        list(all_rows),
        *all_rows.astype(object).fillna("").to_numpy().tolist(),
    ]

    def read_banner_rows(column, row_count):
        lines = sheets["Cross-tables"]
        start = [line[0] for line in lines].index(column) + 2
        return pd.DataFrame(lines[start : start + row_count]).set_index(0)

    value_columns, region_counts = [2, 4, 6, 8, 10], pd.crosstab(rows.Region, rows.group)
    region_rows = read_banner_rows("Region", len(region_counts)).loc[region_counts.index]
    assert region_rows.iloc[:, -5:].to_numpy().tolist() == region_counts.to_numpy().tolist()
    assert region_rows[value_columns].to_numpy(float) == pytest.approx(
        (region_counts / region_counts.sum()).to_numpy()
    )
    for column in ("Age", "Spending"):
        actual = read_banner_rows(column, 4)[value_columns]
        expected = rows_by_group[column].describe()[["mean", "50%", "25%", "75%"]]
        assert pytest.approx(expected.to_numpy()) == actual.to_numpy(float).T


def test_fit_outputs_are_consistent_and_preserve_the_input_cells(fit_directory):
    assert_outputs_consistent(fit_directory)
    input_frame, rows = read_data_frame(CUSTOMERS_PATH), read_data_frame(fit_directory / "rows.csv")
    probability_columns = [f"p_{number}" for number in range(1, 6)]
    assert list(rows) == [
        *input_frame,
        "group",
        "group_name",
        "confidence",
        *probability_columns,
        "note",
    ]
    assert rows[input_frame.columns].equals(input_frame)
    assert rows[probability_columns].sum(axis=1).to_numpy() == pytest.approx(1)
    assert read_data_frame(fit_directory / "groups.csv").rows.is_monotonic_decreasing


def test_assign_compares_each_wave_with_the_previous_one(fit_directory, tmp_path):
    analysis_path, output_directory = fit_directory / "analysis.partwise", tmp_path / "waves"
    arguments = ["assign", str(analysis_path), str(CUSTOMERS_PATH), f"--out={output_directory}"]
    assert run_command([*arguments, f"--wave={tmp_path / 'absent.csv'}"]) == 2
    assert run_command([*arguments, f"--wave={NEXT_MONTH_PATH}", "--workbook"]) == 0
    summary = json.loads((output_directory / "summary.json").read_text())
    first, second, third = summary["waves"]
    assert second["file"] == NEXT_MONTH_PATH.name and first["rows"] == third["rows"]
    assert [each["p"] for each in second["groups"]] == pytest.approx(
        [each["p"] for each in third["groups"]]
    )
    assert any(each["clear"] for each in second["groups"])
    assert not any(shift["clear"] for shift in summary["shifts"])
    sheet_rows = read_sheets(output_directory / "workbook.xlsx")["Waves"]
    assert list(sheet_rows[2][6:]) == pytest.approx(second["groups"][0]["interval"])


def test_assign_uses_saved_group_names_and_reports_size_shifts(run_cli, fit_directory, tmp_path):
    save_analysis(
        tmp_path / "a.partwise",
        load_analysis(fit_directory / "analysis.partwise").result,
        [GroupLabel("Savers")],
    )
    summary = run_cli(
        "assign", tmp_path / "a.partwise", NEXT_MONTH_PATH, "--out", tmp_path, "--workbook"
    )
    assert_outputs_consistent(tmp_path)
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert summary["names"][0] == read_data_frame(tmp_path / "groups.csv").name[0] == "Savers"
    assert [shift["after"] for shift in summary["shifts"][:5]] == [
        size / 800 for size in summary["sizes"]
    ]
    assert "“Savers” has shrunk" in summary["notes"][-1]


@pytest.mark.parametrize("method", METHODS)
def test_each_method_is_deterministic_and_assign_reproduces_the_fit(
    run_cli, counts_path, tmp_path, method
):
    first_directory, second_directory, assign_directory = (tmp_path / name for name in "abc")
    summaries = [
        run_cli("fit", counts_path, "--method", method, "--groups", 2, "--out", output_directory)
        for output_directory in (first_directory, second_directory)
    ]
    assert (
        summaries[0] == summaries[1] == json.loads((first_directory / "summary.json").read_text())
    )
    assert {"method", "rows", "parts", "groups", "converged", "iterations", "notes"} <= {
        *summaries[0]
    }
    assert read_files(first_directory) == read_files(second_directory)
    assert {*read_files(first_directory)} == {
        "summary.json",
        "groups.csv",
        "rows.csv",
        "analysis.partwise",
        MANIFEST_FILENAME,
    }
    run_cli("assign", first_directory / "analysis.partwise", counts_path, "--out", assign_directory)
    for name in ("rows.csv", "groups.csv"):
        assert read_files(assign_directory)[name] == read_files(first_directory)[name]


def test_excluded_rows_keep_their_indices_and_added_columns_get_unique_names(
    run_cli, counts_path, tmp_path
):
    run_cli("fit", counts_path, "--groups", 2, "--out", tmp_path)
    rows = read_data_frame(tmp_path / "rows.csv")
    assert rows[["group", "note", "rows"]].equals(read_data_frame(counts_path).astype(int))
    for column in ("group (2)", "confidence", "p_1"):
        assert np.flatnonzero(rows[column].isna()).tolist() == [1, 4]
    assert rows["note (2)"].dropna().to_dict() == {
        1: "Left out. Its parts are all zero or blank.",
        4: "Left out. “group” is negative.",
    }
    assert list(read_data_frame(tmp_path / "groups.csv"))[:4] == [
        "group (2)",
        "name",
        "rows (2)",
        "group",
    ]


def test_inspect_reports_missing_counts_and_column_sums(run_cli, tmp_path):
    (tmp_path / "x.csv").write_text("site,sand,silt\nA,10,90\nB,35,65\n,20.5,\nD,60,40\n")
    summary = run_cli("inspect", tmp_path / "x.csv")
    assert (summary["rows"], summary["parts"]) == (4, ["sand", "silt"])
    assert summary["columns"] == [
        {"name": "site", "kind": "text", "blank": 1},
        {"name": "sand", "kind": "number", "blank": 0, "sum": 125.5},
        {"name": "silt", "kind": "number", "blank": 1, "sum": 195},
    ]


def test_single_row_with_renamed_columns_requires_match_options(
    run_cli, get_cli_error, fit_directory, tmp_path
):
    row = (
        read_data_frame(CUSTOMERS_PATH).head(1).rename(columns={"Price": "cost=1", "Ease": "EASE"})
    )
    row.drop(columns="Craft").iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    command = "assign", fit_directory / "analysis.partwise", tmp_path / "new.csv", "--out", tmp_path
    assert '“Price”, “Craft”; say which column to use, as in --match "Price=' in get_cli_error(
        *command
    )
    assert "SAVED=NEW" in get_cli_error(*command, "--match", "Price")
    run_cli(*command, "--match", "Price=cost=1", "--match", "Craft=")
    assert read_data_frame(tmp_path / "rows.csv").group.tolist() == [
        read_data_frame(fit_directory / "rows.csv").group[0]
    ]


@pytest.mark.parametrize("name", ["rows.csv", "groups.csv", "summary.json"])
def test_input_files_are_never_overwritten(get_cli_error, fit_directory, tmp_path, name):
    analysis_path = fit_directory / "analysis.partwise"
    for source_path, command in [
        (NEXT_MONTH_PATH, ("fit", tmp_path / name)),
        (NEXT_MONTH_PATH, ("assign", analysis_path, tmp_path / name)),
        (analysis_path, ("assign", tmp_path / name, NEXT_MONTH_PATH)),
    ]:
        shutil.copy(source_path, tmp_path / name)
        assert "never changes" in get_cli_error(*command, "--out", tmp_path / ".." / tmp_path.name)
        assert read_files(tmp_path) == {name: source_path.read_bytes()}


def test_input_error_prints_one_line_and_writes_no_files(get_cli_error, counts_path, tmp_path):
    output_options = "--out", tmp_path / "out"
    assert "no column named “two lines”" in get_cli_error(
        "fit", counts_path, "--part", "two\nlines", *output_options
    )
    assert "too many" in get_cli_error("fit", counts_path, "--groups", 90, *output_options)
    assert "--groups" in get_cli_error("fit", counts_path, "--groups", 0, *output_options)
    assert "--out" in get_cli_error("fit", counts_path, "--workbook")
    assert "--out" in get_cli_error("assign", counts_path, counts_path)
    assert "not an analysis" in get_cli_error("assign", counts_path, counts_path, *output_options)
    assert "cannot be written" in get_cli_error(
        "fit", counts_path, "--groups", 1, "--out", counts_path
    )
    assert list(tmp_path.iterdir()) == [counts_path]


def test_subprocess_runs_a_command_without_qt_and_saves_the_same_bytes(
    run_cli, counts_path, tmp_path
):
    program = [sys.executable, "-X", "importtime", RESOURCES.parent / "main.py"]
    command = ["fit", counts_path, "--groups=2", "--workbook", "--out"]
    process = subprocess.run([*program, *command, tmp_path / "a"], capture_output=True, check=True)
    assert b"engine.cli" in process.stderr and b"PySide6" not in process.stderr
    assert json.loads(process.stdout) == run_cli(*command, tmp_path / "b")
    assert len({read_files(tmp_path / name)["analysis.partwise"] for name in "ab"}) == 1


@pytest.mark.parametrize("names", [["2019", "2020", "2021"], ["1", "2", "3"], ["0.5", "1.0", "2"]])
@pytest.mark.parametrize("row_count", [1, 40])
def test_numeric_part_names_are_matched_in_a_new_file(run_cli, tmp_path, names, row_count):
    counts = (
        (6000 * generate_dirichlet_groups((30, 30), 3, precision=900, dominance_ratio=1.15)[0])
        .round()
        .astype(int)
    )
    frame = pd.DataFrame(counts, columns=names)
    frame.insert(0, "town", [f"t{index}" for index in range(60)])
    frame.to_csv(tmp_path / "old.csv", index=False)
    frame[:row_count].to_csv(tmp_path / "new.csv", index=False)
    options = ["--header-row=1", "--groups=2", *(f"--part={name}" for name in names)]
    run_cli("fit", tmp_path / "old.csv", *options, "--out", tmp_path)
    output_directory = tmp_path / "new"
    summary = run_cli(
        "assign", tmp_path / "analysis.partwise", tmp_path / "new.csv", "--out", output_directory
    )
    assert summary["columns"] == names
    assert not any("numbered" in message for message in summary["notes"])
    fitted_rows, assigned_rows = (
        pd.read_csv(directory / "rows.csv") for directory in (tmp_path, output_directory)
    )
    pd.testing.assert_frame_equal(assigned_rows.iloc[:, :5], fitted_rows.iloc[:row_count, :5])


@pytest.mark.parametrize("command", ["fit", "inspect"])
def test_saved_analysis_is_rejected_as_an_input_table(run_cli, get_cli_error, tmp_path, command):
    run_cli("fit", EXAMPLES_DIRECTORY / "classic.csv", "--groups", 1, "--out", tmp_path)
    assert "is a saved analysis, not a table" in get_cli_error(
        command, tmp_path / "analysis.partwise"
    )


def test_each_documented_option_is_stored_in_the_saved_analysis(run_cli, counts_path, tmp_path):
    settings = {
        "kind": "amounts",
        "blanks": "zero",
        "whole": 500.0,
        "method": "gaussian",
        "groups": 2,
        "most-groups": 4,
        "seed": 7,
        "starts": 2,
        "start": "kmeans",
        "update": "textbook",
        "stop-on": "parameters",
        "tolerance": 0.01,
        "most-iterations": 3,
        "variance": 0.5,
        "covariance": "fixed",
        "distance": "cosine",
        "algorithm": "online",
        "linkage": "single",
    }
    read_options = {"encoding": "cp932", "separator": ",", "decimal": ".", "header-row": 1}
    options = [f"--{name}={value}" for name, value in (settings | read_options).items()]
    options += ["--standardise", "--equal-weights", "--keep-totals", "--no-transposed"]
    run_cli("fit", counts_path, "--part=rows", "--part=note", *options, "--out", tmp_path)
    settings |= {"parts": ("rows", "note"), "standardise": True, "equal-weights": True}
    settings |= {"classes": None}  # it excludes --method
    read_options |= {"sheet": None, "keep-totals": True, "transposed": False}
    result = load_analysis(tmp_path / "analysis.partwise").result
    for expected, attributes, actual in [
        (settings, SETTING_ATTRIBUTES, result.settings),
        (read_options, READ_OPTION_ATTRIBUTES, result.table.options),
    ]:
        assert {
            name: getattr(actual, attribute) for name, attribute in attributes.items()
        } == expected
        assert sorted(attributes.values()) == sorted(field.name for field in fields(actual))


def test_internal_error_is_not_reported_as_corruption(fit_directory, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("engine.serialization.records.check_record", None)
    assert (
        run_command(
            [
                "assign",
                str(fit_directory / "analysis.partwise"),
                str(NEXT_MONTH_PATH),
                f"--out={tmp_path}",
            ]
        )
        == 1
    )
    message = capsys.readouterr().err.splitlines()[-1]
    assert "internal error (TypeError)" in message and "damaged" not in message


def test_profiled_columns_are_saved_and_reused_by_assign(run_cli, get_cli_error, tmp_path):
    fit_command = "fit", CUSTOMERS_PATH, "--groups=2", "--workbook", "--out", tmp_path / "fit"
    assert "no column named “Town”" in get_cli_error(*fit_command, "--profile=Town")
    run_cli(*fit_command, "--profile=Region")
    analysis_path = tmp_path / "fit" / "analysis.partwise"
    run_cli("assign", analysis_path, NEXT_MONTH_PATH, "--workbook", "--out", tmp_path / "assign")
    for name in ("fit", "assign"):
        titles = {row[0] for row in read_sheets(tmp_path / name / "workbook.xlsx")["Cross-tables"]}
        assert titles & {"Region", "Age", "Spending"} == {"Region"}


def test_total_mismatch_fails_assign_unless_ignored(
    run_cli, get_cli_error, fit_directory, tmp_path
):
    read_data_frame(NEXT_MONTH_PATH).assign(Price=0).to_csv(tmp_path / "new.csv", index=False)
    command = (
        "assign",
        fit_directory / "analysis.partwise",
        tmp_path / "new.csv",
        "--out",
        tmp_path / "out",
    )
    message = get_cli_error(*command)
    assert "“Price” is zero in every row" in message and "--ignore-mismatch" in message
    assert not (tmp_path / "out").exists()
    assert "may be due to that alone" in run_cli(*command, "--ignore-mismatch")["notes"][0]
