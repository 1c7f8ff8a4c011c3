"""Escaping of text that a spreadsheet would evaluate as a formula."""

import re

FORMULA_PREFIXES = "-+=@－＋＝＠"  # Japanese Excel also evaluates the full-width forms
_FORMULA_START = re.compile(rf"[\s\x00-\x1f]*[{FORMULA_PREFIXES}]")
# Signs without an operand are safe, as are signed amounts such as -5%, -1 234,5 or -$3.
_AMOUNT_PATTERN = r"[$£€¥]?[\d.,]++(\s\d{3}(?!\d)[\d.,]*+)*+([eE][-+]?\d+)?\s?[%％‰$£€¥]?"
_SAFE_LITERAL = re.compile(rf"\s*+([{FORMULA_PREFIXES}]+|[-+－＋] ?{_AMOUNT_PATTERN})\s*")


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if _FORMULA_START.match(cell) and not _SAFE_LITERAL.fullmatch(cell) else cell
