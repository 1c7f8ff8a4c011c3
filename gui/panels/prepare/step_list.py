"""The steps of a pipeline, each with a button that removes it, and the menu that adds one."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QToolButton, QWidget

from engine.core.transforms import Pipeline
from engine.core.translation import N_, _
from engine.preprocessing.pipeline.description import describe_transform
from gui.panels.prepare import column_forms, row_forms
from gui.panels.prepare.join_form import JoinForm
from gui.panels.prepare.step_form import StepForm
from gui.widgets.controls import (
    STRETCH,
    clear_layout,
    create_frame,
    create_hbox,
    create_label,
    create_tool_button,
    create_vbox,
)

# The sections of the menu: rows, values, and the table's layout.
MENU_SECTIONS: tuple[dict[type[StepForm], str], ...] = (
    {
        row_forms.FilterForm: N_("Filter the rows"),
        row_forms.RowRuleForm: N_("Leave out suspect rows"),
        row_forms.WeightForm: N_("Weight the rows"),
    },
    {
        column_forms.MergeForm: N_("Merge or rename parts"),
        column_forms.MissingCodesForm: N_("Set a code for “no answer”"),
        column_forms.NegativeLimitsForm: N_("Read negatives as below a limit"),
        column_forms.UnitsForm: N_("Set a unit"),
    },
    {
        column_forms.PivotForm: N_("Pivot lines into rows"),
        column_forms.DifferenceForm: N_("Split cumulative columns"),
        JoinForm: N_("Join a file"),
    },
)


class StepList(QWidget):
    removal_requested = Signal(object)  # a Transform
    form_requested = Signal(object, str)  # a subclass of StepForm, and its title

    def __init__(self) -> None:
        super().__init__()
        self.remove_buttons: list[QToolButton] = []
        self._step_layout = create_vbox()
        self.add_button = QPushButton(_("Add a step"), autoDefault=False)
        self.add_menu = QMenu(self)
        for section in MENU_SECTIONS:
            self.add_menu.addSeparator()
            for form_class, title in section.items():
                request_form = partial(self.form_requested.emit, form_class, _(title))
                self.add_menu.addAction(_(title), request_form)
        self.add_button.setMenu(self.add_menu)
        heading_label = create_label(_("Steps"), "heading")
        self.setLayout(
            create_vbox(heading_label, self._step_layout, create_hbox(self.add_button, STRETCH))
        )

    def show_steps(self, pipeline: Pipeline, inferred_pipeline: Pipeline) -> None:
        clear_layout(self._step_layout)
        self.remove_buttons = []
        if not pipeline:
            self._step_layout.addWidget(
                create_label(_("The table is used as it was read."), "muted")
            )
        for transform in pipeline:
            description = describe_transform(transform)
            button = create_tool_button(_("Remove this step"), "✕")
            button.setAccessibleDescription(description)
            button.clicked.connect(partial(self.removal_requested.emit, transform))
            self.remove_buttons.append(button)
            text_layout = create_vbox(create_label(description), spacing=0)
            if transform in inferred_pipeline:
                text_layout.addWidget(create_label(_("Added automatically"), "muted"))
            layout = create_hbox(text_layout, margin=6)
            layout.setContentsMargins(10, 6, 4, 6)
            layout.setStretch(0, 1)
            layout.addWidget(button, alignment=Qt.AlignmentFlag.AlignTop)
            self._step_layout.addWidget(create_frame(layout, "card"))
