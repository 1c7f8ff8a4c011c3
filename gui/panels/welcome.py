"""The welcome screen, shown while no table is open: a drop area and the examples."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from engine.core.translation import _
from gui.state import theme
from gui.state.examples import EXAMPLES, THUMBNAIL_SIZE, Example
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
)
from gui.widgets.painting import create_pen, create_polygon, draw_marker


def paint_logo(painter: QPainter, rect: QRectF, color: str) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    origin, size = np.array([rect.left(), rect.top()]), rect.width()
    painter.setPen(create_pen(color, size / 22))
    painter.drawPolygon(
        create_polygon(origin + size * np.array([[0.5, 0.1], [0.05, 0.88], [0.95, 0.88]]))
    )
    for group_number, position in enumerate([(0.5, 0.44), (0.33, 0.72), (0.67, 0.72)], 1):
        center = QPointF(*origin + size * np.array(position))
        draw_marker(painter, center, 1, theme.get_group_color(group_number), size / 10.5)


class _LogoWidget(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_logo(painter, QRectF(self.rect()), theme.get_current_theme().muted_text)


class WelcomePanel(QWidget):
    def __init__(
        self, open_file: Callable[[], None], open_example: Callable[[Example], None]
    ) -> None:
        super().__init__()
        logo = _LogoWidget()
        logo.setFixedSize(64, 64)
        description = _(
            "A CSV file or a workbook, with a row for each customer, place or sample, "
            "and a column for each part of the whole."
        )
        prompt_labels = [
            create_label(_("Drop a file here to find its groups"), "title"),
            create_label(description, "muted"),
        ]
        privacy_label = create_label(_("Your data stays on this computer."), "muted")
        for text_label in (*prompt_labels, privacy_label):
            text_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.open_button = create_button(_("Open a file…"), open_file, "primary")
        logo_layout = create_hbox(STRETCH, logo, STRETCH)
        button_layout = create_hbox(STRETCH, self.open_button, STRETCH)
        items = STRETCH, logo_layout, *prompt_labels, button_layout, privacy_label, STRETCH
        drop_area = create_frame(create_vbox(*items, margin=16, spacing=12), "drop")
        self.example_buttons = [ExampleCard(example, open_example) for example in EXAMPLES]
        heading_label = create_label(_("Or try an example. Their rows are made up."), "muted")
        examples_layout = create_hbox(*self.example_buttons, spacing=14)
        layout = create_vbox(drop_area, heading_label, examples_layout, margin=24, spacing=14)
        layout.setStretchFactor(drop_area, 1)
        self.setLayout(layout)


class ExampleCard(QPushButton):
    """A button with an example's thumbnail, the question that it answers, and its description."""

    def __init__(self, example: Example, open_example: Callable[[Example], None]) -> None:
        super().__init__(autoDefault=True)  # so that Enter clicks the focused card
        self.clicked.connect(lambda: open_example(example))
        self.setProperty("role", "card")
        self.setAccessibleName(_(example.question))
        self.setAccessibleDescription(_(example.description))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        size_policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.setSizePolicy(size_policy)  # the cards have equal widths
        self.thumbnail = _ThumbnailWidget(QPixmap(example.thumbnail_path))
        question_label = create_label(_(example.question), "heading")
        question_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        question_label.ensurePolished()  # two lines of its styled font align the descriptions
        question_label.setMinimumHeight(2 * question_label.fontMetrics().lineSpacing() + 2)
        description_label = create_label(_(example.description), "muted")
        self.setLayout(
            create_vbox(self.thumbnail, question_label, description_label, STRETCH, margin=14)
        )


class _ThumbnailWidget(QWidget):
    """A pixmap, centered and scaled to fit. It is transparent, so it suits either theme."""

    def __init__(self, pixmap: QPixmap) -> None:
        super().__init__()
        self.pixmap = pixmap
        self.setFixedHeight(THUMBNAIL_SIZE[1])

    def paintEvent(self, event: QPaintEvent) -> None:
        pixel_ratio = self.devicePixelRatioF()
        pixmap = self.pixmap.scaled(
            self.size() * pixel_ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        pixmap.setDevicePixelRatio(pixel_ratio)
        with QPainter(self) as painter:
            self.style().drawItemPixmap(painter, self.rect(), Qt.AlignmentFlag.AlignCenter, pixmap)
