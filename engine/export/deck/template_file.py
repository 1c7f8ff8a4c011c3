"""Opening a template: the client's, emptied of all but its design, or the built-in one."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pptx
from lxml import etree
from pptx.enum.text import MSO_ANCHOR
from pptx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Pt

from engine.core.diagnostics import InputError, create_diagnostic
from engine.summaries.labels import GROUP_COLORS

# A template is held in memory, several times over.
MAX_TEMPLATE_BYTES = 500 * 2**20
WIDE_SLIDE_WIDTH_PT = 960

_OTHER_MAIN_CONTENT_TYPES = (
    CONTENT_TYPE.PML_TEMPLATE_MAIN,
    CONTENT_TYPE.PML_SLIDESHOW_MAIN,
    CONTENT_TYPE.PML_PRES_MACRO_MAIN,
)
# All else could quote the template's slides or name its authors: notes, comments, the outline.
_DESIGN_RELATIONSHIPS = {
    RELATIONSHIP_TYPE.SLIDE_MASTER,
    RELATIONSHIP_TYPE.NOTES_MASTER,
    RELATIONSHIP_TYPE.HANDOUT_MASTER,
    RELATIONSHIP_TYPE.THEME,
    RELATIONSHIP_TYPE.TABLE_STYLES,
    RELATIONSHIP_TYPE.FONT,
}
_SLIDE_ELEMENTS = "p:sldIdLst/* | p:custShowLst | p:custDataLst | p:modifyVerifier | p:extLst"
# The left, top, width and height in points of the built-in template's placeholders, by type.
_MASTER_BOXES = {
    "title": (40, 22, 880, 54),
    "body": (40, 84, 880, 420),
    "dt": (40, 510, 200, 20),
    "ftr": (260, 510, 440, 20),
    "sldNum": (840, 510, 80, 20),
}
_COVER_BOXES = (70, 130, 820, 150), (70, 290, 820, 80)
_BUILT_IN_LAYOUTS = ("Title Slide", "Title and Content", "Title Only", "Blank")


@contextmanager
def convert_template_errors(path: Path | None) -> Iterator[None]:
    """Report any failure as an InputError: a damaged package raises whatever its parser does."""
    try:
        yield
    except Exception as error:
        if path is None or isinstance(error, InputError):
            raise
        raise InputError(create_diagnostic("bad-template", file=path.name)) from error


def open_template(path: Path | None) -> Any:
    """Return a Presentation without slides: that at `path` or, for None, the built-in one."""
    presentation = _create_built_in_template() if path is None else _read_presentation(path)
    _remove_content(presentation)
    return presentation


def _read_presentation(path: Path) -> Any:
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
        if sum(entry.file_size for entry in source.infolist()) > MAX_TEMPLATE_BYTES:
            raise InputError(create_diagnostic("template-too-large", file=path.name))
        for name in set(source.namelist()):
            data = source.read(name)
            if name == "[Content_Types].xml":  # python-pptx opens no .potx file
                for content_type in _OTHER_MAIN_CONTENT_TYPES:
                    main_type = CONTENT_TYPE.PML_PRESENTATION_MAIN
                    data = data.replace(content_type.encode(), main_type.encode())
            copy.writestr(name, data)
    return pptx.Presentation(buffer)


def _remove_content(presentation: Any) -> None:
    for element in presentation.element.xpath(_SLIDE_ELEMENTS):
        element.getparent().remove(element)
    for relationships, kept_types in (
        (presentation.part.rels, _DESIGN_RELATIONSHIPS),
        (presentation.part.package._rels, {RELATIONSHIP_TYPE.OFFICE_DOCUMENT}),
    ):
        for key, relationship in list(relationships.items()):
            if relationship.reltype not in kept_types:
                relationships.pop(key)
    # A link from a layout to a slide would keep that slide in the file.
    for part in list(presentation.part.package.iter_parts()):
        for key, relationship in list(part.rels.items()):
            if relationship.reltype == RELATIONSHIP_TYPE.SLIDE:
                part.rels.pop(key)
                for link in part._element.xpath(f'//*[@r:id="{key}"]'):
                    link.getparent().remove(link)


def _create_built_in_template() -> Any:
    """Return python-pptx's own template, widened to 16:9 and restyled."""
    presentation: Any = pptx.Presentation()
    presentation.slide_width = Pt(WIDE_SLIDE_WIDTH_PT)
    presentation.element.sldSz.attrib.pop("type")
    for layout in list(presentation.slide_layouts):
        if layout.name not in _BUILT_IN_LAYOUTS:
            presentation.slide_layouts.remove(layout)
    master, cover = presentation.slide_master, presentation.slide_layouts[0]
    boxes = [(shape, _MASTER_BOXES[shape.element.ph.get("type")]) for shape in master.placeholders]
    for shape, box in [*boxes, *zip(cover.placeholders, _COVER_BOXES, strict=False)]:
        shape.left, shape.top, shape.width, shape.height = map(Pt, box)
        shape.text_frame.margin_left = shape.text_frame.margin_right = 0
    (title_style,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title_style.set("algn", "l")
    title_style.find(qn("a:defRPr")).attrib.update({"sz": "2600", "b": "1"})
    cover_title, subtitle = list(cover.placeholders)[:2]
    cover_title.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
    for shape, font_size in ((cover_title, 40), (subtitle, 20)):
        (styles,) = shape.element.xpath("p:txBody/a:lstStyle")
        level_xml = '<a:lvl1pPr {} marL="0" indent="0"><a:buNone/><a:defRPr sz="{}"/></a:lvl1pPr>'
        styles[:] = [parse_xml(level_xml.format(nsdecls("a"), 100 * font_size))]
    _restyle_theme(master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    return presentation


def _restyle_theme(theme_part: Any) -> None:
    theme = parse_xml(theme_part.blob)
    colors = {f"accent{number}": color for number, color in enumerate(GROUP_COLORS[:6], 1)}
    for name, color in (colors | {"dk1": "#1c2128"}).items():
        element = theme.find(f".//{qn(f'a:{name}')}")
        element[:] = [element.makeelement(qn("a:srgbClr"), val=color[1:])]
    for font in theme.iter(qn("a:latin")):
        font.set("typeface", "Arial")
    for font in theme.iterfind(f".//{qn('a:font')}[@script='Jpan']"):
        font.set("typeface", "Yu Gothic")
    theme_part.blob = etree.tostring(theme, encoding="UTF-8", standalone=True)
