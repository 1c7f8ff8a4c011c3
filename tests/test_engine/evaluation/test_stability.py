"""Verdicts and confidence intervals for mixtures and distance methods."""

import numpy as np
import pytest
from scipy import stats

from engine.core.progress import StopRequestedError, ignore_progress
from engine.core.row_operations import normalize_rows
from engine.core.settings import Settings
from engine.evaluation.intervals import compute_intervals
from engine.evaluation.separation import Separation, classify_separations
from engine.evaluation.stability import compute_stability
from engine.selection.analysis import run_analysis
from tests.shapes import generate_shaped_groups
from tests.tables import create_table, generate_dirichlet_groups


def compute_verdicts(result):
    return [stability.verdict for stability in compute_stability(result)]


@pytest.mark.parametrize(
    "method", ["dirichlet", "boxcox", "gaussian", "kmeans", "kmedoids", "tree"]
)
def test_well_separated_groups_have_a_solid_verdict(method):
    result = run_analysis(
        create_table(generate_dirichlet_groups((50, 40, 30), precision=120)[0]),
        Settings(method=method, group_count=3),
    )
    assert compute_verdicts(result) == ["solid"] * 3


@pytest.mark.parametrize("method", ["dirichlet", "kmeans"])
@pytest.mark.parametrize("row_count", [300, 20_000])
def test_reproducible_split_of_unimodal_data_has_a_doubtful_verdict(method, row_count):
    result = run_analysis(
        create_table(generate_shaped_groups("normal", (row_count,), 4)[0]),
        Settings(method=method, group_count=2),
    )
    stabilities = compute_stability(result)
    assert [stability.verdict for stability in stabilities] == ["doubtful"] * 2
    assert min(stability.score for stability in stabilities) > 0.7
    assert [stability.separation.neighbor for stability in stabilities] == [2, 1]


@pytest.mark.parametrize("method", ["boxcox", "dirichlet", "kmeans"])
def test_split_of_one_wide_cluster_has_no_gap(method):
    rng = np.random.default_rng(0)
    log_values = rng.normal(size=(150, 3)) @ rng.normal(0, 0.35, (3, 80))
    table = create_table(np.exp(log_values + rng.normal(0, 0.15, log_values.shape)))
    result = run_analysis(table, Settings(method=method, group_count=2))
    assert classify_separations(result, ignore_progress) == [
        Separation("none", neighbor=2),
        Separation("none", neighbor=1),
    ]


def test_separated_groups_of_a_wide_table_have_gaps():
    values, _ = generate_dirichlet_groups((40, 30, 20), part_count=80, precision=400)
    result = run_analysis(create_table(values), Settings(method="kmeans", group_count=3))
    assert classify_separations(result, ignore_progress) == [Separation("gap")] * 3


def test_merging_a_split_group_gives_a_solid_verdict():
    values, true_groups = generate_dirichlet_groups((300, 100), precision=100)
    result = run_analysis(create_table(values), Settings(method="kmeans", group_count=3))
    split_groups = np.unique(result.grouping.groups[true_groups == 1]).tolist()
    assert sorted(compute_verdicts(result)) == ["doubtful", "doubtful", "solid"]
    assert compute_verdicts(result.merge_groups(split_groups)) == ["solid", "solid"]


@pytest.mark.parametrize("group_sizes", [(200, 100), (40_000, 20_000, 60)])
def test_intervals_of_well_separated_groups_match_analytic_standard_errors(group_sizes):
    values, true_groups = generate_dirichlet_groups(group_sizes, precision=150)
    result = run_analysis(create_table(values), Settings(group_count=len(group_sizes)))
    for group, stability in enumerate(compute_stability(result), 1):
        share, group_values = np.mean(true_groups == group), values[true_groups == group]
        share_standard_error = np.sqrt(share * (1 - share) / len(values))
        assert np.ptp(stability.share_interval) == pytest.approx(4 * share_standard_error, rel=0.4)
        mean_standard_errors = group_values.std(axis=0) / np.sqrt(len(group_values))
        assert np.ptp(stability.mean_intervals, axis=0) == pytest.approx(
            4 * mean_standard_errors, rel=0.5
        )
        assert stability.mean_intervals.mean(axis=0) == pytest.approx(group_values.mean(axis=0))


def test_resampling_is_deterministic_and_cancelable():
    result = run_analysis(create_table(generate_dirichlet_groups()[0]), Settings(group_count=3))
    fractions = []
    first_run, second_run = (
        [(stability.recovery, stability.share_interval) for stability in stabilities]
        for stabilities in (compute_stability(result, fractions.append), compute_stability(result))
    )
    assert first_run == second_run
    assert fractions == sorted(fractions)
    assert 0 <= fractions[0] < fractions[-1] <= 1

    def cancel_on_progress(fraction):
        if fraction > 0.3:
            raise StopRequestedError

    with pytest.raises(StopRequestedError):
        compute_stability(result, cancel_on_progress)


def test_box_cox_intervals_cover_the_bayes_classifier_in_a_large_table():
    alphas, weights = np.array([[9.0, 3, 3], [3, 9, 3]]), [0.7, 0.3]
    rng = np.random.default_rng(0)
    shares = normalize_rows(rng.gamma(alphas[rng.choice(2, 50_000, p=weights)]))
    is_first = (np.log(shares) @ (alphas - 1).T + np.log(weights)).argmax(axis=1) == 0
    expected = np.append(is_first.mean(), shares[is_first].mean(axis=0))
    result = run_analysis(create_table(shares), Settings(method="boxcox", group_count=2))
    share_intervals, mean_intervals = compute_intervals(result, ignore_progress)
    lower_bounds, upper_bounds = np.column_stack([share_intervals[:, 1], mean_intervals[:, 1]])
    assert (lower_bounds < expected).all() and (expected < upper_bounds).all()
    assert (upper_bounds - lower_bounds).max() < 0.08


def test_box_cox_intervals_cover_groups_of_unequal_shapes():
    rng, means, deviations = (
        np.random.default_rng(0),
        [[0, 0], [1.6, 0]],
        [[0.3, 0.3], [0.55, 0.55]],
    )
    groups = rng.integers(2, size=30_000)
    points = rng.normal(np.take(means, groups, axis=0), np.take(deviations, groups, axis=0))
    log_densities = stats.norm.logpdf(points[:, None], means, deviations).sum(axis=-1)
    expected = np.bincount(log_densities.argmax(axis=1)).max() / len(groups)
    shares = normalize_rows(np.exp(np.column_stack([points, np.zeros(len(points))])))
    result = run_analysis(create_table(shares), Settings(method="boxcox", group_count=2))
    lower_bound, upper_bound = compute_intervals(result, ignore_progress)[0][:, 1]
    assert result.grouping.group_shares[1] > expected + 0.03  # the shared covariance's bias
    assert lower_bound < expected < upper_bound
