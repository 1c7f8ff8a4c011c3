"""The source of a table: a file, pasted text or a bundled example."""

__lazy_modules__ = ["engine.preprocessing.loading"]

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path

from engine import RESOURCES
from engine.core.diagnostics import Remedy
from engine.core.table import ReadOptions, Table
from engine.preprocessing.loading import read_pasted_text, read_table


@dataclass(frozen=True)
class DataSource:
    path: Path | None = None
    pasted_text: str = ""
    options: ReadOptions = field(default_factory=ReadOptions)  # only the user's overrides

    @property
    def user_file_path(self) -> Path | None:
        return self.path if self.path and RESOURCES not in self.path.parents else None

    def read_table(self, progress: Callable[[float], None]) -> Table:
        if self.path is None:
            return read_pasted_text(self.pasted_text, self.options)
        return read_table(self.path, self.options, progress)


def is_read_options_remedy(remedy: Remedy) -> bool:
    return remedy.changes.keys() <= {option.name for option in fields(ReadOptions)}
