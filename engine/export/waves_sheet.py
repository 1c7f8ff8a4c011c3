"""The workbook's sheet that compares the groups' sizes between waves."""

from collections.abc import Sequence

from engine.core.translation import _, pgettext
from engine.export.xlsx_writer import (
    COUNT_FORMAT,
    PERCENT_FORMAT,
    WorkbookWriter,
    compute_column_width,
)
from engine.prediction.waves import (
    WaveComparison,
    describe_ignored_weights,
    describe_wave_method,
    summarize_shifts,
)

NUMBER_COLUMN_WIDTH = 17
CHANGE_FORMAT, P_VALUE_FORMAT = "+0.0;-0.0;0.0", '[<0.001]"<0.001";0.000'


def add_waves_sheet(
    workbook: WorkbookWriter, comparison: WaveComparison, group_names: Sequence[str]
) -> None:
    """Add each group's share in each wave, and then each shift with its test."""
    names, waves = [_("No group"), *group_names], comparison.waves
    wave_width = max(compute_column_width(wave.name for wave in waves), NUMBER_COLUMN_WIDTH)
    widths = [compute_column_width(names), wave_width, wave_width, *[NUMBER_COLUMN_WIDTH] * 5]
    sheet = workbook.add_sheet(_("Waves"), widths)
    count_style, percent_style, change_style, p_value_style = (
        workbook.get_style(num_format=code)
        for code in (COUNT_FORMAT, PERCENT_FORMAT, CHANGE_FORMAT, P_VALUE_FORMAT)
    )

    headings = [_("Group"), _("Wave"), pgettext("how many", "Rows"), _("Base")]
    share_heading = _("Weighted share") if comparison.is_weighted else _("Share of rows")
    headings += [_("Effective base"), share_heading]
    sheet.add_header_row([*headings, _("95% low"), _("95% high")], [False] * 2 + [True] * 6)
    for group in comparison.occupied_groups:
        for wave in waves:
            sizes = wave.row_counts[group], wave.row_count, wave.share_sizes[group]
            shares = wave.shares[group], *wave.compute_interval(group)
            sheet.add_row(
                [names[group], wave.name, *sizes, *shares],
                [None, None, *[count_style] * 3, *[percent_style] * 3],
            )
    sheet.add_row()

    headings = [_("Group"), _("Earlier wave"), _("Later wave"), _("Change in points")]
    sheet.add_header_row(
        [*headings, _("Corrected p"), _("Beyond chance")], [False] * 3 + [True] * 3
    )
    for group in comparison.occupied_groups:
        for shift in comparison.shifts:
            p_value, is_significant = shift.get_p_value(group), shift.is_significant(group)
            verdict = _("yes") if is_significant else _("no")
            labels = names[group], shift.before.name, shift.after.name
            verdict_style = workbook.get_style(align="right", bold=is_significant)
            sheet.add_row(
                [*labels, 100 * shift.changes[group], p_value, "–" if p_value is None else verdict],
                [None, None, None, change_style, p_value_style, verdict_style],
            )

    summary = summarize_shifts(comparison, group_names)
    for note in (summary, *describe_ignored_weights(comparison), describe_wave_method(comparison)):
        sheet.add_row()
        sheet.adjust_row_height(note, sum(widths))
        note_style = workbook.get_style(italic=1, text_wrap=True, valign="top")
        row_index = sheet.row_count
        sheet.worksheet.merge_range(row_index, 0, row_index, len(widths) - 1, "", note_style)
        sheet.add_row([note], note_style)
