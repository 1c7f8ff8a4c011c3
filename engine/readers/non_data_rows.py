"""Detection of non-data rows: empty rows, headings, footnotes, a second table and ragged rows."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.table import Heading
from engine.readers import keywords
from engine.readers.cells import (
    EMPTY_CELL,
    MISSING_CELL,
    TEXT_CELL,
    CellArray,
    Row,
    normalize_text,
    stringify_cell,
)
from engine.readers.robust_statistics import compute_spaced_indices
from engine.readers.table_body import MAX_LABEL_LENGTH, TableBody

# A sentence that is split at its commas may produce this many numeric cells.
MAX_NUMBERS_IN_TEXT_ROW = 2
# A larger fraction of ragged rows indicates that the file was split incorrectly.
MAX_RAGGED_FRACTION = 0.2

_HORIZONTAL_RULE = re.compile(r"[-=_:+| ]{3,}")
_DASHES = re.compile("[-‐‑‒–—―ー]*")
_DIGITS = re.compile(r"\d+")


def remove_non_data_rows(body: TableBody, header_rows: Sequence[Row]) -> list[Diagnostic]:
    if body.is_all_numeric():
        return []
    classifier = _RowClassifier(body)
    diagnostics, removal_mask = [], classifier.filled_counts == 0
    header_cells = {tuple(filter(None, map(stringify_cell, row))) for row in header_rows}
    for row in np.flatnonzero(
        classifier.is_ambiguous & (classifier.text_counts + classifier.missing_counts > 0)
    ).tolist():
        cells = tuple(filter(None, body.format_row(row)))
        if cells in header_cells or all(map(_HORIZONTAL_RULE.fullmatch, cells)):
            removal_mask[row] = True
        elif classifier.is_table_start(row, cells):
            row_number = int(body.source_row_numbers[row])
            table_diagnostic = create_diagnostic("second-table", row=row_number)
            diagnostics.append(
                table_diagnostic.with_remedy("read-second-table", header_row=row_number)
            )
            removal_mask[row:] = True
            classifier.set_table_end(row)
            break
    text_rows = [
        row
        for row in np.flatnonzero(classifier.is_ambiguous & ~removal_mask).tolist()
        if classifier.is_text_row(row)
    ]
    if text_rows:
        diagnostic = create_count_diagnostic(
            "text-rows",
            len(text_rows),
            row=int(body.source_row_numbers[text_rows[0]]),
            text=body.get_row_label(text_rows[0]) or max(body.format_row(text_rows[0])),
        )
        diagnostics.append(diagnostic)
    removal_mask[text_rows] = True
    body.headings = tuple(
        Heading(int(body.source_row_numbers[row]), label)
        for row in text_rows
        if row < classifier.last_sample_row and (label := body.get_row_label(row))
    )
    body.remove_rows(removal_mask)
    return diagnostics


class _RowClassifier:
    """Cell counts for each row, and statistics of the rows that are unambiguously samples."""

    def __init__(self, body: TableBody) -> None:
        self.body = body
        columns = [body.columns[column_index] for column_index in body.find_numeric_columns()]
        self.numeric_column_count = len(columns)
        self.filled_counts = body.count_per_row(
            [cells.kinds != EMPTY_CELL for cells in body.columns]
        )
        self.number_counts = body.count_per_row([cells.is_numeric for cells in columns])
        self.text_counts = body.count_per_row([cells.kinds == TEXT_CELL for cells in columns])
        self.missing_counts = body.count_per_row([cells.kinds == MISSING_CELL for cells in columns])
        has_few_numbers = (self.number_counts <= MAX_NUMBERS_IN_TEXT_ROW) & (
            2 * self.number_counts <= self.numeric_column_count
        )
        self.is_ambiguous: BoolArray = (
            has_few_numbers
            & (self.filled_counts > self.number_counts)
            & (self.numeric_column_count > 0)
        )
        self.set_table_end(len(body))

    def set_table_end(self, end: int) -> None:
        sample_rows = np.flatnonzero((self.filled_counts[:end] > 0) & ~self.is_ambiguous[:end])
        self.first_sample_row = int(sample_rows[0]) if len(sample_rows) else 0
        self.last_sample_row = int(sample_rows[-1] if len(sample_rows) else end - 1)
        subsample = sample_rows[compute_spaced_indices(len(sample_rows), 100)]
        self.are_samples_dense = _is_mostly_true(
            2 * self.number_counts[subsample] > self.numeric_column_count
        )
        label_counts = (
            self.filled_counts[subsample]
            - self.number_counts[subsample]
            - self.missing_counts[subsample]
        )
        self.has_labels = _is_mostly_true(label_counts > 0)
        self.has_multiple_labels = _is_mostly_true(label_counts > 1)
        empty_rows = np.flatnonzero(self.filled_counts[self.last_sample_row : end] == 0)
        self.trailing_empty_row = self.last_sample_row + empty_rows[0] if len(empty_rows) else end

    def is_table_start(self, row: int, cells: tuple[str, ...]) -> bool:
        has_names = (
            self.text_counts[row] >= 2
            and not self.number_counts[row]
            and len(set(cells)) == len(cells)
        )
        if (
            not has_names
            or not self.first_sample_row < row < len(self.body) - 1
            or cells[0].startswith("#")
        ):
            return False
        return bool(self.filled_counts[row - 1] <= 1 and self.number_counts[row + 1] >= 2)

    def is_text_row(self, row: int) -> bool:
        """Return whether `row` is a heading or footnote, not a sample with few or no values."""
        label, is_after_samples = self.body.get_row_label(row), row > self.last_sample_row
        if row < self.first_sample_row and not self.number_counts[row]:
            is_unlabeled = not label or bool(keywords.UNITS_LABEL.fullmatch(label))
            cells = [normalize_text(cell) for cell in self.body.format_row(row) if cell != label]
            is_dashes = all(map(_DASHES.fullmatch, cells)) and not self.filled_counts[:row].any()
            if (self.has_labels and not label) or (is_unlabeled and is_dashes):
                return True  # a units row that specifies no unit
        if self.number_counts[row] + self.missing_counts[row] > max(
            self.text_counts[row], self.numeric_column_count / 2
        ):
            return False
        if row > self.trailing_empty_row and (
            self.are_samples_dense or not self.number_counts[row]
        ):
            return True
        is_footnote = bool(
            keywords.FOOTNOTE_PREFIX.match(self.body.columns[0].format_cell(row) or label)
        )
        if self.number_counts[row]:
            is_prose = bool(self.text_counts[row]) and " " in label
            return (is_footnote and bool(self.text_counts[row])) or (
                is_after_samples and self.are_samples_dense and (is_footnote or is_prose)
            )
        if self.filled_counts[row] > 1:
            return (
                is_footnote
                or len(label) >= MAX_LABEL_LENGTH
                or (is_after_samples and 0 < self.text_counts[row] < self.numeric_column_count)
            )
        if is_footnote or self.missing_counts[row]:
            return is_footnote
        return (
            bool(self.text_counts[row])
            or self.has_multiple_labels
            or not self._is_sample_name(row, label)
        )

    def _is_sample_name(self, row: int, name: str) -> bool:
        """Return whether `name`, the only cell in `row`, resembles the samples' labels."""
        reference_label = self.body.get_row_label(
            self.last_sample_row if row > self.last_sample_row else self.first_sample_row
        )
        if _DIGITS.search(reference_label):
            return bool(_DIGITS.search(name)) and len(name) < 2 * len(reference_label) + 3
        is_section_start = row <= self.first_sample_row or self.filled_counts[row - 1] == 0
        return not is_section_start and len(name.split()) <= 3


def _is_mostly_true(mask: BoolArray) -> bool:
    return bool(mask.sum() > 0.9 * len(mask))


def mask_ragged_rows(body: TableBody, width: int, separator: str) -> list[Diagnostic]:
    """Set the values to missing in each row of a text file that does not have `width` cells."""
    if len(body.columns) <= width and not separator.startswith(" "):
        return []
    numeric_indices = body.find_numeric_columns()
    rows = np.flatnonzero(_find_ragged_rows(body, width, separator, numeric_indices))
    if not len(rows):
        return []
    row_number = int(body.source_row_numbers[rows[0]])
    if len(rows) > max(1, MAX_RAGGED_FRACTION * len(body)):
        diagnostic = create_diagnostic("too-many-ragged-rows", row=row_number, width=width)
        raise InputError(diagnostic)
    for column_index in numeric_indices:
        cells = body.columns[column_index]
        text = cells.texts
        text[rows] = [cells.format_cell(row) for row in rows.tolist()]
        cells.kinds[rows], cells.values[rows] = MISSING_CELL, np.nan
        body.columns[column_index] = CellArray(cells.kinds, cells.values, text, cells.formats)
    del body.columns[width:], body.names[width:]
    diagnostic = create_count_diagnostic("ragged", len(rows), row=row_number, width=width)
    return [diagnostic]


def _find_ragged_rows(
    body: TableBody, width: int, separator: str, numeric_indices: list[int]
) -> BoolArray:
    is_ragged = np.zeros(len(body), bool)
    last_column = body.columns[width - 1]
    # Text after the last column is a comment, unless the last column has the wrong cell kind.
    is_displaced = (
        last_column.kinds == TEXT_CELL if width - 1 in numeric_indices else last_column.is_numeric
    )
    for cells in body.columns[width:]:
        is_ragged |= cells.is_numeric | ((cells.kinds != EMPTY_CELL) & is_displaced)
    if separator.startswith(" "):  # whitespace does not identify which cell is empty
        is_ragged |= (last_column.kinds == EMPTY_CELL) & (
            body.count_per_row([column.is_numeric for column in body.columns]) > 0
        )
    return is_ragged
