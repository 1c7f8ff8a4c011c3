"""The moving parts of the fit's animation: each component's region, and each center's trail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from engine.core.arrays import FloatArray
from gui.state.point_colors import blend_colors
from gui.state.theme import Theme
from gui.widgets.painting import create_pen, create_polygon, draw_polyline, with_opacity

# The pen width, pen opacity and fill opacity of the nested polygons, from the inside. More fill
# would hide the rows' colors where regions overlap.
_POLYGON_STYLES = ((2.0, 1.0, 0.08), (1.0, 0.7, 0.0))


@dataclass(frozen=True, eq=False)
class RegionLayer:
    regions: Sequence[tuple[int, FloatArray]]  # a group number and its nested polygons
    trails: Sequence[FloatArray] = ()  # the positions that each center has had
    opacity: float = 1.0

    def paint(
        self,
        painter: QPainter,
        map_to_pixels: Callable[[FloatArray], FloatArray],
        get_color: Callable[[int], str],
        theme: Theme,
    ) -> None:
        painter.setOpacity(self.opacity)
        for group, polygons in self.regions:
            color = get_color(group)
            shade = _compute_shade(color, theme.text)
            for polygon, (width, opacity, fill) in zip(polygons, _POLYGON_STYLES, strict=True):
                pen = create_pen(shade, width, opacity)
                pen.setJoinStyle(Qt.PenJoinStyle.BevelJoin)  # faster than round
                painter.setPen(pen)
                painter.setBrush(with_opacity(color, fill) if fill else Qt.BrushStyle.NoBrush)
                painter.drawPolygon(create_polygon(map_to_pixels(polygon)))
        for positions in self.trails:
            draw_polyline(painter, map_to_pixels(positions), create_pen(theme.text, 1, 0.8))


@cache
def _compute_shade(color: str, text_color: str) -> str:
    """Return `color` moved toward `text_color`, so that it shows on dense rows of `color`."""
    return f"#{blend_colors(np.array([[0.68, 0.32]]), (color, text_color))[0]:06x}"
