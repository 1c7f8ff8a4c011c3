"""The properties of suggested names, and the thresholds that select their traits."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from engine.summaries.profiles import compute_profiles
from engine.summaries.traits import compute_separations
from tests.tables import create_table
from tests.test_engine.groupings import create_grouping

PART_NAMES = "ABCDEF"


def build_grouping(rows, group_sizes):
    """Return a grouping in which each group repeats one of `rows`."""
    table = create_table(np.repeat(rows, group_sizes, axis=0), list(PART_NAMES[: len(rows[0])]))
    return create_grouping(table, np.repeat(np.arange(len(rows)) + 1, group_sizes))


def suggest_names(rows, group_sizes=10):
    return [profile.name for profile in compute_profiles(build_grouping(rows, group_sizes))]


@st.composite
def generate_groupings(draw):
    """Dirichlet groups of unequal sizes, with trace parts and zeros."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    group_count, part_count = draw(st.integers(2, 9)), draw(st.integers(2, 6))
    group_sizes = rng.choice([3, 10, 100], group_count)
    log_means = rng.normal(0, draw(st.sampled_from([0.03, 0.3, 2])), (group_count, part_count))
    means = np.exp(log_means + rng.normal(0, 2, part_count)).repeat(group_sizes, axis=0)
    values = means * rng.gamma(draw(st.sampled_from([1, 30, 3000])), size=means.shape)
    groups = np.repeat(np.arange(group_count), group_sizes)
    values[:, 2:] *= (rng.random((group_count, part_count - 2)) > 0.2)[groups]
    return create_grouping(create_table(values, list(PART_NAMES[:part_count])), groups + 1)


def parse_claims(name):
    """Return {part index: sign} for the parts that `name` calls high (1) or low (-1)."""
    claims, sign = {}, 0
    for word in re.findall(r"\w+", name):
        sign = {"high": 1, "low": -1, "no": -1}.get(word.lower(), sign)
        if word in PART_NAMES and sign:
            claims[PART_NAMES.index(word)] = sign
    return claims


@given(generate_groupings())
def test_named_parts_differ_from_the_overall_mean_as_stated(grouping):
    for profile in compute_profiles(grouping):
        for part_index, sign in parse_claims(profile.name).items():
            mean, overall_mean = profile.means[part_index], grouping.overall_means[part_index]
            assert np.sign(mean - overall_mean) == sign
            is_slight = abs(mean - overall_mean) < min(0.03, 0.1 * overall_mean)
            assert is_slight == profile.name.startswith("Slightly")
            assert mean == 0 or not profile.name.startswith("No ")


@given(generate_groupings())
def test_description_gives_the_mean_of_every_named_part(grouping):
    for profile in compute_profiles(grouping):
        for part_index, sign in parse_claims(profile.name).items():
            pattern = rf"{'More' if sign > 0 else 'Less'} (\w \([^)]*\) and )?"
            assert re.search(rf"{pattern}{PART_NAMES[part_index]} \(", profile.description)


@given(generate_groupings())
def test_names_differ_in_content(grouping):
    names = [profile.name for profile in compute_profiles(grouping)]
    assert len({frozenset(name.split()) for name in names}) == len(names)
    assert not any(name.startswith("Group") for name in names)


@given(generate_groupings())
def test_very_high_or_low_group_is_the_most_extreme(grouping):
    for profile in compute_profiles(grouping):
        if profile.name.startswith("Very"):
            ((part_index, sign),) = parse_claims(profile.name).items()
            assert (sign * grouping.means[1:, part_index]).argmax() + 1 == profile.number


def test_separation_matches_the_mann_whitney_statistic():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [5, 60, 25, 10])
    values = rng.poisson(1 + groups[:, None] * [0, 0.5, 2]).astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    grouping = create_grouping(create_table(values), groups, is_measurements=True)
    for group, separations in enumerate(compute_separations(grouping), 1):
        samples = values[groups == group], values[groups != group]
        pair_counts = np.prod([np.isfinite(sample).sum(axis=0) for sample in samples], axis=0)
        statistic = stats.mannwhitneyu(*samples, nan_policy="omit").statistic
        assert separations == pytest.approx(2 * statistic / pair_counts - 1)


def test_subsampled_group_keeps_its_weight_in_the_separation():
    grouping = build_grouping([[1, 9], [5, 5], [9, 1]], [9000, 10, 1000])
    assert compute_separations(grouping)[1] == pytest.approx([0.8, -0.8])


@pytest.mark.parametrize(
    ("share", "expected"), [(0, "No A"), (0.15, "Almost no A"), (0.19, "Low A")]
)
def test_large_group_is_named_for_the_part_that_it_lacks(share, expected):
    rows = [[share, *[20] * 5], [33, *[13.4] * 5]]
    assert suggest_names(rows, [95, 5]) == [expected, "High A"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([[52.9, 47.1], [47.1, 52.9]], "Slightly high A"),
        ([[53.1, 46.9], [46.9, 53.1]], "High A"),
        ([[1.09, 98.91], [0.91, 99.09]], "Slightly high A"),
        ([[1.11, 98.89], [0.89, 99.11]], "High A"),
    ],
)
def test_difference_is_slight_below_3_points_and_10_percent(rows, expected):
    assert suggest_names(rows)[0] == expected


def test_doubled_trace_part_outranks_a_slight_excess_of_a_major_part():
    assert suggest_names([[43, 56.8, 0.2], [41, 58.9, 0.1]]) == ["High C", "Low C"]


def test_single_group_is_not_contrasted_with_its_outliers():
    table = create_table([[50, 50]] * 99 + [[90, 10]])
    (profile,) = compute_profiles(create_grouping(table, [1] * 99 + [0]))
    assert profile.description == "Close to the overall average in every part."


@pytest.mark.parametrize(
    ("high_count", "expected"), [(49, "A around 50%"), (51, "Slightly high A")]
)
def test_slight_difference_needs_a_separation_of_one_half(high_count, expected):
    shares = np.where(np.arange(220) < high_count, 50.5, 50)
    table = create_table(np.column_stack([shares, 100 - shares]), ["A", "B"])
    first_profile, _ = compute_profiles(create_grouping(table, np.repeat([1, 2], [100, 120])))
    assert first_profile.name == expected
