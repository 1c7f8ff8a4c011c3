"""The methods text states what was fitted, and lists exactly the works that it cites."""

import re
from dataclasses import replace

import numpy as np
import pytest

from engine import __version__
from engine.clustering import box_cox_fitter, box_cox_sample, mixture_initializer
from engine.clustering.box_cox_sample import BoxCoxSample
from engine.clustering.registry import METHODS
from engine.core.diagnostics import create_diagnostic
from engine.core.progress import StopRequestedError
from engine.core.settings import Settings
from engine.core.translation import set_language
from engine.evaluation.stability import compute_stability
from engine.export.methods_paragraph import create_methods_text
from engine.selection.analysis import iterate_analysis, run_analysis
from engine.selection.goodness_of_fit import GoodnessOfFit
from engine.serialization.analysis_file import load_analysis
from tests.tables import create_table, generate_dirichlet_groups
from tests.test_engine.analyses import (
    SETTINGS_BY_MODEL_KIND,
    create_edge_case_table,
    get_cached_analysis,
)
from tests.test_engine.serialization.samples import SAMPLES_DIRECTORY, VERSION_1_DIRECTORY

CITATION_PATTERN = re.compile(r"([A-Z][\w-]+)(?: et al\.| and [A-Z]\w+)? ((?:19|20)\d\d)\b")
FAILED_CHECK = GoodnessOfFit(np.empty((0, 4)), has_passed=False)


def format_text(result, **options):
    return " ".join(create_methods_text(result, **options).paragraphs)


def assert_references_match_citations(result):
    text = create_methods_text(result, FAILED_CHECK)
    citations = set(CITATION_PATTERN.findall(" ".join(text.paragraphs[1:])))
    works = {(work.authors[0].split(",")[0], str(work.year)) for work in text.references}
    assert citations == works
    assert METHODS[result.model.method].label in text.paragraphs[1]
    set_language("ja")
    try:
        japanese_text = create_methods_text(result, FAILED_CHECK)
    finally:
        set_language("en")
    assert japanese_text.references == text.references
    assert "。 " not in "".join(japanese_text.paragraphs)
    assert " was " not in "".join(japanese_text.paragraphs)


@pytest.mark.parametrize("model_kind", SETTINGS_BY_MODEL_KIND)
def test_references_are_the_cited_works(model_kind):
    assert_references_match_citations(get_cached_analysis(model_kind))


@pytest.mark.parametrize(
    "path", sorted(SAMPLES_DIRECTORY.glob("version[12]/*.partwise")), ids=lambda path: path.stem
)
def test_an_earlier_release_is_not_credited_with_the_current_selection(path):
    result = load_analysis(path).result
    assert_references_match_citations(result)
    assert "Partwise 0.1.0" in format_text(result) and "Box–Cox" not in format_text(result)


def test_saved_student_t_mixture_and_merged_components_are_described():
    text = format_text(load_analysis(VERSION_1_DIRECTORY / "correlated.partwise").result)
    assert "Student’s t distributions with 6 degrees of freedom" in text
    assert "Dirichlet mixture was tried first" in text and "variational lower bound" in text
    assert "starts" not in text
    text = format_text(load_analysis(VERSION_1_DIRECTORY / "advanced.partwise").result)
    assert "set to 3" in text and "groups to 2. The groups were made by merging 3" in text


def test_a_file_name_is_not_a_citation():
    result = get_cached_analysis("tree")
    grouping = replace(result.grouping, table=replace(result.table, name="Minka 2000.csv"))
    assert create_methods_text(replace(result, grouping=grouping)).references == ()


def test_irregular_values_are_described_only_where_present():
    phrases = "Zeros", "detection limit", "rounding interval", "missing at random", "duplicate"
    shares = generate_dirichlet_groups()[0]
    settings = Settings(method="dirichlet", group_count=3)
    clean_text = format_text(run_analysis(create_table(shares), settings))
    assert not [phrase for phrase in phrases if phrase in clean_text]
    text = format_text(get_cached_analysis("dirichlet"))
    assert all(phrase in text for phrase in phrases[:-1])
    for expected_text in (f"Partwise {__version__}", "58 rows", "砂利", "most-groups = 3"):
        assert expected_text in text
    assert "Zeros made up 1 of the 232 values" in text and "1 blank cell was" in text
    table = create_table(np.vstack([shares, shares[:7]]))
    assert "7 duplicate rows" in format_text(run_analysis(table, settings))


@pytest.mark.parametrize(("em_update", "name"), [("fast", "Newton"), ("textbook", "fixed-point")])
def test_minka_is_cited_for_the_update_that_was_used(em_update, name):
    result = get_cached_analysis("dirichlet")
    result = replace(result, settings=replace(result.settings, em_update=em_update))
    assert f"{name} update for their parameters α (Minka 2000)" in format_text(result)


def test_count_mixture_states_its_fitted_prior():
    result = get_cached_analysis("counts")
    prior_rate = result.model.components.prior_rate
    assert prior_rate < 0.1
    assert f"rate {prior_rate:.3g} on" in format_text(result)
    assert "rate of 0.1 was also divided" in format_text(result)


@pytest.mark.parametrize("method", ["auto", "dirichlet", "gaussian"])
def test_start_count_is_the_number_that_ran(method, monkeypatch):
    start_counts = set()

    def record_starts(responsibilities):
        start_counts.add(len(responsibilities))
        return responsibilities

    monkeypatch.setattr(mixture_initializer, "remove_repeated_partitions", record_starts)
    table = create_table(generate_dirichlet_groups()[0])
    text = format_text(run_analysis(table, Settings(method=method, max_group_count=3)))
    assert f"best of {max(start_counts)} starts" in text
    assert ("the Dirichlet mixture was kept" in text) == (method == "auto")


def test_box_cox_text_follows_the_model_and_the_constants(monkeypatch):
    result = get_cached_analysis("correlated")
    monkeypatch.setattr(box_cox_fitter, "CONTINUUM_VALLEY_RATIO", 0.77)
    text, space = format_text(result), result.model.space
    assert "the Dirichlet mixture was rejected" in text and "over 77%" in text
    transform = f"shares to the power {space.exponent}" if space.exponent else "centred log-ratios"
    transform = "standardised " * space.is_standardized + transform
    assert f"on {len(space.axes)} principal axes of the {transform}." in text
    assert ("Zeros were kept" in text) == bool(space.exponent)
    link_count = BoxCoxSample(result.dataset, 0, 3).graph.neighbors.shape[1]
    assert f"its {link_count // len(box_cox_sample.GEOMETRIES)} nearest neighbours under" in text


def test_the_reason_for_a_rejection_is_stated():
    result = get_cached_analysis("correlated")
    diagnostics = (create_diagnostic("dirichlet-rejected", check="absence"),)
    result = replace(result, search=replace(result.search, diagnostics=diagnostics))
    assert "was rejected. It failed the condition on absent parts." in format_text(result)


def test_subsampling_is_stated(monkeypatch):
    monkeypatch.setattr(box_cox_sample, "MIN_SAMPLE_SIZE", 100)
    monkeypatch.setattr(box_cox_sample, "MAX_SAMPLE_SIZE", 100)
    table = create_table(generate_dirichlet_groups()[0])
    text = format_text(run_analysis(table, Settings(method="boxcox")))
    assert "100 random rows and 40 remote" in text and "chosen on a sample of 140 rows" in text
    assert "began on a sample of 140 rows, and ended on all rows" in text


def test_an_alternative_is_described_as_itself():
    result = run_analysis(create_table(generate_dirichlet_groups()[0]), Settings())
    alternative = result.search.alternatives[0]
    text = format_text(result.with_candidate(alternative))
    assert "“Box–Cox mixture” method" in text and "the Dirichlet mixture was kept" in text
    assert f"1, which the user chose: the Box–Cox mixture with {alternative.group_count}" in text
    assert "starts" not in text and "alternative" not in format_text(result)


def test_a_stopped_search_claims_no_comparison():
    def request_stop(_fraction):
        raise StopRequestedError

    *_events, result = iterate_analysis(create_edge_case_table(), Settings(), request_stop)
    text = format_text(result)
    assert "stopped before" in text and "before it had converged" in text
    assert "By this rule" not in text


def test_checks_are_described_only_if_the_export_has_them():
    result = get_cached_analysis("dirichlet")
    assert "test" not in format_text(result) and "subsamples" not in format_text(result)
    stabilities = compute_stability(result)
    text = format_text(result, fit_check=FAILED_CHECK, stabilities=stabilities)
    assert "The reported model failed" in text
    assert f"repeated on {stabilities[0].recovery.subsample_count} subsamples" in text
