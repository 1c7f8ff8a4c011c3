"""The Pivot transform, from lines of a name and a value to a column for each name."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.table import Column, Table
from engine.core.transforms import Pivot
from engine.core.translation import _, format_list, quote_name
from engine.core.unique_names import make_unique_name
from engine.preprocessing.name_patterns import are_chemical_names
from engine.preprocessing.parts.composition_detection import (
    DETECTION_CODES,
    DOUBT_CODES,
    detect_compositions,
)
from engine.preprocessing.pipeline.cells import (
    combine_codes,
    factorize_column,
    find_first_rows,
    get_numbers,
    match_equal_cells,
    normalize_cell,
    take_cells,
)
from engine.preprocessing.units import parse_unit_name
from engine.readers import keywords, limits
from engine.readers.cells import BELOW_LIMIT_CELL, parse_cell

# Most columns that vary within a row of the result are found to do so in this many lines.
SCREENING_LINE_COUNT = 5000
# Removes the floating-point error of a sum, so that rounded values stay rounded.
SUM_DECIMALS = 10


def apply_pivot(table: Table, pivot: Pivot, is_selected: BoolArray) -> Table:
    """Return a row for each key of the lines in `is_selected`, in order of first appearance.

    Columns that are constant for each key are kept. Values with the same key and name are summed,
    and an absent pair is zero; but concentrations are averaged, and an absent one is unknown.
    """
    _check_pivot(table, pivot)
    diagnostics = list(table.diagnostics)
    if not is_selected.all():
        diagnostics.append(create_count_diagnostic("lines-filtered", int((~is_selected).sum())))
    row_codes, has_key = encode_keys(table, pivot.key_columns)
    if unkeyed_count := int((is_selected & ~has_key).sum()):
        diagnostics.append(create_count_diagnostic("lines-without-key", unkeyed_count))
    if len(lines := np.flatnonzero(is_selected & has_key)) < table.row_count:
        if not len(lines):
            raise InputError(create_diagnostic("no-usable-rows", reason=diagnostics[-1]))
        columns = tuple(take_cells(column, lines) for column in table.columns)
        table = replace(table, columns=columns, source_row_numbers=table.source_row_numbers[lines])
        row_codes = combine_codes(np.zeros_like(lines), row_codes[lines])
    first_lines = find_first_rows(row_codes)
    kept_columns = [
        take_cells(column, first_lines)
        for column in table.columns
        if column.name not in (*pivot.name_columns, *pivot.value_columns)
        and (column.name in pivot.key_columns or _is_constant(column, row_codes, first_lines))
    ]
    part_columns = _create_part_columns(table, pivot, row_codes, kept_columns)
    row_numbers = table.source_row_numbers[first_lines]
    parts_table = detect_compositions(Table(table.name, tuple(part_columns), row_numbers))
    compositions = parts_table.compositions
    if any(each.code in DOUBT_CODES for each in parts_table.diagnostics):
        # The column of names lists them as parts, so a doubt alone does not leave one out.
        compositions = (
            *sorted(compositions[:2], key=lambda each: -len(each.parts)),
            *compositions[2:],
        )
    return replace(
        table,
        columns=(*kept_columns, *part_columns),
        source_row_numbers=row_numbers,
        compositions=compositions,
        diagnostics=(
            *(each for each in diagnostics if each.code not in DETECTION_CODES),
            _describe_pivot(pivot),
            *parts_table.diagnostics,
        ),
    )


def is_kept_by_pivot(table: Table, pivot: Pivot, name: str) -> bool:
    """Return whether the column `name` is in the result of `pivot` on all lines of `table`."""
    if name in (*pivot.name_columns, *pivot.value_columns):
        return False
    row_codes = encode_keys(table, pivot.key_columns)[0]
    return _is_constant(table.get_column(name), row_codes, find_first_rows(row_codes))


def encode_keys(table: Table, key_columns: tuple[str, ...]) -> tuple[IntArray, BoolArray]:
    """Return each line's key code, in order of first appearance, and whether it has a key."""
    if not key_columns:
        return np.arange(table.row_count), np.ones(table.row_count, bool)
    factors = [factorize_column(table.get_column(name)) for name in key_columns]
    has_key = np.logical_or.reduce(
        [np.array(texts, object).astype(bool)[codes] for codes, texts in factors]
    )
    return combine_codes(*(codes for codes, _texts in factors)), has_key


def _check_pivot(table: Table, pivot: Pivot) -> None:
    names = [*pivot.key_columns, *pivot.name_columns, *pivot.value_columns]
    if not pivot.is_complete:
        raise InputError(create_diagnostic("pivot-incomplete"))
    for name in names:
        if names.count(table.get_column(name).name) > 1:
            raise InputError(create_diagnostic("part-twice", column=name))


def _is_constant(column: Column, row_codes: IntArray, first_lines: IntArray) -> bool:
    return all(
        match_equal_cells(column, lines, first_lines[row_codes[lines]]).all()
        for lines in (slice(SCREENING_LINE_COUNT), slice(None))
    )


def _encode_names(table: Table, pivot: Pivot) -> tuple[IntArray, list[str]]:
    """Return a code for each cell of the stacked name columns, and the name of each code.

    Names that differ only in case or spacing share a code, unless they are chemical symbols.
    """
    factors = [factorize_column(table.get_column(name)) for name in pivot.name_columns]
    if (name_count := max(len(texts) for _codes, texts in factors)) > limits.MAX_COLUMNS:
        column, limit = pivot.name_columns[0], limits.MAX_COLUMNS
        raise InputError(
            create_count_diagnostic("too-many-names", name_count, column=column, most=limit)
        )
    names: dict[str, tuple[int, str]] = {}
    stacked_codes = []
    for codes, texts in factors:
        keys = [text if len(text) <= 2 else normalize_cell(text) for text in texts]
        pairs = zip(keys, texts, strict=True)
        new_codes = [names.setdefault(key, (len(names), text))[0] for key, text in pairs]
        stacked_codes.append(np.array(new_codes)[codes])
    return np.concatenate(stacked_codes), [text for _code, text in names.values()]


def _create_part_columns(
    table: Table, pivot: Pivot, row_codes: IntArray, kept_columns: list[Column]
) -> list[Column]:
    name_codes, names = _encode_names(table, pivot)
    value_columns = list(map(table.get_column, pivot.value_columns))
    if pivot.is_count:
        value_columns, values = [Column("")], np.ones(table.row_count)
    else:
        values = np.concatenate([get_numbers(table, name) for name in pivot.value_columns])
    shape = len(names), int(row_codes.max()) + 1
    limits.check_shape(shape[1], shape[0] + len(kept_columns))
    cell_indices = name_codes * shape[1] + np.tile(row_codes, len(value_columns))

    def sum_cells(line_values: FloatArray | None) -> FloatArray:
        sums = np.bincount(cell_indices, line_values, shape[0] * shape[1])
        return np.asarray(sums, float).reshape(shape)

    is_missing = np.isnan(values)
    sums = sum_cells(np.where(is_missing, 0, values)).round(SUM_DECIMALS)
    is_chemical = not pivot.is_count and are_chemical_names(names)
    if is_chemical or is_missing.any():
        value_counts = sum_cells(~is_missing * 1.0)
        if is_chemical:
            sums /= np.where(value_counts > 0, value_counts, np.nan)
        sums[(value_counts == 0) & (sum_cells(None) > 0)] = np.nan
    typo_lines = [
        each.typo_rows + index * table.row_count for index, each in enumerate(value_columns)
    ]
    is_typo = np.zeros(shape, bool)
    is_typo.flat[cell_indices[np.concatenate(typo_lines)]] = True
    sums[is_typo] = np.nan

    limits_by_code = _find_detection_limits(value_columns[0], name_codes)
    units = _find_units(table, name_codes, len(names))
    used_names, columns = {column.name for column in kept_columns}, []
    for code, name in enumerate(names):
        if name or np.nansum(sums[code]):
            used_names.add(name := make_unique_name(name or _("(blank)"), used_names))
            column = Column(name, sums[code], None, limits_by_code.get(code), unit=units[code])
            columns.append(replace(column, typo_rows=np.flatnonzero(is_typo[code])))
    return columns


def _find_detection_limits(value_column: Column, name_codes: IntArray) -> dict[int, float]:
    """Return the highest limit that a cell such as "<0.01" states for each name code."""
    if value_column.detection_limit is None or value_column.text is None:
        return {}
    lines, limits_by_code = np.flatnonzero(value_column.numbers == 0), dict[int, float]()
    for code, text in set(zip(name_codes[lines].tolist(), value_column.text[lines], strict=True)):
        kind, value = parse_cell(text)
        if abs(value) > limits_by_code.get(code, 0) and (kind == BELOW_LIMIT_CELL or value < 0):
            limits_by_code[code] = abs(value)
    return limits_by_code


def _find_units(table: Table, name_codes: IntArray, name_count: int) -> list[str]:
    """Return the unit of each name, from a column of units. Raise InputError if one has several."""
    column = find_unit_column(table)
    if column is None or len(name_codes) != table.row_count:
        return [""] * name_count
    unit_codes, units = factorize_column(column)
    units_by_name = [""] * name_count
    for line in find_first_rows(combine_codes(name_codes, unit_codes)).tolist():
        unit, other_unit = units[unit_codes[line]], units_by_name[name_codes[line]]
        if unit and other_unit and normalize_cell(unit) != normalize_cell(other_unit):
            facts = {"column": column.name, "unit": unit, "other": other_unit}
            row = int(table.source_row_numbers[line])
            raise InputError(create_diagnostic("pivot-mixed-units", row=row, **facts))
        units_by_name[name_codes[line]] = unit or other_unit
    return units_by_name


def find_unit_column(table: Table) -> Column | None:
    def has_units(column: Column) -> bool:
        tokens = keywords.tokenize_name(column.name).split()
        is_named = any(map(keywords.UNITS_LABEL.fullmatch, tokens))  # such as "ResultUnitCode"
        return is_named and (len(tokens) == 1 or bool(parse_unit_name(column.format_cell(0))))

    return next((each for each in table.columns if each.numbers is None and has_units(each)), None)


def _describe_pivot(pivot: Pivot) -> Diagnostic:
    names, keys = pivot.name_columns[0], format_list(map(quote_name, pivot.key_columns))
    if pivot.is_count:
        return create_diagnostic("pivoted-counts", keys=keys, names=names)
    if not pivot.key_columns:
        return create_diagnostic("pivoted-blocks", names=names, values=pivot.value_columns[0])
    return create_diagnostic("pivoted", keys=keys, names=names, values=pivot.value_columns[0])
