"""Progress reporting and cancellation, which share one callback in every long job."""

from collections.abc import Callable

# Receives the completed fraction of a job. It interrupts the job by raising CancelledError.
ProgressCallback = Callable[[float], None]
# The fraction that a job reports when its length is unknown.
INDETERMINATE_PROGRESS = -1.0


class CancelledError(Exception):
    """Raised by a progress callback to abort the job that called it."""


class StopRequestedError(CancelledError):
    """A cancellation after which a job that has a partial result returns it."""


def ignore_progress(_fraction: float) -> None:
    """Do nothing. This is the default progress callback."""


def report_fixed_fraction(progress: ProgressCallback, fraction: float) -> ProgressCallback:
    """Return the callback for a subtask, which reports the whole job's `fraction` to `progress`."""
    return lambda _subtask_fraction: progress(fraction)
