"""The plot page's choice of axes, and its menu of layers."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from engine.core.translation import _
from engine.projection.scatter import Axis
from engine.summaries.part_names import create_list_labels
from gui.state.document import Document
from gui.state.projection_selection import list_numeric_columns
from gui.state.view_options import Layer
from gui.widgets.controls import ValueComboBox, create_hbox, create_label


class AxisSelector(QWidget):
    """The column of one axis and, in a plot of ratios, the part that divides it."""

    def __init__(self, document: Document, axis_index: int) -> None:
        super().__init__()
        self._document, self._axis_index = document, axis_index
        name = _("Vertical axis") if axis_index else _("Horizontal axis")
        self.column_combo = ValueComboBox(name)
        self.divisor_combo = ValueComboBox(_("{axis}: divided by").format(axis=name))
        self._division_label = create_label("÷", word_wrap=False)
        label = create_label("y" if axis_index else "x", "muted", word_wrap=False)
        self.setLayout(
            create_hbox(label, self.column_combo, self._division_label, self.divisor_combo)
        )
        for combo_box in (self.column_combo, self.divisor_combo):
            combo_box.setMinimumContentsLength(14)
            combo_box.value_selected.connect(self._apply_axis)

    def refresh(self) -> None:
        scene, table = self._document.scene, self._document.table
        self.setVisible(scene is not None and scene.axes is not None)
        if scene is None or scene.axes is None or table is None:
            return
        column, *divisors = scene.axes[self._axis_index]
        is_ratio_plot, parts = scene.kind == "ratios", scene.dataset.parts
        names = [*(parts if is_ratio_plot else ()), *list_numeric_columns(table)]
        labels = create_list_labels(parts)
        self.column_combo.set_options({name: labels.get(name, name) for name in names}, column)
        divisor_options: dict[str | None, str] = {None: _("(nothing)")}
        divisor_options.update(labels.items())
        self.divisor_combo.set_options(divisor_options, next(iter(divisors), None))
        self.divisor_combo.setEnabled(column in parts)
        for widget in (self._division_label, self.divisor_combo):
            widget.setVisible(is_ratio_plot)

    def _apply_axis(self) -> None:
        scene, view = self._document.scene, self._document.state.view
        if scene is None or scene.axes is None:
            return
        column, divisor = self.column_combo.value, self.divisor_combo.value
        axis: Axis = (column, divisor) if divisor and column in scene.dataset.parts else (column,)
        # The scene lags behind `view` until its job has finished.
        axes = list(view.axes if view.axes and view is not scene.view else scene.axes)
        axes[self._axis_index] = axis
        self._document.change_view(axes=tuple(axes))


class LayerMenu(QMenu):
    """A menu that switches each layer of the displayed plot on or off."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self._document = document
        labels: dict[Layer, str] = {
            "markers": _("Markers of the group averages"),
            "contours": _("Contours and boundaries"),
            "arrows": _("Arrows"),
            "labels": _("Labels"),
        }
        self.layer_actions = {layer: self.addAction(label) for layer, label in labels.items()}
        for layer, action in self.layer_actions.items():
            action.setCheckable(True)
            action.triggered.connect(partial(self._toggle_layer, layer))

    def refresh(self) -> None:
        view, scene = self._document.state.view, self._document.scene
        if scene is None:
            return
        scene = scene.displayed_scene
        has_overlay = view.has_overlay and scene.diagram_corner_order is not None
        has_layer = {
            "markers": scene.has_markers,
            "contours": scene.has_contours,
            "arrows": scene.has_arrows,
            "labels": scene.has_arrows or has_overlay,
        }
        for layer, action in self.layer_actions.items():
            action.setVisible(has_layer[layer])
            action.setChecked(layer not in view.hidden_layers)

    def _toggle_layer(self, layer: Layer) -> None:
        self._document.change_view(hidden_layers=self._document.state.view.hidden_layers ^ {layer})
