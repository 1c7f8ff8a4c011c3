"""Tests of AssignDialog, which assigns the rows of a new file to the fitted groups."""

import numpy as np
import pytest
from PySide6.QtWidgets import QPushButton

from gui.application.assign_dialog import AssignDialog
from tests.tables import generate_dirichlet_groups, get_diagnostic_codes, read_csv, write_csv
from tests.test_engine.export.test_workbook import read_sheets


def open_assign_dialog(driver, path):
    driver.trigger_action("assign", path)
    return driver.window.findChildren(AssignDialog)[-1]


def test_unmatched_columns_require_a_match_and_outliers_are_reported(driver, tmp_path):
    values = generate_dirichlet_groups(part_count=3, precision=200)[0]
    driver.open_file(write_csv(tmp_path / "old.csv", values, ["sand", "silt", "clay"]))
    new_values = 100 * np.vstack([values[:50], [0.499, 0.5, 0.001]])[:, ::-1]
    dialog = open_assign_dialog(
        driver, write_csv(tmp_path / "new.csv", new_values, ["argile", "Silt", "sand"])
    )
    assert list(dialog.match_combos) == ["clay"]
    assert not dialog.assign_button.isEnabled() and not dialog.export_button.isEnabled()

    dialog.match_combos["clay"].select_value("argile")
    dialog.assign_button.click()
    driver.wait_until_idle()
    assert dialog.headline_label.text().endswith("1 row fits no group.")
    assert dialog.wave_view.figure.comparison.waves[-1].row_counts[0] == 1
    dialog.grab()
    driver.dialog_paths.append(tmp_path / "sorted.csv")
    dialog.export_button.click()
    driver.wait_until_idle()
    exported_groups = [int(row["group"]) for row in read_csv(tmp_path / "sorted.csv")]
    assert exported_groups == [*driver.document.result.grouping.groups[:50], 0]


def test_later_waves_are_compared_exported_and_removed(driver, tmp_path):
    paths = [
        write_csv(tmp_path / f"{index}.csv", generate_dirichlet_groups(sizes, seed=index)[0])
        for index, sizes in enumerate([(120, 80), (115, 85), (60, 140)])
    ]
    driver.open_file(paths[0])
    dialog = open_assign_dialog(driver, paths[1])
    assert dialog.summary_label.text().startswith("No group’s size has changed")
    (tmp_path / "empty.csv").touch()
    for path in (tmp_path / "empty.csv", paths[2]):
        driver.dialog_paths.append(path)
        dialog.add_wave_button.click()
        driver.wait_until_idle()
        if dialog.grouping is None:
            dialog.remove_wave_button.click()
    waves = dialog.wave_view.figure.comparison.waves
    assert [wave.name for wave in waves] == ["0.csv", "1.csv", "2.csv"]
    assert dialog.summary_label.text().startswith("From “1.csv” to “2.csv”")
    dialog.grab()
    driver.dialog_paths.append(tmp_path / "waves.xlsx")
    dialog.export_button.click()
    driver.wait_until_idle()
    rows = read_sheets(tmp_path / "waves.xlsx")["Waves"]
    assert [row[5] for row in rows[1:4]] == pytest.approx([0.6, 0.575, 0.3], abs=0.011)


def test_doubtful_columns_are_preselected_under_their_distinctive_names(driver, tmp_path):
    values, items = generate_dirichlet_groups(part_count=3)[0], ["Food", "Fuel", "Rent"]
    old_names = [f"How was your spending divided? - {item}" for item in items]
    new_names = [f"What would an ideal budget be? - {item}" for item in items]
    driver.open_file(write_csv(tmp_path / "old.csv", values, old_names))
    part_list = driver.window.workspace.data_panel.part_list
    assert [item.text() for item in part_list.items.values()] == items
    dialog = open_assign_dialog(driver, write_csv(tmp_path / "new.csv", values, new_names))
    assert [combo.value for combo in dialog.match_combos.values()] == new_names
    assert (
        old_names[0] in dialog.message_label.text() and new_names[0] in dialog.message_label.text()
    )
    assert dialog.grouping is None and dialog.assign_button.isEnabled()


def test_read_error_is_shown_in_the_dialog(driver, tmp_path):
    driver.open_file("classic.csv")
    (tmp_path / "empty.csv").touch()
    assert "empty.csv" in open_assign_dialog(driver, tmp_path / "empty.csv").headline_label.text()
    assert driver.document.error is None


def test_export_never_overwrites_the_assigned_file(driver, tmp_path):
    path = write_csv(
        tmp_path / "new.csv", generate_dirichlet_groups(part_count=3)[0], ["A", "B", "C"]
    )
    original_bytes = path.read_bytes()
    driver.open_file("classic.csv")
    dialog = open_assign_dialog(driver, path)
    driver.dialog_paths.append(path)
    dialog.export_button.click()
    driver.wait_until_idle()
    assert path.read_bytes() == original_bytes


def test_rows_with_mismatched_totals_are_assigned_only_after_confirmation(driver, tmp_path):
    values = 100 * generate_dirichlet_groups(part_count=3)[0]
    driver.open_file(write_csv(tmp_path / "old.csv", values))
    dialog = open_assign_dialog(driver, write_csv(tmp_path / "new.csv", values * [1, 0.01, 1]))
    assert "“part2” seems to be in another unit" in dialog.headline_label.text()
    assert not dialog.export_button.isEnabled()
    next(
        button
        for button in dialog.findChildren(QPushButton)
        if button.text() == "Sort the rows anyway"
    ).click()
    driver.wait_until_idle()
    assert dialog.export_button.isEnabled()
    assert "mismatch-ignored" in get_diagnostic_codes(dialog.note_list.diagnostics)


def list_wave_sizes(dialog):
    return [wave.row_count for wave in dialog.wave_view.figure.comparison.waves]


def test_waves_are_saved_with_their_matches_and_survive_a_refit(driver, tmp_path):
    paths = [
        write_csv(
            tmp_path / f"{size}.csv",
            generate_dirichlet_groups((size, size), 3, seed=size)[0],
            ["sand", "silt", "argile" if size == 70 else "clay"],
        )
        for size in (90, 80, 70)
    ]
    driver.open_file(paths[0])
    dialog = open_assign_dialog(driver, paths[1])
    assert not driver.document.has_unsaved_changes
    driver.dialog_paths.append(paths[2])
    dialog.add_wave_button.click()
    driver.wait_until_idle()
    dialog.match_combos["clay"].select_value("argile")
    dialog.assign_button.click()
    driver.wait_until_idle()
    dialog.reject()
    assert driver.document.has_unsaved_changes
    driver.trigger_action("save", tmp_path / "tracker.partwise")
    for path in paths:
        path.unlink()

    driver.open_file(tmp_path / "tracker.partwise")
    driver.document.change_settings(group_count=3)
    driver.wait_until_idle()
    driver.trigger_action("waves")
    dialog = driver.window.findChildren(AssignDialog)[-1]
    assert list_wave_sizes(dialog) == [180, 160, 140]
    dialog.remove_wave_button.click()
    assert list_wave_sizes(dialog) == [180, 160] and len(driver.document.state.waves) == 1
    dialog.keep_checkbox.setChecked(False)
    assert driver.document.state.waves == ()
