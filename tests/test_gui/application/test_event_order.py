"""Tests that the displayed state and the keyboard shortcuts are correct in any event order."""

import sys
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from engine.summaries.part_names import strip_common_prefix
from gui.application.crash_report import CrashReportDialog
from gui.application.main_window import MainWindow
from gui.application.workspace import PAGE_CLASSES
from gui.figures.convergence import split_runs
from gui.figures.projection_plot import ProjectionPlot
from gui.figures.scores import ScorePlot
from gui.pages import simplex_view
from gui.pages.comparison import ComparisonPage
from gui.pages.group_count import GroupCountPage
from gui.pages.plot import PlotPage
from gui.pages.rows import RowsPage

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def workspace(driver):
    driver.open_file("classic.csv")
    driver.window.activateWindow()
    driver.wait_until(driver.window.isActiveWindow, timeout_s=5)
    return driver.window.workspace


def press_key(driver, key, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(driver.window.windowHandle(), key, modifier)
    driver.wait_until_idle()


@pytest.mark.qt_no_exception_capture
@pytest.mark.parametrize(
    ("owner", "function_name"),
    [
        (GroupCountPage, "refresh"),
        (ScorePlot, "paint"),
        (simplex_view, "plot_result"),
        (ProjectionPlot, "create_layers"),
    ],
)
def test_exception_in_refresh_or_paint_opens_the_crash_report(
    driver, workspace, owner, function_name
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            sys,
            "excepthook",
            lambda _error_type, error, _traceback: driver.controller.report_exception(error),
        )
        patch.setattr(owner, function_name, lambda *_: 1 / 0)
        driver.select_page(GroupCountPage)
        workspace.plot_page.simplex_view.redraw()  # invalidates its cached plot
        driver.select_page(PlotPage)
        driver.wait_until(lambda: driver.window.findChild(CrashReportDialog), timeout_s=5)
    assert "ZeroDivisionError" in driver.window.findChild(CrashReportDialog).log_view.toPlainText()


def test_hidden_tab_returns_the_figure_of_the_current_result(driver, workspace):
    driver.select_page(RowsPage)
    workspace.settings_panel.controls["group_count"].setValue(2)
    driver.wait_until_idle()
    assert len(workspace.get_figures()["Triangle"].outlines.centers) == 2


def test_headline_marks_a_stopped_search_as_unfinished(driver):
    driver.document.runner.jobs_changed.connect(driver.document.stop_fit)
    driver.open_file("classic.csv")
    assert driver.document.labeled_result.headline == "Not finished: All 300 rows are in one group."


def test_fixed_group_count_of_one_has_a_neutral_headline_and_does_not_limit_the_comparison(
    driver, workspace
):
    workspace.settings_panel.controls["group_count"].setValue(1)
    driver.wait_until_idle()
    assert workspace.headline_label.text() == "All 300 rows are in one group."
    assert (
        max(comparison.group_count for comparison in driver.select_page(ComparisonPage).comparisons)
        > 1
    )


def test_group_count_spin_box_steps_from_the_displayed_count_and_reports_a_merge(driver, workspace):
    settings_panel = workspace.settings_panel
    settings_panel.controls["group_count"].stepUp()
    driver.wait_until_idle()
    assert (
        driver.document.settings.group_count == 4
        and not settings_panel.regrouping_label.isVisible()
    )
    driver.document.merge_groups((1, 2))
    driver.wait_until_idle()
    assert (
        settings_panel.regrouping_label.isVisible()
        and "to 3" in settings_panel.regrouping_label.text()
    )
    settings_panel.revert_button.click()
    driver.wait_until_idle()
    assert len(workspace.cards_panel.cards) == 4 and not settings_panel.regrouping_label.isVisible()


def test_rename_during_a_merge_of_other_groups_is_preserved(driver, workspace):
    driver.document.merge_groups((2, 3))
    driver.document.relabel_group(1, name="Mine")
    driver.wait_until_idle()
    group_names = driver.document.labeled_result.names
    assert len(group_names) == 2 and "Mine" in group_names


def test_ctrl_z_in_an_edited_field_undoes_the_edit_and_preserves_the_view_options(
    driver, workspace
):
    document = driver.document
    for field in (
        workspace.cards_panel.cards[0].name_edit,
        workspace.settings_panel.controls["group_count"],
    ):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, "2")
        press_key(driver, Qt.Key.Key_Return)
        document.change_view(kind="biplot")
        assert document.has_unsaved_changes
        press_key(driver, Qt.Key.Key_Z, CONTROL_MODIFIER)
        assert not document.has_unsaved_changes and document.state.view.kind == "biplot"


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_workspace_is_preloaded_in_steps_and_completed_on_demand(driver, is_interrupted):
    driver.document.runner.queue_steps(driver.window.build_workspace())
    driver.wait_until(lambda: "_unfinished_workspace" in vars(driver.window))
    assert not driver.window.has_workspace
    if not is_interrupted:
        driver.wait_until(lambda: driver.window.has_workspace)
    assert driver.window.workspace.tab_widget.count() == len(PAGE_CLASSES)
    driver.open_file("classic.csv")
    assert driver.window.workspace.tab_widget.count() == len(PAGE_CLASSES)
    assert driver.window.workspace.plot_page.simplex_view.plot is not None


def test_tab_order_has_the_group_cards_before_the_action_buttons(driver, workspace):
    assert QApplication.focusWidget() is workspace.plot_page.simplex_view
    workspace.cards_panel.cards[-1].name_edit.setFocus()
    press_key(driver, Qt.Key.Key_Tab)
    press_key(driver, Qt.Key.Key_Tab)
    assert QApplication.focusWidget() is workspace.assign_button
    press_key(driver, Qt.Key.Key_Tab, CONTROL_MODIFIER)
    assert workspace.current_page.get_title() == "Groups"


def test_canceled_comparison_can_be_restarted(driver, workspace):
    page = workspace.pages[-1]
    workspace.tab_widget.setCurrentWidget(page)
    driver.document.runner.cancel("compare")
    assert page.compare_button.isVisible() and not page.summary_label.text()
    page.compare_button.click()
    driver.wait_until_idle()
    assert page.comparisons and not page.compare_button.isVisible()


def test_window_recreation_waits_for_an_open_dialog_and_restores_the_tab(driver, workspace):
    driver.select_page(RowsPage)
    old_window, dialog = driver.window, QDialog(driver.window)
    dialog.open()
    driver.controller.recreate_window()
    driver.wait_until_idle()
    assert driver.window is old_window
    dialog.reject()
    driver.wait_until(lambda: driver.window is not old_window, timeout_s=5)
    assert isinstance(driver.window.workspace.current_page, RowsPage)


def list_main_windows():
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return [widget for widget in QApplication.topLevelWidgets() if isinstance(widget, MainWindow)]


def start_window_recreation(driver):
    driver.controller.recreate_window()
    driver.wait_until(lambda: len(list_main_windows()) == 2)


def test_dialog_that_opens_during_window_recreation_is_kept(driver, workspace):
    old_window = driver.window
    start_window_recreation(driver)
    (dialog := QDialog(old_window)).open()
    driver.wait_until_idle()
    assert list_main_windows() == [old_window] and old_window.updatesEnabled()
    assert dialog.isVisible()
    dialog.reject()
    driver.wait_until(lambda: driver.window is not old_window, timeout_s=5)


def test_closing_during_window_recreation_shows_no_new_window(driver, workspace):
    start_window_recreation(driver)
    driver.window.force_close()
    driver.wait_until_idle()
    assert [window.isVisible() for window in list_main_windows()] == [False]


def test_edit_and_second_request_during_window_recreation_reach_the_last_window(driver, workspace):
    start_window_recreation(driver)
    driver.document.relabel_group(1, name="Renamed")
    driver.trigger_action("language ja")
    assert list_main_windows() == [driver.window] and driver.window.isVisible()
    names = [edit.text() for edit in driver.window.workspace.findChildren(QLineEdit)]
    assert "Renamed" in names
    driver.document.undo()
    assert not driver.document.labeled_result.headline.isascii()


def test_amounts_diagnostic_has_a_remedy_that_selects_measurements(driver):
    driver.open_file("geyser.csv")
    diagnostics = driver.window.workspace.data_panel.diagnostic_list.diagnostics
    driver.document.apply_remedy(
        next(diagnostic for diagnostic in diagnostics if diagnostic.code == "amounts").remedies[0]
    )
    driver.wait_until_idle()
    assert driver.document.result.grouping.is_measurements


def test_split_runs_separates_restarts_and_component_counts():
    def create_step(method, n_components, objective):
        model = SimpleNamespace(method=method)
        return SimpleNamespace(
            model=model,
            n_components=n_components,
            objective=objective,
            sample_size=9,
            objective_kind="log_likelihood",
        )

    trials = [(1, 5), (1, 6), (1, 2), (1, 3), (2, 7)]
    steps = [create_step("dirichlet", 1, 1), *(create_step("gaussian", *trial) for trial in trials)]
    assert [[step.objective for step in run] for run in split_runs(steps)] == [[5, 6], [2, 3], [7]]


@pytest.mark.parametrize(
    ("parts", "expected_names"),
    [
        (("How do you rate the price", "How do you rate the print"), ["price", "print"]),
        (("Q1_price", "Q1_print"), ["Q1_price", "Q1_print"]),
        (("A long name that stands alone",), ["A long name that stands alone"]),
    ],
)
def test_strip_common_prefix_removes_only_long_shared_prefixes(parts, expected_names):
    assert list(strip_common_prefix(parts).values()) == expected_names


def test_plot_keeps_a_minimum_height_in_a_910_by_470_window(driver, workspace):
    driver.window.resize(910, 470)
    driver.wait_until_idle()
    assert driver.window.size().toTuple() == (910, 470)
    assert workspace.plot_page.simplex_view.height() > 240
