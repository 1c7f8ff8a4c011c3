"""The manual dialog."""

from PySide6.QtCore import QPoint, QUrl

from gui.application.manual import ManualDialog


def test_a_link_scrolls_to_its_heading(qtbot):
    qtbot.addWidget(dialog := ManualDialog("README.md", None))
    dialog.show()
    dialog.browser.setSource(QUrl("statistics.md#sample-weights"))
    assert dialog.browser.cursorForPosition(QPoint(40, 10)).block().text() == "Sample weights"


def test_an_image_replaces_its_placeholder(qtbot):
    qtbot.addWidget(dialog := ManualDialog("first-analysis.md", None))
    dialog.show()
    viewport, page_size = dialog.browser.viewport(), dialog.browser.document().size()
    blank_image = viewport.grab().toImage()
    qtbot.waitUntil(lambda: viewport.grab().toImage() != blank_image)
    assert dialog.browser.document().size() == page_size
