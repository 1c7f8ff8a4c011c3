"""The window that shows the original and quantized images, their sizes in bits and the palette."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence
from PySide6.QtWidgets import QFrame, QLabel, QSlider, QSpinBox, QStackedWidget, QWidget

from engine.clustering.quantization.image_file import IMAGE_SUFFIXES
from engine.clustering.quantization.palettes import MAX_COLORS, compute_size_in_bits
from engine.core.translation import _, ngettext
from gui.quantization.controller import QuantizationController
from gui.quantization.views import ImagePlot, PaletteView
from gui.widgets import dialogs
from gui.widgets.controls import (
    STRETCH,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_vbox,
    with_accessible_name,
)
from gui.widgets.drag_drop import FileDropFilter
from gui.widgets.figure_view import FigureView
from gui.widgets.secondary_window import SecondaryWindow

DEFAULT_COLOR_COUNT = 8
SLIDER_COLOR_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64, 96, 128, 192, MAX_COLORS)
# A fit starts once the color count has been unchanged for this long.
DEBOUNCE_MS = 150


def _create_centered_label(text: str = "", role: str = "") -> QLabel:
    centered_label = create_label(text, role)
    centered_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return centered_label


class _ImagePanel(QFrame):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.title_label = _create_centered_label(name, "heading")
        self.view = FigureView(name)
        self.size_label = _create_centered_label()
        self.view.setMinimumHeight(160)
        self.setLayout(
            create_vbox(self.title_label, self.view, self.size_label, margin=10, spacing=8)
        )


class QuantizationDialog(SecondaryWindow):
    def __init__(self, owner: QWidget) -> None:
        super().__init__(_("Picture colours"), owner)
        FileDropFilter(self, self.open_image)
        self.controller = QuantizationController(self.runner, self)
        self.open_button = create_button(_("Open a picture…"), self._on_open_clicked)
        self.open_button.setShortcut(QKeySequence.StandardKey.Open)
        self.slider = with_accessible_name(
            QSlider(Qt.Orientation.Horizontal), _("Fewer or more colours")
        )
        self.slider.setRange(0, len(SLIDER_COLOR_COUNTS) - 1)
        self.slider.setPageStep(3)
        self.slider.setFixedWidth(240)
        self.color_count_spin_box = with_accessible_name(
            QSpinBox(minimum=SLIDER_COLOR_COUNTS[0], maximum=SLIDER_COLOR_COUNTS[-1]), _("Colours")
        )
        self.color_count_spin_box.setKeyboardTracking(False)
        self.save_button = create_button(_("Save as PNG…"), self._on_save_clicked, "primary")
        self.save_button.setShortcut(QKeySequence.StandardKey.Save)
        self.original_panel = _ImagePanel(_("Original"))
        self.quantized_panel = _ImagePanel(_("Reduced picture"))
        self.palette_view, self.status_label = PaletteView(), create_label(role="muted")
        self._debounce_timer = QTimer(self, interval=DEBOUNCE_MS, singleShot=True)
        self._saved_message = ""  # shown until the next fit
        self._create_layout()

        self._debounce_timer.timeout.connect(self._start_fit)
        self.slider.valueChanged.connect(
            lambda index: self.color_count_spin_box.setValue(SLIDER_COLOR_COUNTS[index])
        )
        self.color_count_spin_box.valueChanged.connect(self._on_color_count_changed)
        self.color_count_spin_box.setValue(DEFAULT_COLOR_COUNT)
        self.controller.image_opened.connect(self._show_original)
        self.controller.frame_rendered.connect(self._show_quantized)
        self.runner.jobs_changed.connect(self._update_status)
        self.finished.connect(self._release_image)

    def _create_layout(self) -> None:
        prompt_label = _create_centered_label(_("Drop a picture here to find its colours"), "title")
        description = _(
            "k-means treats each pixel of a PNG or JPEG as a row with three numbers: red, green "
            "and blue. Each group then becomes one colour."
        )
        empty_layout = create_vbox(
            STRETCH, prompt_label, _create_centered_label(description, "muted"), STRETCH, margin=24
        )
        panels_layout = create_hbox(self.original_panel, self.quantized_panel, spacing=10)
        panels_layout.setStretch(0, 1)
        panels_layout.setStretch(1, 1)
        self._stack = QStackedWidget()
        self._stack.addWidget(create_frame(empty_layout, "drop"))
        self._stack.addWidget(
            create_frame(create_vbox(panels_layout, self.palette_view, spacing=10))
        )
        count_label = create_label(_("Colours"), word_wrap=False)
        toolbar_layout = create_hbox(
            self.open_button,
            self.status_label,
            count_label,
            self.slider,
            self.color_count_spin_box,
            self.save_button,
            spacing=12,
        )
        toolbar_layout.setStretchFactor(self.status_label, 1)
        self.setLayout(create_vbox(toolbar_layout, self.banner, self._stack, margin=10, spacing=10))

    def open_image(self, path: Path) -> None:
        self.banner.hide()
        self.controller.open_image(path)
        self.show_and_activate()

    def _on_open_clicked(self) -> None:
        title = _("Open a picture")
        if path := dialogs.prompt_open_path(self, title, _("Pictures"), IMAGE_SUFFIXES):
            self.open_image(path)

    def _on_color_count_changed(self, color_count: int) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(sum(count <= color_count for count in SLIDER_COLOR_COUNTS) - 1)
        self.controller.stop()
        self._debounce_timer.start()
        self._update_status()

    def _start_fit(self) -> None:
        self._debounce_timer.stop()
        self.controller.fit(self.color_count_spin_box.value())

    def _release_image(self) -> None:
        """Release the image, which may use a lot of memory, and show the empty page."""
        self.controller.release_image()
        self.banner.hide()
        self._stack.setCurrentIndex(0)
        self._update_status()

    def _show_original(self, image: QImage) -> None:
        source_image = self.controller.source_image
        assert source_image is not None and source_image.source_path is not None
        pixel_count = source_image.pixel_count
        self.original_panel.title_label.setText(source_image.source_path.name)
        self.original_panel.view.show_figure(ImagePlot(image))
        text = _("24 × {pixels:,} pixels = {bits:,} bits")
        self.original_panel.size_label.setText(
            text.format(pixels=pixel_count, bits=compute_size_in_bits(pixel_count))
        )
        self.quantized_panel.view.show_figure(None)
        for widget in (
            self.quantized_panel.title_label,
            self.quantized_panel.size_label,
            self.palette_view,
        ):
            widget.clear()
        self._stack.setCurrentIndex(1)
        self._start_fit()

    def _show_quantized(self, image: QImage) -> None:
        source_image, palette = self.controller.source_image, self.controller.palette
        assert source_image is not None and palette is not None
        pixel_count, color_count = source_image.pixel_count, len(palette.colors)
        title = ngettext("{count} colour", "{count} colours", color_count)
        self.quantized_panel.title_label.setText(title.format(count=color_count))
        self.quantized_panel.view.show_figure(ImagePlot(image))
        bit_count = compute_size_in_bits(pixel_count, color_count)
        text = _(
            "24 × {colours} + {depth} × {pixels:,} pixels = {bits:,} bits, "
            "or {share:.1%} of the original"
        ).format(
            colours=color_count,
            depth=(color_count - 1).bit_length(),
            pixels=pixel_count,
            bits=bit_count,
            share=bit_count / compute_size_in_bits(pixel_count),
        )
        self.quantized_panel.size_label.setText(text)
        display_colors = source_image.convert_for_display(palette.colors[None])[0]
        self.palette_view.show_palette(replace(palette, colors=display_colors))

    def _update_status(self) -> None:
        controller, palette, text = self.controller, self.controller.palette, ""
        is_finished = palette is not None and palette.is_final
        requested_count = min(self.color_count_spin_box.value(), MAX_COLORS - 1)
        if not is_finished:
            self._saved_message = ""
        if "open" in self.runner.jobs:
            text = _("Reading…")
        elif self.runner.is_writing:
            text = _("Saving…")
        elif self._saved_message:
            text = self._saved_message
        elif palette and not is_finished:
            text = _("k-means, step {step:,}").format(step=controller.step_index + 1)
        elif controller.source_image and not is_finished:
            text = _("Fitting…")
        elif palette and len(palette.colors) < requested_count:
            text = _("The picture has no more colours than these.")
        self.status_label.setText(text)
        self.save_button.setEnabled(is_finished)

    def _on_save_clicked(self) -> None:
        source_image, palette = self.controller.source_image, self.controller.palette
        assert source_image is not None and source_image.source_path is not None
        assert palette is not None
        stem = _("{name} in {count} colours")
        stem = stem.format(name=source_image.source_path.stem, count=len(palette.colors))
        path = dialogs.prompt_save_path(
            self, _("Save the picture"), stem, {".png": _("PNG picture")}
        )
        if path is None:
            return

        def on_saved(_result: None) -> None:
            self._saved_message = _("Saved {file}.").format(file=path.name)

        self.banner.hide()
        self.runner.start_write(path, "", lambda _job: source_image.save(palette, path), on_saved)
