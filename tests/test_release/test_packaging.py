"""The contents of the packages. `.ci/run` builds the bundle itself, and runs its self-test."""

import plistlib
import subprocess
import sys
import tarfile
from importlib import metadata

import pytest
from PIL import Image

from engine import RESOURCES
from resources.packaging import contents, downloads, identity, notices


def test_development_tools_are_excluded_and_dependencies_are_included():
    excluded = set(contents.list_excluded_modules())
    assert {"pytest", "sklearn", "hypothesis", "readline"} <= excluded
    assert excluded.isdisjoint({"numpy", "orjson", "PIL", "shiboken6", "dateutil", "engine", "gui"})


def test_qt_translations_are_bundled_only_for_supported_languages():
    names = ("qtbase_ja.qm", "qtbase_de.qm", "qt_help_ja.qm", "partwise.mo", "partwise.po")
    assert [name for name in names if contents.is_used(f"x/{name}")] == [names[0], names[3]]


def test_a_library_of_the_python_installation_replaces_the_system_library(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (python_library := tmp_path / "lib" / "libexpat.so.1").touch()
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    entries = [(name, f"/lib/{name}", "BINARY") for name in (python_library.name, "libxcb.so.1")]
    assert contents.prefer_python_libraries(entries) == [
        (python_library.name, str(python_library), "BINARY"),
        entries[1],
    ]


def test_every_dependency_has_its_license(monkeypatch):
    distributions = contents.collect_distributions()
    monkeypatch.setattr(
        notices, "BOOTLOADER_DISTRIBUTIONS", set()
    )  # PyInstaller is not needed for the tests
    text = notices.build_license_text([])
    for name in distributions.keys() - notices.QT_DISTRIBUTIONS:
        assert (
            f"\n{distributions[name].name} {metadata.version(name)}\n{notices.SEPARATOR}\n" in text
        )
    for expected_text in ("GNU LESSER GENERAL PUBLIC", "PYTHON SOFTWARE FOUNDATION", "OpenBLAS"):
        assert expected_text in text


def test_the_info_plist_declares_table_and_analysis_types():
    properties = plistlib.loads(plistlib.dumps(identity.build_macos_info_plist()))
    analysis_type, table_type = properties["CFBundleDocumentTypes"]
    (exported_type,) = properties["UTExportedTypeDeclarations"]
    assert analysis_type["LSItemContentTypes"] == [exported_type["UTTypeIdentifier"]]
    assert {"csv", "xlsx"} <= set(table_type["CFBundleTypeExtensions"])


@pytest.mark.parametrize(("suffix", "size_px"), [("png", 512), ("ico", 256), ("icns", 1024)])
def test_the_icons_open_at_full_size(suffix, size_px):
    with Image.open(RESOURCES / "icons" / f"partwise.{suffix}") as icon:
        assert icon.size == (size_px, size_px)


@pytest.mark.skipif(sys.platform != "linux", reason="the archive is Linux-only")
def test_the_linux_archive_installs_and_removes_its_desktop_entry(tmp_path, monkeypatch):
    icons = tmp_path / "bundle" / "_internal" / "resources" / "icons"
    icons.mkdir(parents=True)
    (icons / "partwise.png").touch()
    monkeypatch.setattr(downloads, "DIST_DIRECTORY", tmp_path)
    monkeypatch.setattr(downloads, "BUNDLE_DIRECTORY", tmp_path / "bundle")
    with tarfile.open(*downloads.build_linux_archive()) as archive:
        assert {member.uname for member in archive} == {""}
        (install_directory := tmp_path / "100% $mine").mkdir()
        subprocess.run(["tar", "xf", archive.name, "-C", install_directory], check=True)

    def run_menu_script(*arguments):
        command = [install_directory / "Partwise" / "add-to-menu.sh", *arguments]
        subprocess.run(command, env={"HOME": str(tmp_path)}, check=True)

    run_menu_script()
    entry = tmp_path / ".local" / "share" / "applications" / "partwise.desktop"
    lines = entry.read_text(encoding="utf-8").splitlines()
    assert rf'Exec="{tmp_path}/100%% \\$mine/Partwise/Partwise" %f' in lines
    run_menu_script("--remove")
    assert not list((tmp_path / ".local").rglob("*partwise*"))
