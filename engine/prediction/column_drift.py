"""Detection of an implausible change in one column of a new table, independent of row totals."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.row_operations import subsample_rows

# The minimum and the sufficient number of values for estimating a column's quantiles.
MIN_VALUE_COUNT, SAMPLE_SIZE = 20, 2000
# A valid subset, such as one region, can lack a part that is present in fewer fitted rows.
MIN_PRESENT_SHARE = 0.8
# Fractions and percentages differ by a factor of 100; a real change in a median is much smaller.
MIN_UNIT_FACTOR = 30
TAIL_SHARE = 0.01


def find_changed_column(
    names: Sequence[str], values: FloatArray, fitted_values: FloatArray
) -> Diagnostic | None:
    """Return a diagnostic for a part that is now empty, or in another unit than the other parts.

    `values` and `fitted_values` are rows × `names`. NaN is missing.
    """
    if len(values) < MIN_VALUE_COUNT:
        return None
    fitted_sample = subsample_rows(fitted_values, SAMPLE_SIZE)
    is_emptied = ~(values > 0).any(axis=0) & ((fitted_sample > 0).mean(axis=0) >= MIN_PRESENT_SHARE)
    if is_emptied.any() and not is_emptied.all():
        return create_diagnostic("empty-column", column=names[int(is_emptied.argmax())])

    new_sample, quantiles = subsample_rows(values, SAMPLE_SIZE), {}
    for name, new_column, fitted_column in zip(names, new_sample.T, fitted_sample.T, strict=True):
        new_column = new_column[(new_column > 0) & (new_column < np.inf)]
        fitted_column = fitted_column[fitted_column > 0]
        if min(len(new_column), len(fitted_column)) >= MIN_VALUE_COUNT:
            fitted_quantiles = np.quantile(fitted_column, [TAIL_SHARE, 0.5, 1 - TAIL_SHARE])
            quantiles[name] = (np.median(new_column), *fitted_quantiles)
    if len(quantiles) < 3:  # of two columns, either may be the changed one
        return None
    log_quantiles = np.log10(list(quantiles.values()))
    log_medians, log_lower_bounds, log_fitted_medians, log_upper_bounds = log_quantiles.T
    # Remove a unit change that is common to all parts.
    log_medians -= np.median(log_medians - log_fitted_medians)
    is_too_small, is_too_large = log_medians < log_lower_bounds, log_medians > log_upper_bounds
    log_ratios = np.abs(log_medians - log_fitted_medians) * (is_too_small | is_too_large)
    max_index = log_ratios.argmax()
    if log_ratios[max_index] < np.log10(MIN_UNIT_FACTOR):
        return None
    code = "column-too-large" if is_too_large[max_index] else "column-too-small"
    factor = round(10 ** float(log_ratios[max_index]))
    return create_diagnostic(code, column=list(quantiles)[max_index], factor=factor)
