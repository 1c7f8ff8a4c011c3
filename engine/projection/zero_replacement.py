"""Log shares for plotting, in which a zero lies just below its part's other values.

A model's expected log share for a zero can be tens of units lower. In a projection, the rows with
that zero then form an island, and take over an axis.
"""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from engine.core.arrays import FloatArray
from engine.core.row_operations import normalize_rows
from engine.models.box_cox import ZERO_REPLACEMENT_FRACTION, ShareImputer, compute_principal_axes
from engine.models.coordinates import Coordinates

# Tukey's fence: a log share this many interquartile ranges below the lower quartile is an outlier.
FENCE_WIDTH = 1.5


def compute_zero_shares(values: FloatArray) -> FloatArray:
    """Return the share that replaces a zero in each part of N × D `values`.

    It is ZERO_REPLACEMENT_FRACTION of the part's lowest positive share that is not an outlier.
    """
    lowest_shares = np.full(values.shape[1], np.nan)
    for index, shares in enumerate(normalize_rows(values).T):
        if len(log_shares := np.log(shares[shares > 0])):
            lower_quartile, upper_quartile = np.quantile(log_shares, [0.25, 0.75])
            fence = lower_quartile - FENCE_WIDTH * (upper_quartile - lower_quartile)
            lowest_shares[index] = np.exp(log_shares[log_shares >= fence].min())
    return ZERO_REPLACEMENT_FRACTION * np.nan_to_num(lowest_shares, nan=np.nanmin(lowest_shares))


@dataclass(frozen=True, eq=False)
class BiplotCoordinates(Coordinates):
    """The first two principal components of the centered log-ratios."""

    imputer: ShareImputer
    zero_shares: FloatArray  # D

    @classmethod
    def from_values(cls, values: FloatArray) -> Self:
        origin, imputer = np.zeros(values.shape[1]), ShareImputer.from_values(values)
        space = cls(origin, origin[None], imputer, compute_zero_shares(values))
        features = space.compute_features(values.T).T
        center = features.mean(axis=0)
        axes, _deviations = compute_principal_axes(features - center, 2)
        # Collinear rows have only one axis, so the second is zero.
        return replace(space, center=center, axes=np.vstack([axes, origin])[:2])

    def compute_features(self, values: FloatArray) -> FloatArray:
        shares = self.imputer.compute_shares(values)
        floors = np.where(values > 0, np.finfo(float).tiny, self.zero_shares[:, None])
        log_shares = np.log(np.maximum(shares, floors))
        return log_shares - log_shares.mean(axis=0)

    def decode(self, points: FloatArray) -> FloatArray:
        return softmax(points @ self.axes + self.center, axis=-1)
