"""Assignment of a new table's rows to the groups of an analysis, without refitting."""

from dataclasses import replace
from itertools import compress

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import BoolArray, FloatArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.row_operations import normalize_rows, subsample_rows
from engine.core.table import Column, ExcludedRows, Table
from engine.models.grouping import Grouping
from engine.prediction.classification import classify_rows
from engine.prediction.column_drift import find_changed_column
from engine.prediction.column_matching import (
    ColumnMatches,
    UnmatchedPartsError,
    is_numeric_or_empty,
    match_columns,
    promote_header_row,
    resolve_repeated_names,
)
from engine.prediction.exchanged_columns import find_exchanged_columns
from engine.prediction.outlier_causes import explain_outliers
from engine.prediction.pipeline_transfer import (
    list_required_columns,
    rename_columns,
    rename_source_columns,
    transfer_pipeline,
)
from engine.prediction.reworded_columns import find_rewordings
from engine.prediction.total_drift import find_total_mismatch
from engine.prediction.unit_conversion import convert_units
from engine.preprocessing.blank_cells import match_constant_total
from engine.preprocessing.row_screening import (
    count_missing_cells,
    create_no_valid_rows_error,
    extract_part_values,
    get_included_mask,
    screen_rows,
)
from engine.selection.result import Result, filter_table_diagnostics

# A zero in a part that had none in the fit is imputed as the part's minimum fitted share, capped at
# this value: a share above 1% is rarely recorded as 0.
MAX_IMPUTED_SHARE = 0.01
# A part that was in no fitted row, and is in a larger share of the new rows, is a new part.
MAX_RARE_PRESENCE_RATE = 0.2
# Enough fitted rows to estimate the total of a complete row.
REFERENCE_ROW_COUNT = 2000


class MismatchError(InputError):
    """The new rows' columns or totals differ from the fit's. `ignore_mismatch` overrides it."""


def assign_rows(
    result: Result,
    table: Table,
    column_overrides: ColumnMatches | None = None,
    progress: ProgressCallback = ignore_progress,
    ignore_mismatch: bool = False,
) -> Grouping:
    """Assign the rows of `table` to the groups of `result`.

    `column_overrides` resolves parts that have no column of their name; see UnmatchedPartsError.
    Unless `ignore_mismatch`, raise MismatchError for exchanged columns, or other totals or units.
    """
    overrides = column_overrides or {}
    parts, other_names = list_required_columns(result.table, result.dataset.selected_parts)
    rewordings = find_rewordings(
        result.table.source_table, table.source_table, parts, other_names, overrides
    )
    # The saved pipeline runs under the fitted names, and then the file's own are restored.
    file_names = rewordings.matches
    table = rename_source_columns(table, {new: fitted for fitted, new in file_names.items()})
    try:
        grouping = _assign_renamed_rows(result, table, overrides, progress, ignore_mismatch)
    except UnmatchedPartsError as error:
        error.suggestions = rewordings.suggestions
        raise
    if not file_names:
        return grouping
    return replace(
        grouping,
        table=rename_columns(grouping.table, file_names),
        source_columns=tuple(file_names.get(name, name) for name in grouping.source_columns),
        diagnostics=(*rewordings.diagnostics, *grouping.diagnostics),
    )


def list_assignment_diagnostics(grouping: Grouping) -> list[Diagnostic]:
    """Return the diagnostics of assigning the rows, then those of reading their table."""
    table_diagnostics = filter_table_diagnostics(grouping.table, grouping.source_columns)
    return [*grouping.diagnostics, *table_diagnostics]


def _assign_renamed_rows(
    result: Result,
    table: Table,
    overrides: ColumnMatches,
    progress: ProgressCallback,
    ignore_mismatch: bool,
) -> Grouping:
    dataset, is_measurements = result.dataset, result.grouping.is_measurements
    uses_counts = METHODS[result.model.method].uses_counts
    composition_total = None if is_measurements else result.settings.composition_total
    selected_parts = dataset.selected_parts
    input_parts = selected_parts if composition_total is None else selected_parts[:-1]
    constant_parts = [part for part in input_parts if part not in dataset.parts]
    table, overrides = transfer_pipeline(result.table, input_parts, table, overrides)
    skipped_filters = [each for each in table.diagnostics if each.code == "filter-skipped"]
    if skipped_filters and not ignore_mismatch:
        raise MismatchError(skipped_filters[0])
    table = promote_header_row(input_parts, table)
    matches = resolve_repeated_names(table, input_parts, result.table, overrides)
    # A remainder depends on every part, even those that the model ignores.
    optional_parts = constant_parts if composition_total is None else ()
    source_columns = match_columns(table, input_parts, matches, optional_parts)
    names = tuple(source_columns.values())
    matched_indices = [input_parts.index(part) for part in source_columns]
    missing_parts = [
        part
        for part in input_parts
        if part not in source_columns and (composition_total or part not in constant_parts)
    ]
    diagnostics = [create_diagnostic("part-unknown", part=part) for part in missing_parts]

    values = extract_part_values(_convert_empty_columns(table, names), names)
    fitted_values = _select_columns(dataset.selected_values, matched_indices)
    included_values = values
    if table.excluded_rows:  # their values are no evidence of a change
        included_values = np.where(get_included_mask(table)[:, None], values, np.nan)
    if mismatch := _find_mismatch(result, table, source_columns, included_values, fitted_values):
        if not ignore_mismatch:
            raise MismatchError(mismatch)
        diagnostics.append(create_diagnostic("mismatch-ignored", reason=mismatch))
    if not is_measurements:
        diagnostics += convert_units(values, fitted_values, uses_counts, composition_total)
    is_missing_zero = _resolve_missing_as_zero(result, values, fitted_values, input_parts)
    if count_missing_cells(table, names, values):
        code = "new-blanks-are-zeros" if is_missing_zero else "new-blanks-unknown"
        diagnostics.append(create_diagnostic(code))
    valid_rows, values, excluded_rows = screen_rows(
        table, names, values, is_measurements, is_missing_zero, composition_total
    )

    if len(matched_indices) < len(input_parts):  # any remainder is then missing too
        matched_values = values
        values = np.full((len(selected_parts), len(values)), np.nan).T
        values[:, matched_indices] = matched_values[:, : len(matched_indices)]
    varying_values = _select_columns(values, [selected_parts.index(part) for part in dataset.parts])
    if not is_measurements and not (has_positive_part := (varying_values > 0).any(axis=1)).all():
        excluded_rows.append(ExcludedRows.from_zero_rows(table, valid_rows[~has_positive_part]))
        if not has_positive_part.any():
            raise create_no_valid_rows_error(excluded_rows)
        valid_rows = valid_rows[has_positive_part]
        values = values[has_positive_part]
        varying_values = varying_values[has_positive_part]
    diagnostics += [exclusion.summary for exclusion in excluded_rows]

    if not is_measurements and not uses_counts:
        varying_values, zero_diagnostics = _impute_new_zeros(result, varying_values)
        diagnostics += zero_diagnostics
    assignment = classify_rows(result, varying_values, values, progress)
    diagnostics[:0] = explain_outliers(result, values, assignment.groups)
    return Grouping(
        table,
        selected_parts,
        is_measurements,
        valid_rows,
        values,
        assignment,
        tuple(excluded_rows),
        names,
        tuple(diagnostics),
        class_names=result.grouping.class_names,
    )


def _find_mismatch(
    result: Result,
    table: Table,
    source_columns: dict[str, str],
    values: FloatArray,
    fitted_values: FloatArray,
) -> Diagnostic | None:
    """Return a diagnostic if the model's parts are exchanged, or differ in total or unit."""

    def select_parts(mask: BoolArray) -> tuple[list[str], FloatArray, FloatArray]:
        indices = np.flatnonzero(mask).tolist()
        names = list(compress(source_columns.values(), mask))
        return names, _select_columns(values, indices), _select_columns(fitted_values, indices)

    is_varying = np.isin(list(source_columns), result.dataset.parts)
    if is_varying.sum() < 2:
        return None
    varying_columns, is_measurements = select_parts(is_varying), result.grouping.is_measurements
    exchange = find_exchanged_columns(*varying_columns, is_measurements)
    if exchange or is_measurements:
        return exchange
    # A rare part may be in no fitted row by chance. The model ignores it, but it is in the total.
    presence_rates = (values > 0).mean(axis=0)
    is_rare = (presence_rates > 0) & (presence_rates < MAX_RARE_PRESENCE_RATE)
    summed_columns = select_parts(is_varying | is_rare)
    mismatch = find_total_mismatch(table, *summed_columns, result.dataset.is_missing_zero)
    return mismatch or find_changed_column(*varying_columns)


def _select_columns(values: FloatArray, indices: list[int]) -> FloatArray:
    return values if indices == list(range(values.shape[1])) else values[:, indices]


def _convert_empty_columns(table: Table, names: tuple[str, ...]) -> Table:
    nan_values = np.full(table.row_count, np.nan)
    columns = [
        Column(column.name, nan_values)
        if column.numbers is None and column.name in names and is_numeric_or_empty(column)
        else column
        for column in table.columns
    ]
    return replace(table, columns=tuple(columns))


def _resolve_missing_as_zero(
    result: Result, values: FloatArray, fitted_values: FloatArray, input_parts: tuple[str, ...]
) -> bool:
    """Return the fit's `is_missing_zero`, or infer it if the fitted rows had no missing values."""
    settings = result.settings
    is_automatic = (
        settings.missing_values == "auto"
        and not result.grouping.is_measurements
        and not settings.composition_total
    )
    if is_automatic and not np.isnan(extract_part_values(result.table, input_parts)).any():
        reference_rows = subsample_rows(fitted_values, REFERENCE_ROW_COUNT)
        return bool(match_constant_total(np.vstack([reference_rows, values])))
    return result.dataset.is_missing_zero


def _impute_new_zeros(result: Result, values: FloatArray) -> tuple[FloatArray, list[Diagnostic]]:
    """Impute zeros in parts that had none in the fit.

    The model has no zero probability for such a part, and would treat the value as missing.
    """
    fitted_values, zero_mask = result.dataset.values, values == 0
    zero_mask[:, result.dataset.share_space.zero_parts] = False
    if not zero_mask.any():
        return values, []
    min_shares = np.nanmin(normalize_rows(fitted_values), axis=0)
    totals = np.nansum(values, axis=1, keepdims=True)
    imputed_values = np.minimum(min_shares, MAX_IMPUTED_SHARE) * totals
    diagnostic = create_count_diagnostic("new-zeros", int(zero_mask.sum()))
    return np.where(zero_mask, imputed_values, values), [diagnostic]
