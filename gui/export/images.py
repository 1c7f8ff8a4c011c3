"""Rendering of a Figure as PNG, SVG or PDF, and of a sequence of figures as a GIF."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QColor, QFontInfo, QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter

from engine.core.atomic_files import write_atomically
from engine.core.progress import ProgressCallback, ignore_progress
from gui.export.figure_fitting import MIN_LAYOUT_SIZE, FittedFigure
from gui.export.image_embedding import embed_pdf_images, embed_svg_images
from gui.export.output_corrections import repair_pdf, repair_svg
from gui.state.theme import LIGHT_THEME
from gui.widgets.image_placeholders import defer_images
from gui.widgets.painting import AutoHeightFigure, Figure, create_font

# Figures are laid out in logical pixels at this resolution, on every paint device.
SCREEN_DPI = 96
PDF_DPI = 1200
PAGE_MARGINS = QMarginsF(4, 4, 4, 4)


def fit_figure(figure: Figure, size: QSizeF) -> FittedFigure:
    return FittedFigure.from_size(figure, size.shrunkBy(PAGE_MARGINS))


def measure_page_height(figure: Figure, width: float) -> float:
    """Return the height that `figure` needs on a page of `width`, or 0 if any height will do."""
    if not isinstance(figure, AutoHeightFigure):
        return 0
    width -= PAGE_MARGINS.left() + PAGE_MARGINS.right()
    scale = min(width / MIN_LAYOUT_SIZE.width(), 1)
    return (
        scale * figure.compute_height(width / scale)
        + PAGE_MARGINS.top()
        + PAGE_MARGINS.bottom()
        + 2
    )


def paint_figure(figure: Figure, device: QPaintDevice, size: QSizeF, scale: float = 1) -> None:
    """Paint `figure` on `device`, always in the light theme, which suits pages and slides."""
    with QPainter(device) as painter:
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.scale(scale, scale)
        page_rect = QRectF(0, 0, size.width(), size.height())
        painter.fillRect(page_rect, QColor(LIGHT_THEME.background))
        figure.paint(painter, page_rect.marginsRemoved(PAGE_MARGINS), LIGHT_THEME)


def render_image(figure: Figure, size: QSizeF, scale: float) -> QImage:
    image = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
    image.fill(QColor(LIGHT_THEME.background))
    paint_figure(figure, image, size, scale)
    dots_per_meter = round(scale * SCREEN_DPI / 0.0254)
    image.setDotsPerMeterX(dots_per_meter)
    image.setDotsPerMeterY(dots_per_meter)
    return image


@contextmanager
def _open_memory_buffer(output: bytearray) -> Iterator[QBuffer]:
    """Yield a buffer, and append its contents to `output` on exit.

    Qt's writers do not report a full disk, so they write to memory and Python writes the file.
    """
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    yield buffer
    output.extend(buffer.data().data())


@contextmanager
def open_pdf_writer(output: bytearray, page_size: QPageSize, title: str) -> Iterator[QPdfWriter]:
    with _open_memory_buffer(output) as buffer, defer_images() as images:
        writer = QPdfWriter(buffer)
        writer.setTitle(title)
        writer.setCreator("Partwise")
        writer.setResolution(PDF_DPI)
        writer.setPageSize(page_size)
        writer.setPageMargins(QMarginsF())
        yield writer
    output[:] = embed_pdf_images(repair_pdf(bytes(output)), images)


def render_png(figure: Figure, size: QSizeF, scale: float) -> bytes:
    return _encode_png(render_image(figure, size, scale))


def _encode_png(image: QImage) -> bytes:
    with _open_memory_buffer(data := bytearray()) as buffer:
        image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(data)


def render_svg(figure: Figure, size: QSizeF, title: str) -> bytes:
    from PySide6.QtSvg import QSvgGenerator

    with _open_memory_buffer(data := bytearray()) as buffer, defer_images() as images:
        generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # 1.1 supports clipping
        generator.setOutputDevice(buffer)
        generator.setResolution(SCREEN_DPI)
        generator.setSize(size.toSize())
        generator.setViewBox(QRectF(0, 0, size.width(), size.height()))
        generator.setTitle(title)
        paint_figure(figure, generator, size)
    font = create_font()
    svg = repair_svg(bytes(data), [QFontInfo(font).family(), *font.families()[1:]])
    return embed_svg_images(svg, [*map(_encode_png, images)])


def render_pdf(figure: Figure, size: QSizeF, title: str) -> bytes:
    match_policy = QPageSize.SizeMatchPolicy.ExactMatch
    page_size = QPageSize(size / SCREEN_DPI, QPageSize.Unit.Inch, matchPolicy=match_policy)
    with open_pdf_writer(data := bytearray(), page_size, title) as writer:
        paint_figure(figure, writer, size, PDF_DPI / SCREEN_DPI)
    return bytes(data)


def write_bytes(path: Path, data: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(data)


def write_figure(
    path: Path,
    figure: Figure,
    size: QSizeF,
    scale: float,
    title: str,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write `figure` as SVG, PDF or PNG, according to the suffix of `path`."""
    figure = fit_figure(figure, size)
    render_vector = {".svg": render_svg, ".pdf": render_pdf}.get(path.suffix.lower())
    data = render_vector(figure, size, title) if render_vector else render_png(figure, size, scale)
    progress(1.0)
    write_bytes(path, data)


def write_gif(path: Path, frames: Iterable[tuple[Figure, int]], size: QSizeF) -> None:
    """Write a looping GIF. Each of `frames` is a figure and its duration in milliseconds."""
    from PIL import Image

    frame_images, durations_ms = [], []
    for figure, duration_ms in frames:
        image = render_image(figure, size, 1)
        rgb_image = Image.frombytes(
            "RGB", (image.width(), image.height()), bytes(image.constBits()), "raw", "BGRX"
        )
        frame_image = rgb_image.quantize(dither=Image.Dither.NONE, method=Image.Quantize.FASTOCTREE)
        # Quantizing averages the background with the nearest tints, so it would flicker.
        palette = np.reshape(frame_image.getpalette() or [], (-1, 3))
        palette[np.asarray(frame_image)[0, 0]] = rgb_image.getpixel((0, 0))
        frame_image.putpalette(palette.ravel().tolist())
        frame_images.append(frame_image)
        durations_ms.append(duration_ms)
    with write_atomically(path) as temporary_path:
        frame_images[0].save(
            temporary_path,
            "GIF",
            save_all=True,
            append_images=frame_images[1:],
            duration=durations_ms,
            loop=0,
        )
