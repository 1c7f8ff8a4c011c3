"""The formulas that read typed cells as the pipeline reads a file's, and reject invalid ones."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.transforms import MissingCodes, NegativeLimits, get_transforms
from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import Expression
from engine.export.typing_tool.inputs import Inputs, get_column_numbers
from engine.readers.cells import NUMBER_CELL, parse_cell
from engine.selection.result import Result

# Stands for the row vector of typed cells, which differs between the form and the batch.
CELLS_PLACEHOLDER = "{cells}"
BLANK, TEXT = '"blank"', '"text"'


def read_cells(
    calculation: Calculation,
    result: Result,
    inputs: Inputs,
    indices: Sequence[int],
    values: FloatArray,
    allows_blanks: bool,
) -> Expression:
    """Return the inputs with these `indices`, each a number or BLANK. `values` is a sample."""
    calculation.reject_if(f"SUM(IFERROR(LEN(TRIM({CELLS_PLACEHOLDER})),1))=0", '""')
    formula = _create_reading_formula(calculation, result, inputs, indices)
    cells = calculation.store(_("Answers"), Expression(formula, values[:, None]))
    short_names = inputs.short_names
    names = calculation.add_cells(_("Names"), [[short_names[index] for index in indices]])

    def reject_cell(match: str, template: str) -> None:
        message = f'SUBSTITUTE({calculation.add_message(template)},"#",INDEX({names},1,{match}))'
        calculation.reject_if(f"ISNUMBER({match})", message)

    reject_cell(f"MATCH({TEXT},{cells.formula},0)", _("“{name}” is not a number.").format(name="#"))
    if not result.dataset.is_measurements:
        match = f"MATCH(1,IF(ISNUMBER({cells.formula}),{(cells < 0).formula},0),0)"
        reject_cell(match, _("“{name}” is negative.").format(name="#"))
    if not allows_blanks:
        match = f"MATCH({BLANK},{cells.formula},0)"
        reject_cell(match, _("“{name}” has no answer.").format(name="#"))
    return cells


def replace_blanks(cells: Expression) -> Expression:
    formula = f"IF(ISNUMBER({cells.formula}),{cells.formula},0)"
    return Expression(formula, np.nan_to_num(cells.values))


def _create_reading_formula(
    calculation: Calculation, result: Result, inputs: Inputs, indices: Sequence[int]
) -> str:
    """Return a formula that converts each typed cell to a number, BLANK or TEXT."""
    pipeline, cell = result.table.pipeline, CELLS_PLACEHOLDER
    names, number, text = {column.name for column in inputs.columns}, cell, TEXT
    if any(names & set(each.columns) for each in get_transforms(pipeline, NegativeLimits)):
        number = f"IF({cell}<0,0,{cell})"
    if any(column.detection_limit for column in inputs.columns):
        text = f'IF(LEFT(TRIM({cell}),1)="<",0,{TEXT})'
    codes = [
        code
        for each in get_transforms(pipeline, MissingCodes)
        if not each.columns or names & set(each.columns)
        for code in each.codes
    ]
    blank_tests = [f'(TRIM({cell})="")']
    for code in dict.fromkeys(codes):
        kind, value = parse_cell(code)[:2]
        # As in `assign`, a code applies to every column in which it is not a real value.
        is_real = [value in get_column_numbers(inputs.columns[index]) for index in indices]
        mask = calculation.add_constant(_("No answer"), np.logical_not(is_real)).formula
        code_cell = calculation.add_cells(
            _("No answer"), [[value if kind == NUMBER_CELL else code]]
        )
        blank_tests.append(f"({cell}={code_cell})*{mask}")
    formula = f"IF({'+'.join(blank_tests)},{BLANK},IF(ISNUMBER({cell}),{number},{text}))"
    return f"IFERROR({formula},{TEXT})"
