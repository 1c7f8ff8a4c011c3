"""The Pipeline that the command line's options ask for, on top of the inferred one."""

__lazy_modules__ = ["engine.preprocessing.pipeline.join"]

import re
from argparse import Namespace
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.table import Question, Table
from engine.core.transforms import (
    Difference,
    Filter,
    Join,
    Merge,
    MissingCodes,
    Operator,
    Pipeline,
    Pivot,
    Transform,
    Units,
    Weight,
    add_transforms,
    get_transforms,
)
from engine.preprocessing.inference import long_form
from engine.preprocessing.inference.cumulative import find_cumulative_columns
from engine.preprocessing.inference.selection import complete_pipeline, infer_pipeline
from engine.preprocessing.loading import read_source_table
from engine.preprocessing.pipeline.application import apply_pipeline, map_parts
from engine.preprocessing.pipeline.cells import get_numbers
from engine.preprocessing.pipeline.join import create_join
from engine.preprocessing.pipeline.suspect_rows import create_row_rule

_OPERATOR = re.compile(r"[!<>=]=|[<>=]")


def prepare_table(source: Table, arguments: Namespace) -> tuple[Table, tuple[str, ...] | None]:
    """Return the prepared table, and its parts if the options choose them.

    The table has a `question` if the options leave one unanswered.
    """
    options: dict[str, Any] = vars(arguments)
    parts = (
        tuple(_resolve_name(source, part) for part in options["parts"])
        if "parts" in options
        else None
    )
    table = _infer_table(source, options, parts)
    if "choice" in options:
        choices = table.question.choices if table.question else ()
        if options["choice"] > len(choices):
            raise InputError(create_diagnostic("unknown-choice", number=options["choice"]))
        choice = choices[options["choice"] - 1]
        table, parts = apply_pipeline(table, choice.pipeline), parts or choice.parts
    question = table.question
    joins = tuple(parse_joins(source, options))
    transforms: list[Transform] = [*joins]
    joined_tables = [join.table for join in joins]
    names = {each.name for other in (source, table, *joined_tables) for each in other.columns}
    transforms += (_resolve_aliases(each, source) for each in _parse_column_options(options, names))
    if "count" in options and "pivot" not in options:
        raise InputError(
            create_diagnostic("option-needs-option", option="--count", other="--pivot")
        )
    if "pivot" in options:
        transforms.append(_parse_pivot(apply_pipeline(table, joins), options))
    if "cumulative" in options:
        transforms.append(_parse_difference(table, parts))
        parts = None
    if transforms:
        table = apply_pipeline(table, add_transforms(table.pipeline, *transforms))
    if "pivot" in options and "as_read" not in options:
        table = complete_pipeline(table)
    parts = parts and map_parts(table, parts)
    if "drop" in options:
        rule_parts = parts or table.suggested_parts
        rules = [create_row_rule(table, kind, rule_parts) for kind in options["drop"]]
        table = apply_pipeline(table, add_transforms(table.pipeline, *rules))
    if question and not _is_settled(question, table):
        table = replace(table, question=question)
    return table, parts


def _is_settled(question: Question, table: Table) -> bool:
    """Return whether the options that gave `table` have removed the cause of `question`."""
    if question.text.code == "which-units" and get_transforms(table.pipeline, Units):
        return True
    if (reason := question.text.facts.get("reason")) and reason not in table.diagnostics:
        return True
    # The parts of a joined file settle any doubt about the columns of the first.
    offered_parts = tuple(part for choice in question.choices for part in choice.parts)
    return set(map_parts(table, offered_parts)).isdisjoint(table.suggested_parts)


def _infer_table(source: Table, options: dict[str, Any], parts: tuple[str, ...] | None) -> Table:
    codes = (MissingCodes(tuple(options["missing"])),) if "missing" in options else ()
    table = apply_pipeline(source, codes)
    if "as_read" in options:
        return table
    merged_names = {text.partition("=")[0].strip() for text in options.get("merge", ())}
    has_parts = bool(parts) and all(
        source.has_column(part) or part in merged_names or "join" in options for part in parts or ()
    )
    return infer_pipeline(table, not (has_parts or options.keys() & {"pivot", "cumulative"}))


def _resolve_name(table: Table, name: str) -> str:
    return table.get_column(name).name if table.has_column(name) else name


def _resolve_aliases(transform: Transform, source: Table) -> Transform:
    """Return `transform` with the label of each SPSS or Stata variable that it names."""
    match transform:
        case Filter() | Weight():
            return replace(transform, column=_resolve_name(source, transform.column))
        case Merge() | Units():
            columns = tuple(_resolve_name(source, name) for name in transform.columns)
            return replace(transform, columns=columns)
    return transform


def parse_joins(source: Table, options: dict[str, Any]) -> Iterator[Join]:
    if "key" in options and "join" not in options:
        raise InputError(create_diagnostic("option-needs-option", option="--key", other="--join"))
    if "join" in options:
        try:
            yield create_join(source, read_source_table(options["join"]), options.get("key"))
        except InputError as error:
            if error.diagnostic.code not in ("no-key", "ambiguous-key"):
                raise
            raise InputError(
                create_diagnostic("key-option-needed", reason=error.diagnostic)
            ) from None


def _parse_column_options(options: dict[str, Any], names: set[str]) -> Iterator[Transform]:
    for text in options.get("unit", ()):
        columns, separator, unit = text.rpartition("=")
        if not separator:
            raise _create_option_error("--unit", "NAME+NAME=UNIT", text)
        yield Units(unit.strip(), _split_names(columns, names))
    for text in options.get("merge", ()):
        name, separator, columns = text.partition("=")
        if not separator or not name.strip() or not columns.strip():
            raise _create_option_error("--merge", "NEW=NAME+NAME", text)
        yield Merge(name.strip(), _split_names(columns, names))
        names.add(name.strip())
    yield from (_parse_filter(text, names) for text in options.get("where", ()))
    if "weight" in options:
        yield Weight(options["weight"])


def _parse_filter(text: str, names: Collection[str]) -> Filter:
    """Parse NAME=VALUE, or another operator. Either side may contain an operator, as in "<2 µm"."""
    matches = [match for match in _OPERATOR.finditer(text) if text[: match.start()].strip()]
    if not matches:
        raise _create_option_error("--where", "NAME=VALUE", text)
    known_matches = [match for match in matches if text[: match.start()].strip() in names]
    match = known_matches[-1] if known_matches else matches[0]
    operator = cast(Operator, match[0].replace("==", "="))
    return Filter(text[: match.start()].strip(), operator, text[match.end() :].strip())


def _split_names(text: str, names: Collection[str]) -> tuple[str, ...]:
    """Split `text` at each "+" that is not inside one of `names`, such as "65+"."""
    pieces, split_names = text.split("+"), []
    while pieces:
        prefixes = ["+".join(pieces[:count]).strip() for count in range(1, len(pieces) + 1)]
        index = max((i for i, prefix in enumerate(prefixes) if prefix in names), default=0)
        split_names.append(prefixes[index])
        pieces = pieces[index + 1 :]
    return tuple(split_names)


def _parse_pivot(table: Table, options: dict[str, Any]) -> Pivot:
    """Return the Pivot of the options. Its values and keys are inferred if they are not given."""
    names = tuple(table.get_column(name).name for name in options["pivot"])
    values, keys = (
        tuple(table.get_column(name).name for name in options.get(option, ()))
        for option in ("values", "by")
    )
    if len(names) > 1 or (values and keys):
        return Pivot(names, values, keys)
    columns = [*map(table.get_column, values)]
    if not values and "count" not in options:
        value_columns = long_form.find_value_columns(table)
        columns = [each for each in value_columns if each.name not in (*names, *keys)]
    for column in columns:
        get_numbers(table, column.name)
    if keys and len(columns) <= 1:
        return Pivot(names, tuple(column.name for column in columns), keys)
    pipelines: list[Pipeline] = long_form.find_pivots(table, columns, names[0])
    pivots = {pivot for pipeline in pipelines for pivot in get_transforms(pipeline, Pivot)}
    if keys or len(pivots) != 1:
        raise InputError(create_diagnostic("no-pivot"))
    return pivots.pop()


def _parse_difference(table: Table, parts: tuple[str, ...] | None) -> Difference:
    if parts:
        return Difference(tuple(sorted(parts, key=lambda n: -np.nansum(get_numbers(table, n)))))
    if cumulative := find_cumulative_columns(table):
        return cumulative[0]
    raise InputError(create_diagnostic("no-cumulative-columns"))


def _create_option_error(option: str, form: str, text: str) -> InputError:
    return InputError(create_diagnostic("bad-option", option=option, form=form, text=text))
