# The PyInstaller spec for Windows, Linux and macOS. Run it with `python resources/run.py bundle`.
# One-directory mode starts faster, and keeps Qt replaceable, as the LGPL requires.

import sys
from pathlib import Path

from resources.packaging import contents, identity, notices

icon_directory = contents.ROOT / "resources" / "icons"
analysis = Analysis(
    [str(contents.ROOT / "main.py")],
    binaries=contents.find_system_libraries(),
    datas=contents.list_data_directories(),
    hookspath=[str(Path(SPECPATH) / "hooks")],
    excludes=contents.list_excluded_modules(),
)
binaries = contents.prefer_python_libraries(contents.filter_used_entries(analysis.binaries))
datas = contents.filter_used_entries(analysis.datas)

license_path = Path(workpath) / "licences.txt"
license_path.write_text(
    notices.build_license_text(source for _, source, _ in binaries), encoding="utf-8"
)
datas.append(("resources/licences.txt", str(license_path), "DATA"))

modules = PYZ(analysis.pure)


def create_executable(name, console, **options):
    return EXE(
        modules, analysis.scripts, exclude_binaries=True, name=name, console=console, **options
    )


if sys.platform == "win32":
    # Console and GUI subsystems need separate executables. File names are case-insensitive.
    windows_options = {
        "icon": str(icon_directory / "partwise.ico"),
        "version": identity.build_windows_version_info(),
    }
    executables = [
        create_executable("Partwise", False, **windows_options),
        create_executable("partwise-cli", True, **windows_options),
    ]
else:
    executables = [create_executable("Partwise", console=sys.platform != "darwin")]
collection = COLLECT(*executables, binaries, datas, name="Partwise")

if sys.platform == "darwin":
    BUNDLE(
        collection,
        name="Partwise.app",
        icon=str(icon_directory / "partwise.icns"),
        bundle_identifier=identity.BUNDLE_IDENTIFIER,
        info_plist=identity.build_macos_info_plist(),
    )
