"""The XML of many worksheet rows at once. XlsxWriter makes about ten calls for each cell."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from xml.sax.saxutils import escape

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.table import Column
from engine.export.float_formatting import format_number_lines

# XML cannot hold these characters, or changes them. Excel reads them back from _xHHHH_, so the
# underscore that starts a literal of that form is encoded too.
_ENCODED_PATTERN = re.compile(
    r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)"
)

# Receives a cell's text, and its row and column within the batch. Returns the text to store.
type TextFilter = Callable[[str, int, int], str]


def format_rows(
    columns: Sequence[Column],
    style_indices: Sequence[int],
    row_slice: slice,
    first_row_number: int,
    truncate_text: TextFilter,
) -> str:
    """Return a <row> element for each row of `row_slice`. A cell's text overrides its number.

    Cells omit their optional address, which halves the size, so a blank is an empty element.
    """
    fragments = []
    keys = [
        (_is_numeric(each, row_slice), i) for each, i in zip(columns, style_indices, strict=True)
    ]
    for (is_numeric, style_index), indices in groupby(range(len(columns)), keys.__getitem__):
        tag = f'<c s="{style_index}"' if style_index else "<c"
        if is_numeric:
            run = [_get_numbers(columns[index], row_slice) for index in indices]
            fragments.append(_format_numbers(run, tag))
        else:
            fragments += [
                _format_cells(columns[i], i, row_slice, tag, truncate_text) for i in indices
            ]
    rows = enumerate(map("".join, zip(*fragments, strict=True)), first_row_number)
    return "".join([f'<row r="{number}">{cells}</row>' for number, cells in rows])


def _is_numeric(column: Column, row_slice: slice) -> bool:
    return column.text is None and not np.isinf(_get_numbers(column, row_slice)).any()


def _get_numbers(column: Column, row_slice: slice) -> FloatArray:
    assert column.numbers is not None
    return column.numbers[row_slice]


def _format_numbers(columns: Sequence[FloatArray], tag: str) -> list[str]:
    """Return the cells of each row. NaN is blank."""
    start, end = f"{tag}><v>", "</v></c>"
    lines = f"{end}\n{start}".join(format_number_lines(columns)).replace(",", end + start)
    return f"{start}{lines}{end}".replace(start + end, "<c/>").split("\n")


def _format_cells(
    column: Column, column_index: int, row_slice: slice, tag: str, truncate_text: TextFilter
) -> list[str]:
    """Return the cells of a column that has text, or infinities, which are stored as text."""
    texts = [] if column.text is None else column.text[row_slice].tolist()
    cells = ["<c/>"] * len(texts)
    if column.numbers is not None:
        numbers = column.numbers[row_slice]
        texts, is_infinite = texts or [""] * len(numbers), np.isinf(numbers)
        cells = _format_numbers([np.where(is_infinite, np.nan, numbers)], tag)
        for index in np.flatnonzero(is_infinite).tolist():
            texts[index] = texts[index] or str(numbers[index])
    cells_by_text: dict[str, str] = {}
    for index, text in enumerate(texts):
        if text:
            text = truncate_text(text, index, column_index)
            if text not in cells_by_text:
                cells_by_text[text] = _format_text(text, tag)
            cells[index] = cells_by_text[text]
    return cells


def _format_text(text: str, tag: str) -> str:
    attribute = "" if text.strip() == text else ' xml:space="preserve"'
    text = _ENCODED_PATTERN.sub(lambda match: f"_x{ord(match[0]):04X}_", escape(text))
    return f'{tag} t="inlineStr"><is><t{attribute}>{text}</t></is></c>'
