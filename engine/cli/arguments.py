"""The argument parser. An option that is not passed is absent from the parsed namespace."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn, get_args

from engine import __version__
from engine.clustering.registry import METHODS
from engine.core import settings
from engine.core.transforms import RowKind
from engine.core.translation import _
from engine.preprocessing.row_screening import MAX_MAGNITUDE

EXIT_INPUT_ERROR = 2


class _SingleLineErrorParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(EXIT_INPUT_ERROR, f"{self.prog}: {message}\n")


def _create_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            template = _("give a whole number of {least} or more")
            raise ArgumentTypeError(template.format(least=minimum))
        return int(text)

    return parse_integer


def _parse_positive_float(text: str) -> float:
    with suppress(ValueError):
        if 1 / MAX_MAGNITUDE < float(text) < MAX_MAGNITUDE:
            return float(text)
    raise ArgumentTypeError(_("give a number above zero, of an ordinary size"))


def _parse_group_count(text: str) -> int | None:
    return None if text == "auto" else _create_integer_parser(1)(text)


def create_parser() -> ArgumentParser:
    root_parser = _SingleLineErrorParser(
        prog="partwise",
        description=_("Find groups in parts of a whole. With no command, open the window."),
    )
    root_parser.add_argument("--version", action="version", version=f"Partwise {__version__}")
    subparsers = root_parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, help_text: str) -> ArgumentParser:
        return subparsers.add_parser(
            name, help=help_text, description=help_text, argument_default=SUPPRESS
        )

    inspect_parser = add_command("inspect", _("Show how a file is read."))
    _add_input_arguments(inspect_parser)
    _add_pipeline_arguments(inspect_parser)
    fit_parser = add_command("fit", _("Find the groups in a file."))
    _add_input_arguments(fit_parser)
    _add_pipeline_arguments(fit_parser)
    _add_fit_arguments(fit_parser)
    _add_output_arguments(fit_parser, is_output_required=False)
    assign_parser = add_command("assign", _("Sort the rows of a file into saved groups."))
    assign_parser.add_argument("analysis", type=Path, metavar="ANALYSIS")
    _add_input_arguments(assign_parser)
    _add_join_arguments(assign_parser.add_argument)
    help_text = _("the column for a saved part, or nothing if it has none; repeat it")
    assign_parser.add_argument("--match", action="append", metavar="SAVED=NEW", help=help_text)
    help_text = _("continue even if the totals or units differ from the fitted ones")
    assign_parser.add_argument("--ignore-mismatch", action="store_true", help=help_text)
    help_text = _("a wave between the fitted rows and FILE, to compare; repeat it, oldest first")
    assign_parser.add_argument("--wave", type=Path, action="append", metavar="FILE", help=help_text)
    _add_output_arguments(assign_parser, is_output_required=True)
    return root_parser


def _add_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_argument = parser.add_argument_group(_("reading the file")).add_argument
    add_argument("--sheet", metavar="NAME", help=_("the sheet of a workbook"))
    add_argument("--encoding", metavar="NAME", help=_("such as utf-8, cp932 or cp1252"))
    add_argument("--separator", metavar="TEXT", help=_("what stands between the cells"))
    add_argument("--decimal", choices=".,", metavar="MARK", help=_("a point or a comma"))
    help_text = _("the row of names; 0 for none")
    add_argument("--header-row", type=_create_integer_parser(0), metavar="N", help=help_text)
    help_text = _("whether samples are in columns")
    add_argument("--transposed", action=BooleanOptionalAction, help=help_text)
    add_argument("--keep-totals", action="store_true", help=_("keep rows that look like totals"))


def _add_join_arguments(add_argument: Callable[..., object]) -> None:
    add_argument("--join", type=Path, metavar="FILE", help=_("add the columns of another file"))
    add_argument("--key", metavar="NAME", help=_("the column that the two files share"))


def _add_pipeline_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group(_("preparing the rows and parts")).add_argument
    help_text = _("the answer to the question that a file raises")
    add_argument("--choice", type=_create_integer_parser(1), metavar="N", help=help_text)
    add_argument("--weight", metavar="NAME", help=_("a column of sample weights"))
    _add_join_arguments(add_argument)
    for option, metavar, help_text in (
        ("--where", "NAME=VALUE", _("keep the rows that match; also !=, <, <=, >, >=; repeat it")),
        ("--merge", "NEW=NAME+NAME", _("sum parts into one, or rename one; repeat it")),
        ("--missing", "CODE", _("a value that means “no answer”; repeat it")),
        ("--unit", "NAME+NAME=UNIT", _("the unit of some columns, such as ppm; repeat it")),
        ("--pivot", "NAME", _("the column that names the part of each line")),
        ("--values", "NAME", _("the column of values to pivot")),
        ("--by", "NAME", _("the column that says which row a line belongs to; repeat it")),
    ):
        add_argument(option, action="append", metavar=metavar, help=help_text)
    help_text = _("leave out this kind of row; repeat it")
    add_argument("--drop", action="append", choices=get_args(RowKind), help=help_text)
    help_text = _("pivot the number of lines, in place of a column of values")
    add_argument("--count", action="store_true", help=help_text)
    help_text = _("the parts are the differences of cumulative columns")
    add_argument("--cumulative", action="store_true", help=help_text)
    help_text = _("infer no pivot, code, unit or other step")
    add_argument("--as-read", action="store_true", help=help_text)


def _add_output_arguments(parser: ArgumentParser, is_output_required: bool) -> None:
    add_argument = parser.add_argument_group(_("writing the results")).add_argument
    help_text = _("the folder to write into")
    add_argument("--out", type=Path, metavar="DIR", required=is_output_required, help=help_text)
    add_argument("--workbook", action="store_true", help=_("write an Excel workbook too"))
    help_text = _("write an Excel workbook that sorts new respondents into the groups")
    add_argument("--typing-tool", action="store_true", help=help_text)
    add_argument("--spss", action="store_true", help=_("write the rows as an SPSS file too"))
    add_argument("--deck", action="store_true", help=_("write PowerPoint slides too"))
    help_text = _("a PowerPoint file whose design the slides take; implies --deck")
    add_argument("--deck-template", type=Path, metavar="FILE", help=help_text)
    help_text = _("a column to compare between the groups, in place of the default ones; repeat it")
    add_argument("--profile", action="append", metavar="NAME", help=help_text)


def _add_fit_arguments(parser: ArgumentParser) -> None:
    add_argument = parser.add_argument_group(_("fitting")).add_argument
    help_text = _("one part; repeat it")
    add_argument("--part", dest="parts", action="append", metavar="NAME", help=help_text)
    help_text = _("the number of groups")
    add_argument("--groups", type=_parse_group_count, metavar="N|auto", help=help_text)
    methods = [name for name, spec in METHODS.items() if not spec.is_supervised]
    add_argument("--method", choices=("auto", *methods))
    help_text = _("learn the groups from this column, and classify the rows where it is blank")
    add_argument("--classes", metavar="NAME", help=help_text)
    help_text = _("use this entry, from 1, of the summary’s alternatives")
    add_argument("--alternative", type=_create_integer_parser(1), metavar="N", help=help_text)
    help_text = _("another seed tries other starts")
    add_argument("--seed", type=_create_integer_parser(0), metavar="N", help=help_text)
    help_text = _("plain measurements")
    add_argument("--raw", dest="kind", action="store_const", const="measurements", help=help_text)
    add_argument = parser.add_argument_group(_("advanced")).add_argument
    add_argument("--kind", choices=get_args(settings.DataKind), help=_("what the numbers are"))
    help_text = _("what a blank cell means")
    add_argument("--blanks", choices=get_args(settings.MissingValuePolicy), help=help_text)
    help_text = _("add the remainder of this as a part")
    add_argument("--whole", type=_parse_positive_float, metavar="TOTAL", help=help_text)
    add_argument("--standardise", action="store_true", help=_("give measurements equal spreads"))
    help_text = _("where the search ends")
    add_argument("--most-groups", type=_create_integer_parser(1), metavar="N", help=help_text)
    add_argument("--starts", type=_create_integer_parser(1), metavar="N")
    add_argument("--start", choices=get_args(settings.InitMethod))
    add_argument("--update", choices=get_args(settings.EMUpdate))
    add_argument("--stop-on", choices=get_args(settings.ConvergenceCriterion))
    add_argument("--tolerance", type=_parse_positive_float, metavar="X")
    add_argument("--most-iterations", type=_create_integer_parser(1), metavar="N")
    add_argument("--covariance", choices=get_args(settings.CovarianceType))
    help_text = _("of the fixed covariance")
    add_argument("--variance", type=_parse_positive_float, metavar="X", help=help_text)
    add_argument("--equal-weights", action="store_true", help=_("with the fixed covariance"))
    add_argument("--distance", choices=get_args(settings.DistanceMetric))
    add_argument("--algorithm", choices=get_args(settings.KMeansAlgorithm))
    add_argument("--linkage", choices=get_args(settings.Linkage))
