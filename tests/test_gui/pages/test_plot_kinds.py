"""The plot page's maps, ratio plots, overlays and layers, and the figures that they export."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtTest import QTest

from engine.core.progress import ignore_progress
from engine.core.settings import Settings
from engine.projection.projections import to_barycentric
from engine.selection.analysis import run_analysis
from engine.summaries.labels import GROUP_COLORS
from engine.summaries.log_ratios import rank_log_ratios
from gui.export import figure_dialog
from gui.export.images import render_svg, write_figure
from gui.export.report import Report
from gui.figures.arrows import LABEL_GAPS, position_labels
from gui.figures.axes import compute_log_ticks, compute_longitude_ticks, to_pixels
from gui.figures.scene_plots import plot_result, plot_search_step
from gui.pages.plot import PlotPage
from gui.panels.corners_dialog import CornersDialog
from gui.state.document_state import DocumentState
from gui.state.labeled_result import LabeledResult
from gui.state.scene import Scene
from gui.state.view_options import PLOT_KINDS, ViewOptions
from gui.widgets.painting import ALIGN_LEFT, ALIGN_RIGHT, compute_marker_outline, draw_text
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_gui.svg_text import find_text_defects

PRESET_SIZES_CM = (
    figure_dialog.COLUMN_SIZE_CM,
    figure_dialog.PAGE_SIZE_CM,
    figure_dialog.SLIDE_SIZE_CM,
)
ELEMENTS = ("Ag", "Al", "As", "Ba", "Bi", "Ca", "Co", "Cr", "Cu", "Fe", "La", "Mg", "Na", "Ni")
TAXA = tuple(f"{letter}seudoflavonifractor capillosus" for letter in "ABCDEF")
TEXTURE_PARTS, OXIDES = ("Silt", "Clay", "Sand"), ("SiO2", "MgO", "Fe2O3", "Na2O", "K2O")


@cache
def fit_survey(parts):
    values, _groups = generate_dirichlet_groups((50, 40, 30), len(parts))
    rng = np.random.default_rng(0)
    latitudes = np.append(rng.uniform(59, 61, len(values) - 1), np.nan)
    table = create_table(
        values, parts, Latitude=latitudes, Longitude=rng.uniform(24, 30, len(values))
    )
    return LabeledResult.from_result(
        run_analysis(table, Settings(method="dirichlet", group_count=3))
    )


def create_state(parts, **view_options):
    labeled_result, result = fit_survey(parts), fit_survey(parts).result
    # An empty `stability` prevents the background evaluation.
    labeled_result = replace(labeled_result, stability=())
    return DocumentState(
        result.table, None, result.settings, ViewOptions(**view_options), labeled_result
    )


def create_displayed_scene(parts, **view_options):
    state = create_state(parts, **view_options)
    dataset = state.labeled_result.result.dataset
    scene = Scene.from_dataset(
        state.table, dataset, state.settings, state.view, state.labeled_result
    )
    return scene.displayed_scene


def create_figure(parts, **view_options):
    scene = create_displayed_scene(parts, **view_options)
    name = f"High {parts[0]} and {parts[1]}"
    styles = [replace(style, name=name) for style in fit_survey(parts).styles]
    return plot_result(scene, scene.initial_viewport).with_export_options(styles)


def open_plot_page(driver, parts, kind=None):
    driver.document.reset_state(create_state(parts))
    page = driver.select_page(PlotPage)
    if kind:
        page.plot_type_combo.select_value(kind)
        driver.wait_until_idle()
    return page


@pytest.mark.parametrize(
    ("parts", "view_options"),
    [
        *((parts, {"kind": kind}) for parts in (ELEMENTS, TAXA) for kind in PLOT_KINDS),
        (TAXA[:2], {}),
        (TAXA[:3], {}),
        (ELEMENTS, {"color_column": "Latitude"}),
        (TEXTURE_PARTS, {"has_overlay": True}),
        (("A", "F", "M"), {"has_overlay": True}),
    ],
)
def test_exported_text_is_whole_separate_and_legible(configured_app, tmp_path, parts, view_options):
    figure, path = create_figure(parts, **view_options), tmp_path / "figure.svg"
    for size_cm in PRESET_SIZES_CM:
        write_figure(path, figure, QSizeF(*size_cm) * figure_dialog.PIXELS_PER_CM, 1, "")
        assert not find_text_defects(path, figure_dialog.MIN_FONT_SIZE_PT), size_cm


class LabelPair:
    def paint(self, painter, rect, theme):
        draw_text(painter, rect, "The first of two labels that are long", theme.text, ALIGN_LEFT)
        draw_text(painter, rect, "The second of two labels that are long", theme.text, ALIGN_RIGHT)


def test_figure_is_reduced_until_its_labels_are_apart(configured_app, tmp_path):
    path, size = tmp_path / "figure.svg", QSizeF(200, 200)
    path.write_bytes(render_svg(LabelPair(), size, ""))
    assert find_text_defects(path)
    write_figure(path, LabelPair(), size, 1, "")
    assert not find_text_defects(path)


@pytest.mark.parametrize("size", [(400, 400), (900, 300), (300, 700)])
@pytest.mark.parametrize(("kind", "expected_aspect"), [("biplot", 1), ("map", 2)])
def test_scales_are_fixed_at_any_size(configured_app, size, kind, expected_aspect):
    pixels = create_figure(ELEMENTS, kind=kind).map_to_pixels(np.eye(2), QRectF(0, 0, *size))
    width, height = pixels[0] - pixels[1]
    assert height / width == pytest.approx(expected_aspect, rel=0.005)  # 1 / cos 60° for the map


def test_labels_of_bundled_arrows_are_near_their_tips_and_apart(configured_app):
    tips = np.random.default_rng(0).normal([150, 240], 6, (5, 2))
    area, origin = QRectF(0, 0, 300, 300), np.array([150, 150])
    boxes = [
        label.box for label in position_labels(ELEMENTS[:5], origin, tips, area, np.empty((0, 4)))
    ]
    for box, (x, y) in zip(boxes, tips, strict=True):
        assert box.adjusted(*np.multiply([-1, -1, 1, 1], LABEL_GAPS[-1] + 0.1)).contains(x, y)
        assert area.contains(box) and sum(map(box.intersects, boxes)) == 1


def test_every_color_has_its_own_shape_of_equal_area():
    outlines = [np.array(compute_marker_outline(i + 1, 1)) for i in range(len(GROUP_COLORS))]
    assert len({frozenset(map(tuple, outline.round(3))) for outline in outlines}) == len(outlines)
    for x, y in (outline.T for outline in outlines):
        assert abs((x - np.roll(x, 1)) @ (y + np.roll(y, 1))) / 2 == pytest.approx(np.pi)


def test_ticks_show_ratios_and_wrap_at_the_antimeridian():
    assert compute_log_ticks(-1.1, 2.2, 5) == [(-1, "0.1"), (0, "1"), (1, "10"), (2, "100")]
    assert compute_longitude_ticks(168, 192, 3) == [(170, "170°E"), (180, "180°"), (190, "170°W")]


def test_map_shows_the_coordinates_and_selects_rows(driver):
    page = open_plot_page(driver, ELEMENTS, "map")
    view, table = page.simplex_view, driver.document.table
    assert (page.get_title(), page.row_count_label.text()) == ("Map", "1 row not shown")
    QTest.mouseClick(
        view.viewport(), Qt.MouseButton.LeftButton, pos=view.get_pixel_position(7).toPoint()
    )
    (row,) = driver.document.selection
    expected = [table.get_column(name).numbers[row] for name in ("Longitude", "Latitude")]
    assert view.plot.point_cloud.points[view.plot.selection_mask].tolist() == [expected]


@pytest.mark.parametrize("kind", ["map", "columns", "ratios"])
def test_report_shows_no_coordinates(configured_app, tmp_path, kind):
    state = create_state(ELEMENTS, kind=kind, axes=(("Longitude",), ("Latitude",)))
    state = replace(state, labeled_result=fit_survey(ELEMENTS))
    blocks = Report.from_state(state, ignore_progress).blocks
    plot = next(block.figure for block in blocks if hasattr(block, "figure"))
    assert all("More" in title and "itude" not in title for title in plot.axes.x_label)


def test_ratio_plot_opens_on_the_best_ratios_and_follows_the_choice(driver):
    page = open_plot_page(driver, ELEMENTS, "ratios")
    result, scene = driver.document.result, driver.document.scene
    values = result.dataset.values[scene.draw_order]
    expected = [
        np.log10(values[:, ratio.numerator_index] / values[:, ratio.denominator_index])
        for ratio in rank_log_ratios(result.grouping)[:2]
    ]
    assert pytest.approx(np.array(expected)) == page.simplex_view.plot.point_cloud.points.T
    x_selector, y_selector = page.axis_selectors
    x_selector.column_combo.select_value("Ni")
    x_selector.divisor_combo.select_value("Co")
    y_selector.column_combo.select_value("Longitude")
    driver.wait_until_idle()
    axes = page.simplex_view.plot.axes
    assert (axes.x_label, axes.y_label) == ("Ni / Co (log scale)", "Longitude")


@pytest.mark.parametrize("kind", PLOT_KINDS)
def test_playback_keeps_the_points_of_every_kind(configured_app, kind):
    scene = create_displayed_scene(ELEMENTS, kind=kind)
    plot = plot_search_step(scene, scene.full_viewport, scene.result.fit.steps[0])
    assert np.array_equal(plot.point_cloud.points, scene.point_cloud.points, equal_nan=True)
    assert len(plot.outlines.centers) == (0 if kind == "map" else 3)


def test_layers_can_be_switched_off_in_the_view_and_its_export(driver):
    page = open_plot_page(driver, TEXTURE_PARTS)
    page.overlay_checkbox.click()
    driver.wait_until_idle()

    def list_layers():
        figure = page.get_figures()["Triangle"]
        return [bool(figure.outlines.centers), bool(figure.outlines.contours), figure.has_labels]

    for index, layer in enumerate(["markers", "contours", "labels"]):
        assert list_layers() == [False] * index + [True] * (3 - index)
        page.layer_menu.layer_actions[layer].trigger()
        driver.wait_until_idle()
    assert not any(list_layers())
    assert page.simplex_view.plot.overlay is not None


def test_texture_triangle_has_conventional_corners_and_scales(configured_app):
    axes, rect = create_figure(TEXTURE_PARTS).axes, QRectF(0, 0, 600, 600)
    assert axes.corners == (("Clay",), ("Sand",), ("Silt",))
    # Clay is read on the left side, where silt is 0.
    tick = {label: ends[0] for ends, label in axes.compute_grid_lines(0, rect)}["50%"]
    point = np.array([[0.25, 0.75**0.5 / 2]])
    assert tick == pytest.approx(to_pixels(point, axes.viewport, axes.compute_plot_area(rect))[0])


def test_overlay_follows_permuted_corners_and_is_absent_from_other_sums(configured_app):
    corners = ("Sand",), ("Silt",), ("Clay",)
    assert create_figure(TEXTURE_PARTS, corners=corners, has_overlay=True).overlay.corner_order == (
        2,
        0,
        1,
    )
    corners = ("Fe2O3",), ("Na2O",), ("MgO",)
    assert create_figure(OXIDES, corners=corners, has_overlay=True).overlay is None


def test_afm_corners_can_be_selected_for_major_oxides(driver):
    page = open_plot_page(driver, OXIDES)
    assert not page.overlay_checkbox.isVisible()
    CornersDialog(driver.document, driver.window).diagram_button.click()
    driver.wait_until_idle()
    scene = driver.document.scene
    _silica, magnesia, iron, soda, potash = scene.dataset.values[scene.draw_order[0]]
    expected = np.array([0.8998 * iron, soda + potash, magnesia])
    assert to_barycentric(scene.point_cloud.points[0]) == pytest.approx(expected / expected.sum())
    assert page.overlay_checkbox.isVisible()


def test_view_options_round_trip_and_read_older_formats():
    view = ViewOptions("ratios", (), (("a", "b"), ("c",)), "d", frozenset({"labels"}), True, True)
    assert ViewOptions.from_dict(json.loads(json.dumps(view.to_dict()))) == view
    assert ViewOptions.from_dict({"biplot": False, "columns": None}).kind == "triangle"
    assert ViewOptions.from_dict({"biplot": True}).kind == "biplot"
    older_view = ViewOptions.from_dict({"biplot": False, "columns": ["a", "b"]})
    assert older_view == ViewOptions("columns", axes=(("a",), ("b",)))
    assert ViewOptions.from_dict({"kind": [1], "axes": 2, "hidden": {}}) == ViewOptions()
