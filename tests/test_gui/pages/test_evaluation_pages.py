"""Tests of GroupCountPage, StabilityPage, TreePage and ComparisonPage."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtTest import QTest
from sklearn.metrics import adjusted_rand_score

from gui.pages.comparison import ComparisonPage
from gui.pages.group_count import GroupCountPage
from gui.pages.stability import StabilityPage
from gui.pages.tree import TreePage
from tests.tables import generate_dirichlet_groups, read_csv, write_csv


def map_to_pixel(view, x, y):
    return QPointF(
        *view.figure.axes.map_to_pixels(np.array([[x, y]]), QRectF(view.rect()))[0]
    ).toPoint()


def test_clicking_a_group_count_selects_its_candidate_without_refitting(driver):
    driver.open_file("classic.csv")
    page, search_result = driver.select_page(GroupCountPage), driver.document.result.search
    assert [
        group_count for group_count, button in page.count_buttons.items() if button.isChecked()
    ] == [3]
    position = map_to_pixel(page.chart_view, 2, search_result.candidates[1].score)
    QTest.mouseClick(page.chart_view, Qt.MouseButton.LeftButton, pos=position)
    driver.wait_until_idle()
    assert driver.window.workspace.headline_label.text().startswith("2 groups")
    assert driver.document.result.search is search_result
    assert page.count_buttons[2].isChecked()


def test_unclustered_data_reports_no_groups_and_forced_groups_are_doubtful(driver, tmp_path):
    driver.open_file(
        write_csv(tmp_path / "cloud.csv", np.random.default_rng(0).dirichlet([4, 5, 6], 400))
    )
    assert (
        driver.window.workspace.headline_label.text() == "These 400 rows do not fall into groups."
    )
    driver.document.change_settings(method="kmeans", group_count=3)
    driver.wait_until_idle()
    assert {card.verdict_label.text() for card in driver.window.workspace.cards_panel.cards} == {
        "doubtful"
    }
    for group_number in (2, 3):
        driver.document.relabel_group(group_number, name=f"<b>Slice {group_number}")
    reason = driver.select_page(StabilityPage).stability_view.figure.entries[0].reason
    assert reason.startswith("No gap separates it from “<b>Slice ")
    verdict_label = driver.window.workspace.cards_panel.cards[0].verdict_label
    assert verdict_label.accessibleDescription() == reason
    assert "“&lt;b&gt;Slice" in verdict_label.toolTip()


def test_stability_and_model_check_are_computed_after_the_result(driver, tmp_path):
    stability_at_signal = []
    driver.document.result_changed.connect(
        lambda: stability_at_signal.append(driver.document.labeled_result.stability)
    )
    driver.open_file(write_csv(tmp_path / "clear.csv", generate_dirichlet_groups(precision=100)[0]))
    page = driver.select_page(StabilityPage)
    assert stability_at_signal == [None]
    assert [entry.verdict for entry in page.stability_view.figure.entries] == ["solid"] * 3
    assert page.verdict_label.text().startswith("The model fits")
    observed_points, simulated_points = (
        figure.point_cloud.points for _title, figure in page.model_check_view.figure.panels
    )
    standard_errors = observed_points.std(axis=0) / np.sqrt(len(simulated_points))
    mean_differences = observed_points.mean(axis=0) - simulated_points.mean(axis=0)
    assert (np.abs(mean_differences) < 3 * standard_errors).all()
    page.grab()
    model_check_figure = page.model_check_view.figure
    driver.document.relabel_group(1, name="Mine")
    driver.wait_until_idle()
    assert page.model_check_view.figure is model_check_figure  # it is plotted once for each scene

    driver.document.change_view(kind="triangle")
    driver.wait_until_idle()
    observed_points, simulated_points = (
        figure.point_cloud.points for _title, figure in page.model_check_view.figure.panels
    )
    assert np.abs(observed_points.mean(axis=0) - simulated_points.mean(axis=0)).max() < 0.05


def test_moving_the_dendrogram_cut_changes_the_exported_groups(driver, tmp_path):
    driver.open_file(write_csv(tmp_path / "three.csv", generate_dirichlet_groups(precision=100)[0]))
    driver.window.workspace.settings_panel.controls["method"].select_value("tree")
    driver.wait_until_idle()
    view = driver.select_page(TreePage).dendrogram_view
    merge_heights = view.figure.merge_heights
    QTest.mousePress(
        view, Qt.MouseButton.LeftButton, pos=map_to_pixel(view, 5, merge_heights[1:3].mean())
    )
    assert view.figure.tree.n_clusters == 3
    QTest.mouseMove(view, position := map_to_pixel(view, 5, merge_heights[:2].mean()))
    view.grab()
    QTest.mouseRelease(view, Qt.MouseButton.LeftButton, pos=position)
    driver.wait_until_idle()
    driver.trigger_action("rows", tmp_path / "two.csv")
    assert {row["group"] for row in read_csv(tmp_path / "two.csv")} == {"1", "2"}
    for _ in range(2):
        QTest.keyClick(view, Qt.Key.Key_Down)
        driver.wait_until_idle()
    assert driver.document.result.model.group_count == 4


def test_comparison_runs_every_applicable_method_with_aligned_labels(driver, tmp_path):
    driver.open_file(write_csv(tmp_path / "three.csv", generate_dirichlet_groups(precision=25)[0]))
    page, result = driver.select_page(ComparisonPage), driver.document.result
    assert [comparison.method for comparison in page.comparisons] == [
        "dirichlet",
        "boxcox",
        "gaussian",
        "kmeans",
        "kmedoids",
        "tree",
    ]
    groups_by_method = [
        comparison.model.predict(result.dataset.values).groups for comparison in page.comparisons
    ]
    assert all(
        (method_groups == result.grouping.groups).mean() > 0.8 for method_groups in groups_by_method
    )
    agreement_matrix = page.figure_view.figure.panels[-1][1].agreement_matrix
    assert (
        abs(agreement_matrix[0, 4] - adjusted_rand_score(groups_by_method[0], groups_by_method[4]))
        < 1e-12
    )
    page.grab()
