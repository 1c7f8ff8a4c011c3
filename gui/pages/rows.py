"""The Rows tab: every row with its group, with sorting, filtering, search and copying."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit

from engine.core.arrays import IntArray
from engine.core.table import Column, Table
from engine.core.translation import _, ngettext
from engine.export.result_tables import build_rows_sheet
from engine.models.grouping import EXCLUDED, MIN_CONFIDENCE
from engine.models.model import NO_GROUP
from engine.preprocessing.row_screening import get_included_mask
from engine.summaries.row_listing import (
    Listing,
    Query,
    SortKey,
    Subset,
    format_clipboard_text,
    get_exclusion_reason,
)
from gui.pages.page import Page
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.state.theme import NO_GROUP_COLOR
from gui.widgets.controls import (
    STRETCH,
    ValueComboBox,
    create_hbox,
    create_label,
    create_marker_icon,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.row_selection_view import RowSelectionView
from gui.widgets.table_fields import (
    Cell,
    SheetField,
    create_column_field,
    create_row_number_field,
    with_distinctive_titles,
)

# Debounce interval, so that typing a word starts only one search.
DEBOUNCE_MS = 200
# Up to this size the job finishes too quickly for its status bar title to be read.
LARGE_TABLE_CELL_COUNT = 1_000_000
BUILTIN_SORT_KEYS: tuple[SortKey, ...] = ("row", "group", "confidence")


class RowsPage(Page):
    def __init__(self, document: Document) -> None:
        signals = (
            document.table_changed,
            document.labeled_result_changed,
            document.selection_changed,
        )
        super().__init__(document, *signals)
        self.query = Query()
        self._listing: Listing | None = None
        self._table: Table | None = None
        self._labeled_result: LabeledResult | None = None
        # The latest selection, and the latest one made outside this page. The "selected" subset
        # lists the latter, so that clicking one of its rows does not reduce it to that row.
        self._selection = self._external_selection = document.selection
        self._should_scroll = True
        self.subset_combo = ValueComboBox(_("Which rows to show"))
        self.subset_combo.setSizeAdjustPolicy(ValueComboBox.SizeAdjustPolicy.AdjustToContents)
        self.subset_combo.setMinimumWidth(120)
        self.subset_combo.value_selected.connect(self.show_subset)
        self.search_edit = with_accessible_name(
            QLineEdit(clearButtonEnabled=True), _("Search the rows")
        )
        self.search_edit.setPlaceholderText(_("Search"))
        self.search_edit.setMinimumWidth(60)
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._apply_search)
        self.search_edit.textChanged.connect(self._restart_debounce_timer)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search_edit.setFocus)
        self.count_label = create_label(role="muted", word_wrap=False)
        self.table_view = RowSelectionView(_("Rows"))
        self.table_view.rows_selected.connect(self._select_rows)
        self.table_view.copy_requested.connect(self._copy_rows)
        self.exclude_action = QAction(_("Exclude the selected rows"), self)
        self.exclude_action.setShortcuts(QKeySequence.StandardKey.Delete)
        self.exclude_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.exclude_action.triggered.connect(lambda: document.exclude_selected_rows())
        self.table_view.addAction(self.exclude_action)
        self.table_view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.table_view.horizontalHeader().sectionClicked.connect(self._sort_by_column)
        toolbar_layout = create_hbox(
            self.subset_combo, self.search_edit, STRETCH, self.count_label, spacing=10
        )
        toolbar_layout.setStretchFactor(self.search_edit, 2)
        self.setLayout(create_vbox(toolbar_layout, self.table_view, margin=8))

    def get_title(self) -> str:
        return _("Rows")

    def show_subset(self, subset: Subset) -> None:
        self._external_selection, self._should_scroll = self.document.selection, False
        self._run_query(replace(self.query, subset=subset))

    def show_selected_rows(self) -> None:
        """Scroll to a single selected row, or filter the table to a multi-row selection."""
        has_multiple_rows = len(self.document.selection) > 1
        self._external_selection = self.document.selection
        self._should_scroll = not has_multiple_rows
        self.search_edit.clear()
        self._run_query(
            replace(self.query, subset="selected" if has_multiple_rows else "all", search_text="")
        )
        self.table_view.setFocus()

    def refresh(self) -> None:
        document, query = self.document, self.query
        if document.table is None:
            return
        is_stale = document.labeled_result is not self._labeled_result
        if document.table is not self._table:
            # Excluding a row keeps the search, the sort order and the scroll position.
            if self._table and _has_same_shape(self._table, document.table):
                sort_key = query.sort_key
                if isinstance(sort_key, Column):
                    sort_key = document.table.get_column(sort_key.name)
                query = replace(query, subset="all", sort_key=sort_key)
            else:
                query = Query()
                self.search_edit.clear()
                self.table_view.show_sheet((), np.empty(0, np.intp))
            self._table, self._listing, is_stale = document.table, None, True
        elif document.result is not (self._labeled_result and self._labeled_result.result):
            query = query if query.subset == "selected" else replace(query, subset="all")
        self._labeled_result = document.labeled_result
        self.table_view.show_selection(document.selection, document.table.row_count)
        self.exclude_action.setEnabled(len(document.selection) > 0)
        if document.selection is not self._selection:
            self._selection = self._external_selection = document.selection
            self._should_scroll = len(self._external_selection) > 0
            is_stale = is_stale or query.subset == "selected"
        if is_stale:
            self._run_query(query)
        else:
            self._update_subset_combo()
            self._scroll_to_selection()

    def _run_query(self, query: Query) -> None:
        if (table := self._table) is None:
            return
        if query.subset == "selected" and not len(self._external_selection):
            query = replace(query, subset="all")
        grouping = self._labeled_result.result.grouping if self._labeled_result else None
        self.query = query
        external_selection, previous_listing = self._external_selection, self._listing
        self._update_subset_combo()
        is_large = table.row_count * len(table.columns) > LARGE_TABLE_CELL_COUNT
        self.document.runner.start(
            "rows",
            _("Listing the rows…") if is_large else "",
            lambda job: Listing.from_query(
                table, grouping, query, external_selection, previous_listing, job.report_progress
            ),
            self._show_listing,
        )

    def _show_listing(self, listing: Listing) -> None:
        self._listing, table, query = listing, listing.table, listing.query
        current_column = self.table_view.currentIndex().column()
        fields = [
            create_row_number_field(table),
            *_create_result_fields(self._labeled_result),
            *with_distinctive_titles([*map(create_column_field, table.columns)]),
        ]
        sort_index = [*BUILTIN_SORT_KEYS, *table.columns].index(query.sort_key)
        if sort_index or query.is_descending:
            arrow = "↓" if query.is_descending else "↑"
            fields[sort_index] = replace(fields[sort_index], sort_indicator=arrow)
        view = self.table_view
        view.sheet_model.dimmed_mask = ~get_included_mask(table)
        view.show_sheet(fields, listing.rows)
        if current_column >= 0 and view.hasFocus() and not view.currentIndex().isValid():
            view.setCurrentIndex(view.sheet_model.index(0, current_column))
        count_template = ngettext("{rows:,} row", "{rows:,} rows", table.row_count)
        if len(listing.rows) < table.row_count:
            count_template = ngettext(
                "{shown:,} of {rows:,} row", "{shown:,} of {rows:,} rows", table.row_count
            )
        self.count_label.setText(
            count_template.format(shown=len(listing.rows), rows=table.row_count)
        )
        self._scroll_to_selection()

    def _scroll_to_selection(self) -> None:
        if self._should_scroll and self._listing:
            self._should_scroll = False
            self.table_view.scroll_to_selection()

    def _update_subset_combo(self) -> None:
        labeled_result, subsets = self._labeled_result, list[tuple[Subset, str, int]]()
        if labeled_result:
            grouping = labeled_result.result.grouping
            subsets += [
                (style.number, style.name, grouping.group_sizes[style.number])
                for style in labeled_result.styles
            ]
            special_subsets: list[tuple[Subset, str, int]] = [
                ("between", _("Between groups"), grouping.ambiguous_count),
                (NO_GROUP, _("In no group"), grouping.group_sizes[NO_GROUP]),
                (EXCLUDED, _("Left out"), grouping.table.row_count - len(grouping.valid_rows)),
            ]
            subsets += [subset for subset in special_subsets if subset[2]]
        selection = self._external_selection if self.query.subset == "selected" else self._selection
        if len(selection):
            subsets.append(("selected", _("Selected"), len(selection)))
        template = _("{name} ({rows:,})")
        options = {
            key: template.format(name=name, rows=row_count) for key, name, row_count in subsets
        }
        self.subset_combo.set_options({"all": _("All rows"), **options}, self.query.subset)
        for style in labeled_result.styles if labeled_result else ():
            self.subset_combo.setItemIcon(style.number, create_marker_icon(style))

    def _sort_by_column(self, column_index: int) -> None:
        assert self._table is not None
        key = [*BUILTIN_SORT_KEYS, *self._table.columns][column_index]
        is_descending = key == self.query.sort_key and not self.query.is_descending
        self._run_query(replace(self.query, sort_key=key, is_descending=is_descending))

    def _restart_debounce_timer(self) -> None:
        self._debounce_timer.start()

    def _apply_search(self) -> None:
        if self.search_edit.text() != self.query.search_text:
            self._run_query(replace(self.query, search_text=self.search_edit.text()))

    def _select_rows(self, row_indices: IntArray) -> None:
        if not np.array_equal(row_indices, self.document.selection):
            self._selection = row_indices
            self.document.select_rows(row_indices)

    def _copy_rows(self) -> None:
        table, labeled_result = self._table, self._labeled_result
        if table is None:
            return
        row_indices = self.table_view.sheet_model.rows[self.table_view.get_selected_view_rows()]
        if not len(row_indices):
            return

        def format_rows(job: Job) -> tuple[str, int]:
            columns = None
            if labeled_result:
                columns = build_rows_sheet(labeled_result.result.grouping, labeled_result.names)
            text = format_clipboard_text(columns or table.columns, row_indices, job.report_progress)
            return text, len(row_indices)

        self.document.runner.start("copy rows", _("Copying…"), format_rows, self._on_copy_finished)

    def _on_copy_finished(self, job_result: tuple[str, int]) -> None:
        text, row_count = job_result
        QGuiApplication.clipboard().setText(text)
        template = ngettext("Copied {count:,} row.", "Copied {count:,} rows.", row_count)
        self.document.status_message_posted.emit(template.format(count=row_count))


def _has_same_shape(*tables: Table) -> bool:
    """Return whether `tables` have the same source, row count and column names."""
    shapes = {
        (table.source_table, table.row_count, *(column.name for column in table.columns))
        for table in tables
    }
    return len(shapes) == 1


def _create_result_fields(labeled_result: LabeledResult | None) -> list[SheetField]:
    """Return the group and confidence fields. Cells are empty if `labeled_result` is None."""

    def create_group_cell(row_index: int) -> Cell:
        if labeled_result is None:
            return Cell("")
        group_number = labeled_result.result.grouping.groups[row_index]
        if group_number == EXCLUDED:
            reason = get_exclusion_reason(labeled_result.result.grouping, row_index)
            return Cell(_("Left out"), "muted", tooltip=reason)
        if group_number == NO_GROUP:
            return Cell(_("No group"), "muted", GroupStyle(NO_GROUP, "", NO_GROUP_COLOR))
        return Cell(
            labeled_result.names[group_number - 1], group=labeled_result.styles[group_number - 1]
        )

    def create_confidence_cell(row_index: int) -> Cell:
        grouping = labeled_result.result.grouping if labeled_result else None
        if grouping is None or grouping.groups[row_index] == EXCLUDED:
            return Cell("")
        row_confidence = grouping.assignment.confidence[grouping.valid_rows.searchsorted(row_index)]
        return Cell(f"{row_confidence:.0%}", "" if row_confidence < MIN_CONFIDENCE else "muted")

    longest_name = max(labeled_result.names, key=len) if labeled_result else ""
    return [
        SheetField(_("Group"), create_group_cell, False, longest_name),
        SheetField(_("Confidence"), create_confidence_cell),
    ]
