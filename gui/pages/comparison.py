"""The Compare tab: each method's result on the same table, and their pairwise agreement."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QCheckBox

from engine.clustering.registry import METHODS
from engine.core.translation import _, ngettext
from engine.evaluation.method_comparison import (
    SAMPLE_SIZE,
    MethodComparison,
    compare_methods,
    compute_agreement_matrix,
)
from gui.figures.agreement import AgreementMap
from gui.figures.figure_grid import FigureGrid
from gui.figures.scene_plots import plot_rows
from gui.pages.page import Page
from gui.state.document import Document
from gui.state.scene import Scene
from gui.widgets.adaptive_layouts import FlowLayout
from gui.widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
)
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.painting import Figure

MAX_PLOTTED_ROWS = 600
PLOT_JOB_KEY = "comparison plots"


class ComparisonPage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(document, document.result_changed, document.scene_changed)
        self.comparisons: list[MethodComparison] = []
        self._cache_key: object = None
        self.summary_label, self._method_button_layout = create_label(), FlowLayout(spacing=10)
        self.same_count_checkbox = QCheckBox(_("Ask each method for the same number of groups"))
        self.same_count_checkbox.setChecked(True)
        self.same_count_checkbox.toggled.connect(self.refresh)
        self.compare_button = create_button(_("Compare them now"), self.refresh)
        document.runner.jobs_changed.connect(self._update_status)
        self.figure_view = AutoHeightView(_("The methods side by side"))
        options_layout = create_hbox(self.same_count_checkbox, self.compare_button, STRETCH)
        items = self.summary_label, options_layout, self.figure_view, self._method_button_layout
        content_frame = create_frame(create_vbox(*items, STRETCH, margin=12), "page")
        self.setLayout(create_vbox(create_scroll_area(content_frame)))

    def get_title(self) -> str:
        return _("Compare")

    def get_figures(self) -> dict[str, Figure]:
        if not isinstance(grid := self.figure_view.figure, FigureGrid):
            return {}
        # As one panel among the plots, the table would be too small to print.
        *plots, (agreement_title, agreement_map) = grid.panels
        return {self.get_title(): FigureGrid(tuple(plots), 3), agreement_title: agreement_map}

    @property
    def _requested_group_count(self) -> int | None:
        """The group count to request from each method, or None for automatic.

        Never 1, because all methods would agree trivially.
        """
        group_count = result.model.group_count if (result := self.document.result) else 0
        return group_count if self.same_count_checkbox.isChecked() and group_count > 1 else None

    def refresh(self) -> None:
        result, runner = self.document.result, self.document.runner
        self.same_count_checkbox.setVisible(result is not None and result.model.group_count > 1)
        cache_key = result, (group_count := self._requested_group_count)
        if cache_key != self._cache_key or not (self.comparisons or "compare" in runner.jobs):
            self._cache_key, self.comparisons = cache_key, []
            if result:
                title = _("Running every method…")
                runner.start(
                    "compare",
                    title,
                    lambda job: compare_methods(result, group_count, job.report_progress),
                    self._on_comparison_finished,
                )
        self._show_comparisons()

    def _on_comparison_finished(self, comparisons: list[MethodComparison]) -> None:
        self.comparisons = comparisons
        self._show_comparisons()

    def _update_status(self) -> None:
        result, is_running = self.document.result, "compare" in self.document.runner.jobs
        self.compare_button.setVisible(
            result is not None and not is_running and not self.comparisons
        )
        if result is None:
            self.summary_label.setText(_("No groups yet."))
        elif not self.comparisons:
            self.summary_label.setText(_("Running every method…") if is_running else "")

    def _show_comparisons(self) -> None:
        scene, comparisons = self.document.scene, self.comparisons
        clear_layout(self._method_button_layout)
        self._update_status()
        if scene is None or scene.result is not self.document.result or not comparisons:
            self.document.runner.cancel(PLOT_JOB_KEY)
            self.figure_view.show_figure(None)
            return
        self.document.runner.start(
            PLOT_JOB_KEY,
            "",
            lambda _job: [_plot_comparison(scene, comparison) for comparison in comparisons],
            self._show_plots,
        )

    def _show_plots(self, plots: list[Figure]) -> None:
        scene, comparisons = self.document.scene, self.comparisons
        if scene is None or scene.result is not self.document.result:  # while the page was hidden
            return
        method_names = tuple(_(METHODS[comparison.method].label) for comparison in comparisons)
        ari_matrix = compute_agreement_matrix(comparisons)
        panels: list[tuple[str, Figure]] = []
        self._method_button_layout.addWidget(create_label(_("Use:"), "muted", word_wrap=False))
        for name, comparison, plot in zip(method_names, comparisons, plots, strict=True):
            template = ngettext(
                "{method}: {count} group", "{method}: {count} groups", comparison.group_count
            )
            panels.append((template.format(method=name, count=comparison.group_count), plot))
            group_count = self._requested_group_count and comparison.group_count
            select_method = partial(
                self.document.change_settings, method=comparison.method, group_count=group_count
            )
            self._method_button_layout.addWidget(create_button(name, select_method, "link"))
        panels.append((_("Agreement"), AgreementMap(method_names, ari_matrix)))
        self.figure_view.show_figure(
            FigureGrid(tuple(panels), 4, min_panel_width=120, has_wide_last_panel=True)
        )
        upper_triangle = np.triu_indices(len(comparisons), 1)
        pairwise_ari = ari_matrix[upper_triangle] if len(comparisons) > 1 else ari_matrix
        sentences = [
            _describe_agreement(float(np.median(pairwise_ari))),
            _("Agreement is 1 for the same groups and 0 for chance (the adjusted Rand index)."),
        ]
        if len(scene.draw_order) > SAMPLE_SIZE:
            sentences.append(
                _("The methods were run on a sample of {rows:,} rows.").format(rows=SAMPLE_SIZE)
            )
        self.summary_label.setText(" ".join(sentences))


def _plot_comparison(scene: Scene, comparison: MethodComparison) -> Figure:
    values = scene.dataset.take_values(scene.draw_order[:MAX_PLOTTED_ROWS])
    weights = scene.get_point_weights(MAX_PLOTTED_ROWS)
    plot = plot_rows(scene, values, comparison.model, show_outlines=True, weights=weights)
    return replace(plot, axes=plot.axes.with_labels_hidden(), arrows=(), has_labels=False)


def _describe_agreement(median_ari: float) -> str:
    if median_ari >= 0.8:
        return _("The methods find much the same groups.")
    if median_ari >= 0.5:
        return _("The methods agree on the outline, and differ on the rows in between.")
    return _("The methods find different groups, so take any one of them with care.")
