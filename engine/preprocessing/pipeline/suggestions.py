"""Changes that could alter the answer, but that only the user can decide on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np

from engine.core.arrays import IntArray
from engine.core.diagnostics import Diagnostic, create_count_diagnostic, create_diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.table import Table
from engine.core.transforms import RowKind, Transform, Units, Weight
from engine.core.translation import _, format_list, ngettext, truncate_list
from engine.preprocessing import name_patterns
from engine.preprocessing.pipeline.cells import get_numbers
from engine.preprocessing.pipeline.suspect_rows import create_row_rule, is_survey, match_row_rule
from engine.preprocessing.row_screening import get_included_mask
from engine.preprocessing.units import find_stated_unit
from engine.readers.cells import BELOW_LIMIT_CELL, parse_cell
from engine.readers.keywords import tokenize_name

SURVEY_ROW_KINDS = tuple(kind for kind in get_args(RowKind) if kind != "quality-control")
MAX_LISTED_PARTS = 8
MAJOR_ELEMENTS = {"SI", "AL", "FE", "CA", "MG", "NA", "K", "TI"}
TRACE_ELEMENTS = {"BA", "SR", "ZR", "RB", "CR", "NI", "V", "ZN", "CE"}
MAX_MAJOR_PERCENT = 70
# A column named only "weight" is a sample weight if its mean is this close to 1, or if its 90th
# percentile is this many times its 10th, which is rare for the weights of people.
UNIT_MEAN_TOLERANCE, MIN_WEIGHT_RATIO = 0.25, 3


@dataclass(frozen=True, eq=False)
class Suggestion:
    diagnostic: Diagnostic
    action: str  # the label of the button that accepts it
    transforms: tuple[Transform, ...] = ()  # to add
    unticked_parts: tuple[str, ...] = ()
    row_indices: IntArray | None = None  # the rows to review, if it concerns some


def find_suggestions(table: Table, parts: tuple[str, ...]) -> list[Suggestion]:
    """Return the suggestions for `parts` of `table`. The cost is linear in the rows."""
    parts = tuple(filter(table.has_column, parts))
    return [
        *_suggest_survey_rules(table, parts),
        *_suggest_weight(table, parts),
        *_suggest_non_detects(table, parts),
        *suggest_units(table, parts),
    ]


def _suggest_survey_rules(table: Table, parts: tuple[str, ...]) -> Iterator[Suggestion]:
    if not is_survey(table):
        return
    is_included = get_included_mask(table)
    rules = [create_row_rule(table, kind, parts) for kind in SURVEY_ROW_KINDS]
    masks = {rule: match_row_rule(table, rule) & is_included for rule in rules}
    row_indices = np.flatnonzero(np.logical_or.reduce(list(masks.values())))
    if 0 < len(row_indices) < is_included.sum():
        counts = {rule.kind.replace("-", "_"): int(mask.sum()) for rule, mask in masks.items()}
        yield Suggestion(
            create_count_diagnostic("suspect-rows", len(row_indices), **counts),
            _("Leave them out"),
            tuple(rule for rule, mask in masks.items() if mask.any()),
            row_indices=row_indices,
        )


def _suggest_weight(table: Table, parts: tuple[str, ...]) -> Iterator[Suggestion]:
    for column in () if table.weight_column else table.columns:
        name = tokenize_name(column.name)
        if column.numbers is None or not name_patterns.WEIGHT.search(name) or column.name in parts:
            continue
        weights = subsample_rows(column.numbers[column.numbers > 0], 10_000)
        if (column.numbers < 0).any() or len(weights) < 2 or weights.min() == weights.max():
            continue
        low, high = np.quantile(weights, [0.1, 0.9])
        is_typical = abs(weights.mean() - 1) < UNIT_MEAN_TOLERANCE or high > MIN_WEIGHT_RATIO * low
        if name_patterns.SAMPLE_WEIGHT.search(name) or (is_typical and " " not in name):
            diagnostic = create_diagnostic("likely-weight", column=column.name)
            yield Suggestion(diagnostic, _("Weight the rows by it"), (Weight(column.name),))
            return


def suggest_units(table: Table, parts: tuple[str, ...]) -> Iterator[Suggestion]:
    """Suggest units if a rock's major elements have smaller numbers than its traces."""
    symbols = {part: name_patterns.parse_chemical_symbol(part) for part in parts}
    if TRACE_ELEMENTS.isdisjoint(symbols.values()):
        return
    columns = list(map(table.get_column, parts))
    if any(each.unit_size or each.numbers is None or find_stated_unit(each) for each in columns):
        return
    maxima = {part: np.fmax.reduce(get_numbers(table, part)) for part in parts}
    majors = [p for p in parts if symbols[p] in MAJOR_ELEMENTS and maxima[p] <= MAX_MAJOR_PERCENT]
    traces = tuple(part for part in parts if part not in majors)
    has_rock_major = {"AL", "FE", "SI"} & {symbols[part] for part in majors}
    if has_rock_major and any(symbols[p] in TRACE_ELEMENTS and maxima[p] > 100 for p in traces):
        diagnostic = create_diagnostic("unstated-units", majors=format_list(majors))
        transforms = Units("%", tuple(majors)), Units("ppm", traces)
        yield Suggestion(diagnostic, _("Convert them"), transforms)


def _suggest_non_detects(table: Table, parts: tuple[str, ...]) -> Iterator[Suggestion]:
    is_included, descriptions = get_included_mask(table), {}
    row_count = int(is_included.sum())
    for column in map(table.get_column, parts):
        if column.numbers is None or (column.text is None and not column.detection_limit):
            continue
        zero_rows = np.flatnonzero((column.numbers == 0) & is_included)
        if 2 * len(zero_rows) <= row_count:
            continue
        if (
            column.detection_limit
            or parse_cell(column.format_cell(int(zero_rows[0])))[0] == BELOW_LIMIT_CELL
        ):
            template = _("{part} in {count:,} of {rows:,} rows")
            facts = {"part": column.name, "count": len(zero_rows), "rows": row_count}
            descriptions[column.name] = template.format_map(facts)
    if descriptions:
        listing = format_list(truncate_list(descriptions.values(), MAX_LISTED_PARTS))
        diagnostic = create_count_diagnostic("non-detects", len(descriptions), parts=listing)
        action = ngettext("Untick it", "Untick them", len(descriptions))
        yield Suggestion(diagnostic, action, unticked_parts=tuple(descriptions))
