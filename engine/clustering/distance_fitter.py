"""The Fitter that the distance-based methods share, which scores partitions by silhouette."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import cast

from engine.clustering.distance_data import DistanceData
from engine.clustering.events import Candidate, Criterion, Step
from engine.clustering.fitter import Fitter, Trial, TrialRun
from engine.clustering.silhouette import compute_mean_silhouettes
from engine.core.blocks import Block
from engine.core.diagnostics import Diagnostic, create_diagnostic
from engine.models.model import Model

# At this mean silhouette, a row's own cluster is three quarters as distant as the next one.
WEAK_SILHOUETTE = 0.25
# Pairs of rows always score well, so a selected partition has this many rows per cluster.
MIN_ROWS_PER_CLUSTER = 5

WEAK_GROUPS = create_diagnostic("weak-groups").with_remedy(
    "use-mixture-for-one-group", method="auto"
)


class DistanceFitter[S](Fitter[S | None]):
    """A trial's state is None if the rows have too few distinct points for its clusters."""

    def __init__(self, data: DistanceData) -> None:
        self.distance_data, self.dataset, self.settings = data, data.dataset, data.settings
        self._data_diagnostics = data.get_diagnostics()
        self._sample_blocks: Sequence[Block] | None = None

    @abstractmethod
    def fit_partition(self, n_clusters: int) -> Generator[Step, None, tuple[Candidate, S]]:
        """Return an unscored partition, with its objective on all rows, and the state to resume."""

    @abstractmethod
    def refine_partition(self, candidate: Candidate, state: S) -> Generator[Step, None, Candidate]:
        """Return the selected `candidate`, converged on all rows."""

    def get_sampling_diagnostics(self) -> tuple[Diagnostic, ...]:
        """Return a diagnostic if the method fits only a sample of the rows."""
        return ()

    @property
    def criterion(self) -> Criterion:
        return "silhouette"

    def fit(self, n_components: int, previous_trial: Trial[S | None] | None) -> TrialRun[S | None]:
        if n_components > self.distance_data.max_clusters:
            return Trial(Candidate(n_components), None, is_eligible=False)
        candidate, state = yield from self.fit_partition(n_components)
        score = self._compute_silhouette(candidate.model)
        sample_size = len(self.distance_data.get_sample_rows())
        diagnostics = (*self._data_diagnostics, *self.get_sampling_diagnostics())
        if self.distance_data.is_subsampled and not self.settings.group_count:
            diagnostics += (create_diagnostic("groups-from-sample", rows=sample_size),)
        if candidate.group_count > 1 and score <= WEAK_SILHOUETTE:
            diagnostics += (WEAK_GROUPS,)
        max_clusters = self.settings.group_count or max(2, sample_size // MIN_ROWS_PER_CLUSTER)
        is_eligible = n_components <= max_clusters
        return Trial(replace(candidate, score=score), state, diagnostics, is_eligible)

    def finalize(self, trial: Trial[S | None]) -> TrialRun[S | None]:
        candidate = yield from self.refine_partition(trial.candidate, cast(S, trial.state))
        return replace(trial, candidate=replace(candidate, score=trial.candidate.score))

    def _compute_silhouette(self, model: Model) -> float:
        if self._sample_blocks is None:
            values = self.dataset.take_values(self.distance_data.get_sample_rows())
            self._sample_blocks = model.space.encode(values)
        groups = model.predict_encoded(self._sample_blocks).groups
        data = self.distance_data
        weights = data.get_sample_weights()
        return float(compute_mean_silhouettes(data.distance_matrix, groups[None], weights)[0])
