"""Shares on a coarse scale: a few tokens, answers in round numbers, a few events, or ranks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.row_steps import estimate_row_steps
from engine.selection.analysis import run_analysis
from tests.tables import create_table


def allocate_tokens(alpha, token_count):
    return allocate_shares(np.random.default_rng(0).gamma(alpha), token_count)


def allocate_shares(amounts, token_count):
    """Return N × D percentages. Each token goes to the part that is furthest below its share."""
    targets = token_count * amounts / amounts.sum(axis=1, keepdims=True)
    counts = np.zeros(targets.shape)
    for _ in range(token_count):
        counts[np.arange(len(counts)), (targets - counts).argmax(axis=1)] += 1
    return counts * 100 / token_count


@pytest.mark.parametrize(("token_count", "total"), [(3, 3), (4, 100), (5, 1), (7, 100), (10, 100)])
def test_rounding_step_is_one_token(token_count, total):
    values = allocate_tokens(np.full((200, 4), 3), token_count) * total / 100
    steps = prepare_dataset(create_table(values), Settings()).share_space.rounding_steps
    np.testing.assert_allclose(steps, total / token_count)


def test_tight_groups_near_simple_ratios_are_not_tokens():
    centers = np.array([[25, 25, 50], [50, 25, 25], [12.5, 75, 12.5]]).repeat(50, axis=0)
    values = np.random.default_rng(0).normal(centers, 0.2).round(1)
    steps = prepare_dataset(create_table(values), Settings()).share_space.rounding_steps
    np.testing.assert_allclose(steps, 0.1)


@pytest.mark.parametrize("token_count", [5, 7, 10, 12])
@pytest.mark.parametrize("part_count", [3, 4, 6])
def test_one_cluster_is_not_divided_by_the_lattice(token_count, part_count):
    values = allocate_tokens(np.full((600, part_count), 3), token_count).round()
    assert run_analysis(create_table(values), Settings()).model.group_count == 1


@pytest.mark.parametrize("token_count", [5, 10])
def test_groups_are_found(token_count):
    expected = np.arange(3).repeat(200)
    values = allocate_tokens(2 + 10 * np.eye(3, 5)[expected], token_count)
    result = run_analysis(create_table(values), Settings())
    assert adjusted_rand_score(expected, result.grouping.groups) > 0.85


def generate_shares(centers, seed):
    """Return a log-normal row of percentages around each of the N × D log `centers`."""
    rng = np.random.default_rng(seed)
    common_factors = rng.normal(size=(len(centers), 1)) * rng.normal(0, 0.3, centers.shape[1])
    amounts = np.exp(rng.normal(centers, 0.5) + common_factors)
    return 100 * amounts / amounts.sum(axis=1, keepdims=True)


def round_to_mixed_steps(shares):
    """Round 45% of the rows to tens, 45% to fives and the rest to units, keeping the totals."""
    steps = np.random.default_rng(0).choice([10, 5, 1], (len(shares), 1), p=[0.45, 0.45, 0.1])
    return np.diff(np.rint(shares.cumsum(axis=1) / steps) * steps, prepend=0)


def sample_events(shares):
    rng = np.random.default_rng(0)
    event_counts = rng.integers(4, 21, len(shares))
    return (100 * rng.multinomial(event_counts, shares / 100) / event_counts[:, None]).round(1)


def rank_shares(shares):
    return shares.argsort(axis=1).argsort(axis=1) + 1.0


COARSE_SCALES = [round_to_mixed_steps, sample_events, rank_shares]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("coarsen_shares", COARSE_SCALES)
def test_one_cluster_on_a_coarse_scale_has_no_clear_groups(coarsen_shares, seed):
    values = coarsen_shares(generate_shares(np.tile(np.linspace(0, 1.2, 5), (1500, 1)), seed))
    result = run_analysis(create_table(values), Settings())
    codes = [diagnostic.code for diagnostic in result.diagnostics]
    assert result.model.group_count == 1 or "maybe-one-group" in codes
    assert ("coarse-rows" in codes) == (result.model.method == "boxcox")


def test_dirichlet_components_do_not_tile_one_correlated_cluster_of_tokens():
    tables = [
        create_table(allocate_shares(generate_shares(np.zeros((800, 5)), seed), 10))
        for seed in range(4)
    ]
    assert [run_analysis(table, Settings()).model.group_count for table in tables] == [1] * 4


@pytest.mark.parametrize("part_count", [4, 8])
@pytest.mark.parametrize("coarsen_shares", COARSE_SCALES)
def test_opposite_groups_on_a_coarse_scale_are_found(coarsen_shares, part_count):
    expected = np.arange(2).repeat([400, 200])
    centers = np.outer([1, -1], np.linspace(-1, 1, part_count))[expected]
    tables = [create_table(coarsen_shares(generate_shares(centers, seed))) for seed in range(3)]
    labelings = [run_analysis(table, Settings()).grouping.groups for table in tables]
    # The groups overlap, and about one table in ten has a third.
    assert np.median([adjusted_rand_score(expected, labels) for labels in labelings]) > 0.75


def test_each_row_has_its_own_step():
    values = np.tile(
        [[15, 25, 60, 0], [10, 20, 30, 40], [10, 10, 10, 70], [13, 27, 41, 19]], (9, 1)
    )
    values = np.vstack([values, [50, 50, 0, 0], [np.nan, 20, 30, 40]])
    expected = [*[5, 10, 10, 1] * 9, 10, 1]
    np.testing.assert_allclose(estimate_row_steps(values, 1), expected)


@given(st.integers(0, 1000), st.integers(2, 8), st.integers(0, 3))
def test_finely_rounded_rows_have_no_steps(seed, part_count, decimals):
    values = generate_shares(np.zeros((200, part_count)), seed).round(decimals)
    assert estimate_row_steps(values, 10.0**-decimals) is None


def test_tight_groups_near_simple_ratios_have_no_row_steps():
    centers = np.array([[25, 25, 50], [30, 30, 40]]).repeat(50, axis=0)
    assert estimate_row_steps(np.random.default_rng(0).normal(centers, 0.2).round(1), 0.1) is None
