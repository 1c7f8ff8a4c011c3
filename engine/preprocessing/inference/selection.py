"""Selection of the Pipeline for a table as read, and of the question to ask if that is unclear."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.diagnostics import (
    Diagnostic,
    InputError,
    create_count_diagnostic,
    create_diagnostic,
)
from engine.core.row_operations import compute_column_means, normalize_rows, subsample_rows
from engine.core.table import Choice, Question, Table
from engine.core.transforms import (
    Filter,
    Pipeline,
    Pivot,
    RowRule,
    Units,
    add_transforms,
    get_transforms,
)
from engine.core.translation import format_list, quote_name
from engine.preprocessing import name_patterns
from engine.preprocessing.inference import coded_values, long_form
from engine.preprocessing.inference.cumulative import find_cumulative_columns
from engine.preprocessing.inference.populations import find_populations
from engine.preprocessing.inference.repeated_blocks import find_block_pivot
from engine.preprocessing.orientation import are_columns_alike
from engine.preprocessing.parts.composition_detection import DOUBT_CODES
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.preprocessing.pipeline.suggestions import suggest_units
from engine.preprocessing.pipeline.suspect_rows import match_row_rule
from engine.preprocessing.row_screening import MAX_MAGNITUDE, extract_part_values
from engine.preprocessing.units import UNIT_SIZES, find_stated_unit, have_same_quantity

# A choice shows this many parts, with their means over this many rows.
SHOWN_PART_COUNT, SHARE_SAMPLE_SIZE = 4, 5000
# Choices whose shares differ by a smaller fraction, such as votes and percentages, are the same.
SAME_SHARE_TOLERANCE = 0.03
# This share of the parts' names makes them years.
MIN_PERIOD_SHARE = 0.8
# More rows than this are not controls, whatever they are called.
MAX_CONTROL_SHARE = 0.6


def infer_pipeline(table: Table, can_reshape: bool = True) -> Table:
    """Return `table` with the likeliest transforms added, and a `question` if they are unclear.

    Unless `can_reshape`, the pipeline keeps the table's rows and columns, and there is no question.
    """
    table = apply_pipeline(table, (*table.pipeline, *coded_values.infer_missing_codes(table)))
    if limits := coded_values.infer_negative_limits(table):
        table = apply_pipeline(table, (*table.pipeline, *limits))
    if not can_reshape:
        return complete_pipeline(table)
    if block_pivot := find_block_pivot(table):
        with suppress(InputError):
            return complete_pipeline(apply_pipeline(table, (*table.pipeline, block_pivot)))
    return (
        _infer_from_years(table)
        or _infer_from_lines(table)
        or _infer_from_columns(complete_pipeline(table))
    )


def complete_pipeline(table: Table) -> Table:
    """Return `table` with the transforms that depend on its final columns: units and controls."""
    transforms: Pipeline = tuple(infer_units(table))
    is_chemical = name_patterns.are_chemical_names(table.suggested_parts)
    rule = RowRule("quality-control")
    if is_chemical and 0 < match_row_rule(table, rule).mean() <= MAX_CONTROL_SHARE:
        transforms += (rule,)
    return (
        apply_pipeline(table, add_transforms(table.pipeline, *transforms)) if transforms else table
    )


def infer_units(table: Table) -> list[Units]:
    """Return the stated units of the numeric columns, if some have to be converted to others."""
    names_by_unit: dict[str, list[str]] = {}
    for column in table.columns:
        if column.numbers is not None and (unit := find_stated_unit(column)):
            names_by_unit.setdefault(unit, []).append(column.name)
    return [
        Units(unit, tuple(names))
        for unit, names in names_by_unit.items()
        if any(
            have_same_quantity(unit, other) and UNIT_SIZES[unit] != UNIT_SIZES[other]
            for other in names_by_unit
        )
    ]


def _infer_from_years(table: Table) -> Table | None:
    """Ask which year to pivot, if the table has one quantity in a column for each year."""
    parts = set(table.suggested_parts)
    columns = [column for column in table.columns if column.name in parts]
    periods = {column: name_patterns.PERIOD.search(column.name) for column in columns}
    stems = [
        name_patterns.PERIOD.sub("", column.name) for column, match in periods.items() if match
    ]
    if len(columns) > 2 and all(name_patterns.SEASON.fullmatch(each.name) for each in columns):
        # Months are parts of a year, unless another column names the parts.
        pipelines = long_form.find_pivots(table, columns[::-1], is_wide_plausible=True)
        tables = _apply_choices(table, pipelines[: long_form.MAX_CHOICE_COUNT - 1])
        text = create_diagnostic("which-pivot")
        return _ask_question(text, [*tables, complete_pipeline(table)]) if tables else None
    if len(stems) < max(2, MIN_PERIOD_SHARE * len(columns)) or len(set(stems)) > 1:
        return None
    year_columns = [column for column, match in periods.items() if match]
    pipelines = long_form.find_pivots(table, year_columns)
    # The latest years are often still empty.
    filled_counts = {
        each.name: np.count_nonzero(each.numbers > 0)
        for each in year_columns
        if each.numbers is not None
    }
    min_count = max(filled_counts.values()) / 2
    pipelines = [
        each
        for each in pipelines[::-1]
        if filled_counts[_get_pivot(each).value_columns[0]] >= min_count
    ]
    if tables := _apply_choices(table, pipelines[: long_form.MAX_CHOICE_COUNT]):
        return _ask_question(create_diagnostic("which-year"), tables)
    text = create_diagnostic("years-as-parts").with_remedy(
        "use-columns-as-samples", is_transposed=True
    )
    return _ask_question(text, [complete_pipeline(table)])


def _infer_from_lines(table: Table) -> Table | None:
    if table.compositions and table.compositions[0].total and len(table.suggested_parts) > 2:
        return None
    value_columns = long_form.find_value_columns(table)
    if not value_columns and len(table.suggested_parts) > long_form.MAX_DIMENSION_COUNT:
        return None
    is_plausible = long_form.is_long_form_plausible(value_columns)
    named_columns = list(filter(long_form.has_value_name, value_columns))
    if not (is_plausible or named_columns):
        return None
    value_columns.sort(key=lambda column: column not in named_columns)
    is_wide_plausible = len(value_columns) > 1 and not (is_plausible and named_columns)
    pipelines = long_form.find_pivots(
        table, value_columns if is_plausible else named_columns, None, is_wide_plausible
    )
    pipelines = long_form.add_count_pivot(table, pipelines)
    if not (tables := _apply_choices(table, pipelines[: long_form.MAX_CHOICE_COUNT])):
        return None
    if not is_plausible:  # the other quantities may be the parts
        return _ask_question(create_diagnostic("which-pivot"), [*tables, complete_pipeline(table)])
    first_shares, *other_shares = (_sample_shares(each, each.suggested_parts) for each in tables)
    if all(
        shares.shape == first_shares.shape
        and np.abs(shares - first_shares).mean() < SAME_SHARE_TOLERANCE * first_shares.mean()
        for shares in other_shares
    ):
        return _infer_from_columns(tables[0])
    return _ask_question(create_diagnostic("which-pivot"), tables)


def _infer_from_columns(table: Table) -> Table:
    if cumulative := find_cumulative_columns(table):
        difference, is_certain = cumulative
        differenced_table = apply_pipeline(table, (*table.pipeline, difference))
        if is_certain:
            return differenced_table
        choices = [
            _create_choice(differenced_table, create_diagnostic("choose-differences")),
            _create_choice(table),
        ]
        question = Question(create_diagnostic("is-cumulative"), tuple(choices))
        return replace(differenced_table, source=table.source_table, question=question)
    # In a table with a row for each sample, the columns nearly always differ more than the rows.
    if any(each.code == "wide" for each in table.diagnostics) and are_columns_alike(
        extract_part_values(table, table.suggested_parts).T, 1
    ):
        text = create_diagnostic("which-orientation")
        return _ask_question(
            text.with_remedy("use-columns-as-samples", is_transposed=True), [table]
        )
    if doubt := next((each for each in table.diagnostics if each.code in DOUBT_CODES), None):
        part_sets = [each.parts for each in table.compositions[:2]]
        part_sets.sort(key=len, reverse=doubt.code == "doubtful-wholes")  # the likelier first
        choices = [_create_choice(table, None, parts) for parts in part_sets]
        question = Question(create_diagnostic("which-parts", reason=doubt), tuple(choices))
        return replace(table, source=table.source_table, question=question)
    for suggestion in suggest_units(table, table.suggested_parts):
        converted_table = apply_pipeline(table, (*table.pipeline, *suggestion.transforms))
        choices = [
            _create_choice(converted_table, create_diagnostic("choose-conversion")),
            _create_choice(table, create_diagnostic("choose-one-unit")),
        ]
        text = create_diagnostic("which-units", majors=suggestion.diagnostic.facts["majors"])
        return replace(table, source=table.source_table, question=Question(text, tuple(choices)))
    return _infer_from_populations(table)


def _infer_from_populations(table: Table) -> Table:
    """Ask whether to sum, select or keep the populations, if the parts repeat for several."""
    if (populations := find_populations(table)) is None:
        return table
    names = format_list(map(quote_name, populations.parts_by_population))
    summed_table = apply_pipeline(table, (*table.pipeline, *populations.merges))
    choices = [
        _create_choice(summed_table, create_diagnostic("choose-sum", names=names)),
        *(
            _create_choice(table, create_diagnostic("choose-population", name=name), parts)
            for name, parts in populations.parts_by_population.items()
        ),
    ]
    text = create_diagnostic("which-population", names=names)
    question = Question(text, (*choices[: long_form.MAX_CHOICE_COUNT], _create_choice(table)))
    return replace(table, source=table.source_table, question=question)


def _apply_choices(table: Table, pipelines: Sequence[Pipeline]) -> list[Table]:
    """Return the result of each of `pipelines` that gives parts. If all fail, raise the error."""
    tables, errors = [], []
    for pipeline in pipelines:
        try:
            tables.append(complete_pipeline(apply_pipeline(table, (*table.pipeline, *pipeline))))
        except InputError as error:
            errors.append(error)
    if errors and not tables and not table.compositions:
        raise errors[0]
    return [each for each in tables if each.compositions]


def _ask_question(text: Diagnostic, tables: list[Table]) -> Table:
    question = Question(text, tuple(map(_create_choice, tables)))
    return replace(tables[0], source=tables[0].source_table, question=question)


def _get_pivot(pipeline: Pipeline) -> Pivot:
    return get_transforms(pipeline, Pivot)[0]


def _create_choice(
    table: Table, label: Diagnostic | None = None, parts: tuple[str, ...] = ()
) -> Choice:
    if label is None and not parts and get_transforms(table.pipeline, Pivot):
        pivot, filters = _get_pivot(table.pipeline), get_transforms(table.pipeline, Filter)
        label = create_diagnostic(
            "choose-count"
            if pivot.is_count
            else "choose-filtered-pivot"
            if filters
            else "choose-pivot",
            values=format_list(pivot.value_columns[:1]),
            names=pivot.name_columns[0],
            keys=format_list(map(quote_name, pivot.key_columns)),
            condition=format_list(map(str, filters)),
        )
    parts = parts or table.suggested_parts
    label = label or create_count_diagnostic(
        "choose-columns", len(parts), first=parts[0], last=parts[-1]
    )
    return Choice(label, table.pipeline, parts, _compute_largest_shares(table, parts))


def _sample_shares(table: Table, parts: tuple[str, ...]) -> FloatArray:
    """Return the shares of `parts` in a sample of the rows that have any, with 0 for a blank."""
    values = subsample_rows(extract_part_values(table, parts), SHARE_SAMPLE_SIZE)
    values = np.nan_to_num(values).clip(0, MAX_MAGNITUDE)
    return normalize_rows(values[values.any(axis=1)])


def _compute_largest_shares(table: Table, parts: tuple[str, ...]) -> tuple[tuple[str, float], ...]:
    means = compute_column_means(_sample_shares(table, parts))
    indices = np.argsort(-means, kind="stable")[:SHOWN_PART_COUNT]
    return tuple((parts[index], float(means[index])) for index in indices)
