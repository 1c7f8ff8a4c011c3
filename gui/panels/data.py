"""The Data panel: table size, input diagnostics, part selection and data kind, above Settings."""

from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.clustering.registry import METHODS
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.table import ReadOptions
from engine.core.transforms import Merge
from engine.core.translation import N_, _
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.part_selection import get_selected_parts
from engine.preprocessing.pipeline.description import describe_rows
from engine.selection.result import filter_table_diagnostics
from engine.summaries.part_names import format_part_name, shorten_name
from engine.summaries.row_totals import describe_totals, infer_incomplete_total
from gui.panels.part_list import PartList
from gui.panels.suggestions import SuggestionList
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.preparation import list_part_candidates
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    format_tooltip,
    insert_break_points,
)
from gui.widgets.diagnostic_list import GROUP_DIAGNOSTIC_CODES, DiagnosticList

DATA_KIND_LABELS = {
    "shares": N_("Shares of a whole"),
    "amounts": N_("Amounts"),
    "counts": N_("Counts"),
    "measurements": N_("Plain measurements"),
}
AMOUNTS_DIAGNOSTIC = create_diagnostic("amounts").with_remedy(
    "treat-as-measurements", data_kind="measurements"
)
# Debounce interval, so that toggling several parts starts only one fit.
DEBOUNCE_MS = 350


class DataPanel(QWidget):
    prepare_requested = Signal()

    def __init__(self, document: Document, settings_panel: QWidget) -> None:
        super().__init__()
        self._document = document
        self._name_label, self.rows_label = create_label(role="strong"), create_label(role="muted")
        self.prepare_button = create_button(_("Prepare…"), self.prepare_requested.emit, "link")
        self.prepare_button.setToolTip(
            _("Filter, weight, pivot or join, and check how the file was read.")
        )
        self.sheet_combo = ValueComboBox(_("Sheet"))
        self.sheet_combo.value_selected.connect(self._select_sheet)
        self.composition_combo = ValueComboBox(_("Sets of columns that make a whole"))
        self.composition_combo.value_selected.connect(self._select_parts)
        self.part_list = PartList()
        self.part_list.checks_changed.connect(self._on_checks_changed)
        self.part_list.merge_requested.connect(self._merge_parts)
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._commit_checks)
        self.totals_label = create_label(role="muted")
        self.remainder_checkbox = QCheckBox()
        self.remainder_checkbox.clicked.connect(self._set_remainder_enabled)
        self.data_kind_combo = ValueComboBox(_("What the numbers are"))
        self.data_kind_combo.value_selected.connect(
            lambda data_kind: document.change_settings(data_kind=data_kind)
        )
        self.standardize_checkbox = QCheckBox(_("Give all columns the same spread"))
        self.standardize_checkbox.clicked.connect(
            lambda is_checked: document.change_settings(standardize=is_checked)
        )
        self.diagnostic_list = DiagnosticList(document)
        self.suggestion_list = SuggestionList(document)
        rows_layout = create_hbox(self.rows_label)
        rows_layout.setStretch(0, 1)
        rows_layout.addWidget(self.prepare_button, alignment=Qt.AlignmentFlag.AlignTop)
        layout = create_vbox(
            create_label(_("Data"), "heading"),
            create_vbox(self._name_label, rows_layout, spacing=0),
            self.sheet_combo,
            self.diagnostic_list,
            self.suggestion_list,
            self.part_list.header_layout,
            self.composition_combo,
            self.part_list,
            self.totals_label,
            self.remainder_checkbox,
            self.data_kind_combo,
            self.standardize_checkbox,
            settings_panel,
            self.diagnostic_list.detach_minor_notes(),
            margin=10,
        )
        layout.insertSpacing(layout.indexOf(settings_panel), 6)
        layout.setStretchFactor(self.part_list, 1)
        layout.addStretch()  # factor 0: it takes only the height that the list leaves
        self.setLayout(layout)
        document.table_changed.connect(self._on_table_changed)
        document.document_opened.connect(self.part_list.reset_view)
        document.settings_changed.connect(self._update_controls)
        document.dataset_changed.connect(self._start_totals_job)
        document.runner.jobs_changed.connect(self._update_sheet_combo)
        for signal in (document.table_changed, document.dataset_changed, document.result_changed):
            signal.connect(self._update_assumptions)
        self._on_table_changed()
        self.part_list.reset_view()
        self._start_totals_job()
        self._update_assumptions()

    def _on_checks_changed(self) -> None:
        self._debounce_timer.start()
        self._update_totals()
        self._start_totals_job()

    def _commit_checks(self) -> None:
        self._debounce_timer.stop()
        self._select_parts(self.part_list.checked_values)

    def _merge_parts(self, merge: Merge) -> None:
        if self._debounce_timer.isActive():
            self._commit_checks()
        self._document.edit_preparation(
            lambda preparation, progress: preparation.with_merge(merge, progress)
        )

    def _select_parts(self, parts: tuple[str, ...] | None) -> None:
        if parts is not None:
            self._document.change_settings(parts=parts, composition_total=None)

    def _select_sheet(self, sheet: str) -> None:
        if source := self._document.state.source:
            self._document.reload_source(replace(source, options=ReadOptions(sheet=sheet)))

    def _update_sheet_combo(self) -> None:
        """Select the open sheet once no read job is running, which reverts a failed switch."""
        if (table := self._document.table) and "read" not in self._document.runner.jobs:
            self.sheet_combo.set_value(table.options.sheet)

    def _set_remainder_enabled(self, is_enabled: bool) -> None:
        if table := self._document.table:
            parts = self.part_list.checked_values
            total = infer_incomplete_total(table, parts) if is_enabled else None
            self._document.change_settings(parts=parts, composition_total=total)

    def _on_table_changed(self) -> None:
        if (table := self._document.table) is None:
            return
        self._name_label.setText(insert_break_points(shorten_name(table.name, 60)))
        self._name_label.setToolTip(format_tooltip(table.name))
        can_select_sheet = len(table.sheets) > 1 and self._document.state.source is not None
        sheet_options = {sheet: _("Sheet: {name}").format(name=sheet) for sheet in table.sheets}
        self.sheet_combo.set_options(sheet_options, table.options.sheet)
        self.sheet_combo.setVisible(can_select_sheet)
        self.part_list.show_parts(list_part_candidates(table))
        self.totals_label.clear()
        self._update_controls()

    def _update_controls(self) -> None:
        table, settings = self._document.table, self._document.settings
        if table is None:
            return
        self._debounce_timer.stop()
        parts = get_selected_parts(table, settings)
        self.part_list.set_checked_values(parts)
        composition_options: dict[tuple[str, ...] | None, str] = {
            composition.parts: _format_part_range(composition.parts)
            for composition in table.compositions
        }
        if parts not in composition_options:
            composition_options[None] = _("Your own choice")
        self.composition_combo.set_options(
            composition_options, parts if parts in composition_options else None
        )
        self.composition_combo.setVisible(len(table.compositions) > 1)
        self.standardize_checkbox.setVisible(settings.data_kind == "measurements")
        self.standardize_checkbox.setChecked(settings.standardize)
        self.data_kind_combo.set_value(settings.data_kind)
        self._update_totals()

    def _update_totals(self) -> None:
        table, settings = self._document.table, self._document.settings
        assert table is not None
        parts, is_compositional = (
            self.part_list.checked_values,
            settings.data_kind != "measurements",
        )
        self.totals_label.setVisible(is_compositional)
        self.remainder_checkbox.setChecked(settings.composition_total is not None)
        composition_total = infer_incomplete_total(table, parts) if is_compositional else None
        self.remainder_checkbox.setVisible(composition_total is not None)
        self.remainder_checkbox.setText(
            _("Add “Other” to make up {whole:,g}").format(whole=composition_total or 0)
        )

    def _start_totals_job(self) -> None:
        """Describe the totals of the ticked parts, from the fit's dataset if they are its parts."""
        document, parts = self._document, self.part_list.checked_values
        table, dataset, settings = document.table, document.dataset, document.settings
        is_pending = self._debounce_timer.isActive()

        def describe_parts(_job: Job) -> str:
            if len(parts) < 2:
                return _("Tick at least two parts.")
            if table and is_pending:
                with suppress(InputError):  # the fit reports it
                    pending_settings = replace(settings, parts=parts, composition_total=None)
                    return describe_totals(prepare_dataset(table, pending_settings))
            elif dataset and not dataset.is_measurements:
                return describe_totals(dataset, settings.composition_total is not None)
            return ""

        document.runner.start("totals", "", describe_parts, self.totals_label.setText)

    def _update_rows_label(self) -> None:
        table, dataset = self._document.table, self._document.dataset
        if table is None:
            return
        # The dataset also excludes the rows that cannot be fitted.
        text = describe_rows(
            replace(table, excluded_rows=dataset.excluded_rows) if dataset else table
        )
        sheet = table.options.sheet if self.sheet_combo.isHidden() else None
        self.rows_label.setText(" · ".join(filter(None, [sheet, text])))

    def _update_assumptions(self) -> None:
        self._update_rows_label()
        document = self._document
        table, dataset, data_kind = document.table, document.dataset, document.settings.data_kind
        automatic_text = _("Decide automatically")
        parts = get_selected_parts(table, document.settings) if table else ()
        diagnostics = (
            *(filter_table_diagnostics(table, parts) if table else ()),
            *(dataset.diagnostics if dataset else ()),
        )
        if result := document.result:
            diagnostics = tuple(
                diagnostic
                for diagnostic in result.diagnostics
                if diagnostic.code not in GROUP_DIAGNOSTIC_CODES
            )
        if dataset and data_kind == "auto":
            inferred_kind = dataset.data_kind
            if inferred_kind == "amounts":
                diagnostics = (*diagnostics, AMOUNTS_DIAGNOSTIC)
            elif inferred_kind == "counts" and result:
                inferred_kind = "counts" if METHODS[result.model.method].uses_counts else "amounts"
            automatic_text = _("{kind} (automatic)").format(kind=_(DATA_KIND_LABELS[inferred_kind]))
        self.data_kind_combo.set_options(
            {"auto": automatic_text, **{key: _(name) for key, name in DATA_KIND_LABELS.items()}},
            data_kind,
        )
        self.diagnostic_list.show_diagnostics(diagnostics)


def _format_part_range(parts: tuple[str, ...]) -> str:
    template = _("{count} parts: {first} … {last}")
    return template.format(
        count=len(parts), first=format_part_name(parts, 0), last=format_part_name(parts, -1)
    )
