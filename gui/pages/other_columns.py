"""The "Other columns" tab: how the groups differ in the columns that were not fitted."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal

from engine.core.translation import _, join_sentences
from engine.summaries.banner import BannerSection
from engine.summaries.levels import is_identifier
from gui.figures.crosstab import create_crosstab_chart
from gui.pages.banner_view import BannerView
from gui.pages.page import Page
from gui.pages.profiled_columns_dialog import ProfiledColumnsDialog
from gui.state.document import Document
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
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.painting import Figure
from gui.widgets.two_line_list import TwoLineList

LIST_WIDTH_PX, MIN_BANNER_HEIGHT_PX = 148, 220


class OtherColumnsPage(Page):
    plot_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document, document.labeled_result_changed, document.column_profile_changed)
        self._selected_column: str | None = None  # None for the whole banner
        self.column_list = TwoLineList(_("Other columns, the strongest difference first"))
        self.column_list.setFixedWidth(LIST_WIDTH_PX)
        self.column_list.currentRowChanged.connect(self._select_column)
        self.heading_label = create_label(role="heading")
        self.verdict_label = create_label(role="muted")
        self.color_button = create_button(
            _("Colour the plot by it"), self._color_plot_by_column, "link"
        )
        self.chart_view = AutoHeightView(_("Chart by group"))
        figures = {"values": _("Percentages"), "indices": _("Indices"), "counts": _("Row counts")}
        self.figure_combo = ValueComboBox(_("Figures to show"), figures)
        self.figure_combo.setSizeAdjustPolicy(self.figure_combo.SizeAdjustPolicy.AdjustToContents)
        self.figure_combo.value_selected.connect(lambda _figure: self._show_selection())
        self.table_view = BannerView()
        self.notes_label = create_label(role="muted")
        header_layout = create_hbox(
            create_vbox(self.heading_label, self.verdict_label, spacing=0), self.figure_combo
        )
        header_layout.setStretch(0, 1)
        content_layout = create_vbox(
            header_layout,
            self.chart_view,
            self.table_view,
            self.notes_label,
            STRETCH,
            margin=10,
            spacing=10,
        )
        content_layout.setStretchFactor(self.table_view, 1000)
        scroll_area = create_scroll_area(create_frame(content_layout, "page"))
        self._content_frame = create_frame(create_hbox(self.column_list, scroll_area, spacing=0))
        self.placeholder_label = create_label(role="muted")
        self.placeholder_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.choose_button = create_button(_("Choose the columns…"), self._choose_columns, "link")
        footer_layout = create_hbox(self.choose_button, STRETCH, self.color_button, margin=6)
        layout = create_vbox(self._content_frame, self.placeholder_label, footer_layout, spacing=0)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def get_title(self) -> str:
        return _("Other columns")

    def is_applicable(self) -> bool:
        if (table := self.document.table) is None:
            return False
        parts = set(self.document.state.preparation.selected_parts)
        columns = (column for column in table.columns if column.name not in parts)
        return any(column.numbers is not None or not is_identifier(column) for column in columns)

    def get_figures(self) -> dict[str, Figure]:
        figure = self._get_selected_section() and self.chart_view.figure
        return {self.heading_label.text(): figure} if figure else {}

    def refresh(self) -> None:
        column_profile = self.document.column_profile
        self.choose_button.setEnabled(column_profile is not None)
        self.color_button.setVisible(self._get_selected_section() is not None)
        if self.document.result is None:
            self._set_placeholder(_("No groups yet."))
        elif column_profile is None:
            self._set_placeholder(_("Comparing the groups…"))
        elif not (sections := self._get_sections()):
            self._set_placeholder(
                _("No column is compared. Those that could identify someone are left out.")
            )
        else:
            self._set_placeholder("")
            entries = [(each.comparison.column, each.comparison.verdict) for each in sections]
            section = self._get_selected_section()
            with QSignalBlocker(self.column_list):
                self.column_list.set_entries([(_("All columns"), _("Banner table")), *entries])
                self.column_list.setCurrentRow(sections.index(section) + 1 if section else 0)
            self._show_selection()

    def _get_sections(self) -> tuple[BannerSection, ...]:
        column_profile = self.document.column_profile
        return column_profile.banner.sections if column_profile else ()

    def _get_selected_section(self) -> BannerSection | None:
        sections, name = self._get_sections(), self._selected_column
        return next((section for section in sections if section.comparison.column == name), None)

    def _choose_columns(self) -> None:
        if column_profile := self.document.column_profile:
            dialog = ProfiledColumnsDialog(
                column_profile.exclusions, column_profile.selected_names, self
            )
            dialog.columns_selected.connect(self.document.set_profiled_columns)
            dialog.open()

    def _set_placeholder(self, message: str) -> None:
        self.placeholder_label.setText(message)
        self.placeholder_label.setVisible(bool(message))
        self._content_frame.setVisible(not message)

    def _select_column(self, index: int) -> None:
        self._selected_column = self._get_sections()[index - 1].comparison.column if index else None
        self._show_selection()

    def _show_selection(self) -> None:
        labeled_result, column_profile = self.document.labeled_result, self.document.column_profile
        assert labeled_result is not None and column_profile is not None
        banner, section = column_profile.banner, self._get_selected_section()
        for widget in (self.verdict_label, self.chart_view, self.color_button):
            widget.setVisible(section is not None)
        self.table_view.show_sections(
            banner,
            [section] if section else banner.sections,
            labeled_result.styles,
            self.figure_combo.value,
            has_headings=section is None,
        )
        color_note = _("Red is significantly above the other groups, and blue below.")
        self.notes_label.setText(join_sentences([color_note, *banner.notes]))
        if section:
            comparison = section.comparison
            self.heading_label.setText(_("{column} by group").format(column=comparison.column))
            self.verdict_label.setText(comparison.format_summary())
            self.chart_view.show_figure(create_crosstab_chart(labeled_result, comparison))
            self.table_view.fit_height_to_rows(self.table_view.sheet_model.rowCount())
        else:  # the table scrolls by itself, so that the groups' names stay in view
            self.heading_label.setText(_("Who is in each group"))
            self.table_view.setMinimumHeight(MIN_BANNER_HEIGHT_PX)
            self.table_view.setMaximumHeight(self.maximumHeight())

    def _color_plot_by_column(self) -> None:
        self.document.change_view(color_column=self._selected_column)
        self.plot_requested.emit()
