import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from engine.core.settings import Settings
from engine.core.transforms import Units
from engine.export.workbook import write_workbook
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from engine.summaries.amounts import convert_to_amounts, format_amounts_heading, has_amounts
from tests.tables import create_table, create_weighted_table, generate_dirichlet_groups
from tests.test_engine.groupings import create_grouping

SHARES, GROUPS = generate_dirichlet_groups((60, 40), part_count=3)


@pytest.mark.parametrize(("total", "expected"), [(1, False), (100, False), (1440, True)])
def test_percentages_have_no_amounts(total, expected):
    assert has_amounts(create_grouping(create_table(SHARES * total), GROUPS)) is expected


def test_workbook_has_the_weighted_means_of_the_files_values(tmp_path):
    rng = np.random.default_rng(0)
    values, weights = SHARES * rng.uniform(20, 500, (100, 1)), rng.uniform(0.5, 2, 100)
    result = run_analysis(
        create_weighted_table(values, weights), Settings(method="dirichlet", group_count=2)
    )
    write_workbook(tmp_path / "out.xlsx", result, ["A", "B"])
    workbook = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    rows = workbook.get_sheet_by_name("Means in units", load_merged_cells=False).to_python()
    masks = [result.grouping.groups == 1, result.grouping.groups == 2, weights > 0]
    for row, mask in zip(rows[1:], masks, strict=True):
        assert row[1:] == pytest.approx(np.average(values[mask], axis=0, weights=weights[mask]))


def test_converted_parts_return_to_their_own_units():
    values = SHARES * [24, 1440, 1440]
    units = Units("h", ("part1",)), Units("min", ("part2", "part3"))
    grouping = create_grouping(apply_pipeline(create_table(values), units), GROUPS)
    assert convert_to_amounts(grouping).means[1] == pytest.approx(values[GROUPS == 1].mean(axis=0))


def test_heading_names_a_common_unit():
    table = create_table(SHARES * 1440, ["Work (min)", "Rest (min)", "Play (min)"])
    assert format_amounts_heading(create_grouping(table, GROUPS)) == "Mean (min)"
