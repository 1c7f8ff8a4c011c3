"""Tests of the Japanese UI. The input is Japanese, so any English text is untranslated."""

import re
from itertools import filterfalse

import pandas as pd
import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QComboBox, QLabel, QMenu, QTabBar, QWidget

from engine.core.translation import LANGUAGES
from gui.tutorial import PAGE_TITLES
from gui.tutorial.formula import FormulaLabel
from tests.tables import EXAMPLES_DIRECTORY

# Terms that the Japanese translation leaves in Latin script.
UNTRANSLATED_TERM_PATTERN = re.compile(
    r"Partwise|English|Language|Excel|Box–Cox|Minka|Lloyd|Enter|Shift-JIS|k-me\w+|csv|dpi"
    r"|PowerPoint|Holm|Wilson|Bonferroni"
    r"|[A-Z][a-z]+(?: et al\.| and [A-Z][a-z]+)? \d{4}"  # a citation
)
TEXT_PROPERTIES = ["text", "title", "windowTitle", "toolTip", "placeholderText", "specialValueText"]
TEXT_PROPERTIES += ["accessibleName", "accessibleDescription"]


@pytest.fixture
def survey_path(tmp_path):
    table = pd.read_csv(EXAMPLES_DIRECTORY / "classic.csv").select_dtypes("number")
    table.columns = ["価格", "品質", "速さ"]
    table["地域"] = (table["価格"] > table["品質"]).map({True: "東", False: "西"})
    table.to_csv(path := tmp_path / "調査.csv", index=False)
    return path


def iter_ui_texts(window):
    widgets = [window, *window.findChildren(QWidget)]
    for qt_object in [*widgets, *(action for widget in widgets for action in widget.actions())]:
        if not isinstance(qt_object, FormulaLabel):
            yield from (str(qt_object.property(name) or "") for name in TEXT_PROPERTIES)
        if isinstance(qt_object, QComboBox):
            yield from map(qt_object.itemText, range(qt_object.count()))
        if isinstance(qt_object, QTabBar):
            yield from map(qt_object.tabText, range(qt_object.count()))


def find_english_texts(texts):
    return {
        text
        for text in texts
        if re.search(r"[A-Za-z][a-z]{2}", UNTRANSLATED_TERM_PATTERN.sub("", text))
    }


def iter_texts_of_all_tabs(driver):
    tab_widget = driver.window.workspace.tab_widget
    for index in filter(tab_widget.isTabVisible, range(tab_widget.count())):
        tab_widget.setCurrentIndex(index)
        driver.wait_until_idle()
        yield from iter_ui_texts(driver.window)


def switch_language(driver, language_code):
    old_window = driver.window
    driver.trigger_action(f"language {language_code}")
    driver.wait_until(lambda: driver.window is not old_window)
    driver.wait_until_idle()


def test_switching_to_japanese_preserves_the_document_and_translates_all_text(
    driver, survey_path, tmp_path
):
    driver.open_file(survey_path)
    driver.document.relabel_group(1, name="節約派")
    driver.wait_until_idle()
    english_result = driver.document.labeled_result
    assert english_result.headline in find_english_texts(iter_ui_texts(driver.window))

    switch_language(driver, "ja")
    japanese_result = driver.document.labeled_result
    assert japanese_result.result is english_result.result and japanese_result.names[0] == "節約派"
    assert driver.document.has_unsaved_changes
    assert find_english_texts(iter_texts_of_all_tabs(driver)) == set()

    driver.trigger_action("report", report_path := tmp_path / "報告.html")
    report_html = re.sub(
        r"<style>.*?</style>", "", report_path.read_text(encoding="utf-8"), flags=re.DOTALL
    )
    assert '<html lang="ja">' in report_html and "節約派" in report_html
    report_texts = re.split(r"<[^>]*>", report_html) + re.findall(r'alt="([^"]*)"', report_html)
    # References keep their published language.
    citation_pattern = re.compile(r"^[A-Z]\w+, [A-Z]\..* \(\d{4}\)\. ")
    assert find_english_texts(filterfalse(citation_pattern.match, report_texts)) == set()

    driver.trigger_action("undo")
    assert "節約派" not in driver.document.labeled_result.names
    assert find_english_texts(iter_ui_texts(driver.window)) == set()

    driver.document.change_settings(method="tree")
    driver.wait_until_idle()
    assert find_english_texts(iter_texts_of_all_tabs(driver)) == set()


def test_tutorial_and_dialogs_are_fully_translated(driver, survey_path):
    switch_language(driver, "ja")
    driver.open_file(survey_path)
    driver.window.open_assign_dialog(survey_path)
    for action_name in ["figure", "colours", *(f"lesson {page_name}" for page_name in PAGE_TITLES)]:
        driver.trigger_action(action_name)
    windows = driver.window, driver.window.tutorial_window, driver.window.quantization_window
    assert find_english_texts(text for window in windows for text in iter_ui_texts(window)) == set()


@pytest.mark.parametrize("language_code", LANGUAGES)
def test_mnemonics_are_unique_within_each_menu(driver, language_code):
    switch_language(driver, language_code)
    menu_bar = driver.window.menuBar()
    assert all(QKeySequence.mnemonic(action.text()).count() for action in menu_bar.actions())
    for menu in [menu_bar, *menu_bar.findChildren(QMenu)]:
        mnemonics = [QKeySequence.mnemonic(action.text()).toString() for action in menu.actions()]
        mnemonics = list(filter(None, mnemonics))
        assert len(mnemonics) == len(set(mnemonics)), mnemonics


def test_japanese_font_is_used_only_for_the_japanese_ui(driver):
    default_families = QApplication.font().families()
    switch_language(driver, "ja")
    assert "Yu Gothic UI" in driver.window.findChild(QLabel).font().families()
    switch_language(driver, "en")
    assert QApplication.font().families() == default_families
