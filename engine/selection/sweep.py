"""The sweep over the number of components, for mixtures and distance-based methods alike."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from engine.clustering.events import Criterion, SearchEvent, SearchResult, Step
from engine.clustering.fitter import Fitter, Trial
from engine.clustering.mixture_setup import BIC_CLOSE_MARGIN
from engine.core.diagnostics import create_diagnostic

NO_GAP = create_diagnostic("no-gap").with_remedy("use-three-groups", group_count=3)
MAYBE_ONE_GROUP = create_diagnostic("maybe-one-group")


@dataclass(frozen=True)
class SelectionRule:
    sign: int  # turns a score into a loss, of which lower is better
    close_margin: float  # a trial whose loss is within this of the best is in `close_trials`
    n_iter_no_change: float  # the sweep ends after this many trials with no improvement


SELECTION_RULES: dict[Criterion, SelectionRule] = {
    "bic": SelectionRule(1, BIC_CLOSE_MARGIN, 3),
    # The Laplace score is minus the log evidence, and BIC is twice that.
    "laplace": SelectionRule(1, BIC_CLOSE_MARGIN / 2, 3),
    # The margin is about two standard errors on a few hundred rows. The silhouette can fall and
    # rise again, so every number is tried.
    "silhouette": SelectionRule(-1, 0.02, math.inf),
    # The margin is about the change in a score when 2% of the rows are removed.
    "modularity": SelectionRule(-1, 0.01, 3),
    "brier": SelectionRule(1, 0, math.inf),  # known classes fix the number of groups
}


@dataclass(frozen=True, eq=False)
class ComponentSweep[F: Fitter[Any]]:
    """The state of a sweep: a trial for each number of components so far, in ascending order."""

    fitter: F
    trials: tuple[Trial[Any], ...]

    @property
    def rule(self) -> SelectionRule:
        return SELECTION_RULES[self.fitter.criterion]

    @property
    def ranked_trials(self) -> list[Trial[Any]]:
        """The eligible trials, the best first."""
        return sorted((trial for trial in self.trials if trial.is_eligible), key=self.get_loss)

    @property
    def best_trial(self) -> Trial[Any]:
        return self.ranked_trials[0]

    @property
    def close_trials(self) -> list[Trial[Any]]:
        """The other trials that score almost as well, in ascending order of components."""
        best_trial, *other_trials = self.ranked_trials
        max_loss = self.get_loss(best_trial) + self.rule.close_margin
        return [t for t in self.trials if t in other_trials and self.get_loss(t) < max_loss]

    @property
    def best_split(self) -> Trial[Any]:
        """The best-scoring trial, even if its groups were found not to be distinct."""
        return min((t for t in self.trials if t.candidate.steps), key=self.get_loss)

    @property
    def has_stalled(self) -> bool:
        n_later_trials = len(self.trials) - 1 - self.trials.index(self.best_trial)
        last_trial, rule = self.trials[-1], self.rule
        last_loss = self.get_loss(last_trial) if last_trial.is_eligible else math.inf
        deficit = last_loss - self.get_loss(self.best_trial)
        is_decisive = deficit > self.fitter.decisive_margins * rule.close_margin
        return n_later_trials + is_decisive >= rule.n_iter_no_change

    def get_loss(self, trial: Trial[Any]) -> float:
        assert trial.candidate.score is not None
        return self.rule.sign * trial.candidate.score

    def replace_best(self, trial: Trial[Any]) -> Self:
        """Return the sweep with `trial`, which has the same score, in place of the best one."""
        best_trial = self.best_trial
        trials = tuple(trial if old_trial is best_trial else old_trial for old_trial in self.trials)
        return replace(self, trials=trials)

    def to_search_result(self) -> SearchResult:
        return SearchResult(
            self.fitter.criterion,
            tuple(trial.candidate for trial in self.trials),
            self.best_trial.candidate,
            tuple(trial.candidate.group_count for trial in self.close_trials),
            self.best_trial.diagnostics,
        )


def sweep_components[F: Fitter[Any]](
    fitter: F, yields_searches: bool = True
) -> Generator[Step | SearchResult, None, ComponentSweep[F]]:
    """Fit each number of components that the settings allow, until the score stops improving.

    If `yields_searches`, yield the SearchResult so far after each trial, as the caller may stop.
    """
    sweep = ComponentSweep(fitter, ())
    for n_components in fitter.settings.candidate_group_counts:
        trial = yield from fitter.fit(n_components, sweep.trials[-1] if sweep.trials else None)
        sweep = ComponentSweep(fitter, (*sweep.trials, trial))
        if yields_searches:
            yield sweep.to_search_result()
        if sweep.has_stalled:
            break
    needs_more_rows = any(trial.needs_more_rows for trial in sweep.trials)
    if needs_more_rows and (larger_fitter := fitter.with_more_rows()):
        return (yield from sweep_components(larger_fitter, yields_searches))
    return sweep if sweep.best_trial is sweep.trials[0] else _apply_split_evidence(sweep)


def _apply_split_evidence[F: Fitter[Any]](sweep: ComponentSweep[F]) -> ComponentSweep[F]:
    best_trial, (first_trial, *other_trials) = sweep.best_trial, sweep.trials
    match sweep.fitter.assess_split(best_trial, sweep.trials):
        case "none":
            ineligible_trials = [replace(trial, is_eligible=False) for trial in other_trials]
            first_trial = replace(first_trial, diagnostics=(NO_GAP,))
            return replace(sweep, trials=(first_trial, *ineligible_trials))
        case "inconclusive":
            return sweep.replace_best(replace(best_trial, diagnostics=(MAYBE_ONE_GROUP,)))
    return sweep


def finalize_sweep(sweep: ComponentSweep[Any]) -> Generator[Step, None, SearchResult]:
    final_trial = yield from sweep.fitter.finalize(sweep.best_trial)
    return sweep.replace_best(final_trial).to_search_result()


def select_component_count(fitter: Fitter[Any]) -> Iterator[SearchEvent]:
    """Sweep one method and finalize its best trial. Each component is a group."""
    sweep = yield from sweep_components(fitter.with_more_rows() or fitter)
    yield (yield from finalize_sweep(sweep))
    if encoded_rows := sweep.fitter.get_encoded_rows():
        yield encoded_rows
