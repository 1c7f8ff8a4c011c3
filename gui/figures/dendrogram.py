"""A truncated dendrogram, with the cut that defines the groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.clustering.methods.hierarchical import LinkageTree
from engine.core.arrays import FloatArray
from engine.core.translation import _, ngettext
from gui.figures.axes import Axes, from_pixel, to_pixels
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_LEFT,
    SMALL_FONT_SIZE,
    create_pen,
    draw_centered_text,
    draw_marker,
    draw_polyline,
    draw_text,
)

# Each deeper subtree is collapsed into one leaf, labeled with its row count.
MAX_BRANCHES = 40


@dataclass(frozen=True, eq=False)
class Dendrogram:
    tree: LinkageTree
    groups: tuple[int, ...]  # the group number of each component
    colors: tuple[str, ...]  # the color of each component
    leaf_names: tuple[str, ...] = ()  # in place of row counts, for at most MAX_BRANCHES leaves

    @cached_property
    def merge_heights(self) -> FloatArray:
        """The heights of the drawn merges, root first, with centroid linkage inversions removed."""
        return np.maximum.accumulate(self.tree.merges[:, 2])[:-MAX_BRANCHES:-1]

    @cached_property
    def axes(self) -> Axes:
        top = float(self.merge_heights[0]) or 1.0
        left = -0.32 * len(self.leaf_names) - 0.7  # with names, room for the label of the cut
        viewport = left, -0.09 * top, len(self.merge_heights) + 0.7, 1.12 * top
        label = "" if self.leaf_names else _("Branches, with their numbers of rows")
        # No ticks, but their margin, for the leaves' labels.
        return Axes(viewport, label, _("Merge height"), x_locator=lambda *_arguments: [])

    def count_groups_at(self, pixel: QPointF, rect: QRectF) -> int:
        """Return the number of groups that a horizontal cut through `pixel` produces."""
        height = from_pixel(pixel, self.axes.viewport, self.axes.compute_plot_area(rect))[1]
        return int((self.merge_heights > height).sum()) + 1

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        self.axes.paint(painter, rect, theme)
        leaf_count, merges = len(self.tree.points), self.tree.merges
        root, terminal_nodes = 2 * leaf_count - 2, list[int]()
        area, viewport = self.axes.compute_plot_area(rect), self.axes.viewport

        def to_pixel(x: float, height: float) -> QPointF:
            return QPointF(*to_pixels(np.array([[x, height]]), viewport, area)[0])

        def draw_subtree(node: int) -> tuple[float, float, int]:
            """Draw the subtree of `node` and return its x position, height and component."""
            rank = root - node
            if rank >= len(self.merge_heights):
                row_count = int(merges[node - leaf_count, 3]) if node >= leaf_count else 1
                while node >= leaf_count:
                    node = int(merges[node - leaf_count, 0])
                component = int(self.tree.labels[node])
                leaf_position = to_pixel(len(terminal_nodes), 0)
                terminal_nodes.append(node)
                draw_marker(
                    painter, leaf_position, self.groups[component], self.colors[component], 3.5
                )
                draw_centered_text(
                    painter,
                    leaf_position + QPointF(0, 20),
                    self.leaf_names[node] if self.leaf_names else f"{row_count:,}",
                    theme.text if self.leaf_names else theme.muted_text,
                    SMALL_FONT_SIZE + (1 if self.leaf_names else -1),
                    angle_degrees=0 if self.leaf_names else -90,
                )
                return len(terminal_nodes) - 1, 0, component
            children = merges[node - leaf_count, :2].astype(int)
            (x1, y1, component), (x2, y2, _right_component) = map(draw_subtree, children)
            height, is_below_cut = self.merge_heights[rank], rank >= self.tree.n_clusters - 1
            vertices = np.array([[x1, y1], [x1, height], [x2, height], [x2, y2]])
            color, width = (self.colors[component], 2) if is_below_cut else (theme.muted_text, 1.2)
            draw_polyline(painter, to_pixels(vertices, viewport, area), create_pen(color, width))
            return (x1 + x2) / 2, height, component

        draw_subtree(root)
        bounds = np.concatenate([[1.14 * self.merge_heights[0]], self.merge_heights, [0]])
        cut = min(self.tree.n_clusters, len(bounds) - 1)
        y = to_pixel(0, bounds[cut - 1 : cut + 1].mean()).y()
        cut_line = np.array([[area.left(), y], [area.right(), y]])
        draw_polyline(painter, cut_line, create_pen(theme.accent, 2, is_dashed=True))
        group_count = self.tree.n_clusters
        label = ngettext("{count} group", "{count} groups", group_count).format(count=group_count)
        label_rect = QRectF(area.left() + 4, y - 20, 200, 18)
        draw_text(painter, label_rect, label, theme.accent, ALIGN_LEFT, is_bold=True)
