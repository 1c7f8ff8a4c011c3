"""The page on agglomerative clustering: each merge beside the dendrogram, for each linkage."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from engine.clustering.methods.hierarchical import LINKAGE_NAMES, LinkageTree
from engine.core.arrays import FloatArray
from engine.core.translation import N_, _
from engine.tutorial import merge_steps
from gui.figures.dendrogram import Dendrogram
from gui.pages.tree import DendrogramView
from gui.state.theme import NO_GROUP_COLOR, Theme, get_group_color
from gui.tutorial.figures import create_isometric_axes
from gui.tutorial.page import (
    ParameterSlider,
    TutorialPage,
    create_commentary_label,
    create_split_layout,
    create_titled_layout,
)
from gui.widgets.controls import ValueComboBox, create_button, create_hbox, create_label
from gui.widgets.figure_view import FigureView
from gui.widgets.painting import create_pen, draw_centered_text, draw_polyline

LINKAGE_DESCRIPTIONS = {
    "single": N_(
        "Two groups are as close as their nearest rows. This follows long chains, but one stray "
        "row can bridge two groups."
    ),
    "complete": N_(
        "Two groups are as close as their farthest rows. This keeps groups compact, and breaks "
        "long ones up."
    ),
    "average": N_(
        "The distance between two groups is the average over every pair of rows, one from each."
    ),
    "centroid": N_("The distance between two groups is the distance between their centres."),
    "ward": N_(
        "The distance between the centres, scaled up for larger groups. This picks the merge "
        "that adds least to k-means’ distortion. It is Partwise’s default."
    ),
}
ROW_RADIUS_PX = 10


@dataclass(frozen=True, eq=False)
class MergePlot:
    """The named rows in the colors of `dendrogram`, with the segments of the latest merge."""

    dendrogram: Dendrogram
    segments: FloatArray  # S × 2 × 2

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        tree, colors = self.dendrogram.tree, self.dendrogram.colors
        axes = create_isometric_axes(tree.points, rect)
        axes.paint(painter, rect, theme)
        pixels = axes.map_to_pixels(tree.points, rect)
        for label in np.flatnonzero(np.bincount(tree.labels) > 1):
            cluster_pixels = pixels[tree.labels == label]
            # One translucent stroke through every pair of rows fills their convex hull.
            pair_indices = np.column_stack(np.triu_indices(len(cluster_pixels), 1)).ravel()
            pen = create_pen(colors[label], 3.2 * ROW_RADIUS_PX, 0.25)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            draw_polyline(painter, cluster_pixels[pair_indices], pen)
        segment_pen = create_pen(theme.text, 2.5 if len(self.segments) == 1 else 0.8)
        for segment in self.segments:
            draw_polyline(painter, axes.map_to_pixels(segment, rect), segment_pen)
        for pixel, label, name in zip(pixels, tree.labels, self.dendrogram.leaf_names, strict=True):
            painter.setPen(create_pen(colors[label], 2))
            painter.setBrush(QColor(theme.background))
            painter.drawEllipse(QPointF(*pixel), ROW_RADIUS_PX, ROW_RADIUS_PX)
            draw_centered_text(painter, QPointF(*pixel), name, theme.text, is_bold=True)


class MergeStepsPage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        row_count = len(merge_steps.CHAIN_POINTS)
        self._row_names = tuple(ascii_uppercase[:row_count])
        self.merge_slider = slider = ParameterSlider(
            _("Merges"), np.arange(float(row_count)), 0, "{:.0f}".format
        )
        self.merge_button = create_button(
            _("Merge the closest two"), lambda: slider.set_value(slider.value + 1), "primary"
        )
        self.restart_button = create_button(_("Start again"), lambda: slider.set_value(0))
        linkage_labels = {key: _(LINKAGE_NAMES[key]).capitalize() for key in LINKAGE_DESCRIPTIONS}
        self.linkage_combo = ValueComboBox(_("Linkage"), linkage_labels)
        self.linkage_combo.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.linkage_label = create_commentary_label("muted")
        self.commentary_label = create_commentary_label()
        self.rows_view = FigureView(_("The rows and the groups"))
        self.dendrogram_view = DendrogramView(_("The tree, with its cut"))
        self.dendrogram_view.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # Tab reaches the slider
        for signal in (self.dendrogram_view.cut_dragged, self.dendrogram_view.cut_selected):
            signal.connect(lambda group_count: slider.set_value(row_count - group_count))
        slider.value_changed.connect(self._refresh)
        self.linkage_combo.value_selected.connect(self._refresh)
        introduction = _(
            "Agglomerative clustering starts with every row as a group of its own, and merges the "
            "closest two groups again and again. The tree, or dendrogram, draws each merge at the "
            "height of its distance. The linkage says how that distance is measured."
        )
        linkage_layout = create_hbox(
            create_label(_("Linkage"), "strong", word_wrap=False),
            self.linkage_combo,
            self.linkage_label,
            spacing=12,
        )
        linkage_layout.setStretch(2, 1)
        plots_layout = create_split_layout(
            create_titled_layout(self.rows_view), create_titled_layout(self.dendrogram_view)
        )
        controls_layout = create_hbox(self.merge_button, self.restart_button, slider, spacing=12)
        controls_layout.setStretch(2, 1)
        items = controls_layout, linkage_layout, plots_layout, self.commentary_label
        self.set_content(introduction, *items, stretch_index=2)
        self._refresh()

    def _refresh(self) -> None:
        linkage, merge_count = self.linkage_combo.value, int(self.merge_slider.value)
        tree = merge_steps.build_tree(merge_steps.CHAIN_POINTS, linkage, merge_count)
        colors = tuple(
            get_group_color(number) if size > 1 else NO_GROUP_COLOR
            for number, size in enumerate(np.bincount(tree.labels), 1)
        )
        dendrogram = Dendrogram(tree, (1,) * tree.n_clusters, colors, self._row_names)
        segments: FloatArray = np.empty((0, 2, 2))
        if merge_count:
            segments = merge_steps.compute_linkage_segments(tree, linkage)
        self.dendrogram_view.show_figure(dendrogram)
        self.rows_view.show_figure(MergePlot(dendrogram, segments))
        self.merge_button.setEnabled(tree.n_clusters > 1)
        self.linkage_label.setText(_(LINKAGE_DESCRIPTIONS[linkage]))
        self.commentary_label.setText(self._describe_latest_merge(tree))

    def _describe_latest_merge(self, tree: LinkageTree) -> str:
        if tree.n_clusters == len(tree.points):
            return _("Every row is a group of its own. Which two are closest?")
        first, second = sorted(
            "".join(self._row_names[row] for row in rows)
            for rows in merge_steps.find_merged_rows(tree)
        )
        template = _("{first} and {second} merged, at a distance of {height:.2f}.")
        if tree.n_clusters == 1:
            template = _(
                "The last merge was at {height:.2f}, and the tree is complete. Now drag the dashed "
                "line down to cut it into three groups, and compare the linkages."
            )
        return template.format(first=first, second=second, height=tree.height)
