"""Comparisons between groups of the columns that were not fitted."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.sample_weights import (
    compute_effective_size,
    compute_mean_and_variance,
    compute_quantiles,
)
from engine.core.translation import N_, _
from engine.models.grouping import Grouping
from engine.preprocessing.row_screening import MAX_MAGNITUDE
from engine.summaries.levels import (
    MAX_CATEGORIES,
    MIN_LEVEL_ROWS,
    Levels,
    compute_levels,
    has_numeric_codes,
    is_category,
)
from engine.summaries.profiled_columns import select_profiled_columns
from engine.summaries.significance import (
    SIGNIFICANCE_LEVEL,
    Moments,
    OmnibusTest,
    Proportions,
    adjust_p_values,
    compute_mean_square_contingency,
)

# The minimum strength for each verdict on a significant difference:
# the conventional thresholds for a correlation.
VERDICT_THRESHOLDS = (
    (0.5, N_("Strong difference")),
    (0.3, N_("Moderate difference")),
    (0.1, N_("Slight difference")),
    (0.0, N_("Very slight difference")),
)
# A numeric column is scored in at most this many quantile bins, which keep 96% of a correlation.
MAX_BINS = 10
# Tukey's whiskers extend to the last value within this many interquartile ranges of the box.
WHISKER_IQR_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class ColumnComparison:
    column: str
    strength: float  # from 0 to 1, on one scale for categories and numbers
    effect_size: float  # Cramér's V of categories, or the correlation ratio η of numbers
    test: OmnibusTest | None  # None if fewer than two groups are large enough
    adjusted_p_value: float = field(default=np.nan, kw_only=True)  # for the number of columns

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p_value < SIGNIFICANCE_LEVEL

    @property
    def verdict(self) -> str:
        if not self.is_significant:
            return _("No clear difference") if self.test else _("Too few rows to test")
        labels = (label for threshold, label in VERDICT_THRESHOLDS if self.strength >= threshold)
        return _(next(labels))

    def format_test(self) -> str:
        """Return the test and the effect size, such as "χ²(4) = 31.2, p < 0.001, V = 0.18"."""
        if (test := self.test) is None:
            return ""
        degrees = ", ".join(f"{count:.0f}" for count in test.degrees_of_freedom)
        p_text = "< 0.001" if self.adjusted_p_value < 0.001 else f"= {self.adjusted_p_value:.3f}"
        effect_text = f"{'η' if test.symbol == 'F' else 'V'} = {self.effect_size:.2f}"
        statistic_text = f"= {test.statistic:.1f}" if test.statistic < 1e7 else "> 10⁷"
        return f"{test.symbol}({degrees}) {statistic_text}, p {p_text}, {effect_text}"

    def format_summary(self) -> str:
        return " · ".join(filter(None, [self.verdict, self.format_test()]))


@dataclass(frozen=True, eq=False)
class CrossTable(ColumnComparison):
    levels: tuple[str, ...]
    counts: IntArray  # groups × levels
    weighted_counts: FloatArray  # the sums of the rows' weights, which are 1 if unweighted
    proportions: Proportions
    named_level_count: int  # as in Levels
    ordered_level_count: int

    @property
    def shares(self) -> FloatArray:
        """Each level's weighted share of each group's rows."""
        totals = self.weighted_counts.sum(axis=1, keepdims=True)
        return self.weighted_counts / np.where(totals > 0, totals, 1)

    @property
    def overall_shares(self) -> FloatArray:
        return self.weighted_counts.sum(axis=0) / self.weighted_counts.sum()

    def merge_levels(self, max_count: int) -> tuple[list[str], FloatArray]:
        """Return at most `max_count` levels plus two, and their shares by group and then overall.

        Adjacent levels of a scale are merged, or else the smallest levels.
        """
        names, shares = list(self.levels), np.vstack([self.shares, self.overall_shares])
        named_count, scale_length = self.named_level_count, self.ordered_level_count
        if named_count <= max_count:
            return names, shares
        if (run_count := max_count - named_count + scale_length) > 1:
            runs = np.array_split(np.arange(scale_length), run_count)
            template = _("{low} to {high}")
            merged_names = [
                template.format(low=names[run[0]], high=names[run[-1]])
                if len(run) > 1
                else names[run[0]]
                for run in runs
            ]
            merged_shares = [shares[:, run].sum(axis=1) for run in runs]
            return [*merged_names, *names[scale_length:]], np.column_stack(
                [*merged_shares, shares[:, scale_length:]]
            )
        kept_levels = np.sort(np.argsort(-shares[-1, :named_count], kind="stable")[: max_count - 1])
        other_shares = np.delete(shares, kept_levels, axis=1).sum(axis=1)
        merged_names = [names[level] for level in kept_levels]
        return [*merged_names, _("(all others)")], np.column_stack(
            [shares[:, kept_levels], other_shares]
        )


@dataclass(frozen=True)
class BoxStatistics:
    """The statistics of a box plot. With too few values, all but `count` are NaN."""

    count: int
    mean: float
    lower_whisker: float
    lower_quartile: float
    median: float
    upper_quartile: float
    upper_whisker: float

    @property
    def is_shown(self) -> bool:
        return not np.isnan(self.mean)

    @classmethod
    def from_sorted(cls, sorted_values: FloatArray, weights: FloatArray | None = None) -> Self:
        """Compute the statistics of `sorted_values`, which must not be empty."""
        quartiles = _compute_sorted_quantiles(sorted_values, np.array([0.25, 0.5, 0.75]), weights)
        lower_quartile, median, upper_quartile = quartiles.tolist()
        max_whisker_length = WHISKER_IQR_FACTOR * (upper_quartile - lower_quartile)
        start = sorted_values.searchsorted(lower_quartile - max_whisker_length)
        end = sorted_values.searchsorted(upper_quartile + max_whisker_length, "right")
        lower_whisker, upper_whisker = float(sorted_values[start]), float(sorted_values[end - 1])
        mean = float(np.average(sorted_values, weights=weights))
        return cls(
            len(sorted_values),
            mean,
            min(lower_whisker, lower_quartile),
            lower_quartile,
            median,
            upper_quartile,
            max(upper_whisker, upper_quartile),
        )


@dataclass(frozen=True, eq=False)
class Distribution(ColumnComparison):
    boxes: tuple[BoxStatistics, ...]  # one for each group
    overall_box: BoxStatistics
    moments: Moments
    standard_deviation: float
    has_negative_values: bool


def compare_columns(
    grouping: Grouping,
    profiled_columns: Collection[str] | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[CrossTable | Distribution]:
    """Compare the profiled columns over the rows that are in a group.

    The significant ones come first, by descending strength.
    If `profiled_columns` is None, use the default columns. Constant columns are skipped.
    """
    group_numbers = range(1, grouping.group_count + 1)
    rows_by_group = [np.flatnonzero(grouping.groups == number) for number in group_numbers]
    grouped_rows = np.concatenate(rows_by_group)
    weights = grouping.sample_weights
    weights = None if weights is None else grouping.expand_to_table(weights)
    comparisons: list[CrossTable | Distribution] = []
    comparison: CrossTable | Distribution | None
    columns = select_profiled_columns(grouping, profiled_columns)
    for index, column in enumerate(columns):
        progress(index / len(columns))
        if column.numbers is None or is_category(column) or has_numeric_codes(column):
            levels = compute_levels(column, MAX_CATEGORIES, grouped_rows)
            comparison = _create_cross_table(column.name, levels, rows_by_group, weights)
        else:
            comparison = _create_distribution(column.name, column.numbers, rows_by_group, weights)
        if comparison:
            comparisons.append(comparison)
    p_values = np.array([each.test.p_value if each.test else np.nan for each in comparisons])
    comparisons = [
        replace(comparison, adjusted_p_value=p_value)
        for comparison, p_value in zip(comparisons, adjust_p_values(p_values).tolist(), strict=True)
    ]
    return sorted(comparisons, key=lambda each: (not each.is_significant, -each.strength))


def compute_association_strength(counts: IntArray | FloatArray) -> float:
    """Return the first canonical correlation of the contingency table `counts`, bias-corrected.

    That is the highest correlation under any scoring of its rows and columns. A value that
    independent variables seldom exceed in a table of this shape is subtracted from its square, so
    that many levels or few rows do not inflate it.
    """
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 0.0
    row_count = counts.sum()
    expected_counts = np.outer(counts.sum(axis=1) / row_count, counts.sum(axis=0))
    residuals = (counts - expected_counts) / np.sqrt(expected_counts * row_count)
    squared_correlation = np.linalg.norm(residuals, 2) ** 2
    null_threshold = np.sqrt(np.array(counts.shape) - 1).sum() ** 2 / row_count
    if null_threshold >= min(squared_correlation, 1):
        return 0.0
    return min(float(np.sqrt((squared_correlation - null_threshold) / (1 - null_threshold))), 1.0)


def _compute_weighted_strength(weighted_counts: FloatArray, weights: FloatArray | None) -> float:
    """Return the strength of a table of the sums of `weights`, at their effective sample size."""
    scale = 1.0 if weights is None else compute_effective_size(weights) / weights.sum()
    return compute_association_strength(scale * weighted_counts)


def _create_cross_table(
    name: str, column_levels: Levels, rows_by_group: list[IntArray], weights: FloatArray | None
) -> CrossTable | None:
    codes, level_count = column_levels.codes, len(column_levels.names)
    counts = np.array([np.bincount(codes[rows], minlength=level_count) for rows in rows_by_group])
    # The merged level may be rare.
    level_indices = np.flatnonzero(counts.sum(axis=0) >= MIN_LEVEL_ROWS)
    if len(level_indices) < 2:
        return None
    names = tuple(column_levels.names[level] for level in level_indices)
    counts = counts[:, level_indices]
    weighted_counts = squared_weights = counts * 1.0
    if weights is not None:
        weighted_counts, squared_weights = (
            np.array(
                [
                    np.bincount(codes[rows], addends[rows], level_count)[level_indices]
                    for rows in rows_by_group
                ]
            )
            for addends in (weights, weights**2)
        )
        grouped_rows = np.concatenate(rows_by_group)
        weights = weights[grouped_rows[np.isin(codes[grouped_rows], level_indices)]]
    proportions = Proportions.from_weight_sums(weighted_counts, squared_weights)
    observed_counts = weighted_counts[counts.any(axis=1)]
    max_contingency = max(min(observed_counts.shape) - 1, 1)
    return CrossTable(
        name,
        _compute_weighted_strength(weighted_counts, weights),
        float(np.sqrt(compute_mean_square_contingency(observed_counts) / max_contingency)),
        proportions.compute_omnibus_test(),
        names,
        counts,
        weighted_counts,
        proportions,
        column_levels.named_count,
        column_levels.ordered_count,
    )


def _sort_values(
    numbers: FloatArray, weights: FloatArray | None, rows: IntArray
) -> tuple[FloatArray, FloatArray | None]:
    """Return the usable `numbers` of `rows` in ascending order, and their weights."""
    is_usable = np.abs(values := numbers[rows]) < MAX_MAGNITUDE
    if weights is None:
        return np.sort(values[is_usable]), None
    rows = rows[is_usable][np.argsort(values[is_usable])]
    return numbers[rows], weights[rows]


def _create_distribution(
    name: str, numbers: FloatArray, rows_by_group: list[IntArray], weights: FloatArray | None
) -> Distribution | None:
    samples = [_sort_values(numbers, weights, rows) for rows in rows_by_group]
    pooled_values, pooled_weights = _sort_values(numbers, weights, np.concatenate(rows_by_group))
    if len(pooled_values) < MIN_LEVEL_ROWS or pooled_values[0] == pooled_values[-1]:
        return None
    bin_count = int(np.clip(np.sqrt(len(pooled_values)) / 2, 2, MAX_BINS))
    probabilities = np.arange(1, bin_count + 1) / bin_count
    upper_edges = np.unique(_compute_sorted_quantiles(pooled_values, probabilities, pooled_weights))
    # If ties at the maximum leave only one bin, the values below the maximum form a second.
    if upper_edges[0] == pooled_values[-1]:
        first_max_index = pooled_values.searchsorted(pooled_values[-1])
        upper_edges = np.union1d(upper_edges, pooled_values[first_max_index - 1])
    weighted_counts = np.array([_sum_by_bin(*sample, upper_edges) for sample in samples])
    # A box plot of a few values would disclose each of them.
    boxes = (
        BoxStatistics.from_sorted(values, value_weights)
        if len(values) >= MIN_LEVEL_ROWS
        else BoxStatistics(len(values), *[np.nan] * 6)
        for values, value_weights in samples
    )
    moments = Moments.from_samples(samples)
    variance = max(float(compute_mean_and_variance(pooled_values, pooled_weights)[1]), 1e-300)
    between_variance = compute_mean_and_variance(moments.means, weighted_counts.sum(axis=1))[1]
    return Distribution(
        name,
        _compute_weighted_strength(weighted_counts, pooled_weights),
        float(np.sqrt(between_variance / variance)),
        moments.compute_omnibus_test(),
        tuple(boxes),
        BoxStatistics.from_sorted(pooled_values, pooled_weights),
        moments,
        variance**0.5,
        bool(pooled_values[0] < 0),
    )


def _sum_by_bin(
    sorted_values: FloatArray, weights: FloatArray | None, upper_edges: FloatArray
) -> FloatArray:
    ends = sorted_values.searchsorted(upper_edges, "right")
    return np.diff(
        ends * 1.0 if weights is None else np.append(0, weights.cumsum())[ends], prepend=0
    )


def _compute_sorted_quantiles(
    sorted_values: FloatArray, probabilities: FloatArray, weights: FloatArray | None
) -> FloatArray:
    """Return `compute_quantiles`, in constant time if `weights` is None."""
    if weights is not None:
        return compute_quantiles(sorted_values, probabilities, weights)
    fractions, indices = np.modf(probabilities * (len(sorted_values) - 1))
    lower_values = sorted_values[indices.astype(int)]
    upper_values = sorted_values[indices.astype(int) + (fractions > 0)]
    return lower_values + fractions * (upper_values - lower_values)
