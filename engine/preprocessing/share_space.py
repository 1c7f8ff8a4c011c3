"""Encoding of values as log shares, accounting for zeros, missing values and rounding."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, Block, create_blocks, find_runs
from engine.core.row_operations import subsample_rows
from engine.preprocessing.scale_steps import estimate_steps

# Rounding to more significant digits than this changes no printed digit of a fit.
MAX_SIGNIFICANT_DIGITS = 7
RELATIVE_STEP_GRID = np.outer(10.0 ** -np.arange(15), [1, 0.5]).ravel()
# Enough rows to reject every candidate step for most unrounded columns.
SCREENING_ROW_COUNT = 4
# With fewer distinct values, a column may consist of round numbers by chance.
MIN_DISTINCT_COUNT = 8
# A whole may be up to this many tokens, such as days or votes, which no decimal step describes.
# Their shares are printed to within this much, as in 33%, 33% and 34%.
MAX_TOKEN_COUNT, TOKEN_SHARE_TOLERANCE, TOKEN_SAMPLE_CELLS = 16, 0.015, 2000
# As shares. The lower bound keeps the log finite; the upper bound is half of the total.
DETECTION_LIMIT_RANGE = (1e-300, 0.5)


@dataclass(frozen=True, eq=False)
class SupportRuns:
    """The runs of consecutive rows in a block that have the same support (positive parts)."""

    starts: IntArray
    lengths: IntArray
    positive_indicators: FloatArray  # D × runs, 0 or 1


@dataclass(frozen=True, eq=False)
class ShareBlock(Block):
    # D rows of log shares (0 where not positive), a row of ones and, if any value is unobserved, an
    # indicator row for each of the `zero_parts`.
    features: FloatArray
    support_runs: SupportRuns | None


@dataclass(frozen=True, eq=False)
class ShareSpace:
    """The feature space of log shares, with each column's rounding step and detection limit."""

    rounding_steps: FloatArray  # D, in the table's unit; 0 where a column is not rounded
    zero_parts: IntArray  # the Z columns that contain zeros
    detection_limits: FloatArray  # Z, as shares

    @classmethod
    def from_values(
        cls,
        values: FloatArray,
        detection_limits: FloatArray,
        total: float,
        sample_rows: IntArray,
        zero_parts: IntArray,
    ) -> Self:
        steps = estimate_rounding_steps(values, total, sample_rows)
        token_rows = subsample_rows(sample_rows, TOKEN_SAMPLE_CELLS // len(steps) + 1)
        steps = np.maximum(steps, _estimate_token_size(values[token_rows], total))
        totals = np.nansum(values, axis=1) if len(zero_parts) else np.empty(0)
        share_limits = []
        for part_index in zero_parts:
            is_positive = values[:, part_index] > 0
            if not np.isnan(detection_limits[part_index]):
                share_limits.append(detection_limits[part_index] / total)
            elif values[is_positive, part_index].min(initial=np.inf) < 1.5 * steps[part_index]:
                share_limits.append(steps[part_index] / 2 / total)
            else:
                shares = values[is_positive, part_index] / totals[is_positive]
                share_limits.append(shares.min(initial=1))
        return cls(steps, zero_parts, np.clip(share_limits, *DETECTION_LIMIT_RANGE))

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> list[ShareBlock]:
        if not len(self.zero_parts) and (blocks := self._encode_if_positive(values, block_size)):
            return blocks
        return create_blocks(self.encode_block, values, block_size, unobserved_mask=~(values > 0))

    def _encode_if_positive(self, values: FloatArray, block_size: int) -> list[ShareBlock] | None:
        """Return the blocks of `values` (N × D), or None if any value is zero or missing."""
        # One large allocation is much faster than many small ones.
        buffer = np.empty((len(values), values.shape[1] + 1))

        def encode_into_buffer(row_indices: IntArray, rows: FloatArray) -> ShareBlock | None:
            features = buffer[row_indices[0] : row_indices[-1] + 1].reshape(-1, len(row_indices))
            if rows.min() > 0:
                return self._encode_positive_block(row_indices, rows, features)
            return None

        blocks = create_blocks(encode_into_buffer, values, block_size)
        return None if None in blocks else cast(list[ShareBlock], blocks)

    def decode(self, points: FloatArray) -> FloatArray:
        return points

    def encode_block(self, row_indices: IntArray, values: FloatArray) -> ShareBlock:
        part_count, is_positive = len(values), values > 0
        if is_positive.all():
            features = np.empty((part_count + 1, len(row_indices)))
            return self._encode_positive_block(row_indices, values, features)
        features = np.empty((part_count + 1 + len(self.zero_parts), len(row_indices)))
        log_shares, features[part_count] = features[:part_count], 1
        totals = np.where(is_positive, values, 0).sum(axis=0)
        self._compute_log_shares(np.where(is_positive, values, totals), totals, log_shares)
        # A single positive part has share 1, regardless of rounding.
        log_shares *= is_positive & (is_positive.sum(axis=0) > 1)
        features[part_count + 1 :] = values[self.zero_parts] == 0
        starts, lengths = find_runs(is_positive)
        support_runs = SupportRuns(starts, lengths, is_positive[:, starts] * 1.0)
        return ShareBlock(row_indices, features, support_runs)

    def _encode_positive_block(
        self, row_indices: IntArray, values: FloatArray, features: FloatArray
    ) -> ShareBlock:
        self._compute_log_shares(values, values.sum(axis=0), features[:-1])
        features[-1] = 1
        return ShareBlock(row_indices, features, None)

    def _compute_log_shares(self, values: FloatArray, totals: FloatArray, out: FloatArray) -> None:
        """Write to `out` the mean log over each value's rounding interval, minus the log total.

        `values` and `out` are D × B. Averaging prevents rows that are equal after rounding from
        driving a component's concentration to infinity.
        """
        np.log(values, out=out)
        out -= np.log(totals)
        if self.rounding_steps.any():
            # With u = step / (2x), the mean is log x − Σ u^2j / (2j (2j + 1)).
            steps = self.rounding_steps[:, None]
            u_squared = (steps / 2 / np.maximum(values, steps)) ** 2
            series = np.zeros_like(u_squared)
            term_count = int(np.ceil(np.log(1e-9) / np.log(max(u_squared.max(), 1e-9))))
            for j in range(term_count, 0, -1):
                series += 1 / (2 * j * (2 * j + 1))
                series *= u_squared
            out -= series


def estimate_rounding_steps(
    values: FloatArray, total: float, sample_rows: IntArray | None = None
) -> FloatArray:
    """Return each column's step: the largest 1 or 5 times a power of ten that divides its values.

    `values` is N × D. The candidates scale with `total`, so that fractions and percentages get
    equivalent steps. The step of an unrounded column is 0.
    """
    row_indices = np.arange(len(values)) if sample_rows is None else sample_rows
    candidate_steps = 10 ** (np.floor(np.log10(total) + 0.5) - 1) * RELATIVE_STEP_GRID
    is_feasible = _is_valid_step(candidate_steps, values[row_indices[:SCREENING_ROW_COUNT]])
    steps, is_reliable = np.zeros(values.shape[1]), np.ones(values.shape[1], bool)
    for part_index in np.flatnonzero(is_feasible.any(axis=0)):
        distinct_values = np.unique(values[row_indices, part_index])
        feasible_steps = candidate_steps[is_feasible[:, part_index]]
        if distinct_count := np.count_nonzero(distinct_values > 0):
            valid_steps = feasible_steps[_is_valid_step(feasible_steps, distinct_values)]
            steps[part_index] = valid_steps.max(initial=0)
        is_reliable[part_index] = distinct_count >= MIN_DISTINCT_COUNT
    sorted_steps = np.sort(steps[is_reliable])
    median_step = sorted_steps[(len(sorted_steps) - 1) // 2] if is_reliable.any() else steps.min()
    return np.where(is_reliable, steps, np.minimum(steps, median_step))


def _estimate_token_size(values: FloatArray, total: float) -> float:
    """Return `total` / n if the N × D `values` are whole numbers of n tokens, and otherwise 0."""
    shares = values[values > 0] / total
    if shares.min(initial=1) < 1 / MAX_TOKEN_COUNT - TOKEN_SHARE_TOLERANCE:
        return 0.0
    step = estimate_steps(shares[:, None])[0]
    for token_count in range(3, MAX_TOKEN_COUNT + 1):
        if abs(step - 1 / token_count) <= TOKEN_SHARE_TOLERANCE:
            nearest_shares = np.maximum(np.rint(shares * token_count), 1) / token_count
            if np.abs(shares - nearest_shares).max() <= TOKEN_SHARE_TOLERANCE:
                return total / token_count
    return 0.0


def _is_valid_step(steps: FloatArray, values: FloatArray) -> BoolArray:
    """Return, for each of `steps` (and each column), whether all `values` are multiples of it."""
    is_positive = values > 0
    multiples = np.multiply.outer(1 / steps, np.where(is_positive, values, 0))
    is_integer = np.abs(multiples - np.maximum(np.rint(multiples), is_positive)) < 1e-4
    max_multiple_sums = 10**MAX_SIGNIFICANT_DIGITS * is_positive.sum(axis=0)
    return is_integer.all(axis=1) & (multiples.sum(axis=1) <= max_multiple_sums)
