"""The layout of .xlsb sheets. Record types and offsets are those of [MS-XLSB], §2.3 and §2.4."""

from collections.abc import Callable, Iterator
from struct import unpack_from
from zipfile import ZipFile

from engine.readers.layout.code_formats import CodeFormat, parse_code_format
from engine.readers.layout.relationships import read_member, read_relationships
from engine.readers.layout.sheet import SheetLayout

ROW_HEADER_RECORD = 0
NUMBER_FORMAT_RECORD = 44
STYLE_RECORD = 47
COLUMN_INFO_RECORD = 60
SHEET_RECORD = 156
BEGIN_CELL_STYLES_RECORD = 617
VALUE_CELL_RECORDS = range(2, 12)
HIDDEN_ROW_BIT, HIDDEN_COLUMN_BIT, STYLE_INDEX_MASK = 0x10, 0x01, 0xFFFFFF


class XlsbScanner:
    def __init__(self, archive: ZipFile, workbook_member: str) -> None:
        self._archive, self._members = archive, {}
        targets = read_relationships(archive, workbook_member)
        workbook = read_member(archive, workbook_member)
        for record_type, offset in _iterate_records(workbook):
            if record_type == SHEET_RECORD:
                relationship, offset = _read_string(workbook, offset + 8)
                self._members[_read_string(workbook, offset)[0]] = targets.get(relationship, "")
        self._styles = _read_styles(read_member(archive, targets.get("styles", "")))

    def scan_sheet(self, name: str, check_cancelled: Callable[[], None]) -> SheetLayout:
        layout, row = SheetLayout(), 0
        data = read_member(self._archive, self._members.get(name, ""))
        for record_type, offset in _iterate_records(data):
            if record_type in VALUE_CELL_RECORDS:
                column, style = unpack_from("<II", data, offset)
                layout.row_widths[row] = column + 1
                if code_format := self._styles.get(style & STYLE_INDEX_MASK):
                    layout.code_formats[row].append((column, code_format))
            elif record_type == ROW_HEADER_RECORD:
                check_cancelled()
                row, flags = unpack_from("<I7xB", data, offset)
                if flags & HIDDEN_ROW_BIT:
                    layout.hidden_rows.append(range(row, row + 1))
            elif record_type == COLUMN_INFO_RECORD:
                first_column, last_column, flags = unpack_from("<II8xB", data, offset)
                if flags & HIDDEN_COLUMN_BIT:
                    layout.hidden_columns.append(range(first_column, last_column + 1))
        return layout


def _iterate_records(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield each record's type and the offset of its payload."""
    offset = 0
    while offset < len(data):
        record_type, offset = _read_varint(data, offset)
        size, offset = _read_varint(data, offset)
        yield record_type, offset
        offset += size


def _read_varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the value, of up to four bytes, and the offset after it."""
    value = 0
    for shift in (0, 7, 14, 21):
        byte, offset = data[offset], offset + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, offset


def _read_string(data: bytes, offset: int) -> tuple[str, int]:
    """Return the text and the offset after it. A length of −1 is a null string."""
    end = offset + 4 + 2 * max(unpack_from("<i", data, offset)[0], 0)
    return data[offset + 4 : end].decode("utf-16-le", "replace"), end


def _read_styles(data: bytes) -> dict[int, CodeFormat | None]:
    formats, styles = {}, dict[int, CodeFormat | None]()
    for record_type, offset in _iterate_records(data):
        if record_type == NUMBER_FORMAT_RECORD:
            format_id = unpack_from("<H", data, offset)[0]
            formats[format_id] = parse_code_format(_read_string(data, offset + 2)[0])
        elif record_type == BEGIN_CELL_STYLES_RECORD:
            styles.clear()  # the earlier ones are named styles, which cells do not index
        elif record_type == STYLE_RECORD:
            styles[len(styles)] = formats.get(unpack_from("<2xH", data, offset)[0])
    return styles
