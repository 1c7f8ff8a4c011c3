"""What the slides have in common: a frame of lead text and footnote, and colored cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.export.deck.canvas import Box, Canvas, Slide, fit_font_size
from engine.export.deck.content import DeckGroup
from engine.export.deck.tables import (
    MAX_ROW_STRETCH,
    TableCell,
    TableLayout,
    add_table,
    create_cell,
)
from engine.export.deck.text import Text, measure_paragraphs
from engine.summaries.labels import is_dark_color

LEAD_FONT_SIZE, TABLE_FONT_SIZE, NOTE_FONT_SIZE = 15, 14, 9
# The most that the lead text and the footnote may take of the body's height, and the space by each.
MAX_LEAD_FRACTION, MAX_NOTE_FRACTION, GAP = 0.2, 0.12, 10
ABOVE_COLOR, BELOW_COLOR, TOTAL_COLOR = "#e8826a", "#6fa3d8", "#b9c0c8"
DARK_TEXT_COLOR, LIGHT_TEXT_COLOR, HEADING_FILL = "#1c2128", "#ffffff", "#eef1f5"
# A column for a group is at least this wide; more groups continue on another slide.
MIN_GROUP_COLUMN_WIDTH = 78
# The slides of one table look alike if their rows differ by no more than this.
CONTINUED_ROW_STRETCH = 7


@dataclass(frozen=True)
class Frame:
    """The text above and below a slide's content."""

    canvas: Canvas
    title: str
    lead: Sequence[Text]
    note: str

    @property
    def content_box(self) -> Box:
        lead_height, note_height = self._measure_texts()
        box = self.canvas.body.remove_top(lead_height + GAP * bool(self.lead))
        return box._replace(height=box.height - note_height - GAP * bool(self.note))

    def add_slide(self, page_number: int = 1, page_count: int = 1) -> Slide:
        template = _("{title} ({page} of {pages})") if page_count > 1 else "{title}"
        slide = self.canvas.add_slide(
            template.format(title=self.title, page=page_number, pages=page_count)
        )
        body, (lead_height, note_height) = self.canvas.body, self._measure_texts()
        if self.lead:
            slide.add_text(body._replace(height=lead_height), self.lead, LEAD_FONT_SIZE)
        if self.note:
            slide.add_text(
                body.remove_top(body.height - note_height), self._note_texts, NOTE_FONT_SIZE
            )
        return slide

    def add_table_slides(self, tables: Sequence[TableLayout]) -> list[Slide]:
        box, slides = self.content_box, []
        for number, table in enumerate(tables, 1):
            slides.append(self.add_slide(number, len(tables)))
            table = table.stretch(
                box.height, CONTINUED_ROW_STRETCH if tables[1:] else MAX_ROW_STRETCH
            )
            add_table(slides[-1], box, table, self.title)
        return slides

    @property
    def _note_texts(self) -> list[Text]:
        return [Text(self.note, is_muted=True)] if self.note else []

    def _measure_texts(self) -> tuple[float, float]:
        def measure_height(texts: Sequence[Text], font_size: float, max_fraction: float) -> float:
            box = self.canvas.body._replace(height=max_fraction * self.canvas.body.height)
            return measure_paragraphs(texts, box.width, fit_font_size(box, texts, font_size))

        return (
            measure_height(self.lead, LEAD_FONT_SIZE, MAX_LEAD_FRACTION),
            measure_height(self._note_texts, NOTE_FONT_SIZE, MAX_NOTE_FRACTION),
        )


def create_colored_cell(lines: Sequence[str], color: str, is_centered: bool = True) -> TableCell:
    """Return a cell that is filled with `color`, with its first line in bold."""
    text_color = LIGHT_TEXT_COLOR if is_dark_color(color) else DARK_TEXT_COLOR
    texts = [
        Text(line, index == 0, "ctr" if is_centered else "l", text_color)
        for index, line in enumerate(lines)
    ]
    return TableCell(texts, color)


def create_group_headers(groups: Sequence[DeckGroup]) -> list[TableCell]:
    return [create_colored_cell([group.letter, group.name], group.color) for group in groups]


def create_figure_cell(text: str, intensity: float = 0, is_bold: bool = False) -> TableCell:
    """Return a centered cell, tinted red for an `intensity` up to 1, or blue down to −1."""
    if not intensity:
        return create_cell(text, alignment="ctr", is_bold=is_bold)
    color = _parse_color(ABOVE_COLOR if intensity > 0 else BELOW_COLOR)
    channels = np.rint(255 + min(abs(intensity), 1) * (color - 255)).astype(np.uint8)
    return create_cell(text, f"#{channels.tobytes().hex()}", alignment="ctr", color=DARK_TEXT_COLOR)


def split_groups(groups: Sequence[DeckGroup], width: float) -> list[list[DeckGroup]]:
    """Divide `groups` evenly into as few runs as have room in `width`, beside a total."""
    max_count = max(int(width // MIN_GROUP_COLUMN_WIDTH) - 1, 1)
    runs = np.array_split(np.arange(len(groups)), -(-len(groups) // max_count))
    return [[groups[index] for index in run.tolist()] for run in runs]


def _parse_color(color: str) -> FloatArray:
    return np.array(list(bytes.fromhex(color[1:])), float)
