"""Common checks, parametrized over every clustering method and its variants."""

import json
from dataclasses import fields, is_dataclass, replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, silhouette_score

from engine.cli.summary import describe_result
from engine.clustering.agreement import compute_adjusted_rand_index
from engine.clustering.events import SearchResult, Step
from engine.clustering.registry import METHODS
from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from engine.selection.analysis import iterate_analysis, run_analysis
from engine.selection.suitability import list_suitable_methods
from engine.selection.sweep import select_component_count
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes
from tests.test_engine.analyses import create_stop_callback

VARIANTS = [
    {"method": "dirichlet"},
    {"method": "dirichlet", "em_update": "textbook"},
    {"method": "counts"},
    {"method": "gaussian"},
    *(
        {"method": "gaussian", "covariance": covariance}
        for covariance in ("full", "shared", "diagonal", "spherical")
    ),
    {"method": "kmeans"},
    *({"method": "kmeans", "algorithm": algorithm} for algorithm in ("bounds", "online")),
    *({"method": "kmeans", "distance": distance} for distance in ("euclidean", "cosine")),
    {"method": "kmeans", "init_method": "random"},
    {"method": "kmeans", "data_kind": "measurements", "standardize": True, "distance": "cosine"},
    {"method": "kmedoids"},
    *(
        {"method": "kmedoids", "distance": distance}
        for distance in ("euclidean", "manhattan", "cosine")
    ),
    *(
        {"method": "tree", "linkage": linkage}
        for linkage in ("ward", "single", "complete", "centroid")
    ),
    *(
        {"method": "tree", "linkage": "average", "distance": distance}
        for distance in ("manhattan", "cosine")
    ),
]
CLUSTERING_METHODS = [name for name, spec in METHODS.items() if not spec.is_supervised]
DISTANCE_METHODS = ("kmeans", "kmedoids", "tree")

parametrize_variant = pytest.mark.parametrize(
    "settings",
    [Settings(group_count=3, **variant) for variant in VARIANTS],
    ids=["-".join(map(str, variant.values())) for variant in VARIANTS],
)
parametrize_method = pytest.mark.parametrize("method", CLUSTERING_METHODS)
parametrize_distance_method = pytest.mark.parametrize("method", DISTANCE_METHODS)


def make_rows(method, group_sizes=(70, 50, 30), precision=150):
    shares, true_groups = generate_dirichlet_groups(group_sizes, part_count=5, precision=precision)
    if method != "counts":
        return shares, true_groups
    rng = np.random.default_rng(0)
    return rng.multinomial(rng.integers(200, 900, len(shares)), shares), true_groups


def fit_synthetic_rows(settings, **data_options):
    return run_analysis(create_table(make_rows(settings.method, **data_options)[0]), settings)


@parametrize_variant
def test_synthetic_groups_are_recovered_in_descending_size_order(settings):
    assert (fit_synthetic_rows(settings).grouping.groups == make_rows(settings.method)[1]).all()


@parametrize_method
def test_group_count_is_recovered_and_every_fitted_candidate_is_selectable(method):
    result = fit_synthetic_rows(Settings(method=method, max_group_count=6))
    assert result.model.group_count == 3
    for candidate in result.search.candidates:
        if candidate.steps:
            assert result.with_candidate(candidate).model.group_count == candidate.group_count


@parametrize_variant
def test_objective_is_monotonic(settings):
    steps = fit_synthetic_rows(settings, precision=5).fit.steps
    for previous_step, next_step in pairwise(steps):
        sign = -1 if next_step.objective_kind == "distortion" else 1
        has_grouping_changed = (
            next_step.objective_kind == "log_likelihood"
            and next_step.model.component_groups != previous_step.model.component_groups
        )
        if (
            settings.algorithm != "online"
            and settings.linkage != "centroid"
            and not has_grouping_changed
        ):
            assert sign * (next_step.objective - previous_step.objective) >= -1e-9 * abs(
                next_step.objective
            )
    assert np.isfinite([step.objective for step in steps]).all()


@parametrize_variant
def test_same_seed_gives_the_same_result(settings):
    first_result, second_result = (
        fit_synthetic_rows(replace(settings, seed=7), precision=5) for _ in range(2)
    )
    assert describe_result(first_result) == describe_result(second_result)
    assert (first_result.grouping.groups == second_result.grouping.groups).all()


@parametrize_method
def test_groups_are_invariant_to_row_order(method):
    values, settings = make_rows(method, precision=5)[0], Settings(method=method, group_count=4)
    forward_result, reversed_result = (
        run_analysis(create_table(values), settings),
        run_analysis(create_table(values[::-1]), settings),
    )
    assert (forward_result.grouping.groups == reversed_result.grouping.groups[::-1]).all()


@parametrize_variant
def test_predict_reproduces_the_fitted_groups(settings):
    result = fit_synthetic_rows(settings, precision=5)
    assignment = result.model.predict(result.dataset.values[::-1].copy())
    assert (assignment.groups[::-1] == result.grouping.groups).all()
    assert assignment.probabilities.sum(axis=1) == pytest.approx(1)


@parametrize_variant
def test_every_step_has_valid_groups_and_finite_centers(settings):
    result = fit_synthetic_rows(settings)
    blocks = result.model.space.encode(result.dataset.values)
    for step in result.fit.steps:
        assert step.model.predict_encoded(blocks).groups.max() <= step.model.group_count
        assert np.isfinite(step.model.compute_centers()).all()


@parametrize_variant
def test_excessive_group_count_raises_with_the_maximum_as_remedy(settings):
    table = create_table(make_rows(settings.method, group_sizes=(6, 6))[0])
    with pytest.raises(InputError) as exc_info:
        run_analysis(table, replace(settings, group_count=13))
    diagnostic = exc_info.value.diagnostic
    max_group_count = 12 if settings.method in DISTANCE_METHODS else diagnostic.facts["most"]
    assert f"is {max_group_count}." in str(diagnostic)
    assert (
        run_analysis(table, replace(settings, **diagnostic.remedies[0].changes)).model.group_count
        == max_group_count
    )


@parametrize_method
@pytest.mark.parametrize("group_count", [3, None])
@pytest.mark.parametrize("step_count", [0, 5])
def test_stopped_analysis_returns_a_result(method, group_count, step_count):
    table, settings = (
        create_table(make_rows(method, precision=5)[0]),
        Settings(method=method, group_count=group_count),
    )
    *events, result = iterate_analysis(table, settings, create_stop_callback(step_count + 1))
    assert len(result.grouping.groups) == table.row_count
    assert result.fit.converged == (sum(isinstance(event, Step) for event in events) <= step_count)
    json.dumps(describe_result(result), allow_nan=False)


@parametrize_method
def test_immediately_stopped_analysis_reports_the_criterion_of_its_method(method):
    table, settings = create_table(make_rows(method)[0]), Settings(method=method, max_group_count=2)
    *_, stopped_result = iterate_analysis(table, settings, create_stop_callback(1))
    assert stopped_result.search.criterion == run_analysis(table, settings).search.criterion


@parametrize_method
def test_single_group_contains_every_row(method):
    assert fit_synthetic_rows(
        Settings(method=method, group_count=1)
    ).grouping.group_sizes.tolist() == [
        0,
        150,
    ]


@parametrize_variant
def test_groups_are_recovered_with_zeros_and_missing_values(settings):
    values, true_groups = make_rows(settings.method)
    values = values.astype(float)
    values[::9, 3], values[4::15, 4] = np.nan, 0
    result = run_analysis(create_table(values), replace(settings, missing_values="unknown"))
    json.dumps(describe_result(result), allow_nan=False)
    assert ("blanks-filled" in get_diagnostic_codes(result.diagnostics)) == (
        settings.method in DISTANCE_METHODS
    )
    if settings.linkage != "single":  # single linkage separates the outliers first
        assert adjusted_rand_score(true_groups, result.grouping.groups) > 0.8


@parametrize_method
def test_model_contains_only_arrays_and_primitive_values(method):
    def is_plain_data(value):
        if is_dataclass(value):
            return all(is_plain_data(getattr(value, field.name)) for field in fields(value))
        if isinstance(value, tuple):
            return all(map(is_plain_data, value))
        return value is None or isinstance(value, np.ndarray | str | int | float)

    assert is_plain_data(fit_synthetic_rows(Settings(method=method, group_count=3)).model)


@parametrize_distance_method
def test_the_score_is_the_mean_silhouette(method):
    result = fit_synthetic_rows(
        Settings(method=method, data_kind="measurements", max_group_count=5), precision=5
    )
    scores = {}
    for candidate in result.search.candidates[1:]:
        groups = result.with_candidate(candidate).grouping.groups
        scores[candidate.group_count] = silhouette_score(result.dataset.values, groups)
        assert candidate.score == pytest.approx(scores[candidate.group_count])
    assert result.fit.group_count == max(scores, key=scores.get)


@parametrize_distance_method
def test_unimodal_data_reports_weak_groups_and_close_group_counts(method):
    table = create_table(np.random.default_rng(0).normal(size=(200, 8)))
    result = run_analysis(
        table, Settings(method=method, data_kind="measurements", max_group_count=6)
    )
    assert "weak-groups" in get_diagnostic_codes(result.diagnostics)
    assert result.search.close_group_counts


@parametrize_distance_method
def test_infeasible_group_counts_have_no_steps(method):
    result = fit_synthetic_rows(Settings(method=method, max_group_count=8), group_sizes=(3, 2))
    assert [bool(candidate.steps) for candidate in result.search.candidates] == [True] * 5 + [
        False
    ] * 3


@parametrize_distance_method
def test_proportional_rows_are_one_distinct_point(method):
    table = create_table([[1.1, 2.2, 7.7], [11, 22, 77], [5.5, 3.3, 2.2], [55, 33, 22]])
    with pytest.raises(InputError, match="is 2"):
        run_analysis(table, Settings(method=method, group_count=3, distance="euclidean"))


@parametrize_distance_method
def test_rare_distinct_rows_among_duplicates_form_separate_groups(method):
    values = np.vstack([np.ones((30_000, 2)), [[5, 5], [9, 0]]])
    result = run_analysis(
        create_table(values), Settings(method=method, data_kind="measurements", group_count=3)
    )
    assert result.grouping.group_sizes.tolist() == [0, 30_000, 1, 1]


@parametrize_distance_method
def test_extreme_value_does_not_affect_the_groups_of_other_rows(method):
    values, true_groups = generate_dirichlet_groups((60, 40), part_count=6, precision=150)
    values[0, 0] = 99_999_999_999
    result = run_analysis(
        create_table(values), Settings(method=method, data_kind="measurements", group_count=3)
    )
    assert (result.grouping.groups[1:] == true_groups[1:]).all()


@parametrize_distance_method
def test_predict_assigns_new_rows_and_leaves_an_outlier_unassigned(method):
    values, true_groups = generate_dirichlet_groups((200, 120, 80), part_count=8, precision=150)
    result = run_analysis(create_table(values[:300]), Settings(method=method, group_count=3))
    predicted_groups = result.model.predict(np.vstack([values[300:], [1e-9] * 7 + [1]])).groups
    assert (predicted_groups[:-1] == true_groups[300:]).mean() > 0.97
    assert predicted_groups[-1] == 0


@parametrize_distance_method
def test_search_yields_the_final_result_last(method):
    settings = Settings(method=method, max_group_count=4)
    dataset = prepare_dataset(create_table(make_rows(method)[0]), settings)
    events = list(select_component_count(METHODS[method].create_fitter(dataset, settings)))
    assert isinstance(events[0], Step)
    assert [len(event.candidates) for event in events if isinstance(event, SearchResult)] == [
        1,
        2,
        3,
        4,
        4,
    ]
    assert events[-1].selected in events[-1].candidates


@pytest.mark.parametrize(
    "settings",
    [
        Settings(method="kmeans", distance="manhattan"),
        Settings(method="tree", distance="manhattan"),
        Settings(method="kmedoids", distance="aitchison", data_kind="measurements"),
    ],
)
def test_unsupported_distance_raises_with_a_valid_remedy(settings):
    with pytest.raises(InputError) as exc_info:
        fit_synthetic_rows(settings)
    assert (
        fit_synthetic_rows(
            replace(settings, **exc_info.value.diagnostic.remedies[0].changes)
        ).fit.group_count
        == 3
    )


@pytest.mark.parametrize(
    ("data_kind", "settings", "expected"),
    [
        ("counts", Settings(), ["dirichlet", "counts", "boxcox", "gaussian", *DISTANCE_METHODS]),
        ("shares", Settings(), ["dirichlet", "boxcox", "gaussian", *DISTANCE_METHODS]),
        (
            "shares",
            Settings(data_kind="measurements", distance="manhattan"),
            ["gaussian", "kmedoids"],
        ),
    ],
)
def test_suitable_methods_depend_on_data_kind_and_distance(data_kind, settings, expected):
    assert (
        list_suitable_methods(
            prepare_dataset(create_table(make_rows(data_kind)[0]), settings), settings
        )
        == expected
    )


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 3)), min_size=1, max_size=40))
def test_adjusted_rand_index_matches_scikit_learn(label_pairs):
    first_labels, second_labels = np.array(label_pairs).T
    assert compute_adjusted_rand_index(first_labels, second_labels) == pytest.approx(
        adjusted_rand_score(first_labels, second_labels)
    )
