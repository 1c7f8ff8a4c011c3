"""The source format of each number, encoded in one byte per cell.

A string for each `12.50` of a large table would take eight times the memory of its values.
Saved analyses contain these codes: see docs/file-format.md.
"""

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, FloatArray, IntArray, TextArray

type FormatCodes = NDArray[np.uint8]

# Any other code is FIXED_FORMAT + the number of decimals, plus NOTATION_STEP for "e" or twice that
# for "E", plus DECIMAL_COMMA_OFFSET for a decimal comma.
SHORTEST_FORMAT, FIXED_FORMAT, NOTATION_STEP, DECIMAL_COMMA_OFFSET = 0, 1, 32, 96
NA_FORMAT = 254  # the text "NA", which R writes for a missing value
VERBATIM_FORMAT = 255  # no code reproduces the cell, so its text has to be stored
MAX_DECIMALS = 30

# A float64 reproduces every decimal number of this many significant digits.
EXACT_DIGITS = 15
# Below this magnitude, the shortest form has an exponent.
MIN_POSITIONAL_MAGNITUDE = 1e-4
# Up to this mantissa, a number differs from its float64 value in at most this many last digits.
MAX_COMPARABLE_MANTISSA, COMPARED_DIGITS = 1e19, 4
_POWERS = np.array([float(10**power) for power in range(23)])  # those that a float64 holds exactly


def format_number(value: float, code: int = SHORTEST_FORMAT) -> str:
    """Return the text of `value` in the format `code`, or "" for a missing value."""
    if code == NA_FORMAT:
        return "NA"
    if value != value:
        return ""
    if code == SHORTEST_FORMAT:
        return f"{value:.{EXACT_DIGITS}g}"
    has_comma, code = divmod(code - FIXED_FORMAT, DECIMAL_COMMA_OFFSET)
    notation, decimal_count = divmod(code, NOTATION_STEP)
    text = f"{value:.{decimal_count}{'feE'[notation % 3]}}"
    return text.replace(".", ",") if has_comma else text


def format_cell(
    row: int, values: FloatArray, text: TextArray | None, formats: FormatCodes | None
) -> str:
    """Return the source text of the cell in `row`: its stored text, or else its formatted value."""
    if text is not None and text[row]:
        return str(text[row])
    code = SHORTEST_FORMAT if formats is None else int(formats[row])
    return format_number(float(values[row]), code)


def infer_formats(
    text: bytes, starts: IntArray, ends: IntArray, values: FloatArray, decimal_mark: str
) -> FormatCodes:
    """Return the format code of each cell `text[start:end]`.

    All arrays are rows × columns, with offsets ascending in row-major order. Each cell is empty,
    or has a NaN value, or is the float literal of its value.
    """
    data, magnitudes = np.frombuffer(text, np.uint8), np.abs(values)

    def get_bytes(offsets: IntArray) -> NDArray[np.uint8]:
        return data.take(offsets, mode="clip")

    first_digit_offsets = starts + np.signbit(values)
    leading_digits = get_bytes(first_digit_offsets) - np.uint8(ord("0"))
    mark_offsets = first_digit_offsets + 1
    for power in range(1, EXACT_DIGITS):
        if not (has_more_digits := magnitudes >= 10.0**power).any():
            break
        mark_offsets += has_more_digits
    is_valid, decimal_counts = leading_digits <= 9, ends - mark_offsets - 1
    notations = np.zeros(values.shape, np.uint8)

    if b"e" in text or b"E" in text:
        indices, exponent_offsets = _find_exponents(data, starts, ends)
        mark_offsets[indices] = first_digit_offsets[indices] + 1
        decimal_counts[indices] = exponent_offsets - mark_offsets[indices] - 1
        notations[indices] = 1 + (get_bytes(exponent_offsets) == ord("E"))
        is_zero = magnitudes[indices] == 0
        signs = np.where(~is_zero & (magnitudes[indices] < 1), ord("-"), ord("+"))
        has_two_digits = ends[indices] - exponent_offsets == len("e+00")
        is_valid[indices] &= has_two_digits & (get_bytes(exponent_offsets + 1) == signs)
        digit_bits = get_bytes(exponent_offsets + 2) | get_bytes(exponent_offsets + 3)
        has_zero_exponent = digit_bits == ord("0")
        is_valid[indices] &= np.where(is_zero, has_zero_exponent, leading_digits[indices] > 0)

    is_integer = decimal_counts == -1
    has_mark = get_bytes(mark_offsets) == ord(decimal_mark)
    is_valid &= is_integer | (has_mark & (decimal_counts > 0) & (decimal_counts <= MAX_DECIMALS))
    is_valid &= np.isfinite(values)
    codes = (decimal_counts + is_integer).astype(np.uint8) + notations * np.uint8(NOTATION_STEP)
    codes += FIXED_FORMAT + DECIMAL_COMMA_OFFSET * (decimal_mark == ",")

    lengths = ends - starts
    is_shortest = is_integer & ((magnitudes > 0) | (lengths == 1))
    if decimal_mark == ".":
        is_shortest |= (get_bytes(ends - 1) != ord("0")) & (magnitudes >= MIN_POSITIONAL_MAGNITUDE)
    is_long = lengths > EXACT_DIGITS
    codes *= ~(is_shortest & (notations == 0) & ~is_long)
    if (is_long := is_long & is_valid).any():
        is_valid[is_long] = _verify_round_trip(
            text, starts[is_long], ends[is_long], values[is_long], codes[is_long]
        )
    if not is_valid.all():
        is_na = (lengths == 2) & (get_bytes(starts) == ord("N")) & (get_bytes(ends - 1) == ord("A"))
        codes[~is_valid] = VERBATIM_FORMAT
        codes[is_na] = NA_FORMAT
        codes[lengths == 0] = SHORTEST_FORMAT
    return codes


def _find_exponents(
    data: NDArray[np.uint8], starts: IntArray, ends: IntArray
) -> tuple[tuple[IntArray, ...], IntArray]:
    """Return the indices of the cells that contain "e" or "E", and the offset of that letter."""
    offsets = np.flatnonzero(data | 0x20 == ord("e"))
    cell_indices = ends.ravel().searchsorted(offsets, "right").clip(max=ends.size - 1)
    is_inside = (starts.ravel()[cell_indices] <= offsets) & (offsets < ends.ravel()[cell_indices])
    return np.unravel_index(cell_indices[is_inside], ends.shape), offsets[is_inside]


def _verify_round_trip(
    text: bytes, starts: IntArray, ends: IntArray, values: FloatArray, codes: FormatCodes
) -> BoolArray:
    """Return whether each of `codes` reproduces its long number. All arrays have one axis.

    A number that was not printed from a float can differ from its value in the last digits, so
    those are compared with the exact product of the value and a power of ten.
    """
    data = np.frombuffer(text, np.uint8)

    def parse_digits(end_offsets: IntArray, count: int) -> IntArray:
        number = np.zeros(len(end_offsets), np.int16)
        for offset in range(-count, 0):
            number = 10 * number + (data.take(end_offsets + offset) - np.uint8(ord("0")))
        return number.astype(np.intp)

    notations, decimal_counts = np.divmod(
        (codes - FIXED_FORMAT) % DECIMAL_COMMA_OFFSET, NOTATION_STEP
    )
    powers, digit_ends = decimal_counts.astype(np.intp), ends
    if (has_exponent := notations > 0).any():
        exponents = parse_digits(ends, 2) * np.where(np.abs(values) < 1, -1, 1)
        powers -= exponents * has_exponent
        digit_ends = ends - len("e+00") * has_exponent
    is_comparable = (decimal_counts >= COMPARED_DIGITS) & (powers >= 0) & (powers < len(_POWERS))
    products, errors = _multiply_exactly(
        np.abs(values) * is_comparable, _POWERS.take(powers, mode="clip")
    )
    is_comparable &= products < MAX_COMPARABLE_MANTISSA
    integers = (products * is_comparable).astype(np.uint64)
    remainders = (integers % 10**COMPARED_DIGITS) - parse_digits(digit_ends, COMPARED_DIGITS) * 1.0
    remainders += (products - integers) + errors
    remainders -= 10**COMPARED_DIGITS * np.rint(remainders / 10**COMPARED_DIGITS)
    is_reproduced = np.abs(remainders) < 0.5
    indices = np.flatnonzero(~is_comparable | (np.abs(remainders) == 0.5))
    cells = zip(*(each[indices].tolist() for each in (starts, ends, values, codes)), strict=True)
    is_reproduced[indices] = [
        format_number(value, code).encode() == text[start:end] for start, end, value, code in cells
    ]
    return is_reproduced


def _multiply_exactly(left: FloatArray, right: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the rounded products and their rounding errors (Dekker 1971)."""

    def split_bits(factors: FloatArray) -> tuple[FloatArray, FloatArray]:
        scaled = factors * (2**27 + 1)
        high = scaled - (scaled - factors)
        return high, factors - high

    (left_high, left_low), (right_high, right_low) = split_bits(left), split_bits(right)
    products = left * right
    errors = left_high * right_high - products + left_high * right_low + left_low * right_high
    return products, errors + left_low * right_low
