"""Merging mixture components into groups, where several components model one cluster."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.clustering.density_valleys import MAX_VALLEY_RATIO, DensityValley
from engine.core.arrays import FloatArray, IntArray
from engine.core.sample_weights import apply_weights

# Of G groups, two may overlap by this fraction of the smaller one, divided by G: more groups need
# clearer separation. For two spherical groups it is a distance of 2.3 standard deviations.
OVERLAP_THRESHOLD = 0.35
# With more groups than this, about the most that a user can distinguish by color and name, each
# pair's similarity is multiplied by the penalty.
SOFT_MAX_GROUPS, EXCESS_GROUP_PENALTY = 8, 3.0
# Groups with less overlap than this are separate, and are not tested for a density valley.
MIN_OVERLAP = 0.005


@dataclass(frozen=True, eq=False)
class MergeHierarchy:
    """The partitions of K components into 1 to K groups, by merging the most similar pair."""

    group_numbers: tuple[IntArray, ...]  # for 1, 2, … groups: each component's group, from 1
    # Cumulative: each split adds between −1 (overlapping) and 1 (well separated).
    scores: FloatArray

    @classmethod
    def from_responsibilities(
        cls, responsibilities: FloatArray, points: FloatArray, weights: FloatArray | None = None
    ) -> Self:
        """Build the hierarchy from K × N `responsibilities` and N × d `points`."""
        group_numbers, gains = [np.arange(1, len(responsibilities) + 1)], []
        valley_ratios = np.full((len(responsibilities),) * 2, np.nan)
        while len(responsibilities) > 1:
            similarity = _compute_similarity(responsibilities, points, weights, valley_ratios)
            target_index, source_index = np.unravel_index(similarity.argmax(), similarity.shape)
            gains.append(max(1 - similarity.max(), -1))
            old_numbers = group_numbers[-1]
            new_numbers = np.where(old_numbers == source_index + 1, target_index + 1, old_numbers)
            group_numbers.append(new_numbers - (new_numbers > source_index + 1))
            merged_row = responsibilities[target_index] + responsibilities[source_index]
            responsibilities = np.delete(responsibilities, source_index, axis=0)
            responsibilities[target_index] = merged_row
            valley_ratios = np.delete(valley_ratios, source_index, axis=0)
            valley_ratios = np.delete(valley_ratios, source_index, axis=1)
            valley_ratios[target_index] = valley_ratios[:, target_index] = np.nan
        return cls(tuple(group_numbers[::-1]), np.cumsum([0.0, *gains[::-1]]))

    @property
    def best_group_count(self) -> int:
        """The number of groups with the highest score."""
        return int(self.scores.argmax()) + 1

    def get_runners_up(self, margin: float) -> list[int]:
        """Return the other group counts that score within `margin` of the best, the best first."""
        ranking = np.argsort(-self.scores, kind="stable")[1:]
        return (ranking[self.scores[ranking] > self.scores.max() - margin] + 1).tolist()


def _compute_similarity(
    probabilities: FloatArray,
    points: FloatArray,
    weights: FloatArray | None,
    valley_ratios: FloatArray,
) -> FloatArray:
    """Return the groups' pairwise similarities, above the diagonal. Over 1 favors merging.

    `valley_ratios` is a cache that is updated in place, with NaN for pairs not yet computed.
    """
    weighted = apply_weights(probabilities, weights)
    n_groups, sizes = len(probabilities), np.maximum(weighted.sum(axis=1), 1e-9)
    overlap = np.triu(weighted @ probabilities.T / np.minimum.outer(sizes, sizes), 1)
    for i, j in np.argwhere((overlap > MIN_OVERLAP) & np.isnan(valley_ratios)):
        valley = DensityValley.from_groups(points, weighted[i], weighted[j])
        valley_ratios[i, j] = valley.valley_ratio
    similarity = np.fmax(overlap * n_groups / OVERLAP_THRESHOLD, valley_ratios / MAX_VALLEY_RATIO)
    similarity -= np.tri(n_groups)
    return similarity * (EXCESS_GROUP_PENALTY if n_groups > SOFT_MAX_GROUPS else 1)
