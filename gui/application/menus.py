"""The menu bar's actions, with their shortcuts and enabling conditions."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu

from engine.core.translation import LANGUAGES, _
from gui.application.manual import AboutDialog, ManualDialog
from gui.state import preferences
from gui.state.examples import EXAMPLES
from gui.tutorial import PAGE_TITLES
from gui.widgets.controls import escape_mnemonics
from gui.widgets.painting import Figure

if TYPE_CHECKING:
    from gui.application.main_window import MainWindow

StandardKey = QKeySequence.StandardKey


class MenuController(QObject):
    """The owner of the menus. `actions` maps a language-independent name to each QAction."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._document = window, window.document
        self.actions: dict[str, QAction] = {}
        self._enabled_predicates: dict[QAction, Callable[[], object]] = {}
        menu_bar = window.menuBar()
        self._populate_file_menu(menu_bar.addMenu(_("&File")))
        self._populate_edit_menu(menu_bar.addMenu(_("&Edit")))
        self._populate_view_menu(menu_bar.addMenu(_("&View")))
        self._populate_fit_menu(menu_bar.addMenu(_("Fi&t")))
        self._populate_export_menu(menu_bar.addMenu(_("E&xport")))
        self._populate_learn_menu(menu_bar.addMenu(_("&Learn")))
        self._populate_help_menu(menu_bar.addMenu(_("&Help")))
        for signal in (self._document.history_changed, self._document.runner.jobs_changed):
            signal.connect(self._update_enabled_actions)
        self._update_enabled_actions()

    def _populate_file_menu(self, menu: QMenu) -> None:
        file_actions, add_action = self._window.file_actions, partial(self._add_action, menu)
        add_action("open", _("&Open…"), file_actions.prompt_open, StandardKey.Open)
        self.recent_menu = menu.addMenu(_("Open &recent"))
        menu.aboutToShow.connect(self._populate_recent_menu)
        examples_menu = menu.addMenu(_("Open an &example"))
        for example in EXAMPLES:
            open_example = partial(file_actions.open_example, example)
            self._add_action(examples_menu, example.file_name, _(example.title), open_example)
        menu.addSeparator()
        add_action("save", _("&Save"), file_actions.save, StandardKey.Save, self._has_result)
        add_action(
            "save as", _("Save &as…"), file_actions.save_as, "Ctrl+Shift+S", self._has_result
        )
        menu.addSeparator()
        text = _("Sort a &new file into these groups…")
        add_action("assign", text, self._window.open_assign_dialog, "Ctrl+N", self._has_result)
        add_action(
            "waves",
            _("Compare the kept &waves…"),
            self._window.open_waves_dialog,
            is_enabled=self._has_waves,
        )
        menu.addSeparator()
        quit_action = add_action("quit", _("&Quit"), self._window.close, "Ctrl+Q")
        quit_action.setMenuRole(QAction.MenuRole.QuitRole)

    def _populate_edit_menu(self, menu: QMenu) -> None:
        document, add_action = self._document, partial(self._add_action, menu)
        add_action("undo", _("&Undo"), document.undo, StandardKey.Undo, lambda: document.can_undo)
        add_action("redo", _("&Redo"), document.redo, StandardKey.Redo, lambda: document.can_redo)
        menu.addSeparator()
        add_action("paste", _("&Paste a table"), self._paste_table, StandardKey.Paste)
        menu.addSeparator()
        open_dialog = self._window.open_prepare_dialog
        add_action(
            "prepare", _("Prepare the &data…"), open_dialog, "Ctrl+D", lambda: document.table
        )

    def _populate_view_menu(self, menu: QMenu) -> None:
        system_option = {"": _("As the system")}
        self._populate_preference_menu(
            menu.addMenu(_("&Language")), "language", system_option | LANGUAGES
        )
        themes = {"light": _("Light"), "dark": _("Dark")}
        self._populate_preference_menu(menu.addMenu(_("&Theme")), "theme", system_option | themes)

    def _populate_preference_menu(self, menu: QMenu, key: str, options: dict[str, str]) -> None:
        def set_preference(value: str) -> None:
            preferences.set_value(key, value)
            self._window.appearance_changed.emit()

        for value, text in options.items():
            action = self._add_action(menu, f"{key} {value}", text, partial(set_preference, value))
            action.setCheckable(True)
            action.setChecked(preferences.get_value(key) == value)

    def _populate_learn_menu(self, menu: QMenu) -> None:
        def show_page(page: str) -> None:
            self._window.tutorial_window.open_page(page)

        for number, (page, title) in enumerate(PAGE_TITLES.items(), 1):
            self._add_action(
                menu, f"lesson {page}", f"&{number}. {_(title)}", partial(show_page, page)
            )
        menu.addSeparator()
        self._add_action(
            menu,
            "colours",
            _("&Picture colours…"),
            lambda: self._window.quantization_window.show_and_activate(),
        )

    def _populate_help_menu(self, menu: QMenu) -> None:
        def show_page(page: str) -> None:
            ManualDialog(page, self._window).show()

        # Each catalog translates this to the file name of the page in its language.
        first_analysis_page = _("first-analysis.md")
        self._add_action(
            menu, "first", _("Your &first analysis"), partial(show_page, first_analysis_page)
        )
        self._add_action(
            menu, "manual", _("&Manual"), partial(show_page, "README.md"), StandardKey.HelpContents
        )
        about_action = self._add_action(
            menu, "about", _("&About Partwise"), lambda: AboutDialog(self._window).show()
        )
        about_action.setMenuRole(QAction.MenuRole.AboutRole)

    def _populate_fit_menu(self, menu: QMenu) -> None:
        document = self._document
        playback = self._document.playback
        add_action = partial(self._add_action, menu)
        add_action("stop", _("&Stop"), document.stop_fit, "Ctrl+.", lambda: document.is_fitting)
        add_action(
            "watch",
            _("&Watch it step by step"),
            self._window.replay_fit,
            "Ctrl+T",
            lambda: document.can_replay,
        )
        menu.addSeparator()
        add_action("play", _("&Play or pause"), playback.toggle_pause, "F5", self._has_result)
        add_action(
            "skip", _("S&kip to the result"), playback.skip_to_end, "Shift+F5", self._has_result
        )
        step_back = partial(playback.seek_relative, -1)
        add_action("back", _("Step &back"), step_back, "Ctrl+Left", self._has_result)
        step_forward = partial(playback.seek_relative, 1)
        add_action("forward", _("Step &forward"), step_forward, "Ctrl+Right", self._has_result)

    def _populate_export_menu(self, menu: QMenu) -> None:
        window = self._window
        add_action = partial(self._add_action, menu, is_enabled=self._has_result)
        exporter, self.export_menu = window.exporter, menu

        def bind_figures(export_figures: Callable[[dict[str, Figure]], None]) -> Callable[[], None]:
            return lambda: export_figures(window.workspace.get_figures())

        def export_animation() -> None:
            view = window.workspace.plot_page.simplex_view
            if scene := view.displayed_scene:
                exporter.export_animation(scene, view.plot_viewport)

        add_action("all", _("Save and export &all…"), exporter.export_all, "Ctrl+Shift+E")
        menu.addSeparator()
        add_action("rows", _("Rows with their groups (&CSV)…"), exporter.export_rows, "Ctrl+E")
        add_action("spss", _("Rows with their groups (&SPSS)…"), exporter.export_spss_file)
        add_action("groups", _("&Groups and their means (CSV)…"), exporter.export_groups)
        add_action("workbook", _("&Workbook (Excel)…"), exporter.export_workbook)
        add_action("report", _("&Report (PDF or HTML)…"), exporter.export_report, "Ctrl+R")
        add_action("typing tool", _("&Typing tool (Excel)…"), exporter.export_typing_tool)
        add_action("deck", _("S&lides (PowerPoint)…"), lambda: exporter.export_deck())
        add_action(
            "template deck", _("Slides in &your own template…"), exporter.export_deck_in_template
        )
        menu.addSeparator()
        export_figure = bind_figures(exporter.export_figure)
        add_action("figure", _("&Figure (PNG, SVG or PDF)…"), export_figure, "Ctrl+I")
        copy_figure = bind_figures(exporter.copy_first_figure)
        add_action("copy figure", _("Co&py the figure"), copy_figure, "Ctrl+Shift+C")
        add_action("animation", _("A&nimation (GIF)…"), export_animation)

    def _add_action(
        self,
        menu: QMenu,
        name: str,
        text: str,
        command: Callable[[], object],
        shortcut: StandardKey | str = "",
        is_enabled: Callable[[], object] | None = None,
    ) -> QAction:
        action = self.actions[name] = menu.addAction(text)
        action.triggered.connect(lambda: self._run_command(command))
        if isinstance(shortcut, str):
            action.setShortcuts([QKeySequence(shortcut)])
        else:
            action.setShortcuts(QKeySequence.keyBindings(shortcut))
        if is_enabled:
            self._enabled_predicates[action] = is_enabled
        return action

    def _run_command(self, command: Callable[[], object]) -> None:
        self._window.commit_pending_edit()
        command()

    def _has_waves(self) -> bool:
        return self._has_result() and bool(self._document.state.waves)

    def _has_result(self) -> bool:
        return self._document.result is not None

    def _update_enabled_actions(self) -> None:
        for action, is_enabled in self._enabled_predicates.items():
            action.setEnabled(bool(is_enabled()))

    def _paste_table(self) -> None:
        self._window.file_actions.paste(QGuiApplication.clipboard().mimeData())

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for path in preferences.get_recent_files():
            text = escape_mnemonics(f"{path.name}  ({path.parent.name})")
            self.recent_menu.addAction(text, partial(self._window.file_actions.open_file, path))
        self.recent_menu.setEnabled(not self.recent_menu.isEmpty())
