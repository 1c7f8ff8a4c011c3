"""Dialog that selects the columns to compare between groups, on screen and in reports."""

from collections.abc import Collection, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from engine.core.translation import _
from engine.summaries.levels import MIN_LEVEL_ROWS
from engine.summaries.profiled_columns import Exclusion
from gui.state import theme
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    format_tooltip,
    with_accessible_name,
)


class ProfiledColumnsDialog(QDialog):
    columns_selected = Signal(tuple)

    def __init__(
        self,
        exclusions: Mapping[str, Exclusion | None],
        selected_names: Collection[str],
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Columns to compare"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tree_widget = with_accessible_name(QTreeWidget(), _("Columns to compare"))
        self.tree_widget.setHeaderLabels([_("Column"), _("Reason for caution")])
        self.tree_widget.setRootIsDecorated(False)
        self.tree_widget.setUniformRowHeights(True)
        self.tree_widget.setStyleSheet("QTreeView::item { padding: 3px 0; }")
        self.tree_widget.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.items: dict[str, QTreeWidgetItem] = {}
        for name, exclusion in exclusions.items():
            item = QTreeWidgetItem(
                self.tree_widget, [name, _(exclusion.value) if exclusion else ""]
            )
            item.setCheckState(
                0, Qt.CheckState.Checked if name in selected_names else Qt.CheckState.Unchecked
            )
            item.setToolTip(0, format_tooltip(name))
            item.setForeground(1, QColor(theme.get_current_theme().muted_text))
            self.items[name] = item
        header = self.tree_widget.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)

        explanation = _(
            "The ticked columns appear on this tab, on the cards, and in the slides, the report "
            "and the workbook’s cross-tables. A value with fewer than {count} rows is never named."
        ).format(count=MIN_LEVEL_ROWS)
        self.apply_button = create_button(_("Use these columns"), self._apply_selection, "primary")
        self.apply_button.setDefault(True)
        button_layout = create_hbox(
            STRETCH, create_button(_("Cancel"), self.reject), self.apply_button
        )
        items = create_label(explanation), self.tree_widget, button_layout
        self.setLayout(create_vbox(*items, margin=14, spacing=10))
        self.resize(560, 460)

    def _apply_selection(self) -> None:
        checked_state = Qt.CheckState.Checked
        self.columns_selected.emit(
            tuple(name for name, item in self.items.items() if item.checkState(0) == checked_state)
        )
        self.accept()
