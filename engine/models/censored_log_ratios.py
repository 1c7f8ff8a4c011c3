"""Log-ratios that treat zeros and rounded values as censored, to avoid degenerate components."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, create_blocks, take_rows
from engine.core.sample_weights import apply_weights
from engine.models.coordinates import (
    LogRatioCoordinates,
    MeasurementCoordinates,
    PointBlock,
    ShareCoordinates,
    UnitVectorCoordinates,
)
from engine.models.dirichlet import ABSENCE_PROBABILITY_RANGE, DirichletMixture
from engine.preprocessing.share_space import ShareSpace

# A lower variance of a log share changes no printed digit of a fit.
MIN_ROUNDING_VARIANCE = 1e-10


@dataclass(frozen=True, eq=False)
class CensoredBlock(PointBlock):
    # D × B: over the interval of true values that are recorded as the same value.
    log_share_variances: FloatArray


@dataclass(frozen=True, eq=False)
class CensoredLogRatioCoordinates(LogRatioCoordinates):
    """Values are uniform within their rounding step, and zeros below their detection limit.

    In a column whose zeros are mostly structural (absent parts), a zero is treated as missing.
    """

    # D: the fraction of rows that lack the part; 0 if its zeros are censored.
    absence_rates: FloatArray

    @classmethod
    def from_log_ratios(
        cls,
        log_ratios: LogRatioCoordinates,
        values: FloatArray,
        mixture: DirichletMixture | None = None,
    ) -> Self:
        """Fit principal axes. `mixture` determines which columns have structural zeros, if any."""
        zero_rates = (values == 0).sum(axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
        absence_rates = np.zeros_like(zero_rates)
        if mixture:
            absence_rates[mixture.zero_parts] = mixture.absence_probabilities
        is_structural = absence_rates > zero_rates / 2
        max_rate = ABSENCE_PROBABILITY_RANGE[1]
        absence_rates = np.where(is_structural, np.minimum(zero_rates, max_rate), 0)
        log_shares = _compute_log_shares(log_ratios.shares, values.T)
        missing_log_shares = np.array([_compute_nonzero_mean(part) for part in log_shares])
        space = cls(
            log_ratios.center,
            log_ratios.axes,
            log_ratios.shares,
            missing_log_shares,
            log_ratios.zero_log_shares,
            log_ratios.alpha,
            absence_rates,
        )
        points = space.compute_points(values)
        rotation = np.linalg.eigh(np.atleast_2d(np.cov(points.T)))[1][:, ::-1].T
        center = space.center + points.mean(axis=0) @ space.axes
        return replace(space, center=center, axes=rotation @ space.axes)

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> list[PointBlock]:
        """Encode complete rows in separate blocks, since any missing value makes a block slow."""
        missing_mask = self._get_missing_mask(values)
        if not (is_incomplete := missing_mask.any(axis=1)).any():
            return create_blocks(self._encode_block, values, block_size)
        return [
            replace(block, row_indices=row_indices[block.row_indices])
            for row_indices in (np.flatnonzero(~is_incomplete), np.flatnonzero(is_incomplete))
            for block in create_blocks(
                self._encode_block,
                take_rows(values, row_indices),
                block_size,
                missing_mask[row_indices],
            )
        ]

    def compute_features(self, values: FloatArray) -> FloatArray:
        log_shares = _compute_log_shares(self.shares, values)
        log_shares = np.where(values == 0, self.zero_log_shares[:, None], log_shares)
        missing_mask = self._get_missing_mask(values.T).T
        return np.where(missing_mask, self.missing_log_shares[:, None], log_shares)

    def compute_log_jacobian(self, values: FloatArray, weights: FloatArray | None = None) -> float:
        """Return the term that makes the log-likelihood of `values` comparable to a Dirichlet's.

        It is the log Jacobian from log-ratios to shares, plus the terms for zeros and absent parts.
        """
        zero_counts = apply_weights(values.T == 0, weights).sum(axis=1)
        positive_counts = apply_weights(values.T > 0, weights).sum(axis=1)
        row_count = len(values) if weights is None else weights.sum()
        is_censored = self.absence_rates == 0
        log_jacobian = -apply_weights(_compute_log_shares(self.shares, values.T), weights).sum()
        log_jacobian -= row_count * np.log(len(is_censored)) / 2
        censored_term = zero_counts[is_censored].sum()
        absence_term = zero_counts @ np.log(self.absence_rates + is_censored)
        presence_term = positive_counts @ np.log1p(-self.absence_rates)
        return float(log_jacobian + censored_term + absence_term + presence_term)

    def _get_missing_mask(self, values: FloatArray) -> BoolArray:
        return np.isnan(values) | ((values == 0) & (self.absence_rates > 0))

    def _encode_block(self, row_indices: IntArray, values: FloatArray) -> PointBlock:
        missing_mask = self._get_missing_mask(values.T).T
        rounding_widths = self.shares.rounding_steps[:, None]
        points = self.axes @ (self.compute_features(values) - self.center[:, None])
        block_mask = missing_mask if missing_mask.any() else None
        variances = np.square(rounding_widths / np.fmax(values, rounding_widths + 1e-300)) / 12
        variances = np.where(values == 0, 1.0, variances) * ~missing_mask
        if variances.max() < MIN_ROUNDING_VARIANCE:
            return PointBlock(row_indices, points, block_mask, self.axes)
        return CensoredBlock(row_indices, points, block_mask, self.axes, variances)


def _compute_log_shares(shares: ShareSpace, values: FloatArray) -> FloatArray:
    """Return the log shares of D × B `values`, with 0 for a zero or a missing value."""
    return shares.encode_block(np.arange(values.shape[1]), values).features[: len(values)]


def _compute_nonzero_mean(log_shares: FloatArray) -> float:
    return float(log_shares.sum() / max(int(np.count_nonzero(log_shares)), 1))


COORDINATE_TYPES = (
    LogRatioCoordinates,
    CensoredLogRatioCoordinates,
    MeasurementCoordinates,
    ShareCoordinates,
    UnitVectorCoordinates,
)
