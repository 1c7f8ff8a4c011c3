"""Zeros and missing values in the log-ratios of the distance methods and the Gaussian mixture."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from engine.core.settings import Settings
from engine.models.coordinates import fit_coordinates
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups


def generate_sparse_counts(seed):
    """Return 3 groups that differ in 15 common parts, beside 60 rare parts that are mostly 0."""
    rng = np.random.default_rng(seed)
    groups = np.arange(3).repeat(40)
    common_alpha = np.where(np.arange(15) // 5 == groups[:, None], 6, 0.1)
    amounts = rng.gamma(np.c_[common_alpha, np.full((120, 60), 0.01)])
    return rng.multinomial(500, amounts / amounts.sum(axis=1, keepdims=True)) * 1.0, groups


def compute_points(values):
    settings = Settings(missing_values="unknown")
    dataset = prepare_dataset(create_table(values), settings)
    return fit_coordinates(dataset, settings).compute_points(dataset.values)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "tree", "gaussian"])
def test_rare_parts_do_not_hide_the_groups_of_sparse_counts(method, seed):
    counts, expected = generate_sparse_counts(seed)
    group_count = 3 if method == "gaussian" else None
    result = run_analysis(create_table(counts), Settings(method=method, group_count=group_count))
    assert adjusted_rand_score(expected, result.grouping.groups) > 0.95


def test_zero_stands_at_the_least_share_divided_by_e():
    shares = generate_dirichlet_groups()[0]
    shares[::4, 1] = 0
    shares /= shares.sum(axis=1, keepdims=True)
    log_shares = np.log(np.where(shares == 0, shares[shares[:, 1] > 0, 1].min() / np.e, shares))
    expected = pdist(log_shares - log_shares.mean(axis=1, keepdims=True))
    np.testing.assert_allclose(pdist(compute_points(shares)), expected)


def test_typical_row_with_a_missing_major_part_stays_near_the_center_despite_zeros():
    shares = np.random.default_rng(0).dirichlet([300, 100, 50, 50], 200)
    shares[0], shares[1, 3] = [np.nan, 0.2, 0.1, 0.1], 0
    points = compute_points(shares)
    assert np.linalg.norm(points[0] - np.median(points, axis=0)) < 0.03
