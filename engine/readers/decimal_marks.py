"""Detection of the decimal mark, which determines whether "1,234" is 1.234 or 1234."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.readers.cells import NUMERIC_KINDS, OPPOSITE_MARK, Row, normalize_text, parse_cell

# This many unambiguous cells determine a column's mark; the remaining cells are skipped.
DECISIVE_VOTE_COUNT = 10
# If the mark were decimal, a column with both 1.234 and 567 would likely also contain 1.23. After
# this many cells without such a value, the mark is treated as a thousands separator.
MIN_THOUSANDS_EVIDENCE = 8

_DIGIT_SEQUENCE = re.compile(r"[\d.,]*\d")
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class _MarkEvidence:
    """The evidence for each decimal mark in one column."""

    votes: dict[str, int]  # for each mark, the number of cells that parse only with that mark
    ambiguous_cells: list[tuple[int, str]]  # row index and digits of each cell such as 1,234
    integer_count: int = 0  # cells such as 567
    has_fractions: bool = False  # whether a workbook stores non-integer numbers, such as 5.67

    @classmethod
    def from_cells(cls, cells: Row) -> Self:
        evidence = cls({".": 0, ",": 0}, [])
        if "".join(map(str, set(cells))).isdigit():  # integers never vote; the loop would read all
            evidence.integer_count = len(cells) - sum(map(cells.count, ("", "0", 0)))
            return evidence
        for row_index, cell in enumerate(cells):
            if not isinstance(cell, str):
                evidence.integer_count += cell != 0 and cell % 1 == 0
                evidence.has_fractions |= cell % 1 > 0
            elif cell:
                evidence._add_cell(row_index, cell)
            if max(evidence.votes.values()) >= DECISIVE_VOTE_COUNT:
                break
        return evidence

    def _add_cell(self, row_index: int, cell: str) -> None:
        if cell.isdigit():
            self.integer_count += cell != "0"
        elif (match := _DIGIT_SEQUENCE.search(normalize_text(cell))) and parse_cell(cell)[
            0
        ] in NUMERIC_KINDS:
            marks = re.findall("[.,]", match[0])
            if _AMBIGUOUS_NUMBER.fullmatch(match[0]):
                self.ambiguous_cells.append((row_index, match[0]))
            elif marks:
                is_repeated = marks.count(marks[-1]) > 1
                self.votes[OPPOSITE_MARK[marks[-1]] if is_repeated else marks[-1]] += 1
            else:
                self.integer_count += match[0] != "0"

    @property
    def thousands_separator(self) -> str | None:
        """The mark, if many cells are like 1,234 and 567 and none is like 1,23; otherwise None."""
        has_enough_evidence = (
            min(len(self.ambiguous_cells), 4 * self.integer_count) >= MIN_THOUSANDS_EVIDENCE
        )
        return (
            self.ambiguous_cells[0][1][-4]
            if has_enough_evidence and not any(self.votes.values())
            else None
        )

    def select_mark(self, file_mark: str) -> str:
        """Return `file_mark`, unless this column has votes only for the opposite mark."""
        opposite_mark = OPPOSITE_MARK[file_mark]
        return (
            opposite_mark if self.votes[opposite_mark] and not self.votes[file_mark] else file_mark
        )


def detect_decimal_marks(
    columns: Sequence[Row], first_row_number: int, requested_mark: str | None, separator: str | None
) -> tuple[str, list[str], list[Diagnostic]]:
    """Return the file's decimal mark, each column's, and a diagnostic if it is uncertain."""
    evidence = [_MarkEvidence.from_cells(cells) for cells in columns]
    point_votes, comma_votes = (sum(column.votes[mark] for column in evidence) for mark in ".,")
    thousands_separators = [column.thousands_separator for column in evidence]
    diagnostics: list[Diagnostic] = []
    if requested_mark:
        mark = requested_mark
    elif point_votes or comma_votes:
        # A list such as "1,2" or a latitude must not outweigh columns with thousands separators.
        point_votes += DECISIVE_VOTE_COUNT * thousands_separators.count(",")
        comma_votes += DECISIVE_VOTE_COUNT * thousands_separators.count(".")
        mark = "," if comma_votes > point_votes else "."
    else:
        mark, diagnostics = _infer_mark_by_convention(evidence, first_row_number, separator)
    return mark, [column.select_mark(mark) for column in evidence], diagnostics


def _infer_mark_by_convention(
    evidence: list[_MarkEvidence], first_row_number: int, separator: str | None
) -> tuple[str, list[Diagnostic]]:
    """Return the decimal mark and diagnostics for a file that has no unambiguous cell.

    Raise InputError if the user has to choose the mark.
    """
    conventional_mark = "," if separator == ";" else "."
    ambiguous_columns = [column for column in evidence if column.ambiguous_cells]
    if not ambiguous_columns:
        return conventional_mark, []
    row_index, cell = ambiguous_columns[0].ambiguous_cells[0]
    observed_mark = cell[-4]
    mixed_cell_count = sum(
        len(column.ambiguous_cells) for column in ambiguous_columns if column.integer_count > 1
    )
    is_conventional = observed_mark == conventional_mark and (
        separator == "," or not any(column.integer_count for column in ambiguous_columns)
    )
    if (
        is_conventional
        or any(column.has_fractions for column in ambiguous_columns)
        or _are_percentages(ambiguous_columns)
    ):
        return observed_mark, []
    # If every number contains the mark, both interpretations give the same shares.
    is_scale_uniform = not any(column.integer_count for column in ambiguous_columns + evidence[1:])
    if is_scale_uniform or separator == "," or mixed_cell_count >= MIN_THOUSANDS_EVIDENCE:
        diagnostic = create_diagnostic("thousands", cell=cell)
        return OPPOSITE_MARK[observed_mark], [
            diagnostic.with_remedy("use-other-decimal-mark", decimal=observed_mark)
        ]
    error_diagnostic = create_diagnostic(
        "which-decimal", cell=cell, row=first_row_number + row_index
    )
    error_diagnostic = error_diagnostic.with_remedy("read-as-decimals", decimal=observed_mark)
    raise InputError(
        error_diagnostic.with_remedy("read-as-thousands", decimal=OPPOSITE_MARK[observed_mark])
    )


def _are_percentages(columns: list[_MarkEvidence]) -> bool:
    """Return whether most rows sum to 100 when the mark is parsed as a decimal mark."""
    row_totals: defaultdict[int, float] = defaultdict(float)
    for column in columns:
        for row_index, digits in column.ambiguous_cells:
            row_totals[row_index] += float(digits.replace(",", "."))
    return 2 * sum(abs(total - 100) < 1 for total in row_totals.values()) > len(row_totals)
