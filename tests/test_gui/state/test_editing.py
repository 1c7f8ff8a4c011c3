"""Tests of group names, colors and merges across undo, refitting, saving and crash recovery."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from engine.core.diagnostics import Remedy
from gui.application import app, crash_report, recovery
from gui.pages.plot import PlotPage
from gui.panels.group_cards import CARD_BATCH_SIZE
from gui.state import preferences, theme


def rename_group(driver, group_number, name):
    name_edit = driver.window.workspace.cards_panel.cards[group_number - 1].name_edit
    name_edit.setFocus()
    name_edit.selectAll()
    QTest.keyClicks(name_edit, name)
    QTest.keyClick(name_edit, Qt.Key.Key_Return)


def test_name_and_color_are_preserved_after_refitting_with_another_method(driver):
    driver.open_file("customers.csv")
    rename_group(driver, 2, "Busy")
    driver.document.relabel_group(2, color="#123456")
    driver.window.workspace.settings_panel.controls["method"].select_value("kmeans")
    driver.wait_until_idle()
    assert ("Busy", "#123456") in [
        (style.name, style.color) for style in driver.document.labeled_result.styles
    ]
    assert "#123456" in driver.select_page(PlotPage).simplex_view.plot.colors


def test_merge_can_be_undone_and_redone(driver):
    driver.open_file("classic.csv")
    original_sizes = driver.document.result.grouping.group_sizes.tolist()
    menu = driver.window.workspace.cards_panel.cards[1].menu
    menu.aboutToShow.emit()
    menu.actions()[-1].trigger()
    driver.wait_until_idle()
    expected_sizes = [0, original_sizes[2] + original_sizes[3], original_sizes[1]]
    assert driver.document.result.grouping.group_sizes.tolist() == pytest.approx(
        expected_sizes, abs=6
    )
    driver.trigger_action("undo")
    assert driver.document.result.grouping.group_sizes.tolist() == original_sizes
    assert not driver.document.has_unsaved_changes
    driver.trigger_action("redo")
    assert len(driver.window.workspace.cards_panel.cards) == 2


def test_kept_card_shows_nothing_of_the_previous_result(driver):
    driver.open_file("classic.csv")
    card = driver.window.workspace.cards_panel.cards[0]
    assert card.verdict_label.text()
    card.name_edit.selectAll()
    QTest.keyClicks(card.name_edit, "Unfinished")
    card.menu.popup(card.pos())
    driver.document.merge_groups([2, 3])
    driver.wait_until(lambda: driver.document.result.model.group_count == 2)
    assert card is driver.window.workspace.cards_panel.cards[0] and not card.menu.isVisible()
    assert card.name_edit.text() == driver.document.labeled_result.names[0] != "Unfinished"
    assert (card.verdict_label.text(), card.verdict_label.toolTip()) == ("", "")


def test_many_cards_are_added_in_batches(driver):
    driver.open_file("classic.csv")
    document, panel, card_counts = driver.document, driver.window.workspace.cards_panel, []
    document.labeled_result_changed.connect(lambda: card_counts.append(len(panel.cards)))
    document.change_settings(method="kmeans", group_count=8)
    driver.wait_until(lambda: len(panel.cards) == 8)
    assert card_counts[:2] == [0, CARD_BATCH_SIZE]
    assert [card.name_edit.text() for card in panel.cards] == list(document.labeled_result.names)


def test_undoing_a_setting_restores_the_result_and_the_control(driver):
    driver.open_file("classic.csv")
    original_result = driver.document.result
    group_count_spin_box = driver.window.workspace.settings_panel.controls["group_count"]
    group_count_spin_box.setValue(2)
    driver.trigger_action("undo")
    assert driver.document.result is original_result
    assert group_count_spin_box.text() == "Automatic"
    driver.trigger_action("redo")
    assert driver.document.result.model.group_count == 2


def test_saved_analysis_restores_names_settings_and_view_options(driver, tmp_path):
    driver.open_file("customers.csv")
    driver.document.change_settings(group_count=4)
    driver.wait_until_idle()
    rename_group(driver, 1, "=1+1")
    driver.document.change_view(
        color_column="Region", corners=(("Price",), ("Ease", "Speed"), ("Health",))
    )
    saved_state = driver.document.state
    driver.trigger_action("save", tmp_path / "work.partwise")
    assert not driver.window.isWindowModified()
    driver.open_file("classic.csv")
    driver.open_file(tmp_path / "work.partwise")
    loaded_state = driver.document.state
    assert (loaded_state.view, loaded_state.settings) == (saved_state.view, saved_state.settings)
    assert loaded_state.labeled_result.names == saved_state.labeled_result.names
    assert (
        loaded_state.labeled_result.result.grouping.groups
        == saved_state.labeled_result.result.grouping.groups
    ).all()


def test_markup_in_a_name_is_plain_text_in_every_label(driver):
    driver.open_file("classic.csv")
    rename_group(driver, 1, "<b>x</b>")
    for page in driver.window.workspace.pages:
        if page.is_applicable():
            driver.select_page(type(page))
    labels = [label for label in driver.window.findChildren(QLabel) if "<b>x" in label.text()]
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    assert driver.window.workspace.cards_panel.cards[0].name_edit.text() == "<b>x</b>"


def test_autosave_is_recoverable_only_after_a_crash(driver, configured_app):
    driver.open_file("classic.csv")
    rename_group(driver, 1, "Mine")
    autosave_directory = preferences.get_config_directory() / "unsaved"
    driver.wait_until(
        lambda: list(autosave_directory.glob("*/work.partwise")) and driver.document.runner.is_idle
    )
    # The running instance still holds the autosave's lock.
    assert not recovery.RecoveryManager(driver.document).can_recover

    crashed_controller = driver.controller
    crashed_controller.recovery_manager._lock.unlock()
    crashed_controller.recovery_manager._lock = None
    crashed_controller.shut_down()
    driver.controller = app.ApplicationController(configured_app)
    driver.document = driver.controller.document
    driver.window.recovery_banner.recover_button.click()
    driver.wait_until_idle()
    assert driver.document.labeled_result.names[0] == "Mine"
    assert driver.document.has_unsaved_changes
    assert not driver.window.recovery_banner.isVisible()
    driver.controller.recovery_manager.close()
    assert not list(autosave_directory.iterdir())


def test_changing_the_theme_preserves_the_document(driver):
    driver.open_file("classic.csv")
    rename_group(driver, 1, "Mine")
    old_window = driver.window
    driver.trigger_action("theme dark")
    driver.wait_until(lambda: driver.window is not old_window)
    assert theme.get_current_theme() is theme.DARK_THEME
    assert driver.window.workspace.cards_panel.cards[0].name_edit.text() == "Mine"
    driver.trigger_action("undo")
    assert driver.window.workspace.cards_panel.cards[0].name_edit.text() == "High C"


def test_crash_report_omits_user_data(driver):
    driver.open_file("classic.csv")
    try:
        float("secret" + " cell")
    except ValueError as error:
        crash_report.report_exception(error, driver.window)
    log_text = driver.window.findChild(crash_report.CrashReportDialog).log_view.toPlainText()
    assert "ValueError" in log_text and "state/test_editing.py" in log_text
    assert "secret" not in log_text and __file__ not in log_text
    assert driver.document.result is not None


def test_remedy_for_a_failed_reload_preserves_the_undo_history(driver):
    driver.open_file("classic.csv")
    rename_group(driver, 1, "Mine")
    driver.document.apply_remedy(Remedy("", {"header_row": 9999}))
    driver.wait_until_idle()
    assert driver.document.failed_source
    driver.document.apply_remedy(Remedy("", {"header_row": 1}), driver.document.failed_source)
    driver.wait_until_idle()
    driver.trigger_action("undo")
    assert driver.document.labeled_result.names[0] == "Mine"
