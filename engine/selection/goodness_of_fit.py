"""A goodness-of-fit test: a two-sample test of observed rows against simulated ones."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.mixture_setup import compute_sqrt_shares
from engine.clustering.neighbor_graph import find_neighbors
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.row_operations import compute_row_totals, normalize_rows
from engine.models.dirichlet import DirichletMixture
from engine.models.mixture import Mixture
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.share_space import ShareSpace, estimate_rounding_steps
from engine.selection.result import Result

# Enough rows to detect any lack of fit that is visible in a plot.
TEST_SAMPLE_SIZE = 1000
N_NEIGHBORS = 5
# Averaging over several simulations reduces the variance of the statistic.
N_SIMULATIONS = 3
# Once the statistics are this far from their thresholds, another simulation would change nothing.
DECISIVE_STANDARD_ERRORS = 3
# Rejection needs both this many standard errors and this effect size, since no model is exact.
CRITICAL_VALUE, MIN_EFFECT_SIZE = 2.5, 0.03
# The observed rows' own excess stayed below 0.05 in synthetic Dirichlet mixtures, even with the
# wrong number of components.
GROSS_MISFIT_EXCESS = 0.12

MODEL_FITS = create_diagnostic("model-fits")
MODEL_REJECTED = create_diagnostic("model-misfits")


@dataclass(frozen=True, eq=False)
class GoodnessOfFit:
    simulated_values: FloatArray  # rows × the model's parts, in the table's own unit
    has_passed: bool
    is_gross_misfit: bool = False  # the observed rows alone fail

    @property
    def verdict(self) -> Diagnostic:
        return MODEL_FITS if self.has_passed else MODEL_REJECTED


def check_result(
    result: Result, progress: ProgressCallback = ignore_progress
) -> GoodnessOfFit | None:
    """Test `result`. Return None if its model is not generative, or is a classifier."""
    if result.is_supervised or not isinstance(result.model.components, Mixture):
        return None
    return check_model(result.model, result.dataset, result.settings.seed, progress)


def check_model(
    model: Model,
    dataset: Dataset,
    seed: int,
    progress: ProgressCallback = ignore_progress,
    sample_size: int = TEST_SAMPLE_SIZE,
    n_simulations: int = N_SIMULATIONS,
    gross_excess: float = GROSS_MISFIT_EXCESS,
) -> GoodnessOfFit:
    """Run the nearest-neighbor two-sample test of Schilling (1986).

    Under the null hypothesis, half of each row's neighbors are from the same sample. With many
    parts, simulated rows that are too dispersed have observed neighbors too, which cancels the
    excess. So the observed rows are also tested alone.
    """
    rng = np.random.default_rng(seed)
    observed_values = dataset.take_values(dataset.sample_population_rows(sample_size, seed))
    if isinstance(model.space, ShareSpace):  # a third may be printed as 33% or 34%
        observed_values = _round_to_steps(observed_values, model.space.rounding_steps)
    standard_error = 1 / np.sqrt(4 * len(observed_values) * N_NEIGHBORS)
    critical_excess = max(CRITICAL_VALUE * standard_error, MIN_EFFECT_SIZE)
    thresholds = np.array([critical_excess, max(critical_excess, gross_excess)])
    excesses = []  # of all rows, and of the observed rows
    for simulation_index in range(n_simulations):
        progress(simulation_index / n_simulations)
        simulated_values = _simulate_rows(observed_values, model, dataset, rng)
        missing_mask = np.isnan(rng.permutation(observed_values))
        masked_values = np.where(missing_mask, np.nan, simulated_values)
        # The offset handles a simulated row that has only zeros and missing values.
        pooled_values = np.vstack([observed_values, masked_values]) + 1e-300
        points = compute_model_free_points(pooled_values, dataset)
        rates = _compute_same_sample_rates(points, rng)
        excesses.append([rates.mean() - 0.5, rates[0] - 0.5])
        margins = np.mean(excesses, axis=0) - thresholds
        if np.abs(margins).min() > DECISIVE_STANDARD_ERRORS * standard_error:
            break
    return GoodnessOfFit(simulated_values, bool(margins.max() < 0), bool(margins[1] > 0))


def _simulate_rows(
    observed_values: FloatArray, model: Model, dataset: Dataset, rng: np.random.Generator
) -> FloatArray:
    """Simulate as many rows as `observed_values`, with matching totals, zeros and rounding."""
    mixture = model.components
    assert isinstance(mixture, Mixture)
    sizes = rng.multinomial(len(observed_values), mixture.weights)
    points = np.vstack([mixture.sample_component(rng, k, size) for k, size in enumerate(sizes)])
    values = model.space.decode(rng.permutation(points))
    if dataset.is_measurements:
        magnitudes = np.abs(observed_values)
        steps = estimate_rounding_steps(magnitudes, float(np.nanmax(magnitudes)) or 1.0)
        return _round_to_steps(values, steps)
    totals = rng.choice(compute_row_totals(observed_values), len(observed_values))
    if METHODS[model.method].uses_counts:
        return rng.multinomial(totals.astype(int), values) * 1.0
    shares = dataset.share_space
    is_largest = values == values.max(axis=1, keepdims=True)
    if isinstance(mixture, DirichletMixture):
        draws = rng.random((len(observed_values), len(shares.detection_limits)))
        is_present = np.ones(values.shape, bool)
        is_present[:, shares.zero_parts] = draws > mixture.absence_probabilities
        has_present_part = (values * is_present).any(axis=1, keepdims=True)
        values = values * np.where(has_present_part, is_present, is_largest)
        values /= values.sum(axis=1, keepdims=True)
    values[:, shares.zero_parts] *= values[:, shares.zero_parts] >= shares.detection_limits
    steps = shares.rounding_steps
    if steps[0] and not np.ptp(steps) and np.ptp(totals) < steps[0] / 2:
        # Rounding each part alone would give other totals, and so rows that are never observed.
        values = normalize_rows(np.where(values.any(axis=1, keepdims=True), values, is_largest))
        return _apportion_units(values, round(totals[0] / steps[0])) * steps
    values = _round_to_steps(values * totals[:, None], steps)
    return np.where(values.any(axis=1, keepdims=True), values, is_largest * totals[:, None])


def _apportion_units(shares: FloatArray, unit_count: int) -> FloatArray:
    """Divide `unit_count` among each row's `shares`, by the largest remainder method."""
    remainders, counts = np.modf(shares * unit_count)
    ranks = np.argsort(np.argsort(-remainders))
    return counts + (ranks < unit_count - counts.sum(axis=1, keepdims=True))


def _round_to_steps(values: FloatArray, steps: FloatArray) -> FloatArray:
    return np.where(steps > 0, np.rint(values / np.where(steps > 0, steps, 1)) * steps, values)


def compute_model_free_points(values: FloatArray, dataset: Dataset) -> FloatArray:
    """Return model-independent points: square roots of shares, or standardized measurements."""
    if not dataset.is_measurements:
        return compute_sqrt_shares(values)
    centered_values = np.ma.masked_invalid(values).anom(axis=0).filled(0)
    return centered_values / np.maximum(centered_values.std(axis=0), 1e-300)


def _compute_same_sample_rates(points: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Return, for each half of `points`, the fraction of its nearest neighbors that are in it."""
    order = rng.permutation(len(points))  # so that ties favor neither half
    points, is_observed = points[order] - points.mean(axis=0), order < len(points) / 2
    neighbor_indices = find_neighbors(points.astype(np.float32), min(N_NEIGHBORS, len(points) - 1))
    is_same_sample = is_observed[neighbor_indices] == is_observed[:, None]
    return np.array([is_same_sample[is_observed].mean(), is_same_sample[~is_observed].mean()])
