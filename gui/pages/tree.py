"""The Tree tab: a dendrogram with a draggable cut, and playback of the merges."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from engine.clustering.methods.hierarchical import LinkageTree, cut_tree
from engine.clustering.registry import METHODS
from engine.core.translation import _
from engine.models.model import Model
from gui.figures.dendrogram import Dendrogram
from gui.pages.page import Page
from gui.state.document import Document
from gui.state.labeled_result import LabeledResult
from gui.state.theme import get_group_color
from gui.widgets.controls import create_label, create_vbox
from gui.widgets.figure_view import FigureView
from gui.widgets.painting import Figure
from gui.widgets.playback_bar import PlaybackBar


def create_dendrogram(model: Model, labeled_result: LabeledResult | None) -> Dendrogram | None:
    if not isinstance(tree := model.components, LinkageTree) or not len(tree.merges):
        return None
    styles = labeled_result.styles if labeled_result else []
    group_colors = {style.number: style.color for style in styles}
    groups = model.component_groups
    colors = tuple(group_colors.get(group) or get_group_color(group) for group in groups)
    return Dendrogram(tree, groups, colors)


class DendrogramView(FigureView):
    cut_dragged = Signal(int)
    cut_selected = Signal(int)

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setCursor(Qt.CursorShape.SplitVCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if isinstance(self.figure, Dendrogram):
            self.cut_dragged.emit(
                self.figure.count_groups_at(event.position(), QRectF(self.rect()))
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if isinstance(self.figure, Dendrogram):
            self.cut_selected.emit(self.figure.tree.n_clusters)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = (event.key() == Qt.Key.Key_Down) - (event.key() == Qt.Key.Key_Up)
        if step and isinstance(self.figure, Dendrogram):
            self.cut_selected.emit(self.figure.tree.n_clusters + step)
        else:
            event.ignore()


class TreePage(Page):
    def __init__(self, document: Document) -> None:
        super().__init__(
            document, document.labeled_result_changed, document.playback.position_changed
        )
        self.dendrogram_view = DendrogramView(_("The tree, with its cut"))
        self.dendrogram_view.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.dendrogram_view.cut_dragged.connect(self._preview_cut)
        self.dendrogram_view.cut_selected.connect(self._apply_cut)
        hint_label = create_label(
            _("Drag the dashed line up or down, or use the arrow keys, to cut the tree."), "muted"
        )
        self.setLayout(
            create_vbox(hint_label, self.dendrogram_view, PlaybackBar(document.playback), margin=10)
        )

    def get_title(self) -> str:
        return _("Tree")

    def is_applicable(self) -> bool:
        spec = METHODS.get(self.document.settings.method)
        return spec is not None and spec.is_hierarchical

    def get_figures(self) -> dict[str, Figure]:
        figure = self.dendrogram_view.figure
        return {self.get_title(): figure} if figure else {}

    def refresh(self) -> None:
        step = self.document.playback.current_step
        self.dendrogram_view.show_figure(
            create_dendrogram(step.model, self.document.labeled_result) if step else None
        )

    def _preview_cut(self, group_count: int) -> None:
        self.document.playback.pause()
        if result := self.document.result:
            # Component indices are the same at every cut, so colors are stable while dragging.
            model = cut_tree(result.fit, group_count).model
            model = model.with_group_numbers(result.model.component_groups)
            self.dendrogram_view.show_figure(create_dendrogram(model, self.document.labeled_result))

    def _apply_cut(self, group_count: int) -> None:
        if (result := self.document.result) and group_count != len(result.model.component_groups):
            self.document.select_candidate(cut_tree(result.fit, group_count))
