"""Sample weights in sizes, means, cross-tables, intervals, size shifts and exports."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from engine.cli.summary import describe_assignment, describe_result
from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.core.transforms import Filter, Merge, Weight
from engine.evaluation.intervals import compute_intervals
from engine.export.methods_paragraph import create_methods_text
from engine.export.result_tables import build_groups_sheet
from engine.export.workbook import write_workbook
from engine.prediction.waves import compare_waves
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from engine.summaries.crosstabs import compare_columns, compute_association_strength
from engine.summaries.headline import format_headline
from engine.summaries.profiles import compute_profiles
from engine.summaries.traits import compute_separations
from tests.tables import create_table, create_weighted_table, generate_dirichlet_groups
from tests.test_engine.groupings import create_grouping

NAMES = ("A", "B")
SETTINGS = Settings(method="dirichlet", group_count=2)


def compute_kish_size(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@cache
def get_weighted_analysis():
    """Return a Result whose smaller group has the larger weight, and its rows as a DataFrame."""
    shares, true_groups = generate_dirichlet_groups((200, 100), part_count=4)
    rng = np.random.default_rng(0)
    weights = 1e6 * rng.uniform(0.2, 2, 300) * np.where(true_groups == 2, 4, 1)
    columns = {
        "sex": np.where(rng.random(300) < true_groups / 3, "female", "male"),
        "age": rng.normal(30 + 10 * true_groups, 8),
    }
    result = run_analysis(create_weighted_table(shares, weights, **columns), SETTINGS)
    frame = pd.DataFrame({**columns, "weight": weights, "group": 3 - true_groups})
    return result, frame.assign(part1=shares[:, 0])


def test_groups_are_numbered_sized_and_averaged_by_weight():
    result, frame = get_weighted_analysis()
    sums = frame.groupby("group").weight.sum()
    means = (frame.part1 * frame.weight).groupby(frame.group).sum() / sums
    sheet = {column.name: column.numbers for column in build_groups_sheet(result.grouping, NAMES)}
    assert list(sheet)[:5] == ["group", "name", "rows", "weighted_share", "part1"]
    assert sheet["rows"].tolist() == [100, 200]
    np.testing.assert_allclose(sheet["weighted_share"], sums / sums.sum())
    np.testing.assert_allclose(sheet["part1"], means)
    summary = describe_result(result)
    assert (summary["weighted"], summary["weight"]) == (True, "weight")
    assert summary["effective_rows"] == pytest.approx(compute_kish_size(frame.weight), abs=0.05)
    assert format_headline(result).endswith("Weighted by “weight”.")


@pytest.mark.parametrize("is_measurements", [False, True])
def test_profiles_with_missing_values_equal_those_of_replicated_rows(is_measurements):
    shares, groups = generate_dirichlet_groups((60, 40), dominance_ratio=1.5)
    rng = np.random.default_rng(0)
    shares[rng.random(shares.shape) < 0.1], weights = np.nan, rng.integers(1, 6, 100)
    weighted = create_grouping(create_weighted_table(shares, weights), groups, is_measurements)
    table = create_table(shares.repeat(weights, axis=0))
    replicated = create_grouping(table, groups.repeat(weights), is_measurements)
    np.testing.assert_allclose(compute_separations(weighted), compute_separations(replicated))
    for actual, expected in zip(*map(compute_profiles, (weighted, replicated)), strict=True):
        assert (actual.name, actual.description) == (expected.name, expected.description)
        assert actual.share_of_rows == pytest.approx(expected.share_of_rows)
        np.testing.assert_allclose(actual.contrast, expected.contrast)


def test_cross_tables_and_box_plots_match_pandas():
    result, frame = get_weighted_analysis()
    comparisons = {each.column: each for each in compare_columns(result.grouping)}
    assert comparisons.keys() == {"sex", "age"}
    sums = pd.crosstab(frame.group, frame.sex, frame.weight, aggfunc="sum").to_numpy()
    np.testing.assert_allclose(comparisons["sex"].shares, sums / sums.sum(axis=1, keepdims=True))
    assert (comparisons["sex"].counts == pd.crosstab(frame.group, frame.sex).to_numpy()).all()
    effective_counts = sums / sums.sum() * compute_kish_size(frame.weight)
    assert comparisons["sex"].strength == pytest.approx(
        compute_association_strength(effective_counts)
    )
    for box, (_, rows) in zip(comparisons["age"].boxes, frame.groupby("group"), strict=True):
        rows = rows.sort_values("age")
        assert box.count == len(rows)
        assert box.mean == pytest.approx(np.average(rows.age, weights=rows.weight))
        assert box.median == rows.age[rows.weight.cumsum() >= rows.weight.sum() / 2].iloc[0]


def test_rare_level_is_not_named_whatever_its_weight():
    levels = np.array(["rare"] * 4 + ["a", "b"] * 18)
    table = create_weighted_table(np.ones((40, 2)), np.where(levels == "rare", 100, 1), kind=levels)
    (comparison,) = compare_columns(create_grouping(table, np.arange(40) % 2 + 1))
    assert comparison.levels == ("a", "b")


def test_unrelated_columns_show_no_difference_under_uneven_weights():
    rng, strengths = np.random.default_rng(0), []
    for _ in range(30):
        columns = {"kind": rng.choice(list("abcd"), 400), "age": rng.normal(size=400)}
        table = create_weighted_table(np.ones((400, 2)), rng.lognormal(0, 1, 400), **columns)
        grouping = create_grouping(table, rng.integers(1, 4, 400))
        strengths += [comparison.strength for comparison in compare_columns(grouping)]
    assert np.mean(np.array(strengths) >= 0.1) < 0.1


@pytest.mark.parametrize("row_count", [300, 6000])
def test_intervals_match_the_linearized_standard_errors(row_count):
    shares, groups = generate_dirichlet_groups((2 * row_count // 3, row_count // 3), part_count=4)
    weights = np.random.default_rng(0).lognormal(0, 0.9, row_count)
    result = run_analysis(create_weighted_table(shares, weights), SETTINGS)
    share_intervals, mean_intervals = compute_intervals(result, ignore_progress)
    for interval, values, row_weights in [
        (share_intervals[:, 1], groups == 1, weights),
        (mean_intervals[:, 1, 0], shares[:, 0], weights * (groups == 1)),
    ]:
        mean = np.average(values, weights=row_weights)
        standard_error = np.linalg.norm(row_weights * (values - mean)) / row_weights.sum()
        assert interval.mean() == pytest.approx(mean)
        assert np.ptp(interval) == pytest.approx(4 * standard_error, rel=0.3)


def test_size_shifts_are_weighted_and_seldom_significant_by_chance():
    rng = np.random.default_rng(0)

    def draw_wave(probability):
        groups = 1 + (rng.random(2000) < probability)
        weights = rng.lognormal(0, 0.5, 2000) * np.where(groups == 2, 5, 1)
        return create_grouping(create_weighted_table(np.ones((2000, 2)), weights), groups)

    shifts = [compare_waves([draw_wave(0.05), draw_wave(0.05)]).shifts[0] for _ in range(200)]
    assert np.mean([shift.is_significant(2) for shift in shifts]) <= 0.05
    assert np.mean([shift.after.shares[2] for shift in shifts]) == pytest.approx(
        0.25 / 1.2, abs=0.01
    )
    assert compare_waves([draw_wave(0.05), draw_wave(0.12)]).shifts[0].is_significant(2)


def test_new_rows_without_weights_are_compared_with_unweighted_sizes():
    result, _frame = get_weighted_analysis()
    assigned_grouping = replace(result.grouping, table=result.table.source_table)
    summary = describe_assignment(result, assigned_grouping, NAMES)
    assert (summary["weighted"], summary["weight"]) == (False, None)
    assert summary["shifts"][0]["before"] == summary["shifts"][0]["after"] == 1 / 3
    assert sum("weighted" in note for note in summary["notes"]) == 1


def test_workbook_has_weighted_shares_and_says_so(tmp_path):
    result, frame = get_weighted_analysis()
    write_workbook(tmp_path / "result.xlsx", result, NAMES)
    workbook = CalamineWorkbook.from_path(tmp_path / "result.xlsx")
    header, first_row, *_, note_row = workbook.get_sheet_by_name(
        "Groups", load_merged_cells=False
    ).to_python()
    assert header[3] == "Weighted share"
    assert first_row[3] == pytest.approx(frame.weight[frame.group == 1].sum() / frame.weight.sum())
    assert "weighted by “weight”" in note_row[0]
    banner_rows = workbook.get_sheet_by_name("Cross-tables", load_merged_cells=False).to_python()
    assert note_row[0] in [row[0] for row in banner_rows]


def test_methods_text_lists_the_pipeline_and_merged_columns_are_not_profiled():
    source_result, frame = get_weighted_analysis()
    pipeline = Merge("both", ("part3", "part4")), Filter("sex", "=", "female"), Weight("weight")
    result = run_analysis(apply_pipeline(source_result.table.source_table, pipeline), SETTINGS)
    assert [comparison.column for comparison in compare_columns(result.grouping)] == ["age"]
    methods_text = create_methods_text(result)
    text, weights = " ".join(methods_text.paragraphs), frame.weight[frame.sex == "female"]
    assert "“both” is the sum of “part3”, “part4”. Only rows with" in text
    assert f"These steps left out {300 - len(weights)} rows." in text
    assert "could not be used" not in text
    assert f"effective sample size was {compute_kish_size(weights):.0f} " in text
    assert "Kish 1965" in [reference.citation for reference in methods_text.references]
