"""The Dirichlet-multinomial family against scipy.stats, scipy.optimize and R."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score

from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.models.dirichlet_multinomial import CountSpace, DirichletMultinomialMixture
from engine.models.em import evaluate_mixture
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes


def make_counts(group_sizes=(150, 100, 70), part_count=6):
    shares, true_groups = generate_dirichlet_groups(group_sizes, part_count)
    rng = np.random.default_rng(0)
    return rng.multinomial(rng.integers(20, 600, len(shares)), shares) * 1.0, true_groups


def compute_log_density(row, alpha):
    is_observed = ~np.isnan(row)
    counts = row[is_observed].astype(int)
    return stats.dirichlet_multinomial.logpmf(counts, np.asarray(alpha)[is_observed], counts.sum())


def test_counts_are_detected_and_reported_in_a_diagnostic():
    values, true_groups = make_counts()
    result = run_analysis(create_table(values), Settings())
    assert result.model.method == "counts"
    assert "counts-chosen" in get_diagnostic_codes(result.diagnostics)
    assert adjusted_rand_score(true_groups, result.grouping.groups) > 0.9


def test_likelihood_matches_scipy_with_missing_values():
    values, _ = make_counts((30, 30))
    values[::7, 2] = np.nan
    result = run_analysis(create_table(values), Settings(method="counts", group_count=2))
    components = result.model.components.describe_components()
    log_joint = [
        [
            np.log(component["weight"]) + compute_log_density(row, component["alpha"])
            for row in values
        ]
        for component in components
    ]
    assert result.fit.final_objective == pytest.approx(
        np.logaddexp.reduce(log_joint).sum(), abs=1e-8
    )


def test_laplace_score_matches_a_numerical_hessian_at_the_optimum():
    values = make_counts((40,), 3)[0].astype(int)
    result = run_analysis(create_table(values), Settings(method="counts", group_count=1))

    def compute_loss(log_alpha):
        alpha = np.exp(log_alpha)
        log_prior = stats.gamma.logpdf(alpha, 0.1, scale=1 / result.model.components.prior_rate)
        log_prior += log_alpha
        return (
            -stats.dirichlet_multinomial.logpmf(values, alpha, values.sum(1)).sum()
            - log_prior.sum()
        )

    optimum, perturbations = optimize.minimize(compute_loss, np.ones(3)), 1e-3 * np.eye(3)
    hessian = [
        [
            sum(
                column_sign
                * row_sign
                * compute_loss(optimum.x + column_sign * column_offset + row_sign * row_offset)
                for column_sign in (1, -1)
                for row_sign in (1, -1)
            )
            / 4e-6
            for column_offset in perturbations
        ]
        for row_offset in perturbations
    ]
    expected = optimum.fun + (np.linalg.slogdet(hessian)[1] - 3 * np.log(2 * np.pi)) / 2
    assert result.model.components.alpha[0] == pytest.approx(np.exp(optimum.x), rel=1e-3)
    assert result.fit.score == pytest.approx(expected, abs=0.02)


def test_fractional_values_raise_with_a_dirichlet_remedy():
    with pytest.raises(InputError) as exc_info:
        run_analysis(create_table(generate_dirichlet_groups()[0]), Settings(method="counts"))
    assert exc_info.value.diagnostic.remedies[0].changes["method"] == "dirichlet"


def test_twins_dataset_matches_the_four_reference_groups_from_r(published_data_directory):
    result = run_analysis(
        read_table(published_data_directory / "clean" / "twins_microbiome_counts.csv"), Settings()
    )
    with (published_data_directory / "reference" / "twins_groups.csv").open() as file:
        expected_groups = [row[-1] for row in csv.reader(file)][1:]
    assert result.model.group_count == 4
    assert adjusted_rand_score(expected_groups, result.grouping.groups) >= 0.8


def run_m_steps(values, alpha, step_count):
    """Return the iterates of unaccelerated EM on one component, from `alpha`."""
    blocks = CountSpace().encode(values)
    stack = replace(DirichletMultinomialMixture.create_template(values), alpha=alpha[None])
    iterates = [evaluate_mixture(stack.to_stack(), blocks)]
    for _ in range(step_count):
        iterates.append(evaluate_mixture(iterates[-1].next_mixture, blocks))
    return iterates


@given(
    seed=st.integers(0, 10**6),
    part_count=st.sampled_from([2, 3, 10, 60]),
    log_precision=st.floats(-1, 9),
    max_total=st.sampled_from([3, 50, 5000]),
    start_spread=st.floats(0, 3),
)
def test_m_step_never_lowers_the_objective(
    seed, part_count, log_precision, max_total, start_spread
):
    rng = np.random.default_rng(seed)
    alpha = np.exp(log_precision) * rng.dirichlet(np.ones(part_count))
    values = rng.multinomial(rng.integers(1, max_total, 40), rng.dirichlet(alpha, 40)) * 1.0
    start = alpha * np.exp(start_spread * (rng.normal() + rng.normal(size=part_count)))
    objectives = [iterate.objective[0] for iterate in run_m_steps(values, start, 8)]
    assert np.diff(objectives).min() > -1e-6


def test_m_step_reaches_the_precision_of_a_tight_group_in_a_few_steps():
    rng, alpha = np.random.default_rng(0), np.array([500.0, 300, 150, 50])
    values = rng.multinomial(rng.integers(10_000, 20_000, 400), rng.dirichlet(alpha, 400)) * 1.0
    actual = run_m_steps(values, np.ones(4), 30)[-1].mixture.alpha[0, 0]
    assert actual == pytest.approx(alpha, rel=0.1)
