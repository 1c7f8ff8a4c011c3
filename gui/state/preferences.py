"""Persistent preferences: recent files, the last directory, language and layout."""

from pathlib import Path

from PySide6.QtCore import QSettings

MAX_RECENT_FILES = 8


def open_store() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Partwise", "Partwise")


def get_config_directory() -> Path:
    return Path(open_store().fileName()).parent


def get_value(key: str) -> str:
    return str(open_store().value(key, ""))


def set_value(key: str, value: str) -> None:
    if value != get_value(key):  # each write waits for the disk
        open_store().setValue(key, value)


def get_recent_files() -> list[Path]:
    return [Path(line) for line in get_value("recent").split("\n") if line]


def add_recent_file(path: Path) -> None:
    path = path.absolute()
    recent_paths = [path, *(other_path for other_path in get_recent_files() if other_path != path)]
    set_value("recent", "\n".join(map(str, recent_paths[:MAX_RECENT_FILES])))
    set_value("folder", str(path.parent))


def get_last_directory() -> Path:
    return Path(get_value("folder") or Path.home())
