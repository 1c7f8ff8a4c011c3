"""What separates each group from the others. Resampling cannot tell: a mere cut can repeat."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from engine.clustering.density_valleys import DensityValley
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, generate_slices
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.sample_weights import apply_weights
from engine.core.settings import Settings
from engine.evaluation.sampling import create_subsample
from engine.models.box_cox import compute_principal_axes
from engine.models.coordinates import Coordinates
from engine.models.model import NO_GROUP, Model
from engine.preprocessing.scale_steps import dither_measurements
from engine.selection.goodness_of_fit import compute_model_free_points
from engine.selection.result import Result
from engine.selection.search import run_search

# Groups with no density valley between them are checked against a search with default settings.
DEFAULT_SEARCH_SAMPLE_SIZE, DEFAULT_SEARCH_N_STARTS = 1000, 6
VALLEY_SAMPLE_SIZE = 300_000  # enough to include rows of even a rare group
# With few rows per axis, a discriminant finds a valley across any cut. At 8 rows per axis it still
# did so in some wide single clusters. Five axes were safe even for 40 rows.
MIN_ROWS_PER_AXIS, MIN_AXES = 25, 5


@dataclass(frozen=True)
class Separation:
    # A density valley ("gap"), only the shape of the group's distribution ("shape"), or only the
    # decision boundary ("none").
    kind: Literal["gap", "shape", "none"]
    neighbor: int = NO_GROUP  # the least separated group, unless `kind` is "gap"


def classify_separations(result: Result, progress: ProgressCallback) -> list[Separation]:
    """Return each group's weakest Separation from any other group."""
    dataset, group_numbers = result.dataset, np.arange(1, result.model.group_count + 1)
    rows = dataset.sample_rows(VALLEY_SAMPLE_SIZE, result.settings.seed)
    group_masks = np.equal.outer(group_numbers, result.grouping.assignment.groups[rows])
    valley_ratios = _find_unseparated_pairs(result, rows, group_masks)
    # Each group's match in the default model, if there is one.
    matched_groups = np.zeros_like(group_numbers)
    if valley_ratios and (default_model := _fit_default_model(result, progress)):
        contingency = sum(
            group_masks[:, batch]
            @ default_model.predict(dataset.take_values(rows[batch])).probabilities
            for batch in generate_slices(len(rows), MAX_BLOCK_ROWS)
        )
        matched_groups = np.argmax(contingency, axis=1)
    separations = [Separation("gap")] * len(group_numbers)
    is_same_match = np.equal.outer(matched_groups, matched_groups)
    # The least separated pairs come last, and overwrite the others.
    for i, j in sorted(valley_ratios, key=lambda pair: (is_same_match[pair], valley_ratios[pair])):
        for index, neighbor_index in ((i, j), (j, i)):
            separations[index] = Separation(
                "none" if is_same_match[i, j] else "shape", neighbor_index + 1
            )
    return separations


def _find_unseparated_pairs(
    result: Result, rows: IntArray, group_masks: BoolArray
) -> dict[tuple[int, int], float]:
    """Return the valley ratio of each pair of 0-based group indices with no significant valley."""
    dataset, space = result.dataset, result.model.space
    values = dataset.take_values(rows)
    if dataset.is_measurements:  # standardized, or their units would decide the principal axes
        points = compute_model_free_points(dither_measurements(values), dataset)
    elif isinstance(space, Coordinates):
        points = space.compute_points(values)
    else:
        points = compute_model_free_points(values, dataset)
    weights = dataset.take_fit_weights(rows)
    valleys = {
        (i, j): _compute_valley(points, group_masks[[i, j]], weights)
        for i, j in combinations(range(len(group_masks)), 2)
    }
    return {
        pair: valley.valley_ratio for pair, valley in valleys.items() if not valley.is_significant
    }


def _compute_valley(
    points: FloatArray, pair_masks: BoolArray, weights: FloatArray | None
) -> DensityValley:
    """Return the valley between two groups (2 × N masks), on the axes that their rows support."""
    is_in_pair, memberships = pair_masks.any(axis=0), apply_weights(pair_masks * 1.0, weights)
    max_axes = max(int(is_in_pair.sum()) // MIN_ROWS_PER_AXIS, MIN_AXES)
    if points.shape[1] > max_axes and pair_masks.any(axis=1).all():
        points, memberships = points[is_in_pair], memberships[:, is_in_pair]
        offsets = points - points.mean(axis=0)
        points = offsets @ compute_principal_axes(offsets, max_axes)[0].T
    return DensityValley.from_groups(points, *memberships)


def _fit_default_model(result: Result, progress: ProgressCallback) -> Model | None:
    """Return the model that default settings select.

    Measurements have no default model: return None unless `result` already used automatic settings.
    """
    dataset, seed = result.dataset, result.settings.seed
    if result.settings.is_fully_automatic:
        return result.search.selected.model
    if dataset.is_measurements:
        return None
    settings = Settings(seed=seed, n_starts=DEFAULT_SEARCH_N_STARTS)
    sample = create_subsample(dataset, dataset.sample_rows(DEFAULT_SEARCH_SAMPLE_SIZE, seed))
    return run_search(sample, settings, report_fixed_fraction(progress, 0)).selected.model
