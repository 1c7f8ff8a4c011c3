import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.core.settings import Settings
from engine.models.grouping import EXCLUDED, MIN_CONFIDENCE
from engine.selection.analysis import run_analysis
from engine.summaries.profiles import compute_profiles, format_quantity
from tests.tables import planted, table_of
from tests.test_engine.groupings import grouping_of

PART_NAMES = ("sand", "silt", "clay")


def build_profiles(rows, group_sizes, part_names=PART_NAMES, is_measurements=False):
    groups = np.repeat(np.arange(len(rows)) + 1, group_sizes)
    return compute_profiles(
        grouping_of(
            table_of(np.repeat(rows, group_sizes, axis=0), part_names), groups, is_measurements
        )
    )


def test_group_is_named_and_described_by_its_distinctive_parts():
    first_profile, second_profile = build_profiles([[10, 45, 45], [70, 15, 15]], [2, 1])
    assert (first_profile.name, second_profile.name) == ("High silt and clay", "High sand")
    assert (
        second_profile.description
        == "More sand (70% against 30% overall). Less silt (15% against 35%)."
    )


def test_more_extreme_of_two_groups_high_in_one_part_is_named_very_high():
    profiles = build_profiles([[10, 70, 20], [55, 25, 20], [94, 3, 3]], [6, 3, 1])
    assert [profile.name for profile in profiles] == ["High silt", "High sand", "Very high sand"]


def test_measurement_descriptions_have_enough_digits_to_differ():
    _, profile = build_profiles(
        [[1000.4, 5], [1000.1, 5]], [2, 1], ("mass", "age"), is_measurements=True
    )
    assert (profile.name, profile.description) == (
        "Low mass",
        "Lower mass (1,000.1 against 1,000.3 overall).",
    )


def test_empty_group_has_a_default_name_and_no_example_rows():
    profile = compute_profiles(grouping_of(table_of([[1, 2], [2, 1]]), [1, 3]))[1]
    assert (profile.name, profile.description) == ("Group 2", "No row belongs to this group.")
    assert len(profile.typical_rows) == len(profile.borderline_rows) == 0


@given(st.lists(st.lists(st.integers(1, 4), min_size=3, max_size=3), min_size=1, max_size=12))
def test_group_names_are_unique(rows):
    assert len({profile.name for profile in build_profiles(rows, 1)}) == len(rows)


@pytest.mark.parametrize(
    "expected",
    ["0%", "0.00012%", "0.53%", "0.90%", "4.8%", "10%", "99%", "99.7%", "99.98%", "100%"],
)
def test_fractional_share_is_never_rounded_to_0_or_100_percent(expected):
    assert format_quantity(float(expected[:-1]) / 100, is_measurements=False) == expected


def test_typical_rows_are_table_indices_of_complete_rows_nearest_the_mean():
    rows = [[0, 0, 0], [30, 50, 20], [50, 30, 20], [42, 38, 20], [50, 50, np.nan], [1, 1, 98]]
    first_profile, second_profile = compute_profiles(
        grouping_of(table_of(rows), [EXCLUDED, 1, 1, 1, 1, 2])
    )
    assert (first_profile.typical_rows.tolist(), second_profile.typical_rows.tolist()) == (
        [3, 2, 1, 4],
        [5],
    )


def test_borderline_rows_have_the_lowest_confidence_in_their_group():
    grouping = run_analysis(table_of(planted(lead=2)[0]), Settings(group_count=3)).grouping
    confidence = grouping.assignment.confidence
    for profile in compute_profiles(grouping):
        ambiguous_rows = np.flatnonzero(
            (grouping.groups == profile.number) & (confidence < MIN_CONFIDENCE)
        )
        assert (
            profile.borderline_rows.tolist()
            == sorted(ambiguous_rows, key=confidence.__getitem__)[:5]
            != []
        )
        assert (confidence[profile.typical_rows] > 0.9).all()
