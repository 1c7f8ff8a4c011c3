"""Detection of new rows whose totals differ from the fit's, making their shares incomparable."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, create_count_diagnostic, create_diagnostic
from engine.core.row_operations import subsample_rows
from engine.core.table import Table
from engine.core.translation import format_list, quote_name
from engine.prediction.column_drift import find_changed_column
from engine.prediction.column_matching import MAX_LISTED_NAMES
from engine.prediction.unit_conversion import STANDARD_TOTALS
from engine.preprocessing.data_kinds import CONSTANT_TOTAL_TOLERANCE
from engine.preprocessing.row_screening import MAX_MAGNITUDE, ROUNDING_TOLERANCE
from engine.preprocessing.share_space import estimate_rounding_steps

# The total is constant if this share of the fitted rows, and at least this many, are near it.
CONSTANT_TOTAL_QUANTILE, MIN_FITTED_ROWS = 0.9, 10
# New rows differ if their rate of deviating totals exceeds the fitted rate by this margin, which
# tolerates a few more data entry errors, and the excess is significant at this level.
MIN_EXCESS_SHARE, SIGNIFICANCE_LEVEL = 0.05, 0.01
# Relative to the total. An absent part with a smaller share is negligible.
MIN_TOLERANCE = 0.002
# The minimum number of rows with a common total that indicates another unit.
MIN_CONSTANT_ROWS = 3
# With fewer rows, one of the many candidate corrections fits by chance.
MIN_CORRECTED_ROWS = 5
# Between fractions, percent, per mille and ppm.
UNIT_FACTORS = (100, 0.01, 10, 0.1, 1000, 0.001, 10_000, 0.0001)
SAMPLE_CELL_COUNT = 200_000


@dataclass(frozen=True, eq=False)
class _ConstantTotal:
    total: float
    deviations: FloatArray  # of each fitted row, relative to `total`

    @classmethod
    def from_values(cls, fitted_values: FloatArray) -> Self | None:
        totals = fitted_values.sum(axis=1)
        totals = totals[totals > 0]  # also drops the rows with missing values
        if len(totals) < MIN_FITTED_ROWS:
            return None
        total = float(np.median(totals))
        constant_total = cls(total, np.abs(totals / total - 1))
        return constant_total if constant_total.spread <= CONSTANT_TOTAL_TOLERANCE else None

    @property
    def spread(self) -> float:
        return float(np.quantile(self.deviations, CONSTANT_TOTAL_QUANTILE))

    def find_deviating_rows(self, totals: FloatArray, tolerance: float) -> BoolArray:
        """Return the mask of `totals` outside `tolerance`, in the best-fitting unit."""
        median_total = np.median(totals).clip(1 / MAX_MAGNITUDE)
        scaled_total = self.total * 10.0 ** np.rint(np.log10(median_total / self.total))
        deviation_masks = [
            np.abs(totals / expected_total - 1) > tolerance
            for expected_total in (self.total, scaled_total, *STANDARD_TOTALS)
        ]
        return min(deviation_masks, key=np.count_nonzero)

    def has_excess_deviations(self, deviation_mask: BoolArray, tolerance: float) -> bool:
        """Run a one-sided binomial test against the fitted rate (Jeffreys estimate)."""
        fitted_rate = ((self.deviations > tolerance).sum() + 0.5) / (len(self.deviations) + 1)
        exceeds_margin = deviation_mask.mean() > fitted_rate + MIN_EXCESS_SHARE
        p_value = bdtrc(deviation_mask.sum() - 1, len(deviation_mask), fitted_rate)
        return bool(exceeds_margin and p_value < SIGNIFICANCE_LEVEL)

    def is_consistent_with(self, totals: FloatArray, tolerance: float) -> bool:
        deviation_mask = self.find_deviating_rows(totals, tolerance)
        return not self.has_excess_deviations(deviation_mask, tolerance)


def find_total_mismatch(
    table: Table,
    names: Sequence[str],
    values: FloatArray,
    fitted_values: FloatArray,
    is_missing_zero: bool,
) -> Diagnostic | None:
    """Return a diagnostic with the cause if the new rows lack the fitted rows' constant total.

    `values` is table rows × `names`, and `fitted_values` has the same parts. NaN is missing.
    """
    sample_size = max(SAMPLE_CELL_COUNT // len(names), 100)
    constant_total = _ConstantTotal.from_values(subsample_rows(fitted_values, 10 * sample_size))
    if constant_total is None:
        return None
    row_indices = subsample_rows(np.arange(len(values)), sample_size)
    values = np.nan_to_num(values[row_indices]) if is_missing_zero else values[row_indices]
    is_valid = ((values >= 0) & (values <= MAX_MAGNITUDE)).all(axis=1) & values.any(axis=1)
    if not is_valid.any():
        return None
    row_indices, values = row_indices[is_valid], values[is_valid]
    totals = values.sum(axis=1)
    median_total = float(np.median(totals))
    # Two standard deviations of the rounding error. A step above 1% is not due to rounding.
    relative_steps = np.minimum(estimate_rounding_steps(values, median_total) / median_total, 0.01)
    rounding_tolerance = float(np.sqrt((relative_steps**2).sum() / 3))
    tolerance = max(2 * constant_total.spread, rounding_tolerance, MIN_TOLERANCE)
    if constant_total.is_consistent_with(totals, tolerance):
        return None

    causes = (
        cause
        for cause, corrected_totals in _generate_corrections(table, names, values, row_indices)
        if constant_total.find_deviating_rows(corrected_totals, tolerance).mean() < 0.5
        and constant_total.is_consistent_with(corrected_totals, tolerance)
    )
    cause = _find_zero_column(names, values, fitted_values)
    cause = cause or (next(causes, None) if len(row_indices) >= MIN_CORRECTED_ROWS else None)
    # Rounding can hide the cause from the tests above.
    cause = cause or find_changed_column(names, values, fitted_values)
    if cause is None:  # without an identified cause, require a larger deviation
        tolerance = max(tolerance, ROUNDING_TOLERANCE)
        deviates_from_median = np.abs(totals / median_total - 1) > tolerance
        has_common_total = deviates_from_median.mean() <= MIN_EXCESS_SHARE
        is_other_unit = len(row_indices) >= MIN_CONSTANT_ROWS and has_common_total
        if is_other_unit or constant_total.is_consistent_with(totals, tolerance):
            return None
        first_index = int(constant_total.find_deviating_rows(totals, tolerance).argmax())
        row_number = int(table.source_row_numbers[row_indices[first_index]])
        row_total = _round_total(totals[first_index])
        cause = create_diagnostic("row-total", row=row_number, total=row_total)
    deviating_share = float(constant_total.find_deviating_rows(totals, tolerance).mean())
    total = _round_total(constant_total.total)
    return create_diagnostic("totals-differ", total=total, share=deviating_share, cause=cause)


def _round_total(total: float) -> float:
    return float(f"{total:.4g}")


def _find_zero_column(
    names: Sequence[str], values: FloatArray, fitted_values: FloatArray
) -> Diagnostic | None:
    """Return a diagnostic for the largest part that is zero in all rows, unless due to chance."""
    absence_rates = (~(fitted_values > 0)).mean(axis=0)
    log_probabilities = len(values) * np.log(absence_rates.clip(SIGNIFICANCE_LEVEL))
    is_zero = ~values.any(axis=0) & (log_probabilities < np.log(SIGNIFICANCE_LEVEL / len(names)))
    max_index = int((np.nansum(fitted_values, axis=0) * is_zero).argmax())
    return create_diagnostic("zero-column", column=names[max_index]) if is_zero.any() else None


def _generate_corrections(
    table: Table, names: Sequence[str], values: FloatArray, row_indices: IntArray
) -> Iterator[tuple[Diagnostic, FloatArray]]:
    """Yield each possible cause, with the row totals that correcting it would give."""
    totals = values.sum(axis=1)
    for factor in UNIT_FACTORS:
        for name, column in zip(names, values.T, strict=True):
            cause = create_diagnostic("column-unit", column=name, factor=factor)
            yield cause, totals + (factor - 1) * column
    matched_names = set(names)
    numbers_by_name = {
        column.name: column.numbers[row_indices]
        for column in table.columns
        if column.name not in matched_names and column.numbers is not None
    }
    superset_parts = [
        composition.parts
        for composition in table.compositions
        if matched_names < set(composition.parts)
    ]
    for parts in (*([name] for name in numbers_by_name), *superset_parts):
        added_names = [name for name in parts if name in numbers_by_name]
        listed_names = format_list(map(quote_name, added_names[:MAX_LISTED_NAMES]))
        cause = create_count_diagnostic("new-parts", len(added_names), names=listed_names)
        yield cause, totals + sum(np.nan_to_num(numbers_by_name[name]) for name in added_names)
