"""Rendering of headings, paragraphs, tables and figures as one HTML file or as a PDF."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from engine.core.progress import ProgressCallback
from gui.export.images import PDF_DPI, SCREEN_DPI, open_pdf_writer, render_png
from gui.state.theme import LIGHT_THEME
from gui.widgets.painting import ALIGN_CENTER, SMALL_FONT_SIZE, Figure, create_font, draw_text

# A4 in logical pixels, and the content area within the margins.
PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 794, 1123, 62
CONTENT_WIDTH, CONTENT_HEIGHT = PAGE_WIDTH - 2 * MARGIN, PAGE_HEIGHT - 2 * MARGIN
BLOCK_SPACING = 9
# A long table is split into chunks of this many rows, so that a page can break between them.
TABLE_CHUNK_SIZE = 24

BASE_CSS = f"""
h1 {{ font-size: 26px; }} h2 {{ font-size: 19px; }} h3 {{ font-size: 15px; }}
.muted {{ color: {LIGHT_THEME.muted_text}; }}
.footnote {{ font-size: 11px; }}
table {{ border-collapse: collapse; }}
th, td {{ padding: 4px; border-bottom: 1px solid {LIGHT_THEME.border}; }}
td[align="right"] {{ white-space: nowrap; }}
th {{ color: {LIGHT_THEME.muted_text}; font-weight: normal; }}
"""
SCREEN_CSS = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: {LIGHT_THEME.text};
  background: {LIGHT_THEME.background};
  max-width: 760px; margin: 40px auto; padding: 0 20px; overflow-wrap: anywhere; }}
h2 {{ margin-top: 2em; }} img {{ width: 100%; height: auto; }}
"""


@dataclass(frozen=True)
class TextBlock:
    """HTML from the `create_` functions below, which escape all text."""

    html: str
    is_heading: bool = False


@dataclass(frozen=True, eq=False)
class FigureBlock:
    figure: Figure
    height: float
    description: str


ReportBlock = TextBlock | FigureBlock


def create_heading(content: str, level: int = 2, color: str = "") -> TextBlock:
    marker_html = f'<span style="color: {escape(color)}">●</span> ' if color else ""
    return TextBlock(f"<h{level}>{marker_html}{escape(content)}</h{level}>", is_heading=True)


def create_paragraph(content: str, is_muted: bool = False) -> TextBlock:
    return TextBlock(
        f'<p class="muted">{escape(content)}</p>' if is_muted else f"<p>{escape(content)}</p>"
    )


def create_footnote(content: str) -> TextBlock:
    return TextBlock(f'<p class="footnote">{escape(content)}</p>')


def create_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[TextBlock]:
    """Return a table in chunks. The first column is text, and the others are numbers."""

    def format_row(cells: Sequence[str], tag: str) -> str:
        # Without an explicit width, wide headers make the first column wrap at every word.
        width_percent = min(20, 72 // (len(cells) - 1))
        cell_attributes = [
            f'align="left" width="{100 - width_percent * (len(cells) - 1)}%"',
            *[f'align="right" width="{width_percent}%"'] * (len(cells) - 1),
        ]
        html_cells = (
            f"<{tag} {attributes}>{escape(cell)}</{tag}>"
            for cell, attributes in zip(cells, cell_attributes, strict=True)
        )
        return f"<tr>{''.join(html_cells)}</tr>"

    chunks = (
        rows[start : start + TABLE_CHUNK_SIZE] for start in range(0, len(rows), TABLE_CHUNK_SIZE)
    )
    bodies = ("".join(format_row(cells, "td") for cells in chunk) for chunk in chunks)
    return [
        TextBlock(f'<table width="100%">{format_row(header, "th")}{body}</table>')
        for body in bodies
    ]


def render_report_html(
    title: str, language: str, blocks: Sequence[ReportBlock], progress: ProgressCallback
) -> bytes:
    body = []
    for index, block in enumerate(blocks):
        progress(index / len(blocks))
        if isinstance(block, TextBlock):
            body.append(block.html)
            continue
        png = render_png(block.figure, QSizeF(CONTENT_WIDTH, block.height), 2)
        data = base64.b64encode(png).decode()
        body.append(f'<img alt="{escape(block.description)}" src="data:image/png;base64,{data}">')
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{BASE_CSS}{SCREEN_CSS}</style>"
    )
    page = "\n".join([f'<!DOCTYPE html>\n<html lang="{language}"><head>{head}</head><body>', *body])
    return f"{page}\n</body></html>\n".encode(errors="replace")


def render_report_pdf(
    title: str, blocks: Sequence[ReportBlock], progress: ProgressCallback
) -> bytes:
    items = [
        _create_text_document(block) if isinstance(block, TextBlock) else block for block in blocks
    ]
    heights = [
        min(item.height, CONTENT_HEIGHT - 90)
        if isinstance(item, FigureBlock)
        else item.size().height()
        for item in items
    ]
    with (
        open_pdf_writer(data := bytearray(), QPageSize(QPageSize.PageSizeId.A4), title) as writer,
        QPainter(writer) as painter,
    ):
        painter.scale(PDF_DPI / SCREEN_DPI, PDF_DPI / SCREEN_DPI)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        page_number, y = 1, 0.0
        for index, (item, height) in enumerate(zip(items, heights, strict=True)):
            progress(index / len(items))
            if y and _is_heading(blocks[index]):
                y += 1.5 * BLOCK_SPACING
            unbreakable_height = _compute_unbreakable_height(blocks[index:], heights[index:])
            if y and y + unbreakable_height > CONTENT_HEIGHT:
                page_number, y = _start_new_page(painter, writer, page_number), 0
            painter.save()
            painter.translate(MARGIN, MARGIN + y)
            if isinstance(item, FigureBlock):
                item.figure.paint(painter, QRectF(0, 0, CONTENT_WIDTH, height), LIGHT_THEME)
            else:
                context = QAbstractTextDocumentLayout.PaintContext()
                context.palette.setColor(QPalette.ColorRole.Text, QColor(LIGHT_THEME.text))
                item.documentLayout().draw(painter, context)
            painter.restore()
            y += height + BLOCK_SPACING
        _draw_page_number(painter, page_number)
    return bytes(data)


def _create_text_document(block: TextBlock) -> QTextDocument:
    document = QTextDocument()
    document.setDefaultFont(create_font())
    document.setDefaultStyleSheet(BASE_CSS + "h1, h2, h3, p { margin: 0; }")
    document.setDocumentMargin(0)
    document.setHtml(block.html)
    document.setTextWidth(CONTENT_WIDTH)
    return document


def _is_heading(block: ReportBlock) -> bool:
    return isinstance(block, TextBlock) and block.is_heading


def _compute_unbreakable_height(blocks: Sequence[ReportBlock], heights: Sequence[float]) -> float:
    """Return the height of the leading `blocks` that must be on one page.

    A heading is kept with the next block, and with a figure that directly follows that block.
    """
    block_count = 1
    if _is_heading(blocks[0]):
        block_count = next(
            (index + 1 for index, block in enumerate(blocks) if not _is_heading(block)), 1
        )
        block_count += block_count < len(blocks) and isinstance(blocks[block_count], FigureBlock)
    return min(sum(heights[:block_count]) + BLOCK_SPACING * block_count, CONTENT_HEIGHT)


def _start_new_page(painter: QPainter, writer: QPdfWriter, page_number: int) -> int:
    _draw_page_number(painter, page_number)
    writer.newPage()
    return page_number + 1


def _draw_page_number(painter: QPainter, page_number: int) -> None:
    box = QRectF(0, PAGE_HEIGHT - 44, PAGE_WIDTH, 16)
    draw_text(painter, box, str(page_number), LIGHT_THEME.muted_text, ALIGN_CENTER, SMALL_FONT_SIZE)
