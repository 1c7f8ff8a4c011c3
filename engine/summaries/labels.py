"""The names and colors that the user has given to the groups."""

__lazy_modules__ = [
    "engine.evaluation.contingency",
    "engine.models.grouping",
    "engine.summaries.profiles",
]

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntArray
from engine.core.table import Table
from engine.core.transforms import Pivot, get_transforms
from engine.evaluation.contingency import compute_contingency_table, compute_jaccard_indices
from engine.models.grouping import EXCLUDED, Grouping
from engine.summaries.profiles import Profile

# Two groups match if their Jaccard index exceeds this. From 0.5 up, a group has at most one match.
MATCH_JACCARD_THRESHOLD = 0.5
# Okabe and Ito's palette, then Tol's: distinguishable under common color vision deficiencies. Each
# group also has a marker shape or a letter, so color is never the only encoding.
GROUP_COLORS = (
    "#0b7bc0", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7b5cc4", "#999933",
    "#a8325e", "#44aa99", "#8c6d4f", "#ee8866", "#2f7d32", "#c9b52a", "#6b7f99",
)  # fmt: skip
# White has the better contrast on a color of lower luma, from 0 to 255.
MAX_DARK_LUMA = 135


@dataclass(frozen=True)
class GroupLabel:
    """A group's name and color. None selects the suggested name, or the palette's color."""

    name: str | None = None
    color: str | None = None  # as #rrggbb


def get_group_names(profiles: Sequence[Profile], labels: Sequence[GroupLabel] = ()) -> list[str]:
    """Return each group's name from `labels`, or else its suggested name."""
    custom_names = {number: label.name for number, label in enumerate(labels, 1)}
    return [custom_names.get(profile.number) or profile.name for profile in profiles]


def get_palette_color(group_number: int) -> str:
    return GROUP_COLORS[(group_number - 1) % len(GROUP_COLORS)]


def get_group_colors(group_count: int, labels: Sequence[GroupLabel] = ()) -> list[str]:
    """Return each group's color from `labels`, or else the palette's."""
    custom_colors = {number: label.color for number, label in enumerate(labels, 1)}
    return [custom_colors.get(n) or get_palette_color(n) for n in range(1, group_count + 1)]


def is_dark_color(color: str) -> bool:
    """Return whether light text is more legible than dark on `color`, which is #rrggbb."""
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return 0.299 * red + 0.587 * green + 0.114 * blue < MAX_DARK_LUMA


def transfer_labels(
    labels: Sequence[GroupLabel], old_grouping: Grouping, new_grouping: Grouping
) -> tuple[GroupLabel, ...]:
    """Return for each new group the label of the matching old group, or else a default one."""
    new_labels = [GroupLabel()] * new_grouping.group_count
    if shared_rows := _match_rows(old_grouping.table, new_grouping.table):
        old_groups, new_groups = (
            old_grouping.groups[shared_rows[0]],
            new_grouping.groups[shared_rows[1]],
        )
        is_in_both = (old_groups != EXCLUDED) & (new_groups != EXCLUDED)
        shape = old_grouping.group_count + 1, new_grouping.group_count + 1
        old_groups, new_groups = old_groups[is_in_both], new_groups[is_in_both]
        contingency = compute_contingency_table(old_groups, new_groups, shape)
        is_match = compute_jaccard_indices(contingency)[1:, 1:] > MATCH_JACCARD_THRESHOLD
        for label, match_mask in zip(labels, is_match, strict=False):
            if match_mask.any():
                new_labels[match_mask.argmax()] = label
    return tuple(new_labels)


def _match_rows(*tables: Table) -> list[IntArray] | None:
    """Return each table's indices of their shared rows, or None if they have unrelated rows."""
    origins = {
        (
            table.name,
            table.options.sheet,
            table.options.is_transposed,
            *get_transforms(table.pipeline, Pivot),
        )
        for table in tables
    }
    if len(origins) > 1:
        return None
    old_numbers, new_numbers = (table.source_row_numbers for table in tables)
    if np.array_equal(old_numbers, new_numbers):
        return [np.arange(len(old_numbers))] * 2
    return [*np.intersect1d(old_numbers, new_numbers, return_indices=True)[1:]]
