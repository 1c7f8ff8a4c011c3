"""The frames of a fit's animation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.projection.replay import replay_fit
from engine.projection.timeline import TimelineOptions, create_timeline, locate_time
from engine.projection.viewport import Viewport
from gui.figures.convergence import ProgressPlot
from gui.figures.legend import MEAN_MARKER, Legend
from gui.figures.projection_plot import ProjectionPlot
from gui.figures.scatter import MAX_MARKERS
from gui.figures.scene_plots import plot_animation, plot_result
from gui.state.animation_frames import iterate_frames
from gui.state.labeled_result import LabeledResult
from gui.state.scene import Scene
from gui.state.theme import Theme
from gui.widgets.fit_captions import describe_keyframe
from gui.widgets.painting import ALIGN_CENTER, Figure, draw_text

# A GIF's durations are multiples of 10 ms. A slower timeline has longer frames, not more of them.
FRAME_DURATION_MS, MAX_FRAMES, LAST_FRAME_DURATION_MS = 50, 130, 2500
CAPTION_HEIGHT, CAPTION_FONT_SIZE = 36, 16
SIDE_WIDTH, SIDE_GAP, MAX_CURVE_HEIGHT, MIN_CURVE_HEIGHT = 230, 12, 230, 110


@dataclass(frozen=True, eq=False)
class CaptionedFrame:
    """The plot under its caption, beside the legend and the curve."""

    caption: str
    plot: ProjectionPlot
    legend: Legend
    curve: ProgressPlot

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        box = QRectF(rect.left(), rect.top(), rect.width(), CAPTION_HEIGHT)
        draw_text(painter, box, self.caption, theme.text, ALIGN_CENTER, CAPTION_FONT_SIZE, True)
        rect = rect.adjusted(0, CAPTION_HEIGHT, 0, 0)
        self.plot.paint(painter, rect.adjusted(0, 0, -SIDE_WIDTH - SIDE_GAP, 0), theme)
        side_rect = rect.adjusted(rect.width() - SIDE_WIDTH, SIDE_GAP, 0, 0)
        self.legend.paint(painter, side_rect.topLeft(), theme)
        height = min(side_rect.height() - self.legend.size.height() - SIDE_GAP, MAX_CURVE_HEIGHT)
        if height >= MIN_CURVE_HEIGHT:
            side_rect.setTop(side_rect.bottom() - height)
            self.curve.paint(painter, side_rect, theme)


def iter_frames(
    scene: Scene,
    viewport: Viewport,
    labeled_result: LabeledResult,
    options: TimelineOptions,
    progress: ProgressCallback,
) -> Iterator[tuple[Figure, int]]:
    """Yield each frame's figure and duration in milliseconds, as the window plays them."""
    result, check_cancelled = labeled_result.result, report_fixed_fraction(progress, 0)
    replay = replay_fit(result, check_cancelled)
    keyframes = create_timeline(replay, result, options, check_cancelled)
    frames = list(iterate_frames(scene, replay, keyframes))
    entries = plot_result(scene, viewport).with_export_options(labeled_result.styles).legend_entries
    # The centers are numbered, so they need no entry.
    entries = tuple(entry for entry in entries if entry.number != MEAN_MARKER)
    legend = Legend.from_entries(entries, SIDE_WIDTH, True)
    total_ms = sum(keyframe.duration_ms for keyframe in keyframes)
    interval_ms = max(FRAME_DURATION_MS, 10 * int(np.ceil(total_ms / MAX_FRAMES / 10)))
    times_ms = [0, *np.arange(keyframes[0].duration_ms + interval_ms, total_ms, interval_ms)]
    durations_ms = [*np.diff([*times_ms, total_ms]).round(-1).clip(20), LAST_FRAME_DURATION_MS]
    for time_ms, duration_ms in zip([*times_ms, np.inf], durations_ms, strict=True):
        progress(min(time_ms / total_ms, 1))
        position, fraction = locate_time(keyframes, time_ms)
        plot = plot_animation(scene, viewport, frames, position, fraction)
        plot = replace(plot, legend_entries=(), max_markers=MAX_MARKERS, is_export=True)
        curve = ProgressPlot.from_timeline(replay.steps, keyframes, position, fraction)
        caption = describe_keyframe(keyframes[position])
        yield CaptionedFrame(caption, plot, legend, curve), int(duration_ms)
