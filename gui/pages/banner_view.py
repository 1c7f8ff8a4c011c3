"""The banner as a table: a column for each group, and a block of rows for each profiled column."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
from PySide6.QtGui import QResizeEvent

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import _
from engine.summaries.banner import Banner, BannerRow, BannerSection, get_letter
from gui.state.labeled_result import GroupStyle
from gui.widgets.table_fields import Cell, CellStyle, SheetField
from gui.widgets.table_view import MAX_SUBTITLE_LINES, SheetView

type BannerFigure = Literal["values", "indices", "counts"]

MAX_LABEL_WIDTH_PX, MIN_GROUP_WIDTH_PX, MAX_GROUP_WIDTH_PX = 190, 54, 170
# Figures are padded to this many digits, so that they line up whatever letters follow them.
FIGURE_LENGTH, DIGIT_SPACE = 4, "\u2007"
STYLE_BY_DIRECTION: dict[int, CellStyle] = {1: "above", 0: "", -1: "below"}


class BannerView(SheetView):
    def __init__(self) -> None:
        super().__init__(_("Table by group"))
        self._min_group_widths: list[int] = []

    def show_sections(
        self,
        banner: Banner,
        sections: Sequence[BannerSection],
        styles: Sequence[GroupStyle],
        figure: BannerFigure,
        has_headings: bool,
    ) -> None:
        lines = [_create_base_cells(_("Base (rows)"), np.append(banner.bases.sum(), banner.bases))]
        if banner.effective_bases is not None:
            lines.append(_create_base_cells(_("Effective base"), banner.effective_bases))
        for section in sections:
            if has_headings:
                comparison = section.comparison
                text = f"{comparison.column} · {comparison.verdict}"
                heading = Cell(text, "heading", tooltip=f"{text}\n{comparison.format_test()}")
                lines.append([heading, *[Cell("")] * (len(styles) + 1)])
            lines += [_create_cells(row, figure) for row in section.rows]
            if (section.bases != banner.bases).any():
                bases = np.append(section.bases.sum(), section.bases)
                lines.append(_create_base_cells(_("Base (rows)"), bases))
        columns = list(zip(*lines, strict=True))
        fields = [
            SheetField(title, cells.__getitem__, is_numeric=False)
            for title, cells in zip(("", _("Overall")), columns, strict=False)
        ]
        fields += [
            SheetField(
                get_letter(index), cells.__getitem__, False, subtitle=style.name, group=style
            )
            for index, (style, cells) in enumerate(zip(styles, columns[2:], strict=True))
        ]
        self.show_sheet(fields, np.arange(len(lines)))
        widths = [self.measure_cells(cells) for cells in columns]
        self.setColumnWidth(0, min(widths[0], MAX_LABEL_WIDTH_PX))
        self._min_group_widths = [
            max(width, MIN_GROUP_WIDTH_PX, self._measure_wrapped_name(style.name))
            for width, style in zip(widths[2:], styles, strict=True)
        ]
        self._resize_group_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._resize_group_columns()

    def _resize_group_columns(self) -> None:
        """Share the width between the groups, so that long names do not push any out of view."""
        widths = self._min_group_widths
        spare_width = self.viewport().width() - self.columnWidth(0) - self.columnWidth(1)
        extra_width = max(spare_width - sum(widths), 0) // max(len(widths), 1)
        for index, width in enumerate(widths, 2):
            self.setColumnWidth(index, max(min(width + extra_width, MAX_GROUP_WIDTH_PX), width))
        self.updateGeometries()  # the header's height depends on how the names wrap

    def _measure_wrapped_name(self, name: str) -> int:
        """Return a column width at which `name` fits the header, with its words unbroken."""
        word_width = self.measure_cells([Cell(word) for word in re.split(r"[^!-~]", name)])
        share_width = round(self.measure_cells([Cell(name)]) / (MAX_SUBTITLE_LINES - 1.5))
        return min(max(word_width, share_width), MAX_GROUP_WIDTH_PX)


def _create_base_cells(label: str, bases: FloatArray | IntArray) -> list[Cell]:
    texts = [label, *(_pad_figure(f"{base:,.0f}") for base in bases.tolist())]
    return [Cell(text, "muted") for text in texts]


def _create_cells(row: BannerRow, figure: BannerFigure) -> list[Cell]:
    total_text, texts = row.format_value(row.total), list(map(row.format_value, row.values))
    if figure == "indices":
        total_text = "–" if np.isnan(row.indices).all() else "100"
        texts = [row.format_index(index) or "–" for index in range(len(texts))]
    elif figure == "counts" and row.is_share:
        counts = [row.counts.sum(), *row.counts]
        total_text, *texts = ("–" if np.isnan(count) else f"{count:,.0f}" for count in counts)
    group_cells = [
        Cell(f"{_pad_figure(text)} {row.format_letters(index)}".rstrip(), STYLE_BY_DIRECTION[sign])
        for index, (text, sign) in enumerate(zip(texts, row.directions.tolist(), strict=True))
    ]
    return [Cell(row.label), Cell(_pad_figure(total_text)), *group_cells]


def _pad_figure(text: str) -> str:
    return DIGIT_SPACE * (FIGURE_LENGTH - len(text.replace(",", "").replace(".", ""))) + text
