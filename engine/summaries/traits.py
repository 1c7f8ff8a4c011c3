"""The parts in which each group differs from the other rows, ranked by prominence."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.row_operations import compute_rank_balances, normalize_rows, subsample_rows
from engine.core.sample_weights import apply_weights, take_weights
from engine.models.grouping import Grouping

# A part is a trait at this separation (an AUC of 0.6), or this many standard deviations from the
# overall mean. Both are near Cohen's "small" effect. The second covers a skewed or bimodal group.
MIN_SEPARATION, MIN_CONTRAST = 0.2, 0.25
# A mean share is slight unless it differs from the overall one by this much, or by this fraction.
# On real rock analyses, this excludes 43% against 42% of Si, and 0.18% against 0.17% of Ni.
MIN_ABSOLUTE_DIFFERENCE, MIN_RELATIVE_DIFFERENCE = 0.03, 0.1
# A slight difference is a trait only at this separation (an AUC of 0.75), as between body shapes.
MIN_SLIGHT_SEPARATION = 0.5
# The weight of a below-average part, since people name a group for what it is high in.
LOW_TRAIT_WEIGHT = 0.6
# The rows ranked per group: enough for a standard error of 0.03 in the separation, if cells allow.
MAX_RANKED_ROWS, MIN_RANKED_ROWS, MAX_RANKED_CELLS = 1000, 50, 1_000_000


class Trait(NamedTuple):
    part_index: int
    is_high: bool  # the group's mean is above the overall mean
    prominence: float
    is_slight: bool

    @property
    def key(self) -> tuple[int, bool]:
        return self.part_index, self.is_high


def find_traits(grouping: Grouping, contrasts: FloatArray) -> list[list[Trait]]:
    """Return each group's traits by descending prominence; slight ones only if it has no other.

    `contrasts` (G × D) are the group means minus the overall means, in standard deviations.
    """
    separations = compute_separations(grouping) * np.sign(contrasts)
    separations *= grouping.group_count > 1  # a single group would be compared with its outliers
    effect_sizes, is_slight = np.abs(contrasts), np.zeros(contrasts.shape, bool)
    if not grouping.is_measurements:
        means, overall_means = np.nan_to_num(grouping.means[1:]), grouping.overall_means
        # Square roots balance a large part's absolute change against a trace part's relative one.
        effect_sizes = np.abs(np.sqrt(means.clip(0)) - np.sqrt(overall_means.clip(0)))
        min_differences = (MIN_RELATIVE_DIFFERENCE * overall_means).clip(0, MIN_ABSOLUTE_DIFFERENCE)
        is_slight = np.abs(means - overall_means) < min_differences
    is_distinctive = (separations >= MIN_SEPARATION) | (np.abs(contrasts) >= MIN_CONTRAST)
    is_trait = np.where(is_slight, separations >= MIN_SLIGHT_SEPARATION, is_distinctive)
    is_trait &= ~(is_slight & (is_trait & ~is_slight).any(axis=1, keepdims=True))
    prominences = separations.clip(MIN_SEPARATION / 2) * np.sqrt(effect_sizes)
    prominences *= np.where(contrasts > 0, 1, LOW_TRAIT_WEIGHT)
    rankings = np.argsort(-prominences.round(12), kind="stable")
    return [
        [
            Trait(j, bool(contrasts[i, j] > 0), float(prominences[i, j]), bool(is_slight[i, j]))
            for j in ranking[is_trait[i, ranking]].tolist()
        ]
        for i, ranking in enumerate(rankings)
    ]


def compute_separations(grouping: Grouping) -> FloatArray:
    """Return Cliff's delta (2·AUC − 1) of each group against all other rows, as G × D.

    A large group is subsampled and reweighted, so a small one keeps all of its rows.
    """
    n_labels, groups = grouping.group_count + 1, grouping.assignment.groups
    max_rows = MAX_RANKED_CELLS // (n_labels * len(grouping.parts))
    max_rows = min(max(max_rows, MIN_RANKED_ROWS), MAX_RANKED_ROWS)
    samples = [subsample_rows(np.flatnonzero(groups == k), max_rows) for k in range(n_labels)]
    row_indices = np.concatenate(samples)
    values, labels = grouping.values[row_indices], groups[row_indices]
    # Rounding keeps equal shares tied, whatever their rows' totals.
    values = values if grouping.is_measurements else normalize_rows(values).astype(np.float32)
    row_weights = take_weights(grouping.sample_weights, row_indices)
    group_scales = grouping.weighted_sizes[labels] / np.bincount(labels, row_weights)[labels]
    weights = apply_weights(group_scales, row_weights)
    observed_weights = weights * ~np.isnan(values.T)  # D × N
    memberships = labels[:, None] == np.arange(1, n_labels)
    group_weights = observed_weights @ memberships
    pair_counts = group_weights * (observed_weights.sum(axis=1, keepdims=True) - group_weights)
    # Pairs within a group cancel.
    balances = compute_rank_balances(values.T, observed_weights)
    return ((observed_weights * balances) @ memberships / np.maximum(pair_counts, 1)).T
