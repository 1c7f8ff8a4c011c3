"""Tests of GroupsPage, OtherColumnsPage, RowsPage and their shared selection."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QPoint, Qt
from PySide6.QtGui import QAccessible, QGuiApplication
from PySide6.QtTest import QTest
from shiboken6 import isValid

from engine.core.settings import Settings
from gui.figures.heatmap import HeatMap
from gui.pages.groups import GroupsPage
from gui.pages.other_columns import OtherColumnsPage
from gui.pages.plot import PlotPage
from gui.pages.rows import RowsPage
from gui.state.data_source import DataSource
from tests.tables import generate_dirichlet_groups, write_csv

Key, Modifier = Qt.Key, Qt.KeyboardModifier
LEFT_BUTTON = Qt.MouseButton.LeftButton


@pytest.fixture
def data_frame(driver, tmp_path):
    """The opened table with a `group` column. The row at index 5 is excluded from the fit."""
    values, true_groups = generate_dirichlet_groups((90, 60, 50), part_count=4, dominance_ratio=3.5)
    rng = np.random.default_rng(1)
    data_frame = pd.DataFrame(
        (100 * values).round(2), columns=["sand", "silt", "clay", "<b>peat</b>"]
    )
    data_frame.iloc[5] = 0
    data_frame.insert(0, "Sample", [f"S{index}" for index in rng.permutation(len(data_frame))])
    data_frame["Region"] = rng.choice(["North", "South", "東京"], len(data_frame))
    data_frame["Depth"] = (20 * true_groups + rng.normal(0, 3, len(data_frame))).round(1)
    data_frame.to_csv(tmp_path / "soil.csv", index=False)
    driver.document.open_source(
        DataSource(tmp_path / "soil.csv"), Settings(group_count=3, method="dirichlet")
    )
    driver.wait_until_idle()
    return data_frame.assign(group=driver.document.result.grouping.groups)


def click_row(view, row_index, modifier=Modifier.NoModifier):
    position = view.visualRect(view.model().index(row_index, 0)).center()
    QTest.mouseClick(view.viewport(), LEFT_BUTTON, modifier, position)


def get_column_texts(view, title):
    model = view.model()
    column_index = [field.title for field in model.fields].index(title)
    return [model.index(row_index, column_index).data() for row_index in range(model.rowCount())]


def sort_by_column(driver, view, title):
    header = view.horizontalHeader()
    column_index = [field.title for field in view.model().fields].index(title)
    position = QPoint(
        header.sectionViewportPosition(column_index) + header.sectionSize(column_index) // 2, 8
    )
    QTest.mouseClick(header.viewport(), LEFT_BUTTON, pos=position)
    driver.wait_until_idle()


def test_clicking_the_heat_map_selects_the_group(driver, data_frame):
    page, profile = driver.select_page(GroupsPage), driver.document.labeled_result.profiles[1]
    view = page.heat_map_view
    y_coordinates = [
        y
        for y in range(view.height())
        if view.figure.find_group_at(QPoint(40, y), view.rect()) == 2
    ]
    QTest.mouseClick(view, LEFT_BUTTON, pos=QPoint(40, y_coordinates[5]))
    assert page.description_label.text() == profile.description
    assert page.bar_view.figure.labeled_result.stability is not None
    click_row(page.typical_rows_panel.row_list, 1)
    assert driver.document.selection.tolist() == [profile.typical_rows[1]]
    driver.document.relabel_group(2, name="Loam")
    assert list(page.get_figures()) == ["Heat map of the groups", "Loam: bars", "Loam: pie"]
    QTest.keyClick(view, Key.Key_Down)
    assert page.group_combo.value == 3
    driver.document.change_settings(group_count=2)
    driver.wait_until_idle()
    assert page.bar_view.figure.group_number == page.group_combo.value == 1


def test_parameter_panel_is_initially_collapsed_and_measurements_have_no_pie_chart(
    driver, data_frame
):
    page = driver.select_page(GroupsPage)
    assert not page.parameter_panel.table_view.isVisible()
    page.parameter_panel.expand_button.click()
    driver.wait_until_idle()
    assert "α of silt" in get_column_texts(page.parameter_panel.table_view, "Parameter")
    driver.document.change_settings(data_kind="measurements", method="auto", group_count=None)
    driver.wait_until_idle()
    assert "Centre in silt" in get_column_texts(page.parameter_panel.table_view, "Parameter")
    assert not page.pie_view.isVisible()


def test_other_columns_are_sorted_by_effect_size_and_match_pandas(driver, data_frame):
    page, data_frame = driver.select_page(OtherColumnsPage), data_frame[data_frame.group > 0]
    first_column = get_column_texts(page.table_view, "")
    assert [text for text in first_column if " · " in text] == [
        "Depth · Strong difference",
        "Region · No clear difference",
    ]
    assert not page.get_figures()

    def read_row(label):
        index = get_column_texts(page.table_view, "").index(label)
        return [
            get_column_texts(page.table_view, title)[index].strip()
            for title in ("Overall", "A", "B")
        ]

    click_row(page.column_list, 1)
    assert page.heading_label.text() == "Depth by group"
    assert page.verdict_label.text().startswith("Strong difference · F(")
    medians = [data_frame.Depth.median(), *data_frame.groupby("group").Depth.median()]
    assert list(map(float, read_row("Median"))) == pytest.approx(medians[:3], abs=0.051)
    click_row(page.column_list, 2)
    counts = pd.crosstab(data_frame.Region, data_frame.group, margins=True)[["All", 1, 2]]
    shares = counts.loc["東京"] / counts.loc["All"]
    assert read_row("東京") == [f"{share:.0%}" for share in shares]
    page.figure_combo.select_value("indices")
    assert read_row("東京") == [f"{100 * share / shares['All']:.0f}" for share in shares]
    page.figure_combo.select_value("counts")
    assert read_row("東京") == list(map(str, counts.loc["東京"]))
    assert list(page.get_figures()) == ["Region by group"]
    page.color_button.click()
    assert driver.document.state.view.color_column == "Region"
    assert isinstance(driver.window.workspace.current_page, PlotPage)


def test_cards_say_who_is_in_each_group_and_follow_the_chosen_columns(driver, data_frame):
    label = driver.window.workspace.cards_panel.cards[0].members_label
    mean = data_frame.Depth[data_frame.group == 1].mean()
    assert f" Depth (mean {mean:.1f} against" in label.text()
    driver.document.set_profiled_columns(("Region",))
    driver.wait_until_idle()
    assert label.text() == "No other column clearly sets it apart."


def test_groups_tab_shows_means_in_the_files_units_and_rows_by_id(driver, tmp_path):
    frame = pd.DataFrame(generate_dirichlet_groups((60, 40), 3)[0] * 1440, columns=[*"abc"])
    frame.assign(sex=["f", "m"] * 50, person_id=range(501, 601)).to_csv(
        tmp_path / "day.csv", index=False
    )
    driver.open_file(tmp_path / "day.csv")
    page = driver.select_page(GroupsPage)
    row_index = driver.document.labeled_result.profiles[0].typical_rows[0]
    assert page.typical_rows_panel.row_list.item(0).text() == f"ID {501 + row_index}"
    page.units_combo.select_value(True)
    driver.wait_until_idle()
    expected = frame[driver.document.result.grouping.groups == 1].mean()
    assert page.bar_view.figure.profile.means == pytest.approx(expected.to_numpy())
    assert f"a ({expected.a:,.0f} against" in page.description_label.text()
    driver.document.relabel_group(1, name="Sleepers")
    assert page.heat_map_view.figure.labeled_result.names[0] == "Sleepers"


def test_other_columns_tab_is_hidden_without_other_columns(driver):
    driver.open_file("geyser.csv")
    workspace = driver.window.workspace
    page = next(page for page in workspace.pages if isinstance(page, OtherColumnsPage))
    assert not workspace.tab_widget.isTabVisible(workspace.tab_widget.indexOf(page))


def test_row_sorting_filtering_and_search_are_combined(driver, data_frame):
    page = driver.select_page(RowsPage)
    assert get_column_texts(page.table_view, "Group")[5] == "Left out"
    sort_by_column(driver, page.table_view, "Sample")
    assert get_column_texts(page.table_view, "Sample") == [f"S{index}" for index in range(200)]
    for _ in range(2):
        sort_by_column(driver, page.table_view, "silt")
    page.subset_combo.select_value(2)
    QTest.keyClicks(page.search_edit, "south")
    driver.wait_until(lambda: page.query.search_text == "south")
    driver.wait_until_idle()
    expected_rows = data_frame.query("group == 2 and Region == 'South'")
    expected_rows = expected_rows.sort_values("silt", ascending=False, kind="stable")
    assert get_column_texts(page.table_view, "Sample") == expected_rows.Sample.tolist()
    assert page.count_label.text() == f"{len(expected_rows)} of 200 rows"
    driver.open_file("classic.csv")
    driver.select_page(RowsPage)
    assert (page.search_edit.text(), page.count_label.text()) == ("", "300 rows")


def test_selected_rows_are_announced_to_screen_readers(driver, data_frame, monkeypatch):
    view, announcements = driver.select_page(RowsPage).table_view, []
    monkeypatch.setattr(
        QAccessible, "updateAccessibility", lambda event: announcements.append(event.message())
    )
    monkeypatch.setattr(view, "hasFocus", lambda: True)
    click_row(view, 1)
    click_row(view, 2, Modifier.ShiftModifier)
    driver.wait_until(lambda: "2 rows are selected." in announcements)
    accessible_texts = [
        view.sheet_model.index(row_index, 0).data(Qt.ItemDataRole.AccessibleTextRole)
        for row_index in range(4)
    ]
    assert accessible_texts == [None, "3, selected", "4, selected", None]


def test_rows_page_displays_the_original_cell_text(driver, tmp_path):
    cell_texts = ["1.1", "1.10", "0.0", "$5", "1,234", "NA"]
    lines = [f'{20 + 7 * index},{80 - 7 * index},"{cell}"' for index, cell in enumerate(cell_texts)]
    driver.document.open_source(DataSource(pasted_text="\n".join(["a,b,code", *lines])))
    driver.wait_until_idle()
    assert get_column_texts(driver.select_page(RowsPage).table_view, "code") == cell_texts


def test_rows_are_selected_by_mouse_and_keyboard_and_copied(driver, data_frame):
    view, document = driver.select_page(RowsPage).table_view, driver.document
    sort_by_column(driver, view, "Sample")
    row_indices = view.sheet_model.rows
    click_row(view, 1)
    click_row(view, 4, Modifier.ShiftModifier)
    click_row(view, 2, Modifier.ControlModifier)
    assert set(document.selection) == set(row_indices[[1, 3, 4]])
    QTest.keyClick(view, Key.Key_C, Modifier.ControlModifier)
    driver.wait_until_idle()
    copied_rows = [line.split("\t") for line in QGuiApplication.clipboard().text().splitlines()]
    assert [cells[0] for cells in copied_rows] == ["Sample", "S1", "S3", "S4"]
    assert copied_rows[1][copied_rows[0].index("group")] == str(data_frame.group[row_indices[1]])
    document.relabel_group(1, name="Loam")  # the refresh preserves the current index
    driver.wait_until_idle()
    QTest.keyClick(view, Key.Key_Down)
    QTest.keyClick(view, Key.Key_Down, Modifier.ShiftModifier)
    assert set(document.selection) == set(row_indices[[3, 4]])
    QTest.keyClick(view, Key.Key_A, Modifier.ControlModifier)
    assert len(document.selection) == 200
    QTest.keyClick(view, Key.Key_Escape)
    assert not len(document.selection)


def test_document_selection_is_shown_in_the_selection_panel_and_rows_page(driver, data_frame):
    workspace, document = driver.window.workspace, driver.document
    panel, selected_rows = workspace.selection_panel, np.arange(100, 200, 7)
    assert not panel.isVisible()
    document.select_rows(selected_rows)
    assert panel.name_label.text() == "15 rows selected"
    panel.show_rows_button.click()
    driver.wait_until_idle()
    page = workspace.current_page
    click_row(page.table_view, 2)
    driver.wait_until_idle()
    assert page.table_view.sheet_model.rows.tolist() == selected_rows.tolist()
    assert panel.name_label.text() == f"{data_frame.Sample[114]} (row 116)"
    row_values = data_frame.iloc[114, 1:5].astype(float)
    assert {
        pie_slice.name: pie_slice.share for pie_slice in panel.pie_view.figure.slices
    } == pytest.approx(dict(row_values / row_values.sum()))
    assert panel.probabilities_view.figure.entries[0][0].number == data_frame.group[114]
    panel.clear_button.click()
    driver.wait_until_idle()
    assert not panel.isVisible()
    assert page.subset_combo.value == "all"
    document.select_rows(np.array([150]))
    assert (
        page.table_view.viewport()
        .rect()
        .contains(page.table_view.visualRect(page.table_view.sheet_model.index(150, 0)))
    )
    document.select_rows(np.array([5]))
    assert panel.description_label.text() == "Left out. Its parts are all zero or blank."


@pytest.mark.parametrize("page_class", [OtherColumnsPage, RowsPage])
def test_job_that_outlives_its_window_raises_no_error(driver, data_frame, page_class):
    workspace = driver.window.workspace
    driver.document.set_profiled_columns(("Region",))
    workspace.tab_widget.setCurrentWidget(
        next(page for page in workspace.pages if isinstance(page, page_class))
    )
    assert not driver.document.runner.is_idle
    old_window = driver.window
    list(driver.controller._replace_window())  # all steps at once, before the job can report
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not isValid(old_window) and not driver.document.runner.is_idle
    driver.wait_until_idle()
    assert len(driver.select_page(RowsPage).table_view.sheet_model.rows) == 200


def test_column_widens_when_a_long_number_scrolls_into_view(driver, tmp_path):
    values = (100 * generate_dirichlet_groups()[0]).round()
    values[201, 0] = 123456789012
    source = DataSource(write_csv(tmp_path / "long.csv", values))
    driver.document.open_source(source, Settings(group_count=2, method="dirichlet"))
    driver.wait_until_idle()
    view = driver.select_page(RowsPage).table_view
    required_width = view.fontMetrics().horizontalAdvance("123456789012")
    assert view.columnWidth(3) < required_width
    driver.document.select_rows(np.array([201]))
    driver.wait_until(lambda: view.columnWidth(3) > required_width, timeout_s=5)


def test_page_is_painted_once_when_its_tab_is_selected(driver, monkeypatch):
    driver.open_file("classic.csv")
    workspace, painted_rects = driver.window.workspace, []
    monkeypatch.setattr(
        HeatMap, "paint", lambda _self, _painter, rect, _: painted_rects.append(rect)
    )
    workspace.tab_widget.setCurrentWidget(workspace.findChild(GroupsPage))
    QCoreApplication.processEvents()
    assert not painted_rects  # not in the pass that built it
    driver.wait_until_idle()
    assert len(painted_rects) == 1
