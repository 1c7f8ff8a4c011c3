"""Other groupings of the rows, which show how much a Box–Cox mixture's form could mislead."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.core.arrays import IntArray
from engine.core.blocks import attach_weights
from engine.core.row_operations import normalize_rows
from engine.models.em import StoppingRule, fit_mixture
from engine.models.gaussian import GaussianMixture
from engine.models.model import NO_GROUP
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.selection.result import Result

# Three steps gave 95% coverage on synthetic groups of unequal shapes. On real tables, more steps
# left the groups for other ones.
UNTIED_RULE = StoppingRule(0, 3, use_plain_em=True)
# Each covariance is shrunk toward the others by this many rows per axis, so a small group keeps it.
SHRINKAGE_ROWS_PER_AXIS = 10


def iter_perturbed_groups(
    result: Result, rows: IntArray, log_odds_error: float, rng: np.random.Generator
) -> Iterator[IntArray]:
    """Yield the groups of `rows` without end, with their boundaries randomly shifted and tilted.

    Each group's log odds gain a constant and a linear function of the shares, each with a standard
    deviation of `log_odds_error`. Only groups that overlap exchange any rows.
    """
    assignment = result.grouping.assignment
    log_probabilities = np.log(assignment.probabilities[rows] + 1e-300)
    roots = np.sqrt(np.nan_to_num(normalize_rows(result.grouping.values[rows])))
    offsets = roots - roots.mean(axis=0)
    offsets /= np.linalg.norm(offsets.std(axis=0)) + 1e-300
    features = np.column_stack([np.ones(len(offsets)), offsets])
    while True:
        coefficients = rng.normal(0, log_odds_error, (features.shape[1], result.model.group_count))
        new_groups = (log_probabilities + features @ coefficients).argmax(axis=1) + 1
        yield np.where(assignment.groups[rows] == NO_GROUP, NO_GROUP, new_groups)


def predict_with_untied_covariances(result: Result, rows: IntArray) -> IntArray:
    """Return the groups of `rows` after a few EM steps with a covariance for each component."""
    model, tied, groups = result.model, result.model.components, result.grouping.assignment.groups
    assert isinstance(tied, TiedGaussianMixture)
    n_components, is_inlier = tied.n_components, groups[rows] != NO_GROUP
    mixture = GaussianMixture(
        tied.weights[:n_components],
        False,
        tied.means[:n_components],
        np.repeat(tied.covariance[None], n_components, axis=0),
        "full",
        tied.data_variances,
        shrinkage_sample_size=SHRINKAGE_ROWS_PER_AXIS * len(tied.covariance),
    )
    blocks = model.encode(result.dataset.take_values(rows[is_inlier]))
    blocks = attach_weights(blocks, result.dataset.take_fit_weights(rows[is_inlier]))
    untied_model = replace(
        model,
        components=fit_mixture(mixture, blocks, UNTIED_RULE),
        component_groups=model.component_groups[:n_components],
        outlier_threshold=None,
    )
    new_groups = np.full(len(rows), NO_GROUP)
    new_groups[is_inlier] = untied_model.predict_encoded(blocks).groups
    return new_groups
