"""The formulas from a respondent's answers to a group, which mirror `assign_rows`."""

from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.anonymous_centers import MIN_COMPONENT_ROWS
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.row_operations import normalize_rows
from engine.core.translation import _
from engine.export.typing_tool.approximation import fit_approximation
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import Expression, convert_operand, select
from engine.export.typing_tool.inputs import Inputs
from engine.export.typing_tool.scores import Scores, express_exponentials, express_scores
from engine.export.typing_tool.validation import read_cells, replace_blanks
from engine.models.mixture import Mixture
from engine.models.model import NO_GROUP
from engine.prediction.assignment import MAX_IMPUTED_SHARE
from engine.prediction.classification import MAX_CONSTANT_PART_SHIFT
from engine.preprocessing.row_screening import ROUNDING_TOLERANCE
from engine.selection.result import Result

# As a fraction of the total, a smaller remainder is floating-point error.
MIN_RELATIVE_REMAINDER = 1e-9


@dataclass(frozen=True)
class Classifier:
    calculation: Calculation
    group: Expression
    confidence: Expression
    probabilities: Expression  # by group number
    # For an approximation: its agreement with the model on synthetic rows that it has not seen.
    holdout_agreement: float | None = None


def build_classifier(
    result: Result, inputs: Inputs, values: FloatArray, progress: ProgressCallback
) -> Classifier:
    """Return the formulas, evaluated on the N × I `values`, which must be valid and complete."""
    calculation, model = Calculation(report_fixed_fraction(progress, 0.0)), result.model
    indices = range(len(inputs.names))
    cells = read_cells(calculation, result, inputs, indices, values, inputs.is_missing_zero)
    cells = replace_blanks(cells) if inputs.is_missing_zero else cells
    selected_parts = _express_selected_parts(calculation, result, inputs, cells)
    parts = _express_model_parts(calculation, result, selected_parts)
    scores = None
    # A tree's classifier holds no cluster's parameters, however small the cluster is.
    if METHODS[model.method].is_hierarchical or not _has_small_component(result):
        scores = express_scores(model.components, model.space, calculation, parts)
    if scores:
        component_groups, holdout_agreement = model.component_groups, None
        is_outlier = _express_is_outlier(calculation, result, parts, scores)
        logits = scores.logits
    else:
        approximation = fit_approximation(result, progress)
        component_groups = approximation.logit_groups
        holdout_agreement = approximation.holdout_agreement
        logits, is_outlier = approximation.express_scores(calculation, parts)
    if is_shifted := _express_constant_part_shift(calculation, result, selected_parts):
        is_outlier += is_shifted
    memberships = np.equal.outer(component_groups, np.arange(model.group_count + 1)) * 1.0
    exponentials = express_exponentials(logits)
    probabilities = calculation.multiply_matrix(
        exponentials / exponentials.sum(), _("Group"), memberships
    )
    probabilities = calculation.store(_("Probability"), probabilities)
    group = calculation.store(_("Group"), select(is_outlier, NO_GROUP, probabilities.argmax()))
    confidence = calculation.store(_("Confidence"), select(is_outlier, 1, probabilities.max()))
    reject_overflow(calculation, group)
    return Classifier(calculation, group, confidence, probabilities, holdout_agreement)


def reject_overflow(calculation: Calculation, group: Expression) -> None:
    message = calculation.add_message(_("These numbers are too large or too small."))
    calculation.reject_if(f"ISERROR({group.formula})", message)


def reject_zeros(calculation: Calculation, condition: Expression) -> None:
    calculation.reject_if(condition.formula, calculation.add_message(_("Every answer is zero.")))


def _express_selected_parts(
    calculation: Calculation, result: Result, inputs: Inputs, cells: Expression
) -> Expression:
    """Apply the units, differences, merges and remainder."""
    dataset, total = result.dataset, result.settings.composition_total
    if not dataset.is_measurements:
        reject_zeros(calculation, cells.max().equals(0))
    parts = calculation.multiply_matrix(cells, _("Parts"), inputs.matrix)
    if inputs.offsets.any():
        parts += calculation.add_constant(_("Constant"), inputs.offsets)
    if parts is not cells:
        parts = calculation.store(_("Parts"), parts)
    if dataset.is_measurements or inputs.matrix.min() >= 0:
        return parts
    tolerances = np.zeros(parts.width)
    if total:
        tolerances[-1] = total
        remainder = (parts * calculation.add_constant(_("Parts"), tolerances / total)).sum()
        message = _("The answers add up to more than {total:g}.").format(total=total)
        is_over = remainder < -ROUNDING_TOLERANCE * total
        calculation.reject_if(is_over.formula, calculation.add_message(message))
        minima = calculation.add_constant(_("Rounding"), MIN_RELATIVE_REMAINDER * tolerances)
        parts = calculation.store(_("Parts"), select((minima > 0) * (parts < minima), 0, parts))
    if inputs.matrix[:, tolerances == 0].min() < 0:
        message = _("These answers are cumulative, but are out of order.")
        calculation.reject_if((parts.min() < 0).formula, calculation.add_message(message))
    return parts


def _express_model_parts(calculation: Calculation, result: Result, parts: Expression) -> Expression:
    """Drop the constant parts, convert to the fitted unit, and impute zeros that the fit lacked."""
    dataset = result.dataset
    if dataset.parts != dataset.selected_parts:
        selection = np.equal.outer(dataset.selected_parts, dataset.parts) * 1.0
        parts = calculation.multiply_matrix(parts, _("Parts"), selection)
        parts = calculation.store(_("Parts"), parts)
        if not dataset.is_measurements:
            reject_zeros(calculation, parts.max().equals(0))
    if dataset.is_measurements or METHODS[result.model.method].uses_counts:
        return parts
    total = parts.sum()
    min_shares = np.minimum(np.nanmin(normalize_rows(dataset.values), axis=0), MAX_IMPUTED_SHARE)
    # Rounded, since each is one respondent's share.
    min_shares = np.array([float(f"{share:.2g}") for share in min_shares])
    parts = select(parts > 0, parts, calculation.add_constant(_("Zeros"), min_shares) * total)
    if dataset.data_kind == "shares":  # percentages may be typed as fractions, or the reverse
        log_ratio = (total / float(f"{dataset.median_total:.3g}")).log() / np.log(10)
        parts /= convert_operand(10) ** log_ratio.round()
    return calculation.store(_("Parts"), parts)


def _has_small_component(result: Result) -> bool:
    model, dataset, labels = result.model, result.dataset, result.grouping.assignment.groups
    numbers = np.array(model.component_groups)
    if np.count_nonzero(numbers) > model.group_count:  # some group has several components
        numbers = np.where(numbers == NO_GROUP, NO_GROUP, np.cumsum(numbers != NO_GROUP))
        model = replace(model, component_groups=tuple(numbers.tolist()), outlier_threshold=None)
        labels = model.predict(dataset.values).groups
    sizes = np.bincount(labels[dataset.is_distinct], minlength=numbers.max() + 1)[numbers]
    is_small = (numbers != NO_GROUP) & (sizes > 0) & (sizes < MIN_COMPONENT_ROWS)
    if isinstance(model.components, Mixture) and dataset.fit_weights is None:
        # A component that overlaps others is estimated from more rows than it is assigned.
        is_small &= model.components.weights * dataset.is_distinct.sum() < MIN_COMPONENT_ROWS
    return bool(is_small.any())


def _express_is_outlier(
    calculation: Calculation, result: Result, parts: Expression, scores: Scores
) -> Expression:
    model = result.model
    assert model.outlier_threshold is not None
    is_outlier = scores.outlier_score > model.outlier_threshold
    if METHODS[model.method].uses_counts:  # larger counts are less probable, but no more atypical
        max_total = float(f"{np.nansum(result.dataset.values, axis=1).max():.3g}")
        total = parts.sum()
        scaled_parts = parts * select(total > max_total, convert_operand(max_total) / total, 1)
        scaled_scores = express_scores(model.components, model.space, calculation, scaled_parts)
        assert scaled_scores is not None
        is_outlier *= scaled_scores.outlier_score > model.outlier_threshold
    return calculation.store(_("No group"), is_outlier)


def _express_constant_part_shift(
    calculation: Calculation, result: Result, parts: Expression
) -> Expression | None:
    dataset = result.dataset
    is_constant = ~np.isin(dataset.selected_parts, dataset.parts)
    if dataset.is_measurements or not is_constant.any():
        return None
    fitted_shares = np.nansum(normalize_rows(dataset.selected_values)[:, is_constant], axis=1)
    share = (parts * calculation.add_constant(_("Constant"), is_constant)).sum() / parts.sum()
    is_below = share < round(float(fitted_shares.min()) - MAX_CONSTANT_PART_SHIFT, 3)
    return is_below + (share > round(float(fitted_shares.max()) + MAX_CONSTANT_PART_SHIFT, 3))
