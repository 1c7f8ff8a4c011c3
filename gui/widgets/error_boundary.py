"""Reporting of exceptions that are raised in Qt event handlers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def report_exceptions() -> Iterator[None]:
    """Pass any exception to `sys.excepthook` immediately instead of propagating it.

    Use this on overrides that Qt calls re-entrantly, such as paint and show handlers. PySide defers
    their exceptions to the outer Python frame, and crashes if Qt calls another override first.
    """
    try:
        yield
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
