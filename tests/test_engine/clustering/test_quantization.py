import struct
import zlib
from itertools import pairwise

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from PySide6.QtGui import QColorSpace
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from engine.clustering.quantization import image_file
from engine.clustering.quantization.image_file import load_image
from engine.clustering.quantization.palettes import compute_size_in_bits
from engine.core.diagnostics import InputError

RED, BLUE, TRANSPARENT = (200, 10, 10, 255), (10, 10, 200, 255), (0, 0, 0, 0)


def make_gradient_pixels(height=60, width=80):
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    gradient = np.dstack([y, x, np.sin(5 * y * x) ** 2]) * 220
    return (gradient + np.random.default_rng(0).uniform(0, 30, gradient.shape)).astype(np.uint8)


@pytest.fixture
def save_and_load_image(tmp_path):
    def save_and_load_image(image, file_name="image.png", **options):
        image = image if isinstance(image, Image.Image) else Image.fromarray(np.uint8(image))
        image.save(tmp_path / file_name, **options)
        return load_image(tmp_path / file_name)

    return save_and_load_image


@pytest.fixture
def quantize_and_reload(tmp_path):
    def quantize_and_reload(source_image, color_count):
        *_, palette = source_image.iter_palettes(color_count)
        source_image.save(palette, tmp_path / "reduced.png")
        with Image.open(tmp_path / "reduced.png") as image:
            assert image.mode == "P"
            pixels = np.asarray(image.convert("RGBA"))
        assert (pixels == source_image.apply_palette(palette)).all()
        return pixels

    return quantize_and_reload


def capture_error_code(action):
    with pytest.raises(InputError) as exc_info:
        action()
    return exc_info.value.diagnostic.code


def test_size_in_bits_includes_indices_and_palette():
    sizes_in_bits = [
        compute_size_in_bits(43_200, color_count) for color_count in (1, 2, 3, 10, None)
    ]
    assert sizes_in_bits == [24, 43_248, 86_472, 173_040, 1_036_800]


@pytest.mark.parametrize("color_count", [1, 2, 3, 10, 256])
def test_saved_image_has_the_requested_color_count(
    save_and_load_image, quantize_and_reload, color_count
):
    assert (
        len(
            np.unique(
                quantize_and_reload(
                    save_and_load_image(make_gradient_pixels()), color_count
                ).reshape(-1, 4),
                axis=0,
            )
        )
        == color_count
    )


def test_palette_is_a_kmeans_fit_of_all_pixels(save_and_load_image):
    source_image = save_and_load_image(make_gradient_pixels(150, 200))
    pixels, final_palette = (
        source_image.pixels[..., :3].reshape(-1, 3) * 1.0,
        list(source_image.iter_palettes(4))[-1],
    )
    assert final_palette.is_final
    assert final_palette.distortion <= KMeans(4, n_init=3, random_state=0).fit(pixels).inertia_ * (
        1 + 1e-5
    )
    squared_distances = cdist(pixels, final_palette.colors[:, :3], "sqeuclidean")
    assigned_squared_distances = squared_distances[
        np.arange(len(pixels)), source_image.compute_palette_indices(final_palette).ravel()
    ]
    assert assigned_squared_distances == pytest.approx(squared_distances.min(axis=1))
    assert assigned_squared_distances.sum() == pytest.approx(final_palette.distortion, rel=1e-3)


def test_palette_iteration_is_monotonic_and_deterministic(save_and_load_image):
    first_palettes, second_palettes = (
        list(save_and_load_image(make_gradient_pixels()).iter_palettes(5, seed=3)) for _ in range(2)
    )
    assert all(
        next_palette.distortion <= previous_palette.distortion * (1 + 1e-12)
        for previous_palette, next_palette in pairwise(first_palettes)
    )
    assert (first_palettes[-1].colors == second_palettes[-1].colors).all()


def test_image_with_few_colors_is_quantized_losslessly(save_and_load_image, quantize_and_reload):
    pixels = np.full((400, 400, 4), RED)
    pixels[0, :3] = BLUE, TRANSPARENT, (1, 2, 3, 40)
    assert (quantize_and_reload(save_and_load_image(pixels), 8) == pixels).all()


def test_transparent_pixels_are_preserved_and_excluded_from_the_fit(
    save_and_load_image, quantize_and_reload
):
    pixels = np.array([[RED, BLUE, *[(0, 255, 0, 0)] * 20]])
    assert (
        quantize_and_reload(save_and_load_image(pixels), 2) == [[RED, BLUE, *[TRANSPARENT] * 20]]
    ).all()


def test_maximum_color_count_reserves_a_transparent_entry(save_and_load_image, quantize_and_reload):
    pixels = np.dstack([make_gradient_pixels(), np.full((60, 80), 255)])
    pixels[0, 0] = TRANSPARENT
    quantized_pixels = quantize_and_reload(save_and_load_image(pixels), 256)
    assert (quantized_pixels[..., 3] == pixels[..., 3]).all()


def test_antialiased_edge_does_not_make_opaque_pixels_translucent(
    save_and_load_image, quantize_and_reload
):
    pixels = np.array([[RED] * 30 + [(200, 10, 10, 170)] + [(10, 10, 200, 60)] * 30])
    quantized_pixels = quantize_and_reload(save_and_load_image(pixels), 2)
    assert (quantized_pixels[0, 0] == RED).all()
    assert (quantized_pixels[0, -1] == (10, 10, 200, 60)).all()


def test_preview_is_subsampled_and_uses_the_same_palette(save_and_load_image):
    source_image = save_and_load_image(make_gradient_pixels())
    *_, palette = source_image.iter_palettes(4)
    assert (
        source_image.create_preview(30).apply_palette(palette)
        == source_image.apply_palette(palette)[::3, ::3]
    ).all()


def test_preview_may_omit_all_visible_or_translucent_pixels(save_and_load_image):
    for background in (TRANSPARENT, RED):
        pixels = np.full((9, 9, 4), background)
        pixels[1, 1], pixels[2, 2] = BLUE, (200, 10, 10, 30)
        source_image = save_and_load_image(pixels)
        *_, palette = source_image.iter_palettes(3)
        assert (source_image.create_preview(3).apply_palette(palette) == background).all()


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("file_name", ["a.jpg", "a.png"])
def test_exif_orientation_is_applied(save_and_load_image, file_name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source_image = save_and_load_image(make_gradient_pixels(), file_name, exif=exif)
    with Image.open(source_image.source_path) as image:
        assert np.array_equal(source_image.pixels[..., :3], ImageOps.exif_transpose(image))


def test_exif_tag_of_the_wrong_type_is_ignored(save_and_load_image):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "abc"
    make_tag, resolution_tag = b"\x01\x0f\x00\x02", b"\x01\x1a\x00\x02"
    assert make_tag in exif.tobytes()
    mistyped_exif = exif.tobytes().replace(make_tag, resolution_tag)
    assert save_and_load_image(
        make_gradient_pixels(), "a.jpg", exif=mistyped_exif
    ).pixels.shape == (80, 60, 4)


@pytest.mark.parametrize("file_name", ["a.jpg", "a.png"])
def test_valid_image_loads_despite_malformed_exif(save_and_load_image, file_name):
    exif, rng = Image.Exif(), np.random.default_rng(0)
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "abc"
    for _ in range(200):
        exif_bytes = np.frombuffer(exif.tobytes(), np.uint8).copy()
        exif_bytes[rng.integers(6, len(exif_bytes), 2)] = rng.integers(256, size=2)
        malformed_exif = exif_bytes[: rng.integers(7, 2 * len(exif_bytes))].tobytes()
        assert (
            save_and_load_image(
                make_gradient_pixels(4, 6), file_name, exif=malformed_exif
            ).pixel_count
            == 24
        )


def test_display_colors_are_converted_through_the_icc_profile(save_and_load_image):
    # A linear intensity of 128 is 188 in sRGB: 255 × (1.055 × (128 / 255)^(1 / 2.4) − 0.055).
    profile = QColorSpace(QColorSpace.NamedColorSpace.SRgbLinear).iccProfile().data()
    source_image = save_and_load_image([[(128, 128, 128, 77)]], icc_profile=profile)
    assert source_image.pixels.tolist() == [[[128, 128, 128, 77]]]
    assert source_image.convert_for_display(source_image.pixels).tolist() == [[[188, 188, 188, 77]]]


def test_a_malformed_icc_profile_is_ignored(save_and_load_image):
    source_image = save_and_load_image([[RED]], icc_profile=b"not a profile")
    assert source_image.convert_for_display(source_image.pixels).tolist() == [[list(RED)]]


@pytest.mark.parametrize(
    ("mode", "file_name"),
    [("L", "a.png"), ("LA", "a.png"), ("P", "a.png"), ("L", "a.jpg"), ("CMYK", "a.jpg")],
)
def test_each_pixel_mode_is_converted_to_rgba(save_and_load_image, mode, file_name):
    image = Image.new("RGB", (8, 8), (102, 102, 102)).convert(mode)
    assert save_and_load_image(image, file_name).pixels[0, 0].tolist() == pytest.approx(
        [102, 102, 102, 255], abs=2
    )


def test_16_bit_grayscale_is_scaled_to_8_bits(save_and_load_image):
    image = Image.fromarray(np.array([[0, 0x8080, 0xFFFF, 7]], np.uint16))
    pixels = save_and_load_image(image, transparency=7).pixels[0]
    assert pixels[:, [0, 3]].tolist() == [[0, 255], [128, 255], [255, 255], [0, 0]]


@pytest.mark.parametrize("file_name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("truncation_point", [0, 10, 0.5])
def test_truncated_file_raises_input_error(
    save_and_load_image, tmp_path, file_name, truncation_point
):
    save_and_load_image(make_gradient_pixels(), file_name)
    file_bytes = (path := tmp_path / file_name).read_bytes()
    path.write_bytes(
        file_bytes[: len(file_bytes) // 2 if truncation_point == 0.5 else truncation_point]
    )
    assert capture_error_code(lambda: load_image(path)) == "picture-damaged"


def test_excessive_pixel_count_in_the_header_raises_input_error(save_and_load_image, tmp_path):
    file_bytes = save_and_load_image(make_gradient_pixels()).source_path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + file_bytes[24:29]
    path = tmp_path / "huge.png"
    path.write_bytes(
        file_bytes[:12] + header + struct.pack(">I", zlib.crc32(header)) + file_bytes[33:]
    )
    assert capture_error_code(lambda: load_image(path)) == "too-many-pixels"


def test_excessive_file_size_raises_input_error(save_and_load_image, monkeypatch):
    monkeypatch.setattr(image_file, "MAX_BYTES", 100)
    assert (
        capture_error_code(lambda: save_and_load_image(make_gradient_pixels()))
        == "picture-too-large"
    )


def test_missing_file_or_fully_transparent_image_raises_input_error(save_and_load_image, tmp_path):
    assert capture_error_code(lambda: load_image(tmp_path / "absent.png")) == "picture-unopened"
    assert capture_error_code(lambda: save_and_load_image([[TRANSPARENT]])) == "picture-empty"


def test_source_file_is_never_overwritten(save_and_load_image):
    source_image = save_and_load_image(make_gradient_pixels())
    *_, palette = source_image.iter_palettes(2)
    assert (
        capture_error_code(lambda: source_image.save(palette, source_image.source_path))
        == "overwrites-input"
    )
