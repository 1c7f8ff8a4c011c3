"""The Gaussian mixture as a method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from engine.clustering.events import Candidate
from engine.clustering.fit_descriptions import (
    describe_marginalization,
    describe_noise_component,
    describe_share_space,
)
from engine.clustering.mixture_setup import TEMPLATE_SAMPLE_SIZE, MixtureSetup
from engine.clustering.mixture_spec import EM_OPTIONS, MIXTURE_FIELDS, MixtureSpec
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import Field, RecordType, expect_floats
from engine.core.settings import Settings
from engine.core.translation import N_, _, join_sentences
from engine.core.validators import (
    BOOLEAN_VALIDATOR,
    NUMBER_VALIDATOR,
    expect_choice,
    expect_optional,
    require_condition,
)
from engine.models.censored_log_ratios import COORDINATE_TYPES, CensoredLogRatioCoordinates
from engine.models.coordinates import LogRatioCoordinates, fit_coordinates
from engine.models.dirichlet import DirichletMixture
from engine.models.gaussian import COVARIANCE_TYPES, GaussianMixture
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.scale_steps import estimate_steps

# The size of a covariance matrix grows with the square of the number of features.
MAX_GAUSSIAN_FEATURES = 200
# Each E-step inverts a matrix over each row's missing values. With more cells than this in those
# matrices, a sweep takes minutes.
MAX_CONDITIONAL_CELLS = 250_000
# Real groups have heavy tails. With this value, an outlier neither shifts nor creates a component.
DEGREES_OF_FREEDOM = 6.0
# The rounding of a measurement counts from this many standard deviations, as in a rating from 1 to
# 10. Finer values, such as the iris table's, then give the same figures as other software.
COARSE_RELATIVE_STEP = 0.25

COVARIANCE_NAMES = {
    "full": N_("full"),
    "shared": N_("shared"),
    "diagonal": N_("diagonal"),
    "spherical": N_("spherical"),
    "fixed": N_("fixed"),
}


class _GaussianSpec(MixtureSpec):
    def get_zeros_diagnostic(self, model: Model, settings: Settings) -> str | None:
        return "zeros" if _has_absent_parts(model) else "zeros-imputed"


def _has_absent_parts(model: Model) -> bool:
    """Return whether `model` takes some zeros as missing, as those of older saved files may."""
    space = model.space
    return isinstance(space, CensoredLogRatioCoordinates) and bool(space.absence_rates.any())


def _create_setup(
    dataset: Dataset, settings: Settings, min_relative_step: float = COARSE_RELATIVE_STEP
) -> MixtureSetup:
    space, values = fit_coordinates(dataset, settings), dataset.sample_values(TEMPLATE_SAMPLE_SIZE)
    if isinstance(space, LogRatioCoordinates) and len(dataset.share_space.zero_parts):
        # One value for all of a column's zeros would give a component no variance. Taking absent
        # parts as missing was no more accurate on 30 real tables, and three times as slow.
        space = CensoredLogRatioCoordinates.from_log_ratios(space, values)
    points = space.compute_points(values)
    n_samples, n_features = len(dataset.training_rows), points.shape[1]
    type_names: list[str] = [settings.covariance]
    if settings.covariance == "auto":
        type_names = [
            name
            for name, covariance_type in COVARIANCE_TYPES.items()
            if covariance_type.apply_constraint
            and (n_samples > 2 * n_features or not covariance_type.has_correlations)
        ]
    is_fixed = settings.covariance == "fixed"
    has_equal_weights = is_fixed and settings.has_equal_weights
    rounding_variances = None
    if dataset.is_measurements:
        steps = estimate_steps(values) * space.axes.diagonal()  # each axis is one column
        steps *= steps > min_relative_step * points.std(axis=0)
        rounding_variances = steps**2 / 12 if steps.any() else None
    templates = tuple(
        replace(
            GaussianMixture.create_template(points, name, settings.variance),
            has_equal_weights=has_equal_weights,
            rounding_variances=rounding_variances,
        )
        for name in type_names
    )
    return MixtureSetup(
        SPEC.name,
        space,
        templates,
        compute_seeding_points=space.compute_points,
        prefers_kmeans_init=True,
        # Log-ratios are heavy-tailed, and a noise component would absorb their tails.
        allows_noise_component=not is_fixed and not isinstance(space, LogRatioCoordinates),
    )


def create_log_ratio_setup(dataset: Dataset, dirichlet_mixture: DirichletMixture) -> MixtureSetup:
    """Return a setup with full covariances, whose BIC is comparable to `dirichlet_mixture`'s."""
    values = dataset.sample_values(TEMPLATE_SAMPLE_SIZE)
    log_ratios = LogRatioCoordinates.from_values(dataset.share_space, values)
    space = CensoredLogRatioCoordinates.from_log_ratios(log_ratios, values, dirichlet_mixture)
    template = GaussianMixture.create_template(space.compute_points(values), "full")
    template = replace(template, degrees_of_freedom=DEGREES_OF_FREEDOM)
    return MixtureSetup(
        SPEC.name, space, (template,), compute_log_jacobian=space.compute_log_jacobian
    )


def _check_input(dataset: Dataset, _settings: Settings) -> None:
    if len(dataset.parts) > MAX_GAUSSIAN_FEATURES:
        diagnostic = create_diagnostic("too-wide", most=MAX_GAUSSIAN_FEATURES)
        raise InputError(diagnostic.with_remedy("use-kmeans", method="kmeans"))


def _is_too_slow(dataset: Dataset) -> bool:
    missing_counts = np.isnan(dataset.take_values(dataset.training_rows)).sum(axis=1)
    return bool(missing_counts @ missing_counts > MAX_CONDITIONAL_CELLS)


def _describe_fit(fit: Candidate, dataset: Dataset, settings: Settings) -> str:
    mixture, space = fit.model.components, fit.model.space
    assert isinstance(mixture, GaussianMixture)
    sentences = list(_describe_components(mixture, dataset, settings))
    if _has_absent_parts(fit.model):
        sentences.append(
            _(
                "A zero was taken as uniform below its part’s detection limit, or as unknown if a "
                "Dirichlet fit took most of that part’s zeros as true absences."
            )
        )
    elif isinstance(space, CensoredLogRatioCoordinates) and len(space.shares.zero_parts):
        sentences.append(_("A zero was taken as uniform below its part’s detection limit."))
    if isinstance(space, LogRatioCoordinates):
        sentences += describe_share_space(space.shares)
    sentences += [*describe_marginalization(dataset), *describe_noise_component(mixture)]
    return join_sentences(sentences)


def _describe_components(
    mixture: GaussianMixture, dataset: Dataset, settings: Settings
) -> Iterator[str]:
    if mixture.degrees_of_freedom:
        template = _(
            "Its components were Student’s t distributions with {freedom:g} degrees of freedom and "
            "{covariance} scale matrices, fitted to {points} by expectation–maximisation (Dempster "
            "et al. 1977)."
        )
    else:
        template = _(
            "Its components had {covariance} covariances, and were fitted to {points} by "
            "expectation–maximisation (Dempster et al. 1977)."
        )
    log_ratios_name = _("the isometric log-ratios (Egozcue et al. 2003)")
    yield template.format(
        freedom=mixture.degrees_of_freedom,
        covariance=_(COVARIANCE_NAMES[mixture.covariance_type]),
        points=_("the values") if dataset.is_measurements else log_ratios_name,
    )
    if not COVARIANCE_TYPES[mixture.covariance_type].apply_constraint:
        yield _("Every variance was fixed at {variance:g}.").format(variance=settings.variance)
    else:
        if settings.covariance == "auto" and not mixture.degrees_of_freedom:
            yield _("That form of covariance had the lowest BIC (Schwarz 1978).")
        template = _("Each matrix had a prior worth {rows:g} rows with the data’s variances.")
        yield template.format(rows=mixture.prior_sample_size)
    if mixture.shrinkage_sample_size:
        template = _("Each was shrunk towards their harmonic mean, with a weight of {rows:g} rows.")
        yield template.format(rows=mixture.shrinkage_sample_size)
    if mixture.rounding_variances is not None:
        yield _(
            "In columns with many tied values, each was taken as uniform over the typical gap "
            "between neighbouring values."
        )
    if mixture.has_equal_weights:
        yield _("The components’ weights were fixed and equal.")


def _check_record(mixture: GaussianMixture) -> None:
    require_condition((mixture.covariances.diagonal(0, 1, 2) > 0).all(), "positive variances")


SPEC = _GaussianSpec(
    name="gaussian",
    label=N_("Gaussian mixture"),
    options=(*EM_OPTIONS, "covariance", "variance", "equal-weights"),
    create_setup=_create_setup,
    check_input=_check_input,
    is_too_slow=_is_too_slow,
    describe_fit=_describe_fit,
    excludes_extreme_values=True,
    space_types=COORDINATE_TYPES,
    components_record=RecordType(
        "gaussians",
        GaussianMixture,
        *MIXTURE_FIELDS,
        Field("means", "means", expect_floats("components", "axes")),
        Field("covariances", "covariances", expect_floats("components", "axes", "axes")),
        Field("form", "covariance_type", expect_choice(*COVARIANCE_NAMES)),
        Field("spread", "data_variances", expect_floats("axes")),
        Field("prior_rows", "prior_sample_size", NUMBER_VALIDATOR),
        Field("equal_weights", "has_equal_weights", BOOLEAN_VALIDATOR),
        Field("borrowed_rows", "shrinkage_sample_size", NUMBER_VALIDATOR),
        Field("freedom", "degrees_of_freedom", expect_optional(NUMBER_VALIDATOR)),
        Field("rounding", "rounding_variances", expect_optional(expect_floats("axes"))),
        check_consistency=_check_record,
    ),
)
# The automatic choice for plain measurements allows for any rounding, however fine.
ROUNDED_SPEC = replace(SPEC, create_setup=partial(_create_setup, min_relative_step=0))
