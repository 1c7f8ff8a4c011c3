"""The axes of a linear projection, with titles that say what each direction means."""

from engine.core.translation import _, format_list
from engine.projection.discriminant import DiscriminantPlane
from engine.projection.projections import Plane
from engine.projection.viewport import Viewport
from engine.summaries.part_names import format_part_name
from gui.figures.axes import MAX_NAME_LENGTH, Axes

# The end of an axis names further parts only while all fit this many characters.
MAX_END_NAMES, MAX_END_NAMES_LENGTH = 3, 26


def create_plane_axes(
    plane: Plane, parts: tuple[str, ...], viewport: Viewport, aspect: float | None
) -> Axes:
    if isinstance(plane, DiscriminantPlane):
        x_titles, y_titles = (_describe_ends(plane, parts, index) for index in range(2))
        # The coordinates have no unit that a reader knows, so there are no ticks.
        return Axes(viewport, x_titles, y_titles, None, None)
    if plane.columns:
        return Axes(viewport, parts[plane.columns[0]], parts[plane.columns[1]], aspect=aspect)
    ratios = plane.explained_variance_ratio
    x_label = _("Main direction ({share:.0%} of the variation)").format(share=ratios[0])
    y_label = _("Second direction ({share:.0%})").format(share=ratios[1])
    return Axes(viewport, x_label, y_label, aspect=aspect)


def _describe_ends(
    plane: DiscriminantPlane, parts: tuple[str, ...], axis_index: int
) -> tuple[str, str]:
    """Return the titles of the low and the high end of an axis."""

    def list_names(sign: int) -> str:
        indices = plane.list_end_parts(axis_index, sign)[:MAX_END_NAMES]
        names = [format_part_name(parts, index, MAX_NAME_LENGTH) for index in indices]
        while names[1:] and len(format_list(names)) > MAX_END_NAMES_LENGTH:
            names.pop()
        return format_list(names)

    low_names, high_names = list_names(-1), list_names(1)
    if not high_names:  # the high end has the strongest correlation
        return "", ""
    more_template, less_template = _("More {parts}"), _("Less {parts}")
    low_title = (more_template if low_names else less_template).format(
        parts=low_names or high_names
    )
    return f"← {low_title}", f"{more_template.format(parts=high_names)} →"
