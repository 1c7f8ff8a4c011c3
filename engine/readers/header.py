"""Detection of the header rows, which are below any titles or metadata and above the data rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.row_operations import compute_upper_median
from engine.readers import keywords
from engine.readers.cells import (
    DURATION_CELL,
    EMPTY_CELL,
    NUMBER_CELL,
    TEXT_CELL,
    Row,
    parse_cell,
    stringify_cell,
)
from engine.readers.column_names import infer_names_and_units, infer_question_codes
from engine.readers.grid import transpose_rows
from engine.readers.robust_statistics import MAX_MAGNITUDE

# The search starts this many rows above the first with a number.
LOOKBACK_ROW_COUNT = 30
# It covers about this many cells, with the row count clipped to this range.
SEARCH_CELL_COUNT, SEARCH_ROW_RANGE = 6000, (60, 150)
MAX_HEADER_ROWS = 6
# Metadata above a table (a date, a row count) has less than this fraction of the table's numbers.
MAX_METADATA_FRACTION = 0.2
# A row of years is a header only if at most this fraction of the later rows are also years.
MAX_YEAR_ROW_FRACTION = 0.2
# A monotonic row is a header if less than this fraction of the later rows have the same order.
MAX_MONOTONIC_ROW_FRACTION = 0.1
# This many monotonic numbers are column names, such as sieve sizes, if other rows are not
# monotonic.
MIN_MONOTONIC_LENGTH = 5

_NUMBER_PREFIX = re.compile(r"\W*\d")


@dataclass(frozen=True)
class Header:
    rows: range  # zero-based grid indices; the data starts at `rows.stop`
    names: tuple[str, ...]  # "" for a column without one
    width: int  # expected number of cells per row
    diagnostics: tuple[Diagnostic, ...] = ()
    units: dict[int, str] = field(default_factory=dict)  # by column index
    codes: dict[int, str] = field(default_factory=dict)  # the question codes, likewise


def find_header(head: Sequence[Row], header_row: int | None, separator: str | None) -> Header:
    """Return the header. `header_row` is its last row (one-based); 0 is none, None detects it."""
    if header_row is not None and header_row >= len(head):
        raise InputError(create_diagnostic("no-rows-below-header", row=header_row))
    anchor_row = header_row or next(
        (index for index, row in enumerate(head) if _has_numbers(row)), 0
    )
    skipped_count = max(0, anchor_row - LOOKBACK_ROW_COUNT)
    max_width = max(map(len, head[anchor_row : anchor_row + MAX_HEADER_ROWS]), default=0)
    row_count = int(np.clip(SEARCH_CELL_COUNT // (max_width + 1), *SEARCH_ROW_RANGE))
    detector = _HeaderDetector(head[skipped_count : skipped_count + row_count])
    last_row = (
        detector.find_last_header_row()
        if header_row is None
        else header_row - skipped_count - 1
        if header_row
        else None
    )
    first_row = (
        detector.find_first_data_row()
        if last_row is None
        else detector.find_first_header_row(last_row)
    )

    diagnostics, start_row = [], skipped_count + first_row
    if skipped_count or detector.is_filled[:first_row].any():
        title_diagnostic = create_diagnostic("title", row=start_row + 1)
        diagnostics.append(title_diagnostic)
    if last_row is None:
        if header_row is None:
            diagnostic = create_diagnostic("no-header")
            diagnostics.append(
                diagnostic.with_remedy("use-first-row-as-header", header_row=start_row + 1)
            )
        return Header(
            range(start_row, start_row),
            (),
            _compute_modal_length(detector.rows[first_row:]),
            tuple(diagnostics),
        )

    is_numeric_header = (
        first_row == last_row
        and detector.number_counts[last_row] == detector.numeric_column_count > 0
    )
    if (
        header_row is None
        and is_numeric_header
        and not keywords.are_years(detector.values[last_row, detector.is_numeric_column])
    ):
        diagnostic = create_diagnostic("number-header", row=start_row + 1)
        diagnostics.append(diagnostic.with_remedy("use-no-header", header_row=0))
    if header_row is None and first_row < last_row:
        multirow_diagnostic = create_diagnostic(
            "header-rows", first=start_row + 1, last=skipped_count + last_row + 1
        )
        diagnostics.append(
            multirow_diagnostic.with_remedy("use-one-header-row", header_row=start_row + 1)
        )
    header_rows = detector.align_header_rows(first_row, last_row, separator)
    names, units = infer_names_and_units(header_rows, detector.is_numeric_column)
    codes = infer_question_codes(header_rows, names, detector.is_numeric_column)
    return Header(
        range(start_row, skipped_count + last_row + 1),
        names,
        len(names),
        tuple(diagnostics),
        units,
        codes,
    )


def is_limit_row(row: Row) -> bool:
    """Return whether the first filled cell of `row` labels a row of detection limits."""
    label = next(filter(None, map(stringify_cell, row)), "")
    return bool(keywords.DETECTION_LIMIT.search(keywords.tokenize_name(label)))


def _has_numbers(row: Row) -> bool:
    if len(row) < 2 or stringify_cell(row[0]).startswith("#"):
        return False
    return any(_NUMBER_PREFIX.match(stringify_cell(cell)) for cell in row)


def _compute_modal_length(rows: Sequence[Row]) -> int:
    """Return the most common length of the non-empty `rows`, or the largest in a tie."""
    length_counts = Counter(len(row) for row in rows if row)
    return max(length_counts, key=lambda length: (length_counts[length], length), default=1)


class _HeaderDetector:
    """Cell statistics and header heuristics for the rows in the search range."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        cells = list(chain.from_iterable(transpose_rows(rows)))
        indices = {cell: index for index, cell in enumerate(set(cells))}
        parsed_cells = np.fromiter(map(parse_cell, indices), (float, 2), len(indices))
        cell_indices = np.fromiter(map(indices.get, cells), np.intp, len(cells))
        kinds, values = parsed_cells[cell_indices.reshape(-1, len(rows))].T
        self.values: FloatArray = values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        # Times above other numbers are names, as in a table with a column for each hour.
        is_duration = kinds == DURATION_CELL
        is_name = is_duration & (is_duration.sum(axis=0) == 1) & (kinds == NUMBER_CELL).any(axis=0)
        kinds[is_name], self.values[is_name] = TEXT_CELL, np.nan
        self.is_filled: BoolArray = kinds != EMPTY_CELL
        # A below-limit cell without a value is not numeric here, because "Nd" is also an element.
        is_numeric, self.is_text = ~np.isnan(self.values), kinds == TEXT_CELL
        has_number = is_numeric.any(axis=1)
        # Rows are classified by the numeric columns only.
        column_number_counts = is_numeric[has_number].sum(axis=0)
        column_text_counts = self.is_text[has_number].sum(axis=0)
        self.is_numeric_column: BoolArray = column_number_counts >= column_text_counts.clip(1)
        self.is_numeric_column[_compute_modal_length(list(compress(rows, has_number))) :] = False
        self.numeric_column_count = int(self.is_numeric_column.sum())
        self.number_counts = is_numeric[:, self.is_numeric_column].sum(axis=1)
        self.text_counts = self.is_text[:, self.is_numeric_column].sum(axis=1)
        self.is_comment = np.array(
            [bool(row) and stringify_cell(row[0]).startswith("#") for row in rows]
        )
        self.is_sparse: BoolArray = self.is_filled.sum(axis=1) < min(
            2, int(self.is_filled.any(axis=0).sum())
        )
        self.is_data: BoolArray = (self.number_counts > 0) & (
            self.number_counts >= self.text_counts
        )
        self.is_data &= ~self.is_comment | (2 * self.number_counts > self.numeric_column_count)

    def has_most_names(self, row: int | None) -> bool:
        """Return whether `row` is a non-data row that fills at least half the numeric columns."""
        if row is None or self.is_data[row]:
            return False
        return bool(
            2 * self.is_filled[row, self.is_numeric_column].sum() >= self.numeric_column_count
        )

    def has_all_names(self, row: int | None) -> bool:
        """Return whether `row` has a distinct name for each numeric column, except an ID."""
        if row is None or self.is_data[row]:
            return False
        names = set(compress(self.rows[row], self.is_filled[row] & self.is_numeric_column))
        return len(names) >= max(self.numeric_column_count - 1, min(2, self.numeric_column_count))

    def find_previous_row(self, row: int) -> int | None:
        """Return the nearest row above `row` that is neither empty nor a single-cell heading."""
        rows = np.flatnonzero(~self.is_sparse[:row])
        return int(rows[-1]) if len(rows) else None

    def find_first_data_row(self) -> int:
        """Return the start of the first run of numeric rows that is a table, not metadata."""
        runs: list[list[int]] = [[]]
        for row in range(len(self.rows)):
            if self.is_data[row]:
                runs[-1].append(row)
            elif (
                runs[-1]
                and self.text_counts[row]
                and self.has_most_names(row)
                and not self.is_sparse[row]
            ):
                runs.append([])
        max_number_count = max(self.number_counts[run].sum() for run in runs)
        for run in filter(None, runs):
            number_counts = self.number_counts[run]
            has_header = number_counts[0] == self.numeric_column_count and self.has_all_names(
                self.find_previous_row(run[0])
            )
            is_large = (
                number_counts.sum() > MAX_METADATA_FRACTION * max_number_count
                and 2 * number_counts.max() > self.numeric_column_count + 1
            )
            if has_header or is_large or number_counts.sum() == max_number_count:
                return run[0]
        return int(self.is_filled.any(axis=1).argmax())

    def find_last_header_row(self) -> int | None:
        # Text only: use the first row with at least the median number of filled cells.
        if not self.numeric_column_count:
            filled_counts = self.is_filled.sum(axis=1)
            return int((filled_counts >= max(1, np.median(filled_counts))).argmax())
        data_start = self.find_first_data_row()
        for _ in range(LOOKBACK_ROW_COUNT):
            later_rows = np.flatnonzero(self.is_data[data_start + 1 :]) + data_start + 1
            if not len(later_rows) or not (
                is_limit_row(self.rows[data_start])
                or self._is_metadata(data_start, later_rows)
                or self._is_numeric_header(data_start, later_rows)
            ):
                break
            self.is_data[data_start], data_start = False, int(later_rows[0])
        rows = list(
            compress(
                range(data_start), ~self.is_sparse & (self.text_counts + self.number_counts > 0)
            )
        )
        rows = rows[-MAX_HEADER_ROWS:]
        if any(self.has_all_names(row) and not self.is_comment[row] for row in rows):
            rows = [
                row
                for row in rows
                if not self.is_comment[row] or self._has_same_length(row, data_start)
            ]
        if not any(map(self.has_most_names, rows)):
            return None
        return rows[-1] + self._names_label_columns(rows[-1] + 1)

    def _names_label_columns(self, row: int) -> bool:
        """Return whether `row` is like "Sample, Type" below the names of the numeric columns."""
        if row >= len(self.rows) or not self.is_text[row, 0] or self.is_filled[row - 1, 0]:
            return False
        name = keywords.tokenize_name(stringify_cell(self.rows[row][0]))
        is_header = keywords.ID.search(name) or keywords.SAMPLE_COLUMN_HEADER.fullmatch(name)
        return bool(is_header or keywords.LABEL.fullmatch(name)) and not (
            self.is_filled[row, self.is_numeric_column].any()
        )

    def find_first_header_row(self, last_row: int) -> int:
        first_row = last_row
        while (
            first_row > max(0, last_row + 1 - MAX_HEADER_ROWS)
            and self.is_filled[first_row - 1, 1:].any()
        ):
            row = first_row - 1
            is_comment = self.is_comment[row] and not self.is_comment[first_row]
            if self.has_all_names(first_row) and (
                is_comment or not self._has_same_length(row, first_row)
            ):
                break
            first_row = row
        return first_row

    def align_header_rows(
        self, first_row: int, last_row: int, separator: str | None
    ) -> list[list[str]]:
        """Return the header rows, padded or shifted to align with the data columns."""
        rows = [
            [stringify_cell(cell) for cell in row] or [""]
            for row in self.rows[first_row : last_row + 1]
        ]
        data_rows = list(compress(self.rows[last_row + 1 :], self.is_data[last_row + 1 :]))
        width = _compute_modal_length(data_rows)
        for row in rows:
            if row[0] == "#" and len(row) > width:
                del row[0]
            row[0] = row[0].removeprefix("# ")
        missing_name_count = width - max(map(len, rows))
        # Commas and spaces also occur inside values, so with those a longer row may be malformed.
        if (
            missing_name_count > 1
            and separator in (";", "\t", "|")
            and len(set(map(len, data_rows))) == 1
        ):
            return [row + [""] * (width - len(row)) for row in rows]
        if missing_name_count != 1 or not self.is_filled[last_row + 1 :, width - 1].any():
            return rows
        # R writes no name above its row names, even where the next column is an ID.
        labels = [stringify_cell(row[0]) for row in data_rows]
        is_whitespace_delimited = separator in (" ", "\t") and self.is_numeric_column[0]
        lacks_label_name = not keywords.is_label(rows[-1][0]) or not self.is_numeric_column[1]
        has_row_names = is_whitespace_delimited or (
            lacks_label_name and (not self.is_numeric_column[0] or "".join(labels).isdigit())
        )
        return (
            [["", *row] for row in rows]
            if has_row_names and len(set(labels)) == len(labels)
            else rows
        )

    def _has_same_length(self, row: int, other_row: int) -> bool:
        return len(self.rows[row]) == len(self.rows[other_row])

    def _is_metadata(self, row: int, later_rows: IntArray) -> bool:
        """Return whether `row` is metadata ("Exported, 2024") above a numeric or absent header."""
        is_short = (
            self.is_filled[row].sum()
            <= 2
            < compute_upper_median(self.is_filled[later_rows].sum(axis=1))
        )
        return bool(is_short and self.is_text[row, 0]) and not self.has_all_names(
            self.find_previous_row(row)
        )

    def _is_numeric_header(self, row: int, later_rows: IntArray) -> bool:
        """Return whether the numeric `row` is a header of years, column numbers or sizes."""
        has_value = self.is_numeric_column & ~np.isnan(self.values[row])
        values = self.values[row, has_value]
        later_values = self.values[np.ix_(later_rows, has_value)]
        previous_row = self.find_previous_row(row)
        is_consecutive = (
            len(values) > 2 and _is_consecutive(values) and not _is_consecutive(later_values[0])
        )
        if len(values) > 1 and keywords.are_years(values):
            year_row_count = sum(map(keywords.are_years, later_values))
            has_similar_rows = year_row_count > MAX_YEAR_ROW_FRACTION * len(later_values)
            return not has_similar_rows and (is_consecutive or not self.has_all_names(previous_row))
        if is_consecutive and abs(values[0]) <= 3:  # column numbers, where "(1)" is read as -1
            is_rank_data = (np.nan_to_num(later_values) <= 2 * values[-1]).all()
            if values[-1] < 0 or (len(values) >= MIN_MONOTONIC_LENGTH and not is_rank_data):
                return True
        if self.has_most_names(previous_row):
            return False
        corner_cell = stringify_cell(self.rows[row][0])
        directions = np.sign(np.diff(values))
        has_enough_values = min(len(directions), len(later_rows)) >= MIN_MONOTONIC_LENGTH
        is_monotonic = has_enough_values and abs(directions.sum()) == len(directions)
        return bool(
            (self.text_counts[row] and not self.text_counts[later_rows].any())
            or (
                keywords.is_label(corner_cell)
                if corner_cell
                else self.is_filled[later_rows, 0].all()
            )
            or (is_consecutive and values[0] <= 1 and (later_values % 1 > 0).any())
            or (
                is_monotonic
                and (np.sign(np.diff(later_values)) == directions).all(axis=1).mean()
                < MAX_MONOTONIC_ROW_FRACTION
            )
        )


def _is_consecutive(values: FloatArray) -> bool:
    return bool((np.diff(np.abs(values)) == 1).all())
