"""The workbook's banner table: percentages with letters, then indices, then counts."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _, pgettext
from engine.export.xlsx_writer import (
    COUNT_FORMAT,
    HEADER_STYLE,
    PERCENT_FORMAT,
    CellValue,
    SheetWriter,
    WorkbookWriter,
    compute_column_width,
    get_number_format,
)
from engine.summaries.banner import Banner, BannerRow, get_letter

VALUE_WIDTH, GAP_WIDTH = 13, 3  # in characters
FILL_BY_DIRECTION = {1: {"bg_color": "#fbe3dc"}, 0: {}, -1: {"bg_color": "#dfeaf6"}}


def add_banner_sheet(workbook: WorkbookWriter, banner: Banner, group_names: Sequence[str]) -> None:
    group_count = len(group_names)
    labels = [row.label for section in banner.sections for row in section.rows]
    letters_width = min(max(1.3 * group_count, 4), 16)
    widths = [compute_column_width([*labels, _("Effective base")], margin=8), VALUE_WIDTH]
    widths += [VALUE_WIDTH, letters_width] * group_count
    widths += [GAP_WIDTH, *[VALUE_WIDTH] * group_count] * 2
    sheet = workbook.add_sheet(_("Cross-tables"), widths)
    _add_header(workbook, sheet, group_names)
    bases = banner.bases
    _add_base_row(workbook, sheet, _("Base (rows)"), np.append(bases.sum(), bases))
    if banner.effective_bases is not None:
        _add_base_row(workbook, sheet, _("Effective base"), banner.effective_bases)
    for section in banner.sections:
        comparison = section.comparison
        sheet.add_row()
        sheet.add_row([comparison.column], workbook.get_style(bold=True, font_size=12))
        sheet.add_row([comparison.format_summary()], workbook.get_style(italic=1))
        for row in section.rows:
            _add_value_row(workbook, sheet, row)
        if (section.bases != bases).any():
            answered_counts = np.append(section.bases.sum(), section.bases)
            _add_base_row(workbook, sheet, _("Base (rows)"), answered_counts)
    sheet.add_row()
    for note in (*banner.notes, _("Red is significantly above the other groups, and blue below.")):
        sheet.add_row([note], workbook.get_style(italic=1))


def _add_header(workbook: WorkbookWriter, sheet: SheetWriter, group_names: Sequence[str]) -> None:
    names = [f"{name} ({get_letter(index)})" for index, name in enumerate(group_names)]
    gaps = [None] * len(names)
    block_titles = [None, _("Column percentages and means"), *gaps, *gaps, None, _("Index"), *gaps]
    sheet.add_row([*block_titles, pgettext("how many", "Rows")], workbook.get_style(bold=True))
    spaced_names = [cell for name in names for cell in (name, None)]
    # Words do not break, so the lines are not full.
    sheet.adjust_row_height(max(names, key=len), VALUE_WIDTH - 4)
    style = workbook.get_style(**HEADER_STYLE, align="right", valign="bottom", text_wrap=True)
    sheet.add_row([None, _("Overall"), *spaced_names, None, *names, None, *names], style)
    sheet.worksheet.freeze_panes(2, 1)


def _add_base_row(
    workbook: WorkbookWriter, sheet: SheetWriter, label: str, bases: FloatArray | IntArray
) -> None:
    total, *group_bases = bases.tolist()
    cells = [label, total, *(cell for base in group_bases for cell in (base, None))]
    sheet.add_row(cells, workbook.get_style(num_format=COUNT_FORMAT, font_color="#59636e"))


def _add_value_row(workbook: WorkbookWriter, sheet: SheetWriter, row: BannerRow) -> None:
    number_format = PERCENT_FORMAT if row.is_share else get_number_format(row.total, is_share=False)
    cells: list[CellValue] = [row.label, row.total]
    styles = [workbook.get_style(indent=1), workbook.get_style(num_format=number_format)]
    for index, direction in enumerate(row.directions.tolist()):
        fill = FILL_BY_DIRECTION[direction]
        cells += [row.values[index], row.format_letters(index) or None]
        styles += [workbook.get_style(num_format=number_format, **fill), workbook.get_style(**fill)]
    cells += [None, *row.indices, None, *row.counts]
    styles += [workbook.get_style(num_format=COUNT_FORMAT)] * (len(cells) - len(styles))
    sheet.add_row(cells, styles)
