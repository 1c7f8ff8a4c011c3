"""A plot of a fit's objective by iteration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from engine.clustering.events import Step
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray
from engine.core.translation import _
from engine.projection.timeline import Keyframe
from engine.projection.viewport import compute_padded_viewport
from gui.figures.axes import Axes, compute_integer_ticks, compute_ticks
from gui.state.theme import Theme
from gui.widgets.fit_captions import describe_position
from gui.widgets.layers import Layer
from gui.widgets.painting import (
    ALIGN_CENTER,
    ALIGN_RIGHT,
    SMALL_FONT_SIZE,
    create_pen,
    draw_polyline,
    draw_text,
    measure_text_width,
)

# A larger relative decrease in the log-likelihood indicates a restart, not rounding error.
RESTART_TOLERANCE = 1e-4
HEADER_HEIGHT, FOOTER_HEIGHT = 20, 16
# A longer curve has no dot at each iterate, since they would touch.
MAX_DOTTED_STEPS = 30
# On a curve of this many steps, a first step of over this many times the rest is not to scale.
MIN_SHORTENED_STEPS, MAX_FIRST_STEP_RATIO = 5, 3


def split_runs(steps: Sequence[Step]) -> list[Sequence[Step]]:
    """Split `steps` into separate runs, keeping only those with the last step's method."""

    def is_same_run(previous_step: Step, step: Step) -> bool:
        has_decreased = step.objective < previous_step.objective - RESTART_TOLERANCE * abs(
            previous_step.objective
        )
        has_restarted = (
            has_decreased
            and step.objective_kind == "log_likelihood"
            and step.sample_size <= previous_step.sample_size
        )
        return step.n_components == previous_step.n_components and not has_restarted

    steps = [step for step in steps if step.model.method == steps[-1].model.method]
    start_indices = [
        index for index, pair in enumerate(pairwise(steps), 1) if not is_same_run(*pair)
    ]
    return [steps[start:end] for start, end in pairwise([0, *start_indices, len(steps)])]


def get_objective_label(step: Step, has_prior: bool = False) -> str:
    """A search's steps include a mixture's log prior. A replay's do not."""
    if step.objective_kind == "log_likelihood" and not has_prior:
        return _("Log-likelihood")
    return _(METHODS[step.model.method].objective_label)


def compute_objective_curve(steps: Sequence[Step]) -> FloatArray:
    """Return the step indices and objectives, N × 2.

    When a fit moves from a sample to more rows, the same parameters are evaluated twice. The
    difference is the sampling error, which is added to all earlier objectives.
    """
    objectives = np.array([step.objective for step in steps])
    sampling_errors = np.diff(objectives) * (np.diff([step.sample_size for step in steps]) > 0)
    objectives[:-1] += sampling_errors[::-1].cumsum()[::-1]
    return np.column_stack([np.arange(len(steps)), objectives])


@dataclass(frozen=True, eq=False)
class ConvergencePlot:
    """The objective by iteration of a complete fit, with axis titles."""

    axes: Axes
    curve: FloatArray  # N × 2

    @classmethod
    def from_steps(cls, steps: Sequence[Step]) -> Self:
        curve, y_label = compute_objective_curve(steps), get_objective_label(steps[-1])
        return cls(
            Axes(compute_padded_viewport(curve), _("Step"), y_label, compute_integer_ticks), curve
        )

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        self.axes.paint(painter, rect, theme)
        pixels = self.axes.map_to_pixels(self.curve, rect)
        draw_polyline(painter, pixels, create_pen(theme.accent, 2))


@dataclass(frozen=True, eq=False)
class ProgressPlot:
    """The objective up to the displayed frame, compactly. Every curve is N × 2."""

    title: str
    value_text: str  # the objective of the last real iterate on `current_curve`
    position_text: str
    current_curve: FloatArray
    background_curves: Sequence[FloatArray]  # other runs, or the whole fit
    tick_range: tuple[float, float] | None = None  # if the y axis is to scale only within it
    is_interpolated: bool = False  # the end of `current_curve` is then an open marker

    @classmethod
    def from_search(cls, steps: Sequence[Step]) -> Self:
        curves = [compute_objective_curve(run) for run in split_runs(steps)]
        value_text = _format_objective(curves[-1][-1, 1])
        title = get_objective_label(steps[-1], has_prior=True)
        return cls(title, value_text, _("Step"), curves[-1], curves)

    @classmethod
    def from_timeline(
        cls, steps: Sequence[Step], keyframes: Sequence[Keyframe], position: int, fraction: float
    ) -> Self:
        """Plot `steps` up to the frame that is `fraction` of the way to `keyframes[position]`."""
        full_curve, title = compute_objective_curve(steps), get_objective_label(steps[-1])
        curve, tick_range = _shorten_first_step(full_curve)
        if keyframes[position].phase == "rows":
            return cls(title, "", "", curve[:0], [curve], tick_range)
        start, end = (keyframes[index].iteration for index in (max(position - 1, 0), position))
        iteration = start + fraction * (end - start)
        reached_curve = curve[: int(iteration) + 1]
        value_text = _format_objective(full_curve[int(iteration), 1])
        if iteration % 1:
            reached_curve = np.vstack([reached_curve, [iteration, np.interp(iteration, *curve.T)]])
        position_text = describe_position(keyframes, position, fraction)
        return cls(
            title, value_text, position_text, reached_curve, [curve], tick_range, fraction < 1
        )

    def paint(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        for layer in self.create_layers(rect, theme):
            layer.paint(painter)

    def create_layers(self, rect: QRectF, theme: Theme) -> list[Layer]:
        axes, axes_rect = self._create_axes(), rect.adjusted(0, HEADER_HEIGHT, 0, 4 - FOOTER_HEIGHT)

        def paint_background(painter: QPainter) -> None:
            # Grid lines could be mistaken for `background_curves`.
            axes.paint(painter, axes_rect, replace(theme, grid=theme.background))
            for curve in self.background_curves:
                pixels = axes.map_to_pixels(curve, axes_rect)
                draw_polyline(painter, pixels, create_pen(theme.border))

        pixels = axes.map_to_pixels(self.current_curve, axes_rect)
        return [
            Layer(paint_background, is_static=True),
            Layer(partial(self._paint_text, rect=rect, theme=theme)),
            Layer(partial(self._paint_curve, pixels=pixels, theme=theme)),
        ]

    def _paint_text(self, painter: QPainter, rect: QRectF, theme: Theme) -> None:
        header = QRectF(rect.left() + 4, rect.top(), rect.width() - 8, HEADER_HEIGHT)
        draw_text(painter, header, self.value_text, theme.text, ALIGN_RIGHT, is_bold=True)
        header.setRight(header.right() - measure_text_width(self.value_text, is_bold=True) - 4)
        draw_text(painter, header, self.title, theme.muted_text, font_size=SMALL_FONT_SIZE)
        footer = QRectF(rect.left(), rect.bottom() - FOOTER_HEIGHT, rect.width(), FOOTER_HEIGHT)
        draw_text(
            painter, footer, self.position_text, theme.muted_text, ALIGN_CENTER, SMALL_FONT_SIZE
        )

    def _paint_curve(self, painter: QPainter, pixels: FloatArray, theme: Theme) -> None:
        if not len(pixels):
            return
        draw_polyline(painter, pixels, create_pen(theme.accent, 2))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.accent))
        if len(self.background_curves[-1]) <= MAX_DOTTED_STEPS:
            for x, y in pixels[:-1].tolist():
                painter.drawEllipse(QPointF(x, y), 2.2, 2.2)
        painter.setPen(create_pen(theme.accent, 1.5))
        painter.setBrush(QColor(theme.background if self.is_interpolated else theme.accent))
        painter.drawEllipse(QPointF(*pixels[-1]), 3.8, 3.8)

    def _create_axes(self) -> Axes:
        points = np.concatenate(self.background_curves)
        right, low, high = max(points[:, 0].max(), 1), points[:, 1].min(), points[:, 1].max()
        if high - low < (min_range := 0.02 + 1e-6 * abs(low)):  # a flat curve
            low, high = low - min_range, high + min_range
        x_margin, y_margin = 0.03 * right, 0.08 * (high - low)
        tick_low, tick_high = self.tick_range or (low, high)
        y_ticks = compute_ticks(tick_low, tick_high, 4)
        return Axes(
            (-x_margin, low - y_margin, right + x_margin, high + y_margin),
            x_locator=compute_integer_ticks,
            y_locator=lambda _low, _high, _max_ticks: y_ticks,
        )


def _shorten_first_step(curve: FloatArray) -> tuple[FloatArray, tuple[float, float] | None]:
    """Move a first point that would flatten the rest of `curve` to just outside their range.

    Return that range too, or None if `curve` is unchanged.
    """
    if len(curve) < MIN_SHORTENED_STEPS:
        return curve, None
    low, high = float(curve[1:, 1].min()), float(curve[1:, 1].max())
    excess = max(low - curve[0, 1], curve[0, 1] - high)
    if not 0 < MAX_FIRST_STEP_RATIO * (high - low) < excess:
        return curve, None
    margin = (high - low) / 2
    return curve.clip([0, low - margin], [np.inf, high + margin]), (low, high)


def _format_objective(objective: float) -> str:
    return f"{objective:,.2f}".replace("-", "−")
