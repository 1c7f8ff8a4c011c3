"""The cross-validated confusion matrix of known classes, with each class's accuracy."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.core.translation import _
from engine.summaries.confusion import Confusion
from gui.figures.band_layout import (
    MIN_TEXT_HEIGHT,
    BandLayout,
    create_group_bands,
    draw_group_labels,
)
from gui.state.labeled_result import GroupStyle
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_LEFT,
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    Alignment,
    draw_marker,
    draw_text,
    measure_text_width,
    with_opacity,
)

ROW_HEIGHT, TITLE_HEIGHT, HEADER_HEIGHT = 26, 18, 34
MAX_CELL_WIDTH = 84
ERROR_COLOR = "#c8452d"


@dataclass(frozen=True, eq=False)
class ConfusionPlot:
    """A row for each known class, and a column for each class that its rows were given."""

    styles: list[GroupStyle]
    confusion: Confusion

    def compute_height(self, width: float) -> float:
        return TITLE_HEIGHT + HEADER_HEIGHT + ROW_HEIGHT * (len(self.styles) + 1)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        body = rect.adjusted(0, TITLE_HEIGHT + HEADER_HEIGHT, 0, 0)
        bands, counts = create_group_bands(self.styles, body), self.confusion.counts
        draw_group_labels(painter, bands, self.styles, theme)
        correct_counts = [*self.confusion.correct_counts, self.confusion.correct_counts.sum()]
        row_counts = [*self.confusion.row_counts, counts.sum()]
        accuracy_texts = [
            f"{correct / total:.0%}"
            for correct, total in zip(correct_counts, row_counts, strict=True)
        ]
        accuracy_title = _("Right")
        accuracy_width = 12 + max(
            measure_text_width(text, is_bold=True) for text in (accuracy_title, *accuracy_texts)
        )
        outcomes = [*range(1, len(self.styles) + 1), *[0] * bool(counts[:, 0].any())]
        left = bands.plot_area.left()
        cell_width = min((bands.plot_area.width() - accuracy_width) / len(outcomes), MAX_CELL_WIDTH)
        header = QRectF(left, rect.top() + TITLE_HEIGHT, cell_width, HEADER_HEIGHT)
        for index, outcome in enumerate(outcomes):
            self._paint_column(
                painter, bands, header.translated(index * cell_width, 0), outcome, theme
            )

        def draw_heading(box: QRectF, text: str, alignment: Alignment = ALIGN_LEFT) -> None:
            draw_text(painter, box, text, theme.muted_text, alignment, SMALL_FONT_SIZE)

        cells_width, heading_top = cell_width * len(outcomes), body.top() - TITLE_HEIGHT
        title_box = QRectF(left, rect.top(), cells_width, TITLE_HEIGHT)
        draw_heading(title_box, _("Classified as"), ALIGN_CENTER)
        draw_heading(
            QRectF(rect.left() + 6, heading_top, bands.label_width - 6, TITLE_HEIGHT),
            _("Labelled as"),
        )
        box = QRectF(left + cells_width, heading_top, accuracy_width, TITLE_HEIGHT)
        draw_heading(box, accuracy_title, ALIGN_RIGHT)
        for index, text in enumerate(
            accuracy_texts if bands.band_height >= MIN_TEXT_HEIGHT else ()
        ):
            box = QRectF(
                box.left(), bands.get_row_rect(index).top(), box.width(), bands.band_height
            )
            draw_text(painter, box, text, theme.text, ALIGN_RIGHT, is_bold=True)

    def _paint_column(
        self, painter: QPainter, bands: BandLayout, header: QRectF, outcome: int, theme: Theme
    ) -> None:
        def draw_if_fits(box: QRectF, text: str, color: str) -> None:
            if (
                box.height() >= MIN_TEXT_HEIGHT
                and measure_text_width(text, SMALL_FONT_SIZE) <= box.width()
            ):
                draw_text(painter, box, text, color, ALIGN_CENTER, SMALL_FONT_SIZE)

        name_box = header.adjusted(1, HEADER_HEIGHT - TITLE_HEIGHT, -1, 0)
        if outcome:
            style, center = self.styles[outcome - 1], QPointF(header.center().x(), header.top() + 9)
            draw_marker(painter, center, outcome, style.color, min(4.5, header.width() / 3))
            # If any name is too long, the markers alone identify the columns.
            if all(
                measure_text_width(s.name, SMALL_FONT_SIZE) <= name_box.width() for s in self.styles
            ):
                draw_if_fits(name_box, style.name, theme.text)
        else:
            draw_if_fits(name_box, _("None"), theme.text)
        for index, count in enumerate(self.confusion.counts[:, outcome].tolist()):
            top = bands.get_row_rect(index).top()
            cell = QRectF(header.left(), top, header.width() - 1, bands.band_height - 1)
            color = theme.accent if outcome == index + 1 else ERROR_COLOR
            share = count / self.confusion.row_counts[index]
            fill = (
                with_opacity(color, 0.1 + 0.4 * share) if count else with_opacity(theme.grid, 0.3)
            )
            painter.fillRect(cell, fill)
            draw_if_fits(cell, f"{count:,}" if count else "", theme.text)
        total_box = QRectF(
            header.left(), top + bands.band_height, header.width(), bands.band_height
        )
        draw_if_fits(total_box, f"{self.confusion.counts[:, outcome].sum():,}", theme.muted_text)
