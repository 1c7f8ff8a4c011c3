"""Transforms that compute parts from other columns: sums and differences."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.core.diagnostics import InputError, create_count_diagnostic, create_diagnostic
from engine.core.table import Column, Composition, Table
from engine.core.transforms import Difference, Merge
from engine.core.unique_names import make_unique_name
from engine.preprocessing.parts.composition_detection import DOUBT_CODES
from engine.preprocessing.pipeline.cells import get_numbers
from engine.preprocessing.row_screening import compute_unit_factors

# Removes the floating-point error of a sum or difference, so that rounded values stay rounded.
RESULT_DECIMALS = 12

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def apply_merge(table: Table, merge: Merge) -> Table:
    """Return `table` with the merged column after its last source, which it replaces as a part."""
    _check_merge(table, merge)
    if len(merge.columns) == 1:
        column = replace(table.get_column(merge.columns[0]), name=merge.name)
    else:
        column = _sum_columns(table, merge)
    names = [each.name for each in table.columns]
    # A source that has the sum's name is renamed, since names are unique.
    new_names = {merge.name: make_unique_name(merge.name, names)}
    sources = tuple(new_names.get(name, name) for name in merge.columns)
    columns = [replace(each, name=new_names.get(each.name, each.name)) for each in table.columns]
    columns.insert(max(map(names.index, merge.columns)) + 1, replace(column, sources=sources))
    compositions = []
    for composition in table.compositions:
        parts = [merge.name if part in merge.columns else part for part in composition.parts]
        is_inside = set(merge.columns) <= set(composition.parts) or merge.name not in parts
        total = composition.total if is_inside else None
        compositions.append(Composition(tuple(dict.fromkeys(parts)), total))
    return replace(table, columns=tuple(columns), compositions=tuple(compositions))


def apply_difference(table: Table, transform: Difference) -> Table:
    """Return `table` with the differences as its first composition.

    They include the share above the largest column, up to 1 or 100, and that in the smallest.
    """
    if len(set(transform.columns)) < 2:
        raise InputError(create_diagnostic("too-few-parts"))
    cumulative = [get_numbers(table, name) for name in transform.columns]
    total = 100.0 if np.fmax.reduce(cumulative[0], initial=0) > 1.05 else 1.0
    bounds = [np.full(table.row_count, total), *cumulative, np.zeros(table.row_count)]
    used_names, columns = {column.name for column in table.columns}, []
    for name, (upper, lower) in zip(_name_intervals(transform), pairwise(bounds), strict=True):
        used_names.add(name := make_unique_name(name, used_names))
        numbers = (upper - lower).round(RESULT_DECIMALS)
        columns.append(Column(name, numbers, sources=transform.columns))
    has_top_interval = (cumulative[0] < total).any() and not (cumulative[0] > 1.05 * total).any()
    parts = tuple(column.name for column in columns[0 if has_top_interval else 1 :])
    others = [each for each in table.compositions if set(each.parts).isdisjoint(transform.columns)]
    return replace(
        table,
        columns=(*table.columns, *columns),
        compositions=(Composition(parts, total), *others),
        diagnostics=(
            *(each for each in table.diagnostics if each.code not in DOUBT_CODES),
            create_count_diagnostic("differences", len(cumulative)),
        ),
    )


def _check_merge(table: Table, merge: Merge) -> None:
    if not merge.name.strip() or not merge.columns:
        raise InputError(create_diagnostic("merge-incomplete"))
    for index, name in enumerate(merge.columns):
        get_numbers(table, name)
        if name in merge.columns[:index] or name in table.replaced_columns:
            raise InputError(create_diagnostic("merged-twice", column=name))
    if table.has_column(merge.name) and merge.name not in merge.columns:
        raise InputError(create_diagnostic("name-taken", column=merge.name))


def _sum_columns(table: Table, merge: Merge) -> Column:
    """Return the sum. It is blank if every term is, or if a term is blank and others are zero."""
    sources = list(map(table.get_column, merge.columns))
    factors = np.array(compute_unit_factors(table, merge.columns))
    values = np.array([get_numbers(table, name) for name in merge.columns]) * factors[:, None]
    # A table that writes its zeros means "unknown" by a blank; one that has none means zero.
    is_missing = np.isnan(values).any(axis=0) if (values == 0).any() else np.isnan(values).all(0)
    # A negative term stays visible to screening, even if the other terms outweigh it.
    minima = np.fmin.reduce(values)
    numbers = np.where(minima < 0, minima, np.nansum(values, axis=0).round(RESULT_DECIMALS))
    typo_rows = np.unique(np.concatenate([source.typo_rows for source in sources]))
    is_missing[typo_rows] = True
    numbers[is_missing] = np.nan
    limits = np.array([source.detection_limit or np.nan for source in sources]) @ factors
    return Column(
        merge.name,
        numbers,
        detection_limit=None if np.isnan(limits) else float(limits),
        typo_rows=typo_rows,
        unit_size=max(filter(None, (source.unit_size for source in sources)), default=None),
    )


def _name_intervals(transform: Difference) -> list[str]:
    """Return a name for each interval, such as "> 2 mm", "2 mm – 1 mm" and "< 1 mm"."""
    prefixes = {_NUMBER.split(name)[0] for name in transform.columns}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    labels = [name.removeprefix(prefix) for name in transform.columns]
    sizes = [
        float(match[0].replace(",", "."))
        for label in labels[:2]
        if (match := _NUMBER.search(label))
    ]
    # Percent retained grows as the size falls, and percent passing as it rises.
    outer, inner = "<>" if len(sizes) == 2 and sizes[0] < sizes[1] else "><"
    intervals = [f"{upper} – {lower}" for upper, lower in pairwise(labels)]
    return [f"{outer} {labels[0]}", *intervals, f"{inner} {labels[-1]}"]
