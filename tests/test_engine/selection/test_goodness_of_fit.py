"""The model check passes data sampled from the model and fails for a misspecified model."""

import numpy as np
import pytest

from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from engine.selection.goodness_of_fit import check_result
from tests.shapes import as_counts, shaped, with_absent_part, with_blanks
from tests.tables import planted, table_of


def fit_and_check(values, **settings):
    return check_result(run_analysis(table_of(values), Settings(group_count=3, **settings)))


@pytest.mark.parametrize(
    "transform_values", [np.asarray, np.round, with_blanks, with_absent_part, as_counts]
)
def test_dirichlet_samples_pass_the_model_check(transform_values):
    goodness_of_fit = fit_and_check(transform_values(100 * planted(precision=15)[0]))
    assert goodness_of_fit.has_passed
    assert goodness_of_fit.verdict.code == "model-fits"


def test_correlated_parts_fail_the_dirichlet_and_pass_the_gaussian():
    values, _ = shaped("normal", (150, 150, 100))
    assert fit_and_check(values).verdict.code == "model-misfits"
    assert fit_and_check(values, method="gaussian").has_passed


def test_simulated_rows_match_the_observed_rounding_zeros_and_totals():
    values = with_absent_part(planted()[0]).round()
    simulated_values = fit_and_check(values).simulated_values
    assert simulated_values.shape == values.shape
    assert (simulated_values == simulated_values.round()).all()
    assert simulated_values.sum(axis=1) == pytest.approx(100, abs=5)
    assert (simulated_values == 0).mean(axis=0) == pytest.approx(
        (values == 0).mean(axis=0), abs=0.08
    )


def test_distance_method_has_no_model_check():
    assert fit_and_check(planted()[0], method="kmeans") is None
