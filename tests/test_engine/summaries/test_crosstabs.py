from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats.contingency import association

from engine.core.table import Column
from engine.models.grouping import EXCLUDED
from engine.models.model import NO_GROUP
from engine.summaries.crosstabs import (
    BoxStatistics,
    CrossTable,
    Distribution,
    compare_columns,
    compute_association_strength,
)
from engine.summaries.levels import Levels, Scale, compute_color_encoding, compute_levels
from tests.tables import planted, table_of
from tests.test_engine.groupings import grouping_of

VALUES, GROUPS = planted((900, 700, 400))
ROW_COUNT = len(GROUPS)


def compare_by_name(groups=GROUPS, **columns):
    comparisons = compare_columns(grouping_of(table_of(VALUES[: len(groups)], **columns), groups))
    return {comparison.column: comparison for comparison in comparisons}


def create_text_column(*cells):
    return Column("x", text=np.array(cells, object))


def test_cross_table_counts_grouped_rows_with_missing_values_as_a_level():
    region = np.random.default_rng(0).choice(["zone 10", "Zone 2", ""], ROW_COUNT)
    groups = np.concatenate([[EXCLUDED] * 5, [NO_GROUP] * 5, GROUPS[10:]])
    table = compare_by_name(groups, region=region)["region"]
    pair_counts = Counter(zip(groups, region, strict=True))
    assert table.levels == ("Zone 2", "zone 10", "(blank)")
    expected = [
        [pair_counts[group, level] for level in ("Zone 2", "zone 10", "")] for group in (1, 2, 3)
    ]
    assert table.counts.tolist() == expected
    assert table.shares.sum(axis=1) == pytest.approx(1)


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30))
def test_box_statistics_match_numpy_quartiles_and_tukey_whiskers(numbers):
    box = BoxStatistics.from_sorted(np.sort(numbers))
    lower_quartile, median, upper_quartile = quartiles = (
        box.lower_quartile,
        box.median,
        box.upper_quartile,
    )
    assert quartiles == pytest.approx(np.quantile(numbers, [0.25, 0.5, 0.75]), abs=1e-6)
    fence_distance = 1.5 * (upper_quartile - lower_quartile)
    inliers = [
        x
        for x in numbers
        if lower_quartile - fence_distance <= x <= upper_quartile + fence_distance
    ]
    assert (box.lower_whisker, box.upper_whisker) == (
        min(*inliers, lower_quartile, median),
        max(*inliers, upper_quartile, median),
    )


def test_distribution_ignores_missing_values_even_for_an_entire_group():
    age = np.random.default_rng(0).normal(40, 9, ROW_COUNT)
    age[(GROUPS == 3) | (np.arange(ROW_COUNT) % 7 == 0)] = np.nan
    distribution = compare_by_name(age=age)["age"]
    assert [box.count for box in distribution.boxes] == [
        (age[group == GROUPS] > 0).sum() for group in (1, 2, 3)
    ]
    assert distribution.boxes[0].mean == pytest.approx(np.nanmean(age[GROUPS == 1]))
    assert distribution.overall_box.median == pytest.approx(np.nanmedian(age))


def test_association_strength_equals_cramers_v_for_two_large_groups():
    counts = np.array([[30, 10, 25], [12, 40, 20]]) * 10**6
    assert compute_association_strength(counts) == pytest.approx(association(counts), abs=1e-6)


def test_numeric_and_categorical_strengths_approximate_the_correlation():
    score = GROUPS + np.random.default_rng(0).normal(size=ROW_COUNT)
    comparisons = compare_by_name(score=score, band=np.rint(score).astype(str))
    for comparison in comparisons.values():
        assert comparison.strength == pytest.approx(np.corrcoef(score, GROUPS)[0, 1], abs=0.04)
    assert [type(comparisons[name]) for name in ("score", "band")] == [Distribution, CrossTable]


@pytest.mark.parametrize("row_count", [40, 200, ROW_COUNT])
def test_noise_has_a_low_false_positive_rate_for_any_level_count(row_count):
    rng = np.random.default_rng(row_count)
    noise_columns = {
        f"text{index}": rng.integers(0, 2 + index % 18, row_count).astype(str)
        for index in range(60)
    }
    noise_columns |= {f"number{index}": rng.lognormal(size=row_count) for index in range(40)}
    verdict_counts = Counter(
        comparison.verdict
        for comparison in compare_by_name(GROUPS[:row_count], **noise_columns).values()
    )
    assert verdict_counts["No clear difference"] >= 92


def test_comparisons_are_sorted_by_strength_and_skip_identifiers_and_constants():
    noise = np.random.default_rng(0).normal(size=ROW_COUNT)
    comparisons = compare_by_name(
        name=[f"C{row_index}" for row_index in range(ROW_COUNT)],
        serial=np.argsort(noise),
        country=["Japan"] * ROW_COUNT,
        empty=np.full(ROW_COUNT, np.nan),
        weak=GROUPS + 4 * noise,
        code=GROUPS * 10,
    )
    assert [(name, comparison.verdict) for name, comparison in comparisons.items()] == [
        ("code", "Strong difference"),
        ("weak", "Slight difference"),
    ]
    assert comparisons["code"].levels == ("10", "20", "30")


def test_difference_is_detected_when_most_values_equal_the_maximum():
    scores = np.where(
        (GROUPS == 3) & (np.arange(ROW_COUNT) % 3 == 0), np.arange(ROW_COUNT) / 50, 100
    )
    assert compare_by_name(marks=scores)["marks"].strength > 0.4


def test_rare_levels_are_merged():
    levels = compute_levels(
        create_text_column(*"aaabbbcd", "", "(all others)", "(all others)"), max_levels=4
    )
    assert levels.names == ("(all others)", "a", "b", "(all others) (2)", "(blank)")
    assert levels.codes.tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 4, 0, 0]
    assert compute_levels(create_text_column(*"abcd", ""), max_levels=4).names == (
        *"abcd",
        "(blank)",
    )


def test_every_column_type_has_a_color_encoding():
    scale = compute_color_encoding(Column("x", np.array([*range(200), 1e9, np.nan])))
    assert isinstance(scale, Scale)
    assert scale.positions[[0, 100, 200]] == pytest.approx([0, 0.5, 1], abs=0.01)
    assert np.isnan(scale.positions[-1])
    levels = compute_color_encoding(Column("x", np.array([10, 2, 2, np.nan, 10])))
    assert isinstance(levels, Levels)
    assert (levels.names, levels.codes.tolist()) == (("2", "10", "(blank)"), [1, 0, 0, 2, 1])
    assert compute_color_encoding(Column("x", np.full(3, np.nan))).names == ("(blank)",)
    assert compute_color_encoding(Column("x", np.ones(1))).positions.tolist() == [0]


@pytest.mark.parametrize(
    ("cell_texts", "expected_names"),
    [(["", "1.10", ""], ("1.1", "1.9", "1.10")), (["1.10", "1.10", "1.90"], ("1.1", "1.9"))],
)
def test_trailing_zero_creates_a_level_only_if_it_is_not_padding(cell_texts, expected_names):
    column = Column("version", np.array([1.1, 1.1, 1.9]), np.array(cell_texts, object))
    assert compute_levels(column).names == expected_names
