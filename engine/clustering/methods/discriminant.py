"""Discriminant analysis as a method. It learns the groups from `Dataset.classes`."""

from collections.abc import Iterator
from dataclasses import dataclass

from engine.clustering import discriminant_fitter
from engine.clustering.box_cox_description import describe_unobserved_values, format_transform
from engine.clustering.discriminant_fitter import DiscriminantFitter
from engine.clustering.events import Candidate
from engine.clustering.method_spec import MethodSpec
from engine.clustering.methods import box_cox
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import Field, RecordType
from engine.core.references import Reference
from engine.core.settings import Settings
from engine.core.translation import N_, _, format_list, join_sentences
from engine.core.validators import (
    COUNT_VALIDATOR,
    NUMBER_VALIDATOR,
    expect_array,
    expect_tuple,
    require_condition,
)
from engine.models import tied_gaussian
from engine.models.box_cox import BoxCoxCoordinates
from engine.models.coordinates import Coordinates, MeasurementCoordinates
from engine.models.discriminant import DiscriminantMixture
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset

REFERENCES = (
    Reference(
        ("Friedman, J. H.",),
        1989,
        "Regularized discriminant analysis",
        "Journal of the American Statistical Association, 84(405), 165–175",
    ),
    Reference(
        ("Hastie, T.", "Tibshirani, R."),
        1996,
        "Discriminant analysis by Gaussian mixtures",
        "Journal of the Royal Statistical Society, Series B, 58(1), 155–176",
    ),
)


@dataclass(frozen=True, kw_only=True)
class DiscriminantSpec(MethodSpec):
    def create_fitter(self, dataset: Dataset, settings: Settings) -> DiscriminantFitter:
        return DiscriminantFitter(dataset, settings)

    def get_zeros_diagnostic(self, model: Model, settings: Settings) -> str | None:
        is_share_space = isinstance(model.space, BoxCoxCoordinates)
        return box_cox.SPEC.get_zeros_diagnostic(model, settings) if is_share_space else None


def _check_input(dataset: Dataset, _settings: Settings) -> None:
    if dataset.classes is None:
        raise InputError(create_diagnostic("classes-needed"))


def _describe_fit(fit: Candidate, dataset: Dataset, settings: Settings) -> str:
    return join_sentences(_iter_sentences(fit, dataset, settings))


def _iter_sentences(fit: Candidate, dataset: Dataset, settings: Settings) -> Iterator[str]:
    space, mixture = fit.model.space, fit.model.components
    assert isinstance(space, Coordinates) and isinstance(mixture, DiscriminantMixture)
    transforms = [transform := _("standardised measurements")]
    if isinstance(space, BoxCoxCoordinates):
        transform = format_transform(space.exponent, space.is_standardized)
        transforms = [format_transform(*each) for each in discriminant_fitter.GEOMETRIES]
    yield _(
        "It learned {classes} classes from {rows:,} rows labelled in “{column}”. Those rows kept "
        "their labels, and the others were classified."
    ).format(
        classes=len(mixture.confusion), rows=mixture.confusion.sum(), column=settings.class_column
    )
    yield _(
        "The classes were {components} Gaussians in all (after Hastie and Tibshirani 1996) on the "
        "{transform} (principal axes: {axes}). They shared one covariance matrix, shrunk by "
        "{shrinkage:g} toward a sphere (Friedman 1989), and the priors were the labelled rows’ "
        "proportions."
    ).format(
        components=mixture.n_components,
        transform=transform,
        axes=len(space.axes),
        shrinkage=mixture.shrinkage,
    )
    if isinstance(space, BoxCoxCoordinates):
        yield from describe_unobserved_values(space, dataset)
    yield _(
        "Stratified {folds}-fold cross-validation, by the Brier score, chose the transform "
        "({transforms}), the shrinkage ({shrinkages}), and whether to bisect each class up to "
        "{depth} times. It also set the temperature, {temperature:.3g}, by which log probabilities "
        "were divided."
    ).format(
        folds=discriminant_fitter.N_FOLDS,
        transforms=format_list(transforms),
        shrinkages=format_list(f"{value:g}" for value in discriminant_fitter.SHRINKAGES),
        depth=discriminant_fitter.SPLIT_DEPTHS[-1],
        temperature=mixture.temperature,
    )
    yield _(
        "A row fitted no class if its Mahalanobis distance to the nearest centre was over about "
        "{factor:g} times the {quantile:.0%} quantile among held-out rows."
    ).format(factor=tied_gaussian.OUTLIER_DISTANCE_FACTOR, quantile=tied_gaussian.INLIER_QUANTILE)
    yield _(
        "With each fold tested on the model that the other folds chose, {accuracy:.1%} of the "
        "labelled rows were classified correctly."
    ).format(accuracy=mixture.confusion[:, 1:].trace() / mixture.confusion.sum())


def _check_mixture(mixture: DiscriminantMixture) -> None:
    box_cox.check_mixture(mixture)
    confusion, classes = mixture.confusion, range(len(mixture.confusion) + 1)
    require_condition(set(mixture.component_classes) == set(classes), "a component for each class")
    require_condition(confusion.shape[1] == len(classes), "a confusion column for each class")
    require_condition(confusion.min() >= 0 and confusion.sum(axis=1).all(), "rows in each class")


SPEC = DiscriminantSpec(
    name="discriminant",
    label=N_("Discriminant analysis"),
    objective_label=N_("Log-likelihood"),
    criterion="brier",
    options=("classes",),
    check_input=_check_input,
    describe_fit=_describe_fit,
    references=(*REFERENCES, *box_cox.SPEC.references),
    is_supervised=True,
    space_types=(BoxCoxCoordinates, MeasurementCoordinates),
    components_record=RecordType(
        "discriminant",
        DiscriminantMixture,
        *box_cox.SPEC.components_record.fields,
        Field("shrinkage", "shrinkage", NUMBER_VALIDATOR),
        Field("classes", "component_classes", expect_tuple(COUNT_VALIDATOR, "components")),
        Field("confusion", "confusion", expect_array("i", "classes", "outcomes")),
        check_consistency=_check_mixture,
    ),
)
