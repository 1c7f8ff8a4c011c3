"""The interface between a method and model selection."""

import math
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, Self

from engine.clustering.events import Candidate, Criterion, EncodedRows, Step
from engine.core.diagnostics import Diagnostic
from engine.core.settings import Settings
from engine.preprocessing.dataset import Dataset

type SplitEvidence = Literal["clear", "inconclusive", "none"]


@dataclass(frozen=True, eq=False)
class Trial[S]:
    """A fitter's scored result for one number of components."""

    candidate: Candidate
    state: S  # what the fitter needs to continue from this fit
    diagnostics: tuple[Diagnostic, ...] = ()  # reported if this trial is selected
    is_eligible: bool = True  # for selection
    needs_more_rows: bool = False  # the scoring sample was too small to decide


type TrialRun[S] = Generator[Step, None, Trial[S]]


class Fitter[S](ABC):
    """One method bound to one dataset. It owns every cache of encoded rows and partial fits."""

    dataset: Dataset
    settings: Settings
    # A sweep ends one trial sooner if the last is this many close margins behind the best.
    decisive_margins: float = math.inf

    @property
    @abstractmethod
    def criterion(self) -> Criterion:
        """The criterion by which the trials are scored."""

    @abstractmethod
    def fit(self, n_components: int, previous_trial: Trial[S] | None) -> TrialRun[S]:
        """Fit and score `n_components`. `previous_trial`, if any, has one component fewer."""

    @abstractmethod
    def finalize(self, trial: Trial[S]) -> TrialRun[S]:
        """Run the selected `trial` to convergence on all rows. Its score is unchanged."""

    def assess_split(self, best_trial: Trial[S], trials: Sequence[Trial[S]]) -> SplitEvidence:
        """Return the evidence against one group, for a criterion that would never select one."""
        return "clear"

    def with_group_count(self, group_count: int | None) -> Self:
        """Return a fitter with another `settings.group_count`, which shares this one's caches."""
        fitter = copy(self)
        fitter.settings = replace(self.settings, group_count=group_count)
        return fitter

    def with_more_rows(self) -> Self | None:
        """Return a fitter that scores on a larger sample, or None if there is none."""
        return None

    def get_encoded_rows(self) -> EncodedRows | None:
        """Return all rows as `finalize` encoded them, if it did."""
        return None
