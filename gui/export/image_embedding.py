"""Replacement of the placeholders that `defer_images` leaves in an SVG or PDF file."""

import base64
import re
import zlib
from collections.abc import Sequence

import numpy as np
from PySide6.QtGui import QImage

_SVG_IMAGE = re.compile(rb'(?<=xlink:href="data:image/png;base64,)[^"]*')
_PDF_PLACEHOLDER = re.compile(
    rb"/Subtype /Image\n/Width (?P<number>\d+)\n/Height 1\n(?P<entries>.*?)/Length .*?endstream",
    re.DOTALL,
)
_PDF_IMAGE = (
    b"/Subtype /Image\n/Width %d\n/Height %d\n%b/Length %d\n/Filter /FlateDecode\n>>\n"
    b"stream\n%b\nendstream"
)
# In the cross-reference table: the byte offset of an object, or of the table itself.
_PDF_OFFSET = re.compile(rb"\d{10}(?= 00000 n)|(?<=startxref\n)\d+")


def embed_svg_images(svg: bytes, png_files: Sequence[bytes]) -> bytes:
    """Replace the placeholders, which are in painting order, with `png_files`."""
    encoded_files = map(base64.b64encode, png_files)
    return _SVG_IMAGE.sub(lambda _match: next(encoded_files), svg)


def embed_pdf_images(pdf: bytes, images: Sequence[QImage]) -> bytes:
    """Replace the placeholders with `images`, and update the offsets of the later objects."""
    length_changes: dict[int, int] = {}  # by the offset of the placeholder

    def replace_placeholder(match: re.Match[bytes]) -> bytes:
        image = images[int(match["number"]) - 1].convertToFormat(QImage.Format.Format_RGBA8888)
        pixels = np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4)
        channels = pixels[:, 3] if b"/DeviceGray" in match["entries"] else pixels[:, :3]
        stream = zlib.compress(channels.copy().data)
        data = _PDF_IMAGE % (image.width(), image.height(), match["entries"], len(stream), stream)
        length_changes[match.start()] = len(data) - len(match[0])
        return data

    def shift_offset(match: re.Match[bytes]) -> bytes:
        offset = int(match[0])
        offset += sum(change for start, change in length_changes.items() if start < offset)
        return b"%0*d" % (len(match[0]), offset)

    body, separator, cross_references = pdf.rpartition(b"\nxref\n")
    body = _PDF_PLACEHOLDER.sub(replace_placeholder, body)
    return body + separator + _PDF_OFFSET.sub(shift_offset, cross_references)
