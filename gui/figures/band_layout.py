"""Layout and drawing shared by figures with one horizontal band per group or part."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from engine.core.translation import _
from engine.summaries.part_names import format_part_name
from gui.figures.axes import MAX_NAME_LENGTH
from gui.state.labeled_result import GroupStyle
from gui.state.theme import DARK_THEME, LIGHT_THEME, NO_GROUP_COLOR, Theme
from gui.widgets.painting import (
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    draw_marker,
    draw_text,
    draw_wrapped_text,
    measure_text_width,
    measure_wrapped_height,
)

# For parts and categories. Paler than GROUP_COLORS, so that the two are not confused.
CATEGORY_COLORS = (
    "#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#9d8fd6", "#99ddff",
    "#bbcc33", "#c79a6b", "#4f7fa8", "#c96a8d", "#b5e3c4", "#8a8a3c",
)  # fmt: skip
OTHER_CATEGORY_COLOR = "#c4c9cf"
# Labels use at most this fraction of the figure's width, unless that is too narrow to read.
MAX_LABEL_WIDTH_FRACTION, READABLE_LABEL_WIDTH = 0.32, 205
MAX_PART_WIDTH_FRACTION = 0.42
GROUP_MARKER_WIDTH, LABEL_GAP = 24, 8
LEGEND_SWATCH_WIDTH, LEGEND_FONT_SIZE = 15, 12
# Text in adjacent bands would overlap below this height.
MIN_TEXT_HEIGHT = 10


@dataclass(frozen=True)
class BandLayout:
    """A rectangle divided into bands of equal height, with a label column on the left."""

    rect: QRectF
    band_count: int
    label_width: float

    @property
    def band_height(self) -> float:
        return max(self.rect.height(), 1) / self.band_count

    @property
    def plot_area(self) -> QRectF:
        left, width = self.rect.left() + self.label_width, self.rect.width() - self.label_width
        return QRectF(left, self.rect.top(), max(width, 1), self.band_height * self.band_count)

    def get_row_rect(self, index: int) -> QRectF:
        top = self.rect.top() + index * self.band_height
        return QRectF(self.rect.left(), top, self.rect.width(), self.band_height)

    def get_label_rect(self, index: int) -> QRectF:
        return self.get_row_rect(index).adjusted(0, 0, -self.plot_area.width() - LABEL_GAP, 0)

    def get_band_rect(self, index: int, height_fraction: float = 1) -> QRectF:
        gap = self.band_height * (1 - height_fraction) / 2
        return self.get_row_rect(index).adjusted(self.label_width, gap, 0, -gap)

    def find_band_index(self, pixel: QPointF) -> int | None:
        index = int((pixel.y() - self.rect.top()) // self.band_height)
        return index if 0 <= index < self.band_count else None


def measure_group_label_width(styles: Sequence[GroupStyle], width: float) -> float:
    names = [_("All rows"), *(style.name for style in styles)]
    max_width = max(MAX_LABEL_WIDTH_FRACTION * width, min(READABLE_LABEL_WIDTH, width / 2))
    return min(max(map(measure_text_width, names)) + 34, max_width)


def measure_group_row_height(styles: Sequence[GroupStyle], width: float) -> float:
    """Return the band height at which no group's name is elided in a figure of `width`."""
    text_width = measure_group_label_width(styles, width) - GROUP_MARKER_WIDTH - LABEL_GAP
    return measure_wrapped_height([style.name for style in styles], text_width) + 2


def list_part_labels(parts: tuple[str, ...], indices: Iterable[int]) -> list[str]:
    return [format_part_name(parts, index, MAX_NAME_LENGTH) for index in indices]


def measure_label_column(names: Sequence[str], width: float) -> tuple[float, float]:
    """Return the label width and the band height that `names` need in a figure of `width`."""
    label_width = min(max(map(measure_text_width, names)) + 10, MAX_PART_WIDTH_FRACTION * width)
    return label_width, measure_wrapped_height(names, label_width - LABEL_GAP) + 1


def draw_band_labels(
    painter: QPainter, bands: BandLayout, names: Sequence[str], theme: Theme
) -> None:
    for index, name in enumerate(names if bands.band_height >= MIN_TEXT_HEIGHT else ()):
        draw_wrapped_text(painter, bands.get_label_rect(index), name, theme.text)


def create_group_bands(styles: Sequence[GroupStyle], rect: QRectF) -> BandLayout:
    """Create a layout with one band per group and a final band for all rows."""
    return BandLayout(rect, len(styles) + 1, measure_group_label_width(styles, rect.width()))


def draw_group_labels(
    painter: QPainter, bands: BandLayout, styles: Sequence[GroupStyle], theme: Theme
) -> None:
    for index, style in enumerate([*styles, create_all_rows_style()]):
        box = bands.get_label_rect(index)
        if style.number:
            center = QPointF(box.left() + 12, box.center().y())
            draw_marker(painter, center, style.number, style.color, min(4.5, box.height() / 3))
        if bands.band_height >= MIN_TEXT_HEIGHT:
            color = theme.text if style.number else theme.muted_text
            draw_wrapped_text(painter, box.adjusted(GROUP_MARKER_WIDTH, 0, 0, 0), style.name, color)


def draw_value_columns(
    painter: QPainter,
    body: QRectF,
    header_height: float,
    columns: Sequence[tuple[str, Sequence[str], str]],
    theme: Theme,
) -> QRectF:
    """Draw each title, texts and color at the right of `body`. Return the area that remains."""
    for title, texts, color in reversed(columns):
        title_width = measure_text_width(title, SMALL_FONT_SIZE)
        width = max(title_width, *map(measure_text_width, texts)) + 10
        bands = BandLayout(body, len(texts), body.width() - width)
        header = QRectF(bands.plot_area.left(), body.top() - header_height, width, header_height)
        draw_text(painter, header, title, theme.muted_text, ALIGN_RIGHT, SMALL_FONT_SIZE)
        for index, text in enumerate(texts if bands.band_height >= MIN_TEXT_HEIGHT else ()):
            draw_text(painter, bands.get_band_rect(index), text, color, ALIGN_RIGHT)
        body = body.adjusted(0, 0, -width, 0)
    return body


def create_all_rows_style() -> GroupStyle:
    return GroupStyle(0, _("All rows"), NO_GROUP_COLOR)


def get_contrasting_color(background: QColor) -> str:
    """Return a text color that is legible on `background`."""
    luma = 0.299 * background.redF() + 0.587 * background.greenF() + 0.114 * background.blueF()
    if luma > 0.52:
        return LIGHT_THEME.text
    return LIGHT_THEME.background if luma > 0.25 else DARK_THEME.text


def draw_legend_entry(painter: QPainter, box: QRectF, color: str, name: str, theme: Theme) -> None:
    painter.fillRect(QRectF(box.left(), box.center().y() - 5, 10, 10), QColor(color))
    text_box = box.adjusted(LEGEND_SWATCH_WIDTH, 0, 0, 0)
    draw_wrapped_text(painter, text_box, name, theme.text, font_size=LEGEND_FONT_SIZE)


def measure_legend_entry_height(name: str, width: float) -> float:
    return measure_wrapped_height([name], width - LEGEND_SWATCH_WIDTH, LEGEND_FONT_SIZE) + 1
