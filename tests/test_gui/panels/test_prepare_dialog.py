"""Tests of adding and removing steps in the Prepare dialog."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from engine.core.transforms import Difference, Filter, MissingCodes, RowRule, Units, Weight
from gui.panels.prepare.dialog import PrepareDialog


class DialogDriver:
    def __init__(self, driver, failed_source=None):
        self._driver = driver
        driver.window.open_prepare_dialog(failed_source)
        driver.wait_until_idle()
        dialogs = driver.window.findChildren(PrepareDialog)
        self.dialog = next(dialog for dialog in dialogs if dialog.isVisible())
        self.sheet_model = self.dialog.preview_panel.sheet_view.sheet_model

    def wait_for_preview(self):
        is_debouncing, runner = self.dialog._debounce_timer.isActive, self._driver.document.runner
        self._driver.wait_until(lambda: runner.is_idle and not is_debouncing())

    def open_form(self, title):
        actions = self.dialog.step_list.add_menu.actions()
        next(action for action in actions if action.text() == title).trigger()
        self.wait_for_preview()
        return self.dialog.form

    def check_items(self, check_list, *values):
        for value in values:
            check_list.items[value].setCheckState(Qt.CheckState.Checked)
        self.wait_for_preview()

    def add_step(self):
        self.wait_for_preview()
        assert self.dialog.add_button.isEnabled()
        self.dialog.add_button.click()

    def add_filter(self, column, value):
        form = self.open_form("Filter the rows")
        form.column_combo.select_value(column)
        self.wait_for_preview()
        self.check_items(form.value_list, value)
        self.add_step()

    def accept(self):
        self.wait_for_preview()
        assert self.dialog.ok_button.isEnabled()
        self.dialog.ok_button.click()
        self._driver.wait_until_idle()


@pytest.fixture
def prepare(driver, document):
    return DialogDriver(driver)


def test_filter_and_weight_are_previewed_and_committed_as_one_edit(
    driver, document, prepare, survey
):
    original_table = document.table
    document.relabel_group(1, name="Mine")
    prepare.add_filter("sex", "female")
    assert prepare.sheet_model.dimmed_mask.tolist() == (survey["sex"] == "male").tolist()
    assert prepare.sheet_model.get_cell(2, 1).text == "It does not meet “sex = female”."
    prepare.open_form("Weight the rows").column_combo.select_value("sample_weight")
    assert document.table is original_table
    prepare.accept()  # includes the step of the open form
    assert document.table.pipeline == (Filter("sex", "=", "female"), Weight("sample_weight"))
    rows_label = driver.window.workspace.data_panel.rows_label
    assert rows_label.text() == "40 of 60 rows · sex = female · weighted"
    assert len(document.scene.point_cloud.points) == 40
    assert "Mine" in document.labeled_result.names
    driver.trigger_action("undo")
    assert document.table is original_table and rows_label.text() == "60 rows"


def test_empty_filter_shows_its_error_until_it_is_corrected(document, prepare):
    form, dialog = prepare.open_form("Filter the rows"), prepare.dialog
    form.column_combo.select_value("food")
    form.operator_combo.select_value(">")
    form.value_edit.setText("1000")
    prepare.wait_for_preview()
    assert dialog.error_label.isVisible() and "food > 1000" in dialog.error_label.text()
    assert not dialog.ok_button.isEnabled() and not dialog.add_button.isEnabled()
    assert document.error is None
    form.value_edit.setText("1")
    prepare.wait_for_preview()
    assert not dialog.error_label.isVisible() and dialog.ok_button.isEnabled()


def test_trying_a_read_option_loses_no_step(document, prepare):
    prepare.add_filter("sex", "male")
    header_combo = prepare.dialog.options_form.combo_boxes["header_row"]
    header_combo.select_value(0)
    prepare.wait_for_preview()
    assert not prepare.dialog.step_list.remove_buttons
    header_combo.select_value(1)
    prepare.accept()
    assert document.table.pipeline == (Filter("sex", "=", "male"),)


def test_reopened_analysis_is_edited_without_its_file(driver, document, prepare, tmp_path):
    prepare.add_filter("sex", "male")
    prepare.accept()
    driver.trigger_action("save", tmp_path / "work.partwise")
    (tmp_path / "survey.csv").unlink()
    driver.open_file(tmp_path / "work.partwise")
    prepare = DialogDriver(driver)
    prepare.dialog.step_list.remove_buttons[0].click()
    prepare.accept()
    assert len(document.result.dataset.values) == 60 and document.has_unsaved_changes
    driver.trigger_action("save")
    assert not document.has_unsaved_changes


def test_join_reports_its_keys_and_protects_the_joined_file(
    driver, document, prepare, survey, tmp_path
):
    regions = pd.DataFrame({"id": [*survey["person"][3:], "P5"], "region": [*"NSE" * 19, "W"]})
    regions.to_csv(joined_path := tmp_path / "regions.csv", index=False)
    original_bytes = joined_path.read_bytes()
    driver.dialog_paths.append(joined_path)
    form = prepare.open_form("Join a file")
    assert (form.key_combo.value, form.joined_key_combo.value) == ("person", "id")
    counts = {each.code: each.facts["count"] for each in prepare.dialog.note_list.diagnostics}
    assert (counts["join-unmatched"], counts["join-duplicates"]) == (3, 1)
    assert form.outcome_label.text() == "1 column is added."
    prepare.accept()
    driver.trigger_action("rows", joined_path)
    assert document.error.code == "overwrites-input"
    driver.trigger_action("save", tmp_path / "work.partwise")
    driver.open_file(tmp_path / "work.partwise")
    driver.trigger_action("rows", joined_path)
    assert document.error.code == "overwrites-source"
    assert joined_path.read_bytes() == original_bytes


def test_unreadable_joined_file_is_named(driver, prepare, tmp_path):
    driver.dialog_paths.append(tmp_path / "absent.csv")
    prepare.open_form("Join a file")
    assert "absent.csv" in prepare.dialog.error_label.text()
    prepare.dialog.back_button.click()
    assert not prepare.dialog.error_label.isVisible() and prepare.dialog.ok_button.isEnabled()


def test_suspect_rows_are_counted_and_can_be_reviewed(driver, open_frame, survey):
    survey.loc[[4, 9], ["food", "rent", "fun", "travel"]] = 25
    document, prepare = open_frame(survey), DialogDriver(driver)
    form = prepare.open_form("Leave out suspect rows")
    assert form.checkboxes["straight-liners"].text() == "Straight-liners (2)"
    assert not form.checkboxes["speeders"].isEnabled()
    form.findChild(QPushButton).click()
    assert prepare.sheet_model.rows.tolist() == [4, 9]
    prepare.accept()
    assert document.table.pipeline == (RowRule("straight-liners", document.table.suggested_parts),)


def test_column_forms_create_their_transforms(document, prepare):
    prepare.open_form("Set a code for “no answer”").codes_edit.setText("999, -99")
    prepare.add_step()
    form = prepare.open_form("Set a unit")
    form.unit_combo.select_value("ppm")
    prepare.check_items(form.column_list, "fun")
    prepare.add_step()
    form = prepare.open_form("Merge or rename parts")
    form.name_edit.setText("needs")
    prepare.check_items(form.column_list, "food", "rent")
    prepare.accept()
    assert document.table.pipeline[:2] == (MissingCodes(("999", "-99")), Units("ppm", ("fun",)))
    assert document.result.grouping.parts == ("needs", "fun", "travel")


def test_cumulative_columns_are_ordered_largest_first(driver, open_frame, survey):
    open_frame(survey[["food", "rent", "fun"]].cumsum(axis=1))
    prepare = DialogDriver(driver)
    form = prepare.open_form("Split cumulative columns")
    prepare.check_items(form.column_list, "food", "rent", "fun")
    assert form.get_transforms() == [Difference(("fun", "rent", "food"))]


def test_pivot_matches_pandas(driver, open_frame, survey):
    parts = ["food", "rent", "fun", "travel"]
    document = open_frame(survey.melt(["person", "sample_weight"], parts, "item", "spent"))
    prepare = DialogDriver(driver)
    form = prepare.open_form("Pivot lines into rows")
    form.names_combo.select_value("item")
    form.values_combo.select_value("spent")
    prepare.check_items(form.key_list, "person")
    prepare.accept()
    np.testing.assert_allclose(document.result.dataset.values, survey[parts], atol=1e-9)


def test_file_whose_inferred_pivot_fails_can_be_filtered_and_pivoted(driver, open_frame, survey):
    lines = survey.melt("person", ["food", "rent", "fun", "travel"], "item", "amount")
    document = open_frame(lines.assign(unit=["g"] * (len(lines) - 1) + ["kg"]))
    assert document.error.code == "pivot-mixed-units"
    prepare = DialogDriver(driver, document.failed_source)
    prepare.add_filter("unit", "g")
    form = prepare.open_form("Pivot lines into rows")
    form.names_combo.select_value("item")
    form.values_combo.select_value("amount")
    prepare.check_items(form.key_list, "person")
    prepare.wait_for_preview()
    prepare.dialog.ok_button.click()
    assert document.table.row_count == 60 and document.is_fitting and document.error is None


@pytest.mark.parametrize(
    "expected", [["1", "2", "10", "11+"], ["<5", "5-9", "10-19", "100-199", ""]]
)
def test_filter_lists_values_in_their_natural_order(driver, open_frame, survey, expected):
    open_frame(survey.assign(band=np.resize(expected[::-1], len(survey))))
    prepare = DialogDriver(driver)
    form = prepare.open_form("Filter the rows")
    form.column_combo.select_value("band")
    prepare.wait_for_preview()
    assert form.value_list.values == expected


def test_unchanged_preview_is_kept_unless_it_has_a_temporary_subset(driver, document):
    dialog = DialogDriver(driver).dialog
    panel = dialog.preview_panel
    fields = panel.sheet_view.sheet_model.fields
    dialog.step_list.add_menu.actions()[0].trigger()
    assert panel.sheet_view.sheet_model.fields is fields
    panel.show_rows("Some", np.array([1, 2]))
    assert panel.sheet_view.sheet_model.rowCount() == 2
    dialog.back_button.click()
    assert panel.sheet_view.sheet_model.rowCount() == 60
