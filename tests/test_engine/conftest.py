"""Fixtures that run a command or read a file in this process."""

import json
import sys

import pytest

from engine.cli.commands import run_command
from engine.core.diagnostics import InputError
from engine.core.table import ReadOptions
from engine.preprocessing.loading import read_table
from engine.readers import delimited_text


def reject_json_constant(constant):
    raise AssertionError(f"{constant} is not JSON")


@pytest.fixture
def partwise(capsys):
    def run_cli(*arguments):
        exit_status = run_command([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        assert (exit_status, captured.err) == (0, "")
        return json.loads(captured.out, parse_constant=reject_json_constant)

    return run_cli


@pytest.fixture
def refusal(capsys):
    def get_cli_error(*arguments):
        with pytest.raises(SystemExit, match=r"^2$"):
            sys.exit(run_command([str(argument) for argument in arguments]))
        captured = capsys.readouterr()
        assert captured.out == "" and captured.err.count("\n") == 1
        return captured.err

    return get_cli_error


@pytest.fixture
def read_content(tmp_path):
    """Return a function that writes text or bytes to a file and reads it as a table."""

    def read_content(content, file_encoding="utf-8", name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode(file_encoding) if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options))

    return read_content


@pytest.fixture
def get_read_error(read_content):
    def get_read_error(content, **options):
        with pytest.raises(InputError) as exception_info:
            read_content(content, **options)
        return exception_info.value.diagnostic

    return get_read_error


@pytest.fixture
def small_chunks(monkeypatch):
    """Lower the size thresholds so that a file of a few kilobytes is read in chunks."""
    monkeypatch.setattr(delimited_text, "SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(delimited_text, "FIRST_CHUNK_BYTES", 500)
    monkeypatch.setattr(delimited_text, "MAX_CHUNK_BYTES", 1000)
