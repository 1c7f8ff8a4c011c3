"""The short form: items in order of usefulness, with a classifier for each number of them."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.classifier import Classifier, reject_overflow, reject_zeros
from engine.export.typing_tool.expressions import Expression, compute_maximum, convert_operand
from engine.export.typing_tool.inputs import Inputs
from engine.export.typing_tool.scores import express_exponentials
from engine.export.typing_tool.softmax import fit_nested_regressions
from engine.export.typing_tool.validation import BLANK, read_cells, replace_blanks
from engine.selection.result import Result

MAX_ITEMS, FOLD_COUNT = 20, 5
MIN_ROWS = 2 * FOLD_COUNT
# Rows × lengths × groups, which bounds the time. Accuracy is then within about ±1 point.
MAX_LOGITS, ROW_COUNT_RANGE = 200_000, (1500, 4000)
PENALTY, MAX_ITER = 0.3, 40
# The suggested length is the least that reaches this accuracy, or comes this close to the best.
TARGET_ACCURACY, ACCURACY_TOLERANCE = 0.9, 0.02


@dataclass(frozen=True, eq=False)
class ShortForm:
    items: list[int]  # L indices of inputs
    accuracies: FloatArray  # L: cross-validated, of the first 1, 2, … items
    coefficients: FloatArray  # L × groups × …: for a constant, then each item's features
    floors: FloatArray | None  # L: what a logarithm uses for a zero; None for measurements
    row_count: int
    baseline_accuracy: float  # of always answering with the largest group

    @property
    def suggested_length(self) -> int:
        min_accuracy = min(TARGET_ACCURACY, float(self.accuracies.max()) - ACCURACY_TOLERANCE)
        return int((self.accuracies >= min_accuracy).argmax()) + 1


def fit_short_form(
    values: FloatArray, groups: IntArray, result: Result, progress: ProgressCallback
) -> ShortForm | None:
    """Return None if there is nothing to predict. `values` is N × I, in random order.

    Each fold selects its own items, so the accuracies allow for the selection.
    """
    group_count, length = result.model.group_count, min(MAX_ITEMS, values.shape[1])
    max_rows = int(np.clip(MAX_LOGITS // (length * group_count), *ROW_COUNT_RANGE))
    values, labels = values[groups > 0][:max_rows], groups[groups > 0][:max_rows] - 1
    if len(labels) < MIN_ROWS or not np.ptp(labels):
        return None
    floors = None if result.dataset.is_measurements else _estimate_floors(values)
    features = _compute_features(values, floors)
    targets = np.equal.outer(np.arange(group_count), labels) * 1.0
    folds = np.argsort(np.argsort(labels, stable=True)) % FOLD_COUNT  # stratified by group
    correct_counts = np.zeros(length)
    for fold in range(FOLD_COUNT + 1):  # the last one holds out no row
        is_training = folds != fold
        items = _select_items(features[:, :, is_training], targets[:, is_training], length)
        design = np.vstack([np.ones(len(labels)), *features[items]])
        coefficients = fit_nested_regressions(
            design[:, is_training],
            targets[:, is_training],
            [1 + features.shape[1] * count for count in range(1, length + 1)],
            PENALTY,
            MAX_ITER,
            report_fixed_fraction(progress, 0.65 + 0.2 * fold / FOLD_COUNT),
        )
        predictions = (coefficients @ design[:, ~is_training]).argmax(axis=1)
        correct_counts += (predictions == labels[~is_training]).sum(axis=1)
    return ShortForm(
        items,
        correct_counts / len(labels),
        coefficients,
        None if floors is None else floors[items],
        len(labels),
        float(targets.mean(axis=1).max()),
    )


def build_short_classifier(
    short_form: ShortForm, calculation: Calculation, result: Result, inputs: Inputs
) -> Classifier:
    """Return formulas that use as many items as are answered from the top."""
    length = len(short_form.items)
    sample = np.ones((1, length))
    cells = read_cells(calculation, result, inputs, short_form.items, sample, allows_blanks=True)
    answers = replace_blanks(cells)
    answer_count = Expression(f"COUNT({cells.formula})", np.full((1, 1, 1), length))
    first_blank = f"IFERROR(MATCH({BLANK},{cells.formula},0),{length + 1})"
    has_gap = f"{first_blank}<=MAX({answer_count.formula},1)"
    calculation.reject_if(has_gap, calculation.add_message(_("Answer from the top, with no gap.")))
    add_constant = calculation.add_constant
    floors = None if short_form.floors is None else add_constant(_("Zeros"), short_form.floors)
    if floors and length == len(inputs.names):
        reject_zeros(calculation, answers.max().equals(0) * answer_count.equals(length))
    features = _express_features(calculation.store(_("Answers"), answers), floors)
    is_length = add_constant(_("Questions"), np.arange(length) + 1).equals(answer_count)
    logits = []
    for rows in short_form.coefficients.swapaxes(0, 1):
        logit = (is_length @ add_constant(_("Constant"), rows[:, :1])).sum()
        for index, feature in enumerate(features, 1):
            logit += (
                is_length @ add_constant("β", rows[:, index :: len(features)]) * feature
            ).sum()
        logits.append(logit)
    scores = calculation.store(_("Score"), *logits)
    exponentials = express_exponentials(scores)
    probabilities = calculation.store(
        _("Probability"), convert_operand(0), exponentials / exponentials.sum()
    )
    group = calculation.store(_("Group"), probabilities.argmax())
    confidence = calculation.store(_("Confidence"), probabilities.max())
    reject_overflow(calculation, group)
    return Classifier(calculation, group, confidence, probabilities)


def _estimate_floors(values: FloatArray) -> FloatArray:
    """Return a round number for each column, about half of its smallest positive value."""
    minima = np.where(values > 0, values, values.max() or 1).min(axis=0)
    return np.array([float(f"{minimum / 2:.1g}") for minimum in minima])


def _compute_features(values: FloatArray, floors: FloatArray | None) -> FloatArray:
    """Return I × features × N, by evaluating the formulas."""
    floor_cells = None if floors is None else Expression("", floors[None, None])
    features = _express_features(Expression("", values[:, None]), floor_cells)
    return np.stack([feature.values[:, 0].T for feature in features], axis=1)


def _express_features(answers: Expression, floors: Expression | None) -> list[Expression]:
    """Return each item's features. Logarithms let a linear score use ratios, without the total."""
    if floors is None:
        return [answers, answers**2]
    return [answers**0.5, compute_maximum(answers, floors).log(), answers > 0]


def _select_items(features: FloatArray, targets: FloatArray, length: int) -> list[int]:
    """Add items greedily by the remaining variance of the group indicators that they explain."""
    centered = features - features.mean(axis=2, keepdims=True)
    centered /= np.maximum(np.linalg.norm(centered, axis=2, keepdims=True), 1e-300)
    covariances, variances = centered @ targets.T, np.vecdot(centered, centered)
    items: list[int] = []
    basis = np.empty((0, features.shape[2]))
    for _index in range(length):
        gains = (np.square(covariances).sum(axis=2) / np.maximum(variances, 1e-6)).max(axis=1)
        gains[items] = -1
        items.append(int(gains.argmax()))
        residuals = centered[items[-1]] - (centered[items[-1]] @ basis.T) @ basis
        _left, singular_values, directions = np.linalg.svd(residuals, full_matrices=False)
        directions = directions[singular_values > 1e-3]
        basis = np.vstack([basis, directions])
        projections = np.tensordot(centered, directions.T, 1)
        covariances -= projections @ (directions @ targets.T)
        variances -= np.square(projections).sum(axis=2)
    return items
