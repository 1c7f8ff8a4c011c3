"""The start page, and the default result of each example."""

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from gui.state.examples import (
    CLASSIC_EXAMPLE,
    CUSTOMERS_EXAMPLE,
    EXAMPLES,
    GEYSER_EXAMPLE,
    SOILS_EXAMPLE,
    SURVEY_EXAMPLE,
)
from tests.test_gui.application.test_japanese import switch_language


def open_example(driver, example):
    QTest.keyClick(
        driver.window.welcome_panel.example_buttons[EXAMPLES.index(example)], Qt.Key.Key_Return
    )
    # The stability job that follows the result is slow, and no test here needs it.
    driver.wait_until(lambda: driver.document.scene and driver.document.scene.result)
    return driver.document.result


@pytest.mark.parametrize("language_code", ["en", "ja"])
def test_cards_fit_a_small_screen_without_clipped_text(driver, language_code):
    if language_code != "en":
        switch_language(driver, language_code)
    driver.window.resize(1350, 700)
    driver.wait_until_idle()
    panel = driver.window.welcome_panel
    assert panel.size() == panel.parentWidget().size()
    for card in panel.example_buttons:
        assert not card.thumbnail.pixmap.isNull() and card.thumbnail.pixmap.hasAlphaChannel()
        for label in card.findChildren(QLabel):
            assert label.height() >= label.heightForWidth(label.width())
            assert card.rect().contains(label.geometry())
    assert driver.document.table is None


def test_tab_visits_the_cards_in_order_starting_with_the_customers(driver):
    panel, focused_names = driver.window.welcome_panel, []
    panel.open_button.setFocus()
    for _example in EXAMPLES:
        QTest.keyClick(driver.window.focusWidget(), Qt.Key.Key_Tab)
        focused_names.append(driver.window.focusWidget().accessibleName())
    assert focused_names == [example.question for example in EXAMPLES]
    assert focused_names[0] == CUSTOMERS_EXAMPLE.question


@pytest.mark.parametrize(
    ("example", "expected_group_count"),
    [(CUSTOMERS_EXAMPLE, 5), (GEYSER_EXAMPLE, 2), (CLASSIC_EXAMPLE, 3)],
)
def test_example_recovers_its_generated_group_count(driver, example, expected_group_count):
    assert open_example(driver, example).model.group_count == expected_group_count


def test_survey_example_is_weighted_to_the_population_shares(driver):
    grouping = open_example(driver, SURVEY_EXAMPLE).grouping
    rows = pd.read_csv(SURVEY_EXAMPLE.path).assign(
        group=grouping.assignment.groups,
        weight=grouping.sample_weights / grouping.sample_weights.sum(),
    )
    assert rows.groupby("Age").weight.sum().tolist() == pytest.approx([0.25, 0.33, 0.42], abs=1e-3)
    # The generator's lifestyle weights, averaged over the population's age bands.
    expected_shares = [0.381, 0.219, 0.201, 0.199]
    assert rows.groupby("group").weight.sum().tolist() == pytest.approx(expected_shares, abs=0.03)
    assert rows.group.value_counts().idxmax() != 1  # the weights change the largest group
    assert not driver.document.has_unsaved_changes


def test_soils_example_opens_on_a_map_of_three_soils(driver):
    result = open_example(driver, SOILS_EXAMPLE)
    assert result.dataset.parts == ("Sand", "Silt", "Clay")
    assert driver.document.scene.kind == "map"
    assert driver.document.scene.axes == (("Easting",), ("Northing",))
    rows = pd.read_csv(SOILS_EXAMPLE.path)[list(result.dataset.parts)]
    group_means = rows.groupby(result.grouping.assignment.groups).mean()
    assert group_means.idxmax(axis=1).tolist() == ["Silt", "Clay", "Sand"]
