"""Column definitions for a SheetView: a title and a function that returns each cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from engine.core.row_operations import subsample_rows
from engine.core.table import Column, Table
from engine.core.translation import _
from engine.readers.cells import BELOW_LIMIT_CELL, is_code, parse_cell, stringify_cell
from engine.summaries.part_names import strip_common_prefix
from gui.state import theme
from gui.state.labeled_result import GroupStyle

CellStyle = Literal["", "muted", "missing", "below_limit", "invalid", "above", "below", "heading"]

# Values are zero-padded to the most decimals in a sample of rows, up to MAX_PADDED_DECIMALS.
DECIMALS_SAMPLE_SIZE, MAX_PADDED_DECIMALS = 40, 6


class Cell(NamedTuple):
    text: str
    style: CellStyle = ""
    group: GroupStyle | None = None  # its marker is drawn before the text
    tooltip: str = ""


@dataclass(frozen=True)
class SheetField:
    title: str
    get_cell: Callable[[int], Cell]
    is_numeric: bool = True
    width_hint_text: str = ""  # a long cell text that the column must fit
    subtitle: str = ""
    tooltip: str = ""  # of the header, in place of its text
    sort_indicator: str = ""  # appended to the title
    group: GroupStyle | None = None  # its marker is drawn before the title


def create_row_number_field(table: Table) -> SheetField:
    title = _("Column") if table.options.is_transposed else _("Row")
    return SheetField(title, lambda row: Cell(str(table.source_row_numbers[row]), "muted"))


def with_distinctive_titles(fields: Sequence[SheetField]) -> list[SheetField]:
    """Return `fields` with any question that their titles share moved to their tooltips."""
    titles = strip_common_prefix(tuple(field.title for field in fields))
    return [
        field
        if titles[field.title] == field.title
        else replace(field, title=titles[field.title], tooltip=field.title)
        for field in fields
    ]


def create_column_field(column: Column, type_label: str = "") -> SheetField:
    """Create a field that shows the unrounded source text of `column`.

    If `type_label` is given, it is the subtitle, and the cells show the parsed values.
    """
    numbers = column.numbers
    if numbers is None:
        return SheetField(
            column.name, lambda row: Cell(column.format_cell(row)), False, subtitle=type_label
        )

    @cache
    def count_decimals() -> int:
        sample = subsample_rows(numbers, DECIMALS_SAMPLE_SIZE).tolist()
        decimal_count = max(len(stringify_cell(number).partition(".")[2]) for number in sample)
        return min(decimal_count, MAX_PADDED_DECIMALS)

    def get_cell(row: int) -> Cell:
        text, number = column.format_cell(row), float(numbers[row])
        if np.isnan(number):
            if row in column.typo_rows[column.typo_rows.searchsorted(row) :][:1]:
                return Cell(text, "invalid", tooltip=_("Not a number"))
            return Cell(text or "–", "missing", tooltip=_("Blank"))
        if number == 0 and parse_cell(text)[0] == BELOW_LIMIT_CELL:
            return Cell(text, "below_limit", tooltip=_("Below the detection limit"))
        if not type_label or is_code(text):
            return Cell(text)
        padded_text, exact_text = f"{number:.{count_decimals()}f}", stringify_cell(number)
        return Cell(padded_text if padded_text.startswith(exact_text) else exact_text)

    return SheetField(column.name, get_cell, subtitle=type_label)


def get_cell_colors(style: CellStyle, colors: theme.Theme) -> tuple[str, str | None]:
    """Return the text color and the background color (None if transparent) of `style`."""
    return {
        "": (colors.text, None),
        "muted": (colors.muted_text, None),
        "missing": (colors.muted_text, colors.grid),
        "below_limit": (colors.accent, colors.highlight),
        "invalid": (colors.warning, colors.warning_background),
        "above": (colors.text, colors.above_background),
        "below": (colors.text, colors.highlight),
        "heading": (colors.text, colors.window),  # in the first column, and spans the row
    }[style]
