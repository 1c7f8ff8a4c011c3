"""Saving and loading of `.partwise` files. docs/file-format.md specifies the format."""

__lazy_modules__ = ["engine.serialization.migrations"]

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from engine import __version__
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.validators import (
    expect_optional,
    expect_texts,
    expect_tuple,
    expect_type,
    require_condition,
)
from engine.prediction.wave_file import WaveFile
from engine.selection.result import Result
from engine.serialization.archive import convert_format_errors, read_archive, write_archive
from engine.serialization.migrations import migrate_document
from engine.serialization.records import Packer, Unpacker
from engine.summaries.labels import GroupLabel, get_group_names
from engine.summaries.profiles import compute_profiles

ANALYSIS_SUFFIX = ".partwise"
DOCUMENT_KEYS = {"written_by", "view", "profiled_columns", "names", "labels", "result", "waves"}


class SavedAnalysis(NamedTuple):
    result: Result
    labels: tuple[GroupLabel, ...]  # one for each group
    view_state: dict[str, Any]  # GUI state; not validated, so any key may be missing or invalid
    profiled_columns: tuple[str, ...] | None = None  # None selects the columns automatically
    waves: tuple[WaveFile, ...] = ()  # oldest first


def save_analysis(
    path: Path,
    result: Result,
    labels: Sequence[GroupLabel] = (),
    view_state: Mapping[str, Any] | None = None,
    profiled_columns: tuple[str, ...] | None = None,
    waves: tuple[WaveFile, ...] = (),
    progress: ProgressCallback = ignore_progress,
    group_names: Sequence[str] = (),
) -> None:
    """Write the analysis to `path` atomically. `progress` may raise to cancel the write.

    `group_names` are the displayed names, if the caller has already computed them.
    """
    group_count = result.grouping.group_count
    packer = Packer()
    packer.deduplicate_values(result.table, result.dataset)
    document = {
        "written_by": __version__,
        "view": dict(view_state or {}),
        "profiled_columns": profiled_columns,
        "names": group_names or get_group_names(compute_profiles(result.grouping), labels),
        "labels": packer.pack((*labels, *[GroupLabel()] * group_count)[:group_count]),
        "result": packer.pack(result),
        "waves": packer.pack(waves),
        "records": packer.records,
    }
    write_archive(path, document, packer.pools, progress)


def load_analysis(path: Path, progress: ProgressCallback = ignore_progress) -> SavedAnalysis:
    """Read the analysis at `path`. Groups and diagnostics are restored, not recomputed."""
    with convert_format_errors(path):
        document, pools = read_archive(path, progress)
        migrate_document(document)
        require_condition(document.keys() >= DOCUMENT_KEYS, "all DOCUMENT_KEYS")
        unpacker = Unpacker(document["records"], pools)
        result, labels, display_names, profiled_columns, waves = (
            unpacker.unpack(document[key])
            for key in ("result", "labels", "names", "profiled_columns", "waves")
        )
        require_condition(isinstance(result, Result), "a Result")
        require_condition(isinstance(document["view"], dict), "a view dict")
        dimensions = {"groups": result.grouping.group_count}
        for value, validator, description in (
            (labels, expect_tuple(expect_type(GroupLabel), "groups"), "a label per group"),
            (display_names, expect_texts("groups"), "a name per group"),
            (profiled_columns, expect_optional(expect_texts()), "column names"),
            (waves, expect_tuple(expect_type(WaveFile)), "waves"),
        ):
            require_condition(validator(value, dimensions), description)
    if document["written_by"] != __version__:
        # Keep the saved names: this release may generate others, and a CRM may depend on them.
        pairs = zip(labels, display_names, strict=True)
        labels = tuple(replace(label, name=name) for label, name in pairs)
    return SavedAnalysis(result, labels, document["view"], profiled_columns, waves)
