"""A plot of the score by group count, marking the selected count and the close calls."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.clustering.events import SearchResult
from engine.core.translation import _
from engine.projection.viewport import compute_padded_viewport
from engine.summaries.criteria import CRITERIA
from gui.figures.axes import Axes, compute_integer_ticks
from gui.state.theme import Theme
from gui.widgets.painting import (
    SMALL_FONT_SIZE,
    create_pen,
    draw_centered_text,
    draw_marker,
    draw_polyline,
    with_opacity,
)


@dataclass(frozen=True, eq=False)
class ScorePlot:
    search_result: SearchResult
    shown_group_count: int  # the group count of the displayed result

    @property
    def axes(self) -> Axes:
        candidates = self.search_result.candidates
        group_counts = [candidate.group_count for candidate in candidates]
        scores = [candidate.score for candidate in candidates if candidate.score is not None]
        points = np.column_stack([scores or [0.0]] * 2)
        _left, bottom, _right, top = compute_padded_viewport(points, 0.16)
        viewport = min(group_counts) - 0.5, bottom, max(group_counts) + 0.5, top
        y_label = _(CRITERIA[self.search_result.criterion].label)
        return Axes(viewport, _("Number of groups"), y_label, compute_integer_ticks)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        axes, search_result = self.axes, self.search_result
        area, y_min = axes.compute_plot_area(rect), axes.viewport[1]
        points = np.array(
            [
                (candidate.group_count, y_min if candidate.score is None else candidate.score)
                for candidate in search_result.candidates
            ]
        )
        pixels = axes.map_to_pixels(points, rect)
        has_score = [candidate.score is not None for candidate in search_result.candidates]
        band_width = area.width() / (axes.viewport[2] - axes.viewport[0])
        for x in pixels[points[:, 0] == self.shown_group_count, 0]:
            band = QRectF(x - band_width / 2, area.top(), band_width, area.height())
            painter.fillRect(band, with_opacity(theme.accent, 0.09))
        axes.paint(painter, rect, theme)
        # The selected candidate's label is offset away from the curve.
        label_direction = -1 if CRITERIA[search_result.criterion].is_higher_better else 1
        draw_polyline(painter, pixels[has_score], create_pen(theme.muted_text, 1.5))
        for candidate, (x, y) in zip(search_result.candidates, pixels.tolist(), strict=True):
            if candidate.score is None:
                draw_marker(painter, QPointF(x, y - 10), 0, theme.muted_text, 4)
                continue
            is_selected = candidate.group_count == search_result.selected.group_count
            is_close_call = candidate.group_count in search_result.close_group_counts
            unselected_color = theme.warning if is_close_call else theme.muted_text
            color = theme.accent if is_selected else unselected_color
            painter.setPen(create_pen(color, 2))
            painter.setBrush(QColor(color if is_selected else theme.background))
            radius = 7 if is_selected or is_close_call else 4
            painter.drawEllipse(QPointF(x, y), radius, radius)
            if is_selected or is_close_call:
                label = _("chosen") if is_selected else _("close call")
                center = QPointF(x, y + label_direction * (18 if is_selected else -18))
                draw_centered_text(painter, center, label, color, SMALL_FONT_SIZE, is_bold=True)
