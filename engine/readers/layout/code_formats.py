"""Spreadsheet number formats that display an integer as a code, such as 00000 or 000-0000."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

_LITERAL = r'\\.|"[^"]*"|[- ()]'
# An optional locale and upper bound, then zeros and literal text, and any padding such as "_)".
_SECTION = re.compile(rf"(?:\[\$-\w+\])?(?:\[<=(\d+)\])?#*((?:0|{_LITERAL})+)(?:_.)?")
# The display of zero in a code format. Any other, such as "0 000" or "00 kg", denotes an amount.
_CODE = re.compile(r"(?!0{1,3}(?: 000)+$)(?:[^\W\d]+[-_ ]?|[(〒])?0[-0 )]*0")


@dataclass(frozen=True)
class CodeFormat:
    # Each section's largest value, and the literal text before, between and after its digits.
    sections: tuple[tuple[float, tuple[str, ...]], ...]

    def format_value(self, value: float) -> str | float:
        """Return the displayed text, or `value` unchanged if the format does not apply to it."""
        literals = next((texts for bound, texts in self.sections if value <= bound), None)
        if literals is None or value < 0 or not value.is_integer():
            return value
        digits = str(int(value)).zfill(len(literals) - 1)
        overflow = len(digits) - len(literals) + 2  # the first placeholder takes any extra digits
        pairs = zip(literals, [digits[:overflow], *digits[overflow:], ""], strict=True)
        return "".join(literal + digit for literal, digit in pairs)


@lru_cache
def parse_code_format(number_format: str) -> CodeFormat | None:
    """Return None for any format that does not pad integers with zeros."""
    sections = []
    for section in number_format.split(";"):
        if not (match := _SECTION.fullmatch(section)):
            return None
        literals = [""]
        for token in re.findall(f"0|{_LITERAL}", match[2]):
            if token == "0":
                literals.append("")
            else:
                literals[-1] += token.removeprefix("\\").strip('"')
        if not _CODE.fullmatch("0".join(literals)):
            return None
        sections.append((float(match[1] or math.inf), tuple(literals)))
        if not match[1]:  # any later section is for negative values, zero or text
            break
    return CodeFormat(tuple(sections))
