"""From an SPSS file to a weighted, filtered, named segmentation with its deck and typing tool."""

import numpy as np
import openpyxl
import pandas as pd
import pptx
import pyreadstat
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from engine.core.transforms import Filter, Weight
from gui.panels.prepare.dialog import PrepareDialog
from gui.panels.suggestions import SuggestionList
from tests.tables import generate_dirichlet_groups

MAX_ACTION_COUNT = 15
ACTIVITIES = ["Paid work", "Housework", "Leisure", "Sleep", "Travel"]


def write_survey(path):
    shares, rng = generate_dirichlet_groups((160, 120), 5)[0], np.random.default_rng(0)
    frame = pd.DataFrame({"caseid": 20150000 + np.arange(280), "sex": rng.integers(1, 3, 280)})
    codes = [f"Q5_{number}" for number in range(1, 6)]
    frame[codes] = rng.multinomial(1440, shares)
    frame["weight"] = rng.lognormal(-0.1, 0.4, 280)
    pyreadstat.write_sav(
        frame,
        path,
        column_labels=dict(zip(codes, ACTIVITIES, strict=True)),
        variable_value_labels={"sex": {1: "male", 2: "female"}},
    )
    return frame


def iterate_actions(driver, directory):
    """Yield after each drop, click, choice from a menu or list, text entry and file dialog."""
    yield driver.drop_file(directory / "survey.sav")
    workspace = driver.window.workspace
    yield workspace.findChild(SuggestionList).findChild(QPushButton).click()  # use the weights
    yield driver.trigger_action("prepare")
    dialog = driver.window.findChild(PrepareDialog)
    menu_actions = dialog.step_list.add_menu.actions()
    yield next(each for each in menu_actions if each.text() == "Filter the rows").trigger()
    yield dialog.form.column_combo.select_value("sex")
    yield dialog.form.value_list.items["female"].setCheckState(Qt.CheckState.Checked)
    driver.wait_until(lambda: not dialog._debounce_timer.isActive())
    driver.wait_until_idle()
    yield dialog.ok_button.click()
    driver.window.activateWindow()  # as a window manager does when a dialog closes
    driver.wait_until(driver.window.isActiveWindow)
    for index, name in enumerate(["Workers", "Carers"]):
        field = workspace.cards_panel.cards[index].name_edit
        yield QTest.mouseClick(field, Qt.MouseButton.LeftButton)
        yield QTest.keyClicks(field, name)
    for action_name, file_name in (("deck", "slides.pptx"), ("typing tool", "tool.xlsx")):
        yield driver.dialog_paths.append(directory / file_name)
        yield driver.trigger_action(action_name)


def test_the_job_takes_at_most_fifteen_actions(driver, tmp_path):
    frame = write_survey(tmp_path / "survey.sav")
    action_count = 0
    for _action in iterate_actions(driver, tmp_path):
        action_count += 1
        driver.wait_until_idle()
    assert action_count <= MAX_ACTION_COUNT and not driver.asked_questions
    assert driver.document.table.pipeline == (Filter("sex", "=", "female"), Weight("weight"))

    slides = pptx.Presentation(tmp_path / "slides.pptx").slides
    assert any("Carers" in slide.shapes.title.text for slide in slides)
    workbook = openpyxl.load_workbook(tmp_path / "tool.xlsx")
    assert [cell.value for cell in workbook["Batch"][1]][:5] == ACTIVITIES
    form_text = " ".join(str(value) for row in workbook["Form"].values for value in row)
    woman_count = (frame["sex"] == 2).sum()
    assert "Workers" in form_text and f"({woman_count} of {woman_count})" in form_text

    driver.trigger_action("spss", tmp_path / "rows.sav")
    rows = pyreadstat.read_sav(tmp_path / "rows.sav", apply_value_formats=True)[0]
    assert set(rows["group"].dropna()) == {"Workers", "Carers"}
    assert rows["group"].isna().equals(rows["sex"] == "male")
