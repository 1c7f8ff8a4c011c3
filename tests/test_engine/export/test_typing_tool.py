"""The typing tool's inputs, messages, privacy and short form."""

import csv
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from sklearn.linear_model import LogisticRegression

from engine.clustering.network import apply_softmax
from engine.core.progress import CancelledError, ignore_progress
from engine.core.settings import Settings
from engine.core.transforms import Difference, Filter, Merge, MissingCodes, Units
from engine.core.translation import set_language
from engine.export.typing_tool import workbook
from engine.export.typing_tool.short_form import fit_short_form
from engine.export.typing_tool.softmax import fit_nested_regressions
from engine.export.typing_tool.tool import TypingTool
from engine.export.typing_tool.workbook import write_typing_tool
from engine.prediction.assignment import assign_rows
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, write_csv
from tests.test_engine.export.spreadsheets import (
    read_workbook,
    recalculate_workbooks,
    requires_libreoffice,
    type_answers,
)

SHARES = generate_dirichlet_groups((50, 40, 30), 5, precision=30)[0]
NAMES = ["=1+1", 'say "hi" {row}', "group", "価格 {cells}", "Zn"]
GROUP_NAMES = ['=HYPERLINK("x")', "B", "C"]
DIRICHLET = {"method": "dirichlet", "group_count": 3, "n_starts": 2}


@pytest.fixture(autouse=True)
def shorten_batch(monkeypatch):
    monkeypatch.setattr(workbook, "BATCH_ROW_COUNT", 130)


def fit_prepared_table():
    """Return a result with a unit, a merge that takes a name, a code, a filter and a remainder."""
    values = (SHARES * np.random.default_rng(0).uniform(70, 90, (120, 1))).round(2)
    values[:, 4] *= 1e4
    values[0, 1] = 999
    table = create_table(values, NAMES, id=[f"R{index:05}" for index in range(120)])
    pipeline = (
        MissingCodes(("999",)),
        Units("%", tuple(NAMES[:4])),
        Units("ppm", ("Zn",)),
        Merge("group", ("group", "Zn")),
        Filter("id", "!=", "R00119"),
    )
    settings = Settings(composition_total=100, missing_values="unknown", **DIRICHLET)
    return run_analysis(apply_pipeline(table, pipeline), settings), values


def fit_cumulative_table():
    values = (100 * SHARES.cumsum(axis=1)[:, 3::-1]).round(1)
    table = create_table(values, ["4 mm", "3 mm", "2 mm", "1 mm"])
    table = apply_pipeline(table, (Difference(table.suggested_parts),))
    return run_analysis(table, Settings(**DIRICHLET)), values


def fit_sparse_table():
    """Return a result in which a blank is zero, and one part is constant."""
    values = np.column_stack([np.rint(95 * SHARES), np.full(120, 5)])
    values[values <= 3] = np.nan
    settings = Settings(missing_values="zero", **DIRICHLET)
    return run_analysis(create_table(values), settings), values


def find_result(form_rows):
    row = form_rows[next(i for i, row in enumerate(form_rows) if row[0] == "Group") + 1]
    return row[0], row[1], row[4]


@requires_libreoffice
def test_recalculated_sheets_apply_the_pipeline_and_reject_invalid_answers(tmp_path):
    cases = [fit_prepared_table(), fit_cumulative_table(), fit_sparse_table()]
    invalid_rows = [
        {
            "“group” has no answer.": [10, 10, None, 10, 10],
            "“=1+1” has no answer.": [999, 10, 10, 10, 10],
            "“Zn” is not a number.": [10, 10, 10, 10, "ten"],
            f"“{NAMES[1]}” is not a number.": [10, "=1/0", 10, 10, 10],
            "“Zn” is negative.": [10, 10, 10, 10, -1],
            "Every answer is zero.": [0] * 5,
            "The answers add up to more than 100.": [50, 50, 50, 1, 1],
            "": [None, " "],
        },
        {"These answers are cumulative, but are out of order.": [50, 60, 20, 10]},
        {"Every answer is zero.": [0, None, None, None, None, 5]},
    ]
    paths = [tmp_path / f"{index}.xlsx" for index in range(3)]
    tools = [TypingTool.from_result(result, ignore_progress) for result, _values in cases]
    for path, (result, values), rows, tool in zip(paths, cases, invalid_rows, tools, strict=True):
        write_typing_tool(path, result, GROUP_NAMES)
        answers = np.nan_to_num(values[1])
        short_answers = answers[tool.short_form.items[:3]].tolist()
        type_answers(path, [*values.tolist(), *rows.values()], answers.tolist(), short_answers)
    workbooks = recalculate_workbooks(paths, tmp_path)
    assert workbooks[0]["Batch"][0] == [*NAMES, "group (2)", "group_name", "confidence"]
    for sheets, (result, _values), rows in zip(workbooks, cases, invalid_rows, strict=True):
        grouping = assign_rows(result, result.table)
        outputs = [row[-3:] for row in sheets["Batch"][1:]]
        assert [row[0] for row in outputs[1:119]] == grouping.groups[1:119].tolist()
        assert outputs[120 : 120 + len(rows)] == [["", message, ""] for message in rows]
        group, confidence = grouping.groups[1], grouping.assignment.confidence[1]
        expected = group, GROUP_NAMES[group - 1], pytest.approx(confidence, abs=1e-3)
        assert find_result(sheets["Form"]) == expected
        assert find_result(sheets["Short form"])[:2] == expected[:2]


@pytest.mark.parametrize("language", ["en", "ja"])
def test_no_formula_holds_the_users_text_and_no_cell_an_identifier(tmp_path, language):
    result = fit_prepared_table()[0]
    set_language(language)
    try:
        write_typing_tool(path := tmp_path / "tool.xlsx", result, GROUP_NAMES)
    finally:
        set_language("en")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet.rows for cell in row]
    formulas = [getattr(cell.value, "text", cell.value) for cell in cells if cell.data_type == "f"]
    texts = {cell.value for cell in cells if cell.data_type == "s"}
    assert {*NAMES, *GROUP_NAMES} <= texts and len(formulas) > 1000
    assert not any(text in " ".join(formulas) for text in ("1+1,", "hi", "価格", "HYPERLINK"))
    with zipfile.ZipFile(path) as archive:
        assert not any(b"R00" in archive.read(name) for name in archive.namelist())


@pytest.mark.parametrize("method", ["kmedoids", "tree", "kmeans"])
def test_medoids_leaves_and_a_group_of_one_are_not_in_the_workbook(tmp_path, method):
    values = np.vstack([SHARES, [1e-7, 1e-7, 1e-7, 0.5, 0.5]])
    result = run_analysis(create_table(values), Settings(method=method, group_count=4))
    assert result.grouping.group_sizes[4] == 1
    result = result.merge_groups([1, 4])  # which must not hide the small component
    write_typing_tool(path := tmp_path / "tool.xlsx", result, list("ABC"))
    sheets = read_workbook(path)
    numbers = np.array([cell for row in sheets["Model"] for cell in row if type(cell) is float])
    points = result.model.components.points
    assert not np.isclose(points.reshape(-1, 1), numbers, 1e-7, 0).any()
    assert not np.isclose(values[:-1].reshape(-1, 1), numbers, 1e-7, 0).any()
    notes = " ".join(str(row[0]) for row in sheets["Form"])
    assert "100.0% of the complete rows checked (121 of 121)" in notes
    assert ("approximation" in notes) == (method != "tree")


def test_a_mixture_component_on_one_row_is_approximated():
    result = run_analysis(create_table(SHARES), Settings(**DIRICHLET))
    mixture = result.model.components
    alpha, weights = [*mixture.alpha, 1e5 * SHARES[0]], [*mixture.weights * 119 / 120, 1 / 120]
    mixture = replace(mixture, alpha=np.array(alpha), weights=np.array(weights))
    model = replace(result.model, components=mixture, component_groups=(1, 2, 3, 4))
    step = replace(result.fit.steps[-1], model=model)
    result = result.with_candidate(replace(result.fit, steps=(step,)))
    assert result.grouping.group_sizes[4] == 1
    tool = TypingTool.from_result(result, ignore_progress)
    assert tool.agreeing_count == 120 and tool.classifier.holdout_agreement > 0.9


def test_short_form_finds_the_informative_items():
    rng = np.random.default_rng(0)
    values = rng.uniform(9, 11, (300, 12))
    values[:100, 7] *= 3
    values[100:200, 2] *= 3
    result = run_analysis(create_table(values), Settings(**DIRICHLET))
    short_form = TypingTool.from_result(result, ignore_progress).short_form
    assert set(short_form.items[:2]) == {2, 7} and sorted(short_form.items) == list(range(12))
    assert short_form.accuracies[0] == pytest.approx(2 / 3, abs=0.07)
    assert short_form.accuracies[1] == 1 and short_form.suggested_length == 2


def test_short_form_accuracy_allows_for_selecting_among_many_items():
    rng = np.random.default_rng(0)
    result = run_analysis(create_table(SHARES), Settings(method="kmeans", group_count=2))
    values, groups = rng.random((60, 300)), rng.integers(1, 3, 60)
    assert fit_short_form(values, groups, result, ignore_progress).accuracies.mean() < 0.65


def test_nested_regressions_match_scikit_learn():
    labels = generate_dirichlet_groups((50, 40, 30), 5, precision=30)[1] - 1
    features = (SHARES[:, :4] - SHARES[:, :4].mean(axis=0)) / SHARES[:, :4].std(axis=0)
    design = np.vstack([np.ones(120), features.T])
    coefficients = fit_nested_regressions(
        design, np.eye(3)[labels].T, [2, 5], 2, 300, ignore_progress
    )
    for actual, count in zip(apply_softmax(coefficients @ design), (1, 4), strict=True):
        reference = LogisticRegression(alpha=2, tol=1e-8).fit(features[:, :count], labels)
        np.testing.assert_allclose(
            actual.T, reference.predict_proba(features[:, :count]), atol=5e-3
        )


def test_one_group_and_no_complete_row(tmp_path):
    values = np.where(np.arange(120)[:, None] % 5 == np.arange(5), np.nan, SHARES)
    settings = Settings(method="dirichlet", group_count=1, missing_values="unknown")
    write_typing_tool(
        path := tmp_path / "t.xlsx", run_analysis(create_table(values), settings), "A"
    )
    sheets = read_workbook(path)
    assert list(sheets) == ["Form", "Batch", "Model", "Calculation"]
    assert "could not be checked" in sheets["Form"][2][0]


def test_cancelling_keeps_the_previous_file(tmp_path):
    def cancel_while_writing(fraction):
        if fraction > 0.95:
            raise CancelledError

    (path := tmp_path / "tool.xlsx").write_text("previous")
    with pytest.raises(CancelledError):
        write_typing_tool(path, fit_cumulative_table()[0], GROUP_NAMES, (), cancel_while_writing)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "previous"


def test_command_writes_both_files_and_protects_a_filled_tool(tmp_path, run_cli, get_cli_error):
    source, directory = write_csv(tmp_path / "in.csv", SHARES), tmp_path / "out"
    options = ["fit", source, "--method", "kmeans", "--groups", 3, "--typing-tool", "--spss"]
    assert "--typing-tool needs a folder" in get_cli_error(*options)
    run_cli(*options, "--out", directory)
    with source.open() as file:
        expected_header = [*next(csv.reader(file)), "group", "group_name", "confidence"]
    assert read_workbook(directory / "typing_tool.xlsx")["Batch"][0] == expected_header
    assert (directory / "rows.sav").read_bytes().startswith(b"$FL2")
    type_answers(directory / "typing_tool.xlsx", [[1, 2, 3, 4, 5]])
    assert "typing_tool.xlsx" in get_cli_error(*options, "--out", directory)
