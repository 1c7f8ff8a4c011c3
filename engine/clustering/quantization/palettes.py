"""Color quantization by k-means: computing an image's palette and applying it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from engine.clustering import lloyd
from engine.clustering.distances import find_nearest_centers
from engine.clustering.multi_start import map_generator
from engine.clustering.partition import CHUNK_SIZE, PointSet
from engine.clustering.quantization.icc_profiles import convert_to_srgb
from engine.core.arrays import FloatArray, IntArray
from engine.core.atomic_files import check_not_same_file, write_atomically
from engine.core.blocks import generate_slices, map_parallel
from engine.core.settings import Settings

type ByteArray = NDArray[np.uint8]

# The palette size of an indexed PNG. Fully transparent pixels use one entry.
MAX_COLORS = 256
# Antialiased edges lower the mean alpha of an opaque color; above this it is set to 255.
OPAQUE_ALPHA_THRESHOLD = 230
# The limit on centers over all starts, since starts with many colors differ little.
MAX_TOTAL_CENTERS, MAX_STARTS = 160, 10
# Alpha is the most significant byte of a packed pixel, so packed values sort by alpha.
PACKED_RGBA_DTYPE, MIN_VISIBLE_RGBA, MIN_OPAQUE_RGBA = np.dtype("<u4"), 1 << 24, 255 << 24


@dataclass(frozen=True, eq=False)
class Palette:
    colors: ByteArray  # K × 4 RGBA; by descending share if `is_final`
    shares: FloatArray  # K: of the visible pixels
    distortion: float  # the sum of squared differences over the pixels, on a scale of 0 to 255
    phase: str  # the message ID of the half-step's name
    is_final: bool = False


@dataclass(frozen=True, eq=False)
class RasterImage:
    pixels: ByteArray  # height × width × 4, with the EXIF orientation applied
    source_path: Path | None = None
    color_profile: bytes | None = None

    @property
    def pixel_count(self) -> int:
        return len(self._packed_pixels)

    def create_preview(self, max_side_length: int) -> Self:
        """Return the image subsampled without interpolation, so that it has no new colors."""
        stride = -(-max(self.pixels.shape[:2]) // max_side_length)
        return replace(self, pixels=np.ascontiguousarray(self.pixels[::stride, ::stride]))

    def convert_for_display(self, colors: ByteArray) -> ByteArray:
        """Convert height × width × 4 `colors` from this image's color profile to sRGB."""
        from PIL import Image

        return np.asarray(convert_to_srgb(Image.fromarray(colors), self.color_profile))

    def iter_palettes(self, color_count: int, seed: int = 0) -> Iterator[Palette]:
        """Yield a palette per k-means half-step. `color_count` is limited to the image's colors."""
        full_point_set = self._point_set
        reserved_count = int(full_point_set.weights.sum() < self.pixel_count)
        color_count = min(color_count, MAX_COLORS - reserved_count, len(full_point_set.points))
        start_count = int(np.clip(MAX_TOTAL_CENTERS // color_count, 1, MAX_STARTS))
        settings = Settings(seed=seed, n_starts=start_count)
        rng, paths = np.random.default_rng(seed), list[lloyd.KMeansPath]()
        sample_sizes = [
            sample_size
            for sample_size in lloyd.SAMPLE_SIZES
            if sample_size < len(full_point_set.points)
        ]
        # Seeding always uses a sample, because frequent colors are repeated in it.
        samples = [
            self._sample_pixels(sample_size, rng)
            for sample_size in sample_sizes or lloyd.SAMPLE_SIZES[:1]
        ]
        initial_centers = lloyd.initialize_centers(samples[0], color_count, settings)
        for point_set in [*samples[: len(sample_sizes)], full_point_set]:
            half_steps = lloyd.run_starts(point_set, initial_centers, paths, settings)
            paths = yield from map_generator(self._create_palette, half_steps)
            initial_centers = [path[-1].centers for path in paths]
        final_palette = self._create_palette(paths[0][-1])
        order = np.argsort(-final_palette.shares, kind="stable")
        yield replace(
            final_palette,
            colors=final_palette.colors[order],
            shares=final_palette.shares[order],
            is_final=True,
        )

    def compute_palette_indices(self, palette: Palette) -> ByteArray:
        """Return height × width indices of the nearest color, or K for fully transparent pixels."""
        packed_colors, unique_colors = self._packed_pixels, self._color_histogram[0]
        if not len(unique_colors):
            return np.full(self.pixels.shape[:2], len(palette.colors), np.uint8)
        is_translucent = self._is_translucent or bool(palette.colors[:, 3].min() < 255)
        centers = _convert_to_points(palette.colors, is_translucent)
        colors = unpack_colors(unique_colors)

        def label_colors(batch: slice) -> IntArray:
            return find_nearest_centers(centers, _convert_to_points(colors[batch], is_translucent))

        label_batches = map_parallel(
            label_colors, list(generate_slices(len(unique_colors), CHUNK_SIZE)), colors.size
        )
        labels = np.concatenate(list(label_batches)).astype(np.uint8)
        is_opaque = unique_colors >= MIN_OPAQUE_RGBA
        lookup_table = np.zeros(MIN_VISIBLE_RGBA, np.uint8)
        lookup_table[unique_colors[is_opaque] - MIN_OPAQUE_RGBA] = labels[is_opaque]

        def index_pixels(batch: slice) -> ByteArray:
            batch_colors = packed_colors[batch]
            palette_indices = lookup_table.take(batch_colors % MIN_VISIBLE_RGBA)
            if len(non_opaque_indices := np.flatnonzero(batch_colors < MIN_OPAQUE_RGBA)):
                visible_labels = labels[
                    np.searchsorted(unique_colors, batch_colors[non_opaque_indices])
                ]
                palette_indices[non_opaque_indices] = np.where(
                    batch_colors[non_opaque_indices] < MIN_VISIBLE_RGBA,
                    np.intp(len(centers)),
                    visible_labels,
                )
            return palette_indices

        index_batches = map_parallel(
            index_pixels,
            list(generate_slices(len(packed_colors), 8 * CHUNK_SIZE)),
            len(packed_colors),
        )
        return np.concatenate(list(index_batches)).reshape(self.pixels.shape[:2])

    def apply_palette(self, palette: Palette) -> ByteArray:
        """Return height × width × 4 pixels, each replaced by its nearest color in `palette`."""
        packed_colors = _append_transparent_color(palette).view(PACKED_RGBA_DTYPE)[:, 0]
        return unpack_colors(packed_colors[self.compute_palette_indices(palette)])

    def save(self, palette: Palette, output_path: Path) -> None:
        """Write an indexed PNG."""
        from PIL import Image

        check_not_same_file(self.source_path, output_path)
        palette_indices = self.compute_palette_indices(palette)
        colors = _append_transparent_color(palette)[
            : max(len(palette.colors), int(palette_indices.max()) + 1)
        ]
        image = Image.fromarray(palette_indices)
        image.putpalette(colors[:, :3].tobytes())
        if colors[:, 3].min() < 255:
            image.info["transparency"] = colors[:, 3].tobytes()
        with write_atomically(output_path) as temporary_file:
            image.save(temporary_file, "PNG", icc_profile=self.color_profile)

    @property
    def _packed_pixels(self) -> NDArray[np.uint32]:
        return self.pixels.reshape(-1).view(PACKED_RGBA_DTYPE)

    @cached_property
    def _color_histogram(self) -> tuple[NDArray[np.uint32], IntArray]:
        """The sorted unique visible colors, and the pixel count of each."""
        packed_colors, counts = np.unique(self._packed_pixels, return_counts=True)
        first_visible_index = np.searchsorted(packed_colors, MIN_VISIBLE_RGBA)
        return packed_colors[first_visible_index:], counts[first_visible_index:]

    @cached_property
    def _point_set(self) -> PointSet:
        """The unique colors weighted by pixel count: the same distortion from far fewer points."""
        packed_colors, counts = self._color_histogram
        return PointSet(
            _convert_to_points(unpack_colors(packed_colors), self._is_translucent), counts * 1.0
        )

    @property
    def _is_translucent(self) -> bool:
        return bool(self._color_histogram[0][0] < MIN_OPAQUE_RGBA)

    def _sample_pixels(self, sample_size: int, rng: np.random.Generator) -> PointSet:
        cumulative_counts = self._color_histogram[1].cumsum()
        color_indices = np.searchsorted(
            cumulative_counts, rng.integers(cumulative_counts[-1], size=sample_size), "right"
        )
        return PointSet(
            self._point_set.points[color_indices],
            np.full(sample_size, cumulative_counts[-1] / sample_size),
            is_subsampled=True,
        )

    def _create_palette(self, step: lloyd.HalfStep) -> Palette:
        colors = np.full((len(step.centers), 4), 255.0)
        colors[:, : step.centers.shape[1]] = step.centers
        colors[:, :3] *= 255 / colors[:, 3:].clip(min=1)
        if self._color_histogram[0][-1] >= MIN_OPAQUE_RGBA:
            colors[colors[:, 3] > OPAQUE_ALPHA_THRESHOLD, 3] = 255
        rounded_colors = np.rint(colors).clip(0, 255).astype(np.uint8)
        return Palette(
            rounded_colors,
            step.cluster_weights / step.cluster_weights.sum(),
            step.distortion,
            step.phase,
        )


def unpack_colors(packed_colors: NDArray[np.uint32]) -> ByteArray:
    return packed_colors[..., None].view(np.uint8)


def _convert_to_points(colors: ByteArray, is_translucent: bool) -> FloatArray:
    """Return RGB points or, if `is_translucent`, premultiplied RGB with alpha as a fourth axis."""
    if not is_translucent:
        return colors[:, :3].astype(float)
    return np.column_stack([colors[:, :3] * (colors[:, 3:] / 255), colors[:, 3]])


def _append_transparent_color(palette: Palette) -> ByteArray:
    return np.vstack([palette.colors, np.zeros(4, np.uint8)])


def compute_size_in_bits(pixel_count: int, color_count: int | None = None) -> int:
    """Return 24K + N·⌈log₂K⌉ for N pixels and a palette of K colors, or 24N without a palette."""
    return (
        24 * pixel_count
        if color_count is None
        else 24 * color_count + pixel_count * (color_count - 1).bit_length()
    )
