"""The parts that an analysis uses: those in its settings, or else the table's suggestion."""

from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.settings import Settings
from engine.core.table import Question, Table
from engine.core.translation import format_list
from engine.preprocessing.parts.composition_detection import METADATA_CODES


def get_selected_parts(table: Table, settings: Settings) -> tuple[str, ...]:
    """Return the parts. A column of numbered classes is never one."""
    parts = _get_suggested_parts(table, settings) if settings.parts is None else settings.parts
    if settings.class_column is None:
        return parts
    return tuple(part for part in parts if part != table.get_column(settings.class_column).name)


def _get_suggested_parts(table: Table, settings: Settings) -> tuple[str, ...]:
    # An age or an income is not a part of a whole, but it is a measurement.
    has_unticked_columns = any(each.code in METADATA_CODES for each in table.diagnostics)
    if settings.data_kind == "measurements" and has_unticked_columns:
        return table.compositions[-1].parts
    return table.suggested_parts


def create_unanswered_error(question: Question) -> InputError:
    """Return the error for a command that needs an answer, with each choice's largest shares."""
    choices = [
        f"({number}) {choice.label}: "
        + format_list(f"{part} {share:.0%}" for part, share in choice.largest_shares)
        for number, choice in enumerate(question.choices, 1)
    ]
    text, code = (
        str(question.text),
        "unanswered-orientation" if question.text.remedies else "unanswered",
    )
    return InputError(create_diagnostic(code, question=text, choices="; ".join(choices)))
