"""Build the release artifacts from the bundle in dist."""

import os
import platform
import shutil
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from engine import RESOURCES, __version__

PACKAGING_DIRECTORY = RESOURCES / "packaging"
DIST_DIRECTORY = RESOURCES.parent / "dist"
BUNDLE_DIRECTORY = DIST_DIRECTORY / "Partwise"
ARTIFACT_PREFIX = f"Partwise-{__version__}"


def build_linux_archive() -> list[Path]:
    def reset_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    output_path = DIST_DIRECTORY / f"{ARTIFACT_PREFIX}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(output_path, "w:gz", compresslevel=6) as archive:
        for directory in (BUNDLE_DIRECTORY, PACKAGING_DIRECTORY / "linux"):
            for path in sorted(directory.iterdir()):
                archive.add(path, f"Partwise/{path.name}", filter=reset_owner)
    return [output_path]


def build_windows_packages() -> list[Path]:
    # The NSIS installer does not add its directory to PATH.
    default_nsis_directory = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    makensis = shutil.which("makensis") or shutil.which("makensis", path=default_nsis_directory)
    if not makensis:
        raise SystemExit("makensis was not found. Install it with: winget install NSIS.NSIS")
    installer, icon = (
        DIST_DIRECTORY / f"{ARTIFACT_PREFIX}-windows-setup.exe",
        RESOURCES / "icons" / "partwise.ico",
    )
    defines = {
        "VERSION": __version__,
        "BUNDLE": BUNDLE_DIRECTORY,
        "ICON": icon,
        "OUTPUT": installer,
    }
    options = [
        "-V2",
        "-INPUTCHARSET",
        "UTF8",
        *(f"-D{name}={value}" for name, value in defines.items()),
    ]
    subprocess.run(
        [makensis, *options, PACKAGING_DIRECTORY / "windows" / "installer.nsi"], check=True
    )
    portable_archive = shutil.make_archive(
        str(DIST_DIRECTORY / f"{ARTIFACT_PREFIX}-windows-portable"),
        "zip",
        DIST_DIRECTORY,
        BUNDLE_DIRECTORY.name,
    )
    return [installer, Path(portable_archive)]


def build_macos_disk_image() -> list[Path]:
    output_path = DIST_DIRECTORY / f"{ARTIFACT_PREFIX}-macos-{platform.machine()}.dmg"
    with TemporaryDirectory() as staging_directory:
        # ditto keeps the links and attributes that the app's signature covers.
        subprocess.run(
            ["ditto", DIST_DIRECTORY / "Partwise.app", Path(staging_directory, "Partwise.app")],
            check=True,
        )
        Path(staging_directory, "Applications").symlink_to("/Applications")
        options = [
            "-volname",
            "Partwise",
            "-srcfolder",
            staging_directory,
            "-fs",
            "HFS+",
            "-format",
            "UDZO",
        ]
        subprocess.run(["hdiutil", "create", "-ov", *options, output_path], check=True)
    return [output_path]
