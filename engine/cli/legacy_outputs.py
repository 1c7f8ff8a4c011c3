"""Detection of the outputs of release 0.1.0, which wrote no checksums."""

import csv
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engine.core.unique_names import strip_numeric_suffix
from engine.readers.limits import MAX_BYTES

csv.field_size_limit(MAX_BYTES)  # the default rejects a cell of over 131,072 characters

SUMMARY_KEYS = {"method", "rows", "parts", "groups", "sizes", "in_no_group", "left_out", "notes"}
# An upper bound on the time that one run took to write its files.
MAX_WRITE_DURATION_S = 3600
# The sheet that contains the version is much smaller than this; row sheets may be much larger.
MAX_SETTINGS_SHEET_BYTES = 2**20


def is_summary(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() >= SUMMARY_KEYS


def is_from_same_run(path: Path, summary_path: Path, summary: Mapping[str, Any]) -> bool:
    """Return whether `path` is consistent with `summary`, and was last modified in the same run."""
    age_s = summary_path.stat().st_mtime - path.stat().st_mtime  # the summary was written last
    if not 0 <= age_s <= MAX_WRITE_DURATION_S:
        return False
    try:
        match path.suffix:
            case ".csv":
                return _is_consistent_with_summary(path, summary)
            case ".xlsx":
                return _is_unedited_workbook(path)
        return zipfile.is_zipfile(path)
    except ValueError, IndexError, csv.Error, zipfile.BadZipFile:
        return False


def _is_consistent_with_summary(path: Path, summary: Mapping[str, Any]) -> bool:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        header = [strip_numeric_suffix(name) for name in next(rows, [])]
        if header[:3] == ["group", "name", "rows"] and "group_name" not in header:
            return [int(row[2]) for row in rows] == summary["sizes"]
        has_rows_header = header[-1] == "note" and "group_name" in header
        return has_rows_header and sum(1 for _ in rows) == summary["rows"]


def _is_unedited_workbook(path: Path) -> bool:
    """Return whether `path` has Partwise's inline strings, which spreadsheets replace on saving."""
    with zipfile.ZipFile(path) as archive:
        return any(
            b"Partwise 0." in (xml := archive.read(entry)) and b"inlineStr" in xml
            for entry in archive.infolist()
            if entry.file_size < MAX_SETTINGS_SHEET_BYTES and "worksheets/" in entry.filename
        )
