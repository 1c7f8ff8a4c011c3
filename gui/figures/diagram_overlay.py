"""The boundaries and class names of a standard diagram, over a ternary plot."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.projection.corners import VERTICES
from engine.projection.diagrams import Diagram
from engine.projection.projections import to_barycentric
from engine.projection.viewport import Viewport, compute_min_shares
from gui.figures.axes import from_pixel, to_pixels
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

# A name is wrapped at this fraction of the whole triangle's side, or else at its longest word.
NAME_WIDTH_FRACTION = 0.16
_LABEL_OFFSETS = sorted(
    (QPointF(x, y) for x in range(-48, 49, 4) for y in range(-36, 37, 4)),
    key=QPointF.manhattanLength,
)


@dataclass(frozen=True, eq=False)
class DiagramOverlay:
    diagram: Diagram
    corner_order: tuple[int, ...]  # the plot's corner for each of the diagram's

    def paint_boundaries(
        self, painter: QPainter, viewport: Viewport, area: QRectF, theme: Theme
    ) -> None:
        for boundary in self.diagram.boundaries:
            pixels = to_pixels(self._project_percentages(boundary), viewport, area)
            draw_polyline(painter, pixels, create_pen(theme.text, 1.2, 0.85))

    def paint_labels(
        self,
        painter: QPainter,
        viewport: Viewport,
        area: QRectF,
        marker_boxes: list[QRectF],
        theme: Theme,
    ) -> None:
        """Paint the names of the visible classes or, if they would touch, their abbreviations.

        A name moves out from under `marker_boxes`, if its class has room for it.
        """
        classes = self.diagram.classes
        points = self._project_percentages(np.array([each.label_position for each in classes]))
        is_visible = (to_barycentric(points) >= compute_min_shares(viewport)).all(axis=1)
        indices, centers = np.flatnonzero(is_visible), to_pixels(points, viewport, area).tolist()
        max_width = NAME_WIDTH_FRACTION * area.width() / (viewport[2] - viewport[0])
        labels = [_create_label(_(classes[i].name), centers[i], max_width) for i in indices]
        if any(first[1].intersects(second[1]) for first, second in combinations(labels, 2)):
            labels = [
                _create_label(classes[i].abbreviation, centers[i], max_width) for i in indices
            ]
        for class_index, (lines, box) in zip(indices, labels, strict=True):
            if any(map(box.intersects, marker_boxes)):
                obstacles = marker_boxes + [other for _lines, other in labels if other is not box]
                self._move_label(box, int(class_index), obstacles, viewport, area)
            painter.fillRect(box.adjusted(0, 1, 0, -1), with_opacity(theme.background, 0.7))
            draw_lines(painter, box, lines, theme.text, ALIGN_CENTER, SMALL_FONT_SIZE)

    def _move_label(
        self,
        box: QRectF,
        class_index: int,
        obstacles: list[QRectF],
        viewport: Viewport,
        area: QRectF,
    ) -> None:
        """Move `box` to the nearest position that is free and whose center is in its class."""
        for offset in _LABEL_OFFSETS:
            if any(map((moved_box := box.translated(offset)).intersects, obstacles)):
                continue
            shares = to_barycentric(from_pixel(moved_box.center(), viewport, area))
            percentages = 100 * shares[None, list(self.corner_order)]
            is_visible = (shares >= compute_min_shares(viewport)).all()
            if is_visible and self.diagram.classify_percentages(percentages)[0] == class_index:
                box.translate(offset)
                return

    def _project_percentages(self, percentages: FloatArray) -> FloatArray:
        return percentages / 100 @ VERTICES[list(self.corner_order)]


def _create_label(text: str, center: list[float], max_width: float) -> tuple[list[str], QRectF]:
    word_width = max(measure_text_width(word, SMALL_FONT_SIZE) for word in text.split()) + 1
    lines = wrap_text(text, max(max_width, word_width), SMALL_FONT_SIZE, max_lines=3)
    width = max(measure_text_width(line, SMALL_FONT_SIZE) for line in lines) + 2
    box = QRectF(0, 0, width, len(lines) * (SMALL_FONT_SIZE + LINE_SPACING))
    box.moveCenter(QPointF(*center))
    return lines, box
