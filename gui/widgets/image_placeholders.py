"""Placeholders for the images in an SVG or PDF, which are encoded after painting.

Qt's writers hold the GIL while they compress an image, which would stall the GUI thread.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

# It is translucent, so that a PDF has an object for its colors and another for its alpha channel.
PLACEHOLDER_COLOR = QColor(255, 0, 0, 128)

_images: ContextVar[list[QImage] | None] = ContextVar("deferred_images", default=None)


@contextmanager
def defer_images() -> Iterator[list[QImage]]:
    """Yield a list that receives each image that this thread passes to `draw_image`.

    The placeholder of the nth image, from 1, is n pixels wide and 1 pixel high.
    """
    images: list[QImage] = []
    with _images.set(images):
        yield images


def draw_image(painter: QPainter, rect: QRectF, image: QImage) -> None:
    if (images := _images.get()) is not None:
        images.append(image)
        image = QImage(len(images), 1, QImage.Format.Format_ARGB32)
        image.fill(PLACEHOLDER_COLOR)
    painter.drawImage(rect, image)
