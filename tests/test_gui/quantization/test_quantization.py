"""Tests of QuantizationDialog."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QCoreApplication, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QColorSpace, QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from scipy.spatial.distance import cdist


@pytest.fixture
def image_path(tmp_path):
    """A 240 × 180 RGB gradient (43,200 pixels)."""
    y, x = np.mgrid[:180, :240]
    pixels = np.dstack([x, y, (x + 2 * y) % 256]).astype(np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


def wait_for_quantization(driver):
    dialog = driver.window.quantization_window
    driver.wait_until(lambda: dialog.runner.is_idle and dialog.save_button.isEnabled())
    return dialog


def drop_file(window, path):
    mime_data = QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(str(path))])
    event_arguments = (
        Qt.DropAction.CopyAction,
        mime_data,
        Qt.MouseButton.LeftButton,
        Qt.KeyboardModifier(0),
    )
    for event_class in (QDragEnterEvent, QDropEvent):
        QCoreApplication.sendEvent(
            window.windowHandle(), event_class(QPointF(300, 300), *event_arguments)
        )


def save_image(driver, path):
    driver.dialog_paths.append(path)
    driver.window.quantization_window.save_button.click()
    return wait_for_quantization(driver)


def test_dropped_image_is_quantized_with_animation_and_its_size_is_reported(
    driver, image_path, monkeypatch
):
    monkeypatch.setattr("gui.quantization.controller.FRAME_INTERVAL_MS", 10)
    dialog, palettes = driver.window.quantization_window, []
    dialog.controller.frame_rendered.connect(
        lambda _image: palettes.append(dialog.controller.palette)
    )
    driver.drop_file(image_path)
    wait_for_quantization(driver)
    assert dialog.isVisible()
    assert driver.document.table is None
    assert len(palettes) > 4
    assert palettes[0].distortion > palettes[-1].distortion
    assert "= 1,036,800 bits" in dialog.original_panel.size_label.text()
    for color_count, expected_bits in [(2, "43,248"), (3, "86,472"), (10, "173,040")]:
        dialog.color_count_spin_box.setValue(color_count)
        assert not dialog.save_button.isEnabled()
        assert (
            f"= {expected_bits} bits"
            in wait_for_quantization(driver).quantized_panel.size_label.text()
        )
        shares = [
            float(dialog.palette_view.item(index).text()[:-1]) for index in range(color_count)
        ]
        assert sum(shares) == pytest.approx(100, abs=0.5)


def test_saved_image_has_k_colors_and_never_overwrites_the_input(driver, image_path, tmp_path):
    original_bytes = image_path.read_bytes()
    driver.drop_file(image_path)
    QTest.keyClick(driver.window.quantization_window.slider, Qt.Key.Key_Left)
    wait_for_quantization(driver)
    dialog = save_image(driver, image_path)
    assert dialog.banner.isVisible()
    assert "never changes" in dialog.error_label.text()
    assert image_path.read_bytes() == original_bytes
    save_image(driver, tmp_path / "quantized.png")
    assert not dialog.banner.isVisible()
    assert dialog.status_label.text() == "Saved quantized.png."
    with Image.open(tmp_path / "quantized.png") as saved_image:
        assert (saved_image.mode, saved_image.size, len(saved_image.getcolors())) == (
            "P",
            (240, 180),
            7,
        )
        quantized_pixels = np.asarray(saved_image.convert("RGB"), float).reshape(-1, 3)
    with Image.open(image_path) as original_image:
        pixels = np.asarray(original_image, float).reshape(-1, 3)
    # Each pixel has its nearest palette color, up to the rounding of the palette to 8 bits.
    min_distances = cdist(pixels, np.unique(quantized_pixels, axis=0)).min(axis=1)
    assert (np.linalg.norm(pixels - quantized_pixels, axis=1) - min_distances).max() < 2


def test_transparency_is_displayed_and_an_invalid_image_shows_an_error(driver, tmp_path):
    pixels = np.zeros((40, 40, 4), np.uint8)
    pixels[:, :10] = 255, 0, 0, 255
    Image.fromarray(pixels).save(tmp_path / "flag.png")
    (tmp_path / "&amp; bad.png").write_text("not a picture")
    driver.trigger_action("colours")
    drop_file(driver.window.quantization_window, tmp_path / "flag.png")
    dialog = wait_for_quantization(driver)
    assert dialog.quantized_panel.title_label.text() == "1 colour"
    screenshot = dialog.quantized_panel.view.grab().toImage()
    background_colors = {
        screenshot.pixelColor(screenshot.width() // 2 + offset, screenshot.height() // 2).name()
        for offset in range(20)
    }
    assert background_colors == {"#ffffff", "#d0d0d0"}
    row_colors = np.array(
        [
            screenshot.pixelColor(x, screenshot.height() // 2).name()
            for x in range(screenshot.width())
        ]
    )
    red_indices, checkerboard_indices = (
        np.flatnonzero(row_colors == "#ff0000"),
        np.flatnonzero(row_colors == "#d0d0d0"),
    )
    assert red_indices[-1] < checkerboard_indices[0]
    assert len(red_indices) / (checkerboard_indices[-1] - red_indices[0]) == pytest.approx(
        0.25, abs=0.03
    )
    drop_file(dialog, tmp_path / "&amp; bad.png")
    wait_for_quantization(driver)
    assert (
        dialog.error_label.text() == "“&amp; bad.png” is damaged, or is not a PNG or JPEG picture."
    )
    assert dialog.original_panel.title_label.text() == "flag.png"


@pytest.mark.parametrize("action_name", ["quit", "theme dark"])
def test_dialog_closes_with_the_main_window_and_stops_its_jobs(driver, image_path, action_name):
    driver.drop_file(image_path)
    dialog = driver.window.quantization_window
    driver.wait_until(lambda: "fit" in dialog.runner.jobs)
    jobs, result_codes = dialog.runner.jobs.values(), []
    dialog.finished.connect(result_codes.append)
    driver.trigger_action(action_name)
    assert result_codes
    assert all(job.isFinished() for job in jobs)


def test_previews_and_palette_apply_the_icc_profile(driver, tmp_path):
    icc_profile = QColorSpace(QColorSpace.NamedColorSpace.SRgbLinear).iccProfile().data()
    Image.new("RGB", (8, 8), (128, 128, 128)).save(tmp_path / "linear.png", icc_profile=icc_profile)
    driver.drop_file(tmp_path / "linear.png")
    dialog = wait_for_quantization(driver)
    preview_colors = [
        panel.view.figure.image.pixelColor(0, 0)
        for panel in (dialog.original_panel, dialog.quantized_panel)
    ]
    assert [*map(QColor.name, preview_colors), dialog.palette_view.item(0).toolTip()] == [
        "#bcbcbc"
    ] * 3
