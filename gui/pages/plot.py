"""The plot tab: the simplex view, beside its controls and the likelihood view."""

from PySide6.QtWidgets import QCheckBox

from engine.core.translation import _, ngettext
from engine.summaries.levels import is_identifier
from engine.summaries.part_names import create_list_labels
from gui.figures.convergence import ConvergencePlot
from gui.pages.likelihood_view import LikelihoodView
from gui.pages.page import Page
from gui.pages.simplex_view import SimplexView
from gui.panels.corners_dialog import CornersDialog
from gui.panels.plot_options import AxisSelector, LayerMenu
from gui.state.document import Document
from gui.state.scene import Scene
from gui.state.view_options import PlotKind
from gui.widgets.adaptive_layouts import FlowLayout, StackingRow
from gui.widgets.controls import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from gui.widgets.painting import Figure
from gui.widgets.playback_bar import PlaybackBar

# The side column takes this fraction of the page's width, within these limits. Height limits the
# triangle on a wide screen, so nothing but the playback bar is above or below it.
SIDE_WIDTH_FRACTION, MIN_SIDE_WIDTH_PX, MAX_SIDE_WIDTH_PX = 0.275, 190, 320
# In a narrower page the column is below the plot, and the page scrolls.
MIN_ROW_WIDTH_PX, MIN_PLOT_HEIGHT_PX = 560, 290
MIN_CURVE_HEIGHT_PX, MAX_CURVE_HEIGHT_PX = 150, 260


class PlotPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.scene_changed, document.result_changed)
        self.simplex_view = SimplexView(document)
        self.likelihood_view = LikelihoodView(document.playback)
        self.playback_bar = PlaybackBar(document.playback)
        self.plot_type_combo = ValueComboBox(_("Kind of picture"))
        self.plot_type_combo.value_selected.connect(
            lambda kind: document.change_view(kind=kind, axes=None)
        )
        self.axis_selectors = AxisSelector(document, 0), AxisSelector(document, 1)
        self.equal_scales_checkbox = QCheckBox(_("Equal scales"))
        self.equal_scales_checkbox.clicked.connect(
            lambda is_checked: document.change_view(has_equal_scales=is_checked)
        )
        self.overlay_checkbox = QCheckBox()
        self.overlay_checkbox.clicked.connect(
            lambda is_checked: document.change_view(has_overlay=is_checked)
        )
        self.layer_menu = LayerMenu(document, self)
        self.layer_button = create_button(_("Show…"), self._open_layer_menu, "link")
        self.color_combo = ValueComboBox(_("Colour by"))
        self.color_combo.value_selected.connect(
            lambda column_name: document.change_view(color_column=column_name)
        )
        self.corners_button = create_button(_("Corners…"), self._open_corners_dialog, "link")
        self.zoom_button = create_button("", self.simplex_view.toggle_zoom, "link")
        self.replay_button = create_button(
            _("Watch it step by step"), document.start_replay, "link"
        )
        self.row_count_label = create_label(role="muted")
        self.simplex_view.plot_redrawn.connect(self._on_plot_redrawn)
        self._arrange_widgets()

    def _arrange_widgets(self) -> None:
        self.likelihood_view.setMinimumHeight(MIN_CURVE_HEIGHT_PX)
        self._likelihood_frame = create_frame(create_vbox(self.likelihood_view, margin=4), "card")
        self._likelihood_frame.setMaximumHeight(MAX_CURVE_HEIGHT_PX)
        side_layout = create_vbox(
            self.plot_type_combo,
            self.color_combo,
            self.equal_scales_checkbox,
            self.overlay_checkbox,
            create_hbox(self.corners_button, self.layer_button, STRETCH, spacing=10),
            create_hbox(self.zoom_button, STRETCH),
            self.row_count_label,
        )
        side_layout.addStretch()  # factor 0: it takes only the height that the curve leaves
        side_layout.addWidget(self._likelihood_frame, stretch=1)
        side_layout.addLayout(create_hbox(self.replay_button, STRETCH))
        self._side_frame = create_frame(side_layout)
        self.simplex_view.setMinimumHeight(MIN_PLOT_HEIGHT_PX)
        body = StackingRow(create_hbox(self.simplex_view, self._side_frame), MIN_ROW_WIDTH_PX)
        body.resized.connect(self._update_side_width)
        self.setLayout(
            create_vbox(
                FlowLayout(*self.axis_selectors, spacing=14),
                create_scroll_area(create_frame(create_vbox(body), "page")),
                self.playback_bar,
                margin=6,
                spacing=2,
            )
        )

    def get_title(self) -> str:
        scene = self.simplex_view.displayed_scene
        if scene is None or scene.is_triangle:
            return _("Triangle")
        if scene.kind == "map":
            return _("Map")
        if scene.is_discriminant:
            return _("Picture")
        if scene.is_biplot:
            return _("Biplot")
        return _("Histogram") if scene.is_strip else _("Scatter plot")

    def get_figures(self) -> dict[str, Figure]:
        labeled_result = self.document.labeled_result
        plot = self.simplex_view.build_plot(is_for_export=True)
        if labeled_result is None or plot is None:
            return {}
        steps = self.document.playback.iterates or labeled_result.result.fit.steps
        figures: dict[str, Figure] = {
            self.get_title(): plot.with_export_options(labeled_result.styles)
        }
        if not labeled_result.result.is_supervised:
            figures[_("Progress of the fit")] = ConvergencePlot.from_steps(steps)
        return figures

    def refresh(self) -> None:
        document, view = self.document, self.document.state.view
        scene, table = self.simplex_view.displayed_scene, document.table
        parts = set(scene.dataset.parts if scene else ())
        kinds = scene.available_kinds if scene else []
        kind_labels = _get_kind_labels(scene) if scene else {}
        self.plot_type_combo.set_options(
            {kind: kind_labels[kind] for kind in kinds}, scene and scene.kind
        )
        self.plot_type_combo.setVisible(len(kinds) > 1)
        self.corners_button.setVisible(scene is not None and scene.is_triangle)
        self.replay_button.setEnabled(document.can_replay)
        self._update_progress_widgets()
        for axis_selector in self.axis_selectors:
            axis_selector.refresh()
        self.layer_menu.refresh()
        self.layer_button.setVisible(scene is not None and not self.layer_menu.isEmpty())
        self.equal_scales_checkbox.setVisible(scene is not None and scene.kind == "columns")
        self.equal_scales_checkbox.setChecked(view.has_equal_scales)
        match = scene.diagram_match if scene and scene.diagram_corner_order else None
        self.overlay_checkbox.setVisible(match is not None)
        self.overlay_checkbox.setText(_(match.diagram.label) if match else "")
        self.overlay_checkbox.setChecked(view.has_overlay)

        column_names = [
            column.name
            for column in (table.columns if table else ())
            if column.numbers is not None or not is_identifier(column)
        ]
        column_names.sort(key=parts.__contains__)
        labels, template = (
            create_list_labels(scene.dataset.parts if scene else ()),
            _("Colour: {column}"),
        )
        color_options = {
            name: template.format(column=labels.get(name, name)) for name in column_names
        }
        self.color_combo.set_options({None: _("Colour: group"), **color_options}, view.color_column)
        self.color_combo.setVisible(scene is not None)

    def _update_side_width(self, body_width: int) -> None:
        width = min(max(SIDE_WIDTH_FRACTION * body_width, MIN_SIDE_WIDTH_PX), MAX_SIDE_WIDTH_PX)
        self._side_frame.setFixedWidth(
            round(width) if body_width >= MIN_ROW_WIDTH_PX else body_width
        )

    def _update_progress_widgets(self) -> None:
        """Hide the curve and its controls for known classes, which take no iterations."""
        has_steps = not (self.document.result and self.document.result.is_supervised)
        self._likelihood_frame.setVisible(has_steps)
        self.playback_bar.setVisible(has_steps)
        self.replay_button.setVisible(has_steps)

    def _on_plot_redrawn(self) -> None:
        scene, plot = self.simplex_view.displayed_scene, self.simplex_view.plot
        is_bounded = scene is not None and (scene.is_triangle or scene.is_strip)
        self.zoom_button.setText(
            _("Show all") if self.simplex_view.is_zoomed else _("Zoom to the rows")
        )
        self.zoom_button.setVisible(is_bounded or self.simplex_view.is_zoomed)
        plotted_row_count = len(plot.point_cloud.points) if plot else 0
        is_subsampled = scene is not None and plotted_row_count < len(scene.draw_order)
        unplotted_count = scene.unplotted_row_count if scene else 0
        text = ""
        if is_subsampled:
            text = _("Showing {rows:,} rows").format(rows=plotted_row_count)
        elif unplotted_count:
            template = ngettext(
                "{rows:,} row not shown", "{rows:,} rows not shown", unplotted_count
            )
            text = template.format(rows=unplotted_count)
        self.row_count_label.setText(text)
        self.row_count_label.setVisible(bool(text))

    def _open_layer_menu(self) -> None:
        self.layer_menu.popup(self.layer_button.mapToGlobal(self.layer_button.rect().bottomLeft()))

    def _open_corners_dialog(self) -> None:
        CornersDialog(self.document, self).show()


def _get_kind_labels(scene: Scene) -> dict[PlotKind, str]:
    has_many_parts, biplot_label = len(scene.dataset.parts) > 2, _("Log-ratio biplot")
    if scene.dataset.is_measurements:
        biplot_label = _("Main directions") if has_many_parts else _("Scatter plot")
    return {
        "groups": _("Best separation"),
        "triangle": _("Triangle") if has_many_parts else _("Histogram"),
        "biplot": biplot_label,
        "ratios": _("Two ratios"),
        "columns": _("Two columns"),
        "map": _("Map"),
    }
