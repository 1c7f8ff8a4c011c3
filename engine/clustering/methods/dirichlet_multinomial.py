"""The Dirichlet-multinomial mixture as a method."""

from engine.clustering.events import Candidate
from engine.clustering.fit_descriptions import (
    describe_marginalization,
    describe_noise_component,
)
from engine.clustering.mixture_setup import TEMPLATE_SAMPLE_SIZE, MixtureSetup
from engine.clustering.mixture_spec import MIXTURE_FIELDS, MixtureSpec, check_is_compositional
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.record_types import Field, RecordType, expect_floats
from engine.core.references import Reference
from engine.core.settings import Settings
from engine.core.translation import N_, _, join_sentences
from engine.core.validators import NUMBER_VALIDATOR
from engine.models.dirichlet_multinomial import (
    PRIOR_RATE,
    PRIOR_SHAPE,
    CountSpace,
    DirichletMultinomialMixture,
)
from engine.preprocessing.data_kinds import is_integer_valued
from engine.preprocessing.dataset import Dataset


def _create_setup(dataset: Dataset, _settings: Settings) -> MixtureSetup:
    values = dataset.sample_values(TEMPLATE_SAMPLE_SIZE)
    return MixtureSetup(
        SPEC.name,
        CountSpace(),
        (DirichletMultinomialMixture.create_template(values),),
        criterion="laplace",
        compute_score=DirichletMultinomialMixture.compute_laplace_score,
    )


def _check_input(dataset: Dataset, settings: Settings) -> None:
    check_is_compositional(dataset, settings)
    if not is_integer_valued(dataset.values):
        diagnostic = create_diagnostic("needs-counts")
        raise InputError(
            diagnostic.with_remedy("use-dirichlet", method="dirichlet", data_kind="auto")
        )


def _describe_fit(fit: Candidate, dataset: Dataset, _settings: Settings) -> str:
    mixture = fit.model.components
    assert isinstance(mixture, DirichletMultinomialMixture)
    template = _(
        "Its components were Dirichlet-multinomial distributions (Holmes et al. 2012), fitted by "
        "expectation–maximisation (Dempster et al. 1977), with a gamma prior of shape {shape:g} "
        "and rate {rate:.3g} on each parameter α. Unlike in Holmes et al., α was updated by a "
        "fixed-point step (Minka 2000) rather than by BFGS, and the fit was not started by soft "
        "k-means."
    )
    sentences = [template.format(shape=PRIOR_SHAPE, rate=mixture.prior_rate)]
    if mixture.prior_rate != PRIOR_RATE:
        template = _(
            "Their prior rate of {rate:g} was also divided by a moment estimate of the mean α, "
            "because that exceeded 1."
        )
        sentences.append(template.format(rate=PRIOR_RATE))
    if (dataset.values == 0).any():
        sentences.append(_("Zeros were taken as counts of zero, and were not replaced."))
    sentences += [*describe_marginalization(dataset), *describe_noise_component(mixture)]
    return join_sentences(sentences)


SPEC = MixtureSpec(
    name="counts",
    label=N_("Count mixture"),
    # Only this family's prior is large enough to show in the plot.
    objective_label=N_("Log-likelihood with its prior"),
    create_setup=_create_setup,
    check_input=_check_input,
    describe_fit=_describe_fit,
    references=(
        Reference(
            ("Holmes, I.", "Harris, K.", "Quince, C."),
            2012,
            "Dirichlet multinomial mixtures: generative models for microbial metagenomics",
            "PLoS ONE, 7(2), e30126",
        ),
    ),
    criterion="laplace",
    uses_counts=True,
    space_types=(CountSpace,),
    nested_records=(RecordType("counts", CountSpace),),
    components_record=RecordType(
        "dirichlet_multinomials",
        DirichletMultinomialMixture,
        *MIXTURE_FIELDS,
        Field("alpha", "alpha", expect_floats("components", "parts")),
        Field("prior_rate", "prior_rate", NUMBER_VALIDATOR),
    ),
)
