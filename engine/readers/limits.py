"""Size limits for input files."""

from collections.abc import Mapping

from engine.core.diagnostics import InputError, create_diagnostic
from engine.readers.cell_references import format_reference

MAX_BYTES = 10**9
MAX_CELLS = 10**8
MAX_COLUMNS = 5000
# Padding every row to the widest may multiply the cell count by this much, or reach this many
# cells, which take about two seconds to read.
MAX_PADDING_RATIO, MAX_PADDED_CELLS = 10, 2 * 10**6


def check_byte_count(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        diagnostic = create_diagnostic("too-large", size=byte_count / 1e6, most=MAX_BYTES / 1e6)
        raise InputError(diagnostic)


def check_shape(row_count: int, column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise create_column_limit_error()
    if row_count * column_count > MAX_CELLS:
        raise create_cell_limit_error()


def is_mostly_padding(row_count: int, column_count: int, cell_count: float) -> bool:
    """Return whether `row_count` × `column_count` far exceeds `cell_count` and is slow to read."""
    area = row_count * column_count
    is_large = area > MAX_PADDED_CELLS or column_count > MAX_COLUMNS
    return is_large and area > MAX_PADDING_RATIO * cell_count


def check_sheet_extent(row_widths: Mapping[int, int], sheet: str) -> None:
    """Raise InputError, naming the most distant cell, if the bounding box is mostly empty."""
    if not row_widths:
        return
    last_row, widest_row = max(row_widths), max(row_widths, key=row_widths.__getitem__)
    height, width, cell_count = last_row + 1, row_widths[widest_row], sum(row_widths.values())
    if is_mostly_padding(height, width, cell_count):
        mean_width = cell_count / len(row_widths)
        row = last_row if height / len(row_widths) > width / mean_width else widest_row
        cell_reference = format_reference(row, row_widths[row] - 1)
        raise InputError(create_diagnostic("distant-cell", cell=cell_reference, sheet=sheet))
    check_shape(height, width)


def create_column_limit_error() -> InputError:
    return InputError(create_diagnostic("too-many-columns", most=MAX_COLUMNS))


def create_cell_limit_error() -> InputError:
    return InputError(create_diagnostic("too-many-cells", most=MAX_CELLS))
