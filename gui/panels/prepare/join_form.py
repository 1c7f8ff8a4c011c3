"""The form for the step that joins a second file."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from engine.core.diagnostics import Diagnostic, InputError
from engine.core.table import ReadOptions, Table
from engine.core.transforms import Join, Transform
from engine.core.translation import _, join_sentences, ngettext
from engine.preprocessing.loading import TABLE_SUFFIXES, read_source_table
from engine.preprocessing.pipeline.join import create_join
from engine.summaries.part_names import shorten_name
from gui.panels.prepare.step_form import StepForm, create_name_options, list_column_names
from gui.state.jobs import Job
from gui.widgets import dialogs
from gui.widgets.controls import ValueComboBox, create_button, create_label, escape_mnemonics


class JoinForm(StepForm):
    def create_fields(self) -> None:
        self._joined_table: Table | None = None
        self.file_button = create_button(_("Choose a file…"), self.prompt_file)
        self.field_layout.addWidget(self.file_button)
        self.status_label = create_label(role="muted")
        self.field_layout.addWidget(self.status_label)
        self.sheet_combo = self.add_field(_("Sheet"), ValueComboBox(_("Sheet")))
        self.sheet_combo.value_selected.connect(self._start_reading)
        self.key_combo = self.add_combo_box(
            _("Key in this table"), list_column_names(self.input_table)
        )
        self.joined_key_combo = self.add_combo_box(_("Key in that file"), ())
        self.outcome_label = create_label()
        self.field_layout.addWidget(self.outcome_label)
        self._show_fields(_("Its columns are added to the rows that have the same key."))

    def get_transforms(self) -> Sequence[Transform]:
        key, joined_key = self.key_combo.value, self.joined_key_combo.value
        return (
            [Join(self._joined_table, key, joined_key)]
            if self._joined_table and key and joined_key
            else ()
        )

    def show_outcome(self, table: Table) -> None:
        added_count = len(table.columns) - len(self.table.columns)
        sentences = [
            ngettext(
                "{count:,} column is added.", "{count:,} columns are added.", added_count
            ).format(count=added_count)
        ]
        new_codes = {each.code for each in table.diagnostics if each not in self.table.diagnostics}
        if new_codes.isdisjoint({"join-unmatched", "join-duplicates"}):
            sentences.append(_("Every row has a match."))
        self.outcome_label.setText(join_sentences(sentences))
        self.outcome_label.setVisible(table is not self.table)

    def prompt_file(self) -> None:
        if path := dialogs.prompt_open_path(self, _("Join a file"), _("Tables"), TABLE_SUFFIXES):
            self.input_paths = (path,)
            self.file_button.setText(escape_mnemonics(shorten_name(path.name, 32)))
            self._start_reading(None)

    def _start_reading(self, sheet: str | None) -> None:
        self._joined_table = None
        self._show_fields(_("Reading…"))
        read_file = partial(_read_joined_file, self.input_table, self.input_paths[0], sheet)
        self.start_job(read_file, self._show_file)

    def _show_file(self, outcome: tuple[Table, Join | None] | Diagnostic) -> None:
        if isinstance(outcome, Diagnostic):
            self._show_fields("")
            self.input_rejected.emit(outcome)
            return
        table, join = outcome
        self._joined_table = table
        self.sheet_combo.set_options({sheet: sheet for sheet in table.sheets}, table.options.sheet)
        self.key_combo.set_value(join and join.key)
        options = create_name_options(list_column_names(table))
        self.joined_key_combo.set_options(options, join and join.joined_key)
        self._show_fields("" if join else _("Choose the column that names each row in both."))

    def _show_fields(self, status: str) -> None:
        table = self._joined_table
        self.status_label.setText(status)
        self.status_label.setVisible(bool(status))
        self.set_field_visible(self.sheet_combo, table is not None and len(table.sheets) > 1)
        for combo_box in (self.key_combo, self.joined_key_combo):
            self.set_field_visible(combo_box, table is not None)
        self.transforms_changed.emit()


def _read_joined_file(
    table: Table, path: Path, sheet: str | None, job: Job
) -> tuple[Table, Join | None] | Diagnostic:
    """Return the table at `path` and its Join to `table` if the key is evident, or the error."""
    try:
        joined_table = read_source_table(path, ReadOptions(sheet=sheet), job.report_progress)
    except InputError as error:
        return error.diagnostic
    with suppress(InputError):
        return joined_table, create_join(table, joined_table)
    return joined_table, None
