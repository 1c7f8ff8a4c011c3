"""A later file that an analysis keeps, so that its waves can be compared again."""

__lazy_modules__ = ["engine.prediction.assignment"]

from dataclasses import dataclass, field

from engine.core.table import Table
from engine.models.grouping import Grouping
from engine.prediction.assignment import assign_rows
from engine.prediction.column_matching import ColumnMatches
from engine.selection.result import Result


@dataclass(frozen=True, eq=False)
class WaveFile:
    """It has no groups of its own, so it stays valid when the analysis is refitted."""

    table: Table
    matches: ColumnMatches = field(default_factory=dict)
    ignore_mismatch: bool = False

    def assign_rows(self, result: Result) -> Grouping:
        parts = {*result.dataset.selected_parts, *result.table.replaced_columns}
        matches = {part: column for part, column in self.matches.items() if part in parts}
        return assign_rows(result, self.table, matches, ignore_mismatch=self.ignore_mismatch)
