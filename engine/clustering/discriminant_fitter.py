"""Learning known classes: a few regularized discriminant models, compared by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.events import Candidate, Criterion, Step
from engine.clustering.fitter import Fitter, Trial, TrialRun
from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.blocks import sum_block_weights
from engine.core.sample_weights import apply_weights, take_weights
from engine.core.settings import Settings
from engine.models.box_cox import (
    SUBSPACE_SIZE,
    ShareImputer,
    compute_principal_axes,
    create_box_cox_spaces,
)
from engine.models.coordinates import Coordinates, MeasurementCoordinates, PointBlock
from engine.models.discriminant import DiscriminantMixture, shrink_covariance, split_classes
from engine.models.em import evaluate_mixture
from engine.models.mixture import normalize_log_joint
from engine.models.model import NO_GROUP, Model
from engine.models.tied_gaussian import TiedGaussianMixture, compute_outlier_threshold
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.known_classes import UNLABELED

# The models are every combination of these. See "Known classes" in statistics.md.
GEOMETRIES = ((0.25, False), (0.0, True))
SHRINKAGES = np.array([0.01, 0.1, 0.5])
SPLIT_DEPTHS = (0, 3)
N_FOLDS = 5
# Models are compared at their best of a few temperatures. Only the selected one is calibrated.
SELECTION_TEMPERATURES = np.array([1, 2.5])[:, None, None, None, None]
TEMPERATURES = 2 ** np.arange(0, 6.1, 0.5)
# With more labeled rows, the largest classes are sampled down to this many rows in all.
MAX_SAMPLE_SIZE, MAX_SAMPLE_CELLS = 20_000, 10_000_000


@dataclass(frozen=True, eq=False)
class _Prediction:
    """The held-out rows of one fold, under a stack (shrinkages × spaces) of models."""

    log_joint: FloatArray  # … × components × rows
    squared_distances: FloatArray  # … × rows, to the nearest component
    class_indicators: FloatArray  # K × components

    def __getitem__(self, index: tuple[int, ...]) -> _Prediction:
        return _Prediction(
            self.log_joint[index], self.squared_distances[index], self.class_indicators
        )

    def compute_probabilities(self, temperature: FloatArray | float) -> FloatArray:
        """Return the class probabilities, … × K × rows."""
        responsibilities = self.log_joint / temperature
        normalize_log_joint(responsibilities)
        return self.class_indicators @ responsibilities


class DiscriminantFitter(Fitter[None]):
    """It has one group for each of `dataset.classes`, whatever number of components is asked."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        assert dataset.classes is not None
        self.dataset, self._n_classes = dataset, len(dataset.classes.names)
        self.settings = replace(settings, group_count=self._n_classes)
        rows, weights = _sample_labeled_rows(dataset, settings.seed)
        self._labels, values = dataset.classes.labels[rows] - 1, dataset.take_values(rows)
        self._spaces = _create_spaces(values, weights, dataset.is_measurements)
        points = np.array([space.compute_points(values).T for space in self._spaces])
        self._block = PointBlock(rows, points, None, self._spaces[0].axes, sample_weights=weights)
        # The rows are sorted by class, so the folds are stratified.
        self._folds = [np.arange(fold, len(rows), N_FOLDS) for fold in range(N_FOLDS)]

    @property
    def criterion(self) -> Criterion:
        return "brier"

    def fit(self, n_components: int, previous_trial: Trial[None] | None) -> TrialRun[None]:
        predictions = [self._predict_fold(rows) for rows in self._folds]  # folds × depths
        losses = np.array(
            [
                [self._sum_losses(each, rows, SELECTION_TEMPERATURES) for each in fold_predictions]
                for rows, fold_predictions in zip(self._folds, predictions, strict=True)
            ]
        )

        def select_model(losses: FloatArray) -> tuple[int, ...]:
            losses = losses.min(axis=1)  # depths × shrinkages × spaces
            return tuple(map(int, np.unravel_index(losses.argmin(), losses.shape)))

        depth_index, shrinkage_index, space_index = select_model(losses.sum(axis=0))
        selected = [each[depth_index][shrinkage_index, space_index] for each in predictions]
        temperature, score = self._calibrate_temperature(selected)
        # Each fold is tested on the model that the others select, or accuracy would be overstated.
        indices = [select_model(losses.sum(axis=0) - fold_losses) for fold_losses in losses]
        tested = [
            each[index[0]][index[1:]] for each, index in zip(predictions, indices, strict=True)
        ]

        subclasses = self._split_classes(np.arange(len(self._labels)))[depth_index]
        block = replace(self._block, points=self._block.points[space_index])
        mixture = _fit_subclasses(block, subclasses, np.array(SHRINKAGES[shrinkage_index]))
        distances = np.concatenate([each.squared_distances for each in selected])
        threshold = compute_outlier_threshold(distances)
        outlier_fraction = max(float((distances > threshold).mean()), 1 / len(distances) ** 2)
        mixture = mixture.with_outliers(threshold, outlier_fraction)
        classes = (*(_get_subclass_labels(subclasses, self._labels) + 1).tolist(), NO_GROUP)
        components = DiscriminantMixture(
            mixture.weights,
            True,
            mixture.means,
            mixture.covariance,
            mixture.data_variances,
            mixture.noise_log_density,
            temperature,
            shrinkage=float(SHRINKAGES[shrinkage_index]),
            component_classes=classes,
            confusion=self._count_confusion(tested, temperature, distances > threshold),
        )
        model = Model(
            self.settings.method, self.dataset.parts, self._spaces[space_index], components, classes
        )
        log_likelihood = float(evaluate_mixture(mixture, [block]).log_likelihood)
        yield (step := Step(model, n_components, "log_likelihood", log_likelihood, len(distances)))
        return Trial(Candidate(self._n_classes, score, (step,), log_likelihood), None)

    def finalize(self, trial: Trial[None]) -> TrialRun[None]:
        yield from ()
        return trial

    def _split_classes(self, rows: IntArray) -> list[IntArray]:
        levels = split_classes(self._block.points[0][:, rows], self._labels[rows], SPLIT_DEPTHS[-1])
        return [levels[depth] for depth in SPLIT_DEPTHS]

    def _take_rows(self, rows: IntArray) -> PointBlock:
        points, weights = self._block.points.take(rows, -1), self._block.sample_weights
        return PointBlock(
            rows, points, None, self._block.axes, sample_weights=take_weights(weights, rows)
        )

    def _predict_fold(self, test_rows: IntArray) -> list[_Prediction]:
        """Return a prediction for each of SPLIT_DEPTHS, from the rows outside `test_rows`."""
        training_rows, predictions = np.delete(np.arange(len(self._labels)), test_rows), []
        training_block, test_block = self._take_rows(training_rows), self._take_rows(test_rows)
        for subclasses in self._split_classes(training_rows):
            stack = _fit_subclasses(training_block, subclasses, SHRINKAGES[:, None])
            distances = stack.compute_squared_distances(test_block.points)
            log_joint = np.log(stack.weights)[..., None] - distances / 2
            labels = _get_subclass_labels(subclasses, self._labels[training_rows])
            indicators = np.eye(self._n_classes)[:, labels]
            predictions.append(_Prediction(log_joint, distances.min(axis=-2), indicators))
        return predictions

    def _sum_losses(
        self, prediction: _Prediction, rows: IntArray, temperature: FloatArray | float
    ) -> FloatArray:
        """Return the Brier score summed over `rows`, for each model or temperature."""
        residuals = prediction.compute_probabilities(temperature)
        residuals[..., self._labels[rows], np.arange(len(rows))] -= 1
        weights = take_weights(self._block.sample_weights, rows)
        return np.vecdot(apply_weights(residuals, weights), residuals).sum(axis=-1)

    def _calibrate_temperature(self, predictions: list[_Prediction]) -> tuple[float, float]:
        """Return the temperature with the lowest mean Brier score, and that score."""
        losses = np.sum(
            [
                self._sum_losses(prediction, rows, TEMPERATURES[:, None, None])
                for prediction, rows in zip(predictions, self._folds, strict=True)
            ],
            axis=0,
        )
        total_weight = sum_block_weights([self._block])
        return float(TEMPERATURES[losses.argmin()]), float(losses.min() / total_weight)

    def _count_confusion(
        self, predictions: list[_Prediction], temperature: float, is_outlier: BoolArray
    ) -> IntArray:
        probabilities = np.hstack([each.compute_probabilities(temperature) for each in predictions])
        predicted_classes = np.where(is_outlier, NO_GROUP, probabilities.argmax(axis=0) + 1)
        confusion = np.zeros((self._n_classes, 1 + self._n_classes), np.intp)
        np.add.at(confusion, (self._labels[np.concatenate(self._folds)], predicted_classes), 1)
        return confusion


def _sample_labeled_rows(dataset: Dataset, seed: int) -> tuple[IntArray, FloatArray | None]:
    """Return labeled rows, shuffled within each class, and weights that undo any sampling."""
    assert dataset.classes is not None
    labels = dataset.classes.labels
    rows = np.random.default_rng(seed).permutation(
        dataset.training_rows[labels[dataset.training_rows] != UNLABELED]
    )
    rows = rows[np.argsort(labels[rows], kind="stable")]
    weights, max_size = (
        dataset.take_fit_weights(rows),
        min(MAX_SAMPLE_SIZE, MAX_SAMPLE_CELLS // len(dataset.parts)),
    )
    if len(rows) <= max_size:
        return rows, weights
    sizes = np.bincount(labels[rows])
    ranks = np.arange(len(rows)) - (sizes.cumsum() - sizes)[labels[rows]]
    is_kept = ranks <= np.partition(ranks, max_size)[max_size]
    factors = (
        sizes[labels[rows]] / np.bincount(labels[rows], is_kept)[labels[rows]] * is_kept.mean()
    )
    return rows[is_kept], apply_weights(factors, weights)[is_kept]


def _create_spaces(
    values: FloatArray, weights: FloatArray | None, is_measurements: bool
) -> Sequence[Coordinates]:
    if is_measurements:
        space = MeasurementCoordinates.from_values(values, standardize=True, weights=weights)
        axes, _deviations = compute_principal_axes(space.compute_points(values), SUBSPACE_SIZE)
        return [replace(space, axes=axes @ space.axes)]
    imputer = ShareImputer.from_values(values)
    shares = imputer.compute_shares(values.T)
    return create_box_cox_spaces(shares, imputer, GEOMETRIES, SUBSPACE_SIZE, weights)


def _fit_subclasses(
    block: PointBlock, subclasses: IntArray, shrinkage: FloatArray
) -> TiedGaussianMixture:
    memberships = np.equal.outer(np.arange(subclasses.max() + 1), subclasses) * 1.0
    return shrink_covariance(TiedGaussianMixture.from_labels(block, memberships), shrinkage)


def _get_subclass_labels(subclasses: IntArray, labels: IntArray) -> IntArray:
    subclass_labels = np.empty(subclasses.max() + 1, np.intp)
    subclass_labels[subclasses] = labels
    return subclass_labels
