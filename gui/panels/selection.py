"""The Selection panel: one row's shares and group probabilities, or the selected row count."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QSizePolicy

from engine.core.translation import _, truncate_list
from engine.models.grouping import EXCLUDED
from engine.models.model import NO_GROUP
from engine.preprocessing.row_screening import get_included_mask
from engine.summaries.part_names import shorten_name, strip_common_prefix
from engine.summaries.profiles import format_quantity
from engine.summaries.row_listing import get_exclusion_reason
from gui.figures.pie import PieChart
from gui.figures.probability_chart import ProbabilityChart
from gui.state.document import Document
from gui.state.preparation import get_deselected_mask
from gui.widgets.controls import STRETCH, create_button, create_hbox, create_label, create_vbox
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.row_description import describe_row, format_row_name

# Leaves the rest of the side panel's height for the group cards.
MAX_DISPLAYED_PARTS = 5


class SelectionPanel(QFrame):
    rows_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setAccessibleName(_("Selection"))
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._document = document
        self.name_label = create_label(role="strong")
        self.description_label = create_label(role="muted")
        self.show_rows_button = create_button("", self.rows_requested.emit, "link")
        self.clear_button = create_button(_("Clear"), self._clear_selection, "link")
        self.exclude_button = create_button(_("Exclude"), document.exclude_selected_rows, "link")
        self.include_button = create_button(
            _("Include again"), lambda: document.exclude_selected_rows(False), "link"
        )
        self.pie_view = AutoHeightView(_("This row's shares"))
        self.probabilities_view = AutoHeightView(_("This row's chance of being in each group"))
        header_layout = create_hbox(self.name_label, self.clear_button, spacing=8)
        buttons = self.show_rows_button, self.exclude_button, self.include_button
        header_layout.setStretchFactor(self.name_label, 1)
        items = header_layout, self.description_label, self.pie_view, self.probabilities_view
        self.setLayout(create_vbox(*items, create_hbox(*buttons, STRETCH, spacing=12), margin=10))
        document.selection_changed.connect(self.refresh)
        document.labeled_result_changed.connect(self.refresh)
        self.refresh()

    def _clear_selection(self) -> None:
        self._document.select_rows(np.empty(0, np.intp))

    def refresh(self) -> None:
        table, selection = self._document.table, self._document.selection
        description, pie_chart, probability_chart = "", None, None
        if table and len(selection) == 1:
            self.name_label.setText(format_row_name(table, selection[0]))
            self.show_rows_button.setText(_("Show it"))
            description, pie_chart, probability_chart = self._build_row_details(int(selection[0]))
            self.setAccessibleDescription(
                describe_row(table, self._document.labeled_result, selection[0])
            )
        else:
            self.name_label.setText(_("{count:,} rows selected").format(count=len(selection)))
            self.show_rows_button.setText(_("Show them"))
            self.setAccessibleDescription("")
        if table and len(selection):
            self.exclude_button.setVisible(bool(get_included_mask(table)[selection].any()))
            self.include_button.setVisible(bool(get_deselected_mask(table)[selection].any()))
        self.description_label.setText(description)
        self.description_label.setVisible(bool(description))
        self.pie_view.show_figure(pie_chart)
        self.probabilities_view.show_figure(probability_chart)
        # Showing a widget that has no parent yet would open a top-level window.
        if self.parent() or not len(selection):
            self.setVisible(len(selection) > 0)

    def _build_row_details(
        self, row_index: int
    ) -> tuple[str, PieChart | None, ProbabilityChart | None]:
        if (labeled_result := self._document.labeled_result) is None:
            return "", None, None
        grouping = labeled_result.result.grouping
        if grouping.groups[row_index] == EXCLUDED:
            return get_exclusion_reason(grouping, row_index), None, None
        valid_row_index = grouping.valid_rows.searchsorted(row_index)
        values = grouping.values[valid_row_index]
        lines = []
        pie_chart = None
        probability_chart = None
        if grouping.is_measurements:
            pairs = zip(strip_common_prefix(grouping.parts).values(), values, strict=True)
            texts = (f"{shorten_name(part)}: {format_quantity(x, True)}" for part, x in pairs)
            lines = truncate_list(texts, MAX_DISPLAYED_PARTS)
        else:
            pie_chart = PieChart.from_values(grouping, values, MAX_DISPLAYED_PARTS)
            lines += [_("Its blank parts are not in the pie.")] * bool(np.isnan(values).any())
        if grouping.groups[row_index] == NO_GROUP:
            lines.append(_("This row fits no group."))
        else:
            probability_chart = ProbabilityChart.from_probabilities(
                labeled_result.styles, grouping.assignment.probabilities[valid_row_index]
            )
        return "\n".join(lines), pie_chart, probability_chart
