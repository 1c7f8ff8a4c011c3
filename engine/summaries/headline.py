"""The headline that summarizes a Result."""

from engine.core.translation import _, ngettext
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.preprocessing.known_classes import UNLABELED, KnownClasses
from engine.selection.result import Result
from engine.summaries.confusion import get_confusion
from engine.summaries.weighting import describe_weight_column


def format_headline(result: Result) -> str:
    """Return the headline. Only a completed search can conclude that there are no groups."""
    if result.dataset.classes and (confusion := get_confusion(result.model)):
        return _format_classification(result, result.dataset.classes, confusion.accuracy)
    is_converged = result.fit.converged
    is_one_group = result.settings.group_count is None and result.search.selected.group_count == 1
    is_search_complete = is_converged and is_one_group
    summary = format_grouping_summary(result.grouping, is_search_complete)
    return summary if is_converged else _("Not finished: {result}").format(result=summary)


def _format_classification(result: Result, classes: KnownClasses, accuracy: float) -> str:
    groups = result.grouping.assignment.groups[classes.labels == UNLABELED]
    sentences = [
        _("{classes} classes, {accuracy:.0%} right when tested.").format(
            classes=result.model.group_count,
            accuracy=accuracy,
        )
    ]
    if count := int((groups != NO_GROUP).sum()):
        template = ngettext("{count:,} row classified.", "{count:,} rows classified.", count)
        sentences.append(template.format(count=count))
    if count := int((groups == NO_GROUP).sum()):
        template = ngettext("{count:,} row fits no class.", "{count:,} rows fit no class.", count)
        sentences.append(template.format(count=count))
    return " ".join([*sentences, *describe_weight_column(result.grouping)])


def format_grouping_summary(grouping: Grouping, is_search_complete: bool = False) -> str:
    row_count, noise_count = len(grouping.valid_rows), int(grouping.group_sizes[NO_GROUP])
    if grouping.group_count > 1:
        opening_template = _("{groups} groups among {rows:,} rows.")
    elif is_search_complete:
        opening_template = _("These {rows:,} rows do not fall into groups.")
    else:
        opening_template = _("All {rows:,} rows are in one group.")
        row_count -= noise_count
    sentences = [opening_template.format(groups=grouping.group_count, rows=row_count)]
    if grouping.group_count > 1 and (borderline_count := grouping.ambiguous_count):
        borderline_template = ngettext(
            "{count:,} row sits between two groups.",
            "{count:,} rows sit between two groups.",
            borderline_count,
        )
        sentences.append(borderline_template.format(count=borderline_count))
    if noise_count:
        noise_template = ngettext(
            "{count:,} row fits no group.", "{count:,} rows fit no group.", noise_count
        )
        sentences.append(noise_template.format(count=noise_count))
    return " ".join([*sentences, *describe_weight_column(grouping)])
