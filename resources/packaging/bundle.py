"""Build dist/Partwise for this system."""

import subprocess
import sys
from argparse import ArgumentParser

from resources.packaging import downloads
from resources.packaging.contents import ROOT

MAX_SIZE_MIB = {"linux": 350, "win32": 260}
PACKAGE_BUILDERS = {
    "linux": downloads.build_linux_archive,
    "win32": downloads.build_windows_packages,
    "darwin": downloads.build_macos_disk_image,
}


def main() -> None:
    parser = ArgumentParser(prog="run.py bundle", description=__doc__)
    parser.add_argument("--package", action="store_true", help="make the downloads too, in dist")
    arguments = parser.parse_args()
    options = ["--noconfirm", "--clean", "--log-level=WARN", "resources/packaging/partwise.spec"]
    if subprocess.call([sys.executable, "-m", "PyInstaller", *options], cwd=ROOT):
        sys.exit("PyInstaller failed to build the bundle.")
    size_mib = sum(path.lstat().st_size for path in downloads.BUNDLE_DIRECTORY.rglob("*")) / 2**20
    print(f"{downloads.BUNDLE_DIRECTORY}: {size_mib:.0f} MiB")
    if size_mib > MAX_SIZE_MIB.get(sys.platform, size_mib):
        sys.exit(f"The bundle exceeds the size limit of {MAX_SIZE_MIB[sys.platform]} MiB.")
    if arguments.package:
        for artifact in PACKAGE_BUILDERS[sys.platform]():
            print(f"{artifact}: {artifact.stat().st_size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
