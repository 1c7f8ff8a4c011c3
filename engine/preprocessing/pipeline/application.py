"""Application of a whole Pipeline, in the order of TRANSFORM_TYPES."""

__lazy_modules__ = [
    "engine.preprocessing.pipeline.cell_values",
    "engine.preprocessing.pipeline.derived_parts",
    "engine.preprocessing.pipeline.join",
    "engine.preprocessing.pipeline.pivot",
    "engine.preprocessing.pipeline.row_selection",
]

from dataclasses import replace

from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.table import Table
from engine.core.transforms import (
    Difference,
    Filter,
    Join,
    Merge,
    MissingCodes,
    NegativeLimits,
    Pipeline,
    Pivot,
    RowExclusion,
    RowRule,
    Units,
    Weight,
    add_transforms,
    get_transforms,
    remove_transform,
)
from engine.preprocessing.parts.composition_detection import (
    admit_declared_columns,
    detect_compositions,
)
from engine.preprocessing.pipeline.cell_values import (
    apply_missing_codes,
    apply_negative_limits,
    apply_units,
)
from engine.preprocessing.pipeline.derived_parts import apply_difference, apply_merge
from engine.preprocessing.pipeline.join import apply_join
from engine.preprocessing.pipeline.pivot import apply_pivot, is_kept_by_pivot
from engine.preprocessing.pipeline.row_selection import (
    apply_filter,
    apply_row_exclusion,
    apply_row_rule,
    apply_weight,
    match_filters,
)


def apply_pipeline(
    table: Table, pipeline: Pipeline, progress: ProgressCallback = ignore_progress
) -> Table:
    """Return the result of `pipeline` on the source of `table`, in place of its present pipeline.

    Raise InputError if a transform does not apply to the table.
    """
    source, pipeline = table.source_table, add_transforms((), *pipeline)
    if not pipeline:
        return source
    table, pending_transforms = source, pipeline
    while pending_transforms:
        progress(1 - len(pending_transforms) / len(pipeline))
        transform, pending_transforms = pending_transforms[0], pending_transforms[1:]
        match transform:
            case Join():
                table = apply_join(table, transform)
            case MissingCodes():
                table = _redetect_compositions(apply_missing_codes(table, transform), source)
            case NegativeLimits():
                table = _redetect_compositions(apply_negative_limits(table, transform), source)
            case Pivot():
                # A filter on a column that the pivot drops selects the lines to be pivoted.
                line_filters = [
                    row_filter
                    for row_filter in get_transforms(pending_transforms, Filter)
                    if table.has_column(row_filter.column)
                    and not is_kept_by_pivot(table, transform, row_filter.column)
                ]
                table = apply_pivot(table, transform, match_filters(table, line_filters))
                for line_filter in line_filters:
                    pending_transforms = remove_transform(pending_transforms, line_filter)
            case Units():
                table = admit_declared_columns(apply_units(table, transform))
            case Difference():
                table = apply_difference(table, transform)
            case Merge():
                table = apply_merge(table, transform)
            case Filter():
                table = apply_filter(table, transform)
            case RowRule():
                table = apply_row_rule(table, transform)
            case RowExclusion():
                table = apply_row_exclusion(table, transform)
            case Weight():
                table = apply_weight(table, transform)
    return replace(table, source=source, pipeline=pipeline)


def _redetect_compositions(table: Table, source: Table) -> Table:
    """Detect the compositions among the columns of `source` again, and keep those joined to it."""
    own_table = detect_compositions(replace(table, columns=table.columns[: len(source.columns)]))
    joined_compositions = [
        each for each in table.compositions if not source.has_column(each.parts[0])
    ]
    compositions = (*own_table.compositions, *joined_compositions)
    if table.suggested_parts and not source.has_column(table.suggested_parts[0]):
        compositions = (*joined_compositions, *own_table.compositions)
    return replace(own_table, columns=table.columns, compositions=compositions)


def map_parts(table: Table, parts: tuple[str, ...]) -> tuple[str, ...]:
    """Return `parts`, chosen under another pipeline, as columns of `table`.

    Parts that `table` merges are replaced by their sum, and its weight column is dropped.
    """
    for merge in get_transforms(table.pipeline, Merge):
        parts = tuple(merge.name if part in merge.columns else part for part in parts)
    return tuple(part for part in dict.fromkeys(parts) if part != table.weight_column)
