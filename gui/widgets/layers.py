"""Painting an animated figure in layers, of which the static ones are cached."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QPainter, QPixmap


@dataclass(frozen=True, eq=False)
class Layer:
    paint: Callable[[QPainter], None]
    is_static: bool = False  # it is the same in every frame of an animation


class LayerCache:
    """A pixmap of each static layer, since its text takes longer than the rest of a frame."""

    def __init__(self) -> None:
        self._pixmaps: dict[int, QPixmap] = {}  # by layer index

    def clear(self) -> None:
        self._pixmaps.clear()

    def paint_layers(self, painter: QPainter, layers: Iterable[Layer], size: QSizeF) -> None:
        """Paint `layers`, which cover `size` from the origin."""
        pixel_ratio = painter.device().devicePixelRatioF()
        pixel_size = (size * pixel_ratio).toSize()
        for index, layer in enumerate(layers):
            if not layer.is_static:
                layer.paint(painter)
                continue
            pixmap = self._pixmaps.get(index)
            if pixmap is None or pixmap.size() != pixel_size:
                pixmap = self._pixmaps[index] = QPixmap(pixel_size)
                pixmap.setDevicePixelRatio(pixel_ratio)
                pixmap.fill(Qt.GlobalColor.transparent)
                with QPainter(pixmap) as pixmap_painter:
                    pixmap_painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                    layer.paint(pixmap_painter)
            painter.drawPixmap(0, 0, pixmap)
