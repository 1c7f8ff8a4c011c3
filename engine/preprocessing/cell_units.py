"""Conversion of the cells of each column, such as "500 g" and "2 kg", to one unit."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.preprocessing.units import UNIT_SIZES_BY_QUANTITY, parse_unit_name, split_unit
from engine.readers.cells import (
    ANNOTATED_CELL,
    DURATION_CELL,
    NUMBER_CELL,
    PERCENT_CELL,
    CellArray,
    parse_unit,
)
from engine.readers.table_body import TableBody


def convert_cell_units(body: TableBody) -> None:
    """Convert each column of `body` in place. A cell that cannot be converted becomes text."""
    has_durations = any(cells.has_kind(DURATION_CELL) for cells in body.columns)
    for index, cells in enumerate(body.columns):
        if cells.text is not None:
            stated_unit = parse_unit_name(body.units.get(index, ""))
            stated_unit = stated_unit or split_unit(body.names[index])[1]
            body.columns[index], unit = _convert_column(cells, stated_unit, has_durations)
            if unit and unit != stated_unit:
                body.units[index] = unit


def _normalize_unit(spelling: str | None) -> str | None:
    return spelling and (parse_unit_name(spelling) or spelling)


def _get_sizes(unit: str | None) -> Mapping[str, float]:
    """Return the size of each unit that converts to `unit`."""
    return next((sizes for sizes in UNIT_SIZES_BY_QUANTITY if unit in sizes), {})


def _convert_column(
    cells: CellArray, stated_unit: str | None, should_use_minutes: bool
) -> tuple[CellArray, str | None]:
    """Return `cells` in one unit, and that unit. A bare number is in `stated_unit`."""
    rows = np.flatnonzero(cells.is_numeric & (cells.kinds != NUMBER_CELL))
    texts = cells.texts[rows].tolist()
    spellings = {text: parse_unit(text) for text in set(texts) if not text.isdigit()}
    units_by_spelling = {each: _normalize_unit(each) for each in set(spellings.values())}
    units = np.array([units_by_spelling.get(spellings.get(text)) for text in texts], object)
    unit_counts = Counter(filter(None, units))
    # A workbook stores 12% as 0.12, so a bare number beside percentages may be in either unit.
    if not unit_counts or (set(unit_counts) == {"%"} and "%" not in _get_sizes(stated_unit)):
        return cells, None
    bare_rows = np.flatnonzero((cells.kinds == NUMBER_CELL) & (cells.values != 0))
    target_unit = stated_unit
    if not stated_unit and len(bare_rows) <= unit_counts.total():
        target_unit = unit_counts.most_common(1)[0][0]
        target_unit = "min" if target_unit == "h" and should_use_minutes else target_unit
    sizes = _get_sizes(target_unit)
    kinds, values, is_refused = cells.kinds.copy(), cells.values.copy(), np.zeros(len(cells), bool)
    for unit in set(unit_counts) - {target_unit}:
        unit_rows = rows[units == unit]
        if target_unit and unit in sizes:
            values[unit_rows] *= sizes[unit] / sizes[target_unit]
            kinds[unit_rows[kinds[unit_rows] == PERCENT_CELL]] = ANNOTATED_CELL
        else:
            is_refused[unit_rows] = True
    # Among mixed units, or beside 7:30, the unit of a bare number is unknown.
    if target_unit and not stated_unit:
        is_refused[bare_rows] = len(unit_counts) > 1 or (kinds == DURATION_CELL).any()
    return replace(cells, kinds=kinds, values=values).convert_to_text(is_refused), target_unit
