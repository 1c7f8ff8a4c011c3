"""Tests of each tutorial page."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QLineEdit, QScrollArea, QWidget
from scipy import stats
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score

from engine.tutorial.merge_steps import CHAIN_POINTS
from gui.tutorial import PAGE_TITLES
from gui.tutorial.variance_limits import INITIAL_MEANS

LEFT_BUTTON = Qt.MouseButton.LeftButton


def find_visible_scroll_area(tutorial_window):
    return next(
        scroll_area
        for scroll_area in tutorial_window.findChildren(QScrollArea)
        if scroll_area.isVisible()
    )


def open_tutorial_page(driver, page_name):
    driver.trigger_action(f"lesson {page_name}")
    driver.wait_until(lambda: driver.window.tutorial_window.runner.is_idle)
    return find_visible_scroll_area(driver.window.tutorial_window).widget()


def parse_number(label):
    return float(label.text().replace("−", "-").rstrip("%"))


def test_next_button_visits_pages_that_fit_a_small_screen_and_have_accessible_names(driver):
    open_tutorial_page(driver, "coins")
    tutorial_window = driver.window.tutorial_window
    tutorial_window.resize(1200, 680)
    assert not tutorial_window.back_button.isEnabled()
    for index in range(len(PAGE_TITLES)):
        assert tutorial_window.page_list.currentRow() == index
        driver.wait_until(lambda: tutorial_window.runner.is_idle)
        tutorial_window.grab()
        page = find_visible_scroll_area(tutorial_window).widget()
        assert page.size() == find_visible_scroll_area(tutorial_window).viewport().size()
        for control in page.findChildren(QWidget):
            is_focusable = control.focusPolicy() & Qt.FocusPolicy.TabFocus and control.isVisible()
            if is_focusable and not isinstance(control, QAbstractButton | QLineEdit):
                assert control.accessibleName()
        tutorial_window.next_button.click()
    assert not tutorial_window.next_button.isEnabled()


def test_coin_likelihoods_are_compared_and_maximized_at_the_fraction_of_heads(driver):
    page = open_tutorial_page(driver, "coins")
    assert (
        "1 in 4,096 with coin A, and 1 in 931 with coin B. So coin B" in page.verdict_label.text()
    )
    assert "as high as it goes" not in page.hint_label.text()
    page.parameter_slider.set_value(9 / 12)
    assert "as high as it goes" in page.hint_label.text()
    page.toss_button.click()
    expected_likelihood = 0.75 ** page.tosses.sum() * 0.25 ** (12 - page.tosses.sum())
    assert page.likelihood_view.figure.markers[-1].y == pytest.approx(expected_likelihood)


def test_poisson_likelihood_is_maximized_at_the_sample_mean(driver):
    page = open_tutorial_page(driver, "rate")
    page.parameter_slider.set_value(3.5)
    chart = page.likelihood_view.figure
    assert chart.markers[0].y == pytest.approx(stats.poisson.pmf([3, 5, 2, 3, 6, 2], 3.5).prod())
    assert chart.markers[0].y == pytest.approx(chart.curves[0].points[:, 1].max())
    assert "That is the top" in page.hint_label.text()


@pytest.mark.parametrize("family", ["gaussian", "dirichlet"])
def test_lower_bound_equals_the_likelihood_after_each_e_step(driver, family):
    page = open_tutorial_page(driver, "bound")
    page.walkthrough_panel.family_combo.select_value(family)
    for _ in range(3):
        assert page.walkthrough_panel.step_button.text() == "Do the E-step"
        page.walkthrough_panel.step_button.click()
        likelihood, bound = page.iteration_view.figure.markers
        assert bound.y == pytest.approx(likelihood.y)
        assert "touches" in page.explanation_label.text()
        likelihood_curve, bound_curve = (
            curve.points[:, 1] for curve in page.iteration_view.figure.curves
        )
        assert (bound_curve <= likelihood_curve + 1e-9).all()
        page.walkthrough_panel.step_button.click()
        next_likelihood, maximized_bound = page.history_view.figure.markers
        assert bound.y < maximized_bound.y < next_likelihood.y
    for _ in range(120):
        page.walkthrough_panel.step_button.click()
    page.walkthrough_panel.step_button.click()
    assert "settled" in page.walkthrough_panel.status_label.text()


def test_moving_centers_by_mouse_or_keyboard_restarts_the_walkthrough(driver):
    page = open_tutorial_page(driver, "steps")
    view, walkthrough = page.walkthrough_panel.view, driver.window.tutorial_window.walkthrough
    page.walkthrough_panel.step_button.click()
    press_position = QPoint(*view.to_pixels(walkthrough.centers)[1].round().astype(int).tolist())
    QTest.mousePress(view, LEFT_BUTTON, pos=press_position)
    QTest.mouseMove(view, press_position + QPoint(40, 30))
    QTest.mouseRelease(view, LEFT_BUTTON, pos=press_position + QPoint(40, 30))
    center_pixels = view.to_pixels(walkthrough.centers)
    assert center_pixels[1] == pytest.approx([press_position.x() + 40, press_position.y() + 30])
    assert page.walkthrough_panel.step_button.text() == "Do the E-step"
    QTest.keyClicks(view, "3")
    QTest.keyClick(view, Qt.Key.Key_Up)
    assert view.to_pixels(walkthrough.centers) - center_pixels == pytest.approx(
        np.array([[0, 0], [0, 0], [0, -10]])
    )


def test_clicking_a_row_displays_its_bayes_rule_terms(driver):
    page = open_tutorial_page(driver, "steps")
    view, walkthrough = page.walkthrough_panel.view, driver.window.tutorial_window.walkthrough
    for _ in range(3):
        page.walkthrough_panel.step_button.click()
    row_index = int(walkthrough.toy_dataset.values[:, 1].argmin())
    click_position = QPoint(
        *view.to_pixels(walkthrough.toy_dataset.points)[row_index].round().astype(int).tolist()
    )
    QTest.mouseClick(view, LEFT_BUTTON, pos=click_position)
    assert page.row_spin_box.value() == row_index + 1
    mixture = walkthrough.step_state.mixture
    component_parameters = zip(mixture.means, mixture.covariances, strict=True)
    densities = [
        stats.multivariate_normal.pdf(walkthrough.toy_dataset.values[row_index], *parameters)
        for parameters in component_parameters
    ]
    weighted_densities = mixture.weights * densities
    displayed_percentages = [parse_number(row_labels[-1]) for row_labels in page.value_labels[:3]]
    assert displayed_percentages == pytest.approx(
        100 * weighted_densities / weighted_densities.sum(), abs=0.051
    )
    assert parse_number(page.value_labels[3][2]) == pytest.approx(
        weighted_densities.sum(), rel=0.01
    )


def run_remaining_steps(page):
    while page.step_button.isEnabled():
        page.step_button.click()


def test_kmeans_steps_alternate_and_converge_to_the_scikit_learn_solution(driver):
    page = open_tutorial_page(driver, "lloyd")
    values, initial_centers = page.walkthrough.toy_dataset.values, page.walkthrough.centers
    assert page.view.figure.responsibilities is None
    labels = cdist(values, initial_centers).argmin(axis=1)
    means = np.array([values[labels == label].mean(axis=0) for label in range(3)])
    for button_text, expected_centers in [
        ("Assign the rows", initial_centers),
        ("Move the centres", means),
    ]:
        assert page.step_button.text() == button_text
        page.step_button.click()
        assert (page.view.figure.responsibilities.argmax(axis=0) == labels).all()
        assert page.view.figure.model.compute_centers() == pytest.approx(expected_centers)
    page.step_button.click()
    changed_count = (cdist(values, means).argmin(axis=1) != labels).sum()
    assert f"rings: {changed_count}." in page.commentary_label.text()
    run_remaining_steps(page)
    expected = KMeans(3, init=initial_centers, n_init=1, tol=0).fit(values)
    assert page.walkthrough.centers == pytest.approx(expected.cluster_centers_)
    assert f"settled, at a distortion of {expected.inertia_:.1f}." in page.commentary_label.text()
    page.restart_button.click()
    assert page.walkthrough.centers == pytest.approx(initial_centers)


def test_moving_two_kmeans_centers_into_one_cluster_reports_a_local_minimum(driver):
    page = open_tutorial_page(driver, "lloyd")
    view, walkthrough = page.view, page.walkthrough
    page.step_button.click()
    targets = np.array([[-3.0, 1], [-3, -1], [2, 0]])
    for index, target_pixel in enumerate(view.to_pixels(targets).round().astype(int).tolist()):
        start_pixel = view.to_pixels(walkthrough.centers)[index].round().astype(int).tolist()
        QTest.mousePress(view, LEFT_BUTTON, pos=QPoint(*start_pixel))
        QTest.mouseMove(view, QPoint(*target_pixel))
        QTest.mouseRelease(view, LEFT_BUTTON, pos=QPoint(*target_pixel))
    assert walkthrough.centers == pytest.approx(targets, abs=0.05)
    center_pixels = view.to_pixels(walkthrough.centers)
    QTest.keyClicks(view, "2")
    QTest.keyClick(view, Qt.Key.Key_Left)
    assert view.to_pixels(walkthrough.centers)[1] == pytest.approx(center_pixels[1] - [10, 0])
    assert not walkthrough.completed_steps
    run_remaining_steps(page)
    assert "another start reaches" in page.commentary_label.text()


def test_kmeans_center_without_rows_is_relocated(driver):
    page = open_tutorial_page(driver, "lloyd")
    page.walkthrough.set_initial_centers(np.array([[-3.0, 0], [2, 0], [-20, 0]]))
    comments = []
    while page.step_button.isEnabled():
        page.step_button.click()
        page.grab()
        comments.append(page.commentary_label.text())
    assert any("had no rows" in comment for comment in comments)
    assert page.view.figure.responsibilities.sum(axis=1).all()


def test_merging_starts_with_the_closest_pair_and_ends_with_one_group(driver):
    page = open_tutorial_page(driver, "tree")
    distances = pdist(CHAIN_POINTS)
    first, second = (chr(65 + i) for i in np.argwhere(squareform(distances) == distances.min())[0])
    page.merge_button.click()
    assert page.commentary_label.text() == (
        f"{first} and {second} merged, at a distance of {distances.min():.2f}."
    )
    for _ in range(len(CHAIN_POINTS) - 2):
        page.merge_button.click()
        page.grab()
    assert page.dendrogram_view.figure.tree.n_clusters == 1
    assert not page.merge_button.isEnabled()
    QTest.keyClick(page.merge_slider.slider, Qt.Key.Key_Left)
    assert page.dendrogram_view.figure.tree.n_clusters == 2
    page.restart_button.click()
    assert page.dendrogram_view.figure.tree.n_clusters == len(CHAIN_POINTS)


def test_dragged_cut_gives_the_scikit_learn_groups_of_each_linkage(driver):
    page = open_tutorial_page(driver, "tree")
    view, labels = page.dendrogram_view, {}
    cut_point = np.array([[5, view.figure.tree.merges[-3:-1, 2].mean()]])
    cut_pixel = view.figure.axes.map_to_pixels(cut_point, QRectF(view.rect()))[0]
    QTest.mouseClick(view, LEFT_BUTTON, pos=QPoint(*cut_pixel.round().astype(int).tolist()))
    for linkage in ("single", "complete", "ward"):
        page.linkage_combo.select_value(linkage)
        labels[linkage] = page.rows_view.figure.dendrogram.tree.labels
        expected_labels = AgglomerativeClustering(3, linkage=linkage).fit_predict(CHAIN_POINTS)
        assert adjusted_rand_score(expected_labels, labels[linkage]) == 1
    assert adjusted_rand_score(labels["single"], labels["complete"]) < 0.6


def test_small_variance_limit_matches_kmeans_labels(driver):
    page = open_tutorial_page(driver, "kmeans")
    assert page.mixture_view.figure.responsibilities.max(axis=0).mean() < 0.9
    assert "This is k-means" not in page.verdict_label.text()
    QTest.keyClick(page.parameter_slider.slider, Qt.Key.Key_Home)
    expected_labels = KMeans(3, init=INITIAL_MEANS, n_init=1, tol=0).fit_predict(
        page.mixture_view.figure.toy_dataset.values
    )
    for view in (page.mixture_view, page.kmeans_view):
        assert view.figure.responsibilities == pytest.approx(np.eye(3)[expected_labels].T)
    assert "This is k-means" in page.verdict_label.text()


def test_component_collapses_only_without_regularization(driver):
    page = open_tutorial_page(driver, "collapse")
    QTest.keyClick(page.playback_bar.slider, Qt.Key.Key_End)
    regularized_step = page.playback.current_step
    assert regularized_step.model.components.covariances[:, 0, 0].min() > 0.3
    assert page.mixture_view.figure.responsibilities.sum(axis=1).min() > 30
    page.safeguards_check_box.click()
    assert page.playback.is_playing
    for step_index in range(len(page.playback.steps)):
        page.playback_bar.slider.setValue(step_index)
        page.grab()
    components = page.playback.current_step.model.components
    assert components.covariances[2].max() < 1e-30
    assert components.means[2] == pytest.approx(page.mixture_view.figure.toy_dataset.values[-1])
    assert page.playback.current_step.objective > regularized_step.objective + 100
    assert "collapsed" in page.verdict_label.text()


@pytest.mark.parametrize(
    ("family", "expected_data_kind"), [("gaussian", "measurements"), ("dirichlet", "shares")]
)
def test_practice_fit_recovers_the_true_parameters_and_opens_in_the_main_window(
    driver, family, expected_data_kind
):
    page, tutorial_window = open_tutorial_page(driver, "practice"), driver.window.tutorial_window
    page.family_combo.select_value(family)
    page.row_count_spin_box.setValue(2500)
    page.parameter_spin_boxes[2][0].setValue(90)
    assert not page.open_button.isEnabled()
    driver.wait_until(lambda: tutorial_window.runner.is_idle)
    for spin_boxes, estimate_labels in zip(
        page.parameter_spin_boxes[:3], page.estimate_labels, strict=False
    ):
        true_parameters = [spin_box.value() for spin_box in spin_boxes]
        assert list(map(parse_number, estimate_labels)) == pytest.approx(
            true_parameters, rel=0.15, abs=0.1
        )
    page.open_button.click()
    driver.wait_until_idle()
    assert not tutorial_window.isVisible()
    assert (driver.document.table.row_count, driver.document.dataset.data_kind) == (
        2500,
        expected_data_kind,
    )
    assert driver.document.result.model.group_count == 3


def test_closing_the_main_window_closes_the_tutorial_and_stops_its_fit(driver):
    page, tutorial_window = open_tutorial_page(driver, "practice"), driver.window.tutorial_window
    page.row_count_spin_box.setValue(20_000)
    (job,) = tutorial_window.runner.jobs.values()
    driver.window.close()
    assert job.isFinished()
    assert not tutorial_window.isVisible()
