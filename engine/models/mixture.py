"""The abstract base class of the mixture families, and their shared array operations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, FloatType, IntArray
from engine.core.blocks import Block, compute_block_size, estimate_e_step_cost, map_parallel

SufficientStatistics = Sequence[FloatArray]
StatisticsFunction = Callable[[FloatArray], SufficientStatistics]

# The M-step does not update a component whose responsibilities sum to less than this.
MIN_EFFECTIVE_COUNT = 1e-8
# exp() of a lower value is negligible relative to 1, and would lead to slow subnormal arithmetic.
MIN_EXPONENT, MIN_FLOAT32_EXPONENT = -200.0, -60.0
# Its exp() is 1, without the C library's special case for 0, a branch that is often mispredicted.
MAX_EXPONENT = -(2.0**-54)


@dataclass(frozen=True, eq=False)
class Mixture(ABC):
    """Immutable parameters of K components, or of a stack of starts along an extra leading axis.

    If `has_noise_component`, the last component is fixed and broad, and absorbs outliers.
    """

    weights: FloatArray  # … × K
    has_noise_component: bool

    component_fields: ClassVar[tuple[str, ...]]  # the fields with one value per component
    shared_fields: ClassVar[tuple[str, ...]] = ()  # those with one value for all components

    @abstractmethod
    def run_e_step(self, block: Any) -> tuple[FloatArray, StatisticsFunction]:
        """Return log π + log p (… × K × B) and a function of responsibilities to statistics."""

    @abstractmethod
    def run_m_step(self, statistics: SufficientStatistics, use_plain_em: bool = False) -> Self:
        """Return the updated mixture, given the sufficient statistics summed over all blocks."""

    @abstractmethod
    def compute_log_prior(self) -> FloatArray: ...

    @abstractmethod
    def to_unconstrained(self) -> Sequence[FloatArray]:
        """Return the parameters other than `weights`, transformed to have no constraints."""

    @abstractmethod
    def with_unconstrained(self, weights: FloatArray, *parameters: FloatArray) -> Self:
        """Return the mixture with `weights` and `parameters`; the inverse of `to_unconstrained`."""

    @abstractmethod
    def count_component_parameters(self) -> int:
        """Return the number of free parameters, excluding `weights`."""

    @abstractmethod
    def get_noise_parameters(self) -> Sequence[FloatArray]:
        """Return the noise component's value for each of `component_fields`."""

    @abstractmethod
    def compute_centers(self) -> FloatArray:
        """Return the component means, K × D."""

    @abstractmethod
    def get_printed_parameters(self) -> dict[str, FloatArray]:
        """Return the per-component arrays, by their keys in the output of the `fit` command."""

    @abstractmethod
    def sample_component(
        self, rng: np.random.Generator, component: int, n_samples: int
    ) -> FloatArray:
        """Return `n_samples` × D random rows from the component with index `component`."""

    @property
    def n_components(self) -> int:
        """The number of components, excluding the noise component."""
        return self.weights.shape[-1] - self.has_noise_component

    @property
    def min_component_rows(self) -> int:
        """The number of rows below which a component's parameters are overfitted."""
        return 0

    @property
    def block_size(self) -> int:
        """The maximum number of rows for which an E-step's arrays fit in the CPU cache."""
        return compute_block_size(self._n_features)

    @property
    def _n_features(self) -> int:
        return getattr(self, self.component_fields[0]).shape[-1]

    def count_parameters(self) -> int:
        return self.count_component_parameters() + self.weights.shape[-1] - 1

    def compute_responsibilities(self, block: Any) -> tuple[FloatArray, FloatArray]:
        """Return responsibilities (K × B) and outlier scores (B), the negative log densities."""
        log_joint, _ = self.run_e_step(block)
        return log_joint, -normalize_log_joint(log_joint)

    def compute_initial_statistics(
        self, block: Any, responsibilities: FloatArray
    ) -> SufficientStatistics:
        """Return the statistics of given `responsibilities`, for copies of one component."""
        return self.run_e_step(block)[1](responsibilities)

    def map_blocks[R](self, e_step: Callable[[Block], R], blocks: Sequence[Block]) -> list[R]:
        cost = estimate_e_step_cost(blocks, self.weights.size, self._n_features)
        return map_parallel(e_step, blocks, cost)

    def describe_components(self) -> list[dict[str, Any]]:
        arrays = {"weight": self.weights, **self.get_printed_parameters()}
        columns = [array[: self.n_components].tolist() for array in arrays.values()]
        return [dict(zip(arrays, values, strict=True)) for values in zip(*columns, strict=True)]

    def with_noise_component(self, weight: float) -> Self:
        noise_parameters = zip(self.component_fields, self.get_noise_parameters(), strict=True)
        parameters = {
            name: np.concatenate([getattr(self, name), [value]]) for name, value in noise_parameters
        }
        weights = np.append((1 - weight) * self.weights, weight)
        return replace(self, weights=weights, has_noise_component=True, **parameters)

    def replicate_component(self, n_components: int) -> Self:
        """Return a mixture of `n_components` equally weighted copies of the first component."""
        indices = [0] * n_components
        parameters = {name: getattr(self, name)[indices] for name in self.component_fields}
        weights = np.full(n_components, 1 / n_components)
        return replace(self, weights=weights, has_noise_component=False, **parameters)

    @classmethod
    def from_starts(cls, starts: Sequence[Self]) -> Self:
        return starts[0]._map_parameters(
            lambda name, _value: np.array([getattr(start, name) for start in starts])
        )

    def to_stack(self, n_starts: int = 1) -> Self:
        return self._map_parameters(lambda _name, value: np.repeat(value[None], n_starts, axis=0))

    def __getitem__(self, start_indices: int | IntArray) -> Self:
        return self._map_parameters(lambda _name, value: value[start_indices])

    @cached_property
    def _unconstrained_arrays(self) -> Sequence[FloatArray]:
        return [np.log(self.weights), *self.to_unconstrained()]

    @cached_property
    def parameter_vector(self) -> FloatArray:
        """The unconstrained parameters of a stack, flattened to starts × P."""
        flat_arrays = [array.reshape(len(array), -1) for array in self._unconstrained_arrays]
        return np.concatenate(flat_arrays, axis=1)

    def with_displacement(self, displacement: FloatArray) -> Self:
        """Return the stack with `displacement` added to its `parameter_vector`."""
        vector, arrays, offset = self.parameter_vector + displacement, [], 0
        for array in self._unconstrained_arrays:
            arrays.append(vector[:, offset : offset + array[0].size].reshape(array.shape))
            offset += array[0].size
        weights = normalize_counts(np.exp(arrays[0] - arrays[0].max(axis=-1, keepdims=True)))
        return self.with_unconstrained(weights, *arrays[1:])

    def select_starts(self, mask: BoolArray, other_stack: Self) -> Self:
        """Return the starts of this stack where `mask` is True, and of `other_stack` elsewhere."""
        return self._map_parameters(
            lambda name, value: select_by_mask(mask, value, getattr(other_stack, name))
        )

    def _map_parameters(self, transform: Callable[[str, FloatArray], Any]) -> Self:
        field_names = ("weights", *self.component_fields, *self.shared_fields)
        return replace(self, **{name: transform(name, getattr(self, name)) for name in field_names})

    def get_update_mask(self, counts: FloatArray) -> BoolArray:
        """Return a mask of the components that the M-step updates: not empty, and not noise."""
        update_mask = counts > MIN_EFFECTIVE_COUNT
        update_mask[..., self.n_components :] = False
        return update_mask


def select_by_mask(
    mask: BoolArray, true_values: FloatArray, false_values: FloatArray
) -> FloatArray:
    """Apply `np.where` with `mask` aligned to the leading axes."""
    aligned_mask = mask.reshape(mask.shape + (1,) * (true_values.ndim - mask.ndim))
    return np.where(aligned_mask, true_values, false_values)


def normalize_counts(counts: FloatArray) -> FloatArray:
    counts = np.maximum(counts, MIN_EFFECTIVE_COUNT)
    return counts / counts.sum(axis=-1, keepdims=True)


def normalize_log_joint(log_joint: FloatArray, dtype: FloatType = np.float64) -> FloatArray:
    """Convert `log_joint` (… × K × B) to responsibilities in place; return the log densities.

    A `dtype` of float32 takes half the time, and gives both an absolute error of about 1e-7.
    """
    log_scale = log_joint.max(axis=-2, keepdims=True)
    log_joint -= log_scale
    min_exponent = MIN_FLOAT32_EXPONENT if dtype is np.float32 else MIN_EXPONENT
    log_joint.clip(min_exponent, MAX_EXPONENT, out=log_joint)
    terms: FloatArray = log_joint.astype(dtype, copy=False)
    total = np.exp(terms, out=terms).sum(axis=-2, keepdims=True)
    terms *= 1 / total
    log_joint[...] = terms
    log_scale += np.log(total)
    return log_scale[..., 0, :]


def multiply_stacked(stack: FloatArray, matrix: FloatArray) -> FloatArray:
    """Return `stack @ matrix` using one matrix product, where NumPy would use one per start."""
    return (stack.reshape(-1, stack.shape[-1]) @ matrix).reshape(*stack.shape[:-1], -1)
