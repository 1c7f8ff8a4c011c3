"""A bar chart of one group's fold changes against the other rows, on a logarithmic scale."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.summaries.fold_changes import MAX_RANKED_FOLD, FoldChange
from engine.summaries.profiles import format_quantity
from gui.figures.band_layout import (
    BandLayout,
    draw_band_labels,
    draw_value_columns,
    list_part_labels,
    measure_label_column,
)
from gui.state.theme import Theme
from gui.widgets.painting import SMALL_FONT_SIZE, create_pen, draw_text

ROW_HEIGHT, HEADER_HEIGHT, FOOTNOTE_HEIGHT = 20, 16, 20


@dataclass(frozen=True, eq=False)
class FoldChangeChart:
    grouping: Grouping
    changes: list[FoldChange]  # not empty
    color: str

    def compute_height(self, width: float) -> float:
        row_height = max(ROW_HEIGHT, measure_label_column(self._names, width)[1])
        return HEADER_HEIGHT + row_height * len(self.changes) + FOOTNOTE_HEIGHT

    @property
    def _names(self) -> list[str]:
        return list_part_labels(self.grouping.parts, [each.part_index for each in self.changes])

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        changes, is_amount = self.changes, self.grouping.is_measurements
        columns = [
            (_("Factor"), [each.format_fold() for each in changes], theme.text),
            (_("Group"), [format_quantity(each.mean, is_amount) for each in changes], theme.text),
            (
                _("Others"),
                [format_quantity(each.other_mean, is_amount) for each in changes],
                theme.muted_text,
            ),
        ]
        body = rect.adjusted(0, HEADER_HEIGHT, 0, -FOOTNOTE_HEIGHT)
        body = draw_value_columns(painter, body, HEADER_HEIGHT, columns, theme)
        bands = BandLayout(body, len(changes), measure_label_column(self._names, rect.width())[0])
        draw_band_labels(painter, bands, self._names, theme)
        folds = np.clip([each.fold for each in changes], 1 / MAX_RANKED_FOLD, MAX_RANKED_FOLD)
        logs, area = np.log([1, *folds]), bands.plot_area
        origin, *ends = area.left() + (area.width() - 2) * (logs - logs.min()) / np.ptp(logs)
        for index, end in enumerate(ends):
            bar = bands.get_band_rect(index, min(0.62, 18 / bands.band_height))
            bar = QRectF(min(origin, end), bar.top(), abs(end - origin), bar.height())
            painter.fillRect(bar, QColor(self.color))
        painter.setPen(create_pen(theme.text, 1.5))
        painter.drawLine(QLineF(origin, area.top(), origin, area.bottom()))
        footnote_box = QRectF(rect.left(), body.bottom(), rect.width(), FOOTNOTE_HEIGHT)
        footnote = _("Means, against all other rows. Log scale.")
        draw_text(painter, footnote_box, footnote, theme.muted_text, font_size=SMALL_FONT_SIZE)
