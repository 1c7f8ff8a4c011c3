"""The banner table: every profiled column by group, with indices and significance letters."""

from collections.abc import Collection
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.sample_weights import compute_effective_sizes
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.summaries.crosstabs import CrossTable, Distribution, compare_columns
from engine.summaries.levels import MIN_LEVEL_ROWS
from engine.summaries.profiles import format_like
from engine.summaries.significance import MIN_TESTED_SIZE, SIGNIFICANCE_LEVEL, adjust_p_values
from engine.summaries.weighting import describe_weighted_figures


@dataclass(frozen=True, eq=False)
class BannerRow:
    """A level's column percentages, or a statistic of a numeric column. Arrays are by group."""

    label: str
    is_share: bool
    total: float  # over all the groups
    values: FloatArray  # NaN for a group with too few rows to show
    indices: FloatArray  # 100 × `values` / `total`; NaN where that has no meaning
    counts: FloatArray  # a level's unweighted number of rows; NaN where `values` is, or for numbers
    exceeds: BoolArray  # groups × groups: the first is significantly higher than the second
    directions: IntArray  # 1 or −1 if significantly above or below all the other groups together

    def format_value(self, value: float) -> str:
        """Format `total`, or one of `values`."""
        if not self.is_share or np.isnan(value):
            return format_like(value, np.append(self.values, self.total))
        return "<1%" if 0 < value <= 0.005 else f"{value:.0%}"

    def format_index(self, group_index: int) -> str:
        return "" if np.isnan(index := self.indices[group_index]) else f"{index:.0f}"

    def format_letters(self, group_index: int) -> str:
        """Return the letters of the groups that this one is significantly higher than."""
        separator = "" if len(self.values) <= len(ascii_uppercase) else " "
        return separator.join(map(get_letter, np.flatnonzero(self.exceeds[group_index]).tolist()))


@dataclass(frozen=True, eq=False)
class BannerSection:
    comparison: CrossTable | Distribution  # has the column's name, test and effect size
    rows: tuple[BannerRow, ...]
    bases: IntArray  # each group's unweighted number of rows that `rows` describe

    def select_rows(self, min_count: int, max_count: int) -> list[BannerRow]:
        """Return the mean or, in order, the levels that differ significantly and most.

        Other levels that differ most make up `min_count`.
        """
        if not self.rows[0].is_share:
            return [self.rows[0]]

        def compute_rank_key(row: BannerRow) -> tuple[bool, bool, float]:
            gap = np.fmax.reduce(np.abs(row.values - row.total))
            return bool(row.directions.any()), bool(row.exceeds.any()), float(gap)

        marked_count = sum(any(compute_rank_key(row)[:2]) for row in self.rows)
        count = min(max(marked_count, min_count), max_count)
        selected_rows = sorted(self.rows, key=compute_rank_key, reverse=True)[:count]
        return [row for row in self.rows if row in selected_rows]


@dataclass(frozen=True, eq=False)
class Banner:
    sections: tuple[BannerSection, ...]  # the clearest difference first
    bases: IntArray  # each group's unweighted number of rows
    effective_bases: FloatArray | None  # that of all the groups, then of each; None if unweighted
    notes: tuple[str, ...]  # how to read the table


def create_banner(
    grouping: Grouping,
    profiled_columns: Collection[str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Banner:
    """Return the banner of `profiled_columns` or, for None, of the default columns."""
    sections = tuple(map(_create_section, compare_columns(grouping, profiled_columns, progress)))
    effective_bases = None
    if grouping.is_weighted:
        memberships = grouping.assignment.groups == np.arange(grouping.group_count + 1)[:, None]
        memberships[0] = ~memberships[0]
        effective_bases = compute_effective_sizes(memberships, grouping.sample_weights)
    bases = grouping.group_sizes[1:]
    notes = [
        _(
            "Letters name the groups that a figure is significantly higher than (5% level, with "
            "Holm’s correction for multiple comparisons)."
        ),
        _("An index of 100 is the overall figure."),
        *describe_weighted_figures(grouping),
    ]
    if grouping.group_sizes[NO_GROUP]:
        notes.append(_("Overall figures leave out rows that fit no group."))
    if effective_bases is not None:
        notes.append(_("Tests use the effective base."))
    if (bases if effective_bases is None else effective_bases[1:]).min() < MIN_TESTED_SIZE:
        template = _("A group with a base under {count} is not tested.")
        notes.append(template.format(count=MIN_TESTED_SIZE))
    return Banner(sections, bases, effective_bases, tuple(notes))


def get_letter(group_index: int) -> str:
    """Return the letter of the group at the zero-based `group_index`: A to Z, then AA."""
    prefix_index, letter_index = divmod(group_index, len(ascii_uppercase))
    return (get_letter(prefix_index - 1) if prefix_index else "") + ascii_uppercase[letter_index]


def _create_section(comparison: CrossTable | Distribution) -> BannerSection:
    if isinstance(comparison, CrossTable):
        bases = comparison.counts.sum(axis=1)
        values = np.where(bases >= MIN_LEVEL_ROWS, comparison.shares.T, np.nan)
        labels, totals = comparison.levels, comparison.overall_shares
        counts, has_index = np.where(np.isnan(values), np.nan, comparison.counts.T), True
    else:
        boxes, overall_box = comparison.boxes, comparison.overall_box
        bases = np.array([box.count for box in boxes])
        labels = _("Mean"), _("Median"), _("Lower quartile"), _("Upper quartile")
        statistics = np.array(
            [
                (box.mean, box.median, box.lower_quartile, box.upper_quartile)
                for box in (*boxes, overall_box)
            ]
        )
        values, totals = statistics[:-1].T, statistics[-1]
        counts, has_index = np.full(values.shape, np.nan), not comparison.has_negative_values
    indices = 100 * values / np.where(has_index & (totals > 0), totals, np.nan)[:, None]
    exceeds, directions = _test_rows(comparison, values, totals)
    is_share = isinstance(comparison, CrossTable)
    rows = (
        BannerRow(
            label,
            is_share,
            float(totals[i]),
            values[i],
            indices[i],
            counts[i],
            exceeds[i],
            directions[i],
        )
        for i, label in enumerate(labels)
    )
    return BannerSection(comparison, tuple(rows), bases)


def _test_rows(
    comparison: CrossTable | Distribution, values: FloatArray, totals: FloatArray
) -> tuple[BoolArray, IntArray]:
    """Return `exceeds` and `directions` for each row of the rows × groups `values`.

    Only a column whose own test is significant has any. Its pairs of groups are then one family
    of tests, and each group against the rest is another.
    """
    row_count, group_count = values.shape
    exceeds = np.zeros((row_count, group_count, group_count), bool)
    if not comparison.is_significant:
        return exceeds, np.zeros(values.shape, int)

    def find_significant(first_groups: BoolArray, second_groups: BoolArray) -> BoolArray:
        if isinstance(comparison, Distribution):  # only the mean is tested
            p_values = comparison.moments.compute_p_values(first_groups, second_groups)
            return np.outer(
                np.arange(row_count) == 0, adjust_p_values(p_values) < SIGNIFICANCE_LEVEL
            )
        # The tests of a second level would repeat those of the first.
        level_sets = np.eye(row_count, dtype=bool)[: 1 if row_count == 2 else None]
        p_values = comparison.proportions.compute_p_values(level_sets, first_groups, second_groups)
        return adjust_p_values(p_values) < SIGNIFICANCE_LEVEL

    groups = np.eye(group_count, dtype=bool)
    first_indices, second_indices = np.triu_indices(group_count, 1)
    exceeds[:, first_indices, second_indices] = exceeds[:, second_indices, first_indices] = (
        find_significant(groups[first_indices], groups[second_indices])
    )
    signs = np.sign(np.nan_to_num(values - totals[:, None])).astype(int)
    is_higher = values[:, :, None] > values[:, None, :]
    return exceeds & is_higher, signs * find_significant(groups, ~groups)
