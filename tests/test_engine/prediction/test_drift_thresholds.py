"""The checks of new rows, on each side of each threshold in "assign" of docs/commands.md."""

import numpy as np
import pytest
from scipy import stats

from engine.core.settings import Settings
from engine.prediction.assignment import MismatchError, assign_rows
from engine.prediction.waves import compare_waves
from engine.selection.analysis import run_analysis
from tests.tables import create_table, get_diagnostic_codes
from tests.test_engine.groupings import create_grouping


def generate_rows(row_count, totals=100.0, seed=0):
    shares = np.random.default_rng(seed).dirichlet([8, 6, 5, 4], row_count)
    return shares * np.resize(totals, row_count)[:, None]


def generate_amounts(row_count, seed=0):
    return generate_rows(row_count, np.linspace(50, 150, 7), seed)


def fit_one_group(values, method="dirichlet"):
    return run_analysis(create_table(values), Settings(method=method, group_count=1))


def find_mismatch(fitted_values, new_values, **other_columns):
    """Return the cause code of the MismatchError from `assign_rows`, or None."""
    try:
        assign_rows(fit_one_group(fitted_values), create_table(new_values, **other_columns))
    except MismatchError as error:
        return error.diagnostic.facts.get("cause", error.diagnostic).code
    return None


def build_grouping(group_sizes):
    return create_grouping(
        create_table(np.ones((sum(group_sizes), 2))), np.repeat([1, 2], group_sizes)
    )


def test_shift_is_significant_if_a_bonferroni_g_test_rejects_at_5_percent():
    fitted_grouping, actual, expected = build_grouping([5000, 5000]), [], []
    for group_size in range(2630, 2675):
        group_sizes = [group_size - 50, 5050 - group_size]
        g_test = stats.chi2_contingency([[5000, 5000], group_sizes], False, "log-likelihood")
        expected.append(g_test.pvalue < 0.05 / 3)  # two groups, and the rows in no group
        actual.append(
            compare_waves([fitted_grouping, build_grouping(group_sizes)])
            .shifts[0]
            .is_significant(1)
        )
    assert actual == expected
    assert set(actual) == {False, True}


@pytest.mark.parametrize(("row_count", "expected"), [(19, False), (20, True)])
def test_significant_shift_requires_20_new_rows(row_count, expected):
    new_grouping = build_grouping([1, row_count - 1])
    assert (
        compare_waves([build_grouping([900, 100]), new_grouping]).shifts[0].is_significant(1)
        is expected
    )


@pytest.mark.parametrize(("mismatch_count", "expected"), [(49, None), (56, "row-total")])
def test_share_of_mismatched_totals_may_increase_by_5_points(mismatch_count, expected):
    new_values = generate_rows(1000, np.where(np.arange(1000) < mismatch_count, 130, 100), seed=1)
    assert find_mismatch(generate_rows(200), new_values) == expected


@pytest.mark.parametrize(("fitted_count", "expected"), [(180, None), (220, "row-total")])
def test_mismatched_totals_must_be_significant_at_1_percent(fitted_count, expected):
    jeffreys_rate = stats.beta.mean(0.5, fitted_count + 0.5)
    p_value = stats.binomtest(1, 4, jeffreys_rate, alternative="greater").pvalue
    assert (p_value < 0.01) == (expected is not None)
    new_values = generate_rows(4, [130, 100, 100, 100], seed=1)
    assert find_mismatch(generate_rows(fitted_count), new_values) == expected


@pytest.mark.parametrize(
    ("fitted_totals", "expected"),
    [
        ([100] * 92 + [130] * 8, "row-total"),
        ([100] * 88 + [130] * 12, None),
        ([95.5, 100, 104.5] * 30, "row-total"),
        ([94.5, 100, 105.5] * 30, None),
        ([100] * 10, "row-total"),
        ([100] * 9, None),
    ],
)
def test_total_is_constant_if_90_percent_of_at_least_10_rows_are_within_5_percent(
    fitted_totals, expected
):
    fitted_values = generate_rows(len(fitted_totals), fitted_totals)
    assert find_mismatch(fitted_values, generate_rows(30, [60, 100, 150], seed=1)) == expected


@pytest.mark.parametrize(("deviation", "expected"), [(5.7, None), (6.3, "row-total")])
def test_total_is_mismatched_beyond_twice_the_fitted_deviation(deviation, expected):
    new_values = generate_rows(30, [100 - deviation, 100, 100 + deviation], seed=1)
    assert find_mismatch(generate_rows(90, [97, 100, 103]), new_values) == expected


@pytest.mark.parametrize(("percentage", "expected"), [(0.18, None), (0.22, "new-parts")])
def test_a_new_part_is_detected_from_0_2_percent(percentage, expected):
    new_values = generate_rows(30, 100 - percentage, seed=1)
    assert find_mismatch(generate_rows(100), new_values, extra=np.full(30, percentage)) == expected


@pytest.mark.parametrize(("row_count", "expected"), [(2, "row-total"), (3, None)])
def test_three_rows_with_another_constant_total_are_in_another_unit(row_count, expected):
    assert find_mismatch(generate_rows(100), generate_rows(row_count, 60, seed=1)) == expected


@pytest.mark.parametrize(("row_count", "expected"), [(4, "row-total"), (5, "column-unit")])
def test_column_in_another_unit_is_reported_from_five_rows(row_count, expected):
    new_values = generate_rows(row_count, seed=1) * [100, 1, 1, 1]
    assert find_mismatch(generate_rows(100), new_values) == expected


@pytest.mark.parametrize(
    ("present_count", "row_count", "expected"),
    [(100, 19, None), (100, 20, "empty-column"), (78, 20, None), (82, 20, "empty-column")],
)
def test_frequent_part_that_is_empty_in_20_rows_is_a_mismatch(present_count, row_count, expected):
    fitted_values = generate_amounts(100)
    fitted_values[present_count:, 0] = 0
    assert (
        find_mismatch(fitted_values, generate_amounts(row_count, seed=1) * [0, 1, 1, 1]) == expected
    )


@pytest.mark.parametrize(
    ("factor", "expected"),
    [(28, None), (32, "column-too-large"), (1 / 28, None), (1 / 32, "column-too-small")],
)
def test_part_scaled_by_more_than_30_is_a_mismatch(factor, expected):
    fitted_values = generate_amounts(100)
    assert find_mismatch(fitted_values, fitted_values * [factor, 1, 1, 1]) == expected


@pytest.mark.parametrize(("large_count", "expected"), [(9, "column-too-large"), (12, None)])
def test_part_within_the_fitted_99th_percentile_is_not_a_mismatch(large_count, expected):
    fitted_values = generate_amounts(1000)
    fitted_values[:large_count, 0] *= 1000
    assert find_mismatch(fitted_values, generate_amounts(100, seed=1) * [50, 1, 1, 1]) == expected


@pytest.mark.parametrize(("matching_count", "expected"), [(19, True), (21, False)])
def test_totals_of_100_are_percentages_if_significant_at_1_percent(matching_count, expected):
    """Two rows both total 100 by chance with probability (matching_count / 200)²."""
    rng = np.random.default_rng(0)
    totals = np.where(np.arange(200) < matching_count, 100, 200 + np.arange(200))
    result = fit_one_group(rng.multinomial(totals, generate_rows(200, 1)), "counts")
    grouping = assign_rows(result, create_table([[40, 25, 20, 15], [30, 30, 22, 18]]))
    assert ("shares-as-counts" in get_diagnostic_codes(grouping.diagnostics)) is expected


def test_row_is_an_outlier_if_a_constant_part_changes_by_10_points():
    result = fit_one_group(np.column_stack([generate_rows(100, 80), np.full(100, 20)]))
    percentages = np.array([9.5, 10.5, 29.5, 30.5])
    new_values = np.column_stack(
        [np.outer(100 - percentages, [0.35, 0.26, 0.22, 0.17]), percentages]
    )
    assert assign_rows(result, create_table(new_values), ignore_mismatch=True).groups.tolist() == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(("min_percentage", "expected_percentage"), [(0.5, 0.5), (2, 1)])
def test_new_zero_is_imputed_as_the_minimum_fitted_share_up_to_1_percent(
    min_percentage, expected_percentage
):
    fitted_values = generate_rows(100)
    fitted_values[0] = [min_percentage, 40 - min_percentage, 30, 30]
    new_table = create_table([[0, 40, 35, 25], [expected_percentage, 40, 35, 25]])
    grouping = assign_rows(fit_one_group(fitted_values, "kmeans"), new_table, ignore_mismatch=True)
    actual, expected = grouping.assignment.outlier_scores
    assert actual == pytest.approx(expected)
