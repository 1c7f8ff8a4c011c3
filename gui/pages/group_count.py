"""The "How many groups?" tab: the score of each candidate, the alternatives, and their buttons."""

from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QToolButton

from engine.clustering.events import Candidate
from engine.core.translation import _, format_list
from engine.selection.result import Result
from engine.summaries.criteria import CRITERIA
from gui.figures.axes import from_pixel
from gui.figures.scores import ScorePlot, find_rejected_split
from gui.pages.alternatives_view import AlternativesView
from gui.pages.page import Page
from gui.state.document import Document
from gui.widgets.adaptive_layouts import FlowLayout
from gui.widgets.controls import (
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.figure_view import FigureView
from gui.widgets.painting import Figure

MIN_CHART_HEIGHT_PX = 170


class _ScoresView(FigureView):
    group_count_clicked = Signal(int)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if isinstance(self.figure, ScorePlot):
            axes = self.figure.axes
            point = from_pixel(
                event.position(), axes.viewport, axes.compute_plot_area(QRectF(self.rect()))
            )
            self.group_count_clicked.emit(round(point[0]))


def describe_search(result: Result) -> str:
    """Return text that explains the score chart, and how the displayed groups relate to it."""
    search_result = result.search
    sentences = [_(CRITERIA[search_result.criterion].explanation)]
    if find_rejected_split(search_result):
        sentences.append(
            _(
                "Here there is no gap, so one group is chosen: even a single cloud of rows scores "
                "higher when it is cut up."
            )
        )
    if search_result.close_group_counts:
        template = _(
            "It is a close call: {others} would describe these rows about as well as {chosen}."
        )
        alternatives_text = format_list(map(str, search_result.close_group_counts))
        sentences.append(
            template.format(others=alternatives_text, chosen=search_result.selected.group_count)
        )
    if any(not candidate.steps for candidate in search_result.candidates):
        sentences.append(_("A cross marks a number that these rows are too few or too alike for."))
    if number := result.alternative_number:
        template = (
            _("The diamond marks alternative {number}, which is on show.")
            if ScorePlot.from_result(result).alternative
            else _("Alternative {number} is on show, and is not on this chart.")
        )
        sentences.append(template.format(number=number))
    return " ".join(sentences)


class GroupCountPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.labeled_result_changed)
        self._result: Result | None = None  # what the chart and its buttons display
        self._description_label, self._count_button_layout = create_label(), FlowLayout(spacing=2)
        self.chart_view = _ScoresView(_("The score for each number of groups"))
        self.chart_view.setMinimumHeight(MIN_CHART_HEIGHT_PX)
        self.chart_view.setCursor(Qt.CursorShape.PointingHandCursor)
        self.chart_view.group_count_clicked.connect(self._select_group_count)
        self.automatic_button = create_button(
            _("Compare all numbers"), partial(document.change_settings, group_count=None)
        )
        self._prompt_label = create_label(_("Show:"), "muted", word_wrap=False)
        self.count_buttons: dict[int, QToolButton] = {}
        footer_layout = create_hbox(
            self._prompt_label, self._count_button_layout, self.automatic_button
        )
        footer_layout.setStretch(1, 1)
        self.alternatives_view = AlternativesView(document)
        items = self._description_label, self.chart_view, footer_layout, self.alternatives_view
        layout = create_vbox(*items, margin=14, spacing=8)
        layout.setStretchFactor(self.chart_view, 2)
        layout.setStretchFactor(self.alternatives_view, 3)
        self.setLayout(create_vbox(create_scroll_area(create_frame(layout, "page"))))

    def get_title(self) -> str:
        return _("How many groups?")

    def is_applicable(self) -> bool:
        return not (self.document.result and self.document.result.is_supervised)

    def get_figures(self) -> dict[str, Figure]:
        figures = {self.get_title(): self.chart_view.figure} if self.chart_view.figure else {}
        return figures | self.alternatives_view.get_figures()

    def refresh(self) -> None:
        self.alternatives_view.refresh()
        if self._result is None or self._result is not self.document.result:
            self._result = self.document.result
            self._show_scores(self._result)

    def _show_scores(self, result: Result | None) -> None:
        had_focus = any(count_button.hasFocus() for count_button in self.count_buttons.values())
        has_multiple_candidates = result is not None and len(result.search.candidates) > 1
        self.automatic_button.setVisible(
            result is not None and result.settings.group_count is not None
        )
        self._prompt_label.setVisible(has_multiple_candidates)
        self.chart_view.setHidden(
            not (has_multiple_candidates or self.alternatives_view.isHidden())
        )
        clear_layout(self._count_button_layout)
        self.count_buttons = {}
        if result is None or not has_multiple_candidates:
            self.chart_view.show_figure(None)
            message = _("Only one number of groups was tried.") if result else _("No groups yet.")
            self._description_label.setText(message)
            return
        self._description_label.setText(describe_search(result))
        self.chart_view.show_figure(plot := ScorePlot.from_result(result))
        for candidate in result.search.candidates:
            # An alternative may be another fit with the same number of groups.
            is_current = candidate.group_count == plot.shown_group_count and (
                plot.alternative is None or plot.alternative.score == candidate.score
            )
            self._add_button(candidate, is_current, had_focus)

    def _add_button(self, candidate: Candidate, is_current: bool, had_focus: bool) -> None:
        count_button = with_accessible_name(
            QToolButton(), _("Show {count} groups").format(count=candidate.group_count)
        )
        count_button.setText(str(candidate.group_count))
        count_button.setMinimumWidth(30)
        count_button.setCheckable(True)
        count_button.setChecked(is_current)
        count_button.setEnabled(bool(candidate.steps))
        count_button.clicked.connect(lambda: self.document.select_candidate(candidate))
        self.count_buttons[candidate.group_count] = count_button
        self._count_button_layout.addWidget(count_button)
        if is_current and had_focus:
            count_button.setFocus()

    def _select_group_count(self, group_count: int) -> None:
        if group_count in self.count_buttons:
            self.count_buttons[group_count].click()
