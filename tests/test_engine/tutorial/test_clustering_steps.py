"""The k-means and merge steps of the tutorial against scikit-learn and scipy."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score, pairwise_distances_argmin

from engine.clustering.methods.hierarchical import LINKAGE_NAMES
from engine.tutorial import kmeans_steps, merge_steps
from engine.tutorial.merge_steps import CHAIN_POINTS
from engine.tutorial.toy_data import make_uneven_dataset

RANDOM_POINTS = np.random.default_rng(0).normal(size=(14, 2))


@pytest.mark.parametrize("seed", range(6))
def test_each_kmeans_iteration_matches_scikit_learn(seed):
    toy_dataset = make_uneven_dataset()
    values = toy_dataset.values
    centers = np.random.default_rng(seed).choice(values, 3, replace=False)
    steps = kmeans_steps.run_kmeans(toy_dataset, centers)
    for iteration, (update, assignment) in enumerate(zip(steps[1::2], steps[2::2], strict=True), 1):
        expected = KMeans(3, init=centers, n_init=1, max_iter=iteration, tol=0).fit(values)
        assert update.centers == pytest.approx(expected.cluster_centers_)
        assert assignment.distortion == pytest.approx(expected.inertia_)
        assert (kmeans_steps.compute_labels(toy_dataset, assignment) == expected.labels_).all()
    for assignment, update in zip(steps[::2], steps[1::2], strict=False):
        labels = pairwise_distances_argmin(values, assignment.centers)
        assert (kmeans_steps.compute_labels(toy_dataset, update) == labels).all()
        assert update.distortion == pytest.approx(np.square(values - update.centers[labels]).sum())
    assert all(after.distortion <= before.distortion + 1e-9 for before, after in pairwise(steps))
    assert steps[-1].converged


def test_reference_distortion_is_the_best_of_many_scikit_learn_starts():
    toy_dataset = make_uneven_dataset()
    expected = KMeans(3, n_init=20, random_state=0, tol=0).fit(toy_dataset.values).inertia_
    assert kmeans_steps.compute_reference_distortion(toy_dataset) == pytest.approx(expected)


@pytest.mark.parametrize("linkage", ["single", "complete", "average", "ward"])
def test_each_cut_matches_scikit_learn(linkage):
    for merge_count in range(len(CHAIN_POINTS)):
        tree = merge_steps.build_tree(CHAIN_POINTS, linkage, merge_count)
        estimator = AgglomerativeClustering(len(CHAIN_POINTS) - merge_count, linkage=linkage)
        assert adjusted_rand_score(estimator.fit_predict(CHAIN_POINTS), tree.labels) == 1


@pytest.mark.parametrize("points", [CHAIN_POINTS, RANDOM_POINTS], ids=["chain", "random"])
@pytest.mark.parametrize("linkage", LINKAGE_NAMES)
def test_merged_rows_and_segment_lengths_match_the_scipy_tree(points, linkage):
    _root, nodes = hierarchy.to_tree(hierarchy.linkage(points, linkage), rd=True)
    for merge_count, node in enumerate(nodes[len(points) :], 1):
        tree = merge_steps.build_tree(points, linkage, merge_count)
        expected_rows = sorted(sorted(child.pre_order()) for child in (node.left, node.right))
        assert sorted(rows.tolist() for rows in merge_steps.find_merged_rows(tree)) == expected_rows
        segments = merge_steps.compute_linkage_segments(tree, linkage)
        distance = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1).mean()
        if linkage == "ward":
            distance *= np.sqrt(2 * node.left.count * node.right.count / node.count)
        assert distance == pytest.approx(node.dist)
        assert tree.height == pytest.approx(node.dist)


@pytest.mark.parametrize("linkage", LINKAGE_NAMES)
def test_merge_heights_of_the_chain_strictly_increase(linkage):
    assert (np.diff(merge_steps.build_tree(CHAIN_POINTS, linkage, 0).merges[:, 2]) > 0.01).all()
