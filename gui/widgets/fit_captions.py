"""The text that says what a frame of the fit's animation shows."""

from collections.abc import Sequence

from engine.clustering.events import Step
from engine.clustering.registry import METHODS
from engine.core.translation import _, ngettext
from engine.models.mixture import Mixture
from engine.models.model import NO_GROUP
from engine.projection.timeline import Keyframe


def describe_search(step: Step | None) -> str:
    if step is None:
        return _("Finding groups…")
    template = ngettext("Trying {count} group…", "Trying {count} groups…", step.n_components)
    return f"{template.format(count=step.n_components)} · {_(METHODS[step.model.method].label)}"


def describe_keyframe(keyframe: Keyframe) -> str:
    """Return the caption of `keyframe.phase`, or "" if it has none."""
    model = keyframe.step.model
    is_mixture, count = isinstance(model.components, Mixture), model.group_count
    piece_count = sum(group != NO_GROUP for group in model.component_groups)
    match keyframe.phase:
        case "rows":
            return _("Each dot is a row, in no group yet")
        case "start":
            template = ngettext(
                "Start from {count} rough guess", "Start from {count} rough guesses", piece_count
            )
            return template.format(count=piece_count)
        case "e_step" if is_mixture:
            return _("E-step: each row blends the colours of its likely groups")
        case "e_step":
            return _("Assign: each row takes the colour of the nearest centre")
        case "m_step" if keyframe.iteration > (keyframe.color_iteration or 0) + 1:
            return _("Several steps at once: the groups keep moving")
        case "m_step" if is_mixture:
            return _("M-step: each group moves and reshapes to fit its rows")
        case "m_step":
            return _("Update: each centre moves to fit its rows")
        case "repeat":
            return _("Repeat both steps until little changes")
        case "recolor":
            return _("The groups adjust to their rows, and the rows change colour")
        case "jump":
            return _("Move to the best fit that the search found")
        case "merge":
            return _("Merge the nearest clusters: {count} left").format(count=piece_count)
        case "settled" if piece_count > count:
            template = ngettext(
                "Settled: {pieces} pieces make {count} group",
                "Settled: {pieces} pieces make {count} groups",
                count,
            )
            return template.format(pieces=piece_count, count=count)
        case "settled":
            template = ngettext("Settled on {count} group", "Settled on {count} groups", count)
            return template.format(count=count)
        case "stopped":
            return _("Stopped before it had settled")
    return ""


def describe_position(keyframes: Sequence[Keyframe], position: int, fraction: float) -> str:
    """Return the number of a frame's step, or of those between which it is interpolated."""
    keyframe = keyframes[position]
    if keyframe.phase == "rows":
        return ""
    if fraction == 1 or keyframe.phase == "start" or keyframes[position - 1].phase == "rows":
        template = _("Step {step:,} of {last:,}")
        return template.format(step=keyframe.iteration, last=keyframes[-1].iteration)
    first = keyframes[position - 1].iteration
    if first == keyframe.iteration:  # only the colors change
        return _("Blending into step {step:,}").format(step=first)
    return _("Between steps {first:,} and {second:,}").format(
        first=first, second=keyframe.iteration
    )
