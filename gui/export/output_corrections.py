"""Corrections to the SVG and PDF files that Qt writes."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape

# The characters that XML 1.0 forbids, even as references.
_INVALID_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FONT_FAMILY = re.compile(r'font-family="[^"]*"')

_TO_UNICODE_MAP = re.compile(rb"(?<=beginbfrange\n).*?(?=endbfrange)", re.DOTALL)
_MAP_ENTRY = re.compile(rb"^(<\w{4}> <\w{4}> )(.*)$", re.MULTILINE)
_CODE_POINT = re.compile(rb"(?<=<)[0-9A-F]{4}(?=>)")
_KANGXI_RADICALS = "".join(map(chr, range(0x2F00, 0x2FD6)))
# Each character that can share its glyph with a commoner one of a higher code point. NFKC does not
# cover the radicals of the CJK supplement, and gives the Chinese form of 戸.
_PREFERRED_CHARACTERS = {
    **{ord(radical): ord(unicodedata.normalize("NFKC", radical)) for radical in _KANGXI_RADICALS},
    **str.maketrans(
        "⺂⺃⺅⺉⺎⺏⺐⺒⺓⺔⺕⺖⺘⺙⺛⺞⺟⺠⺡⺣⺤⺦⺨⺫⺭⺯⺰⺱⺹⺺⺾⺿⻁⻂⻃⻄⻅⻆⻈",
        "乛乚亻刂兀尣尢巳幺彑彐忄扌攵旡歺母民氵灬爫丬犭罒礻糹纟罓耂肀艹艹虎衤覀西见角讠",
    ),
    **str.maketrans(
        "⻉⻋⻌⻍⻎⻐⻑⻒⻓⻔⻖⻘⻙⻚⻛⻜⻝⻟⻠⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳⼾",
        "贝车辶辶辶钅長镸长门阝青韦页风飞食飠饣马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟戸",
    ),
    ord("\t"): ord(" "),
}


def repair_svg(svg: bytes, font_families: Sequence[str]) -> bytes:
    """Remove what XML forbids, and end the font list with a family that every viewer has.

    Qt names one family, which may be an alias of its own, such as "Sans Serif".
    """
    quoted_families = [
        f"'{escape(family.replace("'", ''))}'" for family in dict.fromkeys(font_families)
    ]
    attribute = f'font-family="{", ".join([*quoted_families, "sans-serif"])}"'
    text = _INVALID_XML.sub("", svg.decode(errors="replace"))
    return _FONT_FAMILY.sub(lambda _match: attribute, text).encode()


def repair_pdf(pdf: bytes) -> bytes:
    """Correct the ToUnicode maps, so that copied text matches. Byte offsets do not change.

    Qt maps a glyph back to its lowest code point: 行 to the radical U+2F8F, and a space to a tab.
    """

    def replace_code_point(match: re.Match[bytes]) -> bytes:
        code_point = int(match[0], 16)
        return b"%04X" % _PREFERRED_CHARACTERS.get(code_point, code_point)

    def replace_entry(match: re.Match[bytes]) -> bytes:
        return match[1] + _CODE_POINT.sub(replace_code_point, match[2])

    return _TO_UNICODE_MAP.sub(lambda match: _MAP_ENTRY.sub(replace_entry, match[0]), pdf)
