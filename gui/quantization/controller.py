"""The open image and its palettes. The jobs that fit and recolor it run concurrently."""

from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from engine.clustering.quantization.image_file import load_image
from engine.clustering.quantization.palettes import ByteArray, Palette, RasterImage
from engine.core.progress import INDETERMINATE_PROGRESS
from gui.state.jobs import Job, JobRunner

MAX_PREVIEW_SIDE_PX = 1200
# The minimum duration of a frame, so that even a fast fit is visible. It does not delay the fit.
FRAME_INTERVAL_MS = 90


def _create_qimage(source_image: RasterImage, pixels: ByteArray) -> QImage:
    height, width = pixels.shape[:2]
    data = source_image.convert_for_display(pixels).tobytes()
    image = QImage(data, width, height, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


class QuantizationController(QObject):
    image_opened = Signal(QImage)
    frame_rendered = Signal(QImage)  # the preview, recolored with `palette`

    def __init__(self, runner: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self._runner = runner
        self.source_image: RasterImage | None = None
        self.palette: Palette | None = None
        self.step_index = -1  # the index of the displayed palette
        self._preview: RasterImage | None = None
        self._palettes: list[Palette] = []
        self._timer = QTimer(self, interval=FRAME_INTERVAL_MS)
        self._timer.timeout.connect(self._advance_frame)

    def open_image(self, path: Path) -> None:
        """Load the image at `path`. If it cannot be read, the current image stays open."""

        def load_with_preview(_job: Job) -> tuple[RasterImage, RasterImage, QImage]:
            source_image = load_image(path)
            preview = source_image.create_preview(MAX_PREVIEW_SIDE_PX)
            return source_image, preview, _create_qimage(preview, preview.pixels)

        def on_finished(result: tuple[RasterImage, RasterImage, QImage]) -> None:
            self.stop()
            self.source_image, self._preview, image = result
            self.image_opened.emit(image)

        self._runner.start("open", "", load_with_preview, on_finished)

    def fit(self, color_count: int) -> None:
        self.stop()
        if (source_image := self.source_image) is None:
            return

        def fit_palettes(job: Job) -> None:
            for palette in source_image.iter_palettes(color_count):
                job.report_progress(INDETERMINATE_PROGRESS)
                job.report_event(palette)

        self._runner.start("fit", "", fit_palettes, lambda _result: None, self._palettes.append)
        self._timer.start()

    def stop(self) -> None:
        self._runner.cancel("fit", "frame")
        self._timer.stop()
        self.palette, self.step_index, self._palettes = None, -1, []

    def release_image(self) -> None:
        self._runner.cancel("open")
        self.stop()
        self.source_image = self._preview = None

    def _advance_frame(self) -> None:
        # Early steps change most, so the stride grows with the step index.
        stride = 1 + max(self.step_index, 0) // 3
        step_index = min(self.step_index + stride, len(self._palettes) - 1)
        if step_index == self.step_index or "frame" in self._runner.jobs or self._preview is None:
            return
        palette, preview = self._palettes[step_index], self._preview

        def on_finished(image: QImage) -> None:
            self.palette, self.step_index = palette, step_index
            if palette.is_final:
                self._timer.stop()
            self.frame_rendered.emit(image)

        self._runner.start(
            "frame",
            "",
            lambda _job: _create_qimage(preview, preview.apply_palette(palette)),
            on_finished,
        )
