"""The few log-ratios of two parts that together best separate the groups."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.row_operations import subsample_rows
from engine.core.sample_weights import take_weights
from engine.core.weak_cache import cache_weakly
from engine.models.box_cox import ShareImputer
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP

MAX_RATIOS = 5
# About this many cells are sampled, from at least so many rows.
SAMPLE_CELL_COUNT, MIN_SAMPLE_SIZE = 500_000, 1000
# Only the parts that best separate the groups by themselves are paired.
MAX_PAIRED_PARTS = 100
# A ratio mostly shows the replacement of zeros if a part is zero or missing in more rows than this
# fraction. That many of the most complete parts are paired regardless.
MAX_UNOBSERVED_FRACTION, MIN_PAIRED_PARTS = 0.1, 6
# A ratio that earlier ones determine to within this fraction of its variance is redundant.
MIN_RESIDUAL_FRACTION = 1e-6


@dataclass(frozen=True)
class LogRatio:
    numerator_index: int  # into `Grouping.parts`; the part with the larger geometric mean
    denominator_index: int
    score: float  # η²: the fraction of its variance that lies between the groups
    geometric_means: tuple[float, ...]  # of the ratio in each group; NaN for a group without rows


@cache_weakly
def rank_log_ratios(grouping: Grouping) -> list[LogRatio]:
    """Return up to MAX_RATIOS ratios, by forward selection on Wilks' lambda.

    Each one adds most to those before it, so no two say the same. Measurements have none.
    """
    rows = np.flatnonzero(grouping.assignment.groups != NO_GROUP)
    rows = subsample_rows(rows, max(MIN_SAMPLE_SIZE, SAMPLE_CELL_COUNT // len(grouping.parts)))
    labels = grouping.assignment.groups[rows] - 1
    if grouping.is_measurements or len(np.unique(labels)) < 2:
        return []
    values, weights = grouping.values[rows], take_weights(grouping.sample_weights, rows)
    weights = np.ones(len(rows)) if weights is None else weights
    imputer = ShareImputer.from_values(values)
    logs = np.log(np.maximum(imputer.compute_shares(values.T).T, imputer.zero_shares))
    memberships = np.equal.outer(np.arange(grouping.group_count), labels) * weights
    sizes = memberships.sum(axis=1, keepdims=True)
    means = memberships @ logs / np.where(sizes > 0, sizes, np.nan)
    overall_means = np.average(logs, axis=0, weights=weights)
    scales = np.sqrt(weights)[:, None]
    within, total = (logs - means[labels]) * scales, (logs - overall_means) * scales

    parts = _select_parts(values, within, total)
    ratios = []
    for first, second, score in _select_pairs(within[:, parts], total[:, parts]):
        top, bottom = sorted(parts[[first, second]].tolist(), key=lambda i: -overall_means[i])
        geometric_means = np.exp(means[:, top] - means[:, bottom])
        ratios.append(LogRatio(top, bottom, score, tuple(geometric_means.tolist())))
    return ratios


def _select_parts(values: FloatArray, within: FloatArray, total: FloatArray) -> IntArray:
    unobserved_fractions = 1 - (values > 0).mean(axis=0)
    max_fraction = max(
        MAX_UNOBSERVED_FRACTION, np.sort(unobserved_fractions)[:MIN_PAIRED_PARTS][-1]
    )
    parts = np.flatnonzero((unobserved_fractions <= max_fraction) & (unobserved_fractions < 1))
    within_fractions = np.square(within).sum(axis=0) / (np.square(total).sum(axis=0) + 1e-300)
    return parts[np.argsort(within_fractions[parts], kind="stable")[:MAX_PAIRED_PARTS]]


def _select_pairs(within: FloatArray, total: FloatArray) -> list[tuple[int, int, float]]:
    """Return column pairs and their η², given N × D offsets from the group and overall means."""
    scatters = np.array([within.T @ within, total.T @ total])
    initial_within, initial_total = _compute_difference_scatters(scatters)
    min_scatter = MIN_RESIDUAL_FRACTION * np.maximum(initial_total, 1e-9 * initial_total.max())
    pairs: list[tuple[int, int, float]] = []
    while len(pairs) < MAX_RATIOS:
        residual_within, residual_total = _compute_difference_scatters(scatters)
        is_new = residual_total > min_scatter
        if not is_new.any():
            break
        lambdas = np.where(is_new, residual_within / np.where(is_new, residual_total, 1), np.inf)
        first, second = map(int, np.unravel_index(lambdas.argmin(), lambdas.shape))
        score = 1 - initial_within[first, second] / initial_total[first, second]
        pairs.append((first, second, float(np.clip(score, 0, 1))))
        # Regress every column on the ratio, within groups and overall.
        covariances = scatters[:, first] - scatters[:, second]
        variances = np.maximum(covariances[:, first] - covariances[:, second], 1e-300)
        scatters -= covariances[:, :, None] * (covariances / variances[:, None])[:, None, :]
    return pairs


def _compute_difference_scatters(scatters: FloatArray) -> FloatArray:
    """Return the scatter of each difference of two columns, from … × D × D scatter matrices."""
    diagonals = scatters.diagonal(axis1=-2, axis2=-1)
    return diagonals[..., :, None] + diagonals[..., None, :] - 2 * scatters
