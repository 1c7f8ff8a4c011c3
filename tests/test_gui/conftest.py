"""Fixtures that drive the main window through Qt events."""

import gc
import time

import pytest
from PySide6.QtCore import QCoreApplication, QMimeData, QPointF, QSettings, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent

from engine.core.translation import set_language
from gui.application import app
from gui.state import preferences
from gui.widgets import dialogs
from tests.tables import EXAMPLES_DIRECTORY


class WindowDriver:
    """Drives the window. Stubbed dialogs return the queued `dialog_paths` and `dialog_answers`."""

    def __init__(self, controller, monkeypatch):
        self.controller, self.document = controller, controller.document
        self.dialog_paths, self.dialog_answers, self.asked_questions = [], [], []
        monkeypatch.setattr(dialogs, "prompt_open_path", lambda *_: self.dialog_paths.pop(0))
        monkeypatch.setattr(dialogs, "prompt_save_path", lambda *_: self.dialog_paths.pop(0))
        monkeypatch.setattr(dialogs, "ask_question", self._answer_question)

    @property
    def window(self):
        return self.controller.window

    def _answer_question(self, _parent, question, _answers):
        self.asked_questions.append(question)
        return self.dialog_answers.pop(0)

    def wait_until(self, condition, timeout_s=180):
        """Process events until `condition()` is true. Unlike QTest's waits, release the GIL."""
        deadline = time.monotonic() + timeout_s
        QCoreApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, f"condition is still false after {timeout_s} s"
            time.sleep(0.002)
            QCoreApplication.processEvents()

    def wait_until_idle(self):
        """Wait until all jobs have finished. Skip the animation, which would slow them."""
        self.wait_until(
            lambda: self.document.playback.skip_to_end() or self.document.runner.is_idle
        )
        QCoreApplication.processEvents()

    def drop_file(self, path, target_widget=None):
        position = (
            QPointF(target_widget.mapTo(self.window, target_widget.rect().center()))
            if target_widget
            else QPointF(600, 300)
        )
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(str(path))])
        event_arguments = (
            Qt.DropAction.CopyAction,
            mime_data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier(0),
        )
        for event_class in (QDragEnterEvent, QDropEvent):
            QCoreApplication.sendEvent(
                self.window.windowHandle(), event_class(position, *event_arguments)
            )
        QCoreApplication.processEvents()

    def open_file(self, path):
        """Drop `path`, resolved relative to EXAMPLES, and wait for the result."""
        self.drop_file(EXAMPLES_DIRECTORY / path)
        self.wait_until_idle()

    def trigger_action(self, name, path=None):
        """Trigger the menu action `name`. Its file dialog returns `path`."""
        self.dialog_paths += [path] if path else []
        action = self.window.menu_controller.actions[name]
        assert action.isEnabled()
        action.trigger()
        self.wait_until_idle()

    def select_page(self, page_class):
        """Select the tab whose page is an instance of `page_class`, and return the page."""
        workspace = self.window.workspace
        page = next(page for page in workspace.pages if isinstance(page, page_class))
        assert workspace.tab_widget.isTabVisible(workspace.tab_widget.indexOf(page))
        workspace.tab_widget.setCurrentWidget(page)
        self.wait_until_idle()
        return page


@pytest.fixture(scope="session")
def configured_app(qapp):
    app.configure_application(qapp)
    yield qapp
    gc.enable()


@pytest.fixture
def driver(configured_app, qtbot, tmp_path_factory, monkeypatch):
    preferences_directory = str(tmp_path_factory.mktemp("preferences"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, preferences_directory)
    preferences.set_value("language", "en")
    window_driver = WindowDriver(app.ApplicationController(configured_app), monkeypatch)
    window_driver.window.resize(1350, 700)
    QCoreApplication.processEvents()
    yield window_driver
    window_driver.window.force_close()
    # Fail the test if it leaves a thread running.
    window_driver.wait_until(lambda: window_driver.document.runner.is_idle, timeout_s=5)
    window_driver.controller.shut_down()
    set_language("en")
    gc.collect(1)
