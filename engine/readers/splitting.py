"""Separator detection, and bulk parsing of the chunks of a large file."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import IntArray
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.number_formats import SHORTEST_FORMAT, VERBATIM_FORMAT, infer_formats
from engine.core.row_operations import subsample_rows
from engine.readers.cells import EMPTY_CELL, NUMERIC_KINDS, CellArray, parse_cell, stringify_cell
from engine.readers.grid import CellBlock, ColumnStyle, get_column_style
from engine.readers.tokenizer import (
    MULTI_SPACE_SEPARATOR,
    SPACE,
    locate_cells,
    normalize_chunk,
    slice_cells,
    split_rows,
    tokenize_chunk,
)

if TYPE_CHECKING:
    import pandas as pd

# In order of preference.
SEPARATORS = ("\t", ",", ";", "|", " ", MULTI_SPACE_SEPARATOR)
# Detected automatically, but too rare to list in the menu.
FULL_WIDTH_COMMA = "，"
# Separator detection samples this many lines, truncated to this many characters.
SAMPLE_LINE_COUNT = 40
SAMPLE_LINE_LENGTH = 400
# Splitting at spaces also extracts the numbers inside names, so its score is penalized.
SPACE_SCORE_FACTOR = 0.7


def detect_separator(chunk: bytes) -> str:
    """Return the separator that gives the most digits in numeric cells, then the most equal rows.

    A separator that gives numbers and the same cell count in every line takes precedence.
    """
    text = normalize_chunk(chunk).decode(errors="replace")
    lines = [line for line in text.splitlines() if line.strip()]
    lines = [line[:SAMPLE_LINE_LENGTH] for line in subsample_rows(lines, SAMPLE_LINE_COUNT)]

    def score_separator(separator: str) -> tuple[bool, float, int]:
        rows = [row for line in lines for row in split_rows(line.encode(), separator) if row[1:]]
        is_numeric_by_cell = {
            cell: parse_cell(cell)[0] in NUMERIC_KINDS for row in rows for cell in row
        }
        digit_score = 0.0
        for row in rows:  # a few numbers among many text cells indicate a sentence
            numbers = [stringify_cell(cell) for cell in row if is_numeric_by_cell[cell]]
            digit_score += sum(map(len, numbers)) * min(
                1, 2 * len(numbers) / len(row), len(numbers) / 2
            )
        modal_row_count = max(Counter(map(len, rows)).values(), default=0)
        digit_score *= SPACE_SCORE_FACTOR if separator.startswith(" ") else 1
        return digit_score > 0 and modal_row_count == len(lines), digit_score, modal_row_count

    candidates = [
        candidate
        for candidate in (*SEPARATORS, FULL_WIDTH_COMMA)
        if any(candidate in line for line in lines)
    ]
    scores = (
        {candidate: score_separator(candidate) for candidate in candidates}
        if len(candidates) > 1
        else {}
    )
    if MULTI_SPACE_SEPARATOR in scores and scores[MULTI_SPACE_SEPARATOR][2] > scores[" "][2]:
        scores[" "] = (False, 0, 0)
    return max(candidates, key=lambda candidate: scores.get(candidate, (False, 0, 0)), default=",")


def parse_separator(separator: str) -> str:
    separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator, separator)
    if separator != MULTI_SPACE_SEPARATOR and (len(separator) > 1 or separator in '"\r\n'):
        diagnostic = create_diagnostic("bad-separator", separator=separator)
        raise InputError(diagnostic)
    return separator


def parse_chunk_with_pandas(
    chunk: bytes, separator: str, styles: Sequence[ColumnStyle]
) -> CellBlock | None:
    """Tokenize `chunk` and parse its numbers with pandas, which is fast and releases the GIL.

    Return None if the caller must use `split_rows`, which is ten times slower, instead.
    """
    import pandas as pd

    if separator == MULTI_SPACE_SEPARATOR or not separator.isascii():
        return None
    try:
        chunk = tokenize_chunk(chunk, separator)
    except InputError:  # `split_rows` raises it again with the row number
        return None
    if b"\0" in chunk:
        chunk = chunk.translate(None, b"\0")
    if not chunk or (offsets := locate_cells(chunk, separator)) is None:
        return None
    starts, ends = offsets
    marks = [style.decimal for style in styles if not style.is_text]
    decimal = "," if marks.count(",") > len(marks) / 2 and separator != "," else "."
    column_indices = range(starts.shape[1])
    text_indices = {
        index for index, style in enumerate(styles) if style.is_text or style.decimal != decimal
    }
    try:
        frame = pd.read_csv(
            io.BytesIO(chunk),
            sep=separator,
            decimal=decimal,
            names=column_indices,
            usecols=[index for index in column_indices if index not in text_indices],
            quoting=csv.QUOTE_NONE,
            lineterminator="\n",
            na_values=["", "NA"],
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            encoding_errors="replace",
        )
    except ValueError, OverflowError:
        return None
    columns = _read_number_columns(frame, chunk, starts, ends, separator, decimal)
    del frame  # frees the strings of the columns that are not numeric
    for index in set(column_indices) - columns.keys():
        cells = slice_cells(chunk, starts[:, index], ends[:, index], separator)
        [columns[index]] = get_column_style(styles, index).parse_columns([cells])
    block = [columns[index] for index in column_indices]
    # A row of NA is a sample with missing values, whereas an empty row is not a sample.
    is_empty_row = np.maximum.reduce([column.kinds for column in block]) == EMPTY_CELL
    return None if is_empty_row.any() and b"NA" in chunk else block


def _read_number_columns(
    frame: pd.DataFrame,
    chunk: bytes,
    starts: IntArray,
    ends: IntArray,
    separator: str,
    decimal: str,
) -> dict[int, CellArray]:
    """Return the columns that pandas parsed as numbers, by index, with their source formats."""
    column_indices = [index for index, dtype in frame.dtypes.items() if dtype.kind in "iuf"]
    if not column_indices:
        return {}
    if len(column_indices) < starts.shape[1]:
        starts, ends = starts.take(column_indices, axis=1), ends.take(column_indices, axis=1)
        frame = frame[column_indices]
    values = np.array(frame.to_numpy(float), order="C")
    if SPACE in chunk:  # exclude the spaces around each number
        data = np.frombuffer(chunk, np.uint8)
        while (is_space := (data.take(starts, mode="clip") == SPACE) & (starts < ends)).any():
            starts = starts + is_space
        while (is_space := (data.take(ends - 1, mode="clip") == SPACE) & (starts < ends)).any():
            ends = ends - is_space
    formats = infer_formats(chunk, starts, ends, values, decimal)
    is_verbatim = formats == VERBATIM_FORMAT
    formats[is_verbatim] = SHORTEST_FORMAT
    cells = CellArray.from_numbers(values.ravel("F"), formats=formats.ravel("F"))
    columns = cells.split_columns(len(column_indices))
    for index in np.flatnonzero(is_verbatim.any(axis=0)):
        rows = np.flatnonzero(is_verbatim[:, index])
        source_cells = slice_cells(chunk, starts[rows, index], ends[rows, index], separator)
        parsed_cells = CellArray.parse_cells(source_cells, decimal)
        columns[index] = columns[index].assign_rows(rows, parsed_cells)
    return dict(zip(column_indices, columns, strict=True))
