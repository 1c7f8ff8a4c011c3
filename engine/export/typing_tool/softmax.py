"""Multinomial logistic regression, for several subsets of the features at once."""

__lazy_modules__ = ["scipy.optimize"]

import numpy as np
import scipy.optimize

from engine.clustering.network import apply_softmax
from engine.core.arrays import FloatArray
from engine.core.progress import ProgressCallback

# A typical p(1 − p) at the optimum. It affects only the preconditioner.
MEAN_CURVATURE = 0.02


def fit_nested_regressions(
    features: FloatArray,
    targets: FloatArray,
    feature_counts: list[int],
    penalty: float,
    max_iter: int,
    progress: ProgressCallback,
) -> FloatArray:
    """Return L × K × F coefficients. Model l uses the first `feature_counts[l]` features.

    `features` is F × N, the first being constant, and `targets` is K × N probabilities. `penalty`
    is the precision of a Gaussian prior on the coefficients of the standardized features.
    """
    feature_count, row_count = features.shape
    # Cholesky whitening mixes a feature only with earlier ones, so the subsets stay nested.
    gram = features @ features.T / row_count
    variances = features.var(axis=1)
    variances = np.where(variances > 1e-12 * gram.diagonal(), variances, 1 + gram.diagonal())
    variances[0] = 1e-6  # the intercept is nearly free, and any other constant is held at zero
    ridge = np.diag(penalty / MEAN_CURVATURE / row_count * variances + 1e-6 * variances)
    whitening = np.linalg.inv(np.linalg.cholesky(gram + ridge))
    prior_precision = penalty * (whitening * variances) @ whitening.T
    whitened, targets = (whitening @ features).astype(np.float32), targets.astype(np.float32)
    mask = np.arange(feature_count) < np.array(feature_counts)[:, None, None]
    shape = (len(feature_counts), len(targets), feature_count)
    target_moments = targets @ whitened.T

    def compute_loss(vector: FloatArray) -> tuple[float, FloatArray]:
        progress(0.0)
        flat_logits = vector.reshape(-1, feature_count).astype(np.float32) @ whitened
        logits = flat_logits.reshape(*shape[:2], row_count)
        maxima = logits.max(axis=1).sum(dtype=float)
        log_partition = maxima - np.log(apply_softmax(logits).max(axis=1)).sum(dtype=float)
        coefficients = vector.reshape(shape)
        prior_gradient = coefficients @ prior_precision
        loss = log_partition + (coefficients * (prior_gradient / 2 - target_moments)).sum()
        gradient = (flat_logits @ whitened.T).reshape(shape) - target_moments
        return loss / row_count, (mask * (gradient + prior_gradient)).ravel() / row_count

    solution = scipy.optimize.minimize(
        compute_loss,
        np.zeros(np.prod(shape)),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_iter, "maxfun": 2 * max_iter, "gtol": 1e-6, "maxcor": 5},
    )
    return solution.x.reshape(shape) @ whitening
