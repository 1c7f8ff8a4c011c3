"""Delimited text as a Grid."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from engine.core.blocks import WORKER_COUNT
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.table import ReadOptions
from engine.readers import limits
from engine.readers.cell_references import format_reference
from engine.readers.cells import Row, stringify_cell
from engine.readers.encodings import SCAN_CHUNK_BYTES, detect_encoding, get_codec_name
from engine.readers.grid import CellBlock, ColumnStyle, Grid, parse_block
from engine.readers.splitting import detect_separator, parse_chunk_with_pandas, parse_separator
from engine.readers.tokenizer import split_rows

# Reading a file up to this size takes less time than importing pandas.
SMALL_FILE_BYTES = 2**20
# Enough rows of a larger file to detect its header and number formats.
HEAD_ROW_COUNT = 200
# Fewer rows are enough if they have this many cells, since the head is parsed by the slow path.
MIN_HEAD_ROW_COUNT, HEAD_CELL_COUNT = 40, 50_000
# The first chunk is small because it is used for format detection and parsed by the slow path. No
# step in parsing the largest chunk holds the GIL for 50 ms.
FIRST_CHUNK_BYTES, MAX_CHUNK_BYTES = 2**15, 2**22
# No row with at most MAX_COLUMNS cells is longer than this.
MAX_ROW_BYTES = 2**24
# A chunk is extended by up to this many bytes to the end of a multiline quoted cell.
MAX_QUOTED_BYTES = 2**22
# The initial capacity is this multiple of the row count estimated from the head.
CAPACITY_FACTOR = 1.25

_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


@contextmanager
def open_text_grid(
    stream: BinaryIO, file_size: int, options: ReadOptions, progress: ProgressCallback
) -> Iterator[Grid]:
    encoding = get_codec_name(options.encoding or detect_encoding(stream))
    stream.seek(0)
    with io.TextIOWrapper(stream, encoding, errors="replace") as text_stream:
        chunks = _iter_chunks(stream, text_stream)
        first_chunk = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
        _check_is_table(first_chunk)
        separator = parse_separator(options.separator or detect_separator(first_chunk))
        head = split_rows(first_chunk, separator, 0)
        while file_size <= SMALL_FILE_BYTES or not _is_head_complete(head, options.header_row or 0):
            _check_row_widths(head, 0, len(head), _get_mean_width(head))
            limits.check_shape(len(head), max(map(len, head), default=0))
            if not (chunk := next(chunks, b"")):
                break
            head += split_rows(chunk, separator, len(head))
        expected_row_count = int(len(head) * file_size / max(1, stream.tell()))
        mean_width = _get_mean_width(head)
        _check_row_widths(head, 0, expected_row_count, mean_width)
        _check_cell_count(stream, file_size, sorted(map(len, head)) or [0])

        def iter_remaining_blocks(styles: Sequence[ColumnStyle]) -> Iterator[CellBlock]:
            rows_read = len(head)
            for chunk, block in _prefetch_blocks(chunks, separator, styles):
                if not block or len(block) > limits.MAX_PADDING_RATIO * mean_width:
                    rows = split_rows(chunk, separator, rows_read)
                    _check_row_widths(
                        rows, rows_read, max(expected_row_count, rows_read + len(rows)), mean_width
                    )
                    block = parse_block(rows, styles)
                rows_read += len(block[0])
                progress(stream.tell() / file_size)
                yield block

        yield Grid(
            head,
            iter_remaining_blocks,
            int(expected_row_count * CAPACITY_FACTOR),
            encoding=encoding,
            separator=separator,
        )


def _is_head_complete(head: list[Row], header_row: int) -> bool:
    widths = sorted(map(len, head[header_row:]), reverse=True)
    if len(widths) < MIN_HEAD_ROW_COUNT:
        return False
    # Short lines, such as titles, do not count toward MIN_HEAD_ROW_COUNT.
    is_wide_enough = len(widths) * widths[MIN_HEAD_ROW_COUNT - 1] >= HEAD_CELL_COUNT
    return is_wide_enough or len(widths) >= HEAD_ROW_COUNT


def _get_mean_width(rows: Sequence[Row]) -> float:
    return sum(map(len, rows)) / max(sum(map(bool, rows)), 1)


def _check_row_widths(rows: list[Row], first_row: int, row_count: int, mean_width: float) -> None:
    """Raise InputError if padding `row_count` rows to the widest would give mostly empty cells.

    `rows` starts at index `first_row`. The trailing empty cells of such a row are removed in place.
    """

    def is_too_wide(width: int) -> bool:
        return limits.is_mostly_padding(row_count, width, row_count * mean_width)

    if not is_too_wide(max(map(len, rows), default=0)):
        return
    for index, row in enumerate(rows):
        if is_too_wide(len(row)):
            width = max(
                (
                    column_index + 1
                    for column_index, cell_reference in enumerate(row)
                    if stringify_cell(cell_reference)
                ),
                default=0,
            )
            rows[index] = row[: max(width, round(mean_width))]
            if is_too_wide(width):
                cell_reference = format_reference(first_row + index, width - 1)
                raise InputError(
                    create_diagnostic(
                        "wide-row", row=first_row + index + 1, width=width, cell=cell_reference
                    )
                )


def _iter_chunks(stream: BinaryIO, text_stream: io.TextIOWrapper) -> Iterator[bytes]:
    """Yield UTF-8 chunks of increasing size, each ending at a row boundary."""
    # Most files are already UTF-8, and decoding them would add 20% to the reading time.
    is_utf8 = text_stream.encoding == "utf-8" and b"\n" in stream.read(FIRST_CHUNK_BYTES)
    source, chunk_size = stream if is_utf8 else text_stream, FIRST_CHUNK_BYTES
    source.seek(0)
    try:
        while chunk := _encode_utf8(
            source.read(_extend_to_line_end(stream, chunk_size) if is_utf8 else chunk_size)
        ):
            lines = (
                [chunk]
                if chunk.endswith(b"\n")
                else [chunk, _encode_utf8(source.readline(MAX_ROW_BYTES))]
            )
            quote_count = sum(line.count(b'"') for line in lines if b'"' in line)
            remaining_bytes = MAX_QUOTED_BYTES
            while (
                quote_count % 2
                and remaining_bytes > 0
                and (line := _encode_utf8(source.readline(MAX_ROW_BYTES)))
            ):
                lines.append(line)
                quote_count += line.count(b'"')
                remaining_bytes -= len(line)
            if max(map(len, lines[1:]), default=0) >= MAX_ROW_BYTES:
                raise limits.create_column_limit_error()
            yield b"".join(lines)
            chunk_size = min(4 * chunk_size, MAX_CHUNK_BYTES)
    except UnicodeError:
        diagnostic = create_diagnostic("wrong-encoding", name=text_stream.encoding)
        raise InputError(diagnostic.with_remedy("detect-encoding", encoding=None)) from None


def _extend_to_line_end(stream: BinaryIO, byte_count: int) -> int:
    """Return `byte_count` extended to the end of its line, which avoids a later concatenation."""
    start = stream.tell()
    stream.seek(start + byte_count)
    byte_count += len(stream.readline(FIRST_CHUNK_BYTES))
    stream.seek(start)
    return byte_count


def _encode_utf8(data: str | bytes) -> bytes:
    return data if isinstance(data, bytes) else data.encode(errors="replace")


def _prefetch_blocks(
    chunks: Iterator[bytes], separator: str, styles: Sequence[ColumnStyle]
) -> Iterator[tuple[bytes, CellBlock | None]]:
    with ThreadPoolExecutor(WORKER_COUNT, "partwise-read") as pool:
        yield from pool.map(
            lambda chunk: (chunk, parse_chunk_with_pandas(chunk, separator, styles)),
            chunks,
            buffersize=2 * WORKER_COUNT,
        )


def _check_is_table(chunk: bytes) -> None:
    if len(_CONTROL_CHARACTER.findall(chunk)) > 1 + len(chunk) / 50:  # tolerates an isolated one
        raise InputError(create_diagnostic("not-a-table"))
    if chunk.lstrip()[:9].lower().startswith((b"<!doctype", b"<html", b"<?xml", b"<table")):
        diagnostic = create_diagnostic("web-page")
        raise InputError(diagnostic)


def _check_cell_count(stream: BinaryIO, file_size: int, widths: list[int]) -> None:
    """Raise InputError if the file has too many cells. `widths` must be sorted.

    Lines are counted only if `file_size` is large enough to exceed MAX_CELLS.
    """
    limits.check_shape(len(widths), widths[-1])
    saved_offset, median_width = stream.tell(), widths[len(widths) // 2]
    if file_size > len("0,") * limits.MAX_CELLS:
        stream.seek(0)
        chunks = iter(partial(stream.read, SCAN_CHUNK_BYTES), b"")
        limits.check_shape(
            sum(chunk.count(b"\n") or chunk.count(b"\r") for chunk in chunks) - 1, median_width
        )
        stream.seek(saved_offset)
