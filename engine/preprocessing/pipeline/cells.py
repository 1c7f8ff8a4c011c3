"""Operations on the cells of a Column that several transforms share."""

__lazy_modules__ = ["pandas"]

import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.table import Column, Table


def get_numbers(table: Table, name: str) -> FloatArray:
    """Return the numbers of the column `name`. Raise InputError if it is absent or text."""
    if (numbers := table.get_column(name).numbers) is None:
        raise InputError(create_diagnostic("text-part", column=name))
    return numbers


def replace_columns(table: Table, *columns: Column) -> Table:
    """Return `table` with `columns` in place of those with the same names."""
    by_name = {column.name: column for column in columns}
    return replace(table, columns=tuple(by_name.get(each.name, each) for each in table.columns))


def normalize_cell(text: str) -> str:
    """Return `text` without differences of case, spacing and character width."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def factorize_column(column: Column) -> tuple[IntArray, list[str]]:
    """Return a code for each row, and the text of each code in order of first appearance.

    A blank cell has a code like any other value. Equal numbers with different text, such as 007
    and 7, have different codes.
    """
    if column.numbers is None:
        codes, texts = pd.factorize(column.text)
        return codes, texts.tolist()
    codes = pd.factorize(column.numbers, use_na_sentinel=False)[0]
    if column.text is not None:
        codes = combine_codes(codes, pd.factorize(column.text)[0])
    return codes, [column.format_cell(row) for row in find_first_rows(codes).tolist()]


def combine_codes(first_codes: IntArray, *other_codes: IntArray) -> IntArray:
    """Return a code for each distinct combination, in order of first appearance."""
    for codes in other_codes:
        first_codes = pd.factorize(first_codes * (codes.max(initial=0) + 1) + codes)[0]
    return first_codes


def find_first_rows(codes: IntArray) -> IntArray:
    """Return the first row of each code. `codes` must be in order of first appearance."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def match_equal_cells(column: Column, rows: IntArray | slice, other_rows: IntArray) -> BoolArray:
    """Return whether the cell in each of `rows` equals that in the paired one of `other_rows`."""
    if column.numbers is None:
        assert column.text is not None
        return column.text[rows] == column.text[other_rows]
    values, other_values = column.numbers[rows], column.numbers[other_rows]
    return (values == other_values) | (np.isnan(values) & np.isnan(other_values))


def take_cells(column: Column, rows: IntArray) -> Column:
    """Return the cells of `column` in `rows`. The index −1 gives a blank cell."""
    is_typo = np.zeros(len(column), bool)
    is_typo[column.typo_rows] = True
    if stored := column.stored:
        blank = "" if stored.values.dtype == object else np.nan
        stored = replace(stored, values=np.append(stored.values, blank)[rows])
    return replace(
        column,
        stored=stored,
        numbers=None if column.numbers is None else np.append(column.numbers, np.nan)[rows],
        text=None if column.text is None else np.append(column.text, "")[rows],
        formats=None if column.formats is None else np.append(column.formats, np.uint8(0))[rows],
        typo_rows=np.flatnonzero(np.append(is_typo, False)[rows]),
    )
