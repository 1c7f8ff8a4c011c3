"""The base class and shared widgets of the tutorial's pages."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QFrame, QLabel, QLayout, QSlider, QWidget

from engine.core.arrays import FloatArray
from engine.core.translation import _
from gui.state.labeled_result import GroupStyle
from gui.state.theme import get_group_color
from gui.tutorial.formula import FormulaLabel
from gui.widgets.controls import (
    STRETCH,
    create_frame,
    create_hbox,
    create_label,
    create_marker_icon,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.figure_view import FigureView

MIN_FIGURE_HEIGHT_PX = 180


class TutorialPage(QFrame):
    def set_content(
        self, introduction: str, *items: QWidget | QLayout | None, stretch_index: int
    ) -> None:
        """Stack `items` below `introduction`. `items[stretch_index]` takes the extra height."""
        self.setProperty("role", "page")
        layout = create_vbox(create_label(introduction), *items, spacing=12)
        layout.setStretch(1 + stretch_index, 1)
        self.setLayout(layout)
        for view in self.findChildren(FigureView):  # a short window scrolls instead
            view.setMinimumHeight(view.minimumHeight() or MIN_FIGURE_HEIGHT_PX)


class StepPanel(QFrame):
    """The description and formula of one step of an algorithm. The latest step is highlighted."""

    def __init__(self, title: str, description: str) -> None:
        super().__init__()
        self.formula = FormulaLabel()
        heading = create_label(title, "heading")
        self.setLayout(
            create_vbox(heading, create_label(description), self.formula, margin=10, spacing=3)
        )

    def set_highlighted(self, is_highlighted: bool) -> None:
        self.setProperty("role", "lit" if is_highlighted else "card")
        self.style().polish(self)


class ParameterSlider(QWidget):
    """A slider over discrete `values`, between labels for its name and its current value."""

    value_changed = Signal()

    def __init__(
        self,
        name: str,
        values: FloatArray,
        initial_value: float,
        format_value: Callable[[float], str],
    ) -> None:
        super().__init__()
        self._values, self._format_value = values, format_value
        self.slider = with_accessible_name(QSlider(Qt.Orientation.Horizontal), name)
        self.slider.setMaximum(len(values) - 1)
        self._value_label = create_label(role="strong", word_wrap=False)
        self._value_label.setMinimumWidth(56)
        name_label = create_label(name, "strong", word_wrap=False)
        self.setLayout(create_hbox(name_label, self.slider, self._value_label, spacing=12))
        self.slider.valueChanged.connect(self._on_slider_changed)
        self.set_value(initial_value)
        self._on_slider_changed()

    @property
    def value(self) -> float:
        return float(self._values[self.slider.value()])

    def set_value(self, value: float) -> None:
        self.slider.setValue(int(abs(self._values - value).argmin()))

    def _on_slider_changed(self) -> None:
        self._value_label.setText(self._format_value(self.value))
        self.slider.setAccessibleDescription(self._value_label.text())
        self.value_changed.emit()


def create_commentary_label(role: str = "strong") -> QLabel:
    """Return a label at least two lines high, so that new text does not shift the layout."""
    commentary_label = create_label(role=role)
    commentary_label.setMinimumHeight(2 * commentary_label.fontMetrics().lineSpacing() + 2)
    return commentary_label


def create_titled_layout(view: FigureView) -> QBoxLayout:
    """Return a layout of `view` below its accessible name."""
    title_label = create_label(view.accessibleName(), "strong")
    title_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return create_vbox(title_label, view, spacing=0)


def create_split_layout(left_item: QWidget | QLayout, right_item: QWidget | QLayout) -> QBoxLayout:
    layout = create_hbox(left_item, right_item, spacing=18)
    layout.setStretch(0, 1)
    layout.setStretch(1, 1)
    return layout


def create_group_label(number: int) -> QWidget:
    icon_label = create_label(word_wrap=False)
    style = GroupStyle(number, "", get_group_color(number))
    icon_label.setPixmap(create_marker_icon(style).pixmap(16))
    name_label = create_label(_("Group {number}").format(number=number), word_wrap=False)
    return create_frame(create_hbox(icon_label, name_label, STRETCH))


def format_signed(value: float, decimal_count: int = 2) -> str:
    return f"{value:z,.{decimal_count}f}".replace("-", "−")
