"""The ranking of log-ratios, against analysis of variance and an exhaustive search."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from engine.core.table import Column, Composition, Table
from engine.summaries.log_ratios import rank_log_ratios
from tests.test_engine.groupings import create_grouping


def create_log_normal_grouping(seed, part_count=6, zero_part=None):
    rng = np.random.default_rng(seed)
    labels = np.arange(120) % 3
    values = np.exp(rng.normal(size=(3, part_count))[labels] + rng.normal(size=(120, part_count)))
    if zero_part is not None:
        values[labels == 0, zero_part] = 0
    names = tuple(f"p{index}" for index in range(part_count))
    columns = tuple(map(Column, names, values.T, strict=True))
    return create_grouping(Table("t", columns, np.arange(120), (Composition(names),)), labels + 1)


def compute_wilks_lambda(grouping, pairs):
    logs, groups = np.log(grouping.values), grouping.assignment.groups
    points = np.column_stack([logs[:, first] - logs[:, second] for first, second in pairs])
    within = np.vstack([points[groups == g] - points[groups == g].mean(axis=0) for g in (1, 2, 3)])
    total = points - points.mean(axis=0)
    return np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total)


@pytest.mark.parametrize("seed", range(5))
def test_first_two_ratios_minimize_wilks_lambda(seed):
    grouping = create_log_normal_grouping(seed)
    first, second = [(r.numerator_index, r.denominator_index) for r in rank_log_ratios(grouping)][
        :2
    ]
    pairs = list(combinations(range(6), 2))
    assert {*first} == {*min(pairs, key=lambda pair: compute_wilks_lambda(grouping, [pair]))}
    lambdas = [compute_wilks_lambda(grouping, [first, p]) for p in pairs if {*p} != {*first}]
    assert compute_wilks_lambda(grouping, [first, second]) == pytest.approx(min(lambdas))


def test_score_and_means_match_scipy():
    grouping = create_log_normal_grouping(0)
    for ratio in rank_log_ratios(grouping):
        values = (
            grouping.values[:, ratio.numerator_index] / grouping.values[:, ratio.denominator_index]
        )
        samples = [values[grouping.assignment.groups == group] for group in (1, 2, 3)]
        statistic = stats.f_oneway(*map(np.log, samples)).statistic
        assert ratio.score == pytest.approx(2 * statistic / (2 * statistic + 117))
        assert ratio.geometric_means == pytest.approx(list(map(stats.gmean, samples)))
        assert stats.gmean(values) >= 1


def test_three_parts_have_two_independent_ratios():
    assert len(rank_log_ratios(create_log_normal_grouping(0, part_count=3))) == 2


def test_part_with_many_zeros_is_not_paired():
    ratios = rank_log_ratios(create_log_normal_grouping(0, part_count=9, zero_part=4))
    assert all(4 not in (ratio.numerator_index, ratio.denominator_index) for ratio in ratios)
