"""The classes that a column gives to some rows, from which the other rows are classified."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntArray, TextArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.row_operations import subsample_rows
from engine.core.table import Column, Table
from engine.core.text_codes import factorize_text
from engine.core.translation import format_list, quote_name, truncate_list
from engine.preprocessing import name_patterns

UNLABELED = 0
# With fewer rows, a class could not be both learned and tested in each fold.
MIN_CLASS_ROWS = 3
MAX_CLASSES = 100
# A diagnostic names this many classes.
MAX_LISTED_CLASSES = 8
# Enough rows to tell a column of classes from one of identifiers or measurements.
SAMPLE_SIZE = 1000


@dataclass(frozen=True, eq=False)
class KnownClasses:
    names: tuple[str, ...]
    labels: IntArray  # for each row of `Dataset.values`: a class number from 1, or UNLABELED


def extract_classes(
    column: Column, valid_rows: IntArray, training_rows: IntArray
) -> tuple[KnownClasses, list[Diagnostic]]:
    """Return the classes with at least MIN_CLASS_ROWS of `valid_rows[training_rows]`.

    The rows of a smaller class are unlabeled. Raise InputError unless there are 2 to MAX_CLASSES.
    """
    cells, codes = factorize_text(_get_cells(column, valid_rows))
    keys = {cell: _get_class_key(cell) for cell in cells}
    code_counts = np.bincount(codes[training_rows], minlength=len(cells)).tolist()
    cell_counts = zip(cells, code_counts, strict=True)
    spellings, row_counts = dict[str, str](), Counter[str]()
    for cell, count in sorted(cell_counts, key=lambda item: (-item[1], item[0])):
        if count and (key := keys[cell]):
            spellings.setdefault(key, cell.strip())
            row_counts[key] += count
    class_keys = sorted(key for key, count in row_counts.items() if count >= MIN_CLASS_ROWS)
    if len(class_keys) > MAX_CLASSES:
        raise InputError(
            create_diagnostic("too-many-classes", column=column.name, most=MAX_CLASSES)
        )
    if len(class_keys) < 2:
        raise InputError(
            create_diagnostic("too-few-classes", column=column.name, least=MIN_CLASS_ROWS)
        )
    numbers = {key: number for number, key in enumerate(class_keys, 1)}
    labels = np.array([numbers.get(keys[cell], UNLABELED) for cell in cells], np.intp)[codes]
    diagnostics = []
    if small_names := [quote_name(name) for key, name in spellings.items() if key not in numbers]:
        diagnostics.append(
            create_count_diagnostic(
                "small-classes",
                len(small_names),
                names=format_list(truncate_list(small_names, MAX_LISTED_CLASSES)),
                least=MIN_CLASS_ROWS,
            )
        )
    return KnownClasses(tuple(spellings[key] for key in class_keys), labels), diagnostics


def list_class_columns(table: Table, parts: tuple[str, ...]) -> list[str]:
    """Return the names of the columns that could hold classes, the likeliest first."""
    rows, sort_keys = subsample_rows(np.arange(table.row_count), SAMPLE_SIZE), {}
    for column in table.columns:
        if column.name not in parts:
            counts = Counter(map(_get_class_key, _get_cells(column, rows)))
            blank_count = counts.pop("", 0)
            sizes = [count for count in counts.values() if count >= MIN_CLASS_ROWS]
            if 2 <= len(sizes) <= MAX_CLASSES and 2 * sum(sizes) > counts.total():
                sort_keys[column.name] = (blank_count == 0, column.numbers is not None)
    return sorted(sort_keys, key=sort_keys.__getitem__)


def _get_cells(column: Column, rows: IntArray) -> TextArray:
    if column.numbers is None:
        assert column.text is not None
        return column.text[rows]
    # Each number is formatted once, unless the cell has its own text.
    _numbers, first_indices, codes = np.unique(column.numbers[rows], True, True)
    cells = np.array(list(map(column.format_cell, rows[first_indices].tolist())), object)[codes]
    if column.text is not None:
        cells[np.isnan(column.numbers[rows])] = ""
        cells = np.where(column.text[rows] == "", cells, column.text[rows])
    return cells


def _get_class_key(cell: str) -> str:
    """Return `cell` without differences of spacing, or "" if it names no class.

    Case is ignored except in short codes, where "Bt" and "BT" may be different classes.
    """
    key = " ".join(cell.split())
    if name_patterns.UNKNOWN_CLASS.fullmatch(key):
        return ""
    return key.casefold() if len(key) > 3 else key
