"""The Box–Cox space and the tied Gaussian mixture, against scikit-learn and scipy.stats."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from engine.clustering.box_cox_sample import GEOMETRIES
from engine.models.box_cox import BoxCoxCoordinates, ShareImputer, compute_principal_axes
from engine.models.coordinates import MeasurementCoordinates
from engine.models.em import EMRun, StoppingRule, fit_mixture
from engine.models.tied_gaussian import TiedGaussianMixture
from tests.shapes import add_missing_values, generate_shaped_groups


def create_space(values, exponent, is_standardized):
    imputer = ShareImputer.from_values(values)
    return BoxCoxCoordinates.from_shares(
        imputer.compute_shares(values.T), imputer, exponent, is_standardized
    )


def create_start(seed, row_count=300):
    """Return a mixture for three overlapping clusters, and their block of points."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=row_count)
    points = (2.5 * np.eye(3)[labels] + rng.normal(size=(row_count, 3))) @ rng.normal(size=(3, 3))
    [block] = MeasurementCoordinates(points.mean(axis=0), np.eye(3)).encode(points)
    return TiedGaussianMixture.from_labels(block, np.eye(3)[labels].T), block


@pytest.mark.parametrize(("exponent", "is_standardized"), GEOMETRIES)
def test_points_are_the_principal_components_of_the_transformed_shares(exponent, is_standardized):
    values = generate_shaped_groups("skewed", (60, 40), 6)[0]
    features = special.boxcox(values / 100, exponent) * (exponent or 1)
    features -= 0 if exponent else features.mean(axis=1, keepdims=True)
    expected = PCA(5).fit_transform(stats.zscore(features) if is_standardized else features)
    actual = create_space(values, exponent, is_standardized).compute_points(values)
    assert np.abs(actual) == pytest.approx(np.abs(expected), abs=1e-8)


@pytest.mark.parametrize(("exponent", "is_standardized"), GEOMETRIES)
def test_decoding_recovers_the_shares(exponent, is_standardized):
    values = generate_shaped_groups("normal", (60, 40), 4)[0]
    space = create_space(values, exponent, is_standardized)
    assert space.decode(space.compute_points(values)) == pytest.approx(values / 100, abs=0.03)


def test_randomized_axes_match_the_exact_ones():
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(300, 200)) * 0.9 ** np.arange(200)
    offsets -= offsets.mean(axis=0)
    axes, deviations = compute_principal_axes(offsets, 20)
    expected = PCA(20, svd_solver="full").fit(offsets)
    assert np.abs(np.vecdot(axes, expected.components_)) == pytest.approx(1, abs=1e-4)
    assert deviations * np.sqrt(300) == pytest.approx(expected.singular_values_)


def test_imputation_beats_the_column_means_and_keeps_the_observed_ratios():
    complete = generate_shaped_groups("normal", (150, 100, 80), 8)[0] / 100
    values = add_missing_values(complete, 0.1)
    is_missing = np.isnan(values)
    shares = ShareImputer.from_values(values).compute_shares(values.T).T
    mean_error = np.abs(complete - complete.mean(axis=0))[is_missing].mean()
    assert np.abs(shares - complete)[is_missing].mean() < 0.6 * mean_error
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.nanstd(shares / values, axis=1) == pytest.approx(0, abs=1e-9)


def test_density_matches_scipy():
    mixture, block = create_start(0)
    expected = [
        np.log(weight) + stats.multivariate_normal(mean, mixture.covariance).logpdf(block.points.T)
        for weight, mean in zip(mixture.weights, mixture.means, strict=True)
    ]
    assert mixture.run_e_step(block)[0] == pytest.approx(np.array(expected))


def test_em_reaches_the_optimum_of_scikit_learn():
    start, block = create_start(1, row_count=3000)
    actual = fit_mixture(start, [block], StoppingRule(1e-12, 500))
    expected = GaussianMixture(
        3, covariance_type="tied", tol=1e-12, max_iter=5000, means_init=start.means
    )
    expected.fit(block.points.T)
    assert actual.means == pytest.approx(expected.means_, abs=5e-3)
    assert actual.covariance == pytest.approx(expected.covariances_, rel=3e-3)


@given(st.integers(0, 999), st.booleans())
def test_objective_never_decreases(seed, has_noise_component):
    start, block = create_start(seed, row_count=60)
    if has_noise_component:
        start = replace(
            start.with_noise_component(0.1), noise_log_density=float(start.max_log_density) - 5
        )
    run = EMRun.from_stack(start.to_stack(), [block])
    iterates = [run.iterate, *run.iterate_em(StoppingRule(0, 10, use_plain_em=True))]
    assert np.diff([iterate.objective[0] for iterate in iterates]).min() > -1e-8


def test_temperature_divides_the_log_odds_and_keeps_the_outlier_scores():
    mixture, block = create_start(2)
    probabilities, scores = mixture.compute_responsibilities(block)
    tempered, tempered_scores = replace(mixture, temperature=4).compute_responsibilities(block)
    assert tempered == pytest.approx(special.softmax(np.log(probabilities) / 4, axis=0))
    assert tempered_scores == pytest.approx(scores)
