"""Concatenate the licences of everything in the bundle, for the About dialog."""

import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from resources.packaging.contents import ROOT, collect_distributions

BOOTLOADER_DISTRIBUTIONS = {"pyinstaller"}  # its bootloader is part of the executable
QT_DISTRIBUTIONS = {"pyside6-essentials", "shiboken6"}  # their wheels contain no licence file
QT_LICENSE_PATHS = [
    Path(__file__).parent / "licences" / f"{name}.txt" for name in ("Qt", "LGPL-3.0", "GPL-3.0")
]
LICENSE_FILE_PATTERN = re.compile(
    r"\.dist-info/(licenses/|LICEN[CS]E|COPYING|NOTICE)", re.IGNORECASE
)
COMMON_LICENSE_PATTERN = re.compile(r"/usr/share/common-licenses/[\w.-]*\w")
SEPARATOR = "=" * 72

Notice = tuple[str, list[str]]  # a title, and its texts


def build_license_text(binaries: Iterable[str]) -> str:
    """Return all notices. `binaries` are the source paths of the bundle's shared libraries."""
    notices = [
        ("Partwise", [_read_text(ROOT / "LICENSE")]),
        (
            f"Qt and Qt for Python {metadata.version('PySide6-Essentials')}",
            [*map(_read_text, QT_LICENSE_PATHS)],
        ),
        _read_python_notice(),
        *(
            _read_distribution_notice(name)
            for name in sorted(
                {*collect_distributions(), *BOOTLOADER_DISTRIBUTIONS} - QT_DISTRIBUTIONS
            )
        ),
        *_read_system_notices(binaries),
    ]
    sections = ["\n".join(title for title, _texts in notices)]
    for title, texts in notices:
        if not texts:
            raise SystemExit(f"No licence was found for {title}.")
        sections += [f"{SEPARATOR}\n{title}\n{SEPARATOR}", *dict.fromkeys(texts)]
    return "\n\n".join(sections) + "\n"


def _read_python_notice() -> Notice:
    directories = sysconfig.get_path("stdlib"), sys.base_prefix
    texts = [
        _read_text(file)
        for directory in directories
        for file in Path(directory).glob("LICENSE*.txt")
    ]
    return f"Python {platform.python_version()}", texts


def _read_distribution_notice(name: str) -> Notice:
    package = metadata.distribution(name)
    files = [file for file in package.files or [] if LICENSE_FILE_PATTERN.search(file.as_posix())]
    return f"{package.name} {package.version}", [_read_text(Path(file.locate())) for file in files]


def _read_system_notices(binaries: Iterable[str]) -> Iterator[Notice]:
    """Yield the notices of the Debian or Ubuntu packages that own `binaries`."""
    if not shutil.which("dpkg-query"):
        return
    # dpkg records a library under either /lib or /usr/lib, which are the same directory.
    patterns = [
        f"*{path.removeprefix('/usr')}"
        for path in binaries
        if path.startswith(("/lib", "/usr/lib"))
    ]
    query_output = subprocess.run(
        ["dpkg-query", "-S", *patterns], capture_output=True, text=True
    ).stdout
    packages_by_license = defaultdict(list)
    for package in sorted({line.split(":")[0] for line in query_output.splitlines()}):
        packages_by_license[_read_text(Path("/usr/share/doc", package, "copyright"))].append(
            package
        )
    for text, packages in packages_by_license.items():
        yield ", ".join(packages), [text]
    referenced_paths = sorted(set(COMMON_LICENSE_PATTERN.findall("\n".join(packages_by_license))))
    if common_texts := [_read_text(file) for file in map(Path, referenced_paths) if file.exists()]:
        yield "Licences that the system libraries refer to", common_texts


def _read_text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace").strip("\n")
