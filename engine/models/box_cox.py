"""Principal components of a power of the shares (Box and Cox 1964), or of their log-ratios."""

__lazy_modules__ = ["scipy.special"]

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from engine.core.arrays import FloatArray
from engine.core.row_operations import compute_column_means, normalize_rows
from engine.core.sample_weights import compute_mean_and_variance, scale_offsets
from engine.models.coordinates import Coordinates

# A covariance on more axes than this, or than one per so many rows, mostly fits noise.
MAX_AXES, MIN_ROWS_PER_AXIS = 20, 8
# Randomized PCA: the width of its subspace, and its number of power iterations.
SUBSPACE_SIZE, N_POWER_ITERATIONS = 40, 3
# Under a logarithm, a zero is this fraction of its part's lowest share, after
# Martín-Fernández and others (2003).
ZERO_REPLACEMENT_FRACTION = 0.65
# Imputation solves a linear system of this size for each incomplete row.
MAX_IMPUTATION_AXES = 8
# Its ridge, as a fraction of the mean variance. It keeps a row with few values near the mean.
IMPUTATION_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class ShareImputer:
    """Completes rows by probabilistic PCA of their square roots (Tipping and Bishop 1999).

    An incomplete row's total is unknown, so its scale is a free parameter.
    """

    basis: FloatArray  # (1 + r) × D: the mean, then each axis scaled to a unit ridge penalty
    zero_shares: FloatArray  # D: what a logarithm uses in place of a zero

    @classmethod
    def from_values(cls, values: FloatArray) -> Self:
        """Fit N × D `values`, in which NaN is missing."""
        shares = normalize_rows(values)
        mean = compute_column_means(roots := np.sqrt(shares))
        offsets = np.nan_to_num(roots - mean)
        axes, deviations = compute_principal_axes(offsets, MAX_IMPUTATION_AXES)
        ridge = IMPUTATION_RIDGE * offsets.var(axis=0).mean() + 1e-300
        min_shares = np.where(shares > 0, shares, np.inf).min(axis=0)
        min_shares = np.where(np.isfinite(min_shares), min_shares, min_shares.min())
        basis = np.vstack([mean, axes * deviations[:, None] / np.sqrt(ridge)])
        return cls(basis, ZERO_REPLACEMENT_FRACTION * min_shares)

    def compute_shares(self, values: FloatArray) -> FloatArray:
        """Return D × B shares that sum to 1, for D × B `values`."""
        totals = values.sum(axis=0)
        if not len(incomplete := np.flatnonzero(np.isnan(totals))):
            return values / totals
        shares, size = values / np.nansum(values, axis=0), len(self.basis)
        roots = np.sqrt(shares[:, incomplete].T)
        is_observed = ~np.isnan(roots)
        products = (self.basis[:, None] * self.basis).reshape(size**2, -1)
        gram = (is_observed @ products.T).reshape(-1, size, size) + np.diag(
            [1e-12] + [1] * (size - 1)
        )
        coefficients = np.linalg.solve(gram, (np.nan_to_num(roots) @ self.basis.T)[..., None])
        roots = np.where(is_observed, roots, np.maximum(coefficients[..., 0] @ self.basis, 0))
        shares[:, incomplete] = normalize_rows(np.square(roots)).T
        return shares


@dataclass(frozen=True, eq=False)
class BoxCoxCoordinates(Coordinates):
    """The features are shares to the power `exponent`, or centered log-ratios if that is 0."""

    exponent: float
    is_standardized: bool  # each feature was scaled to unit variance before the PCA
    loadings: FloatArray  # d × D: the linear map from points back to features
    imputer: ShareImputer

    @classmethod
    def from_shares(
        cls,
        shares: FloatArray,
        imputer: ShareImputer,
        exponent: float,
        is_standardized: bool,
        weights: FloatArray | None = None,
        max_axes: int | None = None,
    ) -> Self:
        """Fit the principal axes of D × N complete `shares`; by default, as many as N supports."""
        features = _transform_shares(shares, exponent, imputer.zero_shares).T
        center, variances = compute_mean_and_variance(features, weights)
        deviations = np.sqrt(variances)
        is_scaled = is_standardized & (deviations > 1e-9 * deviations.max())
        scales = np.where(is_scaled, deviations, 1)
        max_axes = max_axes or min(MAX_AXES, max(2, len(features) // MIN_ROWS_PER_AXIS))
        offsets = scale_offsets((features - center) / scales, weights)
        axes, _deviations = compute_principal_axes(offsets, min(max_axes, len(shares) - 1))
        return cls(center, axes / scales, exponent, is_standardized, axes * scales, imputer)

    def compute_features(self, values: FloatArray) -> FloatArray:
        shares = self.imputer.compute_shares(values)
        return _transform_shares(shares, self.exponent, self.imputer.zero_shares)

    def decode(self, points: FloatArray) -> FloatArray:
        features = points @ self.loadings + self.center
        if not self.exponent:
            return softmax(features, axis=-1)
        shares = np.maximum(features, 0) ** (1 / self.exponent)
        shares = np.maximum(shares, self.imputer.zero_shares)
        return shares / shares.sum(axis=-1, keepdims=True)


def create_box_cox_spaces(
    shares: FloatArray,
    imputer: ShareImputer,
    geometries: Iterable[tuple[float, bool]],
    max_axes: int | None,
    weights: FloatArray | None,
) -> list[BoxCoxCoordinates]:
    """Return a space for each exponent and standardization, with equally many axes."""
    spaces = [
        BoxCoxCoordinates.from_shares(shares, imputer, *geometry, weights, max_axes)
        for geometry in geometries
    ]
    n_axes = min(len(space.axes) for space in spaces)  # they differ only if a rank is deficient
    return [replace(s, axes=s.axes[:n_axes], loadings=s.loadings[:n_axes]) for s in spaces]


def compute_principal_axes(offsets: FloatArray, max_axes: int) -> tuple[FloatArray, FloatArray]:
    """Return the leading axes (d × D) of centered N × D `offsets`, and their standard deviations.

    Beyond SUBSPACE_SIZE columns this is the randomized SVD of Halko, Martinsson and Tropp (2011).
    """
    if min(offsets.shape) <= SUBSPACE_SIZE:
        reduced = offsets
    else:
        basis = np.random.default_rng(0).normal(size=(len(offsets), SUBSPACE_SIZE))
        for _ in range(N_POWER_ITERATIONS):
            basis = np.linalg.qr(offsets @ (offsets.T @ basis))[0]
        reduced = basis.T @ offsets
    _scores, singular_values, axes = np.linalg.svd(reduced, full_matrices=False)
    n_axes = min(max_axes, max(1, int((singular_values > 1e-7 * singular_values[0]).sum())))
    axes = axes[:n_axes]
    # The sign of an axis is arbitrary; choose the one that makes its largest loading positive.
    signs = np.sign(axes[np.arange(n_axes), np.abs(axes).argmax(axis=1)])
    return axes * signs[:, None], singular_values[:n_axes] / np.sqrt(len(offsets))


def _transform_shares(shares: FloatArray, exponent: float, zero_shares: FloatArray) -> FloatArray:
    if exponent:
        return shares**exponent
    log_shares = np.log(np.maximum(shares, zero_shares[:, None]))
    return log_shares - log_shares.mean(axis=0)
