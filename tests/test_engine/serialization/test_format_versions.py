"""Files of every released format version load completely, and the current format is stable."""

import json
import zipfile
from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from engine.cli.summary import describe_result
from engine.clustering.methods.hierarchical import cut_tree
from engine.clustering.registry import METHODS
from engine.core.messages.diagnostics import DIAGNOSTICS
from engine.core.messages.errors import ERRORS
from engine.core.messages.remedies import REMEDIES
from engine.core.progress import ignore_progress
from engine.core.transforms import TRANSFORM_TYPES
from engine.core.translation import set_language
from engine.export.csv_file import write_csv
from engine.export.result_tables import build_rows_sheet
from engine.export.typing_tool.classifier import build_classifier
from engine.export.typing_tool.inputs import Inputs
from engine.export.typing_tool.tool import TypingTool
from engine.export.workbook import write_workbook
from engine.prediction.assignment import assign_rows
from engine.preprocessing.known_classes import UNLABELED
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.serialization import migrations
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.serialization.schema import get_record_types
from engine.summaries.labels import get_group_names
from engine.summaries.profiles import compute_profiles
from tests.test_engine.export.test_workbook import read_sheets
from tests.test_engine.serialization.samples import (
    CURRENT_VERSION_DIRECTORY,
    SAMPLES_DIRECTORY,
    VERSION_1_DIRECTORY,
    VERSION_3_NAMES,
)

VERSION_1_NAMES = [path.stem for path in VERSION_1_DIRECTORY.glob("*.partwise")]


def assert_saved_columns_match(columns, expected_path, output_directory):
    """Compare byte for byte, without the last column if it is a class that the file predates."""
    expected_bytes = expected_path.read_bytes()
    is_newer = columns[-1].name == "usda_texture" and b"usda_texture" not in expected_bytes
    write_csv(output_directory / "rows.csv", columns[:-1] if is_newer else columns)
    assert (output_directory / "rows.csv").read_bytes() == expected_bytes


def parametrize_samples(*names):
    """Parametrize `sample_path` over every version of the samples with these `names`."""
    paths = sorted(path for name in names for path in SAMPLES_DIRECTORY.glob(f"*/{name}.partwise"))
    return pytest.mark.parametrize(
        "sample_path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


def read_expected_values(sample_path):
    return json.loads(
        (VERSION_1_DIRECTORY / f"{sample_path.stem}.json").read_text(encoding="utf-8")
    )


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@parametrize_samples(*VERSION_1_NAMES)
def test_groups_names_settings_and_rows_match_the_saved_values(sample_path, tmp_path):
    (result, labels, view_state, *_), expected = (
        load_analysis(sample_path),
        read_expected_values(sample_path),
    )
    group_names = get_group_names(compute_profiles(result.grouping), labels)
    assert (group_names, labels[0].color) == (expected["names"], "#0072b2")
    assert (view_state["colour_by"], view_state["corners"][2]) == ("shore", ["clay", "砂利"])

    summary = describe_result(result)
    for component, expected_component in zip(
        summary["components"], expected["summary"]["components"], strict=True
    ):
        assert component.pop("centre") == pytest.approx(expected_component.pop("centre"))
    assert {key: summary[key] for key in expected["summary"]} == expected["summary"]

    columns = build_rows_sheet(result.grouping, group_names)
    assert_saved_columns_match(columns, VERSION_1_DIRECTORY / f"{sample_path.stem}.csv", tmp_path)
    write_workbook(tmp_path / "workbook.xlsx", result, group_names)
    rows = read_sheets(tmp_path / "workbook.xlsx")["Settings and notes"]
    assert dict(rows[rows.index(["Setting", "Value"]) + 1 :]) == expected["settings"]


@parametrize_samples(*VERSION_1_NAMES)
def test_diagnostics_keep_their_remedies_and_translations(sample_path):
    diagnostics, expected = (
        load_analysis(sample_path).result.diagnostics,
        read_expected_values(sample_path),
    )
    remedies = [
        [str(remedy), *remedy.changes.values()]
        for diagnostic in diagnostics
        for remedy in diagnostic.remedies
    ]
    assert remedies == expected["remedies"]
    set_language("ja")
    try:
        assert list(map(str, diagnostics)) == expected["japanese_notes"]
    finally:
        set_language("en")


@parametrize_samples(*VERSION_3_NAMES)
def test_version_3_samples_keep_their_rows(sample_path, tmp_path):
    result, labels, *_ = load_analysis(sample_path)
    columns = build_rows_sheet(result.grouping, [label.name for label in labels])
    expected_path = SAMPLES_DIRECTORY / "version3" / f"{sample_path.stem}.csv"
    assert_saved_columns_match(columns, expected_path, tmp_path)


@parametrize_samples("tree")
def test_tree_saved_before_version_4_keeps_the_nearest_leaf_rule_at_every_cut(sample_path):
    result = load_analysis(sample_path).result
    result = result.with_candidate(cut_tree(result.fit, 9))
    model, values = result.model, np.random.default_rng(0).dirichlet([3] * 4, 200)
    distances = cdist(model.space.coordinates.compute_points(values), model.components.points)
    expected = np.take(model.component_groups, model.components.labels[distances.argmin(axis=1)])
    assert_array_equal(replace(model, outlier_threshold=None).predict(values).groups, expected)
    assert TypingTool.from_result(result, ignore_progress).classifier.holdout_agreement > 0.8


@parametrize_samples("imputed", "zeros_below_limit")
def test_text_and_typing_tool_follow_the_saved_treatment_of_zeros(sample_path):
    result = load_analysis(sample_path).result
    text = METHODS["kmeans"].describe_fit(result.fit, result.dataset, result.settings)
    is_older = sample_path.stem == "imputed"
    assert ("divided by e" in text, "a zero or an unknown share" in text) == (
        not is_older,
        is_older,
    )
    values = np.array([[40, 35, 25, 0.0], [55, 15, 15, 15]])
    classifier = build_classifier(result, Inputs.from_result(result), values, ignore_progress)
    expected = replace(result.model, outlier_threshold=None).predict(values).confidence
    assert classifier.confidence.values.ravel() == pytest.approx(expected, abs=1e-4)


@parametrize_samples("boxcox")
def test_box_cox_sample_keeps_its_alternatives(sample_path):
    result = load_analysis(sample_path).result
    assert result.with_candidate(result.search.alternatives[0]).alternative_number == 1


@parametrize_samples("prepared")
def test_saved_pipeline_gives_the_saved_table(sample_path):
    table = load_analysis(sample_path).result.table
    assert tuple(map(type, table.pipeline)) == TRANSFORM_TYPES
    parts = ("> 4 mm", "Middle", "< 1 mm")
    rebuilt_table = apply_pipeline(table, table.pipeline)
    assert rebuilt_table.suggested_parts == table.suggested_parts == parts
    for name in (*parts, "area"):
        assert_array_equal(rebuilt_table.get_column(name).numbers, table.get_column(name).numbers)


@parametrize_samples("waves")
def test_saved_waves_are_counted_and_assigned_like_the_fitted_lines(sample_path):
    analysis = load_analysis(sample_path)
    (wave,) = analysis.waves
    assert analysis.result.grouping.group_sizes.tolist() == [0, 24, 16]
    assert wave.assign_rows(analysis.result).group_sizes.tolist() == [0, 5, 20]


@parametrize_samples("*")
def test_training_rows_get_the_saved_assignment(sample_path):
    result = load_analysis(sample_path).result
    assignment = assign_rows(result, result.table).assignment
    rows = result.dataset.classes.labels == UNLABELED if result.is_supervised else slice(None)
    assert assignment.groups[rows].tolist() == result.grouping.assignment.groups[rows].tolist()
    assert assignment.outlier_scores == pytest.approx(result.grouping.assignment.outlier_scores)


@pytest.mark.parametrize(
    "sample_path", sorted(CURRENT_VERSION_DIRECTORY.glob("*.partwise")), ids=lambda path: path.stem
)
def test_saving_writes_the_released_format(sample_path, tmp_path):
    """If this fails, see “Changing the format” in docs/file-format.md."""
    save_analysis(tmp_path / "copy.partwise", *load_analysis(sample_path))
    actual_members, expected_members = (
        read_members(tmp_path / "copy.partwise"),
        read_members(sample_path),
    )
    records = [
        json.loads(members.pop("analysis.json"))["records"]
        for members in (actual_members, expected_members)
    ]
    assert (records[0], actual_members) == (records[1], expected_members)


def test_fields_added_in_version_2_are_loaded_or_defaulted():
    old_analysis, new_analysis = (
        load_analysis(SAMPLES_DIRECTORY / version / "tree.partwise")
        for version in ("version1", "version2")
    )
    assert (old_analysis.profiled_columns, new_analysis.profiled_columns) == (None, ("shore",))
    assert [
        saved_analysis.result.table.get_column("depth").is_hidden
        for saved_analysis in (old_analysis, new_analysis)
    ] == [False, True]
    assert [
        saved_analysis.result.table.get_column("sand").format_cell(1)
        for saved_analysis in (old_analysis, new_analysis)
    ] == [
        "0",
        "0.00",
    ]


def test_samples_contain_every_record_type():
    documents = [
        json.loads(read_members(path)["analysis.json"])
        for path in CURRENT_VERSION_DIRECTORY.glob("*.partwise")
    ]
    type_names = {record["type"] for document in documents for record in document["records"]}
    assert type_names == {
        "array",
        "names",
        *(record_type.name for record_type in get_record_types()),
    }


@pytest.mark.parametrize(
    "record_type", get_record_types(), ids=lambda record_type: record_type.name
)
def test_schema_includes_every_attribute(record_type):
    saved_attributes = sorted(field.attribute for field in record_type.fields)
    attributes = {field.name for field in fields(record_type.cls)} - {"question"}  # see Table
    assert saved_attributes == sorted(attributes)


def test_every_released_code_has_a_message():
    released_codes = (SAMPLES_DIRECTORY / "codes.txt").read_text(encoding="utf-8").split()
    assert set(released_codes) == {*DIAGNOSTICS, *REMEDIES}
    assert {
        *migrations._VERSION_1_DIAGNOSTICS.values(),
        *migrations._VERSION_1_REMEDIES.values(),
    } <= {*released_codes}
    assert not DIAGNOSTICS.keys() & ERRORS.keys()
