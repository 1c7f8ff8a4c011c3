"""Automatic selection of `method` and `group_count`."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from engine.clustering import samples
from engine.core.settings import Settings
from engine.preprocessing.loading import read_table
from engine.selection.analysis import iterate_analysis, run_analysis
from engine.selection.merging import MergeHierarchy
from tests.shapes import (
    add_missing_values,
    add_structural_zeros,
    generate_shaped_groups,
    sample_counts,
)
from tests.tables import (
    EXAMPLES_DIRECTORY,
    create_table,
    generate_dirichlet_groups,
    get_diagnostic_codes,
)
from tests.test_engine.analyses import create_stop_callback


def analyze_values(values, **options):
    return run_analysis(create_table(values), Settings(**options))


def test_classic_example_selects_three_dirichlet_components():
    result = run_analysis(read_table(EXAMPLES_DIRECTORY / "classic.csv"), Settings())
    assert (result.model.method, result.model.component_groups.count(0)) == ("dirichlet", 0)
    assert (result.model.group_count, result.search.criterion) == (3, "bic")
    assert result.fit.final_objective == pytest.approx(278.9089, abs=1e-4)


@pytest.mark.parametrize(
    "transform_values", [np.asarray, np.round, add_missing_values, add_structural_zeros]
)
def test_correlated_parts_do_not_cause_oversegmentation(transform_values):
    values, true_groups = generate_shaped_groups("normal", (120, 90, 70), 6)
    result = analyze_values(transform_values(values))
    assert (result.model.method, result.model.group_count) == ("boxcox", 3)
    assert adjusted_rand_score(true_groups, result.grouping.groups) > 0.9
    assert "dirichlet-rejected" in get_diagnostic_codes(result.diagnostics)


@pytest.mark.parametrize("shape", ["normal", "skewed", "heavy", "curved"])
def test_unimodal_data_is_one_group_with_splits_as_alternatives(shape):
    result = analyze_values(generate_shaped_groups(shape, (700,), 4)[0])
    assert result.model.group_count == 1
    assert "no-gap" in get_diagnostic_codes(result.diagnostics)
    assert [candidate.group_count > 1 for candidate in result.search.alternatives] == [True, True]


@pytest.mark.parametrize(("row_count", "factor_count"), [(150, 3), (500, 1), (500, 3), (300, 10)])
def test_one_correlated_cluster_in_80_parts_is_one_group(row_count, factor_count):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(row_count, factor_count)) @ rng.normal(0, 0.35, (factor_count, 80))
    amounts = np.exp(rng.normal(size=80) + factors + rng.normal(0, 0.15, factors.shape))
    assert analyze_values(amounts).model.group_count == 1


def test_overlapping_dirichlet_groups_keep_the_dirichlet():
    rng = np.random.default_rng(0)
    values = np.vstack([rng.dirichlet([2] * 4, 400), rng.dirichlet([120, 90, 60, 30], 200)])
    model = analyze_values(values).model
    assert (model.method, model.group_count) == ("dirichlet", 2)


@pytest.mark.parametrize("shape", ["normal", "skewed"])
@pytest.mark.parametrize("data_kind", ["auto", "measurements"])
def test_giving_the_selected_group_count_gives_the_same_groups(shape, data_kind):
    values = generate_shaped_groups(shape, (90, 60, 40), 4, seed=1)[0]
    expected = analyze_values(values, data_kind=data_kind)
    actual = analyze_values(values, data_kind=data_kind, group_count=expected.model.group_count)
    assert actual.model.method == expected.model.method
    assert actual.grouping.groups.tolist() == expected.grouping.groups.tolist()


def test_a_candidate_has_the_groups_of_giving_its_count():
    values = generate_shaped_groups("curved", (90, 60), 4)[0]
    result = analyze_values(values)
    expected = result.with_candidate(result.search.candidates[3]).grouping.groups
    assert analyze_values(values, group_count=4).grouping.groups.tolist() == expected.tolist()


def test_alternatives_differ_from_the_result_and_from_each_other():
    result = analyze_values(generate_shaped_groups("normal", (90, 60, 60, 40), 6)[0])
    results = [result, *map(result.with_candidate, result.search.alternatives)]
    assert len(results) == 3
    for first, second in combinations(results, 2):
        assert adjusted_rand_score(first.grouping.groups, second.grouping.groups) < 0.76


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(30, 80), st.integers(2, 6), st.booleans())
def test_no_group_is_ever_empty(seed, row_count, part_count, is_count_given):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.5, 6, (row_count, part_count))) + np.eye(1, part_count)
    distinct_count = len(np.unique(counts / counts.sum(axis=1, keepdims=True), axis=0))
    result = analyze_values(
        counts, group_count=max(1, distinct_count // 6) if is_count_given else None
    )
    for shown in [result, *map(result.with_candidate, result.search.alternatives)]:
        assert shown.grouping.group_sizes[1:].min() > 0


def test_outliers_among_correlated_parts_get_no_group():
    values, true_groups = generate_shaped_groups("normal", (200, 150), 6)
    outliers = 100 * np.random.default_rng(0).dirichlet(np.ones(6), 10)
    result = analyze_values(np.vstack([values, outliers]))
    assert result.model.method == "boxcox"
    assert (result.grouping.groups[:-10] == true_groups).mean() > 0.98
    assert (result.grouping.groups[-10:] == 0).mean() >= 0.5


def test_coarsely_rounded_rows_are_not_split_at_each_value():
    rng = np.random.default_rng(0)
    tenths = rng.multinomial(10, [0.5, 0.3, 0.2], 1500)
    assert analyze_values(10.0 * tenths, method="boxcox").model.group_count == 1


def test_explicit_group_count_or_method_is_never_overridden():
    values, _ = generate_shaped_groups("normal", (150,), 4)
    assert analyze_values(values, group_count=3).model.group_count == 3
    assert analyze_values(values, method="dirichlet").model.method == "dirichlet"


def test_groups_with_correlated_parts_are_invariant_to_unit_and_order():
    values = generate_shaped_groups("curved", (90, 60), 4)[0].round(1)
    row_permutation = np.random.default_rng(0).permutation(len(values))
    original_result, transformed_result = (
        analyze_values(values),
        analyze_values(values[row_permutation, ::-1] / 100),
    )
    assert original_result.model.method == "boxcox"
    assert (
        transformed_result.grouping.groups == original_result.grouping.groups[row_permutation]
    ).all()


def test_counts_with_correlated_parts_offer_the_count_model_as_an_alternative():
    values, true_groups = generate_shaped_groups("normal", (100, 80), 4)
    vote_counts = sample_counts(values, 2000, 9000)
    result = analyze_values(vote_counts)
    assert result.search.alternatives[0].model.method == "counts"
    assert (
        analyze_values(vote_counts, data_kind="counts", max_group_count=3).model.method == "counts"
    )
    assert result.model.method == "boxcox"
    assert adjusted_rand_score(true_groups, result.grouping.groups) > 0.95


def test_prior_does_not_bias_high_precision_count_groups():
    values, _ = generate_dirichlet_groups((60,), 3, precision=2000)
    result = analyze_values(sample_counts(values, 5000, 15_000), method="counts", group_count=1)
    assert result.model.components.alpha.sum() == pytest.approx(2000, rel=0.3)


@pytest.mark.parametrize("group_count", [None, 3])
def test_group_too_rare_for_the_initialization_sample_is_recovered(group_count, monkeypatch):
    monkeypatch.setattr(samples, "INIT_SAMPLE_SIZE", 500)
    values, true_groups = generate_dirichlet_groups((12_000, 8000, 20), precision=80)
    result = analyze_values(values, group_count=group_count)
    assert (result.grouping.groups == 3).tolist() == (true_groups == 3).tolist()


def test_rare_group_is_recovered_with_correlated_parts(monkeypatch):
    monkeypatch.setattr(samples, "INIT_SAMPLE_SIZE", 500)
    values, true_groups = generate_shaped_groups("normal", (6000, 4000, 20), 5)
    assert (analyze_values(values).grouping.groups == 3).tolist() == (true_groups == 3).tolist()


def test_manual_merge_renumbers_by_size_and_preserves_the_search():
    values, true_groups = generate_dirichlet_groups((150, 100, 70), precision=200)
    result = analyze_values(values)
    merged_result = result.merge_groups([2, 3])
    assert merged_result.grouping.groups.tolist() == np.where(true_groups == 1, 2, 1).tolist()
    assert (merged_result.fit.group_count, merged_result.search) == (2, result.search)
    assert (
        merged_result.model.predict(values).groups.tolist()
        == merged_result.grouping.groups.tolist()
    )


@given(st.integers(1, 6), st.integers(0, 99))
def test_each_hierarchy_level_merges_two_groups_of_the_next_level(n_components, seed):
    rng = np.random.default_rng(seed)
    hierarchy = MergeHierarchy.from_responsibilities(
        rng.dirichlet([0.1] * n_components, 60).T, rng.normal(size=(60, 2))
    )
    for group_count, group_numbers in enumerate(hierarchy.group_numbers, 1):
        assert set(group_numbers) == set(range(1, group_count + 1))
        assert (
            len(
                set(
                    zip(
                        group_numbers, hierarchy.group_numbers[max(group_count - 2, 0)], strict=True
                    )
                )
            )
            == group_count
        )


def test_twins_dataset_selects_the_four_published_groups(published_data_directory):
    result = run_analysis(
        read_table(published_data_directory / "clean" / "twins_microbiome_counts.csv"), Settings()
    )
    assert (result.model.method, result.model.group_count) == ("counts", 4)


def generate_factor_groups(group_count, row_count):
    rng = np.random.default_rng(1)
    true_groups, loadings = rng.integers(group_count, size=row_count), rng.normal(0, 0.5, (2, 15))
    centers = rng.normal(size=(group_count, 15))[true_groups]
    log_amounts = centers + rng.normal(size=(row_count, 2)) @ loadings
    return np.exp(log_amounts + rng.normal(0, 0.08, log_amounts.shape)), true_groups


@pytest.mark.parametrize(("group_count", "row_count"), [(1, 200), (2, 100)])
def test_high_dimensional_anisotropic_groups_are_not_split(group_count, row_count):
    values, true_groups = generate_factor_groups(group_count, row_count)
    assert adjusted_rand_score(true_groups, analyze_values(values).grouping.groups) == 1


def test_a_split_of_few_rows_says_that_one_group_is_possible():
    result = analyze_values(generate_factor_groups(1, 100)[0])
    assert result.model.group_count > 1
    assert "maybe-one-group" in get_diagnostic_codes(result.diagnostics)


@pytest.mark.parametrize(("part_count", "seed"), [(3, 143), (6, 146), (12, 252)])
def test_a_split_that_barely_leads_in_bic_says_that_one_group_is_possible(part_count, seed):
    values, _ = generate_shaped_groups("skewed", (40,), part_count, seed)
    result = analyze_values(values.round(3))
    assert result.model.group_count > 1
    assert "maybe-one-group" in get_diagnostic_codes(result.diagnostics)


@pytest.mark.parametrize("step_count", [1, 10, 40])
@pytest.mark.parametrize("data_kind", ["auto", "measurements"])
def test_stopping_keeps_a_given_group_count(step_count, data_kind):
    table = create_table(generate_dirichlet_groups()[0])
    options = Settings(group_count=4, data_kind=data_kind)
    *_, result = iterate_analysis(table, options, create_stop_callback(step_count))
    assert (result.model.group_count, result.fit.converged) == (4, False)


@pytest.mark.parametrize("method", ["gaussian", "kmeans", "tree"])
def test_table_with_few_rows_per_part_is_not_oversegmented(method):
    values, true_groups = generate_dirichlet_groups((10, 10, 10), 10, precision=150)
    assert (
        adjusted_rand_score(true_groups, analyze_values(values, method=method).grouping.groups) == 1
    )


def test_too_few_rows_for_two_groups_is_reported():
    assert get_diagnostic_codes(
        analyze_values(generate_dirichlet_groups((5, 4), 3, precision=300)[0]).diagnostics
    ) == ["too-few-rows"]


@pytest.mark.parametrize("seed", [2000, 2003, 2008])
def test_counts_of_correlated_groups_are_not_tiled_by_the_count_mixture(seed):
    shares, _ = generate_shaped_groups("normal", (250, 200, 150), 6, seed)
    model = run_analysis(create_table(sample_counts(shares, 40)), Settings()).model
    assert (model.method, model.group_count) == ("boxcox", 3)
