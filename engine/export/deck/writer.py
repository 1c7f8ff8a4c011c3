"""Export of a result as a PowerPoint deck."""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from engine import __version__
from engine.core.atomic_files import check_not_same_file, write_atomically
from engine.core.progress import ProgressCallback, ignore_progress, report_fixed_fraction
from engine.core.transforms import Filter, get_transforms
from engine.core.translation import _
from engine.evaluation.stability import Stability
from engine.export.deck.canvas import Box, Canvas
from engine.export.deck.comparison_slides import add_banner_slides, add_means_slides
from engine.export.deck.content import DeckContent
from engine.export.deck.group_slides import add_group_slide, add_overview_slides
from engine.export.deck.method_slides import add_method_slides
from engine.export.deck.text import clean_text
from engine.models.grouping import Grouping
from engine.selection.result import Result
from engine.summaries.banner import create_banner
from engine.summaries.profiled_columns import redact_pipeline

MAX_PROPERTY_LENGTH = 255  # of a document property
COVER_BAND = Box(0, 450, 960, 90)


def check_template(path: Path) -> None:
    """Raise InputError if no deck can be made from the template at `path`."""
    Canvas(path)


def write_deck(
    path: Path,
    result: Result,
    group_names: Sequence[str],
    colors: Sequence[str],
    assigned_grouping: Grouping | None = None,
    profiled_columns: Collection[str] | None = None,
    template_path: Path | None = None,
    stabilities: Sequence[Stability] = (),
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Describe the fitted rows, or `assigned_grouping` if given. `progress` may raise to cancel."""
    check_not_same_file(template_path, path)
    canvas, grouping = Canvas(template_path), assigned_grouping or result.grouping
    banner = create_banner(grouping, profiled_columns, report_fixed_fraction(progress, 0))
    content = DeckContent.from_grouping(grouping, group_names, colors, banner)
    groups = [group for group in content.groups if group.profile.row_count]
    steps: list[Callable[[Canvas, DeckContent], None]] = [_add_cover, add_overview_slides]
    steps += [add_means_slides] * (len(groups) > 1)
    steps += [partial(add_group_slide, group=group) for group in groups]
    steps += [add_banner_slides] * (len(groups) > 1 and bool(banner.sections))
    steps.append(partial(add_method_slides, result=result, stabilities=stabilities))
    for index, add_slides in enumerate(steps, 1):
        add_slides(canvas, content)
        progress(index / (len(steps) + 1))
    with write_atomically(path) as temporary_path:
        canvas.presentation.save(temporary_path)
        progress(1.0)


def _add_cover(canvas: Canvas, content: DeckContent) -> None:
    title = _("Groups in {file}").format(
        file=Path(content.grouping.table.name).stem.replace("_", " ")
    )
    filters = get_transforms(redact_pipeline(content.grouping), Filter)
    slide = canvas.add_cover(
        title, " · ".join([content.format_base().rstrip(".。"), *map(str, filters)])
    )
    if canvas.is_built_in:  # a band of the groups' colors, in proportion to their sizes
        band, shares = COVER_BAND, content.grouping.group_shares[1:].tolist()
        for group, share in zip(content.groups, shares, strict=True):
            if share:
                segment, band = band.split_columns(COVER_BAND.width * share / sum(shares))
                slide.add_rectangle(segment, group.color)
    properties = canvas.presentation.core_properties
    properties.title = clean_text(title)[:MAX_PROPERTY_LENGTH]
    properties.last_modified_by = f"Partwise {__version__}"
    properties.created = properties.modified = datetime.now(UTC)
