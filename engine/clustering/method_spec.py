"""MethodSpec: all method-specific behavior. No other code branches on a method's name."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine.clustering.events import Candidate, Criterion
from engine.clustering.fitter import Fitter
from engine.core.progress import ProgressCallback
from engine.core.record_types import RecordType
from engine.core.references import Reference
from engine.core.settings import Settings
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset

# The options of every method that iterates from random starts.
MULTI_START_OPTIONS = ("starts", "start", "most-iterations")


def accept_any_dataset(_dataset: Dataset, _settings: Settings) -> None:
    """Do nothing; the default `check_input`."""


def keep_fit(
    fit: Candidate, _current_model: Model | None, _progress: ProgressCallback
) -> Candidate:
    """Return `fit`; the default `complete_fit`."""
    return fit


@dataclass(frozen=True, kw_only=True)
class MethodSpec(ABC):
    """Labels are message IDs, which are translated where they are displayed."""

    name: str  # the value of `--method`, and of `method` in a saved file
    label: str
    objective_label: str  # of the convergence plot
    criterion: Criterion  # by which its numbers of components are compared
    options: tuple[str, ...]  # the command-line names of the method-specific options that it reads
    # Returns the translated sentences that follow `label` in the methods text: the model, its
    # estimation, its priors, and its treatment of zeros and missing values.
    describe_fit: Callable[[Candidate, Dataset, Settings], str]
    references: tuple[Reference, ...] = ()  # that it cites, other than SHARED_REFERENCES

    components_record: RecordType  # how its fitted parameters are saved
    space_types: tuple[type, ...]  # the feature spaces that a saved model may have
    nested_records: tuple[RecordType, ...] = ()  # of its classes that the schema does not define

    # Raises an input error if the method cannot fit the dataset with those settings.
    check_input: Callable[[Dataset, Settings], None] = accept_any_dataset
    # Whether a fit would take minutes, so that it runs only if the user chose this method.
    is_too_slow: Callable[[Dataset], bool] = lambda _dataset: False
    # Adds what only a displayed fit needs. Receives the model that the fit replaces, if any.
    complete_fit: Callable[[Candidate, Model | None, ProgressCallback], Candidate] = keep_fit
    min_rows_per_component: int = 1
    uses_counts: bool = False  # a row's total is its sample size, and is not divided out
    excludes_extreme_values: bool = False  # of plain measurements
    is_hierarchical: bool = False
    is_supervised: bool = False  # its groups are `Dataset.classes`
    # The standard error of a group's log odds due to the model's form, whatever the row count.
    log_odds_error: float = 0.0

    @abstractmethod
    def create_fitter(self, dataset: Dataset, settings: Settings) -> Fitter[Any]: ...

    @abstractmethod
    def get_zeros_diagnostic(self, model: Model, settings: Settings) -> str | None:
        """Return the code that explains its treatment of zero shares; None if they need none."""
