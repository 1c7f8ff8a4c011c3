"""The step-by-step EM run that two pages share, and the panel that controls it."""

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.models.model import Model
from engine.tutorial.em_step_state import EMStepState
from engine.tutorial.toy_data import make_dirichlet_dataset, make_gaussian_dataset
from gui.tutorial.figures import ToyDatasetPlot
from gui.tutorial.page import format_signed
from gui.tutorial.walkthrough import Walkthrough, WalkthroughView
from gui.widgets.adaptive_layouts import FlowLayout
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_label,
    create_vbox,
)

# Deliberately poor initial centers, so that EM takes several visible iterations.
INITIAL_CONDITIONS = {
    "gaussian": (make_gaussian_dataset, [[-2.0, -1.6], [-0.4, 2.8], [0.9, 0.6]]),
    "dirichlet": (make_dirichlet_dataset, [[0.41, 0.42], [0.5, 0.15], [0.61, 0.34]]),
}


def create_family_combo() -> ValueComboBox:
    options = {"gaussian": _("Gaussians in the plane"), "dirichlet": _("Dirichlets on a triangle")}
    combo = ValueComboBox(_("Kind of groups"), options)
    combo.setSizeAdjustPolicy(combo.SizeAdjustPolicy.AdjustToContents)
    return combo


class EMWalkthrough(Walkthrough):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.set_method("gaussian")

    def set_method(self, method: str) -> None:
        make_dataset, centers = INITIAL_CONDITIONS[method]
        self.toy_dataset = make_dataset()
        self.set_initial_centers(np.array(centers))

    def set_initial_centers(self, centers: FloatArray) -> None:
        self.step_state = self._initial_step_state = EMStepState(
            self.toy_dataset.block, self.toy_dataset.create_initial_mixture(centers)
        )
        self.restart()

    def restart(self) -> None:
        self.step_state = self._initial_step_state
        self.score_history = [self.step_state.scores]
        self.state_changed.emit()

    def run_next_step(self) -> None:
        self.step_state = self.step_state.run_next_step()
        self.score_history.append(self.step_state.scores)
        self.state_changed.emit()

    @property
    def model(self) -> Model:
        return self.toy_dataset.domain.create_model(self.step_state.mixture)

    @property
    def centers(self) -> FloatArray:
        return self.toy_dataset.domain.projection.project_rows(self.model.compute_centers())

    def create_plot(self) -> ToyDatasetPlot:
        step_state = self.step_state
        responsibilities = None if step_state.step == "start" else step_state.responsibilities
        return ToyDatasetPlot(self.toy_dataset, self.model, responsibilities)


class WalkthroughPanel(QWidget):
    """The WalkthroughView, with its buttons above and a status line below."""

    def __init__(self, walkthrough: EMWalkthrough) -> None:
        super().__init__()
        self._walkthrough = walkthrough
        self.view = WalkthroughView(walkthrough)
        self.family_combo = create_family_combo()
        self.step_button = create_button("", walkthrough.run_next_step, "primary")
        self.step_button.setMinimumWidth(130)
        self.restart_button = create_button(_("Start again"), walkthrough.restart)
        self.status_label = create_label(role="muted")
        self.family_combo.value_selected.connect(walkthrough.set_method)
        toolbar_layout = FlowLayout(self.step_button, self.restart_button, self.family_combo)
        self.setLayout(create_vbox(toolbar_layout, self.view, self.status_label))
        walkthrough.state_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        walkthrough, step_state = self._walkthrough, self._walkthrough.step_state
        self.family_combo.set_value(walkthrough.toy_dataset.domain.method)
        self.step_button.setText(
            _("Do the M-step") if step_state.step == "E" else _("Do the E-step")
        )
        if step_state.step == "start":
            template = _("Drag the centres anywhere, or press 1, 2 or 3 and the arrow keys.")
        elif step_state.is_converged:
            template = _("Round {round}: log-likelihood {value}. It has settled.")
        else:
            template = _("Round {round}: log-likelihood {value}.")
        log_likelihood_text = format_signed(walkthrough.score_history[-1][0])
        self.status_label.setText(
            template.format(round=len(walkthrough.score_history) // 2, value=log_likelihood_text)
        )
