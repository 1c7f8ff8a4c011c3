"""Columns that contain others and an unlisted remainder, as the gates of a cytometer do.

A dominant part also bounds the others. But it is a common denominator, so their ratios to it are
positively correlated, whereas the children of a parent compete for it.
"""

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.row_operations import subsample_rows
from engine.preprocessing.parts.containment import BOUND_TOLERANCE

# Among more columns, or in fewer rows, some run of columns would qualify by chance.
MAX_COLUMN_COUNT, MIN_ROW_COUNT = 40, 20
SAMPLE_SIZE = 100
# Children are at least this share of their parent on average.
MIN_CHILD_SHARE = 0.5
# The standard deviation of their sum is under this fraction of that of independent columns.
MAX_SPREAD_RATIO = 0.95
# Their sum is within this many standard deviations of the parent on average, yet never exceeds it.
MAX_MARGIN_Z_SCORE = 4.0


def find_nested_columns(values: FloatArray) -> BoolArray:
    """Return the mask of the parents, if all columns of N × D `values` form one tree.

    The tree must have several parents, since one could be a dominant part.
    """
    is_parent, is_root = np.zeros(values.shape[1], bool), np.ones(values.shape[1], bool)
    if not 4 <= values.shape[1] <= MAX_COLUMN_COUNT or len(values) < MIN_ROW_COUNT:
        return is_parent
    values = subsample_rows(values, SAMPLE_SIZE)
    order = np.argsort(values.mean(axis=0)).tolist()
    for index in order if (BOUND_TOLERANCE * values <= values[:, order[-1:]]).all() else ():
        is_bounded = (BOUND_TOLERANCE * values <= values[:, [index]]).all(axis=0) & is_root
        is_bounded[index] = False
        if not is_bounded.any() or values[:, index].min() <= 0:
            continue
        child_indices = np.flatnonzero(is_bounded)
        ratios = values[:, child_indices] / values[:, [index]]
        run = _find_children(ratios, is_parent[child_indices], bool(is_parent.sum() > 1))
        is_parent[index], is_root[child_indices[run]] = len(run) > 0, False
    return is_parent & (is_root.sum() == 1 < is_parent.sum())


def _find_children(ratios: FloatArray, is_parent: BoolArray, is_established: bool) -> IntArray:
    """Return the indices of the run of columns that fills a parent best, or none.

    `ratios` (N × D) are relative to the parent. A run with one of `is_parent` need not compete
    and, if the tree `is_established`, need not nearly fill the parent either.
    """
    edges = np.arange(ratios.shape[1] + 1)
    starts, ends = np.nonzero(edges[:, None] < edges)

    def sum_runs(array: FloatArray) -> FloatArray:
        cumulative_sums = np.cumulative_sum(array, axis=-1, include_initial=True)
        return cumulative_sums[..., ends] - cumulative_sums[..., starts]

    sums, has_parent = sum_runs(ratios), sum_runs(is_parent * 1.0) > 0
    means, spreads = sums.mean(axis=0), sums.std(axis=0)
    is_competing = spreads < MAX_SPREAD_RATIO * np.sqrt(sum_runs(ratios.var(axis=0)))
    is_filling = (means >= MIN_CHILD_SHARE) & (1 - means <= MAX_MARGIN_Z_SCORE * spreads + 0.01)
    is_candidate = is_filling & (is_competing | has_parent)
    is_candidate |= is_established & has_parent & (ends - starts == ratios.shape[1])
    is_candidate &= BOUND_TOLERANCE * sums.max(axis=0) <= 1
    best = np.where(is_candidate, means, -1).argmax()
    return edges[starts[best] : ends[best] * is_candidate[best]]
