"""Draw resources/icons from the logo: `python -m resources.packaging.make_icons`."""

from PIL import Image
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from engine import RESOURCES
from gui.panels.welcome import paint_logo
from gui.state.theme import LIGHT_THEME
from gui.widgets.painting import create_pen

OUTPUT_DIRECTORY = RESOURCES / "icons"
WINDOWS_SIZES = (256, 64, 48, 32, 24, 16)
# The transparent margin, as a fraction of the icon size. macOS icons have a wider one.
MARGIN, MACOS_MARGIN = 0.03, 0.1


def render_icon(size_px: int, margin: float = MARGIN) -> Image.Image:
    """Render the logo on a light tile, which is visible on both light and dark desktops."""
    image = QImage(size_px, size_px, QImage.Format.Format_RGBA8888)
    image.fill(0)
    width = size_px * (1 - 2 * margin)
    tile = QRectF(size_px * margin, size_px * margin, width, width)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(create_pen(LIGHT_THEME.border, max(1, size_px / 96)))
        painter.setBrush(QColor(LIGHT_THEME.background))
        painter.drawRoundedRect(tile, width * 0.22, width * 0.22)
        inset, vertical_offset = (
            width * 0.09,
            width * 0.03,
        )  # a triangle looks low when it is centred
        paint_logo(
            painter,
            tile.adjusted(inset, inset - vertical_offset, -inset, -inset - vertical_offset),
            LIGHT_THEME.text,
        )
    return Image.frombytes("RGBA", (size_px, size_px), bytes(image.constBits()))


if __name__ == "__main__":
    render_icon(512).save(OUTPUT_DIRECTORY / "partwise.png", optimize=True)
    largest, *smaller = map(render_icon, WINDOWS_SIZES)
    sizes = [(size_px, size_px) for size_px in WINDOWS_SIZES]
    largest.save(OUTPUT_DIRECTORY / "partwise.ico", sizes=sizes, append_images=smaller)
    render_icon(1024, MACOS_MARGIN).save(OUTPUT_DIRECTORY / "partwise.icns")
