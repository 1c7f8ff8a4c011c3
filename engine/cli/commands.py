"""The CLI commands. Each prints one JSON object, or a one-line error message."""

__lazy_modules__ = [
    "engine.export.deck.writer",
    "engine.export.spss_file",
    "engine.export.typing_tool.workbook",
    "engine.export.workbook",
    "engine.prediction.assignment",
    "engine.prediction.column_matching",
    "engine.summaries.profiled_columns",
]

import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from engine.cli.arguments import EXIT_INPUT_ERROR, create_parser
from engine.cli.output_directory import (
    ANALYSIS_FILENAME,
    DECK_FILENAME,
    GROUPS_FILENAME,
    OPTIONAL_FILENAMES,
    ROWS_FILENAME,
    SPSS_FILENAME,
    SUMMARY_FILENAME,
    TYPING_TOOL_FILENAME,
    WORKBOOK_FILENAME,
    OutputDirectory,
    format_json,
)
from engine.cli.pipeline_options import parse_joins, prepare_table
from engine.cli.pipeline_summary import add_preparation
from engine.cli.summary import (
    describe_alternatives,
    describe_assignment,
    describe_result,
    describe_table,
)
from engine.core.atomic_files import FileWriter
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.option_names import READ_OPTION_ATTRIBUTES, SETTING_ATTRIBUTES
from engine.core.settings import Settings
from engine.core.table import ReadOptions, Table
from engine.core.translation import join_sentences, set_language
from engine.export.csv_file import write_csv
from engine.export.deck.writer import check_template, write_deck
from engine.export.result_tables import build_groups_sheet, build_rows_sheet
from engine.export.spss_file import write_spss_file
from engine.export.typing_tool.workbook import write_typing_tool
from engine.export.workbook import write_workbook
from engine.models.grouping import Grouping
from engine.prediction.assignment import MismatchError, assign_rows
from engine.prediction.column_matching import UnmatchedPartsError
from engine.preprocessing.inference.selection import infer_pipeline
from engine.preprocessing.loading import read_source_table
from engine.preprocessing.part_selection import create_unanswered_error
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from engine.selection.result import Result
from engine.serialization.analysis_file import SavedAnalysis, load_analysis, save_analysis
from engine.summaries.labels import get_group_colors, get_group_names
from engine.summaries.profiled_columns import check_profiled_names
from engine.summaries.profiles import compute_profiles

EXIT_INTERNAL_ERROR = 1


def run_command(argv: Sequence[str]) -> int:
    set_language(None)
    arguments = create_parser().parse_args(argv)
    handler = {"inspect": _run_inspect, "fit": _run_fit, "assign": _run_assign}[arguments.command]
    try:
        if "deck_template" in arguments:
            arguments.deck = True
            check_template(arguments.deck_template)  # before a fit that may take minutes
        summary = format_json(handler(arguments))
    except InputError as input_error:
        print(*str(input_error).splitlines(), file=sys.stderr)
        return EXIT_INPUT_ERROR
    except Exception as error:
        traceback.print_exception(error)
        print(create_diagnostic("internal-error", error=type(error).__name__), file=sys.stderr)
        return EXIT_INTERNAL_ERROR
    with suppress(BrokenPipeError):  # the consumer, such as `head`, closed the pipe
        print(summary, flush=True)
    return 0


def _run_inspect(arguments: Namespace) -> dict[str, Any]:
    table, parts = prepare_table(_read_source(arguments), arguments)
    return add_preparation(table, parts or table.suggested_parts, describe_table(table))


def _run_fit(arguments: Namespace) -> dict[str, Any]:
    directory = None
    if "out" in arguments:
        directory = OutputDirectory(arguments.out, "fit", _get_input_paths(arguments))
        directory.check_files(_get_output_names(arguments))
    elif options := _get_output_options(arguments):
        raise InputError(create_diagnostic("option-needs-out", option=options[0]))
    table, arguments.parts = prepare_table(_read_source(arguments), arguments)
    if "profile" in arguments:
        check_profiled_names(table.columns, arguments.profile)
    settings = Settings(**_get_options(arguments, SETTING_ATTRIBUTES))
    if settings.class_column is not None and not settings.is_fully_automatic:
        option = "--groups" if settings.group_count else "--method"
        raise InputError(create_diagnostic("classes-conflict", option=option))
    is_moot = settings.data_kind == "measurements" and not table.pipeline
    if table.question and not is_moot:
        raise create_unanswered_error(table.question)
    result = run_analysis(table, settings)
    alternatives = describe_alternatives(result)
    if "alternative" in arguments:
        result = _select_alternative(result, arguments.alternative)
    summary = describe_result(result) | {"alternatives": alternatives}
    summary = add_preparation(table, result.dataset.selected_parts, summary)
    if directory:
        group_names = get_group_names(compute_profiles(result.grouping), ())
        _write_outputs(directory, arguments, summary, SavedAnalysis(result, (), {}), group_names)
    return summary


def _select_alternative(result: Result, number: int) -> Result:
    alternatives = result.search.alternatives
    if number > len(alternatives):
        code = "unknown-alternative" if alternatives else "no-alternatives"
        raise InputError(create_diagnostic(code, number=number, count=len(alternatives)))
    return result.with_candidate(alternatives[number - 1])


def _run_assign(arguments: Namespace) -> dict[str, Any]:
    directory = OutputDirectory(arguments.out, "assign", _get_input_paths(arguments))
    directory.check_files(_get_output_names(arguments))
    saved_analysis = load_analysis(arguments.analysis)
    result, earlier_waves = saved_analysis.result, []
    assigned_grouping = _assign_file(result, arguments, arguments.file)
    assigners: list[tuple[str, Callable[[Result], Grouping]]] = [
        *((wave.table.name, wave.assign_rows) for wave in saved_analysis.waves),
        *(
            (path.name, partial(_assign_file, arguments=arguments, path=path))
            for path in getattr(arguments, "wave", ())
        ),
    ]
    for name, assign_wave in assigners:
        try:
            earlier_waves.append(assign_wave(result))
        except InputError as error:
            diagnostic = create_diagnostic("bad-wave", file=name, reason=error.diagnostic)
            raise InputError(diagnostic) from None
    check_profiled_names(assigned_grouping.table.columns, getattr(arguments, "profile", ()))
    group_names = get_group_names(compute_profiles(result.grouping), saved_analysis.labels)
    summary = describe_assignment(result, assigned_grouping, group_names, earlier_waves)
    _write_outputs(
        directory, arguments, summary, saved_analysis, group_names, assigned_grouping, earlier_waves
    )
    return summary


def _assign_file(result: Result, arguments: Namespace, path: Path) -> Grouping:
    table = infer_pipeline(_read_source(arguments, path))
    if joins := tuple(parse_joins(table.source_table, vars(arguments))):
        table = apply_pipeline(table, (*table.pipeline, *joins))
    parts = (*result.dataset.selected_parts, *result.table.replaced_columns)
    pairs = [_parse_match(text, parts) for text in getattr(arguments, "match", ())]
    if "wave" in arguments:  # each match applies to the waves that it fits
        pairs = [
            (part, column)
            for part, column in pairs
            if (table.has_column(column) if column else not table.has_column(part))
        ]
    try:
        return assign_rows(
            result, table, dict(pairs), ignore_mismatch="ignore_mismatch" in arguments
        )
    except UnmatchedPartsError as error:
        reason = join_sentences([str(error), *error.describe_suggestion()]).rstrip(".。")
        diagnostic = create_diagnostic("match-option-needed", reason=reason, part=error.parts[0])
        raise InputError(diagnostic) from None
    except MismatchError as error:
        diagnostic = create_diagnostic("mismatch-option-needed", reason=error.diagnostic)
        raise InputError(diagnostic) from None


def _read_source(arguments: Namespace, path: Path | None = None) -> Table:
    options = ReadOptions(**_get_options(arguments, READ_OPTION_ATTRIBUTES))
    return read_source_table(path or arguments.file, options)


def _get_input_paths(arguments: Namespace) -> list[Path]:
    names = "analysis", "file", "join", "deck_template"
    paths = [getattr(arguments, name) for name in names if name in arguments]
    return [*paths, *getattr(arguments, "wave", ())]


def _parse_match(text: str, parts: Sequence[str]) -> tuple[str, str | None]:
    """Parse `text` as SAVED=NEW, where either name may contain an equals sign."""
    matching_parts = [part for part in parts if text.startswith(f"{part}=")]
    part = max(matching_parts, key=len, default=text.partition("=")[0])
    if "=" not in text[len(part) :]:
        raise InputError(create_diagnostic("bad-match", text=text))
    return part, text[len(part) + 1 :] or None


def _get_output_names(arguments: Namespace) -> list[str]:
    names = [ROWS_FILENAME, GROUPS_FILENAME]
    if arguments.command == "fit":
        names.append(ANALYSIS_FILENAME)
    names += [OPTIONAL_FILENAMES[option] for option in _get_output_options(arguments)]
    return [*names, SUMMARY_FILENAME]


def _get_output_options(arguments: Namespace) -> list[str]:
    return [option for option in OPTIONAL_FILENAMES if option.replace("-", "_") in arguments]


def _write_outputs(
    directory: OutputDirectory,
    arguments: Namespace,
    summary: dict[str, Any],
    saved_analysis: SavedAnalysis,
    group_names: Sequence[str],
    assigned_grouping: Grouping | None = None,
    earlier_waves: Sequence[Grouping] = (),
) -> None:
    result, grouping = saved_analysis.result, assigned_grouping or saved_analysis.result.grouping
    profiled_columns = saved_analysis.profiled_columns
    if "profile" in arguments:
        profiled_columns = tuple(arguments.profile)
    colors = get_group_colors(len(group_names), saved_analysis.labels)
    writers: dict[str, FileWriter] = {
        ANALYSIS_FILENAME: partial(
            save_analysis, result=result, profiled_columns=profiled_columns, group_names=group_names
        ),
        ROWS_FILENAME: lambda path: write_csv(path, build_rows_sheet(grouping, group_names)),
        GROUPS_FILENAME: lambda path: write_csv(path, build_groups_sheet(grouping, group_names)),
        WORKBOOK_FILENAME: lambda path: write_workbook(
            path,
            result,
            group_names,
            (),
            assigned_grouping,
            profiled_columns,
            earlier_waves=earlier_waves,
        ),
        TYPING_TOOL_FILENAME: lambda path: write_typing_tool(path, result, group_names, colors),
        SPSS_FILENAME: lambda path: write_spss_file(path, grouping, group_names),
        DECK_FILENAME: lambda path: write_deck(
            path,
            result,
            group_names,
            colors,
            assigned_grouping,
            profiled_columns,
            getattr(arguments, "deck_template", None),
        ),
        SUMMARY_FILENAME: lambda path: path.write_text(format_json(summary) + "\n", "utf-8"),
    }
    directory.write_files({name: writers[name] for name in _get_output_names(arguments)})


def _get_options(arguments: Namespace, attributes: Mapping[str, str]) -> dict[str, Any]:
    """Return the options in `arguments`, keyed by the attribute that each one sets."""
    values = {key.replace("_", "-"): value for key, value in vars(arguments).items()}
    return {attribute: values[name] for name, attribute in attributes.items() if name in values}
