"""Loading a PNG or JPEG file as an RGBA RasterImage, with its EXIF orientation applied."""

import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.clustering.quantization.icc_profiles import convert_to_srgb
from engine.clustering.quantization.palettes import (
    PACKED_RGBA_DTYPE,
    ByteArray,
    RasterImage,
    unpack_colors,
)
from engine.core.diagnostics import InputError, create_diagnostic
from engine.readers.limits import MAX_BYTES, MAX_CELLS

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def load_image(path: Path) -> RasterImage:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # our own limit is checked below, before any pixel is decoded
    try:
        if path.stat().st_size > MAX_BYTES:
            diagnostic = create_diagnostic("picture-too-large", file=path.name)
            raise InputError(diagnostic)
        # Pillow warns of malformed metadata, which changes no pixel.
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),
            Image.open(path, formats=("PNG", "JPEG")) as image,
        ):
            if image.width * image.height > MAX_CELLS:
                diagnostic = create_diagnostic(
                    "too-many-pixels",
                    file=path.name,
                    pixels=image.width * image.height,
                    most=MAX_CELLS,
                )
                raise InputError(diagnostic)
            image.load()  # decode first, to distinguish corrupt pixels from corrupt metadata
            orientation, profile = _read_orientation(image), image.info.get("icc_profile")
            if image.mode in ("RGB", "RGBA", "P"):
                pixels = _apply_orientation(image, orientation)
            else:  # the quantized image is RGB, and cannot embed a grayscale or CMYK profile
                is_convertible = image.mode in ("L", "CMYK") and "transparency" not in image.info
                srgb_image = convert_to_srgb(image, profile if is_convertible else None)
                pixels, profile = _apply_orientation(srgb_image, orientation), None
        if pixels[..., 3].any():
            return RasterImage(pixels, path, profile)
        diagnostic = create_diagnostic("picture-empty", file=path.name)
    except FileNotFoundError, PermissionError, IsADirectoryError:
        diagnostic = create_diagnostic("picture-unopened", file=path.name)
    except OSError, SyntaxError, ValueError:  # Pillow's decoders raise all three
        diagnostic = create_diagnostic("picture-damaged", file=path.name)
    raise InputError(diagnostic)


def _read_orientation(image: Image) -> object:
    from PIL.ExifTags import Base

    with suppress(Exception):  # on malformed EXIF, Pillow's parser raises errors of many types
        return image.getexif().get(Base.Orientation)
    return None


def _apply_orientation(image: Image, orientation: object) -> ByteArray:
    """Return oriented pixels. Pillow's `exif_transpose` fails on other tags that are malformed."""
    packed_pixels = _read_rgba_pixels(image).view(PACKED_RGBA_DTYPE)[..., 0]
    packed_pixels = packed_pixels[:, ::-1] if orientation in (2, 3, 7, 8) else packed_pixels
    packed_pixels = packed_pixels[::-1] if orientation in (3, 4, 6, 7) else packed_pixels
    return unpack_colors(
        np.ascontiguousarray(packed_pixels.T if orientation in (5, 6, 7, 8) else packed_pixels)
    )


def _read_rgba_pixels(image: Image) -> ByteArray:
    if image.mode != "I;16":
        return np.asarray(image.convert("RGBA"))
    intensities = np.asarray(image)  # Pillow would clip these at 255, not scale them
    gray_levels = (intensities >> 8).astype(np.uint8)
    opacity = np.uint8(255) * (intensities != image.info.get("transparency", -1))
    return np.dstack([gray_levels, gray_levels, gray_levels, opacity])
