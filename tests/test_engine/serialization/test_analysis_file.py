import json
import random
import zipfile
from copy import deepcopy
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

from engine.cli.summary import describe_result
from engine.core.diagnostics import InputError
from engine.core.settings import Settings
from engine.core.validators import FormatError
from engine.export.result_tables import build_rows_sheet
from engine.models.coordinates import Coordinates
from engine.models.mixture import Mixture
from engine.preprocessing.loading import read_table
from engine.selection.analysis import run_analysis
from engine.serialization import archive
from engine.serialization.analysis_file import load_analysis, save_analysis
from engine.serialization.schema import get_record_types
from engine.summaries.labels import GroupLabel
from engine.summaries.profiles import compute_profiles
from tests.tables import EXAMPLES_DIRECTORY, create_table, generate_dirichlet_groups
from tests.test_engine.analyses import (
    SETTINGS_BY_MODEL_KIND,
    create_edge_case_table,
    get_cached_analysis,
)

LABELS = (GroupLabel("<b>砂</b>", "#0072b2"), GroupLabel())
VIEW_STATE = {"tab": "groups", "corners": [[0], [1], [2, 3]]}

parametrize_analyses = pytest.mark.parametrize("model_kind", SETTINGS_BY_MODEL_KIND)


@pytest.fixture
def path(tmp_path):
    save_analysis(tmp_path / "lake.partwise", get_cached_analysis("dirichlet"), LABELS, VIEW_STATE)
    # Otherwise a reader that rejects every file would pass the corruption tests.
    assert_deep_equal(
        load_analysis(tmp_path / "lake.partwise").result, get_cached_analysis("dirichlet")
    )
    return tmp_path / "lake.partwise"


def assert_deep_equal(actual, expected):
    if is_dataclass(actual):
        assert type(actual) is type(expected)
        for field in fields(actual):
            assert_deep_equal(getattr(actual, field.name), getattr(expected, field.name))
    elif isinstance(actual, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_deep_equal(*pair)
    elif isinstance(actual, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
    else:
        assert actual == expected


def read_members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def write_members(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, data in contents.items():
            file.writestr(name, data)


def edit_document(path, mutate_document):
    contents = read_members(path)
    document = json.loads(contents["analysis.json"])
    mutate_document(document)
    write_members(path, contents | {"analysis.json": json.dumps(document)})


def find_last_record(document, type_name):
    return next(record for record in reversed(document["records"]) if record["type"] == type_name)


def get_load_error_code(path):
    with pytest.raises(InputError, match=path.name) as error_info:
        load_analysis(path)
    return error_info.value.diagnostic.code


@parametrize_analyses
def test_round_trip_preserves_the_analysis_and_its_bytes(model_kind, tmp_path):
    first_path, second_path = tmp_path / "first.partwise", tmp_path / "second.partwise"
    save_analysis(first_path, get_cached_analysis(model_kind), LABELS, VIEW_STATE, ("depth",))
    saved_analysis = load_analysis(first_path)
    assert_deep_equal(
        saved_analysis, (get_cached_analysis(model_kind), LABELS, VIEW_STATE, ("depth",), ())
    )
    save_analysis(second_path, *saved_analysis)
    assert first_path.read_bytes() == second_path.read_bytes()


def test_loaded_analysis_can_select_another_candidate_and_merge_groups(path):
    loaded_result, original_result = load_analysis(path).result, get_cached_analysis("dirichlet")
    assert_deep_equal(
        *[
            result.with_candidate(result.search.candidates[0])
            for result in (loaded_result, original_result)
        ]
    )
    save_analysis(path, loaded_result.merge_groups([1, 2]), LABELS)
    assert load_analysis(path).result.grouping.group_sizes.tolist() == [0, 58]


@parametrize_analyses
def test_merged_groups_are_saved_for_every_method(model_kind, tmp_path):
    merged_result = run_analysis(
        create_edge_case_table(model_kind),
        replace(SETTINGS_BY_MODEL_KIND[model_kind], group_count=3),
    ).merge_groups([1, 2])
    save_analysis(tmp_path / "joined.partwise", merged_result)
    assert_deep_equal(load_analysis(tmp_path / "joined.partwise").result, merged_result)


def test_large_members_are_processed_in_chunks(path, monkeypatch):
    for name, size in [("CHUNK_BYTES", 100), ("CHUNK_STRING_COUNT", 7), ("MAX_DEFLATED_BYTES", 0)]:
        monkeypatch.setattr(archive, name, size)
    save_fractions, load_fractions = [], []
    save_analysis(path, get_cached_analysis("tree"), progress=save_fractions.append)
    assert_deep_equal(
        load_analysis(path, load_fractions.append),
        (get_cached_analysis("tree"), (GroupLabel(),) * 2, {}, None, ()),
    )
    for progress_fractions in (save_fractions, load_fractions):
        assert (
            progress_fractions == sorted(progress_fractions)
            and len(progress_fractions) > 50
            and progress_fractions[-1] == 1
        )


def test_long_fit_history_is_stored_compactly_in_few_members(path):
    settings = Settings(group_count=3, init_method="textbook", em_update="textbook")
    result = run_analysis(read_table(EXAMPLES_DIRECTORY / "classic.csv"), settings)
    save_analysis(path, result)
    assert len(load_analysis(path).result.fit.steps) == len(result.fit.steps) > 500
    assert len(read_members(path)) <= 5 and path.stat().st_size < 400 * len(result.fit.steps)


def test_table_values_are_stored_once(path):
    values = generate_dirichlet_groups((300, 200), part_count=40)[0]
    values[3] = 0
    save_analysis(path, run_analysis(create_table(values), Settings(group_count=2)))
    assert len(read_members(path)["float64.bin"]) < 1.3 * values.nbytes


def test_progress_callback_exception_is_not_reported_as_corruption(path):
    with pytest.raises(ZeroDivisionError):
        load_analysis(path, lambda _fraction: 1 / 0)


def test_suggested_names_from_another_release_are_preserved(path):
    edit_document(path, lambda document: document.update(written_by="0.0.1"))
    suggested_name = compute_profiles(get_cached_analysis("dirichlet").grouping)[1].name
    assert load_analysis(path).labels == (LABELS[0], GroupLabel(suggested_name))


def test_every_mixture_and_coordinates_class_has_a_record_type():
    def find_leaf_classes(cls):
        return {
            leaf for subclass in cls.__subclasses__() for leaf in find_leaf_classes(subclass)
        } or {cls}

    engine_classes = {
        cls
        for cls in find_leaf_classes(Mixture) | find_leaf_classes(Coordinates)
        if cls.__module__.startswith("engine.models")
    }
    assert engine_classes <= {record_type.cls for record_type in get_record_types()}


@pytest.mark.parametrize("error_type", [AttributeError, KeyError, TypeError, ValueError])
@pytest.mark.parametrize(
    "function_name",
    ["records.check_record", "analysis_file.migrate_document", "records.Unpacker.unpack"],
)
def test_internal_error_is_not_reported_as_corruption(path, monkeypatch, function_name, error_type):
    def raise_error(*_arguments):
        raise error_type

    monkeypatch.setattr(f"engine.serialization.{function_name}", raise_error)
    with pytest.raises(error_type):
        load_analysis(path)


def test_invalid_result_does_not_overwrite_a_file(path):
    result, original_bytes = get_cached_analysis("dirichlet"), path.read_bytes()
    with pytest.raises(FormatError, match=r"settings\.method"):
        save_analysis(path, replace(result, settings=Settings(method="unknown")))
    assert path.read_bytes() == original_bytes


def test_truncated_or_bit_flipped_file_is_rejected_or_loads_unchanged(path):
    original_bytes, rng = path.read_bytes(), random.Random(0)
    for length in range(2, len(original_bytes), 499):
        path.write_bytes(original_bytes[:length])
        assert get_load_error_code(path) == "damaged-analysis"
    for offset in rng.sample(range(len(original_bytes)), 100):
        path.write_bytes(
            original_bytes[:offset]
            + bytes([original_bytes[offset] ^ 1 << offset % 8])
            + original_bytes[offset + 1 :]
        )
        try:
            assert_deep_equal(load_analysis(path).result, get_cached_analysis("dirichlet"))
        except InputError:
            continue


def test_unsupported_files_have_specific_error_codes(path):
    edit_document(
        path,
        lambda document: document.update(version=archive.FORMAT_VERSION + 1, records="anything"),
    )
    assert get_load_error_code(path) == "newer-analysis"
    for contents in ({"xl/workbook.xml": ""}, {"analysis.json": "[]"}):
        write_members(path, contents)
        assert get_load_error_code(path) == "not-an-analysis"
    for content in (b"", b"sand,silt\n1,2\n"):
        path.write_bytes(content)
        assert get_load_error_code(path) == "not-an-analysis"
    assert get_load_error_code(path.with_name("gone.partwise")) == "cannot-open"
    assert get_load_error_code(path.parent) == "cannot-open"


@pytest.mark.parametrize("member_name", ["analysis.json", "float64.bin"])
def test_excessive_compression_ratio_is_rejected(path, member_name):
    contents = read_members(path)
    write_members(path, contents | {member_name: contents[member_name] + b" " * 2**24})
    assert get_load_error_code(path) == "damaged-analysis"


@pytest.mark.parametrize(
    ("type_name", "changes"),
    [
        ("label", {"type": "pathlib.Path"}),
        ("label", {"name": 5}),
        ("settings", {"method": "magic"}),
        ("settings", {"unheard_of": 1}),
        ("model", {"groups": [1, 10**9]}),
        ("model", {"space": None}),
        ("array", {"shape": [10**12]}),
        ("table", {"columns": [{"ref": 10**6}]}),
        ("model", {"method": "tree"}),
        ("dirichlets", {"alpha": {"ref": 1}}),
        ("note", {"code": "unknown"}),
        ("note", {"code": "zeros", "facts": {"map": {}}}),
        ("note", {"code": "zeros", "facts": {"map": {"count": "many"}}}),
        ("remedy", {"changes": {"map": {"unknown": 1}}}),
    ],
)
def test_inconsistent_record_is_rejected(path, type_name, changes):
    edit_document(path, lambda document: find_last_record(document, type_name).update(changes))
    assert get_load_error_code(path) == "damaged-analysis"


@parametrize_analyses
def test_file_with_one_mutated_field_is_rejected_or_remains_usable(model_kind, tmp_path):
    save_analysis(path := tmp_path / "lake.partwise", get_cached_analysis(model_kind))
    original_bytes, rng = path.read_bytes(), random.Random(0)
    assert_deep_equal(load_analysis(path).result, get_cached_analysis(model_kind))

    def corrupt_field(document):
        target_record, source_record = rng.sample([document, *document["records"]], 2)
        replacement_values = [
            None,
            -1,
            3,
            "x",
            [],
            [[]],
            {},
            {"ref": rng.randrange(40)},
            *source_record.values(),
        ]
        target_record[rng.choice(list(target_record))] = deepcopy(rng.choice(replacement_values))

    for _ in range(100):
        path.write_bytes(original_bytes)
        edit_document(path, corrupt_field)
        try:
            result = load_analysis(path).result
        except InputError:
            continue
        build_rows_sheet(
            result.grouping, [profile.name for profile in compute_profiles(result.grouping)]
        )
        assert describe_result(result)["groups"] == 2


def test_non_finite_score_is_preserved(path):
    result = get_cached_analysis("dirichlet")
    save_analysis(path, replace(result, fit=replace(result.fit, score=np.float64("inf"))))
    assert load_analysis(path).result.fit.score == np.inf
