"""Copied rows count once in training; rows that are equal by chance all count."""

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.preprocessing.array_statistics import ArrayStatistics
from engine.preprocessing.duplicates import _argsort_hashes, select_training_rows
from engine.selection.analysis import run_analysis
from tests.shapes import sample_counts
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes


@pytest.mark.parametrize(
    "row_indices", [np.r_[:60, :60], np.r_[:60, :60, :60], np.r_[:60, 10:40], np.r_[:60, :9, :9]]
)
def test_duplicated_rows_do_not_change_the_fit(row_indices):
    values = generate_dirichlet_groups((60,), 4)[0].round(3)
    expected, actual = (
        run_analysis(create_table(values), Settings()),
        run_analysis(create_table(values[row_indices]), Settings()),
    )
    assert actual.model.group_count == 1
    assert actual.fit.final_objective == pytest.approx(expected.fit.final_objective)
    assert "copies-once" in get_diagnostic_codes(actual.diagnostics)


@pytest.mark.parametrize("row_count", [200, 5000])
def test_chance_duplicates_are_kept_but_a_duplicated_table_counts_once(row_count):
    shares = generate_dirichlet_groups((row_count,), 3, precision=60)[0]
    for values in (np.round(100 * shares), sample_counts(shares, 5, 6) / 5):
        assert (
            len(select_training_rows(ArrayStatistics.from_values(values), is_measurements=False)[0])
            == row_count
        )
        assert (
            len(
                select_training_rows(
                    ArrayStatistics.from_values(np.vstack([values, values])), is_measurements=False
                )[0]
            )
            == row_count
        )


def test_rows_that_differ_only_in_very_small_shares_are_not_duplicates():
    small_share_rows = np.array(
        [[1, 1e-30, 2e-30], [1, 2e-30, 1e-30], [1, 3e-30, np.nan], [1, 1e-30, 2e-30]]
    )
    values, training_values = (
        np.vstack([generate_dirichlet_groups(part_count=3)[0], small_share_rows]),
        [],
    )
    for rows in (values, values[::-1]):
        training_rows, is_distinct = select_training_rows(
            ArrayStatistics.from_values(rows), is_measurements=False
        )
        assert len(training_rows) == is_distinct.sum() == len(values) - 1
        training_values.append(rows[training_rows])
    assert np.array_equal(*training_values, equal_nan=True)


@pytest.mark.parametrize(
    ("part_count", "row_count", "total"), [(3, 40, 100), (4, 150, 100), (3, 600, 1000)]
)
def test_a_few_chance_ties_in_rounded_rows_are_not_copies(part_count, row_count, total):
    tied_table_count = 0
    for seed in range(20):
        shares = np.random.default_rng(seed).dirichlet([4] * part_count, row_count)
        statistics = ArrayStatistics.from_values(np.round(total * shares))
        training_rows, is_distinct = select_training_rows(statistics, is_measurements=False)
        assert len(training_rows) == row_count
        tied_table_count += not is_distinct.all()
    assert tied_table_count >= 2


@pytest.mark.parametrize(("part_count", "decimals"), [(3, 6), (6, 3), (12, 2), (40, 2)])
def test_one_copy_is_recognized_where_ties_are_improbable(part_count, decimals):
    shares = np.random.default_rng(0).dirichlet([4] * part_count, 100).round(decimals)
    statistics = ArrayStatistics.from_values(shares[np.r_[:100, 7]])
    assert len(select_training_rows(statistics, is_measurements=False)[0]) == 100


@pytest.mark.parametrize("row_count", [1, 2, 255, 256, 5000])
@pytest.mark.parametrize("scale", [1e-14, 1, 1e100])
def test_hashes_are_sorted_as_by_argsort(row_count, scale):
    """The hashes have both signs, ties and, at the smallest scale, equal leading bits."""
    rng = np.random.default_rng(row_count)
    hashes = rng.choice([-1.0, 1.0], row_count) + scale * rng.normal(size=row_count).round(2)
    assert np.array_equal(_argsort_hashes(hashes), np.argsort(hashes, kind="stable"))
