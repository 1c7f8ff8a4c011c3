"""The layout of .xlsx and .xlsm sheets (ECMA-376, part 1, §18.3).

Rows are scanned as bytes. An XML parser's callback for each cell would double the reading time.
"""

import re
from collections.abc import Callable, Iterator
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from engine.readers.cell_references import parse_column_letters
from engine.readers.layout.code_formats import CodeFormat, parse_code_format
from engine.readers.layout.relationships import find_member, read_member, read_relationships
from engine.readers.layout.sheet import SheetLayout

CHUNK_BYTES = 2**20
TRUE_VALUES = ("1", "true")

_NAMESPACE_PREFIX = re.compile(rb"(</?)\w+:")
_ATTRIBUTE = re.compile(rb"""\s(\w+)\s*=\s*["']([^"']*)""")
_ROW_TAG = re.compile(rb"<row(?=[\s>/])")
# The row's own number or, since that is optional, the reference of its first cell.
_ROW_NUMBER = re.compile(rb"""[^>]*?(?:>\s*<c[^>]*?)?\sr=["'][A-Za-z]*(\d+)""")
_HIDDEN_ATTRIBUTE = re.compile(rb"""[^>]*?\s(?:hidden=["'](?:1|true)|ht=["']0["'])""")
_COLUMN_TAG = re.compile(rb"<col\s[^>]*")
_CELL_TAG = re.compile(rb"<c(?=[\s>/])")
_CELL_COLUMN = re.compile(rb"""<c[^>]*?\sr=["']([A-Za-z]+)""")
_FORMULA = re.compile(rb"<f(?:\s[^>]*?)?(?:/>|>[^<]*</f>)\s*(?:(<v)[^>]*>([^<]*)|(<is))?")


class XlsxScanner:
    def __init__(self, archive: ZipFile, workbook_member: str) -> None:
        self._archive = archive
        targets = read_relationships(archive, workbook_member)
        workbook = ElementTree.fromstring(read_member(archive, workbook_member))
        self._members = {
            sheet.get("name"): targets.get(value, "")
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self._needs_recalculation = any(
            element.get("fullCalcOnLoad") in TRUE_VALUES
            for element in workbook.iterfind("{*}calcPr")
        )
        self._code_styles = _read_code_styles(read_member(archive, targets.get("styles", "")))
        self._code_style_pattern = re.compile(
            rb"""\ss=["'](%b)["']""" % b"|".join(self._code_styles)
        )

    def scan_sheet(self, name: str, check_cancelled: Callable[[], None]) -> SheetLayout:
        layout, row = SheetLayout(), -1
        if not (member := find_member(self._archive, self._members.get(name, ""))):
            return layout
        # Libraries that cannot calculate write 0 for every formula, and request a recalculation.
        zero_results, has_other_result = [], not self._needs_recalculation
        with self._archive.open(member) as stream:
            for chunk in _iterate_chunks(stream):
                check_cancelled()
                cells, cells_end, _remainder = chunk.partition(b"</sheetData>")
                preamble, *rows = _ROW_TAG.split(cells)
                layout.hidden_columns += _find_hidden_columns(preamble)
                for xml in rows:
                    row = (
                        int(number_match[1]) - 1
                        if (number_match := _ROW_NUMBER.match(xml))
                        else row + 1
                    )
                    self._scan_row(xml, row, layout)
                    for formula in _FORMULA.finditer(xml) if b"<f" in xml else ():
                        if not _has_result(xml, formula):
                            column = _get_column(xml, formula.start())
                            layout.uncalculated_cells.append((row, column))
                        elif formula[2] not in (b"0", b"0.0"):
                            has_other_result = True
                        elif not has_other_result:
                            zero_results.append((row, _get_column(xml, formula.start())))
                if cells_end:
                    break
        layout.uncalculated_cells += [] if has_other_result else zero_results
        return layout

    def _scan_row(self, xml: bytes, row: int, layout: SheetLayout) -> None:
        if (last_value_offset := max(xml.rfind(b"<v"), xml.rfind(b"<is"))) < 0:
            return
        layout.row_widths[row] = _get_column(xml, last_value_offset) + 1
        if _HIDDEN_ATTRIBUTE.match(xml):
            layout.hidden_rows.append(range(row, row + 1))
        for style in (
            self._code_style_pattern.finditer(xml, xml.find(b">")) if self._code_styles else ()
        ):
            code_format = self._code_styles[style[1]]
            layout.code_formats[row].append((_get_column(xml, style.start() + 1), code_format))


def _iterate_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML in chunks of whole rows, without namespace prefixes on its tags."""
    pending_chunks: list[bytes] = []
    while data := stream.read(CHUNK_BYTES):
        complete_rows, row_end, remainder = data.rpartition(b"row>")
        if complete_rows.startswith(b"</", complete_rows.rfind(b"<")):
            yield _strip_prefixes(b"".join([*pending_chunks, complete_rows, row_end]))
            pending_chunks = [remainder]
        else:
            pending_chunks.append(data)
    yield _strip_prefixes(b"".join(pending_chunks))


def _strip_prefixes(xml: bytes) -> bytes:
    return _NAMESPACE_PREFIX.sub(rb"\1", xml) if b":row" in xml or b":col" in xml else xml


def _get_column(row_xml: bytes, offset: int) -> int:
    """Return the column of the cell that contains `offset`. Its reference is optional."""
    if reference := _CELL_COLUMN.match(row_xml, row_xml.rfind(b"<c", 0, offset)):
        return parse_column_letters(reference[1].decode())
    return len(_CELL_TAG.findall(row_xml, 0, offset)) - 1


def _has_result(row_xml: bytes, formula: re.Match[bytes]) -> bool:
    """Return whether `formula` has a stored result. An empty value counts only in a text cell."""
    if formula[2] or formula[3]:
        return True
    tag = row_xml[row_xml.rfind(b"<c", 0, formula.start()) : formula.start()]
    return bool(formula[1]) and (b"t", b"str") in _ATTRIBUTE.findall(tag)


def _find_hidden_columns(xml: bytes) -> Iterator[range]:
    for tag in _COLUMN_TAG.findall(xml):
        attributes = {key.decode(): value.decode() for key, value in _ATTRIBUTE.findall(tag)}
        if attributes.get("hidden") in TRUE_VALUES or attributes.get("width") == "0":
            yield range(int(attributes["min"]) - 1, int(attributes["max"]))


def _read_code_styles(xml: bytes) -> dict[bytes, CodeFormat]:
    """Return the cell styles that display codes, by their index as it is written in a cell."""
    if not xml:
        return {}
    styles = ElementTree.fromstring(xml)
    formats = {
        element.get("numFmtId"): parse_code_format(element.get("formatCode", ""))
        for element in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        b"%d" % index: code_format
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code_format := formats.get(style.get("numFmtId")))
    }
