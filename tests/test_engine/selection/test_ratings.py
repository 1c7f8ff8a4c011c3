"""Measurements on a coarse scale, whose levels must not become groups."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.evaluation.separation import classify_separations
from engine.export.typing_tool.tool import TypingTool
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.scale_steps import estimate_steps
from engine.selection.analysis import run_analysis
from tests.tables import create_table

CENTERS = np.array([[4.5, 4.5, 2, 2, 3, 4], [2, 2, 4.5, 4.5, 3, 4], [4.5, 2, 4.5, 2, 1.5, 1.5]])
SETTINGS = Settings(data_kind="measurements")


def generate_ratings(group_count, seed=0):
    """Return 600 rows of ratings from 1 to 5, and their groups."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(group_count, size=600)
    return rng.normal(CENTERS[groups], 0.8).round().clip(1, 5), groups


def test_steps_ignore_stray_levels_and_are_zero_for_continuous_values():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, 200) * 1.0
    imputed = np.r_[[np.nan] * 10, [3.27] * 10, ratings[20:]]
    coded, normal = np.r_[[99] * 60, ratings[60:]], rng.normal(size=200)
    columns = ratings, 0.7 * ratings - 9, imputed, coded, normal, normal.clip(0.5), np.nan * normal
    np.testing.assert_allclose(estimate_steps(np.column_stack(columns)), [1, 0.7, 1, 1, 0, 0, 0])


def test_gap_between_tight_groups_is_not_a_step():
    assert estimate_steps(np.array([[0.0, 1, 10, 11, 20, 21] * 10]).T)[0] <= 2


@pytest.mark.parametrize("group_count", [1, 3])
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("missing_rate", [0, 0.03])
def test_automatic_fit_finds_the_groups(group_count, standardize, missing_rate):
    values, expected = generate_ratings(group_count)
    values[np.random.default_rng(0).random(values.shape) < missing_rate] = np.nan
    result = run_analysis(create_table(values), replace(SETTINGS, standardize=standardize))
    assert adjusted_rand_score(expected, result.grouping.groups) > 0.9


@pytest.mark.parametrize("imputed_rate", [0.03, 0.15])
def test_values_imputed_by_the_mean_do_not_create_groups(imputed_rate):
    values = generate_ratings(1)[0]
    is_imputed = np.random.default_rng(0).random(values.shape) < imputed_rate
    table = create_table(np.where(is_imputed, values.mean(axis=0), values))
    assert run_analysis(table, SETTINGS).model.group_count == 1


def test_log_likelihood_is_the_mean_over_the_values_that_round_to_each_row():
    values, expected = generate_ratings(3)
    settings = replace(SETTINGS, method="gaussian", group_count=3, covariance="full")
    result = run_analysis(create_table(values), settings)
    mixture, points = result.model.components, result.model.space.compute_points(values)
    # The log density is quadratic, so the two-point Gauss–Legendre rule on each axis is exact.
    offsets = (np.indices([2] * 6).reshape(6, -1).T - 0.5) / np.sqrt(3)
    log_densities = [
        stats.multivariate_normal(*parameters).logpdf(points[:, None] + offsets).mean(axis=1)
        for parameters in zip(mixture.means, mixture.covariances, strict=True)
    ]
    log_likelihood = np.log(mixture.weights @ np.exp(log_densities)).sum()
    assert result.fit.final_objective == pytest.approx(log_likelihood)
    assert adjusted_rand_score(expected, result.grouping.groups) > 0.9
    tool = TypingTool.from_result(result, ignore_progress)
    assert tool.agreeing_count == tool.checked_count


def test_one_component_has_the_sample_variance_plus_that_of_the_rounding():
    values = generate_ratings(1)[0]
    settings = replace(SETTINGS, method="gaussian", group_count=1, covariance="diagonal")
    covariance = run_analysis(create_table(values), settings).model.components.covariances[0]
    np.testing.assert_allclose(covariance.diagonal(), values.var(axis=0) + 1 / 12, rtol=1e-4)


def test_gap_between_two_levels_does_not_separate_groups():
    values = np.random.default_rng(0).normal(3.5, [1.2, 0.5], (2000, 2)).round()
    result = run_analysis(create_table(values), replace(SETTINGS, method="kmeans", group_count=2))
    assert [each.kind for each in classify_separations(result, ignore_progress)] == ["none"] * 2


def test_unanswered_rating_is_unknown_but_a_blank_among_small_counts_is_zero():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 7, (300, 8)) * 1.0
    ratings[rng.random(ratings.shape) < 0.05] = np.nan
    counts = rng.poisson(2, (300, 8)) * 1.0
    counts[counts == 0] = np.nan
    datasets = [prepare_dataset(create_table(values), Settings()) for values in (ratings, counts)]
    assert [dataset.is_missing_zero for dataset in datasets] == [False, True]
