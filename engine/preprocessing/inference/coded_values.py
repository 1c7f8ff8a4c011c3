"""Numbers that are codes: 999 for "no answer", and −0.5 for "below a limit of 0.5"."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.row_operations import subsample_rows
from engine.core.table import Table
from engine.core.transforms import MissingCodes, NegativeLimits
from engine.preprocessing import name_patterns
from engine.preprocessing.units import find_stated_unit

NINES = 10 ** np.arange(1, 11) - 1
# Surveys use 97 to 99, or −7 to −9, for kinds of non-response. Instruments write 999.9 or −999.25.
MISSING_CODES = np.unique(
    [
        *(NINES[1:] - [[0], [1], [2]]).flat,
        *-NINES,
        -7,
        -8,
        -77,
        -88,
        -98,
        -998,
        -999.25,
        999.9,
        888,
        777,
    ]
)
# A code exceeds every real value of its column by this factor.
MIN_GAP_RATIO = 2
# A code fills at least this many cells: in a row, as when a whole question is refused, or in all.
MIN_CODE_COUNT = 3
# A laboratory has few limits for one element, and reports few values below them.
MAX_LIMIT_COUNT, MAX_SHARE_BELOW_LIMIT = 4, 0.1
# A wider table of counts has outliers of 99 by chance, but then it has some of 100 and 101 too.
MAX_NARROW_COLUMNS = 50
SAMPLE_SIZE = 5000


def infer_missing_codes(table: Table) -> list[MissingCodes]:
    """Return the codes that are far outside their columns, or that fill a row."""
    columns = {each.name: each.numbers for each in table.columns if each.numbers is not None}
    values = np.array([subsample_rows(numbers, SAMPLE_SIZE) for numbers in columns.values()])
    outlier_counts: dict[float, dict[str, int]] = defaultdict(dict)  # by code, and then by column
    extremes = [(np.fmin.reduce(each), np.fmax.reduce(each)) for each in columns.values()]
    for name in compress(columns, np.isin(extremes, MISSING_CODES).reshape(-1, 2).any(axis=1)):
        for code in _find_outlying_codes(columns[name]):
            outlier_counts[code][name] = int((columns[name] == code).sum())
    names_by_code = defaultdict[float, set[str]](set)
    for code, counts in outlier_counts.items():
        min_count = 1 if code <= -99 else 2 if code > 900 else MIN_CODE_COUNT
        if len(columns) > MAX_NARROW_COLUMNS:
            min_count += int(np.isin(values, (code - 3, code + 1, code + 2, code + 3)).sum())
        if sum(counts.values()) >= min_count:
            names_by_code[code] |= counts.keys()
    for code in NINES[1:3].tolist() if len(values) >= MIN_CODE_COUNT else ():
        is_code = values == code
        is_run = is_code[:-2] & is_code[1:-1] & is_code[2:]
        if is_run.sum() > np.isin(values, (code - 1, code + 1)).sum() / 10:
            is_coded = is_code[:, is_run.any(axis=0)].mean(axis=1) > 0.5
            names_by_code[code] |= set(compress(columns, is_coded))
    return [
        MissingCodes((f"{code:.10g}",), tuple(name for name in columns if name in names))
        for code, names in sorted(names_by_code.items())
    ]


def infer_negative_limits(table: Table) -> list[NegativeLimits]:
    """Return the concentrations whose negative values are few, repeated, and near their minimum."""
    columns = [column for column in table.columns if column.numbers is not None]
    is_chemical = name_patterns.are_chemical_names([column.name for column in columns])
    names, has_concentration = [], False
    for column in columns:
        assert column.numbers is not None
        if np.fmin.reduce(column.numbers) < 0:
            symbol = name_patterns.parse_chemical_symbol(column.name)
            is_concentration = bool(symbol and (is_chemical or find_stated_unit(column)))
            if _has_negative_limits(column.numbers, 1 if is_concentration else MIN_CODE_COUNT):
                names.append(column.name)
                has_concentration |= is_concentration
    # One column of another kind may be a growth rate.
    return [NegativeLimits(tuple(names))] if has_concentration or len(names) > 1 else []


def _find_outlying_codes(numbers: FloatArray) -> Sequence[float]:
    is_code = np.isin(numbers, MISSING_CODES)
    real_values = numbers[~is_code & ~np.isnan(numbers)]
    if len(real_values) < MIN_CODE_COUNT:
        return ()
    low, high = real_values.min(initial=0), real_values.max(initial=0)
    codes = np.unique(numbers[is_code])
    # −7 to −9 may also be detection limits, if the values start there.
    is_negative_code = (codes < MIN_GAP_RATIO * low) & ((codes < -9) | (real_values.min() < -codes))
    return codes[is_negative_code | (codes > MIN_GAP_RATIO * high)].tolist()


def _has_negative_limits(numbers: FloatArray, min_repeat_count: int) -> bool:
    limits, counts = np.unique(-numbers[numbers < 0], return_counts=True)
    positive_values = numbers[numbers > 0]
    return bool(
        len(limits) <= MAX_LIMIT_COUNT
        and counts.max() >= min_repeat_count
        # A scale from −2 to 2 has zeros, and few positive values too.
        and (min_repeat_count == 1 or len(np.unique(positive_values)) > 2 * MAX_LIMIT_COUNT)
        and not (numbers == 0).any()
        and (positive_values < limits[0]).sum() <= MAX_SHARE_BELOW_LIMIT * len(positive_values)
    )
