"""The main window's content while a table is open: side panels, tab pages and group cards."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QPushButton, QSizePolicy, QSplitter, QTabWidget, QWidget

from engine.core.translation import _
from gui.application.menus import MenuController
from gui.pages.comparison import ComparisonPage
from gui.pages.group_count import GroupCountPage
from gui.pages.groups import GroupsPage
from gui.pages.other_columns import OtherColumnsPage
from gui.pages.page import Page
from gui.pages.plot import PlotPage
from gui.pages.rows import RowsPage
from gui.pages.stability import StabilityPage
from gui.pages.tree import TreePage
from gui.panels.data import DataPanel
from gui.panels.group_cards import GroupCardsPanel
from gui.panels.question import QuestionPanel
from gui.panels.selection import SelectionPanel
from gui.panels.settings import SettingsPanel
from gui.state.document import Document
from gui.widgets.controls import (
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    escape_mnemonics,
    with_accessible_name,
)
from gui.widgets.drag_drop import FileDropFilter
from gui.widgets.painting import Figure

PAGE_CLASSES = (
    PlotPage,
    GroupsPage,
    OtherColumnsPage,
    GroupCountPage,
    StabilityPage,
    RowsPage,
    TreePage,
    ComparisonPage,
)


class WorkspaceView(QSplitter):
    """A view that is incomplete until `build_steps` is exhausted. Each step adds some widgets."""

    def __init__(
        self,
        document: Document,
        menu_controller: MenuController,
        assign_file: Callable[[Path], None],
    ) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False, handleWidth=6)
        self._document = document
        self.build_steps = self._iter_build_steps(menu_controller, assign_file)

    def _iter_build_steps(
        self, menu_controller: MenuController, assign_file: Callable[[Path], None]
    ) -> Iterator[QWidget]:
        """Yield each widget once it is built. A widget is styled when it joins the window."""
        document = self._document
        self.settings_panel = SettingsPanel(document)
        yield self.settings_panel
        self.data_panel = DataPanel(document, self.settings_panel)
        yield self.data_panel
        self.addWidget(data_area := create_scroll_area(self.data_panel))
        yield data_area
        yield self._add_center_column()
        self.pages: list[Page] = []
        for page_class in PAGE_CLASSES:
            self.pages.append(page := page_class(document))
            self.tab_widget.addTab(page, "")
            if isinstance(page, GroupsPage | OtherColumnsPage):
                page.plot_requested.connect(self.show_plot_page)
            yield page
        yield self._add_groups_column(menu_controller, assign_file)
        for index, width in enumerate((236, 420, 236)):
            self.widget(index).setMinimumWidth(width)  # type: ignore[union-attr]
        self.setStretchFactor(1, 1)
        self.setSizes([262, 796, 278])
        self._connect_signals(menu_controller)
        self._update_widgets()

    def _add_center_column(self) -> QWidget:
        self.question_panel = QuestionPanel(self._document)
        self._question_area = create_scroll_area(self.question_panel)
        self.headline_label = create_label(role="headline")
        self.tab_widget = with_accessible_name(QTabWidget(), _("Views"))
        with_accessible_name(self.tab_widget.tabBar(), _("Views"))
        center_layout = create_vbox(
            create_hbox(self.headline_label, margin=2),
            self._question_area,
            self.tab_widget,
            spacing=2,
        )
        center_layout.setContentsMargins(0, 4, 0, 0)
        self.addWidget(column := create_frame(center_layout))
        return column

    def _add_groups_column(
        self, menu_controller: MenuController, assign_file: Callable[[Path], None]
    ) -> QWidget:
        self.cards_panel = GroupCardsPanel(self._document)
        self.selection_panel = SelectionPanel(self._document)
        self.export_all_button = create_button(
            _("Save and export all…"), menu_controller.actions["all"].trigger, "primary"
        )
        self.export_all_button.setToolTip(
            _("The analysis, an Excel workbook and a report, under one name.")
        )
        # Less horizontal padding, so that the text fits the minimum panel width.
        self.export_all_button.setStyleSheet("padding: 5px 2px")
        export_button = QPushButton(_("Export"))
        export_button.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        export_button.setMenu(menu_controller.export_menu)
        assign_text = _("Sort a new file into these groups…")
        self.assign_button = create_button(
            assign_text, menu_controller.actions["assign"].trigger, "target"
        )
        self.assign_button.setToolTip(_("Click to choose a file, or drop one here."))
        FileDropFilter(self.assign_button, assign_file)
        self._export_frame = create_frame(
            create_vbox(self.assign_button, create_hbox(self.export_all_button, export_button))
        )
        groups_items = self.selection_panel, create_label(_("Groups"), "heading"), self.cards_panel
        groups_layout = create_vbox(*groups_items, spacing=8)
        groups_layout.setStretchFactor(self.cards_panel, 1)
        self._groups_area = create_scroll_area(create_frame(groups_layout))
        right_layout = create_vbox(self._groups_area, self._export_frame, spacing=8)
        right_layout.setContentsMargins(4, 10, 10, 0)
        self.addWidget(column := create_frame(right_layout))
        return column

    def _connect_signals(self, menu_controller: MenuController) -> None:
        document = self._document
        self.selection_panel.rows_requested.connect(self.show_selected_rows)
        self.data_panel.suggestion_list.rows_requested.connect(self.show_selected_rows)
        for panel in (self.data_panel, self.question_panel):
            panel.prepare_requested.connect(menu_controller.actions["prepare"].trigger)
        document.selection_changed.connect(self._scroll_to_selection_panel)
        for signal in (
            document.labeled_result_changed,
            document.scene_changed,
            document.runner.jobs_changed,
            document.history_changed,
        ):
            signal.connect(self._update_widgets)
        self.tab_widget.currentChanged.connect(self._update_layouts)
        document.document_opened.connect(self.show_plot_page)
        StandardKey = QKeySequence.StandardKey
        for shortcut, direction in ((StandardKey.NextChild, 1), (StandardKey.PreviousChild, -1)):
            QShortcut(shortcut, self).activated.connect(partial(self._cycle_tab, direction))

    @property
    def current_page(self) -> Page:
        return self.pages[self.tab_widget.currentIndex()]

    @property
    def plot_page(self) -> PlotPage:
        return next(page for page in self.pages if isinstance(page, PlotPage))

    def get_figures(self) -> dict[str, Figure]:
        """Return the current page's figures or, if it has none, the plot page's."""
        return self.current_page.get_figures() or self.plot_page.get_figures()

    def focus_content(self) -> None:
        """Focus the first choice of the question, if there is one, or else the plot."""
        next(iter(self.question_panel.choice_buttons), self.plot_page.simplex_view).setFocus()

    def show_plot_page(self) -> None:
        self.tab_widget.setCurrentIndex(0)

    def show_selected_rows(self) -> None:
        page = next(page for page in self.pages if isinstance(page, RowsPage))
        self.tab_widget.setCurrentWidget(page)
        page.show_selected_rows()

    def _scroll_to_selection_panel(self) -> None:
        if len(self._document.selection):
            self._groups_area.verticalScrollBar().setValue(0)

    def _update_layouts(self) -> None:
        """Lay out the new page now. Otherwise it is painted both before and after that."""
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def _cycle_tab(self, direction: int) -> None:
        tabs = self.tab_widget
        pages = [page for index, page in enumerate(self.pages) if tabs.isTabVisible(index)]
        tabs.setCurrentWidget(pages[(pages.index(self.current_page) + direction) % len(pages)])

    def _update_widgets(self) -> None:
        labeled_result = self._document.labeled_result
        self._export_frame.setEnabled(labeled_result is not None)
        question = self._document.question
        has_switched = self.tab_widget.isHidden() != (question is not None)
        self.question_panel.show_question(question)
        self._question_area.setVisible(question is not None)
        self.tab_widget.setVisible(question is None)
        if has_switched:
            self.focus_content()
        placeholder = _("Finding groups…") if self._document.is_fitting else _("No groups yet.")
        placeholder = str(question.text) if question else placeholder
        self.headline_label.setText(labeled_result.headline if labeled_result else placeholder)
        if not self.current_page.is_applicable():  # Qt would select the next, which may start jobs
            self.show_plot_page()
        for index, page in enumerate(self.pages):
            # Even setting an equal value makes the tab bar lay itself out again.
            if (title := escape_mnemonics(page.get_title())) != self.tab_widget.tabText(index):
                self.tab_widget.setTabText(index, title)
            if (is_applicable := page.is_applicable()) != self.tab_widget.isTabVisible(index):
                self.tab_widget.setTabVisible(index, is_applicable)
