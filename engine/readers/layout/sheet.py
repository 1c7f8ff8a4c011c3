"""The layout of one sheet. Rows and columns are zero-based indices from cell A1."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from engine.core.arrays import BoolArray, IntArray
from engine.readers.layout.code_formats import CodeFormat

type CellIndex = tuple[int, int]  # row, column
type CellRange = tuple[CellIndex, CellIndex]  # first and last, inclusive


@dataclass
class SheetLayout:
    # For each row with a value, the number of cells up to its last value.
    row_widths: dict[int, int] = field(default_factory=dict)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged_ranges: list[CellRange] = field(default_factory=list)
    uncalculated_cells: list[CellIndex] = field(default_factory=list)
    # For each row, the columns whose number is displayed as a zero-padded code.
    code_formats: defaultdict[int, list[tuple[int, CodeFormat]]] = field(
        default_factory=lambda: defaultdict(list)
    )


def is_in_ranges(indices: IntArray, ranges: Sequence[range]) -> BoolArray:
    """Return whether each of `indices` is in any of `ranges`, whose step is 1."""
    starts = np.sort([interval.start for interval in ranges])
    stops = np.sort([interval.stop for interval in ranges])
    return starts.searchsorted(indices, "right") > stops.searchsorted(indices, "right")
