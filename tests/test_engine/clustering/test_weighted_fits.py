"""Sample weights in the fit of every method, and in the selection of a model."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from scipy.stats import dirichlet
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from engine.clustering.weighted_linkage import SIZE_DEPENDENT_LINKAGES, iterate_weighted_merges
from engine.core.blocks import attach_weights
from engine.core.settings import Settings
from engine.models.em import evaluate_mixture
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import run_analysis
from engine.selection.goodness_of_fit import check_result
from tests.tables import (
    create_table,
    create_weighted_table,
    generate_dirichlet_groups,
    get_diagnostic_codes,
)
from tests.test_engine.analyses import get_cached_analysis

METHOD_NAMES = ("auto", "dirichlet", "counts", "gaussian", "boxcox", "kmeans", "kmedoids", "tree")


def generate_weighted_counts(seed=0):
    """Return counts in three groups, and integer weights that depend on the first part."""
    shares, _groups = generate_dirichlet_groups((60, 50, 40), part_count=4, seed=seed)
    rng = np.random.default_rng(seed)
    counts = np.rint(shares * rng.integers(2000, 4000, (len(shares), 1))) + 1
    return counts, rng.integers(1, 4, len(shares)) + 4 * (shares[:, 0] < 0.12)


def get_sorted_centers(result):
    centers = result.model.compute_centers()
    return centers[np.argsort(centers[:, 0])]


@pytest.mark.parametrize("method", METHOD_NAMES)
def test_scale_of_weights_is_irrelevant_and_equal_weights_are_unweighted(method):
    (counts, weights), settings = generate_weighted_counts(), Settings(method=method, group_count=3)

    def fit_centers(table):
        return get_sorted_centers(run_analysis(table, settings))

    unweighted = fit_centers(create_table(counts))
    weighted = fit_centers(create_weighted_table(counts, weights))
    assert (fit_centers(create_weighted_table(counts, np.full(150, 7.3))) == unweighted).all()
    assert np.abs(weighted - unweighted).max() > 1e-3
    scaled = fit_centers(create_weighted_table(counts, weights * 1e9))
    np.testing.assert_allclose(scaled, weighted, atol=1e-5)


@pytest.mark.parametrize("method", METHOD_NAMES[1:])
def test_integer_weights_equal_replicated_rows(method):
    (counts, weights), settings = generate_weighted_counts(), Settings(method=method, group_count=3)
    if method == "gaussian":
        settings = Settings(method=method, group_count=3, covariance="diagonal")
    weighted = run_analysis(create_weighted_table(counts, weights), settings)
    replicated = run_analysis(create_table(np.repeat(counts, weights, axis=0)), settings)
    # The priors and the Box–Cox geometry depend on the number of rows.
    tolerance = {"counts": 3e-3, "boxcox": 1e-2}.get(method, 1e-5)
    centers = get_sorted_centers(weighted)
    np.testing.assert_allclose(centers, get_sorted_centers(replicated), atol=tolerance)
    groups = np.repeat(weighted.grouping.groups, weights)
    assert (groups == replicated.grouping.groups).all()
    np.testing.assert_allclose(weighted.grouping.means, replicated.grouping.means)
    np.testing.assert_allclose(weighted.grouping.group_shares, replicated.grouping.group_shares)


@pytest.mark.parametrize("kind", ["dirichlet", "correlated", "counts", "gaussian", "measurements"])
def test_weighted_em_step_equals_replicated_rows_with_zeros_and_missing_values(kind):
    result = get_cached_analysis(kind)
    model, values = result.model, result.dataset.values
    weights = np.random.default_rng(0).integers(1, 5, len(values))
    stack = model.components.to_stack(2)
    weighted = evaluate_mixture(stack, attach_weights(model.encode(values), weights * 1.0))
    replicated = evaluate_mixture(stack, model.encode(np.repeat(values, weights, axis=0)))
    np.testing.assert_allclose(weighted.objective, replicated.objective)
    np.testing.assert_allclose(weighted.em_step, replicated.em_step, atol=1e-7)


def test_dirichlet_maximizes_weighted_likelihood_and_bic_uses_effective_size():
    shares, _groups = generate_dirichlet_groups((200,), part_count=3)
    weights = shares[:, 1] * 1e6
    settings = Settings(method="dirichlet", group_count=1)
    result = run_analysis(create_weighted_table(shares, weights), settings)
    optimum = minimize(
        lambda log_alpha: -np.average(dirichlet.logpdf(shares.T, np.exp(log_alpha)), 0, weights),
        np.ones(3),
        tol=1e-9,
    )
    np.testing.assert_allclose(result.model.components.alpha[0], np.exp(optimum.x), rtol=1e-3)
    size = weights.sum() ** 2 / (weights**2).sum()
    assert result.fit.score == pytest.approx(2 * size * optimum.fun + 3 * np.log(size), abs=0.01)


@pytest.mark.parametrize("algorithm", ["auto", "bounds", "online"])
def test_kmeans_matches_scikit_learn(algorithm):
    counts, weights = generate_weighted_counts()
    shares, weights = counts / counts.sum(axis=1, keepdims=True), weights / weights.mean()
    settings = Settings(method="kmeans", group_count=3, distance="euclidean", algorithm=algorithm)
    result = run_analysis(create_weighted_table(shares, weights), settings)
    expected = KMeans(3, n_init=5, random_state=0).fit(shares, sample_weight=weights)
    assert result.fit.final_objective == pytest.approx(expected.inertia_, rel=1e-3)
    assert adjusted_rand_score(result.grouping.groups, expected.labels_) == 1


def test_medoid_minimizes_weighted_distances():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(80, 2))
    weights = np.exp(values[:, 0])
    settings = Settings(
        method="kmedoids", group_count=1, data_kind="measurements", standardize=False
    )
    medoids = run_analysis(create_weighted_table(values, weights), settings).model.components
    assert medoids.row_indices[0] == (squareform(pdist(values)) @ weights).argmin()


@pytest.mark.parametrize("method", SIZE_DEPENDENT_LINKAGES)
@pytest.mark.parametrize("seed", range(4))
def test_weighted_linkage_matches_scipy_on_replicated_points(method, seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(2 + 20 * seed, 3)), rng.integers(1, 6, 2 + 20 * seed)
    merges = np.array([*iterate_weighted_merges(pdist(points), weights * 1.0, method)])
    expected = linkage(np.repeat(points, weights, axis=0), method)[1 - len(points) :]
    np.testing.assert_allclose(merges[:, 2], expected[:, 2])
    unit_merges = np.array([*iterate_weighted_merges(pdist(points), np.ones(len(points)), method)])
    np.testing.assert_allclose(unit_merges, linkage(points, method))


@pytest.mark.parametrize("method", ["auto", "dirichlet", "gaussian", "boxcox"])
@pytest.mark.parametrize("group_sizes", [(400,), (250, 150)])
def test_uneven_weights_do_not_invent_groups(method, group_sizes):
    shares, _groups = generate_dirichlet_groups(group_sizes, part_count=4)
    weights = 1e6 * np.random.default_rng(1).lognormal(0, 1, 400)
    result = run_analysis(create_weighted_table(shares, weights), Settings(method=method))
    assert result.model.group_count == len(group_sizes)


@pytest.mark.parametrize("method", [name for name in METHOD_NAMES if name != "counts"])
def test_row_with_huge_weight_is_not_a_group(method):
    shares, true_groups = generate_dirichlet_groups((100, 60), part_count=4)
    weights = np.where(np.arange(160) == np.flatnonzero(true_groups == 2)[0], 1e6, 1)
    result = run_analysis(create_weighted_table(shares, weights), Settings(method=method))
    assert (result.grouping.groups == 3 - true_groups).all()
    assert result.grouping.group_shares[1] == pytest.approx(
        weights[true_groups == 2].sum() / weights.sum()
    )
    assert "weights-capped" in get_diagnostic_codes(result.diagnostics)


def test_equal_rows_with_different_weights_keep_their_total_weight():
    shares, _groups = generate_dirichlet_groups((50,))
    values, weights = np.vstack([shares, shares[:1]]), 1 + np.arange(51) / 50
    dataset = prepare_dataset(create_weighted_table(values, weights), Settings())
    assert len(dataset.training_rows) == 51
    weights[-1] = weights[0]
    dataset = prepare_dataset(create_weighted_table(values, weights), Settings())
    assert len(dataset.training_rows) == 50


def test_goodness_of_fit_compares_the_model_with_the_weighted_population():
    shares, true_groups = generate_dirichlet_groups((1200, 200), part_count=4)
    weights, settings = (
        np.where(true_groups == 2, 30, 1),
        Settings(method="dirichlet", group_count=2),
    )
    assert check_result(run_analysis(create_weighted_table(shares, weights), settings)).has_passed
    shares[:, 2] = shares[:, 3] * np.random.default_rng(0).uniform(0.95, 1.05, 1400)
    result = run_analysis(create_weighted_table(shares, weights), settings)
    assert not check_result(result).has_passed
