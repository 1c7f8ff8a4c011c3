"""A collapsible table of the fitted parameters."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.models.model import Model
from engine.summaries.parameters import tabulate_parameters
from gui.state.document import Document
from gui.widgets.controls import STRETCH, create_hbox, create_label, create_tool_button, create_vbox
from gui.widgets.table_fields import Cell, SheetField
from gui.widgets.table_view import SheetView

MAX_VISIBLE_ROWS = 16


class ParameterPanel(QFrame):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.expand_button = create_tool_button(_("Details"), _("Details"))
        self.expand_button.setCheckable(True)
        self.expand_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.expand_button.toggled.connect(self.refresh)
        self._merged_hint_label = create_label(
            _("A group that is made of several pieces has a column for each."), "muted"
        )
        self.table_view = SheetView(_("The model's parameters"))
        header_layout = create_hbox(self.expand_button, STRETCH)
        self.setLayout(create_vbox(header_layout, self._merged_hint_label, self.table_view))

    def refresh(self) -> None:
        result, is_expanded = self._document.result, self.expand_button.isChecked()
        self.expand_button.setArrowType(
            Qt.ArrowType.DownArrow if is_expanded else Qt.ArrowType.RightArrow
        )
        self.table_view.setVisible(is_expanded)
        self._merged_hint_label.hide()
        if result and is_expanded:
            model = result.model
            self._merged_hint_label.setVisible(
                len(set(model.component_groups)) < len(model.component_groups)
            )
            self._document.runner.start(
                "details",
                "",
                lambda _job: (model, tabulate_parameters(model)),
                self._show_parameters,
            )

    def _show_parameters(self, job_result: tuple[Model, list[tuple[str, FloatArray]]]) -> None:
        (model, parameter_rows), labeled_result = job_result, self._document.labeled_result
        if labeled_result is None or labeled_result.result.model is not model:
            return

        def create_component_field(component_index: int) -> SheetField:
            group_name = labeled_result.names[model.component_groups[component_index] - 1]
            return SheetField(
                group_name,
                lambda row_index: Cell(f"{parameter_rows[row_index][1][component_index]:.4g}"),
            )

        name_field = SheetField(
            _("Parameter"), lambda row_index: Cell(parameter_rows[row_index][0]), is_numeric=False
        )
        component_groups = model.component_groups[: len(parameter_rows[0][1])]
        component_indices = np.argsort(component_groups, kind="stable").tolist()
        fields = [name_field, *map(create_component_field, component_indices)]
        self.table_view.show_sheet(fields, np.arange(len(parameter_rows)))
        self.table_view.fit_height_to_rows(MAX_VISIBLE_ROWS)
