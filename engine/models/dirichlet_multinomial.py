"""The Dirichlet-multinomial mixture for counts (Holmes, Harris and Quince 2012)."""

__lazy_modules__ = ["scipy.special"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import digamma, gammaln

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, Block, create_blocks, find_runs, sum_block_weights
from engine.core.row_operations import normalize_rows
from engine.core.sample_weights import apply_weights
from engine.models.dirichlet import LOG_ALPHA_RANGE, AlphaMixture, compute_trigamma
from engine.models.mixture import (
    StatisticsFunction,
    SufficientStatistics,
    multiply_stacked,
    normalize_counts,
    normalize_log_joint,
    select_by_mask,
)

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

# Each α has a weak Gamma(shape, rate) prior with mean 1, as a density in log α.
PRIOR_SHAPE = PRIOR_RATE = 0.1
# The step in Σα ignores the simultaneous change in the means, so it is kept within these factors.
SCALE_STEP_RANGE = (0.25, 1.25)
BLOCK_SIZE_FACTOR = 3


@lru_cache(8)
def _get_ones(length: int) -> FloatArray:
    return np.ones(length)


def _create_incidence(columns: IntArray, row_starts: IntArray, n_columns: int) -> csr_array:
    """Return a sparse matrix with 1 at `columns`. All such matrices share their array of ones."""
    from scipy.sparse import csr_array

    ones = _get_ones(1 << len(columns).bit_length())[: len(columns)]
    arrays = ones, columns.astype(np.int32), row_starts.astype(np.int32)
    return csr_array(arrays, (len(row_starts) - 1, n_columns))


@dataclass(frozen=True, eq=False)
class CountIndex:
    """The U unique (source, count) pairs of a block, so that lnΓ is evaluated once per pair.

    A source is a part or, for the row totals, a pattern of observed parts.
    """

    source_indices: IntArray
    counts: FloatArray
    row_incidence: csr_array  # B × U: 1 where a row contains a pair
    row_incidence_transposed: csc_array  # U × B: a view
    source_incidence: csc_array  # sources × U

    @classmethod
    def from_entries(
        cls,
        row_indices: IntArray,
        source_indices: IntArray,
        entry_counts: FloatArray,
        shape: tuple[int, int],
    ) -> Self:
        """Index the entries, which are in ascending order of `row_indices`."""
        n_samples, n_sources = shape
        unique_counts = np.unique(entry_counts)
        count_ranks = np.searchsorted(unique_counts, entry_counts)
        # Sorting by count makes the branches in lnΓ and ψ predictable, which is faster.
        entry_keys = count_ranks * n_sources + source_indices
        keys, pair_indices = np.unique(entry_keys, return_inverse=True)
        count_ranks, source_indices = np.divmod(keys, n_sources)
        n_pairs, counts = len(keys), unique_counts[count_ranks]
        row_starts = np.searchsorted(row_indices, np.arange(n_samples + 1))
        row_incidence = _create_incidence(pair_indices, row_starts, n_pairs)
        source_incidence = _create_incidence(source_indices, np.arange(n_pairs + 1), n_sources)
        return cls(source_indices, counts, row_incidence, row_incidence.T, source_incidence.T)

    def compute_increments(
        self, function: Callable[[FloatArray], FloatArray], alpha: FloatArray
    ) -> FloatArray:
        """Return f(α + count) − f(α), U × components, for `alpha` of sources × components."""
        increments = alpha.take(self.source_indices, axis=0)
        increments += self.counts[:, None]
        increments = function(increments)
        increments -= function(alpha).take(self.source_indices, axis=0)
        return increments

    def sum_by_source(self, increments: FloatArray, responsibilities: FloatArray) -> FloatArray:
        """Return Σ responsibility × increment per source. `responsibilities` is B × components."""
        terms = increments * (self.row_incidence_transposed @ responsibilities)
        return self.source_incidence @ terms


@dataclass(frozen=True, eq=False)
class CountBlock(Block):
    cell_counts: CountIndex
    total_counts: CountIndex
    observed_patterns: FloatArray  # patterns × D: 1 where a part is not missing
    log_multinomial_coefficients: FloatArray  # B
    positive_counts: FloatArray  # B: the number of cells above 0


@dataclass(frozen=True)
class CountSpace:
    """Unnormalized counts, since 3 of 10 is less informative than 300 of 1,000."""

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> list[CountBlock]:
        missing_mask = np.isnan(values)
        return create_blocks(self._encode_block, values, block_size, missing_mask)

    def decode(self, points: FloatArray) -> FloatArray:
        return points

    def _encode_block(self, row_indices: IntArray, values: FloatArray) -> CountBlock:
        is_observed, n_samples = ~np.isnan(values), len(row_indices)
        run_starts, run_lengths = find_runs(is_observed)
        entry_rows, part_indices = np.nonzero(values.T > 0)
        counts, totals = values[part_indices, entry_rows], np.nansum(values, axis=0)
        pattern_indices = np.repeat(np.arange(len(run_starts)), run_lengths)
        cells = CountIndex.from_entries(entry_rows, part_indices, counts, (n_samples, len(values)))
        return CountBlock(
            row_indices,
            cells,
            CountIndex.from_entries(
                np.arange(n_samples), pattern_indices, totals, (n_samples, len(run_starts))
            ),
            is_observed[:, run_starts].T * 1.0,
            gammaln(totals + 1) - cells.row_incidence @ gammaln(cells.counts + 1),
            np.bincount(entry_rows, minlength=n_samples) * 1.0,
        )


@dataclass(frozen=True, eq=False)
class DirichletMultinomialMixture(AlphaMixture):
    prior_rate: float = PRIOR_RATE

    @classmethod
    def create_template(cls, values: FloatArray) -> Self:
        """Return an initial one-component mixture for N × D `values`.

        The default prior has α near 1, as in sparse counts. Less dispersed rows, such as votes, get
        a proportionally wider prior.
        """
        shares = np.nan_to_num(normalize_rows(values))
        means = (shares.sum(axis=0) + 0.5) / (len(shares) + shares.shape[1] / 2)
        precision = (means * (1 - means)).sum() / max(shares.var(axis=0).sum(), 1e-9)
        rate = PRIOR_RATE / max(1, precision / len(means))
        return cls(np.ones(1), False, 10 * means[None], float(rate))

    @property
    def block_size(self) -> int:
        """Larger than the cache allows, since lnΓ is evaluated for each block's unique pairs."""
        return BLOCK_SIZE_FACTOR * super().block_size

    def _get_source_alphas(self, block: CountBlock) -> tuple[FloatArray, FloatArray]:
        part_alpha = np.ascontiguousarray(self.alpha.reshape(-1, self.alpha.shape[-1]).T)
        return part_alpha, block.observed_patterns @ part_alpha

    def run_e_step(self, block: CountBlock) -> tuple[FloatArray, StatisticsFunction]:
        cells, totals = block.cell_counts, block.total_counts
        part_alpha, alpha_sums = self._get_source_alphas(block)
        log_densities = cells.row_incidence @ cells.compute_increments(gammaln, part_alpha)
        log_densities -= totals.row_incidence @ totals.compute_increments(gammaln, alpha_sums)
        log_joint = np.add(log_densities.T, block.log_multinomial_coefficients, order="C")
        log_joint = log_joint.reshape(*self.weights.shape, -1)
        log_joint += np.log(self.weights)[..., None]
        return log_joint, partial(self._compute_statistics, block, part_alpha, alpha_sums)

    def _compute_statistics(
        self,
        block: CountBlock,
        part_alpha: FloatArray,
        alpha_sums: FloatArray,
        responsibilities: FloatArray,
    ) -> SufficientStatistics:
        """Return Σr, Σr·(ψ(α + count) − ψ(α)), the same for Σα and totals, and Σr·cells > 0."""
        cells, totals = block.cell_counts, block.total_counts
        shape, n_samples = self.alpha.shape, responsibilities.shape[-1]
        weights = np.ascontiguousarray(responsibilities.reshape(-1, n_samples).T)
        part_sums = cells.sum_by_source(cells.compute_increments(digamma, part_alpha), weights)
        pattern_sums = totals.sum_by_source(totals.compute_increments(digamma, alpha_sums), weights)
        numerators = part_sums.T.reshape(shape)
        denominators = multiply_stacked(pattern_sums.T, block.observed_patterns).reshape(shape)
        positive_counts = responsibilities @ block.positive_counts
        return [responsibilities.sum(axis=-1), numerators, denominators, positive_counts]

    def compute_initial_statistics(
        self, block: CountBlock, responsibilities: FloatArray
    ) -> SufficientStatistics:
        """The components are equal, so ψ is evaluated for one of them."""
        part_alpha, alpha_sums = self._get_source_alphas(block)
        return self._compute_statistics(
            block, part_alpha[:, :1], alpha_sums[:, :1], responsibilities
        )

    def run_m_step(self, statistics: SufficientStatistics, use_plain_em: bool = False) -> Self:
        """Take Minka's fixed-point step, which moves Σα very slowly, and a step in Σα alone.

        Scale α by s, and let c be the number of positive cells plus the prior's shapes. The
        objective less c·log s is convex in s, so it rises all the way to s = c / (c − slope).
        """
        counts, numerators, denominators, positive_counts = statistics
        gains, losses = self.alpha * numerators + PRIOR_SHAPE, denominators + self.prior_rate
        alpha = gains / losses
        if not use_plain_em:
            slopes = gains.sum(axis=-1) - np.vecdot(self.alpha, losses)
            relative_slopes = slopes / (positive_counts + PRIOR_SHAPE * alpha.shape[-1])
            alpha /= (1 - relative_slopes).clip(*SCALE_STEP_RANGE)[..., None]
        alpha = select_by_mask(self.get_update_mask(counts), alpha, self.alpha)
        return replace(self, weights=normalize_counts(counts), alpha=alpha)

    def compute_log_prior(self) -> FloatArray:
        alpha = self.alpha[..., : self.n_components, :]
        constant = PRIOR_SHAPE * np.log(self.prior_rate) - gammaln(PRIOR_SHAPE)
        return (PRIOR_SHAPE * np.log(alpha) - self.prior_rate * alpha + constant).sum(axis=(-2, -1))

    def to_unconstrained(self) -> Sequence[FloatArray]:
        return [np.log(self.alpha)]

    def with_unconstrained(self, weights: FloatArray, *parameters: FloatArray) -> Self:
        return replace(self, weights=weights, alpha=np.exp(parameters[0].clip(*LOG_ALPHA_RANGE)))

    def compute_laplace_score(self, blocks: Sequence[CountBlock], log_likelihood: float) -> float:
        """Return the negative log evidence, by Laplace's method with fixed responsibilities."""
        n_samples = sum_block_weights(blocks)
        diagonal = self.prior_rate * self.alpha
        coupling = np.zeros(len(self.weights))
        for block in blocks:
            responsibilities, compute_statistics = self.run_e_step(block)
            normalize_log_joint(responsibilities)
            responsibilities = apply_weights(responsibilities, block.sample_weights)
            numerators, denominators = compute_statistics(responsibilities)[1:3]
            part_alpha, alpha_sums = self._get_source_alphas(block)
            cell_increments = block.cell_counts.compute_increments(compute_trigamma, part_alpha)
            curvatures = block.cell_counts.sum_by_source(cell_increments, responsibilities.T).T
            diagonal += self.alpha * (denominators - numerators)
            diagonal -= self.alpha**2 * curvatures
            total_increments = block.total_counts.compute_increments(compute_trigamma, alpha_sums)
            pattern_sums = block.total_counts.sum_by_source(total_increments, responsibilities.T)
            coupling += pattern_sums.sum(axis=0)
        # The Hessian in log α is diagonal plus rank one; rounding can make either term negative.
        diagonal = np.maximum(diagonal, 1e-12)
        rank_one_factor = np.maximum(1 + coupling * (self.alpha**2 / diagonal).sum(axis=1), 1e-12)
        component_terms = np.log(diagonal).sum(axis=1) + np.log(rank_one_factor)
        log_determinant = component_terms[: self.n_components].sum()
        log_determinant += np.log(n_samples / np.sort(self.weights)[:-1]).sum()
        log_volume_term = log_determinant - self.count_parameters() * np.log(2 * np.pi)
        return float(-log_likelihood - self.compute_log_prior() + log_volume_term / 2)
