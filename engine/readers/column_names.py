"""Column names from a header of one or more rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.readers import keywords
from engine.readers.cells import NUMERIC_KINDS, parse_cell

_CODE = re.compile(r"[A-Za-z][\w.#\[\]-]*", re.ASCII)


def infer_names_and_units(
    header_rows: list[list[str]], is_numeric_column: BoolArray
) -> tuple[tuple[str, ...], dict[int, str]]:
    """Return the names in the row that best distinguishes the numeric columns, and their units.

    An empty or duplicate name is replaced by the column's joined text from all `header_rows`.
    """
    width = max(map(len, header_rows))
    rows = [
        [_normalize_name(cell) for cell in row] + [""] * (width - len(row)) for row in header_rows
    ]

    def score_level(level: int) -> tuple[int, int]:
        cells = {
            cell
            for cell, is_numeric in zip(rows[level], is_numeric_column, strict=False)
            if is_numeric
        }
        return sum(map(_is_name, cells)), level

    best_level = max(range(len(rows)), key=score_level) if len(rows) > 1 else 0
    # A merged cell has its text in its first column only.
    for upper_row, lower_row in reversed(list(pairwise(rows))):
        for column in range(1, width):
            if not upper_row[column] and lower_row[column] and lower_row[column - 1]:
                upper_row[column] = upper_row[column - 1]
    name_counts = Counter(rows[best_level])
    names = tuple(
        name if name and name_counts[name] == 1 else " ".join(dict.fromkeys(filter(None, levels)))
        for name, levels in zip(rows[best_level], zip(*rows, strict=True), strict=True)
    )
    numeric_indices = np.flatnonzero(is_numeric_column[:width]).tolist()
    if not any(rows[-1][index] for index in numeric_indices):  # it names only the label columns
        names = tuple(label or name for label, name in zip(rows[-1], names, strict=True))
    del rows[best_level]
    for row in rows:
        units = {index: row[index] for index in numeric_indices if row[index].strip("-–—")}
        if are_units(list(units.values()), row):
            return names, units
    return names, {}


def infer_question_codes(
    header_rows: list[list[str]], names: Sequence[str], is_numeric_column: BoolArray
) -> dict[int, str]:
    """Return the codes, such as "Q4_1", by column index, if one of `header_rows` holds them."""
    for row in header_rows:
        counts = Counter(row)
        cells = [
            cell for cell, is_numeric in zip(row, is_numeric_column, strict=False) if is_numeric
        ]
        codes = {
            index: cell
            for index, (cell, name) in enumerate(zip(row, names, strict=False))
            if cell != name and _CODE.fullmatch(cell) and counts[cell] == 1
        }
        numbered_count = sum(any(map(str.isdigit, code)) for code in codes.values())
        if numbered_count >= 2 and all(cells) and len(set(cells)) == len(cells):
            return codes
    return {}


def are_units(cells: Sequence[str], labels: Sequence[str]) -> bool:
    """Return whether most `cells` spell a unit, or one of `labels` says that they are units."""
    unit_count = sum(bool(keywords.UNIT.fullmatch(cell)) for cell in cells)
    return 2 * unit_count > len(cells) or any(map(keywords.UNITS_LABEL.fullmatch, labels))


def _normalize_name(name: str) -> str:
    return re.sub(r"\s*[\n\t\xa0]\s*", " ", unicodedata.normalize("NFC", name))


def _is_name(cell: str) -> bool:
    """Return whether `cell` is a name rather than a unit, a column number or a detection limit."""
    kind, value = parse_cell(cell)
    if kind in NUMERIC_KINDS:
        return keywords.are_years(np.array([value]))
    return bool(cell) and not keywords.UNIT_CELL.fullmatch(cell)


def format_default_name(column_index: int) -> str:
    return _("Column {number}").format(number=column_index + 1)


def make_unique_column_names(names: Sequence[str], column_indices: Sequence[int]) -> list[str]:
    """Return a unique, non-empty name for each of `column_indices`."""
    unique_names: dict[str, None] = {}
    for column_index in column_indices:
        name = names[column_index] or format_default_name(column_index)
        unique_names[make_unique_name(name, unique_names)] = None
    return list(unique_names)
