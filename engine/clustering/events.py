"""The events that every method yields: a Step per iteration, and the SearchResult so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from engine.core.arrays import IntArray
from engine.core.blocks import Block
from engine.core.diagnostics import Diagnostic
from engine.models.model import FeatureSpace, Model

Criterion = Literal["bic", "laplace", "evidence", "separation", "silhouette", "modularity", "brier"]
ObjectiveKind = Literal["log_likelihood", "distortion", "height"]


@dataclass(frozen=True, eq=False)
class Step:
    """The parameters after one iteration. It has no per-row data, so every Step can be stored."""

    model: Model
    n_components: int  # of the trial to which the step belongs
    objective_kind: ObjectiveKind
    objective: float  # scaled to the full dataset if it was computed on a sample
    sample_size: int  # the number of rows on which `objective` was computed
    phase: str = ""  # for a half-step, the message ID of its name


@dataclass(frozen=True, eq=False)
class Candidate:
    """The best fit for one `group_count`. `steps` is empty if it could not be fitted."""

    group_count: int
    score: float | None = None
    steps: tuple[Step, ...] = ()  # the path of the best start
    final_objective: float = 0.0  # the last step's objective, without the log prior
    converged: bool = True

    @property
    def model(self) -> Model:
        return self.steps[-1].model

    def with_group_numbers(self, new_numbers: IntArray) -> Self:
        """Return the fit with group g renumbered as `new_numbers[g - 1]` in every step."""
        group_numbers = new_numbers.tolist()
        steps = tuple(
            replace(step, model=step.model.with_group_numbers(group_numbers)) for step in self.steps
        )
        return replace(self, group_count=max(group_numbers), steps=steps)


@dataclass(frozen=True, eq=False)
class SearchResult:
    criterion: Criterion
    candidates: tuple[Candidate, ...]
    selected: Candidate
    close_group_counts: tuple[int, ...] = ()  # other group counts that score almost as well
    diagnostics: tuple[Diagnostic, ...] = ()
    alternatives: tuple[Candidate, ...] = ()  # clearly different groupings, of any method


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """All rows of a dataset in a fit's feature space, so that prediction need not encode them."""

    space: FeatureSpace
    blocks: Sequence[Block]


type SearchEvent = Step | SearchResult | EncodedRows
