"""The configuration of a mixture family for one dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.events import Criterion
from engine.core.arrays import FloatArray
from engine.core.blocks import sum_block_weights
from engine.core.row_operations import compute_column_means, normalize_rows
from engine.models.mixture import Mixture
from engine.models.model import FeatureSpace

# Enough rows to estimate a one-component template.
TEMPLATE_SAMPLE_SIZE = 4000
# Within this difference in BIC, the odds against the worse fit are under 20 to 1.
BIC_CLOSE_MARGIN = 6.0


def compute_bic(mixture: Mixture, blocks: Sequence[Any], log_likelihood: float) -> float:
    n_samples = sum_block_weights(blocks)
    return -2 * log_likelihood + mixture.count_parameters() * float(np.log(n_samples))


def compute_sqrt_shares(values: FloatArray) -> FloatArray:
    """Return √shares with NaN imputed by column means, for k-means seeding of a Dirichlet."""
    if not np.isnan(totals := values.sum(axis=1, keepdims=True)).any():
        shares = values / totals
        return np.sqrt(shares, out=shares)
    sqrt_shares = np.sqrt(normalize_rows(values))
    return np.where(np.isnan(values), compute_column_means(sqrt_shares), sqrt_shares)


@dataclass(frozen=True, eq=False)
class MixtureSetup:
    method: str
    space: FeatureSpace
    templates: tuple[Mixture, ...]  # a one-component mixture for each variant to be compared
    compute_seeding_points: Callable[[FloatArray], FloatArray] = compute_sqrt_shares
    criterion: Criterion = "bic"
    compute_score: Callable[[Any, Sequence[Any], float], float] = compute_bic  # lower is better
    allows_noise_component: bool = True  # one is added only if it improves the score
    # Of the values and their weights. It is added to the log-likelihood.
    compute_log_jacobian: Callable[[FloatArray, FloatArray | None], float] = lambda *_: 0.0
    # True if the first M-step does not depend on the template's parameters.
    skips_template_fit: bool = False
    prefers_kmeans_init: bool = False  # k-means++ seeds alone give it poor starts
