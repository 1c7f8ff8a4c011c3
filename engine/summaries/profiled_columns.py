"""The selection of non-part columns to profile, that is, to compare between groups in reports.

Reports are sent to other people, so a column that could identify someone is excluded by default.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from itertools import compress

import numpy as np

from engine.core.diagnostics import Diagnostic, InputError, create_diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.table import Column
from engine.core.transforms import Filter, Join, Pipeline, get_transforms
from engine.core.translation import N_, _
from engine.core.unique_names import strip_numeric_suffix
from engine.core.weak_cache import cache_weakly
from engine.models.grouping import Grouping
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.column_roles import find_coordinates
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.readers import keywords
from engine.readers.cells import is_code
from engine.summaries.levels import MAX_CATEGORIES, MAX_LEVELS, MIN_LEVEL_ROWS, is_identifier
from engine.summaries.personal_names import are_personal_names, have_full_name_form

# One contact detail in a cross-table is a leak, so this share of matching cells is enough.
MIN_CONTACT_SHARE = 0.02
# The share of the cells that must match a timestamp or code pattern.
MIN_PATTERN_SHARE = 0.5
# A column is free text if its typical distinct value has more words or characters than any label
# of a questionnaire's scale. Long labels that nearly all repeat are still categories.
MAX_LABEL_WORDS, MAX_LABEL_CHARACTERS = 6, 60
# The most levels of a typical answer scale; fewer for a name with "ID", which is stronger evidence.
MAX_ANSWERS, MAX_ID_ANSWERS = 7, 4
# Matching the patterns on this many cells takes a few milliseconds.
SAMPLE_SIZE = 2000


class Exclusion(Enum):
    """The reason that a column is not profiled by default. The value is shown beside its name."""

    HIDDEN = N_("hidden in the workbook")
    CONTACT = N_("contact details")
    LOCATION = N_("coordinates")
    TIMESTAMP = N_("dates or times")
    IDENTIFIER = N_("identifies the rows")
    FREE_TEXT = N_("free text")
    MANY_VALUES = N_("too many different values")
    WEIGHT = N_("the rows’ weights")
    CLASSES = N_("the known classes")
    PARADATA = N_("about the interview")
    REPLACED = N_("used to compute a part")


_CONTACT_VALUE = re.compile(
    r"[^\s@]@[\w-]+\.\w|^@\w|https?://|www\.\w"  # e-mail, handle, URL
    r"|\b(?:\d{1,3}\.){3}(?:\d{1,3}\b|[x*])|(?:[0-9a-f]{1,4}:){5}|[0-9a-f]::"  # IPv4, IPv6, MAC
    r"|^(?![1-9][\d .]*-[\d .]+$)(?=(?:\D*\d){9})\+?[\d ().-]+$"  # a phone number, not a range
    r"|^[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}$|^〒?\d{3}-\d{4}$"  # UK and Japanese postcodes
    r"|^\d+\w?,? .*\b(?:street|st|road|rd|avenue|ave|lane|rue|(?-i:Drive|Close|Way))\b"
    r"|(?:straße|strasse|str\.|weg) \d|丁目|番地",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIMESTAMP_VALUE = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\b\d\d?([-/.])\d\d?\2(?:\d\d){1,2}\b|\b\d\d?:\d\d(?::\d\d|$| ?[ap]m)"
    rf"|\d[ -]?{_MONTH}[ ,-]*\d\d|{_MONTH} \d\d?(?:th)?,? \d{{4}}|\d月\d\d?日|\d{{8}}T\d{{4}}",
    re.IGNORECASE,
)
_NUMERIC_DATE_VALUE = re.compile(r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d$")
_LOCATION_VALUE = re.compile(r"-?\d+\.\d{3,}[,; ]+-?\d+\.\d{3,}|\d°\s*\d+['′]")
# A UUID, a hash or an account number; and a short code, which may also be a category.
_CODE_VALUE = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{16}|^[a-z_#-]*\d{5,}[a-z]*$", re.I)
_SHORT_CODE_VALUE = re.compile(r"^[A-Za-z]+[-_]?\d\w*$")
_FULL_NAME_VALUE = re.compile(r"^[A-Z][a-z]*\.?,?(?: [A-Z][\w'’-]+){1,2}$")
# With a few values these are categories, such as "Customer: new or returning".
_PERSON_NAME = re.compile(
    r"(?:respondent|customer|client|patient|participant|subject|employee|student|member|contact"
    r"|account|card|household|person|user|owner|interviewer|author|(?:sales )?rep|agent|manager)"
    r"(?: (?:number|no|nr|code))?"
)

# One such name alone may be a real variable.
MIN_PARADATA_COLUMNS = 3

# These match the end of a name, so that "Email" is a contact detail and "Email opens" is not.
_NAME_PATTERNS = {
    Exclusion.CONTACT: re.compile(
        r"(?:^| )(?:e ?mail|mail|(?:tele)?phone|tel|telefon|téléphone|teléfono|mobile|fax|ip"
        r"|(?:ip)?address|adresse|street|post(?:al)? ?code|zip ?(?:code)?|plz)"
        r"(?: (?:number|no|nr|line))?(?: \d+)?$|メール|電話|住所|郵便番号|电话|邮箱|地址"
    ),
    Exclusion.LOCATION: re.compile(r"(?:^| )(?:lat|lon|lng)(?: |$)"),
    Exclusion.TIMESTAMP: re.compile(
        r"(?:^|(?<!to) )(?:date|datum|timestamp|datetime|dob|birthday|birthdate)$"
        r"|(?:created|updated) at$|^date of|日時|日付|生年月日"
    ),
    Exclusion.IDENTIFIER: re.compile(
        r"(?:^| )id |(?:^| )(?:ids?|identifier|[ug]u?id|(?:geo|object|case|sample|user|resp)id"
        r"|ssn|iban|login)$|^(?:name|nom|nombre)(?:$| of )|surname|vorname|nachname|prénom"
        rf"|(?:first|last|full|given|family|nick|your|{_PERSON_NAME.pattern}) ?name"
        r"|(?:顧客|者|氏)名|名前|姓名|番号|编号|번호"
    ),
    Exclusion.FREE_TEXT: re.compile(
        r"(?:^| )(?:comments?|remarks?|notes?|feedback|verbatim|text|specify)$"
        r"|備考|コメント|自由記述|自由回答"
    ),
}


def find_exclusions(columns: Sequence[Column]) -> dict[str, Exclusion | None]:
    """Return why each of a table's `columns` is not profiled by default, or None if it is."""
    names = list(map(_tokenize_column_name, columns))
    coordinate_mask = find_coordinates(names).tolist() if names else []
    exclusions = {
        column.name: Exclusion.LOCATION if is_coordinate else _find_exclusion(column)
        for column, is_coordinate in zip(columns, coordinate_mask, strict=True)
    }
    paradata_columns = list(compress(columns, map(name_patterns.PARADATA.fullmatch, names)))
    if len(paradata_columns) >= MIN_PARADATA_COLUMNS:
        for column in paradata_columns:
            exclusions[column.name] = exclusions[column.name] or Exclusion.PARADATA
    return exclusions


def find_grouping_exclusions(grouping: Grouping) -> dict[str, Exclusion | None]:
    """Return `find_exclusions` of the non-part columns, and of those that the Pipeline used."""
    exclusions, table = find_exclusions(grouping.other_columns), grouping.table
    for name in table.replaced_columns & exclusions.keys():
        exclusions[name] = Exclusion.REPLACED
    if table.weight_column in exclusions:
        exclusions[table.weight_column] = Exclusion.WEIGHT
    if grouping.class_column in exclusions:
        exclusions[grouping.class_column] = Exclusion.CLASSES
    return exclusions


def get_default_names(exclusions: Mapping[str, Exclusion | None]) -> set[str]:
    return {name for name, exclusion in exclusions.items() if exclusion is None}


def select_profiled_columns(grouping: Grouping, names: Collection[str] | None) -> list[Column]:
    """Return the columns in `names` that are not parts or, for None, the default ones."""
    if names is None:
        names = get_default_names(find_grouping_exclusions(grouping))
    return [column for column in grouping.other_columns if column.name in names]


def check_profiled_names(columns: Collection[Column], names: Collection[str]) -> None:
    if unknown_names := sorted(set(names) - {column.name for column in columns}):
        raise InputError(create_diagnostic("no-column", column=unknown_names[0]))


def redact_diagnostics(diagnostics: Collection[Diagnostic], grouping: Grouping) -> list[Diagnostic]:
    """Return `diagnostics` without those that quote a non-part cell or name a hidden column."""
    non_part_names, redacted_diagnostics = {column.name for column in grouping.other_columns}, []
    hidden_names = {column.name for column in grouping.other_columns if column.is_hidden}
    for diagnostic in diagnostics:
        private_names = non_part_names if "cell" in diagnostic.facts else hidden_names
        if diagnostic.facts.get("column") in private_names:
            continue
        if diagnostic.code in ("text-rows", "total-rows"):
            diagnostic = replace(diagnostic, code=f"{diagnostic.code}-redacted")
        redacted_diagnostics.append(diagnostic)
    return redacted_diagnostics


def redact_pipeline(grouping: Grouping) -> Pipeline:
    """Return the table's pipeline without the values of filters on identifying columns."""

    def redact_filter(row_filter: Filter) -> Filter:
        table = grouping.table
        if not table.has_column(row_filter.column):  # a Pivot dropped it
            table = apply_pipeline(table, tuple(get_transforms(table.pipeline, Join)))
        column = table.get_column(row_filter.column)
        is_private = find_exclusions([column])[column.name] not in (None, Exclusion.TIMESTAMP)
        return replace(row_filter, value=_("(withheld)")) if is_private else row_filter

    pipeline = grouping.table.pipeline
    return tuple(redact_filter(each) if isinstance(each, Filter) else each for each in pipeline)


def _tokenize_column_name(column: Column) -> str:
    return keywords.tokenize_name(strip_numeric_suffix(column.name))


@cache_weakly  # every fit and every export of a table asks again
def _find_exclusion(column: Column) -> Exclusion | None:
    if column.is_hidden:
        return Exclusion.HIDDEN
    name, counts = _tokenize_column_name(column), _count_cells(column)
    for exclusion, pattern in _NAME_PATTERNS.items():
        if pattern.search(name) and _is_name_supported_by_values(column, name, counts, exclusion):
            return exclusion
    for exclusion, pattern, min_share in (
        (Exclusion.CONTACT, _CONTACT_VALUE, MIN_CONTACT_SHARE),
        (Exclusion.LOCATION, _LOCATION_VALUE, MIN_CONTACT_SHARE),
        (Exclusion.TIMESTAMP, _TIMESTAMP_VALUE, MIN_PATTERN_SHARE),
    ):
        if column.numbers is None and _compute_match_share(counts, pattern) > min_share:
            return exclusion
    if _has_majority_match(counts, _NUMERIC_DATE_VALUE):
        return Exclusion.TIMESTAMP
    if column.numbers is None and _is_free_text(counts):
        return Exclusion.FREE_TEXT
    is_numbered = all(map(str.isdigit, counts)) and (keywords.is_label(name) or name == "group")
    has_many_values = len(counts) > MAX_LEVELS
    is_person_identifier = _PERSON_NAME.fullmatch(name) and (
        has_many_values or _has_majority_match(counts, _FULL_NAME_VALUE, _SHORT_CODE_VALUE)
    )
    if (
        is_person_identifier
        or (column.numbers is None and len(counts) <= MAX_CATEGORIES and _has_people(name, counts))
        or (is_numbered and has_many_values)
        or is_identifier(column)
        or _has_identifier_codes(column, counts)
    ):
        return Exclusion.IDENTIFIER
    if column.numbers is None and len(counts) > MAX_CATEGORIES:
        return Exclusion.MANY_VALUES
    return None


def _has_people(name: str, counts: Counter[str]) -> bool:
    """Return whether the cells name people. Their form is enough unless `name` says otherwise."""
    patterns = name_patterns.CATEGORY_CODE, name_patterns.PLACE_KEY, name_patterns.PART_CATEGORY
    is_category_name = any(pattern.search(name) for pattern in patterns)
    return are_personal_names(counts) or (not is_category_name and have_full_name_form(counts))


def _compute_match_share(counts: Counter[str], pattern: re.Pattern[str]) -> float:
    match_count = sum(count for cell, count in counts.items() if pattern.search(cell))
    return match_count / max(counts.total(), 1)


def _has_majority_match(counts: Counter[str], *patterns: re.Pattern[str]) -> bool:
    return any(_compute_match_share(counts, pattern) > MIN_PATTERN_SHARE for pattern in patterns)


def _count_cells(column: Column) -> Counter[str]:
    """Return how often each non-missing cell occurs in a sample of the rows."""
    is_filled = column.text != "" if column.numbers is None else ~np.isnan(column.numbers)
    rows = subsample_rows(np.flatnonzero(is_filled), SAMPLE_SIZE)
    return Counter(cell[:500] for cell in map(column.format_cell, rows.tolist()))


def _is_name_supported_by_values(
    column: Column, name: str, counts: Counter[str], exclusion: Exclusion
) -> bool:
    """Return whether the values support the `exclusion` that the column's `name` suggests.

    A rating, or a short list of answers, may also be named "Email", "Feedback" or "Party ID".
    """
    if column.numbers is None:
        is_answer = all(len(cell.split()) <= 3 and not re.search(r"\d", cell) for cell in counts)
        if exclusion is Exclusion.IDENTIFIER:
            return not (is_answer and len(counts) <= MAX_ID_ANSWERS and "id" in name.split())
        return not (is_answer and len(counts) <= MAX_ANSWERS)
    if exclusion is Exclusion.CONTACT:
        long_integer_count = sum(len(cell) >= 4 and cell.lstrip("+").isdigit() for cell in counts)
        return 2 * long_integer_count > len(counts)
    return exclusion is not Exclusion.FREE_TEXT


def _is_free_text(counts: Counter[str]) -> bool:
    is_long = [
        len(cell.split()) > MAX_LABEL_WORDS
        or len(cell.encode(errors="replace")) > MAX_LABEL_CHARACTERS
        for cell in counts
    ]
    rare_count = sum(count < MIN_LEVEL_ROWS for count in counts.values())
    is_scale = len(counts) <= MAX_LEVELS and 2 * rare_count <= len(counts)
    return 2 * sum(is_long) > len(counts) and not is_scale


def _has_identifier_codes(column: Column, counts: Counter[str]) -> bool:
    """Return whether the cells are identifiers that may repeat, as in a panel or a log."""
    if column.numbers is not None:  # phone numbers, epoch times, and zero-padded codes
        lengths = Counter(len(cell) for cell in counts if cell.lstrip("+").isdigit())
        is_long = any(length >= 9 and lengths[length] > 0.9 * len(counts) for length in lengths)
        return is_long or (len(counts) > MAX_LEVELS and 2 * sum(map(is_code, counts)) > len(counts))
    patterns = [_CODE_VALUE, _SHORT_CODE_VALUE] if len(counts) > MAX_LEVELS else [_CODE_VALUE]
    return _has_majority_match(counts, *patterns)
