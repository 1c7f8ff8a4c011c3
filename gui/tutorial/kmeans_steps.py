"""The page on k-means' assignment and update steps."""

import numpy as np
from PySide6.QtCore import QObject

from engine.clustering.centroids import Centroids
from engine.clustering.lloyd import ASSIGN_PHASE, RELOCATE_PHASE, UPDATE_PHASE, HalfStep
from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from engine.tutorial.kmeans_steps import compute_labels, compute_reference_distortion, run_kmeans
from engine.tutorial.toy_data import PLANE_DOMAIN, make_uneven_dataset
from gui.figures.axes import Axes, compute_integer_ticks
from gui.state import theme
from gui.tutorial.figures import ChartCurve, ChartPoint, ToyDatasetPlot, TutorialChart
from gui.tutorial.page import (
    StepPanel,
    TutorialPage,
    create_commentary_label,
    create_split_layout,
    create_titled_layout,
    format_signed,
)
from gui.tutorial.walkthrough import Walkthrough, WalkthroughView
from gui.widgets.controls import STRETCH, create_button, create_hbox, create_label, create_vbox
from gui.widgets.figure_view import FigureView

# Deliberately poor, so that k-means takes several visible iterations.
INITIAL_CENTERS = np.array([[-0.5, -2.7], [-1.4, 2.5], [0.8, -2.4]])
# A smaller excess over the reference distortion comes from a few rows on a boundary.
LOCAL_MINIMUM_RATIO = 1.05
CHANGED_ROW_RING_RADIUS_PX = 7.0


class KMeansWalkthrough(Walkthrough):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.toy_dataset = make_uneven_dataset()
        self.set_initial_centers(INITIAL_CENTERS)

    def set_initial_centers(self, centers: FloatArray) -> None:
        self._all_steps = run_kmeans(self.toy_dataset, centers)
        self.restart()

    def restart(self) -> None:
        self.completed_steps: list[HalfStep] = []
        self.state_changed.emit()

    def run_next_step(self) -> None:
        self.completed_steps = self._all_steps[: len(self.completed_steps) + 1]
        self.state_changed.emit()

    @property
    def next_phase(self) -> str | None:
        """The phase of the next step, or None after the last."""
        remaining_steps = self._all_steps[len(self.completed_steps) :]
        return remaining_steps[0].phase if remaining_steps else None

    @property
    def centers(self) -> FloatArray:
        return (self.completed_steps or self._all_steps[:1])[-1].centers.copy()

    def find_reassigned_rows(self) -> IntArray:
        """Return the indices of the rows whose label the latest step changed."""
        if len(self.completed_steps) < 2:
            return np.empty(0, np.intp)
        before, after = (compute_labels(self.toy_dataset, s) for s in self.completed_steps[-2:])
        return np.flatnonzero(before != after)

    def create_plot(self) -> ToyDatasetPlot:
        toy_dataset, centers, steps = self.toy_dataset, self.centers, self.completed_steps
        model = PLANE_DOMAIN.create_model(Centroids(centers))
        if not steps:
            return ToyDatasetPlot(toy_dataset, model, None)
        labels = compute_labels(toy_dataset, steps[-1])
        reassigned_points = toy_dataset.points[self.find_reassigned_rows()]
        return ToyDatasetPlot(
            toy_dataset,
            model,
            np.eye(len(centers))[labels].T,
            [(point, CHANGED_ROW_RING_RADIUS_PX) for point in reassigned_points],
            has_boundaries=True,
            has_residual_lines=True,
            center_paths=list(np.stack([step.centers for step in steps], axis=1)),
        )


class KMeansStepsPage(TutorialPage):
    def __init__(self) -> None:
        super().__init__()
        self.walkthrough = walkthrough = KMeansWalkthrough(self)
        self._reference_distortion = compute_reference_distortion(walkthrough.toy_dataset)
        self.step_button = create_button("", walkthrough.run_next_step, "primary")
        self.step_button.setMinimumWidth(160)
        self.restart_button = create_button(_("Start again"), walkthrough.restart)
        self.view = WalkthroughView(walkthrough)
        self.assignment_panel = StepPanel(
            _("Assignment step"), _("Keep the centres still. Give each row to its nearest centre.")
        )
        self.update_panel = StepPanel(
            _("Update step"), _("Keep the groups. Move each centre to the average of its rows.")
        )
        self.assignment_panel.formula.show_formula("z_n = argmin_k ‖x_n − μ_k‖^2")
        self.update_panel.formula.show_formula("μ_k = [∑_{n : z(n) = k} x_n / N_k]")
        symbols = _("A row x is in group z. Group k has N rows, and a centre μ.")
        symbols_label = create_label(symbols, "muted")
        symbols_label.setContentsMargins(11, 0, 11, 10)
        self.distortion_view = FigureView(_("Distortion"))
        self.commentary_label = create_commentary_label()
        introduction = _(
            "k-means takes turns as EM does, but gives each row wholly to one group. Square the "
            "distance from each row to its centre, and add them all up: that is the distortion. "
            "Neither step can raise it, so the centres must come to rest."
        )
        plot_layout = create_vbox(
            create_hbox(self.step_button, self.restart_button, STRETCH),
            self.view,
            create_label(
                _("Drag the centres anywhere, or press 1, 2 or 3 and the arrow keys."), "muted"
            ),
        )
        side_layout = create_vbox(
            self.assignment_panel,
            self.update_panel,
            symbols_label,
            create_titled_layout(self.distortion_view),
        )
        side_layout.setStretch(3, 1)
        content_layout = create_split_layout(plot_layout, side_layout)
        self.set_content(introduction, content_layout, self.commentary_label, stretch_index=0)
        walkthrough.state_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        steps, next_phase = self.walkthrough.completed_steps, self.walkthrough.next_phase
        self.step_button.setEnabled(next_phase is not None)
        self.step_button.setText(
            _("Assign the rows") if next_phase == ASSIGN_PHASE else _("Move the centres")
        )
        phase = steps[-1].phase if steps else None
        self.assignment_panel.set_highlighted(phase == ASSIGN_PHASE)
        self.update_panel.set_highlighted(phase == UPDATE_PHASE)
        self.commentary_label.setText(self._describe_latest_step())
        self.distortion_view.show_figure(self._create_distortion_chart())

    def _describe_latest_step(self) -> str:
        if not (steps := self.walkthrough.completed_steps):
            return _("The three centres are only guesses, and no row has a group yet.")
        step = steps[-1]
        if step.converged and step.distortion > LOCAL_MINIMUM_RATIO * self._reference_distortion:
            template = _(
                "No row changed group, so k-means has stopped, at a distortion of {value}. But "
                "another start reaches {best}. That is why Partwise tries several."
            )
        elif step.converged:
            template = _(
                "No row changed group, so k-means has settled, at a distortion of {value}. "
                "Now start with two centres in the cloud on the left."
            )
        elif step.phase == RELOCATE_PHASE:
            template = _("A centre had no rows, so it was moved onto one. Distortion: {value}.")
        elif step.phase == UPDATE_PHASE:
            template = _("Each centre moved to the average of its rows. Distortion: {value}.")
        elif len(steps) == 1:
            template = _("Each row went to its nearest centre. Distortion: {value}.")
        else:
            template = _("Rows that changed group, shown in rings: {count}. Distortion: {value}.")
        return template.format(
            value=format_signed(step.distortion, 1),
            best=format_signed(self._reference_distortion, 1),
            count=len(self.walkthrough.find_reassigned_rows()),
        )

    def _create_distortion_chart(self) -> TutorialChart:
        distortions = [step.distortion for step in self.walkthrough.completed_steps]
        points = np.column_stack([np.arange(1, len(distortions) + 1), distortions])
        y_max = 1.1 * max(distortions, default=4 * self._reference_distortion)
        viewport = 0, 0, max(len(points), 10) + 0.5, y_max
        color = theme.get_current_theme().accent
        return TutorialChart(
            Axes(viewport, _("Step"), x_locator=compute_integer_ticks),
            [ChartCurve(points, color)],
            [ChartPoint(x, y, color) for x, y in points.tolist()],
        )
