"""The arrangement of the window on a small laptop, and the detector of defects in its text."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QRectF, QSize
from PySide6.QtWidgets import QFrame, QLabel, QPushButton, QWidget

from engine.core.settings import Settings
from gui.figures.share_bars import ShareBars
from gui.state.data_source import DataSource
from gui.widgets.figure_view import FigureView
from tests.tables import generate_dirichlet_groups
from tests.test_gui.text_defects import find_text_defects
from tests.test_gui.window_tour import DESKTOP_MARGIN, set_appearance, visit_pages, wait_for_window

WINDOW_SIZE = QSize(1366, 768) - DESKTOP_MARGIN
LONG_NAMES = [
    f"{subject} of the household, apart from gifts"
    for subject in ("Groceries", "Transport", "Clothing", "Holidays", "Insurance", "Education")
]


def open_table(driver, path, part_names, has_blank_row=False):
    shares = generate_dirichlet_groups((40, 30, 30), len(part_names))[0]
    table = pd.DataFrame(100 * shares, columns=part_names).assign(region=["North", "South"] * 50)
    if has_blank_row:
        table.loc[3, part_names] = np.nan
    table.to_csv(path / "table.csv", index=False)
    driver.window.resize(WINDOW_SIZE)
    settings = Settings(group_count=3, method="dirichlet")
    driver.document.open_source(DataSource(path / "table.csv"), settings)
    driver.wait_until_idle()
    return driver.window.workspace


def test_detector_finds_each_kind_of_defect(configured_app):
    window = QWidget()
    window.resize(300, 200)
    QLabel("fits", window).setGeometry(0, 0, 100, 20)
    QLabel("too long for its label", window).setGeometry(0, 30, 40, 20)
    QPushButton("outside", window).setGeometry(260, 0, 90, 24)
    QLabel("under", window).setGeometry(0, 60, 80, 20)
    QLabel("over", window).setGeometry(20, 65, 80, 20)
    view = FigureView("bars")
    view.setParent(window)
    view.setGeometry(0, 100, 120, 18)
    view.show_figure(ShareBars((("a name that is too long", 0.5),)))
    window.show()
    defects = [(defect.kind, defect.text) for defect in find_text_defects(window)]
    window.close()
    assert [text for kind, text in defects if kind == "clipped"] == [
        "too long for its label",
        "outside",
    ]
    assert [text for kind, text in defects if kind == "overlapping"] == ["under | over"]
    assert ["…" in text for kind, text in defects if kind == "elided"] == [True]


def test_triangle_is_500_pixels_wide_and_clear_of_the_curve(driver, tmp_path):
    page = open_table(driver, tmp_path, ["sand", "silt", "clay"]).plot_page
    view = page.simplex_view
    assert driver.window.size() == WINDOW_SIZE and driver.document.scene.is_triangle
    assert view.plot.compute_plot_area(QRectF(view.rect())).width() >= 500
    assert page.likelihood_view.isVisible()
    assert (
        page.likelihood_view.mapTo(page, QPoint()).x()
        > view.mapTo(page, QPoint()).x() + view.width()
    )


def test_important_note_is_above_the_parts_which_use_the_free_height(driver, tmp_path):
    panel = open_table(driver, tmp_path, [f"part {index}" for index in range(14)], True).data_panel
    (note,) = [each for each in panel.findChildren(QFrame) if each.property("role") == "notice"]
    assert note.mapTo(panel, QPoint()).y() < panel.part_list.y()
    assert panel.part_list.list_view.verticalScrollBar().maximum() == 0
    assert panel.height() == panel.parentWidget().height()


@pytest.mark.parametrize(("language", "theme_name"), [("en", "light"), ("ja", "dark")])
def test_pages_show_long_names_without_defects(driver, tmp_path, language, theme_name):
    set_appearance(driver, language, theme_name, WINDOW_SIZE)
    open_table(driver, tmp_path, LONG_NAMES)
    for group_number in (1, 2, 3):  # a suggested name shortens its parts' names
        driver.document.relabel_group(
            group_number, name=f"Careful spenders with {group_number} cars"
        )
    defects = set()
    for name, window in visit_pages(driver):
        wait_for_window(driver, window)
        # The lines of lists and tables are elided by design, and have tooltips.
        defects |= {
            (name, *defect)
            for defect in find_text_defects(window)
            if defect.kind != "elided"
            or (
                defect.widget_name.endswith(("View", "LineEdit"))
                and defect.widget_name not in ("RowSelectionView", "SheetView", "_SheetHeaderView")
            )
        }
    assert defects == set()
