"""The `--out` directory: overwrite protection, and atomic replacement of the output files."""

import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from engine.cli.legacy_outputs import is_from_same_run, is_summary
from engine.core.atomic_files import FileWriter, WriteError, check_not_same_file, write_file_set
from engine.core.diagnostics import InputError, create_diagnostic

ANALYSIS_FILENAME, ROWS_FILENAME, GROUPS_FILENAME = "analysis.partwise", "rows.csv", "groups.csv"
WORKBOOK_FILENAME, SUMMARY_FILENAME = "workbook.xlsx", "summary.json"
TYPING_TOOL_FILENAME, SPSS_FILENAME = "typing_tool.xlsx", "rows.sav"
DECK_FILENAME = "slides.pptx"
# The files that are written only on request, by the name of their option.
OPTIONAL_FILENAMES = {
    "workbook": WORKBOOK_FILENAME,
    "typing-tool": TYPING_TOOL_FILENAME,
    "deck": DECK_FILENAME,
    "spss": SPSS_FILENAME,
}
OUTPUT_FILENAMES = (
    ROWS_FILENAME,
    GROUPS_FILENAME,
    SUMMARY_FILENAME,
    ANALYSIS_FILENAME,
    *OPTIONAL_FILENAMES.values(),
)
# The command that wrote the outputs, and the checksum of each.
MANIFEST_FILENAME = ".partwise-outputs.json"

CHECKSUM_BLOCK_BYTES = 2**20


@dataclass(frozen=True)
class OutputDirectory:
    path: Path
    command: str
    input_paths: Sequence[Path]

    def check_files(self, names: Collection[str]) -> list[Path]:
        """Raise InputError if writing `names` would lose data. Return the obsolete output paths."""
        try:
            previous_command, is_unedited = self._read_manifest() or self._infer_manifest()
            affected_names = {*names, *is_unedited}
            for name in OUTPUT_FILENAMES:
                if name not in affected_names or not self._has_content(name):
                    continue
                if name in is_unedited and previous_command != self.command:
                    code = "other-command-output"
                    raise InputError(create_diagnostic(code, file=name, command=previous_command))
                for input_path in self.input_paths:
                    check_not_same_file(input_path, self.path / name)
                if not is_unedited.get(name):
                    code = "edited-output" if name in is_unedited else "foreign-output"
                    raise InputError(create_diagnostic(code, file=name))
        except OSError as error:
            raise WriteError(Path(error.filename or self.path), error) from error
        return [self.path / name for name in is_unedited if name not in names]

    def write_files(self, writers: Mapping[str, FileWriter]) -> None:
        checksums: dict[str, str] = {}
        obsolete_paths = self.check_files(writers)

        def write_output(name: str, temporary_path: Path) -> None:
            writers[name](temporary_path)
            checksums[name] = _compute_checksum(temporary_path)

        def write_manifest(temporary_path: Path) -> None:
            manifest = {"command": self.command, "files": checksums}
            temporary_path.write_text(format_json(manifest) + "\n")

        outputs: dict[Path, FileWriter] = {
            self.path / name: partial(write_output, name) for name in writers
        }
        write_file_set(outputs | {self.path / MANIFEST_FILENAME: write_manifest}, obsolete_paths)

    def _has_content(self, name: str) -> bool:
        """Return False if `name` is absent or empty, as after the shell's `> summary.json`."""
        path = self.path / name
        return path.is_dir() or (path.exists() and path.stat().st_size > 0)

    def _read_manifest(self) -> tuple[str, dict[str, bool]] | None:
        """Return the previous command, and whether each of its remaining files is unedited."""
        match _read_json(self.path / MANIFEST_FILENAME):
            case {"command": str(command), "files": dict(checksums)}:
                return command, {
                    name: _compute_checksum(self.path / name) == checksums[name]
                    for name in OUTPUT_FILENAMES
                    if name in checksums and (self.path / name).is_file()
                }
        return None

    def _infer_manifest(self) -> tuple[str, dict[str, bool]]:
        """Infer the manifest of outputs from release 0.1.0, which wrote none."""
        summary_path = self.path / SUMMARY_FILENAME
        if not is_summary(summary := _read_json(summary_path)):
            return "", {}
        command = "assign" if "shifts" in summary else "fit"
        names = [ROWS_FILENAME, GROUPS_FILENAME, WORKBOOK_FILENAME]
        if command == "fit":
            names.append(ANALYSIS_FILENAME)
        is_unedited = {
            name: is_from_same_run(self.path / name, summary_path, summary)
            for name in names
            if (self.path / name).is_file()
        }
        # The workbook was optional, so the user may have created this file.
        if not is_unedited.get(WORKBOOK_FILENAME, True):
            del is_unedited[WORKBOOK_FILENAME]
        expected_text = format_json(summary) + "\n"
        is_unedited[SUMMARY_FILENAME] = summary_path.read_text("utf-8") == expected_text
        return command, is_unedited


def format_json(value: Mapping[str, Any]) -> str:
    return json.dumps(value, indent=2, allow_nan=False)


def _read_json(path: Path) -> Any:
    """Return None if the file is absent or is not JSON."""
    try:
        return json.loads(path.read_text("utf-8"), parse_constant=str) if path.is_file() else None
    except ValueError:
        return None


def _compute_checksum(path: Path) -> str:
    """Return the size and CRC-32 of `path`, which detect edits but not deliberate tampering."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(CHECKSUM_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
        return f"{file.tell()}:{checksum:08x}"
