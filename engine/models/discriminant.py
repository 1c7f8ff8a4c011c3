"""A classifier in which each class is a few Gaussians with one covariance, shrunk to a sphere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.tied_gaussian import TiedGaussianMixture

# A class is split only where both halves keep this many rows, so no center is nearly one row.
MIN_SUBCLASS_ROWS = 4
# Subclasses are sought on this many leading axes.
SPLIT_AXES = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantMixture(TiedGaussianMixture):
    shrinkage: float  # the weight of the sphere in `covariance`
    component_classes: tuple[int, ...]  # the class number of each component; 0 for the noise
    # K × (1 + K), from cross-validation: each class's rows that were given none, or each class.
    confusion: IntArray

    def get_class_groups(self, component_groups: Sequence[int]) -> IntArray:
        """Return the group of each class number, which differ once groups are sorted or merged."""
        groups = np.zeros(len(self.confusion) + 1, np.intp)
        groups[list(self.component_classes)] = component_groups
        return groups


def shrink_covariance(mixture: TiedGaussianMixture, shrinkage: FloatArray) -> TiedGaussianMixture:
    """Return `mixture` with its covariance moved toward a sphere of equal trace (Friedman 1989).

    `shrinkage` is broadcast against the leading axes of a stack.
    """
    covariance = mixture.covariance
    sphere = covariance.diagonal(axis1=-2, axis2=-1).mean(axis=-1)[..., None, None]
    sphere = sphere * np.eye(covariance.shape[-1])
    return replace(
        mixture, covariance=covariance + shrinkage[..., None, None] * (sphere - covariance)
    )


def split_classes(points: FloatArray, labels: IntArray, depth: int) -> list[IntArray]:
    """Return the rows' subclass indices after 0 to `depth` bisections of every class.

    `points` is d × N, and `labels` uses every index from 0. Each cut passes through a subclass's
    mean, across its principal axis.
    """
    points, levels = points[:SPLIT_AXES], [labels]
    products = (points[:, None] * points).reshape(-1, len(labels))
    for _ in range(depth):
        memberships = np.equal.outer(np.arange(labels.max() + 1), labels) * 1.0
        sizes = memberships.sum(axis=1)
        means = memberships @ points.T / sizes[:, None]
        moments = (memberships @ products.T / sizes[:, None]).reshape(-1, len(points), len(points))
        axes = np.linalg.eigh(moments - means[:, :, None] * means[:, None])[1][..., -1]
        is_upper = np.vecdot(points.T - means[labels], axes[labels]) > 0
        upper_sizes = memberships @ is_upper
        is_split = np.minimum(upper_sizes, sizes - upper_sizes) >= MIN_SUBCLASS_ROWS
        first_indices = np.cumsum(1 + is_split) - 1 - is_split
        levels.append(labels := first_indices[labels] + (is_upper & is_split[labels]))
    return levels
