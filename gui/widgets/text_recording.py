"""A record of the text that a figure paints, from which its layout is checked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import combinations

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPolygonF


@dataclass(frozen=True)
class TextRecord:
    text: str
    outline: QPolygonF  # in device coordinates
    font_size: int
    is_elided: bool


_records: ContextVar[list[TextRecord] | None] = ContextVar("text_records", default=None)


@contextmanager
def collect_text_records() -> Iterator[list[TextRecord]]:
    """Yield a list that receives each line of text that this thread draws."""
    records: list[TextRecord] = []
    with _records.set(records):
        yield records


def record_text(
    painter: QPainter, box: QRectF, alignment: Qt.AlignmentFlag, text: str, is_elided: bool
) -> None:
    if (records := _records.get()) is None or not (text or is_elided):
        return
    font_size = painter.fontInfo().pixelSize()
    bounds = QFontMetricsF(painter.font()).boundingRect(
        box, alignment | Qt.TextFlag.TextSingleLine, text
    )
    # The glyphs span about one em, which is less than the font's line height.
    excess_height = (bounds.height() - font_size) / 2
    outline = QPolygonF(bounds.adjusted(0, excess_height, 0, -excess_height))
    records.append(TextRecord(text, painter.transform().map(outline), font_size, is_elided))


def find_overlaps(records: Sequence[TextRecord]) -> list[tuple[TextRecord, TextRecord]]:
    bounded_records = [(record.outline.boundingRect(), record) for record in records]
    return [
        (record, other_record)
        for (bounds, record), (other_bounds, other_record) in combinations(bounded_records, 2)
        if bounds.intersects(other_bounds) and record.outline.intersects(other_record.outline)
    ]
