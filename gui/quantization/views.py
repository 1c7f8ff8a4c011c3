"""An image on a checkerboard, and the palette with each color's share of the pixels."""

from dataclasses import dataclass

from PySide6.QtCore import QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QBrush, QColor, QIcon, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.clustering.quantization.palettes import Palette
from engine.core.translation import _
from gui.state.theme import Theme
from gui.widgets.painting import create_pen

CHECKER_SIZE_PX = 8
SWATCH_SIZE = QSize(58, 26)


def _create_checkerboard_brush() -> QBrush:
    tile = QImage(2 * CHECKER_SIZE_PX, 2 * CHECKER_SIZE_PX, QImage.Format.Format_RGB32)
    tile.fill("#ffffff")
    with QPainter(tile) as painter:
        for offset in (0, CHECKER_SIZE_PX):
            painter.fillRect(offset, offset, CHECKER_SIZE_PX, CHECKER_SIZE_PX, QColor("#d0d0d0"))
    return QBrush(tile)


@dataclass(frozen=True, eq=False)
class ImagePlot:
    image: QImage

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        size = QSizeF(self.image.size()).scaled(rect.size(), Qt.AspectRatioMode.KeepAspectRatio)
        scaled_rect = QRectF(rect.topLeft(), size)
        scaled_rect.moveCenter(rect.center())
        target_rect = scaled_rect.toRect()
        painter.fillRect(target_rect, _create_checkerboard_brush())
        # Interpolating an upscaled image would show colors that are not in it.
        is_downscaled = size.width() * painter.device().devicePixelRatioF() < self.image.width()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_downscaled)
        painter.drawImage(target_rect, self.image)


class PaletteView(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setIconSize(SWATCH_SIZE)
        self.setAccessibleName(_("The palette, with each colour’s share of the pixels"))
        self.setProperty("role", "contents")
        self.setViewMode(self.ViewMode.IconMode)
        self.setMovement(self.Movement.Static)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setGridSize(SWATCH_SIZE + QSize(10, self.fontMetrics().height() + 10))
        self._update_height(1)

    def show_palette(self, palette: Palette) -> None:
        self.clear()
        self._update_height(len(palette.colors))
        checkerboard = _create_checkerboard_brush()
        for channels, share in zip(palette.colors.tolist(), palette.shares, strict=True):
            color = QColor(*channels)
            pixmap = QPixmap(SWATCH_SIZE)
            swatch_rect = QRect(0, 0, *SWATCH_SIZE.toTuple())
            with QPainter(pixmap) as painter:
                painter.fillRect(swatch_rect, checkerboard)
                painter.fillRect(swatch_rect, color)
                painter.setPen(create_pen("#808080", opacity=0.5))
                painter.drawRect(swatch_rect.adjusted(0, 0, -1, -1))
            icon = QIcon(pixmap)
            icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would tint it
            item = QListWidgetItem(icon, f"{share:.1%}", self)
            item.setToolTip(color.name())
            item.setData(Qt.ItemDataRole.AccessibleTextRole, f"{color.name()}, {item.text()}")

    def _update_height(self, color_count: int) -> None:
        """Set the height to one row, or to two if `color_count` swatches do not fit in one."""
        row_count = 1 + ((color_count + 1) * self.gridSize().width() > self.width())
        self.setFixedHeight(row_count * self.gridSize().height() + 1)
