"""Dialog that assigns parts to the corners of the ternary plot, by drag and drop or keyboard."""

from itertools import compress

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDropEvent, QKeyEvent
from PySide6.QtWidgets import QDialog, QListWidget, QWidget

from engine.core.translation import _
from gui.state.document import Document
from gui.widgets.controls import STRETCH, create_button, create_hbox, create_label, create_vbox


class _PartList(QListWidget):
    move_requested = Signal(int)  # index of the list to which to move the selected parts
    parts_dropped = Signal(QListWidget)

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setSelectionMode(self.SelectionMode.ExtendedSelection)
        self.setDragDropMode(self.DragDropMode.DragDrop)
        self.setMinimumWidth(120)

    def get_part_names(self) -> tuple[str, ...]:
        return tuple(self.item(index).text() for index in range(self.count()))

    def dropEvent(self, event: QDropEvent) -> None:
        if isinstance(source := event.source(), _PartList):
            self.parts_dropped.emit(source)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.text() in ("1", "2", "3", "4"):
            self.move_requested.emit(int(event.text()) - 1)
        else:
            super().keyPressEvent(event)


class CornersDialog(QDialog):
    """A dialog that applies each move to the document's view immediately."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Corners"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._document = document
        titles = (_("1  Top"), _("2  Left"), _("3  Right"), _("4  Not shown"))
        self.part_lists = [_PartList(title) for title in titles]
        for part_list in self.part_lists:
            part_list.move_requested.connect(
                lambda index, source=part_list: self.move_parts(source, self.part_lists[index])
            )
            part_list.parts_dropped.connect(
                lambda source, target=part_list: self.move_parts(source, target)
            )
        self._hint_label = create_label(
            _("Drag parts to a corner, or select them and press its number."), "muted"
        )
        self._empty_corner_label = create_label(
            _("Each corner needs at least one part."), "warning"
        )
        list_layouts = [
            create_vbox(create_label(title, "strong"), part_list)
            for title, part_list in zip(titles, self.part_lists, strict=True)
        ]
        auto_assign_button = create_button(
            _("Separate the groups best"), lambda: document.change_view(corners=())
        )
        self.diagram_button = create_button("", self._apply_diagram_corners)
        button_layout = create_hbox(
            auto_assign_button, self.diagram_button, STRETCH, create_button(_("Close"), self.accept)
        )
        self.setLayout(
            create_vbox(
                self._hint_label,
                create_hbox(*list_layouts),
                self._empty_corner_label,
                button_layout,
                margin=12,
            )
        )
        self.resize(600, 320)
        document.scene_changed.connect(self.refresh)
        self.refresh()

    def move_parts(self, source: _PartList, target: _PartList) -> None:
        for item in source.selectedItems():
            target.addItem(source.takeItem(source.row(item)))
        corners = tuple(part_list.get_part_names() for part_list in self.part_lists[:3])
        self._empty_corner_label.setVisible(not all(corners))
        if all(corners):
            self._document.change_view(corners=corners)

    def _apply_diagram_corners(self) -> None:
        if (scene := self._document.scene) and (match := scene.diagram_match):
            parts = scene.dataset.parts
            corners = tuple(tuple(compress(parts, match.corners == corner)) for corner in range(3))
            self._document.change_view(corners=corners)

    def refresh(self) -> None:
        scene = self._document.scene
        if scene is None or not scene.displayed_scene.is_triangle:
            self.reject()
            return
        match = scene.diagram_match
        self.diagram_button.setVisible(match is not None)
        self.diagram_button.setText(_(match.diagram.corners_label) if match else "")
        assigned_parts = {part for corner in scene.corners for part in corner}
        unassigned_parts = tuple(part for part in scene.dataset.parts if part not in assigned_parts)
        names_by_list = (*scene.corners, unassigned_parts)
        for part_list, part_names in zip(self.part_lists, names_by_list, strict=True):
            part_list.clear()
            part_list.addItems(part_names)
        self._empty_corner_label.hide()
