import numpy as np
import pytest

from engine.core.settings import Settings
from engine.selection.analysis import iterate_analysis
from engine.summaries.parameters import tabulate_parameters
from tests.tables import planted, table_of


def fit_parameters(values, **settings):
    *_, result = iterate_analysis(table_of(values), Settings(**settings))
    return dict(tabulate_parameters(result.model))


@pytest.mark.parametrize(
    "method", ["dirichlet", "counts", "gaussian", "kmeans", "kmedoids", "tree"]
)
def test_every_method_has_finite_parameters_for_each_component(method):
    parameters = fit_parameters((planted()[0] * 500).round(), method=method, group_count=3)
    assert len(parameters) >= 6
    assert all(values.shape == (3,) and np.isfinite(values).all() for values in parameters.values())


def test_true_precision_and_weights_are_recovered():
    parameters = fit_parameters(planted(sizes=(900, 600))[0], method="dirichlet", group_count=2)
    assert parameters["Sum of α"] == pytest.approx([40, 40], rel=0.06)
    assert sorted(parameters["Weight"]) == pytest.approx([0.4, 0.6], abs=0.01)


@pytest.mark.parametrize("standardize", [False, True])
def test_measurement_parameters_are_in_the_original_units(standardize):
    values = np.random.default_rng(0).multivariate_normal([5, 900], [[1, 30], [30, 2500]], 3000)
    parameters = fit_parameters(
        values, data_kind="measurements", group_count=1, covariance="full", standardize=standardize
    )
    covariance = np.cov(values.T)
    assert parameters["Centre in part2"] == pytest.approx(values[:, 1].mean())
    assert parameters["Variance of part2"] == pytest.approx(covariance[1, 1], rel=0.01)
    assert parameters["Covariance of part1 and part2"] == pytest.approx(covariance[0, 1], rel=0.01)
