"""Accelerated EM converges to the optimum of plain EM and never decreases the objective."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.clustering.mixture_initializer import MixtureInitializer
from engine.clustering.registry import METHODS
from engine.clustering.samples import SampleCache
from engine.core.settings import Settings
from engine.models import em
from engine.models.acceleration import AndersonHistory
from engine.models.em import EMRun, StoppingRule
from engine.preprocessing.dataset import prepare_dataset
from tests.tables import planted, table_of

FAMILIES = ["dirichlet", "counts", "gaussian"]


def create_starts(method, seed=0, n_components=3, n_starts=1, group_sizes=(150, 120, 90)):
    """Return a stack of `n_starts` initial mixtures and the SampleCache of overlapping groups."""
    values = planted(group_sizes, 4, precision=12, lead=4, seed=seed)[0]
    if method == "counts":
        rng = np.random.default_rng(seed)
        values = rng.multinomial(rng.integers(30, 90, len(values)), values)
    settings = Settings(method=method, n_starts=n_starts, covariance="full")
    dataset = prepare_dataset(table_of(values), settings)
    setup = METHODS[method].create_setup(dataset, settings)
    samples = SampleCache(setup, dataset, seed)
    rng = np.random.default_rng(seed)
    return MixtureInitializer(setup, samples, settings).create_starts(
        0, n_components, None, rng
    ), samples


def run_to_convergence(em_run, stopping_rule):
    list(em_run.iterate_em(stopping_rule))
    assert em_run.converged
    return em_run.iterate.objective


@pytest.fixture
def evaluation_calls(monkeypatch):
    calls, evaluate_mixture = [], em.evaluate_mixture
    monkeypatch.setattr(
        em, "evaluate_mixture", lambda *args: calls.append(1) or evaluate_mixture(*args)
    )
    return calls


@given(st.integers(0, 1000))
def test_anderson_extrapolation_finds_the_fixed_point_of_a_linear_map(seed):
    rng = np.random.default_rng(seed)
    rotation, fixed_point = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.normal(size=3)
    step_matrix = rotation * [0.2, 0.5, 0.9] @ rotation.T
    iterates, history = np.vstack([np.zeros(3), np.eye(3).cumsum(axis=0)])[:, None], None
    steps = (fixed_point - iterates) @ step_matrix
    for displacement, residual_difference in zip(
        np.diff(iterates, axis=0), np.diff(steps, axis=0), strict=True
    ):
        history = AndersonHistory.from_differences(displacement, residual_difference, history)
    extrapolation_error = iterates[-1] + history.extrapolate_step(steps[-1]) - fixed_point
    assert np.linalg.norm(extrapolation_error) < 0.01 * np.linalg.norm(iterates[-1] - fixed_point)


@pytest.mark.parametrize("method", FAMILIES)
def test_acceleration_reaches_the_plain_em_optimum_in_under_half_the_evaluations(
    method, evaluation_calls
):
    stack, samples = create_starts(method)
    evaluation_calls.clear()
    accelerated_objective = run_to_convergence(
        EMRun.from_stack(stack, samples.init_sample.blocks), StoppingRule(1e-11, 200)
    )
    accelerated_call_count = len(evaluation_calls)
    plain_objective = run_to_convergence(
        EMRun.from_stack(stack, samples.init_sample.blocks),
        StoppingRule(1e-13, 9999, use_plain_em=True),
    )
    assert accelerated_objective == pytest.approx(plain_objective, abs=1e-6)
    assert len(evaluation_calls) - accelerated_call_count > 2 * accelerated_call_count


@pytest.mark.parametrize("method", FAMILIES)
@pytest.mark.parametrize("seed", range(4))
def test_remaining_gain_at_convergence_is_near_the_tolerance(method, seed):
    stack, samples = create_starts(method, seed)
    em_run = EMRun.from_stack(stack, samples.init_sample.blocks)
    coarse_objective = run_to_convergence(em_run, StoppingRule(1e-7, 200))
    assert (
        run_to_convergence(em_run, StoppingRule(1e-12, 500)) - coarse_objective
        < 1e-5 * samples.row_count
    )


@given(st.sampled_from(FAMILIES), st.integers(0, 1000), st.integers(2, 6), st.sampled_from([1, 3]))
def test_objective_never_decreases_with_excess_components(method, seed, n_components, n_starts):
    stack, samples = create_starts(method, seed, n_components, n_starts, group_sizes=(50, 30))
    em_run = EMRun.from_stack(stack, samples.init_sample.blocks)
    objectives = [
        iterate.objective for iterate in [em_run.iterate, *em_run.iterate_em(StoppingRule(0, 8))]
    ]
    assert np.diff(objectives, axis=0).min() > -1e-9 * samples.row_count


def test_resuming_preserves_the_original_run_and_repeats_no_evaluation(evaluation_calls):
    stack, samples = create_starts("dirichlet", group_sizes=(3000, 2000, 1500))
    original_run = EMRun.from_stack(stack, samples.init_sample.blocks)
    run_to_convergence(original_run, StoppingRule(1e-6, 50))
    converged_iterate, call_count = original_run.iterate, len(evaluation_calls)
    assert not list(
        original_run.with_blocks(original_run.blocks).iterate_em(StoppingRule(1e-5, 50))
    )
    assert len(evaluation_calls) == call_count

    resumed_objective = run_to_convergence(
        original_run.with_blocks(samples.get_sample(samples.row_count).blocks),
        StoppingRule(1e-11, 99),
    )
    restarted_objective = run_to_convergence(
        EMRun.from_stack(stack, samples.get_sample(samples.row_count).blocks),
        StoppingRule(1e-11, 99),
    )
    assert resumed_objective == pytest.approx(restarted_objective, abs=1e-5)
    assert original_run.iterate is converged_iterate


@pytest.mark.parametrize("method", FAMILIES)
def test_displacement_is_added_to_the_parameter_vector(method):
    stack, _ = create_starts(method, n_starts=2)
    displacement = np.random.default_rng(0).normal(0, 0.1, stack.parameter_vector.shape)
    displacement[:, :3] = 0  # a displacement of the weights would be renormalized
    assert stack.with_displacement(displacement).parameter_vector == pytest.approx(
        stack.parameter_vector + displacement, abs=1e-9
    )
