"""A form with one combo box per field of ReadOptions, showing the detected values."""

from dataclasses import asdict
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from engine.core.table import ReadOptions, Table
from engine.core.translation import N_, _
from engine.preprocessing.loading import (
    ENCODINGS,
    SEPARATORS,
    STATISTICAL_SUFFIXES,
    WORKBOOK_SUFFIXES,
)
from gui.state.data_source import DataSource
from gui.widgets.controls import ValueComboBox

OPTION_LABELS = {
    "sheet": N_("Sheet"),
    "encoding": N_("Encoding"),
    "separator": N_("Separator"),
    "decimal": N_("Decimal mark"),
    "header_row": N_("Column names"),
    "is_transposed": N_("Samples are in"),
    "keep_totals": N_("Total rows"),
}
DELIMITER_LABELS = {
    "\t": N_("Tab"),
    ",": N_("Comma"),
    "，": N_("Full-width comma"),
    ";": N_("Semicolon"),
    "|": N_("Bar"),
    " ": N_("Space"),
    "  ": N_("Aligned columns"),
    ".": N_("Point"),
}
MAX_HEADER_ROW = 100


class ReadOptionsForm(QWidget):
    options_changed = Signal(object)  # new values for fields of ReadOptions

    def __init__(self, source: DataSource) -> None:
        super().__init__()
        self._is_pasted = source.path is None
        suffix = source.path.suffix.lower() if source.path else None
        self._is_workbook = suffix in WORKBOOK_SUFFIXES
        self._has_layout = suffix not in STATISTICAL_SUFFIXES
        self._sheet_names: tuple[str, ...] = ()
        self._form_layout = QFormLayout(self)
        self._form_layout.setContentsMargins(0, 0, 0, 0)
        self.combo_boxes = {
            option: ValueComboBox(_(title)) for option, title in OPTION_LABELS.items()
        }
        for option, combo_box in self.combo_boxes.items():
            combo_box.value_selected.connect(partial(self._on_option_selected, option))
            self._form_layout.addRow(_(OPTION_LABELS[option]), combo_box)
        self.show_options(source.options, None)

    def show_options(self, requested_options: ReadOptions, table: Table | None) -> None:
        """Update the combo boxes. If `table` is None, keep the previous table's sheet names."""
        if table:
            self._sheet_names, self._is_workbook = table.sheets, bool(table.sheets)
        effective_options = asdict(table.options if table else requested_options)
        for option in OPTION_LABELS:
            value = getattr(requested_options, option)
            option_labels = self._get_option_labels(option, effective_options[option])
            if option != "keep_totals":
                automatic_text = _("Decide automatically")
                if value is None and effective_options[option] is not None:
                    detected_label = option_labels[effective_options[option]]
                    automatic_text = _("{kind} (automatic)").format(kind=detected_label)
                option_labels = {None: automatic_text, **option_labels}
            self.combo_boxes[option].set_options(option_labels, value)
        applicability = dict.fromkeys(OPTION_LABELS, self._has_layout) | {
            "sheet": bool(self._sheet_names),
            "encoding": not self._is_workbook and not self._is_pasted,
            "separator": self._has_layout and not self._is_workbook,
        }
        for option, is_applicable in applicability.items():
            self._form_layout.setRowVisible(self.combo_boxes[option], is_applicable)

    def _get_option_labels(self, option: str, effective_value: Any) -> dict[Any, str]:
        """Return the labels of `option` by value, including `effective_value` unless it is None."""
        format_header_row = _("In row {row}").format
        delimiter_labels = {delimiter: _(label) for delimiter, label in DELIMITER_LABELS.items()}
        labels_by_option: dict[str, dict[Any, str]] = {
            "sheet": {sheet: sheet for sheet in self._sheet_names},
            "encoding": dict(ENCODINGS),
            "separator": {mark: delimiter_labels.get(mark, mark) for mark in SEPARATORS},
            "decimal": {mark: delimiter_labels[mark] for mark in ".,"},
            "header_row": {
                0: _("None"),
                **{index + 1: format_header_row(row=index + 1) for index in range(MAX_HEADER_ROW)},
            },
            "is_transposed": {False: _("Rows"), True: _("Columns")},
            "keep_totals": {False: _("Set aside"), True: _("Keep as rows")},
        }
        if effective_value is not None:
            value_text = str(effective_value)
            if option == "header_row":
                value_text = format_header_row(row=effective_value)
            labels_by_option[option].setdefault(effective_value, value_text)
        return labels_by_option[option]

    def _on_option_selected(self, option: str, value: Any) -> None:
        self.options_changed.emit({option: value})
