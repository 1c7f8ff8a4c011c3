"""A table of each group's verdict with its reason, size with interval, and confident rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.translation import _
from engine.models.grouping import MIN_CONFIDENCE
from engine.summaries.profiles import format_quantity
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_LEFT,
    SMALL_FONT_SIZE,
    draw_marker,
    draw_wrapped_text,
    measure_wrapped_height,
    with_opacity,
)

HEADER_HEIGHT, ROW_HEIGHT = 26, 46
# The vertical centers of a row's two lines, as fractions of its height.
VALUES_CENTER, REASON_CENTER = 0.32, 0.72
REASON_FONT_SIZE = 12
MIN_UNWRAPPED_WIDTH, NARROW_STRETCH = 680, 1.7
# Column boundaries, as fractions of the width.
COLUMN_EDGES = (0, 0.32, 0.6, 0.85, 1)


@dataclass(frozen=True)
class StabilityEntry:
    style: GroupStyle
    stability: float
    verdict: str
    reason: str
    is_doubtful: bool
    size_text: str
    confident_share_text: str


@dataclass(frozen=True)
class StabilityPlot:
    entries: tuple[StabilityEntry, ...]

    @classmethod
    def from_labeled_result(cls, labeled_result: LabeledResult) -> Self:
        assert labeled_result.stability is not None
        grouping = labeled_result.result.grouping
        assignment = grouping.assignment
        confident_counts = np.bincount(
            assignment.groups, assignment.confidence >= MIN_CONFIDENCE, len(grouping.group_sizes)
        )
        entries = []
        for style, profile, stability in zip(
            labeled_result.styles, labeled_result.profiles, labeled_result.stability, strict=True
        ):
            share, low, high = (
                format_quantity(x, is_measurements=False)
                for x in (profile.share_of_rows, *stability.share_interval)
            )
            size_text = _("{share} ({low} to {high})").format(share=share, low=low, high=high)
            confident_share = confident_counts[style.number] / max(profile.row_count, 1)
            entry = StabilityEntry(
                style,
                stability.score,
                stability.verdict_label,
                stability.format_reason(labeled_result.names),
                stability.verdict == "doubtful",
                size_text,
                f"{confident_share:.0%}",
            )
            entries.append(entry)
        return cls(tuple(entries))

    def compute_height(self, width: float) -> float:
        return self._compute_unstretched_height() * self._compute_stretch(width) + 4

    def _compute_unstretched_height(self) -> float:
        return HEADER_HEIGHT + ROW_HEIGHT * len(self.entries)

    def _compute_stretch(self, width: float) -> float:
        """Return the factor by which the rows must be taller for their text to wrap."""
        names = [entry.style.name for entry in self.entries]
        name_height = measure_wrapped_height(names, COLUMN_EDGES[1] * width - 30)
        reasons = [entry.reason for entry in self.entries]
        reason_height = measure_wrapped_height(reasons, width - 20, REASON_FONT_SIZE)
        return max(
            NARROW_STRETCH if width < MIN_UNWRAPPED_WIDTH else 1,
            name_height / (2 * VALUES_CENTER * ROW_HEIGHT) * 1.1,
            (name_height + reason_height) / (2 * (REASON_CENTER - VALUES_CENTER) * ROW_HEIGHT),
            reason_height / (ROW_HEIGHT / 2) * 1.2,
        )

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        max_stretch = self._compute_stretch(rect.width())
        stretch = min(rect.height() / self._compute_unstretched_height(), max_stretch)
        header_height = HEADER_HEIGHT * max(stretch, 1)
        row_height = min(
            ROW_HEIGHT * max_stretch, (rect.height() - header_height) / len(self.entries)
        )

        def compute_cell_rects(top: float, height: float) -> list[QRectF]:
            edges = rect.left() + rect.width() * np.array(COLUMN_EDGES)
            return [
                QRectF(x, top, width - 10, height)
                for x, width in zip(edges, np.diff(edges), strict=False)
            ]

        headings = (
            _("Group"),
            _("Comes back when resampled"),
            _("Size (95% interval)"),
            _("Rows sure of it"),
        )
        header_rects = compute_cell_rects(rect.top(), header_height)
        for box, heading in zip(header_rects, headings, strict=True):
            draw_wrapped_text(painter, box, heading, theme.muted_text, ALIGN_LEFT, SMALL_FONT_SIZE)
        for index, entry in enumerate(self.entries):
            top = rect.top() + header_height + index * row_height
            name_rect, stability_rect, size_rect, confidence_rect = compute_cell_rects(
                top, 2 * VALUES_CENTER * row_height
            )
            painter.fillRect(QRectF(rect.left(), top, rect.width(), 1), QColor(theme.grid))
            reason_rect = QRectF(rect.left() + 20, 0, rect.width() - 20, row_height / 2)
            reason_rect.moveTop(top + REASON_CENTER * row_height - reason_rect.height() / 2)
            draw_wrapped_text(
                painter, reason_rect, entry.reason, theme.muted_text, ALIGN_LEFT, REASON_FONT_SIZE
            )
            center = QPointF(name_rect.left() + 7, name_rect.center().y())
            draw_marker(painter, center, entry.style.number, entry.style.color, 4.5)
            draw_wrapped_text(
                painter, name_rect.adjusted(20, 0, 0, 0), entry.style.name, theme.text
            )
            track = QRectF(
                stability_rect.left(), center.y() - 4, max(stability_rect.width() - 120, 20), 8
            )
            painter.fillRect(track, with_opacity(entry.style.color, 0.2))
            bar = track.adjusted(0, 0, (entry.stability - 1) * track.width(), 0)
            painter.fillRect(bar, QColor(entry.style.color))
            verdict_text = f"{entry.stability:.0%} · {entry.verdict}"
            text_color = theme.warning if entry.is_doubtful else theme.text
            verdict_rect = stability_rect.adjusted(track.width() + 8, 0, 0, 0)
            draw_wrapped_text(painter, verdict_rect, verdict_text, text_color)
            draw_wrapped_text(painter, size_rect, entry.size_text, theme.text)
            draw_wrapped_text(painter, confidence_rect, entry.confident_share_text, theme.text)
