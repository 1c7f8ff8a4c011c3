"""The Box–Cox mixture as a method."""

from dataclasses import dataclass

import numpy as np

from engine.clustering.box_cox_description import REFERENCES, describe_box_cox_fit
from engine.clustering.box_cox_fitter import BoxCoxFitter
from engine.clustering.events import Candidate
from engine.clustering.method_spec import MethodSpec
from engine.clustering.mixture_spec import MIXTURE_FIELDS, check_is_compositional
from engine.clustering.samples import MIN_COMPONENT_ROWS
from engine.core.record_types import Field, RecordType, define_nested_field, expect_floats
from engine.core.settings import Settings
from engine.core.translation import N_, join_sentences
from engine.core.validators import BOOLEAN_VALIDATOR, NUMBER_VALIDATOR, require_condition
from engine.models.box_cox import BoxCoxCoordinates, ShareImputer
from engine.models.model import Model
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.preprocessing.dataset import Dataset

# Calibrated for 95% coverage on 50,000 rows of Dirichlet and logistic normal groups.
LOG_ODDS_ERROR = 0.35


@dataclass(frozen=True, kw_only=True)
class BoxCoxSpec(MethodSpec):
    def create_fitter(self, dataset: Dataset, settings: Settings) -> BoxCoxFitter:
        return BoxCoxFitter(dataset, settings)

    def get_zeros_diagnostic(self, model: Model, settings: Settings) -> str | None:
        assert isinstance(model.space, BoxCoxCoordinates)
        return "zeros-are-evidence" if model.space.exponent else "zeros-imputed"


def _describe_fit(fit: Candidate, dataset: Dataset, _settings: Settings) -> str:
    return join_sentences(describe_box_cox_fit(fit, dataset))


def _check_space(space: BoxCoxCoordinates) -> None:
    require_condition(0 <= space.exponent <= 1, "an exponent from 0 to 1")
    require_condition((space.imputer.zero_shares > 0).all(), "positive zero_shares")


def check_mixture(mixture: TiedGaussianMixture) -> None:
    require_condition(np.isfinite(mixture.covariance).all(), "a finite covariance")
    require_condition(np.linalg.eigvalsh(mixture.covariance).min() > 0, "a definite covariance")
    require_condition(mixture.temperature >= 1, "a temperature of 1 or more")


SPEC = BoxCoxSpec(
    name="boxcox",
    label=N_("Box–Cox mixture"),
    objective_label=N_("Log-likelihood"),
    criterion="modularity",
    options=(),
    check_input=check_is_compositional,
    describe_fit=_describe_fit,
    references=REFERENCES,
    min_rows_per_component=MIN_COMPONENT_ROWS,
    log_odds_error=LOG_ODDS_ERROR,
    space_types=(BoxCoxCoordinates,),
    nested_records=(
        RecordType(
            "share_imputer",
            ShareImputer,
            Field("basis", "basis", expect_floats("imputation_axes", "parts")),
            Field("zero_shares", "zero_shares", expect_floats("parts")),
        ),
        RecordType(
            "box_cox",
            BoxCoxCoordinates,
            Field("centre", "center", expect_floats("parts")),
            Field("axes", "axes", expect_floats("axes", "parts")),
            Field("exponent", "exponent", NUMBER_VALIDATOR),
            Field("standardised", "is_standardized", BOOLEAN_VALIDATOR),
            Field("loadings", "loadings", expect_floats("axes", "parts")),
            define_nested_field("imputer", "imputer", ShareImputer),
            check_consistency=_check_space,
        ),
    ),
    components_record=RecordType(
        "tied_gaussians",
        TiedGaussianMixture,
        *MIXTURE_FIELDS,
        Field("means", "means", expect_floats("components", "axes")),
        Field("covariance", "covariance", expect_floats("axes", "axes")),
        Field("spread", "data_variances", expect_floats("axes")),
        Field("noise_log_density", "noise_log_density", NUMBER_VALIDATOR),
        Field("temperature", "temperature", NUMBER_VALIDATOR),
        check_consistency=check_mixture,
    ),
)
