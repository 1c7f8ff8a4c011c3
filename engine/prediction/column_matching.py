"""Matching of a saved analysis's parts to the columns of a new table."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from engine.core.diagnostics import InputError, create_count_diagnostic, create_diagnostic
from engine.core.table import Column, Table
from engine.core.translation import _, format_list, quote_name, truncate_list
from engine.core.unique_names import strip_numeric_suffix
from engine.readers.column_names import make_unique_column_names
from engine.summaries.part_names import strip_common_prefix

# The maximum number of names in an error message.
MAX_LISTED_NAMES = 5

ColumnMatches = Mapping[str, str | None]  # from a saved part to its column; None if it has none


class UnmatchedPartsError(InputError):
    """Some `parts` have no unique column of their name. The user can choose among `candidates`."""

    def __init__(
        self,
        table: Table,
        parts: Sequence[str],
        candidates: Sequence[str],
        code: str = "unmatched-parts",
    ) -> None:
        labels = strip_common_prefix(tuple(parts)).values()
        names = format_list(truncate_list(map(quote_name, labels), MAX_LISTED_NAMES))
        super().__init__(create_count_diagnostic(code, len(parts), file=table.name, names=names))
        self.parts, self.candidates = tuple(parts), tuple(candidates)
        self.suggestions: Mapping[str, str] = {}  # the likely candidate for some of `parts`

    def describe_suggestion(self) -> list[str]:
        """Return a sentence with both full headers of the first suggestion, if there is one."""
        template = _("The likeliest column for “{part}” is “{column}”.")
        parts = [part for part in self.parts if part in self.suggestions][:1]
        return [template.format(part=part, column=self.suggestions[part]) for part in parts]


def promote_header_row(parts: Sequence[str], table: Table) -> Table:
    """Use the first row of a headerless `table` as its header if it contains most of `parts`.

    The reader parses numeric names, such as 2019 or 63, as a data row.
    """
    first_row = [column.format_cell(0) for column in table.columns]
    matched_parts = set(parts) & set(first_row)
    if table.options.header_row != 0 or table.row_count < 2 or 2 * len(matched_parts) <= len(parts):
        return table
    names = make_unique_column_names(first_row, range(len(first_row)))
    columns = [
        replace(
            column,
            name=name,
            numbers=None if column.numbers is None else column.numbers[1:],
            text=None if column.text is None else column.text[1:],
            formats=None if column.formats is None else column.formats[1:],
            typo_rows=column.typo_rows[column.typo_rows > 0] - 1,
        )
        for name, column in zip(names, table.columns, strict=True)
    ]
    # Diagnostics about the absent header, or that cite generated column names, are now obsolete.
    diagnostics = [
        diagnostic
        for diagnostic in table.diagnostics
        if diagnostic.code != "no-header" and "column" not in diagnostic.facts
    ]
    options = replace(table.options, header_row=int(table.source_row_numbers[0]))
    return Table(
        table.name,
        tuple(columns),
        table.source_row_numbers[1:],
        (),
        tuple(diagnostics),
        options,
        table.sheets,
    )


def resolve_repeated_names(
    table: Table, parts: Sequence[str], fitted_table: Table, overrides: ColumnMatches
) -> ColumnMatches:
    """Return `overrides` plus a column for each part whose name is repeated in either table.

    The reader numbers repeated names by position, so "Price (2)" may differ between the tables.
    """
    column_names = [column.name for column in table.columns]
    if column_names == [column.name for column in fitted_table.columns]:
        return overrides
    columns, fitted_columns = _group_by_header(table), _group_by_header(fitted_table)
    suggested_parts = set(table.suggested_parts)
    fitted_suggested_parts = set(fitted_table.suggested_parts)
    unresolved_parts = set(parts) - overrides.keys()
    matches = dict(overrides)
    ambiguous_matches = {}
    for header, fitted_names in fitted_columns.items():
        names, fitted_parts = columns.get(header, []), unresolved_parts.intersection(fitted_names)
        if len(fitted_parts) != 1 or max(len(names), len(fitted_names)) < 2:
            continue
        part, has_same_names = fitted_parts.pop(), names == fitted_names
        candidates = [
            name
            for name in names
            if is_numeric_or_empty(table.get_column(name)) and name not in overrides.values()
        ]
        if len(candidates) > 1 and (part in fitted_suggested_parts or not has_same_names):
            candidates = [name for name in candidates if name in suggested_parts] or candidates
        if len(candidates) == 1:
            matches[part] = candidates[0]
        elif candidates and not has_same_names:
            ambiguous_matches[part] = candidates
    if ambiguous_matches:
        candidates = [name for names in ambiguous_matches.values() for name in names]
        raise UnmatchedPartsError(table, list(ambiguous_matches), candidates, "ambiguous-parts")
    return matches


def _group_by_header(table: Table) -> dict[str, list[str]]:
    """Return the names of the columns under each header text of the file."""
    names, names_by_header = {column.name for column in table.columns}, defaultdict(list)
    for column in table.columns:
        header = strip_numeric_suffix(column.name)
        names_by_header[header if header in names else column.name].append(column.name)
    return names_by_header


def match_columns(
    table: Table, parts: Sequence[str], overrides: ColumnMatches, optional_parts: Sequence[str] = ()
) -> dict[str, str]:
    """Map each part to its column: by `overrides`, then exact name, then normalized name.

    Raise UnmatchedPartsError if a part that is not in `optional_parts` has no match.
    """
    for part in overrides:
        if part not in parts:
            raise InputError(create_diagnostic("no-part", part=part))
    unused_columns = {column.name for column in table.columns} - set(overrides.values())
    matches = {**{part: part for part in parts if part in unused_columns}, **overrides}
    unused_columns -= set(matches.values())
    columns_by_key = _group_by_normalized_name(unused_columns)
    parts_by_key = _group_by_normalized_name(part for part in parts if part not in matches)
    for key, requested_parts in parts_by_key.items():
        suggested_names = [name for name in columns_by_key[key] if name in table.suggested_parts]
        names = suggested_names or columns_by_key[key]
        if len(requested_parts) == len(names) == 1:  # "Co" and "CO" are ambiguous
            matches[requested_parts[0]] = names[0]
            unused_columns.remove(names[0])
    missing_parts = [part for part in parts if part not in matches and part not in optional_parts]
    if missing_parts:
        candidates = [
            column.name
            for column in table.columns
            if column.name in unused_columns and is_numeric_or_empty(column)
        ]
        raise UnmatchedPartsError(table, missing_parts, candidates)
    return {part: column for part in parts if (column := matches.get(part)) is not None}


def is_numeric_or_empty(column: Column) -> bool:
    """Return whether `column` is numeric or empty. An empty column may have been read as text."""
    return column.numbers is not None or column.text is None or not column.text.any()


def _group_by_normalized_name(names: Iterable[str]) -> defaultdict[str, list[str]]:
    names_by_key = defaultdict(list)
    for name in names:
        names_by_key[normalize_name(name)].append(name)
    return names_by_key


def normalize_name(name: str) -> str:
    """Return a key that ignores case, spacing, character width, "%" and a formula-escape prefix."""
    return re.sub(r"^'|[\s_]|\(%\)|\[%\]|%", "", unicodedata.normalize("NFKC", name).casefold())
