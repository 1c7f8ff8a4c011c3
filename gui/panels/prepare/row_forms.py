"""Forms for the steps that select or weight rows."""

from collections.abc import Sequence
from functools import partial
from typing import get_args

import numpy as np
from PySide6.QtWidgets import QCheckBox

from engine.core.arrays import IntArray
from engine.core.table import Column, Table
from engine.core.transforms import Filter, Operator, RowKind, RowRule, Transform, Weight
from engine.core.translation import N_, _
from engine.preprocessing.pipeline.cells import factorize_column
from engine.preprocessing.pipeline.suspect_rows import create_row_rule, match_row_rule
from engine.preprocessing.row_screening import get_included_mask
from engine.summaries.levels import compute_levels
from gui.panels.prepare.step_form import StepForm
from gui.state.preparation import list_part_candidates
from gui.widgets.controls import STRETCH, ValueComboBox, create_button, create_frame, create_hbox

OPERATOR_LABELS: dict[Operator, str] = {
    "=": N_("is"),
    "!=": N_("is not"),
    "<": N_("is less than"),
    "<=": N_("is at most"),
    ">": N_("is more than"),
    ">=": N_("is at least"),
}
ROW_KIND_LABELS: dict[RowKind, str] = {
    "previews": N_("Previews and tests"),
    "speeders": N_("Speeders"),
    "straight-liners": N_("Straight-liners"),
    "quality-control": N_("Quality controls"),
}
# A column with more distinct values has its value typed.
MAX_LISTED_VALUES = 1000


class FilterForm(StepForm):
    def create_fields(self) -> None:
        # A filter on a column that the pivot drops selects the lines to be pivoted.
        tables = self.input_table, self.table
        self._columns = {column.name: column for table in tables for column in table.columns}
        self.column_combo = self.add_combo_box(_("Keep the rows where"), self._columns)
        self.column_combo.value_selected.connect(self._start_counting)
        operator_labels = {operator: _(label) for operator, label in OPERATOR_LABELS.items()}
        self.operator_combo = ValueComboBox(_("Condition"), operator_labels)
        self.operator_combo.value_selected.connect(self._update_value_fields)
        self.field_layout.addWidget(self.operator_combo)
        self.value_list = self.add_check_list(_("Any of these values"), ())
        self.value_edit = self.add_line_edit(_("Value"))
        self._update_value_fields()

    def get_transforms(self) -> Sequence[Transform]:
        values = [self.value_edit.text().strip()] if self.value_edit.text().strip() else []
        values = list(self.value_list.checked_values) if self._is_value_listed else values
        if self.column_combo.value is None or not values:
            return ()
        return [Filter(self.column_combo.value, self.operator_combo.value, "|".join(values))]

    @property
    def _is_value_listed(self) -> bool:
        return bool(self.value_list.values) and self.operator_combo.value in ("=", "!=")

    def _start_counting(self, name: str | None) -> None:
        self.value_edit.clear()
        self._show_values({})
        column = self._columns.get(name or "")
        self.start_job(lambda _job: _count_values(column) if column else {}, self._show_values)

    def _show_values(self, counts: dict[str, int]) -> None:
        template = _("{name} ({rows:,})")
        self.value_list.set_options(
            {
                value: template.format(name=value or _("(blank)"), rows=count)
                for value, count in counts.items()
            }
        )
        self._update_value_fields()

    def _update_value_fields(self) -> None:
        self.set_field_visible(self.value_list, self._is_value_listed)
        self.set_field_visible(self.value_edit, not self._is_value_listed)
        self.transforms_changed.emit()


class WeightForm(StepForm):
    def create_fields(self) -> None:
        self.add_hint(
            _("A row with a weight of 2 counts as two. A survey often has such a column.")
        )
        parts = set(self.preparation.selected_parts)
        names = sorted(list_part_candidates(self.table), key=parts.__contains__)
        self.column_combo = self.add_combo_box(_("Column of weights"), names)

    def get_transforms(self) -> Sequence[Transform]:
        return [Weight(self.column_combo.value)] if self.column_combo.value else ()


class RowRuleForm(StepForm):
    def create_fields(self) -> None:
        self.checkboxes: dict[RowKind, QCheckBox] = {}
        self.add_hint(
            _(
                "Speeders took under a third of the median time. Straight-liners gave every part "
                "the same value."
            )
        )
        table, parts = self.table, self.preparation.selected_parts
        self._rules = rules = {
            kind: create_row_rule(table, kind, parts) for kind in get_args(RowKind)
        }
        self.start_job(lambda _job: _find_rows_by_kind(table, rules), self._show_kinds)

    def get_transforms(self) -> Sequence[Transform]:
        return [
            self._rules[kind] for kind, checkbox in self.checkboxes.items() if checkbox.isChecked()
        ]

    def _show_kinds(self, rows_by_kind: dict[RowKind, IntArray]) -> None:
        for kind, rows in rows_by_kind.items():
            name = _(ROW_KIND_LABELS[kind])
            checkbox = QCheckBox(_("{name} ({rows:,})").format(name=name, rows=len(rows)))
            checkbox.setChecked(len(rows) > 0)
            checkbox.toggled.connect(self.transforms_changed)
            self.checkboxes[kind] = checkbox
            show_rows = partial(self.rows_requested.emit, name, rows)
            buttons = [create_button(_("Show them"), show_rows, "link")] if len(rows) else []
            frame = create_frame(create_hbox(checkbox, STRETCH, *buttons))
            frame.setEnabled(len(rows) > 0)
            self.field_layout.addWidget(frame)
        self.transforms_changed.emit()


def _count_values(column: Column) -> dict[str, int]:
    """Return the row count of each value in sorted order, or nothing if there are too many."""
    if column.numbers is not None and len(np.unique(column.numbers)) > MAX_LISTED_VALUES:
        return {}  # formatting each distinct number is slow
    codes, texts = factorize_column(column)
    if len(texts) > MAX_LISTED_VALUES:
        return {}
    if column.numbers is None:
        names = compute_levels(column, MAX_LISTED_VALUES).names
        ranks = {name: rank for rank, name in enumerate(names)}
        sort_keys = np.array([ranks.get(text, len(ranks)) for text in texts], float)
    else:
        sort_keys = column.numbers[np.unique(codes, return_index=True)[1]]
    counts, row_counts = dict[str, int](), np.bincount(codes).tolist()
    for code in np.argsort(sort_keys).tolist():
        counts[texts[code]] = counts.get(texts[code], 0) + row_counts[code]
    return counts


def _find_rows_by_kind(table: Table, rules: dict[RowKind, RowRule]) -> dict[RowKind, IntArray]:
    is_included = get_included_mask(table)
    return {
        kind: np.flatnonzero(match_row_rule(table, rule) & is_included)
        for kind, rule in rules.items()
    }
