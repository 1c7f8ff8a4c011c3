"""An end-to-end segmentation workflow, with every output checked against rows.csv."""

import re

import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gui.application.assign_dialog import AssignDialog
from gui.pages.groups import GroupsPage
from gui.pages.other_columns import OtherColumnsPage
from tests.tables import EXAMPLES_DIRECTORY

MAX_ACTION_COUNT = 12


class ActionCounter:
    """Counts each click, drop, text entry and accepted file dialog as one user action."""

    def __init__(self, driver):
        self.driver, self.action_count = driver, 0

    def drop_file(self, path, target_widget=None):
        self.driver.drop_file(path, target_widget)
        self._record_actions()

    def click_widget(self, widget, position=None, dialog_path=None):
        self.driver.dialog_paths += [dialog_path] if dialog_path else []
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=position or widget.rect().center())
        self._record_actions(2 if dialog_path else 1)

    def enter_text(self, field, text):
        self.click_widget(field)
        QTest.keyClicks(field, text)
        self._record_actions()

    def _record_actions(self, action_count=1):
        self.action_count += action_count
        self.driver.wait_until_idle()


def run_workflow(driver, output_directory):
    counter = ActionCounter(driver)
    counter.drop_file(EXAMPLES_DIRECTORY / "customers.csv")
    workspace = driver.window.workspace
    counter.enter_text(workspace.cards_panel.cards[0].name_edit, "Thrifty")
    counter.enter_text(workspace.cards_panel.cards[1].name_edit, "=Busy")
    page = next(page for page in workspace.pages if isinstance(page, OtherColumnsPage))
    tab_bar = workspace.tab_widget.tabBar()
    counter.click_widget(tab_bar, tab_bar.tabRect(workspace.tab_widget.indexOf(page)).center())
    region_index = next(
        index
        for index in range(page.column_list.count())
        if page.column_list.item(index).text().startswith("Region")
    )
    counter.click_widget(
        page.column_list.viewport(),
        page.column_list.visualItemRect(page.column_list.item(region_index)).center(),
    )
    counter.click_widget(
        workspace.export_all_button, dialog_path=output_directory / "segments.partwise"
    )
    counter.drop_file(
        EXAMPLES_DIRECTORY / "customers_next_month.csv", target_widget=workspace.assign_button
    )
    counter.click_widget(
        driver.window.findChild(AssignDialog).export_button,
        dialog_path=output_directory / "next.xlsx",
    )
    return counter.action_count, page


@pytest.mark.filterwarnings("ignore:The default load_merged_cells")  # raised by pandas
def test_workflow_takes_at_most_twelve_actions_and_all_outputs_match_rows_csv(driver, tmp_path):
    action_count, other_columns_page = run_workflow(driver, tmp_path)
    assert action_count <= MAX_ACTION_COUNT
    assert not driver.document.has_unsaved_changes and not driver.asked_questions
    expected_file_names = {
        "segments.partwise",
        "segments.xlsx",
        "segments.pdf",
        "segments.html",
        "next.xlsx",
    }
    assert {path.name for path in tmp_path.iterdir()} == expected_file_names
    assigned_rows = pd.read_excel(tmp_path / "next.xlsx", "Rows", engine="calamine")
    assert len(assigned_rows) == 800 and {"Thrifty", "=Busy"} < set(assigned_rows["group_name"])

    driver.trigger_action("rows", tmp_path / "rows.csv")
    rows, parts = pd.read_csv(tmp_path / "rows.csv"), list(driver.document.result.model.parts)
    group_sizes = rows.groupby("group").size().tolist()
    means = rows[parts].div(rows[parts].sum(axis=1), axis=0).groupby(rows["group"]).mean()
    crosstab = pd.crosstab(rows["group"], rows["Region"])

    cards = driver.window.workspace.cards_panel.cards
    assert [card.name_edit.text() for card in cards[:2]] == ["Thrifty", "=Busy"]
    assert all(
        f"{size:,} rows" in card.size_label.text()
        for size, card in zip(group_sizes, cards, strict=True)
    )
    assert f"Price ({means['Price'][1]:.0%} against" in cards[0].description_label.text()

    expected_shares = crosstab.div(crosstab.sum(axis=1), axis=0).to_numpy()
    assert other_columns_page.chart_view.figure.level_shares[:-1] == pytest.approx(expected_shares)
    profile_chart = next(
        figure
        for figure in driver.select_page(GroupsPage).get_figures().values()
        if hasattr(figure, "profile")
    )
    assert profile_chart.profile.means == pytest.approx(means.loc[1].to_numpy())

    workbook = pd.read_excel(tmp_path / "segments.xlsx", None, engine="calamine")
    groups_sheet = workbook["Groups"].head(len(group_sizes))
    assert groups_sheet["Rows"].tolist() == group_sizes
    assert groups_sheet[parts].to_numpy(float) == pytest.approx(means.to_numpy())
    banner_rows = {row[0]: list(row) for row in workbook["Cross-tables"].to_numpy()}
    for region, counts in crosstab.items():
        assert banner_rows[region][-len(counts) :] == counts.tolist()
    report_text = re.sub(
        r"(<[^>]+>|\s)+", " ", (tmp_path / "segments.html").read_text(encoding="utf-8")
    )
    for card, size in zip(cards, group_sizes, strict=True):
        name = card.name_edit.text()
        assert f"{name} {size:,} " in report_text and card.description_label.text() in report_text
    shares = crosstab.div(crosstab.sum(axis=1), axis=0)
    expected_rows = [" ".join(f"{share:.0%}" for share in shares[level]) for level in shares]
    assert any(row in re.sub("[▲▼]", "", report_text) for row in expected_rows)
