"""Matching groups to the clusters of subsamples, on contingency tables computed by hand."""

from itertools import cycle, islice

import numpy as np
import pytest

from engine.evaluation.recovery import Recovery, compute_recoveries

# Rows are NO_GROUP and three groups. Columns are NO_GROUP and the clusters.
PERMUTED = np.array([[0, 0, 0, 0], [0, 0, 50, 0], [0, 0, 0, 30], [0, 20, 0, 0]])
MERGED = np.array([[0, 0, 0], [0, 50, 0], [0, 0, 30], [0, 0, 20]])
SPLIT = np.array([[0, 0, 0, 0, 0], [0, 30, 20, 0, 0], [0, 0, 0, 30, 0], [0, 0, 0, 0, 20]])
REASSIGNED = np.array([[0, 0, 0, 0], [0, 40, 10, 0], [0, 0, 30, 0], [15, 0, 0, 5]])
NOT_FITTED = np.array([[0, 0], [50, 0], [30, 0], [20, 0]])


def test_score_is_the_mean_of_the_best_jaccard_indices():
    assert compute_recoveries([PERMUTED, MERGED, MERGED, SPLIT]) == [
        Recovery(pytest.approx((3 + 30 / 50) / 4), 4, "split", 1),
        Recovery(pytest.approx((2 + 2 * 30 / 50) / 4), 4, "merged", 2, merged_group=3),
        Recovery(pytest.approx((2 + 2 * 20 / 50) / 4), 4, "merged", 2, merged_group=2),
    ]


def test_rows_in_no_group_are_not_a_match():
    recoveries = compute_recoveries([REASSIGNED, NOT_FITTED])
    assert [2 * recovery.score for recovery in recoveries] == pytest.approx([0.8, 0.75, 0.25])
    assert {recovery.change for recovery in recoveries} == {"reassigned"}


@pytest.mark.parametrize(("tables", "expected"), [([PERMUTED], 6), ([PERMUTED, MERGED], 20)])
def test_resampling_stops_early_only_if_the_subsamples_agree(tables, expected):
    assert compute_recoveries(islice(cycle(tables), 20))[0].subsample_count == expected
