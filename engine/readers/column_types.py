"""Inference of each column's type (numeric or text), and detection of typos in numeric columns."""

from functools import partial

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.diagnostics import Diagnostic, create_count_diagnostic
from engine.core.number_formats import SHORTEST_FORMAT
from engine.core.table import Column
from engine.readers import keywords
from engine.readers.cells import (
    ANNOTATED_CELL,
    BELOW_LIMIT_CELL,
    EMPTY_CELL,
    LOWER_BOUND_CELL,
    NUMBER_CELL,
    PERCENT_CELL,
    TEXT_CELL,
    CellArray,
    is_code,
)
from engine.readers.column_names import make_unique_column_names
from engine.readers.table_body import TableBody

# An integer column with a larger fraction of text cells contains labels, such as 1, 2, 3a, 3b.
MAX_TYPO_FRACTION = 0.2
MAX_CELL_DIAGNOSTICS = 5


def build_columns(body: TableBody, is_hidden: BoolArray) -> tuple[list[Column], list[Diagnostic]]:
    """Return the typed columns and their diagnostics. Empty, unnamed columns are omitted."""
    kept_indices = [
        index for index, cells in enumerate(body.columns) if body.names[index] or cells.kinds.any()
    ]
    names = make_unique_column_names(body.names, kept_indices)
    columns = [
        _build_column(name, body, index, bool(is_hidden[index]))
        for name, index in zip(names, kept_indices, strict=True)
    ]
    columns_with_typos = [column for column in columns if len(column.typo_rows)]
    diagnostics = [
        create_count_diagnostic(
            "typo",
            len(column.typo_rows),
            cell=column.format_cell(column.typo_rows[0])[:40],
            row=int(body.source_row_numbers[column.typo_rows[0]]),
            column=column.name,
        )
        for column in columns_with_typos[:MAX_CELL_DIAGNOSTICS]
    ]
    bound_diagnostics = [
        create_count_diagnostic("above-limit", len(texts), cell=texts[0][:40], column=column.name)
        for column, index in zip(columns, kept_indices, strict=True)
        if column.numbers is not None and (texts := _find_above_limit_texts(body.columns[index]))
    ]
    return columns, diagnostics + bound_diagnostics[:MAX_CELL_DIAGNOSTICS]


def _find_above_limit_texts(cells: CellArray) -> list[str]:
    """Return the cells such as ">85". One such as "5+" is a category, and needs no diagnostic."""
    texts = [] if cells.text is None else cells.text[cells.kinds == LOWER_BOUND_CELL].tolist()
    return [text for text in texts if text[0] in ">＞≥≧"]


def _build_column(name: str, body: TableBody, index: int, is_hidden: bool) -> Column:
    cells, unit = body.columns[index], body.units.get(index, "")
    create_column = partial(
        Column, name, is_hidden=is_hidden, variable_name=body.codes.get(index, "")
    )
    if cells.kinds.max() <= NUMBER_CELL:
        return create_column(cells.values, cells.text, formats=cells.formats, unit=unit)
    is_typo = cells.kinds == TEXT_CELL
    if is_typo.any() and _is_text_column(name, cells, is_typo):
        text, has_value = cells.texts, cells.is_numeric | (cells.format_codes != SHORTEST_FORMAT)
        for row in np.flatnonzero(has_value & (text == "")).tolist():
            text[row] = cells.format_cell(row)
        return create_column(text=text)

    numbers = _rescale_percentages(cells).copy()
    is_below_limit = cells.kinds == BELOW_LIMIT_CELL
    limits = numbers[is_below_limit & (numbers > 0)]
    numbers[is_below_limit] = 0
    return create_column(
        numbers=numbers,
        text=cells.text,
        detection_limit=float(limits.max()) if len(limits) else None,  # bounds every such cell
        typo_rows=np.flatnonzero(is_typo),
        formats=cells.formats,
        unit=unit,
    )


def _is_text_column(name: str, cells: CellArray, is_text: BoolArray) -> bool:
    is_numeric = cells.is_numeric
    # A single repeated text may be a custom missing-value marker.
    if is_text.sum() > is_numeric.sum():
        number_count = np.count_nonzero(cells.kinds == NUMBER_CELL)
        has_enough_numbers = number_count > max(2, MAX_TYPO_FRACTION * is_text.sum())
        return not has_enough_numbers or len(set(cells.texts[is_text])) > 1
    if (cells.values[is_numeric] % 1 > 0).any():
        return False
    if keywords.is_label(name):
        return True
    if any(map(is_code, cells.texts[cells.kinds == ANNOTATED_CELL][:100])):
        return True
    has_many_texts = is_text.sum() > MAX_TYPO_FRACTION * np.count_nonzero(cells.kinds != EMPTY_CELL)
    return bool(has_many_texts and len(set(cells.texts[is_text])) > 2)


def _rescale_percentages(cells: CellArray) -> FloatArray:
    """Return the values, with "12%" as 0.12 if most are fractions, as a spreadsheet stores 12%."""
    is_plain_number, is_percentage = cells.kinds == NUMBER_CELL, cells.kinds == PERCENT_CELL
    if (is_below_limit := cells.kinds == BELOW_LIMIT_CELL).any():
        is_percentage[is_below_limit] = [text.endswith("%") for text in cells.texts[is_below_limit]]
    is_fraction = is_plain_number & (cells.values > 0)
    if not 0 < is_percentage.sum() < is_fraction.sum() or cells.values[is_plain_number].max() > 1:
        return cells.values
    return np.where(is_percentage, cells.values / 100, cells.values)
