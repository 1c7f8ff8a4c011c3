"""A weighted analysis, saved and opened in the window."""

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from engine.serialization.analysis_file import save_analysis
from gui.figures.scene_plots import plot_result
from gui.pages.other_columns import OtherColumnsPage
from tests.tables import create_weighted_table, generate_dirichlet_groups


def create_weighted_result():
    """Return a Result whose first group has a third of the rows and 60% of the weight."""
    shares, groups = generate_dirichlet_groups((100, 50), part_count=2, precision=100)
    sex = np.where(np.arange(150) % 2, "female", "male")
    table = create_weighted_table(shares, np.where(groups == 2, 3000, 1000), sex=sex)
    return run_analysis(table, Settings(method="tree", group_count=2))


def test_cards_plot_pages_and_report_are_weighted_and_say_so(driver, tmp_path):
    save_analysis(tmp_path / "weighted.partwise", create_weighted_result())
    driver.open_file(tmp_path / "weighted.partwise")
    workspace, scene = driver.window.workspace, driver.document.scene
    assert workspace.headline_label.text().endswith("Weighted by “weight”.")
    assert workspace.cards_panel.cards[0].size_label.text() == "Group 1 · 50 rows\n60% weighted"
    layer_areas = plot_result(scene, scene.full_viewport).histogram.heights.sum(axis=1)
    assert layer_areas[1] / layer_areas.sum() == pytest.approx(0.6)
    page = driver.select_page(OtherColumnsPage)
    assert page.column_list.count() == 2
    assert "weighted by “weight”" in page.notes_label.text()
    driver.trigger_action("report", tmp_path / "report.html")
    report_html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in report_html for text in ("Weighted share", "60.0%", "Kish, L. (1965)"))
