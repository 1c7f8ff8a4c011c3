"""Detection of cumulative columns, such as the percent passing each sieve."""

import numpy as np

from engine.core.row_operations import compute_upper_median, subsample_rows
from engine.core.table import Table
from engine.core.transforms import Difference
from engine.preprocessing import name_patterns
from engine.readers.keywords import tokenize_name

SAMPLE_SIZE = 400
MIN_COLUMN_COUNT, MIN_ROW_COUNT = 3, 5
# The share of the rows in which each column must bound the next. A few may be mistyped.
MIN_ORDERED_SHARE = 0.97
# Parts that are merely sorted by size add up to their total. Cumulative ones far exceed it.
MIN_SUM_RATIO = 1.3
# Unless its name says that it is cumulative, the largest column has this share of the total.
MIN_TOP_SHARE = 0.8


def find_cumulative_columns(table: Table) -> tuple[Difference, bool] | None:
    """Return the longest run of monotone percentages or fractions, and whether it is certain."""
    numbers = {each.name: each.numbers for each in table.columns if each.numbers is not None}
    if len(numbers) < MIN_COLUMN_COUNT or table.row_count < MIN_ROW_COUNT:
        return None
    values = np.array([subsample_rows(each, SAMPLE_SIZE) for each in numbers.values()])
    is_share = (np.fmin.reduce(values, axis=1) >= 0) & (np.fmax.reduce(values, axis=1) <= 100.5)
    is_named = np.array([bool(name_patterns.CUMULATIVE.search(tokenize_name(n))) for n in numbers])
    is_share &= is_named | (is_named.sum() < MIN_COLUMN_COUNT)
    runs = []
    for order in (np.arange(len(values)), np.arange(len(values))[::-1]):
        is_ordered = (values[order[:-1]] < values[order[1:]]).mean(axis=1) <= 1 - MIN_ORDERED_SHARE
        is_linked = is_ordered & is_share[order[:-1]] & is_share[order[1:]]
        runs += np.split(order, np.flatnonzero(~is_linked) + 1)
    run = max(runs, key=len)
    rows = values[run].T[~np.isnan(values[run]).any(axis=0)]
    if len(run) < MIN_COLUMN_COUNT or len(rows) < MIN_ROW_COUNT or (rows == rows[0]).all():
        return None
    total = 100 if rows.max() > 1.05 else 1
    medians, is_certain = compute_upper_median(rows), bool(is_named[run].all())
    if abs(compute_upper_median(rows.sum(axis=1)) - total) < 0.02 * total:
        return None
    if not is_certain:
        covers_parts = np.isin(table.suggested_parts, np.array(list(numbers))[run]).mean() > 0.5
        is_large = medians[0] >= MIN_TOP_SHARE * total and medians.sum() >= MIN_SUM_RATIO * total
        if not (covers_parts and is_large):
            return None
        is_certain = len(run) > MIN_COLUMN_COUNT and medians[0] == total
    return Difference(tuple(list(numbers)[index] for index in run)), is_certain
