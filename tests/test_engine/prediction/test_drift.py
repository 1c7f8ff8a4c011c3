"""`assign_rows` raises if the totals or columns of new rows differ from the fitted ones."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.settings import Settings
from engine.prediction.assignment import MismatchError, assign_rows
from engine.prediction.column_matching import UnmatchedPartsError
from engine.preprocessing.loading import read_pasted_text
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups

OLD_VALUES, NEW_VALUES = (
    100 * generate_dirichlet_groups(part_count=5, seed=seed)[0] for seed in (0, 1)
)
PART_NAMES = [f"part{number}" for number in range(1, 6)]


@cache
def fit_old_values(decimals=1):
    return run_analysis(create_table(OLD_VALUES.round(decimals)), Settings(group_count=3))


def find_mismatch_cause(table, result=None):
    with pytest.raises(MismatchError) as error_info:
        assign_rows(result or fit_old_values(), table)
    return error_info.value.diagnostic.facts["cause"]


@pytest.mark.parametrize("row_count", [5, 320])
@pytest.mark.parametrize(("scale", "factor"), [(0.01, 100), (100, 0.01), (10, 0.1)])
def test_column_in_another_unit_is_reported(row_count, scale, factor):
    cause = find_mismatch_cause(create_table(NEW_VALUES[:row_count].round(1) * [1, 1, scale, 1, 1]))
    assert (cause.code, cause.facts) == ("column-unit", {"column": "part3", "factor": factor})


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_zero_column_is_reported_for_any_fitted_share(share):
    sixth_part = 100 * share * np.linspace(0.5, 1.5, 320)[:, None]
    old_values, new_values = (
        np.hstack([(1 - sixth_part / 100) * values, sixth_part])
        for values in (OLD_VALUES, NEW_VALUES)
    )
    result = run_analysis(create_table(old_values.round(2)), Settings(group_count=3))
    cause = find_mismatch_cause(create_table(new_values.round(2) * [1, 1, 1, 1, 1, 0]), result)
    assert (cause.code, cause.facts) == ("zero-column", {"column": "part6"})


@pytest.mark.parametrize("new_part_values", [np.full(320, 10.0), np.arange(320) % 4 // 3 * 25.0])
def test_new_part_is_reported(new_part_values):
    table = create_table(
        NEW_VALUES * (1 - new_part_values[:, None] / 100),
        age=np.arange(320) % 50,
        streaming=new_part_values,
    )
    cause = find_mismatch_cause(table)
    assert (cause.code, cause.facts["names"]) == ("new-parts", "“streaming”")


def test_rare_parts_that_no_fitted_row_had_count_toward_the_total():
    rare_values = np.zeros((320, 3))
    result = run_analysis(create_table(np.c_[OLD_VALUES, rare_values]), Settings(group_count=3))
    expected = assign_rows(result, create_table(np.c_[NEW_VALUES, rare_values])).groups
    rare_values[::8, 0], rare_values[1::9, 1] = 3, 2
    common_values = NEW_VALUES * (1 - rare_values.sum(axis=1, keepdims=True) / 100)
    actual = assign_rows(result, create_table(np.c_[common_values, rare_values])).groups
    assert actual.tolist() == expected.tolist()


def test_one_of_many_rare_parts_that_is_zero_by_chance_is_not_the_cause():
    rng = np.random.default_rng(0)
    shares = np.r_[np.full(5, 0.198), np.full(200, 0.00005)]
    old_values, new_values = rng.multinomial(200, shares, (2, 320)).astype(float)
    result = run_analysis(create_table(old_values), Settings(method="kmeans", group_count=1))
    new_values[::3] *= 2
    assert find_mismatch_cause(create_table(new_values), result).code == "row-total"


def test_row_total_is_reported_if_no_cause_is_found():
    cause = find_mismatch_cause(create_table(NEW_VALUES * np.linspace(0.5, 3, 320)[:, None]))
    assert (cause.code, cause.facts) == ("row-total", {"row": 2, "total": 50})


@given(
    st.sampled_from([0, 1, 6]),
    st.sampled_from([0, 1, 6]),
    st.sampled_from([0.01, 1, 10, 10_000]),
    st.integers(10, 320),
)
def test_rounding_and_a_common_scale_are_not_a_mismatch(
    old_decimals, new_decimals, scale, row_count
):
    values = NEW_VALUES[:row_count].round(new_decimals) * scale
    assert (
        len(assign_rows(fit_old_values(old_decimals), create_table(values)).valid_rows) == row_count
    )


def test_another_constant_total_missing_values_and_rare_typos_are_not_a_mismatch():
    incomplete_values, mistyped_values = NEW_VALUES.copy(), NEW_VALUES.copy()
    incomplete_values[::2, 1], mistyped_values[::40, 1] = np.nan, 99
    for values in (14.4 * NEW_VALUES, incomplete_values, mistyped_values):
        assert len(assign_rows(fit_old_values(), create_table(values)).valid_rows) == 320


def test_totals_are_not_checked_if_the_fitted_total_is_not_constant():
    result = run_analysis(
        create_table(OLD_VALUES * np.linspace(1, 9, 320)[:, None]), Settings(group_count=3)
    )
    assert (
        len(
            assign_rows(
                result, create_table(NEW_VALUES * np.linspace(1, 50, 320)[:, None])
            ).valid_rows
        )
        == 320
    )


def test_all_zero_part_that_becomes_positive_is_reported():
    result = run_analysis(
        create_table(np.column_stack([OLD_VALUES, np.zeros(320)])), Settings(group_count=3)
    )
    cause = find_mismatch_cause(
        create_table(np.column_stack([0.92 * NEW_VALUES, np.full(320, 8)])), result
    )
    assert cause.facts["names"] == "“part6”"


@pytest.mark.parametrize("settings", [{}, {"composition_total": 100}])
@pytest.mark.parametrize(
    ("scale", "expected_code"),
    [
        (0.01, "column-too-small"),
        (100, "column-too-large"),
        (0, "empty-column"),
        (np.nan, "empty-column"),
    ],
)
def test_changed_column_is_reported_without_a_constant_total(settings, scale, expected_code):
    result = run_analysis(create_table(OLD_VALUES[:, :4]), Settings(group_count=3, **settings))
    with pytest.raises(MismatchError, match="“part2”") as error_info:
        assign_rows(result, create_table(NEW_VALUES[:, :4] * [1, scale, 1, 1]))
    assert error_info.value.diagnostic.code == expected_code


def test_rows_of_a_single_group_are_not_a_mismatch():
    result = fit_old_values()
    assert (
        assign_rows(result, create_table(OLD_VALUES[result.grouping.groups == 3])).group_sizes[3]
        > 50
    )


def read_columns(*columns):
    names, values = zip(*columns, strict=True)
    rows = [names, *np.column_stack(values).round(2).tolist()]
    return read_pasted_text("\n".join("\t".join(map(str, row)) for row in rows))


PART_COLUMNS = list(zip(PART_NAMES, OLD_VALUES.T, strict=True))
RATING_COLUMN = ("part2", np.random.default_rng(0).integers(1, 8, 320))
LAYOUTS = {
    "no_duplicate": PART_COLUMNS,
    "duplicate_first": [RATING_COLUMN, *PART_COLUMNS],
    "duplicate_last": [*PART_COLUMNS, RATING_COLUMN],
}


@pytest.mark.parametrize("old_layout", LAYOUTS)
@pytest.mark.parametrize("new_layout", LAYOUTS)
def test_duplicate_name_resolves_to_the_suggested_part(old_layout, new_layout):
    result, table = (
        run_analysis(read_columns(*LAYOUTS[old_layout]), Settings(group_count=3)),
        read_columns(*LAYOUTS[new_layout]),
    )
    grouping = assign_rows(result, table)
    assert sorted(grouping.source_columns) == sorted(table.suggested_parts)
    assert grouping.groups.tolist() == result.grouping.groups.tolist()


def test_selected_duplicate_name_is_preserved_in_the_same_layout():
    table, parts = read_columns(*LAYOUTS["duplicate_last"]), ("part1", "part2 (2)", "part3")
    assert (
        assign_rows(run_analysis(table, Settings(parts=parts, group_count=2)), table).source_columns
        == parts
    )


def test_same_layout_keeps_its_columns_when_another_block_has_a_constant_sum():
    other_block = list(zip(PART_NAMES, NEW_VALUES.T, strict=True))
    result = run_analysis(
        read_columns(*PART_COLUMNS, *other_block), Settings(parts=tuple(PART_NAMES), group_count=3)
    )
    table = read_columns(("part1", OLD_VALUES[:, 0] / 100), *PART_COLUMNS[1:], *other_block)
    assert find_mismatch_cause(table, result).facts["column"] == "part1"


def test_year_in_parentheses_is_not_a_duplicate_name_suffix():
    result = run_analysis(
        read_columns(("Fuel (2019)", OLD_VALUES[:, 0]), *PART_COLUMNS[1:]), Settings(group_count=3)
    )
    with pytest.raises(UnmatchedPartsError):
        assign_rows(
            result,
            read_columns(
                ("Fuel", RATING_COLUMN[1]), ("Fuel (2020)", OLD_VALUES[:, 0]), *PART_COLUMNS[1:]
            ),
        )


def test_ambiguous_duplicate_name_raises_unmatched_parts_error():
    amount_columns = list(
        zip(PART_NAMES, np.random.default_rng(0).lognormal(3, 1, (5, 320)), strict=True)
    )
    result = run_analysis(read_columns(*amount_columns), Settings(group_count=2))
    table = read_columns(("part2", amount_columns[0][1][::-1]), *amount_columns)
    with pytest.raises(
        UnmatchedPartsError, match="more than one column for the saved part “part2”"
    ) as error_info:
        assign_rows(result, table)
    assert error_info.value.candidates == ("part2", "part2 (2)")
    assert assign_rows(result, table, {"part2": "part2 (2)"}).source_columns[1] == "part2 (2)"
