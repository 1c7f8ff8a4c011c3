"""Show every page and dialog, and list their clipped, elided and overlapping text.

    python -m tests.test_gui.window_tour OUTPUT_DIRECTORY [FILE...]

This covers both languages and both themes, on the given tables or else on the examples, and saves
a screenshot of each state. The window fills the screen, so for 1920 × 1080 pixels at 200% run it
with QT_SCALE_FACTOR=2 under `xvfb-run -s "-screen 0 1920x1080x24"`.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QSettings, QSize, QTimer
from PySide6.QtWidgets import QApplication, QDialog

from engine.core.transforms import Weight, get_transforms
from engine.core.translation import LANGUAGES, _
from gui.application import app
from gui.application.crash_report import CrashReportDialog
from gui.pages.other_columns import OtherColumnsPage
from gui.panels.prepare.step_list import MENU_SECTIONS
from gui.state import preferences
from gui.state.data_source import DataSource
from gui.state.examples import CUSTOMERS_EXAMPLE, EXAMPLES
from gui.tutorial import PAGE_TITLES
from gui.widgets.controls import ValueComboBox
from gui.widgets.secondary_window import SecondaryWindow
from tests.test_gui.conftest import WindowDriver
from tests.test_gui.text_defects import find_text_defects

# The height of a title bar and a task bar, as on Windows 11.
DESKTOP_MARGIN = QSize(0, 80)
MAX_VISITED_OPTIONS, MAX_LAYOUT_DEPTH = 6, 4


def visit_options(driver, name, widget):
    """Yield (name, window) as it is, and with each option of each combo box of `widget`."""
    yield name, widget.window()
    for combo_index, combo_box in enumerate(widget.findChildren(ValueComboBox)):
        initial_index, option_count = combo_box.currentIndex(), combo_box.count()
        if combo_box.isVisible():
            for index in range(option_count if option_count <= MAX_VISITED_OPTIONS else 2):
                if index != initial_index:
                    combo_box.setCurrentIndex(index)
                    yield f"{name}-{combo_index}-{index}", widget.window()
            combo_box.setCurrentIndex(initial_index)
            driver.wait_until_idle()


def visit_pages(driver):
    window, document = driver.window, driver.document
    workspace = window.workspace
    for index, page in enumerate(workspace.pages):
        if workspace.tab_widget.isTabVisible(index):
            workspace.tab_widget.setCurrentIndex(index)
            driver.wait_until_idle()
            yield from visit_options(driver, type(page).__name__, page)
    workspace.show_plot_page()
    document.select_rows(document.dataset.valid_rows[:1])
    workspace.settings_panel.advanced_button.setChecked(True)
    yield "selection", window
    workspace.settings_panel.advanced_button.setChecked(False)
    document.select_rows(np.empty(0, np.intp))


def get_dialog(driver):
    driver.wait_until_idle()
    return next(dialog for dialog in driver.window.findChildren(QDialog) if dialog.isVisible())


def visit_dialog(driver, name):
    yield name, (dialog := get_dialog(driver))
    dialog.close()


def visit_table_dialogs(driver):
    driver.trigger_action("prepare")
    yield "prepare", (dialog := get_dialog(driver))
    for section in MENU_SECTIONS:
        for form_class, title in section.items():
            driver.dialog_paths[:] = [None]  # cancels the join's file dialog
            dialog.open_form(form_class, _(title))
            yield form_class.__name__, dialog
            dialog.back_button.click()
    dialog.close()
    driver.trigger_action("figure")
    yield from visit_dialog(driver, "figure")
    driver.window.open_assign_dialog(driver.document.state.source.path)
    yield from visit_options(driver, "assign", dialog := get_dialog(driver))
    dialog.close()
    workspace = driver.window.workspace
    if workspace.plot_page.corners_button.isVisible():
        workspace.plot_page.corners_button.click()
        yield from visit_dialog(driver, "corners")
    page = next(page for page in workspace.pages if isinstance(page, OtherColumnsPage))
    if page.is_applicable():
        driver.select_page(OtherColumnsPage).choose_button.click()
        yield from visit_dialog(driver, "columns")


def visit_start_page_and_lesson(driver):
    yield "start", driver.window
    for name in PAGE_TITLES:
        driver.trigger_action(f"lesson {name}")
        yield f"lesson-{name}", driver.window.tutorial_window
    driver.window.tutorial_window.close()
    driver.window.quantization_window.open_image(CUSTOMERS_EXAMPLE.thumbnail_path)
    yield from visit_dialog(driver, "colors")
    for name in ("first", "about"):
        driver.trigger_action(name)
        yield from visit_dialog(driver, name)
    CrashReportDialog(ValueError(), driver.window).show()
    yield from visit_dialog(driver, "crash")


def wait_for_window(driver, window):
    driver.wait_until_idle()
    if isinstance(window, SecondaryWindow):
        timers = [timer for timer in window.findChildren(QTimer) if timer.isSingleShot()]
        driver.wait_until(lambda: window.runner.is_idle and not any(map(QTimer.isActive, timers)))
    for _level in range(MAX_LAYOUT_DEPTH):  # a change of size rises one level per event loop pass
        driver.wait_until_idle()


def set_appearance(driver, language, theme_name, size):
    preferences.set_value("language", language)
    preferences.set_value("theme", theme_name)
    driver.controller.recreate_window()
    driver.wait_until_idle()
    driver.window.resize(size)
    driver.wait_until_idle()


def run_tour(driver, output_directory, paths, appearances):
    screen_size = driver.window.screen().availableSize()

    def inspect_states(source_name, visit):
        for language, theme_name in appearances:
            set_appearance(driver, language, theme_name, screen_size - DESKTOP_MARGIN)
            reported_defects = set()
            for name, window in visit():
                wait_for_window(driver, window)
                name = f"{source_name}.{language}.{theme_name}.{name}"
                window.grab().save(str(output_directory / f"{name}.png"))
                if not (screen_size - window.size()).isValid():
                    print(name, "is larger than the screen:", window.size().toTuple())
                for defect in sorted(set(find_text_defects(window)) - reported_defects):
                    reported_defects.add(defect)
                    print(name, defect.kind, defect.widget_name, repr(defect.text[:80]), flush=True)

    def visit_table():
        yield from visit_pages(driver)
        yield from visit_table_dialogs(driver)

    if not paths:
        inspect_states("none", lambda: visit_start_page_and_lesson(driver))
    examples = {example.path: example for example in EXAMPLES}
    for path in paths or examples:
        if path in examples:
            driver.document.open_example(examples[path])
        else:
            driver.document.open_source(DataSource(path))
        driver.wait_until_idle()
        if driver.document.question:
            inspect_states(path.stem, lambda: [("question", driver.window)])
            driver.window.workspace.question_panel.choice_buttons[0].click()
            driver.wait_until_idle()
        for suggestion in driver.window.workspace.data_panel.suggestion_list.suggestions:
            if weights := get_transforms(suggestion.transforms, Weight):
                driver.document.edit_preparation(
                    lambda preparation, progress, weights=weights: preparation.with_transforms(
                        weights, progress
                    )
                )
                driver.wait_until_idle()
        inspect_states(path.stem, visit_table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("paths", type=Path, nargs="*")
    parser.add_argument("--quick", action="store_true", help="only light English and dark Japanese")
    arguments = parser.parse_args()
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    appearances = list((zip if arguments.quick else product)(LANGUAGES, ("light", "dark")))
    app.configure_application(application := QApplication([]))
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, directory)
        driver = WindowDriver(app.ApplicationController(application), monkeypatch)
        try:
            run_tour(driver, arguments.output_directory, arguments.paths, appearances)
        finally:
            driver.controller.shut_down()


if __name__ == "__main__":
    main()
