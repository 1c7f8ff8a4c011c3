import numpy as np
import pytest

from engine.evaluation.method_comparison import _match_groups


@pytest.mark.parametrize(
    ("overlap", "expected"),
    [
        ([[10, 9], [8, 0]], [2, 1]),  # a greedy match would total 10, not 17
        ([[0, 1, 7], [5, 0, 0]], [3, 1]),
        ([[1, 0], [0, 9], [0, 2], [8, 0]], [3, 2, 4, 1]),
    ],
)
def test_matching_maximizes_total_overlap_and_numbers_unmatched_groups_last(overlap, expected):
    assert _match_groups(np.array(overlap, float)) == expected
