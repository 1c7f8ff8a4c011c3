"""The standard diagrams: their classes, their drawn boundaries, and their recognition."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from openpyxl import load_workbook

from engine.core.settings import Settings
from engine.export.result_tables import build_rows_sheet
from engine.export.workbook import write_workbook
from engine.models.grouping import EXCLUDED
from engine.projection.diagram_matching import match_diagram
from engine.projection.diagrams import AFM, USDA_TEXTURE
from engine.selection.analysis import run_analysis
from tests.tables import create_table
from tests.test_engine.groupings import create_grouping

TEXTURE_PARTS = ["sand", "silt", "clay"]


def list_matching_textures(sand, silt, clay):
    """Evaluate each class's published definition by itself, in exact arithmetic."""
    definitions = {
        "sand": 2 * silt + 3 * clay < 30,
        "loamy sand": 2 * silt + 3 * clay >= 30 and silt + 2 * clay < 30,
        "sandy loam": silt + 2 * clay >= 30
        and ((7 <= clay < 20 and sand > 52) or (clay < 7 and silt < 50)),
        "loam": 7 <= clay < 27 and 28 <= silt < 50 and sand <= 52,
        "silt loam": (silt >= 50 and 12 <= clay < 27) or (50 <= silt < 80 and clay < 12),
        "silt": silt >= 80 and clay < 12,
        "sandy clay loam": 20 <= clay < 35 and silt < 28 and sand > 45,
        "clay loam": 27 <= clay < 40 and 20 < sand <= 45,
        "silty clay loam": 27 <= clay < 40 and sand <= 20,
        "sandy clay": clay >= 35 and sand > 45,
        "silty clay": clay >= 40 and silt >= 40,
        "clay": clay >= 40 and sand <= 45 and silt < 40,
    }
    return [name for name, is_match in definitions.items() if is_match]


def classify_rows(parts, rows):
    return match_diagram(parts).classify_rows(np.array(rows, float)).tolist()


@pytest.mark.parametrize("total", [100, 1, 1000, 0.7])
def test_texture_on_every_boundary_follows_the_definitions_in_any_unit(total):
    rows = [(sand, 100 - sand - clay, clay) for sand in range(101) for clay in range(101 - sand)]
    classes = classify_rows(TEXTURE_PARTS, np.array(rows) * total / 100)
    assert [[name] for name in classes] == [list_matching_textures(*row) for row in rows]


def test_texture_classes_tile_the_triangle():
    counts = np.random.default_rng(0).integers(0, 10**6, (3000, 3))
    rows = [[Fraction(100 * count, sum(row)) for count in row] for row in counts.tolist()]
    classes = classify_rows(TEXTURE_PARTS, counts)
    assert [[name] for name in classes] == [list_matching_textures(*row) for row in rows]
    assert len(Counter(classes)) == 12


@pytest.mark.parametrize("diagram", [USDA_TEXTURE, AFM])
def test_class_changes_exactly_where_a_drawn_boundary_is_crossed(diagram):
    rng = np.random.default_rng(0)
    starts = 1 + 97 * rng.dirichlet([1, 1, 1], 20_000)
    ends = starts + 0.02 * (100 * rng.dirichlet([1, 1, 1], len(starts)) - starts)

    def compute_side(first, second, points):
        (dx, dy), (x, y) = (second - first).T[:2], (points - first).T[:2]
        return np.sign(dx * y - dy * x)

    crossing_counts = sum(
        (compute_side(first, second, starts) != compute_side(first, second, ends))
        & (compute_side(starts, ends, first) != compute_side(starts, ends, second))
        for boundary in diagram.boundaries
        for first, second in pairwise(boundary)
    )
    has_changed = diagram.classify_percentages(starts) != diagram.classify_percentages(ends)
    # A step across two lines may return to its class. The AFM curve is drawn as chords.
    is_mismatch = (has_changed != (crossing_counts == 1)) & (crossing_counts < 2)
    assert has_changed.sum() > 200
    assert is_mismatch.sum() <= 0.02 * has_changed.sum() * (diagram is AFM)


@pytest.mark.parametrize("diagram", [USDA_TEXTURE, AFM])
def test_each_label_is_inside_its_class(diagram):
    positions = np.array([each.label_position for each in diagram.classes], float)
    assert positions.sum(axis=1) == pytest.approx(100)
    assert diagram.classify_percentages(positions).tolist() == list(range(len(positions)))


@pytest.mark.parametrize(("magnesia", "iron"), [(0, 30), (10, 42.63), (20, 54.31), (40, 42.5)])
def test_rows_on_or_above_the_irvine_baragar_line_are_tholeiitic(magnesia, iron):
    rows = [(100 - magnesia - f, f, magnesia) for f in (iron + 0.1 * bool(magnesia), iron - 0.1)]
    assert classify_rows(["A", "F", "M"], rows) == ["tholeiitic", "calc-alkaline"]


def test_ferric_oxide_counts_as_ferrous_oxide():
    # F is 55 as Fe2O3, but 52.4 as FeO, and the line is at 54.5.
    assert classify_rows(["Alkalis", "FeOt", "MgO"], [(25, 55, 20)]) == ["tholeiitic"]
    assert classify_rows(["Alkalis", "Fe2O3T", "MgO"], [(25, 55, 20)]) == ["calc-alkaline"]


@pytest.mark.parametrize(
    ("parts", "diagram", "corners"),
    [
        ("Sand (%),Silt (%),Clay (%)", USDA_TEXTURE, [1, 2, 0]),
        ("claytotal_r,sandtotal_r,silttotal_r", USDA_TEXTURE, [0, 1, 2]),
        ("SNDPPT,SLTPPT,CLYPPT", USDA_TEXTURE, [1, 2, 0]),
        ("Sa,Si,Cl", USDA_TEXTURE, [1, 2, 0]),
        ("S %,U %,T %", USDA_TEXTURE, [1, 2, 0]),
        ("Ton,Schluff,Feinsand,Grobsand", USDA_TEXTURE, [0, 2, 1, 1]),
        ("Argile,Limons fins,Limons grossiers,Sables", USDA_TEXTURE, [0, 2, 2, 1]),
        ("AREIA_G,AREIA_TOTAL,SILTE,ARGILA", USDA_TEXTURE, [-1, 1, 2, 0]),
        ("arena,limo,arcilla,grava", USDA_TEXTURE, [1, 2, 0, -1]),
        ("粗砂,細砂,シルト,粘土", USDA_TEXTURE, [1, 1, 2, 0]),
        ("砂粒,粉砂,黏粒", USDA_TEXTURE, [1, 2, 0]),
        ("A,F,M", AFM, [1, 0, 2]),
        ("MgO (wt%),FeO*,Na2O+K2O", AFM, [2, 0, 1]),
        ("Na2O,K2O,FeO,Fe2O3,MgO", AFM, [1, 1, 0, 0, 2]),
        ("アルカリ,鉄,マグネシウム", AFM, [1, 0, 2]),
    ],
)
def test_conventional_corners_are_recognized(parts, diagram, corners):
    match = match_diagram(parts.split(","))
    assert (match.diagram, match.corners.tolist(), match.is_default) == (diagram, corners, True)


@pytest.mark.parametrize(
    "parts",
    [
        "A,B,C",
        "A,F,M,Z",
        "S,Si,Cl,Fe",
        "sand,silt+clay,gravel",
        "sand,silt loam,clay",
        "Na2O,FeO,MgO",
    ],
)
def test_other_parts_match_no_diagram(parts):
    assert match_diagram(parts.split(",")) is None


def test_major_oxides_can_show_afm_but_get_no_class_column():
    parts = ["SiO2", "Fe2O3", "FeOt", "MgO", "Na2O", "K2O"]
    assert match_diagram(parts).corners.tolist() == [-1, -1, 0, 2, 1, 1]
    grouping = create_grouping(create_table(np.ones((2, 6)), parts), [1, 1])
    assert build_rows_sheet(grouping, ["a"])[-1].name == "note"


def test_class_column_is_last_and_blank_for_incomplete_or_excluded_rows():
    values = [
        (40, 40, 20, 900),
        (90, np.nan, 5, 0),
        (0, 0, 0, 10),
        (10, 10, 80, 0),
        (10, 10, 80, 0),
    ]
    table = create_table(values, [*TEXTURE_PARTS, "gravel"])
    *_columns, note, texture = build_rows_sheet(
        create_grouping(table, [1, 1, 1, EXCLUDED, 1]), ["a"]
    )
    assert (note.name, texture.name) == ("note", "usda_texture")
    assert texture.text.tolist() == ["loam", "", "", "", "clay"]


def test_workbook_has_each_rows_class(tmp_path):
    values = np.random.default_rng(0).dirichlet([2, 2, 2], 30)
    settings = Settings(method="kmeans", group_count=2)
    result = run_analysis(create_table(values, TEXTURE_PARTS), settings)
    write_workbook(tmp_path / "a.xlsx", result, ["a", "b"], ["#000000"] * 2)
    header, *rows = load_workbook(tmp_path / "a.xlsx")["Rows"].iter_rows()
    assert [cell.value for cell in header[-3:]] == ["p_2", "note", "usda_texture"]
    assert ["%" in cell.number_format for cell in rows[0][-3:]] == [True, False, False]
    assert [[row[-1].value] for row in rows] == [
        list_matching_textures(*100 * row) for row in values
    ]
