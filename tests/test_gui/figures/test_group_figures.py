"""Tests of the group figures, for edge-case results and at any size."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter
from scipy import ndimage

from engine.core.settings import Settings
from engine.evaluation.stability import compute_stability
from engine.selection.analysis import iterate_analysis
from engine.summaries.crosstabs import compare_columns
from engine.summaries.part_ranking import select_distinctive_parts
from gui.figures.crosstab import BoxPlot, create_crosstab_chart
from gui.figures.heatmap import HeatMap, format_truncation_notice
from gui.figures.pie import PieChart
from gui.figures.profile import ProfileChart
from gui.state.labeled_result import LabeledResult
from gui.state.theme import DARK_THEME, LIGHT_THEME
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_engine.groupings import create_grouping


def create_table_with_other_columns(values, names=None):
    rng = np.random.default_rng(0)
    other_columns = {
        "location": rng.choice(
            ["", *(f"とても長い地名の例 {index}" for index in range(15))], len(values)
        ),
        "age": rng.normal(40, 9, len(values)),
    }
    return create_table(values, names, **other_columns)


def fit_labeled_result(values, names=None, **settings):
    table = create_table_with_other_columns(values, names)
    *_, result = iterate_analysis(
        table, Settings(**{"method": "kmeans", "group_count": 3, **settings})
    )
    return LabeledResult.from_result(result)


def create_result_from_groups(values, groups):
    """Build a result from `groups` without fitting `values`; figures read only the grouping."""
    grouping = create_grouping(create_table_with_other_columns(values), groups)
    return LabeledResult.from_result(
        replace(fit_labeled_result(generate_dirichlet_groups()[0]).result, grouping=grouping)
    )


def create_result_with_stability(**settings):
    labeled_result = fit_labeled_result(generate_dirichlet_groups()[0], **settings)
    return replace(labeled_result, stability=compute_stability(labeled_result.result))


def create_result_with_missing_part():
    values, true_groups = generate_dirichlet_groups()
    values[true_groups == 1, 4], values[:, 5] = np.nan, 0
    return fit_labeled_result(values, method="dirichlet")


RESULT_FACTORIES = {
    "two parts": lambda: fit_labeled_result(
        generate_dirichlet_groups((40, 30), part_count=2)[0], group_count=2
    ),
    "5,000 parts": lambda: create_result_from_groups(
        *generate_dirichlet_groups((12, 10, 8), 5000, 1e5, 200)
    ),
    "one group": lambda: fit_labeled_result(generate_dirichlet_groups()[0], group_count=1),
    "30 groups": lambda: fit_labeled_result(generate_dirichlet_groups()[0], group_count=30),
    "long names": lambda: fit_labeled_result(
        generate_dirichlet_groups()[0], [f"{'砂とシルト' * 30}{index}" for index in range(6)]
    ),
    "empty group": lambda: create_result_from_groups(
        generate_dirichlet_groups()[0], np.where(generate_dirichlet_groups()[1] == 1, 2, 3)
    ),
    "stability intervals": create_result_with_stability,
    "measurements": lambda: create_result_with_stability(data_kind="measurements"),
    "missing values": create_result_with_missing_part,
}


def render_pixels(figure, width, height, theme=LIGHT_THEME):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(QColor(theme.background))
    with QPainter(image) as painter:
        figure.paint(painter, QRectF(0, 0, width, height), theme)
    return np.frombuffer(image.constBits(), np.uint32).reshape(height, width) & 0xFFFFFF


def build_mask(pixels, color):
    return pixels == int(color[1:], 16)


def find_runs(mask):
    """Return the start and the end index of each run of True in a 1-D mask, as runs × 2."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def assert_pie_sectors_match_shares(pixels, pie):
    """Assert that the sectors run clockwise from the top, with angles proportional to `share`."""
    is_filled = np.any([build_mask(pixels, pie_slice.color) for pie_slice in pie.slices], axis=0)
    regions, _ = ndimage.label(ndimage.binary_dilation(is_filled, iterations=2))
    disk_mask = regions == np.bincount(regions[regions > 0]).argmax()
    center_y, center_x = ndimage.center_of_mass(disk_mask)
    radius = 0.8 * np.sqrt(disk_mask.sum() / np.pi)
    start_fraction = 0
    for pie_slice in pie.slices:
        for fraction in [start_fraction + 0.015, start_fraction + pie_slice.share - 0.015] * int(
            pie_slice.share > 0.03
        ):
            x = center_x + radius * np.sin(2 * np.pi * fraction)
            y = center_y - radius * np.cos(2 * np.pi * fraction)
            assert build_mask(pixels, pie_slice.color)[round(y), round(x)]
        start_fraction += pie_slice.share


def assert_markers_are_in_group_order(pixels, labeled_result):
    """Assert that the left edge has one marker per group, in order and equally spaced."""
    column = pixels[:, 12]
    runs = find_runs(
        np.any([build_mask(column, style.color) for style in labeled_result.styles], axis=0)
    )
    centers = runs.mean(axis=1)
    assert [f"#{column[int(y)]:06x}" for y in centers] == [
        style.color for style in labeled_result.styles
    ]
    assert np.diff(centers, 2) == pytest.approx(0, abs=6)  # some markers are asymmetric


def assert_bars_have_group_color(pixels, labeled_result, group_number):
    colors = {
        style.color for style in labeled_result.styles if build_mask(pixels, style.color).any()
    }
    has_rows = labeled_result.profiles[group_number - 1].row_count > 0
    assert colors == ({labeled_result.styles[group_number - 1].color} if has_rows else set())


@pytest.mark.parametrize("case_name", RESULT_FACTORIES)
def test_every_figure_paints_at_any_size_on_any_thread(qapp, case_name):
    labeled_result = RESULT_FACTORIES[case_name]()
    figures = [
        HeatMap(labeled_result, 1),
        PieChart.from_group(labeled_result, len(labeled_result.styles)),
    ]
    figures += [
        ProfileChart(labeled_result, group_number)
        for group_number in {1, len(labeled_result.styles)}
    ]
    figures += [
        create_crosstab_chart(labeled_result, comparison)
        for comparison in compare_columns(labeled_result.result.grouping)
    ]
    assert len(figures) >= 5
    with ThreadPoolExecutor(1) as pool:
        for figure in figures:
            pixels = pool.submit(
                render_pixels, figure, 700, round(figure.compute_height(700))
            ).result()
            if isinstance(figure, PieChart):
                assert_pie_sectors_match_shares(pixels, figure)
            elif isinstance(figure, ProfileChart):
                assert_bars_have_group_color(pixels, labeled_result, figure.group_number)
            else:
                assert_markers_are_in_group_order(pixels, labeled_result)
            for width, height in [(1, 1), (60, 40), (150, 600), (1600, 90)]:
                render_pixels(figure, width, height, DARK_THEME)


def test_bar_lengths_are_proportional_to_the_means(qapp):
    labeled_result = fit_labeled_result(generate_dirichlet_groups()[0])
    pixels = render_pixels(ProfileChart(labeled_result, 2), 2000, 300)
    bar_lengths = (pixels[:270] == int(labeled_result.styles[1].color[1:], 16)).sum(axis=1)
    start_indices = np.flatnonzero(np.diff(bar_lengths > 0, prepend=False))[::2]
    means = labeled_result.profiles[1].means
    assert bar_lengths[start_indices + 1] / bar_lengths.max() == pytest.approx(
        means / means.max(), abs=0.005
    )


def find_marker_y_coordinates(pixels, labeled_result):
    """Return the y coordinate of each group's marker, which is centered in its band."""
    return [
        int(np.flatnonzero(build_mask(pixels[:, 12], style.color)).mean())
        for style in labeled_result.styles
    ]


def create_result_with_column(values, groups, cells):
    grouping = create_grouping(create_table(values, answer=cells), groups)
    labeled_result = LabeledResult.from_result(
        replace(fit_labeled_result(values).result, grouping=grouping)
    )
    return labeled_result, compare_columns(grouping, ["answer"])[0]


def test_heat_map_is_red_where_a_group_mean_is_above_the_overall_mean(qapp):
    values, groups = generate_dirichlet_groups()
    values = values[:, [3, 2, 4, 0, 5, 1]]
    labeled_result = create_result_from_groups(values, groups)
    pixels = render_pixels(HeatMap(labeled_result), 900, 400)
    for group, y in enumerate(find_marker_y_coordinates(pixels, labeled_result), 1):
        pixel_row = pixels[y - 25].astype(int)  # above the cells' text
        redness = (pixel_row >> 16) - (pixel_row & 0xFF)
        start, end = np.flatnonzero(pixel_row != 0xFFFFFF)[[0, -1]]
        cell_redness = redness[(start + (end - start) * (np.arange(6) + 0.5) / 6).astype(int)]
        z_scores = (values[groups == group].mean(axis=0) - values.mean(axis=0)) / values.std(axis=0)
        is_far_from_mean = np.abs(z_scores) > 0.3
        assert (
            np.sign(cell_redness[is_far_from_mean]).tolist()
            == np.sign(z_scores[is_far_from_mean]).tolist()
        )
        assert cell_redness.argmax() == z_scores.argmax()


def test_stacked_bar_segments_are_proportional_to_level_shares(qapp):
    values, groups = generate_dirichlet_groups((100, 100, 100))
    counts = np.array([[10, 30, 60], [50, 25, 25], [20, 70, 10]])
    cells = np.empty(300, "U1")
    for group, level_counts in enumerate(counts, 1):
        cells[groups == group] = np.repeat(["a", "b", "c"], level_counts)
    labeled_result, comparison = create_result_with_column(values, groups, cells)
    pixels = render_pixels(create_crosstab_chart(labeled_result, comparison), 1200, 400)
    legend_colors = [
        pixels[9, start + 2]
        for start, end in find_runs(pixels[9] != 0xFFFFFF)
        if end - start >= 10 and len(set(pixels[9, start : start + 10])) == 1
    ]
    for y, level_counts in zip(
        find_marker_y_coordinates(pixels, labeled_result), counts, strict=True
    ):
        pixel_row = pixels[y - 25]  # above the segments' text
        segments = find_runs(pixel_row != 0xFFFFFF)
        assert pixel_row[segments[:, 0]].tolist() == legend_colors
        widths = np.diff(segments).ravel()
        assert widths / widths.sum() == pytest.approx(level_counts / 100, abs=0.003)


def test_boxes_span_the_group_quartiles_on_a_shared_axis(qapp):
    values, groups = generate_dirichlet_groups()
    cells = np.random.default_rng(0).gamma(3, 4, len(groups)) + 9 * (groups % 3)
    labeled_result, comparison = create_result_with_column(values, groups, cells)
    pixels = render_pixels(BoxPlot(labeled_result, comparison), 1200, 400)
    positions, quartiles = [], []
    for style, y in zip(
        labeled_result.styles, find_marker_y_coordinates(pixels, labeled_result), strict=True
    ):
        pixel_row = pixels[y - 15]  # above the whiskers and the mean's dot
        left, right = np.flatnonzero(build_mask(pixel_row, style.color))[[0, -1]]
        positions += [left, np.flatnonzero(build_mask(pixel_row, LIGHT_THEME.text)).mean(), right]
        quartiles += np.quantile(cells[groups == style.number], [0.25, 0.5, 0.75]).tolist()
    slope, intercept = np.polyfit(quartiles, positions, 1)
    assert slope > 10
    assert positions == pytest.approx(slope * np.array(quartiles) + intercept, abs=1.5)


def test_pie_shares_sum_to_one_and_slice_colors_are_unique(qapp):
    labeled_result = fit_labeled_result(generate_dirichlet_groups(part_count=40)[0])
    for group_number in (1, 2, 3):
        slices = PieChart.from_group(labeled_result, group_number).slices
        assert sum(pie_slice.share for pie_slice in slices) == pytest.approx(1)
        assert slices[0].share == pytest.approx(
            labeled_result.profiles[group_number - 1].means.max()
        )
        assert len({pie_slice.color for pie_slice in slices}) == len(slices)
        assert slices[-1].name == "34 others"


def test_distinctive_parts_include_the_dominant_part_of_each_group():
    labeled_result = fit_labeled_result(
        generate_dirichlet_groups((200, 100, 8), 300, 3000, 20)[0][:, ::-1]
    )
    part_indices = select_distinctive_parts(
        labeled_result.result.grouping, labeled_result.profiles, 3
    )
    assert part_indices.tolist() == [299, 298, 297]
    assert format_truncation_notice(3, labeled_result) == "The 3 most telling of 300 parts."
