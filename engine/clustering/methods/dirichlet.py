"""The Dirichlet mixture as a method."""

from engine.clustering.mixture_setup import MixtureSetup
from engine.clustering.mixture_spec import MIXTURE_FIELDS, MixtureSpec, check_is_compositional
from engine.core.record_types import Field, RecordType, expect_floats, expect_indices
from engine.core.settings import Settings
from engine.core.translation import N_, _
from engine.core.validators import are_valid_indices, require_condition
from engine.models.dirichlet import DirichletMixture
from engine.models.model import Model
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.share_space import ShareSpace


def _create_setup(dataset: Dataset, _settings: Settings) -> MixtureSetup:
    space = dataset.share_space
    template = DirichletMixture.create_template(space, dataset.values)
    return MixtureSetup(SPEC.name, space, (template,), skips_template_fit=dataset.is_all_positive)


def _describe_fit(_model: Model, _dataset: Dataset, _settings: Settings) -> str:
    return _(
        "A mixture of Dirichlet distributions was fitted by expectation–maximisation (Minka 2000)."
    )


def _check_record(mixture: DirichletMixture) -> None:
    n_parts = mixture.alpha.shape[1]
    require_condition(are_valid_indices(mixture.zero_parts, n_parts), "valid zero_parts")


SPEC = MixtureSpec(
    name="dirichlet",
    label=N_("Dirichlet mixture"),
    create_setup=_create_setup,
    check_input=check_is_compositional,
    describe_fit=_describe_fit,
    space_types=(ShareSpace,),
    components_record=RecordType(
        "dirichlets",
        DirichletMixture,
        *MIXTURE_FIELDS,
        Field("alpha", "alpha", expect_floats("components", "parts")),
        Field("absent", "absence_probabilities", expect_floats("zero_parts")),
        Field("zero_parts", "zero_parts", expect_indices("zero_parts")),
        Field("limits", "detection_limits", expect_floats("zero_parts")),
        check_consistency=_check_record,
    ),
)
