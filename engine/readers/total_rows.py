"""Detection of rows that aggregate other rows, from their labels and their values."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, create_count_diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.translation import format_list, truncate_list
from engine.readers import keywords
from engine.readers.cells import EMPTY_CELL, TEXT_CELL, CellArray
from engine.readers.robust_statistics import sanitize_values
from engine.readers.subtotals import find_subtotals
from engine.readers.table_body import TableBody

# A long table is searched in full only if this many first and last rows contain a total.
EDGE_ROW_COUNT = 1000
# A few columns suffice to detect totals; more only increase the run time.
MAX_SEARCH_COLUMNS = 48
# Such as ward, district, county, region and nation.
MAX_NESTING_DEPTH = 5
# A label on a larger fraction of the rows is a category, such as "Total" for all age groups.
MAX_TOTAL_ROW_FRACTION = 0.5
# The fraction of a row's columns, and of the rows with one keyword, that must match as aggregates.
MIN_AGREEMENT_FRACTION = 0.8
# Text with more tokens is a comment, not a label.
MAX_LABEL_TOKENS = 6
# Almost any row is within the range of a longer run, so it must also be near the run's mean.
LONG_RUN_LENGTH = 20
MAX_REPORTED_ROWS = 5


class KeywordMatch(IntEnum):
    """The strength of the match between a row's label and the keywords for totals."""

    NONE = 0
    WEAK = 1  # "SD" or "Max"
    PARTIAL = 2  # "Total Europe", but also "Total Fitness"
    FULL = 3  # "Total" or "Mean"


@dataclass(frozen=True, eq=False)
class KeywordRows:
    """The rows whose labels match the same keyword."""

    match_level: KeywordMatch
    rows: IntArray


def remove_total_rows(body: TableBody) -> list[Diagnostic]:
    columns = [body.columns[column_index] for column_index in body.find_numeric_columns()]
    rows = np.flatnonzero(body.count_per_row([cells.is_numeric for cells in columns]) > 0)
    columns = subsample_rows(columns, MAX_SEARCH_COLUMNS)
    if len(rows) < 3 or not _should_search(body, columns, rows):
        return []
    total_rows = rows[_find_total_rows(body, columns, rows)]
    if len(total_rows) in (0, len(rows)):
        return []

    def describe_row(row: int) -> str:
        number, label = body.source_row_numbers[row], body.get_row_label(row)
        return f"{number} ({label})" if label else str(number)

    diagnostic = create_count_diagnostic(
        "total-rows",
        len(total_rows),
        rows=format_list(truncate_list(map(describe_row, total_rows), MAX_REPORTED_ROWS)),
    )
    removal_mask = np.zeros(len(body), bool)
    removal_mask[total_rows] = True
    body.remove_rows(removal_mask)
    return [diagnostic.with_remedy("keep-total-rows", keep_totals=True)]


def _should_search(body: TableBody, columns: list[CellArray], rows: IntArray) -> bool:
    if len(rows) <= 2 * EDGE_ROW_COUNT:
        return True
    edge_rows = np.concatenate([rows[:EDGE_ROW_COUNT], rows[-EDGE_ROW_COUNT:]])
    values = np.array(_extract_amounts(columns, edge_rows))
    is_dominant = values > values.sum(axis=1, keepdims=True) / 4
    return bool(
        is_dominant.sum(axis=0).max() >= 2 or _find_total_rows(body, columns, edge_rows).any()
    )


def _extract_amounts(columns: list[CellArray], rows: IntArray) -> list[FloatArray]:
    return [
        sanitize_values(CellArray(cells.kinds[rows], cells.values[rows]).amounts).clip(0)
        for cells in columns
    ]


def _find_total_rows(body: TableBody, columns: list[CellArray], rows: IntArray) -> BoolArray:
    """Return a mask of the `rows` that are totals."""
    values, row_groups = _extract_amounts(columns, rows), _group_rows_by_keyword(body, rows)
    match_levels = np.zeros(len(rows), np.intp)
    for row_group in row_groups:
        match_levels[row_group.rows] = np.maximum(
            match_levels[row_group.rows], row_group.match_level
        )

    is_total = _find_edge_totals(match_levels, row_groups, values)
    is_unique_match = np.zeros(len(rows), bool)
    unique_match_rows = [
        row_group.rows[0]
        for row_group in row_groups
        if row_group.match_level == KeywordMatch.FULL and len(row_group.rows) == 1
    ]
    is_unique_match[unique_match_rows] = True
    # Adjacent matches, such as "Minimum" above "Maximum", are unlikely to be coincidental.
    pair_starts = np.flatnonzero(is_unique_match[:-1] & is_unique_match[1:])
    is_total[pair_starts] = is_total[pair_starts + 1] = True
    for _ in range(MAX_NESTING_DEPTH):
        if len(remaining_rows := np.flatnonzero(~is_total)) < 3:
            break
        is_plausible, is_confirmed = find_subtotals([column[remaining_rows] for column in values])
        has_keyword = match_levels[remaining_rows] >= KeywordMatch.PARTIAL
        is_subtotal = is_confirmed | (is_plausible & has_keyword)
        if not is_subtotal.any():
            break
        is_total[remaining_rows[is_subtotal]] = True
    for row_group in sorted(
        row_groups, key=lambda row_group: (-row_group.match_level, row_group.rows[0])
    ):
        if len(member_rows := row_group.rows) == 1 or is_total[member_rows].all():
            continue
        if row_group.match_level == KeywordMatch.WEAK:  # an "SD" under each "Mean"
            is_labeled_total = is_total & (match_levels > KeywordMatch.NONE)
            is_total[member_rows] |= is_labeled_total[member_rows - 1].all()
        else:
            is_consistent = is_total[member_rows] | _match_adjacent_runs(
                row_group, is_total, values
            )
            is_total[member_rows] |= is_consistent.mean() >= MIN_AGREEMENT_FRACTION
    return is_total


def _group_rows_by_keyword(body: TableBody, rows: IntArray) -> list[KeywordRows]:
    row_groups = []
    for cells in body.columns:
        if cells.text is None:
            continue
        text_rows = np.flatnonzero(cells.kinds[rows] == TEXT_CELL)
        labels = cells.text[rows[text_rows]].tolist()
        matches_by_label = {label: _match_keyword(label) for label in dict.fromkeys(labels)}
        rows_by_keyword = defaultdict(list)
        for row, label in zip(text_rows, labels, strict=True):
            rows_by_keyword[matches_by_label[label]].append(row)
        row_groups += [
            KeywordRows(match_level, np.array(member_rows))
            for (match_level, _), member_rows in rows_by_keyword.items()
            if match_level != KeywordMatch.NONE
            and len(member_rows) <= MAX_TOTAL_ROW_FRACTION * len(rows)
        ]
    return row_groups + _group_unlabeled_rows(body, rows)


def _group_unlabeled_rows(body: TableBody, rows: IntArray) -> list[KeywordRows]:
    """Return the rows such as "North, (blank)" that begin or end each run of "North, district"."""
    row_groups = []
    for outer_cells, inner_cells in pairwise(body.columns):
        is_blank = inner_cells.kinds[rows] == EMPTY_CELL
        if outer_cells.text is None or inner_cells.is_numeric.any() or not is_blank.any():
            continue
        labels = outer_cells.text[rows]
        is_change = labels[1:] != labels[:-1]
        for is_boundary in (np.r_[True, is_change], np.r_[is_change, True]):
            is_run_total = is_boundary & (labels != "")
            is_regular = (
                is_blank[is_run_total].all() and (labels[is_blank & ~is_boundary] == "").all()
            )
            if is_regular and 1 < is_run_total.sum() <= np.count_nonzero(~is_blank):
                row_groups.append(KeywordRows(KeywordMatch.FULL, np.flatnonzero(is_blank)))
    return row_groups


def _match_keyword(label: str) -> tuple[KeywordMatch, str]:
    name = keywords.tokenize_name(label)
    if (
        keywords.OVERALL_LABEL.fullmatch(name)
        or keywords.SUMMARY_LABEL.fullmatch(name)
        or keywords.DETECTION_LIMIT.match(name)
    ):
        return KeywordMatch.FULL, name
    match = keywords.TOTAL.search(name) or keywords.AVERAGE.search(name)
    if match and name.count(" ") < MAX_LABEL_TOKENS:
        return KeywordMatch.FULL if match[0] == name else KeywordMatch.PARTIAL, match[0]
    return (
        (KeywordMatch.WEAK, name) if keywords.STATISTIC.fullmatch(name) else (KeywordMatch.NONE, "")
    )


def _find_edge_totals(
    match_levels: IntArray, row_groups: list[KeywordRows], values: list[FloatArray]
) -> BoolArray:
    """Return a mask of the leading and trailing rows that are grand totals or statistics.

    Their keywords must occur only in those rows.
    """
    is_total = np.zeros(len(match_levels), bool)
    unmatched_rows = np.flatnonzero(match_levels == KeywordMatch.NONE)
    if len(unmatched_rows) < 2:
        return is_total
    edge_rows = np.r_[: unmatched_rows[0], unmatched_rows[-1] + 1 : len(match_levels)]
    for row_group in row_groups:
        if len(row_group.rows) > 2 or not np.isin(row_group.rows, edge_rows).all():
            edge_rows = edge_rows[~np.isin(edge_rows, row_group.rows)]
    for row in edge_rows:
        if match_levels[row] == KeywordMatch.FULL:
            is_total[row] = True
        elif match_levels[row] == KeywordMatch.PARTIAL:
            is_total[row] = _is_aggregate(row, unmatched_rows, values, must_be_near_mean=True)
        else:
            follows_total = row > unmatched_rows[-1] and is_total[row - 1]
            is_total[row] = follows_total or _is_extreme(row, unmatched_rows, values)
    return is_total


def _match_adjacent_runs(
    row_group: KeywordRows, is_total: BoolArray, values: list[FloatArray]
) -> BoolArray:
    """Return whether each row of `row_group` aggregates the adjacent run of non-total rows.

    Runs are delimited by the group's rows. The side (above or below) with more matches is used.
    """
    runs = [
        np.arange(start + 1, end) for start, end in pairwise([-1, *row_group.rows, len(is_total)])
    ]
    runs = [run[~is_total[run]] for run in runs]
    has_long_runs = len(is_total) > LONG_RUN_LENGTH * len(runs)
    must_be_near_mean = row_group.match_level == KeywordMatch.PARTIAL and has_long_runs
    masks_by_side = [
        np.array(
            [
                _is_aggregate(row, run, values, must_be_near_mean) if len(run) else np.nan
                for row, run in zip(row_group.rows, side, strict=True)
            ],
            float,
        )
        for side in (runs[:-1], runs[1:])
    ]
    matches = max(masks_by_side, key=np.nansum)
    # A row without a run adjoins a total of a lower level, so it is judged with those.
    return np.where(np.isnan(matches), np.nansum(matches) > np.sum(matches == 0) + 1, matches == 1)


def _is_aggregate(
    row: int, other_rows: IntArray, values: list[FloatArray], must_be_near_mean: bool
) -> bool:
    """Return whether `row` approximates the sum or average of `other_rows` in most columns."""
    row_values = np.array([column[row] for column in values])
    other_values = np.column_stack([column[other_rows] for column in values])
    maximum, total = other_values.max(axis=0), other_values.sum(axis=0)
    is_average = (other_values.min(axis=0) <= row_values) & (row_values <= maximum)
    if must_be_near_mean:
        mean = total / len(other_rows)
        is_average &= np.abs(row_values - mean) <= np.abs(other_values - mean).mean(axis=0) / 2
    is_sum = (row_values >= maximum) & (np.abs(row_values - total) <= total / 10)
    return bool(
        row_values.any() and (is_average | is_sum)[row_values > 0].mean() >= MIN_AGREEMENT_FRACTION
    )


def _is_extreme(row: int, other_rows: IntArray, values: list[FloatArray]) -> bool:
    """Return whether `row` is the minimum, or the maximum, of `other_rows` in every column."""
    return any(
        all(column[row] in (0, reduction(column[other_rows])) for column in values)
        for reduction in (np.min, np.max)
    )
