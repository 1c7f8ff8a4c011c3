"""Tests that the sentences about row totals, blanks and groups are true of what is shown."""

from dataclasses import replace

import numpy as np
import pytest

from engine.core.diagnostics import create_diagnostic
from engine.core.settings import Settings
from engine.core.transforms import RowExclusion, Units
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import iterate_analysis
from engine.selection.result import filter_table_diagnostics
from engine.summaries.row_totals import describe_totals
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes

SHARES = generate_dirichlet_groups((100, 60, 40), part_count=3)[0]


def describe_values(values, *transforms, **settings):
    table = apply_pipeline(create_table(values), transforms)
    dataset = prepare_dataset(table, Settings(**settings))
    return describe_totals(dataset, "composition_total" in settings)


@pytest.mark.parametrize(
    ("first_totals", "expected"),
    [
        ([], "Rows add up to 100."),
        ([99, 101], "Rows add up to about 100."),
        ([50, 70], "Most rows add up to 100. 2 are lower, down to 50."),
        ([50, 99, 300], "Most rows add up to about 100. 1 is lower, at 50. 1 is higher, at 300."),
        ([10, *range(60, 90)], "Rows add up to between 10 and 100."),
    ],
)
def test_no_total_is_hidden(first_totals, expected):
    totals = np.append(first_totals, np.full(len(SHARES) - len(first_totals), 100))
    assert describe_values(SHARES * totals[:, None]) == expected


def test_totals_follow_exclusions_and_units_but_not_the_remainder():
    values = 80 * SHARES * [1, 1, 1e4]
    values[0] *= 0.5
    row_number = int(create_table(values).source_row_numbers[0])
    units = Units("%", ("part1", "part2")), Units("ppm", ("part3",))
    description = describe_values(
        values, *units, RowExclusion((row_number,)), composition_total=100
    )
    assert description == "Rows add up to 80."


def test_totals_follow_the_treatment_of_blanks():
    values = 100 * SHARES
    values[0] = 30, 40, np.nan
    assert describe_values(values, missing_values="zero").endswith("1 is lower, at 70.")
    assert describe_values(values, missing_values="unknown") == (
        "Rows add up to 100. 1 row with blanks has no known total."
    )


@pytest.mark.parametrize("placed_count", [0, 3])
def test_blanks_of_excluded_rows_are_not_counted_as_placed(placed_count):
    values = SHARES.copy()
    values[0], values[1, 1:], values[2 : 2 + placed_count, 0] = np.nan, np.nan, np.nan
    dataset = prepare_dataset(create_table(values), Settings(missing_values="unknown"))
    counts = [each.facts["count"] for each in dataset.diagnostics if each.code == "blanks-unknown"]
    assert sum(counts) == placed_count
    remedy_codes = [remedy.code for each in dataset.diagnostics for remedy in each.remedies]
    assert remedy_codes == ["treat-blanks-as-zero"]


def test_notes_on_the_selected_groups_end_when_others_are_shown():
    *_events, result = iterate_analysis(
        create_table(SHARES), Settings(method="kmeans", group_count=3)
    )
    diagnostics = (
        create_diagnostic("joined", pieces=5, groups=3),
        create_diagnostic("thin-group"),
        create_diagnostic("maybe-one-group"),
    )
    result = replace(result, search=replace(result.search, diagnostics=diagnostics))
    assert result.diagnostics == diagnostics
    assert get_diagnostic_codes(result.merge_groups([2, 3]).diagnostics) == ["maybe-one-group"]
    assert result.merge_groups([1, 2, 3]).diagnostics == ()


def test_note_that_a_column_is_not_a_part_ends_when_it_is_ticked():
    diagnostics = (create_diagnostic("total-columns", count=1, column="sum"),)
    table = replace(create_table(SHARES, sum=SHARES.sum(axis=1)), diagnostics=diagnostics)
    assert filter_table_diagnostics(table, ("part1", "part2")) == diagnostics
    assert filter_table_diagnostics(table, ("part1", "sum")) == ()
