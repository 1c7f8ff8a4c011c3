"""The base class of the forms that each describe one new step of a pipeline."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.core.diagnostics import Diagnostic
from engine.core.table import Table
from engine.core.transforms import Transform
from engine.core.translation import _
from engine.summaries.part_names import strip_common_prefix
from gui.state.jobs import Job, JobRunner
from gui.state.preparation import Preparation
from gui.widgets.check_list import CheckList
from gui.widgets.controls import (
    ValueComboBox,
    create_frame,
    create_label,
    create_vbox,
    with_accessible_name,
)

FORM_JOB_KEY = "step form"


class StepForm(QWidget):
    transforms_changed = Signal()
    rows_requested = Signal(str, object)  # a name, and the row indices to preview
    input_rejected = Signal(Diagnostic)
    input_paths: tuple[Path, ...] = ()  # the files that the transforms were read from

    def __init__(self, preparation: Preparation, input_table: Table, runner: JobRunner) -> None:
        """`input_table` has the columns that a pivot starts from: the file's, and joined ones."""
        super().__init__()
        self.preparation, self.table, self.input_table = preparation, preparation.table, input_table
        self._runner, self.field_layout = runner, create_vbox(spacing=8)
        self.setLayout(self.field_layout)
        self.create_fields()

    def create_fields(self) -> None:
        raise NotImplementedError

    def get_transforms(self) -> Sequence[Transform]:
        """Return the transforms to add, or none while the form is incomplete."""
        raise NotImplementedError

    def show_outcome(self, table: Table) -> None:
        """Report on the previewed `table`, which is `self.table` unless the step applies."""

    def start_job(self, target: Callable[[Job], Any], on_success: Callable[[Any], None]) -> None:
        self._runner.start(FORM_JOB_KEY, "", target, on_success)

    def add_hint(self, text: str) -> None:
        self.field_layout.addWidget(create_label(text, "muted"))

    def add_field[W: QWidget](self, title: str, control: W) -> W:
        layout = create_vbox(create_label(title), with_accessible_name(control, title), spacing=2)
        self.field_layout.addWidget(create_frame(layout))
        return control

    def set_field_visible(self, control: QWidget, is_visible: bool) -> None:
        """Show or hide `control` with its title."""
        frame = control.parentWidget()
        assert frame is not None
        frame.setVisible(is_visible)

    def add_combo_box(self, title: str, names: Iterable[str]) -> ValueComboBox:
        """Add a combo box of `names`, whose value is None until one is selected."""
        combo_box = ValueComboBox(title, create_name_options(names))
        combo_box.value_selected.connect(self.transforms_changed)
        return self.add_field(title, combo_box)

    def add_check_list(self, title: str, names: Iterable[str]) -> CheckList:
        check_list = CheckList(title, strip_common_prefix(tuple(names)))
        check_list.checks_changed.connect(self.transforms_changed)
        return self.add_field(title, check_list)

    def add_line_edit(self, title: str, placeholder: str = "") -> QLineEdit:
        line_edit = QLineEdit(placeholderText=placeholder)
        line_edit.textChanged.connect(self.transforms_changed)
        return self.add_field(title, line_edit)


def create_name_options(names: Iterable[str]) -> dict[str | None, str]:
    options: dict[str | None, str] = {None: _("Choose…")}
    options.update(strip_common_prefix(tuple(names)).items())
    return options


def list_column_names(table: Table, is_numeric: bool = False) -> list[str]:
    """Return the names of the columns, or of the numeric ones, that no Merge or Difference made."""
    return [
        column.name
        for column in table.columns
        if not column.sources and (column.numbers is not None or not is_numeric)
    ]
