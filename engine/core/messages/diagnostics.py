"""Message templates for assumptions and exclusions.

Saved analyses contain these codes and the names of their facts, so neither may change or be
removed. The text may change.
"""

from engine.core.messages.pipeline import PIPELINE_DIAGNOSTICS
from engine.core.translation import N_, Message, ngettext_noop

DIAGNOSTICS: dict[str, Message] = {
    **PIPELINE_DIAGNOSTICS,
    # Known classes
    "small-classes": ngettext_noop(
        "The class {names} has under {least} rows, too few to learn from, so its rows were "
        "classified like blank ones.",
        "{count:,} classes have under {least} rows, too few to learn from, so their rows were "
        "classified like blank ones: {names}.",
    ),
    # Reading a table
    "encoding": N_("The text was read as {name}; if names look garbled, choose another encoding."),
    "one-column": N_("Each row was in a single cell, and has been split into columns."),
    "typo": ngettext_noop(
        "“{cell}” in row {row}, column “{column}”, is not a number like the others.",
        "{count:,} cells in column “{column}” are not numbers like the others, the first being "
        "“{cell}” in row {row}.",
    ),
    "above-limit": ngettext_noop(
        "“{cell}” in column “{column}” is read as that limit; the true value is higher.",
        "{count:,} cells in column “{column}”, such as “{cell}”, are read as their limit; the true "
        "values are higher.",
    ),
    "hours-minutes": N_("Times such as “7:30” were read as hours and minutes: 450 minutes."),
    "minutes-seconds": N_("Times such as “7:30” were read as minutes and seconds: 7.5 minutes."),
    "thousands": N_("In numbers such as “{cell}”, the mark was taken to part thousands."),
    "title": N_("The text above row {row} is not part of the table."),
    "no-header": N_("No names were found for the columns, so they are numbered."),
    "number-header": N_("The numbers in row {row} were taken as names."),
    "header-rows": N_("Rows {first} to {last} were taken as the header."),
    "transposed": N_(
        "Each column of the file was taken as a sample, so a row number here is the number of "
        "a column there."
    ),
    "wide": N_("The table has far more columns than rows; each row was taken as a sample."),
    "second-table": N_("The table that starts at row {row} was not read."),
    "text-rows": ngettext_noop(
        "Row {row} (“{text}”) is a heading or a footnote, and was skipped.",
        "{count:,} rows are headings or footnotes and were skipped, the first being row {row} "
        "(“{text}”).",
    ),
    "ragged": ngettext_noop(
        "Row {row} does not have the {width} cells of the other rows, so its values are not used.",
        "{count:,} rows, the first being row {row}, do not have the {width} cells of the others, "
        "so their values are not used.",
    ),
    "total-rows": ngettext_noop(
        "Row {rows} sums up other rows, and was set aside.",
        "{count:,} rows sum up other rows, and were set aside: {rows}.",
    ),
    "text-rows-redacted": ngettext_noop(
        "Row {row} is a heading or a footnote, and was skipped.",
        "{count:,} rows are headings or footnotes and were skipped, the first being row {row}.",
    ),
    "total-rows-redacted": ngettext_noop(
        "{count:,} row sums up other rows, and was set aside.",
        "{count:,} rows sum up other rows, and were set aside.",
    ),
    "total-columns": ngettext_noop(
        "Column “{column}” is a total, so it is not one of the parts.",
        "{count:,} columns are totals, so they are not among the parts; the first is “{column}”.",
    ),
    "sheet": N_("Of the {count} sheets, “{sheet}” was read."),
    "hidden-rows": ngettext_noop(
        "Row {row} is hidden in the workbook, but is included here.",
        "{count:,} rows are hidden in the workbook, but are included here; the first is row {row}.",
    ),
    "hidden-columns": ngettext_noop(
        "{count:,} column is hidden in the workbook, so it is not suggested as a part or profiled.",
        "{count:,} columns are hidden in the workbook, so they are not suggested as parts or "
        "profiled.",
    ),
    # Preparing the rows
    "blanks-are-zeros": ngettext_noop(
        "{count:,} blank cell is read as zero.", "{count:,} blank cells are read as zero."
    ),
    "blanks-unknown": ngettext_noop(
        "{count:,} blank cell is treated as unknown; its row is placed by its other values.",
        "{count:,} blank cells are treated as unknown; each row is placed by its other values.",
    ),
    "constant-part": N_(
        "“{column}” is the same in every row, so it plays no part in finding the groups."
    ),
    "copies-once": ngettext_noop(
        "{count:,} row is an exact copy of another. It gets a group, but does not shape one.",
        "{count:,} rows are exact copies of others. They get a group, but do not shape one.",
    ),
    "copies-count": ngettext_noop(
        "{count:,} row repeats another. Repeats are normal for this table, so it counts in full.",
        "{count:,} rows repeat others. Repeats are normal for this table, so they count in full.",
    ),
    "weights-capped": ngettext_noop(
        "Row {row} has a far larger weight than the others. Its weight was limited in finding the "
        "groups, but counts in full in their sizes and means.",
        "{count:,} rows have far larger weights than the others, the largest in row {row}. Their "
        "weights were limited in finding the groups, but count in full in their sizes and means.",
    ),
    "rows-left-out": ngettext_noop(
        "Row {row} is left out. {reason}",
        "{count:,} rows are left out, the first being row {row}. {reason}",
    ),
    "zero-row": N_("Its parts are all zero or blank."),
    "unusable-number": N_("“{column}” does not hold a usable number."),
    "negative": N_("“{column}” is negative."),
    "empty-row": N_("Its values are all blank."),
    "over-whole": N_("Its parts add up to more than {whole:g}."),
    "one-value": N_("Only one of its parts is filled in, so it has no shares."),
    "wild-value": N_(
        "“{column}” is so far from its other values that it must be a slip, or a code for "
        "“missing”."
    ),
    "amounts": N_(
        "The rows have different totals, so only each row's shares of its total are used."
    ),
    # Fitting
    "correlated-parts": N_(
        "The usual model (the Dirichlet) does not suit these rows, as happens when parts rise and "
        "fall together. The groups come from a Gaussian mixture on the ratios between the parts."
    ),
    "dirichlet-rejected": N_(
        "The usual model (the Dirichlet mixture, or for counts the Count mixture) does not suit "
        "these rows, as is common in real tables. The groups come from the Box–Cox mixture, which "
        "follows how the rows lie together."
    ),
    "zeros-are-evidence": ngettext_noop(
        "{count:,} zero is kept. The larger its part is elsewhere, the more it counts.",
        "{count:,} zeros are kept. The larger a part is elsewhere, the more its zeros count.",
    ),
    "counts-as-shares": N_(
        "These counts are large, and the Count mixture does not suit them, so each row is taken "
        "as shares of its total."
    ),
    "joined": N_(
        "The model needed {pieces} pieces to follow these rows. Those that run into one "
        "another are joined, which leaves {groups} groups."
    ),
    "no-gap": N_(
        "These rows shade into one another with no gap, so any line between groups would be "
        "arbitrary. You can still divide them, by choosing a number of groups."
    ),
    "maybe-one-group": N_(
        "These rows could also be one group. They are too few, or too coarse, to rule out that "
        "the gaps between these groups are chance."
    ),
    "coarse-rows": N_(
        "The values are in coarse steps, such as tens or ranks. Each was spread over its step for "
        "the search, so that the steps themselves make no groups."
    ),
    "no-gap-divided": N_(
        "These rows shade into one another with no gap, so the lines between these groups are "
        "arbitrary."
    ),
    "rejected-model-shown": N_(
        "These groups come from a model that was not the first choice, because it does not "
        "describe these rows well."
    ),
    "thin-group": N_(
        "With this many groups, at least one has too few different rows to be trusted. "
        "Try fewer groups."
    ),
    "too-few-rows": N_(
        "A group needs {least} different rows, so this table is too short to show any. "
        "k-means can still divide it."
    ),
    "counts-chosen": N_(
        "These are whole numbers with different totals, so they are fitted as counts: "
        "3 out of 10 weighs less than 300 out of 1,000."
    ),
    "zeros": ngettext_noop(
        "{count:,} zero is taken to mean absent, or too small to record. It is not replaced.",
        "{count:,} zeros are taken to mean absent, or too small to record. None is replaced.",
    ),
    "zeros-imputed": ngettext_noop(
        "{count:,} zero has no log-ratio, so the fit uses the small share it likely hides.",
        "{count:,} zeros have no log-ratio, so the fit uses the small shares they likely hide.",
    ),
    "blanks-filled": ngettext_noop(
        "A distance needs every value, so {count:,} blank cell stands at its column's mean.",
        "A distance needs every value, so {count:,} blank cells stand at their columns' means.",
    ),
    "fitted-on-sample": N_(
        "The groups were found in a sample of {rows:,} rows. Their typical rows were then "
        "sought in the whole table, and every row joined the nearest."
    ),
    "weak-groups": N_(
        "These groups are weakly separated. This method divides the rows even if they form "
        "one cloud."
    ),
    "groups-from-sample": N_("The number of groups was chosen on a sample of {rows:,} rows."),
    "tree-from-sample": N_(
        "The tree was grown from a sample of {rows:,} rows. "
        "Every other row joined the group whose sampled rows it resembles."
    ),
    "unsettled": N_("The fit ended before it had settled. This is its best so far."),
    "model-fits": N_("The model fits: rows drawn from it look like your real rows."),
    "model-misfits": N_(
        "The model does not fit well: rows drawn from it can be told from your real rows. "
        "The groups may still be useful, but take each row's confidence as a rough guide."
    ),
    # Assigning new rows
    "new-blanks-are-zeros": N_("Blank cells are read as zero."),
    "new-blanks-unknown": N_("Blank cells are treated as unknown."),
    "new-zeros": ngettext_noop(
        "{count:,} zero is in a part that had none when the groups were found. "
        "It is taken as a share too small to record.",
        "{count:,} zeros are in parts that had none when the groups were found. "
        "They are taken as shares too small to record.",
    ),
    "reworded": ngettext_noop(
        "{count:,} part is matched by its wording, to “{column}”.",
        "{count:,} parts are matched by their wording, under another question: “{column}” is one.",
    ),
    "same-code": N_(
        "“{column}” is taken to be “{part}”, because it has the same question code. Check that it "
        "asks the same thing."
    ),
    "many-fit-no-group": N_("{share:.0%} of these rows fit no group. {cause}"),
    "parts-swapped": N_(
        "The columns {names} seem to have been exchanged: each holds values like another’s."
    ),
    "part-shifted": N_(
        "“{part}” is typically {median} in them, but was between {low} and {high} in nearly all "
        "the fitted rows. Check its unit and its question. If they are right, these rows need "
        "groups of their own."
    ),
    "new-combination": N_(
        "Each part is within its usual range, but the fitted rows never combined them in this "
        "way. These rows need groups of their own."
    ),
    "mismatch-ignored": N_("{reason} A change in the groups’ sizes may be due to that alone."),
    "part-unknown": N_("“{part}” has no column here, so the rows are placed by their other parts."),
    "other-unit": N_(
        "These values are in another unit than the fitted ones, so they are multiplied by {by:g}."
    ),
    "shares-as-counts": N_(
        "The groups were found in counts, but these rows are shares. Each is taken as a count of "
        "{total:,.0f}, like a typical fitted row; their true counts would place them better."
    ),
}
