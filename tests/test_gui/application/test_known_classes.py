"""The geochemist's job in the window: learn known classes, and see what separates them."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QSizeF

from gui.export.figure_dialog import COLUMN_SIZE_CM, PAGE_SIZE_CM, PIXELS_PER_CM, SLIDE_SIZE_CM
from gui.export.images import write_figure
from gui.figures.confusion import ConfusionPlot
from gui.figures.fold_changes import FoldChangeChart
from gui.pages.groups import GroupsPage
from gui.pages.plot import PlotPage
from gui.pages.stability import StabilityPage
from tests.test_gui.svg_text import find_text_defects

ELEMENTS = ["Fe", "Al", "Ca", "Mg", "K", "Na", "Ti", "Mn", "Zn", "Cu", "Ni", "Pb", "Co", "As", "Bi"]
UNITS = np.array(["till", "moraine", "ore"])[np.arange(150) % 3]


@pytest.fixture
def soil_frame(driver, tmp_path):
    """Open made-up soil analyses in ppm, and learn their units from the first 120 rows."""
    noise = np.random.default_rng(0).normal(0, 0.15, (150, 15))
    frame = pd.DataFrame((20_000 * 0.5 ** np.arange(15) * np.exp(noise)).round(3), columns=ELEMENTS)
    frame.loc[UNITS == "ore", "Bi"] *= 11
    frame.loc[UNITS == "till", "Ca"] *= 3
    frame.assign(unit=np.where(np.arange(150) < 120, UNITS, "")).to_csv(
        tmp_path / "soil.csv", index=False
    )
    driver.open_file(tmp_path / "soil.csv")
    driver.window.workspace.settings_panel.controls["method"].select_value("discriminant")
    driver.wait_until_idle()
    return frame


def assert_text_fits(figure, directory):
    for size_cm in (COLUMN_SIZE_CM, PAGE_SIZE_CM, SLIDE_SIZE_CM):
        write_figure(directory / "figure.svg", figure, QSizeF(*size_cm) * PIXELS_PER_CM, 1, "")
        assert not find_text_defects(directory / "figure.svg"), size_cm


def test_classes_are_learned_shown_and_reported(driver, soil_frame, tmp_path):
    workspace, labeled_result = driver.window.workspace, driver.document.labeled_result
    controls = workspace.settings_panel.controls
    assert controls["class_column"].value == "unit" and not controls["group_count"].isVisible()
    assert np.array(labeled_result.names)[
        labeled_result.result.grouping.groups - 1
    ].tolist() == list(UNITS)
    assert (
        workspace.headline_label.text() == "3 classes, 100% right when tested. 30 rows classified."
    )
    assert not workspace.plot_page.playback_bar.isVisible()
    figure = driver.select_page(StabilityPage).stability_view.figure
    assert (
        isinstance(figure, ConfusionPlot) and figure.confusion.correct_counts.tolist() == [40] * 3
    )
    assert_text_fits(figure, tmp_path)
    driver.trigger_action("report", tmp_path / "report.html")
    assert "120 of 120 (100%) were given their own class" in (tmp_path / "report.html").read_text(
        "utf-8"
    )

    controls["method"].select_value("auto")
    driver.wait_until_idle()
    assert not driver.document.result.is_supervised and not controls["class_column"].isVisible()


def test_groups_tab_shows_what_separates_them(driver, soil_frame, tmp_path):
    page = driver.select_page(GroupsPage)
    page.group_combo.select_value(driver.document.labeled_result.names.index("ore") + 1)
    chart, is_ore = page.bar_view.figure, UNITS == "ore"
    assert isinstance(chart, FoldChangeChart)
    expected_means = soil_frame.Bi[is_ore].mean(), soil_frame.Bi[~is_ore].mean()
    assert (chart.changes[0].mean, chart.changes[0].other_mean) == pytest.approx(expected_means)

    page.overview.kind_combo.select_value("bars")
    bars = page.get_figures()["Stacked bars"]
    shares = soil_frame.div(soil_frame.sum(axis=1), axis=0).mean()
    assert bars.levels[:2] + bars.levels[-1:] == ["Fe", "Al", "4 others"]
    assert bars.level_shares[-1, 0] == pytest.approx(shares.Fe)
    assert bars.level_shares.sum(axis=1) == pytest.approx(1)
    assert_text_fits(chart, tmp_path)
    assert_text_fits(bars, tmp_path)

    page.overview.kind_combo.select_value("ratios")
    assert "Bi" in page.overview.ratio_view.sheet_model.fields[0].get_cell(0).text
    page.overview.plot_button.click()
    driver.wait_until_idle()
    assert isinstance(driver.window.workspace.current_page, PlotPage)
    assert driver.document.scene.kind == "ratios"
