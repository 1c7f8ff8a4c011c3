"""The duration of each action in the main window, and its longest stall of the event loop."""

import time
from collections import defaultdict

import numpy as np
import pandas as pd
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gui.application.assign_dialog import AssignDialog
from gui.export.figure_dialog import FigureDialog
from gui.pages.other_columns import OtherColumnsPage
from gui.pages.rows import RowsPage
from gui.pages.tree import TreePage
from gui.panels.prepare.dialog import PrepareDialog
from gui.panels.prepare.row_forms import FilterForm
from gui.state.data_source import DataSource
from gui.tutorial import PAGE_TITLES
from gui.widgets import dialogs
from tests.benchmarks.frames import open_application
from tests.benchmarks.timing import generate_shares

# The rows and parts of each table.
TABLE_SHAPES = {
    "1000": (1000, 12),
    "100000": (100_000, 12),
    "1000000": (1_000_000, 12),
    "wide": (600, 1440),
}
START_ACTION, OPEN_ACTION = "start up", "open and fit"
# An action is finished even if these jobs are still running.
BACKGROUND_JOB_KEYS = {"stability", "recovery"}


def write_survey_file(directory, row_count, part_count):
    """Write overlapping groups, with an ID, a region, coordinates and a known class."""
    rng, shares = np.random.default_rng(0), generate_shares(row_count, part_count, 5, True)
    frame = pd.DataFrame(100 * shares).add_prefix("value ").round(3)
    frame = frame.assign(
        region=rng.choice(list("NESW"), row_count),
        longitude=rng.uniform(-5, 2, row_count).round(4),
        latitude=rng.uniform(50, 58, row_count).round(4),
        segment=np.array(list("ABC"))[shares[:, :3].argmax(axis=1)],
    )
    frame.insert(0, "customer", [f"C{index}" for index in range(row_count)])
    frame.to_csv(path := directory / f"survey {row_count}.csv", index=False)
    return path


def read_clocks():
    return np.array([time.perf_counter(), time.process_time()])


def has_foreground_work(runner):
    return runner.has_queued_steps or not set(runner.jobs) <= BACKGROUND_JOB_KEYS


def measure_action(controller, action, is_finished=None):
    """Return the duration of `action`, its longest stall, and that stall's bound in CPU time.

    The bound, the process's CPU time during a stall, excludes the load from other processes. If
    `action` returns a generator, the event loop runs at each yield. Times are in seconds.
    """
    runner, max_stalls_s = controller.document.runner, np.zeros(2)
    is_finished = is_finished or (lambda: not has_foreground_work(runner))
    start_clocks = last_clocks = read_clocks()
    gesture = action()
    gesture = gesture if hasattr(gesture, "send") else iter(())
    while next(gesture, "done") != "done" or not is_finished() or last_clocks is start_clocks:
        QApplication.processEvents()
        previous_clocks, last_clocks = last_clocks, read_clocks()
        wall_s, cpu_s = last_clocks - previous_clocks
        max_stalls_s = np.maximum(max_stalls_s, [wall_s, min(wall_s, cpu_s)])
        time.sleep(0.001)
    return last_clocks[0] - start_clocks[0], *max_stalls_s


def iter_actions(controller, path, directory):
    """Yield each action's name, its function and, optionally, an `is_finished` predicate."""
    window, document = controller.window, controller.document
    yield START_ACTION, controller.preload_workspace, lambda: window.has_workspace
    workspace, playback = window.workspace, document.playback
    view, left_button = workspace.plot_page.simplex_view, Qt.MouseButton.LeftButton
    rows_page = next(page for page in workspace.pages if isinstance(page, RowsPage))

    def prepare_menu_action(name, file_name):
        def trigger_action():
            dialogs.prompt_save_path = dialogs.prompt_open_path = lambda *_: directory / file_name
            window.menu_controller.actions[name].trigger()

        return trigger_action

    def wait_for_jobs():
        yield
        while has_foreground_work(document.runner):
            yield

    def show_page(page_class):
        page = next(page for page in workspace.pages if isinstance(page, page_class))
        workspace.tab_widget.setCurrentWidget(page)
        return page

    def scrub_playback():
        for step_index in [*range(0, len(playback.steps), 3), len(playback.steps)]:
            yield playback.seek(step_index)

    def zoom_plot():
        for key in "+++---":
            yield QTest.keyClick(view, key)

    def move_mouse():
        for x in range(300, 400, 20):
            yield QTest.mouseMove(view.viewport(), QPoint(x, 250))

    def draw_lasso():
        QTest.mousePress(view.viewport(), left_button, pos=QPoint(200, 100))
        for vertex in (QPoint(500, 100), QPoint(500, 300), QPoint(200, 300)):
            yield QTest.mouseMove(view.viewport(), vertex)
        yield QTest.mouseRelease(view.viewport(), left_button, pos=vertex)

    def switch_tabs():
        for index in range(workspace.pages.index(rows_page) + 1):
            workspace.tab_widget.setCurrentIndex(index)
            yield from wait_for_jobs()

    def show_plot(**changes):
        workspace.show_plot_page()
        yield
        document.change_view(**changes)
        yield from wait_for_jobs()
        document.change_view(kind=None, color_column=None)

    def show_banner():
        show_page(OtherColumnsPage)
        yield
        document.set_profiled_columns(("region", "segment"))

    def assign_waves():
        prepare_menu_action("assign", path)()
        yield from wait_for_jobs()
        dialog = window.findChildren(AssignDialog)[-1]
        dialog._add_wave()
        yield from wait_for_jobs()
        dialog.keep_checkbox.setChecked(False)
        dialog.reject()

    def prepare_filter():
        window.open_prepare_dialog()
        yield from wait_for_jobs()
        dialog = window.findChildren(PrepareDialog)[-1]
        dialog.open_form(FilterForm, "")
        yield from wait_for_jobs()
        dialog.form.column_combo.select_value("longitude")
        dialog.form.operator_combo.select_value("<")
        dialog.form.value_edit.setText("1.9")
        while not dialog.add_button.isEnabled():
            yield
        dialog.add_button.click()
        yield from wait_for_jobs()
        dialog.ok_button.click()

    def cut_tree():
        playback.skip_to_end()
        tree_page = show_page(TreePage)
        yield
        QTest.keyClick(tree_page.dendrogram_view, Qt.Key.Key_Down)

    def stop_fit():
        document.change_settings(seed=1)
        while not playback.steps:
            yield
        document.stop_fit()

    def export_figure(file_name):
        yield prepare_menu_action("figure", file_name)()
        window.findChildren(FigureDialog)[-1].save_button.click()

    def remove_first_part():
        document.change_settings(parts=document.result.model.parts[1:])

    def resize_window():
        for width_px in (*range(1100, 1700, 100), 1350):
            yield window.resize(width_px, width_px * 14 // 27)
        yield from range(100)  # the plot is rendered once the size stops changing

    def trigger_actions(*names):
        for name in names:
            controller.window.menu_controller.actions[name].trigger()
            yield from wait_for_jobs()
            yield from range(5)  # a dialog's own steps are not those of `document.runner`

    def open_windows(*names):
        yield playback.skip_to_end()
        yield from trigger_actions(*names)
        yield from range(15)
        for widget in QApplication.topLevelWidgets():
            if widget is not window and widget.isVisible():
                widget.close()

    yield OPEN_ACTION, lambda: document.open_source(DataSource(path))
    yield "stability", lambda: None, lambda: document.runner.is_idle
    yield "scrub", scrub_playback
    yield "zoom", zoom_plot
    yield "hover", move_mouse
    yield "lasso", draw_lasso
    yield "resize", resize_window
    yield "each tab", switch_tabs
    yield "sort", lambda: rows_page.table_view.horizontalHeader().sectionClicked.emit(3)
    yield "filter", lambda: rows_page.subset_combo.select_value(2)
    yield (
        "search",
        lambda: rows_page.search_edit.setText("C77"),
        lambda: rows_page.query.search_text and document.runner.is_idle,
    )
    yield "banner", show_banner
    yield "map", lambda: show_plot(kind="map")
    yield "ratios", lambda: show_plot(kind="ratios")
    yield "colour by a column", lambda: show_plot(color_column="region")
    workspace.show_plot_page()
    yield "export rows", prepare_menu_action("rows", "rows.csv")
    yield "export workbook", prepare_menu_action("workbook", "workbook.xlsx")
    yield "export report", prepare_menu_action("report", "report.pdf")
    yield "export slides", prepare_menu_action("deck", "slides.pptx")
    yield "export typing tool", prepare_menu_action("typing tool", "tool.xlsx")
    yield "export SPSS", prepare_menu_action("spss", "rows.sav")
    yield "export figure", lambda: export_figure("figure.png")
    yield "export figure as PDF", lambda: export_figure("figure.pdf")
    yield "export figure as SVG", lambda: export_figure("figure.svg")
    yield "copy figure", prepare_menu_action("copy figure", "")
    yield "export animation", prepare_menu_action("animation", "fit.gif")
    yield "assign two waves", assign_waves
    yield "save", prepare_menu_action("save as", "saved.partwise")
    yield "reopen", prepare_menu_action("open", "saved.partwise")
    yield "Prepare a filter", prepare_filter
    yield "change the parts", remove_first_part
    yield "undo and redo", lambda: trigger_actions("undo", "redo")
    yield "Stop", stop_fit
    yield "k-medoids", lambda: document.change_settings(method="kmedoids")
    yield "tree", lambda: document.change_settings(method="tree")
    yield "cut the tree", cut_tree
    yield "known classes", lambda: document.change_settings(method="auto", class_column="segment")
    yield "lessons", lambda: open_windows(*(f"lesson {page}" for page in PAGE_TITLES))
    yield "picture colours", lambda: open_windows("colours")
    yield "manual", lambda: open_windows("first", "manual", "about")
    # These replace the window, so they are last.
    yield "theme", lambda: trigger_actions("theme dark", "theme ")
    yield "language", lambda: trigger_actions("language ja", "language ")


def benchmark_stalls(directory, table_names=(), action_names=()):
    """Return a Markdown table with a row for each action and a column for each table.

    Empty names select all. "reopen" needs "save", "cut the tree" needs "tree", and "sort",
    "filter" and "search" need "each tab".
    """
    cells_by_action, header = defaultdict(list), ["action: time, longest stall (in CPU time)"]
    for table_name in table_names or TABLE_SHAPES:
        header.append("{:,} × {:,}".format(*TABLE_SHAPES[table_name]))
        path = write_survey_file(directory, *TABLE_SHAPES[table_name])
        with open_application() as controller:
            for name, *callbacks in iter_actions(controller, path, directory):
                if not action_names or name in (START_ACTION, OPEN_ACTION, *action_names):
                    duration_s, wall_s, cpu_s = measure_action(controller, *callbacks)
                    assert controller.document.error is None, (name, controller.document.error)
                    cell = f"{duration_s:.2f} s, {1000 * wall_s:.0f} ms ({1000 * cpu_s:.0f})"
                    cells_by_action[name].append(cell)
    body = [[name, *cells] for name, cells in cells_by_action.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])
