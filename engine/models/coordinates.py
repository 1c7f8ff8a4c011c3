"""Euclidean feature spaces, for the methods that use distances or covariances."""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import digamma, softmax

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import MAX_BLOCK_ROWS, Block, attach_weights, create_blocks
from engine.core.sample_weights import apply_weights, compute_mean_and_variance, scale_offsets
from engine.core.settings import Settings
from engine.models.dirichlet import DirichletMixture, compute_expected_log_shares
from engine.models.em import StoppingRule, fit_mixture
from engine.models.grouping import compute_group_means
from engine.models.missing_values import MissingPatterns
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.share_space import ShareSpace

# Enough rows to estimate the axes and the imputed values of zeros and missing values.
COORDINATE_SAMPLE_SIZE = 20_000
# With more columns than this and than rows, only the subspace that the rows span is kept.
MAX_FULL_RANK_FEATURES = 200
# Imputation affects every row with a missing value, so its Dirichlet has a tight tolerance.
IMPUTATION_STOPPING_RULE = StoppingRule(1e-8, 200)


@dataclass(frozen=True, eq=False)
class PointBlock(Block):
    points: FloatArray  # d × B, with missing values imputed
    missing_mask: BoolArray | None  # D × B
    axes: FloatArray  # d × D: the linear map from features to points

    @cached_property
    def missing_patterns(self) -> MissingPatterns | None:
        return None if self.missing_mask is None else MissingPatterns.from_mask(self.missing_mask)

    @cached_property
    def second_moments(self) -> FloatArray:
        """The weighted Σx·xᵀ, d × d."""
        return apply_weights(self.points, self.sample_weights) @ self.points.mT

    @cached_property
    def variances(self) -> FloatArray:
        return compute_mean_and_variance(self.points.T, self.sample_weights)[1].T


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The affine map points = axes · (features − center). Subclasses define the features."""

    center: FloatArray  # D
    axes: FloatArray  # d × D

    def compute_features(self, values: FloatArray) -> FloatArray:
        """Return D × B features for D × B `values`, with missing values imputed."""
        raise NotImplementedError

    def encode(self, values: FloatArray, block_size: int = MAX_BLOCK_ROWS) -> list[PointBlock]:
        missing_mask = np.isnan(values)
        return create_blocks(self._encode_block, values, block_size, missing_mask)

    def compute_points(self, values: FloatArray) -> FloatArray:
        """Return N × d points, in the row order of `values`."""
        points = np.empty((len(self.axes), len(values)))
        for block in self.encode(values):
            points[:, block.row_indices] = block.points
        return points.T

    def decode(self, points: FloatArray) -> FloatArray:
        scales = self.axes.diagonal()
        if np.count_nonzero(self.axes) == np.count_nonzero(scales) == len(self.center):
            return points / scales + self.center  # each axis is one column
        return points @ np.linalg.pinv(self.axes).T + self.center

    def _encode_block(self, row_indices: IntArray, values: FloatArray) -> PointBlock:
        missing_mask = np.isnan(values)
        points = self.axes @ (self.compute_features(values) - self.center[:, None])
        block_mask = missing_mask if missing_mask.any() else None
        return PointBlock(row_indices, points, block_mask, self.axes)


@dataclass(frozen=True, eq=False)
class MeasurementCoordinates(Coordinates):
    """Centered and optionally standardized values. Missing values are imputed by column means."""

    @classmethod
    def from_values(
        cls, values: FloatArray, standardize: bool, weights: FloatArray | None = None
    ) -> Self:
        # Per column, since `np.nanstd` would copy the whole table to skip missing values.
        scales = np.array([np.nanstd(column) if standardize else 1.0 for column in values.T])
        center = values.mean(axis=0)
        for column_index in np.flatnonzero(np.isnan(center)):
            center[column_index] = np.nanmean(values[:, column_index])
        if weights is not None:
            for index, column in enumerate(values.T):
                rows = np.flatnonzero(~np.isnan(column))
                center[index], variance = compute_mean_and_variance(column[rows], weights[rows])
                scales[index] = np.sqrt(variance) if standardize else 1.0
        return cls(center, np.diag(1 / np.where(scales > 0, scales, 1)))

    def compute_features(self, values: FloatArray) -> FloatArray:
        missing_mask = np.isnan(values)
        if not missing_mask.any():
            return values
        return np.where(missing_mask, self.center[:, None], values)


@dataclass(frozen=True, eq=False)
class LogRatioCoordinates(Coordinates):
    """Isometric log-ratios on their principal axes, so invariant to the order of the parts.

    A zero is imputed by the mean log share below its detection limit, and a missing value by the
    expected log share under one Dirichlet for all rows.
    """

    shares: ShareSpace
    missing_log_shares: FloatArray  # D: the expected log share of a missing value
    zero_log_shares: FloatArray  # D: the expected log share of a zero
    alpha: FloatArray  # D
    # Whether a zero shrinks the other shares, as a missing value does. Only in older saved files.
    rescales_for_zeros: bool = field(default=False, kw_only=True)

    @classmethod
    def from_values(
        cls, shares: ShareSpace, values: FloatArray, weights: FloatArray | None = None
    ) -> Self:
        n_parts = values.shape[1]
        # Not a Dirichlet's expected log share of a zero. In sparse tables that is often below −100,
        # and the rarest parts then determine every distance.
        zero_shares = np.zeros(n_parts)
        zero_shares[shares.zero_parts] = shares.detection_limits / np.e
        totals = np.nansum(values, axis=1, keepdims=True)
        filled_values = np.where(values == 0, zero_shares * totals, values)
        alpha = _fit_imputation_alpha(shares.rounding_steps, filled_values, weights)
        missing_log_shares = compute_expected_log_shares(alpha)
        zero_log_shares = np.log(zero_shares, out=missing_log_shares.copy(), where=zero_shares > 0)
        imputation_fields = (shares, missing_log_shares, zero_log_shares, alpha)

        imputer = cls(np.zeros(n_parts), np.empty((0, n_parts)), *imputation_fields)
        log_shares = imputer.compute_features(values.T).T.copy()
        log_shares -= log_shares.mean(axis=1, keepdims=True)
        center = np.average(log_shares, axis=0, weights=weights)
        log_shares = scale_offsets(log_shares - center, weights)
        if n_parts > max(len(log_shares), MAX_FULL_RANK_FEATURES):
            axes = np.linalg.svd(log_shares, full_matrices=False)[2][: max(len(log_shares) - 1, 2)]
            axes -= axes.mean(axis=1, keepdims=True)  # no effect if the rows span all of these axes
        else:  # (1, …, 1) is normal to the simplex: give it the lowest eigenvalue and drop it
            shifted_scatter = log_shares.T @ log_shares - len(log_shares) / n_parts
            axes = np.linalg.eigh(shifted_scatter)[1][:, :0:-1].T
        # An eigenvector's sign is arbitrary; choose the one with positive skewness.
        skew_signs = np.where(((log_shares @ axes.T) ** 3).sum(axis=0) < 0, -1, 1)
        return cls(center, axes * skew_signs[:, None], *imputation_fields)

    def compute_features(self, values: FloatArray) -> FloatArray:
        block = self.shares.encode_block(np.arange(values.shape[1]), values)
        log_shares = block.features[: len(values)]
        if block.support_runs is None:
            return log_shares
        is_positive = values > 0
        is_in_total = is_positive if self.rescales_for_zeros else ~np.isnan(values)
        log_shares = log_shares + digamma(self.alpha @ is_in_total) - digamma(self.alpha.sum())
        imputed_log_shares = np.where(
            values == 0, self.zero_log_shares[:, None], self.missing_log_shares[:, None]
        )
        return np.where(is_positive, log_shares, imputed_log_shares)

    def decode(self, points: FloatArray) -> FloatArray:
        return softmax(points @ self.axes + self.center, axis=-1)


@dataclass(frozen=True, eq=False)
class ShareCoordinates(Coordinates):
    """Each row divided by its total. Missing values are imputed by the part's mean share."""

    @classmethod
    def from_values(cls, values: FloatArray, weights: FloatArray | None = None) -> Self:
        groups = np.zeros(len(values), np.intp)
        means = compute_group_means(values, groups, 1, is_measurements=False, weights=weights)[0]
        return cls(means, np.eye(len(means)))

    def compute_features(self, values: FloatArray) -> FloatArray:
        missing_mask = np.isnan(values)
        observed_share = np.maximum(1 - self.center @ missing_mask, 0)
        shares = values * (observed_share / np.nansum(values, axis=0))
        return np.where(missing_mask, self.center[:, None], shares)


@dataclass(frozen=True, eq=False)
class UnitVectorCoordinates(Coordinates):
    """Rows scaled to unit norm, for the cosine distance."""

    base_coordinates: Coordinates  # supplies the features and the column scales
    mean_norm: float | None  # of the rows of measurements; None for shares

    @classmethod
    def from_values(cls, base_coordinates: Coordinates, values: FloatArray) -> Self:
        axes = base_coordinates.axes
        norms = np.linalg.norm(axes @ base_coordinates.compute_features(values.T), axis=0)
        mean_norm = None if isinstance(base_coordinates, ShareCoordinates) else float(norms.mean())
        return cls(np.zeros_like(base_coordinates.center), axes, base_coordinates, mean_norm)

    def compute_features(self, values: FloatArray) -> FloatArray:
        features = self.base_coordinates.compute_features(values)
        norms = np.linalg.norm(self.axes.diagonal()[:, None] * features, axis=0)
        return features / np.where(norms > 0, norms, 1)

    def decode(self, points: FloatArray) -> FloatArray:
        features = points / self.axes.diagonal()
        if self.mean_norm is None:
            return features / features.sum(axis=-1, keepdims=True)
        return features * self.mean_norm


def _fit_imputation_alpha(
    rounding_steps: FloatArray, values: FloatArray, weights: FloatArray | None
) -> FloatArray:
    """Return the α of one Dirichlet for N × D `values`, which may be missing but not zero."""
    shares = ShareSpace(rounding_steps, np.empty(0, np.intp), np.empty(0))
    template = DirichletMixture.create_template(shares, values)
    blocks = attach_weights(shares.encode(values), weights)
    return fit_mixture(template, blocks, IMPUTATION_STOPPING_RULE).alpha[0]


def fit_coordinates(dataset: Dataset, settings: Settings) -> Coordinates:
    if dataset.is_measurements:
        return MeasurementCoordinates.from_values(
            dataset.values, settings.standardize, dataset.fit_weights
        )
    rows = dataset.sample_rows(COORDINATE_SAMPLE_SIZE, seed=0)
    return LogRatioCoordinates.from_values(
        dataset.share_space, dataset.take_values(rows), dataset.take_fit_weights(rows)
    )
