"""Recognition of rows that are not real samples: junk interviews, and a laboratory's controls."""

import re

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.table import Column, Table
from engine.core.transforms import Merge, RowKind, RowRule, get_transforms
from engine.preprocessing import name_patterns
from engine.preprocessing.pipeline.cells import factorize_column, get_numbers
from engine.readers.keywords import tokenize_name

# A speeder takes less than this fraction of the median time, a common rule in survey research.
SPEEDER_TIME_FRACTION = 1 / 3
# With fewer parts, an equal split is a plausible answer.
MIN_STRAIGHT_LINE_PARTS = 4


def create_row_rule(table: Table, kind: RowKind, parts: tuple[str, ...]) -> RowRule:
    """Return the rule for `kind`. Straight-liners are found in `parts` as they were answered."""
    if kind != "straight-liners":
        return RowRule(kind)
    merged_names = {merge.name for merge in get_transforms(table.pipeline, Merge)}

    def list_answers(name: str) -> list[str]:
        sources = table.get_column(name).sources if name in merged_names else ()
        return [answer for source in sources for answer in list_answers(source)] or [name]

    return RowRule(kind, tuple(answer for part in parts for answer in list_answers(part)))


def match_row_rule(table: Table, rule: RowRule) -> BoolArray:
    """Return the mask of the rows that `rule` excludes."""
    match rule.kind:
        case "previews":
            return _find_previews(table)
        case "speeders":
            return _find_speeders(table)
        case "straight-liners":
            return _find_straight_liners(table, rule.columns or table.suggested_parts)
        case "quality-control":
            return _find_quality_controls(table)


def is_survey(table: Table) -> bool:
    return bool(_find_columns(table, name_patterns.SURVEY_METADATA))


def _find_columns(table: Table, pattern: re.Pattern[str]) -> list[Column]:
    return [column for column in table.columns if pattern.fullmatch(tokenize_name(column.name))]


def _match_cells(column: Column, pattern: re.Pattern[str]) -> BoolArray:
    codes, texts = factorize_column(column)
    return np.array([bool(pattern.search(tokenize_name(text))) for text in texts])[codes]


def _find_previews(table: Table) -> BoolArray:
    is_preview = np.zeros(table.row_count, bool)
    for column in _find_columns(table, name_patterns.RESPONSE_STATUS):
        if column.numbers is None:
            is_preview |= _match_cells(column, name_patterns.PREVIEW)
        elif (column.numbers == 0).mean() > 0.5:  # Qualtrics: 0 is real, 1 a preview, 2 a test
            is_preview |= np.isin(column.numbers, (1, 2))
    return is_preview


def _find_speeders(table: Table) -> BoolArray:
    for column in _find_columns(table, name_patterns.INTERVIEW_DURATION):
        if column.numbers is not None and (column.numbers > 0).any():
            return column.numbers < SPEEDER_TIME_FRACTION * np.nanmedian(column.numbers)
    return np.zeros(table.row_count, bool)


def _find_straight_liners(table: Table, parts: tuple[str, ...]) -> BoolArray:
    """Return the rows whose parts are all equal, as nearly as whole points allow."""
    if len(parts) < MIN_STRAIGHT_LINE_PARTS:
        return np.zeros(table.row_count, bool)
    values = np.array([get_numbers(table, part) for part in parts])
    minima, maxima = values.min(axis=0), values.max(axis=0)
    tolerance = np.where(minima >= MIN_STRAIGHT_LINE_PARTS, 1, 1e-9 * minima)
    return (minima > 0) & (maxima - minima <= tolerance)


def _find_quality_controls(table: Table) -> BoolArray:
    """Return the rows that a label, or the heading of their section, calls a control."""
    headings = [heading.text for heading in table.headings]
    is_control_section = [name_patterns.QUALITY_CONTROL.search(tokenize_name(h)) for h in headings]
    heading_rows = [heading.row_number for heading in table.headings]
    section_indices = np.searchsorted(heading_rows, table.source_row_numbers)
    is_control = np.array([False, *map(bool, is_control_section)])[section_indices]
    text_columns = [column for column in table.columns if column.numbers is None]
    for column in text_columns:
        if column is text_columns[0] or name_patterns.SAMPLE_TYPE.search(
            tokenize_name(column.name)
        ):
            is_control |= _match_cells(column, name_patterns.QUALITY_CONTROL)
    return is_control
