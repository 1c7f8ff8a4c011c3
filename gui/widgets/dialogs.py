"""Modal dialogs: file selection and confirmation."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from engine.core.translation import _
from engine.core.unique_names import find_available_name
from gui.state import preferences

StandardButton = QMessageBox.StandardButton


def format_file_filter(name: str, suffixes: Sequence[str]) -> str:
    return f"{name} ({' '.join(f'*{suffix}' for suffix in suffixes)})"


def prompt_open_path(
    parent: QWidget, title: str, file_type: str, suffixes: Sequence[str]
) -> Path | None:
    filters = format_file_filter(file_type, suffixes), format_file_filter(_("All files"), [""])
    directory = str(preferences.get_last_directory())
    file_name, _filter = QFileDialog.getOpenFileName(parent, title, directory, ";;".join(filters))
    return Path(file_name) if file_name else None


def suggest_path(stem: str, suffixes: Sequence[str]) -> Path:
    """Return a path with the first suffix, whose stem no file has with any of `suffixes`."""
    directory = preferences.get_last_directory()

    def is_available(name: str) -> bool:
        return not any((directory / (name + suffix)).exists() for suffix in suffixes)

    return directory / (find_available_name(stem, is_available) + suffixes[0])


def prompt_save_path(
    parent: QWidget, title: str, name: str | Path, file_types: Mapping[str, str]
) -> Path | None:
    """Return the selected path, which ends in a suffix of `file_types`, or None if canceled.

    `name` is the path to suggest, or a stem from which an unused path is derived.
    `file_types` maps each suffix to its description.
    """
    filters = {
        format_file_filter(file_type, [suffix]): suffix for suffix, file_type in file_types.items()
    }
    suggested_path = name if isinstance(name, Path) else suggest_path(name, list(file_types))
    file_name, selected_filter = QFileDialog.getSaveFileName(
        parent, title, str(suggested_path), ";;".join(filters)
    )
    if not file_name:
        return None
    path = Path(file_name)
    if path.suffix.lower() not in file_types:
        path = path.with_name(path.name + filters.get(selected_filter, next(iter(file_types))))
        question = _("“{file}” already exists. Replace it?").format(file=path.name)
        buttons = StandardButton.Yes | StandardButton.Cancel
        if path.exists() and ask_question(parent, question, buttons) != StandardButton.Yes:
            return None
    preferences.set_value("folder", str(path.parent))
    return path


def ask_question(parent: QWidget, question: str, buttons: StandardButton) -> StandardButton:
    message_box = QMessageBox(QMessageBox.Icon.Question, "Partwise", question, buttons, parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    answer = StandardButton(message_box.exec())
    message_box.deleteLater()
    return answer
