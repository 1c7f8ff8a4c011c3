"""The texts that say that a result is weighted. Each list is empty if it is not."""

from engine.core.translation import _
from engine.models.grouping import Grouping


def describe_weight_column(grouping: Grouping) -> list[str]:
    template = _("Weighted by “{column}”.")
    return [template.format(column=grouping.table.weight_column)] if grouping.is_weighted else []


def describe_weighted_figures(grouping: Grouping) -> list[str]:
    template = _("Percentages and averages are weighted by “{column}”; counts of rows are not.")
    return [template.format(column=grouping.table.weight_column)] if grouping.is_weighted else []


def get_share_heading(grouping: Grouping) -> str:
    return _("Weighted share") if grouping.is_weighted else _("Share of rows")
