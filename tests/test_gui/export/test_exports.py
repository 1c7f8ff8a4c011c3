"""Tests of exported figures, animations and reports, parsed with independent readers."""

import base64
import io
import re
import shutil
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pptx
import pytest
from PIL import Image, ImageColor, ImageSequence
from PySide6.QtCore import QRectF, QSizeF
from PySide6.QtGui import QColor, QFontDatabase, QGuiApplication, QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from scipy.spatial.distance import pdist

from gui.export import animation
from gui.export.figure_dialog import (
    COLUMN_SIZE_CM,
    PAGE_SIZE_CM,
    PIXELS_PER_CM,
    SLIDE_SIZE_CM,
    FigureDialog,
)
from gui.export.images import render_pdf, render_svg, write_figure
from gui.figures.scatter import paint_point_cloud
from gui.pages.other_columns import OtherColumnsPage
from gui.state.point_colors import PointCloud
from gui.widgets.image_placeholders import draw_image
from gui.widgets.painting import draw_text
from tests.tables import generate_dirichlet_groups, write_csv
from tests.test_gui.svg_text import find_text_defects

MARKUP_GROUP_NAME = "<b>価格</b> & =1+1"
# For customers.csv: the text that each figure must contain, keyed by title suffix.
EXPECTED_TEXT_BY_TITLE = {
    "Picture": ["More Price, Bargains", "High Ease and Speed"],
    "Progress of the fit": ["Step", "Log-likelihood"],
    "Heat map of the groups": ["High Status and Novelty", "Tradition", "29%", "Above average"],
    ": bars": ["Bargains", "22%", "Overall average"],
    ": pie": ["Price", "29%", "6 others"],
    "Spending by group": ["Spending", "High Health and Nature", "All rows"],
    "How many groups?": ["Number of groups", "chosen"],
    "How the rows move": ["On show", "High Ease and Speed"],
    "How sure?": ["Size (95% interval)", "30% (29% to 32%)", "solid"],
    "Does the model fit?": ["Your rows", "Rows drawn from the model"],
    "Compare": ["k-means: 5 groups"],
    "Agreement": ["k-means", "Tree"],
}


@pytest.mark.parametrize("scale", [1, 2, 4])
def test_markers_are_at_their_projected_positions_at_any_scale(driver, tmp_path, scale):
    driver.open_file(
        write_csv(tmp_path / "few.csv", generate_dirichlet_groups((20, 20), 3, precision=30)[0])
    )
    figure = next(iter(driver.window.workspace.get_figures().values()))
    write_figure(tmp_path / "figure.png", figure, QSizeF(700, 500), scale, "")
    pixels = np.asarray(Image.open(tmp_path / "figure.png").convert("RGB")).astype(int)
    x, y = (
        (scale * figure.map_to_pixels(figure.point_cloud.points, QRectF(4, 4, 692, 492)))
        .astype(int)
        .T
    )
    assert pixels.shape == (500 * scale, 700 * scale, 3)
    actual_hues = [QColor(*rgb).hue() for rgb in pixels[y, x].tolist()]
    expected_hues = [QColor(int(rgb)).hue() for rgb in figure.point_cloud.colors]
    # The markers of the group means occlude some points.
    assert (np.abs(np.subtract(actual_hues, expected_hues)) < 15).mean() > 0.85


def test_ternary_plot_draws_each_group_at_the_barycenter_of_its_shares(driver, tmp_path):
    means = np.array([[70, 10, 20], [10, 75, 15], [15, 20, 65], [40, 40, 20]]) / 100
    rng = np.random.default_rng(0)
    rows = [rng.dirichlet(2000 * mean, 50 - 5 * index) for index, mean in enumerate(means)]
    driver.open_file(write_csv(tmp_path / "four.csv", np.vstack(rows)))
    figure = driver.window.workspace.get_figures()["Triangle"]
    write_figure(tmp_path / "figure.png", figure, QSizeF(700, 500), 1, "")
    pixels = read_pixels(tmp_path / "figure.png")
    masks = [
        (abs(pixels - ImageColor.getrgb(style.color)) < 30).all(axis=2)
        for style in driver.document.labeled_result.styles
    ]
    positions = np.array([np.median(np.argwhere(mask), axis=0) for mask in masks])
    # Each row is (y, x). The corners of parts 1, 2 and 3 are at the top, left and right.
    corners = np.linalg.lstsq(means, positions)[0]
    assert means @ corners == pytest.approx(positions, abs=5)
    side_length = pdist(corners).mean()
    expected_offsets = side_length * np.array([[0, 0], [np.sqrt(0.75), -0.5], [np.sqrt(0.75), 0.5]])
    assert side_length > 400
    assert corners - corners[0] == pytest.approx(expected_offsets, abs=0.04 * side_length)


def read_pixels(file):
    with Image.open(file) as image:
        return np.asarray(image.convert("RGB"), float)


def rasterize_svg(path):
    image = QImage(640, 480, QImage.Format.Format_RGB888)
    image.fill(QColor("white"))
    with QPainter(image) as painter:
        QSvgRenderer(str(path)).render(painter)
    return np.array(image.constBits(), float).reshape(480, 640, 3)


def run_poppler(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


def assert_images_match(actual, expected):
    """Compare the means of 16 × 16 blocks, which do not depend on a renderer's antialiasing."""
    block_means = [
        pixels.reshape(30, 16, 40, 16, 3).mean(axis=(1, 3)).ravel() for pixels in (actual, expected)
    ]
    assert np.corrcoef(block_means)[0, 1] > 0.9


def test_figures_of_every_page_export_in_every_format(driver, tmp_path):
    driver.open_file("customers.csv")
    driver.document.relabel_group(1, name=MARKUP_GROUP_NAME)
    driver.select_page(OtherColumnsPage).column_list.setCurrentRow(1)
    exported_keys = set()
    for page in [page for page in driver.window.workspace.pages if page.is_applicable()]:
        for title, figure in driver.select_page(type(page)).get_figures().items():
            (key,) = [
                key
                for key in EXPECTED_TEXT_BY_TITLE
                if title.startswith(key) or title.endswith(key)
            ]
            exported_keys.add(key)
            for size_cm in (COLUMN_SIZE_CM, PAGE_SIZE_CM, SLIDE_SIZE_CM):
                write_figure(tmp_path / "fit.svg", figure, QSizeF(*size_cm) * PIXELS_PER_CM, 1, "")
                assert not find_text_defects(tmp_path / "fit.svg"), (title, size_cm)
            for suffix in (".png", ".svg", ".pdf"):
                write_figure(tmp_path / f"figure{suffix}", figure, QSizeF(640, 480), 1, title)
            pixels, pdf_path = read_pixels(tmp_path / "figure.png"), tmp_path / "figure.pdf"
            tree = ElementTree.parse(tmp_path / "figure.svg")
            assert tree.find("{*}title").text == title
            assert b"/MediaBox [0 0 480" in pdf_path.read_bytes()
            assert_images_match(rasterize_svg(tmp_path / "figure.svg"), pixels)
            texts = ["".join(element.text or "" for element in tree.iterfind(".//{*}text"))]
            if shutil.which("pdftotext") and shutil.which("pdftoppm"):
                texts.append(run_poppler("pdftotext", "-raw", pdf_path, "-").decode())
                ppm_bytes = run_poppler("pdftoppm", "-r", "96", pdf_path)
                assert_images_match(read_pixels(io.BytesIO(ppm_bytes)), pixels)
            for content in ("".join(text.split()) for text in texts):
                assert [
                    expected_text
                    for expected_text in EXPECTED_TEXT_BY_TITLE[key]
                    if expected_text.replace(" ", "") not in content
                ] == []
    assert exported_keys == set(EXPECTED_TEXT_BY_TITLE)


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler")
@pytest.mark.parametrize(("point_count", "max_markers"), [(4000, 3000), (11_000, 20_000)])
def test_rasterized_rows_are_as_dark_in_a_pdf_as_in_a_png(qapp, tmp_path, point_count, max_markers):
    class PointsAfterTranslucentFill:
        def paint(self, painter, rect, _theme):
            painter.setBrush(QColor(0, 0, 255, 30))
            painter.drawRect(0, 0, 4, 4)
            pixels = np.random.default_rng(0).uniform(20, 460, (point_count, 2))
            cloud = PointCloud.from_gray_points(pixels)
            paint_point_cloud(painter, rect, pixels, cloud, max_markers=max_markers)

    for name in ("figure.png", "figure.pdf"):
        write_figure(tmp_path / name, PointsAfterTranslucentFill(), QSizeF(640, 480), 2, "")
    ppm_bytes = run_poppler("pdftoppm", "-r", "192", tmp_path / "figure.pdf")
    actual, expected = map(read_pixels, (io.BytesIO(ppm_bytes), tmp_path / "figure.png"))
    assert 255 - actual.mean() == pytest.approx(255 - expected.mean(), rel=0.4)


class ImagePair:
    """Two translucent images of 60 × 40 random pixels, each drawn in one half of the figure."""

    pixels = np.random.default_rng(0).integers(256, size=(2, 40, 60, 4), dtype=np.uint8)

    def paint(self, painter, _rect, _theme):
        for index, pixels in enumerate(self.pixels):
            image = QImage(pixels.data, 60, 40, QImage.Format.Format_RGBA8888)
            draw_image(painter, QRectF(60 * index, 0, 60, 40), image)


def test_svg_has_each_image_in_place_of_its_placeholder(qapp):
    root = ElementTree.fromstring(render_svg(ImagePair(), QSizeF(120, 40), ""))
    for element, expected in zip(root.iterfind(".//{*}image"), ImagePair.pixels, strict=True):
        png_file = base64.b64decode(element.get("{http://www.w3.org/1999/xlink}href").split(",")[1])
        assert np.array_equal(Image.open(io.BytesIO(png_file)), expected)


@pytest.mark.skipif(not shutil.which("pdfimages"), reason="needs Poppler")
def test_pdf_has_each_image_in_place_of_its_placeholder(qapp, tmp_path):
    (path := tmp_path / "figure.pdf").write_bytes(
        pdf := render_pdf(ImagePair(), QSizeF(120, 40), "")
    )
    run_poppler("pdfimages", "-png", path, tmp_path / "image")
    channels = [np.asarray(Image.open(each)) for each in sorted(tmp_path.glob("image*"))]
    assert np.array_equal(np.dstack(channels), np.dstack(ImagePair.pixels))
    # Poppler repairs wrong offsets, so they are checked here.
    offsets = [int(offset) for offset in re.findall(rb"(\d{10}) 00000 n", pdf)]
    assert all(pdf.startswith(b"%d 0 obj" % i, offset) for i, offset in enumerate(offsets, 1))
    assert pdf.startswith(b"xref", int(pdf.split()[-2]))


def test_figure_dialog_exports_at_the_requested_size_and_escapes_names(driver, tmp_path):
    driver.open_file("classic.csv")
    driver.document.relabel_group(1, name=MARKUP_GROUP_NAME)
    for suffix in (".png", ".svg"):
        driver.trigger_action("figure")
        dialog = driver.window.findChildren(FigureDialog)[-1]
        dialog.width_spin_box.setValue(25.4)
        dialog.height_spin_box.setValue(12.7)
        driver.dialog_paths.append(tmp_path / f"figure{suffix}")
        dialog.save_button.click()
        driver.wait_until_idle()
    with Image.open(tmp_path / "figure.png") as image:
        assert image.size == (3000, 1500)
    text_elements = ElementTree.parse(tmp_path / "figure.svg").findall(".//{*}text")
    assert MARKUP_GROUP_NAME in "".join(
        element.text for element in text_elements
    )  # one element per font


def test_copy_figure_writes_an_image_to_the_clipboard(driver):
    driver.open_file("classic.csv")
    driver.trigger_action("copy figure")
    assert QGuiApplication.clipboard().image().width() == 1920
    QGuiApplication.clipboard().clear()


def test_animation_goes_from_gray_rows_to_the_groups_at_the_windows_pace(
    driver, tmp_path, monkeypatch
):
    monkeypatch.setattr(animation, "MAX_FRAMES", 12)
    driver.open_file("classic.csv")
    driver.trigger_action("animation", tmp_path / "fit.gif")
    with Image.open(tmp_path / "fit.gif") as gif:
        frames = [
            (frame.convert("RGB"), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
    total_ms = sum(keyframe.duration_ms for keyframe in driver.document.playback.keyframes)
    assert sum(duration_ms for _image, duration_ms in frames[:-1]) == pytest.approx(
        total_ms, abs=30
    )
    assert {image.getpixel((0, 0)) for image, _duration_ms in frames} == {(255, 255, 255)}
    # The rows are left of the legend and the curve.
    first_saturation, last_saturation = (
        np.ptp(np.asarray(frames[index][0])[:, :600], axis=2).max() for index in (0, -1)
    )
    assert first_saturation < 40 < 150 < last_saturation


@pytest.mark.parametrize(
    "changes",
    [{}, {"group_count": 1}, {"method": "tree"}, {"data_kind": "measurements", "method": "kmeans"}],
)
def test_report_is_self_contained_and_escapes_names(driver, tmp_path, changes):
    driver.open_file("classic.csv")
    driver.document.change_settings(**changes)
    driver.wait_until_idle()
    driver.document.relabel_group(1, name=MARKUP_GROUP_NAME)
    for suffix in (".html", ".pdf"):
        driver.trigger_action("report", tmp_path / f"report{suffix}")
    report_html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;価格&lt;/b&gt; &amp; =1+1" in report_html and "<b>" not in report_html
    assert driver.document.labeled_result.headline in report_html and "Partwise 0." in report_html
    is_resampled = changes.get("group_count") != 1
    assert ("(Hennig 2007)" in report_html) == is_resampled
    assert ("Hennig, C. (2007). Cluster-wise" in report_html) == is_resampled
    assert ("The reported model" in report_html) == ("method" not in changes)
    assert set(re.findall(r'(?:src|href)="(\w+)', report_html)) == {"data"}
    assert (tmp_path / "report.pdf").read_bytes().rstrip().endswith(b"%%EOF")


def test_unwritable_path_shows_an_error_and_preserves_unsaved_changes(driver, tmp_path):
    driver.open_file("classic.csv")
    driver.document.relabel_group(1, name="Mine")
    (tmp_path / "regular_file").write_text("a file, not a directory")
    driver.trigger_action("save", tmp_path / "regular_file" / "work.partwise")
    assert "work.partwise" in driver.window.error_banner.message_label.text()
    assert driver.document.has_unsaved_changes


@dataclass(frozen=True)
class TextFigure:
    text: str

    def paint(self, painter, rect, theme):
        draw_text(painter, rect, self.text, theme.text)


def test_svg_omits_invalid_xml_characters_and_has_a_fallback_font(configured_app):
    text = 'a\x01b\x0b\ufffe font-family="x"'
    root = ElementTree.fromstring(render_svg(TextFigure(text), QSizeF(400, 50), "one\x02two"))
    elements = root.findall(".//{*}text")
    assert root.find("{*}title").text == "onetwo"
    assert "".join(element.text or "" for element in elements) == 'ab font-family="x"'
    assert all(element.get("font-family").endswith("', sans-serif") for element in elements)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_text_extracted_from_a_pdf_matches_the_drawn_text(configured_app):
    if not QFontDatabase.families(QFontDatabase.WritingSystem.Japanese):
        pytest.skip("needs a Japanese font")
    text = "300行 一人の食費 長野 西 青 高 金 Food costs"
    pdf_bytes = render_pdf(TextFigure(text), QSizeF(600, 50), "")
    completed_process = subprocess.run(
        ["pdftotext", "-", "-"], input=pdf_bytes, capture_output=True, check=True
    )
    assert (completed_process.stdout.decode().split(), completed_process.stderr) == (
        text.split(),
        b"",
    )


def test_slides_have_the_edited_names_and_colors_and_protect_their_template(driver, tmp_path):
    driver.open_file(write_csv(tmp_path / "few.csv", generate_dirichlet_groups((40, 30), 3)[0]))
    driver.document.relabel_group(1, name=MARKUP_GROUP_NAME, color="#123456")
    driver.trigger_action("deck", path := tmp_path / "slides.pptx")
    slide = pptx.Presentation(path).slides[3]
    assert slide.shapes.title.text == f"A · {MARKUP_GROUP_NAME}"
    series = next(shape.chart for shape in slide.shapes if shape.has_chart).series[0]
    assert str(series.format.fill.fore_color.rgb) == "123456"
    original = path.read_bytes()
    driver.dialog_paths.append(path)
    driver.trigger_action("template deck", path)
    assert driver.document.error.code == "overwrites-input" and path.read_bytes() == original
