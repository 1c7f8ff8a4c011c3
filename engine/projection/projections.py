"""2-D projections of rows with any number of columns, and of a model's components."""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import gammaln

from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import map_row_batches
from engine.core.row_operations import compute_column_means, normalize_rows
from engine.models.coordinates import Coordinates, MeasurementCoordinates
from engine.models.dirichlet import AlphaMixture
from engine.models.mixture import Mixture
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset
from engine.projection.corners import VERTICES
from engine.projection.zero_replacement import BiplotCoordinates

# The Monte Carlo sample size for a component whose projection has no closed form.
MONTE_CARLO_SAMPLE_SIZE = 2000
# A sample large enough to estimate a projection's axes.
MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS = 5000, 1_000_000
_EPSILON = 1e-12


@dataclass(frozen=True, eq=False)
class Simplex:
    """A projection that sums the parts into three corners, or two.

    By the aggregation property, the corner sums of a Dirichlet are again Dirichlet.
    """

    corners: IntArray  # the corner of each part; -1 excludes the part
    mean_shares: FloatArray  # used to impute missing values
    total: float
    factors: FloatArray | None = None  # multiply the parts, as to express Fe2O3 as FeO

    @classmethod
    def from_dataset(cls, dataset: Dataset, corners: IntArray) -> Self:
        shares = normalize_rows(dataset.sample_values(MAX_SAMPLE_ROWS))
        mean_shares = compute_column_means(shares) + _EPSILON
        return cls(corners, mean_shares / mean_shares.sum(), dataset.median_total)

    @property
    def vertices(self) -> FloatArray:
        return VERTICES if len(self.corners) > 2 else np.array([[1.0, 0], [0, 0]])

    @property
    def is_invertible(self) -> bool:
        return len(self.corners) <= 3

    def impute_shares(self, values: FloatArray) -> FloatArray:
        """Return the shares of N × D `values`, imputing NaN in proportion to `mean_shares`."""
        if (is_missing := np.isnan(values)).any():
            scale = np.nansum(values, axis=1) / (~is_missing @ self.mean_shares)
            values = np.where(is_missing, scale[:, None] * self.mean_shares, values)
        return values / values.sum(axis=1, keepdims=True)

    def sum_by_corner(self, values: FloatArray) -> FloatArray:
        memberships = np.equal.outer(self.corners, np.arange(len(self.vertices)))
        return values @ (
            memberships if self.factors is None else memberships * self.factors[:, None]
        )

    def project_rows(self, values: FloatArray) -> FloatArray:
        """Return the N × 2 points of N × D `values`; NaN for a row whose corner sums are all 0."""
        points = np.empty((len(values), 2), order="F")
        return np.concatenate(map_row_batches(self._project_batch, values), out=points)

    def _project_batch(self, values: FloatArray) -> FloatArray:
        sums = self.sum_by_corner(self.impute_shares(values) if np.isnan(values).any() else values)
        totals = sums.sum(axis=1, keepdims=True)
        return sums @ self.vertices / np.where(totals > 0, totals, np.nan)

    def compute_corner_shares(self, points: FloatArray) -> FloatArray:
        """Return the corner shares at N × 2 `points`. Outside the triangle, one is negative."""
        return to_barycentric(points) if len(self.corners) > 2 else points[:, :1] * [1, -1] + [0, 1]

    def unproject_points(self, points: FloatArray) -> FloatArray:
        corner_shares = np.maximum(self.compute_corner_shares(points), _EPSILON)
        values = corner_shares[:, self.corners] * self.total
        return values if self.factors is None else values / self.factors

    def compute_densities(self, model: Model, points: FloatArray) -> FloatArray | None:
        """Return each component's weight times its density (K × N) at N × 2 `points`.

        Non-Dirichlet components get a logistic normal approximation, fitted to a sample.
        Return None if `model` is not a mixture.
        """
        mixture = model.components
        if not isinstance(mixture, Mixture):
            return None
        log_shares = np.log(np.maximum(self.compute_corner_shares(points), _EPSILON))
        if isinstance(mixture, AlphaMixture) and self.factors is None:
            alpha = self.sum_by_corner(mixture.alpha[: mixture.n_components])
            log_normalizer = gammaln(alpha.sum(axis=1)) - gammaln(alpha).sum(axis=1)
            log_density = (alpha - 1) @ log_shares.T + log_normalizer[:, None]
        else:
            samples = sample_components(model, mixture)
            log_samples = [np.log(self.sum_by_corner(rows) + _EPSILON) for rows in samples]
            log_ratios = log_shares[:, 1:] - log_shares[:, :1]
            component_log_densities = [
                _estimate_gaussian_log_density(log_ratios, sample[:, 1:] - sample[:, :1])
                for sample in log_samples
            ]
            log_density = np.array(component_log_densities)
            log_density -= log_shares.sum(axis=1)
        return np.exp(log_density.clip(-200, 200)) * mixture.weights[: mixture.n_components, None]


@dataclass(frozen=True, eq=False)
class Plane:
    """A linear projection onto two columns or onto the first two principal components."""

    space: Coordinates
    columns: tuple[int, int] | None  # None for principal components
    explained_variance_ratio: FloatArray  # for each axis
    total: float = 1.0
    scales: FloatArray | float = 1.0  # of each column, if standardized

    @classmethod
    def from_columns(cls, dataset: Dataset, x_index: int, y_index: int) -> Self:
        space = MeasurementCoordinates.from_values(dataset.values, standardize=False)
        projected_space = replace(space, axes=space.axes[[x_index, y_index]])
        return cls(projected_space, (x_index, y_index), np.zeros(2))

    @classmethod
    def from_pca(cls, dataset: Dataset, standardize: bool) -> Self:
        """Create the PCA projection of measurements."""
        values = sample_projection_values(dataset)
        space = MeasurementCoordinates.from_values(values, standardize)
        points = space.compute_points(values)
        _left_vectors, singular_values, directions = np.linalg.svd(points, full_matrices=False)
        directions = directions[:2]
        directions *= np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])[:, None]
        explained_variance_ratio = singular_values[:2] ** 2 / (singular_values**2).sum()
        projected_space = replace(space, axes=directions @ space.axes)
        return cls(projected_space, None, explained_variance_ratio, scales=1 / np.diag(space.axes))

    @classmethod
    def from_log_ratios(cls, dataset: Dataset) -> Self:
        """Create the form biplot of centered log-ratios (Aitchison and Greenacre 2002)."""
        values = sample_projection_values(dataset)
        space = BiplotCoordinates.from_values(values)
        features = space.compute_features(values.T)
        variance_ratio = (space.axes @ features).var(axis=1) / features.var(axis=1).sum()
        return cls(space, None, variance_ratio)

    @property
    def loadings(self) -> FloatArray:
        """D × 2: the displacement of a projected row per unit increase of each column."""
        return self.space.axes.T * np.reshape(self.scales, (-1, 1))

    @property
    def is_measurements(self) -> bool:
        return isinstance(self.space, MeasurementCoordinates)

    @property
    def is_invertible(self) -> bool:
        """Whether the inverse projection of a point is representative of the rows drawn there."""
        return len(self.space.center) == 2 or (self.columns is None and self.is_measurements)

    @property
    def _origin(self) -> FloatArray:
        return self.space.center[list(self.columns)] if self.columns else np.zeros(2)

    def project_rows(self, values: FloatArray) -> FloatArray:
        return self.space.compute_points(values) + self._origin

    def unproject_points(self, points: FloatArray) -> FloatArray:
        return self.space.decode(points - self._origin) * self.total

    def estimate_moments(self, model: Model) -> list[tuple[FloatArray, FloatArray]]:
        """Return each component's projected mean (2) and covariance (2 × 2), from a sample.

        The list is empty if `model` is not a mixture.
        """
        if not isinstance(model.components, Mixture):
            return []
        if model not in self._moments_by_model:
            samples = sample_components(model, model.components)
            projections = [self.project_rows(rows * self.total) for rows in samples]
            self._moments_by_model[model] = [(p.mean(axis=0), np.cov(p.T)) for p in projections]
        return self._moments_by_model[model]

    @cached_property
    def _moments_by_model(self) -> WeakKeyDictionary[Model, list[tuple[FloatArray, FloatArray]]]:
        """They take a second for a thousand parts, and each zoom asks for them."""
        return WeakKeyDictionary()


Projection = Simplex | Plane


def sample_projection_rows(dataset: Dataset) -> IntArray:
    return dataset.sample_rows(min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // len(dataset.parts)), 0)


def sample_projection_values(dataset: Dataset) -> FloatArray:
    return dataset.take_values(sample_projection_rows(dataset))


def to_barycentric(points: FloatArray) -> FloatArray:
    """Return the barycentric coordinates (… × 3) of `points` (… × 2) relative to VERTICES."""
    top_share = points[..., 1] / VERTICES[0, 1]
    right_share = points[..., 0] - top_share / 2
    return np.stack([top_share, 1 - top_share - right_share, right_share], axis=-1)


def sample_components(
    model: Model, mixture: Mixture, sample_size: int = MONTE_CARLO_SAMPLE_SIZE
) -> list[FloatArray]:
    # The seed is fixed, so that outlines change between frames only when the model does.
    samples = [
        mixture.sample_component(np.random.default_rng(0), k, sample_size)
        for k in range(mixture.n_components)
    ]
    return [model.space.decode(rows) for rows in samples]


def _estimate_gaussian_log_density(points: FloatArray, sample: FloatArray) -> FloatArray:
    n_features = sample.shape[1]
    covariance = np.cov(sample.T).reshape(n_features, n_features) + _EPSILON * np.eye(n_features)
    offsets = points - sample.mean(axis=0)
    squared_distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
    return -(squared_distances + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
