"""The typing tool's workbook: two forms, the batch, and the two sheets that they calculate with."""

from collections.abc import Sequence
from pathlib import Path

from xlsxwriter.utility import quote_sheetname, xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.classifier import Classifier
from engine.export.typing_tool.expressions import ROW_PLACEHOLDER
from engine.export.typing_tool.forms import RESULT_COLOR, FormWriter, Outputs
from engine.export.typing_tool.tool import TypingTool
from engine.export.typing_tool.validation import CELLS_PLACEHOLDER
from engine.export.xlsx_writer import (
    HEADER_STYLE,
    SheetWriter,
    WorkbookWriter,
    compute_column_width,
    open_workbook_writer,
)
from engine.selection.result import Result

BATCH_SHEET_NAME = "Batch"  # in every language, like the names of its result columns
BATCH_ROW_COUNT, MAX_SHEET_COLUMNS = 1000, 16_384
MAX_INPUT_COLUMN_WIDTH, MIN_NAME_COLUMN_WIDTH = 26, 36
# One-based rows of the calculation sheet. The short form and the form each have a header above.
SHORT_FORM_ROW, FORM_ROW, FIRST_BATCH_ROW = 3, 5, 6


class _FormulaWorksheet(Worksheet):  # type: ignore[misc]
    """Skips XlsxWriter's two scans of each formula for new functions, most of the export's time."""

    def write_row_formula(self, row: int, first_column: int, width: int, formula: str) -> None:
        # With no cached value, LibreOffice calculates the formula on loading.
        last_column = first_column + width - 1
        self._write_array_formula(row, first_column, row, last_column, formula, None, "")

    def _prepare_formula(self, formula: str) -> str:
        return formula


def write_typing_tool(
    path: Path,
    result: Result,
    group_names: Sequence[str],
    colors: Sequence[str] = (),
    progress: ProgressCallback = ignore_progress,
) -> None:
    tool = TypingTool.from_result(result, progress)
    calculation = tool.classifier.calculation
    if sum(each.width for each in calculation.formula_ranges) >= MAX_SHEET_COLUMNS:
        raise InputError(create_diagnostic("too-wide-to-type", count=len(tool.inputs.names)))
    names = calculation.add_cells(_("Group"), [[_("No group"), *group_names]])
    with open_workbook_writer(path, progress) as workbook:
        forms = FormWriter(workbook, result, tool, group_names, colors)
        form_cells = forms.add_form(_locate_outputs(tool.classifier, names, FORM_ROW))
        batch_cells = _add_batch_sheet(workbook, tool, names, group_names)
        short_cells = ""
        if tool.short_classifier:
            outputs = _locate_outputs(tool.short_classifier, names, SHORT_FORM_ROW)
            short_cells = forms.add_short_form(outputs)
        _add_constant_sheet(workbook, calculation, progress)
        sheet = _add_protected_sheet(workbook, calculation.formula_sheet_name)
        if tool.short_classifier:
            _add_header_row(workbook, sheet, tool.short_classifier.calculation, SHORT_FORM_ROW)
            _add_formula_row(sheet, tool.short_classifier.calculation, _("Short form"), short_cells)
        _add_header_row(workbook, sheet, calculation, FORM_ROW)
        _add_formula_row(sheet, calculation, _("Form"), form_cells)
        for index in range(BATCH_ROW_COUNT):
            progress(0.9 + 0.1 * index / BATCH_ROW_COUNT)
            _add_formula_row(sheet, calculation, index + 2, batch_cells)


def _locate_outputs(
    classifier: Classifier, names: str, row: int, is_batch: bool = False
) -> Outputs:
    """Return the formulas that show the result in `row`, or in the batch that starts there."""
    calculation = classifier.calculation
    assert calculation.status is not None

    def locate(reference: str) -> str:
        cells = reference.replace(ROW_PLACEHOLDER, f"${row}")
        cells = f"{quote_sheetname(calculation.formula_sheet_name)}!{cells}"
        if not is_batch:
            return cells
        last_cell = reference.replace(ROW_PLACEHOLDER, f"${row + BATCH_ROW_COUNT - 1}")
        return f"INDEX({cells}:{last_cell},ROW()-1)"

    status, group = locate(calculation.status.reference), locate(classifier.group.formula)
    return Outputs(
        f'IF(ISTEXT({status}),"",{group})',
        f"IF(ISTEXT({status}),{status},INDEX({names},1,{group}+1))",
        f'IF(ISTEXT({status}),"",{locate(classifier.confidence.formula)})',
        locate(classifier.probabilities.formula),
    )


def _add_batch_sheet(
    workbook: WorkbookWriter, tool: TypingTool, names: str, group_names: Sequence[str]
) -> str:
    """Return the formula for a respondent's cells."""
    input_names = tool.inputs.names
    output_names = [make_unique_name(n, input_names) for n in ("group", "group_name", "confidence")]
    widths = [min(compute_column_width([name]), MAX_INPUT_COLUMN_WIDTH) for name in input_names]
    name_width = max(compute_column_width(group_names), MIN_NAME_COLUMN_WIDTH)
    sheet = workbook.add_sheet(BATCH_SHEET_NAME, [*widths, 9, name_width, 13])
    sheet.worksheet.freeze_panes(1, 0)
    sheet.adjust_row_height(max(input_names, key=len), MAX_INPUT_COLUMN_WIDTH - 3)
    alignments = ["right"] * len(input_names) + ["center", "left", "right"]
    styles = [workbook.get_style(**HEADER_STYLE, text_wrap=True, align=a) for a in alignments]
    sheet.add_row([*input_names, *output_names], styles)
    outputs = _locate_outputs(tool.classifier, names, FIRST_BATCH_ROW, is_batch=True)
    cells = [
        (outputs.group, workbook.get_style(bg_color=RESULT_COLOR, align="center")),
        (outputs.name, workbook.get_style(bg_color=RESULT_COLOR)),
        (outputs.confidence, workbook.get_style(bg_color=RESULT_COLOR, num_format="0%")),
    ]
    for row_index in range(1, BATCH_ROW_COUNT + 1):
        for column_index, (formula, style) in enumerate(cells, len(input_names)):
            sheet.worksheet.write_formula(row_index, column_index, formula, style, "")
    # Unlike a direct reference, INDEX survives deleting, moving and sorting the rows.
    columns = f"$A:${xl_col_to_name(len(input_names) - 1)}"
    return f"INDEX({BATCH_SHEET_NAME}!{columns},$A{ROW_PLACEHOLDER},0)"


def _add_protected_sheet(workbook: WorkbookWriter, name: str) -> SheetWriter:
    sheet = workbook.add_sheet(name, [14], _FormulaWorksheet)
    sheet.worksheet.protect()
    caption = _("The other sheets calculate with these cells. Do not change them.")
    sheet.add_row([caption], workbook.get_style(bold=True))
    return sheet


def _add_constant_sheet(
    workbook: WorkbookWriter, calculation: Calculation, progress: ProgressCallback
) -> None:
    sheet = _add_protected_sheet(workbook, calculation.constant_sheet_name)
    sheet.add_row()
    for row in calculation.constant_rows:
        progress(0.9)
        sheet.add_row(row)


def _add_header_row(
    workbook: WorkbookWriter, sheet: SheetWriter, calculation: Calculation, formula_row: int
) -> None:
    sheet.row_count, labels = formula_row - 2, [_("Row")]
    for each in calculation.formula_ranges:
        labels += [each.label] * each.width
    sheet.add_row(labels, workbook.get_style(**HEADER_STYLE))


def _add_formula_row(
    sheet: SheetWriter, calculation: Calculation, label: str | int, cells: str
) -> None:
    row_index = sheet.row_count
    sheet.add_row([label])
    for each in calculation.formula_ranges:
        formula = each.formula.replace(CELLS_PLACEHOLDER, cells)
        formula = formula.replace(ROW_PLACEHOLDER, str(row_index + 1))
        sheet.worksheet.write_row_formula(row_index, each.column_index, each.width, formula)
