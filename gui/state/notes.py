"""Grouping and ordering of diagnostics for display: one note for each kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from engine.core.diagnostics import Diagnostic, Remedy
from engine.core.translation import _, format_list, ngettext, quote_name, truncate_list

# The diagnostics that report a guess, a loss of data or a doubt that could change the answer.
PROMINENT_CODES = frozenset(
    {"typo", "thousands", "ragged", "second-table", "hidden-rows", "no-header", "number-header"}
    | {"wide", "blanks-unknown", "blanks-are-zeros", "blanks-filled", "lines-without-key"}
    | {"join-unmatched", "join-duplicates", "missing-codes-absent", "filter-keeps-all"}
    | {
        "weights-capped",
        "unsettled",
        "thin-group",
        "weak-groups",
        "too-few-rows",
        "rejected-model-shown",
    }
    | {"doubtful-parts", "unstated-units", "several-wholes", "hierarchy"}
    | {"doubtful-wholes", "units-incomplete", "above-limit", "minutes-seconds"}
    | {"doubtful-parents", "doubtful-total"}
    | {"no-gap", "no-gap-divided", "maybe-one-group"}
    | {"many-fit-no-group", "reworded", "same-code", "mismatch-ignored", "part-unknown"}
)
# The reasons for exclusion that a step of the pipeline asked for, and so are no surprise.
REQUESTED_REASON_CODES = frozenset(
    {"filtered-out", "row-deselected", "row-previews", "row-speeders", "row-straight-liners"}
    | {"row-quality-control"}
)
MAX_LISTED_NAMES, MAX_DETAILS = 5, 30


@dataclass(frozen=True)
class Note:
    text: str
    details: tuple[str, ...]  # the diagnostics that `text` summarizes
    remedies: tuple[Remedy, ...]
    is_prominent: bool


def create_notes(diagnostics: Sequence[Diagnostic]) -> list[Note]:
    """Return one note for each code in `diagnostics`, the prominent ones first."""
    diagnostics_by_code: dict[str, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        diagnostics_by_code.setdefault(diagnostic.code, []).append(diagnostic)
    notes = map(_create_note, diagnostics_by_code.values())
    return sorted(notes, key=lambda note: not note.is_prominent)


def _create_note(diagnostics: list[Diagnostic]) -> Note:
    texts = list(dict.fromkeys(map(str, diagnostics)))
    remedies = {str(remedy): remedy for each in diagnostics for remedy in each.remedies}
    details = truncate_list(texts, MAX_DETAILS)
    return Note(
        _summarize(diagnostics) if texts[1:] else texts[0],
        tuple(details) if texts[1:] else (),
        tuple(remedies.values()),
        any(map(_is_prominent, diagnostics)),
    )


def _is_prominent(diagnostic: Diagnostic) -> bool:
    if diagnostic.code == "rows-left-out":
        return cast(Diagnostic, diagnostic.facts["reason"]).code not in REQUESTED_REASON_CODES
    return diagnostic.code in PROMINENT_CODES


def _summarize(diagnostics: list[Diagnostic]) -> str:
    """Return one text for several diagnostics with the same code."""
    kind_count = len(diagnostics)
    total_count = sum(cast(int, each.facts.get("count", 1)) for each in diagnostics)
    match diagnostics[0].code:
        case "rows-left-out":
            template = _("{count:,} rows are left out, for {reasons:,} reasons.")
            return template.format(count=total_count, reasons=kind_count)
        case "typo":
            template = _("{count:,} cells in {columns:,} columns are not numbers like the others.")
            return template.format(count=total_count, columns=kind_count)
        case "constant-part":
            names = [quote_name(str(each.facts["column"])) for each in diagnostics]
            listing = format_list(truncate_list(names, MAX_LISTED_NAMES))
            template = _(
                "{count:,} parts are the same in every row, so they play no part in finding the "
                "groups: {parts}."
            )
            return template.format(count=kind_count, parts=listing)
    template = ngettext(
        "{note} There is {count:,} more like this.",
        "{note} There are {count:,} more like this.",
        kind_count - 1,
    )
    return template.format(note=diagnostics[0], count=kind_count - 1)
