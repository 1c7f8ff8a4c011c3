"""`--self-test [DIR]`: an end-to-end smoke test that a packaged build is complete.

DIR receives the exports, a screenshot of each window, and the log (a GUI executable on
Windows has no stdout).
"""

__lazy_modules__ = ["pandas", "pyreadstat"]

import faulthandler
import sys
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyreadstat
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QDialog, QPushButton, QWidget

from engine.clustering.registry import METHODS
from engine.core import translation
from gui.application.main_window import MainWindow
from gui.pages.group_count import GroupCountPage
from gui.state.examples import EXAMPLES
from gui.state.jobs import JobRunner
from gui.widgets import dialogs

# Timeout for detecting a hang; the slowest step needs a few seconds.
STEP_TIMEOUT_S = 180
# Longer than any delay between consecutive jobs.
MIN_IDLE_S = 0.2
# All other menu actions are triggered, so a new action needs no change here.
SKIPPED_ACTIONS = {"quit", "paste", *(example.file_name for example in EXAMPLES)}
SURVEY_PARTS = ("価格の安さ", "商品の品質", "サービスの良さ")


def run_self_test(window: MainWindow, output_path: str | None = None) -> int:
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        # Redirect QSettings, so that the user's recent files and layout are not modified.
        QSettings.setPath(
            QSettings.Format.IniFormat, QSettings.Scope.UserScope, temporary_directory
        )
        output_directory = Path(output_path or temporary_directory).absolute()
        output_directory.mkdir(parents=True, exist_ok=True)
        with (output_directory / "self-test.txt").open("w", encoding="utf-8") as log_file:
            self_test = _SelfTest(window, output_directory, log_file)
            try:
                self_test.run()
            except Exception:
                self_test.log_message(f"{traceback.format_exc()}The self-test failed.")
                return 1
            finally:
                faulthandler.cancel_dump_traceback_later()
                for widget in _get_visible_windows():
                    widget.hide()  # hiding a secondary window cancels its jobs
                window.document.runner.shutdown()
            self_test.log_message("The self-test passed.")
            return 0


def _get_visible_windows() -> list[QWidget]:
    return [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]


def _get_visible_dialogs() -> list[QDialog]:
    return [widget for widget in _get_visible_windows() if isinstance(widget, QDialog)]


def _assert_true(condition: object, expectation: str) -> None:
    if not condition:
        raise AssertionError(f"Expected {expectation}.")


def _write_survey(path: Path) -> None:
    """Write count data, which every method accepts, in cp932 as Japanese Excel does.

    The same table is written beside `path` as an SPSS file, with the names as variable labels.
    """
    rng, lines = np.random.default_rng(0), [",".join((*SURVEY_PARTS, "お住まいの地域"))]
    for region, alpha in (("東京都", (24, 6, 6)), ("大阪府", (6, 6, 24))):
        counts = rng.multinomial(rng.integers(200, 900, 60), rng.dirichlet(alpha, 60))
        lines += [",".join((*map(str, row), region)) for row in counts]
    path.write_text("\n".join(lines), encoding="cp932")
    frame = pd.read_csv(path, encoding="cp932")
    labels, frame.columns = list(frame.columns), ["q1", "q2", "q3", "region"]
    pyreadstat.write_sav(frame, path.with_suffix(".sav"), column_labels=labels)


def _check_office_file(path: Path) -> None:
    """Assert that `path` is an intact zip archive whose XML names each of SURVEY_PARTS."""
    with ZipFile(path) as archive:
        content = b"".join(archive.read(name) for name in archive.namelist())
    for part in SURVEY_PARTS:
        _assert_true(part.encode() in content, f"{path.name} to contain {part}")


class _SelfTest:
    """The test driver. It stubs the modal dialogs and collects unhandled exceptions."""

    def __init__(self, window: MainWindow, output_directory: Path, log_file: TextIO) -> None:
        self._document = window.document
        self._output_directory = output_directory
        self._log_file = log_file
        self._survey_path = output_directory / "アンケート.csv"
        self._step_name, self._errors = "", list[BaseException]()
        self._save_paths: list[Path] = []  # one path per file type in the step's save dialog
        self._save_path_index = 0
        dialogs.ask_question = lambda *_: dialogs.StandardButton.Discard
        dialogs.prompt_open_path = self._get_open_path
        dialogs.prompt_save_path = self._get_save_path
        sys.excepthook = lambda _type, error, _traceback: self._errors.append(error)

    @property
    def _window(self) -> MainWindow:
        windows = [widget for widget in _get_visible_windows() if isinstance(widget, MainWindow)]
        _assert_true(len(windows) == 1, "one main window")
        return windows[0]

    def log_message(self, message: str) -> None:
        for stream in (sys.stdout, self._log_file):
            print(message, file=stream, flush=True)

    def run(self) -> None:
        with self._run_step("start"):
            _write_survey(self._survey_path)
        for example in EXAMPLES:
            with self._run_step(f"example {Path(example.file_name).stem}"):
                self._window.menu_controller.actions[example.file_name].trigger()
                self._check_result()
        for path in (self._survey_path.with_suffix(".sav"), self._survey_path):
            self._open_file(path)
            self._check_survey_parts()
        methods = [name for name, spec in METHODS.items() if not spec.is_supervised]
        for method in (*reversed(methods), "auto"):
            with self._run_step(f"method {method}"):
                self._document.change_settings(method=method)
                self._check_result()
                result = self._document.result
                _assert_true(
                    result and method in ("auto", result.model.method),
                    "a result from the selected method",
                )
                self._check_survey_parts()
        with self._run_step("alternative"):
            self._select_alternative()
        actions = self._window.menu_controller.actions
        for name in [name for name in actions if name not in SKIPPED_ACTIONS]:
            self._trigger_action(name)
            if name.startswith("language ") and (language_code := name.removeprefix("language ")):
                _assert_true(
                    translation.get_language() == language_code,
                    "the selected language's catalog to be active",
                )
        for file_name in ("deck.pptx", "typing tool.xlsx"):
            _check_office_file(self._output_directory / file_name)
        for file_name in ("workbook.xlsx", "spss.sav", "all.partwise"):
            self._open_file(self._output_directory / file_name)
        with self._run_step("picture"):
            self._window.file_actions.open_file(self._output_directory / "figure.png")
            self._accept_dialogs()
            _assert_true(self._save_paths, "a quantized image to be saved")

    @contextmanager
    def _run_step(self, step_name: str) -> Iterator[None]:
        self._step_name, self._save_paths, self._save_path_index = step_name.strip(), [], 0
        self.log_message(self._step_name)
        faulthandler.dump_traceback_later(STEP_TIMEOUT_S, exit=True, file=self._log_file)
        yield
        self._wait_until_idle()
        for path in self._save_paths:
            _assert_true(path.exists() and path.stat().st_size, f"{path.name} to be written")

    def _open_file(self, path: Path) -> None:
        with self._run_step(f"open {path.suffix[1:]}"):
            previous_table = self._document.table
            self._window.file_actions.open_file(path)
            self._check_result()
            _assert_true(self._document.table is not previous_table, "a new table to be loaded")

    def _select_alternative(self) -> None:
        """Display the first alternative, so that the exports that follow are of it."""
        workspace = self._window.workspace
        page = next(page for page in workspace.pages if isinstance(page, GroupCountPage))
        workspace.tab_widget.setCurrentWidget(page)
        self._wait_until_idle()
        _assert_true(page.alternatives_view.get_figures(), "a plot of an alternative")
        page.alternatives_view.cards[0].select_button.click()
        self._check_result()
        result = self._document.result
        _assert_true(result and result.alternative_number == 1, "alternative_number to be 1")

    def _check_survey_parts(self) -> None:
        result = self._document.result
        _assert_true(
            result and result.model.parts == SURVEY_PARTS, "model.parts to equal SURVEY_PARTS"
        )

    def _check_result(self) -> None:
        """Wait for the result, then visit every tab."""
        self._wait_until_idle()
        _assert_true(self._document.result, "a result")
        self._document.playback.seek(len(self._document.playback.steps))
        tabs = self._window.workspace.tab_widget
        for index in reversed(range(tabs.count())):
            if tabs.isTabVisible(index):
                tabs.setCurrentIndex(index)
                self._wait_until_idle(min_idle_s=0)
                self._window.repaint()
        self._save_screenshot(self._window)

    def _trigger_action(self, name: str) -> None:
        """Trigger the action `name` once, or once per file type that it can write."""
        with self._run_step(name):
            while self._save_path_index < max(1, len(self._save_paths)):
                self._window.menu_controller.actions[name].trigger()
                self._accept_dialogs()
                self._save_path_index += 1

    def _accept_dialogs(self) -> None:
        """Click the primary button of each visible dialog, then close the dialog."""
        self._wait_until_idle()
        for dialog in _get_visible_dialogs():
            self._save_screenshot(dialog)
            for button in dialog.findChildren(QPushButton):
                if button.property("role") == "primary" and button.isVisible():
                    button.click()
        self._wait_until_idle(min_idle_s=0)
        for dialog in _get_visible_dialogs():
            dialog.close()

    def _get_open_path(
        self, parent: QWidget, title: str, file_type: str, suffixes: Sequence[str]
    ) -> Path:
        """Return the survey or, for a template, the deck that an earlier step exported."""
        return self._output_directory / "deck.pptx" if ".pptx" in suffixes else self._survey_path

    def _get_save_path(
        self, parent: QWidget, title: str, name: str | Path, file_types: Mapping[str, str]
    ) -> Path:
        self._save_paths = [
            self._output_directory / f"{self._step_name}{suffix}" for suffix in file_types
        ]
        return self._save_paths[self._save_path_index]

    def _save_screenshot(self, widget: QWidget) -> None:
        widget.grab().save(str(self._output_directory / f"screen {self._step_name}.png"))

    def _wait_until_idle(self, min_idle_s: float = MIN_IDLE_S) -> None:
        """Process events until all runners have been idle for `min_idle_s`; raise on any error."""
        last_busy_time, is_busy = time.monotonic(), True
        while is_busy or time.monotonic() - last_busy_time < min_idle_s:
            time.sleep(0.002)  # releases the GIL to the worker threads
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            runners = (self._document.runner, *self._window.findChildren(JobRunner))
            if is_busy := not all(runner.is_idle for runner in runners):
                last_busy_time = time.monotonic()
        if self._errors:
            raise self._errors[0]
        _assert_true(self._document.error is None, f"no error, but got: {self._document.error}")
