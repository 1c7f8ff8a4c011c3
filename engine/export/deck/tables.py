"""Native tables, whose rows are as high as their text needs and continue on further slides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

from engine.export.deck.canvas import RULE_COLOR, Box, Canvas, Slide
from engine.export.deck.text import Text, find_font_size, measure_paragraphs

PADDING_X, PADDING_Y = 5, 3
# A table with few rows is spread out, up to this much more height for each.
MAX_ROW_STRETCH = 22
# Text is shrunk to this size, but no further, to keep a table on one slide.
MIN_COMPACT_FONT_SIZE = 11
# The header may take this fraction of the height.
MAX_HEADER_FRACTION = 0.35
# A slide is not left emptier than this to keep a heading's rows together.
MIN_PAGE_FILL = 0.3
RULE_WIDTH_EMU = 6350
# PowerPoint's "No Style, No Grid".
PLAIN_TABLE_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"


class TableCell(NamedTuple):
    texts: Sequence[Text]
    fill: str | None = None  # as #rrggbb
    span: int = 1


class TableRow(NamedTuple):
    cells: Sequence[TableCell]
    is_heading: bool = False  # of the rows that follow, above which it is repeated on a new slide


@dataclass(frozen=True)
class TableLayout:
    """A table, or one slide's share of it. The first of `rows` is the header, if it has one."""

    rows: Sequence[TableRow]
    widths: Sequence[float]
    heights: Sequence[float]
    font_size: float
    has_header: bool

    def stretch(self, height: float, max_stretch: float = MAX_ROW_STRETCH) -> TableLayout:
        """Return the table with higher body rows, to fill more of `height`."""
        start = int(self.has_header)
        extra = min((height - sum(self.heights)) / max(len(self.rows) - start, 1), max_stretch)
        body_heights = [row_height + max(extra, 0) for row_height in self.heights[start:]]
        return replace(self, heights=[*self.heights[:start], *body_heights])


def create_cell(content: str, fill: str | None = None, span: int = 1, **style: Any) -> TableCell:
    return TableCell([Text(content, **style)], fill, span)


def measure_column(cells: Sequence[TableCell], font_size: float) -> float:
    """Return the width at which none of `cells` wraps."""
    widths = (text.measure_width(font_size) for cell in cells for text in cell.texts)
    return max(widths, default=0) + 2 * PADDING_X + 1


def limit_widths(widths: Sequence[float], max_total: float) -> list[float]:
    return [width * min(max_total / sum(widths), 1) for width in widths]


def paginate_table(
    header: TableRow | None,
    rows: Sequence[TableRow],
    widths: Sequence[float],
    height: float,
    font_size: float,
    has_equal_rows: bool = False,
) -> list[TableLayout]:
    """Return tables of at most `height`, each with `header`, that together hold `rows`.

    With `has_equal_rows`, the rows of each can be aligned with the bars of a chart.
    """
    headers = [header] if header else []

    def measure_rows(size: float) -> tuple[list[float], list[float]]:
        heights = [_measure_row(row, widths, size) for row in rows]
        header_heights = [_measure_row(row, widths, size) for row in headers]
        return header_heights, [max(heights)] * len(rows) if has_equal_rows else heights

    def fits(size: float) -> bool:
        header_heights, heights = measure_rows(size)
        if size > MIN_COMPACT_FONT_SIZE:
            return sum(header_heights) + sum(heights) <= height
        heading_heights = (each for each, row in zip(heights, rows, strict=True) if row.is_heading)
        min_height = sum(header_heights) + max(heading_heights, default=0) + max(heights)
        return min_height <= height and sum(header_heights) <= MAX_HEADER_FRACTION * height

    font_size = find_font_size(font_size, fits)
    header_heights, heights = measure_rows(font_size)
    return [
        TableLayout(
            [*headers, *(rows[index] for index in page)],
            widths,
            [*header_heights, *(heights[index] for index in page)],
            font_size,
            bool(header),
        )
        for page in _break_pages(rows, heights, height - sum(header_heights))
    ]


def add_table(slide: Slide, box: Box, layout: TableLayout, name: str) -> None:
    """Add `layout` at the top left of `box`."""
    canvas = slide.canvas
    frame_box = canvas.convert_box(Box(box.left, box.top, sum(layout.widths), sum(layout.heights)))
    frame = slide.shapes.add_table(1, len(layout.widths), *frame_box)
    frame.name, table = name, frame.table
    table.first_row, table.horz_banding = layout.has_header, False
    table._tbl.tblPr[0].text = PLAIN_TABLE_STYLE
    for column, width in zip(table.columns, layout.widths, strict=True):
        column._gridCol.w = round(width * canvas.emu_per_point)
    table._tbl.remove(table._tbl.tr_lst[0])
    for index, (row, height) in enumerate(zip(layout.rows, layout.heights, strict=True)):
        is_header = layout.has_header and index == 0
        cells = "".join(_format_cell(canvas, c, layout.font_size, is_header) for c in row.cells)
        height_emu = round(height * canvas.emu_per_point)
        table._tbl.append(parse_xml(f'<a:tr {nsdecls("a")} h="{height_emu}">{cells}</a:tr>'))


def _measure_row(row: TableRow, widths: Sequence[float], font_size: float) -> float:
    heights, start = [], 0
    for cell in row.cells:
        width, start = sum(widths[start : start + cell.span]) - 2 * PADDING_X, start + cell.span
        heights.append(measure_paragraphs(cell.texts, width, font_size))
    return max(heights) + 2 * PADDING_Y + 1


def _break_pages(rows: Sequence[TableRow], heights: list[float], height: float) -> list[list[int]]:
    """Return the row indices of each page. A heading's rows stay together where they can."""
    blocks: list[list[int]] = []
    for index, row in enumerate(rows):
        if row.is_heading or not blocks or not rows[blocks[-1][0]].is_heading:
            blocks.append([])
        blocks[-1].append(index)
    pages: list[list[int]] = [[]]

    def measure_fill(indices: list[int]) -> float:
        return sum(heights[index] for index in indices) / height

    for block in blocks:
        can_move = measure_fill(pages[-1]) > MIN_PAGE_FILL and measure_fill(block) <= 1
        if pages[-1] and measure_fill(pages[-1] + (block if can_move else block[:3])) > 1:
            pages.append([])
        for position, index in enumerate(block):
            if position > 1 and measure_fill([*pages[-1], index]) > 1:
                pages.append([block[0]])
            pages[-1].append(index)
    return pages


def _format_cell(canvas: Canvas, cell: TableCell, font_size: float, is_header: bool) -> str:
    rule_color = canvas.format_color(None if is_header else RULE_COLOR)
    borders = "".join(f'<a:ln{side} w="0"><a:noFill/></a:ln{side}>' for side in "LR")
    borders += f'<a:lnB w="{RULE_WIDTH_EMU}"><a:solidFill>{rule_color}</a:solidFill></a:lnB>'
    fill = "<a:noFill/>"
    if cell.fill:
        fill = f"<a:solidFill>{canvas.format_color(cell.fill)}</a:solidFill>"
    x, y = (round(padding * canvas.emu_per_point) for padding in (PADDING_X, PADDING_Y))
    margins = f'marL="{x}" marR="{x}" marT="{y}" marB="{y}"'
    properties = f'<a:tcPr {margins} anchor="ctr">{borders}{fill}</a:tcPr>'

    def format_element(attributes: str, texts: Sequence[Text]) -> str:
        paragraphs = "".join(canvas.format_paragraph(text, font_size) for text in texts)
        body = f"<a:txBody><a:bodyPr/><a:lstStyle/>{paragraphs}</a:txBody>"
        return f"<a:tc{attributes}>{body}{properties}</a:tc>"

    first_cell = format_element(f' gridSpan="{cell.span}"' * (cell.span > 1), cell.texts)
    return first_cell + format_element(' hMerge="1"', [Text("")]) * (cell.span - 1)
