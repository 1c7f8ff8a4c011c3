"""Tables with invalid data raise an InputError, or give a valid fit of the remaining rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import adjusted_rand_score

from engine.clustering.events import Step
from engine.core import blocks
from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.models.grouping import EXCLUDED
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import iterate_analysis, run_analysis
from tests.tables import codes, planted, table_of
from tests.test_engine.analyses import stop_after


def generate_percentages():
    values, true_groups = planted(parts=4, precision=80)
    return 100 * values, true_groups


def get_diagnostic_message(result, code):
    return next(
        str(diagnostic)
        for diagnostic in result.diagnostics
        if diagnostic.facts.get("reason", diagnostic).code == code
    )


def get_analysis_error(values, settings=Settings()):  # noqa: B008
    with pytest.raises(InputError) as exception_info:
        run_analysis(table_of(values), settings)
    return exception_info.value.diagnostic


def test_a_zero_is_reported_and_left_unchanged():
    values, _ = generate_percentages()
    values[3] = [0, 20, 30, 50]
    table = table_of(values)
    result = run_analysis(table, Settings())
    assert np.isfinite(result.fit.final_objective)
    assert result.model.group_count == 3
    assert get_diagnostic_message(result, "zeros").startswith("1 zero is")
    assert table.get_column("part1").numbers[3] == 0


@pytest.mark.parametrize(
    ("row", "code", "expected_message"),
    [
        ([0, 0, 0, 0], "zero-row", "Row 5 is left out. Its parts are all zero or blank."),
        ([10, -0.5, 50, 40.5], "negative", "Row 5 is left out. “part2” is negative."),
        ([np.nan, 20, np.nan, np.nan], "one-value", "Row 5 is left out."),
        ([1e300, 1, 1, 1], "unusable-number", "“part1” does not hold a usable number."),
    ],
)
def test_an_invalid_row_is_reported_and_the_other_rows_are_fitted(row, code, expected_message):
    values, true_groups = generate_percentages()
    values[3] = row
    result = run_analysis(table_of(values), Settings())
    groups = result.grouping.groups
    assert expected_message in get_diagnostic_message(result, code)
    assert np.flatnonzero(groups == EXCLUDED).tolist() == [3]
    assert adjusted_rand_score(np.delete(true_groups, 3), np.delete(groups, 3)) > 0.95


def test_a_column_with_negative_values_raises_an_input_error_with_a_remedy():
    values = generate_percentages()[0] - [30, 0, 0, 0]
    diagnostic = get_analysis_error(values)
    assert "“part1”" in str(diagnostic)
    assert (
        run_analysis(table_of(values), Settings(**diagnostic.remedies[0].changes)).model.method
        == "gaussian"
    )


@pytest.mark.parametrize("constant", [0.1, 0])
def test_a_constant_part_does_not_create_a_group(constant):
    other_parts = (1 - constant) * np.random.default_rng(0).dirichlet([4, 6, 3], 50)
    result = run_analysis(
        table_of(np.column_stack([np.full(50, constant), other_parts])), Settings()
    )
    assert result.model.group_count == 1
    assert "“part1”" in get_diagnostic_message(result, "constant-part")
    assert result.grouping.means[1, 0] == pytest.approx(constant)


@pytest.mark.parametrize("copy_count", [1, 2, 7, 30])
def test_identical_rows_raise_no_variation(copy_count):
    assert get_analysis_error([[0.1, 0.5, 0.4]] * copy_count).code == "no-variation"


def test_proportional_rows_raise_no_variation():
    assert (
        get_analysis_error(np.outer(np.arange(1, 21) / 7, [0.1, 0.5, 0.4])).code == "no-variation"
    )


@pytest.mark.parametrize("copy_count", [2, 30])
def test_duplicates_are_reported_and_create_no_degenerate_component(copy_count):
    distinct_rows = np.random.default_rng(0).dirichlet([3, 5, 4], 60)
    result = run_analysis(
        table_of(np.vstack([distinct_rows, [[0.1, 0.5, 0.4]] * copy_count])), Settings()
    )
    assert result.model.group_count == 1
    assert result.model.components.alpha.sum() < 30
    assert "copies-once" in codes(result.diagnostics)


def test_too_many_groups_raises_with_the_max_group_count_as_remedy():
    values = planted((6, 5), 3)[0]
    diagnostic = get_analysis_error(values, Settings(group_count=8))
    assert "8 groups are too many for 11 different rows" in str(diagnostic)
    assert diagnostic.remedies[0].changes == {"group_count": 2}


def test_infeasible_group_counts_have_candidates_without_steps():
    candidates = run_analysis(table_of(planted((3, 2), 3)[0]), Settings()).search.candidates
    assert [bool(candidate.steps) for candidate in candidates] == [True, False, False, False]


@pytest.mark.parametrize(
    ("parts", "expected_code"),
    [
        (("part1",), "too-few-parts"),
        (("part1", "nope"), "no-column"),
        (("part1", "site"), "text-part"),
        (("part1", "part1"), "part-twice"),
    ],
)
def test_invalid_part_selections_raise_an_input_error(parts, expected_code):
    with pytest.raises(InputError) as exception_info:
        run_analysis(table_of(planted((9,), 3)[0], site=["a"] * 9), Settings(parts=parts))
    assert exception_info.value.diagnostic.code == expected_code


def test_missing_values_are_zeros_only_if_the_other_parts_sum_to_the_total():
    values = np.round(100 * planted(precision=6)[0])
    incomplete_values = np.where(
        np.random.default_rng(0).random(values.shape) < 0.05, np.nan, values
    )
    assert not prepare_dataset(table_of(incomplete_values), Settings()).is_missing_zero
    dataset = prepare_dataset(table_of(np.where(values == 0, np.nan, values)), Settings())
    assert (dataset.values == values).all()


def test_the_remainder_becomes_a_part():
    values, _ = generate_percentages()
    dataset = prepare_dataset(table_of(values[:, :3]), Settings(composition_total=100))
    assert dataset.parts[-1] == "Other"
    assert dataset.values == pytest.approx(values)


def test_parallel_and_serial_fits_are_identical_for_one_seed(monkeypatch):
    table = table_of(planted((9000, 6000, 5000), precision=12)[0])
    monkeypatch.setattr(blocks, "MIN_PARALLEL_ELEMENTS", 0)
    parallel_result = run_analysis(table, Settings(group_count=3))
    monkeypatch.setattr(blocks, "MIN_PARALLEL_ELEMENTS", np.inf)
    serial_result = run_analysis(table, Settings(group_count=3))
    assert serial_result.fit.final_objective == parallel_result.fit.final_objective
    assert (
        serial_result.grouping.assignment.probabilities
        == parallel_result.grouping.assignment.probabilities
    ).all()


def test_a_fit_is_invariant_to_scale_and_to_row_and_column_order():
    values = np.round(100 * planted(precision=10, lead=3)[0], 1)
    row_indices = np.random.default_rng(0).permutation(len(values))
    expected = run_analysis(table_of(values), Settings())
    actual = run_analysis(table_of(values[row_indices, ::-1] / 100), Settings())
    assert actual.fit.final_objective == pytest.approx(expected.fit.final_objective, abs=1e-6)
    assert (actual.grouping.groups == expected.grouping.groups[row_indices]).all()


def test_groups_are_numbered_by_size_and_ties_by_the_first_part():
    for seed in range(4):
        values, true_groups = planted((40, 40, 60), precision=300, seed=seed)
        groups = run_analysis(table_of(values), Settings(seed=seed)).grouping.groups
        assert (groups == np.array([0, 2, 3, 1])[true_groups]).all()


@pytest.mark.parametrize("step_count", [1, 12, 40])
def test_stopping_returns_the_best_result_so_far(step_count):
    *events, result = iterate_analysis(
        table_of(generate_percentages()[0]), Settings(), stop_after(step_count)
    )
    assert sum(isinstance(event, Step) for event in events) == step_count
    assert "unsettled" in codes(result.diagnostics)
    assert (result.grouping.groups >= 0).all()


CELL_VALUES = st.sampled_from([0, 0, np.nan, 1, 1, 2, 0.5, 7, 40, 100, 1e-9, 1e12, -1]) | st.floats(
    1e-30, 9
)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 25), st.integers(2, 4)),
        elements=CELL_VALUES,
        fill=st.nothing(),
    ),
    st.sampled_from(["auto", "dirichlet", "gaussian"]),
    st.sampled_from([None, 2]),
)
def test_any_small_table_gives_finite_values_or_an_input_error(values, method, group_count):
    try:
        result = run_analysis(
            table_of(values),
            replace(Settings(n_starts=3, max_iter=30), method=method, group_count=group_count),
        )
    except InputError as error:
        assert str(error).endswith(".")
        return
    assert np.isfinite(result.fit.final_objective)
    assert result.grouping.assignment.probabilities.sum(axis=1) == pytest.approx(1)
