"""Message templates for input errors."""

from engine.core.messages.pipeline import PIPELINE_ERRORS
from engine.core.translation import N_, Message, ngettext_noop

ERRORS: dict[str, Message] = {
    **PIPELINE_ERRORS,
    # Known classes
    "classes-needed": N_(
        "There is no column of known classes to learn from; add one, and leave it blank in the "
        "rows to be classified."
    ),
    "classes-conflict": N_("{option} cannot be used with --classes, which gives the groups."),
    "too-few-classes": N_(
        "The column “{column}” needs at least two classes with {least} or more usable rows each."
    ),
    "too-many-classes": N_(
        "The column “{column}” has more than {most} classes, which is the most that can be learned."
    ),
    # Reading a table
    "no-file": N_("“{file}” cannot be found; it may have been moved or deleted."),
    "folder": N_("“{file}” is a folder; choose a file in it."),
    "locked": N_("“{file}” is locked; close it in other programs, and check that you may read it."),
    "unreadable": N_("“{file}” cannot be read: {cause}."),
    "empty": N_("“{file}” is empty."),
    "no-rows": N_("“{file}” has no rows of values."),
    "which-decimal": N_(
        "“{cell}” in row {row} may be a number with decimals or one in the thousands; "
        "choose the decimal mark, a point or a comma."
    ),
    "no-rows-below-header": N_("There are no rows below row {row}."),
    "too-large": N_(
        "The file holds {size:,.0f} MB of data, and the most that can be opened is {most:,.0f} MB."
    ),
    "too-many-columns": N_(
        "The table has more than {most:,} columns, which is the most that can be opened."
    ),
    "too-many-cells": N_(
        "The table has more than {most:,} cells, which is the most that can be opened."
    ),
    "distant-cell": N_(
        "Cell {cell} of the sheet “{sheet}” is far outside the table; clear that cell, save the "
        "workbook and open it again."
    ),
    "wide-row": N_(
        "Row {row} has {width:,} cells, up to cell {cell}, which is far more than the other rows; "
        "correct or delete that row."
    ),
    "uncalculated-formula": N_(
        "The formula in cell {cell} of the sheet “{sheet}” has never been calculated; open the "
        "workbook in a spreadsheet program, recalculate it and save it."
    ),
    "no-numbers": N_("The table cannot be turned, as it holds no numbers."),
    "too-many-parts": N_(
        "The samples are in columns, which makes {count:,} parts; the most that can be opened "
        "is {most:,}."
    ),
    "bad-separator": N_(
        "“{separator}” cannot stand between cells; give one character, such as a comma."
    ),
    "open-quote": N_("A cell in row {row} starts with a quotation mark but does not end with one."),
    "too-many-ragged-rows": N_(
        "Row {row} and many others do not have the {width} cells that the table should have; "
        "a name or a number may hold the separator, or the separator may be another one."
    ),
    "no-encoding": N_("There is no text encoding named “{name}”."),
    "wrong-encoding": N_("The file is not in {name}."),
    "web-page": N_(
        "This file is a web page or XML; open it in a spreadsheet program and save it "
        "as .xlsx or .csv."
    ),
    "not-a-table": N_(
        "This file is neither text nor a workbook; save the table as .csv or .xlsx and open that."
    ),
    "no-sheet": N_("There is no sheet named “{sheet}”; the sheets are {sheets}."),
    "saved-analysis": N_(
        "This file is a saved analysis, not a table; open it in the window to see its groups, "
        "or use “partwise assign” to sort a new table into them."
    ),
    "password": N_(
        "The workbook is protected by a password; save a copy without one and open that."
    ),
    "damaged-workbook": N_(
        "This file is damaged or is not a workbook; open it in a spreadsheet program and save "
        "it again as .xlsx."
    ),
    "damaged-statistical-file": N_(
        "This SPSS or Stata file is damaged or incomplete, or its text is in another encoding; "
        "save it again from the program that made it, or choose its encoding."
    ),
    # Preparing the rows
    "too-many-groups": N_(
        "{groups} groups are too many for {rows} different rows: "
        "the most that this method can find in them is {most}."
    ),
    "no-variation": N_("The rows do not vary, so there are no groups to find in them."),
    "no-usable-rows": N_("No row can be used. {reason}"),
    "no-column": N_("There is no column named “{column}”."),
    "text-part": N_("“{column}” holds text, not numbers."),
    "part-twice": N_("“{column}” is chosen twice."),
    "too-few-parts": N_("Choose at least two columns as the parts."),
    "too-few-number-columns": N_(
        "“{file}” has fewer than two columns of numbers, so it has no parts to compare."
    ),
    "negative-values": N_(
        "Parts of a whole cannot be negative, but {count:,} rows are, first in “{column}” at "
        "row {row}; leave that column out, or treat the columns as plain measurements."
    ),
    # Fitting
    "needs-parts": N_(
        "This method needs parts of a whole; for plain measurements, use the Gaussian mixture."
    ),
    "needs-counts": N_(
        "Counts are whole numbers, and this table has fractions; use the Dirichlet mixture."
    ),
    "too-wide": N_("The Gaussian mixture takes at most {most} columns; for more, use k-means."),
    "distance-needs-parts": N_(
        "The Aitchison distance needs parts of a whole; for plain measurements, "
        "use the Euclidean distance."
    ),
    "distance-has-no-mean": N_("k-means cannot use the Manhattan distance; k-medoids can."),
    "linkage-needs-mean": N_(
        "Ward and centroid trees cannot use the Manhattan distance; an average tree can."
    ),
    "too-few-distinct-points": N_(
        "Many rows are alike by this distance: the most groups it can tell apart is {most}."
    ),
    # Assigning new rows
    "unmatched-parts": ngettext_noop(
        "“{file}” has no column for the saved part {names}.",
        "“{file}” has no columns for {count:,} of the saved parts: {names}.",
    ),
    "ambiguous-parts": ngettext_noop(
        "“{file}” has more than one column for the saved part {names}.",
        "“{file}” has more than one column for {count:,} of the saved parts: {names}.",
    ),
    "totals-differ": N_(
        "The fitted rows add up to {total:,.10g}, but {share:.0%} of these rows do not. {cause}"
    ),
    "zero-column": N_("“{column}” is zero in every row."),
    "column-unit": N_(
        "“{column}” seems to be in another unit: multiplied by {factor:,g}, it makes the rows "
        "add up."
    ),
    "new-parts": ngettext_noop(
        "The rest is in {names}, which was not a part when the groups were found.",
        "The rest is in {count:,} columns, such as {names}, which were not parts when the groups "
        "were found.",
    ),
    "empty-column": N_("“{column}” is zero or blank in every row, unlike in the fitted rows."),
    "column-too-small": N_(
        "“{column}” is about {factor:,} times smaller than in the fitted rows, beside the other "
        "parts, so it may be in another unit."
    ),
    "column-too-large": N_(
        "“{column}” is about {factor:,} times larger than in the fitted rows, beside the other "
        "parts, so it may be in another unit."
    ),
    "row-total": N_("For example, row {row} adds up to {total:,.10g}."),
    "no-part": N_("The saved analysis has no part named “{part}”."),
    # Opening a saved analysis
    "damaged-analysis": N_("“{file}” is damaged or incomplete, so it cannot be opened."),
    "newer-analysis": N_("“{file}” was saved by a newer Partwise; update Partwise to open it."),
    "not-an-analysis": N_("“{file}” is not an analysis saved by Partwise."),
    "cannot-open": N_("“{file}” cannot be opened ({cause})."),
    # Writing
    "too-many-to-copy": N_(
        "{count:,} rows are too many to copy; select {most:,} at most, or export the rows."
    ),
    "overwrites-input": N_(
        "“{file}” is a file being read, which Partwise never changes; "
        "choose another name or folder."
    ),
    "overwrites-source": N_(
        "“{file}” has the name of the file that this analysis was read from, which Partwise never "
        "changes; choose another name."
    ),
    "foreign-output": N_(
        "“{file}” in the output directory is not one of Partwise’s results; move it, or choose "
        "another directory."
    ),
    "edited-output": N_(
        "“{file}” in the output directory has changed since Partwise wrote it; move it, or choose "
        "another directory."
    ),
    "other-command-output": N_(
        "“{file}” in the output directory is a result of “partwise {command}”; choose another "
        "directory."
    ),
    "foreign-companion": N_(
        "Nothing was saved, as that would replace “{file}”, which this command did not write or "
        "which has been changed since; choose another name."
    ),
    "disk-full": N_("There is no room on the disk for “{file}”."),
    "not-writable": N_(
        "“{file}” cannot be written: it is open in another program, or it or its folder is "
        "read-only."
    ),
    "not-written": N_("“{file}” cannot be written there ({cause})."),
    "bad-template": N_(
        "“{file}” cannot be opened as a PowerPoint template. Use a .pptx or .potx file with "
        "no password."
    ),
    "template-too-large": N_("“{file}” is over 500 MB. Delete its slides, and keep its layouts."),
    "template-without-layout": N_(
        "“{file}” has no layout with a title at the top. Add one in PowerPoint, under View > "
        "Slide Master."
    ),
    # Opening an image
    "picture-too-large": N_("“{file}” is over the limit of 1 GB."),
    "too-many-pixels": N_("“{file}” has {pixels:,} pixels, and the limit is {most:,}."),
    "picture-empty": N_("“{file}” is fully transparent."),
    "picture-unopened": N_("“{file}” is missing, or may not be read."),
    "picture-damaged": N_("“{file}” is damaged, or is not a PNG or JPEG picture."),
    "too-wide-to-type": N_(
        "A typing tool for {count:,} columns would not fit in Excel; merge or untick some parts."
    ),
    # The command line
    "option-needs-out": N_("--{option} needs a folder; give one with --out."),
    "no-alternatives": N_("This analysis has no alternatives; leave out --alternative."),
    "unknown-alternative": ngettext_noop(
        "There is no alternative {number}; this analysis has only {count}.",
        "There is no alternative {number}; this analysis has {count}.",
    ),
    "match-option-needed": N_('{reason}; say which column to use, as in --match "{part}=COLUMN".'),
    "bad-wave": N_("The wave “{file}” cannot be compared. {reason}"),
    "mismatch-option-needed": N_(
        "{reason} Correct the file, or add --ignore-mismatch to continue."
    ),
    "internal-error": N_(
        "Partwise ran into an internal error ({error}). The fault is Partwise’s, not your file’s; "
        "please report it."
    ),
    "bad-match": N_("--match takes SAVED=NEW, not “{text}”."),
}
