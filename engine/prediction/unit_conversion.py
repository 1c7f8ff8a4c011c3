"""Conversion of new rows to the fitted unit, on which a model's rounding steps and counts depend.

`totals` are the new row totals, and `fitted_totals` the fitted row totals over the same parts.
"""

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.row_operations import compute_row_totals
from engine.preprocessing.data_kinds import CONSTANT_TOTAL_TOLERANCE
from engine.preprocessing.row_screening import MAX_MAGNITUDE

# The totals of fractions and of percentages.
STANDARD_TOTALS = (1.0, 100.0)
# Rows that all sum to a standard total are shares, unless fitted rows would with this probability.
SIGNIFICANCE_LEVEL = 0.01


def convert_units(
    values: FloatArray,
    fitted_values: FloatArray,
    uses_counts: bool,
    composition_total: float | None,
) -> list[Diagnostic]:
    """Rescale `values` (N × D) in place. Return a diagnostic if the scale is an assumption."""
    is_valid = (values > 0).any(axis=1) & ~((values < 0) | (values > MAX_MAGNITUDE)).any(axis=1)
    fitted_totals = compute_row_totals(fitted_values)
    if not is_valid.any() or not len(fitted_totals := fitted_totals[fitted_totals > 0]):
        return []
    valid_values = values if is_valid.all() else values[is_valid]
    totals, scale, diagnostics = compute_row_totals(valid_values), 1.0, []
    if composition_total is not None:
        scale = _estimate_scale_for_total(composition_total, totals, fitted_totals)
        diagnostics = [create_diagnostic("other-unit", by=scale)] if scale != 1 else []
    elif not uses_counts:
        scale = _estimate_scale(totals, fitted_totals)
    elif (
        _detect_standard_total(totals, fitted_totals)
        or (np.abs(valid_values - np.rint(valid_values)) > 0).any(axis=1).mean() > 0.5
    ):
        scale = float(np.median(fitted_totals) / np.median(totals))
        diagnostics = [create_diagnostic("shares-as-counts", total=float(np.median(fitted_totals)))]
    if scale != 1:
        np.multiply(values, scale, out=values, where=np.abs(values) <= MAX_MAGNITUDE)
    return diagnostics


def _estimate_scale(totals: FloatArray, fitted_totals: FloatArray) -> float:
    """Return the scale factor: a power of ten if possible, so the fitted unit gets exactly 1."""
    median_total, standard_total = np.median(totals), _detect_standard_total(totals, fitted_totals)
    if standard_total is None and fitted_totals.min() <= median_total <= fitted_totals.max():
        return 1.0
    ratio = float(np.median(fitted_totals) / (standard_total or median_total))
    power_of_ten = 10.0 ** round(np.log10(ratio))
    if standard_total and abs(ratio / power_of_ten - 1) > CONSTANT_TOTAL_TOLERANCE:
        return ratio
    return power_of_ten


def _estimate_scale_for_total(
    composition_total: float, totals: FloatArray, fitted_totals: FloatArray
) -> float:
    """Return the scale factor for fractions, percentages or the unit of `composition_total`."""
    median_total = np.median(totals)
    if fitted_totals.min() <= median_total <= fitted_totals.max():
        return 1.0
    scales = [1.0, *[composition_total / standard_total for standard_total in STANDARD_TOTALS]]
    max_total = composition_total * (1 + CONSTANT_TOTAL_TOLERANCE)
    scales = [scale for scale in scales if scale * median_total <= max_total] or [1.0]
    fitted_median = np.median(fitted_totals)
    return min(scales, key=lambda scale: abs(np.log(scale * median_total / fitted_median)))


def _detect_standard_total(totals: FloatArray, fitted_totals: FloatArray) -> float | None:
    """Return 1 or 100 if the new rows are normalized to that total and the fitted rows were not."""
    for standard_total in STANDARD_TOTALS:
        new_share, fitted_share = (
            float(np.mean(np.abs(sums / standard_total - 1) <= CONSTANT_TOTAL_TOLERANCE))
            for sums in (totals, fitted_totals)
        )
        p_value = fitted_share ** len(totals)
        if new_share > 0.9 and fitted_share < 0.5 and p_value < SIGNIFICANCE_LEVEL:
            return standard_total
    return None
