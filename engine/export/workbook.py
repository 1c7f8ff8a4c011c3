"""Export of a result as one Excel workbook: groups, rows, banner and settings."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.option_names import get_settings_by_name
from engine.core.progress import ProgressCallback, ignore_progress, report_fixed_fraction
from engine.core.row_operations import subsample_rows
from engine.core.table import Column
from engine.core.translation import _, format_list, pgettext
from engine.export.banner_sheet import add_banner_sheet
from engine.export.confusion_sheet import add_confusion_sheet
from engine.export.methods_paragraph import MethodsText, create_methods_text
from engine.export.result_tables import build_rows_sheet, find_observed_parts
from engine.export.separation_sheet import add_separation_sheet
from engine.export.waves_sheet import add_waves_sheet
from engine.export.xlsx_writer import (
    COUNT_FORMAT,
    MAX_SHEET_ROWS,
    PERCENT_FORMAT,
    CellFormat,
    WorkbookWriter,
    compute_column_width,
    get_number_format,
    open_workbook_writer,
)
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.prediction.assignment import list_assignment_diagnostics
from engine.prediction.waves import (
    WaveComparison,
    compare_waves,
    describe_ignored_weights,
    summarize_shifts,
)
from engine.readers.cells import has_significant_trailing_zeros
from engine.selection.goodness_of_fit import check_result
from engine.selection.result import Result
from engine.summaries.amounts import convert_to_amounts, format_amounts_heading, has_amounts
from engine.summaries.banner import create_banner
from engine.summaries.confusion import get_confusion
from engine.summaries.fold_changes import has_many_parts
from engine.summaries.headline import format_grouping_summary, format_headline
from engine.summaries.highlights import describe_members
from engine.summaries.profiles import compute_profiles
from engine.summaries.weighting import describe_weighted_figures, get_share_heading

# Cells between progress reports, which take about 30 ms.
BATCH_CELL_COUNT = 100_000
# The share of the time spent writing rows; the remainder is compression.
ROWS_PROGRESS_SHARE = 0.5
TEXT_COLUMN_WIDTH = 110

# Accepts any decimal and thousands separators, but not an IP address such as 192.168.100.100.
_AMOUNT_PATTERN = re.compile(
    r"-?(?:0|[1-9]\d{0,14}|[1-9]\d{0,2}(?:(?:[, ]\d{3}){1,4}|(?:\.\d{3}){1,2}(?!\.)))"
    r"(?:[.,]\d+)?(?:[eE]-\d+)?",
    re.ASCII,
)


def write_workbook(
    path: Path,
    result: Result,
    group_names: Sequence[str],
    colors: Sequence[str] = (),
    assigned_grouping: Grouping | None = None,
    profiled_columns: Collection[str] | None = None,
    progress: ProgressCallback = ignore_progress,
    earlier_waves: Sequence[Grouping] = (),
) -> None:
    """Write the fitted rows, or `assigned_grouping` if given. `progress` may raise to cancel.

    `earlier_waves` are those between the fitted rows and `assigned_grouping`.
    """
    grouping = assigned_grouping or result.grouping
    groupings = [result.grouping, *earlier_waves, grouping]
    waves = compare_waves(groupings) if assigned_grouping else None
    fit_check = check_result(result, report_fixed_fraction(progress, 0))
    methods_text = create_methods_text(result, fit_check, assigned_grouping=assigned_grouping)
    banner = create_banner(grouping, profiled_columns, report_fixed_fraction(progress, 0))
    with open_workbook_writer(path, progress) as workbook:
        _add_groups_sheet(workbook, grouping, group_names, colors, waves, describe_members(banner))
        if waves:
            add_waves_sheet(workbook, waves, group_names)
        _add_rows_sheets(workbook, grouping, group_names, progress)
        if has_many_parts(grouping):
            add_separation_sheet(workbook, grouping, group_names)
        if confusion := get_confusion(result.model):
            add_confusion_sheet(workbook, confusion, group_names)
        if banner.sections:
            add_banner_sheet(workbook, banner, group_names)
        if has_amounts(grouping):
            _add_amounts_sheet(workbook, convert_to_amounts(grouping), group_names)
        _add_settings_sheet(workbook, result, group_names, assigned_grouping, waves, methods_text)
        progress(ROWS_PROGRESS_SHARE)


def _add_groups_sheet(
    workbook: WorkbookWriter,
    grouping: Grouping,
    group_names: Sequence[str],
    colors: Sequence[str],
    waves: WaveComparison | None,
    member_descriptions: Sequence[str],
) -> None:
    size_headings = [pgettext("how many", "Rows"), get_share_heading(grouping)]
    share_columns = [dict(enumerate(grouping.group_shares.tolist()))]
    if waves:
        size_headings.append(_("Share when fitted"))
        share_columns.append(dict(enumerate(waves.waves[0].shares.tolist())))
    numeric_headings = [*size_headings, *grouping.parts]
    descriptions = [profile.description for profile in compute_profiles(grouping)]
    text_headings = [_("What sets it apart"), *[_("Who is in it")] * any(member_descriptions)]
    numeric_widths = [compute_column_width([name]) for name in numeric_headings]
    widths = [7, compute_column_width(group_names), *numeric_widths]
    widths += [TEXT_COLUMN_WIDTH] * len(text_headings)
    sheet = workbook.add_sheet(_("Groups"), widths)
    sheet.worksheet.freeze_panes(1, 2)
    headings = [_("Group"), _("Name"), *numeric_headings, *text_headings]
    sheet.add_header_row(
        headings, [False, False, *[True] * len(numeric_headings), *[False] * len(text_headings)]
    )

    observed_mask = find_observed_parts(grouping)
    share_count, is_share = len(size_headings) - 1, not grouping.is_measurements
    number_formats = [COUNT_FORMAT, *[PERCENT_FORMAT] * share_count]
    number_formats += [get_number_format(mean, is_share) for mean in grouping.overall_means]
    sentences = zip(descriptions, member_descriptions, strict=True)
    group_rows = list(zip(range(1, len(group_names) + 1), group_names, sentences, strict=True))
    if grouping.group_sizes[NO_GROUP]:
        group_rows.append((NO_GROUP, _("No group"), ("", "")))
    for group, name, texts in group_rows:
        shares = [column[group] for column in share_columns]
        group_cell_properties = {"align": "center", "bold": True}
        if 0 < group <= len(colors):
            group_cell_properties |= {"bg_color": colors[group - 1], "font_color": "white"}
        means = np.where(observed_mask, grouping.means[group], np.nan)
        styles = _get_number_styles(workbook, number_formats)
        group_style = workbook.get_style(**group_cell_properties)
        sheet.add_row(
            [group, name, grouping.group_sizes[group], *shares, *means, *texts],
            [group_style, None, *styles, *[workbook.get_style(indent=1)] * len(texts)],
        )
    overall_means = np.where(observed_mask, grouping.overall_means, np.nan)
    sheet.add_row(
        [None, _("All rows"), len(grouping.valid_rows), *[1] * share_count, *overall_means],
        _get_number_styles(workbook, ["General", "General", *number_formats], top=1),
    )
    notes = describe_weighted_figures(grouping)
    if waves:
        notes += describe_ignored_weights(waves)
    for note in notes:
        sheet.add_row()
        sheet.add_row([note], workbook.get_style(italic=1))


def _add_amounts_sheet(
    workbook: WorkbookWriter, amounts: Grouping, group_names: Sequence[str]
) -> None:
    headings = [format_amounts_heading(amounts), *amounts.parts]
    widths = [compute_column_width([headings[0], *group_names])]
    widths += [compute_column_width([part]) for part in amounts.parts]
    sheet = workbook.add_sheet(_("Means in units"), widths)
    sheet.worksheet.freeze_panes(1, 1)
    sheet.add_header_row(headings, [False, *[True] * len(amounts.parts)])
    number_formats = [
        "General",
        *(get_number_format(mean, False) for mean in amounts.overall_means),
    ]
    for name, means in zip(group_names, amounts.means[1:], strict=True):
        sheet.add_row([name, *means], _get_number_styles(workbook, number_formats))
    overall_means = np.where(find_observed_parts(amounts), amounts.overall_means, np.nan)
    sheet.add_row(
        [_("All rows"), *overall_means], _get_number_styles(workbook, number_formats, top=1)
    )


def _add_rows_sheets(
    workbook: WorkbookWriter,
    grouping: Grouping,
    group_names: Sequence[str],
    progress: ProgressCallback,
) -> None:
    """Add the "Rows" sheet. Rows beyond MAX_SHEET_ROWS continue in "Rows (2)", and so on."""
    columns = build_rows_sheet(grouping, group_names)
    source_column_count = len(grouping.table.columns)
    row_count, batch_size = grouping.table.row_count, BATCH_CELL_COUNT // len(columns) + 1
    numeric_mask = [column.numbers is not None for column in columns]
    styles = [None if is_numeric else workbook.get_style(indent=1) for is_numeric in numeric_mask]
    for column_index, column in enumerate(columns[:source_column_count]):
        columns[column_index], decimal_count = _convert_amounts_to_numbers(column)
        if decimal_count:
            styles[column_index] = workbook.get_style(num_format="0." + "0" * decimal_count)
    percent_style = workbook.get_style(num_format=PERCENT_FORMAT)
    first_index, percent_count = source_column_count + 2, grouping.group_count + 1
    styles[first_index : first_index + percent_count] = [percent_style] * percent_count
    sample_rows = subsample_rows(range(row_count), 50)
    widths = [_estimate_column_width(column, sample_rows) for column in columns]
    for sheet_start in range(0, row_count, MAX_SHEET_ROWS - 1):
        sheet_stop = min(sheet_start + MAX_SHEET_ROWS - 1, row_count)
        sheet = workbook.add_sheet(_("Rows"), widths)
        sheet.worksheet.freeze_panes(1, 0)
        for index, column in enumerate(columns):
            if column.is_hidden:
                sheet.worksheet.set_column(index, index, widths[index], options={"hidden": True})
        sheet.worksheet.autofilter(0, 0, sheet_stop - sheet_start, len(columns) - 1)
        sheet.add_header_row([column.name for column in columns], numeric_mask, indent=1)
        for batch_start in range(sheet_start, sheet_stop, batch_size):
            progress(ROWS_PROGRESS_SHARE * batch_start / row_count)
            row_slice = slice(batch_start, min(batch_start + batch_size, sheet_stop))
            sheet.add_rows(columns, styles, row_slice)


def _estimate_column_width(column: Column, sample_rows: Sequence[int]) -> float:
    header_width = compute_column_width([column.name], margin=5)  # room for the filter button
    if column.numbers is not None:  # Excel rounds a long number to fit the column
        return header_width
    return max(header_width, compute_column_width(map(column.format_cell, sample_rows)))


def _convert_amounts_to_numbers(column: Column) -> tuple[Column, int]:
    """Drop the text of cells that a number format can reproduce.

    Return the column, and the number of decimals that preserves its trailing zeros.
    """
    if column.numbers is None or column.text is None:
        return column, 0
    cells = column.format_cells()
    if has_significant_trailing_zeros(cells):
        return replace(column, text=cells), 0
    is_amount = (column.text != "") & ~np.isnan(column.numbers)
    is_amount[is_amount] = [bool(_AMOUNT_PATTERN.fullmatch(cell)) for cell in cells[is_amount]]
    amounts, decimal_count = column.numbers[is_amount].tolist(), 0
    for cell, amount in zip(column.text[is_amount], amounts, strict=True):
        # Digits after the integer part are decimals, regardless of the decimal separator.
        if cell.endswith("0") and "e" not in cell.lower():
            integer_digit_count = len(str(int(abs(amount))))
            decimal_count = max(decimal_count, sum(map(str.isdigit, cell)) - integer_digit_count)
    return replace(column, text=np.where(is_amount, "", column.text)), decimal_count


def _add_settings_sheet(
    workbook: WorkbookWriter,
    result: Result,
    group_names: Sequence[str],
    assigned_grouping: Grouping | None,
    waves: WaveComparison | None,
    methods_text: MethodsText,
) -> None:
    sheet = workbook.add_sheet(_("Settings and notes"), [20, TEXT_COLUMN_WIDTH])
    styles = [
        workbook.get_style(bold=True, valign="top"),
        workbook.get_style(text_wrap=True, valign="top"),
    ]

    def add_section(title: str, lines: Sequence[object]) -> None:
        for index, line in enumerate(lines):
            sheet.adjust_row_height(str(line), TEXT_COLUMN_WIDTH)
            sheet.add_row([None if index else title, str(line)], styles)
        if lines:
            sheet.add_row()

    if assigned_grouping and waves:
        shifts_text = summarize_shifts(waves, group_names)
        summary = format_grouping_summary(assigned_grouping)
        diagnostics = list_assignment_diagnostics(assigned_grouping)
        notes = describe_ignored_weights(waves)
        add_section(_("The new rows"), [summary, *notes, shifts_text, *diagnostics])
    add_section(_("The fit"), [format_headline(result), *result.diagnostics])
    add_section(_("Method"), methods_text.paragraphs)
    add_section(_("References"), methods_text.references)
    sheet.add_header_row([_("Setting"), _("Value")], [False, False])
    settings = get_settings_by_name(result.settings)
    settings["parts"] = format_list(result.dataset.selected_parts)
    for name, value in settings.items():
        text = _("not set") if value is None else str(value)
        if isinstance(value, bool):
            text = _("yes") if value else _("no")
        sheet.adjust_row_height(text, TEXT_COLUMN_WIDTH)
        sheet.add_row([name, text], styles[1])


def _get_number_styles(
    workbook: WorkbookWriter, number_formats: Sequence[str], **properties: int
) -> list[CellFormat]:
    return [workbook.get_style(num_format=code, **properties) for code in number_formats]
