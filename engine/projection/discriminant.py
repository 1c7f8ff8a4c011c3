"""The plane in which the groups are furthest apart, with the parts that explain its axes.

It starts from Fisher's discriminant axes, which favor one distant group over two that overlap. It
then maximizes a pairwise score that saturates, as in Loog, Duin and Haeb-Umbach (2001).
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from engine.core.arrays import FloatArray
from engine.models.box_cox import ShareImputer, compute_principal_axes
from engine.models.coordinates import Coordinates, MeasurementCoordinates
from engine.projection.projections import Plane
from engine.projection.zero_replacement import BiplotCoordinates

# With as many dimensions as rows, any groups can be drawn apart. The search is therefore limited
# to the leading principal components: at most this many, and one for so many rows.
MAX_DIMENSIONS, MIN_ROWS_PER_DIMENSION = 30, 8
# This fraction of the mean variance is added to the within-group covariance.
COVARIANCE_REGULARIZATION = 0.03
N_STARTS, N_ITERATIONS = 12, 60
# The score of a pair of groups is 1 - exp(-distance / DISTANCE_SCALE), in standard deviations.
DISTANCE_SCALE = 1.5
# A part names an axis' end if its correlation is at least this, and this fraction of the highest.
MIN_CORRELATION, MIN_RELATIVE_CORRELATION = 0.25, 0.7
_EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class RootShareCoordinates(Coordinates):
    """The features are the square roots of the shares, for which a zero needs no replacement."""

    imputer: ShareImputer

    def compute_features(self, values: FloatArray) -> FloatArray:
        return np.sqrt(self.imputer.compute_shares(values))


@dataclass(frozen=True, eq=False)
class DiscriminantPlane(Plane):
    """A plane whose unit is about one within-group standard deviation."""

    correlations: FloatArray = field(kw_only=True)  # D × 2: of each part with each axis

    @classmethod
    def from_groups(
        cls, values: FloatArray, probabilities: FloatArray, is_measurements: bool
    ) -> Self:
        """Create the plane for N × D `values` and their N × G group `probabilities`."""
        spaces: list[Coordinates]
        if is_measurements:
            spaces = [MeasurementCoordinates.from_values(values, standardize=True)]
        else:
            log_space = BiplotCoordinates.from_values(values)
            root_space = RootShareCoordinates(log_space.center, log_space.axes, log_space.imputer)
            # Logarithms show trace parts, and roots suit a table with many zeros.
            spaces = [root_space, log_space]
        probabilities = probabilities[:, probabilities.sum(axis=0) > 1e-6]
        candidates = [_fit_space(space, values, probabilities) for space in spaces]
        space = max(candidates, key=lambda candidate: candidate[0])[1]
        features, points = spaces[0].compute_features(values.T).T, space.compute_points(values)
        rotation = _find_rotation(features, points, can_rotate=probabilities.shape[1] > 2)
        correlations = _compute_correlations(features, points @ rotation)
        space = replace(space, axes=rotation.T @ space.axes)
        return cls(space, None, np.zeros(2), correlations=correlations)

    @property
    def is_invertible(self) -> bool:
        return False

    def list_end_parts(self, axis_index: int, sign: int) -> list[int]:
        """Return the parts that grow toward the `sign` (±1) end of an axis, strongest first."""
        correlations = sign * self.correlations[:, axis_index]
        threshold = max(MIN_CORRELATION, MIN_RELATIVE_CORRELATION * float(correlations.max()))
        order = np.argsort(-correlations, kind="stable")
        return [int(index) for index in order[correlations[order] >= threshold]]


def _fit_space(
    space: Coordinates, values: FloatArray, probabilities: FloatArray
) -> tuple[float, Coordinates]:
    """Return the best score for the features of `space`, and `space` with the axes that have it."""
    features = space.compute_features(values.T).T
    center = features.mean(axis=0)
    scales = space.axes.diagonal() if isinstance(space, MeasurementCoordinates) else 1.0
    offsets = (features - center) * scales
    dimension_count = int(np.clip(len(values) // MIN_ROWS_PER_DIMENSION, 2, MAX_DIMENSIONS))
    axes, deviations = compute_principal_axes(offsets, dimension_count)
    scores, sizes = offsets @ axes.T, probabilities.sum(axis=0)
    means = probabilities.T @ scores / sizes[:, None]
    total = scores.T @ scores / len(values)
    between = (means.T * sizes) @ means / len(values)
    ridge = COVARIANCE_REGULARIZATION * np.mean(deviations**2) + _EPSILON
    whitening = np.linalg.cholesky(np.linalg.inv(total - between + ridge * np.eye(len(axes))))
    # With fewer than three groups, the total variance decides the remaining directions.
    basis = np.linalg.eigh(whitening.T @ (between + 1e-6 * total) @ whitening)[1][:, ::-1]
    basis = whitening @ basis[:, : max(len(sizes) - 1, 2)]
    score, plane = _maximize_separation(means @ basis, sizes / len(values))
    # Collinear rows have only one axis, so the second is zero.
    plane_axes = np.vstack([(basis @ plane).T @ axes * scales, np.zeros_like(center)])[:2]
    return score, replace(space, center=center, axes=plane_axes)


def _maximize_separation(means: FloatArray, weights: FloatArray) -> tuple[float, FloatArray]:
    """Return the best score and its orthonormal d × 2 plane, for G × d whitened `means`.

    This is gradient ascent from the first two axes and from random planes, all stacked.
    """
    dimension_count = means.shape[1]
    planes = np.eye(dimension_count)[None, :, :2]
    if dimension_count > 2:
        random_planes = np.random.default_rng(0).normal(size=(N_STARTS, dimension_count, 2))
        planes = np.concatenate([planes, np.linalg.qr(random_planes)[0]])
    pair_weights = np.sqrt(np.outer(weights, weights))

    def measure_pairs(planes: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = means @ planes
        differences = points[:, :, None] - points[:, None]
        return differences, np.linalg.norm(differences, axis=-1)

    for step_size in np.geomspace(0.5, 0.01, N_ITERATIONS) if dimension_count > 2 else ():
        differences, distances = measure_pairs(planes)
        slopes = pair_weights * np.exp(-distances / DISTANCE_SCALE) / (distances + 1e-6)
        gradients = means.T @ (slopes[..., None] * differences).sum(axis=2)
        gradients -= planes @ (planes.mT @ gradients)
        norms = np.linalg.norm(gradients, axis=(1, 2), keepdims=True) + _EPSILON
        planes = np.linalg.qr(planes + step_size * gradients / norms)[0]
    scores = (pair_weights * -np.expm1(-measure_pairs(planes)[1] / DISTANCE_SCALE)).sum(axis=(1, 2))
    return float(scores.max()), planes[scores.argmax()]


def _find_rotation(features: FloatArray, points: FloatArray, can_rotate: bool) -> FloatArray:
    """Return the 2 × 2 orthogonal map that best aligns the axes with single parts (quartimax).

    The wider axis is horizontal, and each axis grows with its most correlated part.
    """
    rotation = np.eye(2)
    if can_rotate:
        angles = np.radians(np.arange(0, 90, 3))
        cosines, sines = np.cos(angles), np.sin(angles)
        rotations = np.array([[cosines, -sines], [sines, cosines]]).transpose(2, 0, 1)
        correlations = _compute_correlations(features, points @ rotations)
        rotation = rotations[(correlations**4).sum(axis=(1, 2)).argmax()]
        rotation = rotation[:, np.argsort(-(points @ rotation).var(axis=0))]
    correlations = _compute_correlations(features, points @ rotation)
    return rotation * np.where(correlations[np.abs(correlations).argmax(axis=0), [0, 1]] < 0, -1, 1)


def _compute_correlations(features: FloatArray, points: FloatArray) -> FloatArray:
    """Return the … × D × 2 correlations of N × D `features` with centered … × N × 2 `points`."""
    offsets = features - features.mean(axis=0)
    offsets /= np.linalg.norm(offsets, axis=0) + _EPSILON
    return offsets.T @ (points / (np.linalg.norm(points, axis=-2, keepdims=True) + _EPSILON))
