"""Capture the manual's screenshots from the window: `python -m resources.make_screenshots`."""

import sys
import time
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from engine import RESOURCES
from gui.application import app
from gui.application.assign_dialog import AssignDialog
from gui.pages.groups import GroupsPage
from gui.pages.other_columns import OtherColumnsPage
from gui.pages.plot_item import RESIZE_DEBOUNCE_MS
from gui.pages.stability import StabilityPage
from gui.state import preferences
from gui.state.examples import CLASSIC_EXAMPLE, CUSTOMERS_EXAMPLE, SOILS_EXAMPLE, SURVEY_EXAMPLE

OUTPUT_DIRECTORY = RESOURCES.parent / "docs" / "images"
GROUP_NAMES = {"en": ("Bargain hunters", "In a hurry"), "ja": ("節約派", "時短派")}


def capture_screenshots(application: QApplication, language: str) -> None:
    preferences.set_value("language", language)
    controller = app.ApplicationController(application)
    window, document = controller.window, controller.document
    window.resize(1340, 820)

    def wait_until_idle() -> None:
        for _ in range(2):  # a page starts its background job only once it is visible
            application.processEvents()
            while not document.runner.is_idle:
                time.sleep(0.01)
                application.processEvents()
            document.playback.seek(len(document.playback.steps))
            QTest.qWait(2 * RESIZE_DEBOUNCE_MS)

    def save_screenshot(name: str, widget: QWidget = window) -> None:
        wait_until_idle()
        widget.grab().save(str(OUTPUT_DIRECTORY / f"{name}.{language}.png"))

    def show_page(page_class: type[QWidget]) -> None:
        page = next(page for page in window.workspace.pages if isinstance(page, page_class))
        window.workspace.tab_widget.setCurrentWidget(page)

    if language == "en":
        window.file_actions.open_example(CLASSIC_EXAMPLE)
        save_screenshot("classic")
        window.file_actions.open_example(SOILS_EXAMPLE)
        wait_until_idle()
        document.change_view(kind="triangle")
        save_screenshot("soils")
        window.file_actions.open_example(SURVEY_EXAMPLE)
        wait_until_idle()
        show_page(OtherColumnsPage)
        save_screenshot("survey")
        window.workspace.tab_widget.setCurrentWidget(window.workspace.plot_page)
    window.file_actions.open_example(CUSTOMERS_EXAMPLE)
    save_screenshot("result")
    for group_number, name in enumerate(GROUP_NAMES[language], 1):
        document.relabel_group(group_number, name=name)
    for name, page_class in {
        "groups": GroupsPage,
        "columns": OtherColumnsPage,
        "sure": StabilityPage,
    }.items():
        show_page(page_class)
        save_screenshot(name)
    window.open_assign_dialog(RESOURCES / "examples" / "customers_next_month.csv")
    save_screenshot("assign", window.findChildren(AssignDialog)[0])
    controller.shut_down()


if __name__ == "__main__":
    OUTPUT_DIRECTORY.mkdir(exist_ok=True)
    app.configure_application(application := QApplication(sys.argv))
    for language_code in GROUP_NAMES:
        with TemporaryDirectory() as settings_directory:
            QSettings.setPath(
                QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings_directory
            )
            capture_screenshots(application, language_code)
