"""A result with group names and colors. It is frozen, so export threads can share it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from engine.clustering.methods.kmedoids import Medoids
from engine.evaluation.stability import Stability
from engine.selection.goodness_of_fit import GoodnessOfFit
from engine.selection.result import Result
from engine.summaries.amounts import convert_to_amounts
from engine.summaries.headline import format_headline
from engine.summaries.labels import GroupLabel, get_group_colors, get_group_names, transfer_labels
from engine.summaries.profiles import Profile, compute_profiles


@dataclass(frozen=True)
class GroupStyle:
    number: int  # also selects the marker shape
    name: str
    color: str


@dataclass(frozen=True, eq=False)
class LabeledResult:
    result: Result
    profiles: tuple[Profile, ...]
    headline: str
    labels: tuple[GroupLabel, ...]
    stability: tuple[Stability, ...] | None = None  # this and `fit_check` are computed later
    fit_check: GoodnessOfFit | None = None

    @classmethod
    def from_result(cls, result: Result, previous_result: LabeledResult | None = None) -> Self:
        """Summarize `result`, which is slow for a large table.

        Labels from `previous_result` are transferred to the groups that still match.
        """
        grouping = result.grouping
        labels = (GroupLabel(),) * grouping.group_count
        if previous_result:
            labels = transfer_labels(
                previous_result.labels, previous_result.result.grouping, grouping
            )
        return cls(result, tuple(compute_profiles(grouping)), format_headline(result), labels)

    @cached_property
    def names(self) -> list[str]:
        return get_group_names(self.profiles, self.labels)

    @cached_property
    def styles(self) -> list[GroupStyle]:
        pairs = zip(self.names, get_group_colors(len(self.names), self.labels), strict=True)
        return [GroupStyle(number, name, color) for number, (name, color) in enumerate(pairs, 1)]

    def get_medoid_row(self, group_number: int) -> int | None:
        """Return the table row index of a group's medoid, or None if the model has no medoids."""
        model = self.result.model
        if not isinstance(model.components, Medoids):
            return None
        return int(model.components.row_indices[model.component_groups.index(group_number)])

    def with_text_of(self, other: LabeledResult) -> Self:
        """Return a copy with the generated text of `other`, a summary of the same result."""
        return replace(self, profiles=other.profiles, headline=other.headline)

    def convert_to_amounts(self) -> Self:
        """Return a copy for display, whose means are in the file's units. This is slow."""
        grouping = convert_to_amounts(self.result.grouping)
        pairs = zip(compute_profiles(grouping), self.profiles, strict=True)
        profiles = tuple(replace(profile, name=original.name) for profile, original in pairs)
        result = replace(self.result, grouping=grouping)
        return replace(self, result=result, profiles=profiles, stability=None)

    def with_label(self, group_number: int, **changes: str | None) -> Self:
        labels = list(self.labels)
        labels[group_number - 1] = replace(labels[group_number - 1], **changes)
        return replace(self, labels=tuple(labels))
