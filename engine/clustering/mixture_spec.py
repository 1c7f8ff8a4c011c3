"""The MethodSpec that all mixture families share."""

from collections.abc import Callable
from dataclasses import dataclass

from engine.clustering.method_spec import MULTI_START_OPTIONS, MethodSpec
from engine.clustering.mixture_fitter import MixtureFitter
from engine.clustering.mixture_setup import MixtureSetup
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import Field, expect_floats
from engine.core.settings import Settings
from engine.core.translation import N_
from engine.core.validators import BOOLEAN_VALIDATOR
from engine.preprocessing.dataset import Dataset

EM_OPTIONS = (*MULTI_START_OPTIONS, "update", "stop-on", "tolerance")
# The saved fields of the Mixture base class.
MIXTURE_FIELDS = (
    Field("weights", "weights", expect_floats("components")),
    Field("strays", "has_noise_component", BOOLEAN_VALIDATOR),
)


@dataclass(frozen=True, kw_only=True)
class MixtureSpec(MethodSpec):
    """A family that is fitted by the EM loop."""

    create_setup: Callable[[Dataset, Settings], MixtureSetup]
    objective_label: str = N_("Log-likelihood")
    options: tuple[str, ...] = EM_OPTIONS
    min_rows_per_component: int = MIN_COMPONENT_ROWS

    def create_fitter(self, dataset: Dataset, settings: Settings) -> MixtureFitter:
        dataset.check_group_count(settings.group_count, self.min_rows_per_component)
        return MixtureFitter(self.create_setup(dataset, settings), dataset, settings)

    def get_zeros_diagnostic(self, settings: Settings) -> str | None:
        return None if self.uses_counts else "zeros"


def check_is_compositional(dataset: Dataset, _settings: Settings) -> None:
    if dataset.is_measurements:
        diagnostic = create_diagnostic("needs-parts")
        raise InputError(diagnostic.with_remedy("use-gaussian", method="gaussian"))
