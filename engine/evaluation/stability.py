"""The verdict on each group, and its reason, from the group's recovery and separation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from engine.core.arrays import FloatArray
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.translation import N_, _
from engine.evaluation.intervals import compute_intervals
from engine.evaluation.recovery import Recovery, compute_recoveries
from engine.evaluation.reselection import iterate_reselections
from engine.evaluation.separation import Separation, classify_separations
from engine.selection.result import Result

Verdict = Literal["solid", "fair", "doubtful"]
VERDICT_LABELS = {"solid": N_("solid"), "fair": N_("fair"), "doubtful": N_("doubtful")}
SEPARATION_REASONS = {
    "gap": N_("It comes back, and a gap separates it from every other group."),
    "shape": N_("It comes back, but there is no clear gap between it and “{group}”."),
    "none": N_("No gap separates it from “{group}”: they may be slices of one cloud."),
}
CHANGE_REASONS = {
    "merged": N_("In {count} of {total} resamples, it becomes one group with “{group}”."),
    "split": N_("In {count} of {total} resamples, it breaks into smaller groups."),
    "reassigned": N_("It gains or loses rows from one resample to the next."),
}

# Mean Jaccard indices, as in Hennig's guidelines. A "solid" group keeps nearly all its rows in a
# resample; below MIN_FAIR_SCORE, over a quarter of them change group.
MIN_SOLID_SCORE, MIN_FAIR_SCORE = 0.85, 0.6
# The completed fractions of the job after the intervals, and after the repeated selections.
INTERVALS_PROGRESS, RECOVERY_PROGRESS = 0.15, 0.95


@dataclass(frozen=True, eq=False)
class Stability:
    recovery: Recovery
    separation: Separation
    share_interval: tuple[float, float]  # 95% interval for its share of the rows
    mean_intervals: FloatArray  # 2 × parts: 95% intervals for its mean shares

    @property
    def score(self) -> float:
        """The recovery score, rounded as it is displayed so that it agrees with the verdict."""
        return round(self.recovery.score, 2)

    @property
    def verdict(self) -> Verdict:
        if self.separation.kind == "none" or self.score < MIN_FAIR_SCORE:
            return "doubtful"
        has_gap = self.separation.kind == "gap"
        return "solid" if self.score >= MIN_SOLID_SCORE and has_gap else "fair"

    @property
    def verdict_label(self) -> str:
        return _(VERDICT_LABELS[self.verdict])

    def format_reason(self, group_names: Sequence[str]) -> str:
        """Return a sentence on what decided the verdict: the score, or else the separation."""
        recovery, separation = self.recovery, self.separation
        if self.score < (MIN_FAIR_SCORE if separation.kind == "none" else MIN_SOLID_SCORE):
            template, other_group = CHANGE_REASONS[recovery.change], recovery.merged_group
        else:
            template, other_group = SEPARATION_REASONS[separation.kind], separation.neighbor
        return _(template).format(
            count=recovery.change_count,
            total=recovery.subsample_count,
            group=("", *group_names)[other_group],
        )


def compute_stability(
    result: Result, progress: ProgressCallback = ignore_progress
) -> tuple[Stability, ...]:
    """Return the Stability of each group, in order. `progress` may raise to cancel.

    Known classes have none, since cross-validation tests them.
    """
    if result.is_supervised:
        return ()

    def scale_progress(start: float, end: float) -> ProgressCallback:
        return lambda fraction: progress(start + fraction * (end - start))

    share_intervals, mean_intervals = compute_intervals(
        result, scale_progress(0, INTERVALS_PROGRESS)
    )
    recoveries = [Recovery(1.0)]  # a single group gets no verdict
    if result.model.group_count > 1:
        recoveries = compute_recoveries(
            iterate_reselections(result, scale_progress(INTERVALS_PROGRESS, RECOVERY_PROGRESS))
        )
    separations = classify_separations(result, scale_progress(RECOVERY_PROGRESS, 1))
    return tuple(
        Stability(
            recovery,
            separation,
            tuple(share_intervals[:, group].tolist()),
            mean_intervals[:, group],
        )
        for group, (recovery, separation) in enumerate(zip(recoveries, separations, strict=True), 1)
    )
