"""The method in plain words. The speaker's notes have the technical account and its references."""

import re
from collections.abc import Iterator, Sequence

from engine.clustering.registry import METHODS
from engine.core.translation import _, format_list, join_sentences
from engine.evaluation.stability import Stability
from engine.export.deck.canvas import Canvas
from engine.export.deck.content import DeckContent
from engine.export.deck.elements import Frame
from engine.export.deck.tables import TableRow, create_cell, paginate_table
from engine.export.methods_paragraph import create_methods_text
from engine.selection.result import Result
from engine.summaries.headline import format_headline

FONT_SIZE, LABEL_FRACTION = 14, 0.18
# A longer paragraph is divided between rows, since a row cannot continue on another slide.
MAX_ROW_LENGTH = 1200
# The diagnostics that a reader of the groups needs. None of them quotes a cell.
CAUTION_CODES = (
    *("no-gap", "no-gap-divided", "maybe-one-group", "weak-groups", "thin-group"),
    *("too-few-rows", "unsettled", "rejected-model-shown"),
)


def add_method_slides(
    canvas: Canvas, content: DeckContent, result: Result, stabilities: Sequence[Stability]
) -> None:
    assigned_grouping = None if content.grouping is result.grouping else content.grouping
    text = create_methods_text(result, None, stabilities, assigned_grouping)
    # One list of short names is easier to read than the same question for every part.
    data_text = text.paragraphs[0].replace(
        format_list(content.grouping.parts), format_list(content.part_names)
    )
    verdicts = [
        f"{group.letter}: {stability.verdict_label}"
        for group, stability in zip(content.groups, stabilities, strict=False)
    ]
    cautions = [str(each) for each in result.diagnostics if each.code in CAUTION_CODES]
    stability_text = _("Each group was checked by repeating the analysis on samples of the rows.")
    test_text = _(
        "Each other column was tested across the groups (chi-squared or analysis of variance), and "
        "then between pairs of groups (z or t), with Holm’s correction at both stages."
    )
    has_rivals = len(content.groups) > 1
    entries = [
        (_("Data"), data_text),
        (_("Groups"), _describe_groups(result)),
        (
            _("How sure?"),
            join_sentences([stability_text, " · ".join(verdicts)])
            * (has_rivals and bool(verdicts)),
        ),
        (_("Caution"), join_sentences(cautions)),
        (_("Significance"), test_text * (has_rivals and bool(content.banner.sections))),
    ]
    rows = [
        TableRow([create_cell(label * (index == 0), is_bold=True), create_cell(chunk)])
        for label, paragraph in entries
        for index, chunk in enumerate(_split_paragraph(paragraph))
    ]
    frame = Frame(
        canvas,
        _("Method"),
        [],
        _("The notes of this slide give the technical details and references."),
    )
    box = frame.content_box
    widths = LABEL_FRACTION * box.width, (1 - LABEL_FRACTION) * box.width
    for slide in frame.add_table_slides(paginate_table(None, rows, widths, box.height, FONT_SIZE)):
        slide.set_notes([*text.paragraphs, *map(str, text.references)])


def _describe_groups(result: Result) -> str:
    if result.dataset.classes:
        template = _("The groups are the known classes in “{column}”.")
        return join_sentences(
            [template.format(column=result.settings.class_column), format_headline(result)]
        )
    selected, model = result.search.selected, result.model
    method_template = _("Similar rows were grouped by the “{method}” method.")
    count_text = _("The analyst chose the number of groups.")
    if result.settings.group_count is None and model.group_count == selected.group_count:
        count_text = _("The number of groups was chosen automatically, from the data.")
    method_text = method_template.format(method=_(METHODS[model.method].label))
    return join_sentences([method_text, count_text, format_headline(result)])


def _split_paragraph(paragraph: str) -> Iterator[str]:
    """Yield runs of at most MAX_ROW_LENGTH characters, which end with a sentence if they can."""
    run = f".{{1,{MAX_ROW_LENGTH}}}"
    pattern = rf"{run}$|{run}(?:\. |。)|{run}[ 、]|{run}"
    return (match[0] for match in re.finditer(pattern, paragraph, re.DOTALL))
