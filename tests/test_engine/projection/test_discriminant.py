"""The plane that separates the groups best, and the parts that name its axes."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from engine.projection.discriminant import DiscriminantPlane


def create_plane(values, labels, is_measurements=False):
    memberships = np.eye(labels.max() + 1)[labels]
    return DiscriminantPlane.from_groups(values, memberships, is_measurements)


def compute_neighbor_accuracy(points, labels):
    return (labels[KDTree(points).query(points, 2)[1][:, 1]] == labels).mean()


def test_two_groups_lie_along_fishers_axis():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    covariance = 0.5 * np.eye(6) + 0.5
    values = rng.multivariate_normal(np.zeros(6), covariance, 2000)
    values[:, 2] += 3 * labels
    plane = create_plane(values, labels, is_measurements=True)
    fisher_scores = values @ np.linalg.solve(covariance, np.eye(6)[2])
    assert np.corrcoef(plane.project_rows(values)[:, 0], fisher_scores)[0, 1] > 0.998
    assert plane.list_end_parts(0, 1) == [2]


def test_distant_groups_do_not_hide_two_close_ones():
    # The three distant means span Fisher's first two axes, and the close pair is normal to them.
    means = np.array([[0, 0, 0, 0], [0, 0, 8, 0], [60, 0, 4, 0], [0, 60, 4, 0]])
    labels = np.arange(800) % 4
    values = means[labels] + np.random.default_rng(0).normal(size=(800, 4))
    points = create_plane(values, labels, is_measurements=True).project_rows(values)
    assert compute_neighbor_accuracy(points, labels) > 0.98


def test_random_labels_of_a_wide_table_are_not_drawn_apart():
    values, labels = np.random.default_rng(0).dirichlet(np.ones(300), 60), np.arange(60) % 3
    points = create_plane(values, labels).project_rows(values)
    assert compute_neighbor_accuracy(points, labels) < 0.6


@pytest.mark.parametrize("seed", range(5))
def test_each_end_names_parts_that_are_larger_there(seed):
    rng, labels = np.random.default_rng(seed), np.arange(400) % 4
    values = rng.poisson(rng.gamma(1, 8, (4, 15))[labels]).astype(float)
    plane = create_plane(values, labels)
    points, shares = plane.project_rows(values), values / values.sum(axis=1, keepdims=True)
    for axis_index, sign in ((0, -1), (0, 1), (1, -1), (1, 1)):
        is_at_end = sign * points[:, axis_index] > 0
        indices = plane.list_end_parts(axis_index, sign)
        assert indices
        assert (shares[is_at_end].mean(axis=0) > shares[~is_at_end].mean(axis=0))[indices].all()


@pytest.mark.parametrize("is_measurements", [False, True])
@pytest.mark.parametrize("group_count", [1, 2, 4])
def test_collinear_rows_and_missing_values_have_finite_points(group_count, is_measurements):
    values = np.tile([[1.0, 2, 0, 4, 5, 6], [6, 5, 4, 3, 2, 1]], (4, 1))
    for missing_value in (2, np.nan):
        values[0, 1] = missing_value
        plane = create_plane(values, np.arange(8) % group_count, is_measurements)
        assert np.isfinite(plane.project_rows(values)).all()
        assert np.isfinite(plane.correlations).all()
