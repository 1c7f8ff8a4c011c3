"""Every suitable method fitted to the same rows, with its groups numbered to match a Result."""

from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.agreement import compute_adjusted_rand_index
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray, IntArray
from engine.core.diagnostics import InputError
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.evaluation.contingency import compute_expected_contingency
from engine.models.model import Model
from engine.selection.result import Result
from engine.selection.search import run_search
from engine.selection.suitability import list_suitable_methods

# Enough rows to measure agreement between methods, and few enough to run them all in seconds.
SAMPLE_SIZE = 5000


@dataclass(frozen=True, eq=False)
class MethodComparison:
    method: str
    group_count: int
    model: Model  # its group numbers may not be consecutive
    groups: IntArray  # the group number of each sampled row


def compare_methods(
    result: Result, group_count: int | None, progress: ProgressCallback
) -> list[MethodComparison]:
    """Fit each suitable method to a sample of the rows, skipping any that raises InputError.

    If `group_count` is None, each method selects its own.
    """
    rows = result.dataset.sample_rows(SAMPLE_SIZE, result.settings.seed)
    dataset, values = replace(result.dataset, training_rows=rows), result.dataset.take_values(rows)
    methods = [
        method
        for method in list_suitable_methods(dataset, result.settings)
        if method == result.model.method or not METHODS[method].is_too_slow(dataset)
    ]
    comparisons = []
    for index, method in enumerate(methods):
        settings = replace(result.settings, method=method, group_count=group_count)
        method_progress = report_fixed_fraction(progress, index / len(methods))
        try:
            model = run_search(dataset, settings, method_progress).selected.model
        except InputError:
            continue
        assignment = model.predict(values)
        overlap = compute_expected_contingency(assignment, result.grouping, rows)
        matched_model = model.with_group_numbers(_match_groups(overlap))
        comparison = MethodComparison(method, model.group_count, matched_model, assignment.groups)
        comparisons.append(comparison)
    return comparisons


def compute_agreement_matrix(comparisons: list[MethodComparison]) -> FloatArray:
    """Return the symmetric matrix of adjusted Rand indices between the methods' groups."""
    labelings = [comparison.groups for comparison in comparisons]
    return np.array([[compute_adjusted_rand_index(a, b) for a in labelings] for b in labelings])


def _match_groups(overlap: FloatArray) -> list[int]:
    """Return a distinct 1-based column number for each row, maximizing the total `overlap`.

    Unmatched rows get the numbers after the last column.
    """
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(overlap, maximize=True)
    group_numbers = np.zeros(len(overlap), int)
    group_numbers[rows] = columns + 1
    group_numbers[group_numbers == 0] = np.arange(overlap.shape[1], len(overlap)) + 1
    return group_numbers.tolist()
