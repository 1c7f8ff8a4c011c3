"""Model selection and the merging of components, on each side of each threshold.

The expected values are literals, so that a changed constant fails here. docs/statistics.md states
the main ones.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, stats

from engine.clustering.density_valleys import DensityValley
from engine.clustering.events import Candidate
from engine.clustering.fitter import Trial
from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import run_analysis
from engine.selection.merging import MergeHierarchy
from engine.selection.suitability import get_default_method
from engine.selection.sweep import ComponentSweep
from tests.tables import create_table, generate_dirichlet_groups


def generate_normal_quantiles(row_count):
    return stats.norm.ppf((np.arange(row_count) + 0.5) / row_count)


def generate_shares(row_count, part_count=4, shift=0.0, correlation=0.0):
    """Return shares that vary continuously with `shift` and `correlation`.

    The first part's log moves by `shift` in every second row. The last two parts correlate.
    """
    log_amounts = np.random.default_rng(0).normal(size=(row_count, part_count))
    log_amounts[:, -1] = (
        correlation * log_amounts[:, -2] + np.sqrt(1 - correlation**2) * log_amounts[:, -1]
    )
    log_amounts *= 0.2
    log_amounts[::2, 0] += shift
    return np.exp(log_amounts) / np.exp(log_amounts).sum(axis=1, keepdims=True)


def get_scores(result):
    return [candidate.score for candidate in result.search.candidates]


def fit_with_score_gap(fit_table, bracket, score_gap):
    """Find the `fit_table(x)` whose score for 1 group exceeds that for 2 groups by `score_gap`."""

    def compute_residual(x):
        one_group_score, two_group_score = get_scores(fit_table(x))
        return one_group_score - two_group_score - score_gap

    root = optimize.brentq(compute_residual, *bracket, xtol=1e-3)
    assert abs(compute_residual(root)) < 0.06 * score_gap
    return fit_table(root)


@pytest.mark.parametrize(("score_gap", "expected"), [(5.5, (1,)), (6.5, ())])
def test_close_group_counts_are_within_6_of_the_best_bic(score_gap, expected):
    def fit_table(shift):
        values = generate_shares(80, shift=shift)
        return run_analysis(create_table(values), Settings(method="dirichlet", max_group_count=2))

    result = fit_with_score_gap(fit_table, (0.3, 0.5), score_gap)
    assert (result.search.criterion, result.search.close_group_counts) == ("bic", expected)


@pytest.mark.parametrize(("score_gap", "expected"), [(2.75, (1,)), (3.25, ())])
def test_close_group_counts_are_within_3_of_the_best_laplace_score(score_gap, expected):
    def fit_table(shift):
        counts = np.rint(5000 * generate_shares(80, shift=shift))
        return run_analysis(
            create_table(counts), Settings(method="counts", max_group_count=2, n_starts=4)
        )

    result = fit_with_score_gap(fit_table, (0.4, 0.7), score_gap)
    assert (result.search.criterion, result.search.close_group_counts) == ("laplace", expected)


@pytest.mark.parametrize(("score_gap", "expected"), [(0.135, (2,)), (0.165, ())])
def test_close_group_counts_are_within_0_15_of_the_best_separation(score_gap, expected):
    def fit_table(distance):
        first_column = np.add.outer([0, distance], generate_normal_quantiles(400)).ravel()
        values = np.column_stack([first_column, np.random.default_rng(0).normal(size=800)])
        settings = Settings(data_kind="measurements", covariance="shared", max_group_count=2)
        return run_analysis(create_table(values), settings)

    result = fit_with_score_gap(fit_table, (2.5, 3.0), score_gap)
    assert (result.search.criterion, result.search.close_group_counts) == ("separation", expected)


def test_search_ends_after_three_component_counts_without_improvement():
    result = run_analysis(
        create_table(generate_dirichlet_groups((60, 40))[0]),
        Settings(method="dirichlet", n_starts=2),
    )
    assert (result.model.group_count, len(get_scores(result))) == (2, 5)


@pytest.mark.parametrize(("score_gap", "expected"), [(0.009, (2,)), (0.011, ())])
def test_close_group_counts_are_within_0_01_of_the_best_modularity_score(score_gap, expected):
    trials = [Trial(Candidate(k, score), None) for k, score in [(2, 1 - score_gap), (3, 1.0)]]
    sweep = ComponentSweep(SimpleNamespace(criterion="modularity"), tuple(trials))
    assert sweep.to_search_result().close_group_counts == expected


@pytest.mark.parametrize(("share", "expected"), [(0.12, ("dirichlet", 1)), (0.18, ("boxcox", 2))])
def test_an_absent_part_separates_groups_if_its_share_is_over_15_percent(share, expected):
    alpha = 100 * np.array([*[(1 - share) / 4] * 4, share])
    amounts = np.random.default_rng(0).gamma(alpha, size=(200, 5))
    amounts[:120, -1] = 0
    model = run_analysis(create_table(amounts), Settings()).model
    assert (model.method, model.group_count) == expected


@pytest.mark.parametrize(("distance", "expected"), [(2.4, 1), (3.2, 2)])
def test_box_cox_groups_need_a_valley_below_80_percent_of_their_peaks(distance, expected):
    log_ratios = 0.1 * np.add.outer([0, distance], generate_normal_quantiles(700)).ravel()
    values = np.column_stack([np.exp(log_ratios), np.ones(1400) + 1e-6 * log_ratios])
    settings = Settings(method="boxcox", max_group_count=2)
    assert run_analysis(create_table(values), settings).model.group_count == expected


@pytest.mark.parametrize(("column_count", "expected"), [(200, "gaussian"), (201, "kmeans")])
def test_measurements_in_over_200_columns_default_to_kmeans(column_count, expected):
    table = create_table(np.random.default_rng(0).normal(size=(20, column_count)))
    settings = Settings(data_kind="measurements")
    assert get_default_method(prepare_dataset(table, settings)).name == expected


def build_responsibilities(group_count, overlap):
    """Return responsibilities, groups × rows, in which only the first two groups overlap."""
    mixing_matrix = np.eye(group_count)
    # Solves overlap = 2 × cross_responsibility × (1 − cross_responsibility).
    cross_responsibility = (1 - np.sqrt(1 - 2 * overlap)) / 2
    mixing_matrix[:2, :2] = [
        [1 - cross_responsibility, cross_responsibility],
        [cross_responsibility, 1 - cross_responsibility],
    ]
    return np.repeat(mixing_matrix, 500, axis=1)


@pytest.mark.parametrize(
    ("group_count", "overlap", "expected"),
    [
        (2, 0.17, 2),
        (2, 0.18, 1),
        (8, 0.042, 8),
        (8, 0.046, 7),
        (9, 0.0125, 9),  # beyond eight groups, a third of the overlap is allowed
        (9, 0.0135, 8),
    ],
)
def test_allowed_overlap_decreases_with_group_count(group_count, overlap, expected):
    points = np.repeat(np.arange(group_count * 1.0), 500)[:, None]
    assert (
        MergeHierarchy.from_responsibilities(
            build_responsibilities(group_count, overlap), points
        ).best_group_count
        == expected
    )


@pytest.mark.parametrize(("overlap", "expected"), [(0.0045, 2), (0.0055, 1)])
def test_density_valley_is_required_only_between_overlapping_groups(overlap, expected):
    points = np.linspace(0, 1, 1000)[:, None]
    assert (
        MergeHierarchy.from_responsibilities(
            build_responsibilities(2, overlap), points
        ).best_group_count
        == expected
    )


def compute_density_ratio(distance, relative_bandwidth):
    """Return the midpoint-to-peak ratio of two smoothed unit normals, `distance` apart."""
    kernel = stats.norm(scale=np.hypot(1, relative_bandwidth * distance))
    positions = np.linspace(0, distance / 2, 200)
    density = kernel.pdf(positions) + kernel.pdf(positions - distance)
    return density[-1] / density.max()


def build_two_normals(distance):
    points = np.add.outer([0, distance], generate_normal_quantiles(50_000)).reshape(-1, 1)
    return points, np.repeat(np.eye(2), 50_000, axis=1)


@pytest.mark.parametrize(("density_ratio", "expected"), [(0.68, True), (0.72, False)])
def test_significant_valley_requires_a_30_percent_density_decrease(density_ratio, expected):
    distance = optimize.brentq(
        lambda distance: compute_density_ratio(distance, 0.05) - density_ratio, 2, 6
    )
    points, responsibilities = build_two_normals(distance)
    assert DensityValley.from_groups(points, *responsibilities).is_significant is expected


@pytest.mark.parametrize("distance", [4, 6])
def test_density_ratio_matches_the_analytic_value(distance):
    points, responsibilities = build_two_normals(distance)
    for counts, bandwidth in zip(
        DensityValley.from_groups(points, *responsibilities).counts, (0.15, 0.05), strict=True
    ):
        expected = compute_density_ratio(distance, bandwidth)
        assert counts.min() / counts.max() == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(
    ("kernel_index", "z_score", "expected"),
    [(0, 1.9, False), (0, 2.1, True), (1, 3.1, False), (1, 3.3, True)],
)
def test_significant_valley_must_exceed_the_sampling_error(kernel_index, z_score, expected):
    # Campbell's theorem: a kernel-weighted Poisson count has variance / mean = ∫k² / ∫k.
    kernel = np.exp(-(np.linspace(-8, 8, 1001) ** 2) / 2)
    dispersion = (kernel**2).sum() / kernel.sum()
    # The counts 2m and m differ by m, with a variance of 3m × dispersion.
    valley_count = 3 * dispersion * z_score**2
    counts = np.full((2, 3), 2 * valley_count)
    counts[kernel_index, 1] = valley_count
    assert DensityValley(counts).is_significant is expected
