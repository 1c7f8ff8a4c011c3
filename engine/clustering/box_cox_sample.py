"""The rows on which Box–Cox mixtures are compared, in each of several geometries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.distances import compute_squared_distances
from engine.clustering.mixture_setup import compute_sqrt_shares
from engine.clustering.neighbor_graph import NeighborGraph
from engine.clustering.samples import SCORING_SAMPLE_SIZE
from engine.clustering.silhouette import compute_mean_silhouettes
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import attach_weights, generate_slices
from engine.models.box_cox import BoxCoxCoordinates, ShareImputer, create_box_cox_spaces
from engine.models.coordinates import PointBlock
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.row_steps import estimate_row_steps
from engine.preprocessing.scale_steps import dither_values

# Each geometry's exponent, and whether its parts are standardized. Each is the best on some tables.
GEOMETRIES = ((0.5, False), (0.25, False), (0.0, False), (0.0, True), (0.5, True))
SQRT_GEOMETRY, LOG_GEOMETRY = 0, 2
# The graph's cost is quadratic in its rows. A table of over 1,000 parts gets fewer.
MAX_SAMPLE_SIZE, MIN_SAMPLE_SIZE, MAX_SAMPLE_CELLS = 2000, 1000, 2_000_000
# A subsample also gets this many of the rows that are farthest from so many landmark rows, so that
# a rare group has enough rows to form a cluster in the graph.
N_REMOTE_ROWS, N_LANDMARKS = 40, 100
# The score's resolution and its weight of the silhouette. See "The models" in statistics.md.
RESOLUTION, SILHOUETTE_WEIGHT = 0.5, 0.8


@dataclass(frozen=True, eq=False)
class Geometry:
    space: BoxCoxCoordinates
    block: PointBlock  # the sample's rows, in its order
    valley_points: FloatArray  # N × d: where a valley between its groups is sought


class BoxCoxSample:
    """Up to MAX_SAMPLE_SIZE training rows, with the graph that their geometries share."""

    def __init__(self, dataset: Dataset, seed: int, max_clusters: int) -> None:
        self.row_indices = _select_rows(dataset, seed)
        self.size = len(self.row_indices)
        self.is_distinct = dataset.is_distinct[self.row_indices]
        self.weights = weights = dataset.take_fit_weights(self.row_indices)
        imputer = ShareImputer.from_values(values := dataset.take_values(self.row_indices))
        shares = imputer.compute_shares(_dither_duplicates(dataset, self.row_indices).T)
        spaces = create_box_cox_spaces(shares, imputer, GEOMETRIES, None, weights)
        blocks = [attach_weights(s.encode(shares.T, self.size), weights)[0] for s in spaces]
        point_sets = [block.points.T for block in blocks]
        dithered_values = _dither_coarse_rows(dataset, values)
        self.is_coarse = dithered_values is not None
        if dithered_values is not None:  # so that their levels form no clusters in the graph
            point_sets = [space.compute_points(dithered_values) for space in spaces]
        point_sets = list(map(np.ascontiguousarray, point_sets))
        # A logarithm would gather the dithered zeros at its lower bound, with a valley beside them.
        valley_sets = [point_sets[SQRT_GEOMETRY]] * len(spaces) if self.is_coarse else point_sets
        self.geometries = list(map(Geometry, spaces, blocks, valley_sets, strict=True))
        # EM runs in all geometries at once, as the starts of one stack.
        stacked_points = np.stack([each.block.points for each in self.geometries])
        self.stacked_block = replace(self.geometries[0].block, points=stacked_points)
        self.graph = NeighborGraph(point_sets, max_clusters, weights)
        sqrt_points = point_sets[SQRT_GEOMETRY].astype(np.float32)
        self._distances = compute_squared_distances(sqrt_points, sqrt_points)
        np.sqrt(self._distances, out=self._distances)
        np.fill_diagonal(self._distances, 0)

    def score_labelings(self, labelings: Sequence[IntArray]) -> list[float]:
        """Return for each labeling a score that every geometry shares. Higher is better.

        Modularity rewards a cut through few links. The silhouette of the square roots rewards
        differences that are large, which those between trace parts are not.
        """
        distinct = {labels.tobytes(): labels for labels in labelings}  # geometries often agree
        stack = np.array(list(distinct.values()))
        scores = self.graph.compute_modularities(stack, RESOLUTION)
        scores += SILHOUETTE_WEIGHT * compute_mean_silhouettes(self._distances, stack, self.weights)
        scores_by_key = dict(zip(distinct, scores.tolist(), strict=True))
        return [scores_by_key[labels.tobytes()] for labels in labelings]


def _select_rows(dataset: Dataset, seed: int) -> IntArray:
    n_parts = len(dataset.parts)
    size = int(np.clip(MAX_SAMPLE_CELLS // n_parts, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE))
    if len(dataset.training_rows) <= size + N_REMOTE_ROWS:
        return dataset.training_rows
    pool_size = max(2 * size, min(SCORING_SAMPLE_SIZE, MAX_SAMPLE_CELLS // n_parts))
    pool = np.random.default_rng(seed).permutation(dataset.sample_rows(pool_size, seed))
    points = compute_sqrt_shares(dataset.take_values(pool))
    landmarks, points = points[:N_LANDMARKS], points[size:]
    batches = generate_slices(len(points), size)
    distances = [compute_squared_distances(landmarks, points[b]).min(axis=0) for b in batches]
    remote_rows = pool[size:][np.argsort(-np.concatenate(distances), kind="stable")[:N_REMOTE_ROWS]]
    return np.concatenate([pool[:size], remote_rows])


def _dither_duplicates(dataset: Dataset, row_indices: IntArray) -> FloatArray:
    """Return the rows' values, with each repeated row moved at random within its rounding step.

    Otherwise the copies of a coarsely rounded row would link only to each other.
    """
    values = dataset.take_values(row_indices)
    if len(duplicates := np.flatnonzero(~dataset.is_distinct[row_indices])):
        steps = dataset.share_space.rounding_steps
        values[duplicates] = np.abs(dither_values(values[duplicates], steps))
    return values


def _dither_coarse_rows(dataset: Dataset, values: FloatArray) -> FloatArray | None:
    """Return `values`, each moved at random within its row's step, or None if they are fine."""
    if dataset.data_kind == "counts":  # this lost the classes of real tables of a few counts
        return None
    rounding_step = float(dataset.share_space.rounding_steps.min())
    if (steps := estimate_row_steps(values, rounding_step)) is None:
        return None
    # A zero of a rare part is probably far below one step. Of the exponents 0, ½ and 1, this one
    # kept the most classes in 29 real tables rounded to 5% and 10%.
    zero_scales = np.sqrt((values > 0).mean(axis=0))
    cell_steps = steps[:, None] * np.where(values == 0, zero_scales, 1)
    return np.abs(dither_values(values, cell_steps))
