"""How well each group is recovered when the selection is repeated (Hennig 2007)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import IntArray
from engine.evaluation.contingency import compute_jaccard_indices
from engine.models.model import NO_GROUP

# What a subsample does to a group: merges it with another, splits it, or reassigns some rows.
Change = Literal["merged", "split", "reassigned"]

# From this many subsamples, stop once every score's standard error is under MAX_STANDARD_ERROR. A
# group that is lost in half of all subsamples passes six in a row less than 2% of the time.
MIN_COUNT_TO_STOP, MAX_STANDARD_ERROR = 6, 0.015


@dataclass(frozen=True)
class GroupMatch:
    jaccard_index: float  # with the most similar cluster of one subsample
    change: Change
    merged_group: int = NO_GROUP  # the other group, if `change` is "merged"


@dataclass(frozen=True)
class Recovery:
    score: float  # the mean Jaccard index between the group and its best match in each subsample
    subsample_count: int = 0
    change: Change = "reassigned"  # the change that lowers `score` most
    change_count: int = 0  # the number of subsamples with that change
    merged_group: int = NO_GROUP  # the most frequent other group, if `change` is "merged"


def compute_recoveries(contingency_tables: Iterable[IntArray]) -> list[Recovery]:
    """Return each group's Recovery, consuming tables (groups × clusters) until it is precise."""
    matches: list[list[GroupMatch]] = []
    for contingency in contingency_tables:
        matches.append([_match_group(contingency, group) for group in range(1, len(contingency))])
        if len(matches) >= MIN_COUNT_TO_STOP:
            indices = np.array([[match.jaccard_index for match in row] for row in matches])
            if indices.std(axis=0, ddof=1).max() < MAX_STANDARD_ERROR * np.sqrt(len(matches)):
                break
    return [_summarize_matches(group_matches) for group_matches in zip(*matches, strict=True)]


def _match_group(contingency: IntArray, group: int) -> GroupMatch:
    jaccard_index = float(compute_jaccard_indices(contingency)[group, 1:].max())
    # Two groups are merged if one cluster has the majority of each.
    has_majority = 2 * contingency > contingency.sum(axis=1, keepdims=True)
    shared_counts = (contingency * has_majority)[:, 1:] @ has_majority[group, 1:]
    shared_counts[[NO_GROUP, group]] = 0
    if shared_counts.any():
        return GroupMatch(jaccard_index, "merged", int(shared_counts.argmax()))
    # A group is split if it is the majority of several clusters.
    is_split = (2 * contingency[group] > contingency.sum(axis=0))[1:].sum() > 1
    return GroupMatch(jaccard_index, "split" if is_split else "reassigned")


def _summarize_matches(matches: Sequence[GroupMatch]) -> Recovery:
    def compute_loss(change: Change) -> float:
        return sum(1 - match.jaccard_index for match in matches if match.change == change)

    change = max((match.change for match in matches), key=compute_loss)
    partner_counts = Counter(match.merged_group for match in matches if match.change == change)
    merged_group, change_count = partner_counts.most_common(1)[0]
    score = float(np.mean([match.jaccard_index for match in matches]))
    return Recovery(score, len(matches), change, change_count, merged_group)
