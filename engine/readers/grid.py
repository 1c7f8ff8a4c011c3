"""Rows of cells from any file format, before header detection."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, groupby, zip_longest

from engine.readers.cells import CellArray, Row
from engine.readers.layout.sheet import SheetLayout

# Short columns are parsed together, up to this many cells, since each NumPy call has a fixed cost.
BATCH_CELL_COUNT = 5000

# A batch of rows, stored by column.
CellBlock = list[CellArray]


@dataclass(frozen=True)
class ColumnStyle:
    """Parsing options for a column, inferred from its first rows."""

    decimal: str
    is_text: bool = False  # the column contains no numbers

    def parse_columns(self, columns: Sequence[Row]) -> CellBlock:
        if self.is_text:
            return list(map(CellArray.from_text, columns))
        return CellArray.parse_columns(columns, self.decimal)


def transpose_rows(rows: Sequence[Row]) -> list[Row]:
    """Return the columns of `rows`, padded with "". There is always at least one column."""
    return list(zip_longest(*rows, fillvalue="")) or [[""] * len(rows)]


def parse_block(rows: Sequence[Row], styles: Sequence[ColumnStyle]) -> CellBlock:
    columns, block = transpose_rows(rows), []
    batch_size = max(1, BATCH_CELL_COUNT // max(len(rows), 1))
    for style, indices in groupby(range(len(columns)), partial(get_column_style, styles)):
        for batch in batched((columns[index] for index in indices), batch_size, strict=False):
            block += style.parse_columns(batch)
    return block


def get_column_style(styles: Sequence[ColumnStyle], index: int) -> ColumnStyle:
    """Return the style of column `index`, which may be beyond those of the first rows."""
    return styles[index] if index < len(styles) else ColumnStyle(styles[-1].decimal)


@dataclass(frozen=True)
class Grid:
    head: Sequence[Row]  # the first rows, or all of a small source
    # Can be consumed only once.
    iter_remaining_blocks: Callable[[Sequence[ColumnStyle]], Iterator[CellBlock]]
    expected_row_count: int  # initial capacity; unused capacity consumes no physical memory
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    layout: SheetLayout = field(default_factory=SheetLayout)  # empty for text
