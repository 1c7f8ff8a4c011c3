"""Two sheets: the constants, and the formulas that each respondent's row repeats."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_col_to_name, xl_range_abs

from engine.core.arrays import FloatArray
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.translation import _
from engine.export.typing_tool.expressions import ROW_PLACEHOLDER, Expression

# The constants start below the sheet's caption. In both sheets, the first column holds labels.
FIRST_CONSTANT_ROW = 2


@dataclass(frozen=True)
class FormulaRange:
    """Consecutive cells of a row that one array formula fills."""

    label: str
    column_index: int
    width: int
    formula: str

    @property
    def reference(self) -> str:
        indices = dict.fromkeys([self.column_index, self.column_index + self.width - 1])
        return ":".join(f"${xl_col_to_name(index)}{ROW_PLACEHOLDER}" for index in indices)


class Calculation:
    """A builder. Text is only ever referred to in a cell, so no formula contains a user's text.

    A status cell holds 0, or the message that says why its row has no group. Every later formula
    in such a row is blank.
    """

    def __init__(self, progress: ProgressCallback = ignore_progress) -> None:
        self.constant_sheet_name, self.formula_sheet_name = _("Model"), _("Calculation")
        self.constant_rows: list[list[Any]] = []
        self.formula_ranges: list[FormulaRange] = []
        self.status: FormulaRange | None = None
        self._references: dict[tuple[tuple[int, ...], bytes], str] = {}
        self._progress = progress

    def create_sibling(self) -> Self:
        """Return a builder of another row of formulas, which shares the constants."""
        sibling = copy(self)
        sibling.formula_ranges, sibling.status = [], None
        return sibling

    def add_cells(self, label: str, rows: Sequence[Sequence[str | float]]) -> str:
        """Add `rows` to the sheet of constants, and return their absolute reference."""
        first_row = FIRST_CONSTANT_ROW + len(self.constant_rows)
        self.constant_rows.extend(["" if i else label, *row] for i, row in enumerate(rows))
        cell_range = xl_range_abs(first_row, 1, first_row + len(rows) - 1, len(rows[0]))
        return f"{quote_sheetname(self.constant_sheet_name)}!{cell_range}"

    def add_message(self, message: str) -> str:
        return self.add_cells(_("Message"), [[message]])

    def add_constant(self, label: str, array: Any) -> Expression:
        """Return a row vector or a matrix. Equal arrays share their cells."""
        matrix = np.atleast_2d(np.asarray(array, float))
        if (key := (matrix.shape, matrix.tobytes())) not in self._references:
            self._references[key] = self.add_cells(label, matrix.tolist())
        return Expression(self._references[key], matrix[None])

    def multiply_matrix(self, vector: Expression, label: str, matrix: FloatArray) -> Expression:
        """Return `vector @ matrix`. A diagonal or a selection matrix is stored as vectors."""
        height, width = matrix.shape
        if np.count_nonzero(matrix, axis=1).max() > 1:
            return vector @ self.add_constant(label, matrix)
        factors, targets = matrix.sum(axis=1), np.abs(matrix).argmax(axis=1)
        if (factors != 1).any():
            vector = vector * self.add_constant(label, factors)
        if height == width and (targets == np.arange(width)).all():
            return vector
        target_column = self.add_constant(label, targets + 1).transpose()
        return vector @ target_column.equals(self.add_constant(label, np.arange(width) + 1))

    def add_formula(self, label: str, formula: str, width: int = 1) -> FormulaRange:
        """Add a formula that is calculated whatever the status."""
        self._progress(0.0)
        column_index = 1 + sum(each.width for each in self.formula_ranges)
        self.formula_ranges.append(FormulaRange(label, column_index, width, formula))
        return self.formula_ranges[-1]

    def store(self, label: str, *expressions: Expression) -> Expression:
        """Give row vectors adjacent cells, and return a reference to their concatenation."""
        assert self.status is not None
        condition = f"ISTEXT({self.status.reference})"
        first_range, *_others = [
            self.add_formula(label, f'IF({condition},"",{each.formula})', each.width)
            for each in expressions
        ]
        row_count = max(len(each.values) for each in expressions)
        arrays = [np.broadcast_to(each.values, (row_count, 1, each.width)) for each in expressions]
        values = np.concatenate(arrays, axis=2)
        whole_range = FormulaRange(label, first_range.column_index, values.shape[2], "")
        return Expression(whole_range.reference, values)

    def reject_if(self, condition: str, message: str) -> None:
        """Set the status to the formula `message` if the formula `condition` is true."""
        formula = f"IF({condition},{message},0)"
        if self.status:
            formula = f"IF(ISTEXT({self.status.reference}),{self.status.reference},{formula})"
        self.status = self.add_formula(_("Check"), formula)
