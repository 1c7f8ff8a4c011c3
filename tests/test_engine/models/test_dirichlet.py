"""The Dirichlet family against scipy.stats and scipy.optimize."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from engine.core.settings import Settings
from engine.models.dirichlet import (
    DirichletMixture,
    compute_expected_log_shares,
    compute_trigamma,
    invert_digamma,
    solve_alpha_newton,
)
from engine.models.em import EMRun, StoppingRule, evaluate_mixture
from engine.models.mixture import normalize_log_joint
from engine.models.zero_model import compute_beta_log_cdf
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.loading import read_table
from engine.preprocessing.share_space import ShareSpace, estimate_rounding_steps
from engine.selection.analysis import run_analysis
from tests.tables import EXAMPLES_DIRECTORY, create_table, generate_dirichlet_groups

CLASSIC_OPTIMUM = {
    0.3511: [2.5401, 6.1118, 1.1972],
    0.3429: [1.0181, 1.9348, 5.2397],
    0.3060: [5.2296, 3.2035, 3.6745],
}


@pytest.mark.parametrize(
    "settings",
    [
        Settings(),
        Settings(group_count=3, init_method="textbook", em_update="textbook"),
        Settings(group_count=3, init_method="textbook"),
        Settings(group_count=3, init_method="kmeans"),
        Settings(group_count=3, init_method="random"),
        Settings(group_count=3, convergence_criterion="parameters"),
    ],
)
def test_classic_example_converges_to_the_reference_optimum(settings):
    result = run_analysis(read_table(EXAMPLES_DIRECTORY / "classic.csv"), settings)
    assert result.model.group_count == 3
    assert result.fit.converged
    assert result.fit.final_objective == pytest.approx(278.908863, abs=1e-6)
    components = sorted(
        result.model.components.describe_components(), key=lambda component: -component["weight"]
    )
    for component, (expected_weight, expected_alpha) in zip(
        components, CLASSIC_OPTIMUM.items(), strict=True
    ):
        assert component["weight"] == pytest.approx(expected_weight, abs=1e-4)
        assert component["alpha"] == pytest.approx(expected_alpha, abs=1e-3)


def test_plain_em_from_the_fixed_initialization_matches_the_reference_trajectory():
    settings = Settings(group_count=3, init_method="textbook", em_update="textbook")
    steps = run_analysis(read_table(EXAMPLES_DIRECTORY / "classic.csv"), settings).fit.steps
    assert steps[0].model.components.alpha == pytest.approx(1 + np.eye(3) / 2)
    assert steps[100].objective == pytest.approx(278.74, abs=0.01)


@pytest.mark.parametrize("part_count", [2, 3, 12])
def test_likelihood_and_responsibilities_match_scipy(part_count):
    values, _ = generate_dirichlet_groups((80, 60), part_count, precision=12, dominance_ratio=3)
    result = run_analysis(create_table(1000 * values), Settings(method="dirichlet", group_count=2))
    numbered_components = sorted(
        zip(
            result.model.component_groups,
            result.model.components.describe_components(),
            strict=True,
        )
    )
    joint_densities = np.array(
        [
            component["weight"] * stats.dirichlet.pdf(values.T, component["alpha"])
            for _, component in numbered_components
        ]
    )
    assert result.fit.final_objective == pytest.approx(
        np.log(joint_densities.sum(axis=0)).sum(), abs=1e-7
    )
    assert result.grouping.assignment.probabilities == pytest.approx(
        (joint_densities / joint_densities.sum(0)).T
    )


@given(st.lists(st.floats(-4, 10), min_size=2, max_size=8), st.floats(-3, 8))
def test_newton_recovers_alpha_from_expected_log_shares_for_any_initial_value(
    log_alpha, log_initial_alpha
):
    alpha = np.exp(log_alpha)
    initial_alpha = np.full_like(alpha, np.exp(log_initial_alpha))
    assert solve_alpha_newton(initial_alpha, compute_expected_log_shares(alpha)) == pytest.approx(
        alpha, rel=1e-4
    )


@given(st.floats(-9, 12))
def test_inverse_digamma_inverts_digamma(log_x):
    x = np.exp([log_x])
    assert invert_digamma(special.digamma(x)) == pytest.approx(x, rel=1e-10)


def test_beta_log_cdf_is_accurate_where_betainc_underflows():
    assert special.betainc(400, 20, 1e-3) == 0
    compute_log_density = stats.beta(400, 20).logpdf
    scaled_integral, _ = integrate.quad(
        lambda x: np.exp(compute_log_density(x) - compute_log_density(1e-3)), 9e-4, 1e-3
    )
    expected = compute_log_density(1e-3) + np.log(scaled_integral)
    assert compute_beta_log_cdf(*np.array([[400.0], [20], [1e-3]]))[0] == pytest.approx(
        expected, abs=0.01
    )


def make_dataset_with_unobserved_values(seed, row_count=120):
    """Return integer percentages with rounded zeros, structural zeros and missing values."""
    rng = np.random.default_rng(seed)
    values, _ = generate_dirichlet_groups(
        (row_count // 2, row_count // 2), 4, precision=7, seed=seed
    )
    values[:, 3] *= rng.random(row_count) > 0.3
    values = np.round(100 * values / values.sum(axis=1, keepdims=True))
    values[rng.random(row_count) < 0.15, 1] = np.nan
    return prepare_dataset(create_table(values), Settings())


def compute_reference_log_likelihood(values, space, weights, alphas, absence_probabilities):
    """Return the log-likelihood of `values`, computed row by row from the model's definition."""
    rho, detection_limits = np.zeros(values.shape[1]), np.zeros(values.shape[1])
    rho[space.zero_parts], detection_limits[space.zero_parts] = (
        absence_probabilities,
        space.detection_limits,
    )
    log_likelihood = 0
    for row in values:
        is_positive = row > 0
        lower_bounds, upper_bounds = row[is_positive] - 0.5, row[is_positive] + 0.5
        expected_log_shares = (
            upper_bounds * np.log(upper_bounds)
            - lower_bounds * np.log(lower_bounds)
            - 1
            - np.log(row[is_positive].sum())
        )
        log_joint = np.log(weights) + np.log(1 - rho[is_positive]).sum()
        if is_positive.sum() > 1:
            observed_alphas = alphas[:, is_positive]
            log_joint += (
                special.gammaln(observed_alphas.sum(1))
                - special.gammaln(observed_alphas).sum(1)
                + (observed_alphas - 1) @ expected_log_shares
            )
        for part_index in np.flatnonzero(row == 0):
            remainder_alphas = np.delete((1 - rho) * alphas, part_index, axis=1).sum(axis=1)
            log_joint += np.log(
                rho[part_index]
                + (1 - rho[part_index])
                * special.betainc(
                    alphas[:, part_index], remainder_alphas, detection_limits[part_index]
                )
            )
        log_likelihood += np.logaddexp.reduce(log_joint)
    return log_likelihood


def test_em_optimum_matches_scipy_minimize_with_zeros_missing_values_and_rounding():
    dataset = make_dataset_with_unobserved_values(0, row_count=60)
    space, values = dataset.share_space, dataset.values
    initial_mixture = replace(
        DirichletMixture.create_template(space, values).replicate_component(2),
        alpha=1 + 4 * np.eye(2, 4),
    )
    em_run = EMRun.from_stack(initial_mixture.to_stack(), space.encode(values, 16))
    *_, final_iterate = em_run.iterate_em(StoppingRule(1e-12, 2000))
    fitted_mixture = final_iterate.mixture[0]

    def compute_loss(parameter_vector):
        weights, alphas = (
            special.expit([parameter_vector[0], -parameter_vector[0]]),
            np.exp(parameter_vector[1:9]).reshape(2, 4),
        )
        return -compute_reference_log_likelihood(
            values, space, weights, alphas, special.expit(parameter_vector[9:])
        )

    parameter_vector = np.r_[
        special.logit(fitted_mixture.weights[0]),
        np.log(fitted_mixture.alpha).ravel(),
        special.logit(fitted_mixture.absence_probabilities),
    ]
    assert em_run.converged
    assert final_iterate.log_likelihood[0] == pytest.approx(
        -compute_loss(parameter_vector), abs=1e-6
    )
    assert (
        compute_loss(parameter_vector)
        - optimize.minimize(compute_loss, parameter_vector, options={"maxiter": 5}).fun
        < 1e-4
    )


@given(st.integers(0, 1000), st.booleans())
def test_objective_never_decreases_with_zeros_and_missing_values(seed, use_plain_em):
    dataset = make_dataset_with_unobserved_values(seed)
    template = DirichletMixture.create_template(dataset.share_space, dataset.values)
    initial_stack = template.create_fixed_initialization(3, np.random.default_rng(seed)).to_stack()
    em_run = EMRun.from_stack(initial_stack, dataset.share_space.encode(dataset.values))
    iterates = [em_run.iterate, *em_run.iterate_em(StoppingRule(0, 15, use_plain_em))]
    assert np.diff([iterate.objective[0] for iterate in iterates]).min() > -1e-9 * len(
        dataset.values
    )


def test_em_iteration_is_invariant_to_block_size_and_stacking():
    dataset = make_dataset_with_unobserved_values(1)
    template = DirichletMixture.create_template(dataset.share_space, dataset.values)
    initial_mixture = template.create_fixed_initialization(2, np.random.default_rng(0))
    single_block_iterate = evaluate_mixture(
        initial_mixture.to_stack(), dataset.share_space.encode(dataset.values)
    )
    multi_block_iterate = evaluate_mixture(
        initial_mixture.to_stack(3), dataset.share_space.encode(dataset.values, 7)
    )
    assert multi_block_iterate.objective == pytest.approx(
        single_block_iterate.objective[0], rel=1e-12
    )
    updated_mixture = multi_block_iterate.mixture.run_m_step(multi_block_iterate.statistics)[2]
    assert updated_mixture.alpha == pytest.approx(
        single_block_iterate.mixture.run_m_step(single_block_iterate.statistics).alpha[0], rel=1e-9
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 5e-7)])
@given(seed=st.integers(0, 1000), scale=st.sampled_from([0.1, 10, 1e3, 1e60]))
def test_normalization_matches_scipy_in_either_precision(dtype, tolerance, seed, scale):
    log_joint = scale * np.random.default_rng(seed).normal(size=(2, 4, 50))
    expected_densities = special.logsumexp(log_joint, axis=1)
    expected_responsibilities = special.softmax(log_joint, axis=1)
    log_densities = normalize_log_joint(log_joint, dtype)
    assert log_densities == pytest.approx(expected_densities, abs=tolerance, rel=1e-15)
    assert log_joint == pytest.approx(expected_responsibilities, abs=tolerance)


def test_single_precision_reaches_the_optimum_of_double_precision():
    values = generate_dirichlet_groups([2000, 1200, 800], 6, 12, 3)[0]
    settings = Settings(method="dirichlet", group_count=3)
    actual = run_analysis(create_table(values), settings)
    expected = run_analysis(create_table(values), replace(settings, tolerance=1e-12))
    assert actual.fit.final_objective == pytest.approx(expected.fit.final_objective, abs=0.01)
    assert actual.grouping.assignment.probabilities == pytest.approx(
        expected.grouping.assignment.probabilities, abs=0.005
    )


def test_rounding_to_zero_does_not_bias_the_small_parts():
    alpha = np.array([6, 4, 2, 0.5, 0.3])
    values = np.round(100 * np.random.default_rng(0).dirichlet(alpha, 6000))
    result = run_analysis(create_table(values), Settings(group_count=1))
    assert (values == 0).mean() > 0.1
    assert result.model.components.alpha[0] == pytest.approx(alpha, rel=0.15)


@pytest.mark.parametrize("unit_scale", [1, 0.01, 10])
@pytest.mark.parametrize("rounding_step", [5, 1, 0.1, 0.01])
def test_rounding_step_is_estimated_in_any_unit(rounding_step, unit_scale):
    values = (
        np.round(100 * generate_dirichlet_groups()[0] / rounding_step) * rounding_step * unit_scale
    )
    assert estimate_rounding_steps(values, 100 * unit_scale) == pytest.approx(
        rounding_step * unit_scale
    )


def test_unrounded_values_have_no_rounding_step():
    assert not estimate_rounding_steps(generate_dirichlet_groups()[0], 1).any()


def test_detection_limit_is_the_specified_limit_else_half_a_step_else_the_minimum_share():
    values = np.column_stack([np.arange(12), np.arange(12), np.r_[0, 20:31], np.zeros(12)]) * 1.0
    values[:, 3] = 100 - values.sum(axis=1)
    detection_limits = np.array([0.2, np.nan, np.nan, np.nan])
    space = ShareSpace.from_values(values, detection_limits, 100, np.arange(12), np.arange(3))
    assert space.detection_limits == pytest.approx([0.002, 0.005, 0.2])


@given(st.floats(-16, 20))
def test_trigamma_matches_scipy(log_x):
    x = np.exp([log_x])
    assert compute_trigamma(x) == pytest.approx(special.polygamma(1, x), rel=1e-9)
