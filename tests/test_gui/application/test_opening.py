"""Tests of opening, fitting and exporting a file, and of the errors for invalid input."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QLabel, QPushButton

from gui.widgets.dialogs import StandardButton
from tests.tables import EXAMPLES_DIRECTORY, generate_dirichlet_groups, read_csv, write_csv


def click_button(parent, text):
    next(
        button
        for button in parent.findChildren(QPushButton)
        if button.text() == text and button.isVisible()
    ).click()


def test_dropped_file_is_fitted_displayed_and_exported(driver, tmp_path):
    assert "Partwise" in driver.window.windowTitle()
    driver.open_file("classic.csv")
    workspace = driver.window.workspace
    assert driver.window.windowTitle().startswith("classic.csv")
    assert workspace.headline_label.text().startswith("3 groups among 300 rows.")
    assert workspace.data_panel.totals_label.text() == "Rows add up to 1."
    assert [card.name_edit.text() for card in workspace.cards_panel.cards] == [
        "High C",
        "High B",
        "High A",
    ]

    driver.trigger_action("rows", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [int(row["group"]) for row in rows] == driver.document.result.grouping.groups.tolist()
    assert sum(float(rows[0][f"p_{group_number}"]) for group_number in (1, 2, 3)) == pytest.approx(
        1
    )


@pytest.mark.parametrize(
    "dataset_name",
    [
        "arctic_lake",
        "skye_afm_lavas",
        "gemas_soil_texture",
        "olive_oil",
        "swiss_election_2019_shares",
    ],
)
def test_published_datasets_export_a_group_for_every_row(
    driver, published_data_directory, tmp_path, dataset_name
):
    driver.open_file(published_data_directory / "clean" / f"{dataset_name}.csv")
    driver.trigger_action("rows", tmp_path / "out.csv")
    assert len(read_csv(tmp_path / "out.csv")) == driver.document.table.row_count
    assert all(row["group"] for row in read_csv(tmp_path / "out.csv"))


@pytest.mark.parametrize(
    "content", [b"", b"\x00\x01\x02\xff" * 300, b"name,size\nash,1\nelm,2\n", None]
)
def test_unreadable_file_shows_an_error_and_preserves_the_previous_result(
    driver, tmp_path, content
):
    driver.open_file("classic.csv")
    previous_result = driver.document.result
    if content is not None:
        (tmp_path / "bad.csv").write_bytes(content)
    driver.open_file(tmp_path / "bad.csv")
    assert driver.window.error_banner.isVisible()
    assert "bad.csv" in driver.window.error_banner.message_label.text()
    assert driver.document.result is previous_result

    driver.open_file("geyser.csv")
    assert not driver.window.error_banner.isVisible()


def test_excessive_group_count_has_a_remedy_that_selects_the_maximum(driver, tmp_path):
    driver.open_file(write_csv(tmp_path / "few.csv", generate_dirichlet_groups((6, 6), 3)[0]))
    driver.window.workspace.settings_panel.controls["group_count"].setValue(8)
    driver.wait_until_idle()
    assert "8 groups are too many" in driver.window.error_banner.message_label.text()
    click_button(driver.window.error_banner, "Use the most that fit")
    driver.wait_until_idle()
    assert driver.document.result.model.group_count == 2
    assert not driver.window.error_banner.isVisible()


def test_invalid_rows_are_reported_and_keep_their_index_in_the_export(driver, tmp_path):
    values = 100 * generate_dirichlet_groups(part_count=3)[0]
    values[1], values[4] = 0, [-0.5, 60, 40.5]
    driver.open_file(write_csv(tmp_path / "slips.csv", values))
    diagnostic_list = driver.window.workspace.data_panel.diagnostic_list
    assert {"zero-row", "negative"} <= {
        diagnostic.facts.get("reason", diagnostic).code
        for diagnostic in diagnostic_list.diagnostics
    }
    assert any(
        "Row 6 is left out" in label.text() for label in diagnostic_list.findChildren(QLabel)
    )
    driver.trigger_action("rows", tmp_path / "out.csv")
    rows = read_csv(tmp_path / "out.csv")
    assert [index for index, row in enumerate(rows) if not row["group"]] == [1, 4]
    assert "negative" in rows[4]["note"]


def test_unchecking_a_part_updates_the_totals_and_enables_the_remainder(driver, tmp_path):
    driver.open_file(
        write_csv(tmp_path / "four.csv", 100 * generate_dirichlet_groups(part_count=4)[0])
    )
    data_panel = driver.window.workspace.data_panel
    assert not data_panel.remainder_checkbox.isVisible()
    data_panel.part_list.items["part4"].setCheckState(Qt.CheckState.Unchecked)
    driver.wait_until(lambda: data_panel.totals_label.text().startswith("Rows add up to between"))
    driver.wait_until(
        lambda: driver.document.result and len(driver.document.result.model.parts) == 3
    )
    data_panel.remainder_checkbox.click()
    driver.wait_until_idle()
    assert driver.document.result.model.parts == ("part1", "part2", "part3", "Other")
    assert driver.document.result.dataset.values.sum(axis=1) == pytest.approx(100)


def test_detected_data_kind_is_displayed_and_can_be_overridden(driver, tmp_path):
    rng = np.random.default_rng(0)
    driver.open_file(
        write_csv(
            tmp_path / "counts.csv",
            rng.multinomial(rng.integers(30, 900, 320), generate_dirichlet_groups()[0]),
        )
    )
    data_kind_combo = driver.window.workspace.data_panel.data_kind_combo
    assert data_kind_combo.currentText() == "Counts (automatic)"
    data_kind_combo.select_value("amounts")
    driver.wait_until_idle()
    assert driver.document.result.model.method != "counts"


def test_recent_files_are_listed_newest_first_and_can_be_opened(driver, tmp_path):
    for file_name in ("a&b.csv", "second.csv"):
        driver.open_file(write_csv(tmp_path / file_name, generate_dirichlet_groups((30, 30), 3)[0]))
    recent_menu = driver.window.menu_controller.recent_menu
    recent_menu.parent().aboutToShow.emit()
    assert [action.text().split()[0] for action in recent_menu.actions()] == [
        "second.csv",
        "a&&b.csv",
    ]
    recent_menu.actions()[1].trigger()
    driver.wait_until_idle()
    assert driver.document.table.name == "a&b.csv"


def test_pasted_tab_separated_text_is_fitted(driver):
    QGuiApplication.clipboard().setText(
        (EXAMPLES_DIRECTORY / "classic.csv").read_text().replace(",", "\t")
    )
    driver.trigger_action("paste")
    assert driver.document.result.model.group_count == 3


def test_export_never_overwrites_the_input_file(driver, tmp_path):
    path = write_csv(tmp_path / "mine.csv", generate_dirichlet_groups((30, 30), 3)[0])
    original_bytes = path.read_bytes()
    driver.open_file(path)
    driver.trigger_action("rows", path)
    assert path.read_bytes() == original_bytes
    assert driver.document.error.code == "overwrites-input"


def test_unsaved_changes_prompt_appears_after_a_rename_but_not_after_a_fit(driver):
    driver.open_file("classic.csv")
    driver.open_file("geyser.csv")
    assert not driver.asked_questions
    driver.document.relabel_group(1, name="Mine")
    driver.dialog_answers.append(StandardButton.Cancel)
    driver.open_file("classic.csv")
    assert len(driver.asked_questions) == 1
    assert driver.document.labeled_result.names[0] == "Mine"
