"""A table with the choices that depend on its pipeline, and the edits that change them.

Every edit is a pure function that runs in a job, and raises InputError if it does not apply.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, IntArray
from engine.core.diagnostics import InputError
from engine.core.progress import ProgressCallback
from engine.core.settings import DataKind, Settings
from engine.core.table import Choice, Table
from engine.core.transforms import (
    Difference,
    Filter,
    Merge,
    Pipeline,
    Pivot,
    RowExclusion,
    Transform,
    Units,
    Weight,
    add_transforms,
    get_transforms,
    remove_transform,
)
from engine.preprocessing.inference.selection import complete_pipeline
from engine.preprocessing.part_selection import get_selected_parts
from engine.preprocessing.pipeline.application import apply_pipeline, map_parts
from engine.preprocessing.row_screening import extract_part_values
from engine.summaries.levels import is_identifier
from engine.summaries.part_names import strip_common_prefix
from gui.state.data_source import DataSource
from gui.state.examples import Example

type PreparationEdit = Callable[[Preparation, ProgressCallback], Preparation]


@dataclass(frozen=True, eq=False)
class Preparation:
    table: Table
    source: DataSource | None = None  # None if the table came from a saved analysis
    parts: tuple[str, ...] | None = None  # None selects the table's suggested parts
    inferred_pipeline: Pipeline = ()  # any other transform of the table is the user's
    joined_paths: tuple[Path, ...] = ()  # protected from being overwritten, like the source
    data_kind: DataKind = "auto"  # which columns are selected if `parts` is None depends on it

    @classmethod
    def from_source(cls, source: DataSource, progress: ProgressCallback) -> Self:
        table = source.read_table(progress)
        return cls(table, source, inferred_pipeline=table.pipeline)

    @classmethod
    def from_example(cls, example: Example, progress: ProgressCallback) -> Self:
        preparation = cls.from_source(example.source, progress)
        return preparation.with_transforms(example.transforms, progress)

    @property
    def selected_parts(self) -> tuple[str, ...]:
        return get_selected_parts(self.table, Settings(parts=self.parts, data_kind=self.data_kind))

    def check_part_count(self) -> None:
        """Raise InputError if the table has fewer than two numeric columns."""
        extract_part_values(self.table, tuple(list_part_candidates(self.table)[:2]))

    def fill_caches(self) -> None:
        """Compute what the panels need from a new table. Call this in the job that makes it."""
        columns = self.table.columns
        for names in (list_part_candidates(self.table), [column.name for column in columns]):
            strip_common_prefix(tuple(names))
        strip_common_prefix(self.selected_parts)
        for column in columns:
            if column.numbers is None:
                is_identifier(column)

    def with_pipeline(self, pipeline: Pipeline, progress: ProgressCallback) -> Self:
        old_pipeline, inferred_pipeline = self.table.pipeline, self.inferred_pipeline
        has_new_layout = _differ_in(old_pipeline, pipeline, Pivot)
        if has_new_layout:  # these steps denote the rows and columns of the previous one
            obsolete = (
                get_transforms(pipeline, RowExclusion),
                get_transforms(inferred_pipeline, Units),
            )
            pipeline = tuple(each for each in pipeline if each not in chain(*obsolete))
        table = apply_pipeline(self.table, pipeline, progress)
        if has_new_layout:
            table = complete_pipeline(table)
            inferred_pipeline += tuple(each for each in table.pipeline if each not in pipeline)
        # A filter or a weight does not say what the parts are, so the question stays open.
        is_answered = _differ_in(old_pipeline, pipeline, Pivot, Difference, Units)
        question = None if is_answered else self.table.question
        table = table if table.question is question else replace(table, question=question)
        parts = None
        if self.parts is not None and not _differ_in(old_pipeline, pipeline, Pivot, Difference):
            parts = transfer_parts(self.parts, old_pipeline, table) or None
        return replace(self, table=table, parts=parts, inferred_pipeline=inferred_pipeline)

    def with_transforms(self, transforms: Sequence[Transform], progress: ProgressCallback) -> Self:
        return self.with_pipeline(add_transforms(self.table.pipeline, *transforms), progress)

    def without_transform(self, transform: Transform, progress: ProgressCallback) -> Self:
        return self.with_pipeline(remove_transform(self.table.pipeline, transform), progress)

    def with_merge(self, merge: Merge, progress: ProgressCallback) -> Self:
        """Add `merge`. Renaming the result of an earlier Merge edits that one instead."""
        pipeline = self.table.pipeline
        for earlier in get_transforms(pipeline, Merge):
            if merge.columns == (earlier.name,) and not _is_referenced(earlier, pipeline):
                pipeline = remove_transform(pipeline, earlier)
                if earlier.columns == (merge.name,):
                    return self.with_pipeline(pipeline, progress)
                merge = replace(earlier, name=merge.name)
                break
        return self.with_pipeline(add_transforms(pipeline, merge), progress)

    def with_rows_excluded(
        self, row_numbers: IntArray, is_excluded: bool, progress: ProgressCallback
    ) -> Self:
        """Add source `row_numbers` to the pipeline's single RowExclusion, or remove them."""
        combine = np.union1d if is_excluded else np.setdiff1d
        new_numbers = combine(_get_excluded_row_numbers(self.table), row_numbers).tolist()
        pipeline = [each for each in self.table.pipeline if not isinstance(each, RowExclusion)]
        exclusions = [RowExclusion(tuple(new_numbers))] if new_numbers else []
        return self.with_pipeline((*pipeline, *exclusions), progress)

    def with_choice(self, choice: Choice, progress: ProgressCallback) -> Self:
        """Answer the table's question."""
        table = replace(apply_pipeline(self.table, choice.pipeline, progress), question=None)
        answered = replace(self, table=table, parts=choice.parts, inferred_pipeline=choice.pipeline)
        return answered._add_applicable_transforms(self._list_user_transforms(table), progress)

    def with_source(self, source: DataSource, progress: ProgressCallback) -> Self:
        """Read `source`, and repeat the user's edits that still apply to it."""
        table = source.read_table(progress)
        reread = replace(
            self, table=table, source=source, parts=None, inferred_pipeline=table.pipeline
        )
        removed = set(self.inferred_pipeline) - set(self.table.pipeline)
        if removed.intersection(table.pipeline):
            with suppress(InputError):
                pipeline = tuple(each for each in table.pipeline if each not in removed)
                reread = reread.with_pipeline(pipeline, progress)
        reread = reread._add_applicable_transforms(self._list_user_transforms(table), progress)
        if self.parts and set(self.parts) <= set(list_part_candidates(reread.table)):
            return replace(reread, parts=self.parts)
        return reread

    def _list_user_transforms(self, new_table: Table) -> list[Transform]:
        """Return the user's transforms, without a RowExclusion if `new_table` has other rows."""
        old_options, options = self.table.options, new_table.options
        has_same_rows = (
            old_options.sheet == options.sheet
            and old_options.is_transposed == options.is_transposed
            and not _differ_in(self.inferred_pipeline, new_table.pipeline, Pivot)
        )
        return [
            transform
            for transform in self.table.pipeline
            if transform not in self.inferred_pipeline
            and (has_same_rows or not isinstance(transform, RowExclusion))
        ]

    def _add_applicable_transforms(
        self, transforms: Sequence[Transform], progress: ProgressCallback
    ) -> Self:
        preparation = self
        for transform in transforms:
            with suppress(InputError):
                preparation = preparation.with_transforms([transform], progress)
        return preparation


def list_part_candidates(table: Table) -> list[str]:
    """Return the names of the columns that can be parts."""
    return [
        column.name
        for column in table.columns
        if column.numbers is not None
        and column.name not in table.replaced_columns
        and column.name != table.weight_column
    ]


def transfer_parts(parts: tuple[str, ...], old_pipeline: Pipeline, table: Table) -> tuple[str, ...]:
    """Return `parts`, which are columns under `old_pipeline`, as columns of `table`."""
    for merge in reversed(get_transforms(old_pipeline, Merge)):
        parts = tuple(
            name for part in parts for name in (merge.columns if part == merge.name else (part,))
        )
    candidates = set(list_part_candidates(table))
    return tuple(part for part in map_parts(table, parts) if part in candidates)


def get_deselected_mask(table: Table) -> BoolArray:
    """Return the mask of the rows that only a RowExclusion excludes."""
    is_deselected = np.zeros(table.row_count, bool)
    for exclusion in table.excluded_rows:
        is_deselected[exclusion.row_indices] = exclusion.reason.code == "row-deselected"
    return is_deselected


def _get_excluded_row_numbers(table: Table) -> IntArray:
    """Return the source row numbers that the user has excluded by selection."""
    exclusions = get_transforms(table.pipeline, RowExclusion)
    return np.array([number for each in exclusions for number in each.row_numbers], np.intp)


def _differ_in(pipeline: Pipeline, other_pipeline: Pipeline, *types: type[Transform]) -> bool:
    return any(isinstance(each, types) for each in set(pipeline) ^ set(other_pipeline))


def _is_referenced(merge: Merge, pipeline: Pipeline) -> bool:
    """Return whether another transform of `pipeline` uses the result of `merge`."""
    return any(
        (isinstance(each, Filter | Weight) and each.column == merge.name)
        or (isinstance(each, Merge) and merge.name in each.columns and each != merge)
        for each in pipeline
    )
