"""Slide text, and estimates of the space that it needs. Lengths are in points.

The font is the template's and may be substituted, so widths are those of a wide one (Verdana).
"""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal
from xml.sax.saxutils import escape

from engine.core.translation import get_language

type Alignment = Literal["l", "ctr", "r"]

# Japanese fonts have taller lines, and some programs add a space where the script changes.
LINE_HEIGHT_EM, EAST_ASIAN_LINE_HEIGHT_EM, SCRIPT_GAP_EM = 1.22, 1.5, 0.25
BOLD_WIDTH_FACTOR = 1.14
MIN_FONT_SIZE = 3

_WIDTHS_EM = dict.fromkeys(" iljIJ.,:;'’|/", 0.33) | dict.fromkeys("tfr!()[]-", 0.41)
_WIDTHS_EM |= dict.fromkeys("mMW%@…—", 1.0) | dict.fromkeys("w<>=+&#~", 0.84)
_WIDTHS_EM |= dict.fromkeys("scz“”?", 0.55)
# White space, and the characters that XML cannot contain.
_SEPARATORS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
_EAST_ASIAN_RUN = re.compile(r"[\u2e80-\uffef]+")
# A line may break after a space, or after any East Asian character before an opening one.
_WORD = re.compile(r"[^ \u2e80-\uffef]+ ?|.[、。）」ー]* ?")


@dataclass(frozen=True)
class Text:
    """A paragraph of one style."""

    content: str
    is_bold: bool = False
    alignment: Alignment = "l"
    color: str | None = None  # as #rrggbb; None for the template's
    is_muted: bool = False

    def measure_width(self, font_size: float) -> float:
        gaps_em = 2 * SCRIPT_GAP_EM * (len(_EAST_ASIAN_RUN.findall(self.content)) + 1)
        return (_measure_em(clean_text(self.content)) + gaps_em) * self._get_scale(font_size)

    def measure_height(self, width: float, font_size: float) -> float:
        max_width_em = max(width / self._get_scale(font_size), 1)
        line_count, position_em = 1, 0.0
        is_east_asian = bool(_EAST_ASIAN_RUN.search(self.content))
        for word in _WORD.findall(clean_text(self.content)):
            gap_em = 2 * SCRIPT_GAP_EM * (is_east_asian and not _EAST_ASIAN_RUN.match(word))
            word_em = _measure_em(word.rstrip()) + gap_em
            if position_em and position_em + word_em > max_width_em:
                line_count, position_em = line_count + 1, 0
            if word_em > max_width_em:  # it is broken between any two characters
                line_count += math.floor(word_em / (max_width_em - 0.7))
                position_em = word_em % (max_width_em - 0.7) - word_em
            position_em += _measure_em(word) + gap_em
        return (
            line_count
            * font_size
            * (EAST_ASIAN_LINE_HEIGHT_EM if is_east_asian else LINE_HEIGHT_EM)
        )

    def format_xml(self, font_size: float, color_xml: str) -> str:
        """Return an `a:p` element. `font_size` is in real points, and `color_xml` is a color."""
        style = f'lang="{get_language_tag()}" sz="{max(round(font_size * 2) * 50, 100)}"'
        style += f' b="{self.is_bold:d}"><a:solidFill>{color_xml}</a:solidFill>'
        run = f"<a:r><a:rPr {style}</a:rPr><a:t>{escape(clean_text(self.content))}</a:t></a:r>"
        body = run if self.content else f"<a:endParaRPr {style}</a:endParaRPr>"
        return f'<a:p><a:pPr algn="{self.alignment}"/>{body}</a:p>'

    def _get_scale(self, font_size: float) -> float:
        return font_size * (BOLD_WIDTH_FACTOR if self.is_bold else 1)


def clean_text(text: str) -> str:
    """Return `text` on one line, without control characters."""
    return _SEPARATORS.sub(" ", text).strip()


def get_language_tag() -> str:
    """Return the tag that selects the spelling dictionary, and Japanese forms of kanji."""
    return "ja-JP" if get_language() == "ja" else "en-GB"


def find_font_size(preferred_size: float, fits: Callable[[float], bool]) -> float:
    """Return the largest size, in half points up to `preferred_size`, that `fits`."""
    sizes = (
        half_points / 2 for half_points in range(int(2 * preferred_size), 2 * MIN_FONT_SIZE, -1)
    )
    return next(filter(fits, sizes), MIN_FONT_SIZE)


def measure_paragraphs(texts: Sequence[Text], width: float, font_size: float) -> float:
    return sum(text.measure_height(width, font_size) for text in texts)


@lru_cache(maxsize=4096)
def _measure_em(text: str) -> float:
    return sum(
        _WIDTHS_EM.get(character)
        or (1.0 if unicodedata.east_asian_width(character) in "WF" else 0)
        or (0.74 if character.isupper() else 0.64)
        for character in text
    )
