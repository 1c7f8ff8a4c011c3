"""The other groupings on the "How many groups?" tab, each with a button that displays it."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtWidgets import QFrame, QWidget

from engine.clustering.events import Candidate
from engine.core.translation import _, ngettext, quote_name
from engine.selection.alternatives import MAX_ALTERNATIVES
from engine.selection.result import Result
from engine.summaries.part_names import MAX_SENTENCE_NAME_LENGTH, shorten_name
from engine.summaries.regrouping import Regrouping, describe_regrouping
from gui.figures.alluvial import AlluvialPlot
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.labeled_result import LabeledResult
from gui.widgets.adaptive_layouts import StackingRow
from gui.widgets.controls import create_button, create_hbox, create_label, create_vbox
from gui.widgets.figure_view import FigureView
from gui.widgets.painting import Figure

JOB_KEY = "alternatives"
# A group has room for two lines of its name.
MIN_ROW_WIDTH_PX, GROUP_HEIGHT_PX = 660, 37
# Room for the plot's titles and three labels.
MIN_PLOT_HEIGHT = 70


@dataclass(frozen=True, eq=False)
class _Offer:
    candidate: Candidate
    alternative_number: int | None  # None for the selected candidate

    @property
    def name(self) -> str:
        if self.alternative_number is None:
            return _("First choice")
        return _("Alternative {number}").format(number=self.alternative_number)


def _list_offers(result: Result) -> list[_Offer]:
    """Return the alternatives, with the selected candidate at the index of the displayed one."""
    search = result.search
    return [
        _Offer(search.selected, None) if n == result.alternative_number else _Offer(candidate, n)
        for n, candidate in enumerate(search.alternatives[:MAX_ALTERNATIVES], 1)
    ]


def _compare_offer(source: LabeledResult, offer: _Offer) -> tuple[str, AlluvialPlot]:
    """Return the description and plot of `offer`. It assigns every row, so it runs in a job."""
    target = LabeledResult.from_result(source.result.with_candidate(offer.candidate), source)
    regrouping = Regrouping.from_results(source.result, target.result)
    names = [quote_name(shorten_name(name, MAX_SENTENCE_NAME_LENGTH)) for name in source.names]
    plot = AlluvialPlot(regrouping.contingency, source.styles, target.names, offer.name)
    return describe_regrouping(regrouping, names), plot


class AlternativeCard(QFrame):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._document = document
        self._offer: _Offer | None = None
        self.title_label, self.description_label = create_label(role="strong"), create_label()
        self.select_button = create_button("", self._select_offer)
        self.plot_view = FigureView(_("How the rows move"))
        header_layout = create_hbox(self.title_label, self.select_button)
        header_layout.setStretch(0, 1)
        layout = create_vbox(header_layout, self.description_label, self.plot_view, margin=10)
        layout.setStretchFactor(self.plot_view, 1)
        self.setLayout(layout)

    def show_offer(self, offer: _Offer | None) -> None:
        self._offer = offer
        self.setVisible(offer is not None)
        self.show_comparison("", None)
        if offer:
            count = offer.candidate.group_count
            template = ngettext("{name}: {count} group", "{name}: {count} groups", count)
            title = template.format(name=offer.name, count=count)
            action = _("Show this") if offer.alternative_number else _("Go back")
            self.title_label.setText(title)
            self.select_button.setText(action)
            self.select_button.setAccessibleName(f"{action} ({title})")

    def show_comparison(self, description: str, plot: AlluvialPlot | None) -> None:
        self.description_label.setText(description)
        self.select_button.setAccessibleDescription(description)
        self.plot_view.show_figure(plot)
        group_count = max(map(len, plot.compute_orders())) if plot else 0
        self.plot_view.setMinimumHeight(max(MIN_PLOT_HEIGHT, GROUP_HEIGHT_PX * group_count))

    def _select_offer(self) -> None:
        if self._offer:
            self._document.select_candidate(self._offer.candidate)


class AlternativesView(QWidget):
    """A card for each alternative. Cards are reused, so a pressed button keeps the focus."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._source: LabeledResult | None = None  # what the cards are compared with
        self.heading_label = create_label(role="heading")
        self.cards = [AlternativeCard(document) for _index in range(MAX_ALTERNATIVES)]
        card_layout = create_hbox(spacing=10)
        for card in self.cards:
            card_layout.addWidget(card, 1)
        layout = create_vbox(self.heading_label, StackingRow(card_layout, MIN_ROW_WIDTH_PX))
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def get_figures(self) -> dict[str, Figure]:
        plots = [card.plot_view.figure for card in self.cards]
        return {
            _("How the rows move: {name}").format(name=plot.target_title): plot
            for plot in plots
            if isinstance(plot, AlluvialPlot)
        }

    def refresh(self) -> None:
        source, runner = self._document.labeled_result, self._document.runner
        if source and self._is_current(source):
            return
        self._source = source
        offers = _list_offers(source.result) if source else []
        self.setVisible(bool(offers))
        for index, card in enumerate(self.cards):
            card.show_offer(offers[index] if index < len(offers) else None)
        if source is None or not offers:
            return
        self.heading_label.setText(
            _("Ways to divide these rows anyway")
            if source.result.search.selected.group_count == source.result.model.group_count == 1
            else _("Other ways to group these rows")
        )

        def compare_offers(job: Job) -> list[tuple[str, AlluvialPlot]]:
            comparisons = []
            for index, offer in enumerate(offers):
                job.report_progress(index / len(offers))
                comparisons.append(_compare_offer(source, offer))
            return comparisons

        runner.start(JOB_KEY, "", compare_offers, self._show_comparisons)

    def _is_current(self, source: LabeledResult) -> bool:
        """Return whether the comparisons with `source` are displayed, or are being computed."""
        return (
            self._source is not None
            and self._source.result is source.result
            and self._source.labels == source.labels
            and (bool(self.get_figures()) or JOB_KEY in self._document.runner.jobs)
        )

    def _show_comparisons(self, comparisons: Sequence[tuple[str, AlluvialPlot]]) -> None:
        for card, comparison in zip(self.cards, comparisons, strict=False):
            card.show_comparison(*comparison)
