"""Classification of rows as outliers or ambiguous, on each side of each threshold."""

import numpy as np
import pytest
from scipy import special, stats

from engine.core.settings import Settings
from engine.prediction.assignment import assign_rows
from engine.selection.analysis import run_analysis
from tests.tables import table_of
from tests.test_engine.groupings import grouping_of


def fit_unit_gaussians(values, group_count):
    settings = Settings(
        data_kind="measurements",
        method="gaussian",
        covariance="fixed",
        has_equal_weights=True,
        group_count=group_count,
    )
    return run_analysis(table_of(values), settings)


def test_outlier_threshold_exceeds_the_maximum_score_by_half_its_distance_from_the_median():
    values = np.random.default_rng(0).normal(size=(201, 2))
    mean = values.mean(axis=0)
    squared_distances = ((values - mean) ** 2).sum(axis=1)
    max_squared_distance, median_squared_distance = (
        squared_distances.max(),
        np.median(squared_distances),
    )
    radii = np.sqrt(
        max_squared_distance
        + np.array([0.48, 0.52]) * (max_squared_distance - median_squared_distance)
    )
    new_table = table_of(mean + np.outer(radii, [1, 0]))
    assert assign_rows(fit_unit_gaussians(values, 1), new_table).groups.tolist() == [1, 0]


def test_row_is_ambiguous_below_70_percent_confidence():
    values = np.random.default_rng(0).normal(size=(100, 2))
    values[:60, 0] += 4
    result = fit_unit_gaussians(values, 2)
    first_center, second_center = result.model.compute_centers()
    confidences = np.array([0.69, 0.71])
    offsets = special.logit(confidences) / ((first_center - second_center) ** 2).sum()
    new_values = (first_center + second_center) / 2 + np.outer(
        offsets, first_center - second_center
    )
    densities = np.array(
        [stats.multivariate_normal(mean).pdf(new_values) for mean in (first_center, second_center)]
    )
    assert densities[0] / densities.sum(axis=0) == pytest.approx(confidences)
    grouping = assign_rows(result, table_of(new_values))
    assert grouping.assignment.confidence == pytest.approx(confidences)
    assert grouping.is_ambiguous.tolist() == [True, False]


def test_mean_shares_converge_to_the_true_shares_with_missing_values():
    expected = np.array([0.6, 0.3, 0.1])
    values = np.tile(expected, (100, 1))
    values[:50, 0] = np.nan
    means = grouping_of(table_of(values), np.ones(100, int)).means[1]
    assert means == pytest.approx(expected, abs=2e-5)
