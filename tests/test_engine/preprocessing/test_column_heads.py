"""The batched statistics of columns, against those of each column alone."""

import math
from itertools import pairwise
from statistics import median_high

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from engine.preprocessing.parts.column_heads import ColumnHead, iter_column_heads

CELLS = st.sampled_from([math.nan, -1, 0, 0.5, 1, 2, 3])


@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=CELLS))
def test_statistics_skip_missing_values(columns):
    for column, head in zip(columns, iter_column_heads(list(columns)), strict=True):
        if not (values := column[~np.isnan(column)].tolist()):
            assert (head.value_count, head.distinct_count) == (0, 0)
            assert math.isnan(head.median)
            continue
        steps = [second - first for first, second in pairwise(values)]
        assert head == ColumnHead(
            value_count=len(values),
            minimum=min(values),
            median=median_high(values),
            maximum=max(values),
            median_count=values.count(median_high(values)),
            distinct_count=len(set(values)),
            unit_step_count=max(steps.count(1), steps.count(-1)),
            is_integer=all(value.is_integer() for value in values),
            is_sorted=values == sorted(values),
        )
