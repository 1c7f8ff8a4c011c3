"""The tutorial's window: a list of pages, with Back and Next buttons."""

from collections.abc import Callable
from functools import cached_property

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QScrollArea, QStackedWidget, QWidget

from engine.core.settings import Settings
from engine.core.translation import _
from gui.state.data_source import DataSource
from gui.tutorial import PAGE_TITLES
from gui.tutorial.em_steps import LowerBoundPage, StepsPage
from gui.tutorial.em_walkthrough import EMWalkthrough
from gui.tutorial.kmeans_steps import KMeansStepsPage
from gui.tutorial.likelihood import CoinsPage, RatePage
from gui.tutorial.merge_steps import MergeStepsPage
from gui.tutorial.practice import PracticePage
from gui.tutorial.variance_limits import CollapsePage, KMeansPage
from gui.widgets.controls import (
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.deferred_painting import defer_painting
from gui.widgets.secondary_window import SecondaryWindow


class TutorialDialog(SecondaryWindow):
    table_created = Signal(DataSource, Settings)

    def __init__(self, owner: QWidget) -> None:
        super().__init__(_("Lesson"), owner)
        self._page_factories: dict[str, Callable[[], QWidget]] = {
            "coins": CoinsPage,
            "rate": RatePage,
            "steps": lambda: StepsPage(self.walkthrough),
            "bound": lambda: LowerBoundPage(self.walkthrough),
            "lloyd": KMeansStepsPage,
            "kmeans": KMeansPage,
            "collapse": CollapsePage,
            "tree": MergeStepsPage,
            "practice": lambda: PracticePage(self.runner, self.banner, self._open_in_main_window),
        }
        self._pages: dict[str, QScrollArea] = {}  # each is created when first shown
        self.page_list = with_accessible_name(QListWidget(), _("Pages of the lesson"))
        self.page_list.setProperty("role", "contents")
        self.page_list.setFixedWidth(216)
        self.page_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for number, title in enumerate(PAGE_TITLES.values(), 1):
            QListWidgetItem(f"{number}.  {_(title)}", self.page_list).setSizeHint(QSize(0, 38))
        self._title_label, self._stack = create_label(role="headline"), QStackedWidget()
        self.back_button = create_button(_("Back"), lambda: self._move_page_selection(-1))
        self.next_button = create_button(_("Next"), lambda: self._move_page_selection(1))
        self.back_button.setShortcut(QKeySequence("Alt+Left"))
        self.next_button.setShortcut(QKeySequence("Alt+Right"))

        side_layout = create_vbox(self.page_list, create_hbox(self.back_button, self.next_button))
        page_frame = create_frame(
            create_vbox(self._title_label, self.banner, self._stack, margin=16), "card"
        )
        self.setLayout(create_hbox(side_layout, page_frame, margin=10, spacing=10))
        self.page_list.currentRowChanged.connect(self._show_page)

    @cached_property
    def walkthrough(self) -> EMWalkthrough:
        return EMWalkthrough(self)

    def open_page(self, name: str) -> None:
        self.page_list.setCurrentRow(list(PAGE_TITLES).index(name))
        self.show_and_activate()

    def _move_page_selection(self, offset: int) -> None:
        self.page_list.setCurrentRow(self.page_list.currentRow() + offset)

    def _show_page(self, index: int) -> None:
        name = list(PAGE_TITLES)[index]
        self.banner.hide()
        if name not in self._pages:
            self._pages[name] = create_scroll_area(self._page_factories[name]())
            self._stack.addWidget(self._pages[name])
            defer_painting(self._pages[name], self.runner)
        self._stack.setCurrentWidget(self._pages[name])
        self._title_label.setText(_(PAGE_TITLES[name]))
        self.back_button.setEnabled(index > 0)
        self.next_button.setEnabled(index < len(PAGE_TITLES) - 1)

    def _open_in_main_window(self, source: DataSource, settings: Settings) -> None:
        self.close()  # otherwise it would cover the main window
        self.table_created.emit(source, settings)
