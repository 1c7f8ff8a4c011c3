"""Atomic writes: a file, or a set of files, is either completely replaced or left unchanged."""

import errno
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from engine.core.diagnostics import InputError, create_diagnostic

type FileWriter = Callable[[Path], object]

TEMPORARY_FILE_MARKER = ".partwise-draft"
# A temporary file that is unmodified for this long was left by a killed process.
STALE_FILE_AGE_S = 24 * 3600
# On Windows, a virus scanner or an indexer briefly locks a new file.
RENAME_RETRY_DELAYS_S = (0.02, 0.05, 0.1, 0.3, 0.5)


class WriteError(InputError):
    def __init__(self, target: Path, cause: OSError) -> None:
        if cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            diagnostic = create_diagnostic("disk-full", file=target.name)
        elif cause.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY):
            diagnostic = create_diagnostic("not-writable", file=target.name)
        else:
            description = cause.strerror or type(cause).__name__
            diagnostic = create_diagnostic("not-written", file=target.name, cause=description)
        super().__init__(diagnostic)
        self.cause = cause


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path in the directory of `target`, which replaces `target` on success."""
    with _create_temporary_file(target) as temporary_path, _convert_errors(target):
        yield temporary_path
        sync_file(temporary_path)
        _rename_file(temporary_path, target.resolve())


def write_file_set(writers: Mapping[Path, FileWriter], obsolete_paths: Iterable[Path] = ()) -> None:
    """Write every target and remove `obsolete_paths`, or change nothing.

    Each writer is called with a temporary path, in order. The last target is replaced atomically,
    so a killed process never leaves it absent, nor a mix of old and new versions of the others.
    """
    with ExitStack() as stack:
        temporary_paths = {
            target: stack.enter_context(_create_temporary_file(target)) for target in writers
        }
        for target, writer in writers.items():
            with _convert_errors(target):
                writer(temporary_paths[target])
                sync_file(temporary_paths[target])
        *other_targets, last_target = writers
        resolved_paths = {path: path for path in obsolete_paths}
        resolved_paths |= {path: path.resolve() for path in other_targets}
        backups = {
            path: _generate_temporary_path(resolved_path)
            for path, resolved_path in resolved_paths.items()
            if resolved_path.exists()
        }
        with ExitStack() as rollback:
            for path, backup in backups.items():
                with _convert_errors(path):
                    path.open("r+b").close()  # raises if the file is write-protected
                    _rename_file(resolved_paths[path], backup)
                rollback.callback(_rename_file, backup, resolved_paths[path])
            for target in other_targets:
                with _convert_errors(target):
                    _rename_file(temporary_paths[target], resolved_paths[target])
                rollback.callback(_remove_file, resolved_paths[target])
            with _convert_errors(last_target):
                _rename_file(temporary_paths[last_target], last_target.resolve())
            rollback.pop_all()
        for backup in backups.values():
            _remove_file(backup)


def check_not_same_file(source: Path | None, target: Path) -> None:
    is_same_file = False
    with suppress(OSError):
        is_same_file = source is not None and source.samefile(target)
    if is_same_file:
        raise InputError(create_diagnostic("overwrites-input", file=target.name))


@contextmanager
def _create_temporary_file(target: Path) -> Iterator[Path]:
    temporary_path = _generate_temporary_path(target.resolve())  # preserves a symlink
    try:
        with _convert_errors(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            _remove_stale_temporary_files(temporary_path.parent)
            temporary_path.touch()
            if target.is_file():
                target.open("r+b").close()  # fail early if write-protected or locked
                with suppress(OSError):  # many network shares reject chmod
                    shutil.copymode(target, temporary_path)  # preserves restrictive permissions
        yield temporary_path
    finally:
        _remove_file(temporary_path)


@contextmanager
def _convert_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except WriteError as error:  # a nested atomic write reports the temporary path as its target
        raise WriteError(target, error.cause) from error.cause
    except OSError as error:
        raise WriteError(target, error) from error


def _generate_temporary_path(path: Path) -> Path:
    return path.parent / f".{secrets.token_hex(4)}{TEMPORARY_FILE_MARKER}{path.suffix}"


def sync_file(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _rename_file(source: Path, destination: Path) -> None:
    for delay_s in RENAME_RETRY_DELAYS_S:
        with suppress(PermissionError):
            source.replace(destination)
            return
        time.sleep(delay_s)
    source.replace(destination)


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_stale_temporary_files(directory: Path) -> None:
    with suppress(OSError):
        for temporary_path in directory.glob(f".{'[0-9a-f]' * 8}{TEMPORARY_FILE_MARKER}*"):
            # A backup keeps its old mtime, but the rename updates its ctime.
            file_stat = temporary_path.stat()
            if time.time() - max(file_stat.st_mtime, file_stat.st_ctime) > STALE_FILE_AGE_S:
                temporary_path.unlink()
