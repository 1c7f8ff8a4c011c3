"""`--out` replaces only unedited outputs of the same command, and does so atomically."""

import errno
import os

import pytest

from engine.cli.output_directory import MANIFEST_FILENAME
from tests.directories import read_files
from tests.tables import EXAMPLES
from tests.test_engine.readers.synthetic_files import xlsx

CLASSIC_PATH = EXAMPLES / "classic.csv"
# In the order in which release 0.1 wrote them.
OUTPUT_FILENAMES = ["analysis.partwise", "rows.csv", "groups.csv", "workbook.xlsx", "summary.json"]


def create_command(directory, group_count=2, *options):
    return "fit", CLASSIC_PATH, "--groups", group_count, "--out", directory, *options


@pytest.fixture(params=["with_manifest", "legacy_without_manifest"])
def existing_directory(request, partwise, tmp_path):
    """The directory of an earlier fit, with a workbook."""
    directory = tmp_path / "out"
    partwise(*create_command(directory, 3, "--workbook"))
    if request.param != "with_manifest":
        (directory / MANIFEST_FILENAME).unlink()
        for offset, file_name in enumerate(OUTPUT_FILENAMES):
            os.utime(directory / file_name, (10**9 + offset,) * 2)
    return directory


@pytest.mark.parametrize("file_name", OUTPUT_FILENAMES)
def test_user_file_is_reported_and_not_overwritten(refusal, tmp_path, file_name):
    (tmp_path / file_name).write_text('{"mine": 1}')
    assert f"“{file_name}”" in refusal(*create_command(tmp_path, 2, "--workbook"))
    assert read_files(tmp_path) == {file_name: b'{"mine": 1}'}


def test_unrelated_files_are_preserved_by_each_refit(partwise, tmp_path):
    user_files = {"workbook.xlsx": b"mine", "notes.txt": b"mine"}
    for file_name, content in user_files.items():
        (tmp_path / file_name).write_bytes(content)
    for group_count in (2, 3):
        partwise(*create_command(tmp_path, group_count))
        assert read_files(tmp_path).items() >= user_files.items()


def test_refit_replaces_all_outputs_and_removes_the_obsolete_workbook(
    partwise, existing_directory, tmp_path
):
    for directory in (existing_directory, tmp_path / "fresh"):
        partwise(*create_command(directory))
    assert read_files(existing_directory) == read_files(tmp_path / "fresh")
    assert "workbook.xlsx" not in read_files(existing_directory)


@pytest.mark.parametrize("file_name", ["rows.csv", "groups.csv"])
def test_user_file_is_not_overwritten_despite_a_recent_summary(
    refusal, existing_directory, file_name
):
    (existing_directory / file_name).write_text("group,name\n1,mine\n", encoding="utf-8-sig")
    os.utime(existing_directory / file_name, (10**9, 10**9))
    assert f"“{file_name}”" in refusal(*create_command(existing_directory))


def test_user_workbook_is_not_removed_despite_a_recent_summary(partwise, existing_directory):
    (existing_directory / MANIFEST_FILENAME).unlink(missing_ok=True)
    (existing_directory / "workbook.xlsx").write_bytes(content := xlsx(Mine=[["Partwise 0.1.0"]]))
    os.utime(existing_directory / "summary.json")
    for file_name in ("rows.csv", "groups.csv", "analysis.partwise"):
        (existing_directory / file_name).unlink()
    partwise(*create_command(existing_directory))
    assert (existing_directory / "workbook.xlsx").read_bytes() == content


@pytest.mark.parametrize("file_name", OUTPUT_FILENAMES)
def test_an_edited_output_is_neither_replaced_nor_removed(refusal, existing_directory, file_name):
    content = (existing_directory / file_name).read_bytes()
    (existing_directory / file_name).write_bytes(content[:-1] + b" ")  # the size is unchanged
    original_files = read_files(existing_directory)
    assert "Partwise" in refusal(*create_command(existing_directory, 2, "--workbook"))
    assert read_files(existing_directory) == original_files


def test_assign_does_not_write_into_the_directory_of_a_fit(refusal, existing_directory):
    original_files = read_files(existing_directory)
    message = refusal(
        "assign",
        existing_directory / "analysis.partwise",
        CLASSIC_PATH,
        "--out",
        existing_directory,
    )
    assert "“rows.csv”" in message and "“partwise fit”" in message
    assert read_files(existing_directory) == original_files


def test_assign_replaces_its_own_output_but_fit_does_not(
    partwise, refusal, existing_directory, tmp_path
):
    for _ in range(2):
        partwise(
            "assign",
            existing_directory / "analysis.partwise",
            CLASSIC_PATH,
            "--out",
            tmp_path / "wave",
        )
    assert "“partwise assign”" in refusal(*create_command(tmp_path / "wave"))


def test_obsolete_workbook_is_not_removed_if_it_is_the_input(refusal, existing_directory):
    assert "never changes" in refusal(
        "fit", existing_directory / "workbook.xlsx", "--out", existing_directory
    )


@pytest.mark.parametrize("writer_name", ["save_analysis", "write_csv", "write_workbook"])
def test_failed_write_preserves_all_previous_outputs(
    partwise, refusal, existing_directory, monkeypatch, writer_name
):
    def raise_disk_full(*_arguments, **_options):
        raise OSError(errno.ENOSPC, "No space left on device")

    original_files = read_files(existing_directory)
    with monkeypatch.context() as patch:
        patch.setattr(f"engine.cli.commands.{writer_name}", raise_disk_full)
        assert "no room" in refusal(*create_command(existing_directory, 2, "--workbook"))
    assert read_files(existing_directory) == original_files
    assert partwise(*create_command(existing_directory))["groups"] == 2


def test_the_empty_file_of_a_shell_redirection_is_replaced(partwise, tmp_path):
    for _ in range(2):
        (tmp_path / "summary.json").write_text("")
        partwise(*create_command(tmp_path))


def test_manifest_cannot_remove_files_outside_the_directory(partwise, existing_directory):
    partwise(*create_command(existing_directory))
    manifest = (
        (existing_directory / MANIFEST_FILENAME).read_text().replace('"rows.csv"', '"../rows.csv"')
    )
    (existing_directory / MANIFEST_FILENAME).write_text(manifest)
    (existing_directory / "rows.csv").rename(existing_directory.parent / "rows.csv")
    partwise(*create_command(existing_directory))
    assert (existing_directory.parent / "rows.csv").exists()
