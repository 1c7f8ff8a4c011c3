"""Each feature space as formulas, for complete rows. They mirror its `compute_features`."""

from functools import singledispatch

import numpy as np
from scipy.special import digamma

from engine.core.translation import _
from engine.export.typing_tool.calculation import Calculation
from engine.export.typing_tool.expressions import Expression, compute_maximum, select
from engine.models.box_cox import BoxCoxCoordinates
from engine.models.censored_log_ratios import CensoredLogRatioCoordinates
from engine.models.coordinates import (
    Coordinates,
    LogRatioCoordinates,
    MeasurementCoordinates,
    ShareCoordinates,
    UnitVectorCoordinates,
)
from engine.preprocessing.share_space import ShareSpace

# Terms of the series for the mean log over a rounding interval. The rest is under 1e-5.
ROUNDING_TERM_COUNT = 4
# Spreadsheets have no digamma. A central difference of lnΓ with this relative step has 7 digits.
DIGAMMA_STEP = 1e-4


def express_points(space: Coordinates, calculation: Calculation, parts: Expression) -> Expression:
    features = express_features(space, calculation, parts)
    offsets = features - calculation.add_constant(_("Centre"), space.center)
    points = calculation.multiply_matrix(offsets, _("Axes"), space.axes.T)
    return calculation.store(_("Coordinates"), points)


def express_log_shares(
    space: ShareSpace, calculation: Calculation, parts: Expression
) -> Expression:
    """Return the log shares, with 0 for a zero."""
    log_shares = (parts / parts.sum()).log()
    if space.rounding_steps.any():
        steps = calculation.add_constant(_("Rounding"), space.rounding_steps)
        half_widths = steps / compute_maximum(parts, steps) / 2
        for j in range(1, ROUNDING_TERM_COUNT + 1):
            log_shares -= half_widths ** (2 * j) / (2 * j * (2 * j + 1))
    is_positive = parts > 0
    return select(is_positive * (is_positive.sum() > 1), log_shares, 0)


@singledispatch
def express_features(space: Coordinates, calculation: Calculation, parts: Expression) -> Expression:
    raise NotImplementedError(f"no formulas for the space {type(space).__name__}")


@express_features.register
def _express_measurements(
    space: MeasurementCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    return parts


@express_features.register
def _express_shares(
    space: ShareCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    return parts / parts.sum()


@express_features.register
def _express_unit_vectors(
    space: UnitVectorCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    features = express_features(space.base_coordinates, calculation, parts)
    scales = calculation.add_constant(_("Axes"), space.axes.diagonal())
    norm = ((features * scales) ** 2).sum() ** 0.5
    return features / select(norm > 0, norm, 1)


@express_features.register
def _express_box_cox(
    space: BoxCoxCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    shares = parts / parts.sum()
    if space.exponent:
        return shares**space.exponent
    zero_shares = calculation.add_constant(_("Zeros"), space.imputer.zero_shares)
    log_shares = compute_maximum(shares, zero_shares).log()
    return log_shares - log_shares.sum() / parts.width


@express_features.register
def _express_log_ratios(
    space: LogRatioCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    log_shares = express_log_shares(space.shares, calculation, parts)
    if not len(space.shares.zero_parts):
        return log_shares
    if space.rescales_for_zeros:
        log_shares += _express_observed_log_share(space, calculation, parts)
    zero_log_shares = calculation.add_constant(_("Zeros"), space.zero_log_shares)
    return select(parts > 0, log_shares, zero_log_shares)


def _express_observed_log_share(
    space: LogRatioCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    """Return the expected log of the positive parts' combined share."""
    alpha_sum = (calculation.add_constant("α", space.alpha) * (parts > 0)).sum()
    upper, lower = ((alpha_sum * (1 + step)).gammaln() for step in (DIGAMMA_STEP, -DIGAMMA_STEP))
    shift = (upper - lower) / (alpha_sum * (2 * DIGAMMA_STEP)) - digamma(space.alpha.sum())
    return calculation.store("ψ", shift)


@express_features.register
def _express_censored_log_ratios(
    space: CensoredLogRatioCoordinates, calculation: Calculation, parts: Expression
) -> Expression:
    imputed = np.where(space.absence_rates > 0, space.missing_log_shares, space.zero_log_shares)
    log_shares = express_log_shares(space.shares, calculation, parts)
    return select(parts > 0, log_shares, calculation.add_constant(_("Zeros"), imputed))
