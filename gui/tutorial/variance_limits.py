"""The two pages on vanishing variance: the k-means limit, and a collapsing component."""

import numpy as np
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QCheckBox

from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.translation import _
from engine.models.gaussian import GaussianMixture
from engine.projection.viewport import compute_padded_viewport
from engine.tutorial import variance_limits
from engine.tutorial.toy_data import PLANE_DOMAIN, make_gaussian_dataset
from gui.figures.axes import Axes, compute_integer_ticks
from gui.figures.convergence import compute_objective_curve
from gui.state import theme
from gui.state.playback import Playback
from gui.tutorial.figures import ChartCurve, ChartPoint, ToyDatasetPlot, TutorialChart
from gui.tutorial.formula import FormulaLabel, format_significant
from gui.tutorial.page import (
    ParameterSlider,
    TutorialPage,
    create_commentary_label,
    create_split_layout,
    create_titled_layout,
)
from gui.widgets.controls import create_hbox, create_label, create_vbox
from gui.widgets.figure_view import FigureView
from gui.widgets.playback_bar import PlaybackBar

INITIAL_MEANS = np.array([[-2.0, 2], [0, -2], [2, 2]])
VARIANCES = np.geomspace(0.001, 3, 71)
# A row with a responsibility above this is drawn in what looks like a single color.
HARD_ASSIGNMENT_THRESHOLD = 0.99
# A component with a smaller standard deviation would be hidden by its center marker.
MIN_MARKED_STANDARD_DEVIATION = 0.4


class KMeansPage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        self._toy_dataset, self.verdict_label = make_gaussian_dataset(), create_commentary_label()
        self.mixture_view = FigureView(_("Gaussian mixture"))
        self.kmeans_view = FigureView(_("k-means"))
        self.parameter_slider = ParameterSlider(
            _("Variance σ²"), VARIANCES, VARIANCES[-4], "{:.2g}".format
        )
        self.parameter_slider.value_changed.connect(self._refresh)
        centroids = variance_limits.fit_kmeans(self._toy_dataset, INITIAL_MEANS)
        responsibilities = centroids.compute_responsibilities(self._toy_dataset.block)[0]
        self._kmeans_labels = responsibilities.argmax(axis=0)
        model = PLANE_DOMAIN.create_model(centroids)
        plot = ToyDatasetPlot(self._toy_dataset, model, responsibilities, has_boundaries=True)
        self.kmeans_view.show_figure(plot)
        introduction = _(
            "Make every group the same round shape, and let EM learn only the centres. With a "
            "large variance, the groups share the rows between them. Slide it down, and each row "
            "goes wholly to its nearest centre, which is just what k-means does."
        )
        formula = FormulaLabel(
            "r_{nk} = [exp(−‖x_n − μ_k‖^2 ∕ 2σ^2) / ∑_j exp(−‖x_n − μ_j‖^2 ∕ 2σ^2)]"
        )
        plots_layout = create_split_layout(
            create_titled_layout(self.mixture_view), create_titled_layout(self.kmeans_view)
        )
        self.set_content(
            introduction,
            plots_layout,
            self.parameter_slider,
            formula,
            self.verdict_label,
            stretch_index=0,
        )
        self._refresh()

    def _refresh(self) -> None:
        mixture = variance_limits.fit_fixed_variance(
            self._toy_dataset, INITIAL_MEANS, self.parameter_slider.value
        )
        responsibilities = mixture.compute_responsibilities(self._toy_dataset.block)[0]
        model = PLANE_DOMAIN.create_model(mixture)
        self.mixture_view.show_figure(
            ToyDatasetPlot(self._toy_dataset, model, responsibilities, has_boundaries=True)
        )
        soft_row_count = int(np.sum(responsibilities.max(axis=0) < HARD_ASSIGNMENT_THRESHOLD))
        mismatch_count = int(np.sum(responsibilities.argmax(axis=0) != self._kmeans_labels))
        verdict = _("No row is shared, and each is in its k-means group. This is k-means.")
        if soft_row_count or mismatch_count:
            verdict = _(
                "Rows shared between groups: {shared} of {rows}. "
                "Rows that k-means puts in another group: {unlike}."
            )
        row_count = len(responsibilities.T)
        verdict = verdict.format(shared=soft_row_count, unlike=mismatch_count, rows=row_count)
        self.verdict_label.setText(verdict)


class CollapsePage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        self._toy_dataset, self.playback = variance_limits.make_outlier_dataset(), Playback(self)
        self.mixture_view = FigureView(_("The groups"))
        self.log_likelihood_view = FigureView(_("Log-likelihood"))
        self.safeguards_check_box = QCheckBox(_("Use the safeguards"))
        self.safeguards_check_box.setChecked(True)
        self.safeguards_check_box.toggled.connect(self._run_demo)
        self.verdict_label = create_commentary_label()
        self.playback_bar = PlaybackBar(self.playback)
        self.playback.position_changed.connect(self._refresh)
        introduction = _(
            "A higher likelihood is not always a better answer. Here group 3 starts near one lone "
            "row. If it shrinks onto that row, its density there grows without limit, and it has "
            "learned nothing. This is called a singularity."
        )
        explanation = _(
            "Partwise has two safeguards. Every group keeps a trace of the whole table’s spread, "
            "and a group with fewer than {rows} rows of its own is restarted elsewhere."
        ).format(rows=MIN_COMPONENT_ROWS)
        plots_layout = create_split_layout(
            create_titled_layout(self.mixture_view),
            create_vbox(create_titled_layout(self.log_likelihood_view), self.playback_bar),
        )
        safeguards_layout = create_hbox(
            self.safeguards_check_box, create_label(explanation, "muted"), spacing=18
        )
        safeguards_layout.setStretch(1, 1)
        self.set_content(
            introduction, safeguards_layout, plots_layout, self.verdict_label, stretch_index=1
        )
        self._run_demo()

    def hideEvent(self, event: QHideEvent) -> None:
        self.playback.pause()

    def _run_demo(self) -> None:
        use_safeguards = self.safeguards_check_box.isChecked()
        steps = variance_limits.run_collapse_demo(self._toy_dataset, use_safeguards)
        self.playback.load(steps, autoplay=True)

    def _refresh(self) -> None:
        playback = self.playback
        toy_dataset = self._toy_dataset
        color = theme.get_current_theme().accent
        model = playback.steps[playback.position].model
        mixture = model.components
        assert isinstance(mixture, GaussianMixture)
        min_standard_deviation = variance_limits.compute_min_standard_deviation(mixture)
        responsibilities = mixture.compute_responsibilities(toy_dataset.block)[0]
        rings = [(toy_dataset.points[-1], 9.0)]
        is_marked = min_standard_deviation > MIN_MARKED_STANDARD_DEVIATION
        plot = ToyDatasetPlot(
            toy_dataset, model, responsibilities, rings, has_center_markers=is_marked
        )
        self.mixture_view.show_figure(plot)
        points = compute_objective_curve(playback.steps)
        played_points = points[: playback.position + 1]
        axes = Axes(compute_padded_viewport(points), _("Step"), x_locator=compute_integer_ticks)
        current_marker = ChartPoint(playback.position, played_points[-1, 1], color)
        self.log_likelihood_view.show_figure(
            TutorialChart(axes, [ChartCurve(played_points, color)], [current_marker])
        )

        verdict = _("The narrowest group has a standard deviation of {width}.")
        if variance_limits.is_collapsed(mixture):
            verdict = _(
                "Group 3 has collapsed onto one row: its standard deviation is {width}. The "
                "likelihood is on its way to infinity, and only the computer’s precision stops it."
            )
        elif playback.is_at_end:
            verdict = _(
                "Group 3 had too few rows, so it was restarted, and found a real group. "
                "Now turn the safeguards off."
            )
        self.verdict_label.setText(verdict.format(width=format_significant(min_standard_deviation)))
