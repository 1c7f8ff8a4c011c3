"""The preview of a prepared table, in which excluded rows are dimmed and give their reason."""

import numpy as np
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from engine.core.arrays import BoolArray, IntArray
from engine.core.table import Column, Table
from engine.core.transforms import Units, get_transforms
from engine.core.translation import _, ngettext
from engine.preprocessing.pipeline.description import describe_rows
from gui.state.preparation import Preparation
from gui.state.theme import get_current_theme
from gui.widgets.controls import (
    ValueComboBox,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.table_fields import (
    Cell,
    CellStyle,
    SheetField,
    create_column_field,
    create_row_number_field,
    get_cell_colors,
    with_distinctive_titles,
)
from gui.widgets.table_view import SheetView


class PreviewPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._preparation: Preparation | None = None  # the one that is displayed in full
        self._fields: list[SheetField] = []
        self._column_names: list[str] = []  # of the last fields
        self._is_excluded: BoolArray | None = None
        self._subsets: dict[str, IntArray] = {}  # row indices by name
        self.summary_label = create_label(role="strong")
        self.progress_bar = with_accessible_name(
            QProgressBar(textVisible=False, maximum=0), _("Preparing the data…")
        )
        self.progress_bar.setFixedSize(120, 8)
        self.subset_combo = ValueComboBox(_("Which rows to show"))
        self.subset_combo.setMinimumContentsLength(18)
        self.subset_combo.value_selected.connect(self._show_subset)
        self.sheet_view = SheetView(_("The values as they were read"))
        header_layout = create_hbox(self.summary_label, self.progress_bar, self.subset_combo)
        header_layout.setStretchFactor(self.summary_label, 1)
        layout = create_vbox(
            header_layout, create_frame(create_vbox(self.sheet_view, margin=4), "card"), spacing=8
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_nothing(self, file_name: str) -> None:
        self.summary_label.setText(file_name)
        self._preparation = None
        self._fields, self._subsets = [], {_("All rows"): np.empty(0, np.intp)}
        self._update_subset_combo()

    def show_preparation(self, preparation: Preparation) -> None:
        if preparation is self._preparation:
            return
        self._preparation = preparation
        table, parts = preparation.table, set(preparation.selected_parts)
        unit_steps = get_transforms(table.pipeline, Units)
        units = {name: step.unit for step in unit_steps for name in step.columns}

        def describe_column_type(column: Column) -> str:
            if column.name in parts:
                return " · ".join(filter(None, [_("part"), units.get(column.name)]))
            if column.name == table.weight_column:
                return _("weight")
            return _("text") if column.numbers is None else _("numbers")

        reason_indices = np.full(table.row_count, -1)
        for index, exclusion in enumerate(table.excluded_rows):
            reason_indices[exclusion.row_indices] = index
        columns = [each for each in table.columns if each.name not in table.replaced_columns]
        self._fields = [create_row_number_field(table)]
        self._subsets = {_("All rows"): np.arange(table.row_count)}
        if table.excluded_rows:
            self._fields.append(_create_reason_field(table, reason_indices))
            self._subsets[_("Kept")] = np.flatnonzero(reason_indices < 0)
            self._subsets[_("Left out")] = np.flatnonzero(reason_indices >= 0)
        self._fields += with_distinctive_titles(
            [create_column_field(each, describe_column_type(each)) for each in columns]
        )
        self._is_excluded, self._column_names = reason_indices >= 0, [each.name for each in columns]
        count_template = ngettext("{count:,} column", "{count:,} columns", len(columns))
        summary_items = table.name, describe_rows(table), count_template.format(count=len(columns))
        self.summary_label.setText(" · ".join(summary_items))
        self._update_subset_combo(self.subset_combo.value)

    def show_rows(self, name: str, row_indices: IntArray) -> None:
        """Show only `row_indices`, as a subset called `name`, until the preview changes."""
        self._preparation = None  # so that the next preview drops this subset
        self._subsets[name] = row_indices
        self._update_subset_combo(name)

    def scroll_to_new_column(self, previous_table: Table) -> None:
        """Center the first column that `previous_table` lacks, if there is one."""
        first_index = len(self._fields) - len(self._column_names)
        for index, name in enumerate(self._column_names, first_index):
            if not previous_table.has_column(name):
                view = self.sheet_view
                left = view.horizontalHeader().sectionPosition(index)
                view.horizontalScrollBar().setValue(left - view.viewport().width() // 2)
                return

    def _update_subset_combo(self, selected_name: str | None = None) -> None:
        template = _("{name} ({rows:,})")
        options = {
            name: template.format(name=name, rows=len(rows)) for name, rows in self._subsets.items()
        }
        self.subset_combo.set_options(options, selected_name)
        self.subset_combo.setVisible(len(options) > 1)
        self._show_subset(self.subset_combo.value)

    def _show_subset(self, name: str) -> None:
        # The other subsets are there to be read, so they are not dimmed.
        self.sheet_view.sheet_model.dimmed_mask = (
            None if self.subset_combo.currentIndex() else self._is_excluded
        )
        self.sheet_view.show_sheet(self._fields, self._subsets[name])


def create_legend_labels() -> list[QFrame]:
    """Create a sample and a caption for each style of cell."""
    entries: list[tuple[str, CellStyle, str]] = [
        ("–", "missing", _("Blank")),
        ("<0.01", "below_limit", _("Below the detection limit")),
        ("1O.5", "invalid", _("Not a number")),
    ]
    labels = []
    for text, cell_style, caption in entries:
        sample_label = create_label(text, word_wrap=False)
        text_color, background_color = get_cell_colors(cell_style, get_current_theme())
        sample_label.setStyleSheet(
            f"color: {text_color}; background: {background_color}; padding: 0 6px; margin: 3px 0;"
        )
        caption_label = create_label(caption, "muted", word_wrap=False)
        labels.append(create_frame(create_hbox(sample_label, caption_label)))
    return labels


def _create_reason_field(table: Table, reason_indices: IntArray) -> SheetField:
    reasons = [*(str(exclusion.reason) for exclusion in table.excluded_rows), ""]
    return SheetField(
        _("Why it is left out"),
        lambda row: Cell(reasons[reason_indices[row]], "muted"),
        is_numeric=False,
        width_hint_text=max(reasons, key=len),
    )
