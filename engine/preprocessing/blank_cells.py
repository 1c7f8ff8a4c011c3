"""Whether the blank cells among a table's parts are zeros or unknown values."""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.row_operations import compute_column_means, subsample_rows
from engine.core.table import Table
from engine.preprocessing.data_kinds import CONSTANT_TOTAL_TOLERANCE, is_integer_valued
from engine.preprocessing.name_patterns import are_chemical_names

SAMPLE_SIZE = 2000
# A total column equals the sum of the filled cells within this fraction, in this share of the rows.
TOTAL_TOLERANCE, MIN_MATCHING_SHARE = 1e-3, 0.9
# Values that are missing by accident are about as frequent in every part. Parts that are absent
# differ by more than this share of the rows, and by this many standard errors.
MIN_BLANK_RATE_RANGE, MIN_STANDARD_ERRORS = 0.25, 4
# Counts with this share of ones would have zeros too.
MIN_SHARE_OF_ONES = 0.02
# Ratings have a top level with at least this share of the cells, whereas the largest count is rare.
# They have no more than this share of blanks.
MIN_TOP_LEVEL_SHARE, MAX_NONRESPONSE_SHARE = 0.02, 0.25

_ZERO_SPELLINGS = {"", "-", "–", "—", "―", "ー", "."}


def are_blanks_zeros(table: Table, names: tuple[str, ...], values: FloatArray) -> bool:
    """Return whether the NaNs of `values`, which are the columns `names` of `table`, are zeros."""
    if (verdict := match_constant_total(values)) is not None:
        return verdict
    rows = subsample_rows(np.flatnonzero(np.isnan(values).any(axis=1)), SAMPLE_SIZE)
    if _has_total_column(table, names, values[rows], rows):
        return True
    # A table that leaves its zeros blank has no others. A laboratory's blank is "not analysed".
    if (values == 0).any() or are_chemical_names(names):
        return False
    cells = np.argwhere(np.isnan(values[rows]))
    spellings = [
        table.get_column(names[part]).format_cell(int(rows[row]))
        for row, part in subsample_rows(cells, 200)
    ]
    is_unmarked = np.isin(spellings, list(_ZERO_SPELLINGS)).mean() > 0.5
    return bool(is_unmarked) and _looks_sparse(subsample_rows(values, SAMPLE_SIZE))


def match_constant_total(values: FloatArray) -> bool | None:
    """Return whether the incomplete rows of N × D `values` already sum to the constant total.

    Return None if the rows have no constant total.
    """
    is_incomplete = np.isnan(values).any(axis=1)
    if not is_incomplete.any():
        return False
    incomplete_totals = np.nansum(values[is_incomplete], axis=1)
    totals = values[~is_incomplete].sum(axis=1)
    if len(totals) < len(incomplete_totals) / 4:
        totals = np.concatenate([totals, incomplete_totals])
    lower_quartile, median_total, upper_quartile = np.quantile(totals, [0.25, 0.5, 0.75])
    interquartile_range = upper_quartile - lower_quartile
    if median_total <= 0 or interquartile_range > CONSTANT_TOTAL_TOLERANCE * median_total:
        return None
    # If the missing values were unknown, each row's deficit would be about their column means.
    expected_deficit = (np.isnan(values[is_incomplete]) @ compute_column_means(values)).mean()
    return bool((median_total - incomplete_totals).mean() < expected_deficit / 3)


def _has_total_column(
    table: Table, names: tuple[str, ...], values: FloatArray, rows: IntArray
) -> bool:
    sums = np.nansum(values, axis=1)
    part_names = set(names)
    return any(
        np.isclose(column.numbers[rows], sums, TOTAL_TOLERANCE)[sums > 0].sum()
        > MIN_MATCHING_SHARE * (sums > 0).sum()
        for column in table.columns
        if column.numbers is not None and column.name not in part_names
    )


def _looks_sparse(values: FloatArray) -> bool:
    is_blank: BoolArray = np.isnan(values)
    is_blank = is_blank[~is_blank.all(axis=1)][:, ~is_blank.all(axis=0)]
    if not is_blank.any():
        return False
    if (values == 1).mean() > MIN_SHARE_OF_ONES and is_integer_valued(values):
        top_level = np.nanmax(values)
        has_top_level = top_level > 2 and (values == top_level).mean() > MIN_TOP_LEVEL_SHARE
        return not (has_top_level and is_blank.mean() < MAX_NONRESPONSE_SHARE)
    rates, standard_error = is_blank.mean(axis=0), is_blank.std() * np.sqrt(2 / len(is_blank))
    is_uneven = np.ptp(rates) > max(MIN_BLANK_RATE_RANGE, MIN_STANDARD_ERRORS * standard_error)
    # One part with many blanks may be a question that was added late.
    return bool(is_uneven and (rates > rates.min() + MIN_BLANK_RATE_RANGE / 2).sum() > 1)
