"""A bar chart of one group's means, compared with the overall means."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from engine.summaries.part_ranking import select_distinctive_parts
from engine.summaries.profiles import Profile, format_quantity
from gui.figures.band_layout import (
    BandLayout,
    draw_band_labels,
    draw_value_columns,
    list_part_labels,
    measure_label_column,
)
from gui.figures.heatmap import format_truncation_notice
from gui.state.labeled_result import LabeledResult
from gui.state.theme import Theme
from gui.widgets.painting import (
    SMALL_FONT_SIZE,
    create_pen,
    draw_text,
    measure_text_width,
    wrap_text,
)

MAX_BARS = 14
# If the largest mean exceeds the median mean by this factor, other bars are too short to read.
MAX_MEAN_RATIO = 12
MIN_BODY_HEIGHT, MAX_ROW_HEIGHT = 200, 36
ROW_HEIGHT, HEADER_HEIGHT, LEGEND_ROW_HEIGHT = 18, 16, 16


@dataclass(frozen=True, eq=False)
class ProfileChart:
    """A chart whose bars start at zero for shares.

    For measurements, and for shares whose ratio exceeds MAX_MEAN_RATIO, bars start at the overall
    mean and are in standard deviations.
    """

    labeled_result: LabeledResult
    group_number: int

    @property
    def profile(self) -> Profile:
        return self.labeled_result.profiles[self.group_number - 1]

    @cached_property
    def part_indices(self) -> IntArray:
        return select_distinctive_parts(
            self.labeled_result.result.grouping, [self.profile], MAX_BARS
        )

    def compute_height(self, width: float) -> float:
        bar_count = len(self.part_indices)
        min_height = min(max(ROW_HEIGHT * bar_count, MIN_BODY_HEIGHT), MAX_ROW_HEIGHT * bar_count)
        body_height = max(min_height, measure_label_column(self._names, width)[1] * bar_count)
        return HEADER_HEIGHT + body_height + self._measure_legend_height(width)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        grouping = self.labeled_result.result.grouping
        names = self._names
        body = rect.adjusted(0, HEADER_HEIGHT, 0, -self._measure_legend_height(rect.width()))
        columns = [
            (
                title,
                [format_quantity(means[j], grouping.is_measurements) for j in self.part_indices],
                color,
            )
            for title, means, color in (
                (_("Group"), self.profile.means, theme.text),
                (_("All rows"), grouping.overall_means, theme.muted_text),
            )
        ]
        body = draw_value_columns(painter, body, HEADER_HEIGHT, columns, theme)
        bands = BandLayout(body, len(names), measure_label_column(names, rect.width())[0])
        draw_band_labels(painter, bands, names, theme)
        self._paint_bars(painter, bands, theme)
        self._paint_legend(painter, QRectF(rect.left(), body.bottom() + 4, rect.width(), 16), theme)

    @property
    def _names(self) -> list[str]:
        return list_part_labels(self.labeled_result.result.grouping.parts, self.part_indices)

    def _measure_legend_height(self, width: float) -> float:
        return 4 + LEGEND_ROW_HEIGHT * (1 + len(self._wrap_footnotes(width)))

    @property
    def _is_standardized(self) -> bool:
        grouping = self.labeled_result.result.grouping
        return grouping.is_measurements or bool(
            grouping.overall_means.max() > MAX_MEAN_RATIO * np.median(grouping.overall_means)
        )

    def _wrap_footnotes(self, width: float) -> list[str]:
        scale_notice = _("Bars run from the average, in standard deviations.")
        truncation_notice = format_truncation_notice(len(self.part_indices), self.labeled_result)
        footnotes = [scale_notice] if self._is_standardized else []
        footnotes += [truncation_notice] if truncation_notice else []
        return [line for text in footnotes for line in wrap_text(text, width, SMALL_FONT_SIZE)]

    @property
    def _interval(self) -> FloatArray | None:
        stability = self.labeled_result.stability
        if not stability or not self.profile.row_count:
            return None
        return stability[self.group_number - 1].mean_intervals

    def _compute_positions(self) -> FloatArray:
        """Return x positions as fractions of the plot width, 5 × len(part_indices).

        The rows are bar start, bar end, overall mean, and the interval's lower and upper bounds.
        """
        grouping, profile = self.labeled_result.result.grouping, self.profile
        interval = self._interval if self._interval is not None else [profile.means * np.nan] * 2
        overall_means = grouping.overall_means
        start = overall_means if self._is_standardized else np.zeros_like(overall_means)
        values = np.array([start, profile.means, overall_means, *interval])[:, self.part_indices]
        if not self._is_standardized:
            # Groups that show the same parts share a scale, so that they can be compared.
            has_all_parts = len(self.part_indices) == len(grouping.parts)
            reference_values = grouping.means[1:] if has_all_parts else values
            return values / max(np.fmax.reduce([*values.flat, *reference_values.flat]), 1e-300)
        offsets = values - values[0]
        bar_lengths = np.where(offsets[1] == 0, np.inf, offsets[1])
        deviations = offsets / bar_lengths * profile.contrast[self.part_indices]
        max_contrast = max(
            np.abs(group_profile.contrast).max() for group_profile in self.labeled_result.profiles
        )
        return 0.5 + deviations / (2 * np.fmax.reduce([1, max_contrast, *np.abs(deviations).flat]))

    def _paint_bars(self, painter: QPainter, bands: BandLayout, theme: Theme) -> None:
        color = QColor(self.labeled_result.styles[self.group_number - 1].color)
        area = bands.plot_area
        x_positions = area.left() + (area.width() - 2) * self._compute_positions()
        for index, (start, end, overall_mean, low, high) in enumerate(x_positions.T.tolist()):
            bar = bands.get_band_rect(index, min(0.62, 18 / bands.band_height))
            center_y, half_height = bar.center().y(), bar.height() / 2
            painter.setPen(create_pen(theme.grid))
            painter.drawLine(QLineF(bar.left(), center_y, bar.right(), center_y))
            if not np.isnan(end):
                painter.fillRect(
                    QRectF(min(start, end), bar.top(), abs(end - start), 2 * half_height), color
                )
            if not np.isnan(low):
                _draw_error_bar(painter, low, high, center_y, theme)
            if not np.isnan(overall_mean):
                _draw_tick(painter, overall_mean, center_y, half_height + 2, theme)

    def _paint_legend(self, painter: QPainter, box: QRectF, theme: Theme) -> None:
        def draw_label(label_rect: QRectF, text: str) -> None:
            draw_text(painter, label_rect, text, theme.muted_text, font_size=SMALL_FONT_SIZE)

        for line_number, footnote in enumerate(self._wrap_footnotes(box.width()), 1):
            draw_label(box.translated(0, LEGEND_ROW_HEIGHT * line_number), footnote)
        average_label, center_y = _("Overall average"), box.center().y()
        _draw_tick(painter, box.left() + 3, center_y, 6, theme)
        draw_label(box.adjusted(10, 0, 0, 0), average_label)
        if self._interval is not None:
            box = box.adjusted(measure_text_width(average_label, SMALL_FONT_SIZE) + 26, 0, 0, 0)
            _draw_error_bar(painter, box.left(), box.left() + 14, center_y, theme)
            draw_label(box.adjusted(20, 0, 0, 0), _("Likely range (95%)"))


def _draw_tick(painter: QPainter, x: float, y: float, half_height: float, theme: Theme) -> None:
    painter.fillRect(QRectF(x - 1, y - half_height, 2, 2 * half_height), QColor(theme.text))


def _draw_error_bar(painter: QPainter, low: float, high: float, y: float, theme: Theme) -> None:
    painter.setPen(create_pen(theme.text, 1, 0.75))
    caps = [QLineF(x, y - 2.5, x, y + 2.5) for x in (low, high)]
    painter.drawLines([QLineF(low, y, high, y), *caps])
