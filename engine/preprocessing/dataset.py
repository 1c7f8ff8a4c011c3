"""Conversion of a table and its selected parts to a Dataset of valid and excluded rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import take_rows
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.row_operations import normalize_rows, subsample_rows
from engine.core.sample_weights import (
    compute_effective_size,
    compute_weight_cap,
    take_weights,
    thin_rows,
)
from engine.core.settings import DataKind, Settings
from engine.core.table import ExcludedRows, Table
from engine.preprocessing.array_statistics import ArrayStatistics
from engine.preprocessing.blank_cells import are_blanks_zeros
from engine.preprocessing.data_kinds import detect_data_kind
from engine.preprocessing.duplicates import select_training_rows
from engine.preprocessing.known_classes import KnownClasses, extract_classes
from engine.preprocessing.outliers import find_outlier_rows
from engine.preprocessing.part_selection import get_selected_parts
from engine.preprocessing.row_screening import (
    MAX_MAGNITUDE,
    can_skip_screening,
    check_negative_share,
    compute_unit_factors,
    create_remainder_name,
    describe_unit_conversion,
    extract_part_values,
    screen_rows,
)
from engine.preprocessing.share_space import ShareSpace

# A column whose range is below this, relative to its magnitude, is constant.
MIN_RELATIVE_RANGE = 1e-9
# Enough rows to estimate a column's rounding step.
ROUNDING_SAMPLE_SIZE = 2000


@dataclass(frozen=True, eq=False)
class Dataset:
    selected_parts: tuple[str, ...]  # every part of the composition
    parts: tuple[str, ...]  # the non-constant parts, which are fitted
    data_kind: DataKind
    is_missing_zero: bool
    median_total: float  # of the row totals; 1 for measurements
    detection_limits: FloatArray  # for each of `parts`; NaN where the file states none
    valid_rows: IntArray  # the table index of each row of `values`
    selected_values: FloatArray  # valid_rows × selected_parts; NaN is missing
    values: FloatArray  # valid_rows × parts
    training_rows: IntArray  # indices into `values`, in a canonical order
    is_distinct: BoolArray  # for each row of `values`: False if it is a duplicate
    excluded_rows: tuple[ExcludedRows, ...]
    diagnostics: tuple[Diagnostic, ...]
    sample_weights: FloatArray | None = None  # for each row of `values`; None if unweighted
    classes: KnownClasses | None = None

    @property
    def is_measurements(self) -> bool:
        """Whether the values are unconstrained measurements rather than parts of a composition."""
        return self.data_kind == "measurements"

    @cached_property
    def is_all_positive(self) -> bool:
        """Whether `values` has no zero and no missing value."""
        return bool(self.values.min() > 0)

    @cached_property
    def share_space(self) -> ShareSpace:
        has_zero = [] if self.is_all_positive else np.fmin.reduce(self.values) == 0
        zero_parts = np.flatnonzero(has_zero)
        sample_rows = subsample_rows(self.training_rows, ROUNDING_SAMPLE_SIZE)
        return ShareSpace.from_values(
            self.values, self.detection_limits, self.median_total, sample_rows, zero_parts
        )

    @cached_property
    def fit_weights(self) -> FloatArray | None:
        """The weight in a fit of each row of `values`, or None if all are equal.

        They are capped, and those of the training rows sum to their effective sample size, so
        that a weighted log-likelihood is on the scale that a selection criterion assumes.
        """
        if self.sample_weights is None or not np.ptp(self.sample_weights):
            return None
        cap = compute_weight_cap(self.sample_weights[self.training_rows])
        weights = np.minimum(self.sample_weights, cap) / cap
        training_weights = weights[self.training_rows]
        return weights * (compute_effective_size(training_weights) / training_weights.sum())

    def take_fit_weights(self, row_indices: IntArray) -> FloatArray | None:
        return take_weights(self.fit_weights, row_indices)

    def sample_population_rows(self, sample_size: int, seed: int) -> IntArray:
        """Return up to `sample_size` distinct training rows, drawn in proportion to weight."""
        if (weights := self.take_fit_weights(self.training_rows)) is None:
            return self.sample_rows(sample_size, seed)
        rng = np.random.default_rng(seed)
        return rng.permutation(self.training_rows[thin_rows(weights, rng)])[:sample_size]

    def sample_rows(self, sample_size: int, seed: int) -> IntArray:
        """Return up to `sample_size` training rows, independent of row order and unit."""
        if sample_size >= len(self.training_rows):
            return self.training_rows
        return np.random.default_rng(seed).choice(self.training_rows, sample_size, replace=False)

    def sample_values(self, sample_size: int, seed: int = 0) -> FloatArray:
        return self.take_values(self.sample_rows(sample_size, seed))

    def take_values(self, row_indices: IntArray) -> FloatArray:
        return take_rows(self.values, row_indices)

    def select_rows(self, row_indices: IntArray) -> Self:
        """Return a Dataset of `values[row_indices]`, in which duplicates are training rows."""
        return replace(
            self,
            valid_rows=self.valid_rows[row_indices],
            selected_values=take_rows(self.selected_values, row_indices),
            values=self.take_values(row_indices),
            training_rows=np.arange(len(row_indices)),
            is_distinct=np.ones(len(row_indices), bool),
            sample_weights=take_weights(self.sample_weights, row_indices),
            classes=self.classes and replace(self.classes, labels=self.classes.labels[row_indices]),
        )

    def check_group_count(self, group_count: int | None, rows_per_group: int) -> int:
        """Return the maximum number of groups. Raise InputError if `group_count` exceeds it."""
        row_count = int(self.is_distinct.sum())
        max_group_count = max(1, row_count // rows_per_group)
        if group_count is not None and group_count > max_group_count:
            diagnostic = create_diagnostic(
                "too-many-groups", groups=group_count, rows=row_count, most=max_group_count
            ).with_remedy("use-maximum-groups", group_count=max_group_count)
            raise InputError(diagnostic)
        return max_group_count


def prepare_dataset(
    table: Table, settings: Settings, exclude_extreme_values: bool = False
) -> Dataset:
    names = get_selected_parts(table, settings)
    statistics, diagnostics = ArrayStatistics.from_values(extract_part_values(table, names)), []
    is_measurements = settings.data_kind == "measurements"
    values = statistics.values
    composition_total = None if is_measurements else settings.composition_total

    is_missing_zero = settings.missing_values == "zero"
    missing_counts = None  # for each row, since screening replaces values and excludes rows
    if statistics.has_missing:
        if settings.missing_values == "auto" and not is_measurements and composition_total is None:
            is_missing_zero = are_blanks_zeros(table, names, values)
        missing_counts = np.isnan(values).sum(axis=1)
    valid_rows, excluded_rows = np.arange(len(values)), list[ExcludedRows]()
    needs_screening = composition_total is not None or table.excluded_rows
    if needs_screening or not can_skip_screening(statistics, is_measurements):
        if not is_measurements:
            check_negative_share(table, names, values)
        valid_rows, values, excluded_rows = screen_rows(
            table, names, values, is_measurements, is_missing_zero, composition_total
        )
        statistics = ArrayStatistics.from_values(values)
    should_exclude = is_measurements and exclude_extreme_values
    if should_exclude and (outlier_rows := find_outlier_rows(table, names, valid_rows, values)):
        outlier_indices = np.concatenate([exclusion.row_indices for exclusion in outlier_rows])
        inlier_indices = np.flatnonzero(~np.isin(valid_rows, outlier_indices))
        valid_rows = valid_rows[inlier_indices]
        values = take_rows(values, inlier_indices)
        excluded_rows += outlier_rows
        statistics = ArrayStatistics.from_values(values)
    diagnostics += [exclusion.summary for exclusion in excluded_rows]
    diagnostics += describe_unit_conversion(table, names)
    detection_limits = [
        factor * (table.get_column(name).detection_limit or np.nan)
        for name, factor in zip(names, compute_unit_factors(table, names), strict=True)
    ]
    if composition_total is not None:
        names = (*names, create_remainder_name(table))
        detection_limits = [*detection_limits, np.nan]

    data_kind = detect_data_kind(statistics) if settings.data_kind == "auto" else settings.data_kind
    varying_mask = _find_varying_columns(values, is_measurements)
    constant_parts = compress(names, ~varying_mask)
    diagnostics += [create_diagnostic("constant-part", column=name) for name in constant_parts]
    selected_values = values
    if not varying_mask.all():
        values = values[:, varying_mask]
        if not is_measurements and not (is_retained := (values > 0).any(axis=1)).all():
            excluded_rows.append(ExcludedRows.from_zero_rows(table, valid_rows[~is_retained]))
            diagnostics.append(excluded_rows[-1].summary)
            valid_rows = valid_rows[is_retained]
            values = values[is_retained]
            selected_values = selected_values[is_retained]
        statistics = ArrayStatistics.from_values(values)

    if missing_counts is not None:
        missing_count = int(missing_counts[valid_rows].sum())
        diagnostics = _add_missing_diagnostic(diagnostics, missing_count, is_missing_zero)
    weights = take_weights(table.sample_weights, valid_rows)
    training_rows, is_distinct = select_training_rows(statistics, is_measurements, weights)
    if weights is not None:
        is_capped = weights > compute_weight_cap(weights[training_rows])
        if capped_count := int(is_capped.sum()):
            row = int(table.source_row_numbers[valid_rows[weights.argmax()]])
            diagnostics.append(create_count_diagnostic("weights-capped", capped_count, row=row))
    if dropped_count := len(values) - len(training_rows):
        diagnostics.append(create_count_diagnostic("copies-once", dropped_count))
    elif not is_measurements and (duplicate_count := int((~is_distinct).sum())):
        diagnostics.append(create_count_diagnostic("copies-count", duplicate_count))
    classes = None
    if settings.class_column is not None:
        class_column = table.get_column(settings.class_column)
        classes, class_diagnostics = extract_classes(class_column, valid_rows, training_rows)
        diagnostics = [*class_diagnostics, *diagnostics]
    return Dataset(
        selected_parts=names,
        parts=tuple(compress(names, varying_mask)),
        data_kind=data_kind,
        is_missing_zero=is_missing_zero,
        median_total=1.0 if is_measurements else statistics.total_percentiles[1],
        detection_limits=np.array(detection_limits)[varying_mask],
        valid_rows=valid_rows,
        selected_values=selected_values,
        values=values,
        training_rows=training_rows,
        is_distinct=is_distinct,
        excluded_rows=tuple(excluded_rows),
        diagnostics=tuple(diagnostics),
        sample_weights=weights,
        classes=classes,
    )


def _find_varying_columns(values: FloatArray, is_measurements: bool) -> BoolArray:
    """Return the mask of the non-constant columns of `values` (N × D).

    A part with a constant share separates no rows, and makes every component degenerate.
    """

    def has_variation(array: FloatArray) -> BoolArray:
        minima, maxima = np.fmin.reduce(array), np.fmax.reduce(array)
        magnitudes = np.maximum(np.abs(minima), np.abs(maxima))
        min_range = 1 / MAX_MAGNITUDE if is_measurements else 0
        return maxima - minima > np.maximum(MIN_RELATIVE_RANGE * magnitudes, min_range)

    def compute_varying_mask(rows: FloatArray) -> BoolArray:
        if is_measurements:
            return has_variation(rows)
        has_varying_share = has_variation(normalize_rows(rows))
        # The share of a constant value varies with the rounded totals, so both must vary.
        is_varying = has_varying_share & has_variation(rows)
        return is_varying if is_varying.sum() >= 2 else has_varying_share & (rows > 0).any(axis=0)

    # The first rows are usually sufficient to show that every column varies.
    varying_mask = compute_varying_mask(values[:100])
    varying_mask = varying_mask if varying_mask.all() else compute_varying_mask(values)
    if varying_mask.sum() < (1 if is_measurements else 2):
        raise InputError(create_diagnostic("no-variation"))
    return varying_mask


def _add_missing_diagnostic(
    diagnostics: list[Diagnostic], missing_count: int, is_missing_zero: bool
) -> list[Diagnostic]:
    """Return `diagnostics` with the treatment of the valid rows' missing values, and its remedy."""
    if is_missing_zero:
        diagnostic = create_count_diagnostic("blanks-are-zeros", missing_count)
        diagnostic = diagnostic.with_remedy("treat-blanks-as-unknown", missing_values="unknown")
    else:
        diagnostic = create_count_diagnostic("blanks-unknown", missing_count)
        diagnostic = diagnostic.with_remedy("treat-blanks-as-zero", missing_values="zero")
    if missing_count:
        return [diagnostic, *diagnostics]
    # The remedy still applies to the rows that their missing values exclude.
    return [
        replace(other, remedies=diagnostic.remedies)
        if other.facts.get("reason") == create_diagnostic("one-value")
        else other
        for other in diagnostics
    ]
