"""The reason that many rows of a new table fit no group."""

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.row_operations import normalize_rows, subsample_rows
from engine.models.model import NO_GROUP
from engine.selection.result import Result
from engine.summaries.part_names import format_part_name
from engine.summaries.profiles import format_quantity

# Fewer outliers than this say nothing about the file as a whole.
MIN_OUTLIER_COUNT = 5
# By which the share of outliers must exceed that of the fitted rows.
MIN_EXCESS_SHARE = 0.25
SAMPLE_SIZE = 500
# A part's usual range is between these quantiles of the fitted rows.
USUAL_QUANTILES = (0.01, 0.99)


def explain_outliers(result: Result, values: FloatArray, groups: IntArray) -> list[Diagnostic]:
    """Return a diagnostic if unusually many of `groups` are NO_GROUP, or else none.

    `values` is N × all the selected parts, in the fitted unit.
    """
    is_outlier = groups == NO_GROUP
    excess_share = is_outlier.mean() - result.grouping.group_shares[NO_GROUP]
    if is_outlier.sum() < MIN_OUTLIER_COUNT or excess_share < MIN_EXCESS_SHARE:
        return []
    values = subsample_rows(values[is_outlier], SAMPLE_SIZE)
    fitted_values = subsample_rows(result.dataset.selected_values, 4 * SAMPLE_SIZE)
    parts = result.dataset.selected_parts
    is_observed = ~np.isnan(values).all(axis=0) & ~np.isnan(fitted_values).all(axis=0)
    indices = np.flatnonzero(is_observed)
    shares, fitted_shares = (
        each[:, indices] if result.grouping.is_measurements else normalize_rows(each[:, indices])
        for each in (values, fitted_values)
    )
    names = [format_part_name(parts, index) for index in indices.tolist()]
    cause = _find_shifted_part(result, shares, fitted_shares, names)
    return [create_diagnostic("many-fit-no-group", share=float(is_outlier.mean()), cause=cause)]


def _find_shifted_part(
    result: Result, shares: FloatArray, fitted_shares: FloatArray, names: list[str]
) -> Diagnostic:
    """Describe the part whose median is furthest outside its usual range, if any is outside."""
    medians = np.nanmedian(shares, axis=0)
    lows, highs = np.nanquantile(fitted_shares, USUAL_QUANTILES, axis=0)
    distances = np.maximum(lows - medians, medians - highs)
    if result.grouping.is_measurements:  # shares have one scale, but measurements do not
        distances /= np.where(highs > lows, highs - lows, 1)
    if distances[index := int(distances.argmax())] <= 0:
        return create_diagnostic("new-combination")
    median, low, high = (
        format_quantity(float(each[index]), result.grouping.is_measurements)
        for each in (medians, lows, highs)
    )
    return create_diagnostic("part-shifted", part=names[index], median=median, low=low, high=high)
