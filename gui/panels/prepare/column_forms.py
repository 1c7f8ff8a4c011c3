"""Forms for the steps that change the values of columns, or make new columns."""

import re
from collections.abc import Sequence

import numpy as np

from engine.core.row_operations import subsample_rows
from engine.core.transforms import (
    Difference,
    Merge,
    MissingCodes,
    NegativeLimits,
    Pivot,
    Transform,
    Units,
)
from engine.core.translation import _
from engine.preprocessing.pipeline.cells import get_numbers
from engine.preprocessing.units import UNIT_SIZES
from gui.panels.prepare.step_form import StepForm, create_name_options, list_column_names
from gui.state.preparation import list_part_candidates

# Enough rows to order cumulative columns by size.
ORDERING_SAMPLE_SIZE = 1000


class MergeForm(StepForm):
    def create_fields(self) -> None:
        title = _("Tick one part to rename it, or several to add them up")
        self.column_list = self.add_check_list(title, list_part_candidates(self.table))
        self.name_edit = self.add_line_edit(_("New name"))

    def get_transforms(self) -> Sequence[Transform]:
        name, columns = self.name_edit.text().strip(), self.column_list.checked_values
        return [Merge(name, columns)] if name and columns and columns != (name,) else ()


class MissingCodesForm(StepForm):
    def create_fields(self) -> None:
        self.codes_edit = self.add_line_edit(_("Values that mean “no answer”"), "999, -99")
        title = _("In these columns (in all, if none is ticked)")
        self.column_list = self.add_check_list(title, list_column_names(self.input_table))

    def get_transforms(self) -> Sequence[Transform]:
        codes = filter(None, map(str.strip, re.split("[,;、，]", self.codes_edit.text())))
        distinct_codes = tuple(dict.fromkeys(codes))
        return (
            [MissingCodes(distinct_codes, self.column_list.checked_values)]
            if distinct_codes
            else ()
        )


class NegativeLimitsForm(StepForm):
    def create_fields(self) -> None:
        self.add_hint(_("Some laboratories write −5 for “below a detection limit of 5”."))
        names = list_column_names(self.input_table, is_numeric=True)
        self.column_list = self.add_check_list(_("In these columns"), names)

    def get_transforms(self) -> Sequence[Transform]:
        columns = self.column_list.checked_values
        return [NegativeLimits(columns)] if columns else ()


class UnitsForm(StepForm):
    def create_fields(self) -> None:
        self.add_hint(_("Add a step for each unit. The parts are converted to the largest."))
        self.unit_combo = self.add_combo_box(_("Unit"), UNIT_SIZES)
        names = list_column_names(self.table, is_numeric=True)
        self.column_list = self.add_check_list(_("In these columns"), names)

    def get_transforms(self) -> Sequence[Transform]:
        unit, columns = self.unit_combo.value, self.column_list.checked_values
        return [Units(unit, columns)] if unit and columns else ()


class DifferenceForm(StepForm):
    def create_fields(self) -> None:
        self.add_hint(_("Such as the percent passing each sieve. The parts are their differences."))
        names = list_column_names(self.table, is_numeric=True)
        self.column_list = self.add_check_list(_("Cumulative columns"), names)

    def get_transforms(self) -> Sequence[Transform]:
        if len(names := self.column_list.checked_values) < 2:
            return ()
        samples = [
            subsample_rows(get_numbers(self.table, name), ORDERING_SAMPLE_SIZE) for name in names
        ]
        # Only complete rows are comparable between the columns.
        sums = np.nansum(np.array(samples) - samples[0], axis=1)
        return [Difference(tuple(names[index] for index in np.argsort(-sums, kind="stable")))]


class PivotForm(StepForm):
    def create_fields(self) -> None:
        self.add_hint(_("For a list of lines, such as a customer, a category and an amount."))
        names = list_column_names(self.input_table)
        self.key_list = self.add_check_list(_("A row for each"), names)
        self.names_combo = self.add_combo_box(_("A part for each"), names)
        numeric_names = list_column_names(self.input_table, is_numeric=True)
        self.values_combo = self.add_combo_box(_("With values from"), numeric_names)
        options = create_name_options(numeric_names) | {"": _("The number of lines")}
        self.values_combo.set_options(options, None)

    def get_transforms(self) -> Sequence[Transform]:
        names, values = self.names_combo.value, self.values_combo.value
        if not (names and (keys := self.key_list.checked_values)) or values is None:
            return ()
        return [Pivot((names,), (values,) if values else (), keys)]
