import json
from dataclasses import replace
from itertools import pairwise
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from engine.cli.summary import describe_result
from engine.clustering.agreement import compute_adjusted_rand_index
from engine.clustering.leaf_space import LeafSpace
from engine.clustering.methods import hierarchical
from engine.clustering.methods.hierarchical import cut_tree
from engine.core.settings import Linkage, Settings
from engine.prediction.assignment import assign_rows
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes

MEASUREMENT_SETTINGS = Settings(method="tree", data_kind="measurements", group_count=3)
parametrize_linkage = pytest.mark.parametrize("linkage_method", get_args(Linkage))


def make_normal_points(n_samples=120, n_features=6, seed=0):
    return np.random.default_rng(seed).normal(size=(n_samples, n_features))


def assert_cuts_match(result, merges, max_clusters=12):
    """Compare cuts up to `max_clusters`. SciPy returns fewer clusters at ties and inversions."""
    for n_clusters in range(1, max_clusters + 1):
        expected_groups = fcluster(merges, n_clusters, "maxclust")
        actual_groups = result.with_candidate(
            cut_tree(result.fit, expected_groups.max())
        ).grouping.groups
        assert compute_adjusted_rand_index(actual_groups, expected_groups) == 1


@parametrize_linkage
@pytest.mark.parametrize(("n_features", "max_scipy_leaves"), [(2, 300), (6, 300), (6, 100)])
def test_merge_heights_and_cuts_match_scipy(
    linkage_method, n_features, max_scipy_leaves, monkeypatch
):
    monkeypatch.setattr(hierarchical, "MAX_SCIPY_LEAVES", max_scipy_leaves)
    points = make_normal_points(300, n_features)
    result, merges = (
        run_analysis(create_table(points), replace(MEASUREMENT_SETTINGS, linkage=linkage_method)),
        linkage(points, linkage_method),
    )
    assert result.model.components.merges[:, 2] == pytest.approx(merges[:, 2])
    assert result.fit.final_objective == pytest.approx(merges[-3, 2])
    assert_cuts_match(result, merges)


@pytest.mark.parametrize(
    ("distance", "scipy_metric"), [("manhattan", "cityblock"), ("cosine", "cosine")]
)
@pytest.mark.parametrize("n_features", [3, 6])
def test_non_euclidean_distances_match_scipy(distance, scipy_metric, n_features):
    points = make_normal_points(n_features=n_features)
    result = run_analysis(
        create_table(points), replace(MEASUREMENT_SETTINGS, linkage="average", distance=distance)
    )
    merges = linkage(points, "average", scipy_metric)
    assert result.model.components.merges[:, 2] == pytest.approx(merges[:, 2])
    assert_cuts_match(result, merges)


# Complete linkage is omitted: tied distances make SciPy's cut depend on the row order.
@pytest.mark.parametrize("linkage_method", ["ward", "single", "average", "centroid"])
def test_old_faithful_cuts_match_scipy(published_data_directory, linkage_method):
    result = run_analysis(
        read_table(published_data_directory / "clean" / "old_faithful.csv"),
        replace(MEASUREMENT_SETTINGS, linkage=linkage_method),
    )
    assert_cuts_match(result, linkage(result.dataset.values, linkage_method), max_clusters=8)


@given(st.integers(0, 999), st.sampled_from(get_args(Linkage)), st.sampled_from([2, 5]))
def test_tied_and_duplicate_rows_are_assigned_the_cluster_of_their_leaf(
    seed, linkage_method, n_features
):
    result = run_analysis(
        create_table(make_normal_points(60, n_features, seed).round()),
        replace(MEASUREMENT_SETTINGS, linkage=linkage_method),
    )
    expected_groups = fcluster(result.model.components.merges, 6, "maxclust")
    actual_groups = result.with_candidate(
        cut_tree(result.model, expected_groups.max())
    ).grouping.groups
    assert (
        compute_adjusted_rand_index(actual_groups[result.dataset.training_rows], expected_groups)
        == 1
    )


def test_cut_has_the_requested_group_count_up_to_the_distinct_row_count():
    result = run_analysis(
        create_table(np.repeat(make_normal_points(35), 2, axis=0)), MEASUREMENT_SETTINGS
    )
    for group_count in (1, 2, 30, 35, 50):
        group_sizes = result.with_candidate(cut_tree(result.fit, group_count)).grouping.group_sizes
        assert group_sizes[0] == 0
        assert np.count_nonzero(group_sizes) == len(group_sizes) - 1 == min(group_count, 35)


def test_merge_step_relabels_only_the_smaller_cluster():
    result = run_analysis(create_table(make_normal_points(30)), MEASUREMENT_SETTINGS)
    groups_by_step = [step.model.predict(result.dataset.values).groups for step in result.fit.steps]
    assert [len(set(labels)) for labels in groups_by_step] == list(range(30, 2, -1))
    for previous_groups, next_groups in pairwise(groups_by_step):
        (removed_group,), (retained_group,) = (
            set(previous_groups[previous_groups != next_groups]),
            set(next_groups[previous_groups != next_groups]),
        )
        assert (previous_groups == removed_group).sum() <= (previous_groups == retained_group).sum()


def test_large_table_is_encoded_once_and_assigned_as_it_was_fitted(monkeypatch):
    shares, true_groups = generate_dirichlet_groups((3000, 2000, 1000), precision=150)
    result = run_analysis(create_table(shares), replace(MEASUREMENT_SETTINGS, data_kind="auto"))
    assert (result.grouping.groups == true_groups).all()
    assert "tree-from-sample" in get_diagnostic_codes(result.diagnostics)
    assert len(json.dumps(describe_result(result))) < 3000

    monkeypatch.delattr(LeafSpace, "_encode_uncached")
    nine_group_result = result.with_candidate(cut_tree(result.fit, 9))
    monkeypatch.undo()
    groups = nine_group_result.grouping.groups
    assert (assign_rows(nine_group_result, create_table(shares)).groups == groups).all()
    tree, space = nine_group_result.model.components, nine_group_result.model.space
    distances = cdist(tree.points, space.coordinates.compute_points(shares))
    leaf_groups = groups[distances.argmin(axis=1)]
    assert compute_adjusted_rand_index(leaf_groups, fcluster(tree.merges, 9, "maxclust")) == 1
    assert (groups == leaf_groups[distances.argmin(axis=0)]).mean() > 0.9


def test_classifier_recovers_new_rows_classes_as_well_as_the_nearest_leaf():
    shares, classes = generate_dirichlet_groups((700, 700, 600), 6, precision=12, dominance_ratio=4)
    result = run_analysis(create_table(shares[::2]), Settings(method="tree", group_count=3))
    nearest_leaf_model = cut_tree(result.fit, 3).model
    assert result.model.components.classifier and not nearest_leaf_model.components.classifier
    classifier_score, nearest_leaf_score = (
        compute_adjusted_rand_index(model.predict(shares[1::2]).groups, classes[1::2])
        for model in (result.model, nearest_leaf_model)
    )
    assert 0.3 < nearest_leaf_score < 0.9 and classifier_score > nearest_leaf_score - 0.02
