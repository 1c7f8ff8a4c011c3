"""Tests of the comparison of waves, and of the reasons that new rows fit no group."""

import numpy as np
import pytest
from scipy import stats

from engine.core.settings import Settings
from engine.prediction.assignment import assign_rows
from engine.prediction.waves import compare_waves, describe_ignored_weights, summarize_shifts
from engine.selection.analysis import run_analysis
from tests.tables import create_table, create_weighted_table, get_diagnostic_codes
from tests.test_engine.groupings import create_grouping


def build_grouping(*group_sizes):
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    return create_grouping(create_table(np.ones((len(groups), 2))), groups)


def summarize_sizes(*wave_sizes):
    return summarize_shifts(compare_waves([build_grouping(0, *each) for each in wave_sizes]), "abc")


def draw_weighted_wave(rng, row_count=400):
    groups = rng.choice([1, 2, 3], row_count, p=[0.5, 0.3, 0.2])
    weights = rng.lognormal(0, 0.7, row_count) * np.where(groups == 3, 3, 1)
    return create_grouping(create_weighted_table(np.ones((row_count, 2)), weights), groups)


def test_only_significant_shifts_are_reported():
    assert summarize_sizes((500, 300, 200), (130, 110, 160)) == (
        "“c” has grown from 20% to 40% of the rows. “a” has shrunk from 50% to 32% of the rows."
    )
    assert summarize_sizes((500, 300, 200), (45, 36, 19)).startswith("No group’s size has changed")
    assert "too few" in summarize_sizes((500, 300), (0, 2))


def test_shift_in_the_rows_that_fit_no_group_is_reported():
    comparison = compare_waves([build_grouping(0, 500, 500), build_grouping(10, 95, 95)])
    assert summarize_shifts(comparison, "ab") == (
        "The share of rows that fit no group has changed from 0% to 5.0%."
    )


def test_intervals_and_corrected_p_values_match_scipy():
    sizes = [(500, 500), (460, 540), (420, 580)]
    comparison = compare_waves([build_grouping(0, *each) for each in sizes])
    for wave, (count, _other_count) in zip(comparison.waves, sizes, strict=True):
        expected = stats.binomtest(count, 1000).proportion_ci(method="wilson")
        assert wave.compute_interval(1) == pytest.approx(tuple(expected))
    for shift, (before, after) in zip(comparison.shifts, [(0, 1), (1, 2), (0, 2)], strict=True):
        g_test = stats.chi2_contingency([sizes[before], sizes[after]], False, "log-likelihood")
        assert shift.get_p_value(1) == pytest.approx(9 * g_test.pvalue)
    # A slow drift shows only between the first wave and the last.
    assert [shift.is_significant(1) for shift in comparison.shifts] == [False, False, True]


def test_weighted_intervals_cover_and_stable_waves_seldom_shift():
    rng = np.random.default_rng(0)
    comparisons = [compare_waves([draw_weighted_wave(rng) for _ in range(4)]) for _ in range(300)]
    intervals = [wave.compute_interval(3) for each in comparisons for wave in each.waves]
    assert 0.93 < np.mean([low < 0.6 / 1.4 < high for low, high in intervals]) < 0.97
    has_shift = [
        any(shift.is_significant(group) for shift in each.shifts for group in each.groups)
        for each in comparisons
    ]
    assert np.mean(has_shift) <= 0.05


def test_one_wave_without_weights_makes_every_wave_unweighted():
    weighted = draw_weighted_wave(np.random.default_rng(0))
    comparison = compare_waves([weighted, build_grouping(0, 50, 30, 20), weighted])
    assert comparison.waves[2].shares == pytest.approx(weighted.group_sizes / 400)
    (note,) = describe_ignored_weights(comparison)
    assert comparison.waves[1].name in note and "“weight”" in note


def explain_new_rows(fitted_values, values, **settings):
    result = run_analysis(create_table(fitted_values), Settings(group_count=1, **settings))
    diagnostics = assign_rows(result, create_table(values)).diagnostics
    return [each.facts["cause"] for each in diagnostics if each.code == "many-fit-no-group"]


@pytest.mark.parametrize("method", ["dirichlet", "gaussian", "kmeans"])
def test_a_shifted_part_is_named(method):
    rng = np.random.default_rng(0)
    fitted_values, values = rng.dirichlet([200, 100, 50, 25], (2, 200))
    assert explain_new_rows(fitted_values, values, method=method) == []
    shifted_values = rng.dirichlet([200, 100, 50, 250], 100)
    (cause,) = explain_new_rows(fitted_values, shifted_values, method=method)
    assert (cause.code, cause.facts["part"]) == ("part-shifted", "part4")
    assert cause.facts["median"] == f"{np.median(shifted_values[:, 3]):.0%}"


def test_measurement_in_another_unit_and_a_new_combination_are_told_apart():
    values = np.random.default_rng(0).multivariate_normal([20, 20], [[1, 0.999], [0.999, 1]], 300)
    settings = {"data_kind": "measurements", "method": "gaussian", "covariance": "full"}
    (cause,) = explain_new_rows(values, values * [1, 2.54], **settings)
    assert (cause.code, cause.facts["part"]) == ("part-shifted", "part2")
    causes = explain_new_rows(values, values * [1, -1] + [0, 40], **settings)
    assert get_diagnostic_codes(causes) == ["new-combination"]
