import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.row_operations import compute_rank_balances


@given(st.integers(0, 10**6), st.integers(1, 30), st.sampled_from([1, 3, 1000]))
def test_rank_balances_match_pairwise_comparisons(seed, length, level_count):
    rng = np.random.default_rng(seed)
    series = rng.integers(level_count, size=(3, length)) * 1.0
    is_observed = rng.random(series.shape) > 0.2
    weights = rng.random(series.shape) * is_observed
    signs = np.sign(series[:, :, None] - series[:, None])
    expected = (signs * weights[:, None]).sum(axis=-1)
    actual = compute_rank_balances(np.where(is_observed, series, np.nan), weights)
    assert actual[is_observed] == pytest.approx(expected[is_observed], abs=1e-12)
