"""The manual and About dialogs, which read their content from the installation directory."""

import re
from collections.abc import Generator
from itertools import product
from typing import Any

from PySide6.QtCore import QBuffer, QByteArray, Qt, QUrl
from PySide6.QtGui import (
    QColor,
    QImage,
    QImageReader,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QTextBrowser, QWidget

from engine import RESOURCES, __version__
from engine.core.translation import _
from gui.state import theme
from gui.state.jobs import JobRunner
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)

DOCS_DIRECTORY = RESOURCES.parent / "docs"
MAX_IMAGE_WIDTH_PX = 800


def create_anchor_name(heading: str) -> str:
    """Return the URL fragment that GitHub generates for `heading`."""
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def _format_table(table: QTextTable) -> None:
    table_format = table.format()
    table_format.setCellPadding(5)
    table_format.setBorder(0)
    table_format.setBottomMargin(10)
    table.setFormat(table_format)
    for row, column in product(range(table.rows()), range(table.columns())):
        cell = table.cellAt(row, column)
        cell_format = cell.format().toTableCellFormat()
        cell_format.setBottomBorder(1)
        cell_format.setBottomBorderStyle(table_format.BorderStyle.BorderStyle_Solid)
        cell_format.setBottomBorderBrush(QColor(theme.get_current_theme().border))
        cell.setFormat(cell_format)


class _ManualBrowser(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self._runner = JobRunner(self)

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        """Give an image as a blank one of its size at first, as decoding a page's is slow."""
        resource = super().loadResource(kind, name)
        if kind != QTextDocument.ResourceType.ImageResource.value or not resource:
            return resource
        buffer, pixel_ratio = QBuffer(resource), self.devicePixelRatioF()
        size = QImageReader(buffer).size()
        size *= min(1, MAX_IMAGE_WIDTH_PX / size.width()) * pixel_ratio
        placeholder = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
        placeholder.fill(0)
        placeholder.setDevicePixelRatio(pixel_ratio)
        self._runner.queue_steps(self._decode_image(QUrl(name), resource, placeholder))
        return placeholder

    def _decode_image(self, url: QUrl, data: QByteArray, placeholder: QImage) -> Generator[None]:
        yield
        image = QImage.fromData(data).scaled(
            placeholder.size(), mode=Qt.TransformationMode.SmoothTransformation
        )
        image.setDevicePixelRatio(placeholder.devicePixelRatio())
        self.document().addResource(QTextDocument.ResourceType.ImageResource.value, url, image)
        self.viewport().update()

    def apply_formatting(self, url: QUrl) -> None:
        """Add margins, cell padding and heading anchors, which Qt's Markdown import lacks."""
        document = self.document()
        document.setDocumentMargin(24)
        block = document.begin()
        while block.isValid():
            cursor, block_format = QTextCursor(block), QTextBlockFormat()
            if block.blockFormat().headingLevel():
                block_format.setTopMargin(20)
                block_format.setBottomMargin(6)
                anchor_format = QTextCharFormat()
                anchor_format.setAnchor(True)
                anchor_format.setAnchorNames([create_anchor_name(block.text())])
                cursor.movePosition(cursor.MoveOperation.EndOfBlock, cursor.MoveMode.KeepAnchor)
                cursor.mergeCharFormat(anchor_format)
            cursor.mergeBlockFormat(block_format)
            block = block.next()
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                _format_table(frame)
        self.scrollToAnchor(url.fragment())


class ManualDialog(QDialog):
    def __init__(self, page: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Partwise manual"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.browser = with_accessible_name(_ManualBrowser(), _("Partwise manual"))
        self.browser.sourceChanged.connect(self.browser.apply_formatting)
        back_button = create_button(_("Back"), self.browser.backward)
        back_button.setEnabled(False)
        self.browser.backwardAvailable.connect(back_button.setEnabled)
        contents_button = create_button(_("Contents"), lambda: self.show_page("README.md"))
        self.setLayout(
            create_vbox(create_hbox(back_button, contents_button, STRETCH), self.browser, margin=8)
        )
        self.resize(MAX_IMAGE_WIDTH_PX + 100, min(820, self.screen().availableSize().height() - 60))
        self.show_page(page)

    def show_page(self, page: str) -> None:
        self.browser.setSource(QUrl.fromLocalFile(DOCS_DIRECTORY / page))


class AboutDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("About Partwise"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        description = _("Finds groups in parts of a whole. It is free, and never uses the network.")
        credits_text = _(
            "Built on Qt (under the LGPL), pyqtgraph, NumPy, SciPy and other free software."
        )
        layout = create_vbox(
            create_label(f"Partwise {__version__}", "headline"),
            create_label(description),
            create_label(credits_text),
            margin=16,
        )
        # Only a packaged build bundles third-party code and its licenses.
        if (licenses_path := RESOURCES / "licences.txt").exists():
            self.licenses_view = QPlainTextEdit(
                licenses_path.read_text(encoding="utf-8"), readOnly=True
            )
            layout.addWidget(with_accessible_name(self.licenses_view, _("Licences")))
            self.resize(680, 560)
        layout.addLayout(create_hbox(STRETCH, create_button(_("Close"), self.accept)))
        self.setMinimumWidth(480)
        self.setLayout(layout)
