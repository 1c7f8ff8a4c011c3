"""Formatting of float columns as CSV text, in the shortest form that round-trips."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray

# Below this magnitude, orjson writes an exponent.
MIN_POSITIONAL = 1e-5
# From this magnitude, an integer keeps its ".0" or its exponent.
MAX_INTEGER = 1e15
# A value with at most this many decimals, such as a rounded probability, has no exponent.
MAX_DECIMALS = 8


def format_number_lines(columns: Sequence[FloatArray]) -> list[str]:
    """Return one line of comma-separated values per row. NaN is empty, and 1.0 is "1"."""
    import orjson

    values = np.stack(columns, axis=1, dtype=float).ravel()
    if not values.size:
        return []
    values[values == 0] = 0.0  # removes the sign of -0.0
    magnitudes = np.abs(values)

    # 1.2e-7 is serialized as 1.00000012, and its first digit is then overwritten.
    small_indices = np.flatnonzero((magnitudes < MIN_POSITIONAL) & (magnitudes > 0))
    is_rounded = values[small_indices].round(MAX_DECIMALS) == values[small_indices]
    shifted_indices = small_indices[is_rounded]
    shifted_values = np.copysign(1 + magnitudes[shifted_indices], values[shifted_indices])
    values[shifted_indices] = shifted_values.round(MAX_DECIMALS)

    # The other values outside orjson's range are serialized as null, and formatted individually.
    large_indices = np.flatnonzero(magnitudes >= MAX_INTEGER)
    extreme_indices = np.union1d(small_indices[~is_rounded], large_indices)
    extreme_fields = tuple(map(_format_extreme_value, values[extreme_indices].tolist()))
    values[extreme_indices] = np.nan

    is_integer, is_missing = values == np.rint(values), np.isnan(values)
    if extreme_indices.size or not (is_integer | is_missing).all():
        array, deletions = values, [(is_integer, ".0"), (is_missing, "null")]
    else:  # counts are serialized faster as integers
        array, deletions = np.where(is_missing, 0, values).astype(np.int64), [(is_missing, "0")]

    buffer = bytearray(orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY))
    chars = np.frombuffer(buffer, np.uint8)
    chars[0] = chars[-1] = ord(",")  # the brackets; field i now lies between commas i and i + 1
    comma_offsets = np.flatnonzero(chars == ord(","))
    chars[comma_offsets[shifted_indices] + 1 + (values[shifted_indices] < 0)] = ord("0")
    for is_affected, suffix in deletions:
        end_offsets = comma_offsets[1:].compress(is_affected)
        for offset in range(1, len(suffix) + 1):
            chars[end_offsets - offset] = 0  # deleted below
    chars[comma_offsets[extreme_indices] + 1], chars[comma_offsets[extreme_indices] + 2] = b"%s"
    chars[comma_offsets[:: len(columns)]] = ord("\n")
    text = buffer.translate(None, b"\0").decode()
    return (text % extreme_fields if extreme_fields else text).split("\n")[1:-1]


def _format_extreme_value(value: float) -> str:
    return np.format_float_positional(value) if 1e-6 <= abs(value) < 1 else repr(value)
