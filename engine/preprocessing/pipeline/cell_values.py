"""Transforms that change what some numbers mean: missing codes, negative limits and units."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import BoolArray, TextArray
from engine.core.diagnostics import InputError, create_count_diagnostic, create_diagnostic
from engine.core.table import Column, Table
from engine.core.transforms import MissingCodes, NegativeLimits, Units
from engine.core.translation import format_list
from engine.preprocessing.pipeline.cells import get_numbers, replace_columns
from engine.preprocessing.units import UNIT_SIZES, find_stated_unit, parse_unit_name
from engine.readers.cells import parse_cell


def apply_missing_codes(table: Table, transform: MissingCodes) -> Table:
    """Return `table` with each coded number missing. Its text stays, for display and export."""
    values = [parse_cell(code)[1] for code in transform.codes]
    columns, cell_count = [], 0
    for column in map(table.get_column, transform.columns) if transform.columns else table.columns:
        is_code = _match_text(column, transform.codes)
        if column.numbers is not None:
            is_code |= np.isin(column.numbers, values)
        if is_code.any():
            columns.append(_clear_cells(column, is_code))
            cell_count += int(is_code.sum())
    codes = format_list(transform.codes)
    diagnostic = create_count_diagnostic("missing-codes", cell_count, codes=codes)
    if not cell_count:
        diagnostic = create_diagnostic("missing-codes-absent", codes=codes)
    resolved_names = {column.name for column in columns if not len(column.typo_rows)}
    diagnostics = [
        other
        for other in table.diagnostics
        if other.code != "typo" or other.facts["column"] not in resolved_names
    ]
    return replace(replace_columns(table, *columns), diagnostics=(*diagnostics, diagnostic))


def apply_negative_limits(table: Table, transform: NegativeLimits) -> Table:
    columns, cell_count = [], 0
    for name in transform.columns:
        numbers, column = get_numbers(table, name), table.get_column(name)
        if (is_negative := numbers < 0).any():
            limit = max(column.detection_limit or 0, -float(numbers[is_negative].min()))
            text = _freeze_text(column, is_negative)
            numbers = np.where(is_negative, 0, numbers)
            columns.append(replace(column, numbers=numbers, text=text, detection_limit=limit))
            cell_count += int(is_negative.sum())
    diagnostics = [create_count_diagnostic("negative-limits", cell_count)] if cell_count else []
    table = replace_columns(table, *columns)
    return replace(table, diagnostics=(*table.diagnostics, *diagnostics))


def apply_units(table: Table, transform: Units) -> Table:
    if (unit := parse_unit_name(transform.unit)) is None:
        units = format_list(UNIT_SIZES)
        raise InputError(create_diagnostic("unknown-unit", unit=transform.unit, units=units))
    # The other columns need their stated units too, or nothing could be converted.
    columns = [
        replace(column, unit_size=UNIT_SIZES[stated_unit])
        for column in table.columns
        if not column.unit_size and (stated_unit := find_stated_unit(column))
    ]
    for name in transform.columns:
        get_numbers(table, name)
        columns.append(replace(table.get_column(name), unit_size=UNIT_SIZES[unit]))
    return replace_columns(table, *columns)


def _match_text(column: Column, codes: tuple[str, ...]) -> BoolArray:
    is_code = np.zeros(len(column), bool)
    for code in codes if column.text is not None else ():
        is_code |= column.text == code
    return is_code


def _clear_cells(column: Column, is_cleared: BoolArray) -> Column:
    if column.numbers is None:
        assert column.text is not None
        return replace(column, text=np.where(is_cleared, "", column.text))
    return replace(
        column,
        numbers=np.where(is_cleared, np.nan, column.numbers),
        text=_freeze_text(column, is_cleared),
        typo_rows=column.typo_rows[~is_cleared[column.typo_rows]],
    )


def _freeze_text(column: Column, row_mask: BoolArray) -> TextArray:
    """Return `column.text`, with the text of the numbers in `row_mask` added."""
    text = np.full(len(column), "", object) if column.text is None else column.text.copy()
    text[row_mask] = [column.format_cell(row) for row in np.flatnonzero(row_mask).tolist()]
    return text
