"""The report's content: the groups, who is in them, their stability, the input and the method."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path
from typing import Self

from engine.core import translation
from engine.core.progress import ProgressCallback
from engine.core.translation import (
    _,
    format_list,
    join_sentences,
    pgettext,
    quote_name,
    truncate_list,
)
from engine.evaluation.stability import compute_stability
from engine.export.methods_paragraph import create_methods_text
from engine.selection.goodness_of_fit import check_result
from engine.summaries.amounts import has_concentrations
from engine.summaries.banner import Banner, BannerRow, BannerSection, create_banner
from engine.summaries.highlights import describe_members
from engine.summaries.part_names import strip_common_prefix
from engine.summaries.profiled_columns import redact_diagnostics
from engine.summaries.weighting import describe_weighted_figures, get_share_heading
from gui.export.images import write_bytes
from gui.export.report_layout import (
    CONTENT_WIDTH,
    FigureBlock,
    ReportBlock,
    create_footnote,
    create_heading,
    create_paragraph,
    create_table,
    render_report_html,
    render_report_pdf,
)
from gui.figures.heatmap import HeatMap
from gui.figures.scene_plots import plot_result
from gui.figures.scores import ScorePlot
from gui.pages.group_count import describe_search
from gui.pages.stability import create_certainty_plot
from gui.pages.tree import create_dendrogram
from gui.state.document_state import DocumentState
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.state.scene import Scene

MAX_LISTED_NAMES = 40
MAX_PROFILED_COLUMNS, MAX_LEVELS_PER_COLUMN = 8, 3
# What fits across the page. With more than MAX_NAMED_GROUPS, a group is headed by its number.
MAX_GROUPS_PER_TABLE, MAX_NAMED_GROUPS = 8, 4
DIRECTION_MARKS = {1: "▲", -1: "▼", 0: ""}


@dataclass(frozen=True, eq=False)
class Report:
    title: str
    blocks: Sequence[ReportBlock]

    @classmethod
    def from_state(cls, state: DocumentState, progress: ProgressCallback) -> Self:
        assert state.labeled_result is not None
        labeled_result, result = state.labeled_result, state.labeled_result.result
        if labeled_result.stability is None:  # the background job has not finished
            labeled_result = replace(
                labeled_result,
                fit_check=check_result(result, progress),
                stability=compute_stability(result, progress),
            )
        view = replace(state.view, color_column=None)
        scene = Scene.from_dataset(
            result.table, result.dataset, result.settings, view, labeled_result
        )
        title = _("Groups in {file}").format(file=result.table.name)
        banner = create_banner(result.grouping, state.profiled_columns, progress)
        blocks = iter_report_blocks(labeled_result, scene, banner)
        return cls(title, [create_heading(title, 1), *blocks])

    def write(self, path: Path, progress: ProgressCallback) -> None:
        """Write the report as PDF or HTML, according to the suffix of `path`."""
        if path.suffix.lower() == ".pdf":
            data = render_report_pdf(self.title, self.blocks, progress)
        else:
            data = render_report_html(self.title, translation.get_language(), self.blocks, progress)
        write_bytes(path, data)


def iter_report_blocks(
    labeled_result: LabeledResult, scene: Scene, banner: Banner
) -> Iterator[ReportBlock]:
    yield create_paragraph(labeled_result.headline)
    plot = plot_result(scene, scene.initial_viewport).with_export_options(labeled_result.styles)
    yield FigureBlock(plot, 380, _("Picture of the rows and their groups"))
    rows = [
        (f"{style.number}. {style.name}", f"{profile.row_count:,}", f"{profile.share_of_rows:.1%}")
        for style, profile in zip(labeled_result.styles, labeled_result.profiles, strict=True)
    ]
    grouping = labeled_result.result.grouping
    headings = _("Group"), pgettext("how many", "Rows"), get_share_heading(grouping)
    yield from create_table(headings, rows)
    for note in describe_weighted_figures(grouping):
        yield create_paragraph(note, is_muted=True)
    if len(labeled_result.styles) > 1:
        yield from _iter_groups_section(labeled_result, banner)
        yield from _iter_banner_section(labeled_result, banner)
    yield from _iter_evaluation_sections(labeled_result)
    yield from _iter_input_section(labeled_result)
    yield from _iter_methods_section(labeled_result)


def _iter_methods_section(labeled_result: LabeledResult) -> Iterator[ReportBlock]:
    stabilities = labeled_result.stability or ()
    text = create_methods_text(labeled_result.result, labeled_result.fit_check, stabilities)
    yield create_heading(_("Method"))
    yield from map(create_footnote, text.paragraphs)
    if text.references:
        yield create_heading(_("References"), 3)
        yield from (create_footnote(str(reference)) for reference in text.references)


def _iter_input_section(labeled_result: LabeledResult) -> Iterator[ReportBlock]:
    result = labeled_result.result
    table, parts = result.table, result.grouping.parts
    yield create_heading(_("What was read and assumed"))
    part_list = _format_names(list(strip_common_prefix(parts).values()))
    source_name = f"{table.name} ({table.options.sheet})" if table.options.sheet else table.name
    template = _("{rows:,} rows were read from “{file}”. The columns used were: {parts}.")
    yield create_paragraph(template.format(rows=table.row_count, file=source_name, parts=part_list))
    for diagnostic in redact_diagnostics(result.diagnostics, result.grouping):
        yield create_paragraph(str(diagnostic))


def _iter_groups_section(labeled_result: LabeledResult, banner: Banner) -> Iterator[ReportBlock]:
    uses_amounts = has_concentrations(labeled_result.result.grouping)
    heat_map = HeatMap(labeled_result.convert_to_amounts() if uses_amounts else labeled_result)
    yield create_heading(_("The groups"))
    yield FigureBlock(heat_map, heat_map.compute_height(CONTENT_WIDTH), _("The groups"))
    for style, profile, members in zip(
        labeled_result.styles, labeled_result.profiles, describe_members(banner), strict=True
    ):
        yield create_heading(f"{style.number}. {style.name}", 3, style.color)
        yield create_paragraph(join_sentences([profile.description, members]))


def _iter_banner_section(labeled_result: LabeledResult, banner: Banner) -> Iterator[ReportBlock]:
    """Yield the banner's rows that differ most. The workbook has all of them."""
    if not banner.sections:
        return
    yield create_heading(_("Other columns, by group"))
    sections = [section for section in banner.sections if section.comparison.is_significant]
    rows = [
        (f"{section.comparison.column} · {row.label}", row)
        for section in sections[:MAX_PROFILED_COLUMNS]
        for row in _select_banner_rows(section)
    ]
    if rows:
        legend = _(
            "▲ and ▼ mark a figure that is significantly above or below that of the other groups. "
            "The workbook has the whole table."
        )
        notes = describe_weighted_figures(labeled_result.result.grouping)
        yield create_paragraph(join_sentences([legend, *notes]), is_muted=True)
    styles = labeled_result.styles
    table_count = math.ceil(len(styles) / MAX_GROUPS_PER_TABLE)
    for table_styles in batched(styles, math.ceil(len(styles) / table_count), strict=False):
        has_names = len(styles) <= MAX_NAMED_GROUPS
        headings = [f"{s.number}. {s.name}" if has_names else str(s.number) for s in table_styles]
        cells = [
            (label, row.format_value(row.total), *(_format_cell(row, s) for s in table_styles))
            for label, row in rows
        ]
        yield from create_table(("" if has_names else _("Group"), _("All rows"), *headings), cells)
    other_comparisons = [each.comparison for each in banner.sections if each not in sections]
    for verdict in dict.fromkeys(comparison.verdict for comparison in other_comparisons):
        names = [quote_name(each.column) for each in other_comparisons if each.verdict == verdict]
        yield create_paragraph(f"{verdict} · {_format_names(names)}")


def _select_banner_rows(section: BannerSection) -> list[BannerRow]:
    if len(section.rows) == 2:  # a second level would mirror the first
        return [section.rows[0]]
    return section.select_rows(1, MAX_LEVELS_PER_COLUMN)


def _format_cell(row: BannerRow, style: GroupStyle) -> str:
    index = style.number - 1
    return DIRECTION_MARKS[row.directions[index]] + row.format_value(row.values[index])


def _format_names(names: Sequence[str]) -> str:
    return format_list(truncate_list(names, MAX_LISTED_NAMES))


def _iter_evaluation_sections(labeled_result: LabeledResult) -> Iterator[ReportBlock]:
    result = labeled_result.result
    if described_plot := create_certainty_plot(labeled_result):
        description, stability_plot = described_plot
        yield create_heading(_("How sure are the groups?"))
        yield create_paragraph(description)
        height = stability_plot.compute_height(CONTENT_WIDTH)
        yield FigureBlock(stability_plot, height, _("How sure each group is"))
    if len(result.search.candidates) > 1:
        yield create_heading(_("How many groups?"))
        yield create_paragraph(describe_search(result))
        score_plot = ScorePlot.from_result(result)
        yield FigureBlock(score_plot, 230, _("The score for each number of groups"))
    if tree_plot := create_dendrogram(result.model, labeled_result):
        yield create_heading(_("Tree"))
        yield FigureBlock(tree_plot, 260, _("The tree, with its cut"))
    if labeled_result.fit_check:
        yield create_heading(_("Does the model fit?"))
        yield create_paragraph(str(labeled_result.fit_check.verdict))
