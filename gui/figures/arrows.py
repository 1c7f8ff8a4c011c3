"""The arrows of a biplot, each with a label at its tip that overlaps no other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.core.arrays import FloatArray
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_CENTER,
    LINE_SPACING,
    SMALL_FONT_SIZE,
    create_pen,
    draw_lines,
    draw_polyline,
    measure_text_width,
    with_opacity,
    wrap_text,
)

# A label's candidate positions: each of these distances from the tip, at each angle to the arrow.
LABEL_GAPS, LABEL_ANGLES = (2, 10, 18, 28), np.radians(np.arange(-120, 121, 20))
_GAPS, _ANGLES = (grid.ravel() for grid in np.meshgrid(LABEL_GAPS, LABEL_ANGLES))
# In pixels of distance: the cost of a radian of that angle, and of covering a point of an arrow.
ANGLE_COST, COVER_COST = 4, 7
_SHAFT_FRACTIONS = np.linspace(0.3, 1, 8)
MAX_LABEL_WIDTH_FRACTION = 0.4


@dataclass(frozen=True)
class ArrowLabel:
    lines: list[str]
    box: QRectF
    leader_end: FloatArray | None  # set if the label is too far from the tip to need no line


def position_labels(
    names: Sequence[str], origin: FloatArray, tips: FloatArray, area: QRectF, obstacles: FloatArray
) -> list[ArrowLabel | None]:
    """Return a label for each of N × 2 `tips`, greedily in order; None where there is no room.

    Each row of `obstacles` is a box to avoid: its center's x and y, half width and half height.
    """
    shaft_points = (origin + np.multiply.outer(_SHAFT_FRACTIONS, tips - origin)).reshape(-1, 2)
    area_center, area_half_size = area.center().toTuple(), np.array(area.size().toTuple()) / 2
    labels: list[ArrowLabel | None] = []
    for name, tip in zip(names, tips, strict=True):
        lines = wrap_text(
            name, MAX_LABEL_WIDTH_FRACTION * area.width(), SMALL_FONT_SIZE, max_lines=4
        )
        width = max(measure_text_width(line, SMALL_FONT_SIZE) for line in lines) + 2
        half_size = np.array([width, len(lines) * (SMALL_FONT_SIZE + LINE_SPACING) - 1]) / 2
        angles = np.arctan2(*(tip - origin)[::-1]) + _ANGLES
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        anchors = tip + _GAPS[:, None] * directions
        # The anchor is on the box's edge, at a corner unless the direction is nearly along an axis.
        centers = anchors + (2 * directions).clip(-1, 1) * half_size
        is_free = (np.abs(centers - area_center) + half_size <= area_half_size).all(axis=1)
        distances = np.abs(centers[:, None] - obstacles[:, :2])
        is_free &= (distances >= obstacles[:, 2:] + half_size).any(axis=2).all(axis=1)
        if not is_free.any():
            labels.append(None)
            continue
        cover_counts = (np.abs(centers[:, None] - shaft_points) < half_size).all(axis=2).sum(axis=1)
        costs = _GAPS + ANGLE_COST * np.abs(_ANGLES) + COVER_COST * cover_counts
        index = np.where(is_free, costs, np.inf).argmin()
        obstacles = np.vstack([obstacles, [*centers[index], *half_size]])
        box = QRectF(*(centers[index] - half_size), *(2 * half_size))
        labels.append(ArrowLabel(lines, box, anchors[index] if _GAPS[index] > _GAPS[0] else None))
    return labels


def paint_arrow(painter: QPainter, origin: FloatArray, tip: FloatArray, theme: Theme) -> None:
    direction = (tip - origin) / (np.linalg.norm(tip - origin) + 1e-9)
    arrowhead = tip - 6 * direction + np.outer([2.4, 0, -2.4], [direction[1], -direction[0]])
    arrowhead[1] = tip
    for polyline in (np.array([origin, tip]), arrowhead):
        draw_polyline(painter, polyline, create_pen(theme.text, 0.9, 0.75))


def paint_label(painter: QPainter, label: ArrowLabel, tip: FloatArray, theme: Theme) -> None:
    if label.leader_end is not None:
        leader = np.array([tip, label.leader_end])
        draw_polyline(painter, leader, create_pen(theme.muted_text, 0.6))
    painter.fillRect(label.box, with_opacity(theme.background, 0.7))
    draw_lines(painter, label.box, label.lines, theme.text, ALIGN_CENTER, SMALL_FONT_SIZE)
