"""Statistics of rows with positive sample weights. Weights of None mean that all are 1."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import BoolArray, FloatArray, IntArray

# A fit caps each weight at this multiple of the weight of this rank. A component needs five rows,
# so fewer must not dominate. No weight of a stratum with five rows is capped.
CAP_FACTOR, CAP_RANK = 3, 5
# Thinning may truncate this fraction of the total weight. That changes the statistic of the test of
# fit by under half of its minimum effect size, and keeps several times as many rows.
MAX_TRUNCATED_FRACTION = 0.05


def take_weights(weights: FloatArray | None, rows: IntArray | slice) -> FloatArray | None:
    return None if weights is None else weights[rows]


def apply_weights(values: NDArray[Any], weights: FloatArray | None) -> FloatArray:
    """Return `values` (… × N) multiplied by the N `weights`."""
    return values if weights is None else values * weights


def normalize_weights(weights: FloatArray) -> FloatArray:
    """Return `weights` scaled to a mean of 1, so that their squares cannot overflow."""
    weights = weights / weights.max()
    return weights * (len(weights) / weights.sum())


def compute_effective_size(weights: FloatArray) -> float:
    """Return (Σw)² / Σw², the number of unweighted rows that are as precise (Kish 1965)."""
    weights = normalize_weights(weights)
    return float(weights.sum() ** 2 / (weights @ weights))


def compute_effective_sizes(memberships: BoolArray, weights: FloatArray | None) -> FloatArray:
    """Return the effective size of each set of rows in the … × N indicators `memberships`."""
    if weights is None:
        return memberships.sum(axis=-1) * 1.0
    return np.square(memberships @ weights) / np.maximum(memberships @ np.square(weights), 1e-300)


def compute_weight_cap(weights: FloatArray) -> float:
    rank = min(CAP_RANK, (len(weights) + 1) // 2)
    return CAP_FACTOR * float(np.partition(weights, -rank)[-rank])


def compute_mean_and_variance(
    values: FloatArray, weights: FloatArray | None
) -> tuple[FloatArray, FloatArray]:
    """Return the mean and the variance of `values` along axis 0."""
    mean = np.average(values, axis=0, weights=weights)
    return mean, np.average(np.square(values - mean), axis=0, weights=weights)


def compute_quantiles(
    values: FloatArray, probabilities: FloatArray | float, weights: FloatArray | None
) -> FloatArray:
    """Return quantiles along axis 0. Only unweighted ones are interpolated, as in Excel."""
    method: Literal["linear", "inverted_cdf"] = "linear" if weights is None else "inverted_cdf"
    return np.quantile(values, probabilities, axis=0, weights=weights, method=method)


def scale_offsets(offsets: FloatArray, weights: FloatArray | None) -> FloatArray:
    """Return N × D values whose unweighted scatter is the weighted scatter of `offsets`."""
    return offsets if weights is None else offsets * np.sqrt(normalize_weights(weights))[:, None]


def thin_rows(weights: FloatArray, rng: np.random.Generator) -> IntArray:
    """Return the indices of an unweighted sample of the population, by rejection sampling."""
    descending = np.sort(weights)[::-1]
    truncated_weights = descending.cumsum() - descending * np.arange(1, len(weights) + 1)
    bound = descending[truncated_weights <= MAX_TRUNCATED_FRACTION * weights.sum()][-1]
    return np.flatnonzero(rng.random(len(weights)) * bound < weights)
