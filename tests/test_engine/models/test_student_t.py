"""The Student's t mixture on censored log-ratios, against independent reference values."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import special, stats

from engine.clustering.methods.gaussian import create_student_t_setup
from engine.core.settings import Settings
from engine.models.coordinates import MeasurementCoordinates
from engine.models.dirichlet import DirichletMixture
from engine.models.em import EMRun, StoppingRule, evaluate_mixture, fit_mixture
from engine.models.evidence import _compute_wishart_evidence
from engine.models.gaussian import GaussianMixture
from engine.preprocessing.dataset import prepare_dataset
from tests.shapes import shaped, with_absent_part, with_blanks
from tests.tables import table_of


def create_setup(values):
    dataset = prepare_dataset(table_of(values), Settings())
    template = DirichletMixture.create_template(dataset.share_space, values)
    return create_student_t_setup(
        dataset, fit_mixture(template, dataset.share_space.encode(values), StoppingRule(1e-6, 30))
    )


def test_density_matches_the_student_t_marginal_of_the_observed_values():
    rng = np.random.default_rng(0)
    values, scale_matrix = rng.normal(size=(12, 3)), np.cov(rng.normal(size=(3, 9)))
    values[::3, 0] = values[::4, 2] = np.nan
    mixture = replace(
        GaussianMixture.create_template(np.eye(3), "full"),
        covariances=scale_matrix[None],
        degrees_of_freedom=6.0,
    )
    [block] = MeasurementCoordinates(np.zeros(3), np.eye(3)).encode(values)
    expected = [
        stats.multivariate_t(
            mixture.means[0, is_observed], scale_matrix[is_observed][:, is_observed], df=6
        ).logpdf(row[is_observed])
        for row in values[block.row_indices]
        for is_observed in [~np.isnan(row)]
    ]
    assert mixture.run_e_step(block)[0][0] == pytest.approx(expected)


@pytest.mark.parametrize("template_index", [0, 1])
def test_objective_never_decreases_with_rounding_zeros_and_missing_values(template_index):
    values = with_blanks(with_absent_part(shaped("skewed", (80, 60), 5)[0]).round(), 0.03)
    setup = create_setup(values)
    initial_mixture = replace(
        setup.templates[template_index].replicate_component(3),
        means=setup.space.compute_points(values[:3]),
    )
    em_run = EMRun.from_stack(initial_mixture.to_stack(), setup.space.encode(values))
    iterates = [em_run.iterate, *em_run.iterate_em(StoppingRule(0, 25, use_plain_em=True))]
    objectives = [iterate.objective[0] for iterate in iterates]
    assert all(
        next_objective > previous_objective - 1e-8
        for previous_objective, next_objective in pairwise(objectives)
    )
    assert objectives[-1] > objectives[0] + 50


def test_density_with_jacobian_integrates_to_one_over_the_simplex():
    setup = create_setup(shaped("normal", (50,), 3)[0])
    wide_mixture = replace(
        setup.templates[1], covariances=np.eye(2)[None] / 2, degrees_of_freedom=None
    )
    uniform_shares = 100 * np.random.default_rng(0).dirichlet(np.ones(3), 3000)
    [block] = setup.space.encode(uniform_shares)
    log_densities = wide_mixture.run_e_step(block)[0][0] + [
        setup.compute_log_jacobian(row[None]) for row in uniform_shares
    ]
    assert np.exp(log_densities).mean() / 2 == pytest.approx(1, abs=0.08)  # uniform density: 2


def test_rounded_duplicates_have_the_covariance_of_the_rounding_error():
    values = shaped("normal", (200,), 3)[0].round()
    setup = create_setup(values)
    blocks = setup.space.encode(np.tile(values[:1], (50, 1)))
    mixture = replace(setup.templates[0], degrees_of_freedom=None, prior_sample_size=0)
    fitted_mixture = mixture.run_m_step(evaluate_mixture(mixture, blocks).statistics)
    unrounded_log_values = np.log(
        values[0] + np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, 3))
    )
    expected = np.cov(setup.space.axes @ unrounded_log_values.T)
    assert fitted_mixture.covariances[0] == pytest.approx(expected, abs=0.05 * expected.max())


def test_wishart_evidence_matches_a_monte_carlo_estimate():
    rng = np.random.default_rng(0)
    rows, prior_covariance = rng.normal(size=(6, 2)), np.array([[1.0, 0.3], [0.3, 2]])
    covariance_samples = stats.invwishart(7, 7 * prior_covariance).rvs(4000, random_state=rng)
    log_densities = [
        stats.multivariate_normal(cov=covariance).logpdf(rows).sum()
        for covariance in covariance_samples
    ]
    log_mean_density = special.logsumexp(log_densities) - np.log(len(log_densities))
    assert _compute_wishart_evidence(rows.T @ rows, 6, prior_covariance, 7) == pytest.approx(
        log_mean_density, abs=0.1
    )
