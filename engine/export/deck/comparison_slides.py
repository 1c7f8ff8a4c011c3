"""The tables that have a column for each group: the parts' means, and the banner's highlights."""

from collections.abc import Callable, Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.translation import _, join_sentences
from engine.export.deck.canvas import Canvas
from engine.export.deck.content import DeckContent, DeckGroup, format_mean
from engine.export.deck.elements import (
    DARK_TEXT_COLOR,
    HEADING_FILL,
    TABLE_FONT_SIZE,
    Frame,
    create_figure_cell,
    create_group_headers,
    split_groups,
)
from engine.export.deck.tables import TableRow, create_cell, measure_column, paginate_table
from engine.export.deck.text import Text
from engine.models.grouping import Grouping
from engine.summaries.amounts import format_amounts_heading
from engine.summaries.banner import BannerRow, BannerSection
from engine.summaries.part_ranking import select_distinctive_parts
from engine.summaries.profiles import compute_contrasts

# The workbook has the rest.
MAX_PARTS, MAX_SECTIONS, MAX_LEVELS, MAX_LISTED_COLUMNS = 14, 10, 8, 12
# Of more than MAX_LEVELS levels, those that differ significantly are shown, within these counts.
MIN_SELECTED_LEVELS, MAX_SELECTED_LEVELS = 3, 16
# The tint is full at this many standard deviations from the total, and absent below the minimum.
SATURATION_CONTRAST, MIN_TINTED_CONTRAST = 1.5, 0.15
SIGNIFICANT_INTENSITY = 0.35
MIN_LABEL_FRACTION, MAX_LABEL_FRACTION = 0.16, 0.26
# Long labels may take the width that few groups leave.
COMFORTABLE_COLUMN_WIDTH = 125

type RowFactory = Callable[[Sequence[DeckGroup]], list[TableRow]]


def add_means_slides(canvas: Canvas, content: DeckContent) -> None:
    grouping = content.grouping
    parts = select_distinctive_parts(
        grouping, [group.profile for group in content.groups], MAX_PARTS
    )
    notes = [content.format_base(), _("Red is above the overall mean, and blue below.")]
    if len(parts) < len(grouping.parts):
        template = _("The most telling of {count:,} columns are shown.")
        notes.append(template.format(count=len(grouping.parts)))
    if not grouping.is_measurements:
        parts = parts[np.argsort(-grouping.overall_means[parts], kind="stable")]

    def add_slides(title: str, heading: str, source: Grouping, contrasts: list[FloatArray]) -> None:
        def create_row(part: int, groups: Sequence[DeckGroup]) -> TableRow:
            cells = [create_cell(content.part_names[part])]
            cells.append(create_figure_cell(format_mean(source, part, None)))
            for number in (group.profile.number for group in groups):
                contrast = contrasts[number - 1][part]
                intensity = contrast / SATURATION_CONTRAST * (abs(contrast) >= MIN_TINTED_CONTRAST)
                cells.append(create_figure_cell(format_mean(source, part, number), intensity))
            return TableRow(cells)

        frame = Frame(
            canvas, title, [Text(content.question)] * bool(content.question), join_sentences(notes)
        )
        _add_slides(
            frame, content, heading, lambda groups: [create_row(part, groups) for part in parts]
        )

    heading = _("Mean") if grouping.is_measurements else _("Mean share")
    contrasts = [group.profile.contrast for group in content.groups]
    add_slides(_("How the groups compare"), heading, grouping, contrasts)
    if amounts := content.amounts:
        contrasts = list(compute_contrasts(amounts)[1])
        heading = format_amounts_heading(grouping)
        add_slides(_("How the groups compare, in amounts"), heading, amounts, contrasts)


def add_banner_slides(canvas: Canvas, content: DeckContent) -> None:
    banner = content.banner
    sections = [section for section in banner.sections if section.comparison.is_significant]
    unclear_names = [section.comparison.column for section in banner.sections[len(sections) :]]

    def create_rows(groups: Sequence[DeckGroup]) -> list[TableRow]:
        def create_heading(text: str) -> TableRow:
            cell = create_cell(
                text, HEADING_FILL, len(groups) + 2, is_bold=True, color=DARK_TEXT_COLOR
            )
            return TableRow([cell], is_heading=True)

        bases = [banner.bases.sum(), *(group.profile.row_count for group in groups)]
        base_cells = (create_cell(f"{base:,}", alignment="ctr", is_muted=True) for base in bases)
        rows = [TableRow([create_cell(_("Base (rows)"), is_muted=True), *base_cells])]
        for section in sections[:MAX_SECTIONS]:
            heading, banner_rows = _select_rows(section)
            rows += [create_heading(heading), *(_create_row(row, groups) for row in banner_rows)]
        for text, names in (
            (
                _("Smaller differences"),
                [each.comparison.column for each in sections[MAX_SECTIONS:]],
            ),
            (_("No clear difference"), unclear_names),
        ):
            if names:
                rows += [
                    create_heading(text),
                    TableRow([create_cell(_list_names(names), span=len(groups) + 2)]),
                ]
        return rows

    # The slides show no indices.
    notes = [note for note in banner.notes if note != _("An index of 100 is the overall figure.")]
    notes.insert(0, _("Red is significantly above the other groups, and blue below."))
    frame = Frame(canvas, _("Who is in each group"), [], join_sentences(notes))
    _add_slides(frame, content, "", create_rows)


def _add_slides(frame: Frame, content: DeckContent, heading: str, create_rows: RowFactory) -> None:
    box, tables = frame.content_box, []
    groups = [group for group in content.groups if group.profile.row_count]
    heading_cell = create_cell(heading, is_bold=True)
    labels = [row.cells[0] for row in create_rows([]) if row.cells[0].span == 1]
    spare_width = box.width - COMFORTABLE_COLUMN_WIDTH * (len(groups) + 1)
    label_width = measure_column([heading_cell, *labels], TABLE_FONT_SIZE)
    label_width = min(label_width, max(MAX_LABEL_FRACTION * box.width, spare_width))
    label_width = max(label_width, MIN_LABEL_FRACTION * box.width)
    for run in split_groups(groups, box.width - label_width):
        widths = [label_width, *[(box.width - label_width) / (len(run) + 1)] * (len(run) + 1)]
        total_cell = create_figure_cell(_("Overall"), is_bold=True)
        header = TableRow([heading_cell, total_cell, *create_group_headers(run)])
        tables += paginate_table(header, create_rows(run), widths, box.height, TABLE_FONT_SIZE)
    frame.add_table_slides(tables)


def _select_rows(section: BannerSection) -> tuple[str, Sequence[BannerRow]]:
    """Return a heading, and the rows to show: the mean, or the levels that differ most."""
    heading, rows = f"{section.comparison.column} · {section.comparison.verdict}", section.rows
    min_count = len(rows) if len(rows) <= MAX_LEVELS else MIN_SELECTED_LEVELS
    shown_rows = section.select_rows(min_count, MAX_SELECTED_LEVELS)
    if rows[0].is_share and len(shown_rows) < len(rows):
        template = _("{heading} (the {shown} most telling of {count} values)")
        heading = template.format(heading=heading, shown=len(shown_rows), count=len(rows))
    return heading, shown_rows


def _create_row(row: BannerRow, groups: Sequence[DeckGroup]) -> TableRow:
    cells = [create_cell(row.label), create_figure_cell(row.format_value(row.total))]
    for index in (group.profile.number - 1 for group in groups):
        text = f"{row.format_value(row.values[index])} {row.format_letters(index)}"
        cells.append(create_figure_cell(text, SIGNIFICANT_INTENSITY * row.directions[index]))
    return TableRow(cells)


def _list_names(names: Sequence[str]) -> str:
    text, hidden_count = " · ".join(names[:MAX_LISTED_COLUMNS]), len(names) - MAX_LISTED_COLUMNS
    template = _("{names}, and {count:,} more") if hidden_count > 0 else "{names}"
    return template.format(names=text, count=hidden_count)
