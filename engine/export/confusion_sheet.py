"""The workbook's sheet of cross-validated accuracy, for known classes."""

from collections.abc import Sequence

from engine.core.translation import _
from engine.export.xlsx_writer import (
    COUNT_FORMAT,
    PERCENT_FORMAT,
    WorkbookWriter,
    compute_column_width,
)
from engine.summaries.confusion import Confusion


def add_confusion_sheet(
    workbook: WorkbookWriter, confusion: Confusion, group_names: Sequence[str]
) -> None:
    headings = [_("Labelled as"), *group_names, _("No group"), _("Right")]
    widths = [compute_column_width([heading]) for heading in headings[1:]]
    sheet = workbook.add_sheet(_("Accuracy"), [compute_column_width(headings), *widths])
    sheet.add_row([None, _("Classified as")], workbook.get_style(bold=True))
    sheet.add_header_row(headings, [False, *[True] * len(widths)])
    number_formats = ["General", *[COUNT_FORMAT] * (len(widths) - 1), PERCENT_FORMAT]
    styles = [workbook.get_style(num_format=number_format) for number_format in number_formats]
    for name, counts, accuracy in zip(
        group_names, confusion.counts.tolist(), confusion.accuracies.tolist(), strict=True
    ):
        sheet.add_row([name, *counts[1:], counts[0], accuracy], styles)
    sheet.add_row()
    sheet.add_row([confusion.describe_accuracy()], workbook.get_style(italic=1))
