"""The figures and the names that the slides show. No name in them is abbreviated."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.translation import _, ngettext
from engine.models.grouping import Grouping
from engine.summaries.amounts import convert_to_amounts, has_amounts
from engine.summaries.banner import Banner, get_letter
from engine.summaries.highlights import Highlight, describe_members, find_highlights
from engine.summaries.part_names import (
    MAX_LABEL_NAME_LENGTH,
    MAX_SENTENCE_NAME_LENGTH,
    find_shared_question,
    format_part_name,
)
from engine.summaries.profiles import (
    MAX_PART_NAME_LENGTH,
    Profile,
    compute_profiles,
    format_like,
    format_quantity,
)

FULL_NAME_LENGTH = 10_000


@dataclass(frozen=True, eq=False)
class DeckGroup:
    letter: str
    name: str
    color: str
    description: str
    profile: Profile
    highlights: list[Highlight]
    member_description: str

    def format_size(self) -> str:
        template = ngettext("{rows:,} row", "{rows:,} rows", self.profile.row_count)
        return template.format(rows=self.profile.row_count)


@dataclass(frozen=True, eq=False)
class DeckContent:
    grouping: Grouping
    amounts: Grouping | None  # `grouping` in the file's units, if those are not shares
    part_names: list[str]
    groups: list[DeckGroup]
    banner: Banner

    @classmethod
    def from_grouping(
        cls, grouping: Grouping, names: Sequence[str], colors: Sequence[str], banner: Banner
    ) -> Self:
        parts = grouping.parts
        part_names = [format_part_name(parts, i, FULL_NAME_LENGTH) for i in range(len(parts))]
        highlights, member_descriptions = find_highlights(banner), describe_members(banner)
        groups = [
            DeckGroup(
                get_letter(index),
                _expand_part_names(names[index], parts, profile),
                colors[index],
                _expand_part_names(profile.description, parts, profile),
                profile,
                highlights[index],
                member_descriptions[index],
            )
            for index, profile in enumerate(compute_profiles(grouping))
        ]
        amounts = convert_to_amounts(grouping) if has_amounts(grouping) else None
        return cls(grouping, amounts, part_names, groups, banner)

    @property
    def question(self) -> str:
        """The wording that the parts share, and that `part_names` leave out."""
        return find_shared_question(self.grouping.parts)

    def format_base(self) -> str:
        grouping = self.grouping
        template = _("Base: {rows:,} rows.")
        if grouping.is_weighted:
            template = _("Base: {rows:,} rows, weighted (effective base {size:,.0f}).")
        return template.format(rows=len(grouping.valid_rows), size=grouping.effective_size)


def format_mean(grouping: Grouping, part: int, group_number: int | None) -> str:
    """Format a part's mean in a group or, for None, in all rows."""
    means = grouping.overall_means if group_number is None else grouping.means[group_number]
    if grouping.is_measurements:
        return format_like(means[part], grouping.means[1:, part])
    return format_quantity(means[part], is_measurements=False)


def _expand_part_names(text: str, parts: tuple[str, ...], profile: Profile) -> str:
    """Undo the elision of part names. Of two with one elision, the more distinctive is meant."""
    for index in np.argsort(-np.abs(profile.contrast)).tolist():
        if "…" not in text:
            break
        for max_length in (MAX_PART_NAME_LENGTH, MAX_SENTENCE_NAME_LENGTH, MAX_LABEL_NAME_LENGTH):
            full_name = format_part_name(parts, index, FULL_NAME_LENGTH)
            text = text.replace(format_part_name(parts, index, max_length), full_name)
    return text
