"""The Join transform, and detection of the key that two tables share."""

__lazy_modules__ = ["pandas"]

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from engine.core.arrays import BoolArray, IntArray, TextArray
from engine.core.diagnostics import InputError, create_count_diagnostic, create_diagnostic
from engine.core.table import Column, Composition, Table
from engine.core.transforms import Join
from engine.core.translation import format_list, quote_name
from engine.core.unique_names import make_unique_name
from engine.preprocessing.parts.composition_detection import DETECTION_CODES, METADATA_CODES
from engine.preprocessing.pipeline.cells import (
    factorize_column,
    match_equal_cells,
    normalize_cell,
    take_cells,
)
from engine.readers import limits

# A key is sought in this many leading rows and columns of each table.
KEY_SEARCH_ROW_COUNT, KEY_SEARCH_COLUMN_COUNT = 20_000, 40
# The share of a key's rows in the joined table that are distinct, and of its values that match.
MIN_DISTINCT_SHARE, MIN_MATCHED_SHARE = 0.8, 0.5


def create_join(table: Table, joined_table: Table, key: str | None = None) -> Join:
    """Return the Join on the key that the tables share, whatever it is named in each.

    `key` is its name in either table, or "NAME=JOINED_NAME". Raise InputError if there is no such
    key, or several.
    """
    names, joined_names = (
        [column.name for column in each.columns[:KEY_SEARCH_COLUMN_COUNT] if _can_be_key(column)]
        for each in (table, joined_table)
    )
    if key is not None:
        name, _separator, joined_name = key.partition("=")
        if table.has_column(key) and joined_table.has_column(key):
            return Join(joined_table, key, key)
        if table.has_column(name) and joined_table.has_column(joined_name):
            return Join(joined_table, name, joined_name)
        if table.has_column(key):
            names = [key]
        else:
            joined_names = [joined_table.get_column(joined_name or key).name]
    keys = {name: _sample_keys(table.get_column(name)) for name in names}
    joined_keys = {name: _sample_keys(joined_table.get_column(name)) for name in joined_names}
    min_distinct_count = MIN_DISTINCT_SHARE * min(joined_table.row_count, KEY_SEARCH_ROW_COUNT)
    scores = {}
    for name, joined_name in product(keys, joined_keys):
        values, joined_values = keys[name], joined_keys[joined_name]
        has_same_name = normalize_cell(name) == normalize_cell(joined_name)
        is_distinct = len(joined_values) >= min_distinct_count
        # Small counts match row numbers by chance, so differently named keys must overlap fully.
        overlap = len(values & joined_values) / max(len(values), len(joined_values), 1)
        if (has_same_name and is_distinct) or overlap >= MIN_MATCHED_SHARE:
            scores[name, joined_name] = (is_distinct, has_same_name, round(overlap, 1))
    best_pairs = [pair for pair, score in scores.items() if score == max(scores.values())]
    if not best_pairs:
        raise InputError(create_diagnostic("no-key", file=joined_table.name))
    joins = [Join(joined_table, *pair) for pair in best_pairs]
    first_rows, *other_rows = (_match_rows(table, join)[0] for join in joins) if joins[1:] else [0]
    if not all(np.array_equal(first_rows, rows) for rows in other_rows):
        keys_text = format_list(quote_name(join.key) for join in joins)
        raise InputError(create_diagnostic("ambiguous-key", file=joined_table.name, keys=keys_text))
    return joins[0]


def apply_join(table: Table, join: Join) -> Table:
    """Return `table` with the joined columns, which are blank in a row whose key has no match."""
    file = join.table.name
    limits.check_shape(table.row_count, len(table.columns) + len(join.table.columns) - 1)
    joined_rows, is_conflicting = _match_rows(table, join)
    diagnostics = []
    for code, row_mask in (
        ("join-unmatched", (joined_rows < 0) & ~is_conflicting),
        ("join-duplicates", is_conflicting),
    ):
        if len(rows := np.flatnonzero(row_mask)):
            row = int(table.source_row_numbers[rows[0]])
            diagnostics.append(create_count_diagnostic(code, len(rows), file=file, row=row))
    if not (joined_rows >= 0).any():
        error = create_diagnostic("join-failed", file=file, key=join.key, reason=diagnostics[-1])
        raise InputError(error)
    is_used = np.zeros(join.table.row_count + 1, bool)
    is_used[joined_rows] = True
    if unused_count := int((~is_used[:-1]).sum()):
        diagnostics.append(create_count_diagnostic("join-unused", unused_count, file=file))

    used_names, new_names = {column.name for column in table.columns}, {}
    for column in join.table.columns:
        if column.name != join.joined_key:
            new_names[column.name] = make_unique_name(column.name, used_names)
            used_names.add(new_names[column.name])
    columns = [
        replace(take_cells(join.table.get_column(name), joined_rows), name=new_name)
        for name, new_name in new_names.items()
    ]
    compositions = [
        Composition(tuple(new_names[part] for part in each.parts if part in new_names), each.total)
        for each in join.table.compositions
    ]
    compositions = [each for each in compositions if each.parts[1:]]
    diagnostics[:0] = table.diagnostics
    # The first file may be the one that describes the samples.
    if (
        _has_metadata_columns(table)
        and compositions
        and not _has_metadata_columns(join.table)
        and len(compositions[0].parts) > len(table.suggested_parts)
    ):
        compositions += table.compositions
        diagnostics = [each for each in diagnostics if each.code not in DETECTION_CODES]
    else:
        compositions[:0] = table.compositions
    return replace(
        table,
        columns=(*table.columns, *columns),
        compositions=tuple(compositions),
        diagnostics=tuple(diagnostics),
    )


def _has_metadata_columns(table: Table) -> bool:
    return any(each.code in METADATA_CODES for each in table.diagnostics)


def _can_be_key(column: Column) -> bool:
    return column.numbers is None or not (column.numbers[:KEY_SEARCH_ROW_COUNT] % 1 > 0).any()


def _sample_keys(column: Column) -> set[str]:
    head = take_cells(column, np.arange(min(len(column), KEY_SEARCH_ROW_COUNT)))
    return set(map(_normalize_key, factorize_column(head)[1])) - {""}


def _normalize_key(text: str) -> str:
    """Return `text` as another program may have written it: "007" as "7", and "7.0" as "7"."""
    text = normalize_cell(text)
    digits = text.removesuffix(".0")
    return digits.lstrip("0") or "0" if digits.isdecimal() else text


def _match_rows(table: Table, join: Join) -> tuple[IntArray, BoolArray]:
    """Return each row's index in `join.table` or −1, and the mask of rows with conflicting ones."""
    columns = table.get_column(join.key), join.table.get_column(join.joined_key)
    keys, joined_keys = _encode_keys(*columns)
    first_rows = np.full(max(keys.max(), joined_keys.max()) + 2, -1)  # the last is for code −1
    first_rows[joined_keys[::-1]] = np.arange(len(joined_keys))[::-1]
    first_rows[-1] = -1
    is_repeat = (first_rows[joined_keys] != np.arange(len(joined_keys))) & (joined_keys >= 0)
    repeated_rows = np.flatnonzero(is_repeat)
    is_conflicting = np.zeros(len(first_rows), bool)
    for column in join.table.columns if len(repeated_rows) else ():
        if column.name != join.joined_key:
            original_rows = first_rows[joined_keys[repeated_rows]]
            is_different = ~match_equal_cells(column, repeated_rows, original_rows)
            is_conflicting[joined_keys[repeated_rows[is_different]]] = True
    return np.where(is_conflicting, -1, first_rows)[keys], is_conflicting[keys]


def _encode_keys(column: Column, joined_column: Column) -> list[IntArray]:
    """Return codes for both columns that are equal where their keys are. A blank key is −1."""
    pair, split_indices = (column, joined_column), [len(column)]
    numbers = [each.numbers for each in pair if each.numbers is not None and each.text is None]
    if len(numbers) == 2:
        return np.split(pd.factorize(np.concatenate(numbers))[0], split_indices)
    cells = np.concatenate([_get_key_texts(each) for each in pair])
    codes, texts = pd.factorize(cells)
    is_joined = np.zeros(len(texts), bool)
    is_joined[codes[len(column) :]] = True
    if is_joined.all():  # every key matches as it is written
        codes[cells == ""] = -1
    else:
        normalized_keys = np.array([_normalize_key(text) or None for text in texts], object)
        normalized_codes = pd.factorize(normalized_keys)[0]
        # Keys that the joined table tells apart, such as "a" and "A", are compared as written.
        joined_codes = normalized_codes[is_joined]
        if len(np.unique(joined_codes)) < len(joined_codes):
            normalized_codes = np.where(normalized_codes < 0, -1, np.arange(len(texts)))
        codes = normalized_codes[codes]
    return np.split(codes, split_indices)


def _get_key_texts(column: Column) -> TextArray:
    if column.numbers is None:
        assert column.text is not None
        return column.text
    codes, texts = factorize_column(column)
    return np.array(texts, object)[codes]
