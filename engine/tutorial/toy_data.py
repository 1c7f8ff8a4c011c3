"""Toy datasets in the plane or on the simplex, for the tutorial to fit and plot."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.models.coordinates import MeasurementCoordinates
from engine.models.dirichlet import DirichletMixture
from engine.models.gaussian import GaussianMixture
from engine.models.mixture import Mixture
from engine.models.model import Components, FeatureSpace, Model
from engine.preprocessing.share_space import ShareSpace
from engine.projection.projections import Plane, Projection, Simplex

# An initial Dirichlet component has this sum of α and this floor on its mean shares, so that its
# density is broad and has no singularity at a corner.
INITIAL_CONCENTRATION, MIN_INITIAL_SHARE = 12.0, 0.09
# An initial Gaussian component is slightly wider than the true components.
INITIAL_STANDARD_DEVIATION = 1.2


@dataclass(frozen=True, eq=False)
class ToyDomain:
    """The sample space of a toy dataset. Its feature `space` is the identity transform."""

    method: str
    parts: tuple[str, ...]
    space: FeatureSpace
    projection: Projection

    def create_model(self, components: Components) -> Model:
        groups = tuple(range(1, len(components.compute_centers()) + 1))
        return Model(self.method, self.parts, self.space, components, groups)


_PLANE_SPACE = MeasurementCoordinates(np.zeros(2), np.eye(2))
_SIMPLEX_SPACE = ShareSpace(np.zeros(3), np.empty(0, np.intp), np.empty(0))
PLANE_DOMAIN = ToyDomain(
    "gaussian", ("x", "y"), _PLANE_SPACE, Plane(_PLANE_SPACE, (0, 1), np.zeros(2))
)
SIMPLEX_DOMAIN = ToyDomain(
    "dirichlet", ("A", "B", "C"), _SIMPLEX_SPACE, Simplex(np.arange(3), np.ones(3) / 3, 1)
)


def create_spherical_mixture(
    weights: FloatArray, means: FloatArray, standard_deviations: FloatArray
) -> GaussianMixture:
    covariances = np.square(standard_deviations)[:, None, None] * np.eye(2)
    weights = weights / weights.sum()
    return GaussianMixture(weights, False, means, covariances, "spherical", np.ones(2))


def create_dirichlet_mixture(weights: FloatArray, alpha: FloatArray) -> DirichletMixture:
    template = DirichletMixture.create_template(_SIMPLEX_SPACE, alpha)
    return replace(template, weights=weights / weights.sum(), alpha=alpha)


@dataclass(frozen=True, eq=False)
class ToyDataset:
    domain: ToyDomain
    values: FloatArray  # N × D
    true_labels: IntArray  # the 0-based component that generated each row

    @classmethod
    def from_mixture(
        cls, domain: ToyDomain, true_mixture: Mixture, n_samples: int, seed: int
    ) -> Self:
        rng = np.random.default_rng(seed)
        true_labels = rng.choice(true_mixture.n_components, n_samples, p=true_mixture.weights)
        values = np.empty((n_samples, len(domain.parts)))
        for component in range(true_mixture.n_components):
            is_member = true_labels == component
            values[is_member] = true_mixture.sample_component(rng, component, int(is_member.sum()))
        return cls(domain, values, true_labels)

    @cached_property
    def block(self) -> Any:
        """All rows, encoded as one block in the domain's feature space."""
        return self.domain.space.encode(self.values, len(self.values))[0]

    @cached_property
    def points(self) -> FloatArray:
        """The projected rows, N × 2."""
        return self.domain.projection.project_rows(self.values)

    def create_initial_mixture(self, points: FloatArray) -> Mixture:
        """Return a mixture of broad, equally weighted components centered on K × 2 `points`."""
        ones, centers = np.ones(len(points)), self.domain.projection.unproject_points(points)
        if self.domain is PLANE_DOMAIN:
            mixture = create_spherical_mixture(ones, centers, INITIAL_STANDARD_DEVIATION * ones)
            return replace(mixture, covariance_type="full", data_variances=self.values.var(axis=0))
        shares = np.maximum(centers, MIN_INITIAL_SHARE)
        alpha = INITIAL_CONCENTRATION * shares / shares.sum(axis=1, keepdims=True)
        return create_dirichlet_mixture(ones, alpha)


def make_gaussian_dataset() -> ToyDataset:
    """Return a sample of three spherical Gaussians with unequal weights and some overlap."""
    means = np.array([[-2.6, 0.9], [0.6, -1.4], [2.6, 1.7]])
    weights, standard_deviations = np.array([4.0, 3, 3]), np.array([1.05, 0.8, 0.85])
    true_mixture = create_spherical_mixture(weights, means, standard_deviations)
    return ToyDataset.from_mixture(PLANE_DOMAIN, true_mixture, 150, seed=4)


def make_uneven_dataset() -> ToyDataset:
    """Return one wide and two narrow Gaussians. Two centers in the wide one are a local minimum."""
    means = np.array([[-2.8, 0.0], [2.6, 1.7], [2.9, -1.5]])
    weights, standard_deviations = np.array([4.0, 3, 3]), np.array([1.1, 0.7, 0.7])
    true_mixture = create_spherical_mixture(weights, means, standard_deviations)
    return ToyDataset.from_mixture(PLANE_DOMAIN, true_mixture, 120, seed=4)


def make_dirichlet_dataset() -> ToyDataset:
    alpha = np.array([[13.0, 4, 4], [3, 12, 5], [3, 4, 12]])
    true_mixture = create_dirichlet_mixture(np.ones(3), alpha)
    return ToyDataset.from_mixture(SIMPLEX_DOMAIN, true_mixture, 150, seed=1)
