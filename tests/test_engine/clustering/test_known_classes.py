"""Learning known classes, against scikit-learn and the true generating model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.covariance import shrunk_covariance
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from engine import RESOURCES
from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.core.table import Column, Composition, Table
from engine.core.transforms import Weight
from engine.export.methods_paragraph import create_methods_text
from engine.export.workbook import write_workbook
from engine.models.discriminant import MIN_SUBCLASS_ROWS, shrink_covariance, split_classes
from engine.models.model import NO_GROUP
from engine.models.tied_gaussian import TiedGaussianMixture
from engine.prediction.assignment import assign_rows
from engine.preprocessing.known_classes import list_class_columns
from engine.preprocessing.loading import read_table
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.summaries.confusion import get_confusion
from engine.summaries.headline import format_headline
from engine.summaries.profiled_columns import select_profiled_columns
from engine.summaries.profiles import compute_profiles
from tests.test_engine.export.test_workbook import read_sheets

NAMES = np.array(["basalt", "andesite", "dacite"], object)
SETTINGS = Settings(class_column="rock")


def generate_rocks(row_count=600, separation=0.6, seed=0, part_count=6):
    """Return log-normal values with one covariance, and class indices in the ratio 3:2:1."""
    rng = np.random.default_rng(seed)
    labels = np.array([0, 0, 0, 1, 1, 2])[np.arange(row_count) % 6]
    centers = separation * np.eye(3, part_count)
    return np.exp(centers[labels] + 0.3 * rng.normal(size=(row_count, part_count))), labels


def create_table(values, cells, *other_columns):
    parts = tuple(f"p{index}" for index in range(values.shape[1]))
    column = Column("rock", text=cells) if cells.dtype == object else Column("rock", cells)
    columns = (column, *map(Column, parts, values.T.copy(), strict=True), *other_columns)
    return Table("rocks.csv", columns, np.arange(len(values)) + 2, (Composition(parts),))


def classify_rows(values, labels, labeled_count, analysis_settings=SETTINGS):
    cells = np.where(np.arange(len(labels)) < labeled_count, NAMES[labels], "")
    return run_analysis(create_table(values, cells), analysis_settings)


def get_row_names(result):
    return np.array(["", *result.grouping.class_names], object)[result.grouping.groups]


def test_shrinkage_matches_scikit_learn():
    covariance = np.cov(np.random.default_rng(0).normal(size=(4, 9)))
    mixture = TiedGaussianMixture(np.ones(1), False, np.zeros((1, 4)), covariance, np.ones(4))
    actual = shrink_covariance(mixture, np.array(0.3)).covariance
    assert actual == pytest.approx(shrunk_covariance(covariance, 0.3))


@given(st.integers(0, 1000), st.integers(3, 90))
@settings(max_examples=25, deadline=None, derandomize=True)
def test_subclasses_are_nested_in_classes_and_large_enough(seed, row_count):
    rng = np.random.default_rng(seed)
    labels = np.arange(row_count) % 3
    subclasses = split_classes(rng.integers(0, 3, (4, row_count)) * 1.0, labels, 3)[-1]
    for subclass in range(subclasses.max() + 1):
        (label,) = set(labels[subclasses == subclass])
        assert (subclasses == subclass).sum() >= min(MIN_SUBCLASS_ROWS, (labels == label).sum())


def test_accuracy_and_probabilities_are_as_good_as_those_of_the_true_family():
    values, labels = generate_rocks(6000)
    result = classify_rows(values, labels, 1200)
    is_correct = (get_row_names(result) == NAMES[labels])[1200:]
    log_ratios = np.log(values[:, 1:] / values[:, :1])
    reference = LinearDiscriminantAnalysis().fit(log_ratios[:1200], labels[:1200])
    assert is_correct.mean() == pytest.approx(
        reference.score(log_ratios[1200:], labels[1200:]), abs=0.01
    )
    assert get_confusion(result.model).accuracy == pytest.approx(is_correct.mean(), abs=0.025)
    confidence = result.grouping.assignment.confidence[1200:]
    is_near_90 = np.abs(confidence - 0.9) < 0.05
    assert is_correct[is_near_90].mean() == pytest.approx(0.9, abs=0.03)


def test_class_in_two_clusters_is_learned():
    values, clusters = generate_rocks(separation=0)
    values[:, 0] *= np.array([0.1, 1, 10])[clusters]
    labels = (clusters == 1) * 1
    assert (get_row_names(classify_rows(values, labels, 300)) == NAMES[labels]).mean() > 0.97


def test_accuracy_of_random_labels_is_not_overstated():
    accuracies = []
    for seed in range(8):
        values, _labels = generate_rocks(60, separation=0, seed=seed, part_count=30)
        result = classify_rows(values, np.arange(60) % 2, 60)
        accuracies.append(get_confusion(result.model).accuracy)
    assert np.mean(accuracies) < 0.56


def test_labeled_rows_keep_their_class_and_an_unlike_row_gets_none():
    values, labels = generate_rocks(separation=2)
    labels[0], values[-1, 4] = 2, 1000
    result = classify_rows(values, labels, 480)
    assert get_row_names(result)[:-1].tolist() == NAMES[labels[:-1]].tolist()
    assert result.grouping.assignment.confidence[0] < 0.05
    assert result.grouping.groups[-1] == NO_GROUP
    assert [profile.name for profile in compute_profiles(result.grouping)] == NAMES.tolist()
    assert format_headline(result).endswith("119 rows classified. 1 row fits no class.")
    assert get_confusion(result.model).row_counts.tolist() == [239, 160, 81]
    assert select_profiled_columns(result.grouping, None) == []


def test_spelling_and_small_classes():
    values, labels = generate_rocks(60, separation=2)
    cells = NAMES[labels]
    cells[:3], cells[6:9], cells[12] = [" Basalt", "BASALT ", "?"], ["tuff", "tuff", "NA"], "ash"
    result = run_analysis(create_table(values, cells), SETTINGS)
    assert get_row_names(result).tolist() == NAMES[labels].tolist()
    assert get_confusion(result.model).counts.sum() == 55
    (diagnostic,) = result.diagnostics
    assert diagnostic.code == "small-classes" and "“tuff”, “ash”" in str(diagnostic)


def test_numbered_classes_are_not_a_part():
    values, labels = generate_rocks(60, separation=2)
    table = create_table(values, np.where(np.arange(60) < 48, labels + 1.0, np.nan))
    table = replace(table, compositions=(Composition(("rock", *table.suggested_parts)),))
    result = run_analysis(table, SETTINGS)
    assert "rock" not in result.model.parts
    assert get_row_names(result).tolist() == [str(label + 1) for label in labels]


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (["a"] * 400, "too-few-classes"),
        ([""] * 400, "too-few-classes"),
        ([f"id{index}" for index in range(400)], "too-few-classes"),
        ([f"id{index // 3}" for index in range(400)], "too-many-classes"),
    ],
)
def test_unusable_column_is_named(cells, code):
    table = create_table(generate_rocks(400)[0], np.array(cells, object))
    with pytest.raises(InputError, match="“rock”") as error:
        run_analysis(table, SETTINGS)
    assert error.value.diagnostic.code == code
    assert list_class_columns(table, table.suggested_parts) == []


def test_a_text_column_precedes_a_numeric_one_as_the_class_column():
    table = read_table(RESOURCES / "examples" / "soils.csv")
    assert list_class_columns(table, table.suggested_parts) == ["Land use", "pH"]


def test_weights_set_the_priors():
    values, labels = generate_rocks(separation=0)
    table = create_table(values, NAMES[labels], Column("w", np.array([1.0, 1, 9])[labels]))
    result = run_analysis(apply_pipeline(table, (Weight("w"),)), SETTINGS)
    assert result.grouping.class_names[0] == "dacite"
    assert result.grouping.assignment.probabilities[:, 0].mean() == pytest.approx(9 / 14, abs=0.04)


def test_sampling_keeps_a_rare_class_and_its_prior():
    values, labels = generate_rocks(60_000, separation=0, part_count=3)
    labels = np.where(np.arange(60_000) < 60, 2, labels % 2)
    result = classify_rows(values, labels, 60_000)
    assert get_confusion(result.model).row_counts[2] == 60
    assert np.sort(result.model.components.weights)[1] == pytest.approx(0.001, rel=0.9)
    assert result.grouping.assignment.probabilities[:, 0].mean() == pytest.approx(2 / 3, abs=0.02)


@pytest.mark.parametrize("data_kind", ["auto", "measurements"])
def test_result_saves_assigns_merges_and_exports(data_kind, tmp_path):
    values, labels = generate_rocks(120, separation=1)
    values[3, 1], values[-2, 2] = np.nan, 0
    result = classify_rows(values, labels, 90, replace(SETTINGS, data_kind=data_kind))
    save_analysis(tmp_path / "a.partwise", result.merge_groups([2, 3]))
    merged = load_analysis(tmp_path / "a.partwise").result
    assert set(merged.grouping.class_names) == {"basalt", "andesite + dacite"}
    counts = get_confusion(result.model).counts
    merged_index = merged.grouping.class_names.index("andesite + dacite")
    assert get_confusion(merged.model).correct_counts[merged_index] == counts[1:, 2:].sum()
    assigned = assign_rows(merged, merged.table)
    assert assigned.groups[90:].tolist() == merged.grouping.groups[90:].tolist()

    write_workbook(tmp_path / "a.xlsx", result, result.grouping.class_names)
    row = read_sheets(tmp_path / "a.xlsx")["Accuracy"][2]
    expected_row = [*counts[0, 1:], counts[0, 0], counts[0, 1] / counts[0].sum()]
    assert row[1:] == pytest.approx(expected_row)
    methods = create_methods_text(result)
    assert "3 classes from 90 rows labelled in “rock”" in methods.paragraphs[1]
    assert {"Friedman 1989", "Hastie and Tibshirani 1996"} <= {
        r.citation for r in methods.references
    }


def test_row_order_does_not_matter():
    values, labels = generate_rocks(120)
    cells, order = np.where(np.arange(120) < 90, NAMES[labels], ""), np.arange(120)[::-1]
    first, second = (
        run_analysis(create_table(values[rows], cells[rows]), SETTINGS).grouping.assignment
        for rows in (slice(None), order)
    )
    assert first.confidence[order] == pytest.approx(second.confidence)
