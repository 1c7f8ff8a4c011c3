"""Background jobs. All slow work runs through this module, outside the GUI thread if it can."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QObject, QThread, QTimer, Signal
from shiboken6 import isValid

from engine.core.diagnostics import Diagnostic, InputError
from engine.core.progress import INDETERMINATE_PROGRESS, CancelledError, StopRequestedError

# OpenBLAS needs more stack than some systems give a thread.
STACK_SIZE_BYTES = 16 * 2**20
# A pause expires, because the GUI thread may open a modal dialog or wait for a job during one.
MAX_PAUSE_S, PAUSE_POLL_INTERVAL_S = 0.15, 0.002
# Several jobs can outnumber the cores, and the GUI thread must not queue behind them.
NICENESS_INCREMENT = 5


class Job(QThread):
    """A thread that runs `target(job)`. `target` may report events but must not access widgets."""

    event_reported = Signal(object, object)
    resume_time: ClassVar[float] = 0.0  # see `pause_jobs`

    def __init__(self, target: Callable[[Job], Any], title: str) -> None:
        super().__init__()
        self.setStackSize(STACK_SIZE_BYTES)
        self.title, self.progress_fraction = title, INDETERMINATE_PROGRESS
        self.return_value: Any = None
        self.error: Exception | None = None
        self.interruption_type: type[CancelledError] | None = None  # see `report_progress`
        self._target = target

    @property
    def is_cancelled(self) -> bool:
        """Whether the return value is discarded. A stopped job's value is still delivered."""
        return self.interruption_type is CancelledError

    def run(self) -> None:
        try:
            _lower_thread_priority()
            self.return_value = self._target(self)
        except Exception as error:  # the GUI thread displays or re-raises it
            self.error = error

    def report_event(self, event: object) -> None:
        self.event_reported.emit(self, event)

    def report_progress(self, fraction: float) -> None:
        while time.monotonic() < Job.resume_time and not self.is_cancelled:
            time.sleep(PAUSE_POLL_INTERVAL_S)
        if self.interruption_type:
            raise self.interruption_type
        self.progress_fraction = fraction


def _lower_thread_priority() -> None:
    if sys.platform == "linux":  # elsewhere, niceness belongs to the whole process
        with suppress(OSError):
            os.nice(NICENESS_INCREMENT)


@contextmanager
def pause_jobs() -> Iterator[None]:
    """Hold every job at its next progress report while the GUI thread works.

    Otherwise each of its calls into Qt or NumPy waits for the jobs to release the GIL.
    """
    previous_time = Job.resume_time
    Job.resume_time = time.monotonic() + MAX_PAUSE_S
    try:
        yield
    finally:
        Job.resume_time = previous_time


@dataclass(frozen=True)
class _JobCallbacks:
    job_key: str
    on_success: Callable[[Any], None]
    on_event: Callable[[Any], None] | None
    on_failure: Callable[[], None] | None


class JobRunner(QObject):
    """A runner of one job per key. A new job cancels the previous one and ignores its signals."""

    jobs_changed = Signal()
    input_rejected = Signal(Diagnostic)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._jobs_by_key: dict[str, Job] = {}
        self._callbacks_by_job: dict[Job, _JobCallbacks] = {}
        self._queued_jobs: list[Job] = []
        self._start_timer = QTimer(self, singleShot=True, interval=0)
        self._start_timer.timeout.connect(self._start_jobs_if_idle)
        self._queued_steps: deque[Generator[None]] = deque()
        self._step_timer = QTimer(self, singleShot=True, interval=0)
        self._step_timer.timeout.connect(self._run_next_step)

    def start(
        self,
        job_key: str,
        title: str,
        target: Callable[[Job], Any],
        on_success: Callable[[Any], None],
        on_event: Callable[[Any], None] | None = None,
        on_failure: Callable[[], None] | None = None,
    ) -> None:
        """Start a job. If `title` is not empty, the status bar shows it with a cancel button."""
        self.cancel(job_key)
        job = self._jobs_by_key[job_key] = Job(target, title)
        self._callbacks_by_job[job] = _JobCallbacks(job_key, on_success, on_event, on_failure)
        job.event_reported.connect(self._on_event_reported)
        job.finished.connect(self._on_job_finished)
        self._queued_jobs.append(job)
        self._start_timer.start()
        self.jobs_changed.emit()

    def start_write(
        self,
        path: Path,
        title: str,
        target: Callable[[Job], Any],
        on_success: Callable[[Any], None],
        on_event: Callable[[Any], None] | None = None,
    ) -> None:
        """Start a job keyed by `path`, so that writing one file never cancels writing another."""
        self.start(f"write {path}", title, target, on_success, on_event)

    def queue_steps(self, steps: Generator[None]) -> None:
        """Advance `steps` once in each pass of the event loop, after those queued before it.

        This is for slow work on widgets, which only the GUI thread may do.
        """
        self._queued_steps.append(steps)
        self._step_timer.start()

    @property
    def has_queued_steps(self) -> bool:
        return bool(self._queued_steps)

    @property
    def is_writing(self) -> bool:
        return any(job_key.startswith("write ") for job_key in self._jobs_by_key)

    @property
    def jobs(self) -> dict[str, Job]:
        return dict(self._jobs_by_key)

    @property
    def is_idle(self) -> bool:
        return not (self._callbacks_by_job or self._queued_steps)

    def cancel(self, *job_keys: str) -> None:
        for job_key in job_keys:
            if job := self._jobs_by_key.pop(job_key, None):
                job.interruption_type = CancelledError
                self.jobs_changed.emit()

    def request_stop(self, job_key: str) -> None:
        """Make a job that supports StopRequestedError finish with its partial result."""
        if job := self._jobs_by_key.get(job_key):
            job.interruption_type = StopRequestedError

    def shutdown(self) -> None:
        while self._queued_steps:
            self._queued_steps.pop().close()
        self.cancel(*self._jobs_by_key)
        self._start_queued_jobs()
        for job in self._callbacks_by_job:
            job.wait()

    def _start_jobs_if_idle(self) -> None:
        """Let the GUI thread finish its work first, since threads would contend for the GIL."""
        if self._queued_steps:
            self._start_timer.start()
        else:
            self._start_queued_jobs()

    def _start_queued_jobs(self) -> None:
        while self._queued_jobs:
            self._queued_jobs.pop(0).start()

    @pause_jobs()
    def _run_next_step(self) -> None:
        if self._queued_steps:
            try:
                next(self._queued_steps[0])
            except StopIteration:
                self._queued_steps.popleft()
            finally:
                self._step_timer.start()

    def _on_event_reported(self, job: Job, event: object) -> None:
        if not job.is_cancelled and (on_event := self._callbacks_by_job[job].on_event):
            on_event(event)

    def _on_job_finished(self) -> None:
        job = self.sender()
        assert isinstance(job, Job)
        job.wait()
        callbacks = self._callbacks_by_job.pop(job)
        if job.is_cancelled:
            return
        del self._jobs_by_key[callbacks.job_key]
        try:
            if job.error is None:
                # The widget that owns the callback may have been deleted with its window.
                if isValid(getattr(callbacks.on_success, "__self__", self)):
                    with pause_jobs():
                        callbacks.on_success(job.return_value)
                return
            if callbacks.on_failure:
                callbacks.on_failure()
            if not isinstance(job.error, InputError):
                raise job.error
            self.input_rejected.emit(job.error.diagnostic)
        finally:
            self.jobs_changed.emit()
