"""The practice page: set a mixture's true parameters, sample rows, and compare the fit."""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QGridLayout, QSpinBox, QWidget

from engine.core.settings import Settings
from engine.core.translation import _, pgettext
from engine.tutorial.practice import PracticeFit, create_settings
from engine.tutorial.toy_data import PLANE_DOMAIN, SIMPLEX_DOMAIN
from gui.state.data_source import DataSource
from gui.state.jobs import Job, JobRunner
from gui.tutorial.em_walkthrough import create_family_combo
from gui.tutorial.figures import ToyDatasetPlot
from gui.tutorial.page import (
    TutorialPage,
    create_group_label,
    create_split_layout,
    create_titled_layout,
    format_signed,
)
from gui.widgets.adaptive_layouts import FlowLayout
from gui.widgets.controls import (
    create_button,
    create_label,
    with_accessible_name,
)
from gui.widgets.figure_view import FigureView

DOMAINS = {domain.method: domain for domain in (PLANE_DOMAIN, SIMPLEX_DOMAIN)}
# For each group: its weight, then α, or the mean and the standard deviation.
DEFAULT_TRUE_PARAMETERS: dict[str, list[list[float]]] = {
    "gaussian": [[45, -2, 0, 1], [35, 2, 1, 0.8], [20, 0.5, -2.5, 0.6], [20, -1, 3.5, 0.7]],
    "dirichlet": [[45, 10, 3, 3], [35, 2, 9, 4], [20, 3, 4, 14], [20, 30, 30, 30]],
}
WEIGHT_RANGE = (1, 100)
ALPHA_RANGE = (0.2, 500)
MEAN_RANGE = (-100, 100)
STANDARD_DEVIATION_RANGE = (0.1, 50)
PARAMETER_RANGES = {
    "gaussian": (WEIGHT_RANGE, MEAN_RANGE, MEAN_RANGE, STANDARD_DEVIATION_RANGE),
    "dirichlet": (WEIGHT_RANGE, ALPHA_RANGE, ALPHA_RANGE, ALPHA_RANGE),
}
PARAMETER_COUNT = len(PARAMETER_RANGES["gaussian"])
RIGHT_ALIGNMENT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class _ParameterGridPanel(QWidget):
    """A grid with a header row, and a row of cells for each group."""

    def __init__(self, cells: Sequence[Sequence[QWidget]]) -> None:
        super().__init__()
        self._header_labels = [
            create_label(role="muted", word_wrap=False) for _field in range(PARAMETER_COUNT)
        ]
        self._rows = [
            [create_group_label(group_number), *row_cells]
            for group_number, row_cells in enumerate(cells, 1)
        ]
        grid = QGridLayout(self)
        grid.setContentsMargins(8, 0, 8, 0)
        grid.setVerticalSpacing(3)
        for column_index, header_label in enumerate(self._header_labels, 1):
            grid.addWidget(header_label, 0, column_index, RIGHT_ALIGNMENT)
            grid.setColumnStretch(column_index, 1)
        for group_number, row_cells in enumerate(self._rows, 1):
            for column_index, cell in enumerate(row_cells):
                grid.addWidget(cell, group_number, column_index)

    def show_rows(self, group_count: int, titles: Sequence[str]) -> None:
        for header_label, title in zip(self._header_labels, titles, strict=True):
            header_label.setText(title)
        for group_number, row_cells in enumerate(self._rows, 1):
            for cell in row_cells:
                cell.setVisible(group_number <= group_count)
            for cell, title in zip(row_cells[1:], titles, strict=True):
                if cell.focusPolicy() != Qt.FocusPolicy.NoFocus:
                    name = _("{field} of group {number}").format(field=title, number=group_number)
                    with_accessible_name(cell, name)


class PracticePage(TutorialPage):
    def __init__(
        self,
        runner: JobRunner,
        banner: QWidget,
        open_in_main_window: Callable[[DataSource, Settings], None],
    ) -> None:
        super().__init__()
        self._runner, self._banner, self._open_in_main_window = runner, banner, open_in_main_window
        self.practice_fit: PracticeFit | None = None
        self._seed = 0
        max_group_count = len(DEFAULT_TRUE_PARAMETERS["gaussian"])
        self.family_combo = create_family_combo()
        self.family_combo.set_value("dirichlet")
        groups_text, rows_text = pgettext("how many", "Groups"), pgettext("how many", "Rows")
        self.group_count_spin_box = with_accessible_name(
            QSpinBox(minimum=1, maximum=max_group_count, value=3), groups_text
        )
        self.row_count_spin_box = with_accessible_name(
            QSpinBox(minimum=20, maximum=20_000, singleStep=100), rows_text
        )
        self.row_count_spin_box.setValue(300)
        self.parameter_spin_boxes = [
            [QDoubleSpinBox(decimals=1) for _field in range(PARAMETER_COUNT)]
            for _group in range(max_group_count)
        ]
        self.estimate_labels = [
            [create_label(word_wrap=False) for _field in range(PARAMETER_COUNT)]
            for _group in range(max_group_count)
        ]
        self._parameter_panels = (
            _ParameterGridPanel(self.parameter_spin_boxes),
            _ParameterGridPanel(self.estimate_labels),
        )
        for cell in chain(*self.estimate_labels):
            cell.setAlignment(RIGHT_ALIGNMENT)
            # Equal heights align the estimates with the spin boxes.
            cell.setMinimumHeight(self.row_count_spin_box.sizeHint().height())
        spin_boxes: list[QSpinBox | QDoubleSpinBox] = [
            self.group_count_spin_box,
            self.row_count_spin_box,
            *chain(*self.parameter_spin_boxes),
        ]
        for spin_box in spin_boxes:
            spin_box.setAlignment(RIGHT_ALIGNMENT)
            spin_box.setKeyboardTracking(False)
            spin_box.valueChanged.connect(self._start_fit)
        self.family_combo.value_selected.connect(self._reset_parameters)
        self.resample_button = create_button(_("Draw new rows"), self._resample_rows)
        self.open_button = create_button(_("Open in the main window"), self._on_open_clicked)
        self.true_model_view = FigureView(_("The truth"))
        self.fitted_model_view = FigureView(_("What the fit found"))
        self.verdict_label = create_label(role="strong")

        introduction = _(
            "With real data, you never learn the truth. Here you choose it, in the boxes below. "
            "Partwise makes up rows from your groups, and then fits them, knowing only how many "
            "groups there are."
        )
        toolbar_layout = FlowLayout(
            self.family_combo,
            create_label(groups_text, word_wrap=False),
            self.group_count_spin_box,
            create_label(rows_text, word_wrap=False),
            self.row_count_spin_box,
            self.resample_button,
            self.open_button,
            spacing=8,
        )
        plots_layout = create_split_layout(
            create_titled_layout(self.true_model_view), create_titled_layout(self.fitted_model_view)
        )
        self.set_content(
            introduction,
            toolbar_layout,
            plots_layout,
            create_split_layout(*self._parameter_panels),
            self.verdict_label,
            stretch_index=1,
        )
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        method = self.family_combo.value
        defaults, ranges = DEFAULT_TRUE_PARAMETERS[method], PARAMETER_RANGES[method]
        for spin_boxes, values in zip(self.parameter_spin_boxes, defaults, strict=True):
            for spin_box, value, limits in zip(spin_boxes, values, ranges, strict=True):
                with QSignalBlocker(spin_box):
                    spin_box.setRange(*limits)
                    spin_box.setValue(value)
        self._start_fit()

    def _resample_rows(self) -> None:
        self._seed += 1
        self._start_fit()

    def _start_fit(self) -> None:
        domain, group_count = DOMAINS[self.family_combo.value], self.group_count_spin_box.value()
        parameter_names = [f"α {part}" for part in domain.parts]
        if domain is PLANE_DOMAIN:
            parameter_names = [_("Mean x"), _("Mean y"), _("Spread σ")]
        for panel in self._parameter_panels:
            panel.show_rows(group_count, [_("Weight"), *parameter_names])
        rows = self.parameter_spin_boxes[:group_count]
        true_parameters = np.array([[spin_box.value() for spin_box in row] for row in rows])
        row_count, seed = self.row_count_spin_box.value(), self._seed

        def run_fit(job: Job) -> PracticeFit:
            return PracticeFit.from_parameters(
                domain, true_parameters, row_count, seed, lambda: job.report_progress(-1)
            )

        self._banner.hide()
        self._show_fit(None)
        self.verdict_label.setText(_("Fitting…"))
        self._runner.start("practice", "", run_fit, self._show_fit, on_failure=self._on_fit_failed)

    def _on_fit_failed(self) -> None:
        self.verdict_label.clear()
        for view in (self.true_model_view, self.fitted_model_view):
            view.show_figure(None)

    def _show_fit(self, practice_fit: PracticeFit | None) -> None:
        """Show `practice_fit`. None, during a fit, keeps the previous plots to avoid flicker."""
        self.practice_fit = practice_fit
        self.open_button.setEnabled(practice_fit is not None)
        for cell in chain(*self.estimate_labels):
            cell.clear()
        if practice_fit is None:
            return
        toy_dataset, fitted_model = practice_fit.toy_dataset, practice_fit.fitted_model
        true_model = practice_fit.true_model
        true_responsibilities = np.eye(true_model.group_count)[toy_dataset.true_labels].T
        true_plot = ToyDatasetPlot(toy_dataset, true_model, true_responsibilities)
        self.true_model_view.show_figure(true_plot)
        probabilities = fitted_model.predict(toy_dataset.values).probabilities.T
        self.fitted_model_view.show_figure(ToyDatasetPlot(toy_dataset, fitted_model, probabilities))
        estimates = practice_fit.estimated_parameters.ravel().tolist()
        for cell, value in zip(chain(*self.estimate_labels), estimates, strict=False):
            cell.setText(format_signed(value))
        verdict = _(
            "The fit put {right:.0%} of the rows in the group that made them. "
            "Try more rows, or move the groups closer together."
        )
        self.verdict_label.setText(verdict.format(right=practice_fit.accuracy))

    def _on_open_clicked(self) -> None:
        if practice_fit := self.practice_fit:
            self._open_in_main_window(
                DataSource(pasted_text=practice_fit.csv_text),
                create_settings(practice_fit.toy_dataset.domain),
            )
