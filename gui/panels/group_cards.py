"""One card per group, with its color, name, size, stability and description."""

from collections.abc import Generator
from functools import partial

import numpy as np
from PySide6.QtCore import QRect, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QFocusEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QColorDialog,
    QFrame,
    QLineEdit,
    QMenu,
    QStyle,
    QStyleOptionFrame,
    QWidget,
)
from shiboken6 import isValid

from engine.core.translation import _, ngettext
from engine.models.model import NO_GROUP
from gui.state.column_profile import ColumnProfile
from gui.state.document import Document
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.widgets.controls import (
    STRETCH,
    UndoShortcutFilter,
    create_hbox,
    create_label,
    create_marker_icon,
    create_tool_button,
    create_vbox,
    delete_widget,
    escape_mnemonics,
    format_tooltip,
    insert_break_points,
)
from gui.widgets.diagnostic_list import GROUP_DIAGNOSTIC_CODES, DiagnosticList
from gui.widgets.row_description import format_row_name

MAX_NAME_LENGTH = 120
# A card takes about 7 ms to create and lay out, so the event loop runs after each batch.
CARD_BATCH_SIZE = 3
NAME_INSET_PX = 4  # QLineEdit's left text margin
NAME_FLAGS = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap


class _NameLineEdit(QLineEdit):
    """A line edit that wraps overflowing text, unless it has focus."""

    def __init__(self) -> None:
        super().__init__(maxLength=MAX_NAME_LENGTH)
        self._undo_filter: UndoShortcutFilter | None = None
        self.textChanged.connect(self._update_height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_height()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Select all text on a mouse click, so that typing replaces the name."""
        super().focusInEvent(event)
        # Not installed earlier: each event of a new card would then wait for the GIL.
        self._undo_filter = self._undo_filter or UndoShortcutFilter(self, self)
        if event.reason() == Qt.FocusReason.MouseFocusReason:
            QTimer.singleShot(0, self, self.selectAll)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.hasFocus():
            super().paintEvent(event)
            return
        with QPainter(self) as painter:
            self.initStyleOption(option := QStyleOptionFrame())
            self.style().drawPrimitive(
                QStyle.PrimitiveElement.PE_PanelLineEdit, option, painter, self
            )
            painter.drawText(self._text_rect, NAME_FLAGS, self._wrappable_text)

    @property
    def _text_rect(self) -> QRect:
        return self.rect().adjusted(NAME_INSET_PX, 0, -NAME_INSET_PX, 0)

    @property
    def _wrappable_text(self) -> str:
        return insert_break_points(self.text())

    def _update_height(self) -> None:
        bounds = self.fontMetrics().boundingRect(self._text_rect, NAME_FLAGS, self._wrappable_text)
        self.setMinimumHeight(max(bounds.height() + 4, self.sizeHint().height()))


class GroupCard(QFrame):
    def __init__(self, document: Document, group_number: int) -> None:
        super().__init__()
        self.setAccessibleName(_("Group {number}").format(number=group_number))
        self.setProperty("role", "card")
        self._document, self._group_number = document, group_number
        self._style: GroupStyle | None = None
        self.color_button = create_tool_button(
            _("Colour of group {number}").format(number=group_number)
        )
        self.color_button.setIconSize(QSize(20, 20))
        self.color_button.clicked.connect(self._choose_color)
        self.name_edit = _NameLineEdit()
        self.name_edit.setAccessibleName(_("Name of group {number}").format(number=group_number))
        self.name_edit.setProperty("role", "name")
        self.name_edit.editingFinished.connect(self._commit_name)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._populate_menu)
        menu_button = create_tool_button(
            _("More for group {number}").format(number=group_number), "⋯"
        )
        menu_button.setPopupMode(menu_button.ToolButtonPopupMode.InstantPopup)
        menu_button.setProperty("role", "menu")
        menu_button.setMenu(self.menu)
        self.size_label = create_label(role="muted", word_wrap=False)
        self.verdict_label = create_label(role="muted", word_wrap=False)
        self.description_label = create_label()
        self.members_label = create_label(role="muted")
        self.members_label.hide()
        text_layout = create_vbox(
            create_hbox(self.size_label, STRETCH, self.verdict_label),
            self.description_label,
            self.members_label,
            spacing=3,
        )
        text_layout.setContentsMargins(5, 0, 5, 4)
        header_layout = create_hbox(self.color_button, self.name_edit, menu_button, spacing=0)
        self.setLayout(create_vbox(header_layout, text_layout, margin=5, spacing=1))

    def show_result(self, labeled_result: LabeledResult) -> None:
        profile = labeled_result.profiles[self._group_number - 1]
        style = labeled_result.styles[self._group_number - 1]
        if style != self._style:
            self._style = style
            self.color_button.setIcon(create_marker_icon(style))
        self.name_edit.setToolTip(format_tooltip("\n".join([style.name, _("Click to rename")])))
        if not self.name_edit.isModified():
            self.name_edit.setText(style.name)
            self.name_edit.setCursorPosition(0)
        template = ngettext(
            "Group {number} · {rows:,} row · {share}",
            "Group {number} · {rows:,} rows · {share}",
            profile.row_count,
        )
        share_text = f"{profile.share_of_rows:.0%}" if profile.share_of_rows >= 0.01 else "<1%"
        if labeled_result.result.grouping.is_weighted:
            template = ngettext(  # one line would be wider than the card
                "Group {number} · {rows:,} row\n{share} weighted",
                "Group {number} · {rows:,} rows\n{share} weighted",
                profile.row_count,
            )
        self.size_label.setText(
            template.format(number=self._group_number, rows=profile.row_count, share=share_text)
        )
        sentences = [profile.description] if len(labeled_result.profiles) > 1 else []
        if (medoid_index := labeled_result.get_medoid_row(self._group_number)) is not None:
            medoid_name = format_row_name(labeled_result.result.table, medoid_index)
            sentences.append(_("{row} stands for this group.").format(row=medoid_name))
        self.description_label.setText(" ".join(sentences))
        self.description_label.setVisible(bool(sentences))
        verdict, reason, role = "", "", "muted"
        if labeled_result.stability and len(labeled_result.profiles) > 1:
            stability = labeled_result.stability[self._group_number - 1]
            verdict, reason = stability.verdict_label, stability.format_reason(labeled_result.names)
            role = "warning" if stability.verdict == "doubtful" else role
        self.verdict_label.setText(verdict)
        self.verdict_label.setToolTip(reason and format_tooltip(reason))
        self.verdict_label.setAccessibleDescription(reason)
        if role != self.verdict_label.property("role"):
            self.verdict_label.setProperty("role", role)
            self.style().polish(self.verdict_label)

    def discard_input(self) -> None:
        """Discard any pending edit and close the menu, which apply to the previous result."""
        self.name_edit.setModified(False)
        self.menu.close()

    def show_members(self, column_profile: ColumnProfile | None) -> None:
        index = self._group_number - 1
        description = column_profile.member_descriptions[index] if column_profile else ""
        self.members_label.setText(description)
        self.members_label.setVisible(bool(description))

    def _commit_name(self) -> None:
        if self.name_edit.isModified():
            self.name_edit.setModified(False)
            self._document.relabel_group(
                self._group_number, name=self.name_edit.text().strip() or None
            )
            if labeled_result := self._document.labeled_result:
                self.show_result(labeled_result)

    def _choose_color(self) -> None:
        if labeled_result := self._document.labeled_result:
            current_color = QColor(labeled_result.styles[self._group_number - 1].color)
            if (selected_color := QColorDialog.getColor(current_color, self.window())).isValid():
                self._document.relabel_group(self._group_number, color=selected_color.name())

    def _populate_menu(self) -> None:
        self.menu.clear()
        if (labeled_result := self._document.labeled_result) is None:
            return
        row_indices = np.flatnonzero(labeled_result.result.grouping.groups == self._group_number)
        self.menu.addAction(_("Select its rows"), partial(self._document.select_rows, row_indices))
        self.menu.addSeparator()
        for other_style in labeled_result.styles:
            if other_style.number != self._group_number:
                text = escape_mnemonics(_("Join with “{group}”").format(group=other_style.name))
                groups = self._group_number, other_style.number
                merge_groups = partial(self._document.merge_groups, groups)
                self.menu.addAction(create_marker_icon(other_style), text, merge_groups)


class GroupCardsPanel(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._card_layout = document, create_vbox(spacing=8)
        self.cards: list[GroupCard] = []
        self.diagnostic_list = DiagnosticList(document)
        self._footnote_label = create_label(role="muted")
        minor_notes_layout = self.diagnostic_list.detach_minor_notes()
        items = self.diagnostic_list, self._card_layout, minor_notes_layout, self._footnote_label
        self.setLayout(create_vbox(*items, STRETCH, spacing=8))
        document.result_changed.connect(self._on_result_changed)
        document.labeled_result_changed.connect(self._update_cards)
        document.column_profile_changed.connect(self._update_members)
        self._on_result_changed()
        self._update_cards()

    def _on_result_changed(self) -> None:
        """Keep the cards whose group numbers the new result has, and start to add the others."""
        result = self._document.result
        group_count = result.model.group_count if result else 0
        diagnostics = result.diagnostics if result else ()
        self.diagnostic_list.show_diagnostics(
            [diagnostic for diagnostic in diagnostics if diagnostic.code in GROUP_DIAGNOSTIC_CODES]
        )
        for card in self.cards:
            card.discard_input()
        while len(self.cards) > group_count:
            delete_widget(self.cards.pop())
        if self._add_card_batch():
            self._document.runner.queue_steps(self._add_remaining_cards())

    def _add_remaining_cards(self) -> Generator[None]:
        while isValid(self) and self._add_card_batch():  # the window may have been replaced
            yield

    def _add_card_batch(self) -> bool:
        """Add up to CARD_BATCH_SIZE missing cards, and return whether more are missing."""
        if (labeled_result := self._document.labeled_result) is None:
            return False
        missing_styles = labeled_result.styles[len(self.cards) :]
        for style in missing_styles[:CARD_BATCH_SIZE]:
            self.cards.append(card := GroupCard(self._document, style.number))
            card.show_result(labeled_result)
            card.show_members(self._document.column_profile)
            self._card_layout.addWidget(card)
        return len(missing_styles) > CARD_BATCH_SIZE

    def _update_members(self) -> None:
        for card in self.cards:
            card.show_members(self._document.column_profile)

    def _update_cards(self) -> None:
        labeled_result, footnote = self._document.labeled_result, ""
        if labeled_result:
            for card in self.cards:
                card.show_result(labeled_result)
            if labeled_result.result.grouping.group_sizes[NO_GROUP]:
                footnote = _("Grey crosses are rows that fit no group.")
        self._footnote_label.setText(footnote)
