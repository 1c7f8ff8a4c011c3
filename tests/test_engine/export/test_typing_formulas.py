"""The typing tool's formulas against `assign_rows`, on rows that the fit has not seen."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest

from engine.core.progress import ignore_progress
from engine.core.settings import Linkage, Settings
from engine.export.typing_tool import workbook
from engine.export.typing_tool.classifier import build_classifier
from engine.export.typing_tool.inputs import Inputs
from engine.export.typing_tool.tool import TypingTool
from engine.models.model import NO_GROUP
from engine.prediction.assignment import assign_rows
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_engine.export.spreadsheets import (
    recalculate_workbooks,
    requires_libreoffice,
    type_answers,
)

FITTED_COUNT, NEW_COUNT = 200, 100
EXACT_SETTINGS = {
    "dirichlet": {"method": "dirichlet"},
    "counts": {"method": "counts"},
    "boxcox": {"method": "boxcox"},
    "gaussian": {"method": "gaussian", "covariance": "full", "max_iter": 10},
    "kmeans": {"method": "kmeans"},
    "cosine": {"method": "kmeans", "distance": "cosine"},
    "measurements": {"data_kind": "measurements", "standardize": True},
    "tree": {"method": "tree"},
    "single": {"method": "tree", "linkage": "single", "distance": "manhattan"},
}
APPROXIMATED_SETTINGS = {
    "kmedoids": {"method": "kmedoids"},
    "manhattan": {"method": "kmedoids", "distance": "manhattan"},
}


@cache
def fit_case(name):
    """Return a result, new rows that include two remote ones, and their assignment."""
    shares = generate_dirichlet_groups((130, 100, 70), 5, precision=25, dominance_ratio=4)[0]
    rng = np.random.default_rng(0)
    shares[rng.random(len(shares)) < 0.15, 4] = 0  # absent, beside the zeros from rounding
    totals = rng.integers(80, 200, (len(shares), 1)) if name == "counts" else 100
    values = np.rint(totals * shares / shares.sum(axis=1, keepdims=True))
    values[-2:] = [[0, 0, 0, 1, 99], [0, 100, 0, 0, 0]]
    settings = Settings(group_count=3, n_starts=2, **(EXACT_SETTINGS | APPROXIMATED_SETTINGS)[name])
    result = run_analysis(create_table(values[:FITTED_COUNT]), settings)
    new_values = values[FITTED_COUNT:]
    return result, new_values, assign_rows(result, create_table(new_values)).assignment


def evaluate_formulas(result, values):
    classifier = build_classifier(result, Inputs.from_result(result), values, ignore_progress)
    return classifier, classifier.group.values.ravel(), classifier.confidence.values.ravel()


@pytest.mark.parametrize("name", EXACT_SETTINGS)
def test_closed_forms_give_the_groups_and_confidences_of_assign(name):
    result, values, expected = fit_case(name)
    classifier, groups, confidences = evaluate_formulas(result, values)
    assert classifier.holdout_agreement is None
    np.testing.assert_array_equal(groups, expected.groups)
    np.testing.assert_allclose(confidences, expected.confidence, atol=2e-3)


def test_student_t_components_with_absent_parts_and_merged_groups():
    result, values, _assignment = fit_case("gaussian")
    space = replace(result.model.space, absence_rates=np.array([0, 0, 0, 0, 0.15]))
    components = replace(result.model.components, degrees_of_freedom=4.0)
    step = replace(
        result.fit.steps[-1], model=replace(result.model, space=space, components=components)
    )
    result = result.with_candidate(replace(result.fit, steps=(step,))).merge_groups([1, 3])
    expected = assign_rows(result, create_table(values)).assignment
    _classifier, groups, confidences = evaluate_formulas(result, values)
    np.testing.assert_array_equal(groups, expected.groups)
    np.testing.assert_allclose(confidences, expected.confidence, atol=2e-3)


def test_agreement_for_known_classes_is_with_the_prediction():
    shares, groups = generate_dirichlet_groups((60, 60), 4, precision=10, dominance_ratio=2)
    table = create_table(shares, kind=np.array(["", "a", "b"])[groups])
    result = run_analysis(table, Settings(class_column="kind"))
    assert (assign_rows(result, create_table(shares)).groups != result.grouping.groups).any()
    tool = TypingTool.from_result(result, ignore_progress)
    assert (tool.agreeing_count, tool.classifier.holdout_agreement) == (120, None)


@pytest.mark.parametrize("name", APPROXIMATED_SETTINGS)
def test_approximations_agree_on_fitted_and_new_rows(name):
    result, values, expected = fit_case(name)
    classifier, groups, _confidences = evaluate_formulas(
        result, np.vstack([result.dataset.values, values])
    )
    assert (groups[:FITTED_COUNT] == result.grouping.groups).mean() >= 0.99
    # Under the Aitchison distance, `assign` puts the two remote rows just within its threshold.
    compared_count = NEW_COUNT - 2 * (name == "kmedoids")
    assert (groups[FITTED_COUNT:] == expected.groups)[:compared_count].mean() >= 0.99
    assert groups[-2:].tolist() == [NO_GROUP] * 2
    assert classifier.holdout_agreement >= 0.99


@pytest.mark.parametrize("linkage", get_args(Linkage))
def test_tree_formulas_reproduce_the_leaves_of_overlapping_groups(linkage):
    shares = generate_dirichlet_groups((200, 200, 200), 6, precision=8, dominance_ratio=2)[0]
    settings = Settings(method="tree", linkage=linkage, group_count=6)
    tool = TypingTool.from_result(run_analysis(create_table(shares), settings), ignore_progress)
    assert tool.checked_count == 600 and tool.agreeing_count >= 594


@requires_libreoffice
def test_libreoffice_calculates_what_was_measured(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "BATCH_ROW_COUNT", NEW_COUNT)
    paths = {name: tmp_path / f"{name}.xlsx" for name in (*EXACT_SETTINGS, "manhattan")}
    for name, path in paths.items():
        result, values, _assignment = fit_case(name)
        workbook.write_typing_tool(path, result, ["A", "B", "C"][: result.model.group_count])
        type_answers(path, values.tolist())
    for name, sheets in zip(paths, recalculate_workbooks(paths.values(), tmp_path), strict=True):
        _classifier, groups, confidences = evaluate_formulas(*fit_case(name)[:2])
        actual = np.array([[row[-3], row[-1]] for row in sheets["Batch"][1:]])
        np.testing.assert_allclose(actual.T, [groups, confidences], atol=1e-5, err_msg=name)
