"""The animation of the current result, which background jobs compute and `Playback` plays."""

__lazy_modules__ = [
    "engine.projection.replay",
    "engine.projection.timeline",
    "engine.selection.result",
    "gui.state.animation_frames",
    "gui.state.scene",
]

from functools import cached_property

from PySide6.QtCore import QObject, Signal

from engine.projection.replay import Replay, can_replay, replay_fit
from engine.projection.timeline import (
    PHASE_DURATIONS_MS,
    Keyframe,
    TimelineOptions,
    create_timeline,
)
from engine.selection.result import Result
from gui.state.animation_frames import AnimationFrame, iterate_frames
from gui.state.jobs import Job, JobRunner
from gui.state.playback import Playback
from gui.state.scene import Scene


class FitAnimation(QObject):
    """The "replay" job finds the timeline. The "frames" job then signals a frame per keyframe."""

    timeline_loaded = Signal()

    def __init__(self, runner: JobRunner, playback: Playback, parent: QObject) -> None:
        super().__init__(parent)
        self._runner, self._playback = runner, playback
        self._result: Result | None = None
        self._scene: Scene | None = None
        self._replay: Replay | None = None  # None until the timeline is loaded
        self.frames: list[AnimationFrame] = []  # those of the first keyframes, so far

    @cached_property
    def options(self) -> TimelineOptions:
        """The defaults, until `load_result` sets it. Lazy, so that start-up imports no model."""
        return TimelineOptions()

    @property
    def is_loading(self) -> bool:
        return "replay" in self._runner.jobs

    def load_result(self, result: Result | None, is_step_by_step: bool = False) -> None:
        """Show `result` at once, and prepare its animation."""
        self._runner.cancel("replay")
        self._result, self._replay = result, None
        self.options = options = TimelineOptions(is_step_by_step, self._shows_parameters)
        self._start_frames()
        if result is None or not can_replay(result):
            self._playback.load(result.fit.steps[-1:] if result else [])
            return
        # The first and last keyframes need no replay, so playing and skipping need not wait for it.
        step = result.fit.steps[-1]
        first_keyframe = Keyframe(step, 0, PHASE_DURATIONS_MS["rows"], "rows")
        last_keyframe = Keyframe(step, 0, 0, "settled" if result.fit.converged else "stopped")
        self._playback.load_timeline([first_keyframe, last_keyframe], (), 0)

        def run_replay(job: Job) -> tuple[Replay, list[Keyframe]]:
            replay = replay_fit(result, job.report_progress)
            return replay, create_timeline(replay, result, options, job.report_progress)

        self._runner.start("replay", "", run_replay, self._on_replay_finished)

    def play(self, is_step_by_step: bool = False) -> None:
        """Play from the start."""
        if is_step_by_step != self.options.is_step_by_step:
            self.load_result(self._result, is_step_by_step)
        self._playback.skip_to_end()
        self._playback.play()

    def discard_frames(self) -> None:
        self._runner.cancel("frames")
        self.frames = []
        self._playback.set_ready_count(0)

    def set_scene(self, scene: Scene | None) -> None:
        self._scene = scene
        if self._result and self._shows_parameters != self.options.shows_parameters:
            was_playing = self._playback.is_playing
            self.load_result(self._result, self.options.is_step_by_step)
            if was_playing:
                self._playback.play()
        else:
            self._start_frames()

    @property
    def _shows_parameters(self) -> bool:
        return self._scene is None or self._scene.displayed_scene.has_markers

    def _on_replay_finished(self, outcome: tuple[Replay, list[Keyframe]]) -> None:
        self._replay, keyframes = outcome
        self._playback.replace_timeline(keyframes, self._replay.steps)
        self._start_frames()
        self.timeline_loaded.emit()

    def _start_frames(self) -> None:
        self.discard_frames()
        scene, replay, keyframes = self._scene, self._replay, self._playback.keyframes
        if scene is None or replay is None or scene.result is not self._result:
            return

        def compute_frames(job: Job) -> None:
            for frame in iterate_frames(scene.displayed_scene, replay, keyframes):
                job.report_event(frame)
                job.report_progress(0)

        self._runner.start("frames", "", compute_frames, lambda _none: None, self._add_frame)

    def _add_frame(self, frame: AnimationFrame) -> None:
        self.frames.append(frame)
        self._playback.set_ready_count(len(self.frames))
