"""Tests that the GUI supports a mixture family that is added only to the METHODS registry."""

import numpy as np
import pytest

from engine.clustering.registry import METHODS
from tests import toy_family
from tests.tables import generate_dirichlet_groups, write_csv


@pytest.fixture(autouse=True)
def toy_family_registration(monkeypatch):
    monkeypatch.setitem(METHODS, toy_family.SPEC.name, toy_family.SPEC)


def test_registered_family_is_displayed_on_every_page_after_reopening(driver, tmp_path):
    values, expected_groups = generate_dirichlet_groups(part_count=3, precision=100)
    driver.open_file(write_csv(tmp_path / "rows.csv", values))
    method_combo = driver.window.workspace.settings_panel.controls["method"]
    method_combo.select_value("laplace")
    driver.wait_until_idle()
    driver.trigger_action("save as", tmp_path / "toy.partwise")
    driver.open_file("classic.csv")
    driver.open_file(tmp_path / "toy.partwise")

    assert method_combo.currentText() == "Laplace mixture"
    assert driver.document.result.grouping.groups.tolist() == expected_groups.tolist()
    assert [stability.verdict for stability in driver.document.labeled_result.stability] == [
        "solid"
    ] * 3
    plot_page, *other_pages = driver.window.workspace.pages
    outlines, projection = plot_page.simplex_view.plot.outlines, driver.document.scene.projection
    assert outlines.contours and len(outlines.centers) == 3
    for group, center in outlines.centers:
        expected_center = projection.project_rows(values[expected_groups == group]).mean(axis=0)
        assert np.linalg.norm(center - expected_center) < 0.02
    for page in [page for page in other_pages if page.is_applicable()]:
        assert not driver.select_page(type(page)).grab().isNull()
    driver.trigger_action("report", tmp_path / "report.html")
    assert "A Laplace mixture was fitted." in (tmp_path / "report.html").read_text("utf-8")
