"""After any failure, every writer leaves the existing file intact and no temporary file."""

import errno
import os
import stat
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from engine.core import atomic_files
from engine.core.diagnostics import InputError
from engine.export.csv_file import write_csv
from engine.export.result_tables import build_rows_sheet
from engine.export.workbook import write_workbook
from engine.serialization.analysis_file import save_analysis
from tests.directories import read_files
from tests.test_engine.analyses import analysis

GROUP_NAMES = ["one", "two"]
WRITERS = {
    "csv": lambda path, result, **options: write_csv(
        path, build_rows_sheet(result.grouping, GROUP_NAMES), **options
    ),
    "workbook": lambda path, result, **options: write_workbook(
        path, result, GROUP_NAMES, **options
    ),
    "analysis": save_analysis,
}
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


@pytest.fixture(params=WRITERS)
def write_output(request):
    result = analysis("dirichlet")
    return lambda path, **options: WRITERS[request.param](path, result, **options)


@pytest.fixture(autouse=True)
def zero_retry_delays(monkeypatch):
    monkeypatch.setattr(atomic_files, "RENAME_RETRY_DELAYS_S", (0, 0, 0))


@pytest.fixture
def existing_path(tmp_path):
    (tmp_path / "old.out").write_text("old")
    return tmp_path / "old.out"


@contextmanager
def expect_input_error(code, existing_path):
    with pytest.raises(InputError) as exception_info:
        yield
    assert exception_info.value.diagnostic.code == code
    assert_unchanged(existing_path)


def assert_unchanged(existing_path):
    assert (list(existing_path.parent.iterdir()), existing_path.read_text()) == (
        [existing_path],
        "old",
    )


def create_failing_function(error_number):
    def raise_os_error(*_arguments, **_options):
        raise OSError(error_number, os.strerror(error_number))

    return raise_os_error


@pytest.mark.parametrize("max_file_bytes", [10, 2500])
def test_a_full_disk_leaves_the_existing_file_unchanged(
    write_output, existing_path, max_file_bytes
):
    resource = pytest.importorskip("resource")
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with expect_input_error("disk-full", existing_path):
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, original_limits[1]))
        try:
            write_output(existing_path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


def test_a_full_disk_error_from_fsync_leaves_the_existing_file_unchanged(
    write_output, existing_path, monkeypatch
):
    monkeypatch.setattr(os, "fsync", create_failing_function(errno.ENOSPC))
    with expect_input_error("disk-full", existing_path):
        write_output(existing_path)


# Errors are injected, because root ignores permissions and only Windows locks open files.
@pytest.mark.parametrize(
    ("method_name", "error_number"), [("touch", errno.EROFS), ("replace", errno.EACCES)]
)
def test_a_read_only_directory_or_locked_file_raises_not_writable(
    write_output, existing_path, monkeypatch, method_name, error_number
):
    monkeypatch.setattr(Path, method_name, create_failing_function(error_number))
    with expect_input_error("not-writable", existing_path):
        write_output(existing_path)


def test_a_parent_path_that_is_a_file_raises_not_written(write_output, existing_path):
    with expect_input_error("not-written", existing_path):
        write_output(existing_path / "new.out")


def test_cancellation_leaves_the_existing_file_unchanged(write_output, existing_path):
    def report_progress(fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_output(existing_path, progress=report_progress)
    assert_unchanged(existing_path)


@requires_posix
def test_permissions_and_symlinks_are_preserved(write_output, existing_path):
    existing_path.chmod(0o600)
    (link_path := existing_path.with_name("link.out")).symlink_to(existing_path)
    write_output(link_path)
    assert link_path.is_symlink() and existing_path.stat().st_size > 1000
    assert stat.S_IMODE(existing_path.stat().st_mode) == 0o600


def test_only_stale_temporary_files_are_removed(write_output, existing_path, monkeypatch):
    stale_path, active_path = (
        existing_path.with_name(f".0123abc{index}.partwise-draft.csv") for index in range(2)
    )
    stale_path.touch()
    active_path.touch()
    future_time_s = time.time() + 2 * atomic_files.STALE_FILE_AGE_S
    os.utime(active_path, (future_time_s, future_time_s))
    monkeypatch.setattr(time, "time", lambda: future_time_s)
    write_output(existing_path)
    assert set(existing_path.parent.iterdir()) == {existing_path, active_path}


def test_a_rename_is_retried_after_a_transient_lock(write_output, existing_path, monkeypatch):
    failing_attempts, original_replace = (
        iter([create_failing_function(errno.EACCES)] * 2),
        Path.replace,
    )
    monkeypatch.setattr(
        Path, "replace", lambda *paths: next(failing_attempts, original_replace)(*paths)
    )
    write_output(existing_path)
    assert existing_path.stat().st_size > 1000


def test_a_chmod_failure_does_not_prevent_the_write(write_output, existing_path, monkeypatch):
    monkeypatch.setattr(os, "chmod", create_failing_function(errno.EPERM))
    write_output(existing_path)
    assert existing_path.stat().st_size > 1000


@pytest.fixture
def file_set(tmp_path):
    """Writers for `a`, `b` and `c`, where `b`, `c` and `obsolete` exist."""
    for name in ("b", "c", "obsolete"):
        (tmp_path / name).write_text("old")
    return {
        tmp_path / name: lambda temporary_path: temporary_path.write_text("new") for name in "abc"
    }


def test_a_file_set_replaces_existing_files_and_removes_obsolete_files(file_set, tmp_path):
    atomic_files.write_file_set(file_set, [tmp_path / "obsolete"])
    assert read_files(tmp_path) == dict.fromkeys("abc", b"new")


@pytest.mark.parametrize("error", [OSError(errno.EIO, "I/O error"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing_index", range(5))
def test_a_file_set_is_rolled_back_if_any_rename_fails(
    file_set, tmp_path, monkeypatch, failing_index, error
):
    original_files, call_indices, original_replace = (
        read_files(tmp_path),
        iter(range(99)),
        Path.replace,
    )

    def rename_or_fail(*paths):
        if next(call_indices) == failing_index:
            raise error
        original_replace(*paths)

    monkeypatch.setattr(Path, "replace", rename_or_fail)
    with pytest.raises((InputError, KeyboardInterrupt)):
        atomic_files.write_file_set(file_set, [tmp_path / "obsolete"])
    assert read_files(tmp_path) == original_files


def test_a_failed_writer_changes_no_file_and_the_error_names_its_path(
    write_output, file_set, tmp_path, monkeypatch
):
    original_files = read_files(tmp_path)

    def write_to_full_disk(temporary_path):
        monkeypatch.setattr(os, "fsync", create_failing_function(errno.ENOSPC))
        write_output(temporary_path)

    with pytest.raises(InputError, match="no room on the disk for “b”"):
        atomic_files.write_file_set(file_set | {tmp_path / "b": write_to_full_disk})
    assert read_files(tmp_path) == original_files
