"""An alluvial diagram of how the rows move from the displayed groups to other groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from gui.state.labeled_result import GroupStyle
from gui.state.theme import NO_GROUP_COLOR, Theme
from gui.widgets.painting import (
    ALIGN_LEFT,
    ALIGN_RIGHT,
    FONT_SIZE,
    SMALL_FONT_SIZE,
    draw_text,
    draw_wrapped_text,
    measure_text_width,
    measure_wrapped_height,
    with_opacity,
)

BAR_WIDTH, LABEL_GAP = 7, 5
# The share of the height that lies between the bars of the side with more groups.
GAP_SHARE = 0.18
# The share of the width that the labels of one side may take.
MAX_LABEL_SHARE = 0.38
# From this width, as in an export, the text has its normal size and labels include row counts.
MIN_DETAILED_WIDTH = 560


@dataclass(frozen=True, eq=False)
class AlluvialPlot:
    contingency: IntArray  # row counts by source and target group number, including NO_GROUP
    source_styles: Sequence[GroupStyle]
    target_names: Sequence[str]
    target_title: str

    def compute_orders(self) -> tuple[list[int], list[int]]:
        """Return each side's non-empty group numbers from the top, with few ribbons crossing."""
        counts = self.contingency
        sources = [i for i in (*range(1, len(counts)), 0) if counts[i].any()]
        targets = [j for j in (*range(1, counts.shape[1]), 0) if counts[:, j].any()]

        def get_main_target(source: int) -> int:
            return int(counts[source].argmax())

        # Source groups with one main target are adjacent, in the order of the first of them.
        main_targets = [*map(get_main_target, sources)]
        sources.sort(key=lambda i: (i == 0, main_targets.index(get_main_target(i))))
        ranks = np.arange(len(sources))
        targets.sort(key=lambda j: (j == 0, np.average(ranks, weights=counts[sources, j])))
        return sources, targets

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        is_detailed = rect.width() >= MIN_DETAILED_WIDTH
        font_size = FONT_SIZE if is_detailed else SMALL_FONT_SIZE
        rect = rect.adjusted(6, 2, -6, -4) if is_detailed else rect
        sources, targets = self.compute_orders()
        counts = self.contingency[np.ix_(sources, targets)]
        side_sizes = counts.sum(axis=1), counts.sum(axis=0)
        source_names = [_("No group"), *(style.name for style in self.source_styles)]
        target_names = [_("No group"), *self.target_names]
        side_labels = [source_names[i] for i in sources], [target_names[j] for j in targets]
        if is_detailed:
            for labels, sizes in zip(side_labels, side_sizes, strict=True):
                labels[:] = [f"{name} ({size:,})" for name, size in zip(labels, sizes, strict=True)]
        titles = _("On show"), self.target_title
        left_width, right_width = (
            min(
                max(measure_text_width(text, font_size, text is title) for text in (title, *labels))
                + LABEL_GAP,
                MAX_LABEL_SHARE * rect.width(),
            )
            for title, labels in zip(titles, side_labels, strict=True)
        )
        line_height = font_size + 3
        area = rect.adjusted(left_width, line_height, -right_width, 0)
        if area.height() <= 0:
            return
        # Every group has room for its label, unless that would leave none for the ribbons.
        label_height = max(
            measure_wrapped_height(labels, width - LABEL_GAP, font_size)
            for labels, width in zip(side_labels, (left_width, right_width), strict=True)
        )
        min_slot_height = min(label_height, 0.85 * area.height() / max(counts.shape))
        slot = _SlotRule(min_slot_height, GAP_SHARE * area.height() / max(counts.shape))
        scale = min(slot.compute_scale(sizes, area.height()) for sizes in side_sizes)
        side_tops = [slot.compute_tops(sizes * scale, area) for sizes in side_sizes]
        colors = [self.source_styles[i - 1].color if i else NO_GROUP_COLOR for i in sources]
        _draw_ribbons(painter, area, counts * scale, side_tops, colors)

        label_font_size = min(font_size, int(min_slot_height))
        for side, (bar_x, label_x, label_width, alignment) in enumerate(
            (
                (area.left(), rect.left(), left_width - LABEL_GAP, ALIGN_RIGHT),
                (
                    area.right() - BAR_WIDTH,
                    area.right() + LABEL_GAP,
                    right_width - LABEL_GAP,
                    ALIGN_LEFT,
                ),
            )
        ):
            box = QRectF(label_x, rect.top(), label_width, line_height)
            draw_text(painter, box, titles[side], theme.muted_text, alignment, font_size, True)
            for index, label in enumerate(side_labels[side]):
                height = max(side_sizes[side][index] * scale, 1)
                bar = QRectF(bar_x, side_tops[side][index], BAR_WIDTH, height)
                painter.fillRect(bar, QColor(theme.muted_text if side else colors[index]))
                box.setHeight(max(height, min_slot_height))
                box.moveTop(bar.center().y() - box.height() / 2)
                if label_font_size >= SMALL_FONT_SIZE - 3:
                    draw_wrapped_text(painter, box, label, theme.text, alignment, label_font_size)


@dataclass(frozen=True)
class _SlotRule:
    """Each group has a slot that holds its bar and `gap`, and is at least `min_height` tall."""

    min_height: float
    gap: float

    def compute_scale(self, sizes: IntArray, height: float) -> float:
        """Return the most pixels per row at which the slots of groups of `sizes` fit `height`."""
        # Each entry is the limit if the k largest groups exceed `min_height`, for k from 1.
        k = np.arange(1, len(sizes) + 1)
        free_heights = height - (len(sizes) - k) * max(self.min_height, self.gap) - k * self.gap
        return float((free_heights / np.sort(sizes)[::-1].cumsum()).min())

    def compute_tops(self, bar_heights: FloatArray, area: QRectF) -> FloatArray:
        """Return the top of each bar, centered in slots that share the spare height of `area`."""
        slot_heights = np.maximum(bar_heights + self.gap, self.min_height)
        slot_heights += (area.height() - slot_heights.sum()) / len(slot_heights)
        return area.top() + slot_heights.cumsum() - (slot_heights + bar_heights) / 2


def _draw_ribbons(
    painter: QPainter,
    area: QRectF,
    heights: FloatArray,
    side_tops: Sequence[FloatArray],
    colors: Sequence[str],
) -> None:
    """Draw a ribbon for each positive entry of source × target `heights`."""
    left, center, right = area.left() + BAR_WIDTH, area.center().x(), area.right() - BAR_WIDTH
    left_tops = side_tops[0][:, None] + heights.cumsum(axis=1) - heights
    right_tops = side_tops[1] + heights.cumsum(axis=0) - heights
    for i, j in np.argwhere(heights > 0).tolist():
        y0, y1, height = left_tops[i, j], right_tops[i, j], heights[i, j]
        path = QPainterPath()
        path.moveTo(left, y0)
        path.cubicTo(center, y0, center, y1, right, y1)
        path.lineTo(right, y1 + height)
        path.cubicTo(center, y1 + height, center, y0 + height, left, y0 + height)
        painter.fillPath(path, with_opacity(colors[i], 0.5))
