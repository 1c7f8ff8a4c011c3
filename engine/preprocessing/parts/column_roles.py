"""Numeric columns that are rarely parts: IDs, years, coordinates, uncertainties, hidden columns.

A name alone is insufficient: "Y" may be yttrium, "No" a count of votes, "SD" a party.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import BoolArray
from engine.core.table import Column
from engine.core.unique_names import strip_numeric_suffix
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.column_heads import HEAD_ROW_COUNT, ColumnHead, iter_column_heads
from engine.readers import keywords
from engine.readers.cells import is_code
from engine.readers.column_names import format_default_name

# This many consecutive integers are row numbers, regardless of the column name.
MIN_SEQUENCE_LENGTH = 6
# This many values that cover 1..k are ranks if all are distinct, and group numbers if sorted.
MIN_RANK_COUNT = 12
# Integers in this range are years, regardless of the column name.
YEAR_RANGE = (1900, 2060)
# Among more two-letter column names than this, "ID" is a US state code.
TWO_LETTER_NAME_THRESHOLD = 20
# Covers the week numbers of a year.
MAX_CATEGORY_CODE = 53
# This many major oxides indicate an oxide analysis; SO4 and NO3 in water, or CO2 in air, do not.
MIN_OXIDE_COUNT = 4


def find_likely_parts(columns: Sequence[Column], table_columns: Sequence[Column]) -> BoolArray:
    """Return the mask of the numeric `columns` whose names and values are plausible for parts."""
    names = [keywords.tokenize_name(strip_numeric_suffix(column.name)) for column in columns]
    heads = list(iter_column_heads([each.numbers for each in columns if each.numbers is not None]))
    negative_answer_names = {
        name.removesuffix("yes") + "no" for name in names if keywords.get_last_token(name) == "yes"
    }
    two_letter_count = sum(len(name) == 2 for name in names)
    is_id_state_code = names[0] != "id" and two_letter_count > TWO_LETTER_NAME_THRESHOLD
    names = [
        "" if name in negative_answer_names or (is_id_state_code and name == "id") else name
        for name in names
    ]
    non_part_mask = np.array(list(map(_is_label, names, heads, columns, strict=True)))
    non_part_mask |= [column.is_hidden for column in columns]
    if columns[0] is table_columns[0] and _is_row_identifier(heads[0], table_columns):
        non_part_mask[0] = True
    # Years are detected by value alone, unless another column has the same magnitude.
    year_candidate_indices = [i for i, head in enumerate(heads) if 1000 < head.median < 4000]
    if len(year_candidate_indices) == 1 and _is_year_column(heads[year_candidate_indices[0]]):
        non_part_mask[year_candidate_indices] = True
    is_uncertainty = _find_uncertainty_columns(names, [column.name for column in columns])
    return ~(non_part_mask | find_coordinates(names) | is_uncertainty)


def find_oxide_columns(names: Sequence[str]) -> BoolArray:
    """Return the mask of oxide columns, and of adjacent fluorine, chlorine and sulfur."""
    oxide_mask = np.array([bool(name_patterns.OXIDE.match(name)) for name in names])
    oxide_mask &= [name[:2] not in ("Co", "No", "Mo", "Ho") for name in names]
    major_count = sum(bool(name_patterns.MAJOR_OXIDE.match(name)) for name in names)
    oxide_mask &= major_count >= MIN_OXIDE_COUNT
    volatile_mask = np.array([bool(name_patterns.VOLATILE_ELEMENT.match(name)) for name in names])
    run_ids = np.cumsum(~(oxide_mask | volatile_mask))
    return (oxide_mask | volatile_mask) & np.isin(run_ids, run_ids[oxide_mask])


def _is_row_identifier(head: ColumnHead, table_columns: Sequence[Column]) -> bool:
    """Return whether the first column's `head` is unique, and it is unnamed or precedes text."""
    if head.value_count < MIN_SEQUENCE_LENGTH or not head.is_unique:
        return False
    first_column, second_column = table_columns[:2]
    if first_column.name == format_default_name(0) and second_column.name != format_default_name(1):
        return True
    return second_column.numbers is None and head.is_integer


def _is_label(name: str, head: ColumnHead, column: Column) -> bool:
    count = head.value_count
    if count > 2 and head.distinct_count == 1 and keywords.LABEL.search(name):
        return True
    if head.minimum < 0 and keywords.DIFFERENCE.search(name):
        return True
    if not count or not head.is_integer:
        return False
    # Most interviews have one status, whereas a party named Progress has varying votes.
    if head.median_count > count / 2 and (
        name_patterns.RESPONSE_STATUS.fullmatch(name)
        or name_patterns.SURVEY_METADATA.fullmatch(name)
    ):
        return True
    has_id_name = keywords.ID.search(name) or keywords.UNNAMED_INDEX.fullmatch(name)
    if has_id_name or _has_zero_padded_codes(column):
        return True
    if count >= MIN_SEQUENCE_LENGTH and head.unit_step_count / (count - 1) > 0.8:
        return True
    if _is_date_column(head) and keywords.YEAR.search(name):
        return True
    is_one_based_range = head.minimum == 1 < head.maximum == head.distinct_count
    if count >= MIN_RANK_COUNT and is_one_based_range and (head.is_unique or head.is_sorted):
        return True
    last_token = keywords.get_last_token(name)
    if keywords.NUMBER_ABBREVIATION.fullmatch(last_token):
        return head.is_unique and (head.is_sorted or name != last_token)
    if (head.is_sorted or _is_dense_unique_range(head)) and keywords.LABEL.fullmatch(last_token):
        return True
    return head.maximum <= MAX_CATEGORY_CODE and bool(keywords.CATEGORY.fullmatch(name))


def _has_zero_padded_codes(column: Column) -> bool:
    """Return whether `column` has leading zeros consistently, rather than in one mistyped cell."""
    if column.text is None:
        return False
    head = column.text[:HEAD_ROW_COUNT]
    if not (code_count := sum(map(is_code, filter(None, head.tolist())))):
        return False
    cell_lengths = {len(column.format_cell(row_index)) for row_index in range(len(head))}
    return code_count > 2 or len(cell_lengths - {0}) == 1


def _is_dense_unique_range(head: ColumnHead) -> bool:
    """Return whether the values are unique and span a narrow range, which is rare for amounts."""
    minimum, maximum = head.minimum, head.maximum
    is_narrow = maximum - minimum < 3 * head.distinct_count or maximum < 1.5 * minimum
    return head.is_unique and is_narrow


def _is_year_column(head: ColumnHead) -> bool:
    min_year, max_year = YEAR_RANGE
    return head.is_integer and min_year <= head.minimum <= head.maximum <= max_year


def _is_date_column(head: ColumnHead) -> bool:
    """Return whether the values are large and in a narrow range: years, serial dates, YYYYMMDD."""
    return head.minimum > 1000 and head.maximum < 1.5 * head.minimum


def find_coordinates(names: list[str]) -> BoolArray:
    """Return the mask of coordinate columns.

    `names` are the tokenized names of one table, since some coordinates are detected as a pair.
    """
    coordinate_mask = np.array([bool(keywords.COORDINATE.search(name)) for name in names])
    latitude_mask = np.array([bool(keywords.LATITUDE.search(name)) for name in names])
    longitude_mask = np.array([bool(keywords.LONGITUDE.search(name)) for name in names])
    if latitude_mask.any() and longitude_mask.any():
        coordinate_mask |= latitude_mask | longitude_mask
    # Parts may be named x, y and z, but not in a table whose other columns have longer names.
    axis_names = [name.removesuffix(" m") for name in names]
    if "x" in axis_names and "y" in axis_names and sum(len(name) > 1 for name in axis_names) >= 2:
        coordinate_mask[[axis_names.index(axis) for axis in "xyz" if axis in axis_names]] = True
    return coordinate_mask


def _find_uncertainty_columns(names: list[str], raw_names: list[str]) -> BoolArray:
    def get_stem(name: str) -> str:
        return " ".join(keywords.STOP_WORD.sub("", name).split())

    uncertainty_mask = np.array([bool(keywords.UNCERTAINTY.search(name)) for name in names])
    indices = [i for i, name in enumerate(names) if keywords.AMBIGUOUS_UNCERTAINTY.search(name)]
    if not indices:
        return uncertainty_mask
    stem_counts = Counter(map(get_stem, names))
    # Among elements, "soil_Se" is selenium.
    has_elements = name_patterns.are_chemical_names(raw_names)
    for index in indices:
        if measurand_stem := get_stem(keywords.AMBIGUOUS_UNCERTAINTY.sub("", names[index])):
            is_paired = stem_counts[measurand_stem] > 0
        else:
            is_paired = stem_counts[get_stem(names[index])] > 1
        is_selenium = has_elements and name_patterns.parse_chemical_symbol(raw_names[index]) == "SE"
        uncertainty_mask[index] |= is_paired and not is_selenium
    return uncertainty_mask
