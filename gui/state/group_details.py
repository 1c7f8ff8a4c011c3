"""What the Groups tab shows beyond a result's profiles. It is computed in a background job."""

from dataclasses import dataclass
from typing import Self

from engine.selection.result import Result
from engine.summaries.fold_changes import FoldChange, has_many_parts, rank_fold_changes
from engine.summaries.log_ratios import LogRatio, rank_log_ratios
from gui.state.labeled_result import LabeledResult


@dataclass(frozen=True, eq=False)
class GroupDetails:
    result: Result
    amounts: LabeledResult | None  # the result in the file's units, if they were asked for
    fold_changes: list[list[FoldChange]]  # for each group, in those units; empty for few parts
    ratios: list[LogRatio]

    @classmethod
    def from_result(cls, labeled_result: LabeledResult, uses_amounts: bool) -> Self:
        result = labeled_result.result
        amounts = labeled_result.convert_to_amounts() if uses_amounts else None
        if not has_many_parts(result.grouping):
            return cls(result, amounts, [], [])
        fold_changes = rank_fold_changes((amounts or labeled_result).result.grouping)
        return cls(result, amounts, fold_changes, rank_log_ratios(result.grouping))
