"""Stability verdicts, interval widths and the model check, on each side of each threshold."""

import numpy as np
import pytest
from scipy import stats

from engine.core.settings import Settings
from engine.evaluation.stability import Stability, compute_stability
from engine.selection.analysis import run_analysis
from engine.selection.goodness_of_fit import check_result
from tests.tables import planted, table_of

# docs/statistics.md specifies 95% intervals from 30 bootstrap resamples.
RESAMPLED_DEVIATION = stats.chi(29, scale=1 / np.sqrt(29))
EXPECTED_HALF_WIDTH = stats.t.ppf(0.975, 29) * RESAMPLED_DEVIATION.mean()


@pytest.mark.parametrize(
    ("jaccard_index", "separation", "expected"),
    [
        (0.86, "gap", "solid"),
        (0.84, "gap", "fair"),
        (0.61, "gap", "fair"),
        (0.59, "gap", "doubtful"),
        (1.0, "shape", "fair"),
        (0.61, "shape", "fair"),
        (0.59, "shape", "doubtful"),
        (1.0, "none", "doubtful"),
    ],
)
def test_verdict_follows_jaccard_index_and_separation(jaccard_index, separation, expected):
    assert Stability(jaccard_index, separation, (0, 1), np.zeros((2, 3))).verdict == expected


def measure_half_widths(group_sizes, seed_count):
    """Return the intervals' half-widths in analytic standard errors: of sizes, and of means."""
    size_widths, mean_widths = [], []
    for seed in range(seed_count):
        values, true_groups = planted(group_sizes, parts=12, precision=400, seed=seed)
        result = run_analysis(
            table_of(values), Settings(group_count=len(group_sizes), n_starts=2, seed=seed)
        )
        assert (result.grouping.groups == true_groups).all()
        for group, stability in enumerate(compute_stability(result), 1):
            size_standard_error = stats.binom.std(
                len(true_groups), np.mean(true_groups == group)
            ) / len(true_groups)
            size_widths.append(np.ptp(stability.share_interval) / 2 / size_standard_error)
            mean_standard_errors = stats.sem(values[true_groups == group])
            mean_widths.extend(np.ptp(stability.mean_intervals, axis=0) / 2 / mean_standard_errors)
    return np.array(size_widths), np.array(mean_widths)


def test_intervals_have_the_width_of_95_percent_t_intervals():
    size_widths, mean_widths = measure_half_widths((160, 140, 120, 100), seed_count=10)
    # Each tolerance is about three standard errors. A 90% interval is 17% narrower.
    assert size_widths.mean() == pytest.approx(EXPECTED_HALF_WIDTH, rel=0.07)
    assert mean_widths.mean() == pytest.approx(EXPECTED_HALF_WIDTH, rel=0.025)
    assert stats.variation(mean_widths) == pytest.approx(RESAMPLED_DEVIATION.std(), rel=0.12)


def test_intervals_of_a_subsampled_table_are_scaled_to_all_its_rows():
    _, mean_widths = measure_half_widths((12_000, 6000, 2000, 100), seed_count=3)
    assert mean_widths.mean() == pytest.approx(EXPECTED_HALF_WIDTH, rel=0.05)


def generate_correlated_shares(row_count, correlation):
    """Return Dirichlet(8, 8, 8, 8) rows with two parts correlated through a Gaussian copula."""
    normal_samples = np.random.default_rng(0).normal(size=(row_count, 4))
    normal_samples[:, 1] = (
        correlation * normal_samples[:, 0] + np.sqrt(1 - correlation**2) * normal_samples[:, 1]
    )
    amounts = stats.gamma.ppf(stats.norm.cdf(normal_samples), 8)
    return amounts / amounts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("row_count", "correlation", "expected"),
    [
        # Each comment is the same-sample nearest-neighbor rate minus 0.5, with seed 0.
        (200, 0.70, True),  # 0.0385, or 2.4 standard errors
        (200, 0.71, False),  # 0.0405, or 2.6 standard errors
        (1500, 0.60, True),  # 0.027, or 3.8 standard errors
        (1500, 0.61, False),  # 0.032, or 4.6 standard errors
    ],
)
def test_model_check_fails_only_if_the_excess_is_significant_and_above_tolerance(
    row_count, correlation, expected
):
    table = table_of(generate_correlated_shares(row_count, correlation))
    assert (
        check_result(run_analysis(table, Settings(method="dirichlet", group_count=1))).has_passed
        is expected
    )


def test_model_check_of_a_large_table_simulates_1000_rows():
    result = run_analysis(table_of(generate_correlated_shares(1500, 0)), Settings(group_count=1))
    assert check_result(result).simulated_values.shape == (1000, 4)
