from PySide6.QtCore import QCoreApplication

from gui.widgets.controls import create_scroll_area
from gui.widgets.figure_view import AutoHeightView


class SquareFigure:
    def __init__(self):
        self.measurement_count = 0

    def compute_height(self, width):
        self.measurement_count += 1
        return width if self.measurement_count < 100 else 0  # ends an oscillation

    def paint(self, painter, rect, theme):
        pass


def test_height_settles_if_the_figure_fits_only_beside_the_scroll_bar(qtbot):
    view, figure = AutoHeightView("square"), SquareFigure()
    qtbot.addWidget(scroll_area := create_scroll_area(view))
    scroll_area.resize(400, 395)
    scroll_area.show()
    view.show_figure(figure)
    for _ in range(50):
        QCoreApplication.processEvents()
    assert figure.measurement_count < 10
    assert view.height() >= view.width()
