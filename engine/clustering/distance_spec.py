"""The MethodSpec that all distance-based methods share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.distance_data import DistanceData
from engine.clustering.distance_fitter import DistanceFitter
from engine.clustering.events import Criterion
from engine.clustering.fit_descriptions import describe_share_space
from engine.clustering.leaf_space import get_point_space
from engine.clustering.method_spec import MethodSpec
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import Field, expect_floats
from engine.core.settings import Settings
from engine.core.translation import N_, _
from engine.core.validators import NUMBER_VALIDATOR, expect_choice, expect_optional
from engine.models.coordinates import LogRatioCoordinates
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset

DISTANCE_NAMES = {
    "aitchison": N_("Aitchison"),
    "euclidean": N_("Euclidean"),
    "manhattan": N_("Manhattan"),
    "cosine": N_("cosine"),
}
METRIC_FIELD = Field("metric", "metric", expect_choice("euclidean", "manhattan", "cosine"))
_CENTERS_VALIDATOR = expect_floats("components", "axes")
CENTROID_FIELDS = (
    Field("points", "points", _CENTERS_VALIDATOR),
    METRIC_FIELD,
    Field("softness", "temperature", NUMBER_VALIDATOR),
    Field("assigned_to", "assignment_centers", expect_optional(_CENTERS_VALIDATOR)),
)


def check_distance(dataset: Dataset, settings: Settings) -> None:
    if settings.distance == "aitchison" and dataset.is_measurements:
        diagnostic = create_diagnostic("distance-needs-parts")
        raise InputError(diagnostic.with_remedy("use-euclidean", distance="euclidean"))


@dataclass(frozen=True, kw_only=True)
class DistanceSpec(MethodSpec):
    """A method that partitions the rows by their distances, and has no density."""

    fitter_type: Callable[[DistanceData], DistanceFitter[Any]]
    objective_label: str = N_("Distortion")
    criterion: Criterion = "silhouette"
    check_input: Callable[[Dataset, Settings], None] = check_distance

    def create_fitter(self, dataset: Dataset, settings: Settings) -> DistanceFitter[Any]:
        return self.fitter_type(DistanceData(dataset, settings))

    def get_zeros_diagnostic(self, model: Model, settings: Settings) -> str | None:
        return "zeros-imputed" if settings.distance in ("auto", "aitchison") else None


def describe_distance(model: Model, dataset: Dataset, settings: Settings) -> Iterator[str]:
    """Yield the distance, and how it treats the zeros and missing values of `dataset`."""
    default_distance = "euclidean" if dataset.is_measurements else "aitchison"
    distance = default_distance if settings.distance == "auto" else settings.distance
    yield _("The {distance} distance was used.").format(distance=_(DISTANCE_NAMES[distance]))
    if distance == "aitchison":
        if not dataset.is_all_positive:
            yield from _describe_log_imputation(model, dataset)
        yield from describe_share_space(dataset.share_space)
        return
    if not dataset.is_measurements and (dataset.values == 0).any():
        yield _("Zeros were kept as zeros.")
    if np.isnan(dataset.values).any():
        yield _("Unknown values were replaced by their column’s mean.")


def _describe_log_imputation(model: Model, dataset: Dataset) -> Iterator[str]:
    space = get_point_space(model.space)
    assert isinstance(space, LogRatioCoordinates)
    if space.rescales_for_zeros:
        yield _(
            "The logarithm of a zero or an unknown share was replaced by its expected value "
            "under one Dirichlet distribution fitted to the table."
        )
        return
    if len(space.shares.zero_parts):
        yield _(
            "A zero was replaced by its part’s detection limit divided by e, which has the mean "
            "logarithm of the shares below that limit."
        )
    if np.isnan(dataset.values).any():
        yield _(
            "The logarithm of an unknown share was replaced by its expected value under one "
            "Dirichlet distribution fitted to the table."
        )
