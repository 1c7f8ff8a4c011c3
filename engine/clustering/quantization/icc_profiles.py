"""Conversion of pixels from the color space of an ICC profile to sRGB, for display."""

import io
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image


def convert_to_srgb(image: Image, profile: bytes | None) -> Image:
    """Return `image` in sRGB; unchanged if `profile` is absent, malformed or for another mode."""
    if profile:
        from PIL import ImageCms

        mode, srgb = "RGBA" if image.mode == "RGBA" else "RGB", ImageCms.createProfile("sRGB")
        with suppress(ImageCms.PyCMSError):
            return (
                ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode=mode)
                or image
            )
    return image
