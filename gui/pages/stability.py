"""The "How sure?" tab: stability and goodness of fit, or the accuracy of known classes."""

from engine.core.translation import _
from engine.summaries.confusion import get_confusion
from gui.figures.confusion import ConfusionPlot
from gui.figures.figure_grid import FigureGrid
from gui.figures.scene_plots import plot_rows
from gui.figures.stability import StabilityPlot
from gui.pages.page import Page
from gui.state.document import Document
from gui.state.labeled_result import LabeledResult
from gui.state.scene import Scene
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.painting import Figure

# The most rows that can be drawn as markers in both plots without a noticeable delay.
MAX_PLOTTED_ROWS = 1500
MAX_PLOTTED_CELLS = 300_000


def plot_model_check(scene: Scene, labeled_result: LabeledResult) -> FigureGrid | None:
    if labeled_result.fit_check is None:
        return None
    max_rows = min(MAX_PLOTTED_ROWS, MAX_PLOTTED_CELLS // len(scene.dataset.parts))
    row_count = min(len(labeled_result.fit_check.simulated_values), len(scene.draw_order), max_rows)
    rows = scene.draw_order[:row_count]
    if scene.dataset.fit_weights is not None:  # the model describes the weighted population
        rows = scene.dataset.sample_population_rows(row_count, labeled_result.result.settings.seed)
    observed_values = scene.dataset.take_values(rows)
    simulated_values = labeled_result.fit_check.simulated_values[:row_count]
    plots = [
        plot_rows(scene, values, labeled_result.result.model)
        for values in (observed_values, simulated_values)
    ]
    return FigureGrid(
        ((_("Your rows"), plots[0]), (_("Rows drawn from the model"), plots[1])),
        column_count=2,
        min_panel_width=280,
    )


def create_certainty_plot(
    labeled_result: LabeledResult,
) -> tuple[str, StabilityPlot | ConfusionPlot] | None:
    """Return a description and a plot of how sure the groups are, if that is known."""
    if confusion := get_confusion(labeled_result.result.model):
        return confusion.describe_accuracy(), ConfusionPlot(labeled_result.styles, confusion)
    if not labeled_result.stability or len(labeled_result.styles) == 1:
        return None
    description = _(
        "The search for groups was repeated on resamples: random selections of the rows. A solid "
        "group comes back almost unchanged, and has a gap around it. Use a fair one with care, "
        "and do not build on a doubtful one."
    )
    return description, StabilityPlot.from_labeled_result(labeled_result)


class StabilityPage(Page):
    def __init__(self, document: Document) -> None:
        signals = (
            document.labeled_result_changed,
            document.scene_changed,
            document.runner.jobs_changed,
        )
        super().__init__(document, *signals)
        self._description_label, self.verdict_label = create_label(role="muted"), create_label()
        self.stability_view = AutoHeightView(_("How sure each group is"))
        self.model_check_view = AutoHeightView(_("Real and drawn rows"))
        self._plotted_scene: Scene | None = None  # of the latest "model check" job
        self._test_button = create_button(_("Test them now"), document.evaluate_result)
        self._fit_heading_label = create_label(_("Does the model fit?"), "heading")
        layout = create_vbox(
            create_label(_("How sure are the groups?"), "heading"),
            self._description_label,
            create_hbox(self._test_button, STRETCH),
            self.stability_view,
            self._fit_heading_label,
            self.verdict_label,
            self.model_check_view,
            margin=14,
        )
        layout.addStretch()
        layout.setStretchFactor(self.model_check_view, 1)
        layout.insertSpacing(layout.indexOf(self._fit_heading_label), 10)
        self.setLayout(create_vbox(create_scroll_area(create_frame(layout, "page"))))

    def get_title(self) -> str:
        return _("How sure?")

    def get_figures(self) -> dict[str, Figure]:
        figures = {
            self.get_title(): self.stability_view.figure,
            _("Does the model fit?"): self.model_check_view.figure,
        }
        return {title: figure for title, figure in figures.items() if figure}

    def refresh(self) -> None:
        labeled_result = self.document.labeled_result
        scene = self.document.scene
        is_running = self.document.is_evaluating
        described_plot = labeled_result and create_certainty_plot(labeled_result)
        description, stability_plot = described_plot or ("", None)
        self.stability_view.show_figure(stability_plot)
        self._test_button.setVisible(
            labeled_result is not None and labeled_result.stability is None and not is_running
        )
        if labeled_result is None:
            description = _("No groups yet.")
        elif len(labeled_result.styles) == 1:
            description = _("There is only one group, so there is nothing to test.")
        elif is_running and not stability_plot:
            description = _("Testing how sure the groups are…")
        self._description_label.setText(description)

        self._update_model_check(scene, labeled_result)
        self._fit_heading_label.setVisible(
            bool(labeled_result and (labeled_result.fit_check or labeled_result.stability))
        )
        if labeled_result and labeled_result.fit_check:
            self.verdict_label.setText(str(labeled_result.fit_check.verdict))
        elif labeled_result and labeled_result.stability:
            self.verdict_label.setText(
                _("This method divides the rows without a model, so there is none to check.")
            )
        else:
            self.verdict_label.clear()

    def _update_model_check(
        self, scene: Scene | None, labeled_result: LabeledResult | None
    ) -> None:
        """Plot the fit check in a job, once for each scene."""
        runner, previous_scene = self.document.runner, self._plotted_scene
        has_check = labeled_result and labeled_result.fit_check
        if not (scene and labeled_result and has_check and scene.result is labeled_result.result):
            self._plotted_scene = None
            self.model_check_view.show_figure(None)
            runner.cancel("model check")
        elif scene is not previous_scene:
            self._plotted_scene = scene  # set first, since starting a job calls `refresh`
            if previous_scene is None or previous_scene.result is not scene.result:
                self.model_check_view.show_figure(None)
            runner.start(
                "model check",
                "",
                lambda _job: plot_model_check(scene, labeled_result),
                self.model_check_view.show_figure,
            )
