"""Cross-tables, group names and column exclusions, on each side of each threshold."""

import itertools
import string

import numpy as np
import pytest
from scipy import stats

from engine.core.table import Column
from engine.summaries.crosstabs import compare_columns
from engine.summaries.labels import GroupLabel, transfer_labels
from engine.summaries.levels import compute_color_encoding, is_category, is_identifier
from engine.summaries.profiled_columns import Exclusion, find_exclusions
from engine.summaries.profiles import compute_profiles
from engine.summaries.row_totals import infer_incomplete_total
from tests.tables import create_table
from tests.test_engine.groupings import create_grouping

WORDS = ["".join(letters) for letters in itertools.product(string.ascii_lowercase, repeat=2)]


def compare_column(cells, groups):
    table = create_table(np.ones((len(groups), 2)), answer=cells)
    (comparison,) = compare_columns(create_grouping(table, groups), ["answer"])
    return comparison


@pytest.mark.parametrize(
    ("correlation", "expected"),
    [
        (0.0, "No clear difference"),
        (0.09, "Very slight difference"),
        (0.11, "Slight difference"),
        (0.29, "Slight difference"),
        (0.31, "Moderate difference"),
        (0.49, "Moderate difference"),
        (0.51, "Strong difference"),
    ],
)
def test_verdict_depends_on_the_correlation(correlation, expected):
    yes_count = round(5000 * (1 + correlation))
    answers = np.repeat([1, 0, 0, 1], [yes_count, 10_000 - yes_count] * 2)
    groups = np.repeat([1, 2], 10_000)
    comparison = compare_column(answers, groups)
    assert comparison.strength == pytest.approx(-stats.pearsonr(answers, groups)[0], abs=0.002)
    assert comparison.verdict == expected


@pytest.mark.parametrize(("first_group_size", "expected"), [(200, 1.0), (100, 0.685)])
def test_a_number_is_scored_by_deciles(first_group_size, expected):
    groups = np.where(np.arange(2000) < first_group_size, 1, 2)
    assert compare_column(np.arange(2000), groups).strength == pytest.approx(expected, abs=0.005)


def test_whiskers_end_at_the_last_value_within_tukeys_fences():
    values = np.random.default_rng(0).standard_t(3, 4000)
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    margin = 1.5 * stats.iqr(values)
    inliers = values[(values >= lower_quartile - margin) & (values <= upper_quartile + margin)]
    box = compare_column(values, np.tile([1, 2], 2000)).overall_box
    assert (box.lower_whisker, box.upper_whisker) == (inliers.min(), inliers.max())


def test_a_level_needs_five_rows_to_be_named():
    cells = np.repeat(["common", "five", "four"], [31, 5, 4])
    assert compare_column(cells, np.tile([1, 2], 20)).levels == ("common", "five")


def test_a_box_needs_five_values():
    boxes = compare_column(np.arange(39), np.repeat([1, 2, 3], [30, 5, 4])).boxes
    assert [box.is_shown for box in boxes] == [True, True, False]


@pytest.mark.parametrize(("value_count", "expected"), [(12, True), (13, False)])
def test_at_most_12_repeating_numbers_are_categories(value_count, expected):
    assert is_category(Column("answer", np.arange(100.0) % value_count)) is expected


@pytest.mark.parametrize(("max_value", "expected"), [(108, True), (114, False)])
def test_integers_that_cover_90_percent_of_their_range_are_identifiers(max_value, expected):
    assert is_identifier(Column("answer", np.append(np.arange(99.0), max_value))) is expected


def test_color_scale_spans_the_1st_to_99th_percentile():
    scale = compute_color_encoding(Column("answer", np.arange(1001.0)))
    assert (scale.low, scale.high) == (10, 990)


def build_profiles(*contrasts):
    """Return a profile for each row of `contrasts`: its means of A and B, as z-scores.

    An additional group of 5000 rows standardizes each column to mean 0 and variance 1.
    """
    group_sizes = [100] * len(contrasts) + [5000]
    means = np.vstack([contrasts, -np.sum(contrasts, axis=0) / 50]).repeat(group_sizes, axis=0)
    quantiles = [stats.zscore(stats.norm.ppf((np.arange(n) + 0.5) / n)) for n in group_sizes]
    noise = np.concatenate(quantiles)[:, None] * np.sqrt(1 - means.var(axis=0))
    groups = np.repeat(np.arange(len(group_sizes)) + 1, group_sizes)
    return compute_profiles(
        create_grouping(create_table(means + noise, ["A", "B"]), groups, is_measurements=True)
    )[:-1]


@pytest.mark.parametrize(
    ("contrasts", "expected"),
    [
        ([(0.24, 0)], ["A around 0.24"]),  # the additional group is "Near average"
        ([(0.26, 0)], ["High A"]),
        ([(0.73, -1)], ["High A"]),
        ([(0.65, -1)], ["Low B"]),
        ([(1, 0.82)], ["High A"]),
        ([(1, 0.89)], ["High A and B"]),
        ([(1.45, 0), (1, 0)], ["High A", "Fairly high A"]),
        ([(1.55, 0), (1, 0)], ["Very high A", "High A"]),
    ],
)
def test_group_names_depend_on_the_z_scores_of_their_means(contrasts, expected):
    assert [profile.name for profile in build_profiles(*contrasts)] == expected


@pytest.mark.parametrize(("shared_row_count", "expected"), [(49, None), (51, "Mine")])
def test_label_is_transferred_if_the_jaccard_index_exceeds_0_5(shared_row_count, expected):
    table = create_table(np.ones((400, 2)))
    old_grouping, new_grouping = (
        create_grouping(table, np.where(np.arange(400) < group_size, 1, 2))
        for group_size in (100, shared_row_count)
    )
    assert (
        transfer_labels([GroupLabel("Mine"), GroupLabel()], old_grouping, new_grouping)[0].name
        == expected
    )


def test_typical_rows_are_the_five_nearest_to_the_mean():
    values = np.random.default_rng(0).normal(size=(50, 2))
    (profile,) = compute_profiles(
        create_grouping(create_table(values), np.ones(50, int), is_measurements=True)
    )
    distances = np.linalg.norm(stats.zscore(values), axis=1)
    assert profile.typical_rows.tolist() == np.argsort(distances)[:5].tolist()


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("Answer", ["a@example.org"] * 18 + ["yes"] * 982, None),
        ("Answer", ["a@example.org"] * 22 + ["yes"] * 978, Exclusion.CONTACT),
        ("Answer", ["2024-05-01"] * 48 + ["yes"] * 52, None),
        ("Answer", ["2024-05-01"] * 52 + ["yes"] * 48, Exclusion.TIMESTAMP),
        ("Answer", [f"{word} " * 6 for word in WORDS[:20]] * 3, None),
        ("Answer", [f"{word} " * 7 for word in WORDS[:20]] * 3, Exclusion.FREE_TEXT),
        ("Answer", [word + "z" * 58 for word in WORDS[:20]] * 3, None),
        ("Answer", [word + "z" * 59 for word in WORDS[:20]] * 3, Exclusion.FREE_TEXT),
        ("Answer", WORDS[:60] * 3, None),
        ("Answer", WORDS[:61] * 3, Exclusion.MANY_VALUES),
        ("Feedback", WORDS[:7] * 3, None),
        ("Feedback", WORDS[:8] * 3, Exclusion.FREE_TEXT),
        ("Party ID", WORDS[:4] * 3, None),
        ("Party ID", WORDS[:5] * 3, Exclusion.IDENTIFIER),
    ],
)
def test_column_is_excluded_from_profiles_beyond_each_limit(name, cells, expected):
    assert find_exclusions([Column(name, text=np.array(cells, object))]) == {name: expected}


@pytest.mark.parametrize(
    ("typical_total", "outlier_count", "expected"),
    [(14, 0, None), (16, 0, 100), (60, 18, 100), (60, 22, None)],
)
def test_total_is_inferred_from_15_percent_of_it_with_up_to_2_percent_outliers(
    typical_total, outlier_count, expected
):
    totals = np.where(np.arange(1000) < outlier_count, 5000, typical_total)
    table = create_table(np.outer(totals, [0.25, 0.75]))
    assert infer_incomplete_total(table, table.suggested_parts) == expected
