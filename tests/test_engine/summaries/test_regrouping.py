"""Tests of the comparison of two groupings, and of a Result that displays an alternative."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine.clustering.events import SearchResult
from engine.core.diagnostics import create_diagnostic
from engine.core.settings import Settings
from engine.selection.analysis import run_analysis
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.summaries import regrouping
from engine.summaries.regrouping import Regrouping, describe_regrouping
from tests.tables import create_table, generate_dirichlet_groups, get_diagnostic_codes


@pytest.fixture(scope="module")
def result():
    """A Box–Cox result on counts, with a count model and a coarser fit as its alternatives."""
    totals = np.random.default_rng(0).integers(40, 90, (320, 1))
    table = create_table(np.rint(totals * generate_dirichlet_groups()[0]))
    result = run_analysis(table, Settings(method="boxcox"))
    count_fit = run_analysis(table, Settings(method="counts", group_count=4)).search.selected
    search = replace(
        result.search,
        diagnostics=(*result.search.diagnostics, create_diagnostic("dirichlet-rejected")),
        alternatives=(count_fit, result.search.candidates[1]),
    )
    return replace(result, search=search, settings=Settings())


def describe_counts(counts, source_model, target_model=None):
    comparison = Regrouping(source_model, target_model or source_model, np.pad(counts, (1, 0)))
    return describe_regrouping(comparison, "ABCDE"[: len(counts)])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([[0, 50], [30, 0]], "The same groups."),
        ([[48, 2], [0, 30]], "Much the same groups. 2 of 80 rows move."),
        ([[50], [30], [20]], "Coarser. A, B and C become one."),
        ([[9]] * 4, "Coarser. A, B, C and D become one."),
        ([[9]] * 5, "Coarser. 5 of the groups are joined into 1."),
        (
            np.eye(3, dtype=int).repeat(2, axis=1),
            "Finer. A is split into 2. B is split into 2. C is split into 2.",
        ),
        (np.eye(4, dtype=int).repeat(2, axis=1), "Finer. 4 of the groups are split into 8."),
        ([[30, 20, 1], [0, 0, 40]], "Finer. A is split into 2. Apart from that, 1 row moves."),
        (
            [[35, 15, 0], [0, 0, 38], [0, 0, 14]],
            "Regrouped. B and C become one. A is split into 2.",
        ),
        (
            [[40, 10], [0, 30], [0, 20]],
            "Coarser. B and C become one. Apart from that, 10 rows move.",
        ),
        ([[39, 11], [0, 30], [0, 20]], "Regrouped. 31 of 100 rows move."),
        ([[60, 30], [0, 10]], "Regrouped. 30 of 100 rows move."),
    ],
)
def test_description_names_joins_splits_and_moved_rows(result, counts, expected):
    assert describe_counts(counts, result.model) == expected


@pytest.mark.parametrize(
    ("source_geometry", "target_geometry", "expected"),
    [
        ((0.5, False), (0.0, False), "more weight to small shares"),
        ((0.25, False), (0.5, False), "more weight to large shares"),
        ((0.0, False), (0.5, True), "every part the same weight"),
        ((0.5, True), (0.5, False), "the parts that vary most"),
    ],
)
def test_description_names_the_change_of_geometry(
    result, source_geometry, target_geometry, expected
):
    models = [
        replace(result.model, space=replace(result.model.space, exponent=x, is_standardized=flag))
        for x, flag in (source_geometry, target_geometry)
    ]
    assert expected in describe_counts([[30, 20], [20, 30]], *models)


def test_contingency_matches_a_crosstab_and_a_sample_reports_a_share(result, monkeypatch):
    target = result.with_candidate(result.search.alternatives[0])
    comparison = Regrouping.from_results(result, target)
    expected = pd.crosstab(result.grouping.groups, target.grouping.groups)
    assert (
        comparison.contingency[np.ix_(expected.index, expected.columns)] == expected.values
    ).all()
    assert "as counts" in describe_regrouping(comparison, "ABC")
    assert not Regrouping.from_sample(result, target.model).is_sample
    monkeypatch.setattr(regrouping, "SAMPLE_SIZE", 200)
    assert Regrouping.from_sample(result, target.model).contingency.sum() == 160
    sampled = Regrouping(result.model, result.model, np.pad([[60, 30], [0, 10]], (1, 0)), True)
    assert describe_regrouping(sampled, "AB") == "Regrouped. About 30% of the rows move."
    sampled = replace(sampled, contingency=np.pad([[60, 1], [0, 40]], (1, 0)))
    assert describe_regrouping(sampled, "AB") == "Much the same groups. Few rows move."


def test_alternative_number_survives_merging_and_reopening(result, tmp_path):
    assert result.alternative_number is None
    assert result.with_candidate(result.search.alternatives[1]).alternative_number == 2
    merged = result.with_candidate(result.search.alternatives[0]).merge_groups([1, 2])
    save_analysis(tmp_path / "saved.partwise", merged)
    reopened = load_analysis(tmp_path / "saved.partwise").result
    assert merged.alternative_number == reopened.alternative_number == 1
    assert reopened.with_candidate(reopened.search.selected).alternative_number is None


def test_diagnostics_describe_the_displayed_alternative(result):
    selected_codes = set(get_diagnostic_codes(result.diagnostics))
    alternative = result.with_candidate(result.search.alternatives[0])
    alternative_codes = set(get_diagnostic_codes(alternative.diagnostics))
    assert selected_codes - alternative_codes in (
        {"dirichlet-rejected", "zeros-are-evidence"},
        {"dirichlet-rejected", "zeros-imputed"},
    )
    assert alternative_codes - selected_codes >= {"counts-chosen", "rejected-model-shown"}


def test_a_divided_continuum_is_not_described_as_undivided(result):
    one_group, two_groups = result.search.candidates[:2]
    diagnostics = (create_diagnostic("no-gap"),)
    search = SearchResult("modularity", (one_group,), one_group, (), diagnostics, (two_groups,))
    result = replace(result, search=search)
    assert result.with_candidate(one_group).diagnostics[-1].code == "no-gap"
    assert result.with_candidate(two_groups).diagnostics[-1].code == "no-gap-divided"
