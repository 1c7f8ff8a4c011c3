"""Formulas, typeset as Qt rich text from plain source that also serves screen readers."""

import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from gui.state import theme
from gui.widgets.controls import with_accessible_name

SERIF_FONTS = "'Cambria', 'Times New Roman', 'Liberation Serif', serif"
_HTML_REPLACEMENTS = str.maketrans({"‹": "<i>", "›": "</i>", " ": "&nbsp;"})
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class FormulaLabel(QLabel):
    """A formula: `a_n` and `a_{nk}` are subscripts, `a^n` is a power, `[a / b]` is a fraction."""

    def __init__(self, source: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText)
        self.show_formula(source)

    def show_formula(self, source: str) -> None:
        """Show `source`, each of whose lines is centered."""
        self.setText("".join(map(self._format_line, source.splitlines())))
        with_accessible_name(self, re.sub(r"[_{}\[\]]", " ", source))

    def _format_line(self, source: str) -> str:
        fraction_bar_style = f"border-bottom: 1px solid {theme.get_current_theme().text}"
        top_row_html = ""
        bottom_row_html = ""
        for index, segment in enumerate(re.split(r"\[(.*?)\]", source)):
            if index % 2:
                numerator, denominator = map(_format_inline_html, segment.split(" / "))
                top_row_html += f"<td align=center style='{fraction_bar_style}'>{numerator}</td>"
                bottom_row_html += f"<td align=center>{denominator}</td>"
            else:
                top_row_html += f"<td rowspan=2 valign=middle>{_format_inline_html(segment)}</td>"
        style = f"font-family: {SERIF_FONTS}; font-size: {1.45 * self.font().pointSizeF():.1f}pt"
        return (
            f'<table align=center cellpadding=1 style="border-collapse: collapse; {style}">'
            f"<tr>{top_row_html}</tr><tr>{bottom_row_html}</tr></table>"
        )


def _format_inline_html(source: str) -> str:
    """Return `source` as HTML. Variables are italic; words such as "log", and ψ, are upright."""
    source = re.sub(r"(?<![a-z])([a-zα-χ]{1,2}|[A-Z])(?![a-z])", r"‹\1›", source)
    for operator_pattern, tag in (("_", "sub"), (r"\^", "sup")):
        source = re.sub(
            operator_pattern + r"(?:\{(.*?)\}|(‹.*?›|\d+))", rf"<{tag}>\1\2</{tag}>", source
        )
    return source.translate(_HTML_REPLACEMENTS)


def format_significant(value: float) -> str:
    """Format `value` to three significant digits or, below 1e-4, in scientific notation."""
    if value == 0 or value >= 1e-4:
        return f"{value:#.3g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    return f"{mantissa}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
