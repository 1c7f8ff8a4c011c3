"""Detection of columns of a new table that hold each other's values.

Similar distributions only propose an exchange, since a subset or a real change can produce them.
It is confirmed if undoing it moves most rows closer to the fitted rows.
"""

__lazy_modules__ = ["scipy.optimize"]

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.clustering.distances import compute_squared_distances
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.row_operations import normalize_rows, subsample_rows
from engine.core.translation import format_list, quote_name, truncate_list
from engine.prediction.column_matching import MAX_LISTED_NAMES
from engine.summaries.part_names import format_part_name

MIN_ROW_COUNT, SAMPLE_SIZE, FITTED_SAMPLE_SIZE = 10, 200, 500
# Only this many of the largest columns are compared. With no more than the second number, every
# pair is tested, which finds an exchange in a subset of the population too.
MAX_COLUMN_COUNT, MAX_EXHAUSTIVE_COLUMNS = 200, 12
# A fitted row's spacing is its mean squared distance to this many others, up to this quantile.
NEIGHBOR_COUNT, MAX_SPACING_QUANTILE = 5, 0.95
QUANTILES = np.linspace(0.1, 0.9, 5)
# In standard deviations: the cost of moving a column, and the limit of a standardized value.
MOVE_COST, MAX_Z_SCORE = 0.3, 6
# Undoing an exchange moves this share of the affected rows closer, and is this many standard errors
# beyond chance.
MIN_CLOSER_SHARE, MIN_SIGN_Z_SCORE = 0.75, 3.0
# Enough exchanges would bring any new kind of row closer.
MAX_EXCHANGE_COUNT, MAX_CYCLE_LENGTH = 2, 3
# The excess of the squared distance to a fitted row over that between fitted rows, as a multiple of
# the latter: at least the first number before, and at most the second after.
MIN_EXCESS_RATIO, MAX_EXCESS_RATIO = 0.1, 0.6
# The exchanges leave at most this share of that excess.
MAX_REMAINING_SHARE = 0.3


def find_exchanged_columns(
    names: Sequence[str], values: FloatArray, fitted_values: FloatArray, is_measurements: bool
) -> Diagnostic | None:
    """Return a diagnostic if some columns are permuted. Both arrays are rows × `names`."""
    features, fitted_features = (
        _compute_features(subsample_rows(rows, 10 * size), is_measurements, size)
        for rows, size in ((values, SAMPLE_SIZE), (fitted_values, FITTED_SAMPLE_SIZE))
    )
    if min(len(features), len(fitted_features)) < MIN_ROW_COUNT:
        return None
    is_observed = ~np.isnan(features).all(axis=0) & ~np.isnan(fitted_features).all(axis=0)
    indices = np.flatnonzero(is_observed)
    sizes = np.nanmean(np.abs(fitted_features[:, indices]), axis=0)
    indices = np.sort(indices[np.argsort(-sizes)[:MAX_COLUMN_COUNT]])
    if len(indices) < 2:
        return None
    is_moved = _find_moved_columns(features[:, indices], fitted_features[:, indices])
    if not is_moved.any():
        return None
    moved_names = (quote_name(format_part_name(tuple(names), i)) for i in indices[is_moved])
    listing = format_list(truncate_list(moved_names, MAX_LISTED_NAMES))
    return create_diagnostic("parts-swapped", names=listing)


def _compute_features(values: FloatArray, is_measurements: bool, max_count: int) -> FloatArray:
    """Return up to `max_count` usable rows, as they are or as the fourth roots of their shares."""
    if is_measurements:
        is_usable = np.isfinite(values).any(axis=1) & ~np.isinf(values).any(axis=1)
        return subsample_rows(values[is_usable], max_count)
    is_usable = (values > 0).any(axis=1) & ~((values < 0) | np.isinf(values)).any(axis=1)
    return normalize_rows(subsample_rows(values[is_usable], max_count)) ** 0.25


def _find_moved_columns(features: FloatArray, fitted_features: FloatArray) -> BoolArray:
    """Return the mask of the columns whose exchange explains why the rows are atypical."""
    means, scales = np.nanmean(fitted_features, axis=0), np.nanstd(fitted_features, axis=0)
    scales[scales == 0] = 1

    def standardize(rows: FloatArray) -> FloatArray:
        return np.nan_to_num((rows - means) / scales).clip(-MAX_Z_SCORE, MAX_Z_SCORE)

    fitted_points = standardize(fitted_features)
    fitted_matrix = compute_squared_distances(fitted_points, fitted_points)
    fitted_matrix[fitted_matrix < 1e-9] = np.inf  # the row itself, and its duplicates
    spacings = np.partition(fitted_matrix, NEIGHBOR_COUNT)[:, :NEIGHBOR_COUNT].mean(axis=1)

    if np.isinf(spacings).any():  # there are too few different rows
        return np.zeros(len(means), bool)
    spacings = spacings.clip(max=np.quantile(spacings, MAX_SPACING_QUANTILE))

    def compute_distances(order: IntArray) -> FloatArray:
        """Return 2 × N squared distances to the nearest fitted row: absolute, and in spacings.

        By the former alone, the rows of a small group would be closer to a large one.
        """
        matrix = compute_squared_distances(standardize(features[:, order]), fitted_points)
        nearest = matrix.min(axis=1)
        return np.array([nearest, nearest / spacings[matrix.argmin(axis=1)]])

    def compute_excess(distances: FloatArray) -> float:
        return _compute_trimmed_mean(distances[0]) / typical_distance - 1

    typical_distance = _compute_trimmed_mean(fitted_matrix.min(axis=1))
    distances = compute_distances(order := np.arange(len(means)))
    excess = compute_excess(distances)
    for _ in range(MAX_EXCHANGE_COUNT if excess > MIN_EXCESS_RATIO else 0):
        permutations = _iter_permutations(features[:, order], fitted_features, scales)
        candidates = [(compute_distances(order[each]), order[each]) for each in permutations]
        candidates = [each for each in candidates if _is_mostly_closer(each[0], distances)]
        if not candidates:
            break
        distances, order = min(candidates, key=lambda each: each[0][0].mean())
    is_explained = compute_excess(distances) < min(MAX_REMAINING_SHARE * excess, MAX_EXCESS_RATIO)
    return (order != np.arange(len(order))) & is_explained


def _compute_trimmed_mean(distances: FloatArray) -> float:
    """Return the mean without the largest tenth, which outliers would dominate."""
    return float(np.sort(distances)[: 9 * len(distances) // 10].mean())


def _iter_permutations(
    features: FloatArray, fitted_features: FloatArray, scales: FloatArray
) -> Iterator[IntArray]:
    """Yield the best matching of quantiles if it is close, its short cycles, and each exchange."""
    identity = np.arange(len(scales))
    quantiles, fitted_quantiles = (
        np.nanquantile(rows, QUANTILES, axis=0) for rows in (features, fitted_features)
    )
    costs = np.abs(fitted_quantiles[:, :, None] - quantiles[:, None]).mean(axis=0) / scales[:, None]
    costs = costs.clip(max=MAX_Z_SCORE) - MOVE_COST * np.eye(len(costs))
    matching = linear_sum_assignment(costs)[1]
    if costs[identity, matching].max() < MOVE_COST:
        yield matching
    pending_indices = set(np.flatnonzero(matching != identity).tolist())
    while pending_indices:
        cycle = [min(pending_indices)]
        while matching[cycle[-1]] != cycle[0]:
            cycle.append(int(matching[cycle[-1]]))
        pending_indices -= set(cycle)
        if len(cycle) <= MAX_CYCLE_LENGTH:
            yield np.where(np.isin(identity, cycle), matching, identity)
    for pair in combinations(identity, 2) if len(identity) <= MAX_EXHAUSTIVE_COLUMNS else ():
        permutation = identity.copy()
        permutation[[*pair]] = pair[::-1]
        yield permutation


def _is_mostly_closer(distances: FloatArray, old_distances: FloatArray) -> bool:
    """Run a sign test for each kind of the 2 × N `distances`, on those that have changed."""
    is_changed = ~np.isclose(distances, old_distances)
    counts = is_changed.sum(axis=1)
    closer_counts = (is_changed & (distances < old_distances)).sum(axis=1)
    is_significant = 2 * closer_counts - counts > MIN_SIGN_Z_SCORE * counts**0.5
    return bool((is_significant & (closer_counts >= MIN_CLOSER_SHARE * counts)).all())
