"""The groups' sizes in the fitted rows and in later waves, and tests of their shifts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.special import chdtrc, ndtri, xlogy

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _, join_sentences
from engine.core.unique_names import make_unique_name
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.summaries.profiles import format_quantity
from engine.summaries.significance import compute_design_effects

# The probability that sampling noise alone makes any shift significant (Bonferroni correction).
FAMILYWISE_ERROR_RATE = 0.05
CONFIDENCE_LEVEL = 0.95
# No shift to or from a later wave with fewer rows is tested.
MIN_ROW_COUNT = 20


@dataclass(frozen=True, eq=False)
class Wave:
    """The rows of one file. Each array is indexed by group number, including NO_GROUP."""

    name: str
    row_counts: IntArray
    effective_size: float  # Kish's
    shares: FloatArray
    share_sizes: FloatArray  # the effective sample size of each share

    @classmethod
    def from_grouping(cls, name: str, grouping: Grouping, is_weighted: bool) -> Self:
        counts, weights = grouping.group_sizes, grouping.sample_weights
        if weights is None or not is_weighted:
            size = float(counts.sum())
            return cls(name, counts, size, counts / size, np.full(len(counts), size))
        shares = grouping.weighted_sizes / grouping.weighted_sizes.sum()
        # Kish's size overstates the precision for a group whose weights are larger than the rest.
        squares = np.bincount(grouping.assignment.groups, weights**2, len(counts))
        design_effects = compute_design_effects(shares, squares / squares.sum())
        share_sizes = grouping.effective_size / np.maximum(design_effects, 1)
        return cls(name, counts, grouping.effective_size, shares, share_sizes)

    @property
    def row_count(self) -> int:
        return int(self.row_counts.sum())

    def compute_interval(self, group: int) -> tuple[float, float]:
        """Return the score interval of the share of `group` (Wilson 1927)."""
        share = self.shares[group]
        ratio = ndtri((1 + CONFIDENCE_LEVEL) / 2) ** 2 / self.share_sizes[group]
        center = (share + ratio / 2) / (1 + ratio)
        radius = np.sqrt(ratio * share * (1 - share) + ratio**2 / 4) / (1 + ratio)
        return max(float(center - radius), 0.0), min(float(center + radius), 1.0)


@dataclass(frozen=True, eq=False)
class WaveShift:
    """The change from one wave to a later one. Each array is indexed by group number."""

    before: Wave
    after: Wave
    p_values: FloatArray | None  # corrected for all the comparison's tests; None if not tested

    @property
    def changes(self) -> FloatArray:
        return self.after.shares - self.before.shares

    def get_p_value(self, group: int) -> float | None:
        return None if self.p_values is None else float(self.p_values[group])

    def is_significant(self, group: int) -> bool:
        return self.p_values is not None and bool(self.p_values[group] < FAMILYWISE_ERROR_RATE)


@dataclass(frozen=True, eq=False)
class WaveComparison:
    waves: tuple[Wave, ...]  # the fitted rows first
    # To each wave from the previous one. With over two waves, then from the first to the last.
    shifts: tuple[WaveShift, ...]
    weight_column: str | None  # of the fitted rows
    unweighted_wave: Wave | None  # one that lacks `weight_column`, so that no wave is weighted

    @property
    def is_weighted(self) -> bool:
        return self.weight_column is not None and self.unweighted_wave is None

    @property
    def overall_shift(self) -> WaveShift:
        return self.shifts[-1]

    @property
    def groups(self) -> list[int]:
        """The group numbers in order, and then NO_GROUP."""
        return [*range(1, len(self.waves[0].shares)), NO_GROUP]

    @property
    def occupied_groups(self) -> list[int]:
        """`groups`, without NO_GROUP if no wave has a row in it."""
        has_outliers = any(wave.row_counts[NO_GROUP] for wave in self.waves)
        return self.groups if has_outliers else self.groups[:-1]


def compare_waves(groupings: Sequence[Grouping]) -> WaveComparison:
    """Compare `groupings`: the fitted rows, and then at least one later wave, oldest first."""
    is_weighted, waves = all(grouping.is_weighted for grouping in groupings), list[Wave]()
    for grouping in groupings:
        name = make_unique_name(grouping.table.name, [wave.name for wave in waves])
        waves.append(Wave.from_grouping(name, grouping, is_weighted))
    pairs = [*pairwise(waves), *[(waves[0], waves[-1])] * (len(waves) > 2)]
    test_count, shifts = len(pairs) * len(waves[0].shares), []
    for before, after in pairs:
        later_counts = [wave.row_count for wave in (before, after) if wave is not waves[0]]
        p_values = np.minimum(test_count * _compute_p_values(before, after), 1)
        is_tested = min(later_counts) >= MIN_ROW_COUNT
        shifts.append(WaveShift(before, after, p_values if is_tested else None))
    weight_column, unweighted_wave = groupings[0].table.weight_column, None
    if weight_column and not is_weighted:
        unweighted_wave = waves[[each.is_weighted for each in groupings].index(False)]
    return WaveComparison(tuple(waves), tuple(shifts), weight_column, unweighted_wave)


def _compute_p_values(before: Wave, after: Wave) -> FloatArray:
    """Run a 2 × 2 G-test for each group: in or out of the group, by wave."""
    totals = np.array([before.share_sizes, after.share_sizes])
    sizes = np.array([before.shares, after.shares]) * totals
    counts = np.array([sizes, totals - sizes])
    expected_counts = counts.sum(axis=1, keepdims=True) * totals / totals.sum(axis=0)
    g_statistics = 2 * (xlogy(counts, counts) - xlogy(counts, expected_counts)).sum(axis=(0, 1))
    return np.asarray(chdtrc(1, np.abs(g_statistics)))


def describe_ignored_weights(comparison: WaveComparison) -> list[str]:
    """Return a sentence if the fitted rows' weights are ignored, or else none."""
    if comparison.unweighted_wave is None:
        return []
    template = _("“{file}” has no column “{column}”, so the sizes of every wave are unweighted.")
    return [template.format(file=comparison.unweighted_wave.name, column=comparison.weight_column)]


def describe_wave_method(comparison: WaveComparison) -> str:
    sentences = [
        _("Intervals are 95% Wilson intervals."),
        _(
            "A change is beyond chance if a G-test rejects at 5%, after a Bonferroni correction "
            "for {count:,} tests. The waves are taken as independent samples."
        ).format(count=len(comparison.shifts) * len(comparison.groups)),
    ]
    if comparison.is_weighted:
        template = _(
            "Shares are weighted by “{column}”. Intervals and tests use the effective base, which "
            "is smaller still for a group with large weights."
        )
        sentences.append(template.format(column=comparison.weight_column))
    return join_sentences(sentences)


def summarize_shifts(comparison: WaveComparison, group_names: Sequence[str]) -> str:
    """Return a sentence for each significant shift, the largest first in each pair of waves."""
    if all(shift.p_values is None for shift in comparison.shifts):
        return _("There are too few new rows to tell whether the groups’ sizes have changed.")
    sentences = []
    for shift in comparison.shifts:
        groups = sorted(comparison.groups[:-1], key=lambda group: -abs(shift.changes[group]))
        text = join_sentences(
            _describe_shift(shift, group, group_names)
            for group in filter(shift.is_significant, [*groups, NO_GROUP])
        )
        if text and len(comparison.waves) > 2:
            template = _("From “{before}” to “{after}”: {changes}")
            text = template.format(before=shift.before.name, after=shift.after.name, changes=text)
        sentences += [text] if text else []
    return join_sentences(sentences) or _(
        "No group’s size has changed by more than chance explains."
    )


def _describe_shift(shift: WaveShift, group: int, group_names: Sequence[str]) -> str:
    before, after = (
        format_quantity(wave.shares[group], is_measurements=False)
        for wave in (shift.before, shift.after)
    )
    if group == NO_GROUP:
        template = _("The share of rows that fit no group has changed from {before} to {after}.")
        return template.format(before=before, after=after)
    if shift.changes[group] > 0:
        template = _("“{name}” has grown from {before} to {after} of the rows.")
    else:
        template = _("“{name}” has shrunk from {before} to {after} of the rows.")
    return template.format(name=group_names[group - 1], before=before, after=after)
