"""The modules, libraries and data files that the bundle includes and excludes."""

import ctypes
import re
import sys
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from engine import RESOURCES
from engine.core.translation import LANGUAGES

ROOT = RESOURCES.parent
DATA_DIRECTORIES = ("docs", "resources/examples", "resources/icons", "resources/translations")

# Imported only optionally by the dependencies. Partwise has no network code, and GNU
# Readline is under the GPL.
UNUSED_MODULES = (
    *("_hashlib", "curses", "readline", "sqlite3", "ssl", "_ssl", "tkinter", "distutils"),
    *("PySide6.QtNetwork", "PySide6.QtTest", "PySide6.QtUiTools"),
    *("PIL._avif", "PIL._imagingft", "PIL._imagingtk", "PIL._webp"),
    *("lxml.html", "lxml.isoschematron", "lxml.objectify"),
    *("pyqtgraph.examples", "pyqtgraph.opengl"),
)
UNUSED_FILES = re.compile(
    r"""opengl32sw\.dll$
    | \.pot?$
    | ^lib(stdc\+\+|gcc_s)\.so  # the system's are as new, and its other libraries may need them
    """,
    re.VERBOSE,
)
# PyInstaller assumes that Linux provides these, but they may be missing. Qt links to them, but
# Partwise renders without OpenGL, so they never load the system's graphics drivers.
LINUX_LIBRARIES = ("libEGL.so.1", "libGL.so.1", "libGLX.so.0", "libGLdispatch.so.0", "libxcb.so.1")


def collect_distributions() -> dict[str, metadata.Distribution]:
    """Return the project's transitive dependencies, by canonical name."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pending = list(project["dependencies"])
    distributions: dict[str, metadata.Distribution] = {}
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        if name not in distributions and (
            not requirement.marker or requirement.marker.evaluate({"extra": ""})
        ):
            distributions[name] = metadata.distribution(name)
            pending += distributions[name].requires or []
    return distributions


def list_excluded_modules() -> list[str]:
    """List the modules of all other distributions, so that every environment builds one bundle."""
    bundled_names = {*collect_distributions(), "partwise", "pyinstaller"}
    unrelated_modules = [
        module
        for module, distribution_names in metadata.packages_distributions().items()
        if module.isidentifier()
        and bundled_names.isdisjoint(map(canonicalize_name, distribution_names))
    ]
    return [*unrelated_modules, *UNUSED_MODULES]


def list_data_directories() -> list[tuple[str, str]]:
    return [
        (str(ROOT / directory), directory)
        for directory in DATA_DIRECTORIES
        if (ROOT / directory).is_dir()
    ]


def find_system_libraries() -> list[tuple[str, str]]:
    """Return (source, destination) for each of LINUX_LIBRARIES, as the loader resolves it."""
    if sys.platform != "linux":
        return []
    for name in LINUX_LIBRARIES:
        ctypes.CDLL(name)
    loaded_paths = {
        Path(field) for field in Path("/proc/self/maps").read_text().split() if ".so" in field
    }
    return [
        (
            str(next(path for path in loaded_paths if path.name.startswith(name)).with_name(name)),
            ".",
        )
        for name in LINUX_LIBRARIES
    ]


def prefer_python_libraries(entries: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Of two shared libraries with one name, keep that of the Python installation.

    PyInstaller keeps the first that it finds, and the system's libexpat may be too old for pyexpat.
    """
    directory = Path(sys.base_prefix, "lib")
    return [
        (
            name,
            str(python_library)
            if typecode == "BINARY" and (python_library := directory / name).is_file()
            else source,
            typecode,
        )
        for name, source, typecode in entries
    ]


def is_used(destination: str) -> bool:
    path = Path(destination)
    if path.suffix == ".qm":  # translations of Qt's standard dialogs
        return path.stem in {f"qtbase_{language}" for language in LANGUAGES}
    return not UNUSED_FILES.search(path.as_posix())


def filter_used_entries(entries: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Filter one of PyInstaller's lists of (destination, source, kind)."""
    return [entry for entry in entries if is_used(entry[0])]
