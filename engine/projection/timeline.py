"""The keyframes of a replay: which iterates are shown, in which phase, and for how long."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from engine.clustering.events import Step
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray
from engine.core.progress import INDETERMINATE_PROGRESS, ProgressCallback
from engine.projection.replay import Replay
from engine.selection.result import Result

type Phase = Literal[
    "rows", "start", "e_step", "m_step", "repeat", "recolor", "jump", "merge", "settled", "stopped"
]

# The time to read each phase's caption. With MAX_REPEAT_MS, a timeline takes from 3 to 5 seconds.
PHASE_DURATIONS_MS: dict[Phase, float] = {
    "rows": 350,
    "start": 650,
    "e_step": 800,
    "m_step": 800,
    "jump": 300,
    "settled": 450,
}
# The later iterations take MAX_REPEAT_MS if their changes sum to this much, or else in proportion.
MAX_REPEAT_MS, FULL_DURATION_CHANGE = 1600.0, 0.2
# A keyframe moves at least this fraction of the rows' responsibility.
MIN_CHANGE = 0.01
MAX_REPEAT_COUNT = 16
# A larger change in the last step, from a replay to the result, has its own caption.
MIN_JUMP_CHANGE = 0.05
# Step by step, this many later iterations have their own E-step and M-step, and all is slower.
MAX_STEPWISE_COUNT, STEPWISE_TIME_SCALE = 4, 1.3
MERGES_DURATION_MS = 3000
# Of a longer fit, this many first steps are compared, and at most as many later ones.
MAX_COMPARED_STEPS = 60


@dataclass(frozen=True, eq=False)
class Keyframe:
    step: Step
    iteration: int  # the index of `step` in the replay
    duration_ms: float = 0  # of the transition from the previous keyframe
    phase: Phase | None = None
    # The iteration whose responsibilities color the rows; None while they are gray.
    color_iteration: int | None = None


@dataclass(frozen=True)
class TimelineOptions:
    is_step_by_step: bool = False
    # False for a map, which has no centers or regions and so shows only the E-steps.
    shows_parameters: bool = True


def create_timeline(
    replay: Replay, result: Result, options: TimelineOptions, progress: ProgressCallback
) -> list[Keyframe]:
    """Return keyframes from gray rows to the last step, each visibly unlike the one before."""
    steps, last_iteration = replay.steps, len(replay.steps) - 1
    blocks = result.model.encode(result.dataset.take_values(replay.sample_rows))
    probabilities: dict[int, FloatArray] = {}  # by iteration
    for iteration in _subsample_iterations(len(steps)):
        progress(INDETERMINATE_PROGRESS)
        probabilities[iteration] = steps[iteration].model.predict_encoded(blocks).probabilities
    keyframes: list[Keyframe] = []

    def add_keyframe(
        phase: Phase, iteration: int, color_iteration: int | None = None, extra_ms: float = 0
    ) -> None:
        duration_ms = PHASE_DURATIONS_MS.get(phase, 0) + extra_ms
        duration_ms *= STEPWISE_TIME_SCALE if options.is_step_by_step else 1
        phase = "stopped" if phase == "settled" and not result.fit.converged else phase
        keyframes.append(Keyframe(steps[iteration], iteration, duration_ms, phase, color_iteration))

    add_keyframe("rows", 0)
    if METHODS[result.model.method].is_hierarchical:
        # The first cut colors the gray rows. Its change is set to the mean of the others.
        changes = _compute_changes(probabilities.values()) + MIN_CHANGE
        changes = np.append(changes.mean() if len(changes) else 1, changes)
        for iteration, share in enumerate((changes / changes.sum()).tolist()):
            phase: Phase = "merge" if iteration < last_iteration else "settled"
            add_keyframe(phase, iteration, iteration, share * MERGES_DURATION_MS)
        return keyframes

    has_half_steps = options.is_step_by_step and options.shows_parameters
    first_phases: dict[Phase, tuple[int, int | None]] = {
        "start": (0, None),
        "e_step": (0, 0),
        "m_step": (min(1, last_iteration), 0),
    }
    max_repeat_ms = MAX_REPEAT_MS
    for phase, iterations_shown in first_phases.items():
        if phase == "m_step" and not last_iteration:
            continue  # the start was already the result
        if options.shows_parameters or phase == "e_step":
            add_keyframe(phase, *iterations_shown)
        else:
            max_repeat_ms += PHASE_DURATIONS_MS[phase]
    max_count = MAX_STEPWISE_COUNT if has_half_steps else MAX_REPEAT_COUNT
    iterations = _select_iterations(probabilities, max_count)
    changes = _compute_changes([probabilities[i] for i in (0, *iterations, last_iteration)])
    durations_ms = changes * max_repeat_ms / max(float(changes.sum()), FULL_DURATION_CHANGE)
    # A Box–Cox result is no optimum of EM, so a replay can end at some distance from it.
    final_change = _compute_changes([*probabilities.values()][-2:]).sum()
    has_jump = bool(replay.start_rows is not None and final_change >= MIN_JUMP_CHANGE)
    for iteration, duration_ms in zip(iterations, durations_ms.tolist(), strict=False):
        if not has_half_steps:  # an E-step and the M-step that follows it, in one keyframe
            phase = "repeat" if options.shows_parameters else "recolor"
            add_keyframe(
                phase, min(iteration + 1, last_iteration - has_jump), iteration, duration_ms
            )
            continue
        if iteration > keyframes[-1].iteration:
            add_keyframe("m_step", iteration, keyframes[-1].color_iteration)
        add_keyframe("e_step", iteration, iteration)
    extra_ms = float(durations_ms[-1])
    if has_jump:
        add_keyframe("jump", last_iteration, last_iteration, extra_ms)
        extra_ms = 0
    add_keyframe("settled", last_iteration, last_iteration, extra_ms)
    return keyframes


def _subsample_iterations(step_count: int) -> list[int]:
    """Return the first iterations and then fewer and fewer, since the later ones change least."""
    counts = np.geomspace(1, step_count, MAX_COMPARED_STEPS).round().astype(int)
    return sorted({*range(min(step_count, MAX_COMPARED_STEPS)), *(counts - 1).tolist()})


def _select_iterations(probabilities: Mapping[int, FloatArray], max_count: int) -> list[int]:
    """Return up to `max_count` iterations, not the first or last, at equal intervals of change."""
    total_change = float(_compute_changes(probabilities.values()).sum())
    min_change = max(MIN_CHANGE, total_change / (max_count + 1))
    iterations = [0]
    for iteration in [*probabilities][1:-1]:
        if _compute_change(probabilities[iterations[-1]], probabilities[iteration]) >= min_change:
            iterations.append(iteration)
    return iterations[1 : max_count + 1]


def _compute_changes(probabilities: Iterable[FloatArray]) -> FloatArray:
    return np.array([_compute_change(*pair) for pair in pairwise(probabilities)])


def _compute_change(first: FloatArray, second: FloatArray) -> float:
    """Return the mean total variation distance between two N × groups arrays of probabilities."""
    group_count = min(first.shape[1], second.shape[1])
    overlap = np.minimum(first[:, :group_count], second[:, :group_count]).sum(axis=1)
    return max(1 - float(overlap.mean()), 0)


def locate_time(keyframes: Sequence[Keyframe], time_ms: float) -> tuple[int, float]:
    """Return the index of the keyframe that is approached at `time_ms`, and the progress to it."""
    for index, keyframe in enumerate(keyframes):
        if time_ms < keyframe.duration_ms:
            fraction = time_ms / keyframe.duration_ms if index else 1
            # Repeats follow each other at a constant speed. Other phases ease in and out.
            is_linear = keyframe.phase in ("repeat", "recolor")
            return index, fraction if is_linear else fraction**2 * (3 - 2 * fraction)
        time_ms -= keyframe.duration_ms
    return len(keyframes) - 1, 1
