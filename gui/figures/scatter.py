"""Scatter plot rendering: vector markers for few points, a numpy raster image for many."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import generate_slices
from gui.state.point_colors import ColorArray, PointCloud
from gui.widgets.image_placeholders import draw_image
from gui.widgets.painting import create_marker_path

# Each marker is one call into Qt; more than this would exceed the frame time.
MAX_MARKERS = 3000
# An SVG or PDF with more individual markers than this is slow to open, so they become an image.
MAX_VECTOR_MARKERS, VECTOR_IMAGE_SCALE = 10_000, 5
DEFAULT_OPACITY = 0.82
# Pixel coverage is quantized to this many levels, which antialiases the points.
COVERAGE_LEVELS = 4
# The temporary arrays for this many points stay in the CPU cache.
POINT_BATCH_SIZE = 2**15


def compute_point_radius(point_count: int, area: QRectF) -> float:
    """Return a radius that decreases with the point density, to limit overplotting."""
    spacing = math.sqrt(area.width() * area.height() / max(point_count, 1))
    return min(max(0.17 * spacing + 0.45, 0.5), 4.5)


def paint_point_cloud(
    painter: QPainter,
    area: QRectF,
    pixels: FloatArray,
    cloud: PointCloud,
    opacity: float = DEFAULT_OPACITY,
    radius: float | None = None,
    max_markers: int = MAX_MARKERS,
    mask: BoolArray | None = None,
) -> None:
    """Paint `cloud` at the N × 2 positions `pixels`, skipping points outside `area` or `mask`."""
    if painter.hasClipping() and painter.clipBoundingRect().isEmpty():
        return
    x, y = pixels.T
    is_inside = (x >= area.left() - 1) & (x <= area.right() + 1)
    is_inside &= (y >= area.top() - 1) & (y <= area.bottom() + 1)
    if mask is not None:
        is_inside &= mask
    point_count = int(np.count_nonzero(is_inside))
    radius = radius or compute_point_radius(point_count, area)
    area = area.adjusted(-8, -8, 8, 8)
    painter.setBrush(Qt.BrushStyle.NoBrush)  # a PDF draws an image with the brush's opacity
    if point_count > max_markers:
        _paint_image(painter, area, pixels, is_inside, cloud.colors, radius, opacity)
        return
    cloud = replace(cloud, points=pixels).take_points(np.flatnonzero(is_inside))
    is_rasterized = point_count > MAX_VECTOR_MARKERS and _is_vector_device(painter)
    with _paint_through_image(painter, area) if is_rasterized else nullcontext(painter) as target:
        _paint_markers(target, cloud, round(max(radius, 1.2), 1), opacity)


def _is_vector_device(painter: QPainter) -> bool:
    return painter.paintEngine().type() != painter.paintEngine().Type.Raster


@contextmanager
def _paint_through_image(painter: QPainter, area: QRectF) -> Iterator[QPainter]:
    """Yield a painter with the same coordinates, whose output is drawn in `area` as one image."""
    size = (area.size() * VECTOR_IMAGE_SCALE).toSize()
    image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    with QPainter(image) as image_painter:
        image_painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        image_painter.scale(size.width() / area.width(), size.height() / area.height())
        image_painter.translate(-area.topLeft())
        yield image_painter
    draw_image(painter, area, image)


def _paint_markers(painter: QPainter, cloud: PointCloud, radius: float, opacity: float) -> None:
    """Paint a marker at each of `cloud.points`, which are in pixels."""
    paths = {
        number: create_marker_path(number, radius)
        for number in np.unique(cloud.marker_numbers).tolist()
    }
    painter.setPen(Qt.PenStyle.NoPen)
    # The Qt objects are reused, because deleting one releases the GIL to any running job.
    color, colors = QColor(), cloud.colors | np.uint32(round(255 * opacity) << 24)
    for (center_x, center_y), rgba, marker_number in zip(
        cloud.points.tolist(), colors.tolist(), cloud.marker_numbers.tolist(), strict=True
    ):
        color.setRgba(rgba)
        painter.setBrush(color)
        path = paths[marker_number]
        path.translate(center_x, center_y)
        painter.drawPath(path)
        path.translate(-center_x, -center_y)


def _paint_image(
    painter: QPainter,
    area: QRectF,
    pixels: FloatArray,
    is_inside: BoolArray,
    colors: ColorArray,
    radius: float,
    opacity: float,
) -> None:
    scale = min(abs(painter.deviceTransform().m11()), 4)
    if _is_vector_device(painter):
        scale = 2.0  # 192 dpi
    width, height = math.ceil(area.width() * scale), math.ceil(area.height() * scale)
    center_indices = np.empty(len(pixels), np.int32)
    with np.errstate(invalid="ignore"):  # a point outside `area` may be NaN or overflow
        for batch in generate_slices(len(pixels), POINT_BATCH_SIZE):
            x, y = pixels[batch].T
            indices = ((y - area.top()) * scale).astype(np.int32) * width
            indices += ((x - area.left()) * scale).astype(np.int32)
            center_indices[batch] = (indices + 1) * is_inside[batch]

    pixel_indices, point_indices, alpha = _rasterize_points(
        center_indices.tobytes(), width, height, radius * scale, opacity
    )
    image = np.zeros(width * height, np.uint32)
    image[pixel_indices] = colors.take(point_indices) | alpha
    qimage = QImage(image.data, width, height, QImage.Format.Format_ARGB32)
    draw_image(
        painter, QRectF(area.left(), area.top(), width / scale, height / scale), qimage.copy()
    )


# In an animation only the colors change. A selection paints two clouds.
@lru_cache(maxsize=2)
def _rasterize_points(
    center_bytes: bytes, width: int, height: int, radius: float, opacity: float
) -> tuple[IntArray, IntArray, ColorArray]:
    """Return the covered pixels' indices, the index of the top point in each, and its alpha bits.

    `center_bytes` has an int32 for each point: 0 to skip it, or else the 1-based index of its pixel
    in an image of `width` × `height`.
    """
    center_indices, point_counts, point_indices = _bin_points(
        np.frombuffer(center_bytes, np.int32), width * height
    )
    span = slice(-int(radius + 0.5), int(radius + 0.5) + 1)
    y_offsets, x_offsets = np.mgrid[span, span]
    coverage_fractions = np.clip(radius + 0.4 - np.hypot(y_offsets, x_offsets), 0, 1)
    coverage = np.rint(coverage_fractions * COVERAGE_LEVELS).astype(np.int32)
    # Low-coverage edge pixels come first; pixels with no coverage are dropped.
    kernel_order = np.argsort(coverage, axis=None, kind="stable")[(coverage == 0).sum() :]

    top_points, total_coverage = np.zeros((2, width * height), np.int32)
    offsets = (y_offsets * width + x_offsets).ravel()[kernel_order]
    for offset, pixel_coverage in zip(offsets, coverage.ravel()[kernel_order], strict=True):
        pixel_indices = center_indices + offset
        top_points[pixel_indices] = point_indices
        total_coverage[pixel_indices] += pixel_coverage * point_counts
    covered_indices = np.flatnonzero(total_coverage > 0)
    # Opacity per point decreases with overplotting, so that the densest regions stay distinct.
    point_area = point_counts.sum() * coverage.sum() / COVERAGE_LEVELS
    overplot_factor = max(1.0, point_area / max(len(covered_indices), 1) / 2)
    layer_counts = np.arange(1024) / COVERAGE_LEVELS / overplot_factor
    alpha = np.maximum(1 - 0.25**layer_counts, 0.15) * min(opacity / DEFAULT_OPACITY, 1)
    alpha_bits = (255 * alpha).astype(np.uint32) << 24
    return (
        covered_indices,
        top_points[covered_indices].astype(np.intp),
        alpha_bits.take(total_coverage[covered_indices], mode="clip"),
    )


def _bin_points(
    bin_numbers: NDArray[np.int32], bin_count: int
) -> tuple[IntArray, NDArray[np.int32], NDArray[np.int32]]:
    """Return each occupied bin's index, its number of points and the index of its last point.

    `bin_numbers` has the 1-based bin of each point, or 0 to skip it.
    """
    last_points, point_counts = np.zeros((2, bin_count + 1), np.int32)
    for batch in generate_slices(len(bin_numbers), POINT_BATCH_SIZE):
        numbers = bin_numbers[batch].astype(np.intp)
        last_points[numbers] = np.arange(batch.start, batch.start + len(numbers), dtype=np.int32)
        np.add.at(point_counts, numbers, np.int32(1))
    bin_indices = np.flatnonzero(point_counts[1:] > 0)
    return bin_indices, point_counts[1:][bin_indices], last_points[1:][bin_indices]
