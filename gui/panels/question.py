"""The question about a table's parts, which takes the place of the tabs until it is answered."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from engine.core.table import Choice, Question
from engine.core.translation import _, ngettext
from gui.figures.share_bars import ShareBars
from gui.state.document import Document
from gui.widgets.controls import (
    STRETCH,
    clear_layout,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
)
from gui.widgets.figure_view import AutoHeightView


class ChoiceButton(QPushButton):
    def __init__(self, choice: Choice) -> None:
        super().__init__(autoDefault=True)  # so that Enter presses it
        self.setProperty("role", "card")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        self.setAccessibleName(str(choice.label))
        shares = [f"{name} {share:.0%}" for name, share in choice.largest_shares]
        self.setAccessibleDescription(", ".join(shares))
        count = len(choice.parts)
        caption = ngettext(
            "{count:,} part. Its mean share:", "{count:,} parts. The largest mean shares:", count
        )
        bars_view = AutoHeightView(_("The largest mean shares"))
        labels = (
            create_label(str(choice.label), "heading"),
            create_label(caption.format(count=count), "muted"),
        )
        self._layout = create_vbox(*labels, bars_view, margin=12, spacing=4)
        self.setLayout(self._layout)
        bars_view.show_figure(ShareBars(choice.largest_shares))

    def sizeHint(self) -> QSize:
        """Return the size of the content. A QPushButton measures only its own text."""
        return self._layout.sizeHint()


class QuestionPanel(QWidget):
    prepare_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._question: Question | None = None
        self.choice_buttons: list[ChoiceButton] = []
        self._choice_layout = create_vbox(spacing=10)
        self.prepare_button = create_button(
            _("None of these: prepare the table…"), self.prepare_requested.emit, "link"
        )
        # The other ways out come first, since many choices need scrolling.
        hint_label = create_label(_("Click one to find its groups. You can undo it."), "muted")
        self._remedy_layout = create_hbox(spacing=12)
        header_layout = create_hbox(
            hint_label, self._remedy_layout, self.prepare_button, spacing=12
        )
        header_layout.setStretch(0, 1)
        self.setLayout(
            create_vbox(header_layout, self._choice_layout, STRETCH, margin=2, spacing=10)
        )

    def show_question(self, question: Question | None) -> None:
        if question is self._question:
            return
        self._question, choices = question, question.choices if question else ()
        clear_layout(self._remedy_layout)
        for remedy in question.text.remedies if question else ():
            apply_remedy = partial(self._document.apply_remedy, remedy)
            self._remedy_layout.addWidget(create_button(str(remedy), apply_remedy, "link"))
        clear_layout(self._choice_layout)
        self.choice_buttons = [*map(ChoiceButton, choices)]
        for button, choice in zip(self.choice_buttons, choices, strict=True):
            button.clicked.connect(partial(self._select_choice, choice))
            self._choice_layout.addWidget(button)

    def _select_choice(self, choice: Choice) -> None:
        self._document.edit_preparation(
            lambda preparation, progress: preparation.with_choice(choice, progress)
        )
