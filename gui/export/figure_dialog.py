"""The dialog that previews a figure at a selected size, and saves or copies it."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QSizeF, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QFormLayout, QLabel, QWidget

from engine.core.translation import _
from gui.export.figure_fitting import FittedFigure
from gui.export.images import SCREEN_DPI, fit_figure, measure_page_height, render_image
from gui.state.document import Document
from gui.state.jobs import Job
from gui.widgets.controls import (
    STRETCH,
    ValueComboBox,
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.painting import Figure

PIXELS_PER_CM = SCREEN_DPI / 2.54
SLIDE_SIZE_CM, PAGE_SIZE_CM, COLUMN_SIZE_CM = (25.4, 14.3), (17.0, 12.0), (8.5, 8.5)
PREVIEW_SIZE = QSizeF(560, 400)
CLIPBOARD_SCALE = 2
# The lowest limit among journals' guides for authors.
MIN_FONT_SIZE_PT = 5


def copy_figure(figure: Figure, document: Document, size: QSizeF | None = None) -> None:
    size = size or QSizeF(*SLIDE_SIZE_CM) * PIXELS_PER_CM

    def render_figure(_job: Job) -> QImage:
        return render_image(fit_figure(figure, size), size, CLIPBOARD_SCALE)

    def copy_image(image: QImage) -> None:
        QGuiApplication.clipboard().setImage(image)
        document.status_message_posted.emit(_("The figure is on the clipboard."))

    document.runner.start("copy figure", _("Exporting…"), render_figure, copy_image)


class FigureDialog(QDialog):
    def __init__(
        self,
        figures: Mapping[str, Figure],
        save_figure: Callable[[str, Figure, QSizeF, float], bool],
        document: Document,
        parent: QWidget,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Export a figure"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._figures, self._save_figure, self._document = figures, save_figure, document
        self.figure_combo = ValueComboBox(_("Figure"), {title: title for title in figures})
        size_labels = {
            PAGE_SIZE_CM: _("Width of a page"),
            SLIDE_SIZE_CM: _("Slide"),
            COLUMN_SIZE_CM: _("One column of a journal"),
        }
        self.preset_combo = ValueComboBox(_("Size"), size_labels)
        self.width_spin_box = _create_length_spin_box(_("Width"))
        self.height_spin_box = _create_length_spin_box(_("Height"))
        self.dpi_combo = ValueComboBox(
            _("PNG resolution"), {dpi: f"{dpi} dpi" for dpi in (96, 192, 300, 384, 600)}
        )
        self.dpi_combo.set_value(300)
        self._preview_label = with_accessible_name(
            QLabel(alignment=Qt.AlignmentFlag.AlignCenter), _("Preview")
        )
        self._preview_label.setFixedSize(PREVIEW_SIZE.toSize())
        self.save_button = create_button(_("Save…"), self._on_save_clicked, "primary")
        self.copy_button = create_button(_("Copy"), self._on_copy_clicked)

        form = QFormLayout()
        for control in (
            self.figure_combo,
            self.preset_combo,
            self.width_spin_box,
            self.height_spin_box,
            self.dpi_combo,
        ):
            form.addRow(control.accessibleName(), control)
        self.figure_combo.setMinimumContentsLength(22)
        hint_label = create_label(
            _("PNG suits slides. SVG and PDF stay sharp at any size."), "muted"
        )
        self.legibility_label = create_label(role="warning")
        side_layout = create_vbox(
            form,
            hint_label,
            self.legibility_label,
            STRETCH,
            create_hbox(STRETCH, self.copy_button, self.save_button),
        )
        self.setLayout(create_hbox(self._preview_label, side_layout, margin=14, spacing=14))
        self._apply_preset(PAGE_SIZE_CM)
        self.preset_combo.value_selected.connect(self._apply_preset)
        for signal in (
            self.figure_combo.value_selected,
            self.width_spin_box.valueChanged,
            self.height_spin_box.valueChanged,
        ):
            signal.connect(self._request_preview)
        self._request_preview()

    @property
    def _figure_size(self) -> QSizeF:
        return QSizeF(self.width_spin_box.value(), self.height_spin_box.value()) * PIXELS_PER_CM

    def _apply_preset(self, size_cm: tuple[float, float]) -> None:
        """Set the size. On paper, a chart of many rows is made taller, not smaller."""
        (width_cm, height_cm), figure = size_cm, self._figures[self.figure_combo.value]
        if size_cm != SLIDE_SIZE_CM:
            height_cm = max(
                height_cm, measure_page_height(figure, width_cm * PIXELS_PER_CM) / PIXELS_PER_CM
            )
        self.width_spin_box.setValue(width_cm)
        self.height_spin_box.setValue(height_cm)

    def _request_preview(self) -> None:
        size, pixel_ratio = self._figure_size, self.devicePixelRatioF()
        scale = min(PREVIEW_SIZE.width() / size.width(), PREVIEW_SIZE.height() / size.height())
        figure = self._figures[self.figure_combo.value]

        def render_preview(_job: Job) -> tuple[FittedFigure, QImage]:
            fitted_figure = fit_figure(figure, size)
            return fitted_figure, render_image(fitted_figure, size, scale * pixel_ratio)

        self._document.runner.start("figure preview", "", render_preview, self._show_preview)

    def _show_preview(self, preview: tuple[FittedFigure, QImage]) -> None:
        fitted_figure, image = preview
        self.legibility_label.setText(_describe_legibility(fitted_figure))
        image.setDevicePixelRatio(self.devicePixelRatioF())
        self._preview_label.setPixmap(QPixmap.fromImage(image))

    def _on_save_clicked(self) -> None:
        title, scale = self.figure_combo.value, self.dpi_combo.value / SCREEN_DPI
        if self._save_figure(title, self._figures[title], self._figure_size, scale):
            self.accept()

    def _on_copy_clicked(self) -> None:
        copy_figure(self._figures[self.figure_combo.value], self._document, self._figure_size)
        self.accept()


def _describe_legibility(figure: FittedFigure) -> str:
    if (size_pt := figure.min_font_size * 72 / SCREEN_DPI) < MIN_FONT_SIZE_PT:
        template = _("At this size the smallest text is {size:.1f} pt. Make the figure larger.")
        return template.format(size=size_pt)
    return _("Some text does not fit. Make the figure larger.") if figure.defect_count else ""


def _create_length_spin_box(name: str) -> QDoubleSpinBox:
    spin_box = with_accessible_name(
        QDoubleSpinBox(suffix=" cm", decimals=1, minimum=6, maximum=42), name
    )
    spin_box.setKeyboardTracking(False)
    return spin_box
