"""Message templates for a Pipeline and its inference. The rules of `diagnostics.py` apply."""

from engine.core.translation import N_, Message, ngettext_noop

PIPELINE_DIAGNOSTICS: dict[str, Message] = {
    "non-part-columns": ngettext_noop(
        "{columns} does not look like a part, so it is not ticked.",
        "{count:,} columns do not look like parts, so they are not ticked: {columns}.",
    ),
    "doubtful-parts": N_("{columns} may not belong among the parts."),
    "doubtful-wholes": N_(
        "{count:,} sets of columns have totals, and may be one whole or several."
    ),
    "doubtful-parents": N_("{columns} may contain other columns."),
    "doubtful-total": N_("{columns} add up to a total, and the other columns are unlike them."),
    "containing-columns": ngettext_noop(
        "Column “{column}” contains other parts, so it is not ticked.",
        "{count:,} columns contain other parts, so they are not ticked; the first is “{column}”.",
    ),
    "hierarchy": N_(
        "The table has {count} levels that contain one another, and only one level is ticked."
    ),
    "several-wholes": N_("The table holds {count} wholes, and only one is ticked."),
    "units-converted": ngettext_noop(
        "{count:,} part is in a smaller unit than the others, and is converted to theirs.",
        "{count:,} parts are in smaller units than the others, and are converted to theirs.",
    ),
    "units-incomplete": N_("“{column}” has no stated unit, so it is taken to have the others’."),
    "filter-skipped": N_("The fitted rows were filtered by “{column}”, which this file lacks."),
    "missing-codes": ngettext_noop(
        "{count:,} cell holds {codes}, which is read as “no answer”.",
        "{count:,} cells hold {codes}, which is read as “no answer”.",
    ),
    "missing-codes-absent": N_("No cell holds {codes}, the code for “no answer”."),
    "negative-limits": ngettext_noop(
        "{count:,} negative value is read as below a detection limit.",
        "{count:,} negative values are read as below a detection limit.",
    ),
    "pivoted": N_(
        "The lines are pivoted: there is a row for each {keys} and a part for each “{names}”, "
        "with values from “{values}”."
    ),
    "pivoted-counts": N_(
        "The lines are counted: there is a row for each {keys} and a part for each “{names}”."
    ),
    "pivoted-blocks": N_("Each “{names}” is a part, with its values from “{values}” beside it."),
    "lines-filtered": ngettext_noop(
        "{count:,} line is filtered out before the pivot.",
        "{count:,} lines are filtered out before the pivot.",
    ),
    "lines-without-key": ngettext_noop(
        "{count:,} line does not say which row it belongs to, and is not used.",
        "{count:,} lines do not say which row they belong to, and are not used.",
    ),
    "differences": N_("{count:,} columns are cumulative, so the parts are their differences."),
    "join-unmatched": ngettext_noop(
        "Row {row} has no match in “{file}”, so its joined columns are blank.",
        "{count:,} rows have no match in “{file}”, so their joined columns are blank; the first is "
        "row {row}.",
    ),
    "join-duplicates": ngettext_noop(
        "The key of row {row} is duplicated in “{file}” with different values, so its joined "
        "columns are blank.",
        "The keys of {count:,} rows are duplicated in “{file}” with different values, so their "
        "joined columns are blank; the first is row {row}.",
    ),
    "join-unused": ngettext_noop(
        "{count:,} row of “{file}” is not joined to any row.",
        "{count:,} rows of “{file}” are not joined to any row.",
    ),
    "filter-keeps-all": N_("Every row meets “{condition}”, so that filter leaves none out."),
    # The reasons for which a row is excluded
    "filtered-out": N_("It does not meet “{condition}”."),
    "row-previews": N_("It is a preview or a test interview."),
    "row-speeders": N_("Its interview took under a third of the median time."),
    "row-straight-liners": N_("It has the same value for every part."),
    "row-quality-control": N_("It is a standard, a blank or a duplicate for quality control."),
    "row-deselected": N_("You excluded it."),
    "row-unweighted": N_("Its weight in “{column}” is zero or blank."),
    # Questions, and the labels of their choices
    "which-parts": N_("{reason} Which columns are the parts?"),
    "which-year": N_("The columns are years, which are not parts of a whole. Which year is it?"),
    "years-as-parts": N_(
        "The columns are years or dates, which are seldom parts of a whole. Are they the parts?"
    ),
    "which-orientation": N_("The table has far more columns than rows. Is each row a sample?"),
    "which-pivot": N_("The table has a line for each value. Which values are the parts?"),
    "which-population": N_("The same columns are given for {names}. Which are the parts?"),
    "which-units": N_("No units are stated. Are {majors} percentages, beside traces in ppm?"),
    "is-cumulative": N_("Each row only rises or falls. Are its values cumulative?"),
    "choose-columns": N_("{count:,} columns, “{first}” to “{last}”"),
    "choose-pivot": N_("“{values}” by “{names}”, with a row for each {keys}"),
    "choose-filtered-pivot": N_("“{values}” by “{names}”, where {condition}"),
    "choose-count": N_("The number of lines by “{names}”, with a row for each {keys}"),
    "choose-sum": N_("{names}, added together"),
    "choose-population": N_("Only “{name}”"),
    "choose-conversion": N_("Yes: convert the traces to percentages"),
    "choose-one-unit": N_("No: they are all in one unit"),
    "choose-differences": N_("Yes: the parts are their differences"),
    # Suggestions
    "unstated-units": N_(
        "{majors} look like percentages beside traces in ppm, but no units are stated, so they are "
        "added as they are."
    ),
    "suspect-rows": ngettext_noop(
        "{count:,} interview looks like junk (previews: {previews:,}; speeders: {speeders:,}; "
        "straight-liners: {straight_liners:,}).",
        "{count:,} interviews look like junk, and can form a false group (previews: {previews:,}; "
        "speeders: {speeders:,}; straight-liners: {straight_liners:,}).",
    ),
    "likely-weight": N_("“{column}” looks like a sample weight. The results are not weighted."),
    "non-detects": ngettext_noop(
        "{count:,} part is mostly below its detection limit: {parts}.",
        "{count:,} parts are mostly below their detection limits: {parts}.",
    ),
}

PIPELINE_ERRORS: dict[str, Message] = {
    "unanswered": N_("{question} Add --choice N, or name the parts with --part. {choices}"),
    "unanswered-orientation": N_(
        "{question} Add --choice 1 if so, or --transposed if each is a sample. {choices}"
    ),
    "key-option-needed": N_("{reason} Add --key NAME, or --key NAME=JOINED_NAME."),
    "option-needs-option": N_("{option} needs {other}."),
    "unknown-choice": N_("There is no choice {number} for this file."),
    "bad-option": N_("{option} takes {form}, not “{text}”."),
    "no-cumulative-columns": N_("No cumulative columns were found; name them with --part."),
    "no-pivot": N_("Say which column has the values and which the rows, with --values and --by."),
    "unknown-unit": N_("“{unit}” is not a unit that Partwise can convert; those are {units}."),
    "merge-incomplete": N_("A merged part needs a name, and at least one column."),
    "merged-twice": N_("“{column}” is already in a merged part."),
    "name-taken": N_("There is already a column named “{column}”; choose another name."),
    "no-key": N_("“{file}” has no column whose values match one of this table."),
    "ambiguous-key": N_("“{file}” could be joined by any of {keys}."),
    "join-failed": N_("No row can be joined to “{file}” by “{key}”. {reason}"),
    "pivot-incomplete": N_("A pivot needs a column of values for each column of names."),
    "too-many-names": N_(
        "“{column}” has {count:,} different names, and the most that can become parts is {most:,}."
    ),
    "pivot-mixed-units": N_(
        "One part is given in both {other} and {unit}, first at row {row}; filter “{column}” to "
        "one unit."
    ),
    "empty-filter": N_("No row is left by the filter “{condition}”."),
    "filter-not-ordered": N_("“{condition}” needs numbers, or dates such as 2024-03-01."),
    "bad-weight": N_(
        "A weight must be a number that is not negative, but “{column}” is “{cell}” in row {row}."
    ),
}
