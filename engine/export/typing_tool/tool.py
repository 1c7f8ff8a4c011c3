"""The typing tool's formulas, and their measured agreement with the analysis."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import IntArray
from engine.core.progress import ProgressCallback, ignore_progress
from engine.export.typing_tool.approximation import MAX_CELLS, MAX_ROWS
from engine.export.typing_tool.classifier import Classifier, build_classifier
from engine.export.typing_tool.inputs import Inputs
from engine.export.typing_tool.short_form import ShortForm, build_short_classifier, fit_short_form
from engine.prediction.classification import classify_rows
from engine.selection.result import Result


@dataclass(frozen=True, eq=False)
class TypingTool:
    inputs: Inputs
    classifier: Classifier
    checked_count: int  # of the analysis's complete rows: all, or a random sample
    agreeing_count: int
    short_form: ShortForm | None
    short_classifier: Classifier | None

    @classmethod
    def from_result(cls, result: Result, progress: ProgressCallback) -> Self:
        inputs, grouping = Inputs.from_result(result), result.grouping
        values = inputs.take_values(grouping.valid_rows)
        rows = np.random.default_rng(1).permutation(np.flatnonzero(~np.isnan(values).any(axis=1)))
        rows = rows[: min(MAX_ROWS, MAX_CELLS // len(inputs.names))]
        values, groups = values[rows], grouping.assignment.groups[rows]
        classifier = build_classifier(result, inputs, values, progress)
        agreeing_count = int(
            (classifier.group.values.ravel() == _predict_groups(result, rows)).sum()
        )
        short_classifier = None
        if short_form := fit_short_form(values, groups, result, progress):
            calculation = classifier.calculation.create_sibling()
            short_classifier = build_short_classifier(short_form, calculation, result, inputs)
        return cls(inputs, classifier, len(rows), agreeing_count, short_form, short_classifier)


def _predict_groups(result: Result, rows: IntArray) -> IntArray:
    """Return the groups that `assign` gives to fitted `rows`. A known class may differ."""
    if not len(rows):
        return rows
    values, selected_values = result.dataset.values[rows], result.dataset.selected_values[rows]
    return classify_rows(result, values, selected_values, ignore_progress).groups
