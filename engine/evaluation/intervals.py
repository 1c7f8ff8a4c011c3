"""Bootstrap intervals for each group's size and means, given the model and its number of groups."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray, IntArray
from engine.core.blocks import attach_weights, take_rows
from engine.core.diagnostics import InputError
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.sample_weights import apply_weights, compute_effective_sizes, take_weights
from engine.evaluation.contingency import compute_contingency_table
from engine.evaluation.form_error import iter_perturbed_groups, predict_with_untied_covariances
from engine.evaluation.sampling import sample_by_group
from engine.models.em import StoppingRule, fit_mixture
from engine.models.grouping import Grouping, compute_group_means
from engine.models.mixture import Mixture
from engine.selection.result import Result
from engine.selection.search import run_search

# Enough to estimate an interval's width with a relative error of about 1/8.
RESAMPLE_COUNT = 30
# A large table is resampled from a pool of about this many rows.
POOL_SIZE = 1500
# The groups' shapes are compared once, on a larger pool, whose own sampling error is negligible.
SHAPE_POOL_CELLS = 100_000
# A refit only has to assign rows, so it has a looser tolerance and fewer starts than a fit.
REFIT_STOPPING_RULE, REFIT_N_STARTS = StoppingRule(1e-5, 25), 4
# The 97.5% quantile of Student's t with RESAMPLE_COUNT - 1 degrees of freedom: a 95% interval.
T_CRITICAL_VALUE = 2.05


@dataclass(frozen=True, eq=False)
class _Pool:
    """A sample of a result's rows, in which a rare group is overrepresented."""

    grouping: Grouping
    rows: IntArray
    group_weights: FloatArray  # each label's training rows per sampled row

    def compute_estimates(
        self, groups: IntArray, indices: IntArray | slice = slice(None)
    ) -> FloatArray:
        """Return each label's share of `rows[indices]`, given their `groups`, and its means."""
        grouping, rows, label_count = self.grouping, self.rows[indices], len(self.group_weights)
        row_weights = take_weights(grouping.sample_weights, rows)
        weights = apply_weights(self.group_weights[grouping.assignment.groups[rows]], row_weights)
        means = compute_group_means(
            self._values[indices], groups, label_count, grouping.is_measurements, row_weights
        )
        return np.column_stack([np.bincount(groups, weights, label_count) / weights.sum(), means])

    @cached_property
    def _values(self) -> FloatArray:
        return take_rows(self.grouping.values, self.rows)


def compute_intervals(result: Result, progress: ProgressCallback) -> tuple[FloatArray, FloatArray]:
    """Return 95% intervals of the shares of rows (2 × labels) and the means (2 × labels × parts).

    The labels are NO_GROUP and then the groups.
    """
    grouping, rng = result.grouping, np.random.default_rng(result.settings.seed)
    pool = _Pool(grouping, *sample_by_group(result, POOL_SIZE, rng))
    replicates = np.full(
        (RESAMPLE_COUNT, grouping.group_count + 1, 1 + len(grouping.parts)), np.nan
    )
    for resample_index in range(RESAMPLE_COUNT):
        progress(fraction := resample_index / RESAMPLE_COUNT)
        refit_progress = report_fixed_fraction(progress, fraction)
        indices = rng.integers(len(pool.rows), size=len(pool.rows))
        refit_groups = _refit_and_predict(result, pool.rows, indices, rng, refit_progress)
        if refit_groups is not None:
            replicates[resample_index] = pool.compute_estimates(refit_groups[indices], indices)

    # The size ratio rescales the sampling variance from the pool's size to the table's.
    variances = _compute_variances(replicates) / _compute_size_ratios(result, pool.rows)[:, None]
    if log_odds_error := METHODS[result.model.method].log_odds_error:
        variances += _compute_form_variances(result, pool, log_odds_error, rng)
    radii = T_CRITICAL_VALUE * np.sqrt(variances)
    intervals = np.column_stack([grouping.group_shares, grouping.means]) + np.array([-radii, radii])
    mean_range = (-np.inf, np.inf) if grouping.is_measurements else (0, 1)
    return intervals[..., 0].clip(0, 1), intervals[..., 1:].clip(*mean_range)


def _compute_form_variances(
    result: Result, pool: _Pool, log_odds_error: float, rng: np.random.Generator
) -> FloatArray:
    """Return the mean squared error that the transform and the shared covariance could cause."""
    perturbed_groups = iter_perturbed_groups(result, pool.rows, log_odds_error, rng)
    replicates = [pool.compute_estimates(next(perturbed_groups)) for _ in range(RESAMPLE_COUNT)]
    size = max(POOL_SIZE, SHAPE_POOL_CELLS // len(result.dataset.parts))
    pool = _Pool(result.grouping, *sample_by_group(result, size, rng))
    untied_estimates = pool.compute_estimates(predict_with_untied_covariances(result, pool.rows))
    biases = untied_estimates - pool.compute_estimates(result.grouping.assignment.groups[pool.rows])
    return _compute_variances(np.array(replicates)) + np.nan_to_num(biases) ** 2


def _compute_size_ratios(result: Result, pool: IntArray) -> FloatArray:
    """Return each label's effective sample size in the training rows, divided by that in `pool`."""
    grouping, labels = result.grouping, np.arange(result.model.group_count + 1)
    table_sizes, pool_sizes = (
        compute_effective_sizes(
            np.equal.outer(labels, grouping.assignment.groups[rows]),
            take_weights(grouping.sample_weights, rows),
        ).clip(1)
        for rows in (result.dataset.training_rows, pool)
    )
    return table_sizes / pool_sizes


def _refit_and_predict(
    result: Result,
    pool: IntArray,
    sample_indices: IntArray,
    rng: np.random.Generator,
    progress: ProgressCallback,
) -> IntArray | None:
    """Refit to `pool[sample_indices]`, and return each pool row's group, numbered as in `result`.

    Return None if the method cannot fit those rows, as happens in a very small table.
    """
    model, dataset = replace(result.model, outlier_threshold=None), result.dataset
    if isinstance(model.components, Mixture):
        blocks = model.encode(dataset.take_values(pool[sample_indices]))
        blocks = attach_weights(blocks, dataset.take_fit_weights(pool[sample_indices]))
        mixture = fit_mixture(model.components, blocks, REFIT_STOPPING_RULE)
        return replace(model, components=mixture).predict(dataset.take_values(pool)).groups
    settings = replace(
        result.settings,
        method=model.method,
        group_count=len(model.component_groups),
        n_starts=result.settings.n_starts or REFIT_N_STARTS,
        seed=int(rng.integers(2**31)),
    )
    resampled_dataset = dataset.select_rows(pool[sample_indices])
    if np.isnan(resampled_dataset.values).all(axis=0).any():
        return None
    try:
        refitted_model = run_search(resampled_dataset, settings, progress).selected.model
    except InputError:
        return None
    refit_groups = refitted_model.predict(dataset.take_values(pool)).groups
    shape = len(model.component_groups) + 1, model.group_count + 1
    groups = result.grouping.assignment.groups[pool]
    return compute_contingency_table(refit_groups, groups, shape).argmax(axis=1)[refit_groups]


def _compute_variances(replicates: FloatArray) -> FloatArray:
    return np.asarray(np.ma.masked_invalid(replicates).var(axis=0, ddof=1).filled(np.nan))
