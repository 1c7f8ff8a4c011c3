"""Transforms that exclude rows: filters, rules, selections, and weights that are zero or blank."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.table import Composition, ExcludedRows, Table
from engine.core.transforms import Filter, RowExclusion, RowRule, Weight
from engine.preprocessing.pipeline.cells import factorize_column, get_numbers, normalize_cell
from engine.preprocessing.pipeline.suspect_rows import match_row_rule
from engine.preprocessing.row_screening import MAX_MAGNITUDE, get_included_mask
from engine.readers.cells import parse_cell

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# Dates in this form are in order as text.
_ISO_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d.*)?")


def match_filter(table: Table, row_filter: Filter) -> BoolArray:
    """Return the mask of the rows that meet `row_filter`. A blank cell meets no inequality."""
    column, value = table.get_column(row_filter.column), row_filter.value.strip()
    if compare := _COMPARISONS.get(row_filter.operator):
        if column.numbers is not None and not np.isnan(number := parse_cell(value)[1]):
            return np.asarray(compare(column.numbers, number))
        codes, texts = factorize_column(column)
        is_date = np.array([bool(_ISO_DATE.fullmatch(text)) for text in texts])
        if not _ISO_DATE.fullmatch(value) or not is_date.any():
            raise InputError(create_diagnostic("filter-not-ordered", condition=str(row_filter)))
        return (is_date & [compare(text[: len(value)], value) for text in texts])[codes]
    codes, texts = factorize_column(column)
    values = [value] if value in texts else [each.strip() for each in value.split("|")]
    # A value that is written exactly is not also matched loosely: "CO" is not "Co".
    keys = {normalize_cell(each) for each in values if each not in texts}
    is_equal = np.array([text in values or normalize_cell(text) in keys for text in texts])[codes]
    if column.numbers is not None and column.text is None:
        is_equal |= np.isin(column.numbers, [parse_cell(each)[1] for each in values])
    return is_equal if row_filter.operator == "=" else ~is_equal


def match_filters(table: Table, filters: Sequence[Filter]) -> BoolArray:
    """Return the mask of the rows that meet all `filters`. Raise InputError if there are none."""
    is_match = np.ones(table.row_count, bool)
    for row_filter in filters:
        is_match &= match_filter(table, row_filter)
        if not is_match.any():
            raise InputError(create_diagnostic("empty-filter", condition=str(row_filter)))
    return is_match


def apply_filter(table: Table, row_filter: Filter) -> Table:
    is_match, condition = match_filter(table, row_filter), str(row_filter)
    if not (is_match & get_included_mask(table)).any():
        raise InputError(create_diagnostic("empty-filter", condition=condition))
    if is_match.all():
        diagnostic = create_diagnostic("filter-keeps-all", condition=condition)
        return replace(table, diagnostics=(*table.diagnostics, diagnostic))
    return _exclude_rows(table, ~is_match, create_diagnostic("filtered-out", condition=condition))


def apply_row_rule(table: Table, rule: RowRule) -> Table:
    reason = create_diagnostic(f"row-{rule.kind}")
    return _exclude_rows(table, match_row_rule(table, rule), reason)


def apply_row_exclusion(table: Table, exclusion: RowExclusion) -> Table:
    is_excluded = np.isin(table.source_row_numbers, exclusion.row_numbers)
    return _exclude_rows(table, is_excluded, create_diagnostic("row-deselected"))


def apply_weight(table: Table, weight: Weight) -> Table:
    """Return `table` without the rows of zero or blank weight, and without the weight as a part."""
    weights, column = get_numbers(table, weight.column), table.get_column(weight.column)
    is_invalid = (weights < 0) | (weights > MAX_MAGNITUDE)
    is_invalid[column.typo_rows] = True
    if len(rows := np.flatnonzero(is_invalid & get_included_mask(table))):
        row, cell = int(table.source_row_numbers[rows[0]]), column.format_cell(int(rows[0]))
        raise InputError(create_diagnostic("bad-weight", column=column.name, row=row, cell=cell))
    compositions = [
        Composition(tuple(part for part in each.parts if part != column.name), each.total)
        for each in table.compositions
    ]
    table = replace(table, compositions=tuple(dict.fromkeys(compositions)))
    reason = create_diagnostic("row-unweighted", column=column.name)
    return _exclude_rows(table, ~(weights > 1 / MAX_MAGNITUDE), reason)


def _exclude_rows(table: Table, is_excluded: BoolArray, reason: Diagnostic) -> Table:
    is_included = get_included_mask(table)
    if not len(row_indices := np.flatnonzero(is_excluded & is_included)):
        return table
    exclusion = ExcludedRows.from_reason(table, row_indices, reason)
    if len(row_indices) == is_included.sum():
        raise InputError(create_diagnostic("no-usable-rows", reason=exclusion.summary))
    return replace(table, excluded_rows=(*table.excluded_rows, exclusion))
