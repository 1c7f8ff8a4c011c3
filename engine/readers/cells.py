"""Parsing of cells into numbers in any notation, missing values, below-limit values and text."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, FloatArray, IntArray, TextArray
from engine.core.number_formats import (
    EXACT_DIGITS,
    SHORTEST_FORMAT,
    VERBATIM_FORMAT,
    FormatCodes,
    format_cell,
    infer_formats,
)

# Workbooks store numbers as numbers; everything else is text.
Cell = str | float
Row = Sequence[Cell]

# Cell kinds. The numeric ones are consecutive.
EMPTY_CELL = 0
NUMBER_CELL = 1
PERCENT_CELL = 2
ANNOTATED_CELL = 3  # its text has more information than its value: "007", "12 p", "5 kg"
DURATION_CELL = 4  # "7:30" or "2h 30m", in minutes
LOWER_BOUND_CELL = 5  # ">85" or "5+"
BELOW_LIMIT_CELL = 6  # below the detection limit
MISSING_CELL = 7  # an explicit marker, such as "NA"
TEXT_CELL = 8
NUMERIC_KINDS = range(NUMBER_CELL, BELOW_LIMIT_CELL + 1)
NON_NUMERIC_KINDS = tuple(kind for kind in range(TEXT_CELL + 1) if kind not in NUMERIC_KINDS)

_MISSING_MARKER = re.compile(
    r"[-‐‑‒–—―ー.…*:/?_x·]+|n[./ ]?[as]\.?|nan|null|none|nil|missing|unknown|n\.?[mr]\.?|k\.a\."
    r"|not (available|applicable|analy[sz]ed|measured|reported)|no data|<na>|: ?[a-z]{1,3}"
    r"|\((x|d|s|na)\)|\[[a-z]\]|#(n/a|nv|getting_data|[a-z/0]+[!?])|err:\d{3}"
    r"|欠測|不詳|秘匿"
)
_BELOW_LIMIT_MARKER = re.compile(
    r"[<≤]? ?(b\.?d\.?l?\.?|n\.?d\.?|l\.?o\.?[dq]\.?|m?d\.?l\.?|[mr]?rl|lld|bl[dq]|bql|n\.n\.)"
    r"|\(?tr(\.|aces?)?\)?|not detected|absent|below .*(detection|limit|lod).*"
    r"|[<≤]|不検出|未検出|未检出"
)
_UPPER_BOUND = re.compile(r"(?:<=?|≤|≦) ?(.+)|(.+)未満")
_LOWER_BOUND = re.compile(
    r"(?:>=?|≥|≧|over|above|more than) ?(.+)"
    r"|(.+?) ?(?:\+|(?:or|and) (?:more|over|above|older)|以上)",
    re.IGNORECASE,
)
# Each has groups for hours, minutes and seconds. A single "2 h" is a number with a unit instead.
_DURATIONS = (
    re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.ASCII),
    re.compile(
        r"(\d{1,5}) ?(?:h|hrs?|hours?|時間)(?: ?(\d\d?) ?(?:m|mins?|minutes?|分)?"
        r"(?: ?(\d\d?) ?(?:s|secs?|秒))?)?",
        re.ASCII,
    ),
)
_CURRENCY_PATTERN = r"(?:[A-Z]{0,2}\$|[€£¥₩₹₽₺\\円元]|EUR|USD|GBP|JPY|CHF|kr\.?|zł)"
UNIT_PATTERN = (
    r"(?:pp[mbt]|‰|[mµμunk]?g(?:/(?:k?g|m?[lL]|100 ?g))?|m?[lL]|t|ha|k?m[23]|[kMGT]Wh|kcal|kJ"
    r"|h|hrs?|hours|min|mins|minutes|人|件|票|分|時間)"
)
# Statistical offices flag values with letters and asterisks; laboratories append an uncertainty.
_ANNOTATION_PATTERN = (
    r"(?: [bcdefnprsuz]{1,3}|(?<=,\d{3})E| ?[*†‡]+| ?(?:±|\+/-) ?[\d.,]+%?| ?\([\w.,% ]+\)"
    r"| ?\[\w+\]| \w\))"
)
_FORMATTED_NUMBER = re.compile(
    rf"(?P<sign>[-+▲△]?) ?(?:{_CURRENCY_PATTERN} ?)?"
    r"(?P<digits>-?[\d.,' ]*\d\.?(?:[eE][-+]?\d+)?) ??"
    rf"(?:(?P<percent>(?:wt\.? ?)?%)|{_CURRENCY_PATTERN}|(?P<unit>{UNIT_PATTERN}))?"
    rf"(?P<remark>{_ANNOTATION_PATTERN})?",
    re.ASCII,
)
_ACCOUNTING_NEGATIVE = re.compile(r"\(([^()]+)\)|([\d.,]+)-")
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")
# Codes that conversion to float would corrupt: 007, a long account number, +447700900100, well 1E2.
_CODE_PATTERN = rf"0\d+|\d{{{EXACT_DIGITS + 1},}}|\+\d{{7,}}|\d+E\d+"
_NUMERIC_CODE = re.compile(_CODE_PATTERN)
# NFKC normalization would convert a superscript footnote number into an extra digit.
_FOOTNOTE_MARKER = re.compile(r"(?<=[\d%]) ?[⁰¹²³⁴-⁹①-⑳]+[)⁾]?")
_MARK_SWAP_TABLE = str.maketrans(".,", ",.")
_HOMOGLYPH_TABLE = str.maketrans("−’", "-'")
_PLAIN_DELETION_TABLE = str.maketrans("", "", "0123456789.eE+-\n")
_NUMBER_LITERAL = re.compile(r"-?[0-9]++(?:[.,][0-9]++)?+(?:[eE][-+][0-9]++)?+|NA|")
_NUMBER_LITERAL_LINES = re.compile(rf"(?:(?:{_NUMBER_LITERAL.pattern})(?:\n|\z))*+")
_FRACTIONAL_DIGITS = re.compile(r"[.,](\d+)$", re.MULTILINE)
_NUMERIC_CODE_LINE = re.compile(rf"\n(?:{_CODE_PATTERN})")


def _compile_number_pattern(decimal: str, thousands_separator: str) -> re.Pattern[str]:
    # Indian digit grouping has groups of two before the last: 12,34,567.
    grouped_pattern = (
        rf"[1-9]\d{{0,2}}(?:(?:[{thousands_separator}' ]\d{{3}})+"
        rf"|(?:{thousands_separator}\d\d)+{thousands_separator}\d{{3}})"
    )
    return re.compile(rf"-?(?:{grouped_pattern}|\d*)(?:{decimal}\d*)?(?:[eE][-+]?\d+)?")


_NUMBER_PATTERN_BY_MARK = {
    ".": _compile_number_pattern(r"\.", ","),
    ",": _compile_number_pattern(",", r"\."),
}
_NORMALIZATION_TABLE_BY_MARK = {
    ".": str.maketrans("", "", ",' "),
    ",": str.maketrans(",", ".", ".' "),
}
OPPOSITE_MARK = {".": ",", ",": "."}


def parse_cell(cell: Cell, decimal: str = ".") -> tuple[int, float]:
    """Return the kind and the value (or NaN) of `cell`. A below-limit cell's value is the limit.

    `decimal` only resolves ambiguous numbers, such as 1,234.
    """
    if not isinstance(cell, str):
        return (NUMBER_CELL, cell) if math.isfinite(cell) else (TEXT_CELL, math.nan)
    if _PLAIN_NUMBER.fullmatch(cell if decimal == "." else cell.translate(_MARK_SWAP_TABLE)):
        return NUMBER_CELL, float(cell.replace(",", "."))
    text = normalize_text(cell)
    if not text:
        return EMPTY_CELL, math.nan
    if parsed_number := _parse_number(text, decimal):
        return parsed_number
    for pattern, kind in ((_UPPER_BOUND, BELOW_LIMIT_CELL), (_LOWER_BOUND, LOWER_BOUND_CELL)):
        if (bound_match := pattern.fullmatch(text)) and (
            parsed_number := _parse_number(bound_match[1] or bound_match[2], decimal)
        ):
            return kind, parsed_number[1]
    for pattern in _DURATIONS:
        if duration_match := pattern.fullmatch(text):
            hours, minutes, seconds = map(float, duration_match.groups("0"))
            return DURATION_CELL, 60 * hours + minutes + seconds / 60
    if (negative_match := _ACCOUNTING_NEGATIVE.fullmatch(text)) and (
        parsed_number := _parse_number(negative_match[1] or negative_match[2], decimal)
    ):
        return ANNOTATED_CELL, -parsed_number[1]
    if _BELOW_LIMIT_MARKER.fullmatch(text.lower()):
        return BELOW_LIMIT_CELL, math.nan
    return MISSING_CELL if _MISSING_MARKER.fullmatch(text.lower()) else TEXT_CELL, math.nan


def normalize_text(text: str) -> str:
    """Return `text` in NFKC form, without surrounding whitespace or Excel's text escapes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _FOOTNOTE_MARKER.sub("*", text)).translate(
            _HOMOGLYPH_TABLE
        )
    text = text.strip().lstrip("'")
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def _parse_number(text: str, decimal: str) -> tuple[int, float] | None:
    if not (match := _FORMATTED_NUMBER.fullmatch(text)):
        return None
    digits = match["digits"].strip()
    for mark in (decimal, OPPOSITE_MARK[decimal]):
        if _NUMBER_PATTERN_BY_MARK[mark].fullmatch(digits):
            value = float(digits.translate(_NORMALIZATION_TABLE_BY_MARK[mark]))
            if not math.isfinite(value):
                return None
            is_annotated = (
                match["unit"]
                or match["remark"]
                or _NUMERIC_CODE.fullmatch(digits)
                or _NUMERIC_CODE.fullmatch(text)
            )
            kind = (
                ANNOTATED_CELL
                if is_annotated
                else PERCENT_CELL
                if match["percent"]
                else NUMBER_CELL
            )
            return kind, -value if match["sign"] not in "+" else value
    return None


def parse_unit(text: str) -> str | None:
    """Return the unit of the value that `parse_cell` gives for the numeric cell `text`."""
    match = _FORMATTED_NUMBER.fullmatch(normalize_text(text).lstrip("<>=≤≥≦≧ "))
    if match:
        return "%" if match["percent"] else match["unit"]
    return "min" if parse_cell(text)[0] == DURATION_CELL else None


def is_code(text: str) -> bool:
    """Return whether conversion to a number would corrupt `text`, as it would 007."""
    return bool(_NUMERIC_CODE.fullmatch(normalize_text(text)))


def has_significant_trailing_zeros(texts: Iterable[str]) -> bool:
    """Return whether trailing zeros in `texts` distinguish values (1.9, 1.10) rather than pad."""
    fractional_parts = set[str]()
    for batch in batched(texts, 10_000, strict=False):  # a search holds the GIL until it ends
        fractional_parts.update(_FRACTIONAL_DIGITS.findall("\n".join(batch)))
    has_mixed_lengths = len(set(map(len, fractional_parts))) > 1
    return has_mixed_lengths and any(digits[1:].endswith("0") for digits in fractional_parts)


def format_duration(total_seconds: float) -> str:
    minutes, seconds = divmod(round(abs(total_seconds)), 60)
    return f"{'-' * (total_seconds < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def stringify_cell(cell: Cell) -> str:
    return cell.strip() if isinstance(cell, str) else f"{cell:.15g}"


@dataclass(frozen=True, eq=False)
class CellArray:
    """The parsed cells of some rows of one column, before the column's type is inferred.

    `text` may be None, or "" for a cell, where the value and its format code reproduce the cell.
    """

    kinds: NDArray[np.uint8]
    values: FloatArray
    text: TextArray | None = None
    formats: FormatCodes | None = None

    @classmethod
    def from_numbers(
        cls, values: FloatArray, text: TextArray | None = None, formats: FormatCodes | None = None
    ) -> Self:
        # NaN gives EMPTY_CELL, and any other value NUMBER_CELL.
        return cls((values == values).view(np.uint8), values, text, formats)

    @classmethod
    def from_text(cls, cells: Row) -> Self:
        text = np.array([stringify_cell(cell) for cell in cells], object)
        return cls(text.astype(bool) * np.uint8(TEXT_CELL), np.full(len(text), np.nan), text)

    @classmethod
    def create_empty(cls, length: int) -> Self:
        return cls.from_numbers(np.full(length, np.nan))

    @classmethod
    def parse_cells(cls, cells: Row, decimal: str) -> Self:
        if (plain_cells := cls._parse_if_plain(cells, decimal)) is not None:
            return plain_cells
        unique_indices: dict[Cell, int] = {}
        inverse_indices = np.array(
            [unique_indices.setdefault(cell, len(unique_indices)) for cell in cells], np.intp
        )
        parsed_cells = [parse_cell(cell, decimal) for cell in unique_indices]
        kinds, values = np.array(parsed_cells).reshape(-1, 2).T
        text_and_formats = _encode_source_text(list(unique_indices), values, decimal)
        return cls(kinds.astype(np.uint8), values, *text_and_formats)[inverse_indices]

    @classmethod
    def parse_columns(cls, columns: Sequence[Row], decimal: str) -> list[Self]:
        """Parse `columns` of equal length, in one step if all their cells are plain numbers."""
        cells = cls._parse_if_plain([*chain(*columns)], decimal) if len(columns) > 1 else None
        if not cells:
            return [cls.parse_cells(column, decimal) for column in columns]
        return cells.split_columns(len(columns))

    def split_columns(self, column_count: int) -> list[Self]:
        """Return views of `column_count` consecutive runs of equal length."""
        shape = column_count, -1

        def split_array(array: NDArray[Any] | None) -> list[NDArray[Any] | None]:
            if array is None:
                return [None] * column_count
            return [each if np.count_nonzero(each) else None for each in array.reshape(shape)]

        arrays = self.kinds.reshape(shape), self.values.reshape(shape)
        sources = split_array(self.text), split_array(self.formats)
        return list(map(type(self), *arrays, *sources, strict=True))

    @classmethod
    def _parse_if_plain(cls, cells: Row, decimal: str) -> Self | None:
        if not (plain_numbers := _parse_plain_numbers(cells, decimal)):
            return None
        values, has_only_digits = plain_numbers
        if has_only_digits:
            return cls.from_numbers(values)
        return cls.from_numbers(values, *_encode_source_text(cells, values, decimal))

    @classmethod
    def concatenate_chunks(cls, chunks: Sequence[Self]) -> Self:
        has_text = any(chunk.text is not None for chunk in chunks)
        has_formats = any(chunk.formats is not None for chunk in chunks)
        return cls(
            np.concatenate([chunk.kinds for chunk in chunks]),
            np.concatenate([chunk.values for chunk in chunks]),
            np.concatenate([chunk.texts for chunk in chunks]) if has_text else None,
            np.concatenate([chunk.format_codes for chunk in chunks]) if has_formats else None,
        )

    def assign_rows(self, rows: IntArray | slice, cells: Self) -> Self:
        """Write `cells` into `rows`, which have no text or format yet, reusing these arrays."""
        self.kinds[rows], self.values[rows] = cells.kinds, cells.values
        text, formats = self.text, self.formats
        if cells.text is not None:
            (text := self.texts)[rows] = cells.text
        if cells.formats is not None:
            (formats := self.format_codes)[rows] = cells.formats
        return type(self)(self.kinds, self.values, text, formats)

    def convert_to_text(self, row_mask: BoolArray) -> Self:
        """Return a copy in which the cells in `row_mask` are text, with their source spelling."""
        if not row_mask.any():
            return self
        text = self.texts.copy()
        rows = np.flatnonzero(row_mask & (text == ""))
        text[rows] = list(map(self.format_cell, rows.tolist()))
        kinds = np.where(row_mask, np.uint8(TEXT_CELL), self.kinds)
        return type(self)(kinds, np.where(row_mask, np.nan, self.values), text, self.formats)

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> Self:
        text = None if self.text is None else self.text[rows]
        formats = None if self.formats is None else self.formats[rows]
        return type(self)(self.kinds[rows], self.values[rows], text, formats)

    @property
    def format_codes(self) -> FormatCodes:
        return np.zeros(len(self), np.uint8) if self.formats is None else self.formats

    @property
    def texts(self) -> TextArray:
        return np.full(len(self), "", object) if self.text is None else self.text

    @cached_property
    def is_numeric(self) -> BoolArray:
        return (self.kinds != EMPTY_CELL) & (self.kinds <= BELOW_LIMIT_CELL)

    @property
    def amounts(self) -> FloatArray:
        """`values`, with 0 for each cell below the detection limit."""
        if self.has_kind(BELOW_LIMIT_CELL):
            return np.where(self.kinds == BELOW_LIMIT_CELL, 0.0, self.values)
        return self.values

    def has_kind(self, kind: int) -> bool:
        return kind in self.kinds.tobytes()  # on a short column, a tenth of the time of `any`

    def format_cell(self, row: int) -> str:
        return format_cell(row, self.values, self.text, self.formats)


def _encode_source_text(
    cells: Row, values: FloatArray, decimal: str
) -> tuple[TextArray | None, FormatCodes | None]:
    """Return the text and the format codes that reproduce `cells`; None where none is needed."""
    literals = texts = [cell.strip() if isinstance(cell, str) else "" for cell in cells]
    lines = "\n".join(texts)
    if lines.count("\n") >= len(texts) or not _NUMBER_LITERAL_LINES.fullmatch(lines):
        literals = [text if _NUMBER_LITERAL.fullmatch(text) else "?" for text in texts]
    lengths = np.fromiter(map(len, literals), np.intp, len(literals))[:, None]
    ends = (lengths + 1).cumsum(axis=0)
    data = "\n".join(["", *literals]).encode()
    formats = infer_formats(data, ends - lengths, ends, values[:, None], decimal)[:, 0]
    is_verbatim = formats == VERBATIM_FORMAT
    formats[is_verbatim] = SHORTEST_FORMAT
    text = np.where(is_verbatim, np.array(texts, object), "") if is_verbatim.any() else None
    return text, formats if formats.any() else None


def _parse_plain_numbers(cells: Row, decimal: str) -> tuple[FloatArray, bool] | None:
    """Parse `cells` in one vectorized step. Return None unless each is a plain number or empty.

    Otherwise return the values, and whether the text contains only digits.
    """
    distinct_cells, lines = set(cells), ""  # counts and ratings repeat often
    if texts := [cell for cell in distinct_cells if isinstance(cell, str)]:
        lines = "\n" + "\n".join(texts)
        lines = lines if decimal == "." else lines.translate(_MARK_SWAP_TABLE)
        has_one_line_per_cell = len(texts) == len(distinct_cells) == lines.count("\n")
        if (
            not has_one_line_per_cell
            or lines.translate(_PLAIN_DELETION_TABLE)
            or _NUMERIC_CODE_LINE.search(lines)
        ):
            return None
        if "." in lines and decimal == ",":
            cells = [str(cell).replace(",", ".") for cell in cells]
        if "" in distinct_cells:
            cells = [cell or "nan" for cell in cells]
    try:
        values = np.array(cells, float)
    except ValueError:
        return None
    return None if np.isinf(values).any() else (values, not any(mark in lines for mark in ".eE+-"))
