"""The layout of .ods sheets (OpenDocument 1.3, part 3, §9.1)."""

import re
from collections.abc import Callable
from xml.parsers import expat
from zipfile import ZipFile

from engine.readers import limits
from engine.readers.layout.code_formats import CodeFormat, parse_code_format
from engine.readers.layout.relationships import read_member
from engine.readers.layout.sheet import SheetLayout

CELL_TAGS = ("table:table-cell", "table:covered-table-cell")
# The file contains each cell's displayed text, so a code is recognized without its style.
_DISPLAYED_CODE = re.compile(r"[A-Z]*-?0\d[\d -]*", re.ASCII)


def is_plain_ods(archive: ZipFile) -> bool:
    """Return whether `archive` is an OpenDocument file without encryption."""
    manifest = read_member(archive, "META-INF/manifest.xml")
    return "content.xml" in archive.namelist() and b"encryption-data" not in manifest


class OdsScanner:
    """A scanner that parses every sheet at once, since all are in one archive member."""

    def __init__(self, archive: ZipFile, check_cancelled: Callable[[], None]) -> None:
        self.layouts: dict[str, SheetLayout] = {}
        self._check_cancelled, self._layout = check_cancelled, SheetLayout()
        self._rows = self._columns = range(0)
        self._cell_count, self._lacks_result = 0, False
        self._width, self._code_formats = 0, list[tuple[int, CodeFormat]]()
        self._text_fragments: list[str] | None = None  # collected only inside a number cell
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._on_element_start
        parser.EndElementHandler = self._on_element_end
        parser.CharacterDataHandler = self._add_text
        with archive.open("content.xml") as stream:
            parser.ParseFile(stream)

    def scan_sheet(self, name: str, check_cancelled: Callable[[], None]) -> SheetLayout:
        return self.layouts[name]

    def _on_element_start(self, tag: str, attributes: dict[str, str]) -> None:
        is_hidden = attributes.get("table:visibility", "visible") != "visible"
        if tag in CELL_TAGS:
            self._columns = _get_next_range(self._columns, attributes, "columns")
            self._start_cell(attributes)
        elif tag == "text:p":  # a formula that gives "" has this, but no value type
            self._lacks_result = False
        elif tag == "table:table-row":
            self._check_cancelled()
            self._rows, self._columns = _get_next_range(self._rows, attributes, "rows"), range(0)
            self._width, self._code_formats = 0, []
            self._layout.hidden_rows += [self._rows] * is_hidden
        elif tag == "table:table-column":
            self._columns = _get_next_range(self._columns, attributes, "columns")
            self._layout.hidden_columns += [self._columns] * is_hidden
        elif tag == "table:table":
            self._layout = self.layouts[attributes.get("table:name", "")] = SheetLayout()
            self._rows, self._columns, self._cell_count = range(0), range(0), 0

    def _start_cell(self, attributes: dict[str, str]) -> None:
        row, column = first_cell = self._rows.start, self._columns.start
        value_type = attributes.get("office:value-type")
        self._text_fragments = [] if value_type == "float" else None
        self._lacks_result = "table:formula" in attributes and not value_type
        if value_type:
            self._width = self._columns.stop
        if (
            "table:number-rows-spanned" in attributes
            or "table:number-columns-spanned" in attributes
        ):
            height = int(attributes.get("table:number-rows-spanned", 1))
            width = int(attributes.get("table:number-columns-spanned", 1))
            self._layout.merged_ranges.append((first_cell, (row + height - 1, column + width - 1)))

    def _add_text(self, text: str) -> None:
        if self._text_fragments is not None:
            self._text_fragments.append(text)

    def _on_element_end(self, tag: str) -> None:
        if tag in CELL_TAGS and self._lacks_result:
            self._layout.uncalculated_cells.append((self._rows.start, self._columns.start))
        elif tag in CELL_TAGS and self._text_fragments:
            text, self._text_fragments = "".join(self._text_fragments).strip(), None
            if _DISPLAYED_CODE.fullmatch(text) and len(self._columns) <= limits.MAX_COLUMNS:
                number_format = "".join(
                    "0" if character.isdigit() else f"\\{character}" for character in text
                )
                if code_format := parse_code_format(number_format):
                    self._code_formats += [(column, code_format) for column in self._columns]
        elif tag == "table:table-row" and self._width:
            self._cell_count += len(self._rows) * self._width
            limits.check_shape(self._cell_count, 1)  # before a repeat count is expanded
            self._layout.row_widths |= dict.fromkeys(self._rows, self._width)
            self._layout.code_formats |= dict.fromkeys(
                self._rows if self._code_formats else (), self._code_formats
            )


def _get_next_range(previous_range: range, attributes: dict[str, str], axis: str) -> range:
    """Return the rows or columns that an element covers, given those of the one before it."""
    repeat_count = int(attributes.get(f"table:number-{axis}-repeated", 1))
    return range(previous_range.stop, previous_range.stop + repeat_count)
