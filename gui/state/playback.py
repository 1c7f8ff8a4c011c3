"""The displayed step: the latest while a search runs, then a seekable position in a timeline."""

__lazy_modules__ = ["engine.clustering.events", "engine.projection.timeline"]

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QElapsedTimer, QObject, Qt, QTimer, Signal

from engine.clustering.events import Step
from engine.projection.timeline import Keyframe, locate_time

FRAME_INTERVAL_MS, LIVE_INTERVAL_MS = 16, 150
# A shorter search shows none of its steps, which would only flash.
LIVE_DELAY_MS = 600
# The timeline advances by at most this per frame, so that a stall skips no phase.
MAX_ADVANCE_MS = 200
# Steps without a timeline take this long, and speed up after about this many.
PLAY_DURATION_MS, SLOW_STEP_COUNT = 3000, 4


class Playback(QObject):
    position_changed = Signal()  # at most once per frame, at any step rate
    frame_changed = Signal()  # `position` or `fraction` changed
    state_changed = Signal()  # `keyframes` or `is_playing` changed

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.keyframes: list[Keyframe] = []
        self.steps: list[Step] = []  # of `keyframes` or, if `is_live`, of the search
        self.iterates: Sequence[Step] = ()  # all those of the fit, by `Keyframe.iteration`
        self.position = -1
        self.fraction = 1.0  # below 1, interpolated from the keyframe before `position`
        self.ready_count = 0  # playing waits for the keyframes after this many
        self.is_live = False
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._on_timeout)
        self._elapsed_timer = QElapsedTimer()
        self._time_ms = 0.0

    @property
    def current_step(self) -> Step | None:
        return self.steps[self.position] if self.position >= 0 else None

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive() and not self.is_live

    @property
    def is_at_end(self) -> bool:
        is_at_last_step = self.position == len(self.steps) - 1 and self.fraction == 1
        return is_at_last_step and not self._timer.isActive()

    def start_live_mode(self) -> None:
        """Clear `steps` and display the latest step as steps are added."""
        self.load([])
        self.is_live = True
        self._timer.start(LIVE_DELAY_MS)
        self.state_changed.emit()

    def add_step(self, step: Step) -> None:
        self.steps.append(step)

    def load(self, steps: Sequence[Step], autoplay: bool = False) -> None:
        """Show the last of `steps`, or play them all, the earlier ones more slowly."""
        durations = 1 / (np.arange(len(steps)) + SLOW_STEP_COUNT)
        durations_ms = (PLAY_DURATION_MS * durations / durations.sum()).tolist()
        keyframes = [Keyframe(step, i, durations_ms[i]) for i, step in enumerate(steps)]
        self.load_timeline(keyframes, steps, len(steps))
        if autoplay:
            self.play()

    def load_timeline(
        self, keyframes: Sequence[Keyframe], iterates: Sequence[Step], ready_count: int
    ) -> None:
        """Show the last of `keyframes`."""
        self._timer.stop()
        self.is_live, self.position = False, -1
        self.ready_count = ready_count
        self.replace_timeline(keyframes, iterates)

    def replace_timeline(self, keyframes: Sequence[Keyframe], iterates: Sequence[Step]) -> None:
        """Show the first of `keyframes` if a first keyframe was shown, or else the last."""
        is_at_start = self.position == 0 and len(self.keyframes) > 1
        self.keyframes, self.iterates = list(keyframes), iterates
        self.steps = [keyframe.step for keyframe in keyframes]
        self.position, self.fraction = 0 if is_at_start else len(keyframes) - 1, 1.0
        self.state_changed.emit()
        self.position_changed.emit()
        self.frame_changed.emit()

    def set_ready_count(self, ready_count: int) -> None:
        was_waiting, self.ready_count = self.position >= self.ready_count, ready_count
        if was_waiting and self.position < ready_count:
            self.frame_changed.emit()

    def play(self) -> None:
        if len(self.steps) < 2 or self.is_live or self.is_playing:
            return
        if self.is_at_end:
            self._set_position(0)
        self._time_ms = self._get_end_time(self.position + 1) if self.position else 0
        self._elapsed_timer.start()
        self._timer.start(FRAME_INTERVAL_MS)
        self.state_changed.emit()

    def pause(self) -> None:
        """Stop at the keyframe that was being approached, so that a still frame is a real step."""
        if self.is_playing:
            self.seek(self.position)

    def toggle_pause(self) -> None:
        self.pause() if self.is_playing else self.play()

    def skip_to_end(self) -> None:
        self.seek(len(self.steps))

    def seek_relative(self, offset: int) -> None:
        self.seek(self.position + offset)

    def seek(self, position: int) -> None:
        if not self.steps or self.is_live:
            return
        was_playing = self.is_playing
        self._timer.stop()
        self._set_position(position)
        if was_playing:
            self.state_changed.emit()

    def show_time(self, time_ms: float) -> None:
        """Show the frame at `time_ms` from the start of the timeline."""
        self._set_position(*locate_time(self.keyframes, time_ms))

    def _get_end_time(self, keyframe_count: int) -> float:
        return sum(keyframe.duration_ms for keyframe in self.keyframes[:keyframe_count])

    def _on_timeout(self) -> None:
        if self.is_live:
            self._timer.setInterval(LIVE_INTERVAL_MS)
            self._set_position(len(self.steps) - 1)
            return
        time_ms = self._time_ms + min(self._elapsed_timer.restart(), MAX_ADVANCE_MS)
        # The first keyframe needs no preparation.
        if time_ms < self._get_end_time(max(self.ready_count, 1)):
            self._time_ms = time_ms
            self.show_time(time_ms)
        elif self.ready_count >= len(self.keyframes):
            self.skip_to_end()

    def _set_position(self, position: int, fraction: float = 1.0) -> None:
        position = min(max(position, 0), len(self.steps) - 1)
        previous_position, previous_fraction = self.position, self.fraction
        self.position, self.fraction = position, fraction
        if position != previous_position:
            self.position_changed.emit()
        if (position, fraction) != (previous_position, previous_fraction):
            self.frame_changed.emit()
