"""The workbook's sheet of fold changes and ratios: what separates the groups."""

from collections.abc import Sequence

from xlsxwriter.format import Format

from engine.core.translation import _
from engine.export.xlsx_writer import (
    PERCENT_FORMAT,
    WorkbookWriter,
    compute_column_width,
    get_number_format,
)
from engine.models.grouping import Grouping
from engine.summaries.amounts import convert_concentrations
from engine.summaries.fold_changes import rank_fold_changes
from engine.summaries.log_ratios import rank_log_ratios

VALUE_WIDTH = 16  # in characters


def add_separation_sheet(
    workbook: WorkbookWriter, grouping: Grouping, group_names: Sequence[str]
) -> None:
    parts, ratios = grouping.parts, rank_log_ratios(grouping)
    ratio_names = [f"{parts[r.numerator_index]} / {parts[r.denominator_index]}" for r in ratios]
    widths = [compute_column_width([*ratio_names, *group_names]), compute_column_width(parts, 14)]
    sheet = workbook.add_sheet(_("Differences"), widths + [VALUE_WIDTH] * max(len(group_names), 3))

    def get_style(number_format: str) -> Format:
        return workbook.get_style(num_format=number_format)

    headings = [_("Ratio"), _("Explained by the groups"), *group_names]
    sheet.add_header_row(headings, [False, *[True] * (len(headings) - 1)])
    for name, ratio in zip(ratio_names, ratios, strict=True):
        styles = [get_style(get_number_format(mean, False)) for mean in ratio.geometric_means]
        sheet.add_row(
            [name, ratio.score, *ratio.geometric_means], [None, get_style(PERCENT_FORMAT), *styles]
        )
    sheet.add_row([_("Each group’s ratio is a geometric mean.")], workbook.get_style(italic=1))
    sheet.add_row()
    headings = [_("Group"), _("Part"), _("Factor"), _("Group"), _("Others")]
    sheet.add_header_row(headings, [False, False, True, True, True])
    displayed = convert_concentrations(grouping)
    for name, changes in zip(group_names, rank_fold_changes(displayed), strict=True):
        for change in changes:
            means = change.mean, change.other_mean
            formats = [get_number_format(mean, not displayed.is_measurements) for mean in means]
            fold = change.fold if change.other_mean else change.format_fold()
            styles = [None, None, get_style('"×"0.0##'), *map(get_style, formats)]
            sheet.add_row([name, parts[change.part_index], fold, *means], styles)
