"""A parsed table: named columns, and diagnostics for the assumptions made in reading it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray, TextArray
from engine.core.blocks import generate_slices
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.number_formats import SHORTEST_FORMAT, FormatCodes, format_cell, format_number
from engine.core.transforms import Pipeline, Weight, get_transforms
from engine.core.translation import _

# Bounds the temporary lists, and the time for which the GUI thread waits for the GIL.
EXPANSION_BATCH_SIZE = 20_000
_NO_ROWS = np.empty(0, np.intp)  # shared, so that a saved file stores it once


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a file. None requests automatic detection."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # the last header row, one-based; 0 for no header
    is_transposed: bool | None = None
    keep_totals: bool = False


@dataclass(frozen=True, eq=False)
class StoredVariable:
    """A column as an SPSS file stores it. Only the SPSS export reads it."""

    name: str
    values: FloatArray | TextArray  # the codes, including those that are declared missing
    label: str = ""
    labeled_values: tuple[float | str, ...] = ()
    value_labels: tuple[str, ...] = ()  # for each of `labeled_values`
    missing_minima: tuple[float | str, ...] = ()  # of each range of declared missing values
    missing_maxima: tuple[float | str, ...] = ()
    display_format: str = ""
    display_width: int = 0
    measure: str = "unknown"


@dataclass(frozen=True, eq=False)
class Column:
    """One column. A text column has only `text`, with "" for a missing value.

    A numeric column has `numbers`: NaN for a missing value or a typo, 0 for a cell below the
    detection limit. A cell that its number does not reproduce has a code in `formats` ("1.10",
    "12,5") or else its `text` ("<0.01", "007", "$5", a typo); the other cells' text is "".
    """

    name: str
    numbers: FloatArray | None = None
    text: TextArray | None = None
    detection_limit: float | None = None  # as stated in the file, in the column's unit
    typo_rows: IntArray = field(default_factory=lambda: _NO_ROWS)
    formats: FormatCodes | None = None
    is_hidden: bool = False  # in the source workbook
    unit: str = ""  # as stated in a units row or in the cells; a unit in `name` is not repeated
    unit_size: float | None = None  # from a Units transform: comparable between columns
    sources: tuple[str, ...] = ()  # the columns that a Merge or a Difference computed it from
    variable_name: str = ""  # or question code, if `name` is the label or the question's wording
    levels: tuple[str, ...] = ()  # the value labels of an SPSS or Stata file, ordered by code
    stored: StoredVariable | None = None  # if it is from such a file

    def __len__(self) -> int:
        return len(next(cells for cells in (self.numbers, self.text) if cells is not None))

    def format_cell(self, row: int) -> str:
        """Return the display text of the cell in `row`."""
        if self.numbers is None:
            return "" if self.text is None else self.text[row]
        return format_cell(row, self.numbers, self.text, self.formats)

    def format_cells(self) -> TextArray:
        """Return the display text of every cell. The column must have `text`."""
        assert self.text is not None
        return np.array([self.format_cell(row) for row in range(len(self.text))], object)

    def expand_formats(self) -> Self:
        """Return a copy of the column with `formats` expanded into `text`."""
        if self.numbers is None or self.formats is None:
            return self
        text = np.full(len(self.numbers), "", object) if self.text is None else self.text.copy()
        for rows in generate_slices(len(text), EXPANSION_BATCH_SIZE):
            needs_formatting = (self.formats[rows] != SHORTEST_FORMAT) & (text[rows] == "")
            values = self.numbers[rows][needs_formatting].tolist()
            codes = self.formats[rows][needs_formatting].tolist()
            text[rows][needs_formatting] = list(map(format_number, values, codes, strict=True))
        return replace(self, text=text, formats=None)


@dataclass(frozen=True)
class Composition:
    """The columns that form one composition, and their constant row sum if they have one."""

    parts: tuple[str, ...]
    total: float | None = None


@dataclass(frozen=True, eq=False)
class ExcludedRows:
    row_indices: IntArray
    reason: Diagnostic  # shown for each row in exports
    summary: Diagnostic  # covers all the rows, and cites the first

    @classmethod
    def from_reason(cls, table: Table, row_indices: IntArray, reason: Diagnostic) -> Self:
        row = int(table.source_row_numbers[row_indices[0]])
        summary = create_count_diagnostic("rows-left-out", len(row_indices), row=row, reason=reason)
        return cls(row_indices, reason, summary)

    @classmethod
    def from_zero_rows(cls, table: Table, row_indices: IntArray) -> Self:
        return cls.from_reason(table, row_indices, create_diagnostic("zero-row"))

    @property
    def row_message(self) -> str:
        """The message that is shown for each excluded row."""
        return _("Left out. {reason}").format(reason=self.reason)


@dataclass(frozen=True)
class Heading:
    """A row of text between the rows of values, such as the title of a section."""

    row_number: int  # one-based, like `Table.source_row_numbers`
    text: str


@dataclass(frozen=True)
class Choice:
    """One answer to a Question."""

    label: Diagnostic
    pipeline: Pipeline
    parts: tuple[str, ...]
    largest_shares: tuple[tuple[str, float], ...]  # a few parts and their mean shares, descending


@dataclass(frozen=True)
class Question:
    """An ambiguity that the user must resolve before a fit."""

    text: Diagnostic
    choices: tuple[Choice, ...]  # most likely first


@dataclass(frozen=True, eq=False)
class Table:
    """A table as it was read or, if it has a `source`, the result of applying `pipeline` to one."""

    name: str
    columns: tuple[Column, ...]  # their names are unique
    source_row_numbers: IntArray  # one-based, as a spreadsheet would show them
    compositions: tuple[Composition, ...] = ()  # most likely first
    diagnostics: tuple[Diagnostic, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)  # with the detected values
    sheets: tuple[str, ...] = ()
    headings: tuple[Heading, ...] = ()
    source: Table | None = None
    pipeline: Pipeline = ()
    excluded_rows: tuple[ExcludedRows, ...] = ()  # by `pipeline`; no row is in two of them
    question: Question | None = None  # never saved, since a fit needs it answered

    @property
    def source_table(self) -> Table:
        return self.source or self

    @property
    def weight_column(self) -> str | None:
        return next((weight.column for weight in get_transforms(self.pipeline, Weight)), None)

    @property
    def sample_weights(self) -> FloatArray | None:
        """A weight for each row, positive and finite for every row outside `excluded_rows`."""
        return None if self.weight_column is None else self.get_column(self.weight_column).numbers

    @cached_property
    def replaced_columns(self) -> frozenset[str]:
        """The names of the columns that a Merge or a Difference has replaced as parts."""
        return frozenset(name for column in self.columns for name in column.sources)

    @property
    def row_count(self) -> int:
        return len(self.source_row_numbers)

    @property
    def suggested_parts(self) -> tuple[str, ...]:
        return self.compositions[0].parts if self.compositions else ()

    def get_column(self, name: str) -> Column:
        """Return the column with this `name` or variable name. Raise InputError if none has it."""
        if name not in self._columns_by_name:
            raise InputError(create_diagnostic("no-column", column=name))
        return self._columns_by_name[name]

    def has_column(self, name: str) -> bool:
        return name in self._columns_by_name

    @cached_property
    def _columns_by_name(self) -> dict[str, Column]:
        aliases = {column.variable_name: column for column in self.columns if column.variable_name}
        return aliases | {column.name: column for column in self.columns}
