"""Categorical and continuous encodings of a column, for cross-tables and plot colors."""

import math
import re
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.number_formats import format_number
from engine.core.row_operations import subsample_rows
from engine.core.table import Column
from engine.core.text_codes import factorize_text
from engine.core.translation import _
from engine.core.unique_names import make_unique_name
from engine.core.weak_cache import cache_weakly
from engine.preprocessing import name_patterns
from engine.preprocessing.row_screening import MAX_MAGNITUDE
from engine.readers import keywords
from engine.readers.cells import (
    BELOW_LIMIT_CELL,
    LOWER_BOUND_CELL,
    has_significant_trailing_zeros,
    parse_cell,
)
from engine.summaries.level_order import order_levels

# More categories than this are not distinguishable by color, or readable across a table.
MAX_LEVELS = 12
# There are this many states or prefectures at most. More values are people, firms or addresses.
MAX_CATEGORIES = 60
# A report omits any value that fewer rows than this have, since it could identify them.
MIN_LEVEL_ROWS = 5
# Enough rows to distinguish identifiers from categories.
SAMPLE_SIZE = 20_000
# Distinct integers that fill this share of their range are serial numbers.
MIN_SERIAL_DENSITY = 0.9
# This share of the values is clipped at each end, so that outliers do not compress the color scale.
SCALE_TAIL_FRACTION = 0.01


@dataclass(frozen=True, eq=False)
class Levels:
    names: tuple[str, ...]  # in natural order, then the merged rare levels, then missing
    codes: IntArray  # for each table row, an index into `names`
    named_count: int  # the number of levels before the merged and the missing one
    ordered_count: int  # the number of first levels that form an ascending scale


@dataclass(frozen=True, eq=False)
class Scale:
    low: float
    high: float
    positions: FloatArray  # for each table row: 0 at or below `low`, 1 at `high`; NaN if missing


def compute_color_encoding(column: Column, max_levels: int = MAX_LEVELS) -> Levels | Scale:
    if column.numbers is None or is_category(column, max_levels):
        return compute_levels(column, max_levels)
    valid_values = column.numbers[np.abs(column.numbers) < MAX_MAGNITUDE]
    if not len(valid_values):
        return compute_levels(column, max_levels)
    probabilities = [SCALE_TAIL_FRACTION, 1 - SCALE_TAIL_FRACTION]
    low, high = np.quantile(valid_values, probabilities, method="nearest")
    if low == high:
        low, high = valid_values.min(), valid_values.max()
    positions = (column.numbers.clip(low, high) - low) / (high - low or 1)
    return Scale(float(low), float(high), positions)


def is_category(column: Column, max_levels: int = MAX_LEVELS) -> bool:
    """Return whether `column` holds text, or at most `max_levels` numbers that repeat."""
    if column.numbers is None:
        return True
    valid_values = column.numbers[~np.isnan(column.numbers)]
    max_distinct_count = min(max_levels, len(valid_values) / 2)
    return all(
        len(np.unique(values)) <= max_distinct_count
        for values in (valid_values[:SAMPLE_SIZE], valid_values)
    )


def has_numeric_codes(column: Column) -> bool:
    """Return whether `column` holds integers that its name shows to be codes."""
    if column.numbers is None or not name_patterns.CATEGORY_CODE.search(
        keywords.tokenize_name(column.name)
    ):
        return False
    return not (column.numbers % 1 > 0).any() and is_category(column, MAX_CATEGORIES)


@cache_weakly
def is_identifier(column: Column) -> bool:
    """Return whether `column` holds mostly unique text, or serial numbers."""
    if column.numbers is None:
        assert column.text is not None
        sample = subsample_rows(column.text, SAMPLE_SIZE)
        return len(set(sample) - {""}) > int(np.count_nonzero(sample)) / 2
    values = column.numbers[np.abs(column.numbers) < MAX_MAGNITUDE]
    if not len(values) or not len(values) - 1 <= np.ptp(values) < len(values) / MIN_SERIAL_DENSITY:
        return False
    return bool((values == np.rint(values)).all()) and len(np.unique(values)) == len(values)


def compute_levels(
    column: Column, max_levels: int = MAX_LEVELS, counted_rows: IntArray | None = None
) -> Levels:
    """Encode `column` as at most `max_levels` levels, plus one for any missing values.

    If `counted_rows` is given, a level with fewer than MIN_LEVEL_ROWS of them is merged with the
    rare levels.
    """
    if _has_version_numbers(column):
        column = Column(column.name, text=column.expand_formats().format_cells())
    if column.numbers is None:
        assert column.text is not None
        cells, codes = factorize_text(column.text)
    else:
        cells, codes = _factorize_numbers(column)
    counted_codes = codes if counted_rows is None else codes[counted_rows]
    level_counts = np.bincount(counted_codes, minlength=len(cells))
    is_rare = level_counts < (1 if counted_rows is None else MIN_LEVEL_ROWS)
    missing_codes = [cells.index("")] if "" in cells and not is_rare[cells.index("")] else []
    top_codes = np.argsort(-level_counts, kind="stable")[: max_levels + 2].tolist()
    kept_codes = [code for code in top_codes if code not in missing_codes and not is_rare[code]]
    has_merged_level = len(kept_codes) > max_levels or bool(is_rare.any())
    kept_codes = sorted(kept_codes[: max_levels - has_merged_level])
    is_nominal = len(column.typo_rows) or name_patterns.CATEGORY_CODE.search(
        keywords.tokenize_name(column.name)
    )
    ordered_count = 0 if is_nominal else len(kept_codes)
    if column.numbers is None:
        order, ordered_count = order_levels([cells[code] for code in kept_codes], column.levels)
        kept_codes = [kept_codes[index] for index in order]

    names = [cells[code] for code in kept_codes]
    level_indices = np.full(len(cells), len(kept_codes))
    level_indices[kept_codes] = np.arange(len(kept_codes))
    if has_merged_level:
        names.append(make_unique_name(_("(all others)"), names))
    if missing_codes:
        level_indices[missing_codes] = len(names)
        names.append(make_unique_name(_("(blank)"), names))
    return Levels(tuple(names), level_indices[codes], len(kept_codes), ordered_count)


def _has_version_numbers(column: Column) -> bool:
    """Return whether trailing zeros are significant, as in version numbers (1.10 is not 1.1)."""
    if column.numbers is None or (column.text is None and column.formats is None):
        return False
    rows = subsample_rows(range(len(column.numbers)), SAMPLE_SIZE)
    return has_significant_trailing_zeros(map(column.format_cell, rows))


def _factorize_numbers(column: Column) -> tuple[list[str], IntArray]:
    """Return the distinct cells in order, and each row's index. "5+" is neither 5 nor missing."""
    assert column.numbers is not None
    values = np.unique(column.numbers)
    cells, codes = list(map(format_number, values.tolist())), values.searchsorted(column.numbers)
    if column.text is None:
        return cells, codes
    texts, text_codes = factorize_text(column.text)
    kinds = np.array([parse_cell(text)[0] if not text.isdigit() else 0 for text in texts])
    has_own_level = np.isin(kinds, (BELOW_LIMIT_CELL, LOWER_BOUND_CELL))[text_codes]
    has_own_level &= ~np.isnan(column.numbers)  # unless a missing code has cleared the cell
    has_own_level[column.typo_rows] = True
    codes[has_own_level] = len(cells) + text_codes[has_own_level]
    used_codes, codes = np.unique(codes, return_inverse=True)
    cells += texts
    cells = [cells[code] for code in used_codes.tolist()]
    if not has_own_level.any():
        return cells, codes
    order = sorted(range(len(cells)), key=lambda code: _get_number_level_key(cells[code]))
    return [cells[code] for code in order], np.argsort(order)[codes]


def _get_number_level_key(cell: str) -> tuple[float, int, str]:
    """Return a key under which "n.d." < "<1" < "1" < "1-2" < "5" < "5+" < "refused"."""
    kind, value = parse_cell(cell)
    if kind == BELOW_LIMIT_CELL:
        return -math.inf if math.isnan(value) else value, 0, cell
    if math.isnan(value):
        value = float(match[0]) if (match := re.match(r"\d+", cell)) else math.inf
    return value, kind, cell
