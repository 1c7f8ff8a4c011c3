"""The dialog that edits a copy of the document's Preparation, and commits it on OK."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from engine.core.diagnostics import Diagnostic, InputError, Remedy
from engine.core.progress import ProgressCallback
from engine.core.table import ReadOptions, Table
from engine.core.transforms import Join, Pivot, Transform, get_transforms
from engine.core.translation import _
from engine.preprocessing.loading import read_source_table
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.result import filter_table_diagnostics
from gui.panels.prepare.join_form import JoinForm
from gui.panels.prepare.preview import PreviewPanel, create_legend_labels
from gui.panels.prepare.read_options import ReadOptionsForm
from gui.panels.prepare.step_form import FORM_JOB_KEY, StepForm
from gui.panels.prepare.step_list import StepList
from gui.state.data_source import DataSource, is_read_options_remedy
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.preparation import Preparation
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
from gui.widgets.diagnostic_list import NoteList
from gui.widgets.tab_order import list_tab_stops, move_focus

StandardButton = QDialogButtonBox.StandardButton

JOB_KEY = "preview"
INITIAL_SIZE = QSize(1140, 660)
SIDEBAR_WIDTH_PX = 330
# Debounce interval, so that typing a value starts only one preview.
DEBOUNCE_MS = 200
# Diagnostics that only repeat the description of a step.
STEP_CODES = ("pivoted", "pivoted-blocks", "differences")


@dataclass(frozen=True, eq=False)
class _Preview:
    """The outcome of an edit. A table without parts is returned with its `error`."""

    preparation: Preparation | None = None
    input_table: Table | None = None  # see StepForm
    error: Diagnostic | None = None


class PrepareDialog(QDialog):
    def __init__(
        self, document: Document, failed_source: DataSource | None, parent: QWidget
    ) -> None:
        """Edit the open table or, if it is given, `failed_source`, which could not be opened."""
        super().__init__(parent)
        self.setWindowTitle(_("Prepare the data"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document, self.source = document, failed_source or document.state.source
        self._is_new_document = failed_source is not None and not document.is_open_source(
            failed_source
        )
        self._original = None if self._is_new_document else document.state.preparation
        # `_draft` has the listed steps. `_preview` may also have the step of `form`.
        self._draft = self._preview = _Preview(self._original)
        # Reading starts from the last edit of the steps, so that trying an option loses none.
        self._last_edited = self._original
        self.form: StepForm | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._preview_form)

        self.step_list = StepList()
        self.step_list.removal_requested.connect(self._remove_step)
        self.step_list.form_requested.connect(self.open_form)
        overview_layout = create_vbox(self.step_list, spacing=16)
        if self.source:
            self.options_form = ReadOptionsForm(self.source)
            self.options_form.options_changed.connect(self.change_options)
            heading_label = create_label(_("How it was read"), "heading")
            overview_layout.addLayout(create_vbox(heading_label, self.options_form))
        self._overview_frame = create_frame(overview_layout)
        self._form_title_label, self._form_layout = create_label(role="heading"), create_vbox()
        self.add_button = create_button(_("Add this step"), self._add_step, "primary")
        self.back_button = create_button(_("Back"), self._discard_form)
        button_layout = create_hbox(self.add_button, self.back_button, STRETCH)
        self._form_frame = create_frame(
            create_vbox(self._form_title_label, self._form_layout, button_layout, spacing=10)
        )
        QShortcut(QKeySequence.StandardKey.Cancel, self._form_frame, self._discard_form)
        self.note_list = NoteList(self._can_apply_remedy, self._apply_remedy)
        sidebar_layout = create_vbox(
            self._overview_frame, self._form_frame, self.note_list, STRETCH, spacing=14
        )
        sidebar_layout.setContentsMargins(0, 0, 8, 0)
        self._sidebar = create_scroll_area(create_frame(sidebar_layout))
        self._sidebar.setFixedWidth(SIDEBAR_WIDTH_PX)

        self.error_label, self._remedies_layout = create_label(), create_hbox()
        error_layout = create_hbox(self.error_label, self._remedies_layout, margin=8)
        error_layout.setStretch(0, 1)
        self._error_banner = create_frame(error_layout, "banner")
        self.preview_panel = PreviewPanel()
        button_box = QDialogButtonBox(StandardButton.Ok | StandardButton.Cancel)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.ok_button = button_box.button(StandardButton.Ok)
        footer_layout = create_hbox(FlowLayout(*create_legend_labels()), button_box)
        footer_layout.setStretch(0, 1)
        main_layout = create_vbox(self._error_banner, self.preview_panel, footer_layout, spacing=8)
        main_layout.setStretch(1, 1)
        self.setLayout(create_hbox(self._sidebar, main_layout, margin=14))
        self.resize((self.screen().availableSize() - QSize(16, 48)).boundedTo(INITIAL_SIZE))
        self._form_frame.hide()
        self._error_banner.hide()
        # A job that was already running may replace the table that this dialog has copied.
        document.table_changed.connect(self.reject)
        if failed_source:
            self.change_options({})
        else:
            original = document.state.preparation
            self._start_edit(lambda _progress: original, self._show_draft)

    def change_options(self, changes: Mapping[str, Any]) -> None:
        """Apply `changes` and read the source again. Changing "sheet" resets the other options."""
        assert self.source is not None
        options = ReadOptions() if "sheet" in changes else self.source.options
        self.source = replace(self.source, options=replace(options, **changes))
        read_source = self._last_edited.with_source if self._last_edited else _read_new_source
        self._start_edit(partial(read_source, self.source), self._show_draft)

    def open_form(self, form_class: type[StepForm], title: str) -> None:
        preparation, input_table = self._draft.preparation, self._draft.input_table
        assert preparation is not None and input_table is not None
        self.form = form = form_class(preparation, input_table, self._document.runner)
        form.transforms_changed.connect(self._on_form_changed)
        form.rows_requested.connect(self.preview_panel.show_rows)
        form.input_rejected.connect(self._show_form_error)
        self._form_title_label.setText(title)
        self._form_layout.addWidget(form)
        self._overview_frame.hide()
        self._form_frame.show()
        self._show_preview(self._draft)
        self.preview_panel.sheet_view.horizontalScrollBar().setValue(0)
        form.show()
        next(iter(list_tab_stops(form)), self.back_button).setFocus()
        if isinstance(form, JoinForm):
            form.prompt_file()

    def focusNextPrevChild(self, is_forward: bool) -> bool:
        return move_focus(self, is_forward)

    def done(self, result: int) -> None:
        document, preparation = self._document, self._preview.preparation
        self._debounce_timer.stop()
        document.runner.cancel(JOB_KEY, FORM_JOB_KEY)
        document.table_changed.disconnect(self.reject)
        if result == QDialog.DialogCode.Accepted and preparation:
            if self._original is None:
                document.open_preparation(preparation)
            elif _has_changes(preparation, self._original):
                document.commit_preparation(preparation)
            else:
                document.show_error(None)
        super().done(result)

    def _can_apply_remedy(self, remedy: Remedy) -> bool:
        return self.source is not None and self.form is None and is_read_options_remedy(remedy)

    def _apply_remedy(self, remedy: Remedy) -> None:
        self.change_options(remedy.changes)

    def _remove_step(self, transform: Transform) -> None:
        assert self._draft.preparation is not None
        edit = partial(self._draft.preparation.without_transform, transform)
        self._start_edit(edit, self._on_step_removed)

    def _on_step_removed(self, preview: _Preview) -> None:
        if preview.preparation:
            self._last_edited = preview.preparation
            self._show_draft(preview)
        else:
            self._show_preview(self._draft)
            error = _("A later step needs this one. {reason}").format(reason=preview.error)
            self.error_label.setText(error)
            self._error_banner.show()
        self.step_list.add_button.setFocus()

    def _on_form_changed(self) -> None:
        self._document.runner.cancel(JOB_KEY)
        self.ok_button.setEnabled(False)
        self.add_button.setEnabled(False)
        self._debounce_timer.start()

    def _preview_form(self) -> None:
        assert self.form is not None
        draft, transforms = self.form.preparation, self.form.get_transforms()
        if transforms:
            draft = replace(draft, joined_paths=(*draft.joined_paths, *self.form.input_paths))
            self._start_edit(partial(draft.with_transforms, transforms), self._show_preview)
        else:
            self._show_preview(self._draft)

    def _show_form_error(self, error: Diagnostic) -> None:
        self._debounce_timer.stop()
        self._show_preview(_Preview(error=error))

    def _add_step(self) -> None:
        self._last_edited = self._preview.preparation
        self._close_form(self._preview)

    def _discard_form(self) -> None:
        self._close_form(self._draft)

    def _close_form(self, draft: _Preview) -> None:
        self._debounce_timer.stop()
        self._document.runner.cancel(JOB_KEY, FORM_JOB_KEY)
        self.form = None
        self._form_frame.hide()
        clear_layout(self._form_layout)
        self._overview_frame.show()
        self._show_draft(draft)
        self.step_list.add_button.setFocus()

    def _start_edit(
        self,
        edit: Callable[[ProgressCallback], Preparation],
        on_finished: Callable[[_Preview], None],
    ) -> None:
        self.ok_button.setEnabled(False)
        self.step_list.setEnabled(False)
        self.preview_panel.progress_bar.show()
        self._document.runner.start(JOB_KEY, "", partial(_compute_preview, edit), on_finished)

    def _show_draft(self, preview: _Preview) -> None:
        """Show `preview` and, unless its file could not be read, list its steps."""
        if preparation := preview.preparation:
            self._draft = preview
            self.step_list.show_steps(preparation.table.pipeline, preparation.inferred_pipeline)
        else:
            path = self.source and self.source.path
            self.preview_panel.show_nothing(path.name if path else "")
        if self.source:
            table = preparation.table if preparation else None
            self.options_form.show_options(self.source.options, table)
        self._show_preview(preview)

    def _show_preview(self, preview: _Preview) -> None:
        self._preview, error, preparation = preview, preview.error, preview.preparation
        self.preview_panel.progress_bar.hide()
        self.ok_button.setEnabled(error is None)
        self.step_list.setEnabled(preparation is not None)
        self.add_button.setEnabled(preparation is not None and preview is not self._draft)
        (self.add_button if self.form else self.ok_button).setDefault(True)
        self._error_banner.setVisible(error is not None)
        self.error_label.setText(str(error or ""))
        clear_layout(self._remedies_layout)
        for remedy in filter(self._can_apply_remedy, error.remedies if error else ()):
            button = create_button(str(remedy), partial(self._apply_remedy, remedy))
            self._remedies_layout.addWidget(button)
        diagnostics = (
            filter_table_diagnostics(preparation.table, preparation.selected_parts)
            if preparation
            else ()
        )
        diagnostics = tuple(each for each in diagnostics if each.code not in STEP_CODES)
        if self.form:  # only those that its step adds, such as the unmatched keys of a join
            known_diagnostics = self.form.table.diagnostics
            diagnostics = tuple(each for each in diagnostics if each not in known_diagnostics)
            preparation = preparation or self.form.preparation
        self.note_list.show_diagnostics(diagnostics)
        if preparation:
            self.preview_panel.show_preparation(preparation)
        if self.form and preparation:
            self.form.show_outcome(preparation.table)
            self.preview_panel.scroll_to_new_column(self.form.table)


def _read_new_source(source: DataSource, progress: ProgressCallback) -> Preparation:
    """Read `source`, with no steps if the inferred ones fail, so that the user can add others."""
    try:
        return Preparation.from_source(source, progress)
    except InputError:
        if source.path is None:
            raise
        return Preparation(read_source_table(source.path, source.options, progress), source)


def _compute_preview(edit: Callable[[ProgressCallback], Preparation], job: Job) -> _Preview:
    preview = _Preview()
    try:
        preparation = edit(job.report_progress)
        preparation.fill_caches()
        table = preparation.table
        if get_transforms(table.pipeline, Pivot):
            joins = tuple(get_transforms(table.pipeline, Join))
            table = apply_pipeline(table, joins, job.report_progress)
        preview = _Preview(preparation, table)
        preparation.check_part_count()
    except InputError as error:
        return replace(preview, error=error.diagnostic)
    return preview


def _has_changes(preparation: Preparation, original: Preparation) -> bool:
    has_same_steps = preparation.table.pipeline == original.table.pipeline
    return preparation.source != original.source or not has_same_steps
