"""Tests that exports never overwrite user files and that reports omit personal data."""

import errno
import io
from pathlib import Path

import pytest
import xlsxwriter
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog

from gui.pages.other_columns import OtherColumnsPage
from gui.pages.profiled_columns_dialog import ProfiledColumnsDialog
from gui.widgets import dialogs
from gui.widgets.dialogs import prompt_save_path
from tests.directories import read_files
from tests.tables import generate_dirichlet_groups
from tests.test_engine.export.test_workbook import read_sheets

EXPORT_SUFFIXES = (".partwise", ".xlsx", ".pdf", ".html")


@pytest.fixture
def survey_path(tmp_path):
    """A workbook with six rows for each e-mail address, and a hidden column."""
    values, groups = generate_dirichlet_groups((36, 24), part_count=3, precision=80)
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet("Answers")
        sheet.write_row(0, 0, ["Contact", "Salary", "Region", "a", "b", "c"])
        for row_index, (shares, group) in enumerate(
            zip(values.tolist(), groups.tolist(), strict=True)
        ):
            region = "Islands" if row_index < 4 else ["North", "South"][group - 1]
            sheet.write_row(
                row_index + 1,
                0,
                [f"user{row_index // 6}@example.com", 900 * group, region, *shares],
            )
        sheet.set_column("B:B", options={"hidden": True})
        workbook.add_worksheet("Codebook").write(0, 0, "Made up")
    (path := tmp_path / "survey.xlsx").write_bytes(buffer.getvalue())
    return path


@pytest.fixture
def suggested_names(driver, monkeypatch):
    """The file names suggested by save dialogs, each of which is accepted."""
    file_names = []

    def accept_suggested_path(_parent, _title, suggested_path, _filters):
        file_names.append(Path(suggested_path).name)
        return suggested_path, ""

    monkeypatch.setattr(dialogs, "prompt_save_path", prompt_save_path)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", accept_suggested_path)
    return file_names


def test_export_all_from_a_reopened_analysis_preserves_the_source_file(
    driver, survey_path, suggested_names
):
    original_bytes = survey_path.read_bytes()
    driver.open_file(survey_path)
    driver.trigger_action("save")
    driver.open_file(survey_path.with_suffix(".partwise"))
    for _ in range(2):
        driver.trigger_action("all")
    assert suggested_names == [
        "survey.partwise",
        "survey groups.partwise",
        "survey groups.partwise",
    ]
    assert (survey_path.read_bytes(), driver.document.error) == (original_bytes, None)
    assert {f"survey groups{suffix}" for suffix in EXPORT_SUFFIXES} < read_files(
        survey_path.parent
    ).keys()


@pytest.mark.parametrize(
    "action_name", ["save", "all", "rows", "groups", "workbook", "report", "spss", "typing tool"]
)
def test_suggested_file_name_never_matches_an_existing_user_file(
    driver, survey_path, suggested_names, action_name
):
    for stem in ("survey", "survey groups", "survey rows", "survey report"):
        for suffix in (".partwise", ".csv", ".pdf", ".sav"):
            survey_path.with_name(stem + suffix).write_text("mine")
    for name in ("survey groups.xlsx", "survey typing tool.xlsx"):
        survey_path.with_name(name).write_text("mine")
    original_files = read_files(survey_path.parent)
    driver.open_file(survey_path)
    driver.trigger_action(action_name)
    assert (
        read_files(survey_path.parent).items() > original_files.items()
        and "(2)" in suggested_names[0]
    )


def test_modified_export_is_not_suggested_for_overwriting(driver, survey_path, suggested_names):
    driver.open_file(survey_path)
    driver.trigger_action("all")
    survey_path.with_name("survey groups.xlsx").write_text("edited")
    driver.trigger_action("all")
    assert suggested_names[-1] == "survey groups (2).partwise"
    assert survey_path.with_name("survey groups.xlsx").read_text() == "edited"


@pytest.mark.parametrize(
    ("action_name", "file_name"), [("workbook", "survey.xlsx"), ("all", "survey.partwise")]
)
def test_overwriting_the_source_file_is_rejected_after_reopening(
    driver, survey_path, action_name, file_name
):
    driver.open_file(survey_path)
    driver.trigger_action("save", survey_path.with_name("work.partwise"))
    driver.open_file(survey_path.with_name("work.partwise"))
    original_files = read_files(survey_path.parent)
    driver.trigger_action(action_name, survey_path.with_name(file_name))
    assert driver.document.error.code == "overwrites-source"
    assert read_files(survey_path.parent) == original_files


def test_export_all_never_overwrites_an_unrelated_companion_file(driver, tmp_path):
    driver.open_file("classic.csv")
    (tmp_path / "work.xlsx").write_text("mine")
    driver.trigger_action("all", tmp_path / "work.partwise")
    assert "“work.xlsx”" in driver.window.error_banner.message_label.text()
    assert read_files(tmp_path) == {"work.xlsx": b"mine"}


def test_export_all_is_atomic(driver, tmp_path, monkeypatch):
    def raise_disk_full(*_arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    driver.open_file("classic.csv")
    driver.trigger_action("all", tmp_path / "work.partwise")
    original_files = read_files(tmp_path)
    driver.document.relabel_group(1, name="Mine")
    monkeypatch.setattr("gui.export.report.render_report_html", raise_disk_full)
    driver.trigger_action("all", tmp_path / "work.partwise")
    assert "“work.html”" in driver.window.error_banner.message_label.text()
    assert read_files(tmp_path) == original_files and driver.document.has_unsaved_changes


def export_profiles(driver, path):
    """Return the text of the HTML report and of the workbook's cross-tables."""
    driver.trigger_action("all", path)
    cross_tables = read_sheets(path.with_suffix(".xlsx"))["Cross-tables"]
    return path.with_suffix(".html").read_text(encoding="utf-8"), str(cross_tables)


def test_reports_exclude_sensitive_columns_unless_selected(driver, survey_path):
    driver.open_file(survey_path)
    for text in export_profiles(driver, path := survey_path.with_name("work.partwise")):
        assert "Region" in text
        assert not any(
            private_text in text for private_text in ("example.com", "Salary", "Islands")
        )

    page = driver.select_page(OtherColumnsPage)
    page.choose_button.click()
    dialog = page.findChild(ProfiledColumnsDialog)
    assert [item.text(1) for item in dialog.items.values()] == [
        "contact details",
        "hidden in the workbook",
        "",
    ]
    dialog.items["Salary"].setCheckState(0, Qt.CheckState.Checked)
    dialog.items["Region"].setCheckState(0, Qt.CheckState.Unchecked)
    dialog.apply_button.click()
    driver.wait_until_idle()
    assert (
        page.column_list.item(1).text().startswith("Salary") and driver.document.has_unsaved_changes
    )
    for text in export_profiles(driver, path):
        assert "Salary" in text and "Region" not in text

    driver.document.undo()
    driver.wait_until_idle()
    assert page.column_list.item(1).text().startswith("Region")
    driver.dialog_answers.append(dialogs.StandardButton.Discard)
    driver.open_file(path)
    assert driver.document.state.profiled_columns == ("Salary",)
