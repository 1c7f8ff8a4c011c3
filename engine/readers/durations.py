"""Interpretation of cells such as 7:30, which may be a duration or a time of day."""

import re
from dataclasses import replace

import numpy as np

from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.readers import keywords
from engine.readers.cells import DURATION_CELL, TEXT_CELL, CellArray
from engine.readers.table_body import TableBody

# The only column of times is a time of day if at least this many other columns are numeric.
MIN_OTHER_NUMERIC_COLUMNS = 2

_BARE_MINUTES = re.compile(r"(\d+) ?m")  # metres, unless the table has durations
_TWO_FIELDS = re.compile(r"(\d+):\d\d")
_NONZERO_SECONDS = re.compile(r"\d+:\d\d:(?!00$).+")


def resolve_durations(body: TableBody) -> list[Diagnostic]:
    """Make the times of day in `body` text, and its durations minutes."""
    indices = [index for index, cells in enumerate(body.columns) if cells.has_kind(DURATION_CELL)]
    if not indices:
        return []
    is_alone = len(indices) == 1 and len(body.find_numeric_columns()) > MIN_OTHER_NUMERIC_COLUMNS
    texts: dict[str, None] = {}
    for index in indices:
        cells, name = body.columns[index], keywords.tokenize_name(body.names[index])
        is_duration = cells.kinds == DURATION_CELL
        if (is_alone or keywords.TIME_OF_DAY.search(name)) and not keywords.DURATION.search(name):
            body.columns[index] = cells.convert_to_text(is_duration)
        else:
            texts |= dict.fromkeys(cells.texts[is_duration].tolist())
    if not texts:
        return []
    # Beside 1:02:45, as in race results, 25:30 is minutes and seconds.
    matches = list(filter(None, map(_TWO_FIELDS.fullmatch, texts)))
    has_seconds = any(map(_NONZERO_SECONDS.fullmatch, texts))
    has_seconds &= all(int(match[1]) < 60 for match in matches)
    body.columns = [_convert_minutes(cells, has_seconds) for cells in body.columns]
    if not matches:
        return []
    return [create_diagnostic("minutes-seconds" if has_seconds else "hours-minutes")]


def _convert_minutes(cells: CellArray, has_seconds: bool) -> CellArray:
    if cells.text is None:
        return cells
    kinds, values = cells.kinds.copy(), cells.values.copy()
    rows = np.flatnonzero((kinds == TEXT_CELL) | (has_seconds & (kinds == DURATION_CELL)))
    for row, text in zip(rows.tolist(), cells.text[rows].tolist(), strict=True):
        if match := _BARE_MINUTES.fullmatch(text):
            kinds[row], values[row] = DURATION_CELL, float(match[1])
        elif _TWO_FIELDS.fullmatch(text):
            values[row] /= 60
    return replace(cells, kinds=kinds, values=values)
