"""The assignment of a table's rows to groups, from a fit or from a later prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic
from engine.core.sample_weights import (
    apply_weights,
    compute_effective_size,
    normalize_weights,
    take_weights,
)
from engine.core.table import Column, ExcludedRows, Table
from engine.models.model import NO_GROUP, Assignment

EXCLUDED = -1
# A row whose confidence is lower is reported as ambiguous.
MIN_CONFIDENCE = 0.7
# Alternating imputation of missing shares and estimation of means converges within this many.
IMPUTATION_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class Grouping:
    table: Table
    parts: tuple[str, ...]
    is_measurements: bool  # as opposed to parts of a composition
    valid_rows: IntArray  # the table's row index for each row of `values` and `assignment`
    values: FloatArray
    assignment: Assignment
    excluded_rows: tuple[ExcludedRows, ...]
    # For a prediction: the table's column name for each part, and the assumptions that were made.
    source_columns: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    # If the groups are known classes: their column, and the name of each group.
    class_column: str | None = None
    class_names: tuple[str, ...] = ()

    @property
    def other_columns(self) -> list[Column]:
        parts = set(self.source_columns or self.parts)
        return [column for column in self.table.columns if column.name not in parts]

    @property
    def group_count(self) -> int:
        return self.assignment.probabilities.shape[1]

    def expand_to_table(self, values: FloatArray) -> FloatArray:
        """Expand `values` from the valid rows to all rows, with NaN for excluded rows."""
        table_values = np.full(self.table.row_count, np.nan)
        table_values[self.valid_rows] = values
        return table_values

    @cached_property
    def groups(self) -> IntArray:
        """The group of every row of the table: a number from 1, NO_GROUP or EXCLUDED."""
        groups = np.full(self.table.row_count, EXCLUDED)
        groups[self.valid_rows] = self.assignment.groups
        return groups

    @cached_property
    def group_sizes(self) -> IntArray:
        """Row counts by group number; `group_sizes[NO_GROUP]` is the number of outliers."""
        return np.bincount(self.assignment.groups, minlength=self.group_count + 1)

    @cached_property
    def sample_weights(self) -> FloatArray | None:
        """The weight of each row of `values`, scaled to a mean of 1; None if all are equal."""
        weights = take_weights(self.table.sample_weights, self.valid_rows)
        return None if weights is None or not np.ptp(weights) else normalize_weights(weights)

    @property
    def is_weighted(self) -> bool:
        return self.table.weight_column is not None

    @property
    def effective_size(self) -> float:
        weights = self.sample_weights
        return len(self.valid_rows) if weights is None else compute_effective_size(weights)

    @cached_property
    def weighted_sizes(self) -> FloatArray:
        """The sum of `sample_weights` by group number, which is `group_sizes` if unweighted."""
        return np.bincount(self.assignment.groups, self.sample_weights, self.group_count + 1) * 1.0

    @cached_property
    def group_shares(self) -> FloatArray:
        """The weighted share of the valid rows, by group number."""
        return self.weighted_sizes / max(len(self.valid_rows), 1)

    @property
    def is_ambiguous(self) -> BoolArray:
        """A mask of the valid rows that have a group, with confidence below MIN_CONFIDENCE."""
        return (self.assignment.confidence < MIN_CONFIDENCE) & (self.assignment.groups != NO_GROUP)

    @cached_property
    def ambiguous_count(self) -> int:
        return int(self.is_ambiguous.sum())

    @property
    def excluded_count(self) -> int:
        return self.table.row_count - len(self.valid_rows)

    @cached_property
    def means(self) -> FloatArray:
        """Mean shares (or measurements) by group number; NaN for a group without rows."""
        return compute_group_means(
            self.values,
            self.assignment.groups,
            self.group_count + 1,
            self.is_measurements,
            self.sample_weights,
        )

    @cached_property
    def overall_means(self) -> FloatArray:
        weights = self.weighted_sizes[:, None] * ~np.isnan(self.means)
        sums = (np.nan_to_num(self.means) * weights).sum(axis=0)
        return sums / np.maximum(weights.sum(axis=0), 1e-300)


def compute_group_means(
    values: FloatArray,
    groups: IntArray,
    n_groups: int,
    is_measurements: bool,
    weights: FloatArray | None = None,
) -> FloatArray:
    """Return `n_groups` × D means. A missing share is imputed by its group's mean share."""

    def sum_by_group(
        columns: FloatArray,
        groups: IntArray,
        weights: FloatArray | None,
        divisor: FloatArray | float = 1.0,
    ) -> FloatArray:
        sums = [
            np.bincount(groups, apply_weights(column / divisor, weights), n_groups)
            for column in columns.T
        ]
        return np.array(sums, float).T

    def divide_or_nan(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
        return numerator / np.where(denominator > 0, denominator, np.nan)

    missing_mask = np.isnan(values)
    is_incomplete = missing_mask.any(axis=1)
    filled_values = np.nan_to_num(values) if is_incomplete.any() else values
    row_totals = np.ones(len(values)) if is_measurements else filled_values.sum(axis=1)
    group_sizes = np.bincount(groups, weights, n_groups)[:, None] * 1.0
    group_sums = sum_by_group(filled_values, groups, weights, row_totals)
    if not is_incomplete.any():
        return divide_or_nan(group_sums, group_sizes)
    missing_mask = missing_mask[is_incomplete]
    filled_values = filled_values[is_incomplete] / row_totals[is_incomplete, None]
    groups, weights = groups[is_incomplete], take_weights(weights, np.flatnonzero(is_incomplete))
    observed_counts = group_sizes - sum_by_group(missing_mask * 1.0, groups, weights)
    means = divide_or_nan(group_sums, observed_counts)
    if is_measurements:
        return means
    for _ in range(IMPUTATION_ITERATIONS):
        means = divide_or_nan(np.nan_to_num(means), np.nansum(means, axis=1, keepdims=True))
        missing_share = (means[groups] * missing_mask).sum(axis=1, keepdims=True)
        excess_sums = sum_by_group(filled_values * missing_share, groups, weights)
        means = divide_or_nan(group_sums - excess_sums, observed_counts)
    return divide_or_nan(np.nan_to_num(means), np.nansum(means, axis=1, keepdims=True))
