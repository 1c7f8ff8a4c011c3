"""Matching of the columns whose headers were reworded or renumbered between two waves.

The wording outranks the question code, since inserting one question renumbers the later ones.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.diagnostics import Diagnostic, create_count_diagnostic, create_diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.table import Column, Table
from engine.prediction.column_matching import is_numeric_or_empty, normalize_name
from engine.preprocessing.units import find_stated_unit
from engine.summaries.part_names import (
    measure_common_prefix,
    split_question_code,
    strip_common_prefix,
)

type Tokens = tuple[str, ...]
type Stem = tuple[Tokens, Tokens]  # the tokens before and after the item of a header

# Two stems are one question if this share of the shorter one's tokens is in the other.
MIN_STEM_OVERLAP = 0.4
# Of several questions with the same items, the best must lead by this Dice coefficient. Equal codes
# add just enough to decide between questions that are equally similar.
MIN_SCORE_MARGIN, CODE_SCORE = 0.15, 0.2
# The minimum and the sufficient number of values for comparing two columns.
MIN_VALUE_COUNT, SAMPLE_SIZE = 20, 2000
# Under a shared code, each column's median must be between these quantiles of the other.
TYPICAL_QUANTILES = (0.1, 0.9)

# Signs distinguish "<2" from ">2" and "CD4+" from "CD4". Each kana or kanji is a token.
_TOKEN = re.compile(r"[\u3040-\u9fff]|(?:(?<!\w)-(?=\d))?[^\W_\u3040-\u9fff]+|[<>≤≥+]")


@dataclass(frozen=True)
class Rewordings:
    """Each mapping is from a fitted column's name to a new column's."""

    matches: dict[str, str]
    suggestions: dict[str, str]  # likely, but the user must confirm them
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, eq=False)
class _Header:
    column: Column
    code: str  # "" if it has none
    tokens: Tokens  # of the wording, without the code

    @classmethod
    def from_column(cls, column: Column) -> Self:
        code, wording = split_question_code(column.name)
        tokens = _TOKEN.findall(unicodedata.normalize("NFKC", wording).casefold())
        return cls(column, (column.variable_name or code).casefold(), tuple(tokens))

    @property
    def is_labeled(self) -> bool:
        return bool(self.code and self.tokens)


def find_rewordings(
    fitted_table: Table,
    table: Table,
    parts: Sequence[str],
    other_names: Collection[str],
    overrides: Mapping[str, str | None],
) -> Rewordings:
    """Match each of `parts` and `other_names` that `table` has under another header.

    Both tables are as they were read. The names in `overrides` are already matched.
    """
    fitted_names, names = ({each.name for each in t.columns} for t in (fitted_table, table))
    parts = [part for part in parts if part in fitted_names]
    normalized_names = set(map(normalize_name, names))  # `match_columns` resolves these
    absent_parts = [part for part in parts if normalize_name(part) not in normalized_names]
    pending_names = fitted_names.intersection([*absent_parts, *other_names])
    pending_names -= names | overrides.keys()
    if not pending_names:
        return Rewordings({}, {}, ())
    matcher = _Matcher(fitted_table, table, overrides)
    matcher.match_equal_wording()
    equal_names = set(matcher.matches)
    if not equal_names.issuperset(absent_parts):
        matcher.match_items(parts)
    item_names = [
        part for part in absent_parts if part in matcher.matches and part not in equal_names
    ]
    coded_names = matcher.match_codes(pending_names)

    diagnostics = []
    if item_names:
        example = matcher.matches[item_names[0]]
        diagnostics.append(create_count_diagnostic("reworded", len(item_names), column=example))
    fitted_labels = strip_common_prefix(tuple(matcher.fitted_headers))
    labels = strip_common_prefix(tuple(matcher.headers))
    for name in coded_names:
        if (
            matcher.fitted_headers[name].is_labeled
            and matcher.headers[matcher.matches[name]].is_labeled
        ):
            facts = {"part": fitted_labels[name], "column": labels[matcher.matches[name]]}
            diagnostics.append(create_diagnostic("same-code", **facts))
    matches = {name: column for name, column in matcher.matches.items() if name in pending_names}
    return Rewordings(matches, matcher.suggestions, tuple(diagnostics))


class _Matcher:
    """Matches in three passes, each of which sees only what the earlier ones left."""

    def __init__(
        self, fitted_table: Table, table: Table, overrides: Mapping[str, str | None]
    ) -> None:
        self.fitted_headers, self.headers = (
            {column.name: _Header.from_column(column) for column in each.columns}
            for each in (fitted_table, table)
        )
        self.matches = {name: name for name in self.fitted_headers if name in self.headers}
        self.matches |= {name: column or "" for name, column in overrides.items()}
        self.suggestions: dict[str, str] = {}

    def match_equal_wording(self) -> None:
        """Match the headers that differ only in their code, case or punctuation."""
        fitted_names, names = (
            _index_unique({name: headers[name].tokens for name in unmatched_names})
            for headers, unmatched_names in (
                (self.fitted_headers, self.fitted_headers.keys() - self.matches.keys()),
                (self.headers, self.headers.keys() - self.matches.values()),
            )
        )
        # A wording that two fitted columns share does not say which of them remains.
        counts = Counter(header.tokens for header in self.fitted_headers.values())
        for tokens in fitted_names.keys() & names.keys():
            if counts[tokens] == 1:
                self.matches[fitted_names[tokens]] = names[tokens]

    def match_items(self, parts: Sequence[str]) -> None:
        """Match `parts` to the one question of the new table that lists most of their items."""
        stem, items = _split_items({part: self.fitted_headers[part].tokens for part in parts})
        taken_names = {column for name, column in self.matches.items() if name not in parts}
        headers = [header for name, header in self.headers.items() if name not in taken_names]
        questions = {
            new_stem: columns
            for new_stem, columns in _find_questions(items, headers).items()
            if all(self.matches.get(part, column) == column for part, column in columns.items())
        }
        if not questions:
            return
        codes = {self.fitted_headers[part].code for part in parts} - {""}

        def has_same_codes(new_stem: Stem) -> bool:
            columns = questions[new_stem].values()
            return 2 * sum(self.headers[name].code in codes for name in columns) > len(columns)

        scores = {
            each: _compute_dice(stem, each) + CODE_SCORE * has_same_codes(each)
            for each in questions
        }
        best_stem, *other_stems = sorted(scores, key=lambda each: -scores[each])
        # The fitted table may have had another question with these items, and that one remained.
        rival_stems = _find_questions(items, list(self.fitted_headers.values())).keys() - {stem}
        similarity = _compute_dice(stem, best_stem)
        is_certain = (
            (has_same_codes(best_stem) or _compute_overlap(stem, best_stem) >= MIN_STEM_OVERLAP)
            and all(scores[best_stem] - scores[each] >= MIN_SCORE_MARGIN for each in other_stems)
            and all(_compute_dice(each, best_stem) < similarity for each in rival_stems)
        )
        for part, name in questions[best_stem].items():
            if part not in self.matches and name not in self.matches.values():
                is_match = is_certain and not self._differ_in_unit(part, name)
                (self.matches if is_match else self.suggestions)[part] = name

    def match_codes(self, pending_names: Collection[str]) -> list[str]:
        """Match `pending_names` by their codes. Return those that were matched."""
        pairs = (self.suggestions | self.matches).items()
        code_pairs = [
            (self.fitted_headers[name].code, self.headers[column].code)
            for name, column in pairs
            if name in self.fitted_headers and column in self.headers
        ]
        is_renumbered = any(old and new and old != new for old, new in code_pairs)
        # Without labels, a column's name is its code.
        fitted_names, names = (
            _index_unique({name: each.code or name.casefold() for name, each in headers.items()})
            for headers in (self.fitted_headers, self.headers)
        )
        unresolved_names = set(pending_names) - {name for name, _column in pairs}
        taken_names, matched_names = {column for _name, column in pairs}, []
        for code, name in fitted_names.items():
            if name not in unresolved_names or code not in names or names[code] in taken_names:
                continue
            columns = self.fitted_headers[name].column, self.headers[names[code]].column
            if (
                is_renumbered
                or self._differ_in_unit(name, names[code])
                or _differ_in_values(*columns)
            ):
                self.suggestions[name] = names[code]
            else:
                self.matches[name] = names[code]
                matched_names.append(name)
        return matched_names

    def _differ_in_unit(self, fitted_name: str, name: str) -> bool:
        headers = self.fitted_headers[fitted_name], self.headers[name]
        fitted_unit, unit = (find_stated_unit(header.column) for header in headers)
        return bool(fitted_unit and unit and fitted_unit != unit)


def _index_unique[K](keys_by_name: Mapping[str, K]) -> dict[K, str]:
    """Return the name of each key that is not empty and occurs once."""
    counts = Counter(keys_by_name.values())
    return {key: name for name, key in keys_by_name.items() if key and counts[key] == 1}


def _split_items(tokens_by_part: Mapping[str, Tokens]) -> tuple[Stem, dict[Tokens, str]]:
    """Return the stem that all the parts share, and the part for each item that remains."""
    start = measure_common_prefix(tokens_by_part.values())
    suffix_length = measure_common_prefix(each[start:][::-1] for each in tokens_by_part.values())
    items = {part: each[start : len(each) - suffix_length] for part, each in tokens_by_part.items()}
    tokens = next(iter(tokens_by_part.values()))
    stem = tokens[:start], tokens[len(tokens) - suffix_length :]
    # A bare number is a position, and does not say what the column holds.
    named_items = {part: item for part, item in items.items() if not "".join(item).isdecimal()}
    return stem, _index_unique(named_items)


def _find_questions(
    items: Mapping[Tokens, str], headers: Sequence[_Header]
) -> dict[Stem, dict[str, str]]:
    """Return the column of each part, for every stem that surrounds most of `items`."""
    lengths = set(map(len, items))
    names_by_stem: dict[Stem, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for header in headers:
        tokens = header.tokens if is_numeric_or_empty(header.column) else ()
        for length in lengths:
            for start in range(len(tokens) - length + 1):
                if part := items.get(tokens[start : start + length]):
                    stem = tokens[:start], tokens[start + length :]
                    names_by_stem[stem][part].append(header.column.name)
    return {
        stem: {part: names[0] for part, names in names_by_part.items() if len(names) == 1}
        for stem, names_by_part in names_by_stem.items()
        if len(names_by_part) > max(len(items) / 2, 1)
    }


def _get_vocabulary(stem: Stem) -> set[str]:
    """Return the distinct tokens of `stem`. Years are all alike, since each wave has its own."""
    return {re.sub(r"^(?:19|20)\d\d$", "0000", token) for tokens in stem for token in tokens}


def _compute_dice(stem: Stem, other_stem: Stem) -> float:
    tokens, other_tokens = _get_vocabulary(stem), _get_vocabulary(other_stem)
    token_count = len(tokens) + len(other_tokens)
    return 2 * len(tokens & other_tokens) / token_count if token_count else 1.0


def _compute_overlap(stem: Stem, other_stem: Stem) -> float:
    """Return the overlap coefficient, which is 1 if either stem is empty."""
    tokens, other_tokens = _get_vocabulary(stem), _get_vocabulary(other_stem)
    token_count = min(len(tokens), len(other_tokens))
    return len(tokens & other_tokens) / token_count if token_count else 1.0


def _differ_in_values(fitted_column: Column, column: Column) -> bool:
    """Return whether the values show that two columns answer different questions."""
    if fitted_column.numbers is None or column.numbers is None:
        rows = (subsample_rows(range(len(each)), SAMPLE_SIZE) for each in (fitted_column, column))
        fitted_cells, cells = (
            set(map(each.format_cell, indices)) - {""}
            for each, indices in zip((fitted_column, column), rows, strict=True)
        )
        return bool(cells) and cells.isdisjoint(fitted_cells)
    samples = [
        subsample_rows(numbers[np.isfinite(numbers)], SAMPLE_SIZE)
        for numbers in (fitted_column.numbers, column.numbers)
    ]
    if min(map(len, samples)) < MIN_VALUE_COUNT:
        return False
    medians = np.array([np.median(sample) for sample in samples])
    lows, highs = np.array([np.quantile(each, TYPICAL_QUANTILES) for each in samples[::-1]]).T
    return bool(((medians < lows) | (medians > highs)).any())
