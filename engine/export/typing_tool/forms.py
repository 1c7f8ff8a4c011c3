"""The sheets in which one respondent's answers are typed: the form and the short form."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from xlsxwriter.utility import quote_sheetname

from engine.core.transforms import Filter, Pivot, get_transforms
from engine.core.translation import _, format_list, quote_name
from engine.export.typing_tool.tool import TypingTool
from engine.export.xlsx_writer import HEADER_STYLE, CellValue, SheetWriter, WorkbookWriter
from engine.selection.result import Result
from engine.summaries.labels import is_dark_color
from engine.summaries.part_names import find_shared_question

RESULT_COLOR, INPUT_COLOR, NOTE_COLOR, BORDER_COLOR = "#f3f6fa", "#fffbe6", "#555c64", "#c9ced4"
# Columns A to E: a colour or a number, the question, the answer, and two for the short form.
COLUMN_WIDTHS = (4, 40, 13, 12, 21)
RESULT_HEIGHT_PT = 42  # two lines
# Leaves room in each line for word wrapping.
WRAP_FACTOR = 0.92


@dataclass(frozen=True)
class Outputs:
    """The formulas that show a classifier's result."""

    group: str
    name: str  # or the message that says why there is no group
    confidence: str
    probabilities: str  # a range, by group number


@dataclass(frozen=True)
class FormWriter:
    """Each `add_…` method returns the formula for its answers, as a row vector."""

    workbook: WorkbookWriter
    result: Result
    tool: TypingTool
    group_names: Sequence[str]
    colors: Sequence[str]

    def add_form(self, outputs: Outputs) -> str:
        notes = [
            _(
                "Type one respondent’s answers in the yellow cells. For up to 1,000 respondents, "
                "paste their answers into the Batch sheet."
            ),
            *self._describe_agreement(),
            *self._describe_inputs(),
        ]
        sheet = self._start_sheet(_("Form"), _("Typing tool"), notes, outputs)
        inputs = self.tool.inputs
        self._add_header(sheet, [self._question_heading, _("Answer")])
        answers = self._add_questions(sheet, [(None, name) for name in inputs.short_names])
        if inputs.is_additive and not self.result.dataset.is_measurements:
            style = self.workbook.get_style(bold=True)
            sheet.add_row(["", _("Total")], self.workbook.get_style(bold=True, indent=1))
            self._write_formula(sheet, 2, f'IF(COUNT({answers}),SUM({answers}),"")', style)
        sheet.add_row()
        self._add_header(sheet, [_("Group"), _("Probability")])
        for number, name in enumerate(self.group_names, 1):
            sheet.adjust_row_height(name, WRAP_FACTOR * COLUMN_WIDTHS[1])
            number_style = self.workbook.get_style(
                align="center", valign="vcenter", **self._get_fill(number)
            )
            sheet.add_row([number, name], [number_style, self._text_style])
            probability = f"INDEX({outputs.probabilities},1,{number + 1})"
            formula = f'IF(N({outputs.group})>0,{probability},"")'
            self._write_formula(sheet, 2, formula, self._percent_style)
        return _transpose_answers(sheet, answers)

    def add_short_form(self, outputs: Outputs) -> str:
        short_form, short_names = self.tool.short_form, self.tool.inputs.short_names
        assert short_form is not None
        notes = [
            _("Ask the questions from the top, and stop at any point. Use the file’s own units."),
            _(
                "Accuracy is how often the questions so far gave the group of the full analysis, "
                "by five-fold cross-validation on {count:,} rows. Always guessing the largest "
                "group gives {share:.0%}."
            ).format(count=short_form.row_count, share=short_form.baseline_accuracy),
        ]
        sheet = self._start_sheet(_("Short form"), _("Short form"), notes, outputs)
        self._add_header(sheet, [self._question_heading, _("Answer"), _("Accuracy")])
        rows: list[tuple[CellValue, ...]] = []
        for number, item in enumerate(short_form.items, 1):
            remark = _("Suggested length") if number == short_form.suggested_length else ""
            rows.append((number, short_names[item], short_form.accuracies[number - 1], remark))
        return _transpose_answers(sheet, self._add_questions(sheet, rows))

    def _describe_agreement(self) -> Iterator[str]:
        tool = self.tool
        if not tool.checked_count:
            yield _("No row of the analysis is complete, so these formulas could not be checked.")
        else:
            yield _(
                "These formulas give the same group as Partwise for {share:.1%} of the complete "
                "rows checked ({agreeing:,} of {count:,})."
            ).format(
                share=math.floor(1000 * tool.agreeing_count / tool.checked_count) / 1000,
                agreeing=tool.agreeing_count,
                count=tool.checked_count,
            )
        if (agreement := tool.classifier.holdout_agreement) is not None:
            yield _(
                "They are an approximation, because the model itself would reveal some "
                "respondents’ answers. On made-up new rows, they agreed for {share:.0%}."
            ).format(share=math.floor(100 * agreement) / 100)

    def _describe_inputs(self) -> Iterator[str]:
        pipeline = self.result.table.pipeline
        if self.tool.inputs.is_missing_zero:
            yield _("A blank counts as zero.")
        if get_transforms(pipeline, Pivot):
            yield _("Give one value for each category, as in the pivoted table.")
        # A filter's value may be an identifier, so only its column is named.
        if columns := dict.fromkeys(each.column for each in get_transforms(pipeline, Filter)):
            yield _(
                "The analysis kept only some rows, by {columns}. This tool does not check that."
            ).format(columns=format_list(map(quote_name, columns)))

    def _start_sheet(
        self, name: str, title: str, notes: Sequence[str], outputs: Outputs
    ) -> SheetWriter:
        get_style = self.workbook.get_style
        sheet = self.workbook.add_sheet(name, COLUMN_WIDTHS)
        worksheet = sheet.worksheet
        worksheet.hide_gridlines(2)
        worksheet.fit_to_pages(1, 0)
        worksheet.protect(options={"format_columns": True, "format_rows": True})
        worksheet.set_row(0, 28)
        sheet.add_row([title], get_style(bold=True, font_size=16, valign="vcenter"))
        note_style = get_style(text_wrap=True, valign="top", font_color=NOTE_COLOR)
        for note in notes:
            sheet.adjust_row_height(note, WRAP_FACTOR * sum(COLUMN_WIDTHS))
            worksheet.merge_range(sheet.row_count, 0, sheet.row_count, 4, "", note_style)
            sheet.add_row([note], note_style)
        sheet.add_row()
        self._add_result(sheet, outputs)
        sheet.add_row()
        return sheet

    def _add_result(self, sheet: SheetWriter, outputs: Outputs) -> None:
        get_style, worksheet = self.workbook.get_style, sheet.worksheet
        styles = [get_style(**HEADER_STYLE, align=side) for side in ["left"] * 4 + ["right"]]
        sheet.add_row([_("Group"), None, None, None, _("Confidence")], styles)
        row = sheet.row_count
        style = {"bg_color": RESULT_COLOR, "bold": True, "font_size": 14, "valign": "vcenter"}
        name_style = get_style(**style, text_wrap=True, indent=1)
        worksheet.set_row(row, RESULT_HEIGHT_PT)
        worksheet.merge_range(row, 1, row, 3, "", name_style)
        sheet.add_row()
        self._write_formula(sheet, 0, outputs.group, get_style(**style, align="center"))
        prompt = self.tool.classifier.calculation.add_message(_("Type the answers below."))
        self._write_formula(sheet, 1, f'IF({outputs.name}="",{prompt},{outputs.name})', name_style)
        self._write_formula(sheet, 4, outputs.confidence, get_style(**style, num_format="0%"))
        for number in range(1, len(self.colors) + 1):
            rule = {"type": "cell", "criteria": "==", "value": number}
            rule["format"] = get_style(**self._get_fill(number))
            worksheet.conditional_format(row, 0, row, 0, rule)

    def _add_header(self, sheet: SheetWriter, headings: Sequence[str]) -> None:
        sheet.adjust_row_height(headings[0], WRAP_FACTOR**2 * COLUMN_WIDTHS[1])
        left, right = (
            self.workbook.get_style(**HEADER_STYLE, text_wrap=True, align=side, indent=indent)
            for side, indent in (("left", 1), ("right", 0))
        )
        sheet.add_row([None, *headings], [left, left, right, right])

    def _add_questions(self, sheet: SheetWriter, rows: Sequence[tuple[CellValue, ...]]) -> str:
        """Add each of `rows` with an answer after its number and name. Return their range."""
        get_style, first_row = self.workbook.get_style, sheet.row_count + 1
        styles = [
            get_style(align="center", valign="vcenter", font_color=NOTE_COLOR),
            self._text_style,
            get_style(locked=False, bg_color=INPUT_COLOR, border=1, border_color=BORDER_COLOR),
            self._percent_style,
            get_style(bold=True, indent=1, valign="vcenter"),
        ]
        for number, name, *others in rows:
            sheet.adjust_row_height(str(name), WRAP_FACTOR * COLUMN_WIDTHS[1])
            sheet.add_row([number, name, None, *others], styles)
        sheet.worksheet.set_selection(first_row - 1, 2, first_row - 1, 2)
        return f"$C${first_row}:$C${sheet.row_count}"

    def _get_fill(self, number: int) -> dict[str, str]:
        if not self.colors:
            return {}
        color = self.colors[number - 1]
        return {"bg_color": color, "font_color": "#ffffff" if is_dark_color(color) else "#000000"}

    @property
    def _question_heading(self) -> str:
        """The wording that all the inputs share, if there is any."""
        return find_shared_question(self.tool.inputs.names) or _("Question")

    @property
    def _text_style(self) -> Any:
        return self.workbook.get_style(text_wrap=True, valign="vcenter", indent=1)

    @property
    def _percent_style(self) -> Any:
        return self.workbook.get_style(num_format="0%", valign="vcenter")

    @staticmethod
    def _write_formula(sheet: SheetWriter, column_index: int, formula: str, style: Any) -> None:
        """Write to the last row that was added."""
        sheet.worksheet.write_formula(sheet.row_count - 1, column_index, formula, style, "")


def _transpose_answers(sheet: SheetWriter, answers: str) -> str:
    """TRANSPOSE alone would turn a blank into 0."""
    cells = f"{quote_sheetname(sheet.worksheet.name)}!{answers}"
    return f'TRANSPOSE(IF(ISBLANK({cells}),"",{cells}))'
