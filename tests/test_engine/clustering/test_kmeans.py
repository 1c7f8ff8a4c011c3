from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from engine.clustering.distances import find_nearest_centers
from engine.clustering.events import Step
from engine.clustering.lloyd import iterate_kmeans
from engine.clustering.partition import PointSet
from engine.core.settings import Settings
from engine.preprocessing.loading import read_table
from engine.selection.analysis import iterate_analysis, run_analysis
from tests.tables import codes, planted, table_of

MEASUREMENT_SETTINGS = Settings(method="kmeans", data_kind="measurements", group_count=3)


def make_blobs(n_samples, n_clusters=3, n_features=4, separation=1.5, seed=0):
    rng = np.random.default_rng(seed)
    centers = separation * rng.normal(size=(n_clusters, n_features))
    return centers[rng.integers(n_clusters, size=n_samples)] + rng.normal(
        size=(n_samples, n_features)
    )


def compute_distortion(points, groups):
    return sum(
        points[groups == group].var(axis=0).sum() * (groups == group).sum() for group in set(groups)
    )


def run_kmeans(points, centers, weights=None, **settings):
    point_set = PointSet(points, np.ones(len(points)) if weights is None else weights)
    return list(iterate_kmeans(point_set, centers, Settings(**settings)))


def test_old_faithful_matches_r(real_data):
    result = run_analysis(
        read_table(real_data / "clean" / "old_faithful.csv"),
        replace(MEASUREMENT_SETTINGS, group_count=None),
    )
    assert result.fit.final_objective == pytest.approx(8901.768721, abs=1e-6)
    assert result.grouping.group_sizes.tolist() == [0, 172, 100]


def test_weighted_lloyd_matches_scikit_learn_from_the_same_initialization():
    points, weights = make_blobs(500, 5), np.random.default_rng(1).integers(1, 9, 500) * 1.0
    reference_model = KMeans(5, init=points[:5], tol=0).fit(points, sample_weight=weights)
    final_step = run_kmeans(points, points[:5], weights, init_method="textbook")[-1]
    assert final_step.centers == pytest.approx(reference_model.cluster_centers_)
    assert final_step.distortion == pytest.approx(reference_model.inertia_)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 5), st.booleans())
def test_bounds_algorithm_produces_the_same_steps_as_lloyd(seed, n_clusters, n_features, has_ties):
    points = make_blobs(300, n_clusters, n_features, seed=seed).round(0 if has_ties else 12)
    lloyd_steps, bounds_steps = (
        run_kmeans(points, points[:n_clusters], algorithm=algorithm)
        for algorithm in ("lloyd", "bounds")
    )
    assert [step.distortion for step in lloyd_steps] == [step.distortion for step in bounds_steps]
    assert (lloyd_steps[-1].centers == bounds_steps[-1].centers).all()


@given(st.integers(0, 999), st.integers(2, 40))
def test_find_nearest_centers_returns_indices_and_margins(seed, n_clusters):
    points, margins = make_blobs(3000, seed=seed) + 1e6, np.empty(3000)
    distances = cdist(points, points[:n_clusters])
    assert (
        find_nearest_centers(points[:n_clusters], points, margins) == distances.argmin(axis=1)
    ).all()
    assert margins == pytest.approx(np.diff(np.sort(distances)[:, :2])[:, 0], abs=1e-6)


def test_half_steps_alternate_and_report_the_distortion_of_their_model():
    points = make_blobs(200)
    steps = run_analysis(
        table_of(points), replace(MEASUREMENT_SETTINGS, init_method="textbook")
    ).fit.steps
    assert [step.phase for step in steps] == ["Assign", "Update"] * (len(steps) // 2) + ["Assign"]
    for step in steps:
        centers = step.model.compute_centers()[np.argsort(step.model.component_groups)]
        assigned_centers = centers[step.model.predict(points).groups - 1]
        assert step.objective == pytest.approx(((points - assigned_centers) ** 2).sum())
    for assign_step, update_step in zip(steps[::2], steps[1::2], strict=False):
        assignment_before_update, assignment_after_update = (
            assign_step.model.predict(points),
            update_step.model.predict(points),
        )
        assert (assignment_before_update.groups == assignment_after_update.groups).all()
        assert (assignment_before_update.confidence == 1).all()


def test_reported_objective_never_increases_across_starts():
    events = iterate_analysis(
        table_of(make_blobs(300, 6)), replace(MEASUREMENT_SETTINGS, group_count=6)
    )
    objectives = [event.objective for event in events if isinstance(event, Step)]
    assert all(
        next_objective <= previous_objective * (1 + 1e-12)
        for previous_objective, next_objective in pairwise(objectives)
    )


def test_confidence_matches_spherical_gaussians_with_pooled_variance():
    points = make_blobs(200)
    result = run_analysis(table_of(points), MEASUREMENT_SETTINGS)
    squared_distances = cdist(points, result.model.compute_centers(), "sqeuclidean")
    probabilities = softmax(
        -squared_distances / (2 * result.fit.final_objective / points.size), axis=1
    )
    assert result.grouping.assignment.confidence == pytest.approx(probabilities.max(axis=1))


def test_share_distances_use_centered_log_ratios():
    shares = planted(precision=8)[0]
    result, log_shares = (
        run_analysis(table_of(shares), replace(MEASUREMENT_SETTINGS, data_kind="auto")),
        np.log(shares),
    )
    centered_log_ratios = log_shares - log_shares.mean(axis=1, keepdims=True)
    assert result.fit.final_objective == pytest.approx(
        compute_distortion(centered_log_ratios, result.grouping.groups)
    )


def test_cosine_distance_is_invariant_to_row_scale():
    rng, true_groups = np.random.default_rng(0), np.arange(200) % 2
    angles = true_groups * 0.5 + rng.normal(0, 0.03, 200)
    points = rng.uniform(1, 100, (200, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    result = run_analysis(
        table_of(points), replace(MEASUREMENT_SETTINGS, group_count=2, distance="cosine")
    )
    assert adjusted_rand_score(true_groups, result.grouping.groups) == 1
    min_distances = cdist(points, result.model.compute_centers(), "cosine").min(axis=1)
    assert result.fit.final_objective == pytest.approx(2 * min_distances.sum())


def test_online_algorithm_approximates_the_batch_objective():
    table = table_of(make_blobs(1000))
    online_result = run_analysis(table, replace(MEASUREMENT_SETTINGS, algorithm="online"))
    assert online_result.fit.converged
    assert online_result.fit.final_objective == pytest.approx(
        run_analysis(table, MEASUREMENT_SETTINGS).fit.final_objective, rel=1e-3
    )


@pytest.mark.parametrize("algorithm", ["lloyd", "bounds", "online"])
def test_empty_cluster_is_reseeded(algorithm):
    points = make_blobs(100)
    initial_centers = np.vstack([points[0], np.full((2, 4), 99.0)])
    assert run_kmeans(points, initial_centers, algorithm=algorithm, init_method="textbook")[
        -1
    ].cluster_weights.all()


@pytest.mark.parametrize("seed", range(6))
def test_final_centers_of_a_large_run_equal_the_cluster_means(seed):
    points = make_blobs(12_000, 5, separation=30, seed=seed)
    centers = run_kmeans(points, points[:5])[-1].centers
    labels = cdist(points, centers).argmin(axis=1)
    assert centers == pytest.approx(
        np.array([points[labels == group].mean(0) for group in range(5)])
    )


def test_reaching_max_iter_is_reported():
    assert "unsettled" in codes(
        run_analysis(
            table_of(make_blobs(900, 1)), replace(MEASUREMENT_SETTINGS, max_iter=1)
        ).diagnostics
    )


def test_large_table_fit_matches_scikit_learn_and_is_scored_on_all_rows():
    points = make_blobs(30_000, 4, separation=2)
    result = run_analysis(
        table_of(points), replace(MEASUREMENT_SETTINGS, group_count=None, max_group_count=4)
    )
    for candidate in result.search.candidates:
        min_squared_distances = cdist(points, candidate.model.compute_centers(), "sqeuclidean").min(
            axis=1
        )
        assert candidate.final_objective == pytest.approx(min_squared_distances.sum())
    reference_model = KMeans(result.fit.group_count, n_init=3, random_state=0).fit(points)
    assert result.fit.final_objective <= reference_model.inertia_ * (1 + 1e-5)
    assert "groups-from-sample" in codes(result.diagnostics)


@pytest.mark.parametrize("seed", range(3))
def test_distant_group_absent_from_the_sample_is_recovered(seed):
    points = np.vstack([make_blobs(60_000, 2, separation=3), [[5000, 0, 0, 0]]])
    assert (
        run_analysis(
            table_of(points), replace(MEASUREMENT_SETTINGS, seed=seed)
        ).grouping.group_sizes[3]
        == 1
    )
