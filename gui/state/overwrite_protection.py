"""Checks on which existing files the GUI may overwrite."""

from pathlib import Path

from engine.core.atomic_files import check_not_same_file
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.transforms import Join, get_transforms
from gui.state import preferences
from gui.state.document_state import DocumentState

# Companion files: those that "Save and export all" writes with the analysis file's stem.
COMPANION_SUFFIXES = (".xlsx", ".pdf", ".html")
MAX_RECORDED_COMPANIONS = 90


def check_not_source_file(state: DocumentState, target_path: Path) -> None:
    """Raise InputError if `target_path` is the table's source file, or a file joined to it.

    A saved analysis stores only the names of those files, so in that case names are compared.
    """
    for path in (state.source.path if state.source else None, *state.joined_paths):
        check_not_same_file(path, target_path)
    if state.source is None and state.table and target_path.exists():
        names = {target_path.name.casefold(), target_path.resolve().name.casefold()}
        joined_tables = [join.table for join in get_transforms(state.table.pipeline, Join)]
        if any(table.name.casefold() in names for table in (state.table, *joined_tables)):
            raise InputError(create_diagnostic("overwrites-source", file=target_path.name))


def get_companion_paths(analysis_path: Path) -> list[Path]:
    return [analysis_path.with_suffix(suffix) for suffix in COMPANION_SUFFIXES]


def find_foreign_companion(analysis_path: Path) -> Path | None:
    """Return an existing companion file that Partwise did not write or that has been modified."""
    recorded_signatures = preferences.get_value("companions").split("\n")
    existing_paths = [path for path in get_companion_paths(analysis_path) if path.exists()]
    return next(
        (path for path in existing_paths if _get_signature(path) not in recorded_signatures), None
    )


def record_companions(analysis_path: Path) -> None:
    signatures = [
        _get_signature(path) for path in get_companion_paths(analysis_path) if path.exists()
    ]
    all_signatures = [*signatures, *preferences.get_value("companions").split("\n")]
    preferences.set_value("companions", "\n".join(all_signatures[:MAX_RECORDED_COMPANIONS]))


def _get_signature(path: Path) -> str:
    """Return the size, mtime and name. A checksum of a large workbook would block the GUI."""
    stat_result = path.stat()
    return f"{stat_result.st_size} {stat_result.st_mtime_ns} {path.name}"
