"""Marginalization of values that are missing at random under a Gaussian mixture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import find_runs
from engine.models.mixture import multiply_stacked

LOG_TWO_PI = np.log(2 * np.pi)


@dataclass(frozen=True, eq=False)
class _PatternBatch:
    """R adjacent incomplete rows that each lack m values, in P runs of equal patterns."""

    rows: slice  # among the incomplete rows
    run_starts: IntArray  # P, within `rows`
    run_lengths: IntArray  # P
    pair_indices: IntArray  # P × m × m: of the pairs of missing columns, in a flat Z × Z array
    cell_indices: IntArray  # m × R: of the missing values, in a flat Z × incomplete rows array


@dataclass(frozen=True, eq=False)
class MissingPatterns:
    """The missing values of a block, batched by their number in a row."""

    row_indices: IntArray  # of the incomplete rows
    column_indices: IntArray  # of the Z incomplete columns
    batches: tuple[_PatternBatch, ...]

    @classmethod
    def from_mask(cls, missing_mask: BoolArray) -> Self:
        """`missing_mask` is D × B. Rows in the order of `create_blocks` give the fewest batches."""
        row_indices = np.flatnonzero(missing_mask.any(axis=0))
        column_indices = np.flatnonzero(missing_mask.any(axis=1))
        mask, batches = missing_mask[column_indices][:, row_indices], []
        for start, row_count in zip(*find_runs(mask.sum(axis=0, keepdims=True)), strict=True):
            rows = slice(start, start + row_count)
            run_starts, run_lengths = find_runs(mask[:, rows])
            columns = mask[:, rows].T.nonzero()[1].reshape(row_count, -1)
            pair_indices = columns[run_starts, :, None] * len(mask) + columns[run_starts, None]
            cell_indices = columns.T * len(row_indices) + np.arange(rows.start, rows.stop)
            batches.append(_PatternBatch(rows, run_starts, run_lengths, pair_indices, cell_indices))
        return cls(row_indices, column_indices, tuple(batches))


class MissingConditional:
    """Each component's distribution of a block's missing values, given the observed ones.

    A missing value displaces its point by an unknown amount along that column's axis. With V those
    axes and Λ the precision, the displacement is Gaussian with precision VᵀΛV, and is marginalized.
    """

    def __init__(
        self,
        means: FloatArray,
        precisions: FloatArray,
        points: FloatArray,
        axes: FloatArray,
        patterns: MissingPatterns,
    ) -> None:
        """`precisions` is … × K × d × d, or … × 1 × d × d if the components share one."""
        self._patterns, self._axes = patterns, axes[:, patterns.column_indices]
        self._points = points[:, patterns.row_indices]
        projected_precisions = self._axes.T @ precisions
        column_precisions = _flatten_matrices(multiply_stacked(projected_precisions, self._axes))
        mean_terms = projected_precisions @ means[..., None]
        gradients = mean_terms - multiply_stacked(projected_precisions, self._points)
        self._displacements, self._covariances = np.zeros(gradients.shape), []
        # The log density's gain at the conditional mode, and the term from integrating around it.
        self.log_density_gain = np.zeros((*means.shape[:-1], points.shape[1]))
        self.log_normalizer = np.zeros((*precisions.shape[:-2], points.shape[1]))
        for batch in patterns.batches:
            rows, missing_count = patterns.row_indices[batch.rows], len(batch.cell_indices)
            pattern_precisions = column_precisions.take(batch.pair_indices, axis=-1)
            self._covariances.append(covariances := np.linalg.inv(pattern_precisions))
            log_determinants = np.linalg.slogdet(pattern_precisions)[1]
            log_normalizers = (missing_count * LOG_TWO_PI - log_determinants) / 2
            self.log_normalizer[..., rows] = log_normalizers.repeat(batch.run_lengths, axis=-1)
            # With the rows last, the innermost loops are long.
            row_covariances = np.moveaxis(covariances, -3, -1).repeat(batch.run_lengths, axis=-1)
            gradient = _flatten_matrices(gradients).take(batch.cell_indices, axis=-1)
            displacements = np.einsum("...ijb,...jb->...ib", row_covariances, gradient)
            _flatten_matrices(self._displacements)[..., batch.cell_indices] = displacements
            gains = np.einsum("...ib,...ib->...b", displacements, gradient)
            self.log_density_gain[..., rows] = gains / 2

    def compute_moment_corrections(
        self, responsibilities: FloatArray, weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return Σw·E[x] and Σw·E[x xᵀ], less those of the block's imputed points.

        A row's covariance scales inversely with its weight w.
        """
        axes, row_indices = self._axes, self._patterns.row_indices
        weighted = self._displacements * weights.take(row_indices, axis=-1)[..., None, :]
        column_products = weighted @ self._displacements.mT
        column_products += self._sum_covariances(responsibilities.take(row_indices, axis=-1))
        half_products = axes @ (
            multiply_stacked(weighted, self._points.T)
            + multiply_stacked(column_products / 2, axes.T)
        )
        return weighted.sum(axis=-1) @ axes.T, half_products + half_products.mT

    def _sum_covariances(self, responsibilities: FloatArray) -> FloatArray:
        """Return the weighted sum of the incomplete rows' conditional covariances, … × Z × Z."""
        shape = (*responsibilities.shape[:-1], *[self._axes.shape[1]] * 2)
        sums = np.zeros(shape).ravel()
        offsets = np.arange(0, len(sums), shape[-1] ** 2)[:, None]
        for batch, covariances in zip(self._patterns.batches, self._covariances, strict=True):
            counts = np.add.reduceat(responsibilities[..., batch.rows], batch.run_starts, axis=-1)
            terms = covariances * counts[..., None, None]
            np.add.at(sums, (offsets + batch.pair_indices.ravel()).ravel(), terms.ravel())
        return sums.reshape(shape)


def _flatten_matrices(matrices: FloatArray) -> FloatArray:
    return matrices.reshape(*matrices.shape[:-2], -1)
