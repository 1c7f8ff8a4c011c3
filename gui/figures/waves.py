"""A chart of each group's share in each wave, with its interval and its change."""

from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from engine.core.translation import _, ngettext
from engine.prediction.waves import Wave, WaveComparison, WaveShift
from gui.state.labeled_result import GroupStyle
from gui.state.theme import Theme
from gui.widgets.painting import (
    ALIGN_RIGHT,
    FONT_SIZE,
    SMALL_FONT_SIZE,
    create_pen,
    draw_marker,
    draw_text,
    with_opacity,
)

LINE_HEIGHT, INDENT = 19, 20
# Of the columns for the share, its interval, its change and its change since the first wave.
COLUMN_WIDTHS = (56, 92, 74, 84)
# The space above each group, in lines.
GROUP_GAP = 0.3


@dataclass(frozen=True)
class WaveChart:
    comparison: WaveComparison
    styles: tuple[GroupStyle, ...]  # of the groups to show

    def compute_height(self, width: float) -> float:
        wave_count = len(self.comparison.waves)
        group_lines = len(self.styles) * (wave_count + 1 + GROUP_GAP)
        return LINE_HEIGHT * (wave_count + 1 + group_lines + 1 + 2 * GROUP_GAP)

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        scale = min(rect.height() / self.compute_height(rect.width()), 1)
        painter.save()
        painter.translate(rect.topLeft())
        painter.scale(scale, scale)
        self._paint_lines(painter, QRectF(0, 0, rect.width() / scale, LINE_HEIGHT), theme)
        painter.restore()

    def _paint_lines(self, painter: QPainter, line: QRectF, theme: Theme) -> None:
        """Paint from `line` downwards."""
        waves = self.comparison.waves
        widths = COLUMN_WIDTHS[: 3 + (len(waves) > 2)]
        numbers_left = line.right() - sum(widths)
        max_share = max(w.compute_interval(s.number)[1] for w in waves for s in self.styles)
        bar_scale = (numbers_left - 2 * INDENT) / max_share

        def advance(line_count: float = 1) -> None:
            line.translate(0, line_count * LINE_HEIGHT)

        def draw_cell(index: int, text: str, is_muted: bool = False, is_bold: bool = False) -> None:
            box = QRectF(numbers_left + sum(widths[:index]), line.top(), widths[index], LINE_HEIGHT)
            color, size = (
                (theme.muted_text, SMALL_FONT_SIZE) if is_muted else (theme.text, FONT_SIZE)
            )
            draw_text(painter, box, text, color, ALIGN_RIGHT, size, is_bold)

        def draw_change(index: int, shift: WaveShift, group: int) -> None:
            points, is_significant = 100 * shift.changes[group], shift.is_significant(group)
            arrow = ("▲ " if points > 0 else "▼ ") * is_significant
            draw_cell(index, f"{arrow}{points:+z.1f}".replace("-", "−"), is_bold=is_significant)

        for number, wave in enumerate(waves, 1):
            draw_text(painter, line, str(number), theme.muted_text, font_size=SMALL_FONT_SIZE)
            draw_text(painter, line.adjusted(INDENT, 0, 0, 0), self._describe(wave), theme.text)
            advance()
        advance(GROUP_GAP)
        headings = _("Share"), _("95% interval"), _("Change"), _("Since wave 1")
        for index, heading in enumerate(headings[: len(widths)]):
            draw_cell(index, heading, is_muted=True)
        advance()
        for style in self.styles:
            painter.setPen(create_pen(theme.grid))
            painter.drawLine(line.topLeft(), line.topRight())
            advance(GROUP_GAP / 2)
            group = style.number
            draw_marker(painter, QPointF(7, line.center().y()), group, style.color, 4.5)
            draw_text(painter, line.adjusted(INDENT, 0, 0, 0), style.name, theme.text, is_bold=True)
            for index, wave in enumerate(waves):
                advance()
                (low, high), share = wave.compute_interval(group), wave.shares[group]
                label_box = line.adjusted(INDENT, 0, 0, 0)
                draw_text(
                    painter, label_box, str(index + 1), theme.muted_text, font_size=SMALL_FONT_SIZE
                )
                bar = QRectF(2 * INDENT, line.top() + 3, share * bar_scale, LINE_HEIGHT - 6)
                painter.fillRect(bar, with_opacity(style.color, 0.8 if wave is waves[-1] else 0.35))
                painter.setPen(create_pen(theme.text, 1.2))
                ends = (
                    QPointF(bar.left() + end * bar_scale, bar.center().y()) for end in (low, high)
                )
                painter.drawLine(*ends)
                draw_cell(0, f"{share:.1%}")
                draw_cell(1, f"{100 * low:.1f}–{high:.1%}", is_muted=True)
                if index:
                    draw_change(2, self.comparison.shifts[index - 1], group)
            if len(waves) > 2:
                draw_change(3, self.comparison.overall_shift, group)
            advance(1 + GROUP_GAP / 2)
        advance(GROUP_GAP)
        legend = _("Changes are in points. ▲ ▼ Beyond chance, allowing for the number of tests.")
        draw_text(painter, line, legend, theme.muted_text, font_size=SMALL_FONT_SIZE)

    def _describe(self, wave: Wave) -> str:
        template = ngettext("{rows:,} row", "{rows:,} rows", wave.row_count)
        items = [wave.name, template.format(rows=wave.row_count)]
        if self.comparison.is_weighted:
            items.append(_("weighted, effective base {size:,.0f}").format(size=wave.effective_size))
        return " · ".join(items)
