"""Detection of repeated blocks of a name and its values, such as candidates in order of finish."""

import re

import numpy as np

from engine.core.row_operations import subsample_rows
from engine.core.table import Column, Table
from engine.core.transforms import Pivot
from engine.readers import keywords
from engine.readers.column_names import format_default_name

MAX_BLOCK_WIDTH = 12
SAMPLE_SIZE = 400
# The share of the rows that fill the first two blocks, with different names.
MIN_FILLED_SHARE = 0.8


def find_block_pivot(table: Table) -> Pivot | None:
    """Return the Pivot of the blocks. If they have a candidate and a party, it uses the party."""
    columns, pivots = table.columns, {}
    for start in (index for index, column in enumerate(columns) if column.numbers is None):
        for width in range(2, MAX_BLOCK_WIDTH + 1):
            indices = _find_text_run(columns, start, width)
            if len(indices) < 2 or (name_count := _count_names(columns, indices)) is None:
                continue
            if (offset := _find_value_offset(columns, indices, width)) is not None:
                names, values = (
                    [columns[i + shift].name for i in indices] for shift in (0, offset)
                )
                pivots[-len(indices), name_count, start] = Pivot(tuple(names), tuple(values), ())
    return pivots[min(pivots)] if pivots else None


def _find_text_run(columns: tuple[Column, ...], start: int, width: int) -> list[int]:
    indices = []
    for index in range(start, len(columns), width):
        if columns[index].numbers is not None:
            break
        indices.append(index)
    return indices


def _count_names(columns: tuple[Column, ...], indices: list[int]) -> int | None:
    """Return the number of names in the columns `indices`, or None if they are not one list."""
    texts = [
        subsample_rows(text, SAMPLE_SIZE) for i in indices if (text := columns[i].text) is not None
    ]
    is_valid = np.logical_and.reduce([texts[0] != "", texts[1] != "", texts[0] != texts[1]])
    if len(texts) > 2:
        is_valid &= (texts[2] != texts[0]) & (texts[2] != texts[1])
    if is_valid.mean() < MIN_FILLED_SHARE:
        return None
    name_sets = [set(text) - {""} for text in texts]
    stems = {
        re.sub(r"\d+(?:st|nd|rd|th)?|\W|_", "", columns[index].name)
        for index in indices
        if columns[index].name != format_default_name(index)
    }
    # Either the headers repeat, or the same names move between the columns.
    is_shared = all(len(each & name_sets[0]) >= 1 + (len(texts) == 2) for each in name_sets[1:3])
    return len(set.union(*name_sets)) if len(stems) <= 1 or is_shared else None


def _have_shared_word(columns: tuple[Column, ...], indices: list[int]) -> bool:
    names = (keywords.tokenize_name(columns[index].name) for index in indices)
    return bool(set.intersection(*(set(re.findall(r"[^\W\d]+", name)) for name in names)))


def _find_value_offset(columns: tuple[Column, ...], indices: list[int], width: int) -> int | None:
    """Return the distance from each name to its value: the nearest count, or else a rate.

    Values before their names are used only if there are none after.
    """
    scores = {}
    for offset in range(max(1 - width, -indices[0]), min(width, len(columns) - indices[-1])):
        value_indices = [index + offset for index in indices]
        if all(columns[index].numbers is not None for index in value_indices) and (
            offset > 0 or _have_shared_word(columns, value_indices)
        ):
            name = columns[indices[0] + offset].name
            tokens = keywords.tokenize_name(name)
            is_rate = "%" in name or bool(keywords.RATE.search(tokens))
            scores[offset] = (keywords.is_label(name), is_rate, offset < 0, abs(offset))
    return min(scores, key=scores.__getitem__, default=None)
