"""The deterministic JSON summaries that the commands print."""

__lazy_modules__ = ["engine.prediction.assignment", "engine.prediction.waves"]

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.clustering.events import SearchResult
from engine.clustering.registry import METHODS
from engine.core.table import Column, Table
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.prediction.assignment import list_assignment_diagnostics
from engine.prediction.waves import (
    WaveComparison,
    compare_waves,
    describe_ignored_weights,
    summarize_shifts,
)
from engine.selection.result import Result
from engine.summaries.confusion import get_confusion
from engine.summaries.regrouping import Regrouping, describe_regrouping


def describe_table(table: Table) -> dict[str, Any]:
    return {
        "rows": table.row_count,
        "parts": list(table.suggested_parts),
        "notes": [str(diagnostic) for diagnostic in table.diagnostics],
        "columns": [_describe_column(column) for column in table.columns],
    }


def _describe_column(column: Column) -> dict[str, Any]:
    if column.numbers is None:
        return {"name": column.name, "kind": "text", "blank": int(np.sum(column.text == ""))}
    return {
        "name": column.name,
        "kind": "number",
        "blank": int(np.isnan(column.numbers).sum()),
        "sum": float(f"{np.nansum(column.numbers.clip(-1e300, 1e300)):.12g}"),
    }


def _describe_weights(grouping: Grouping) -> dict[str, Any]:
    description = {"weighted": grouping.is_weighted, "weight": grouping.table.weight_column}
    if not grouping.is_weighted:
        return description
    shares, effective_size = grouping.group_shares[1:].tolist(), round(grouping.effective_size, 1)
    return {**description, "weighted_shares": shares, "effective_rows": effective_size}


def describe_result(result: Result) -> dict[str, Any]:
    model, fit, search, grouping = result.model, result.fit, result.search, result.grouping
    if result.alternative_number:  # the search's scores may be those of another method
        search = SearchResult(METHODS[model.method].criterion, (fit,), fit)
    component_descriptions = zip(
        model.component_groups,
        model.components.describe_components(),
        model.compute_centers().tolist(),
        strict=False,
    )
    components = [
        {"group": group, **parameters, "centre": center}
        for group, parameters, center in component_descriptions
    ]
    return {
        "method": model.method,
        "kind": result.dataset.data_kind,
        "rows": result.table.row_count,
        "parts": list(model.parts),
        "groups": model.group_count,
        "sizes": grouping.group_sizes[1:].tolist(),
        "in_no_group": int(grouping.group_sizes[NO_GROUP]),
        "left_out": grouping.excluded_count,
        **_describe_weights(grouping),
        "converged": fit.converged,
        "iterations": len(fit.steps) - 1,
        fit.steps[-1].objective_kind: fit.final_objective,
        "notes": [str(diagnostic) for diagnostic in result.diagnostics],
        "components": sorted(components, key=lambda component: component["group"]),
        "criterion": search.criterion,
        "scores": [
            {"groups": candidate.group_count, "score": candidate.score}
            for candidate in search.candidates
        ],
        "close_calls": list(search.close_group_counts),
        "alternative": result.alternative_number,
        **_describe_classes(result),
    }


def _describe_classes(result: Result) -> dict[str, Any]:
    if not (confusion := get_confusion(result.model)):
        return {}
    return {
        "classes": list(result.grouping.class_names),
        "accuracy": confusion.accuracy,
        "class_accuracies": confusion.accuracies.tolist(),
        "confusion": np.roll(confusion.counts, -1, axis=1).tolist(),
    }


def describe_alternatives(result: Result) -> list[dict[str, Any]]:
    """Describe each of `result.search.alternatives`, and how it differs from `result`."""
    group_numbers = range(1, result.model.group_count + 1)
    names = [_("Group {number}").format(number=number) for number in group_numbers]
    return [
        {
            "method": candidate.model.method,
            "groups": candidate.group_count,
            "difference": describe_regrouping(
                Regrouping.from_sample(result, candidate.model), names
            ),
        }
        for candidate in result.search.alternatives
    ]


def describe_assignment(
    result: Result,
    assigned_grouping: Grouping,
    group_names: Sequence[str],
    earlier_waves: Sequence[Grouping] = (),
) -> dict[str, Any]:
    comparison = compare_waves([result.grouping, *earlier_waves, assigned_grouping])
    shift = comparison.overall_shift
    return {
        "method": result.model.method,
        "rows": assigned_grouping.table.row_count,
        "parts": list(result.model.parts),
        "columns": list(assigned_grouping.source_columns),
        "groups": assigned_grouping.group_count,
        "names": list(group_names),
        "sizes": assigned_grouping.group_sizes[1:].tolist(),
        "in_no_group": int(assigned_grouping.group_sizes[NO_GROUP]),
        "left_out": assigned_grouping.excluded_count,
        **_describe_weights(assigned_grouping),
        "shifts": [
            {
                "group": group,
                "rows": int(shift.after.row_counts[group]),
                "before": float(shift.before.shares[group]),
                "after": float(shift.after.shares[group]),
                "p": shift.get_p_value(group),
                "clear": shift.is_significant(group),
            }
            for group in comparison.groups
        ],
        "waves": [_describe_wave(comparison, index) for index in range(len(comparison.waves))],
        "notes": [
            *(
                _("{file}: {note}").format(file=wave.table.name, note=note)
                for wave in earlier_waves
                for note in list_assignment_diagnostics(wave)
            ),
            *map(str, list_assignment_diagnostics(assigned_grouping)),
            *describe_ignored_weights(comparison),
            summarize_shifts(comparison, group_names),
        ],
    }


def _describe_wave(comparison: WaveComparison, index: int) -> dict[str, Any]:
    wave, shift = comparison.waves[index], comparison.shifts[index - 1] if index else None
    return {
        "file": wave.name,
        "rows": wave.row_count,
        "effective_rows": round(wave.effective_size, 1),
        "groups": [
            {
                "group": group,
                "rows": int(wave.row_counts[group]),
                "share": float(wave.shares[group]),
                "interval": list(wave.compute_interval(group)),
                "p": shift.get_p_value(group) if shift else None,
                "clear": shift.is_significant(group) if shift else None,
            }
            for group in comparison.groups
        ],
    }
