"""What is repeated on each subsample, and what is held fixed."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.evaluation import reselection
from engine.evaluation.recovery import compute_recoveries
from engine.evaluation.reselection import SelectionProcedure, iterate_reselections
from engine.evaluation.sampling import create_subsample, sample_by_group
from engine.selection.analysis import run_analysis
from tests.shapes import generate_shaped_groups
from tests.tables import create_table, generate_dirichlet_groups


@pytest.fixture(scope="module")
def result():
    """Three clear groups, of which the two smaller are the closest."""
    alphas = np.repeat([[160, 20, 20], [20, 140, 40], [20, 60, 120]], [80, 40, 30], axis=0)
    values = np.random.default_rng(0).gamma(alphas)
    return run_analysis(create_table(values), Settings(method="kmeans", max_group_count=5))


def compute_scores(result):
    recoveries = compute_recoveries(iterate_reselections(result, ignore_progress))
    return [recovery.score for recovery in recoveries]


def get_candidate(result, group_count):
    return next(c for c in result.search.candidates if c.group_count == group_count)


def test_automatic_number_of_groups_is_selected_again(result):
    two_groups = get_candidate(result, 2)
    misselected = replace(result, search=replace(result.search, selected=two_groups))
    # The subsamples find all three groups, so the union of two matches only the larger.
    scores = compute_scores(misselected.with_candidate(two_groups))
    assert scores == pytest.approx([1, 40 / 70], abs=0.03)


def test_another_candidate_is_judged_with_its_own_number_of_groups(result):
    assert compute_scores(result.with_candidate(get_candidate(result, 2))) == [1, 1]


def test_merged_groups_are_merged_in_each_subsample(result):
    merged_result = result.merge_groups([1, 3])
    assert SelectionProcedure.from_result(merged_result).settings == result.settings
    assert compute_scores(merged_result) == [1, 1]


def test_alternative_keeps_its_method_number_and_transform():
    table = create_table(generate_shaped_groups("skewed", (80, 60, 40, 30))[0])
    result = run_analysis(table, Settings())
    assert result.search.alternatives
    for alternative in result.search.alternatives:
        procedure = SelectionProcedure.from_result(result.with_candidate(alternative))
        assert procedure.settings == Settings(method="boxcox", group_count=alternative.group_count)
        steps = procedure.iterate_fit(result.dataset, seed=0)
        with pytest.raises(StopIteration) as stop_iteration:
            while True:
                next(steps)
        assert stop_iteration.value.value.space.axes == pytest.approx(alternative.model.space.axes)


def test_subsample_has_four_fifths_of_each_group(result):
    for contingency in islice(iterate_reselections(result, ignore_progress), 2):
        assert contingency.sum(axis=1).tolist() == [0, 64, 32, 24]


def test_subsample_repeats_no_row_and_marks_its_own_duplicates():
    values = np.round(10 * generate_dirichlet_groups((2000, 2000), 4, dominance_ratio=3)[0])
    result = run_analysis(create_table(values), Settings(method="kmeans", group_count=2))
    rows, _ = sample_by_group(result, 300, np.random.default_rng(0))
    subsample = create_subsample(result.dataset, rows)
    assert len(set(rows)) == len(rows)
    distinct_values = subsample.values[subsample.is_distinct]
    assert len(distinct_values) == len(np.unique(subsample.values, axis=0)) < len(rows)


@pytest.mark.parametrize(("max_cost", "expected"), [(1, 3), (reselection.MAX_COST, 20)])
def test_cost_limits_the_number_of_subsamples(result, monkeypatch, max_cost, expected):
    monkeypatch.setattr(reselection, "MAX_COST", max_cost)
    assert len(list(iterate_reselections(result, ignore_progress))) == expected
