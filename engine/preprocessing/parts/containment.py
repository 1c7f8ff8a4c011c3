"""Columns that contain others: subtotals, the higher levels of a hierarchy, and parent gates."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.row_operations import compute_upper_median
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.approximate_sums import has_local_cancellation
from engine.readers.keywords import tokenize_name
from engine.readers.robust_statistics import compute_robust_scale

# A column bounds another if it is at least this fraction of it, in this share of the rows.
BOUND_TOLERANCE, MIN_BOUNDED_SHARE = 0.99, 0.97
# The share of the parents in a hierarchy of names that must bound the sum of their children.
MIN_CONTAINING_SHARE = 0.8
# A subtotal differs from its items by rounding, or exceeds them because small ones are omitted.
MAX_SUBTOTAL_ERROR, MAX_OMITTED_SHARE = 0.02, 0.08
# The regression's coefficients may differ from 0 and 1 by this share of the subtotal, in all.
MAX_COEFFICIENT_ERROR = 0.25
# The error of a subtotal varies by under this fraction of what unrelated items would give.
MAX_ERROR_SPREAD_RATIO = 0.25
# The regression tests this many of the largest columns, and needs this many more rows than items.
MAX_SUBTOTAL_COUNT, MIN_SPARE_ROWS = 40, 8
# With no more rows than columns, a wider table is not searched.
MAX_UNSCREENED_COLUMNS = 60

# From the domain to the species. Each sums to at least this fraction of the next finer one.
TAXON_RANKS, MIN_RANK_RATIO = "dkpcofgs", 0.9

_PATH_SEPARATOR = re.compile(r"\s*(?:!!|[|;/>])\s*")


def find_hierarchy_levels(names: Sequence[str], values: FloatArray) -> list[BoolArray]:
    """Return a mask for each level of a hierarchy of `names`, the likeliest whole first.

    Names are paths, such as "Bacteria|Firmicutes". The list is empty unless, in N × D `values`,
    parents contain their children.
    """
    # Cytometry programs append the statistic to each path, as in "Live/T cells | Count".
    has_statistic = len({name.partition(" | ")[2] or name for name in names}) == 1
    paths = [tuple(_PATH_SEPARATOR.split(name))[: -1 if has_statistic else None] for name in names]
    index_by_path = {path: index for index, path in enumerate(paths)}
    children = defaultdict(list)
    for index, path in enumerate(paths):
        ancestors = (path[:depth] for depth in range(len(path) - 1, 0, -1))
        if parent := next((each for each in ancestors if each in index_by_path), None):
            children[index_by_path[parent]].append(index)
    if not children:
        return _find_rank_levels(names, values)
    is_containing = [
        _is_bound(values[:, parent], MIN_RANK_RATIO * values[:, indices].sum(axis=1))
        for parent, indices in children.items()
    ]
    if np.mean(is_containing) < MIN_CONTAINING_SHARE:
        return _find_rank_levels(names, values)
    is_leaf = ~np.isin(np.arange(len(paths)), list(children))
    depths = np.array(list(map(len, paths)))
    levels = [(depths == depth) | (is_leaf & (depths < depth)) for depth in np.unique(depths)[::-1]]
    # If the same children recur under many parents, they split each part and are not finer parts.
    leaf_counts = Counter(paths[index][-1] for indices in children.values() for index in indices)
    is_crossed = len(levels) == 2 and len(leaf_counts) <= leaf_counts.total() / 1.5
    return [level for level in levels[:: -1 if is_crossed else 1] if level.sum() > 1]


def _find_rank_levels(names: Sequence[str], values: FloatArray) -> list[BoolArray]:
    """Return a mask for each rank, as in "g__Blautia", finest first, if each has the whole."""
    ranks = np.array([(m := name_patterns.TAXON_RANK.match(name)) and m[1] for name in names])
    levels = [level for rank in TAXON_RANKS[::-1] if (level := ranks == rank).sum() > 1]
    sums = [values[:, level].sum(axis=1) for level in levels]
    is_nested = all(_is_bound(coarser, MIN_RANK_RATIO * finer) for finer, coarser in pairwise(sums))
    return levels if len(levels) > 1 and is_nested else []


def find_breakdown_columns(names: Sequence[str], values: FloatArray) -> BoolArray:
    """Return the mask of the columns such as "of which wheat" that an earlier column includes."""
    is_breakdown = np.array([bool(name_patterns.BREAKDOWN.search(tokenize_name(n))) for n in names])
    parent_indices = np.maximum.accumulate(np.where(is_breakdown, -1, np.arange(len(names))))
    for index in np.flatnonzero(is_breakdown):
        parent = parent_indices[index]
        is_breakdown[index] = parent >= 0 and _is_bound(values[:, parent], values[:, index])
    return is_breakdown


def find_repeated_iron(names: Sequence[str], values: FloatArray) -> BoolArray:
    """Return the mask of the iron oxides that repeat others: all but one total, if there is one."""
    is_iron = np.array([bool(name_patterns.IRON_OXIDE.match(name)) for name in names])
    is_total = np.array([bool(name_patterns.TOTAL_IRON.match(name)) for name in names])
    filled_counts = (values > 0).sum(axis=0)
    index = np.where(is_total, filled_counts, -1).argmax()
    # In a compilation, each row has only one of the forms.
    is_overlapping = ((values > 0) & (values[:, [index]] > 0)).sum(axis=0) > filled_counts / 2
    return is_iron & is_overlapping & is_total.any() & (np.arange(len(names)) != index)


def find_subtotal_columns(values: FloatArray) -> BoolArray:
    """Return the mask of the columns of N × D `values` that are sums of others, in any position."""
    is_subtotal = np.zeros(values.shape[1], bool)
    largest_indices = np.argsort(-values.mean(axis=0))[:MAX_SUBTOTAL_COUNT]
    for index in largest_indices[_is_predictable(values)[largest_indices]][::-1].tolist():
        rows = values[values[:, index] > 0]
        if len(rows) < MIN_SPARE_ROWS:
            continue
        ratios = rows / rows[:, [index]]
        is_item = (BOUND_TOLERANCE * ratios <= 1).mean(axis=0) >= MIN_BOUNDED_SHARE
        is_item &= ~is_subtotal  # its own items stand for it
        is_item &= ratios.any(axis=0) & (compute_upper_median(np.abs(ratios - 1)) > 0)
        if 2 <= is_item.sum() <= len(rows) - MIN_SPARE_ROWS:
            is_subtotal[index] = _has_unit_sum(ratios[:, is_item])
    return is_subtotal


def find_parent_gates(names: Sequence[str], values: FloatArray) -> BoolArray:
    """Return the mask of the columns that are named as a parent gate, and bound two others."""
    is_parent = np.array([bool(name_patterns.PARENT_GATE.match(tokenize_name(n))) for n in names])
    for index in np.flatnonzero(is_parent):
        is_parent[index] = sum(_is_bound(values[:, index], other) for other in values.T) > 2
    return is_parent


def _is_predictable(values: FloatArray) -> BoolArray:
    """Return whether each column is nearly a linear function of the others, by one inversion."""
    if len(values) <= values.shape[1]:
        return np.full(values.shape[1], values.shape[1] <= MAX_UNSCREENED_COLUMNS)
    shares = values / (np.abs(values).sum(axis=1, keepdims=True) + 1e-300)
    shares /= np.linalg.norm(shares, axis=0) + 1e-300
    precisions = np.linalg.inv(shares.T @ shares + 1e-9 * np.eye(values.shape[1])).diagonal()
    return precisions > MAX_OMITTED_SHARE**-2


def _is_bound(values: FloatArray | float, other_values: FloatArray) -> bool:
    return bool((values >= BOUND_TOLERANCE * other_values).mean() >= MIN_BOUNDED_SHARE)


def _has_unit_sum(ratios: FloatArray) -> bool:
    """Return whether some columns of N × D `ratios` sum to 1 in every row, beyond chance."""
    if np.quantile(ratios.sum(axis=1), 0.1) < 1 - 2 * MAX_OMITTED_SHARE:
        return False
    # Least squares gives each item a coefficient of 1, and every other column 0.
    scales = ratios.mean(axis=0)
    coefficients = np.linalg.lstsq(ratios / scales, np.ones(len(ratios)))[0] / scales
    if np.abs(coefficients - (is_item := coefficients > 0.5)) @ scales > MAX_COEFFICIENT_ERROR:
        return False
    items = ratios[:, is_item]
    errors = 1 - items.sum(axis=1)
    max_error = MAX_OMITTED_SHARE if _is_bound(1.0, items.sum(axis=1)) else MAX_SUBTOTAL_ERROR
    return bool(
        is_item.sum() > 1
        and compute_upper_median(np.abs(errors)) <= max_error
        and compute_robust_scale(errors)
        < MAX_ERROR_SPREAD_RATIO * np.hypot.reduce(items.std(axis=0))
        and has_local_cancellation(items)
    )
