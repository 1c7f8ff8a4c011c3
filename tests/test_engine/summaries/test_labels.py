from dataclasses import replace

import numpy as np

from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from engine.summaries.labels import GroupLabel, get_group_names, transfer_labels
from engine.summaries.profiles import compute_profiles
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_engine.groupings import create_grouping

TABLE = create_table(generate_dirichlet_groups((10, 10))[0])
LABELS = (GroupLabel("Savers", "#112233"), GroupLabel("Spenders"), GroupLabel(color="#445566"))
OLD_GROUPING = create_grouping(TABLE, np.repeat([1, 2, 3], [10, 6, 4]))


def test_user_name_overrides_the_suggested_name():
    profiles = compute_profiles(OLD_GROUPING)
    assert get_group_names(profiles, LABELS) == ["Savers", "Spenders", profiles[2].name]
    assert get_group_names(profiles) == [profile.name for profile in profiles]


def test_labels_are_transferred_to_renumbered_groups():
    new_grouping = create_grouping(TABLE, np.repeat([3, 1, 2], [9, 7, 4]))
    assert transfer_labels(LABELS, OLD_GROUPING, new_grouping) == (LABELS[1], LABELS[2], LABELS[0])


def test_merged_group_keeps_the_label_of_the_larger_group():
    new_grouping = create_grouping(TABLE, np.repeat([1, 2], [10, 10]))
    assert transfer_labels(LABELS, OLD_GROUPING, new_grouping) == LABELS[:2]


def test_split_transfers_the_label_to_at_most_one_group():
    uneven_split = create_grouping(TABLE, np.repeat([4, 1, 2, 3], [3, 7, 6, 4]))
    even_split = create_grouping(TABLE, np.repeat([4, 1, 2, 3], [5, 5, 6, 4]))
    assert transfer_labels(LABELS, OLD_GROUPING, uneven_split) == (*LABELS, GroupLabel())
    assert transfer_labels(LABELS, OLD_GROUPING, even_split) == (
        GroupLabel(),
        *LABELS[1:],
        GroupLabel(),
    )


def test_labels_are_not_transferred_to_another_table():
    assert (
        transfer_labels(
            LABELS, OLD_GROUPING, replace(OLD_GROUPING, table=replace(TABLE, name="other.csv"))
        )
        == (GroupLabel(),) * 3
    )


def test_labels_are_preserved_by_a_refit_with_another_method():
    table = create_table(generate_dirichlet_groups()[0])
    old_result, new_result = (
        run_analysis(table, Settings(group_count=3, method=method))
        for method in ("dirichlet", "gaussian")
    )
    assert transfer_labels(LABELS, old_result.grouping, new_result.grouping) == LABELS
