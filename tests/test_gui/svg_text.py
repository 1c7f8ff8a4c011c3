"""The text of an exported SVG, measured independently of the code that fits a figure."""

from itertools import combinations
from xml.etree import ElementTree

from PySide6.QtCore import QRectF
from PySide6.QtGui import QFontMetricsF, QPolygonF, QTransform

from gui.widgets.painting import create_font


def read_text_outlines(element, transform=None):
    """Yield the text, the outline of the glyphs and the size in points of each line."""
    transform = transform or QTransform()
    if matrix := element.get("transform"):
        transform = (
            QTransform(*map(float, matrix.removeprefix("matrix(")[:-1].split(","))) * transform
        )
    # One line of text is one group, with an element for each font that it needs.
    if runs := [run for run in element.findall("{*}text") if (run.text or "").strip()]:
        bounds = QRectF()
        for run in runs:
            font_size = round(float(run.get("font-size")))
            metrics = QFontMetricsF(create_font(font_size, int(run.get("font-weight")) > 400))
            position = float(run.get("x")), float(run.get("y"))
            bounds |= metrics.tightBoundingRect(run.text).translated(*position)
        size_pt = 0.75 * font_size * transform.determinant() ** 0.5
        yield "".join(run.text for run in runs), transform.map(QPolygonF(bounds)), size_pt
    for child in element:
        yield from read_text_outlines(child, transform)


def find_text_defects(path, min_size_pt=0):
    """Return each text that is truncated, off the page or too small, and each overlapping pair."""
    root = ElementTree.parse(path).getroot()
    page, texts = QRectF(*map(float, root.get("viewBox").split())), list(read_text_outlines(root))
    assert texts
    return [
        *(("truncated", text) for text, _outline, _size in texts if "…" in text),
        *(
            ("outside", text)
            for text, outline, _size in texts
            if not page.contains(outline.boundingRect())
        ),
        *(("small", text) for text, _outline, size_pt in texts if size_pt < min_size_pt),
        *((a[0], b[0]) for a, b in combinations(texts, 2) if a[1].intersects(b[1])),
    ]
