"""Exclusion of invalid rows, with a diagnostic for each cause. Used in fitting and prediction."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import map_parallel, take_rows
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.table import ExcludedRows, Table
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.preprocessing.array_statistics import ArrayStatistics

# A larger share of rows cannot be data entry errors; if negative, they are not a composition.
MAX_ERROR_SHARE = 0.2
# Rounding alone can make the sum of the parts exceed the total by this relative amount.
ROUNDING_TOLERANCE = 0.02
# Above this magnitude, squares and sums of the values overflow.
MAX_MAGNITUDE = 1e100


def create_no_valid_rows_error(excluded_rows: Sequence[ExcludedRows]) -> InputError:
    first_summary = excluded_rows[0].summary if excluded_rows else ""
    return InputError(create_diagnostic("no-usable-rows", reason=first_summary))


def get_included_mask(table: Table) -> BoolArray:
    """Return the mask of the rows that the pipeline of `table` does not exclude."""
    is_included = np.ones(table.row_count, bool)
    for exclusion in table.excluded_rows:
        is_included[exclusion.row_indices] = False
    return is_included


def create_remainder_name(table: Table) -> str:
    return make_unique_name(_("Other"), [column.name for column in table.columns])


def extract_part_values(table: Table, names: tuple[str, ...]) -> FloatArray:
    """Return the columns `names` as a new N × D array in column-major order."""
    numbers_by_name = {column.name: column.numbers for column in table.columns}
    selected_columns: dict[str, FloatArray] = {}
    for name in names:
        if name not in numbers_by_name:
            raise InputError(create_diagnostic("no-column", column=name))
        if (column := numbers_by_name[name]) is None:
            raise InputError(create_diagnostic("text-part", column=name))
        if name in selected_columns:
            raise InputError(create_diagnostic("part-twice", column=name))
        selected_columns[name] = column
    if len(selected_columns) >= 2:
        values = np.empty((len(selected_columns), table.row_count))
        copy_pairs = list(zip(values, selected_columns.values(), strict=True))
        map_parallel(lambda pair: np.copyto(*pair), copy_pairs, values.size)
        for column, factor in zip(values, compute_unit_factors(table, names), strict=True):
            if factor != 1:
                column *= factor
        return values.T
    if sum(column is not None for column in numbers_by_name.values()) >= 2:
        raise InputError(create_diagnostic("too-few-parts"))
    raise InputError(create_diagnostic("too-few-number-columns", file=table.name))


def compute_unit_factors(table: Table, names: Sequence[str]) -> list[float]:
    """Return the factor that converts each of the columns `names` to the largest of their units."""
    sizes = [table.get_column(name).unit_size for name in names]
    max_size = max(filter(None, sizes), default=1)
    return [size / max_size if size else 1.0 for size in sizes]


def describe_unit_conversion(table: Table, names: Sequence[str]) -> list[Diagnostic]:
    """Return a diagnostic if the columns `names` are converted, or if only some have a unit."""
    converted_count = sum(factor != 1 for factor in compute_unit_factors(table, names))
    if converted_count:
        return [create_count_diagnostic("units-converted", converted_count)]
    unitless_names = [name for name in names if not table.get_column(name).unit_size]
    if 0 < len(unitless_names) < len(names):
        return [create_diagnostic("units-incomplete", column=unitless_names[0])]
    return []


def count_missing_cells(table: Table, names: tuple[str, ...], values: FloatArray) -> int:
    """Return the number of NaNs in `values`, excluding those from unparsable cells."""
    invalid_count = sum(len(table.get_column(name).typo_rows) for name in names)
    return int(np.count_nonzero(np.isnan(values))) - invalid_count


def can_skip_screening(statistics: ArrayStatistics, is_measurements: bool) -> bool:
    """Return whether `statistics` show that `screen_rows` would exclude and replace nothing."""
    if not len(statistics.values) or not statistics.column_norms.max() <= MAX_MAGNITUDE:
        return False
    return is_measurements or bool(statistics.minimum >= 0 and statistics.row_sums.min() > 0)


def screen_rows(
    table: Table,
    names: tuple[str, ...],
    values: FloatArray,
    is_measurements: bool,
    is_missing_zero: bool,
    composition_total: float | None,
) -> tuple[IntArray, FloatArray, list[ExcludedRows]]:
    """Return the valid row indices, their values and the excluded rows.

    `values` is N × D, and may be modified. A `composition_total` appends a remainder column.
    """
    is_valid, excluded_rows = get_included_mask(table), [*table.excluded_rows]

    def exclude_rows(is_invalid: BoolArray, reason: Diagnostic) -> None:
        if len(row_indices := np.flatnonzero(is_invalid & is_valid)):
            is_valid[row_indices] = False
            excluded_rows.append(ExcludedRows.from_reason(table, row_indices, reason))

    minima, maxima = np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)
    lower_bound = -MAX_MAGNITUDE if is_measurements else 0
    out_of_range_mask = (minima < lower_bound) | (maxima > MAX_MAGNITUDE)
    for name, column, is_out_of_range in zip(names, values.T, out_of_range_mask, strict=True):
        if not is_out_of_range and not len(table.get_column(name).typo_rows):
            continue
        is_invalid = (column > MAX_MAGNITUDE) | (column < -MAX_MAGNITUDE)
        is_invalid[table.get_column(name).typo_rows] = True
        exclude_rows(is_invalid, create_diagnostic("unusable-number", column=name))
        if not is_measurements:
            exclude_rows(column < 0, create_diagnostic("negative", column=name))

    if is_measurements:
        reason = create_diagnostic("empty-row")
        exclude_rows(np.isnan(values).min(axis=1), reason)
    elif len(zero_rows := np.flatnonzero(is_valid & ~(values > 0).any(axis=1))):
        is_valid[zero_rows] = False
        excluded_rows.append(ExcludedRows.from_zero_rows(table, zero_rows))
    if is_missing_zero:
        values = np.nan_to_num(values, copy=False)
    if composition_total is not None:
        remainders = composition_total - values.sum(axis=1)
        reason = create_diagnostic("over-whole", whole=composition_total)
        exclude_rows(remainders < -ROUNDING_TOLERANCE * composition_total, reason)
        remainders = np.where(remainders < 1e-9 * composition_total, 0, remainders)
        values = np.vstack([values.T, remainders]).T
    if not is_measurements and (missing_mask := np.isnan(values)).any():
        reason = create_diagnostic("one-value")
        exclude_rows(missing_mask.sum(axis=1) >= values.shape[1] - 1, reason)

    if not is_valid.any():
        raise create_no_valid_rows_error(excluded_rows)
    row_indices = np.flatnonzero(is_valid)
    return row_indices, take_rows(values, row_indices) if excluded_rows else values, excluded_rows


def check_negative_share(table: Table, names: tuple[str, ...], values: FloatArray) -> None:
    is_negative = values < 0
    row_indices = np.flatnonzero(is_negative.any(axis=1))
    if len(row_indices) > max(1, MAX_ERROR_SHARE * len(values)):
        diagnostic = create_diagnostic(
            "negative-values",
            count=len(row_indices),
            column=names[int(is_negative[row_indices[0]].argmax())],
            row=int(table.source_row_numbers[row_indices[0]]),
        ).with_remedy("treat-as-measurements", data_kind="measurements", method="auto")
        raise InputError(diagnostic)
