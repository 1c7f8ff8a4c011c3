"""The two EM pages: the E-step and M-step, and the lower bound on the log-likelihood."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSpinBox

from engine.core.arrays import FloatArray
from engine.core.translation import N_, _
from engine.projection.viewport import compute_padded_viewport
from gui.figures.axes import Axes, compute_integer_ticks
from gui.state import theme
from gui.tutorial.em_walkthrough import EMWalkthrough, WalkthroughPanel
from gui.tutorial.figures import ChartCurve, ChartPoint, TutorialChart
from gui.tutorial.formula import FormulaLabel, format_significant
from gui.tutorial.page import (
    StepPanel,
    TutorialPage,
    create_commentary_label,
    create_group_label,
    create_split_layout,
    create_titled_layout,
    format_signed,
)
from gui.widgets.controls import (
    STRETCH,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.figure_view import FigureView

E_STEP_DESCRIPTION = N_(
    "Keep the groups still, and ask how well each one explains each row. Share every row out "
    "among the groups in those proportions: these are its memberships."
)
M_STEP_DESCRIPTION = N_(
    "Keep the memberships still, and fit each group afresh to its share of the rows. It moves "
    "to their average, takes on their spread, and weighs as much as they add up to."
)
E_STEP_FORMULAS = {
    "gaussian": "r_{nk} = [π_k p(x_n | μ_k, C_k) / ∑_j π_j p(x_n | μ_j, C_j)]",
    "dirichlet": "r_{nk} = [π_k p(x_n | α_k) / ∑_j π_j p(x_n | α_j)]",
}
M_STEP_FORMULAS = {
    "gaussian": "π_k = [∑_n r_{nk} / N]     μ_k = [∑_n r_{nk} x_n / ∑_n r_{nk}]\n"
    "C_k = [∑_n r_{nk} (x_n − μ_k)(x_n − μ_k)^T / ∑_n r_{nk}]",
    "dirichlet": "π_k = [∑_n r_{nk} / N]\n"
    "ψ(α_{kd}) − ψ(∑_j α_{kj}) = [∑_n r_{nk} log x_{nd} / ∑_n r_{nk}]",
}
SYMBOL_DESCRIPTIONS = {
    "gaussian": N_(
        "x is one of N rows, and r its membership of a group. A group has a weight π, a centre μ "
        "and a spread C; its density p says how much it expects a row there. ∑ means “add up”."
    ),
    "dirichlet": N_(
        "x is one of N rows, and r its membership of a group. A group has a weight π, a density "
        "p, and an α for each part. ∑ means “add up”, and ψ is the digamma function."
    ),
}
BOUND_FORMULA = "log L  ≥  ∑_n ∑_k r_{nk} log [π_k p(x_n | θ_k) / r_{nk}]"
# Multiples of the M-step's parameter update: 0 is before it, and 1 is after it.
STEP_SIZES = np.linspace(-0.6, 2.2, 29)


class StepsPage(TutorialPage):
    def __init__(self, walkthrough: EMWalkthrough) -> None:
        super().__init__()
        self._walkthrough, self.walkthrough_panel = walkthrough, WalkthroughPanel(walkthrough)
        self.e_step_panel = StepPanel(_("E-step: share out the rows"), _(E_STEP_DESCRIPTION))
        self.m_step_panel = StepPanel(_("M-step: refit the groups"), _(M_STEP_DESCRIPTION))
        row_count = len(walkthrough.toy_dataset.values)
        self.row_spin_box = with_accessible_name(
            QSpinBox(minimum=1, maximum=row_count), _("Row for Bayes’ rule")
        )
        responsibilities = walkthrough.step_state.run_next_step().responsibilities
        self.row_spin_box.setValue(int(responsibilities.max(axis=0).argmin()) + 1)
        self.row_spin_box.valueChanged.connect(self._refresh)
        self.walkthrough_panel.view.row_clicked.connect(
            lambda index: self.row_spin_box.setValue(index + 1)
        )
        self._hint_label, self.bayes_grid = create_label(role="muted"), QGridLayout()
        self._symbols_label = create_label(role="muted")
        self._symbols_label.setContentsMargins(11, 0, 11, 0)
        self._populate_bayes_grid()

        heading = create_label(_("Bayes’ rule for one row"), "heading", word_wrap=False)
        bayes_layout = create_vbox(
            create_hbox(heading, STRETCH, self.row_spin_box),
            self._hint_label,
            self.bayes_grid,
            spacing=3,
        )
        bayes_layout.setContentsMargins(11, 0, 11, 0)
        introduction = _(
            "If we knew each row’s group, we could fit the groups by averaging. If we knew the "
            "groups, we could place the rows. Knowing neither, EM (expectation–maximisation) "
            "guesses the groups, and then does each job in turn."
        )
        panels_layout = create_vbox(
            self.e_step_panel,
            self.m_step_panel,
            self._symbols_label,
            STRETCH,
            bayes_layout,
            STRETCH,
            spacing=6,
        )
        content_layout = create_split_layout(self.walkthrough_panel, panels_layout)
        self.set_content(introduction, content_layout, stretch_index=0)
        walkthrough.state_changed.connect(self._refresh)
        self._refresh()

    def _populate_bayes_grid(self) -> None:
        titles = _("Weight"), _("× Density"), _("= Product"), _("Membership")
        self.bayes_grid.setVerticalSpacing(2)
        self.value_labels = [
            [create_label(word_wrap=False) for _title in titles] for _row_index in range(4)
        ]
        header_labels = [create_label(title, "muted", word_wrap=False) for title in titles]
        for row_index, cells in enumerate([header_labels, *self.value_labels]):
            for column_index, cell in enumerate(cells, 1):
                self.bayes_grid.addWidget(
                    cell, row_index, column_index, Qt.AlignmentFlag.AlignRight
                )
                self.bayes_grid.setColumnStretch(column_index, 1)
        for group_number in (1, 2, 3):
            self.bayes_grid.addWidget(create_group_label(group_number), group_number, 0)
            self.value_labels[group_number - 1][-1].setProperty("role", "strong")
        self.bayes_grid.addWidget(create_label(_("Total"), "muted", word_wrap=False), 4, 0)

    def _refresh(self) -> None:
        step_state = self._walkthrough.step_state
        method = self._walkthrough.toy_dataset.domain.method
        index = self.row_spin_box.value() - 1
        for panel, step, formulas in (
            (self.e_step_panel, "E", E_STEP_FORMULAS),
            (self.m_step_panel, "M", M_STEP_FORMULAS),
        ):
            panel.formula.show_formula(formulas[method])
            panel.set_highlighted(step_state.step == step)
        self._symbols_label.setText(_(SYMBOL_DESCRIPTIONS[method]))
        self.walkthrough_panel.view.highlight_row(index)
        self._hint_label.setText(
            _("Click any row. Its memberships are each product’s share of the total.")
            if step_state.step == "E"
            else _("Click any row. The next E-step will give it these memberships.")
        )
        bayes_terms = step_state.compute_bayes_terms(index)
        total = float(bayes_terms.products.sum())
        columns = (
            [*(f"{weight:.3f}" for weight in bayes_terms.weights), ""],
            [*map(format_significant, bayes_terms.densities), ""],
            [*map(format_significant, bayes_terms.products), format_significant(total)],
            [f"{share:.1%}" for share in (*bayes_terms.responsibilities, 1)],
        )
        for cells, texts in zip(self.value_labels, zip(*columns, strict=True), strict=True):
            for cell, text in zip(cells, texts, strict=True):
                cell.setText(text)


class LowerBoundPage(TutorialPage):
    def __init__(self, walkthrough: EMWalkthrough) -> None:
        super().__init__()
        self._walkthrough = walkthrough
        self.walkthrough_panel = WalkthroughPanel(walkthrough)
        self.explanation_label = create_commentary_label()
        self.iteration_view = FigureView(_("This round, close up"))
        self.history_view = FigureView(_("Every round so far"))
        introduction = _(
            "The likelihood is a hard hill to climb directly. So the E-step builds a simpler hill "
            "underneath it, the lower bound, which touches it where we stand. The M-step goes to "
            "the top of that one, and the likelihood above can only be higher still."
        )
        charts_layout = create_vbox(
            FormulaLabel(BOUND_FORMULA),
            create_titled_layout(self.iteration_view),
            create_titled_layout(self.history_view),
        )
        charts_layout.setStretch(1, 1)
        charts_layout.setStretch(2, 1)
        content_layout = create_split_layout(self.walkthrough_panel, charts_layout)
        self.set_content(introduction, content_layout, self.explanation_label, stretch_index=0)
        walkthrough.state_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        step_state = self._walkthrough.step_state
        log_likelihood, lower_bound = self._walkthrough.score_history[-1]
        template = {
            "start": _("We stand at the dot. Do the E-step to build the first bound."),
            "E": _("After the E-step, the bound touches the log-likelihood: both are {bound}."),
            "M": _(
                "The M-step climbed the bound to {bound}. The log-likelihood there is "
                "{likelihood}, and the next E-step will close the gap."
            ),
        }[step_state.step]
        bound, likelihood = format_signed(lower_bound), format_signed(log_likelihood)
        self.explanation_label.setText(template.format(bound=bound, likelihood=likelihood))
        self.iteration_view.show_figure(self._create_iteration_chart())
        self.history_view.show_figure(self._create_history_chart())

    def _create_iteration_chart(self) -> TutorialChart:
        step_state = self._walkthrough.step_state
        scored_state = step_state.run_next_step() if step_state.step == "start" else step_state
        scores = scored_state.compute_line_scores(STEP_SIZES)
        y_min, y_max = scores[np.abs(STEP_SIZES).argmin(), 0], float(scores[:, 0].max())
        y_range = max(y_max - y_min, 0.01)
        viewport = STEP_SIZES[0], y_min - 0.6 * y_range, STEP_SIZES[-1], y_max + 0.15 * y_range
        x_ticks = [(0.0, _("before the M-step")), (1.0, _("after it"))]
        axes = Axes(viewport, x_locator=lambda *_range: x_ticks)
        return self._create_score_chart(axes, STEP_SIZES, scores, float(step_state.step == "M"))

    def _create_history_chart(self) -> TutorialChart:
        scores = np.array(self._walkthrough.score_history)
        scores[0, 1] = scores[0, 0]  # there is no bound before the first E-step
        iterations = np.arange(len(scores)) / 2
        # The first iteration's gain would dominate the y range, so it is excluded.
        visible_scores = scores[2:] if len(scores) > 3 else scores
        points = np.tile(visible_scores.reshape(-1, 1), 2)
        _left, y_min, _right, y_max = compute_padded_viewport(points, 0.1)
        viewport = 0, y_min, max(1.05 * iterations[-1], 5), y_max
        axes = Axes(viewport, _("Round"), x_locator=compute_integer_ticks)
        return self._create_score_chart(axes, iterations, scores, iterations[-1])

    def _create_score_chart(
        self, axes: Axes, xs: FloatArray, scores: FloatArray, current_x: float
    ) -> TutorialChart:
        """Return a chart of the log-likelihood and any lower bound, each marked at `current_x`."""
        styles = [(theme.get_current_theme().accent, _("Log-likelihood"), False)]
        if self._walkthrough.step_state.step != "start":
            styles.append((theme.get_group_color(5), _("Lower bound"), True))
        curves = [
            ChartCurve(np.column_stack([xs, ys]), *style)
            for ys, style in zip(scores.T, styles, strict=False)
        ]
        markers = [
            ChartPoint(current_x, y, curve.color)
            for y, curve in zip(self._walkthrough.score_history[-1], curves, strict=False)
        ]
        return TutorialChart(axes, curves, markers)
