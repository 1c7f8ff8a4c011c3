"""The keys of a command's summary that describe the Pipeline, its question and its suggestions."""

from typing import Any

from engine.core.table import Table
from engine.core.transforms import RowRule, Transform, Units, Weight
from engine.preprocessing.pipeline.description import describe_transform
from engine.preprocessing.pipeline.suggestions import find_suggestions


def add_preparation(
    table: Table, parts: tuple[str, ...], summary: dict[str, Any]
) -> dict[str, Any]:
    """Return `summary` with the keys that apply. The summary of a plain table gains none."""
    suggestions = find_suggestions(table, parts)
    additions: dict[str, Any] = {
        "notes": [*(str(each.diagnostic) for each in suggestions), *summary["notes"]],
        "pipeline": list(map(describe_transform, table.pipeline)),
        "suggestions": [
            {"note": str(each.diagnostic), "options": list(map(_format_option, each.transforms))}
            for each in suggestions
        ],
    }
    if question := table.question:
        additions["question"] = str(question.text)
        additions["choices"] = [
            {"label": str(each.label), "largest_shares": dict(each.largest_shares)}
            for each in question.choices
        ]
    return summary | {key: value for key, value in additions.items() if value}


def _format_option(transform: Transform) -> str:
    match transform:
        case RowRule(kind):
            return f"--drop={kind}"
        case Weight(column):
            return f"--weight={column}"
        case Units(unit, columns):
            return f"--unit={'+'.join(columns)}={unit}"
    raise ValueError(f"transform has no option: {transform!r}")
