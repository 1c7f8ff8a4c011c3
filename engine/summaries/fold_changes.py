"""The parts in which a group is most enriched or depleted, as multiples of the other rows' mean."""

from dataclasses import dataclass

import numpy as np

from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.summaries.traits import MIN_SEPARATION, compute_separations

# At most this many parts are listed. Depleted ones have a third of the list if they need them.
MAX_LISTED_PARTS = 12
# Larger changes rank alike, since they mostly reflect how near to zero the lower mean is.
MAX_RANKED_FOLD = 100
MIN_FOLD = 1.05
# With fewer parts, the table of means already shows what separates the groups.
MIN_PART_COUNT = 7


@dataclass(frozen=True)
class FoldChange:
    part_index: int
    mean: float
    other_mean: float  # of all rows outside the group

    @property
    def fold(self) -> float:
        return self.mean / self.other_mean if self.other_mean else np.inf

    def format_fold(self) -> str:
        if not (self.mean and self.other_mean):
            return _("only here") if self.mean else _("absent")
        factor = max(self.fold, 1 / self.fold)
        text = f"{factor:,.0f}" if factor >= 9.95 else f"{factor:.1f}"
        return f"×{text}" if self.fold > 1 else f"÷{text}"


def has_many_parts(grouping: Grouping) -> bool:
    """Return whether fold changes and ratios add to the means of `grouping`."""
    is_divided = grouping.group_count > 1 and not grouping.is_measurements
    return is_divided and len(grouping.parts) >= MIN_PART_COUNT


def rank_fold_changes(grouping: Grouping) -> list[list[FoldChange]]:
    """Return each group's largest changes, from the most enriched to the most depleted.

    The values must not be negative. A change counts only if the rows' ranks agree with it, so that
    one extreme row makes none.
    """
    weights = grouping.weighted_sizes[:, None] * ~np.isnan(grouping.means)
    sums, others = np.nan_to_num(grouping.means) * weights, 1 - np.eye(len(weights))[1:]
    other_means = others @ sums / np.maximum(others @ weights, 1e-300)
    means = np.nan_to_num(grouping.means[1:])
    log_folds = np.log(means + 1e-300) - np.log(other_means + 1e-300)
    separations = compute_separations(grouping) * np.sign(log_folds)
    is_changed = (separations >= MIN_SEPARATION) & (np.abs(log_folds) > np.log(MIN_FOLD))
    magnitudes = np.minimum(np.abs(log_folds), np.log(MAX_RANKED_FOLD))
    rankings = []
    for index in range(grouping.group_count):
        order = np.lexsort((-separations[index], -magnitudes[index]))
        order = order[is_changed[index, order]]
        enriched, depleted = order[log_folds[index, order] > 0], order[log_folds[index, order] < 0]
        depleted = depleted[: max(MAX_LISTED_PARTS // 3, MAX_LISTED_PARTS - len(enriched))]
        parts = [*enriched[: MAX_LISTED_PARTS - len(depleted)].tolist(), *depleted.tolist()]
        changes = [
            FoldChange(j, float(means[index, j]), float(other_means[index, j])) for j in parts
        ]
        rankings.append(sorted(changes, key=lambda change: -change.fold))
    return rankings
