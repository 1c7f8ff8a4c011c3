"""The resolution of rows that are ranks, or shares of a few tokens whose number varies by row.

People round to 5% or to 10% as they please, and each row of percentages may have its own base.
"""

import numpy as np

from engine.core.arrays import FloatArray

# Up to steps of 5%. Finer ones opened no valley in synthetic allocations.
TOKEN_COUNTS = np.arange(3, 21)
# A printed share may be off by this many rounding steps, as 34% is for a third, up to the maximum.
STEP_TOLERANCE, MAX_SHARE_TOLERANCE = 0.7, 0.007
# The fraction of the rows that are whole tokens must exceed that expected by chance by this much.
MIN_EXCESS_FRACTION = 0.3
# The chance is that of rows whose values are scaled at random, with this log standard deviation.
CHANCE_LOG_DEVIATION = 0.2
# A row such as "50, 50, 0" fits fewer tokens than it had, so steps are capped at this quantile.
MAX_STEP_QUANTILE = 0.75


def estimate_row_steps(values: FloatArray, rounding_step: float) -> FloatArray | None:
    """Return the step of each row of the N × D `values`, or None unless the rows are coarse."""
    totals = values.sum(axis=1)
    if not (is_complete := ~np.isnan(totals)).any():
        return None
    first_levels = np.sort(values[is_complete.argmax()])
    has_same_values = (np.vecdot(values, values) == first_levels @ first_levels).mean() > 0.9
    if has_same_values and (np.diff(first_levels) == 1).all():
        return np.full(len(values), 2.0)  # ranks cannot tie, so a difference jumps from −1 to 1
    relative_step = rounding_step / float(np.nanmedian(totals))
    tolerance = min(STEP_TOLERANCE * relative_step, MAX_SHARE_TOLERANCE) + 1e-6
    token_counts = _count_tokens(values, tolerance)
    if (match_fraction := (token_counts > 0).mean()) < MIN_EXCESS_FRACTION:
        return None
    factors = np.random.default_rng(0).lognormal(0, CHANCE_LOG_DEVIATION, values.shape)
    chance_fraction = (_count_tokens(values * factors, tolerance) > 0).mean()
    if match_fraction - chance_fraction < MIN_EXCESS_FRACTION:
        return None
    steps = np.divide(1, token_counts, out=np.zeros(len(values)), where=token_counts > 0)
    max_step = float(np.quantile(steps[steps > 0], MAX_STEP_QUANTILE))
    steps = steps.clip(max=max_step) * totals
    return np.fmax(steps, rounding_step)


def _count_tokens(values: FloatArray, tolerance: float) -> FloatArray:
    """Return the least of TOKEN_COUNTS that gives each row's shares to `tolerance`, or else 0."""
    token_counts = np.zeros(len(values))
    rows = np.flatnonzero(np.count_nonzero(values, axis=1) <= TOKEN_COUNTS[-1])
    shares = values[rows] / values[rows].sum(axis=1, keepdims=True)
    # Most tables have a share below one token in every row, which saves the search.
    is_feasible = ((shares == 0) | (shares > 1 / TOKEN_COUNTS[-1] - tolerance)).all(axis=1)
    rows, shares = rows[is_feasible], shares[is_feasible]
    for token_count in TOKEN_COUNTS[::-1]:
        errors = np.abs(shares - np.rint(shares * token_count) / token_count)
        token_counts[rows[(errors <= tolerance).all(axis=1)]] = token_count
    return token_counts
