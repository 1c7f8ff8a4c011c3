"""Marginalization under a Gaussian, against the conditional distribution of each row."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from engine.models.coordinates import MeasurementCoordinates
from engine.models.gaussian import GaussianMixture


def compute_conditional_moments(row, mean, covariance):
    """Return the log density of the observed values of `row`, E[x] and E[x xᵀ]."""
    is_observed = ~np.isnan(row)
    observed_covariance = covariance[np.ix_(is_observed, is_observed)]
    gain = np.linalg.solve(observed_covariance, covariance[is_observed]).T
    expected = mean + gain @ (row - mean)[is_observed]
    second_moments = np.outer(expected, expected) + covariance - gain @ covariance[is_observed]
    marginal = stats.multivariate_normal(mean[is_observed], observed_covariance)
    return marginal.logpdf(row[is_observed]), expected, second_moments


@given(st.integers(0, 1000), st.integers(2, 6), st.floats(0.1, 0.7), st.booleans(), st.booleans())
def test_e_step_matches_each_conditional(seed, feature_count, missing_rate, is_shared, is_sorted):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(20, feature_count))
    is_missing = rng.random(values.shape) < missing_rate
    is_missing[np.arange(20), rng.integers(feature_count, size=20)] = False
    values[is_missing] = np.nan
    space = MeasurementCoordinates(np.zeros(feature_count), np.eye(feature_count))
    block = space.encode(values)[0] if is_sorted else space._encode_block(np.arange(20), values.T)
    factors = rng.normal(size=(1 if is_shared else 2, feature_count, feature_count))
    mixture = replace(
        GaussianMixture.create_template(np.nan_to_num(values), "full").replicate_component(2),
        means=rng.normal(size=(2, feature_count)),
        covariances=(factors @ factors.mT + np.eye(feature_count)).repeat(1 + is_shared, axis=0),
    )
    responsibilities = rng.random((2, 20))

    log_joint, compute_statistics = mixture.run_e_step(block)
    feature_sums = compute_statistics(responsibilities)[0]

    for index, parameters in enumerate(zip(mixture.means, mixture.covariances, strict=True)):
        moments = [compute_conditional_moments(x, *parameters) for x in values[block.row_indices]]
        log_densities, means, products = map(np.array, zip(*moments, strict=True))
        features = np.c_[np.ones(20), means, products[:, *np.triu_indices(feature_count)]]
        assert_allclose(log_joint[index], np.log(0.5) + log_densities)
        assert_allclose(feature_sums[index], responsibilities[index] @ features, atol=1e-9)
