"""Detection of long tables and transaction logs, which have a line for each row and part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from typing import Self

import numpy as np

from engine.core.arrays import IntArray
from engine.core.table import Column, Table
from engine.core.transforms import Filter, Pipeline, Pivot, get_transforms
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.column_roles import find_likely_parts
from engine.preprocessing.pipeline.cells import combine_codes, factorize_column, find_first_rows
from engine.preprocessing.pipeline.pivot import encode_keys
from engine.readers import keywords, limits

# A pivot must leave this many rows, with this many parts in each on average.
MIN_ROW_COUNT, MIN_PARTS_PER_ROW = 3, 1.5
# A further key, such as the year, must leave this share of each row's parts; a date in a log
# of purchases does not.
MIN_RETAINED_FILL = 0.6
# The structure is sought among this many columns, and a question has this many choices.
MAX_DIMENSION_COUNT, MAX_CHOICE_COUNT = 16, 4
# Counts of lines are worth offering if a row has this many for each of its parts, on average.
MIN_LINES_PER_CELL = 1.5
# Most columns that are not functions of another are found not to be in this many lines.
SCREENING_LINE_COUNT = 5000


@dataclass(frozen=True, eq=False)
class Dimension:
    """A column of repeated labels."""

    column: Column
    tokens: str
    codes: IntArray
    levels: list[str]

    @classmethod
    def from_column(cls, column: Column) -> Self:
        return cls(column, keywords.tokenize_name(column.name), *factorize_column(column))

    @property
    def key_score(self) -> int:
        is_subject = bool(name_patterns.SUBJECT_KEY.search(self.tokens))
        return 2 if is_subject else int(bool(name_patterns.PLACE_KEY.search(self.tokens)))

    @property
    def is_unnamed_number(self) -> bool:
        """Whether the values are numbers that may repeat by chance, as margins of error do."""
        return self.column.numbers is not None and not keywords.is_label(self.column.name)

    @property
    def has_part_names(self) -> bool:
        levels = self.levels[:100]
        taxon_count = sum(bool(name_patterns.TAXON.search(level)) for level in levels)
        return name_patterns.are_chemical_names(levels) or taxon_count > len(levels) / 2

    @property
    def is_measure_kind(self) -> bool:
        return bool(name_patterns.MEASURE_KIND.search(self.tokens)) and not self.has_part_names

    @property
    def category_score(self) -> int:
        is_named = name_patterns.PART_CATEGORY.search(self.tokens) or _is_sieve_size(self.column)
        if is_named or self.has_part_names:
            return 0 if self.is_measure_kind else 2 + self.has_part_names
        is_key = self.key_score or keywords.YEAR.search(self.tokens)
        return -1 if is_key or self.is_measure_kind else int(self.column.numbers is None)


def find_value_columns(table: Table) -> list[Column]:
    """Return the numeric columns that hold quantities, as opposed to keys, codes and dates."""
    columns = [column for column in table.columns if column.numbers is not None]
    if not columns:
        return []
    is_likely = find_likely_parts(columns, table.columns)
    return [
        column
        for column, is_quantity in zip(columns, is_likely, strict=True)
        if (_is_measure(column) or (is_quantity and not _is_descriptor(column)))
        and _has_distinct_values(column)
    ]


def has_value_name(column: Column) -> bool:
    return bool(name_patterns.VALUE.fullmatch(keywords.tokenize_name(column.name)))


def is_long_form_plausible(value_columns: Sequence[Column]) -> bool:
    """Return whether the quantities are too few, or too generic in name, to be the parts."""
    names = [keywords.tokenize_name(column.name) for column in value_columns]
    measure_kinds = {match[0] for name in names if (match := name_patterns.MEASURE.search(name))}
    # "Votes A" and "Votes B" are parts, but "Quantity" and "Price" are not.
    return len(names) <= 2 or len(measure_kinds) > len(names) / 2


def find_pivots(
    table: Table,
    value_columns: Sequence[Column],
    category_name: str | None = None,
    is_wide_plausible: bool = False,
) -> list[Pipeline]:
    """Return the distinct ways to pivot `table`, most likely first.

    If `is_wide_plausible`, the names must say that the table is long, as well as its structure.
    With no `value_columns`, the lines are counted.
    """
    dimensions = _find_dimensions(table, value_columns, category_name)
    # Beside a place, "Subject" is the topic of a statistic.
    subject = next((each for each in dimensions if each.tokens == "subject"), None)
    if is_wide_plausible or not any(each.key_score == 1 for each in dimensions):
        subject = None
    categories = [
        each
        for each in dimensions
        if each.column.name == category_name
        or (
            not category_name
            and (each.category_score > is_wide_plausible or each is subject)
            and len(each.levels) <= limits.MAX_COLUMNS
        )
    ]
    # Of a department and its products, the former is a usable set of parts. Without a telling
    # name, the parts are the dimension with fewer levels.
    categories.sort(key=lambda each: (-each.category_score, len(each.levels) < 3, len(each.levels)))
    pipelines: list[Pipeline] = []
    for category in categories:
        others = [each for each in dimensions if not _is_function_of(each.codes, category.codes)]
        if not (keys := _find_keys(category, others, bool(category_name), not value_columns)):
            continue
        row_codes = combine_codes(*(key.codes for key in keys))
        if not (value_columns or category_name or _is_countable(table, category, row_codes)):
            continue
        # With no telling name, any dimension that gives more rows than parts may be the parts.
        if row_codes.max() >= len(category.levels) or not (pipelines or category is subject):
            pipelines += _create_pipelines(category, keys, row_codes, value_columns)
        if pipelines and category.category_score > 1:
            break
    return pipelines


def _is_countable(table: Table, category: Dimension, row_codes: IntArray) -> bool:
    """Return whether `category` is text, and no likely part varies between the lines of a row."""
    columns = [column for column in table.columns if column.numbers is not None]
    likely_parts = compress(columns, find_likely_parts(columns, table.columns)) if columns else ()
    is_text = category.column.numbers is None
    return is_text and not any(_varies_within(column, row_codes) for column in likely_parts)


def add_count_pivot(table: Table, pipelines: list[Pipeline]) -> list[Pipeline]:
    """Return `pipelines` and one that counts lines, if they sum what may be no amount at all.

    Each line of a list of specimens has a length, but its parts are the numbers of specimens.
    """
    pivots = [pivot for pipeline in pipelines for pivot in get_transforms(pipeline, Pivot)]
    names = [keywords.tokenize_name(name) for pivot in pivots for name in pivot.value_columns]
    if not names or any(map(name_patterns.MEASURE.search, names)):
        return pipelines
    count_pivot = replace(pivots[0], value_columns=())
    cell_codes = encode_keys(table, (*count_pivot.key_columns, *count_pivot.name_columns))[0]
    if table.row_count < MIN_LINES_PER_CELL * (cell_codes.max() + 1):
        return pipelines
    return [*pipelines[: MAX_CHOICE_COUNT - 1], (count_pivot,)]


def _create_pipelines(
    category: Dimension, keys: list[Dimension], row_codes: IntArray, value_columns: Sequence[Column]
) -> list[Pipeline]:
    kinds = [key for key in keys if key.is_measure_kind]
    key_names = tuple(key.column.name for key in keys if key not in kinds)
    pivots = [
        Pivot((category.column.name,), (column.name,), key_names)
        for column in value_columns
        if _varies_within(column, row_codes)
    ]
    if not value_columns:
        return [(Pivot((category.column.name,), (), tuple(key.column.name for key in keys)),)]
    if kinds and pivots:  # such as production and yield, which must not be rows of one table
        return [(pivots[0], Filter(kinds[0].column.name, "=", each)) for each in kinds[0].levels]
    return [(pivot,) for pivot in pivots]


def _is_measure(column: Column) -> bool:
    return bool(name_patterns.MEASURE.fullmatch(keywords.tokenize_name(column.name)))


def _has_distinct_values(column: Column) -> bool:
    """Return whether `column` is neither empty nor constant, as flags and scale factors are."""
    assert column.numbers is not None
    return bool(np.fmin.reduce(column.numbers) < np.fmax.reduce(column.numbers))


def _is_sieve_size(column: Column) -> bool:
    return bool(name_patterns.SIEVE_SIZE.fullmatch(keywords.tokenize_name(column.name)))


def _is_descriptor(column: Column) -> bool:
    """Return whether `column` is a key, a time or an attribute of the row."""
    name = keywords.tokenize_name(column.name)
    if name_patterns.MEASURE.search(name):
        return False
    patterns = name_patterns.SUBJECT_KEY, name_patterns.PLACE_KEY, keywords.YEAR, keywords.CATEGORY
    assert column.numbers is not None
    is_integer = not (column.numbers[:SCREENING_LINE_COUNT] % 1 > 0).any()
    is_label = is_integer and any(pattern.search(name) for pattern in patterns)
    if is_integer and not is_label and len(column) <= SCREENING_LINE_COUNT * MAX_DIMENSION_COUNT:
        counts = np.unique_counts(column.numbers).counts
        is_label = bool(counts.min() == counts.max() > 1)  # a grid
    return is_label or _is_sieve_size(column) or bool(name_patterns.DESCRIPTOR.search(name))


def _find_dimensions(
    table: Table, value_columns: Sequence[Column], required_name: str | None
) -> list[Dimension]:
    """Return the columns of repeated labels. Of a name and its code, only the name is kept."""
    columns = [
        column
        for column in table.columns
        if column not in value_columns
        and (
            column.numbers is None
            or _is_sieve_size(column)
            or (
                _has_distinct_values(column)
                and not (column.numbers[:SCREENING_LINE_COUNT] % 1 > 0).any()
            )
        )
    ]
    columns.sort(
        key=lambda column: (
            column.name != required_name,
            column.numbers is not None,
            bool(keywords.ID.search(keywords.tokenize_name(column.name))),
        )
    )
    dimensions: list[Dimension] = []
    for dimension in map(Dimension.from_column, columns[:MAX_DIMENSION_COUNT]):
        is_repeated = 2 <= len(dimension.levels) <= table.row_count / MIN_PARTS_PER_ROW
        if is_repeated and not any(
            np.array_equal(dimension.codes, each.codes) for each in dimensions
        ):
            dimensions.append(dimension)
    return dimensions


def _find_keys(
    category: Dimension, dimensions: list[Dimension], is_given: bool, is_count: bool
) -> list[Dimension]:
    """Return the dimensions that identify a row, or none if the table is not long in `category`."""

    def count_cells(keys: Sequence[Dimension]) -> tuple[int, int]:
        row_codes = combine_codes(*(key.codes for key in keys))
        return int(row_codes.max()) + 1, int(combine_codes(row_codes, category.codes).max()) + 1

    line_count = len(category.codes)
    # Another list of parts, as "Sector" is beside "Fuel", is the key only if nothing else can be.
    candidates = [each for each in dimensions if each.category_score < 2 or each.key_score]
    candidates = sorted(
        candidates or dimensions,
        key=lambda each: (
            each.is_measure_kind,
            -each.key_score,
            each.is_unnamed_number,
            -len(each.levels),
        ),
    )
    for key in candidates:
        row_count, cell_count = count_cells([key])
        if cell_count >= MIN_PARTS_PER_ROW * row_count and not key.is_measure_kind:
            break
    else:
        return []
    # Repeated cells may be told apart by more keys, as in a panel of countries and years.
    other_candidates = [each for each in candidates if not _is_function_of(each.codes, key.codes)]
    is_resolved = cell_count == line_count
    if is_count:  # any two columns of labels can be counted, so a name must support it
        is_named = is_given or key.key_score > 0 or category.category_score > 1
        return [key] if is_named and row_count >= MIN_ROW_COUNT else []
    for count in () if is_resolved else (1, 2):
        for extra_keys in combinations(other_candidates[:MAX_CHOICE_COUNT], count):
            new_row_count, new_cell_count = count_cells([key, *extra_keys])
            is_filled = new_cell_count / new_row_count >= MIN_RETAINED_FILL * cell_count / row_count
            if is_filled and new_cell_count >= 0.99 * line_count:
                return [key, *extra_keys]
    # Repeated cells are summed only if the names say that the table is a log of purchases.
    is_log = key.key_score > 0 and (is_given or key.key_score + category.category_score > 2)
    return [key] if row_count >= MIN_ROW_COUNT and (is_resolved or is_log) else []


def _is_function_of(codes: IntArray, other_codes: IntArray) -> bool:
    return bool((codes == codes[find_first_rows(other_codes)][other_codes]).all())


def _varies_within(column: Column, row_codes: IntArray) -> bool:
    assert column.numbers is not None
    values = np.nan_to_num(column.numbers)
    return bool((values != values[find_first_rows(row_codes)][row_codes]).any())
