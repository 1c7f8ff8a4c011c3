"""The iterates that playback shows: plain EM from rough starting guesses to a Result's model.

The search starts so near the optimum that its own path shows almost no change. The replay runs
several rough starts of the same family and keeps one that reaches the result's components.
"""

__lazy_modules__ = ["scipy.optimize"]

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.clustering.centroids import Centroids
from engine.clustering.events import Step
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import Block, attach_weights, count_block_rows, sum_block_weights
from engine.core.progress import INDETERMINATE_PROGRESS, ProgressCallback
from engine.models.em import StoppingRule, evaluate_mixture, sum_statistics
from engine.models.mixture import Mixture
from engine.models.model import Model
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.selection.goodness_of_fit import compute_model_free_points
from engine.selection.result import Result

# The replay's sample is limited in both rows and cells, to be ready within the first keyframe.
MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS, MIN_SAMPLE_ROWS = 5000, 150_000, 1000
# Starts are compared after SHORT_RUN. The selected one continues until no change would be visible.
SHORT_RUN, LONG_RUN = StoppingRule(1e-3, 25), StoppingRule(1e-5, 120)
# Each level is a stack of starts, tried only if none of the previous level reaches the result:
# `free_fraction` and `random_fraction` of `_draw_start_rows`. On 25 tables, a mean of 39% of the
# responsibility was then misplaced at the start, and 2% before the last step.
START_LEVELS = ((0.45, 0.3), (0.2, 0.35), (0.0, 0.4), (0.0, 0.1))
N_STARTS = 8
# A component starts from a third of an average one's rows, or from this many if that is more.
MIN_START_ROWS = 30
# A start has reached the result if no component's Dice distance from it exceeds this.
MAX_FINAL_DISTANCE = 0.12
# A start that is farther than this from the result is no better to watch.
MAX_SCORED_DISTANCE = 0.4
# A path ends once its mean Dice distance from the result is within this of its minimum.
MIN_VISIBLE_DISTANCE = 5e-4
# Repeated M-steps on the starting rows, since the count mixture's M-step is inexact.
N_INITIAL_M_STEPS = 3


@dataclass(frozen=True, eq=False)
class Replay:
    """The last of `steps` has the result's own model and `final_objective`."""

    steps: tuple[Step, ...]
    sample_rows: IntArray  # the dataset rows on which the steps are compared
    # Components × B dataset rows from which the first step was estimated, if they are known.
    start_rows: IntArray | None = None


@dataclass(frozen=True, eq=False)
class _Start:
    """A rough guess, with its components in the order of the result's that they lead to."""

    mixture: Mixture
    rows: IntArray  # components × B: those from which it was estimated
    score: float  # high if its components are unlike each other and unlike the result's
    final_distance: float  # of its farthest component from the result's, after SHORT_RUN


@dataclass(frozen=True, eq=False)
class _Target:
    """The result on the replay's sample."""

    blocks: Sequence[Block]
    mixture: Mixture  # that the starts imitate
    log_likelihood: float

    @classmethod
    def from_mixture(cls, mixture: Mixture, blocks: Sequence[Block]) -> Self:
        log_likelihood = float(evaluate_mixture(mixture, blocks).log_likelihood)
        if isinstance(mixture, TiedGaussianMixture):  # its fit too adds the noise component last
            weights = mixture.weights[: mixture.n_components]
            mixture = replace(
                mixture,
                weights=weights / weights.sum(),
                means=mixture.means[: mixture.n_components],
                has_noise_component=False,
                temperature=1.0,
            )
        return cls(blocks, mixture, log_likelihood)

    @cached_property
    def responsibilities(self) -> FloatArray:
        return self.compute_responsibilities(self.mixture)

    def compute_responsibilities(self, mixture: Mixture) -> FloatArray:
        """Return K × N responsibilities without the noise component's, in the sample's order."""
        responsibilities = np.empty((len(mixture.weights), count_block_rows(self.blocks)))
        for block in self.blocks:
            responsibilities[:, block.row_indexer] = mixture.compute_responsibilities(block)[0]
        return responsibilities[: mixture.n_components]

    def compute_distances(self, mixture: Mixture) -> FloatArray:
        """Return the K × K Dice distances from the components of `mixture` to the result's."""
        return _compute_dice_distances(
            self.compute_responsibilities(mixture), self.responsibilities
        )

    def run_em(
        self, stack: Mixture, rule: StoppingRule, progress: ProgressCallback
    ) -> list[list[Mixture]]:
        """Return each start's iterates.

        They end before they exceed `log_likelihood`, so that the curve never falls at its end.
        """
        iterate = evaluate_mixture(stack, self.blocks)
        paths = [[stack[index]] for index in range(len(stack.weights))]
        is_below = np.ones(len(paths), bool)
        for _ in range(rule.max_iter):
            progress(INDETERMINATE_PROGRESS)
            previous_objective = iterate.objective
            iterate = evaluate_mixture(iterate.next_mixture, self.blocks)
            is_below &= iterate.log_likelihood <= self.log_likelihood
            for index in np.flatnonzero(is_below).tolist():
                paths[index].append(iterate.mixture[index])
            gains = (iterate.objective - previous_objective)[is_below]
            if gains.max(initial=0) < rule.tolerance * sum_block_weights(self.blocks):
                break
        return paths


def can_replay(result: Result) -> bool:
    return not result.is_supervised


def replay_fit(result: Result, progress: ProgressCallback) -> Replay:
    """Return the iterates to display. Every step's groups are numbered as in `result`."""
    dataset, model, settings = result.dataset, result.model, result.settings
    max_rows = np.clip(MAX_SAMPLE_CELLS // len(dataset.parts), MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS)
    rows = dataset.sample_rows(int(max_rows), settings.seed)
    # A stopped fit is not an optimum that EM could reach, and a textbook start is already rough.
    is_refitted = result.fit.converged and settings.init_method != "textbook"
    if not (isinstance(model.components, Mixture) and is_refitted):
        return Replay(_get_own_steps(result), rows)
    blocks = attach_weights(model.encode(dataset.take_values(rows)), dataset.take_fit_weights(rows))
    target = _Target.from_mixture(model.components, blocks)
    start = _select_start(result, rows, target, progress)
    (mixtures,) = target.run_em(start.mixture.to_stack(), LONG_RUN, progress)
    distances = np.array([np.diag(target.compute_distances(each)).mean() for each in mixtures])
    # At least one M-step is kept, since the timeline captions the first step as one.
    last_index = max(int(np.argmax(distances < distances.min() + MIN_VISIBLE_DISTANCE)), 1)
    groups = model.component_groups[: len(start.mixture.weights)]
    template = replace(model, component_groups=groups, outlier_threshold=None)
    models = [replace(template, components=mixture) for mixture in mixtures[: last_index + 1]]
    return Replay(_create_steps(result, [*models, model], blocks, progress), rows, start.rows)


def _get_own_steps(result: Result) -> tuple[Step, ...]:
    """Return the fit's steps without the log prior, which `final_objective` does not include."""
    steps, row_count = [], len(result.dataset.training_rows)
    for step in result.fit.steps[:-1]:
        match step.model.components:
            case Mixture() as mixture:
                log_prior = float(mixture.compute_log_prior()) * row_count / step.sample_size
                steps.append(replace(step, objective=step.objective - log_prior))
            case Centroids(assignment_centers=np.ndarray()):
                pass  # an update half-step has the centers of the next step
            case _:
                steps.append(step)
    return (*steps, replace(result.fit.steps[-1], objective=result.fit.final_objective))


def _create_steps(
    result: Result, models: Sequence[Model], blocks: Sequence[Block], progress: ProgressCallback
) -> tuple[Step, ...]:
    """Return steps whose objective is the log-likelihood on the scale that `result` reports.

    The differences from the last model are computed on `blocks`, and scaled to all rows.
    """
    log_likelihoods = []
    for model in models:
        progress(INDETERMINATE_PROGRESS)
        assert isinstance(model.components, Mixture)
        log_likelihoods.append(float(evaluate_mixture(model.components, blocks).log_likelihood))
    training_rows, last_step = result.dataset.training_rows, result.fit.steps[-1]
    weights = result.dataset.take_fit_weights(training_rows)
    scale = (len(training_rows) if weights is None else weights.sum()) / sum_block_weights(blocks)
    objectives = result.fit.final_objective + scale * (
        np.array(log_likelihoods) - log_likelihoods[-1]
    )
    return tuple(
        replace(last_step, model=model, objective=objective, sample_size=count_block_rows(blocks))
        for model, objective in zip(models, objectives.tolist(), strict=True)
    )


def _select_start(
    result: Result, rows: IntArray, target: _Target, progress: ProgressCallback
) -> _Start:
    """Return the best-scoring start that reaches `target`, or else the one that ends nearest."""
    values, rng = result.dataset.take_values(rows), np.random.default_rng(result.settings.seed)
    points = compute_model_free_points(values, result.dataset)
    starts: list[_Start] = []
    for level in START_LEVELS:
        start_rows = rows[_draw_start_rows(points, target.responsibilities, *level, rng)]
        stack = _estimate_starts(result, target.mixture, start_rows)
        for path, path_rows in zip(
            target.run_em(stack, SHORT_RUN, progress), start_rows, strict=True
        ):
            starts.append(_assess_start(path, path_rows, target))
        if reaching := [start for start in starts if start.final_distance <= MAX_FINAL_DISTANCE]:
            return max(reaching, key=lambda start: start.score)
    return min(starts, key=lambda start: start.final_distance)


def _assess_start(path: Sequence[Mixture], rows: IntArray, target: _Target) -> _Start:
    final_distances = target.compute_distances(path[-1])
    order = linear_sum_assignment(final_distances.T)[1]
    mixture = _reorder_components(path[0], order)
    responsibilities = target.compute_responsibilities(mixture)
    distance = np.diag(_compute_dice_distances(responsibilities, target.responsibilities)).mean()
    separations = _compute_dice_distances(responsibilities, responsibilities) + np.eye(len(order))
    score = min(float(distance), MAX_SCORED_DISTANCE) * separations.min(axis=1).mean()
    return _Start(mixture, rows[order], float(score), np.diag(final_distances[order]).max())


def _draw_start_rows(
    points: FloatArray,
    target: FloatArray,
    free_fraction: float,
    random_fraction: float,
    rng: np.random.Generator,
) -> IntArray:
    """Return starts × K × B indices of N × d `points`: a seed row's neighbors, and random rows.

    Component k's seed is drawn in proportion to `target[k]`, or with probability `free_fraction`
    from all rows.
    """
    n_components, n_samples = target.shape
    is_free = rng.random((N_STARTS, n_components, 1)) < free_fraction
    keys = np.where(is_free, 1, target) / rng.exponential(size=(N_STARTS, *target.shape))
    seeds = points[keys.argmax(axis=-1)]
    distances = np.vecdot(points, points) - 2 * seeds @ points.T
    row_count = max(n_samples // max(n_components, 3), 2)
    row_count = max(row_count // 3, min(row_count, MIN_START_ROWS))
    neighbor_count = max(round((1 - random_fraction) * row_count), 1)
    neighbors = np.argpartition(distances, neighbor_count - 1, axis=-1)[..., :neighbor_count]
    random_rows = rng.integers(n_samples, size=(N_STARTS, n_components, row_count - neighbor_count))
    return np.concatenate([neighbors, random_rows], axis=-1)


def _estimate_starts(result: Result, mixture: Mixture, start_rows: IntArray) -> Mixture:
    """Return a stack like `mixture`, with each component fitted to its own `start_rows`."""
    _n_starts, n_components, row_count = start_rows.shape
    memberships = np.eye(len(mixture.weights), n_components).repeat(row_count, axis=1)
    weights = mixture.weights.copy()
    weights[:n_components] = weights[:n_components].mean()
    starts = []
    for rows in start_rows:
        blocks = result.model.encode(result.dataset.take_values(rows.ravel()))
        start = mixture
        for _ in range(N_INITIAL_M_STEPS):
            statistics = (
                start.run_e_step(block)[1](memberships[:, block.row_indexer]) for block in blocks
            )
            start = start.run_m_step(sum_statistics(statistics))
        starts.append(replace(start, weights=weights))
    return mixture.from_starts(starts)


def _reorder_components(mixture: Mixture, order: IntArray) -> Mixture:
    indices = [*order, *range(len(order), len(mixture.weights))]  # a noise component stays last
    names = "weights", *mixture.component_fields
    return replace(mixture, **{name: getattr(mixture, name)[indices] for name in names})


def _compute_dice_distances(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return K × K distances between K × N responsibilities: 0 if equal, 1 if disjoint."""
    squared_norms = np.add.outer(np.vecdot(first, first), np.vecdot(second, second))
    # Adding one row makes two components without rows in the sample equal.
    return 1 - (2 * first @ second.T + 1) / (squared_norms + 1)
