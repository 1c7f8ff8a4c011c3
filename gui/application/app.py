"""Application startup, and recreation of the main window on a language or theme change."""

import gc
import os
import sys
from collections.abc import Generator, Sequence
from importlib import import_module
from pathlib import Path

from PySide6.QtCore import QEvent, QLibraryInfo, QLocale, QObject, QTimer, QTranslator
from PySide6.QtGui import QFileOpenEvent, QFont, QFontDatabase, QIcon, QRawFont
from PySide6.QtWidgets import QApplication

from engine import RESOURCES, __version__
from engine.core.translation import LANGUAGES, get_language, set_language
from gui.application import crash_report
from gui.application.main_window import MainWindow
from gui.application.recovery import RecoveryManager
from gui.state import preferences, theme
from gui.state.document import Document

# A thread that waits for the GIL restarts this timeout whenever a job releases and retakes the GIL.
# At 0.1 ms, a loop over a table's columns did so often enough to starve the GUI thread.
SWITCH_INTERVAL_S = 0.00002
GC_INTERVAL_MS, WARM_UP_DELAY_MS, RETRY_DELAY_MS = 250, 150, 500
# A generation is collected after this many collections of the one below. An object takes 1 µs.
GEN1_INTERVAL, GEN2_INTERVAL = 4, 200
# They create no widget on import, so a worker thread may import them.
PRELOADED_MODULES = (
    "scipy.special",
    "pandas",
    "engine.selection.analysis",
    "gui.application.workspace",
    "gui.state.persistence",
    "gui.tutorial.window",
    "scipy.cluster.hierarchy",
)
# Fonts for Windows, macOS and Linux. A non-Japanese locale may render kanji with Chinese glyphs.
FONT_FAMILIES = {
    "ja": ["Yu Gothic UI", "Meiryo UI", "Hiragino Sans", "Noto Sans CJK JP", "Noto Sans JP"]
}


def configure_application(app: QApplication) -> None:
    """Apply the process-wide configuration. Call this before creating a window."""
    os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
    app.setApplicationName("Partwise")
    app.setApplicationVersion(__version__)
    app.setDesktopFileName("partwise")
    app.setWindowIcon(QIcon(str(RESOURCES / "icons" / "partwise.png")))
    app.setStyle("Fusion")
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    # Qt objects must be destroyed on the GUI thread, but automatic GC can run on any thread.
    gc.disable()
    gc_timer = QTimer(app, interval=GC_INTERVAL_MS)
    gc_timer.timeout.connect(_collect_garbage)
    gc_timer.start()


def _collect_garbage() -> None:
    gen0_count, gen1_count, gen2_count = gc.get_count()
    if gen0_count > gc.get_threshold()[0]:
        gc.collect(2 if gen2_count > GEN2_INTERVAL else 1 if gen1_count > GEN1_INTERVAL else 0)


def _create_font(language: str) -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont)
    if language in FONT_FAMILIES:
        # List the system font first for Latin text, unless it also has kanji glyphs.
        system_font = QRawFont.fromFont(font)
        has_kanji = system_font.supportsCharacter(ord("直"))
        latin_families = [] if has_kanji else [system_font.familyName()]
        font.setFamilies([*latin_families, *FONT_FAMILIES[language], font.family()])
    return font


class ApplicationController(QObject):
    """The owner of the single Document and of the MainWindow that displays it."""

    def __init__(self, app: QApplication) -> None:
        super().__init__()
        self._app, self._translator = app, QTranslator(self)
        self._language = ""  # of `_translator` and the font
        self.document = Document()
        self.recovery_manager = RecoveryManager(self.document)
        self._apply_preferences()
        self.window = self._create_window()
        self.window.show()
        app.styleHints().colorSchemeChanged.connect(self.recreate_window)

    def recreate_window(self) -> None:
        """Start to replace the window by one with the current language and theme."""
        self.document.runner.queue_steps(self._replace_window())

    def _replace_window(self) -> Generator[None]:
        """Build a hidden window in short steps, while the old one keeps its last picture."""
        old_window, old_language = self.window, get_language()
        if self._postpone_for_dialog():
            return
        old_window.save_layout()
        old_window.setUpdatesEnabled(False)
        self._apply_preferences()
        if get_language() != old_language:
            self.document.retranslate_text()
        yield
        yield  # this pass tells every widget of the new language and palette
        new_window = self._create_window()
        try:
            yield
            if self.document.table:
                yield from new_window.build_workspace()
                yield
            if self._postpone_for_dialog():
                return
            old_window.commit_pending_edit()
            if self.document.table:
                tab_index = old_window.workspace.tab_widget.currentIndex()
                new_window.workspace.tab_widget.setCurrentIndex(tab_index)
                new_window.show_workspace()
            self.window = new_window
            new_window.show()
            old_window.hide()
            yield
            yield  # the new window is painted before the old one is deleted
        finally:
            self.window.setUpdatesEnabled(True)
            (old_window if self.window is new_window else new_window).dispose()

    def _postpone_for_dialog(self) -> bool:
        """Return whether a modal dialog, which would be destroyed with the window, is open."""
        if has_dialog := self._app.activeModalWidget() is not None:
            QTimer.singleShot(RETRY_DELAY_MS, self, self.recreate_window)
        return has_dialog

    def report_exception(self, error: BaseException) -> None:
        """Report `error` from the event loop, because a paint event may be in progress."""
        QTimer.singleShot(0, self, lambda: crash_report.report_exception(error, self.window))

    def preload_workspace(self) -> None:
        """Import the lazy libraries and build the workspace, so the first file opens faster."""

        def build_workspace() -> Generator[None]:
            gc.freeze()  # a full collection would take 50 ms to traverse the modules
            yield from self.window.build_workspace()

        self.document.runner.start(
            "warm-up",
            "",
            lambda _job: [import_module(name) for name in PRELOADED_MODULES],
            lambda _modules: self.document.runner.queue_steps(build_workspace()),
        )

    def shut_down(self) -> None:
        """Destroy the window before interpreter shutdown, whose destruction order can crash Qt."""
        self.document.runner.shutdown()
        self.recovery_manager.close()
        self._app.styleHints().colorSchemeChanged.disconnect(self.recreate_window)
        self._app.removeTranslator(self._translator)
        self.window.dispose()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.window.file_actions.open_file(Path(event.file()))
        return False

    def _apply_preferences(self) -> None:
        system_languages = (name.split("-")[0] for name in QLocale.system().uiLanguages())
        default_language = next((code for code in system_languages if code in LANGUAGES), "en")
        language = preferences.get_value("language") or default_language
        set_language(language)
        if language != self._language:  # each change sends an event to every widget
            self._apply_language(language)
        theme.apply_theme(self._app, theme.get_theme(preferences.get_value("theme")))

    def _apply_language(self, language: str) -> None:
        self._language = language
        self._app.removeTranslator(self._translator)
        translations_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if self._translator.load(f"qtbase_{language}", translations_directory):  # Qt's own dialogs
            self._app.installTranslator(self._translator)
        self._app.setFont(_create_font(language))

    def _create_window(self) -> MainWindow:
        window = MainWindow(self.document, self.recovery_manager)
        window.appearance_changed.connect(self.recreate_window)
        return window


def create_application(arguments: Sequence[str]) -> QApplication:
    # Outside Flatpak and Snap, Qt does not use the native portal dialogs (D-Bus) by default.
    if sys.platform == "linux" and "DBUS_SESSION_BUS_ADDRESS" in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORMTHEME", "xdgdesktopportal")
    # macOS resends each argument as a QFileOpenEvent unless it was passed to QApplication.
    return QApplication(["partwise", *arguments])


def run_application(arguments: Sequence[str]) -> int:
    app = create_application(arguments)
    configure_application(app)
    controller = ApplicationController(app)
    if sys.platform == "darwin":  # a file dropped on the Dock icon arrives as a QFileOpenEvent
        app.installEventFilter(controller)
    try:
        if arguments and arguments[0] == "--self-test":
            from gui.application import self_test

            return self_test.run_self_test(controller.window, *arguments[1:])
        sys.excepthook = lambda _type, error, _traceback: controller.report_exception(error)
        if arguments:
            QTimer.singleShot(
                0, controller, lambda: controller.window.file_actions.open_file(Path(arguments[0]))
            )
        QTimer.singleShot(WARM_UP_DELAY_MS, controller, controller.preload_workspace)
        return app.exec()
    finally:
        controller.shut_down()
