"""The selection of parts to display when there are too many to show them all."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import IntArray
from engine.models.grouping import Grouping
from engine.summaries.profiles import Profile


def select_distinctive_parts(
    grouping: Grouping, profiles: Sequence[Profile], max_count: int
) -> IntArray:
    """Return the indices of all parts in order or, if over `max_count`, the most distinctive.

    The groups' rankings are merged round-robin, so that large groups do not displace the
    distinctive parts of a small one.
    """
    if len(grouping.parts) <= max_count:
        return np.arange(len(grouping.parts))
    rankings = [
        _rank_parts(grouping, profile, max_count) for profile in profiles if profile.row_count
    ]
    interleaved_parts = np.transpose(rankings or [np.arange(max_count)]).ravel()
    first_indices = np.sort(np.unique(interleaved_parts, return_index=True)[1])[:max_count]
    group_indices = first_indices % max(len(rankings), 1)
    return interleaved_parts[first_indices[np.argsort(group_indices, kind="stable")]]


def _rank_parts(grouping: Grouping, profile: Profile, count: int) -> IntArray:
    """Return the first `count` part indices by descending |contrast|.

    For shares, they alternate with the parts ranked by contrast times difference, which are large.
    """
    overall_means = grouping.overall_means
    differences = 1 if grouping.is_measurements else np.nan_to_num(profile.means - overall_means)
    rankings = [
        np.lexsort([-overall_means, -np.abs(profile.contrast * factor).round(12)])[:count]
        for factor in (differences, 1)
    ]
    return np.array(list(dict.fromkeys(np.transpose(rankings).ravel().tolist()))[:count])
