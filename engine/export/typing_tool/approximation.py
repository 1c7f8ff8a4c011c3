"""Classifiers that imitate a model whose own parameters would disclose respondents.

They learn from the real rows and from crosses between them, which the model labels (Buciluǎ and
others 2006).
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.anonymous_centers import compute_anonymous_centers
from engine.clustering.distances import Metric, compute_distances
from engine.clustering.leaf_space import get_point_space
from engine.clustering.methods.kmedoids import Medoids
from engine.clustering.network import MAX_REAL_ERROR, Network, create_inputs, train_network
from engine.core.arrays import FloatArray
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.row_operations import compute_column_means
from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import Expression
from engine.export.typing_tool.features import express_points
from engine.export.typing_tool.medoid_boundaries import MedoidBoundaries
from engine.export.typing_tool.scores import express_min_distance, express_network_logits
from engine.export.typing_tool.softmax import fit_nested_regressions
from engine.models.coordinates import Coordinates, fit_coordinates
from engine.models.model import NO_GROUP
from engine.selection.result import Result, compute_outlier_threshold

# The most real rows, and the number of crosses. A wide table has fewer of each, for speed.
MAX_ROWS, CROSS_COUNT, MAX_CELLS = 10_000, 16_000, 1_000_000
# The share of the crosses that only measure the agreement.
HOLDOUT_SHARE = 0.1
# A linear classifier that misclassifies no more of the crosses than this needs no hidden layer.
MAX_SYNTHETIC_ERROR = 0.02
LINEAR_PENALTY, LINEAR_MAX_ITER = 1e-4, 100


@dataclass(frozen=True, eq=False)
class Approximation:
    space: Coordinates
    predictor: Network | MedoidBoundaries
    logit_groups: tuple[int, ...]  # the group of each logit
    metric: Metric
    centers: FloatArray
    max_distance: float  # a row further from all `centers` fits no group
    holdout_agreement: float

    def express_scores(
        self, calculation: Calculation, parts: Expression
    ) -> tuple[Expression, Expression]:
        """Return the logits, and whether the row is an outlier."""
        points = express_points(self.space, calculation, parts)
        if isinstance(self.predictor, Network):
            logits = express_network_logits(self.predictor, calculation, points)
        else:
            logits = self.predictor.express_logits(calculation, points)
        distance = express_min_distance(calculation, points, self.centers, self.metric)
        return logits, calculation.store(_("No group"), distance > self.max_distance)


def fit_approximation(result: Result, progress: ProgressCallback) -> Approximation:
    dataset, model = result.dataset, result.model
    space = get_point_space(model.space)
    if not isinstance(space, Coordinates):
        space = fit_coordinates(dataset, result.settings)
    max_count = MAX_CELLS // len(dataset.parts)
    rows = dataset.sample_rows(min(MAX_ROWS, max_count), seed=0)
    # The most remote row sets the outlier threshold, and a sample would miss it.
    rows = np.union1d(rows, result.grouping.assignment.outlier_scores.argmax())
    values = dataset.take_values(rows)
    values = np.where(np.isnan(values), compute_column_means(values), values)
    crosses = _cross_rows(values, min(CROSS_COUNT, max_count), dataset.is_measurements)
    real_count, holdout_count = len(values), int(HOLDOUT_SHARE * len(crosses))
    values = np.vstack([values, crosses])
    progress(0.1)
    # A cross may well be an outlier. That would say nothing about where the groups meet.
    assignment = replace(model, outlier_threshold=None).predict(values)
    points, components = space.compute_points(values), model.components
    training_points = points[:-holdout_count]
    metric: Metric = "euclidean"
    predictor: Network | MedoidBoundaries
    if isinstance(components, Medoids):
        metric, logit_groups = components.metric, model.component_groups
        predictor = MedoidBoundaries.from_medoids(components, training_points)
        logits = predictor.compute_logits(points[-holdout_count:])
    else:
        logit_groups = tuple(range(model.group_count + 1))
        targets = np.vstack([np.zeros(len(values)), assignment.probabilities.T])
        targets[:, assignment.groups == NO_GROUP] = np.eye(len(targets), 1)
        predictor = _fit_network(training_points, targets[:, :-holdout_count], real_count, progress)
        logits = predictor.compute_logits(create_inputs(points[-holdout_count:]))
    holdout_groups = np.take(logit_groups, logits.argmax(axis=0))
    agreement = float((holdout_groups == assignment.groups[-holdout_count:]).mean())
    centers = compute_anonymous_centers(points[:real_count], assignment.groups[:real_count])
    distances = compute_distances(metric, centers, points[:real_count]).min(axis=0)
    max_distance = compute_outlier_threshold(distances)
    return Approximation(space, predictor, logit_groups, metric, centers, max_distance, agreement)


def _fit_network(
    points: FloatArray, targets: FloatArray, real_count: int, progress: ProgressCallback
) -> Network:
    """Fit K × N probabilities, with a hidden layer only if a linear classifier is inaccurate."""
    center, deviations = points[:real_count].mean(axis=0), points[:real_count].std(axis=0)
    # Halfway to standardizing: the models' distances mostly depend on the wider axes.
    scales = np.sqrt(np.maximum(deviations, 1e-3 * deviations.max()) * deviations.max())
    inputs, progress = (
        create_inputs((points - center) / scales),
        report_fixed_fraction(progress, 0.2),
    )
    linear = fit_nested_regressions(
        inputs, targets, [len(inputs)], LINEAR_PENALTY, LINEAR_MAX_ITER, progress
    )[0]
    network = Network.from_linear(linear)
    real_errors, other_errors = np.split(network.find_errors(inputs, targets), [real_count])
    if real_errors.mean() > MAX_REAL_ERROR or other_errors.mean() > MAX_SYNTHETIC_ERROR:
        network = train_network(inputs, targets, linear, real_count, progress)
    return network.with_standardization(center, scales)


def _cross_rows(values: FloatArray, count: int, is_measurements: bool) -> FloatArray:
    """Return `count` rows, each a real row with some parts moved toward those of another."""
    rng = np.random.default_rng(0)
    first, second = values[rng.integers(len(values), size=(2, count))]
    if not is_measurements:
        second *= first.sum(axis=1, keepdims=True) / second.sum(axis=1, keepdims=True)
    is_moved = rng.random(first.shape) < rng.uniform(0.3, 0.8, (count, 1))
    # Zeros stay zeros unless they are replaced outright, so that they are as frequent as before.
    fractions = np.where((first == 0) | (second == 0), 1, rng.uniform(0.5, 1, (count, 1)))
    crosses = first + is_moved * fractions * (second - first)
    return crosses[crosses.any(axis=1)]
