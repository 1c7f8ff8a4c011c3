"""Tests of SimplexView: axes, contours, zooming and mouse selection."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip
from scipy import stats

from engine.projection import viewport
from engine.projection.projections import Simplex, to_barycentric
from gui.figures import ternary
from gui.figures.axes import to_pixels
from gui.pages import plot_item
from gui.pages.plot import PlotPage
from gui.panels.corners_dialog import CornersDialog
from tests.tables import generate_dirichlet_groups, write_csv

PLOT_RECT = QRectF(0, 0, 700, 600)
CORNER_NAMES = (("a",), ("b",), ("c",))
IDENTITY_SIMPLEX = Simplex(np.arange(3), np.full(3, 1 / 3), 100)


def measure_difference(*images):
    """Return the mean absolute difference between the channels of two images, from 0 to 255."""
    first, second = (np.frombuffer(image.constBits(), np.uint8).astype(int) for image in images)
    return np.abs(first - second).mean()


def compute_distance_to_line(point, endpoints):
    (x, y), (dx, dy) = point - endpoints[0], endpoints[1] - endpoints[0]
    return abs(x * dy - y * dx) / np.hypot(dx, dy)


@pytest.mark.parametrize(
    ("row", "plot_viewport"),
    [
        ([70, 20, 10], viewport.FULL_TRIANGLE),
        ([95, 3, 2], viewport.create_ternary_viewport(np.array([0.92, 0, 0]), 0.08)),
    ],
)
def test_grid_lines_pass_through_points_with_the_labeled_share(configured_app, row, plot_viewport):
    axes = ternary.TernaryAxes(plot_viewport, CORNER_NAMES)
    pixel = to_pixels(
        IDENTITY_SIMPLEX.project_rows(np.array([row], float)),
        plot_viewport,
        axes.compute_plot_area(PLOT_RECT),
    )[0]
    for part_index, share in enumerate(row):
        grid_lines = {
            label: endpoints for endpoints, label in axes.compute_grid_lines(part_index, PLOT_RECT)
        }
        assert compute_distance_to_line(pixel, grid_lines[f"{share}%"]) < 1e-6


def test_single_part_rows_project_to_their_corners():
    axes = ternary.TernaryAxes(viewport.FULL_TRIANGLE, CORNER_NAMES)
    top, left, right = to_pixels(
        IDENTITY_SIMPLEX.project_rows(100 * np.eye(3)),
        viewport.FULL_TRIANGLE,
        axes.compute_plot_area(PLOT_RECT),
    )
    assert np.array([top, left, right]) == pytest.approx(axes.compute_vertices(PLOT_RECT))
    assert top[1] < left[1] and left[0] < top[0] < right[0]


def open_customers_triangle(driver):
    driver.open_file("customers.csv")
    driver.select_page(PlotPage).plot_type_combo.select_value("triangle")
    driver.wait_until_idle()


def test_densities_with_many_parts_match_the_aggregated_dirichlets(driver):
    open_customers_triangle(driver)
    simplex, model = driver.document.scene.projection, driver.document.result.model
    shares = np.array([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]])
    aggregated_alphas = np.array(
        [np.bincount(simplex.corners, alpha) for alpha in model.components.alpha]
    )
    expected_densities = [
        weight * stats.dirichlet.pdf(shares.T, alpha)
        for weight, alpha in zip(model.components.weights, aggregated_alphas, strict=True)
    ]
    assert simplex.compute_densities(model, IDENTITY_SIMPLEX.project_rows(shares)) == pytest.approx(
        np.array(expected_densities)
    )


def test_default_corners_separate_the_dominant_parts_of_the_groups(driver, tmp_path):
    driver.open_file(
        write_csv(tmp_path / "wide.csv", generate_dirichlet_groups(part_count=40, precision=150)[0])
    )
    assert driver.document.scene.is_discriminant
    driver.select_page(PlotPage).plot_type_combo.select_value("triangle")
    driver.wait_until_idle()
    assert sorted(driver.document.scene.projection.corners[:3]) == [0, 1, 2]


def test_parts_can_be_moved_between_corners(driver):
    open_customers_triangle(driver)
    dialog = CornersDialog(driver.document, driver.window)
    moved_part = dialog.part_lists[0].item(0).text()
    dialog.part_lists[0].setCurrentRow(0)
    QTest.keyClick(dialog.part_lists[0], "3")
    driver.wait_until_idle()
    assert moved_part in driver.select_page(PlotPage).simplex_view.plot.axes.corners[2]
    dialog.part_lists[2].setCurrentRow(0)
    hidden_part = dialog.part_lists[2].currentItem().text()
    QTest.keyClick(dialog.part_lists[2], "4")
    driver.wait_until_idle()
    assert dialog.part_lists[3].get_part_names() == (hidden_part,)
    assert not any(hidden_part in corner for corner in driver.document.scene.corners)


def test_concentrated_rows_are_zoomed_initially_and_the_zoom_button_toggles(driver, tmp_path):
    driver.open_file(
        write_csv(tmp_path / "rich.csv", np.random.default_rng(0).dirichlet([400, 8, 6], 200))
    )
    page = driver.select_page(PlotPage)
    assert viewport.compute_min_shares(page.simplex_view.plot_viewport)[0] > 0.9
    assert (
        to_barycentric(page.simplex_view.plot.point_cloud.points)[:, 0].min()
        > viewport.compute_min_shares(page.simplex_view.plot_viewport)[0]
    )
    page.zoom_button.click()
    assert page.simplex_view.plot_viewport == viewport.FULL_TRIANGLE
    page.zoom_button.click()
    assert page.simplex_view.is_zoomed
    assert page.simplex_view.plot.axes.corners == (("part1",), ("part2",), ("part3",))


def test_wheel_zoom_is_anchored_at_the_cursor_and_panning_is_clamped(driver):
    driver.open_file("classic.csv")
    view = driver.select_page(PlotPage).simplex_view
    anchor_position = view.get_pixel_position(0)

    def scroll_wheel(notch_count):
        event_arguments = (
            Qt.MouseButton.NoButton,
            Qt.KeyboardModifier(0),
            Qt.ScrollPhase.NoScrollPhase,
        )
        event = QWheelEvent(
            anchor_position,
            anchor_position,
            QPoint(),
            QPoint(0, 120 * notch_count),
            *event_arguments,
            False,
        )
        QApplication.sendEvent(view.viewport(), event)

    scroll_wheel(5)
    assert view.is_zoomed
    assert (view.get_pixel_position(0) - anchor_position).manhattanLength() < 1e-6
    for key in [Qt.Key.Key_Left] * 60:
        QTest.keyClick(view, key)
    assert viewport.compute_min_shares(view.plot_viewport).min() > -1e-9
    scroll_wheel(-20)
    assert not view.is_zoomed


def test_hover_shows_the_row_tooltip_and_click_selects_the_row(driver):
    driver.open_file("classic.csv")
    view = driver.select_page(PlotPage).simplex_view
    row_index = driver.document.scene.get_table_rows(np.array([7]))[0]
    QTest.mouseMove(view.viewport(), view.get_pixel_position(7).toPoint())
    driver.wait_until(QToolTip.text)
    assert f"Row {row_index + 2}<br>" in QToolTip.text()
    QTest.mouseClick(
        view.viewport(), Qt.MouseButton.LeftButton, pos=view.get_pixel_position(7).toPoint()
    )
    assert driver.document.selection.tolist() == [row_index]
    assert np.flatnonzero(view.plot.selection_mask).tolist() == [7]


def test_lasso_selects_the_enclosed_rows(driver):
    driver.open_file("classic.csv")
    view = driver.select_page(PlotPage).simplex_view
    boundary_y = view.plot.map_to_pixels(
        IDENTITY_SIMPLEX.project_rows(np.array([[40.0, 30, 30]])), QRectF(view.viewport().rect())
    )[0, 1]
    lasso_vertices = [
        QPointF(x, y).toPoint()
        for x, y in [(5, boundary_y), (5, 2), (view.width() - 5, 2), (view.width() - 5, boundary_y)]
    ]
    QTest.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=lasso_vertices[0])
    for vertex in lasso_vertices[1:]:
        QTest.mouseMove(view.viewport(), vertex)
    QTest.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=lasso_vertices[-1])
    shares, selected_rows = driver.document.table.get_column("A").numbers, driver.document.selection
    assert shares[selected_rows].min() > 0.39
    assert np.delete(shares, selected_rows).max() < 0.41


def test_large_plot_is_rendered_by_a_job_while_the_previous_image_stays(driver, monkeypatch):
    driver.open_file("classic.csv")
    view = driver.select_page(PlotPage).simplex_view
    initial_image = view.grab().toImage()
    for key in "++":
        QTest.keyClick(view, key)
    zoomed_image = view.grab().toImage()
    view.toggle_zoom()
    assert view.grab().toImage() == initial_image != zoomed_image

    monkeypatch.setattr(plot_item, "MAX_FOREGROUND_POINTS", 10)
    QTest.keyClick(view, "+")
    assert view.grab().toImage() == initial_image
    driver.wait_until(lambda: not driver.document.runner.is_idle)
    QTest.keyClick(view, "+")  # while the job renders the first step
    driver.wait_until(lambda: measure_difference(view.grab().toImage(), zoomed_image) < 0.1, 10)


def test_shift_adds_a_clicked_row_to_the_selection(driver):
    driver.open_file("classic.csv")
    view = driver.select_page(PlotPage).simplex_view
    row_index = driver.document.scene.get_table_rows(np.array([7]))[0]
    driver.document.select_rows(np.array([0, 59]))
    for _click in range(2):
        position = view.get_pixel_position(7).toPoint()
        QTest.mouseClick(
            view.viewport(), Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier, position
        )
        assert driver.document.selection.tolist() == sorted([0, 59, row_index])


def test_two_parts_are_plotted_as_a_histogram_with_beta_densities(driver, tmp_path):
    driver.open_file(
        write_csv(
            tmp_path / "two.csv", generate_dirichlet_groups(part_count=2, group_sizes=(200, 100))[0]
        )
    )
    page = driver.select_page(PlotPage)
    plot, mixture = page.simplex_view.plot, driver.document.result.model.components
    assert page.get_title() == "Histogram"
    x, curve_heights = plot.outlines.curves[0][1].T
    beta_density = stats.beta.pdf(x, *mixture.alpha[0])
    assert curve_heights / curve_heights.max() == pytest.approx(
        beta_density / beta_density.max(), abs=1e-9
    )
    assert np.trapezoid(plot.outlines.contours[0][:, 1], x) == pytest.approx(
        plot.histogram.heights.sum() * np.diff(plot.histogram.edges)[0], rel=0.01
    )


def test_measurements_are_plotted_as_a_scatter_plot_with_ellipses_and_boundaries(driver):
    driver.trigger_action("geyser.csv")
    driver.wait_until_idle()
    plot = driver.select_page(PlotPage).simplex_view.plot
    assert plot.axes.x_label == "Eruption (minutes)"
    assert sorted(round(center[0]) for _group, center in plot.outlines.centers) == [2, 4]
    assert len(plot.outlines.curves) == 4
    assert plot.outlines.boundaries


def test_biplot_can_be_colored_by_a_column(driver):
    driver.open_file("customers.csv")
    page = driver.select_page(PlotPage)
    page.plot_type_combo.select_value("biplot")
    page.color_combo.select_value("Region")
    driver.wait_until_idle()
    plot, regions = page.simplex_view.plot, driver.document.table.get_column("Region").text
    assert len(plot.arrows) == 12
    legend_names = np.array([style.name for style in plot.legend_entries])[
        plot.point_cloud.marker_numbers - 1
    ]
    assert (legend_names == regions[driver.document.scene.draw_order]).all()


def test_plot_is_rendered_once_after_a_series_of_resizes(driver, monkeypatch):
    driver.open_file("classic.csv")
    item, rendered_sizes = driver.window.workspace.plot_page.simplex_view.centralWidget, []
    render_image = plot_item._RenderRequest.render_image
    driver.wait_until(lambda: not item._create_request() and not item._resize_timer.isActive())
    monkeypatch.setattr(
        plot_item._RenderRequest,
        "render_image",
        lambda self, cache: rendered_sizes.append(self.size) or render_image(self, cache),
    )
    item._resize_timer.setInterval(60_000)
    for width in (1300, 1280, 1260):
        driver.window.resize(width, 750)
        driver.wait_until_idle()
    assert not rendered_sizes
    item._resize_timer.start(0)
    driver.wait_until(lambda: rendered_sizes, timeout_s=5)
    assert rendered_sizes == [item.size()]
