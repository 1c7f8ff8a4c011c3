"""Sentences that describe a Pipeline, for the window and the methods paragraph."""

from engine.core.table import Table
from engine.core.transforms import (
    Difference,
    Filter,
    Join,
    Merge,
    MissingCodes,
    NegativeLimits,
    Pivot,
    RowExclusion,
    RowRule,
    Transform,
    Units,
    Weight,
    get_transforms,
)
from engine.core.translation import N_, _, format_list, ngettext, quote_name

# With more columns, only their count is given.
MAX_LISTED_COLUMNS = 4
ROW_RULE_SENTENCES = {
    "previews": N_("Previews and test interviews were left out."),
    "speeders": N_("Interviews that took under a third of the median time were left out."),
    "straight-liners": N_("Rows with the same value for every part were left out."),
    "quality-control": N_("Standards, blanks and duplicates for quality control were left out."),
}


def describe_transform(transform: Transform) -> str:
    """Return one sentence. It cites no cell of the table, so that a report may contain it."""
    match transform:
        case Join(table, key):
            template = _("The columns of “{file}” were joined by “{key}”.")
            return template.format(file=table.name, key=key)
        case MissingCodes(codes, ()):
            return _("{codes} was read as “no answer”.").format(codes=format_list(codes))
        case MissingCodes(codes, columns):
            template = _("{codes} was read as “no answer” in {columns}.")
            return template.format(codes=format_list(codes), columns=format_columns(columns))
        case NegativeLimits(columns):
            template = _("Negative values of {columns} were read as below a detection limit.")
            return template.format(columns=format_columns(columns))
        case Pivot(names, (), keys):
            template = _(
                "Lines were counted, with a row for each {keys} and a part for each “{names}”."
            )
            return template.format(names=names[0], keys=format_columns(keys))
        case Pivot(names, values, keys):
            template = _("Each “{names}” became a part, with its values from “{values}”.")
            if keys:
                template = _(
                    "Lines were pivoted to a row for each {keys}, with a part for each “{names}” "
                    "and values from “{values}”."
                )
            return template.format(names=names[0], values=values[0], keys=format_columns(keys))
        case Units(unit, columns):
            template = _("The unit of {columns} was taken as {unit}.")
            return template.format(columns=format_columns(columns), unit=unit)
        case Difference(columns):
            template = _(
                "The parts are the differences between the cumulative values of {columns}."
            )
            return template.format(columns=format_columns(columns))
        case Merge(name, (column,)):
            return _("“{column}” was renamed “{name}”.").format(column=column, name=name)
        case Merge(name, columns):
            template = _("“{name}” is the sum of {columns}.")
            return template.format(name=name, columns=format_list(map(quote_name, columns)))
        case Filter():
            return _("Only rows with “{condition}” were kept.").format(condition=transform)
        case RowRule(kind, ()):
            return _(ROW_RULE_SENTENCES[kind])
        case RowRule(columns=columns):
            template = _("Rows with the same value for all of {columns} were left out.")
            return template.format(columns=format_columns(columns))
        case RowExclusion(row_numbers):
            return ngettext(
                "{count:,} selected row was left out.",
                "{count:,} selected rows were left out.",
                len(row_numbers),
            ).format(count=len(row_numbers))
        case Weight(column):
            return _("Rows were weighted by “{column}”.").format(column=column)


def describe_rows(table: Table) -> str:
    """Return which rows are in, such as "1,012 of 2,000 rows · sex = female · weighted"."""
    row_count = table.row_count
    included_count = row_count - sum(len(each.row_indices) for each in table.excluded_rows)
    template = ngettext("{rows:,} row", "{rows:,} rows", row_count)
    if included_count < row_count:
        template = _("{included:,} of {rows:,} rows")
    items = [template.format(rows=row_count, included=included_count)]
    items += map(str, get_transforms(table.pipeline, Filter))
    return " · ".join([*items, _("weighted")] if table.weight_column else items)


def format_columns(names: tuple[str, ...]) -> str:
    if len(names) <= MAX_LISTED_COLUMNS:
        return format_list(map(quote_name, names))
    template = _("{count:,} columns (“{first}” to “{last}”)")
    return template.format(count=len(names), first=names[0], last=names[-1])
