"""A fitted model of any method, which predicts the group of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import (
    MAX_BLOCK_ROWS,
    Block,
    count_block_rows,
    estimate_e_step_cost,
    map_parallel,
)
from engine.models.mixture import Mixture

NO_GROUP = 0


class FeatureSpace(Protocol):
    """Encodes N × D values as a method's input, and decodes its points as shares or values."""

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> Sequence[Block]: ...

    def decode(self, points: FloatArray) -> FloatArray: ...


class Components(Protocol):
    """The fitted parameters of a method."""

    def compute_responsibilities(self, block: Any) -> tuple[FloatArray, FloatArray]:
        """Return normalized responsibilities (K × B) and outlier scores (B; higher is worse)."""

    def compute_centers(self) -> FloatArray:
        """Return the K component centers in the feature space."""

    def describe_components(self) -> list[dict[str, Any]]:
        """Return each component's parameters as JSON-serializable values."""


@dataclass(frozen=True, eq=False)
class Assignment:
    groups: IntArray  # from 1, or NO_GROUP
    confidence: FloatArray  # the probability that `groups` is correct
    probabilities: FloatArray  # N × groups, conditional on the row not being an outlier
    outlier_scores: FloatArray


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    parts: tuple[str, ...]
    space: FeatureSpace
    components: Components
    component_groups: tuple[int, ...]  # the group of each component; several may share one
    outlier_threshold: float | None = None  # a row with a higher outlier score gets NO_GROUP

    @property
    def group_count(self) -> int:
        return max(self.component_groups)

    def compute_centers(self) -> FloatArray:
        """Return each component's center, as shares or as measurements."""
        return self.space.decode(self.components.compute_centers())

    def with_group_numbers(self, new_numbers: Sequence[int]) -> Self:
        """Renumber group g as `new_numbers[g - 1]`. Groups with the same new number are merged."""
        group_mapping = dict(enumerate(new_numbers, 1))
        groups = tuple(group_mapping.get(group, group) for group in self.component_groups)
        return replace(self, component_groups=groups)

    def encode(self, values: FloatArray) -> Sequence[Block]:
        components = self.components
        block_size = components.block_size if isinstance(components, Mixture) else MAX_BLOCK_ROWS
        return self.space.encode(values, block_size)

    def predict(self, values: FloatArray) -> Assignment:
        return self.predict_encoded(self.encode(values))

    def predict_encoded(self, blocks: Sequence[Block]) -> Assignment:
        n_samples = count_block_rows(blocks)
        groups = np.empty(n_samples, np.intp)
        confidence = np.empty(n_samples)
        outlier_scores = np.empty(n_samples)
        probabilities = np.empty((self.group_count, n_samples))

        def predict_block(block: Block) -> None:
            responsibilities, block_scores = self.components.compute_responsibilities(block)
            group_probabilities = np.zeros((self.group_count + 1, len(block_scores)))
            for group, responsibility in zip(self.component_groups, responsibilities, strict=True):
                group_probabilities[group] += responsibility
            inlier_scale = 1 / group_probabilities[1:].sum(axis=0)
            probabilities[:, block.row_indexer] = group_probabilities[1:] * inlier_scale
            if self.outlier_threshold is not None:
                is_outlier = block_scores > self.outlier_threshold
                group_probabilities[:, is_outlier] = np.eye(len(group_probabilities), 1)
            groups[block.row_indexer], max_probability = _find_column_maxima(group_probabilities)
            confidence[block.row_indexer] = np.minimum(max_probability, 1)
            outlier_scores[block.row_indexer] = block_scores

        cost = estimate_e_step_cost(blocks, len(self.component_groups), len(self.parts))
        map_parallel(predict_block, blocks, cost)
        return Assignment(groups, confidence, probabilities.T, outlier_scores)


def _find_column_maxima(matrix: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return each column's `argmax` and `max`, without the transposed copy that `argmax` makes."""
    maxima, n_rows = matrix.max(axis=0), len(matrix)
    priority = np.arange(n_rows, 0, -1, dtype=np.min_scalar_type(n_rows))[:, None]
    return n_rows - (~(matrix < maxima) * priority).max(axis=0), maxima
