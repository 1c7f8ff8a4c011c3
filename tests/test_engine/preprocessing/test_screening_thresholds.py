"""Outlier exclusion and duplicate removal, on both sides of each threshold."""

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import run_analysis
from tests.tables import planted, table_of

UNIT_RANGE = [0, *np.linspace(-1, 1, 41)]  # the second 0 keeps the median at 0 with one outlier


@pytest.mark.parametrize(
    ("inliers", "outliers", "expected_count"),
    [
        (UNIT_RANGE, [195], 0),
        (UNIT_RANGE, [205], 1),
        (UNIT_RANGE, [1e4, 2e4, 3e4, 4e4], 4),
        (UNIT_RANGE, [1e4, 2e4, 3e4, 4e4, 5e4], 0),
        (UNIT_RANGE, [1e4] * 10, 10),  # under a fifth of the rows
        (UNIT_RANGE, [1e4] * 11, 0),
        (
            [-2, -1, 0, 1, 2] * 8,
            [1e4],
            1,
        ),  # three distinct deviations from the median define a scale
        ([-1, 0, 1] * 13, [1e4], 0),
    ],
)
def test_a_few_values_200_times_beyond_the_inlier_range_are_excluded(
    inliers, outliers, expected_count
):
    column = np.array([*inliers, *outliers])
    values = np.column_stack([column, np.random.default_rng(0).normal(size=len(column))])
    settings = Settings(data_kind="measurements", method="gaussian", group_count=1)
    assert run_analysis(table_of(values), settings).grouping.excluded_count == expected_count


@pytest.mark.parametrize(
    ("distinct_count", "copy_counts", "is_counted_once"),
    [
        (60, [2, 3, 4], True),
        (60, [2, 3, 4, 5], False),
        (1000, range(2, 12), True),  # 1% of the rows
        (1000, range(2, 13), False),
        (100, [2] * 21 + [5] * 9, True),  # over two thirds have the same number of copies
        (100, [2] * 19 + [5] * 11, False),
        (200, [2] * 60 + [3] * 5, True),  # chance would give about 18 rows a third copy
        (200, [2] * 60 + [3] * 7, False),
    ],
)
def test_duplicates_count_once_if_rare_or_equally_frequent(
    distinct_count, copy_counts, is_counted_once
):
    repeat_counts = np.ones(distinct_count, int)
    repeat_counts[: len(copy_counts)] = copy_counts
    values = planted((distinct_count,))[0].repeat(repeat_counts, axis=0)
    expected = distinct_count if is_counted_once else len(values)
    assert len(prepare_dataset(table_of(values), Settings()).training_rows) == expected
