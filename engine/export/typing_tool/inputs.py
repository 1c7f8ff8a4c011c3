"""The file's own columns as inputs: their validation, and their conversion to the model's parts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.table import Column, Table
from engine.core.transforms import Difference, Merge, get_transforms
from engine.preprocessing.row_screening import compute_unit_factors
from engine.selection.result import Result
from engine.summaries.part_names import strip_common_prefix


@dataclass(frozen=True, eq=False)
class Inputs:
    """The I columns of the file from which the P selected parts are an affine function."""

    columns: tuple[Column, ...]  # in the file's order
    names: tuple[str, ...]  # as in the file, even if a Merge has renamed the column
    matrix: FloatArray  # I × P
    offsets: FloatArray  # P
    is_missing_zero: bool

    @classmethod
    def from_result(cls, result: Result) -> Self:
        table, dataset = result.table, result.dataset
        total = None if dataset.is_measurements else result.settings.composition_total
        parts = dataset.selected_parts if total is None else dataset.selected_parts[:-1]
        part_terms = [_expand_column(table, part) for part in parts]
        columns = [each for each in table.columns if any(each.name in t for t in part_terms)]
        indices = {None: 0} | {column.name: index for index, column in enumerate(columns, 1)}
        matrix = np.zeros((len(indices), len(parts)))
        for part_index, terms in enumerate(part_terms):
            matrix[[indices[name] for name in terms], part_index] = list(terms.values())
        matrix *= compute_unit_factors(table, parts)
        if total is not None:
            matrix = np.column_stack([matrix, -matrix.sum(axis=1)])
            matrix[0, -1] += total
        file_names = _find_file_names(table)
        names = tuple(file_names.get(column.name, column.name) for column in columns)
        return cls(tuple(columns), names, matrix[1:], matrix[0], dataset.is_missing_zero)

    @property
    def short_names(self) -> list[str]:
        """The names without the wording of a question that they share."""
        return list(strip_common_prefix(self.names).values())

    @property
    def is_additive(self) -> bool:
        """Whether the inputs have one unit and are not cumulative, so that they have a total."""
        return bool((self.matrix.max(axis=1) == 1).all() and not self.matrix[:, 0].min() < 0)

    def take_values(self, table_rows: IntArray) -> FloatArray:
        """Return rows × I values, with NaN for an unknown one."""
        values = np.array([get_column_numbers(column)[table_rows] for column in self.columns]).T
        return np.nan_to_num(values) if self.is_missing_zero else values


def get_column_numbers(column: Column) -> FloatArray:
    assert column.numbers is not None
    return column.numbers


def _expand_column(table: Table, name: str) -> dict[str | None, float]:
    """Return the coefficient of each file column in the column `name`. None keys the constant."""
    column = table.get_column(name)
    if not column.sources:
        return {name: 1.0}
    if Difference(column.sources) in table.pipeline:
        intervals = [each for each in table.columns if each.sources == column.sources]
        index = intervals.index(column)
        lower_terms: dict[str | None, float] = dict.fromkeys(column.sources[index : index + 1], -1)
        if index:
            return {column.sources[index - 1]: 1.0} | lower_terms
        totals = get_column_numbers(column) + get_column_numbers(
            table.get_column(column.sources[0])
        )
        return lower_terms | {None: round(np.nanmax(totals))}
    terms: dict[str | None, float] = {}
    factors = compute_unit_factors(table, column.sources)
    for source, factor in zip(column.sources, factors, strict=True):
        for key, coefficient in _expand_column(table, source).items():
            terms[key] = terms.get(key, 0) + factor * coefficient
    return terms


def _find_file_names(table: Table) -> dict[str, str]:
    """Return the original name of each column whose name a Merge has taken."""
    return {
        source: merge.name
        for merge in get_transforms(table.pipeline, Merge)
        if table.has_column(merge.name)
        for source, name in zip(table.get_column(merge.name).sources, merge.columns, strict=False)
        if name == merge.name
    }
