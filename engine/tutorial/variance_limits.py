"""Two limits of a Gaussian mixture as the variance tends to 0: k-means, and a singularity."""

from dataclasses import replace

import numpy as np

from engine.clustering.centroids import Centroids
from engine.clustering.events import Step
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.clustering.seeding import split_components
from engine.core.arrays import FloatArray
from engine.core.translation import N_
from engine.models.em import StoppingRule, evaluate_mixture, fit_mixture
from engine.models.gaussian import PRIOR_SAMPLE_SIZE, GaussianMixture
from engine.tutorial.em_step_state import CONVERGENCE_TOLERANCE
from engine.tutorial.kmeans_steps import run_kmeans
from engine.tutorial.toy_data import (
    PLANE_DOMAIN,
    ToyDataset,
    create_spherical_mixture,
    make_gaussian_dataset,
)

# The iteration limit keeps a slider responsive; the means converge to within a pixel.
PLAIN_EM_STOPPING_RULE = StoppingRule(1e-7, 100, use_plain_em=True)
# Below this variance, a component is narrower than the rounding error of its parameters.
COLLAPSE_VARIANCE = 1e-32
OUTLIER_ROW = np.array([6.0, -3.0])
RESEED_PHASE = N_("Restarted a group")


def fit_fixed_variance(
    toy_dataset: ToyDataset, means: FloatArray, variance: float
) -> GaussianMixture:
    """Fit equally weighted spherical Gaussians of fixed `variance` by EM from K × 2 `means`."""
    ones = np.ones(len(means))
    initial_mixture = create_spherical_mixture(ones, means, np.sqrt(variance) * ones)
    initial_mixture = replace(initial_mixture, covariance_type="fixed", has_equal_weights=True)
    return fit_mixture(initial_mixture, [toy_dataset.block], PLAIN_EM_STOPPING_RULE)


def fit_kmeans(toy_dataset: ToyDataset, means: FloatArray) -> Centroids:
    """Run Lloyd's algorithm from K × 2 initial `means`."""
    return Centroids(run_kmeans(toy_dataset, means)[-1].centers)


def make_outlier_dataset() -> ToyDataset:
    """Return the Gaussian toy dataset with an outlier as its last row.

    The outlier is shifted to the origin, where rounding error cannot mask a tiny variance.
    """
    toy_dataset = make_gaussian_dataset()
    values = np.vstack([toy_dataset.values, OUTLIER_ROW]) - OUTLIER_ROW
    return ToyDataset(PLANE_DOMAIN, values, np.append(toy_dataset.true_labels, 0))


def run_collapse_demo(toy_dataset: ToyDataset, has_safeguards: bool) -> list[Step]:
    """Run EM from a start with one component near the outlier, until it converges or collapses."""
    means = np.array([[-2.5, 1.0], [1.5, 0.5], [4.6, -2.0]]) - OUTLIER_ROW
    mixture = replace(
        create_spherical_mixture(np.array([4.0, 5, 1]), means, np.array([1.6, 1.8, 1.4])),
        data_variances=toy_dataset.values.var(axis=0),
        prior_sample_size=PRIOR_SAMPLE_SIZE if has_safeguards else 0.0,
    )
    values, block, n_components = toy_dataset.values, toy_dataset.block, mixture.n_components
    steps, phase = list[Step](), ""
    for _ in range(PLAIN_EM_STOPPING_RULE.max_iter):
        evaluation = evaluate_mixture(mixture, [block])
        model, objective = PLANE_DOMAIN.create_model(mixture), float(evaluation.log_likelihood)
        change = abs(objective - steps[-1].objective) if steps else np.inf
        steps.append(Step(model, n_components, "log_likelihood", objective, len(values), phase))
        if is_collapsed(mixture) or change < CONVERGENCE_TOLERANCE:
            break
        statistics, phase = evaluation.statistics, ""
        responsibilities = mixture.compute_responsibilities(block)[0]
        row_counts = np.bincount(responsibilities.argmax(axis=0), minlength=n_components)
        is_supported = row_counts >= MIN_COMPONENT_ROWS
        if has_safeguards and not is_supported.all():
            responsibilities = responsibilities[is_supported]
            responsibilities /= responsibilities.sum(axis=0)
            rng = np.random.default_rng(0)
            responsibilities = split_components(responsibilities, values, n_components, 1, rng)[0]
            statistics = mixture.run_e_step(block)[1](responsibilities)
            phase = RESEED_PHASE
        mixture = mixture.run_m_step(statistics)
    return steps


def compute_min_standard_deviation(mixture: GaussianMixture) -> float:
    """Return the smallest standard deviation of the spherical components."""
    return float(np.sqrt(mixture.covariances[:, 0, 0].min()))


def is_collapsed(mixture: GaussianMixture) -> bool:
    return compute_min_standard_deviation(mixture) ** 2 < COLLAPSE_VARIANCE
