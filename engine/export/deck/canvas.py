"""Slides on a template's layouts. Lengths are in points of a slide at least 720 × 540 in size."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE, PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Emu, Pt

from engine.core.diagnostics import InputError, create_diagnostic
from engine.export.deck.template_file import convert_template_errors, open_template
from engine.export.deck.text import (
    Text,
    clean_text,
    find_font_size,
    get_language_tag,
    measure_paragraphs,
)

MIN_SLIDE_WIDTH, MIN_SLIDE_HEIGHT = 720, 540
# A template's body area is used if it has this fraction of the slide's width and height.
MIN_BODY_FRACTION = 0.55
# The margins otherwise, the space under the title, and PowerPoint's insets of a placeholder.
MARGIN, TITLE_GAP, PLACEHOLDER_INSETS = 40, 6, (15, 8)
DEFAULT_TITLE_SIZE_PT = 44
RULE_COLOR = "#c4c9cf"  # visible on light and dark backgrounds

_TITLE_TYPES = (PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE)
_BODY_TYPES = (PP_PLACEHOLDER.BODY, PP_PLACEHOLDER.OBJECT)
_FOOTER_TYPES = (PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.SLIDE_NUMBER)


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def remove_top(self, height: float) -> Box:
        return self._replace(top=self.top + height, height=self.height - height)

    def split_columns(self, left_width: float, gap: float = 0) -> tuple[Box, Box]:
        offset = left_width + gap
        right_box = self._replace(left=self.left + offset, width=self.width - offset)
        return self._replace(width=left_width), right_box


class Canvas:
    """A presentation to which slides are added."""

    def __init__(self, template_path: Path | None = None) -> None:
        with convert_template_errors(template_path):
            self._load_template(template_path)

    def _load_template(self, template_path: Path | None) -> None:
        self.presentation = presentation = open_template(template_path)
        width, height = presentation.slide_width, presentation.slide_height
        self.is_built_in = template_path is None
        self.emu_per_point = min(width / MIN_SLIDE_WIDTH, height / MIN_SLIDE_HEIGHT)
        layouts = [
            layout
            for master in presentation.slide_masters
            for layout in master.slide_layouts
            if _find_placeholder(layout, _TITLE_TYPES) is not None
        ]
        content_layouts = [each for each in layouts if _get_title_bottom(each) < height / 3]
        if not content_layouts:
            file_name = template_path.name if template_path else ""
            raise InputError(create_diagnostic("template-without-layout", file=file_name))
        self._layout = min(content_layouts, key=self._rank_content_layout)
        cover_layouts = (each for each in layouts if _is_cover_layout(each))
        self._cover_layout = next(cover_layouts, self._layout)
        self.body = self._find_body()
        self._text_color = _find_text_color(self._layout.slide_master)

    def add_slide(self, title: str) -> Slide:
        slide = self._create_slide(self._layout, title)
        for placeholder in self._layout.placeholders:
            if placeholder.placeholder_format.type in _FOOTER_TYPES:
                element = deepcopy(placeholder.element)
                element.nvSpPr.cNvPr.set("id", str(slide.shapes._next_shape_id))
                element.spPr.clear()  # it is inherited, and may refer to a picture of the layout
                etree.strip_elements(element, "{*}hlinkClick")  # its target is in the layout
                slide.shapes.element.append(element)
        _remove_empty_placeholders(slide)
        return Slide(self, slide)

    def add_cover(self, title: str, subtitle: str) -> Slide:
        slide = self._create_slide(self._cover_layout, title)
        placeholder = _find_placeholder(slide, (PP_PLACEHOLDER.SUBTITLE, *_BODY_TYPES))
        if placeholder is not None:
            self._fill_placeholder(placeholder, subtitle, self._cover_layout, "bodyStyle")
        _remove_empty_placeholders(slide)
        return Slide(self, slide)

    def convert_box(self, box: Box) -> list[Emu]:
        return [Emu(round(length * self.emu_per_point)) for length in box]

    def convert_font_size(self, font_size: float) -> float:
        return font_size * self.emu_per_point / Pt(1)

    def format_color(self, color: str | None = None) -> str:
        """Return the XML of `color`, or of the template's text color for None."""
        tag, value = self._text_color if color is None else ("srgbClr", color[1:].upper())
        return f'<a:{tag} val="{value}"></a:{tag}>'

    def format_paragraph(self, text: Text, font_size: float) -> str:
        color_xml = self.format_color(text.color)
        if text.is_muted and self.is_built_in:  # another background may leave too little contrast
            color_xml = color_xml.replace("><", '><a:lumMod val="70000"/><a:lumOff val="30000"/><')
        return text.format_xml(self.convert_font_size(font_size), color_xml)

    def _create_slide(self, layout: Any, title: str) -> Any:
        slide = self.presentation.slides.add_slide(layout)
        self._fill_placeholder(_find_placeholder(slide, _TITLE_TYPES), title, layout, "titleStyle")
        return slide

    def _fill_placeholder(self, placeholder: Any, content: str, layout: Any, style: str) -> None:
        """Set the text, in the template's style and, if it fits, in the template's size."""
        layout_placeholder = layout.placeholders.get(idx=placeholder.placeholder_format.idx)
        inherited_shapes = layout_placeholder, layout_placeholder._base_placeholder
        list_styles = [
            *(shape.element.xpath(".//a:lstStyle") for shape in inherited_shapes if shape),
            layout.slide_master.element.xpath(f"p:txStyles/p:{style}"),
        ]
        attributes: dict[str, str] = {}
        for list_style in reversed([element for found in list_styles for element in found]):
            for properties in list_style.iterfind("{*}lvl1pPr/{*}defRPr"):
                attributes |= properties.attrib
        template_size = int(attributes.get("sz", 100 * DEFAULT_TITLE_SIZE_PT)) / 100
        text = Text(content.upper() if attributes.get("cap") == "all" else content, is_bold=True)
        width = placeholder.width.pt - PLACEHOLDER_INSETS[0]
        height = placeholder.height.pt - PLACEHOLDER_INSETS[1]
        font_size = find_font_size(
            template_size,
            lambda size: text.measure_height(width, size) <= max(height, 1.25 * size),
        )
        run = placeholder.text_frame.paragraphs[0].add_run()
        run.text = clean_text(content)
        run.font._element.set("lang", get_language_tag())
        if font_size < template_size:
            run.font.size = Pt(max(font_size, 1))

    def _rank_content_layout(self, layout: Any) -> tuple[bool, bool, bool, int]:
        """Return a key that prefers a master made for content, "Title Only", and few shapes."""
        lacks_body = self._find_body_placeholder(layout.slide_master) is None
        has_content = layout.element.get("type") != "titleOnly"
        return _is_cover_layout(layout), lacks_body, has_content, len(layout.shapes)

    def _find_body_placeholder(self, owner: Any) -> Box | None:
        """Return the box of the body text of a layout or a master, if it is large enough."""
        if (shape := _find_placeholder(owner, _BODY_TYPES)) is None:
            return None
        width_fraction = shape.width / self.presentation.slide_width
        if min(width_fraction, shape.height / self.presentation.slide_height) < MIN_BODY_FRACTION:
            return None
        lengths = shape.left, shape.top, shape.width, shape.height
        return Box(*(length / self.emu_per_point for length in lengths))

    def _find_body(self) -> Box:
        """Return the area under the title that the template leaves free for content."""
        layout, scale = self._layout, self.emu_per_point
        width, height = (
            self.presentation.slide_width / scale,
            self.presentation.slide_height / scale,
        )
        body = (
            self._find_body_placeholder(layout)
            or self._find_body_placeholder(layout.slide_master)
            or Box(MARGIN, 0, width - 2 * MARGIN, height - MARGIN)
        )
        return body.remove_top(max(_get_title_bottom(layout) / scale + TITLE_GAP - body.top, 0))


@dataclass(frozen=True)
class Slide:
    canvas: Canvas
    _slide: Any

    @property
    def shapes(self) -> Any:
        return self._slide.shapes

    def add_rectangle(self, box: Box, color: str) -> None:
        shape = self.shapes.add_shape(MSO_SHAPE.RECTANGLE, *self.canvas.convert_box(box))
        shape.element.remove(shape.element.find("{*}style"))  # the theme's outline and shadow
        set_fill(shape.fill, color)

    def set_notes(self, paragraphs: Sequence[str]) -> None:
        """Set the speaker's notes, unless the template's notes page has no text."""
        if (frame := self._slide.notes_slide.notes_text_frame) is not None:
            frame.text = "\n".join(map(clean_text, paragraphs))

    def add_text(self, box: Box, texts: Sequence[Text], font_size: float) -> None:
        """Add a text box, whose font is smaller than `font_size` if `texts` need it to be."""
        font_size = fit_font_size(box, texts, font_size)
        paragraphs = "".join(self.canvas.format_paragraph(text, font_size) for text in texts)
        frame = self.shapes.add_textbox(*self.canvas.convert_box(box)).text_frame
        frame.word_wrap, frame.auto_size = True, None
        frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
        frame._txBody.clear_content()
        frame._txBody.extend(parse_xml(f"<a:txBody {nsdecls('a')}>{paragraphs}</a:txBody>"))


def set_fill(fill: Any, color: str) -> None:
    fill.solid()
    fill.fore_color.rgb = RGBColor.from_string(color[1:])  # type: ignore[no-untyped-call]


def fit_font_size(box: Box, texts: Sequence[Text], font_size: float) -> float:
    return find_font_size(
        font_size, lambda size: measure_paragraphs(texts, box.width, size) <= box.height + 1e-6
    )


def _find_placeholder(owner: Any, types: Sequence[PP_PLACEHOLDER]) -> Any:
    """Return the first placeholder of the first of `types` that `owner` has with a size."""
    shapes = [shape for shape in owner.placeholders if shape.width and shape.height]
    matches = (shape for kind in types for shape in shapes if shape.placeholder_format.type == kind)
    return next(matches, None)


def _get_title_bottom(layout: Any) -> int:
    title = _find_placeholder(layout, _TITLE_TYPES)
    return title.top + title.height


def _is_cover_layout(layout: Any) -> bool:
    types = PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.SUBTITLE
    return layout.element.get("type") == "title" or _find_placeholder(layout, types) is not None


def _find_text_color(master: Any) -> tuple[str, str]:
    """Return the tag and the value of the color of the master's body text."""
    body = './/p:sp[.//p:ph/@type="body"]'
    for style in (
        f"{body}//a:lvl1pPr/a:defRPr",
        "p:txStyles/p:bodyStyle/a:lvl1pPr/a:defRPr",
        f"{body}//a:rPr",  # where LibreOffice writes it
    ):
        path = f"{style}/a:solidFill"
        for color in master.element.xpath(f"{path}/a:schemeClr | {path}/a:srgbClr"):
            return etree.QName(color).localname, color.get("val")
    return "schemeClr", "tx1"


def _remove_empty_placeholders(slide: Any) -> None:
    for placeholder in list(slide.placeholders):
        if not (placeholder.has_text_frame and placeholder.text_frame.text):
            placeholder.element.getparent().remove(placeholder.element)
