"""The closed form of each family's scores. A family without one is approximated."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any

import numpy as np
from scipy.special import gammaln

from engine.clustering.centroids import Centroids
from engine.clustering.distances import Metric
from engine.clustering.leaf_space import LeafSpace
from engine.clustering.methods.hierarchical import LinkageTree
from engine.clustering.methods.kmedoids import Medoids
from engine.clustering.network import Network
from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import (
    Expression,
    compute_maximum,
    convert_operand,
    select,
)
from engine.export.typing_tool.features import express_log_shares, express_points
from engine.models.censored_log_ratios import CensoredLogRatioCoordinates
from engine.models.coordinates import Coordinates
from engine.models.dirichlet import DirichletMixture
from engine.models.dirichlet_multinomial import DirichletMultinomialMixture
from engine.models.gaussian import GaussianMixture
from engine.models.missing_values import LOG_TWO_PI
from engine.models.mixture import MIN_EXPONENT
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.preprocessing.share_space import ShareSpace

# Each row inverts a matrix of this size for each Gaussian component. More would be too slow.
MAX_ABSENT_PARTS = 60


@dataclass(frozen=True)
class Scores:
    logits: Expression  # K: the log responsibilities, up to a constant
    outlier_score: Expression


def express_exponentials(logits: Expression) -> Expression:
    """Return exp(`logits`), scaled so that the largest is 1."""
    return compute_maximum(logits - logits.max(), MIN_EXPONENT).exp()


def express_network_logits(
    network: Network, calculation: Calculation, points: Expression
) -> Expression:
    add_constant = calculation.add_constant

    def apply_layer(label: str, weights: FloatArray) -> Expression:
        biases = add_constant(_("Constant"), weights[:, 0])
        return points @ add_constant(label, weights[:, 1:].T) + biases

    logits = apply_layer("V", network.linear)
    if len(network.hidden):
        logits += apply_layer("W", network.hidden).abs() @ add_constant("U", network.output.T)
    return calculation.store(_("Score"), logits)


def express_min_distance(
    calculation: Calculation, points: Expression, centers: FloatArray, metric: Metric
) -> Expression:
    return _convert_to_distance(_express_costs(calculation, points, centers, metric).min(), metric)


@singledispatch
def express_scores(
    components: object, space: Any, calculation: Calculation, parts: Expression
) -> Scores | None:
    """Mirror `components.compute_responsibilities`, or return None and add nothing."""
    return None


@express_scores.register
def _decline_medoids(
    components: Medoids, space: Any, calculation: Calculation, parts: Expression
) -> None:
    """Return None, since a medoid is one respondent's row."""


@express_scores.register
def _express_centroids(
    components: Centroids, space: Coordinates, calculation: Calculation, parts: Expression
) -> Scores:
    points, centers = express_points(space, calculation, parts), components.assignment_centers
    centers = components.points if centers is None else centers
    cost = _express_costs(calculation, points, centers, components.metric)
    logits = select(cost > cost.min(), MIN_EXPONENT, 0)
    if components.temperature:
        logits = cost / -components.temperature
    return Scores(logits, _convert_to_distance(cost.min(), components.metric))


@express_scores.register
def _express_tree(
    components: LinkageTree, space: LeafSpace, calculation: Calculation, parts: Expression
) -> Scores | None:
    if components.classifier is None:  # it assigns by the nearest leaf, a respondent's row
        return None
    points = express_points(space.coordinates, calculation, parts)
    logits = express_network_logits(components.classifier, calculation, points)
    distance = express_min_distance(calculation, points, components.anonymous_centers, "euclidean")
    return Scores(select(logits < logits.max(), MIN_EXPONENT, 0), distance)


@express_scores.register
def _express_dirichlet(
    components: DirichletMixture, space: ShareSpace, calculation: Calculation, parts: Expression
) -> Scores:
    alpha, zero_parts = components.alpha, components.zero_parts
    positive_terms, zero_terms = -gammaln(alpha), np.zeros_like(alpha)
    if len(zero_parts):
        positive_terms[:, zero_parts] += np.log1p(-components.absence_probabilities)
        zero_terms[:, zero_parts] = components.zero_model.log_probability
    add_constant, is_positive = calculation.add_constant, parts > 0
    alphas = add_constant("α", alpha.T)
    log_joint = express_log_shares(space, calculation, parts) @ (alphas - 1)
    log_joint += (is_positive @ alphas).gammaln()
    log_joint += is_positive @ add_constant(_("Zeros"), (positive_terms - zero_terms).T)
    log_joint += add_constant(_("Constant"), np.log(components.weights) + zero_terms.sum(axis=1))
    return _create_mixture_scores(calculation.store(_("Score"), log_joint))


@express_scores.register
def _express_dirichlet_multinomial(
    components: DirichletMultinomialMixture, space: Any, calculation: Calculation, parts: Expression
) -> Scores:
    total = parts.sum()
    log_coefficient = calculation.store(
        _("Constant"), (total + 1).gammaln() - (parts + 1).gammaln().sum()
    )
    log_joints = [
        (parts + calculation.add_constant("α", alpha)).gammaln().sum()
        - (total + alpha.sum()).gammaln()
        + log_coefficient
        + (np.log(weight) + gammaln(alpha.sum()) - gammaln(alpha).sum())
        for weight, alpha in zip(components.weights, components.alpha, strict=True)
    ]
    return _create_mixture_scores(calculation.store(_("Score"), *log_joints))


@express_scores.register
def _express_tied_gaussian(
    components: TiedGaussianMixture, space: Coordinates, calculation: Calculation, parts: Expression
) -> Scores:
    points, log_weights = express_points(space, calculation, parts), np.log(components.weights)
    distances = [
        _express_squared_distance(calculation, points, mean, components.covariance)
        for mean in components.means[: components.n_components]
    ]
    log_joints = [
        (log_weight + components.max_log_density) - distance / 2
        for log_weight, distance in zip(log_weights, distances, strict=False)
    ]
    if components.has_noise_component:
        log_joints.append(convert_operand(log_weights[-1] + components.noise_log_density))
    scores = _create_mixture_scores(calculation.store(_("Score"), *log_joints))
    return Scores(scores.logits / components.temperature, scores.outlier_score)


@express_scores.register
def _express_gaussian(
    components: GaussianMixture, space: Coordinates, calculation: Calculation, parts: Expression
) -> Scores | None:
    is_absent, variances = np.zeros(parts.width, bool), None
    if isinstance(space, CensoredLogRatioCoordinates):
        if (is_absent := space.absence_rates > 0).sum() > MAX_ABSENT_PARTS:
            return None
        steps = calculation.add_constant(_("Rounding"), space.shares.rounding_steps)
        is_censored = calculation.add_constant(_("Zeros"), ~is_absent)
        variances = select(
            parts > 0, (steps / compute_maximum(parts, steps)) ** 2 / 12, is_censored
        )
    points, is_missing = express_points(space, calculation, parts), None
    if is_absent.any():
        selection = np.eye(parts.width)[:, is_absent]
        is_missing = calculation.multiply_matrix(parts.equals(0), _("Zeros"), selection)
        is_missing = calculation.store(_("Zeros"), is_missing)
    log_joints = []
    for index, covariance in enumerate(components.covariances):
        mean, projection = components.means[index], np.linalg.solve(covariance, space.axes)
        distance = _express_squared_distance(calculation, points, mean, covariance)
        if variances:
            precisions = (space.axes * projection).sum(axis=0)
            distance += (variances * calculation.add_constant("Λ", precisions)).sum()
        missing_count: Expression | float = 0.0
        log_determinant = np.linalg.slogdet(covariance)[1] + len(mean) * LOG_TWO_PI
        constant = float(np.log(components.weights[index]) - log_determinant / 2)
        constant -= float(components.rounding_penalties[index])
        log_normalizer: Expression | float = constant
        if is_missing:
            offsets, missing_count = points - calculation.add_constant("μ", mean), is_missing.sum()
            gain, log_volume = _marginalize_missing(
                calculation, offsets, is_missing, space.axes[:, is_absent], projection[:, is_absent]
            )
            distance, log_normalizer = distance - gain, log_volume + constant
        log_kernel = distance / -2
        if (dof := components.degrees_of_freedom) is not None:
            exponent = (dof + len(mean) - convert_operand(missing_count)) / 2
            log_kernel = exponent.gammaln() - exponent * ((distance + dof) / 2).log()
            log_kernel += dof / 2 * np.log(dof / 2) - gammaln(dof / 2)
        log_joints.append(log_kernel + log_normalizer)
    return _create_mixture_scores(calculation.store(_("Score"), *log_joints))


def _express_costs(
    calculation: Calculation, points: Expression, centers: FloatArray, metric: Metric
) -> Expression:
    """Mirror `compute_costs`."""
    offsets = (points - calculation.add_constant("μ", center) for center in centers)
    costs = [(each.abs() if metric == "manhattan" else each**2).sum() for each in offsets]
    return calculation.store(_("Distance"), *costs)


def _convert_to_distance(cost: Expression, metric: Metric) -> Expression:
    return {"euclidean": cost**0.5, "cosine": cost / 2, "manhattan": cost}[metric]


def _express_squared_distance(
    calculation: Calculation, points: Expression, mean: FloatArray, covariance: FloatArray
) -> Expression:
    """Return the squared Mahalanobis distance."""
    whitening = np.triu(np.linalg.inv(np.linalg.cholesky(covariance)).T)
    offsets = points - calculation.add_constant("μ", mean)
    return (calculation.multiply_matrix(offsets, "Σ^−½", whitening) ** 2).sum()


def _marginalize_missing(
    calculation: Calculation,
    offsets: Expression,
    is_missing: Expression,
    axes: FloatArray,
    projection: FloatArray,
) -> tuple[Expression, Expression]:
    """Return the fall in squared distance and the log normalizer, as in MissingConditional.

    `axes` (V) and `projection` (ΛV) are d × Z, for the Z parts that can be missing.
    """
    # A unit diagonal keeps the determinant within range.
    scales = np.sqrt((axes * projection).sum(axis=0))
    identity = np.eye(len(scales))
    correlations = calculation.add_constant(
        "Λ", (axes / scales).T @ (projection / scales) - identity
    )
    precision = (is_missing.transpose() @ is_missing) * correlations
    precision += calculation.add_constant("I", identity)
    gradient = is_missing * (offsets @ calculation.add_constant("ΛV", projection / scales))
    log_scales = calculation.add_constant(_("Constant"), LOG_TWO_PI / 2 - np.log(scales))
    log_volume = (is_missing * log_scales).sum() - precision.determinant().log() / 2
    return ((gradient @ precision.invert()) * gradient).sum(), log_volume


def _create_mixture_scores(log_joint: Expression) -> Scores:
    return Scores(log_joint, 0 - log_joint.max() - express_exponentials(log_joint).sum().log())
