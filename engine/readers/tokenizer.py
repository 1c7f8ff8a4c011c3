"""Splitting of delimited text into cells, with the quoting rules of `csv.reader`.

`tokenize_chunk` resolves the quoting. `split_rows` returns its cells as strings, and `locate_cells`
as offsets. A bitset is an int whose bit i describes byte i, so `bits << 1` selects the next bytes
(Langdale and Lemire 2019, "Parsing gigabytes of JSON per second", section 3.1).
"""

import re
from itertools import product

import numpy as np

from engine.core.arrays import BoolArray, IntArray
from engine.core.diagnostics import InputError, create_diagnostic
from engine.readers.cells import Row
from engine.readers.limits import MAX_COLUMNS, MAX_PADDING_RATIO

# Columns aligned with two or more spaces, where a single space is part of a name.
MULTI_SPACE_SEPARATOR = "  "
NEWLINE, QUOTE, SPACE = b'\n" '
# `normalize_chunk` removes these bytes and NUL, so they are available as escapes.
QUOTED_DELIMITER, QUOTED_NEWLINE = b"\x1a\r"

_COLUMN_GAP = re.compile(r"[ \t]{2,}|\t")


def normalize_chunk(chunk: bytes) -> bytes:
    """Return `chunk` with LF line endings, and without NUL padding or the DOS end-of-file byte."""
    chunk = chunk.replace(b"\0", b"").replace(b"\x1a", b"")
    return chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk


def tokenize_chunk(chunk: bytes, separator: str, row_offset: int = 0) -> bytes:
    """Return `chunk` escaped so that every delimiter and LF ends a cell.

    NUL replaces the quotation marks and leading spaces that are not part of a cell. `row_offset`
    is the number of preceding rows, for the InputError that reports an unmatched quotation mark.
    """
    chunk = normalize_chunk(chunk)
    if chunk and separator.startswith(" "):
        lines = chunk.decode(errors="replace").removesuffix("\n").split("\n")
        text = "\n".join([*map(str.strip, lines), ""])
        text = text.replace("\t", " ") if separator == " " else _COLUMN_GAP.sub("\t", text)
        chunk = text.encode()
    if QUOTE not in chunk and SPACE not in chunk:
        return chunk
    delimiter = _get_delimiter(separator).encode(errors="surrogatepass")
    if len(delimiter) == 1:
        if QUOTE in chunk and delimiter != b" ":
            chunk = _quote_ditto_marks(chunk, delimiter)
        return _escape_syntax(chunk, delimiter[0], separator.startswith(" "), row_offset)
    chunk = chunk.decode(errors="replace").encode().replace(delimiter, b"\xff")  # not in UTF-8
    return _escape_syntax(chunk, 0xFF, False, row_offset).replace(b"\xff", delimiter)


def _quote_ditto_marks(chunk: bytes, delimiter: bytes) -> bytes:
    """Quote each cell that is one quotation mark, if its row then has the width of the others."""
    contexts = (b'%b"%b' % pair for pair in product((delimiter, b"\n"), repeat=2))
    if not any(context in chunk for context in contexts):
        return chunk
    boundary = b"[^\\n%b]" % re.escape(delimiter)
    quoted_chunk = re.sub(b'(?<!%b)"(?!%b)' % (boundary, boundary), b'""""', chunk)
    try:
        rows = _escape_syntax(quoted_chunk, delimiter[0], False, 0).split(b"\n")
    except InputError:
        return chunk
    if len(rows) != len(lines := chunk.split(b"\n")):
        return chunk
    widths: tuple[list[int], list[int]] = [], []  # without ditto marks, and with them
    for row, line in zip(rows, lines, strict=True):
        widths[len(row) > len(line)].append(row.count(delimiter))
    width = max(widths[0], default=0)
    return quoted_chunk if width and set(widths[1]) == {width} else chunk


def _escape_syntax(chunk: bytes, delimiter: int, should_join_lines: bool, row_offset: int) -> bytes:
    """Escape `chunk`. If `should_join_lines`, the line breaks in quoted cells are dropped."""
    data, all_bytes = np.frombuffer(chunk, np.uint8), (1 << len(chunk)) - 1
    newlines, quotes, spaces, delimiters = (
        int.from_bytes(np.packbits(data == byte, bitorder="little").tobytes(), "little")
        for byte in (NEWLINE, QUOTE, SPACE, delimiter)
    )
    cell_starts = (newlines | delimiters) << 1 | 1
    leading_spaces = _accumulate_xor(spaces & cell_starts, spaces & ~cell_starts)
    if not quotes and not leading_spaces:
        return chunk

    # A run of quotation marks of odd length toggles quoting if it starts a cell, and otherwise
    # ends quoting. A run of even length does not change the state.
    repeated_quotes, run_ends = quotes & quotes << 1, quotes & ~(quotes >> 1)
    odd_quotes = _accumulate_xor(quotes, repeated_quotes)
    leading_quotes = _accumulate_xor(quotes & (cell_starts | leading_spaces << 1), repeated_quotes)
    toggles = odd_quotes & run_ends & leading_quotes
    resets = odd_quotes & run_ends & ~leading_quotes
    quoted_bytes = _accumulate_xor(toggles, all_bytes & ~resets) if toggles else 0
    escaped_quotes = repeated_quotes & (odd_quotes ^ quoted_bytes << 1)
    syntax_quotes = quotes & (leading_quotes | quoted_bytes << 1)

    # A multiline cell may result from an unmatched quotation mark, so it requires strict quoting.
    if newlines & quoted_bytes & all_bytes >> 1:
        cell_ends = (newlines | delimiters | 1 << len(chunk)) >> 1
        errors = syntax_quotes & run_ends & ~quoted_bytes & ~cell_ends
        if errors or quoted_bytes.bit_length() == len(chunk):
            bytes_before_error = (errors & -errors) - 1
            row_count = (newlines & ~quoted_bytes & bytes_before_error).bit_count()
            raise InputError(create_diagnostic("open-quote", row=row_offset + row_count + 1))

    data = data.copy()
    for bits, escape in (
        (syntax_quotes & ~escaped_quotes | leading_spaces & ~quoted_bytes, 0),
        (delimiters & quoted_bytes, QUOTED_DELIMITER),
        (newlines & quoted_bytes, 0 if should_join_lines else QUOTED_NEWLINE),
    ):
        if bits:
            np.putmask(data, _unpack_bits(bits, len(data)), escape)
    return data.tobytes()


def _accumulate_xor(bits: int, carry_mask: int) -> int:
    """Return the bitset x with x[i] = bits[i] ^ (carry_mask[i] & x[i − 1]), in log₂ n steps."""
    shift = 1
    while carry_mask:
        bits ^= carry_mask & bits << shift
        carry_mask &= carry_mask << shift
        shift *= 2
    return bits


def _unpack_bits(bits: int, length: int) -> BoolArray:
    packed_bits = np.frombuffer(bits.to_bytes(length // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed_bits, count=length, bitorder="little").view(bool)


def _get_delimiter(separator: str) -> str:
    return "\t" if separator == MULTI_SPACE_SEPARATOR else separator


def _split_cells(text: str, boundary: str, delimiter: str) -> list[str]:
    """Split the tokenized `text` at `boundary`, and restore its quoted delimiters and newlines."""
    text = text.replace("\0", "")
    if "\x1a" not in text and "\r" not in text:
        return text.split(boundary)
    return text.replace(boundary, "\0").replace("\x1a", delimiter).replace("\r", "\n").split("\0")


def split_rows(chunk: bytes, separator: str, row_offset: int = 0) -> list[Row]:
    """Return the rows of `chunk`. `row_offset` is the number of preceding rows."""
    lines = tokenize_chunk(chunk, separator, row_offset).decode(errors="replace").split("\n")
    if not lines[-1]:
        lines.pop()
    delimiter = _get_delimiter(separator)
    return [_split_cells(line, delimiter, delimiter) if line else [] for line in lines]


def locate_cells(text: bytes, delimiter: str) -> tuple[IntArray, IntArray] | None:
    """Return the start and end offset of each cell of the tokenized `text`, as rows × columns.

    Absent cells are empty. Return None if a row exceeds MAX_COLUMNS or is far wider than the rest.
    """
    data = np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8)
    ends = np.flatnonzero((data == ord(delimiter)) | (data == NEWLINE))
    last_cell_indices = np.flatnonzero(data[ends] == NEWLINE)
    widths = np.diff(last_cell_indices, prepend=-1)
    width = int(widths.max())
    if width > MAX_COLUMNS or width * len(widths) > MAX_PADDING_RATIO * len(ends):
        return None
    starts = np.append(0, ends[:-1] + 1)
    if widths.min() == width:
        return starts.reshape(-1, width), ends.reshape(-1, width)
    cell_indices = (last_cell_indices - widths + 1)[:, None] + np.arange(width)
    clipped_indices = np.minimum(cell_indices, last_cell_indices[:, None])
    starts, ends = starts[clipped_indices], ends[clipped_indices]
    return np.where(cell_indices == clipped_indices, starts, ends), ends


def slice_cells(text: bytes, starts: IntArray, ends: IntArray, delimiter: str) -> list[str]:
    """Return the cells `text[start:end]` of the tokenized `text`. `starts` must not be empty."""
    offsets = zip(starts.tolist(), ends.tolist(), strict=True)
    lines = b"\n".join([text[start:end] for start, end in offsets]).decode(errors="replace")
    cells = _split_cells(lines, "\n", delimiter)
    unique_cells: dict[str, str] = {}  # equal cells share one string, to save memory
    return [unique_cells.setdefault(cell, cell) for cell in cells]
