"""Native bar charts, whose bars line up with the rows of a table.

The table names the bars, because PowerPoint cuts an axis label short instead of making room for it.
"""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xlsxwriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import (
    XL_CHART_TYPE,
    XL_LABEL_POSITION,
    XL_LEGEND_POSITION,
    XL_TICK_LABEL_POSITION,
    XL_TICK_MARK,
)
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Pt

from engine.core.arrays import FloatArray
from engine.export.deck.canvas import RULE_COLOR, Box, Slide, set_fill
from engine.export.deck.tables import PADDING_X, PADDING_Y, TableLayout
from engine.export.deck.text import Text, clean_text

# The width that is kept free for the label of the longest bar, in multiples of the font size.
LABEL_WIDTH_EM = 4.5
MAX_BAR_THICKNESS = 26
BAR_FRACTION = 0.68  # of a row's height


class Series(NamedTuple):
    name: str
    values: FloatArray  # NaN is blank
    colors: Sequence[str]  # one for the series, or one for each bar


class _TextSafeChartData(CategoryChartData):
    """Chart data whose workbook has text cells where python-pptx's would have formulas or links."""

    @property
    def xlsx_blob(self) -> bytes:
        with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            number_style = workbook.add_format({"num_format": self.number_format})
            sheet.set_column(0, len(self), 24)
            for row, category in enumerate(self.categories, 1):
                sheet.write_string(row, 0, category.label)
            for column, series in enumerate(self, 1):
                sheet.write_string(0, column, series.name)
                sheet.write_column(1, column, series.values, number_style)
        return buffer.getvalue()


def add_bar_chart(
    slide: Slide,
    box: Box,
    table: TableLayout,
    categories: Sequence[str],
    series: Sequence[Series],
    number_format: str,
    name: str,
    max_value: float | None = None,
) -> None:
    """Add a bar for each body row of `table`.

    One series gets labels and a heading, and several a legend.
    """
    chart_data: Any = _TextSafeChartData(number_format)  # type: ignore[no-untyped-call]
    chart_data.categories = list(map(clean_text, categories))
    for each in series:
        values = [None if np.isnan(value) else value for value in each.values.tolist()]
        chart_data.add_series(clean_text(each.name), values)
    box, legend_height = box._replace(height=sum(table.heights)), table.heights[0]
    if len(series) == 1:
        heading_box = Box(
            box.left + PADDING_X,
            box.top + PADDING_Y,
            box.width - PADDING_X,
            legend_height - PADDING_Y,
        )
        slide.add_text(heading_box, [Text(name, is_bold=True)], table.font_size)
        box, legend_height = box.remove_top(legend_height), 0
    frame = slide.shapes.add_chart(
        XL_CHART_TYPE.BAR_CLUSTERED, *slide.canvas.convert_box(box), chart_data
    )
    frame.name, chart = name, frame.chart
    frame.element.xpath(".//p:cNvPr")[0].set("descr", name)
    chart.has_title, chart.has_legend = False, len(series) > 1
    chart.font.size = Pt(max(slide.canvas.convert_font_size(table.font_size), 1))
    chart.font._element.append(_create_fill(slide.canvas.format_color()))
    header_fraction = legend_height / box.height
    plot_area = chart.element.chart.plotArea
    _set_layout(plot_area, Box(0.02, header_fraction, 0.96, 1 - header_fraction), is_inner=True)
    if chart.has_legend:
        chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.TOP, False
        _set_layout(chart.legend._element, Box(0, 0, 1, header_fraction))
    plot = chart.plots[0]
    row_height = table.heights[-1]
    bars_height = min(BAR_FRACTION * row_height, MAX_BAR_THICKNESS)
    plot.gap_width = min(round(100 * len(series) * (row_height / bars_height - 1)), 500)
    plot.vary_by_categories = False
    for plotted_series, each in zip(plot.series, series, strict=True):
        _set_colors(plotted_series, each.colors)
    label_fraction = 0.0
    if len(series) == 1:
        labels, label_fraction = (
            plot.series[0].data_labels,
            LABEL_WIDTH_EM * table.font_size / box.width,
        )
        labels.show_value, labels.position = True, XL_LABEL_POSITION.OUTSIDE_END
        labels.number_format, labels.number_format_is_linked = number_format, False
    values_array = np.nan_to_num([each.values for each in series])
    _set_axes(
        chart,
        float(values_array.min()),
        max_value or float(values_array.max()),
        min(label_fraction, 0.3),
    )
    line = chart.category_axis.format.line
    line.width = Pt(0.75)
    line._ln.append(_create_fill(slide.canvas.format_color(RULE_COLOR)))


def _set_axes(chart: Any, low: float, high: float, label_fraction: float) -> None:
    category_axis, value_axis = chart.category_axis, chart.value_axis
    category_axis.reverse_order, category_axis.major_tick_mark = True, XL_TICK_MARK.NONE
    category_axis.tick_label_position = XL_TICK_LABEL_POSITION.NONE
    value_axis.visible = value_axis.has_major_gridlines = False
    low, high = min(low, 0), max(high, 0)
    margin = (high - low or 1) * label_fraction / (1 - label_fraction * (1 + (low < 0)))
    value_axis.minimum_scale = low - margin if low < 0 else 0
    value_axis.maximum_scale = high + margin or 1


def _set_colors(series: Any, colors: Sequence[str]) -> None:
    series.invert_if_negative = False
    points = list(zip(series.points, colors, strict=True)) if len(colors) > 1 else []
    for target, color in [(series, colors[0]), *points]:
        set_fill(target.format.fill, color)


def _create_fill(color_xml: str) -> Any:
    return parse_xml(f"<a:solidFill {nsdecls('a')}>{color_xml}</a:solidFill>")


def _set_layout(element: Any, box: Box, is_inner: bool = False) -> None:
    """Position a plot area or a legend at `box`, in fractions of the chart."""
    settings = {"layoutTarget": "inner"} if is_inner else {}
    settings |= {"xMode": "edge", "yMode": "edge"} | dict(zip("xywh", map(str, box), strict=True))
    children = "".join(f'<c:{tag} val="{value}"/>' for tag, value in settings.items())
    xml = f"<c:layout {nsdecls('c')}><c:manualLayout>{children}</c:manualLayout></c:layout>"
    for old_layout in element.findall(qn("c:layout")):
        element.remove(old_layout)
    element.insert(len(element.findall(qn("c:legendPos"))), parse_xml(xml))
