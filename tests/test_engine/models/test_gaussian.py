"""The Gaussian family against scikit-learn, scipy.stats and mclust's published fit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture as SklearnGaussianMixture

from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.models.coordinates import MeasurementCoordinates, fit_coordinates
from engine.models.em import EMRun, StoppingRule
from engine.models.gaussian import GaussianMixture
from engine.preprocessing.dataset import prepare_dataset
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from tests.tables import planted, table_of

MEASUREMENT_SETTINGS = Settings(data_kind="measurements", method="gaussian")


def make_blobs(seed=0, row_count=80, separation=3):
    rng = np.random.default_rng(seed)
    covariance_factors = np.eye(3) + 0.4 * rng.normal(size=(3, 3, 3))
    return np.vstack(
        [
            separation * np.eye(3)[k] + rng.normal(size=(row_count, 3)) @ covariance_factors[k]
            for k in range(3)
        ]
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("covariance_type", "sklearn_type", "precisions"),
    [
        ("full", "full", np.array([np.eye(3)] * 3)),
        ("shared", "tied", np.eye(3)),
        ("diagonal", "diag", np.ones((3, 3))),
        ("spherical", "spherical", np.ones(3)),
    ],
)
def test_em_iterations_match_scikit_learn_for_each_covariance_type(
    covariance_type, sklearn_type, precisions
):
    values = make_blobs()
    space = MeasurementCoordinates.from_values(values, standardize=False)
    points = space.compute_points(values)
    template = GaussianMixture.create_template(points, covariance_type)
    initial_mixture = replace(
        template.replicate_component(3),
        means=points[::80],
        covariances=np.array([np.eye(3)] * 3),
        prior_sample_size=0,
    )
    *_, final_iterate = EMRun.from_stack(
        initial_mixture.to_stack(), space.encode(values)
    ).iterate_em(StoppingRule(0, 12, use_plain_em=True))
    reference_model = SklearnGaussianMixture(
        3, covariance_type=sklearn_type, reg_covar=0, tol=0, max_iter=12,
        weights_init=initial_mixture.weights, means_init=initial_mixture.means,
        precisions_init=precisions,
    ).fit(points)  # fmt: skip
    assert final_iterate.mixture.means[0] == pytest.approx(reference_model.means_, abs=1e-9)
    assert final_iterate.log_likelihood[0] == pytest.approx(
        reference_model.score(points) * len(points), abs=1e-8
    )
    penalty = final_iterate.mixture.count_parameters() * np.log(len(points))
    assert penalty - 2 * final_iterate.log_likelihood[0] == pytest.approx(
        reference_model.bic(points)
    )


def test_old_faithful_matches_mclust(real_data):
    table = read_table(real_data / "clean" / "old_faithful.csv")
    result = run_analysis(table, replace(MEASUREMENT_SETTINGS, group_count=2))
    assert result.fit.final_objective == pytest.approx(-1130.26396, abs=1e-4)
    assert result.grouping.group_sizes[1:].tolist() == [175, 97]


def test_fit_with_missing_values_maximizes_the_marginal_likelihood():
    values = make_blobs(row_count=20, separation=1)
    values[np.random.default_rng(1).random(values.shape) < 0.2] = np.nan
    values = values[~np.isnan(values).all(axis=1)]
    result = run_analysis(
        table_of(values), replace(MEASUREMENT_SETTINGS, group_count=1, covariance="full")
    )
    observation_patterns = np.unique(~np.isnan(values), axis=0)

    def compute_loss(parameter_vector):
        mean, covariance_factor = parameter_vector[:3], parameter_vector[3:].reshape(3, 3)
        negative_log_likelihood = 0
        for is_observed in observation_patterns:
            observed_values = values[(~np.isnan(values) == is_observed).all(axis=1)][:, is_observed]
            marginal = stats.multivariate_normal(
                mean[is_observed], covariance_factor[is_observed] @ covariance_factor[is_observed].T
            )
            negative_log_likelihood -= np.sum(marginal.logpdf(observed_values))
        return negative_log_likelihood

    optimum = optimize.minimize(compute_loss, np.r_[np.zeros(3), np.eye(3).ravel()])
    assert result.fit.final_objective == pytest.approx(-optimum.fun, abs=1e-4)
    assert result.model.compute_centers()[0] == pytest.approx(optimum.x[:3], abs=1e-3)


def test_rows_with_a_missing_share_are_assigned_by_the_observed_log_ratios():
    values, true_groups = planted(precision=150)
    values[np.random.default_rng(0).random(len(values)) < 0.3, 0] = np.nan
    result = run_analysis(table_of(values), Settings(method="gaussian", group_count=3))
    assert adjusted_rand_score(true_groups, result.grouping.groups) > 0.95


def test_fixed_variance_estimates_only_the_means_and_optionally_the_weights():
    values = make_blobs(separation=8)[20:]
    settings = replace(MEASUREMENT_SETTINGS, group_count=3, covariance="fixed", variance=2.0)
    free_weight_mixture = run_analysis(table_of(values), settings).model.components
    equal_weight_mixture = run_analysis(
        table_of(values), replace(settings, has_equal_weights=True)
    ).model.components
    assert free_weight_mixture.covariances == pytest.approx(np.array([2 * np.eye(3)] * 3))
    assert sorted(free_weight_mixture.weights) == pytest.approx(
        [60 / 220, 80 / 220, 80 / 220], abs=0.01
    )
    assert equal_weight_mixture.weights == pytest.approx(1 / 3)


def test_bic_selects_the_generating_covariance_type():
    rng = np.random.default_rng(0)
    covariance_factor = np.array([[1, 0.9], [0, 0.4]])
    shared_covariance_values = np.vstack(
        [center + rng.normal(size=(200, 2)) @ covariance_factor for center in ([0, 0], [0, 6])]
    )
    spherical_values = np.vstack([rng.normal(0, 0.3, (200, 2)), rng.normal(6, 1.5, (200, 2))])
    assert (
        run_analysis(
            table_of(shared_covariance_values), MEASUREMENT_SETTINGS
        ).model.components.covariance_type
        == "shared"
    )
    assert (
        run_analysis(
            table_of(spherical_values), MEASUREMENT_SETTINGS
        ).model.components.covariance_type
        == "spherical"
    )


def test_duplicate_points_do_not_collapse_a_component():
    values = np.vstack([make_blobs(), [[9, 9, 9]] * 30])
    result = run_analysis(
        table_of(values), replace(MEASUREMENT_SETTINGS, group_count=4, covariance="full")
    )
    assert np.isfinite(result.fit.final_objective)
    assert np.linalg.eigvalsh(result.model.components.covariances).min() > 1e-6


@pytest.mark.parametrize("data_kind", ["auto", "measurements"])
def test_few_constant_sum_rows_raise_for_excess_groups_and_fit_automatically(data_kind):
    values = np.vstack([100 * planted((3, 3), 3)[0], [[10, 50, 40]] * 6])
    with pytest.raises(InputError, match="the most that this method can find in them is 1"):
        run_analysis(
            table_of(values), Settings(method="gaussian", data_kind=data_kind, group_count=4)
        )
    assert np.isfinite(
        run_analysis(
            table_of(values), Settings(method="gaussian", data_kind=data_kind)
        ).fit.final_objective
    )


def test_log_ratios_preserve_aitchison_distances_and_decode_to_the_shares():
    values, _ = planted()
    space = fit_coordinates(prepare_dataset(table_of(values), Settings()), Settings())
    points, log_ratios = space.compute_points(values), np.log(values[0] / values[1])
    assert np.linalg.norm(points[0] - points[1]) == pytest.approx(
        np.linalg.norm(log_ratios - log_ratios.mean())
    )
    assert space.decode(points) == pytest.approx(values)


def test_more_parts_than_rows_reduces_dimensions_and_preserves_distances():
    values, _ = planted((6, 6), 400, precision=2000)
    points = fit_coordinates(
        prepare_dataset(table_of(values), Settings()), Settings()
    ).compute_points(values)
    log_ratios = np.log(values[0] / values[7])
    assert points.shape == (12, 11)
    assert np.linalg.norm(points[0] - points[7]) == pytest.approx(
        np.linalg.norm(log_ratios - log_ratios.mean())
    )


def make_two_blobs(row_count=300):
    rng = np.random.default_rng(0)
    true_groups = rng.integers(2, size=row_count)
    return rng.normal(size=(row_count, 3)) + np.outer(true_groups, [8, 0, 0]), true_groups


@pytest.mark.parametrize("row_count", [40, 300, 6000])
@pytest.mark.parametrize("extreme_values", [[9999], [1e20], [-99999, 99999999999, 99999999999]])
def test_extreme_sentinel_values_are_excluded_and_their_column_is_reported(
    row_count, extreme_values
):
    values, true_groups = make_two_blobs(row_count)
    values[5 : 5 + len(extreme_values), 0] = extreme_values
    result = run_analysis(table_of(values), Settings(data_kind="measurements", group_count=2))
    [excluded_rows] = result.grouping.excluded_rows
    assert excluded_rows.row_indices.tolist() == list(range(5, 5 + len(extreme_values)))
    assert "part1" in str(excluded_rows.reason)
    valid_rows = result.grouping.valid_rows
    assert adjusted_rand_score(true_groups[valid_rows], result.grouping.groups[valid_rows]) > 0.99


@pytest.mark.parametrize(
    "column",
    [
        np.exp(np.random.default_rng(0).normal(0, 3, 300)),  # a heavy tail
        np.arange(300) < 3,  # a rare binary indicator
        np.r_[1e6 + np.arange(6), np.arange(294) % 7],  # a small, distant group
        np.r_[np.full(100, 9999), np.arange(200) % 7],  # a large group of identical values
        np.full(300, np.nan),
    ],
)
def test_widely_dispersed_values_are_not_excluded(column):
    values = np.column_stack([make_two_blobs()[0], column])
    assert not prepare_dataset(
        table_of(values), Settings(data_kind="measurements"), True
    ).excluded_rows


def test_measurements_whose_squares_underflow_raise_input_error():
    with pytest.raises(InputError, match="do not vary"):
        run_analysis(
            table_of(1e-170 * make_two_blobs()[0]),
            Settings(data_kind="measurements", group_count=2),
        )


def test_probabilities_are_finite_despite_cancellation_in_sums_of_squares():
    values = np.random.default_rng(0).random((20_000, 3))
    values[:6, 0] = 1e20 + 1e5 * np.arange(6)
    result = run_analysis(table_of(values), Settings(data_kind="measurements", group_count=2))
    assert np.isfinite(result.grouping.assignment.probabilities).all()
