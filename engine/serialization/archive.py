"""The zip container: one JSON document, and one member of concatenated arrays for each dtype."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from engine.core.atomic_files import write_atomically
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.record_types import CONTENTS_MEMBER_NAME
from engine.core.validators import COUNT_VALIDATOR, FormatError, require_condition

Pool = NDArray[Any]

FORMAT_NAME, FORMAT_VERSION = "partwise", 5
TEXT_POOL = "text"
NUMERIC_DTYPES = {
    "float64": "<f8",
    "float32": "<f4",
    "int64": "<i8",
    "int32": "<i4",
    "uint8": "u1",
    "bool": "?",
}
# A larger member is stored uncompressed: deflating a million rows would take five seconds.
MAX_DEFLATED_BYTES = 2**23
# Larger members therefore never exceed the file size. This ratio allows for manual recompression.
MAX_COMPRESSION_RATIO = 10
# Members are processed in chunks, between which progress is reported and other threads can run.
CHUNK_BYTES, CHUNK_STRING_COUNT = 2**22, 1000
# What zipfile and json raise on malformed input.
PARSE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def write_archive(
    path: Path,
    document: dict[str, Any],
    pools: Mapping[str, Sequence[Pool]],
    progress: ProgressCallback,
) -> None:
    document = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **document}
    members = {CONTENTS_MEMBER_NAME: [_encode_json_line(document)]}
    for pool_name in sorted(pools):
        chunks = members[_get_member_name(pool_name)] = []
        for chunk in _iter_chunks(pool_name, pools[pool_name]):
            chunks.append(chunk)
            progress(0)
    sizes = {name: sum(map(len, chunks)) for name, chunks in members.items()}
    bytes_written = 0
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, chunks in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, so that the output is byte-reproducible
            entry.create_system, entry.file_size = 3, sizes[name]
            if sizes[name] <= MAX_DEFLATED_BYTES:
                entry.compress_type = zipfile.ZIP_DEFLATED
                entry.compress_level = zlib.Z_BEST_SPEED
            with archive.open(entry, "w") as member:
                for chunk in chunks:
                    bytes_written += member.write(chunk)
                    progress(bytes_written / sum(sizes.values()))


def read_archive(path: Path, progress: ProgressCallback) -> tuple[dict[str, Any], dict[str, Pool]]:
    """Return the JSON document, of any version up to FORMAT_VERSION, and the array of each pool."""
    try:
        with path.open("rb") as file:
            is_zip = file.read(2) == b"PK"
    except OSError as error:
        raise InputError(_create_open_error_diagnostic(path, error)) from error
    if not is_zip:
        raise InputError(_create_wrong_format_diagnostic(path))
    with _convert_parse_errors():
        archive = zipfile.ZipFile(path)
    with archive:
        document = _read_document(archive, path)
        entries = {
            pool_name: _get_checked_entry(archive, member_name, path)
            for pool_name in (*NUMERIC_DTYPES, TEXT_POOL)
            if (member_name := _get_member_name(pool_name)) in archive.namelist()
        }
        bytes_read, total_bytes = 0, sum(entry.file_size for entry in entries.values())

        def add_progress(byte_count: int) -> None:
            nonlocal bytes_read
            bytes_read += byte_count
            progress(bytes_read / max(total_bytes, 1))

        pools = {}
        for name, entry in entries.items():
            with _convert_parse_errors():
                member = archive.open(entry)
            with member:
                if name == TEXT_POOL:
                    pools[name] = _read_texts(member, add_progress)
                else:
                    pools[name] = _read_numbers(member, entry.file_size, name, add_progress)
    return document, pools


@contextmanager
def convert_format_errors(path: Path) -> Iterator[None]:
    """Convert a FormatError to an InputError. Any other exception is an internal error."""
    try:
        yield
    except FormatError as error:
        raise InputError(create_diagnostic("damaged-analysis", file=path.name)) from error


@contextmanager
def _convert_parse_errors() -> Iterator[None]:
    """Convert PARSE_ERRORS to FormatError. Wrap only zipfile and json calls, or bugs are hidden."""
    try:
        yield
    except PARSE_ERRORS as error:
        raise FormatError(str(error)) from error


def _get_member_name(pool_name: str) -> str:
    return "text.jsonl" if pool_name == TEXT_POOL else f"{pool_name}.bin"


def _encode_json_line(value: Any) -> memoryview:
    return memoryview(f"{json.dumps(value, separators=(',', ':'), allow_nan=False)}\n".encode())


def _iter_chunks(pool_name: str, arrays: Sequence[Pool]) -> Iterator[memoryview]:
    # The steps of a fit are thousands of small arrays, and each chunk costs a call to zlib.
    if pool_name != TEXT_POOL and sum(array.nbytes for array in arrays) <= CHUNK_BYTES:
        arrays = [np.concatenate(arrays)]
    for array in arrays:
        if pool_name == TEXT_POOL:
            for offset in range(0, len(array), CHUNK_STRING_COUNT):
                yield _encode_json_line(array[offset : offset + CHUNK_STRING_COUNT].tolist())
        else:
            buffer = array.astype(NUMERIC_DTYPES[pool_name], copy=False).view(np.uint8).data
            for offset in range(0, len(buffer), CHUNK_BYTES):
                yield buffer[offset : offset + CHUNK_BYTES]


def _read_texts(member: IO[bytes], add_progress: Callable[[int], None]) -> Pool:
    chunks: list[Pool] = []  # converting all texts at once would hold the GIL for 0.1 s
    while True:
        with _convert_parse_errors():
            line = member.readline()
            cells = json.loads(line or "[]")
        is_text_list = isinstance(cells, list) and set(map(type, cells)) <= {str}
        require_condition(is_text_list, "a list of strings")
        chunks.append(np.fromiter(cells, object, len(cells)))
        if not line:
            return np.concatenate(chunks)
        add_progress(len(line))


def _read_numbers(
    member: IO[bytes], byte_count: int, pool_name: str, add_progress: Callable[[int], None]
) -> Pool:
    buffer, dtype = np.empty(byte_count, np.uint8), np.dtype(NUMERIC_DTYPES[pool_name])
    require_condition(
        byte_count % dtype.itemsize == 0, f"a byte count divisible by the item size of {pool_name}"
    )
    for chunk in np.split(buffer, range(CHUNK_BYTES, byte_count, CHUNK_BYTES)):
        with _convert_parse_errors():
            data = member.read(len(chunk))
        require_condition(len(data) == len(chunk), "a member of its declared size")
        chunk.data[:] = data
        add_progress(len(chunk))
    return buffer.view(dtype)


def _read_document(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if CONTENTS_MEMBER_NAME not in archive.namelist():
        raise InputError(_create_wrong_format_diagnostic(path))
    entry = _get_checked_entry(archive, CONTENTS_MEMBER_NAME, path)
    with _convert_parse_errors(), archive.open(entry) as member:
        document = json.loads(member.read(entry.file_size))
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise InputError(_create_wrong_format_diagnostic(path))
    version, records = document.get("version", 0), document.get("records", "")
    require_condition(COUNT_VALIDATOR(version, {}) and version >= 1, "a format version")
    if version > FORMAT_VERSION:
        raise InputError(create_diagnostic("newer-analysis", file=path.name))
    require_condition(isinstance(records, list), "a list of records")
    for record in records:
        has_type = isinstance(record, dict) and isinstance(record.get("type"), str)
        require_condition(has_type, "typed records")
    return document


def _get_checked_entry(archive: zipfile.ZipFile, name: str, path: Path) -> zipfile.ZipInfo:
    """Return the entry `name` after checking its compression method and uncompressed size.

    `zipfile` never returns more bytes than the declared size.
    """
    entry = archive.getinfo(name)
    max_size = max(MAX_DEFLATED_BYTES, MAX_COMPRESSION_RATIO * path.stat().st_size)
    is_supported = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    require_condition(is_supported, "deflated or stored data")
    require_condition(entry.file_size <= max_size, f"at most {max_size} bytes in {name}")
    return entry


def _create_wrong_format_diagnostic(path: Path) -> Diagnostic:
    return create_diagnostic("not-an-analysis", file=path.name)


def _create_open_error_diagnostic(path: Path, error: OSError) -> Diagnostic:
    cause = error.strerror or type(error).__name__
    return create_diagnostic("cannot-open", file=path.name, cause=cause)
