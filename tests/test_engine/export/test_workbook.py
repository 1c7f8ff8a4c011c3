import zipfile
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from engine.clustering.distance_spec import DISTANCE_NAMES
from engine.clustering.events import Criterion
from engine.clustering.methods.gaussian import COVARIANCE_NAMES
from engine.clustering.methods.hierarchical import LINKAGE_NAMES
from engine.core.settings import CovarianceType, DistanceMetric, Linkage, Settings
from engine.core.table import Column
from engine.export import workbook
from engine.export.methods_paragraph import create_methods_text
from engine.export.workbook import write_workbook
from engine.prediction.assignment import assign_rows
from engine.selection.analysis import run_analysis
from engine.selection.goodness_of_fit import check_result
from engine.summaries.criteria import CRITERIA
from tests.tables import create_table
from tests.test_engine.analyses import (
    PARTS,
    SETTINGS_BY_MODEL_KIND,
    create_edge_case_table,
    get_cached_analysis,
)

GROUP_NAMES = ["=1+1", "<b>砂</b>"]


def read_sheets(path):
    with CalamineWorkbook.from_path(path) as reader:
        sheets = [
            reader.get_sheet_by_name(name, load_merged_cells=False) for name in reader.sheet_names
        ]
        return {sheet.name: sheet.to_python() for sheet in sheets}


@pytest.fixture
def export_workbook(tmp_path):
    def export_workbook(result, **options):
        write_workbook(
            tmp_path / "out.xlsx", result, GROUP_NAMES, ["#0b7bc0", "#e69f00"], **options
        )
        return read_sheets(tmp_path / "out.xlsx")

    return export_workbook


def fit_with_remarks(*cells):
    table = create_edge_case_table()
    remarks = Column("=remark", text=np.array([*cells, *[""] * (60 - len(cells))], object))
    return run_analysis(replace(table, columns=(remarks, *table.columns)), Settings(group_count=2))


@pytest.mark.parametrize("model_kind", SETTINGS_BY_MODEL_KIND)
def test_every_model_kind_is_exported(export_workbook, model_kind):
    sheets = export_workbook(get_cached_analysis(model_kind))
    sheets.pop("Means in units", None)
    assert list(sheets) == ["Groups", "Rows", "Cross-tables", "Settings and notes"]
    assert [row[1] for row in sheets["Groups"][1:3]] == GROUP_NAMES
    assert sum(row[2] for row in sheets["Groups"][1:-1]) == sheets["Groups"][-1][2]
    result = get_cached_analysis(model_kind)
    methods_text = create_methods_text(result, check_result(result))
    titles, lines = zip(*sheets["Settings and notes"], strict=True)
    method_lines = filter(None, lines[titles.index("Method") : titles.index("Setting")])
    assert list(method_lines) == [*methods_text.paragraphs, *map(str, methods_text.references)]


def test_text_and_numeric_cell_types_are_preserved(export_workbook, tmp_path):
    cells = ["=1+1", "{=A1}", "007", "https://example.org", "<r>&</r>", "a\nb", " -5% ", "_x0041_"]
    rows = export_workbook(fit_with_remarks(*cells))["Rows"]
    assert [row[0] for row in rows[: len(cells) + 1]] == ["=remark", *cells]
    assert (rows[5][2], rows[10][5], rows[8][4]) == (-1, "<0.1", "")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as file:
        xml = b"".join(file.read(name) for name in file.namelist() if "worksheets" in name)
    assert b"<f>" not in xml and b"<f " not in xml and b"<hyperlink" not in xml


@pytest.mark.parametrize("text", ["abcdefg" * 10_000, "🙂" * 20_000], ids=["letters", "emoji"])
def test_text_over_the_cell_limit_continues_in_an_overflow_sheet(export_workbook, text):
    sheets = export_workbook(fit_with_remarks("short", text))
    overflow_rows = sheets["Long cells"][1:]
    assert {(sheet, cell) for sheet, cell, _text in overflow_rows} == {("Rows", "A3")}
    assert sheets["Rows"][2][0] + "".join(row[2] for row in overflow_rows) == text


def test_rows_over_the_sheet_limit_continue_in_additional_sheets(export_workbook, monkeypatch):
    header, *rows = export_workbook(get_cached_analysis("dirichlet"))["Rows"]
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 26)
    monkeypatch.setattr(workbook, "BATCH_CELL_COUNT", 100)
    sheets = export_workbook(get_cached_analysis("dirichlet"))
    row_sheets = [sheets[name] for name in ("Rows", "Rows (2)", "Rows (3)")]
    assert row_sheets == [[header, *rows[offset : offset + 25]] for offset in (0, 25, 50)]


def test_groups_sheet_compares_assigned_and_fitted_shares(export_workbook):
    result = get_cached_analysis("dirichlet")
    table = create_table([[55, 15, 15], [55, 14, 16], [15, 55, 15], [1, 1, 98]], PARTS[:3])
    sheets = export_workbook(result, assigned_grouping=assign_rows(result, table, {PARTS[3]: None}))
    header, first_row, _second_row, no_group_row, _total_row = sheets["Groups"]
    assert header[2:5] == ["Rows", "Share of rows", "Share when fitted"]
    assert first_row[2:5] == [2, 0.5, pytest.approx(result.grouping.group_sizes[1] / 58)]
    assert first_row[header.index(PARTS[3])] == ""
    assert no_group_row[:3] == [0, "No group", 1]
    assert len(sheets["Rows"]) == 5
    assert any("has no column here" in text for _title, text in sheets["Settings and notes"])


def test_every_option_value_has_a_display_name():
    assert set(CRITERIA) >= set(get_args(Criterion))
    assert {"auto", *COVARIANCE_NAMES} == set(get_args(CovarianceType))
    assert {"auto", *DISTANCE_NAMES} == set(get_args(DistanceMetric))
    assert set(LINKAGE_NAMES) == set(get_args(Linkage))
