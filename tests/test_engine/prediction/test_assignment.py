from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.core.table import Column
from engine.models.grouping import EXCLUDED
from engine.models.model import NO_GROUP
from engine.prediction.assignment import assign_rows
from engine.prediction.column_matching import UnmatchedPartsError, match_columns
from engine.preprocessing.row_screening import extract_part_values
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes
from tests.test_engine.analyses import PARTS, SETTINGS_BY_MODEL_KIND, get_cached_analysis

parametrize_analyses = pytest.mark.parametrize("model_kind", SETTINGS_BY_MODEL_KIND)
parametrize_share_analyses = pytest.mark.parametrize(
    "model_kind", [name for name in SETTINGS_BY_MODEL_KIND if name != "measurements"]
)


def get_part_values(result):
    return extract_part_values(result.table, result.table.suggested_parts)


def assign_values(result, values, names=PARTS, **column_overrides):
    return assign_rows(result, create_table(values, names), column_overrides)


def get_probabilities(grouping):
    return grouping.assignment.probabilities


@parametrize_analyses
def test_training_table_gets_the_fitted_groups_in_any_column_order(model_kind):
    result = get_cached_analysis(model_kind)
    grouping = assign_rows(result, replace(result.table, columns=result.table.columns[::-1]))
    assert grouping.groups.tolist() == result.grouping.groups.tolist()
    assert get_probabilities(grouping) == pytest.approx(
        get_probabilities(result.grouping), abs=1e-12
    )
    assert grouping.means[1:] == pytest.approx(result.grouping.means[1:])
    assert [exclusion.reason for exclusion in grouping.excluded_rows] == [
        exclusion.reason for exclusion in result.grouping.excluded_rows
    ]


@parametrize_analyses
def test_single_row_gets_the_same_assignment_as_in_a_batch(model_kind):
    result = get_cached_analysis(model_kind)
    for valid_index, row_index in enumerate(result.grouping.valid_rows[:20]):
        grouping = assign_values(result, get_part_values(result)[[row_index]])
        assert get_probabilities(grouping)[0] == pytest.approx(
            get_probabilities(result.grouping)[valid_index], abs=1e-3
        )
        assert grouping.groups[0] == result.grouping.groups[row_index]


@parametrize_share_analyses
def test_fractions_and_percentages_get_the_same_assignment(model_kind):
    result = get_cached_analysis(model_kind)
    shares = generate_dirichlet_groups(
        (30, 30), part_count=4, precision=15, dominance_ratio=3, seed=1
    )[0].round(2)
    fraction_grouping, percentage_grouping = (
        assign_values(result, shares),
        assign_values(result, np.rint(100 * shares)),
    )
    assert fraction_grouping.groups.tolist() == percentage_grouping.groups.tolist()
    assert get_probabilities(fraction_grouping) == pytest.approx(
        get_probabilities(percentage_grouping), abs=1e-9
    )
    assert ("shares-as-counts" in get_diagnostic_codes(percentage_grouping.diagnostics)) == (
        model_kind == "counts"
    )


def test_rows_are_assigned_in_batches_with_progress(monkeypatch):
    monkeypatch.setattr("engine.prediction.classification.BATCH_SIZE", 29)
    result, progress_fractions = get_cached_analysis("tree"), []
    grouping = assign_rows(result, result.table, progress=progress_fractions.append)
    assert (grouping.groups.tolist(), progress_fractions) == (
        result.grouping.groups.tolist(),
        [0, 0.5],
    )


def test_shares_of_a_day_get_the_same_probabilities_as_hours():
    hours = (24 * generate_dirichlet_groups(precision=10)[0] * 2).round() / 2
    result = run_analysis(create_table(hours), Settings(group_count=3))
    assert get_probabilities(assign_values(result, hours / 24, None)) == pytest.approx(
        get_probabilities(result.grouping)
    )


def test_probabilities_of_new_rows_match_scipy():
    result = run_analysis(
        create_table(generate_dirichlet_groups(dominance_ratio=2)[0]), Settings(group_count=3)
    )
    new_values, mixture = (
        generate_dirichlet_groups((5, 5, 5), dominance_ratio=2)[0],
        result.model.components,
    )
    joint_densities = (
        mixture.weights
        * np.array([stats.dirichlet.pdf(new_values.T, alpha) for alpha in mixture.alpha]).T
    )
    expected = (joint_densities / joint_densities.sum(axis=1, keepdims=True))[
        :, np.argsort(result.model.component_groups)
    ]
    assert get_probabilities(assign_values(result, 100 * new_values, None)) == pytest.approx(
        expected
    )


@parametrize_analyses
def test_outlier_is_assigned_to_no_group(model_kind):
    scale = 3 if model_kind == "counts" else 1
    # Under the Aitchison distance, the fitted row with "<0.1" is remote and raises the threshold.
    outlier = [0.1, 0.1, 99.7, 0.1] if model_kind == "tree" else [1, 1, 97, 1]
    grouping = assign_values(
        get_cached_analysis(model_kind), scale * np.array([outlier, [55, 15, 15, 15]])
    )
    assert grouping.groups.tolist() == [NO_GROUP, 1]


def test_much_larger_count_totals_are_not_outliers():
    result = get_cached_analysis("counts")
    grouping = assign_values(result, 1000 * get_part_values(result))
    assert grouping.groups.tolist() == result.grouping.groups.tolist()


@pytest.mark.parametrize(("model_kind", "unit"), [("shares", 1), ("measurements", 1e-6)])
def test_unmatched_parts_do_not_make_rows_outliers(model_kind, unit):
    values = unit * generate_dirichlet_groups(precision=50_000)[0]
    result = run_analysis(create_table(values), Settings(data_kind=model_kind, group_count=3))
    grouping = assign_values(result, values[:, :3], None, part4=None, part5=None, part6=None)
    assert grouping.groups.tolist() == result.grouping.groups.tolist()
    assert get_diagnostic_codes(grouping.diagnostics) == ["part-unknown"] * 3


def test_remainder_is_missing_if_any_part_is_missing():
    result = get_cached_analysis("remainder")
    grouping = assign_values(result, [[55, 15], [15, 55]], PARTS[:2], clay=None)
    assert grouping.groups.tolist() == [1, 2]
    assert np.isnan(grouping.values[:, 2:]).all()
    assert assign_values(result, [[55, 15, 15], [55, 45, 15]], PARTS[:3]).groups.tolist() == [
        1,
        EXCLUDED,
    ]


@pytest.mark.parametrize("method", ["dirichlet", "gaussian", "kmeans"])
def test_new_zero_is_treated_as_a_small_share_and_not_as_missing(method):
    rng = np.random.default_rng(0)
    values = np.vstack([rng.dirichlet([30, 9, 9], 120), rng.dirichlet([2, 9, 9], 80)])
    result = run_analysis(create_table(values), Settings(method=method, group_count=2))
    grouping = assign_values(result, [[0, 0.5, 0.5]], None)
    assert grouping.groups.tolist() == [2]
    assert get_diagnostic_codes(grouping.diagnostics) == ["new-zeros"]
    assert grouping.values.tolist() == [[0, 0.5, 0.5]]


def test_missing_value_policy_comes_from_the_fit_or_else_from_the_totals():
    values = (100 * generate_dirichlet_groups(part_count=4)[0]).round(1)
    full_total_rows, partial_total_rows = [[60, 20, 20, np.nan]], [[55, 15, 15, np.nan]]
    complete_result = run_analysis(create_table(values), Settings(group_count=3))
    assert assign_values(complete_result, full_total_rows, None).values[0, 3] == 0
    assert np.isnan(assign_values(complete_result, partial_total_rows, None).values[0, 3])
    zero_filled_result = run_analysis(
        create_table(np.vstack([values, full_total_rows])), Settings(group_count=3)
    )
    assert (
        assign_rows(
            zero_filled_result, create_table(partial_total_rows), ignore_mismatch=True
        ).values[0, 3]
        == 0
    )


def test_constant_part_is_optional_but_an_outlier_if_dominant():
    values = np.column_stack([generate_dirichlet_groups()[0], np.zeros(320)])
    result = run_analysis(create_table(values), Settings(group_count=3))
    assert (
        assign_values(result, values[:, :6], None).groups.tolist()
        == result.grouping.groups.tolist()
    )
    values[:3] = [[*values[0, :6], 0.01], [*values[1, :6] / 5, 0.8], [0] * 6 + [1]]
    expected = [result.grouping.groups[0], NO_GROUP, EXCLUDED]
    assert (
        assign_rows(result, create_table(values[:3]), ignore_mismatch=True).groups.tolist()
        == expected
    )


def test_invalid_rows_are_reported_with_the_new_column_names():
    rows = [[55, 15, 15, 15], [0, 0, 0, 0], [-5, 60, 30, 15], [np.inf, 1, 1, 1]]
    grouping = assign_values(get_cached_analysis("dirichlet"), rows, ("Sand", *PARTS[1:]))
    assert grouping.groups.tolist() == [1, EXCLUDED, EXCLUDED, EXCLUDED]
    assert "Row 4 is left out. “Sand” is negative." in map(str, grouping.diagnostics)
    assert grouping.other_columns == []


def test_only_negative_rows_are_excluded_even_if_they_are_the_majority():
    grouping = assign_values(
        get_cached_analysis("dirichlet"), [[55, 15, 15, 15], *[[-1, 41, 30, 30]] * 2]
    )
    assert grouping.groups.tolist() == [1, EXCLUDED, EXCLUDED]
    assert str(grouping.diagnostics[-1]).startswith(
        "2 rows are left out, the first being row 3. “sand”"
    )


@pytest.mark.parametrize("rows", [[[0, 0, 0, 0]], [[-1, 1, 1, 1]] * 3])
def test_table_without_valid_rows_raises_input_error(rows):
    with pytest.raises(InputError) as error_info:
        assign_values(get_cached_analysis("dirichlet"), rows)
    assert (error_info.value.diagnostic.code, error_info.value.diagnostic.remedies) == (
        "no-usable-rows",
        (),
    )


def test_empty_text_column_is_treated_as_missing():
    table = create_table([[55, 15, 15]], PARTS[:3])
    empty_column = Column(PARTS[3], text=np.array([""], object))
    grouping = assign_rows(
        get_cached_analysis("dirichlet"), replace(table, columns=(*table.columns, empty_column))
    )
    assert grouping.groups.tolist() == [1]


def test_column_matching_ignores_case_spacing_width_and_percent_signs():
    saved_names = ("SiO2", "Fine sand", "ｼﾙﾄ", "Clay (%)", "=x", "Co", "CO")
    new_names = ("ＳｉＯ２", " fine_sand", "シルト", "clay", "'=x", "Co", "co")
    table = create_table(np.ones((1, 7)), new_names[::-1])
    assert match_columns(table, saved_names, {}) == dict(zip(saved_names, new_names, strict=True))


def test_unmatched_parts_raise_until_overrides_are_given():
    table = create_table(np.ones((1, 4)), ("a", "co", "beta", "age"), site=["x"])
    with pytest.raises(
        UnmatchedPartsError, match="3 of the saved parts: “b”, “Co”, “CO”"
    ) as error_info:
        match_columns(table, ("a", "b", "Co", "CO"), {})
    assert error_info.value.parts == ("b", "Co", "CO")
    assert error_info.value.candidates == ("co", "beta", "age")
    matches = match_columns(table, ("a", "b", "Co", "CO"), {"b": "beta", "CO": None})
    assert matches == {"a": "a", "b": "beta", "Co": "co"}


@pytest.mark.parametrize(
    ("column_overrides", "expected_code"),
    [
        ({"mud": "sand"}, "no-part"),
        ({"sand": "mud"}, "no-column"),
        ({"sand": "site"}, "text-part"),
        ({"sand": "depth", "silt": "depth"}, "part-twice"),
    ],
)
def test_invalid_column_override_raises_input_error(column_overrides, expected_code):
    result = get_cached_analysis("dirichlet")
    with pytest.raises(InputError) as error_info:
        assign_rows(result, result.table, column_overrides)
    assert error_info.value.diagnostic.code == expected_code
