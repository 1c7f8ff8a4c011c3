"""The whole job, done with nothing but key events sent to the active window."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFileDialog, QWidget

from engine.core.transforms import Filter
from gui.pages.rows import RowsPage
from gui.widgets.row_selection_view import RowSelectionView
from tests.tables import generate_dirichlet_groups

MAX_TAB_COUNT = 80
# Focus is visible if this many pixels of the control change by this much in some channel.
MIN_CHANGED_PIXELS, MIN_COLOR_CHANGE = 12, 40


class Keyboard:
    def __init__(self, driver):
        self.driver = driver

    def press(self, *key_names):
        for key_name in key_names:
            window = QApplication.activePopupWidget() or QApplication.activeWindow()
            QTest.keySequence(window.windowHandle(), QKeySequence(key_name))
            self.driver.wait_until(lambda: self.driver.document.runner.is_idle)

    def type_text(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def tab_to(self, widget):
        for _ in range(MAX_TAB_COUNT):
            if widget.hasFocus():
                return
            self.press("Tab")
        pytest.fail(f"{MAX_TAB_COUNT} presses of Tab do not reach {describe_widget(widget)}")

    def press_blocking(self, key_name, get_window, continuation):
        """Press a key that runs an event loop, and call `continuation` once its window is open."""

        def poll():
            if get_window():
                timer.stop()
                continuation()

        timer = QTimer(interval=5)
        timer.timeout.connect(poll)
        timer.start()
        self.press(key_name)
        self.driver.wait_until(lambda: not timer.isActive(), timeout_s=10)

    def answer_file_dialog(self, shortcut, path):
        def enter_path():
            self.press("Ctrl+A")
            self.type_text(str(path))
            QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)

        self.press_blocking(
            shortcut, lambda: isinstance(QApplication.activeWindow(), QFileDialog), enter_path
        )
        self.wait_for_main_window()

    def wait_for_main_window(self):
        self.driver.window.activateWindow()  # as a window manager does when a dialog closes
        self.driver.wait_until(self.driver.window.isActiveWindow, timeout_s=10)
        self.driver.wait_until_idle()


def describe_widget(widget):
    return f"{type(widget).__name__} {widget.accessibleName() or widget.property('text')!r}"


def grab_pixels(widget):
    image = widget.grab().toImage()
    return np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4).astype(int)


def check_tab_cycle(keyboard, checked_widgets):
    """Press Tab until the focus returns, and return the controls that had it.

    Assert that Tab reaches every enabled control, and that the focus of each is visible.
    """
    window = QApplication.activeWindow()
    keyboard.press("Tab")
    widgets = []
    while (widget := QApplication.focusWidget()) not in widgets:
        widgets.append(widget)
        content = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
        assert not content.visibleRegion().isEmpty(), describe_widget(widget)
        focused_pixels = None if widget in checked_widgets else grab_pixels(widget)
        keyboard.press("Tab")
        if focused_pixels is not None:
            changes = np.abs(grab_pixels(widget) - focused_pixels).max(axis=1)
            changed_count = (changes >= MIN_COLOR_CHANGE).sum()
            assert changed_count >= MIN_CHANGED_PIXELS, describe_widget(widget)
    unreachable_widgets = [
        describe_widget(widget)
        for widget in window.findChildren(QWidget)
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and widget.isVisible()
        and widget.isEnabled()
        and not (widget.focusProxy() or widget in widgets)
    ]
    assert unreachable_widgets == []
    checked_widgets.update(widgets)
    return widgets


@pytest.fixture
def survey_path(tmp_path):
    """Return a table whose turnover dwarfs its other amounts, about which the window asks."""
    rng, shares = np.random.default_rng(0), generate_dirichlet_groups((45, 45), 4)[0]
    table = pd.DataFrame(
        shares * rng.uniform(50, 90, (90, 1)), columns=["food", "rent", "fun", "travel"]
    )
    table = table.assign(
        Turnover=rng.lognormal(12, 0.4, 90), sex=np.tile(["female", "female", "male"], 30)
    )
    table.round(2).to_csv(path := tmp_path / "survey.csv", index=False)
    return path


def test_whole_job_can_be_done_from_the_keyboard(driver, survey_path, tmp_path, monkeypatch):
    monkeypatch.undo()  # restores the real file dialogs
    keyboard, document, checked_widgets = Keyboard(driver), driver.document, set()
    keyboard.wait_for_main_window()
    keyboard.answer_file_dialog("Ctrl+O", survey_path)
    workspace = driver.window.workspace
    assert document.question and workspace.question_panel.choice_buttons[0].hasFocus()
    keyboard.press("Return")
    assert document.result.grouping.parts == ("food", "rent", "fun", "travel")

    keyboard.tab_to(workspace.data_panel.part_list.list_view)
    keyboard.type_text("t")
    keyboard.press("Down", "Up", "Space")
    driver.wait_until(lambda: document.result and len(document.result.grouping.parts) == 3, 60)
    assert document.result.grouping.parts == ("food", "rent", "fun")

    keyboard.press("Ctrl+D")
    driver.wait_until(lambda: QApplication.activeWindow() is not driver.window, timeout_s=10)
    dialog = QApplication.activeWindow()
    check_tab_cycle(keyboard, checked_widgets)
    keyboard.tab_to(dialog.step_list.add_button)
    keyboard.press_blocking(
        "Space", QApplication.activePopupWidget, lambda: keyboard.press("Down", "Return")
    )
    keyboard.type_text("sex")
    keyboard.tab_to(dialog.form.value_list.list_view)
    keyboard.press("Space")
    driver.wait_until(dialog.add_button.isEnabled, timeout_s=10)
    check_tab_cycle(keyboard, checked_widgets)
    keyboard.tab_to(dialog.add_button)
    keyboard.press("Space")
    keyboard.tab_to(dialog.ok_button)
    keyboard.press("Space")
    keyboard.wait_for_main_window()
    assert Filter("sex", "=", "female") in document.table.pipeline
    assert len(document.result.dataset.values) == 60

    keyboard.tab_to(workspace.settings_panel.controls["group_count"])
    keyboard.type_text("3")
    keyboard.press("Return")
    assert document.result.model.group_count == 3
    for card, name in zip(workspace.cards_panel.cards, ("Savers", "Renters"), strict=False):
        keyboard.tab_to(card.name_edit)
        keyboard.type_text(name)
        keyboard.press("Return")
    assert list(document.labeled_result.names[:2]) == ["Savers", "Renters"]

    visited_pages = []
    while (page := workspace.current_page) not in visited_pages:
        visited_pages.append(page)
        driver.wait_until_idle()
        widgets = check_tab_cycle(keyboard, checked_widgets)
        panel_indices = [
            next(i for i in range(3) if workspace.widget(i).isAncestorOf(widget))
            for widget in widgets
        ]
        assert (np.diff(panel_indices, append=panel_indices[0]) < 0).sum() == 1  # left to right
        tops = [
            widget.mapTo(workspace, QPoint()).y()
            for widget in widgets
            if workspace.data_panel.isAncestorOf(widget)
        ]
        assert (np.diff(tops, append=tops[0]) < 0).sum() == 1  # top to bottom
        keyboard.press("Ctrl+Tab")
    assert visited_pages == [page for page in workspace.pages if page.is_applicable()]

    keyboard.tab_to(workspace.tab_widget.tabBar())
    keyboard.press(*["Right"] * [type(page) for page in visited_pages].index(RowsPage))
    keyboard.tab_to(workspace.current_page.findChild(RowSelectionView))
    keyboard.press("Down", "Shift+Down", "Shift+Down")
    assert len(document.selection) == 3

    keyboard.answer_file_dialog("Ctrl+E", rows_path := tmp_path / "rows.csv")
    assert {"Savers", "Renters"} < set(pd.read_csv(rows_path)["group_name"])
    keyboard.answer_file_dialog("Ctrl+S", saved_path := tmp_path / "analysis.partwise")
    assert saved_path.exists() and not document.has_unsaved_changes
