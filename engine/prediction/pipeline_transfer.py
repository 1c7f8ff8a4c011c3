"""Application of a saved analysis's Pipeline to the next file."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.table import Column, Composition, Table
from engine.core.transforms import (
    Difference,
    Filter,
    Join,
    Merge,
    MissingCodes,
    NegativeLimits,
    Pipeline,
    Pivot,
    RowRule,
    Transform,
    Units,
    Weight,
    get_transforms,
)
from engine.core.unique_names import strip_numeric_suffix
from engine.prediction.column_matching import ColumnMatches, match_columns
from engine.preprocessing.inference.selection import infer_pipeline
from engine.preprocessing.name_patterns import are_chemical_names
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.preprocessing.pipeline.cells import normalize_cell
from engine.preprocessing.units import find_stated_unit

_CELL_TRANSFORM_TYPES = (MissingCodes, NegativeLimits, Units, RowRule)


def transfer_pipeline(
    fitted_table: Table, parts: tuple[str, ...], table: Table, overrides: ColumnMatches
) -> tuple[Table, ColumnMatches]:
    """Return `table` prepared as `fitted_table` was, and the `overrides` that are still to apply.

    A transform is skipped if `table` already has its result. So is a weight whose column is absent,
    and such a filter, with a diagnostic. A Join of `table` replaces the saved one.
    """
    if table is fitted_table or not (fitted_table.pipeline or table.pipeline):
        return table, overrides
    inferred_transforms = _get_new_transforms(fitted_table, table)
    table = _reshape_table(fitted_table, parts, table, inferred_transforms)
    if get_transforms(table.pipeline, Pivot):
        table = _add_absent_parts(table, _get_input_columns(fitted_table, parts), overrides)
    table, overrides = _rename_inputs(fitted_table, parts, _detach_source(table), overrides)

    transforms: list[Transform] = [*get_transforms(inferred_transforms, RowRule)]
    diagnostics, names = list(table.diagnostics), {column.name for column in table.columns}
    for transform in fitted_table.pipeline:
        match transform:
            case Units(unit, columns):
                transforms.append(Units(unit, _select_numeric_columns(table, columns)))
            case Merge(name, columns) if names >= set(columns):
                transforms.append(transform)
                names.add(name)
            case Difference(columns) if names >= set(columns):
                transforms.append(transform)
            case Filter(column) | Weight(column) if fitted_table.has_column(column):
                # Not `has_column`: a question code may now belong to another question.
                if column in names:
                    transforms.append(transform)
                elif isinstance(transform, Filter):
                    diagnostics.append(create_diagnostic("filter-skipped", column=column))
            case RowRule(kind, columns):
                matches = {name: overrides[name] for name in columns if name in overrides}
                columns = tuple(match_columns(table, columns, matches, columns).values())
                transforms.append(RowRule(kind, _select_numeric_columns(table, columns)))
    if get_transforms(fitted_table.pipeline, Units) or get_transforms(inferred_transforms, Units):
        transforms += _iter_stated_units(table)  # after the saved ones, so that they prevail
    return apply_pipeline(
        replace(table, diagnostics=tuple(diagnostics)), tuple(transforms)
    ), overrides


def list_required_columns(
    fitted_table: Table, parts: tuple[str, ...]
) -> tuple[list[str], list[str]]:
    """Return the columns that `parts` come from, and the others that the pipeline reads."""
    names: list[str] = []
    for transform in fitted_table.pipeline:
        match transform:
            case Filter(column) | Weight(column) | Join(key=column):
                names.append(column)
            case Pivot(name_columns, value_columns, key_columns):
                names += [*name_columns, *value_columns, *key_columns]
            case Merge(columns=columns) | Difference(columns):
                names += columns
    return _get_input_columns(fitted_table, parts), names


def rename_source_columns(table: Table, new_names: dict[str, str]) -> Table:
    """Return `table` as if its file had `new_names`, with its pipeline inferred again."""
    if not new_names:
        return table
    joins = [
        replace(each, key=new_names.get(each.key, each.key))
        for each in get_transforms(table.pipeline, Join)
    ]
    table = infer_pipeline(rename_columns(table.source_table, new_names))
    return apply_pipeline(table, (*table.pipeline, *joins))


def _get_new_transforms(fitted_table: Table, table: Table) -> Pipeline:
    """Return the codes, units and controls of `table`, except kinds that the user had removed."""
    transforms = [each for each in table.pipeline if isinstance(each, _CELL_TRANSFORM_TYPES)]
    if not transforms:
        return ()
    inferred_types = set(map(type, infer_pipeline(fitted_table.source_table, False).pipeline))
    removed_types = inferred_types - set(map(type, fitted_table.pipeline))
    return tuple(each for each in transforms if type(each) not in removed_types)


def _reshape_table(
    fitted_table: Table, parts: tuple[str, ...], table: Table, inferred_transforms: Pipeline
) -> Table:
    """Apply the transforms up to the pivot, including the filters that select its lines."""
    source, saved_pipeline = table.source_table, fitted_table.pipeline
    joins = get_transforms(table.pipeline, Join)
    for join in [] if joins else get_transforms(saved_pipeline, Join):
        joined_names = [each.name for each in join.table.columns if each.name != join.joined_key]
        if not all(map(source.has_column, joined_names)):
            with suppress(InputError):  # a column that is needed is then reported as absent
                joins = get_transforms(apply_pipeline(source, (*joins, join)).pipeline, Join)
    joined_table = apply_pipeline(source, tuple(joins))
    transforms: list[Transform] = [*joins]
    for transform in (*saved_pipeline, *inferred_transforms):
        if isinstance(transform, MissingCodes | NegativeLimits):
            # A code that one part had may occur in any part of the next file.
            columns = (*transform.columns, *_find_lower_parts(fitted_table, parts, transform))
            columns = _select_numeric_columns(joined_table, tuple(dict.fromkeys(columns)))
            if columns or not transform.columns:
                transforms.append(replace(transform, columns=columns))
    if not any(map(joined_table.has_column, _get_input_columns(fitted_table, parts))):
        pivots = get_transforms(saved_pipeline, Pivot) or get_transforms(table.pipeline, Pivot)
        filters = get_transforms(saved_pipeline, Filter) if pivots else []
        transforms += [
            *pivots,
            *(each for each in filters if not fitted_table.has_column(each.column)),
        ]
    return apply_pipeline(source, tuple(transforms))


def _find_lower_parts(
    fitted_table: Table, parts: tuple[str, ...], transform: MissingCodes | NegativeLimits
) -> list[str]:
    """Return the `parts` that `transform` would leave unchanged in `fitted_table`."""
    if not set(transform.columns) & set(parts):
        return []
    if isinstance(transform, NegativeLimits):
        return list(parts)
    codes = [
        float(code) for code in transform.codes if code.lstrip("-").replace(".", "", 1).isdecimal()
    ]
    columns = [fitted_table.get_column(part) for part in parts if fitted_table.has_column(part)]
    return [
        each.name
        for each in columns
        if each.numbers is not None and not np.isin(each.numbers, codes).any()
    ]


def _get_input_columns(fitted_table: Table, parts: tuple[str, ...]) -> list[str]:
    """Return the columns, as read or pivoted, from which `parts` were computed."""
    names = []
    for column in (
        fitted_table.get_column(part) for part in parts if fitted_table.has_column(part)
    ):
        names += _get_input_columns(fitted_table, column.sources) or [column.name]
    # A merge that takes the name of one of its columns renames that column.
    merged_names = {
        name for merge in get_transforms(fitted_table.pipeline, Merge) for name in merge.columns
    }
    return list(
        dict.fromkeys(
            name
            if name in merged_names or strip_numeric_suffix(name) not in merged_names
            else strip_numeric_suffix(name)
            for name in names
        )
    )


def _add_absent_parts(table: Table, names: list[str], overrides: ColumnMatches) -> Table:
    """Add a column for each of `names` that no line of a pivoted `table` mentions."""
    present_names = {normalize_cell(column.name) for column in table.columns}
    values = np.full(table.row_count, np.nan if are_chemical_names(names) else 0.0)
    absent_names = [
        n for n in names if normalize_cell(n) not in present_names and n not in overrides
    ]
    if len(absent_names) == len(names):
        return table
    return replace(
        table, columns=(*table.columns, *(Column(name, values) for name in absent_names))
    )


def _rename_inputs(
    fitted_table: Table, parts: tuple[str, ...], table: Table, overrides: ColumnMatches
) -> tuple[Table, ColumnMatches]:
    """Give the columns that merges and differences read their fitted names."""
    computed_parts = tuple(
        part
        for part in parts
        if fitted_table.has_column(part) and fitted_table.get_column(part).sources
    )
    pending_parts = tuple(
        part
        for part in computed_parts
        if not (table.has_column(part) or part in overrides)
        or overrides.keys() & set(_get_input_columns(fitted_table, (part,))) - {part}
    )
    names = _get_input_columns(fitted_table, pending_parts)
    matches = match_columns(table, names, {n: overrides[n] for n in names if overrides.get(n)})
    table = rename_columns(table, {column: name for name, column in matches.items()})
    return table, {part: column for part, column in overrides.items() if part not in names}


def rename_columns(table: Table, new_names: dict[str, str]) -> Table:
    def rename_all(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new_names.get(name, name) for name in names)

    return replace(
        table,
        columns=tuple(
            replace(
                each, name=new_names.get(each.name, each.name), sources=rename_all(each.sources)
            )
            for each in table.columns
        ),
        compositions=tuple(
            Composition(rename_all(each.parts), each.total) for each in table.compositions
        ),
        pipeline=tuple(
            replace(each, column=new_names.get(each.column, each.column))
            if isinstance(each, Filter | Weight)
            else each
            for each in table.pipeline
        ),
    )


def _detach_source(table: Table) -> Table:
    return replace(table, source=None, pipeline=(), question=None)


def _select_numeric_columns(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        n for n in names if table.has_column(n) and table.get_column(n).numbers is not None
    )


def _iter_stated_units(table: Table) -> Iterator[Units]:
    for column in table.columns:
        if column.numbers is not None and (unit := find_stated_unit(column)):
            yield Units(unit, (column.name,))
