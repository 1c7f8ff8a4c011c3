"""Tests of the edits that the Data panel, the question and the selection make."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QPushButton

from engine.core.diagnostics import create_diagnostic
from engine.core.table import Choice, Question
from engine.core.transforms import Filter, Merge, RowExclusion, Weight
from engine.summaries.crosstabs import compare_columns
from gui.pages.rows import RowsPage
from gui.state.preparation import Preparation

PARTS = ("food", "rent", "fun", "travel")


def add_transform(document, transform):
    document.edit_preparation(
        lambda preparation, progress: preparation.with_transforms([transform], progress)
    )


def enter_part_name(driver, parts, name):
    part_list = driver.window.workspace.data_panel.part_list
    part_list.list_view.clearSelection()
    for part in parts:
        part_list.items[part].setSelected(True)
    part_list.edit_action.trigger()
    editors = part_list.list_view.findChildren(QLineEdit)
    editor = next(editor for editor in editors if editor.isVisible())
    editor.setText(name)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    driver.wait_until_idle()


def test_parts_are_merged_and_renamed_in_the_checklist(driver, document, survey):
    part_list = driver.window.workspace.data_panel.part_list
    assert not part_list.search_edit.isVisible()
    document.change_settings(parts=PARTS)
    document.change_view(corners=(("food", "rent"), ("fun",), ("travel",)))
    enter_part_name(driver, ["food", "rent"], "needs")
    enter_part_name(driver, ["needs"], "<b>basics")
    assert document.table.pipeline == (Merge("<b>basics", ("food", "rent")),)
    assert part_list.values == ["<b>basics", "fun", "travel", "sample_weight"]
    assert document.state.view.corners == (("<b>basics",), ("fun",), ("travel",))
    assert document.result.dataset.values[:, 0] == pytest.approx(survey["food"] + survey["rent"])

    state = document.state
    enter_part_name(driver, ["fun"], "sex")
    assert document.error.code == "name-taken" and document.state is state


def test_search_limits_what_all_and_none_change(driver, open_frame):
    values = np.random.default_rng(0).dirichlet(np.full(24, 5), 30)
    names = [f"{genus}{index}" for genus in ("Alpha", "Beta") for index in "abcdefghijkl"]
    document = open_frame(pd.DataFrame(values, columns=names))
    part_list = driver.window.workspace.data_panel.part_list
    assert part_list.search_edit.isVisible()
    part_list.search_edit.setText("BETA")
    part_list.check_matching_items(False)
    driver.wait_until(lambda: document.settings.parts is not None)
    assert document.settings.parts == tuple(names[:12])


def test_selected_rows_are_excluded_and_included_again(driver, document):
    selection_panel = driver.window.workspace.selection_panel
    document.select_rows(np.array([0, 5]))
    assert not selection_panel.include_button.isVisible()
    selection_panel.exclude_button.click()
    driver.wait_until_idle()
    assert document.table.pipeline == (RowExclusion((2, 7)),)
    assert {0, 5}.isdisjoint(document.scene.get_table_rows(np.arange(58)))
    document.select_rows(np.array([5]))
    assert not selection_panel.exclude_button.isVisible()
    selection_panel.include_button.click()
    driver.wait_until_idle()
    assert document.table.pipeline == (RowExclusion((2,)),)


def test_excluding_a_row_keeps_the_sort_order_of_the_rows_tab(driver, document, survey):
    page = driver.select_page(RowsPage)
    page.table_view.horizontalHeader().sectionClicked.emit(3)
    document.select_rows(np.array([7]))
    page.exclude_action.trigger()
    driver.wait_until_idle()
    sheet_model = page.table_view.sheet_model
    assert sheet_model.rows.tolist() == survey["food"].argsort().tolist()
    assert np.flatnonzero(sheet_model.dimmed_mask).tolist() == [7]


def test_accepted_suggestion_is_applied_and_removed(driver, document):
    suggestion_list = driver.window.workspace.data_panel.suggestion_list
    assert suggestion_list.isVisible()
    buttons = suggestion_list.findChildren(QPushButton)
    next(button for button in buttons if button.isVisible()).click()
    driver.wait_until_idle()
    assert document.table.weight_column == "sample_weight" and not suggestion_list.isVisible()


def test_overlapping_edits_are_all_applied_and_a_cancelled_one_is_not(driver, document):
    add_transform(document, Filter("sex", "=", "male"))
    document.runner.cancel("prepare")
    add_transform(document, Weight("sample_weight"))
    add_transform(document, Merge("play", ("fun",)))
    document.change_settings(parts=PARTS[1:])
    driver.wait_until_idle()
    assert document.table.pipeline == (Merge("play", ("fun",)), Weight("sample_weight"))
    assert document.result.grouping.parts == ("rent", "play", "travel")


def test_question_replaces_the_fit_until_it_is_answered(driver, document):
    label = create_diagnostic("amounts")
    choices = (
        Choice(label, (), PARTS, (("food", 0.4),)),
        Choice(label, (Merge("play", ("fun",)),), ("rent", "play"), (("rent", 0.6),)),
    )
    table = replace(document.table, question=Question(label, choices))
    document.open_preparation(Preparation(table), document.settings)
    add_transform(document, Filter("sex", "=", "female"))
    driver.wait_until_idle()
    workspace = driver.window.workspace
    assert document.result is None and not workspace.tab_widget.isVisible()
    workspace.question_panel.choice_buttons[1].click()
    driver.wait_until_idle()
    assert document.result.grouping.parts == ("rent", "play")
    assert len(document.result.dataset.values) == 40
    assert workspace.tab_widget.isVisible() and not workspace.question_panel.isVisible()
    driver.trigger_action("undo")
    assert document.result is None and document.scene is None
    assert workspace.question_panel.isVisible()


def test_column_that_measurements_select_is_not_called_unticked(driver, open_frame, survey):
    rng, panel = np.random.default_rng(0), driver.window.workspace.data_panel
    amounts = survey[list(PARTS)].mul(rng.uniform(1, 3, len(survey)), axis=0)
    document = open_frame(amounts.assign(age=rng.integers(18, 80, len(survey))))
    assert any("“age”" in str(each) for each in panel.diagnostic_list.diagnostics)
    document.change_settings(data_kind="measurements")
    driver.wait_until_idle()
    assert panel.part_list.checked_values == (*PARTS, "age")
    assert document.state.preparation.selected_parts == (*PARTS, "age")
    assert not any("“age”" in str(each) for each in panel.diagnostic_list.diagnostics)


def test_open_ended_number_is_a_level_and_not_a_blank(open_frame, survey):
    sizes = np.resize(["1", "2", "5+", "3", "5+", ""], len(survey))
    document = open_frame(survey.assign(household_size=sizes))
    (cross_table,) = compare_columns(document.result.grouping, ["household_size"])
    assert cross_table.levels == ("1", "2", "3", "5+", "(blank)")
    assert cross_table.counts.sum(axis=0).tolist() == [10, 10, 10, 20, 10]
