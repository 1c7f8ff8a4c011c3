from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from engine.clustering.methods.kmedoids import iterate_swaps
from engine.core.settings import Settings
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes

MEASUREMENT_SETTINGS = Settings(method="kmedoids", data_kind="measurements", group_count=3)
SCIPY_METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}


def compute_optimal_cost(distances, n_clusters):
    medoid_sets = np.array(list(combinations(range(len(distances)), n_clusters)))
    return min(
        distances[batch].min(axis=1).sum(axis=1).min() for batch in np.array_split(medoid_sets, 20)
    )


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from(list(SCIPY_METRICS)))
def test_cost_is_within_one_percent_of_the_optimum(seed, n_clusters, distance):
    points = np.random.default_rng(seed).normal(size=(24, 3))
    result = run_analysis(
        create_table(points),
        replace(MEASUREMENT_SETTINGS, group_count=n_clusters, distance=distance),
    )
    distances = cdist(points, points, SCIPY_METRICS[distance])
    assert result.fit.final_objective == pytest.approx(
        distances[result.model.components.row_indices].min(0).sum()
    )
    assert result.fit.final_objective <= 1.01 * compute_optimal_cost(distances, n_clusters)


def test_old_faithful_medoids_are_optimal(published_data_directory):
    result = run_analysis(
        read_table(published_data_directory / "clean" / "old_faithful.csv"),
        replace(MEASUREMENT_SETTINGS, group_count=2),
    )
    points = result.dataset.values
    assert result.fit.final_objective == pytest.approx(
        compute_optimal_cost(cdist(points, points), 2)
    )


def test_swapping_terminates_at_a_local_optimum():
    points = np.random.default_rng(0).normal(size=(400, 2))
    distances = cdist(points, points)
    *_, (medoid_indices, total_cost) = iterate_swaps(distances, np.arange(4))
    for removed_index in range(4):
        remaining_distances = distances[np.delete(medoid_indices, removed_index)].min(axis=0)
        assert np.minimum(distances, remaining_distances).sum(axis=1).min() >= total_cost - 1e-9


@pytest.mark.parametrize("distance", ["aitchison", *SCIPY_METRICS])
def test_each_medoid_is_a_row_of_its_group(distance):
    shares = generate_dirichlet_groups()[0]
    amounts = shares * np.random.default_rng(0).uniform(1, 9, (len(shares), 1))
    amounts[:3] = 0  # excluded, so table row indices differ from training row indices
    result = run_analysis(
        create_table(amounts), replace(MEASUREMENT_SETTINGS, data_kind="auto", distance=distance)
    )
    model, medoid_indices = result.model, result.model.components.row_indices
    assert model.compute_centers() == pytest.approx(shares[medoid_indices])
    assert result.grouping.groups[medoid_indices].tolist() == list(model.component_groups)
    assert [component["data_row"] for component in model.components.describe_components()] == (
        medoid_indices + 1
    ).tolist()


def test_medoids_of_a_large_table_are_selected_from_all_rows():
    rng, true_groups = np.random.default_rng(0), np.arange(9000) % 3
    points = 20 * np.eye(3, 12)[true_groups] + rng.normal(size=(9000, 12))
    result = run_analysis(create_table(points), MEASUREMENT_SETTINGS)
    optimal_cost = sum(
        cdist(points[group_index::3], points[group_index::3]).sum(axis=0).min()
        for group_index in range(3)
    )
    assert result.fit.final_objective == pytest.approx(optimal_cost, rel=1e-3)
    assert result.model.compute_centers() == pytest.approx(
        points[result.model.components.row_indices]
    )
    assert "fitted-on-sample" in get_diagnostic_codes(result.diagnostics)


def test_selected_group_count_costs_no_more_than_when_it_is_given():
    table = create_table(np.random.default_rng(0).normal(size=(150, 3)))
    result = run_analysis(table, replace(MEASUREMENT_SETTINGS, group_count=None))
    given_result = run_analysis(
        table, replace(MEASUREMENT_SETTINGS, group_count=result.model.group_count)
    )
    assert result.fit.final_objective <= given_result.fit.final_objective * (1 + 1e-12)
