"""Batched and parallel row operations, compared with plain numpy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core import blocks
from engine.core.blocks import (
    MIN_PARALLEL_ELEMENTS,
    Block,
    compute_balanced_slices,
    map_parallel,
    take_rows,
)
from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.preprocessing.array_statistics import ArrayStatistics
from engine.preprocessing.row_screening import can_skip_screening, screen_rows
from engine.selection.analysis import run_analysis
from tests.tables import planted, table_of


def test_nested_map_parallel_preserves_order():
    def sum_range(item_count):
        return sum(map_parallel(abs, range(item_count), MIN_PARALLEL_ELEMENTS))

    assert map_parallel(sum_range, range(40), MIN_PARALLEL_ELEMENTS) == [
        sum(range(item_count)) for item_count in range(40)
    ]


@pytest.mark.parametrize("failing_index", range(4))
def test_a_worker_exception_propagates_to_the_caller(failing_index):
    with pytest.raises(ZeroDivisionError):
        map_parallel(
            lambda index: np.ones(10**5).sum() * (1 / (index - failing_index)),
            range(4),
            MIN_PARALLEL_ELEMENTS,
        )


def test_a_fit_is_identical_with_one_and_four_workers(monkeypatch):
    table, probabilities = table_of(planted((9000, 6000, 5000), 12, 20, 3)[0]), []
    for worker_count in (1, 4):
        monkeypatch.setattr(blocks, "WORKER_COUNT", worker_count)
        probabilities.append(
            run_analysis(table, Settings(group_count=3)).grouping.assignment.probabilities
        )
    assert np.array_equal(*probabilities)


@given(st.integers(0, 5000), st.integers(1, 900))
def test_balanced_slices_cover_each_row_once(row_count, max_size):
    batches = [
        range(row_count)[row_slice] for row_slice in compute_balanced_slices(row_count, max_size)
    ]
    assert [row_index for batch in batches for row_index in batch] == list(range(row_count))
    assert all(0 < len(batch) <= max_size for batch in batches)


@pytest.mark.parametrize("row_indices", [[3, 4, 5], [3, 5, 4, 6], [7], [2, 1, 0]])
def test_row_indexer_selects_the_row_indices_of_a_block(row_indices):
    assert np.arange(9)[Block(np.array(row_indices)).row_indexer].tolist() == row_indices


@pytest.mark.parametrize("row_count", [1, 2, 7, 100, 30_001])
def test_array_statistics_and_take_rows_match_numpy(row_count):
    rng = np.random.default_rng(row_count)
    values = np.asfortranarray(rng.gamma(2, size=(row_count, 7)))
    statistics, row_indices = ArrayStatistics.from_values(values), rng.permutation(row_count)
    assert statistics.minimum == values.min()
    assert statistics.column_norms == pytest.approx(np.linalg.norm(values, axis=0))
    assert statistics.total_percentiles == pytest.approx(
        np.quantile(values.sum(1), [0.05, 0.5, 0.95])
    )
    assert np.array_equal(take_rows(values, row_indices), values[row_indices])


CELL_VALUES = st.sampled_from(
    [1.0, 2.0, 3.0, 0.0, 0.0, -1.0, np.nan, 1e101, -1e200, np.inf, 5e-324]
)


@given(st.lists(st.tuples(CELL_VALUES, CELL_VALUES), min_size=1, max_size=2), st.booleans())
def test_screening_is_skipped_exactly_when_it_would_change_nothing(rows, is_measurements):
    table = table_of(rows)
    try:
        _, valid_values, excluded_rows = screen_rows(
            table, table.suggested_parts, np.array(rows), is_measurements, False, None
        )
        is_unchanged = not excluded_rows and not np.isnan(valid_values).any()
    except InputError:
        is_unchanged = False
    assert (
        can_skip_screening(ArrayStatistics.from_values(np.array(rows)), is_measurements)
        == is_unchanged
    )
