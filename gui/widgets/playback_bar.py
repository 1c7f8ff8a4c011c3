"""Playback controls for the steps of a fit: play, pause, step, a slider and a caption."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QSlider, QToolButton, QWidget

from engine.core.translation import _
from gui.state import theme
from gui.state.playback import Playback
from gui.widgets.controls import (
    create_button,
    create_hbox,
    create_label,
    create_tool_button,
    with_accessible_name,
)
from gui.widgets.fit_captions import describe_keyframe, describe_position, describe_search

# The width of the longest caption, in line heights. A narrower label reserves a second line.
MIN_ONE_LINE_WIDTH = 28
# Each icon is a list of polygons on a 16 × 16 grid.
_ICON_POLYGONS = {
    "play": [[(4, 2), (14, 8), (4, 14)]],
    "pause": [[(3, 3), (7, 3), (7, 13), (3, 13)], [(9, 3), (13, 3), (13, 13), (9, 13)]],
    "back": [[(3, 3), (5, 3), (5, 13), (3, 13)], [(13, 3), (5, 8), (13, 13)]],
    "forward": [[(11, 3), (13, 3), (13, 13), (11, 13)], [(3, 3), (11, 8), (3, 13)]],
}


class PlaybackBar(QWidget):
    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self._playback = playback
        self.back_button = self._create_button(_("Step back"), lambda: playback.seek_relative(-1))
        self.play_button = self._create_button(_("Play or pause"), playback.toggle_pause)
        self.forward_button = self._create_button(
            _("Step forward"), lambda: playback.seek_relative(1)
        )
        self.slider = with_accessible_name(QSlider(Qt.Orientation.Horizontal), _("Step of the fit"))
        self.slider.valueChanged.connect(playback.seek)
        # A caption of any length must not resize the slider or the page.
        self.caption = create_label(role="strong")
        self.caption.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.caption.setIndent(8)
        self.caption.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self.skip_button = create_button(_("Skip"), playback.skip_to_end, "link")
        self.skip_button.setToolTip(
            _("Go straight to the result. A click on the picture does too.")
        )
        size_policy = self.skip_button.sizePolicy()
        size_policy.setRetainSizeWhenHidden(True)
        self.skip_button.setSizePolicy(size_policy)
        layout = create_hbox(self.back_button, self.play_button, self.forward_button, spacing=4)
        layout.addWidget(self.slider, stretch=1)
        layout.addWidget(self.caption, stretch=4)
        layout.addWidget(self.skip_button)
        self.setLayout(layout)
        playback.state_changed.connect(self._update_controls)
        playback.position_changed.connect(self._update_position)
        self._update_controls()

    def resizeEvent(self, event: QResizeEvent) -> None:
        line_height = self.caption.fontMetrics().height()
        has_two_lines = self.caption.width() < MIN_ONE_LINE_WIDTH * line_height
        self.caption.setFixedHeight(round(line_height * (2.5 if has_two_lines else 1.5)))

    def _create_button(self, name: str, on_click: Callable[[], None]) -> QToolButton:
        button = create_tool_button(name)
        button.clicked.connect(on_click)
        return button

    def _update_controls(self) -> None:
        playback = self._playback
        icon_names = ("back", "pause" if playback.is_playing else "play", "forward")
        buttons = self.back_button, self.play_button, self.forward_button
        for button, icon_name in zip(buttons, icon_names, strict=True):
            button.setIcon(_create_icon(icon_name))
        for widget in (*buttons, self.slider):
            widget.setEnabled(len(playback.steps) > 1 and not playback.is_live)
        self.skip_button.setVisible(playback.is_playing)
        self._update_position()

    def _update_position(self) -> None:
        playback = self._playback
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, max(len(playback.steps) - 1, 0))
            self.slider.setValue(playback.position)
        self.caption.setText(self._describe_position())

    def _describe_position(self) -> str:
        playback, step = self._playback, self._playback.current_step
        if playback.is_live:
            return describe_search(step)
        if step is None:
            return ""
        if caption := describe_keyframe(playback.keyframes[playback.position]):
            return caption
        caption = describe_position(playback.keyframes, playback.position, 1)
        return f"{caption} · {_(step.phase)}" if step.phase else caption


def _create_icon(name: str) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.get_current_theme().text))
        for vertices in _ICON_POLYGONS[name]:
            painter.drawPolygon([QPointF(4 * x, 4 * y) for x, y in vertices])
    return QIcon(pixmap)
