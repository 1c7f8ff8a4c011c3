"""The samples of rows on which a mixture is initialized, scored and finalized."""

import sys
from functools import cached_property

import numpy as np

from engine.clustering.mixture_setup import MixtureSetup
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, attach_weights
from engine.core.sample_weights import compute_effective_sizes
from engine.models.mixture import Mixture
from engine.preprocessing.dataset import Dataset

# The rows on which starts are compared, and on which numbers of components are compared.
INIT_SAMPLE_SIZE, SCORING_SAMPLE_SIZE = 4000, 50_000
# A wide row is more informative, so those samples of a wide table need only this many cells.
INIT_SAMPLE_CELLS, SCORING_SAMPLE_CELLS = 400_000, 2_000_000
# Below this many rows, more starts and a tighter tolerance have negligible cost.
SMALL_DATASET_ROWS = 1000
# An initial partition needs SMALL_DATASET_ROWS, and at least this many per feature and component.
PARTITION_ROWS_PER_FEATURE, PARTITION_ROWS_PER_COMPONENT = 10, 100
# A component must be the most probable one for this many distinct rows, or it is fitting noise.
MIN_COMPONENT_ROWS = 5


def count_supporting_rows(
    is_member: BoolArray, is_distinct: BoolArray, weights: FloatArray | None
) -> FloatArray:
    """Return the effective number of distinct rows in each set of the … × N mask `is_member`."""
    return np.rint(compute_effective_sizes(is_member & is_distinct, weights))


class Sample:
    """Some or all of the training rows, encoded once for one family."""

    def __init__(
        self,
        setup: MixtureSetup,
        dataset: Dataset,
        row_indices: IntArray | None,
        max_block_size: int = sys.maxsize,
    ) -> None:
        """If `row_indices` is None, the sample is the full dataset in its original order."""
        self.values, self.is_distinct = dataset.values, dataset.is_distinct
        self.weights = dataset.fit_weights
        if row_indices is not None:
            self.weights = dataset.take_fit_weights(row_indices)
            self.values = dataset.take_values(row_indices)
            self.is_distinct = dataset.is_distinct[row_indices]
        self.setup, self.size = setup, len(self.values)
        block_size = min(max_block_size, setup.templates[0].block_size)
        self.blocks = attach_weights(setup.space.encode(self.values, block_size), self.weights)
        self.log_jacobian = setup.compute_log_jacobian(self.values, self.weights)

    @cached_property
    def points(self) -> FloatArray:
        return self.setup.compute_seeding_points(self.values)

    def compute_responsibilities(self, mixture: Mixture) -> tuple[FloatArray, FloatArray]:
        """Return responsibilities (… × K × N) and outlier scores (… × N)."""
        responsibilities = np.empty((*mixture.weights.shape, self.size))
        outlier_scores = np.empty(responsibilities[..., 0, :].shape)
        for block in self.blocks:
            block_responsibilities, block_scores = mixture.compute_responsibilities(block)
            responsibilities[..., block.row_indexer] = block_responsibilities
            outlier_scores[..., block.row_indexer] = block_scores
        return responsibilities, outlier_scores

    def compute_component_responsibilities(self, mixture: Mixture) -> FloatArray:
        """Return K × N responsibilities without the noise component; an outlier's are near 0."""
        return self.compute_responsibilities(mixture)[0][: mixture.n_components]

    def get_support_mask(self, mixture: Mixture) -> BoolArray:
        """Return whether each non-noise component is the most probable for enough distinct rows."""
        n_components = mixture.n_components
        support_counts = np.zeros((*mixture.weights.shape[:-1], n_components))
        min_count = max(MIN_COMPONENT_ROWS, mixture.min_component_rows) if n_components > 1 else 0
        if self.weights is not None:
            responsibilities = self.compute_responsibilities(mixture)[0]
            is_member = responsibilities == responsibilities.max(axis=-2, keepdims=True)
            is_member = is_member[..., :n_components, :]
            return count_supporting_rows(is_member, self.is_distinct, self.weights) >= min_count
        for block in self.blocks:
            if support_counts.min() >= min_count:
                break
            log_joint, _ = mixture.run_e_step(block)
            max_log_joint = log_joint.max(axis=-2, keepdims=True)
            is_most_probable = log_joint[..., :n_components, :] == max_log_joint
            support_counts += (is_most_probable & self.is_distinct[block.row_indexer]).sum(axis=-1)
        return support_counts >= min_count


class SampleCache:
    """The samples of one dataset, each encoded on first use."""

    def __init__(self, setup: MixtureSetup, dataset: Dataset, seed: int) -> None:
        self._setup, self._dataset, self._seed = setup, dataset, seed
        self.row_count = len(dataset.training_rows)
        self.is_small = self.row_count < SMALL_DATASET_ROWS
        max_rows_for_width = max(INIT_SAMPLE_CELLS // len(dataset.parts), SMALL_DATASET_ROWS)
        self.init_sample_size = min(INIT_SAMPLE_SIZE, max_rows_for_width, self.row_count)
        max_rows_for_width = max(SCORING_SAMPLE_CELLS // len(dataset.parts), INIT_SAMPLE_SIZE)
        self.scoring_sample_size = min(SCORING_SAMPLE_SIZE, max_rows_for_width)
        self._samples: dict[int, Sample] = {}

    @property
    def init_sample(self) -> Sample:
        return self.get_sample(self.init_sample_size)

    def get_sample(self, size: int) -> Sample:
        """Return the sample of `size` rows, from `init_sample_size` up to `row_count`."""
        if size not in self._samples:
            self._samples[size] = self._encode_sample(size)
        return self._samples[size]

    def get_partition_sample(self, n_components: int) -> Sample:
        """Return the rows that initialize a single start, which is compared with no other."""
        size = max(
            SMALL_DATASET_ROWS,
            PARTITION_ROWS_PER_FEATURE * len(self._dataset.parts),
            PARTITION_ROWS_PER_COMPONENT * n_components,
        )
        if n_components == 1 or size >= self.init_sample_size:
            return self.init_sample
        return Sample(self._setup, self._dataset, self._dataset.sample_rows(size, self._seed))

    def _encode_sample(self, size: int) -> Sample:
        row_indices = self._dataset.sample_rows(size, self._seed)
        if size == self.init_sample_size:
            # A subsample has smaller blocks, so that several cores can share it.
            block_size = MAX_BLOCK_ROWS if size == self.row_count else (size + 1) // 2
            return Sample(self._setup, self._dataset, row_indices, block_size)
        is_full_dataset = size == len(self._dataset.values)
        return Sample(self._setup, self._dataset, None if is_full_dataset else np.sort(row_indices))
