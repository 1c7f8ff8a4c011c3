"""Tests of the read options and of sheet selection."""

import pytest
import xlsxwriter
from PySide6.QtWidgets import QPushButton

from engine.core.settings import Settings
from gui.panels.prepare.dialog import PrepareDialog
from gui.state.data_source import DataSource
from tests.tables import generate_dirichlet_groups

FAST_SETTINGS = Settings(group_count=2, method="dirichlet")
PERCENTAGE_ROWS = (100 * generate_dirichlet_groups((20, 20), part_count=3)[0]).round(1).tolist()


def find_visible_dialog(driver):
    driver.wait_until_idle()
    return next(
        dialog for dialog in driver.window.findChildren(PrepareDialog) if dialog.isVisible()
    )


def click_button(driver, widget, text):
    next(
        button
        for button in widget.findChildren(QPushButton)
        if button.text() == text and button.isVisible()
    ).click()
    driver.wait_until_idle()


def select_option(driver, dialog, option, value):
    dialog.options_form.combo_boxes[option].select_value(value)
    driver.wait_until_idle()


def get_column_names(table):
    return [column.name for column in table.columns]


@pytest.fixture
def dialog(driver, tmp_path):
    lines = [
        f"S{index};{sand};{silt};{clay}".replace(".", ",")
        for index, (sand, silt, clay) in enumerate(PERCENTAGE_ROWS)
    ]
    lines[:3] = ["S0;<0,1;60;40", "S1;;50,5;30", "S2;1O,5;50;39,5"]
    text = "\n".join(["土の調査", "試料;砂;シルト;粘土", *lines])
    (tmp_path / "soil.csv").write_text(text, encoding="cp932")
    driver.document.open_source(DataSource(tmp_path / "soil.csv"), FAST_SETTINGS)
    driver.wait_until_idle()
    driver.window.workspace.data_panel.prepare_button.click()
    return find_visible_dialog(driver)


@pytest.fixture
def sheet_combo(driver, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        for sheet_name, rows in {
            "First": [["a", "b", "c"], *PERCENTAGE_ROWS],
            "Second": [["x", "y", "z"], *PERCENTAGE_ROWS],
            "Notes": [["who", "what"], ["me", "this"], ["you", "that"]],
        }.items():
            worksheet = workbook.add_worksheet(sheet_name)
            for row_index, row in enumerate(rows):
                worksheet.write_row(row_index, 0, row)
    driver.document.open_source(DataSource(tmp_path / "book.xlsx"), FAST_SETTINGS)
    driver.wait_until_idle()
    return driver.window.workspace.data_panel.sheet_combo


def test_detected_options_and_special_cells_are_displayed(dialog):
    assert {
        option: combo_box.currentText()
        for option, combo_box in dialog.options_form.combo_boxes.items()
        if combo_box.isVisible()
    } == {
        "encoding": "Shift-JIS (automatic)",
        "separator": "Semicolon (automatic)",
        "decimal": "Comma (automatic)",
        "header_row": "In row 2 (automatic)",
        "is_transposed": "Rows (automatic)",
        "keep_totals": "Set aside",
    }
    sheet_model = dialog.preview_panel.sheet_view.sheet_model
    assert [(field.title, field.subtitle) for field in sheet_model.fields[1:3]] == [
        ("試料", "text"),
        ("砂", "part"),
    ]
    assert [sheet_model.get_cell(row_index, 2).style for row_index in range(4)] == [
        "below_limit",
        "missing",
        "invalid",
        "",
    ]
    assert [sheet_model.get_cell(row_index, 3).text for row_index in range(2)] == ["60.0", "50.5"]


def test_option_change_is_previewed_and_applied_only_on_ok(driver, dialog):
    table = driver.document.table
    select_option(driver, dialog, "header_row", 6)
    assert len(dialog.preview_panel.sheet_view.sheet_model.rows) == 36
    dialog.reject()
    driver.wait_until_idle()
    assert driver.document.table is table
    driver.window.open_prepare_dialog()
    dialog = find_visible_dialog(driver)
    select_option(driver, dialog, "header_row", 6)
    dialog.ok_button.click()
    driver.wait_until_idle()
    assert driver.document.table.row_count == 36
    driver.trigger_action("undo")
    assert driver.document.table is table


def test_input_error_and_its_remedy_are_shown_in_the_dialog(driver, dialog):
    select_option(driver, dialog, "encoding", "utf-16")
    assert dialog.error_label.isVisible()
    assert not dialog.ok_button.isEnabled()
    assert driver.document.error is None
    click_button(driver, dialog, "Work out the encoding")
    assert not dialog.error_label.isVisible()
    table = driver.document.table
    dialog.ok_button.click()
    driver.wait_until_idle()
    assert driver.document.table is table  # unchanged options do not reload the table


def test_rejected_file_opens_after_changing_read_options(driver, tmp_path):
    (tmp_path / "transposed.csv").write_text("a,b\n" + "x,1\ny,2\nz,4\nw,3\n")
    driver.open_file(tmp_path / "transposed.csv")
    click_button(driver, driver.window.error_banner, "Change how it is read…")
    dialog = find_visible_dialog(driver)
    assert "fewer than two columns of numbers" in dialog.error_label.text()
    assert len(dialog.preview_panel.sheet_view.sheet_model.rows) == 4
    select_option(driver, dialog, "is_transposed", True)
    dialog.ok_button.click()
    driver.wait_until_idle()
    assert get_column_names(driver.document.table)[-4:] == ["x", "y", "z", "w"]


def test_data_panel_selects_the_sheet(driver, sheet_combo):
    assert sheet_combo.isVisible()
    sheet_combo.select_value("Second")
    driver.wait_until_idle()
    assert driver.document.result.grouping.parts == ("x", "y", "z")


def test_rejected_sheet_preserves_the_document(driver, sheet_combo):
    driver.document.relabel_group(1, name="Mine")
    sheet_combo.select_value("Notes")
    driver.wait_until_idle()
    assert sheet_combo.value == "First"
    click_button(driver, driver.window.error_banner, "Change how it is read…")
    dialog = find_visible_dialog(driver)
    select_option(driver, dialog, "sheet", "Second")
    dialog.ok_button.click()
    driver.wait_until_idle()
    assert get_column_names(driver.document.table) == ["x", "y", "z"]
    driver.trigger_action("undo")
    assert driver.document.labeled_result.names[0] == "Mine"
