"""The Groups tab: an overview of all groups, and the profile of the selected group."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem

from engine.core.arrays import IntArray
from engine.core.translation import _, ngettext
from engine.summaries.amounts import format_amounts_heading, has_amounts, has_concentrations
from engine.summaries.fold_changes import has_many_parts
from gui.figures.fold_changes import FoldChangeChart
from gui.figures.heatmap import HeatMap
from gui.figures.pie import PieChart
from gui.figures.profile import MAX_BARS, ProfileChart
from gui.pages.group_overview import GroupOverview
from gui.pages.page import Page
from gui.pages.parameter_table import ParameterPanel
from gui.state.document import Document
from gui.state.group_details import GroupDetails
from gui.state.labeled_result import LabeledResult
from gui.widgets.adaptive_layouts import FlowLayout, StackingRow
from gui.widgets.controls import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_marker_icon,
    create_scroll_area,
    create_vbox,
    format_tooltip,
    with_accessible_name,
)
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.painting import Figure
from gui.widgets.row_description import describe_row, format_row_name

# Minimum height of the bar chart that is scrolled into view when a group is selected.
MIN_VISIBLE_BARS_PX = 120
MIN_PROFILE_ROW_WIDTH_PX = 600


class ExampleRowsPanel(QFrame):
    """A short list of row names. Activating an item selects that row in the document."""

    def __init__(self, document: Document, title: str) -> None:
        super().__init__()
        self._document, self._row_indices = document, np.empty(0, np.intp)
        self.row_list = with_accessible_name(QListWidget(), title)
        self.row_list.setFrameShape(QFrame.Shape.NoFrame)
        self.row_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.row_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.row_list.setStyleSheet("QListWidget { color: palette(link); }")
        self.row_list.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.row_list.itemClicked.connect(self._select_row)
        self.row_list.itemActivated.connect(self._select_row)
        self._placeholder_label = create_label(_("None"), "muted")
        self.setLayout(
            create_vbox(
                create_label(title, "strong"),
                self.row_list,
                self._placeholder_label,
                STRETCH,
                spacing=2,
            )
        )
        document.selection_changed.connect(self._sync_selection)

    def show_rows(self, labeled_result: LabeledResult, row_indices: IntArray) -> None:
        self._row_indices, table = row_indices, labeled_result.result.table
        self.row_list.clear()
        for row_index in row_indices.tolist():
            item = QListWidgetItem(
                format_row_name(table, row_index, is_compact=True), self.row_list
            )
            item.setToolTip(format_tooltip(describe_row(table, labeled_result, row_index)))
        self.row_list.setFixedHeight(len(row_indices) * max(self.row_list.sizeHintForRow(0), 0) + 2)
        self.row_list.setVisible(len(row_indices) > 0)
        self._placeholder_label.setVisible(len(row_indices) == 0)
        self._sync_selection()

    def _select_row(self, item: QListWidgetItem) -> None:
        self._document.select_rows(self._row_indices[[self.row_list.row(item)]])

    def _sync_selection(self) -> None:
        for index, row_index in enumerate(self._row_indices):
            self.row_list.item(index).setSelected(
                np.array_equal(self._document.selection, [row_index])
            )


class GroupsPage(Page):
    plot_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.labeled_result_changed)
        self.group_number = 1
        document.document_opened.connect(self._reset_group)
        self._details: GroupDetails | None = None
        self._shows_folds: bool | None = None  # the user's choice of chart, if any
        self.units_combo = ValueComboBox(_("Means as"))
        self.units_combo.setSizeAdjustPolicy(self.units_combo.SizeAdjustPolicy.AdjustToContents)
        self.units_combo.value_selected.connect(self._select_units)
        self.overview = GroupOverview()
        self.overview.kind_combo.value_selected.connect(self._invalidate)
        self.overview.ratio_plot_requested.connect(self._plot_ratios)
        charts = {False: _("Against the average"), True: _("Fold change")}
        self.chart_combo = ValueComboBox(_("Kind of chart"), charts)
        self.chart_combo.setSizeAdjustPolicy(self.chart_combo.SizeAdjustPolicy.AdjustToContents)
        self.chart_combo.value_selected.connect(self._select_chart)
        self.heat_map_view = self.overview.heat_map_view
        self.heat_map_view.group_selected.connect(self._select_group)
        self.group_combo = ValueComboBox(_("Group"))
        self.group_combo.setSizeAdjustPolicy(self.group_combo.SizeAdjustPolicy.AdjustToContents)
        self.group_combo.setMaximumWidth(380)
        self.group_combo.value_selected.connect(self._select_group)
        self.size_label = create_label(role="muted", word_wrap=False)
        self.description_label = create_label()
        self.select_button = create_button(_("Select its rows"), self._select_group_rows, "link")
        self.bar_view = AutoHeightView(_("The group against the average"))
        self.pie_view = AutoHeightView(_("Pie"))
        self.typical_rows_panel = ExampleRowsPanel(document, _("Most typical rows"))
        self.borderline_rows_panel = ExampleRowsPanel(document, _("Borderline rows"))
        self.parameter_panel = ParameterPanel(document)

        header_layout = FlowLayout(
            self.group_combo, self.size_label, self.select_button, spacing=10
        )
        examples_layout = create_hbox()
        examples_layout.addWidget(self.typical_rows_panel, 1)
        examples_layout.addWidget(self.borderline_rows_panel, 1)
        side_layout = create_vbox(self.pie_view, examples_layout, STRETCH, spacing=12)
        chart_layout = create_vbox(create_hbox(self.chart_combo, STRETCH), self.bar_view, STRETCH)
        profile_layout = create_hbox(chart_layout, side_layout, spacing=24)
        profile_layout.setStretch(0, 4)
        profile_layout.setStretch(1, 3)
        content_layout = create_vbox(
            create_hbox(self.overview.kind_combo, self.units_combo, STRETCH),
            self.overview,
            header_layout,
            self.description_label,
            StackingRow(profile_layout, MIN_PROFILE_ROW_WIDTH_PX),
            self.parameter_panel,
            STRETCH,
            margin=10,
        )
        self._scroll_area = create_scroll_area(create_frame(content_layout, "page"))
        self._placeholder_label = create_label(_("No groups yet."), "muted")
        self._placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(create_vbox(self._scroll_area, self._placeholder_label))

    def get_title(self) -> str:
        return _("Groups")

    def get_figures(self) -> dict[str, Figure]:
        if (labeled_result := self.document.labeled_result) is None:
            return {}
        group_name = labeled_result.names[self.group_number - 1]
        figures = {
            _("Stacked bars"): self.overview.bar_view.figure,
            _("Heat map of the groups"): HeatMap(self._convert_units(labeled_result)),
            _("{group}: bars").format(group=group_name): self.bar_view.figure,
            _("{group}: pie").format(group=group_name): self.pie_view.figure,
        }
        return {title: figure for title, figure in figures.items() if figure}

    def refresh(self) -> None:
        labeled_result = self.document.labeled_result
        self._scroll_area.setVisible(labeled_result is not None)
        self._placeholder_label.setVisible(labeled_result is None)
        if labeled_result:
            if self.group_number > len(labeled_result.styles):
                self.group_number = 1
            options = {style.number: style.name for style in labeled_result.styles}
            self.group_combo.set_options(options)
            for index, style in enumerate(labeled_result.styles):
                self.group_combo.setItemIcon(index, create_marker_icon(style))
            self._refresh_choices(labeled_result)
            self._show_group(labeled_result)
            self.parameter_panel.refresh()

    def _refresh_choices(self, labeled_result: LabeledResult) -> None:
        grouping, shows_amounts = (
            labeled_result.result.grouping,
            self.document.state.view.shows_amounts,
        )
        is_offered = has_amounts(grouping)
        uses_amounts = is_offered and (
            has_concentrations(grouping) if shows_amounts is None else shows_amounts
        )
        options = {False: _("Mean share"), True: format_amounts_heading(grouping)}
        self.units_combo.set_options(options, uses_amounts)
        self.units_combo.setVisible(is_offered)
        has_choices = has_many_parts(grouping)
        self.overview.kind_combo.setVisible(has_choices)
        self.chart_combo.setVisible(has_choices)
        if not has_choices:
            self.overview.kind_combo.set_value("heat map")
        is_fold_default = len(grouping.parts) > MAX_BARS
        self.chart_combo.set_value(
            is_fold_default if self._shows_folds is None else self._shows_folds
        )
        details = self._details
        if details and (
            details.result is not labeled_result.result or bool(details.amounts) != uses_amounts
        ):
            self._details = None
        if self._details is None and (uses_amounts or has_choices):
            self.document.runner.start(
                "amounts",
                "",
                lambda _job: GroupDetails.from_result(labeled_result, uses_amounts),
                self._set_details,
            )

    def _set_details(self, details: GroupDetails) -> None:
        self._details = details
        self._invalidate()

    def _select_units(self, shows_amounts: bool) -> None:
        self.document.change_view(shows_amounts=shows_amounts)
        self._invalidate()

    def _select_chart(self, shows_folds: bool) -> None:
        self._shows_folds = shows_folds
        self._invalidate()

    def _plot_ratios(self) -> None:
        self.document.change_view(kind="ratios", axes=None)
        self.plot_requested.emit()

    def _convert_units(self, labeled_result: LabeledResult) -> LabeledResult:
        """Return `labeled_result` in the selected units, once its conversion has finished."""
        details = self._details
        if details and details.amounts and details.result is labeled_result.result:
            return replace(details.amounts, labels=labeled_result.labels)
        return labeled_result

    def _create_chart(self, displayed_result: LabeledResult) -> ProfileChart | FoldChangeChart:
        index, fold_changes = self.group_number - 1, self._details and self._details.fold_changes
        if self.chart_combo.value and fold_changes and fold_changes[index]:
            color = displayed_result.styles[index].color
            return FoldChangeChart(displayed_result.result.grouping, fold_changes[index], color)
        return ProfileChart(displayed_result, self.group_number)

    def _show_group(self, labeled_result: LabeledResult) -> None:
        displayed_result = self._convert_units(labeled_result)
        description = displayed_result.profiles[self.group_number - 1].description
        profile = labeled_result.profiles[self.group_number - 1]
        ratios = self._details.ratios if self._details else []
        self.overview.show_groups(
            labeled_result, HeatMap(displayed_result, self.group_number), ratios
        )
        self.group_combo.set_value(self.group_number)
        size_template = ngettext(
            "{rows:,} row of {all:,}", "{rows:,} rows of {all:,}", profile.row_count
        )
        grouping = labeled_result.result.grouping
        size_texts = [size_template.format(rows=profile.row_count, all=len(grouping.valid_rows))]
        if grouping.is_weighted:
            size_texts.append(_("{share} weighted").format(share=f"{profile.share_of_rows:.1%}"))
        self.size_label.setText(" · ".join(size_texts))
        self.select_button.setEnabled(profile.row_count > 0)
        self.description_label.setText(description)
        self.description_label.setVisible(len(labeled_result.profiles) > 1)
        self.bar_view.show_figure(self._create_chart(displayed_result))
        self.bar_view.setAccessibleDescription(description)
        # Beside concentrations, a share of the parts' sum would read as one of the sample.
        is_concentration = self.units_combo.value and has_concentrations(grouping)
        has_pie = profile.row_count and not grouping.is_measurements and not is_concentration
        self.pie_view.show_figure(
            PieChart.from_group(labeled_result, self.group_number) if has_pie else None
        )
        self.typical_rows_panel.show_rows(labeled_result, profile.typical_rows)
        self.borderline_rows_panel.show_rows(labeled_result, profile.borderline_rows)

    def _select_group(self, group_number: int) -> None:
        if labeled_result := self.document.labeled_result:
            self.group_number = group_number
            self._show_group(labeled_result)
            content = self._scroll_area.widget()
            assert content is not None
            bars_top = self.bar_view.mapTo(content, QPoint()).y()
            self._scroll_area.ensureVisible(0, bars_top + MIN_VISIBLE_BARS_PX, 0, 0)

    def _reset_group(self) -> None:
        self.group_number, self._shows_folds = 1, None
        self._invalidate()

    def _select_group_rows(self) -> None:
        if result := self.document.result:
            self.document.select_rows(np.flatnonzero(result.grouping.groups == self.group_number))
