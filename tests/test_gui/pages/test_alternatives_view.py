"""Tests of the alternatives on GroupCountPage."""

import numpy as np
import pytest
from PySide6.QtCore import QSizeF, Qt
from PySide6.QtTest import QTest

from gui.export.images import render_image
from gui.figures.alluvial import AlluvialPlot
from gui.figures.scores import find_rejected_split
from gui.pages.group_count import GroupCountPage
from gui.state.labeled_result import GroupStyle
from tests.tables import generate_dirichlet_groups, write_csv


@pytest.fixture
def page(driver, tmp_path):
    values = generate_dirichlet_groups((90, 70, 60, 50))[0]
    driver.open_file(write_csv(tmp_path / "shares.csv", values))
    return driver.select_page(GroupCountPage)


def test_the_keyboard_selects_an_alternative_and_goes_back(driver, page):
    card, document = page.alternatives_view.cards[0], driver.document
    settings_panel, sizes = (
        driver.window.workspace.settings_panel,
        document.result.grouping.group_sizes,
    )
    contingency = card.plot_view.figure.contingency
    assert contingency.sum(axis=1).tolist() == sizes.tolist()
    card.select_button.setFocus()
    QTest.keyClick(card.select_button, Qt.Key.Key_Space)
    driver.wait_until_idle()
    assert document.result.alternative_number == 1
    assert document.result.grouping.group_sizes.tolist() == contingency.sum(axis=0).tolist()
    assert settings_panel.regrouping_label.text() == "Alternative 1 is on show."
    assert settings_panel.controls["method"].currentText() == "Auto: Box–Cox mixture"
    # The chart scores Dirichlet mixtures, and the alternative is not one.
    assert page.chart_view.figure.shown_group_count is None
    assert not any(button.isChecked() for button in page.count_buttons.values())
    assert card.title_label.text() == "First choice: 4 groups"
    QTest.keyClick(driver.window.focusWidget(), Qt.Key.Key_Space)
    driver.wait_until_idle()
    assert document.result.grouping.group_sizes.tolist() == sizes.tolist()
    assert not settings_panel.regrouping_label.isVisible() and page.count_buttons[4].isChecked()
    driver.trigger_action("undo")
    assert document.result.alternative_number == 1 and card.plot_view.figure


def test_a_saved_alternative_is_reopened(driver, page, tmp_path):
    page.alternatives_view.cards[0].select_button.click()
    driver.wait_until_idle()
    driver.trigger_action("save", tmp_path / "saved.partwise")
    previous_table = driver.document.table
    driver.open_file(tmp_path / "saved.partwise")
    assert driver.document.table is not previous_table
    assert "How the rows move: First choice" in driver.select_page(GroupCountPage).get_figures()
    driver.window.workspace.settings_panel.revert_button.click()
    driver.wait_until_idle()
    assert driver.document.result.alternative_number is None


def test_cards_follow_labels_and_are_hidden_without_alternatives(driver, page):
    driver.document.relabel_group(1, name="<b>Mine", color="#123456")
    driver.wait_until_idle()
    style = page.alternatives_view.cards[0].plot_view.figure.source_styles[0]
    assert (style.name, style.color) == ("<b>Mine", "#123456")
    driver.document.change_settings(method="kmeans")
    driver.wait_until_idle()
    assert page.alternatives_view.isHidden() and list(page.get_figures()) == ["How many groups?"]


def test_a_continuum_explains_why_higher_scores_were_rejected(driver, tmp_path):
    rng = np.random.default_rng(0)
    log_values = rng.normal(size=(400, 1)) * np.linspace(-1, 1, 6) + rng.normal(0, 0.1, (400, 6))
    values = np.exp(log_values)
    driver.open_file(write_csv(tmp_path / "cloud.csv", values / values.sum(axis=1, keepdims=True)))
    page, search = driver.select_page(GroupCountPage), driver.document.result.search
    assert find_rejected_split(search).score > search.selected.score
    assert page.alternatives_view.heading_label.text() == "Ways to divide these rows anyway"
    page.alternatives_view.cards[0].select_button.click()
    driver.wait_until_idle()
    assert page.chart_view.figure.alternative is search.alternatives[0]
    diagnostics = driver.window.workspace.cards_panel.diagnostic_list.diagnostics
    assert [diagnostic.code for diagnostic in diagnostics] == ["no-gap-divided"]


def test_ribbons_do_not_cross_and_have_areas_in_proportion_to_rows(configured_app):
    styles = [GroupStyle(i + 1, "a", color) for i, color in enumerate(("#f00", "#0f0", "#00f"))]
    counts = np.pad([[0, 60], [30, 0], [0, 20]], (1, 0))
    plot = AlluvialPlot(counts, styles, ["x", "y"], "z")
    assert plot.compute_orders() == ([1, 3, 2], [2, 1])
    image = render_image(plot, QSizeF(400, 600), 1)
    pixels = np.array([image.pixelColor(200, y).getRgb()[:3] for y in range(600)])
    heights = np.bincount(pixels[np.ptp(pixels, axis=1) > 60].argmax(axis=1))
    assert heights / heights.sum() == pytest.approx(np.array([60, 30, 20]) / 110, abs=0.01)
