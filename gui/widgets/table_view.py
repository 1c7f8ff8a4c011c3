"""A virtualized table view: only the visible cells are created."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
    QTimer,
)
from PySide6.QtGui import (
    QAccessible,
    QAccessibleAnnouncementEvent,
    QColor,
    QFont,
    QFontMetrics,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QFrame, QHeaderView, QTableView

from engine.core.arrays import BoolArray, IntArray
from engine.core.row_operations import subsample_rows
from engine.core.translation import _, ngettext
from gui.state import theme
from gui.state.jobs import pause_jobs
from gui.state.labeled_result import GroupStyle
from gui.widgets.controls import format_tooltip
from gui.widgets.error_boundary import report_exceptions
from gui.widgets.painting import ALIGN_LEFT, ALIGN_RIGHT, draw_marker, wrap_text_in_font
from gui.widgets.table_fields import Cell, SheetField, get_cell_colors
from gui.widgets.text_recording import record_text

type ModelIndex = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

CELL_PADDING, MARKER_WIDTH = 7, 17
# Column widths are measured on a sample, since a table can have thousands of columns.
MAX_MEASURED_ROWS, MAX_MEASURED_COLUMNS = 24, 60
# Numeric columns share this many measured cells, since painting widens any that is too narrow.
MAX_MEASURED_NUMBERS = 480
MAX_COLUMN_WIDTH, MAX_TITLE_WIDTH, DEFAULT_COLUMN_WIDTH = 260, 180, 110
MAX_TEXT_LENGTH, MAX_SUBTITLE_LINES, MAX_SUBTITLE_WIDTH = 300, 4, 100
DIMMED_OPACITY = 0.45


class SheetModel(QAbstractTableModel):
    fields: Sequence[SheetField] = ()
    rows: IntArray = np.empty(0, np.intp)
    selection_mask: BoolArray | None = None  # indexed by table row
    dimmed_mask: BoolArray | None = None  # likewise

    def is_dimmed(self, view_row: int) -> bool:
        return self.dimmed_mask is not None and bool(self.dimmed_mask[self.rows[view_row]])

    def is_selected(self, view_row: int) -> bool:
        return self.selection_mask is not None and bool(self.selection_mask[self.rows[view_row]])

    def get_cell(self, view_row: int, column_index: int) -> Cell:
        return self.fields[column_index].get_cell(int(self.rows[view_row]))

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.rows)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.fields)

    @report_exceptions()
    def data(self, index: ModelIndex, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return self.get_cell(index.row(), index.column()).text
        if role == Role.AccessibleTextRole and self.is_selected(index.row()):
            return _("{cell}, selected").format(cell=self.data(index))
        if role == Role.ToolTipRole:
            cell = self.get_cell(index.row(), index.column())
            text = cell.tooltip or cell.text[:MAX_TEXT_LENGTH]
            return format_tooltip(text) if text else None
        return None

    @report_exceptions()
    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.fields):
            return None
        field = self.fields[section]
        text = f"{field.title}\n{field.subtitle}".strip()
        if role == Role.ToolTipRole:
            return format_tooltip(field.tooltip or text)
        return text if role == Role.DisplayRole else None


class _SheetHeaderView(QHeaderView):
    def __init__(self, sheet_model: SheetModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._sheet_model = sheet_model
        self.setDefaultSectionSize(DEFAULT_COLUMN_WIDTH)

    def sizeHint(self) -> QSize:
        fields = self._sheet_model.fields[:MAX_MEASURED_COLUMNS]
        line_count = 1 + max((len(self._wrap_subtitle(i)) for i in range(len(fields))), default=0)
        return QSize(0, line_count * self.fontMetrics().height() + 9)

    def _wrap_subtitle(self, index: int) -> list[str]:
        subtitle, width = self._sheet_model.fields[index].subtitle, self.sectionSize(index)
        width -= 2 * CELL_PADDING
        return (
            wrap_text_in_font(subtitle, width, self.font(), MAX_SUBTITLE_LINES) if subtitle else []
        )

    @report_exceptions()
    def paintEvent(self, event: QPaintEvent) -> None:
        colors = theme.get_current_theme()
        area = self.viewport().rect()
        fields = self._sheet_model.fields
        line_height = self.fontMetrics().height()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(area, QColor(colors.background))
            painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), QColor(colors.border))
            first_index, last_index = self.logicalIndexAt(0), self.logicalIndexAt(area.right())
            for i in _get_visible_range(first_index, last_index, len(fields)):
                field, left = fields[i], self.sectionViewportPosition(i) + CELL_PADDING
                box = QRect(left, 4, self.sectionSize(i) - 2 * CELL_PADDING, line_height)
                painter.setFont(self.font())
                for line_number, line in enumerate(self._wrap_subtitle(i), 1):
                    subtitle_box = box.translated(0, line_number * line_height)
                    _draw_cell_text(painter, subtitle_box, line, colors.muted_text, field)
                if field.group:
                    _draw_group_marker(painter, box, field.group)
                    box.adjust(MARKER_WIDTH, 0, 0, 0)
                painter.setFont(_create_bold_font(self.font()))
                text_color = colors.accent if field.sort_indicator else colors.text
                heading, elide_mode = _format_heading(field), Qt.TextElideMode.ElideMiddle
                _draw_cell_text(painter, box, heading, text_color, field, elide_mode)


class SheetView(QTableView):
    """A table view that paints its own cells and selection.

    Qt's implementation would call Python about 12 times per cell, each time competing for the GIL
    with any running job, and would store a range for each of 500,000 non-adjacent selected rows.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.sheet_model = SheetModel(self)
        self.setHorizontalHeader(_SheetHeaderView(self.sheet_model))
        self.setModel(self.sheet_model)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setTabKeyNavigation(False)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.horizontalScrollBar().setSingleStep(20)
        row_header = self.verticalHeader()
        row_header.hide()
        row_header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        row_header.setDefaultSectionSize(self.fontMetrics().height() + 7)

    @property
    def selection_mask(self) -> BoolArray | None:
        return self.sheet_model.selection_mask

    @selection_mask.setter
    def selection_mask(self, mask: BoolArray | None) -> None:
        """Set the mask and notify screen readers, since Qt's selection model is not used."""
        self.sheet_model.selection_mask = mask
        if self.hasFocus():
            QTimer.singleShot(0, self, self._announce_selection)

    def _announce_selection(self) -> None:
        mask = self.selection_mask
        row_count = 0 if mask is None else int(np.count_nonzero(mask))
        template = ngettext("{count:,} row is selected.", "{count:,} rows are selected.", row_count)
        event = QAccessibleAnnouncementEvent(self, template.format(count=row_count))
        QAccessible.updateAccessibility(event)

    def show_sheet(self, fields: Sequence[SheetField], rows: IntArray) -> None:
        """Display `fields` for `rows`. Columns do not shrink while the titles are unchanged."""
        previous_titles = [field.title for field in self.sheet_model.fields]
        has_same_titles = [field.title for field in fields] == previous_titles
        retained_count = min(len(fields), MAX_MEASURED_COLUMNS) if has_same_titles else 0
        widths = [self.columnWidth(i) for i in range(retained_count)]
        scroll_x = self.horizontalScrollBar().value() * has_same_titles
        if has_same_titles and np.array_equal(rows, self.sheet_model.rows):
            self.sheet_model.fields = fields  # no model reset, which keeps the scroll position
        else:
            self.sheet_model.beginResetModel()
            self.sheet_model.fields, self.sheet_model.rows = fields, rows
            self.sheet_model.endResetModel()
            self.scrollToTop()
        for index, field in enumerate(fields[:MAX_MEASURED_COLUMNS]):
            width = max([self._measure_column_width(field), *widths[index : index + 1]])
            self.setColumnWidth(index, width)
        self.updateGeometries()
        self.horizontalScrollBar().setValue(scroll_x)
        self.horizontalHeader().viewport().update()
        self.viewport().update()

    def fit_height_to_rows(self, max_rows: int) -> None:
        """Fix the height to show up to `max_rows` rows, for a table inside a scrolling page."""
        row_count = min(len(self.sheet_model.rows), max_rows)
        body_height = row_count * self.verticalHeader().defaultSectionSize()
        size_hints = self.horizontalHeader().sizeHint(), self.horizontalScrollBar().sizeHint()
        self.setFixedHeight(body_height + sum(size.height() for size in size_hints) + 2)

    def measure_cells(self, cells: Sequence[Cell]) -> int:
        """Return the column width that fits all of `cells` except headings."""
        texts = {cell.text[:MAX_TEXT_LENGTH] for cell in cells if cell.style != "heading"}
        return max(map(self.fontMetrics().horizontalAdvance, texts)) + 2 * CELL_PADDING + 2

    def _measure_column_width(self, field: SheetField) -> int:
        rows, measure_text = self.sheet_model.rows, self.fontMetrics().horizontalAdvance
        sample_size = MAX_MEASURED_ROWS
        if field.is_numeric:
            column_count = min(len(self.sheet_model.fields), MAX_MEASURED_COLUMNS)
            sample_size = min(sample_size, MAX_MEASURED_NUMBERS // column_count)
        sample_rows = [*subsample_rows(rows, sample_size).tolist(), *rows[-1:].tolist()]
        cells = [field.get_cell(row) for row in sample_rows]
        cell_texts = (cell.text[:MAX_TEXT_LENGTH] for cell in cells)
        texts = {field.width_hint_text, *field.subtitle.split(), *cell_texts}
        marker_width = MARKER_WIDTH if any(cell.group for cell in cells) else 0
        subtitle_width = min(measure_text(field.subtitle), MAX_SUBTITLE_WIDTH)  # it wraps
        content_width = max(*map(measure_text, texts), subtitle_width) + marker_width
        bold_metrics = QFontMetrics(_create_bold_font(self.font()))
        title_width = min(bold_metrics.horizontalAdvance(_format_heading(field)), MAX_TITLE_WIDTH)
        return min(max(content_width, title_width) + 2 * CELL_PADDING + 2, MAX_COLUMN_WIDTH)

    @report_exceptions()
    def paintEvent(self, event: QPaintEvent) -> None:
        area, colors = event.rect(), theme.get_current_theme()
        current_cell = self.currentIndex().row(), self.currentIndex().column()
        view_rows = _get_visible_range(
            self.rowAt(area.top()), self.rowAt(area.bottom()), len(self.sheet_model.rows)
        )
        column_indices = _get_visible_range(
            self.columnAt(0), self.columnAt(area.right()), len(self.sheet_model.fields)
        )
        column_extents = [
            (i, self.columnViewportPosition(i), self.columnWidth(i)) for i in column_indices
        ]
        height = self.verticalHeader().defaultSectionSize()
        with pause_jobs(), QPainter(self.viewport()) as painter:
            for view_row in view_rows:
                top = self.rowViewportPosition(view_row)
                row_rect = QRect(0, top, self.horizontalHeader().length(), height)
                if self.sheet_model.is_selected(view_row):
                    painter.fillRect(row_rect, QColor(colors.highlight))
                    painter.fillRect(0, top, 3, height, QColor(colors.accent))
                painter.fillRect(row_rect.adjusted(0, height - 1, 0, 0), QColor(colors.grid))
                if self.sheet_model.get_cell(view_row, 0).style == "heading":
                    box = QRect(0, top, self.viewport().width(), height)
                    self._paint_heading(painter, box, view_row, colors)
                    continue
                for column_index, left, width in column_extents:
                    box = QRect(left, top, width, height - 1)
                    self._paint_cell(painter, box, view_row, column_index, colors)
                    if (view_row, column_index) == current_cell and self.hasFocus():
                        painter.setPen(QColor(colors.accent))
                        painter.drawRect(box.adjusted(0, 0, -1, -1))

    def _paint_heading(
        self, painter: QPainter, box: QRect, view_row: int, colors: theme.Theme
    ) -> None:
        cell = self.sheet_model.get_cell(view_row, 0)
        text_color, background_color = get_cell_colors(cell.style, colors)
        painter.fillRect(box, QColor(background_color or ""))
        painter.setFont(_create_bold_font(self.font()))
        box = box.adjusted(CELL_PADDING, 0, -CELL_PADDING, 0)
        field, elide_mode = self.sheet_model.fields[0], Qt.TextElideMode.ElideMiddle
        _draw_cell_text(painter, box, cell.text, text_color, field, elide_mode)
        painter.setFont(self.font())

    def _paint_cell(
        self, painter: QPainter, box: QRect, view_row: int, column_index: int, colors: theme.Theme
    ) -> None:
        cell = self.sheet_model.get_cell(view_row, column_index)
        text_color, background_color = get_cell_colors(cell.style, colors)
        # Muted cells are already dim, and say which row this is and why it is excluded.
        is_dimmed = cell.style != "muted" and self.sheet_model.is_dimmed(view_row)
        painter.setOpacity(DIMMED_OPACITY if is_dimmed else 1)
        if background_color:
            painter.fillRect(box.adjusted(2, 2, -2, -2), QColor(background_color))
        box = box.adjusted(CELL_PADDING, 0, -CELL_PADDING, 0)
        if cell.group:
            _draw_group_marker(painter, box, cell.group)
            box.adjust(MARKER_WIDTH, 0, 0, 0)
        _draw_cell_text(painter, box, cell.text, text_color, self.sheet_model.fields[column_index])
        painter.setOpacity(1)
        if self.sheet_model.fields[column_index].is_numeric and cell.style != "invalid":
            required_width = self.fontMetrics().horizontalAdvance(cell.text) + 2 * CELL_PADDING + 2
            if self.columnWidth(column_index) < required_width <= MAX_COLUMN_WIDTH:
                QTimer.singleShot(
                    0, self, partial(self._widen_column, column_index, required_width)
                )

    def _widen_column(self, column_index: int, width: int) -> None:
        """Widen a column to at least `width`, since an elided number is easily misread."""
        self.setColumnWidth(column_index, max(width, self.columnWidth(column_index)))


def _draw_group_marker(painter: QPainter, box: QRect, group: GroupStyle) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    draw_marker(
        painter, QPointF(box.left() + 5, box.center().y() + 1), group.number, group.color, 4.5
    )
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _draw_cell_text(
    painter: QPainter,
    box: QRect,
    text: str,
    text_color: str,
    field: SheetField,
    elide_mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> None:
    text = " ".join(text[:MAX_TEXT_LENGTH].splitlines())
    painter.setPen(QColor(text_color))
    elided_text = painter.fontMetrics().elidedText(text, elide_mode, box.width())
    alignment = ALIGN_RIGHT if field.is_numeric else ALIGN_LEFT
    record_text(painter, QRectF(box), alignment, elided_text, is_elided=elided_text != text)
    painter.drawText(box, alignment, elided_text)


def _format_heading(field: SheetField) -> str:
    return f"{field.title} {field.sort_indicator}".strip()


def _create_bold_font(font: QFont) -> QFont:
    bold_font = QFont(font)
    bold_font.setWeight(QFont.Weight.DemiBold)
    return bold_font


def _get_visible_range(first_index: int, last_index: int, section_count: int) -> range:
    """Return the inclusive range of visible sections. Qt's index is −1 beyond the last one."""
    if first_index < 0:
        return range(0)
    return range(first_index, last_index + 1 if last_index >= 0 else section_count)
