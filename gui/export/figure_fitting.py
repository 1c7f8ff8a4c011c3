"""The scale at which a figure fits a page with no text truncated or overlapping."""

from dataclasses import dataclass
from typing import Self

from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QImage, QPainter, QPainterStateGuard

from gui.state.theme import LIGHT_THEME, Theme
from gui.widgets.painting import FONT_SIZE, Figure
from gui.widgets.text_recording import TextRecord, collect_text_records, find_overlaps

# A smaller page is drawn as a reduction of this size. One column then has text of 7 to 8 points.
MIN_LAYOUT_SIZE = QSizeF(365, 300)
SCALE_STEP, MAX_SCALE_STEPS = 0.92, 10
# Text may extend this far into the page's margin.
OVERHANG = 3


@dataclass(frozen=True, eq=False)
class FittedFigure:
    """A figure that is laid out for a larger rectangle, and then reduced by `scale`."""

    figure: Figure
    scale: float
    min_font_size: float  # in pixels, after the reduction
    defect_count: int  # of texts that are elided, outside the page, or overlapping

    @classmethod
    def from_size(cls, figure: Figure, size: QSizeF) -> Self:
        """Return `figure` at the largest scale that has the fewest defects."""
        max_scale = min(
            size.width() / MIN_LAYOUT_SIZE.width(), size.height() / MIN_LAYOUT_SIZE.height(), 1
        )
        candidates = []
        for step in range(MAX_SCALE_STEPS):
            scale = max_scale * SCALE_STEP**step
            records = _measure_text(figure, rect := QRectF(0, 0, *(size / scale).toTuple()))
            font_size = min((record.font_size for record in records), default=FONT_SIZE)
            candidates.append(cls(figure, scale, scale * font_size, _count_defects(records, rect)))
            if not candidates[-1].defect_count:
                break
        return min(candidates, key=lambda candidate: candidate.defect_count)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        with QPainterStateGuard(painter):
            painter.translate(rect.topLeft())
            painter.scale(self.scale, self.scale)
            self.figure.paint(painter, QRectF(0, 0, *(rect.size() / self.scale).toTuple()), theme)


def _measure_text(figure: Figure, rect: QRectF) -> list[TextRecord]:
    image = QImage(1, 1, QImage.Format.Format_RGB32)
    with collect_text_records() as records, QPainter(image) as painter:
        painter.setClipRect(QRectF())  # lets a plot skip its points
        figure.paint(painter, rect, LIGHT_THEME)
    return records


def _count_defects(records: list[TextRecord], rect: QRectF) -> int:
    page = rect.adjusted(-OVERHANG, -OVERHANG, OVERHANG, OVERHANG)
    return (
        sum(record.is_elided for record in records)
        + sum(not page.contains(record.outline.boundingRect()) for record in records)
        + len(find_overlaps(records))
    )
