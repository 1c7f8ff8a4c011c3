"""A minimal .xlsb writer, since no library writes that format. Record types are from [MS-XLSB]."""

import io
import struct
import zipfile

RELATIONSHIP_TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
CONTENT_TYPES = (
    '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default '
    'Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/>'
    "</Types>"
)


def encode_record(record_type, payload=b""):
    def encode_varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128, value >> 7])

    return encode_varint(record_type) + encode_varint(len(payload)) + payload


def encode_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def encode_section(begin_type, records, payload=b""):
    return encode_record(begin_type, payload) + b"".join(records) + encode_record(begin_type + 1)


def encode_relationships(**targets):
    elements = "".join(
        f'<Relationship Id="{name}" Type="{RELATIONSHIP_TYPES}/{name}" Target="{target}"/>'
        for name, target in targets.items()
    )
    namespace = "http://schemas.openxmlformats.org/package/2006/relationships"
    return f'<Relationships xmlns="{namespace}">{elements}</Relationships>'


def create_xlsb(rows, hidden_row, hidden_column, code_column, merged_range):
    """Numbers in `code_column` have the format 00000. `merged_range` is rows, then columns."""
    cells = []
    for row_index, row in enumerate(rows):
        flags = 0x10 * (row_index == hidden_row)
        cells.append(encode_record(0, struct.pack("<IIHBBBI", row_index, 0, 300, 0, flags, 0, 0)))
        for column_index, value in enumerate(row):
            cell_header = struct.pack("<II", column_index, column_index == code_column)
            if isinstance(value, str):
                cells.append(encode_record(6, cell_header + encode_string(value)))
            elif value is not None:
                cells.append(encode_record(5, cell_header + struct.pack("<d", value)))
    column_info = struct.pack("<IIIIH", hidden_column, hidden_column, 2304, 0, 1)
    merge_record = encode_record(176, struct.pack("<4I", *merged_range))
    sheet = [
        encode_record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)),
        encode_section(390, [encode_record(60, column_info)]),
        encode_section(145, cells),
        encode_section(177, [merge_record], struct.pack("<I", 1)),
    ]
    general_style, code_style = (
        encode_record(47, struct.pack("<HH12x", 0, format_id)) for format_id in (0, 164)
    )
    number_format = encode_record(44, struct.pack("<H", 164) + encode_string("00000"))
    styles = [
        encode_section(615, [number_format], struct.pack("<I", 1)),
        encode_section(626, [general_style], struct.pack("<I", 1)),
        encode_section(617, [general_style, code_style], struct.pack("<I", 2)),
    ]
    sheet_entry = struct.pack("<II", 0, 1) + encode_string("worksheet") + encode_string("Soils")
    sheets = [encode_section(143, [encode_record(156, sheet_entry)]), encode_record(157, bytes(26))]
    members = {
        "[Content_Types].xml": CONTENT_TYPES,
        "_rels/.rels": encode_relationships(officeDocument="xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": encode_relationships(
            worksheet="worksheets/sheet1.bin", styles="styles.bin"
        ),
        "xl/workbook.bin": encode_section(131, sheets),
        "xl/styles.bin": encode_section(278, styles),
        "xl/worksheets/sheet1.bin": encode_section(129, sheet),
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
