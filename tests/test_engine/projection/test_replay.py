"""The replay of a fit and its timeline."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import dirichlet

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.projection import replay as replay_module
from engine.projection.replay import replay_fit
from engine.projection.timeline import MIN_CHANGE, TimelineOptions, create_timeline, locate_time
from engine.selection.analysis import iterate_analysis, run_analysis
from tests.tables import create_table, create_weighted_table, generate_dirichlet_groups
from tests.test_engine.analyses import (
    SETTINGS_BY_MODEL_KIND,
    create_stop_callback,
    get_cached_analysis,
)

SHARES = generate_dirichlet_groups(precision=25, dominance_ratio=4)[0]
OUTLIERS = np.random.default_rng(0).dirichlet(np.full(6, 0.6), 25)
ROW_WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(SHARES))
TEXTBOOK_SETTINGS = Settings(group_count=3, init_method="textbook", em_update="textbook")


def fit_rows(values=SHARES, group_count=3, **settings):
    return run_analysis(create_table(values), Settings(group_count=group_count, **settings))


RESULT_FACTORIES = {
    "dirichlet": lambda: fit_rows(method="dirichlet"),
    "counts": lambda: fit_rows(np.ceil(200 * SHARES), method="counts"),
    "boxcox": lambda: fit_rows(method="boxcox"),
    "measurements": lambda: fit_rows(SHARES[:, :3], data_kind="measurements"),
    "merged": lambda: fit_rows(method="boxcox").merge_groups([2, 3]),
    "noise": lambda: fit_rows(np.vstack([SHARES, OUTLIERS]), method="dirichlet"),
    "weighted": lambda: run_analysis(
        create_weighted_table(SHARES, ROW_WEIGHTS), Settings(method="dirichlet", group_count=3)
    ),
    "textbook": lambda: run_analysis(create_table(SHARES), TEXTBOOK_SETTINGS),
}


@cache
def get_replayed_result(name):
    result = RESULT_FACTORIES[name]()
    return result, replay_fit(result, ignore_progress)


def get_timeline(result, replay, **options):
    return create_timeline(replay, result, TimelineOptions(**options), ignore_progress)


def compute_change(result, first_step, second_step):
    first, second = (
        step.model.predict(result.dataset.values).probabilities
        for step in (first_step, second_step)
    )
    return np.abs(first - second).sum(axis=1).mean() / 2


@pytest.mark.parametrize("name", RESULT_FACTORIES)
def test_replay_ascends_from_a_rough_start_to_the_reported_fit(name):
    result, replay = get_replayed_result(name)
    first_step, *_steps, penultimate_step, last_step = replay.steps
    assert last_step.model is result.model
    assert last_step.objective == result.fit.final_objective
    assert (np.diff([step.objective for step in replay.steps]) > -1e-3).all()
    assert compute_change(result, first_step, last_step) > 0.08
    # Without renumbering, so each group has its final color throughout.
    assert compute_change(result, penultimate_step, last_step) < 0.03
    assert result.model.components.has_noise_component == (name == "noise")


@pytest.mark.parametrize("name", ["dirichlet", "noise", "weighted", "textbook"])
def test_each_objective_is_the_log_likelihood_of_its_step(name):
    result, replay = get_replayed_result(name)
    dataset = result.dataset
    for step in replay.steps[:5]:
        mixture = step.model.components
        log_densities = [dirichlet.logpdf(dataset.values.T, alpha) for alpha in mixture.alpha]
        row_values = logsumexp(log_densities, axis=0, b=mixture.weights[:, None])
        expected = np.sum(row_values * (dataset.fit_weights if name == "weighted" else 1))
        assert step.objective == pytest.approx(expected, rel=1e-6)


def test_each_step_is_the_em_update_of_the_previous_one():
    result, replay = get_replayed_result("boxcox")
    points = result.model.encode(result.dataset.values)[0]
    assert len(replay.steps) > 3
    for previous_step, step in pairwise(replay.steps[:-1]):
        responsibilities = previous_step.model.components.compute_responsibilities(points)[0]
        expected = responsibilities @ points.points.T / responsibilities.sum(axis=1, keepdims=True)
        assert step.model.components.means == pytest.approx(expected)


def test_objectives_on_a_sample_estimate_those_of_all_rows(monkeypatch):
    monkeypatch.setattr(replay_module, "MAX_SAMPLE_ROWS", 200)
    result = get_replayed_result("dirichlet")[0]
    replay = replay_fit(result, ignore_progress)
    first_step, last_step = replay.steps[0], replay.steps[-1]
    expected = -first_step.model.predict(result.dataset.values).outlier_scores.sum()
    assert len(replay.sample_rows) == 200
    assert last_step.objective == result.fit.final_objective
    assert last_step.objective - first_step.objective == pytest.approx(
        last_step.objective - expected, rel=0.15
    )


@pytest.mark.parametrize("name", RESULT_FACTORIES)
def test_timeline_has_every_phase_and_no_keyframes_that_look_alike(name):
    result, replay = get_replayed_result(name)
    keyframes = get_timeline(result, replay)
    phases = [keyframe.phase for keyframe in keyframes]
    assert phases == [
        "rows",
        "start",
        "e_step",
        "m_step",
        *["repeat"] * (len(phases) - 5),
        "settled",
    ]
    assert 3000 <= sum(keyframe.duration_ms for keyframe in keyframes) <= 5000
    color_steps = [replay.steps[keyframe.color_iteration] for keyframe in keyframes[3:-1]]
    changes = np.array([compute_change(result, *pair) for pair in pairwise(color_steps)])
    assert len(changes) and changes.min() >= MIN_CHANGE
    speeds = changes / [keyframe.duration_ms for keyframe in keyframes[4:-1]]
    assert speeds == pytest.approx(speeds[0])


@pytest.mark.parametrize("model_kind", [*SETTINGS_BY_MODEL_KIND, "one group"])
def test_every_method_has_a_timeline_that_ends_at_its_result(model_kind):
    is_one_group = model_kind == "one group"
    result = fit_rows(group_count=1) if is_one_group else get_cached_analysis(model_kind)
    keyframes = get_timeline(result, replay_fit(result, ignore_progress))
    assert keyframes[-1].step.model is result.model
    assert keyframes[-1].step.objective == result.fit.final_objective
    assert 3000 <= sum(keyframe.duration_ms for keyframe in keyframes) <= 5000


def test_step_by_step_changes_either_the_colors_or_the_parameters():
    result, replay = get_replayed_result("textbook")
    keyframes = get_timeline(result, replay, is_step_by_step=True)
    assert sum(keyframe.phase == "e_step" for keyframe in keyframes) > 2
    for previous, keyframe in pairwise(keyframes[1:-1]):
        assert (keyframe.iteration > previous.iteration) == (keyframe.phase == "m_step")
        has_new_colors = keyframe.color_iteration != previous.color_iteration
        assert has_new_colors == (keyframe.phase == "e_step")


def test_stopped_fit_replays_its_own_steps_and_is_not_called_settled():
    *_events, result = iterate_analysis(
        create_table(SHARES), TEXTBOOK_SETTINGS, create_stop_callback(8)
    )
    replay = replay_fit(result, ignore_progress)
    assert [step.model for step in replay.steps] == [step.model for step in result.fit.steps]
    assert get_timeline(result, replay)[-1].phase == "stopped"


def test_time_moves_forward_through_every_keyframe():
    keyframes = get_timeline(*get_replayed_result("dirichlet"))
    locations = [locate_time(keyframes, time_ms) for time_ms in range(0, 5100, 5)]
    assert locations == sorted(locations)
    assert {index for index, _fraction in locations} == set(range(len(keyframes)))
    assert (locations[0], locations[-1]) == ((0, 1), (len(keyframes) - 1, 1))


def test_replay_of_an_alternative_or_another_group_count_ends_at_that_fit():
    selected_result = fit_rows(group_count=None)
    search = selected_result.search
    for candidate in (search.alternatives[0], search.candidates[1]):
        result = selected_result.with_candidate(candidate)
        last_step = replay_fit(result, ignore_progress).steps[-1]
        assert last_step.model is result.model
        assert last_step.objective == candidate.final_objective
