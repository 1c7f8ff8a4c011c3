"""The tutorial's computations against scipy.stats and scikit-learn."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from engine.tutorial import variance_limits
from engine.tutorial.em_step_state import EMStepState
from engine.tutorial.likelihood import compute_bernoulli_likelihood, compute_poisson_pmf
from engine.tutorial.practice import PracticeFit
from engine.tutorial.toy_data import (
    PLANE_DOMAIN,
    SIMPLEX_DOMAIN,
    make_dirichlet_dataset,
    make_gaussian_dataset,
)

INITIAL_MEANS = np.array([[-2.0, -1], [0, 2], [1, 0]])


def test_bernoulli_likelihood_and_poisson_pmf_match_scipy():
    outcomes, counts = np.array([1, 0, 1, 1, 0]), np.array([0, 3, 7])
    assert compute_bernoulli_likelihood(3, 5, 0.3) == pytest.approx(
        stats.bernoulli.pmf(outcomes, 0.3).prod()
    )
    assert compute_poisson_pmf(counts, 2.5) == pytest.approx(stats.poisson.pmf(counts, 2.5))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_e_step_and_m_step_match_one_scikit_learn_iteration():
    toy_dataset = make_gaussian_dataset()
    initial_mixture = toy_dataset.create_initial_mixture(INITIAL_MEANS)
    actual_mixture = (
        EMStepState(toy_dataset.block, initial_mixture).run_next_step().run_next_step().mixture
    )
    initial_parameters = {
        "weights_init": initial_mixture.weights,
        "precisions_init": np.linalg.inv(initial_mixture.covariances),
    }
    reference_model = GaussianMixture(
        3, max_iter=1, means_init=INITIAL_MEANS, **initial_parameters
    ).fit(toy_dataset.values)
    assert actual_mixture.means == pytest.approx(reference_model.means_)
    assert actual_mixture.covariances == pytest.approx(reference_model.covariances_, abs=1e-3)


def test_bayes_terms_match_scipy_densities():
    toy_dataset = make_dirichlet_dataset()
    e_step_state = EMStepState(
        toy_dataset.block, toy_dataset.create_initial_mixture(toy_dataset.points[:3])
    ).run_next_step()
    densities = [
        stats.dirichlet.pdf(toy_dataset.values[7], alpha) for alpha in e_step_state.mixture.alpha
    ]
    assert e_step_state.compute_bayes_terms(7).densities == pytest.approx(densities)
    assert e_step_state.compute_bayes_terms(7).responsibilities == pytest.approx(
        e_step_state.responsibilities[:, 7]
    )


@given(
    st.sampled_from([make_gaussian_dataset, make_dirichlet_dataset]),
    st.lists(st.floats(0, 1), min_size=6, max_size=6),
)
def test_lower_bound_is_monotonic_and_equals_the_log_likelihood_after_each_e_step(
    make_dataset, relative_positions
):
    toy_dataset = make_dataset()
    initial_centers = toy_dataset.points.min(axis=0) + np.reshape(
        relative_positions, (3, 2)
    ) * np.ptp(toy_dataset.points, axis=0)
    states = [EMStepState(toy_dataset.block, toy_dataset.create_initial_mixture(initial_centers))]
    for _ in range(8):
        states.append(states[-1].run_next_step())
    for previous_state, next_state in pairwise(states):
        log_likelihood, lower_bound = next_state.scores
        # The M-step includes the prior, so lower_bound may decrease by up to 0.01.
        assert previous_state.scores[1] - 0.01 <= lower_bound <= log_likelihood + 1e-9
        assert next_state.step == "M" or lower_bound == pytest.approx(log_likelihood)
    log_likelihoods, lower_bounds = states[1].compute_line_scores(np.array([0, 0.8, 1, 1.2])).T
    assert log_likelihoods[0] == pytest.approx(lower_bounds[0])
    assert lower_bounds[2] == pytest.approx(states[2].scores[1])
    assert lower_bounds[2] >= lower_bounds.max() - 0.01


def test_small_variance_limit_matches_scikit_learn_kmeans():
    toy_dataset = make_gaussian_dataset()
    expected_centers = (
        KMeans(3, init=INITIAL_MEANS, n_init=1, tol=0).fit(toy_dataset.values).cluster_centers_
    )
    assert variance_limits.fit_kmeans(toy_dataset, INITIAL_MEANS).points == pytest.approx(
        expected_centers
    )
    assert variance_limits.fit_fixed_variance(
        toy_dataset, INITIAL_MEANS, 1e-4
    ).means == pytest.approx(expected_centers)


@pytest.mark.parametrize(
    ("domain", "true_parameters"),
    [
        (PLANE_DOMAIN, [[1, 10, 0, 1], [3, 14, 0, 0.5], [2, 10, 5, 1]]),
        (SIMPLEX_DOMAIN, [[1, 2, 9, 4], [3, 12, 3, 3], [2, 3, 4, 14]]),
    ],
)
def test_practice_estimates_match_the_true_parameters_for_unsorted_group_sizes(
    domain, true_parameters
):
    practice_fit = PracticeFit.from_parameters(
        domain, np.array(true_parameters, float), 6000, 0, lambda: None
    )
    assert practice_fit.estimated_parameters == pytest.approx(
        np.array(true_parameters), rel=0.1, abs=0.1
    )
    assert practice_fit.accuracy > 0.9
