"""The top of the Groups tab: all groups at once, as a heat map, stacked bars or ratios."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QWidget

from engine.core.translation import _
from engine.summaries.log_ratios import LogRatio
from engine.summaries.part_names import format_part_name
from engine.summaries.profiles import format_quantity
from gui.figures.crosstab import StackedBarChart
from gui.figures.heatmap import HeatMap
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.widgets.controls import (
    ValueComboBox,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)
from gui.widgets.figure_view import AutoHeightView
from gui.widgets.table_fields import Cell, SheetField
from gui.widgets.table_view import SheetView


class HeatMapView(AutoHeightView):
    group_selected = Signal(int)

    def __init__(self) -> None:
        super().__init__(_("Heat map of the groups"))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        assert isinstance(self.figure, HeatMap)
        if group_number := self.figure.find_group_at(event.position(), QRectF(self.rect())):
            self.group_selected.emit(group_number)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        assert isinstance(self.figure, HeatMap) and self.figure.selected_group
        step = (event.key() == Qt.Key.Key_Down) - (event.key() == Qt.Key.Key_Up)
        if not step:
            event.ignore()
        elif 0 < self.figure.selected_group + step <= len(self.figure.labeled_result.styles):
            self.group_selected.emit(self.figure.selected_group + step)


class GroupOverview(QWidget):
    """`kind_combo` selects the view. The page places it, and shows it if there is a choice."""

    ratio_plot_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        kinds = {"heat map": _("Heat map"), "bars": _("Stacked bars"), "ratios": _("Ratios")}
        self.kind_combo = ValueComboBox(_("Kind of picture"), kinds)
        self.kind_combo.setSizeAdjustPolicy(self.kind_combo.SizeAdjustPolicy.AdjustToContents)
        self.heat_map_view, self.bar_view = HeatMapView(), AutoHeightView(_("Stacked bars"))
        self.ratio_view = SheetView(_("Ratios"))
        self.plot_button = create_button(_("Plot them"), self.ratio_plot_requested.emit, "link")
        caption = _("The ratios that best separate the groups, with each group’s geometric mean.")
        caption_layout = create_hbox(create_label(caption, "muted"), self.plot_button)
        caption_layout.setStretch(0, 1)
        self._ratio_frame = create_frame(create_vbox(caption_layout, self.ratio_view))
        self.setLayout(create_vbox(self.heat_map_view, self.bar_view, self._ratio_frame))

    def show_groups(
        self, labeled_result: LabeledResult, heat_map: HeatMap, ratios: Sequence[LogRatio]
    ) -> None:
        """`labeled_result` has shares, whereas `heat_map` may have the file's units."""
        kind = self.kind_combo.value
        self.heat_map_view.show_figure(heat_map if kind == "heat map" else None)
        self.bar_view.show_figure(
            StackedBarChart.from_means(labeled_result) if kind == "bars" else None
        )
        self._ratio_frame.setVisible(kind == "ratios")
        if kind == "ratios":
            fields = _create_ratio_fields(labeled_result, ratios)
            self.ratio_view.show_sheet(fields, np.arange(len(ratios)))
            self.ratio_view.fit_height_to_rows(len(ratios))


def _create_ratio_fields(
    labeled_result: LabeledResult, ratios: Sequence[LogRatio]
) -> list[SheetField]:
    def format_ratio(row: int) -> Cell:
        parts = labeled_result.result.grouping.parts
        indices = ratios[row].numerator_index, ratios[row].denominator_index
        return Cell(" / ".join(format_part_name(parts, i) for i in indices))

    def create_group_field(style: GroupStyle) -> SheetField:
        return SheetField(
            _("Group {number}").format(number=style.number),
            lambda row: Cell(format_quantity(ratios[row].geometric_means[style.number - 1], True)),
            subtitle=style.name,
        )

    return [
        SheetField(_("Ratio"), format_ratio, is_numeric=False),
        SheetField(_("Explained"), lambda row: Cell(f"{ratios[row].score:.0%}")),
        *map(create_group_field, labeled_result.styles),
    ]
