"""The feature space of a linkage tree, in which each row is encoded with its nearest leaf."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.clustering.distances import (
    DISTANCE_BLOCK_SIZE,
    OPERATIONS_PER_BATCH,
    Metric,
    compute_costs,
    find_nearest_centers,
)
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, Block, generate_slices, map_parallel
from engine.models.coordinates import Coordinates, PointBlock
from engine.models.model import FeatureSpace

# Up to this many dimensions, a k-d tree is faster than brute force on a few thousand points.
KD_TREE_MAX_FEATURES = 4


@dataclass(frozen=True, eq=False)
class LeafBlock(Block):
    points: FloatArray  # B × d
    leaf_indices: IntArray
    leaf_distances: FloatArray  # each row's Euclidean distance from its leaf


@dataclass(frozen=True, eq=False)
class LeafSpace:
    coordinates: Coordinates
    points: FloatArray  # L × d
    metric: Metric

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> list[LeafBlock]:
        for cached_values, blocks in self._encoding_cache:
            if cached_values is values:
                return blocks
        return self._encode_uncached(values, block_size)

    def decode(self, points: FloatArray) -> FloatArray:
        return self.coordinates.decode(points)

    def cache_encoding(self, values: FloatArray) -> Iterator[None]:
        """Encode `values` and cache the blocks for every later cut. Yield between batches."""
        blocks: list[LeafBlock] = []
        batch_size = OPERATIONS_PER_BATCH[self.metric] // self.points.size
        for batch in generate_slices(len(values), batch_size):
            if batch.start:
                yield
            for block in self._encode_uncached(values[batch], MAX_BLOCK_ROWS):
                blocks.append(replace(block, row_indices=block.row_indices + batch.start))
        self._encoding_cache.append((values, blocks))

    @cached_property
    def _encoding_cache(self) -> list[tuple[FloatArray, list[LeafBlock]]]:
        return []

    def _encode_uncached(self, values: FloatArray, block_size: int) -> list[LeafBlock]:
        blocks = self.coordinates.encode(values, block_size)
        return map_parallel(self._encode_block, blocks, len(values) * len(self.points))

    def _encode_block(self, block: PointBlock) -> LeafBlock:
        points = block.points.T
        leaf_indices = self._find_nearest_leaves(points)
        leaf_distances = np.linalg.norm(points - self.points[leaf_indices], axis=1)
        return LeafBlock(block.row_indices, points, leaf_indices, leaf_distances)

    def _find_nearest_leaves(self, points: FloatArray) -> IntArray:
        is_manhattan = self.metric == "manhattan"
        if points.shape[1] <= KD_TREE_MAX_FEATURES:
            from scipy.spatial import KDTree

            return KDTree(self.points).query(points, p=1 if is_manhattan else 2)[1]
        if not is_manhattan:
            return find_nearest_centers(self.points, points)
        batches = generate_slices(len(points), DISTANCE_BLOCK_SIZE // len(self.points))
        costs = (compute_costs(self.metric, points[batch], self.points) for batch in batches)
        return np.concatenate([matrix.argmin(axis=1) for matrix in costs])


def get_point_space(space: FeatureSpace) -> FeatureSpace:
    """Return the space of the points from which a model in `space` measures its distances."""
    return space.coordinates if isinstance(space, LeafSpace) else space
