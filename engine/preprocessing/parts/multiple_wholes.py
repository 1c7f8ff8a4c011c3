"""Sets of columns that hold several wholes, such as two elections or two methods of analysis."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.preprocessing import name_patterns
from engine.readers.keywords import tokenize_name

# Two wholes have at least this many parts in common, and a qualifier has at most this many tokens.
MIN_SHARED_PARTS, MAX_QUALIFIER_TOKENS = 3, 4
TOTAL_TOLERANCE, MAX_SUM_RATIO = 0.01, 1.2

_TOKEN = re.compile(r"[^\W_]+|%")


type QualifiedIndices = dict[str, dict[str, int]]  # by qualifier, and then by stem


def group_by_qualifier(names: Sequence[str]) -> list[IntArray]:
    """Return the indices of each whole, largest first, if `names` repeat with a prefix or suffix.

    The qualifiers must be such as years, since "Men 0–14" and "Women 0–14" may be in one whole.
    """
    for wholes in _iter_repeated_stems(names):
        qualifiers = [qualifier.lower() for qualifier in wholes if qualifier]
        is_qualified = all(map(name_patterns.WHOLE_QUALIFIER.search, qualifiers))
        if is_qualified or name_patterns.are_chemical_names([*next(iter(wholes.values()))]):
            return [np.array(sorted(indices.values())) for indices in wholes.values()]
    return []


def group_by_population(names: Sequence[str]) -> QualifiedIndices:
    """Return the indices of `names`, if they are the same stems for each of several populations."""
    if not any(name_patterns.POPULATION.search(tokenize_name(name)) for name in names[:1]):
        return {}
    for wholes in _iter_repeated_stems(names):
        stem_sets = {frozenset(indices) for indices in wholes.values()}
        is_crossed = len(stem_sets) == 1 and sum(map(len, wholes.values())) == len(names)
        if is_crossed and all(name_patterns.POPULATION.search(each.lower()) for each in wholes):
            return wholes
    return {}


def _iter_repeated_stems(names: Sequence[str]) -> Iterator[QualifiedIndices]:
    """Yield each split into qualifiers and stems in which most `names` repeat their stem."""
    token_lists = [_TOKEN.findall(name) for name in names]
    max_length = min(MAX_QUALIFIER_TOKENS, max(map(len, token_lists), default=0) - 1)
    for length, direction in product(range(max_length, 0, -1), (-1, 1)):
        indices_by_qualifier: QualifiedIndices = defaultdict(dict)
        spellings: dict[str, str] = {}
        for index, tokens in enumerate(token_lists):
            tokens, boundary = tokens[::direction], length if len(tokens) > length else 0
            qualifier = " ".join(tokens[:boundary][::direction])
            qualifier = spellings.setdefault(qualifier.lower(), qualifier)
            indices_by_qualifier[qualifier][" ".join(tokens[boundary:][::direction])] = index
        groups = sorted(indices_by_qualifier.items(), key=lambda item: -len(item[1]))
        main_stems = groups[0][1].keys()
        wholes = {
            qualifier: indices
            for qualifier, indices in groups
            if len(indices.keys() & main_stems) >= max(MIN_SHARED_PARTS, len(indices) / 3)
        }
        if len(wholes) > 1 and sum(map(len, wholes.values())) > len(names) / 2:
            yield wholes


def find_excess_columns(values: FloatArray, total: float) -> BoolArray:
    """Return the mask of the sparse columns of N × D `values` whose rows always exceed `total`."""
    is_filled, is_excessive = values > 0, values.sum(axis=1) > MAX_SUM_RATIO * total
    filled_counts = is_filled.sum(axis=0)
    is_sparse = (filled_counts > 1) & (filled_counts < len(values) / 2)
    return is_sparse & (is_filled[is_excessive].sum(axis=0) > 0.9 * filled_counts)


def split_zero_filled_wholes(values: FloatArray, total: float) -> list[BoolArray]:
    """Return two masks if N × D `values` are two wholes side by side, each of which may be zeros.

    Only rows that have both show it, by summing to twice `total`.
    """
    left_sums = values.cumsum(axis=1) / total
    right_sums = left_sums[:, -1:] - left_sums
    if (np.abs(left_sums[:, -1] - 2) < 2 * TOTAL_TOLERANCE).sum() < 2:
        return []
    errors = np.maximum(*(np.minimum(sums, np.abs(sums - 1)) for sums in (left_sums, right_sums)))
    is_boundary = (errors < TOTAL_TOLERANCE).mean(axis=0) > 0.95
    if not is_boundary[1:-2].any():
        return []
    is_left = np.arange(values.shape[1]) <= 1 + is_boundary[1:].argmax()
    return sorted([is_left, ~is_left], key=lambda mask: -values[:, mask].sum())
