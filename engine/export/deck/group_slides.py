"""The overview, and the slide of each group."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import IntArray
from engine.core.translation import _, join_sentences, ngettext
from engine.export.deck.canvas import Box, Canvas, Slide
from engine.export.deck.charts import Series, add_bar_chart
from engine.export.deck.content import DeckContent, DeckGroup, format_mean
from engine.export.deck.elements import (
    TOTAL_COLOR,
    Frame,
    create_colored_cell,
    create_figure_cell,
)
from engine.export.deck.tables import (
    TableCell,
    TableLayout,
    TableRow,
    add_table,
    create_cell,
    limit_widths,
    measure_column,
    paginate_table,
)
from engine.export.deck.text import Text
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.summaries.amounts import format_amounts_heading
from engine.summaries.highlights import Highlight
from engine.summaries.part_ranking import select_distinctive_parts
from engine.summaries.profiles import format_quantity
from engine.summaries.weighting import get_share_heading

LETTER_WIDTH, COLUMN_GAP, MIN_MEMBERS_WIDTH = 38, 24, 260
# The fractions of the width for the overview's chart, and for a group's parts and their chart.
OVERVIEW_CHART_FRACTION, PARTS_FRACTION, PARTS_CHART_FRACTION = 0.24, 0.62, 0.3
# Columns of figures leave the rest of a table's width to its labels.
MAX_FIGURES_FRACTION = 0.7
MAX_PARTS, MAX_HIGHLIGHTS = 12, 6
OVERVIEW_FONT_SIZE, DETAIL_FONT_SIZE, MAX_OVERVIEW_STRETCH = 16, 12, 50
# With more groups, the overview has no room to say who is in each.
MAX_DETAILED_GROUPS = 4


def add_overview_slides(canvas: Canvas, content: DeckContent) -> None:
    grouping, groups = content.grouping, content.groups
    notes = [content.format_base()]
    if noise_count := int(grouping.group_sizes[NO_GROUP]):
        template = ngettext(
            "{count:,} row fits no group.", "{count:,} rows fit no group.", noise_count
        )
        notes.append(template.format(count=noise_count))
    title = ngettext("{count} group at a glance", "{count} groups at a glance", len(groups))
    frame = Frame(canvas, title.format(count=len(groups)), [], join_sentences(notes))
    box = frame.content_box
    table_box, chart_box = box.split_columns((1 - OVERVIEW_CHART_FRACTION) * box.width)
    share_heading = get_share_heading(grouping)
    header = TableRow([create_cell(_("What sets it apart"), span=2, is_bold=True)])
    rows = []
    for group in groups:
        texts = [Text(group.name, is_bold=True), Text(group.description)]
        if group.highlights and len(groups) <= MAX_DETAILED_GROUPS:
            texts.append(Text(group.member_description, is_muted=True))
        rows.append(TableRow([create_colored_cell([group.letter], group.color), TableCell(texts)]))
    widths = LETTER_WIDTH, table_box.width - LETTER_WIDTH
    tables = paginate_table(header, rows, widths, box.height, OVERVIEW_FONT_SIZE, True)
    shares, start = grouping.group_shares[1:], 0
    for number, table in enumerate(tables, 1):
        slide, table = (
            frame.add_slide(number, len(tables)),
            table.stretch(box.height, MAX_OVERVIEW_STRETCH * (len(tables) == 1)),
        )
        page = slice(start, start := start + len(table.rows) - 1)
        add_table(slide, table_box, table, frame.title)
        names, colors = zip(*((group.name, group.color) for group in groups[page]), strict=True)
        series = Series(share_heading, shares[page], colors)
        number_format = "0%" if shares.min() >= 0.01 else "0.0%"
        add_bar_chart(
            slide,
            chart_box,
            table,
            names,
            [series],
            number_format,
            share_heading,
            float(shares.max()),
        )


def add_group_slide(canvas: Canvas, content: DeckContent, group: DeckGroup) -> None:
    grouping, profile = content.grouping, group.profile
    share = format_quantity(profile.share_of_rows, is_measurements=False)
    size_template = _("{share} weighted") if grouping.is_weighted else _("{share} of all rows")
    lead = [Text(f"{size_template.format(share=share)} · {group.format_size()}", is_bold=True)]
    has_rivals = len(content.groups) > 1
    lead += [Text(group.description)] * has_rivals
    has_members = has_rivals and bool(content.banner.sections)
    notes = [content.format_base()]
    if len(grouping.parts) > MAX_PARTS:
        notes.append(
            _("The most telling of {count:,} columns are shown.").format(count=len(grouping.parts))
        )
    if content.amounts:
        template = _("“{heading}” is the group’s mean in the file’s units.")
        notes.append(template.format(heading=format_amounts_heading(grouping, is_brief=True)))
    if has_members and group.highlights:
        notes += [
            _("Only significant differences from the other groups are listed on the right."),
            _("An index of 100 is the overall figure."),
        ]
    frame = Frame(canvas, f"{group.letter} · {group.name}", lead, join_sentences(notes))
    slide, box = frame.add_slide(), frame.content_box
    if has_members:
        box, members_box = box.split_columns(
            min(PARTS_FRACTION * box.width, box.width - MIN_MEMBERS_WIDTH - COLUMN_GAP), COLUMN_GAP
        )
        _add_members(slide, members_box, group)
    _add_parts(slide, box, content, group)


def _add_parts(slide: Slide, box: Box, content: DeckContent, group: DeckGroup) -> None:
    """Add the group's most distinctive parts, as many as fit, as a table and a chart."""
    grouping, profile = content.grouping, group.profile
    for part_count in range(min(len(grouping.parts), MAX_PARTS), 0, -1):
        parts = select_distinctive_parts(grouping, [profile], part_count)
        parts = parts[np.argsort(-profile.contrast[parts], kind="stable")]
        table, *overflow = _lay_out_parts(box, content, group, parts)
        if not overflow:
            break
    table = table.stretch(box.height)
    table_box, chart_box = box.split_columns(sum(table.widths))
    add_table(slide, table_box, table, _("Mean"))
    series = [
        Series(
            _("Group {number}").format(number=group.letter), profile.means[parts], [group.color]
        ),
        Series(_("Overall"), grouping.overall_means[parts], [TOTAL_COLOR]),
    ]
    name, number_format = _("Mean share"), "0.0%"
    if grouping.is_measurements:  # the columns may have different units
        name, number_format = _("Standard deviations from overall"), "+0.0;−0.0;0"
        series = [Series(name, profile.contrast[parts], [group.color])]
    names = [content.part_names[part] for part in parts]
    add_bar_chart(slide, chart_box, table, names, series, number_format, name)


def _lay_out_parts(
    box: Box, content: DeckContent, group: DeckGroup, parts: IntArray
) -> list[TableLayout]:
    grouping, number = content.grouping, group.profile.number

    def create_column(heading: str, source: Grouping, group_number: int | None) -> list[TableCell]:
        texts = [heading, *(format_mean(source, part, group_number) for part in parts.tolist())]
        is_bold = source is grouping and group_number is not None
        return [create_figure_cell(text, is_bold=is_bold) for text in texts]

    columns = [
        create_column(_("Group"), grouping, number),
        create_column(_("Overall"), grouping, None),
    ]
    widths = [measure_column(column, DETAIL_FONT_SIZE) for column in columns]
    if content.amounts:
        heading = format_amounts_heading(grouping, is_brief=True)
        columns.append(create_column(heading, content.amounts, number))
        widths.append(measure_column(columns[-1], DETAIL_FONT_SIZE))
    labels = [create_cell(_("Mean") if grouping.is_measurements else _("Mean share"), is_bold=True)]
    labels += [create_cell(content.part_names[part]) for part in parts]
    widths = limit_widths(widths, MAX_FIGURES_FRACTION * (1 - PARTS_CHART_FRACTION) * box.width)
    max_label_width = (1 - PARTS_CHART_FRACTION) * box.width - sum(widths)
    widths.insert(0, min(measure_column(labels, DETAIL_FONT_SIZE), max_label_width))
    header, *rows = map(TableRow, zip(labels, *columns, strict=True))
    return paginate_table(header, rows, widths, box.height, DETAIL_FONT_SIZE, has_equal_rows=True)


def _add_members(slide: Slide, box: Box, group: DeckGroup) -> None:
    title = _("Who is in it")
    title_cell = create_colored_cell([title], group.color, is_centered=False)
    header, widths = TableRow([title_cell]), [box.width]
    rows = [TableRow([create_cell(_("No other column clearly sets it apart."))])]
    if highlights := group.highlights[:MAX_HIGHLIGHTS]:
        headings = _("Group"), _("Overall"), _("Index")
        heading_cells = (
            title_cell._replace(
                texts=[replace(title_cell.texts[0], content=text, alignment="ctr", is_bold=False)]
            )
            for text in headings
        )
        header = TableRow([title_cell, *heading_cells])
        rows = list(map(_create_highlight_row, highlights))
        _labels, *columns = zip(*(row.cells for row in (header, *rows)), strict=True)
        widths = [measure_column(column, DETAIL_FONT_SIZE) for column in columns]
        widths = limit_widths(widths, MAX_FIGURES_FRACTION * box.width)
        widths.insert(0, box.width - sum(widths))
    table = paginate_table(header, rows, widths, box.height, DETAIL_FONT_SIZE)[0]
    add_table(slide, box, table.stretch(box.height), title)


def _create_highlight_row(highlight: Highlight) -> TableRow:
    texts = [Text(highlight.column, is_bold=True), Text(_("Mean"), is_muted=True)]
    if highlight.level:
        texts = [Text(highlight.column, is_muted=True), Text(highlight.level, is_bold=True)]
    value_cell = create_figure_cell(highlight.value_text, is_bold=True)
    other_cells = map(create_figure_cell, (highlight.total_text, highlight.index_text))
    return TableRow([TableCell(texts), value_cell, *other_cells])
