"""The records of a saved analysis. docs/file-format.md says how to change them.

Record names, field keys and choices are the file format. Classes and attributes are not: renaming
one means changing the second argument of a `RecordType` or a `Field`, and nothing in the file.
Each method declares the record of its own parameters, in its MethodSpec.
"""

from dataclasses import dataclass

import numpy as np

from engine.clustering.events import Candidate, SearchResult, Step
from engine.clustering.registry import METHODS
from engine.core.arrays import FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, Remedy
from engine.core.messages.diagnostics import DIAGNOSTICS
from engine.core.messages.remedies import REMEDIES
from engine.core.record_types import (
    Field,
    RecordType,
    define_nested_field,
    expect_floats,
    expect_indices,
)
from engine.core.settings import Settings
from engine.core.table import (
    Column,
    Composition,
    ExcludedRows,
    Heading,
    ReadOptions,
    StoredVariable,
    Table,
)
from engine.core.transforms import TRANSFORM_TYPES
from engine.core.validators import (
    BOOLEAN_VALIDATOR,
    COUNT_VALIDATOR,
    NUMBER_VALIDATOR,
    TEXT_VALIDATOR,
    Dimensions,
    expect_array,
    expect_choice,
    expect_integer,
    expect_mapping,
    expect_optional,
    expect_texts,
    expect_tuple,
    expect_type,
)
from engine.models.censored_log_ratios import CensoredLogRatioCoordinates
from engine.models.coordinates import (
    LogRatioCoordinates,
    MeasurementCoordinates,
    ShareCoordinates,
    UnitVectorCoordinates,
)
from engine.models.grouping import Grouping
from engine.models.model import Assignment, Model
from engine.prediction.wave_file import WaveFile
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.known_classes import KnownClasses
from engine.preprocessing.share_space import ShareSpace
from engine.selection.result import Result
from engine.serialization.pipeline_schema import TRANSFORM_RECORDS
from engine.summaries.labels import GroupLabel


@dataclass(frozen=True, eq=False)
class ColumnSelection:
    """A rows × columns array stored by reference, so that table values are not stored twice."""

    row_indices: IntArray
    columns: tuple[FloatArray, ...]  # each as long as `row_indices`, or a full table column

    def gather_values(self) -> FloatArray:
        values = np.empty((len(self.columns), len(self.row_indices)))
        for out, column in zip(values, self.columns, strict=True):
            out[:] = column if len(column) == len(self.row_indices) else column[self.row_indices]
        return values.T


def _is_method_name(value: object, _dimensions: Dimensions) -> bool:
    return isinstance(value, str) and value in METHODS


def _is_method_option(value: object, dimensions: Dimensions) -> bool:
    return _is_method_name(value, dimensions) or expect_choice("auto")(value, dimensions)


_NAME_TUPLE = expect_texts()
_DIAGNOSTIC_TUPLE = expect_tuple(expect_type(Diagnostic))
_DATA_KINDS = ("shares", "amounts", "counts", "measurements")
_COVARIANCE_TYPES = ("full", "shared", "diagonal", "spherical", "fixed")
_METRICS = ("euclidean", "manhattan", "cosine")

READ_OPTIONS_RECORD = RecordType(
    "reading",
    ReadOptions,
    Field("sheet", "sheet", expect_optional(TEXT_VALIDATOR)),
    Field("encoding", "encoding", expect_optional(TEXT_VALIDATOR)),
    Field("separator", "separator", expect_optional(TEXT_VALIDATOR)),
    Field("decimal", "decimal", expect_optional(expect_choice(".", ","))),
    Field("header_row", "header_row", expect_optional(COUNT_VALIDATOR)),
    Field("transposed", "is_transposed", expect_optional(BOOLEAN_VALIDATOR)),
    Field("keep_totals", "keep_totals", BOOLEAN_VALIDATOR),
)
SETTINGS_RECORD = RecordType(
    "settings",
    Settings,
    Field("parts", "parts", expect_optional(_NAME_TUPLE)),
    Field("kind", "data_kind", expect_choice("auto", *_DATA_KINDS)),
    Field("blanks", "missing_values", expect_choice("auto", "unknown", "zero")),
    Field("whole", "composition_total", expect_optional(NUMBER_VALIDATOR)),
    Field("standardise", "standardize", BOOLEAN_VALIDATOR),
    Field("method", "method", _is_method_option),
    Field("classes", "class_column", expect_optional(TEXT_VALIDATOR)),
    Field("groups", "group_count", expect_optional(expect_integer(1))),
    Field("most_groups", "max_group_count", expect_integer(1)),
    Field("seed", "seed", COUNT_VALIDATOR),
    Field("starts", "n_starts", expect_optional(expect_integer(1))),
    Field("start", "init_method", expect_choice("spread", "kmeans", "random", "textbook")),
    Field("update", "em_update", expect_choice("fast", "textbook")),
    Field("stop_on", "convergence_criterion", expect_choice("gain", "parameters")),
    Field("tolerance", "tolerance", expect_optional(NUMBER_VALIDATOR)),
    Field("most_iterations", "max_iter", expect_integer(1)),
    Field("covariance", "covariance", expect_choice("auto", *_COVARIANCE_TYPES)),
    Field("variance", "variance", NUMBER_VALIDATOR),
    Field("equal_weights", "has_equal_weights", BOOLEAN_VALIDATOR),
    Field("distance", "distance", expect_choice("auto", "aitchison", *_METRICS)),
    Field("algorithm", "algorithm", expect_choice("auto", "lloyd", "bounds", "online")),
    Field("linkage", "linkage", expect_choice("ward", "single", "complete", "average", "centroid")),
)

_DATA_RECORDS = (
    RecordType(
        "table",
        Table,
        Field("name", "name", TEXT_VALIDATOR),
        Field("columns", "columns", expect_tuple(expect_type(Column))),
        Field("places", "source_row_numbers", expect_indices("table_rows")),
        Field("wholes", "compositions", expect_tuple(expect_type(Composition))),
        Field("notes", "diagnostics", _DIAGNOSTIC_TUPLE),
        Field("options", "options", expect_type(ReadOptions)),
        Field("sheets", "sheets", _NAME_TUPLE),
        Field("headings", "headings", expect_tuple(expect_type(Heading))),
        Field("source", "source", expect_optional(expect_type(Table))),
        Field("pipeline", "pipeline", expect_tuple(expect_type(*TRANSFORM_TYPES))),
        Field("left_out", "excluded_rows", expect_tuple(expect_type(ExcludedRows))),
    ),
    RecordType(
        "heading",
        Heading,
        Field("row", "row_number", COUNT_VALIDATOR),
        Field("text", "text", TEXT_VALIDATOR),
    ),
    RecordType(
        "column",
        Column,
        Field("name", "name", TEXT_VALIDATOR),
        Field("numbers", "numbers", expect_optional(expect_floats("table_rows"))),
        Field("text", "text", expect_optional(expect_array("O", "table_rows"))),
        Field("limit", "detection_limit", expect_optional(NUMBER_VALIDATOR)),
        Field("typos", "typo_rows", expect_indices("typos")),
        Field("formats", "formats", expect_optional(expect_array("u", "table_rows"))),
        Field("hidden", "is_hidden", BOOLEAN_VALIDATOR),
        Field("unit", "unit", TEXT_VALIDATOR),
        Field("unit_size", "unit_size", expect_optional(NUMBER_VALIDATOR)),
        Field("sources", "sources", _NAME_TUPLE),
        Field("variable", "variable_name", TEXT_VALIDATOR),
        Field("levels", "levels", _NAME_TUPLE),
        Field("stored", "stored", expect_optional(expect_type(StoredVariable))),
    ),
    RecordType(
        "variable",
        StoredVariable,
        Field("name", "name", TEXT_VALIDATOR),
        Field("values", "values", expect_array("fO", "table_rows")),
        Field("label", "label", TEXT_VALIDATOR),
        Field("codes", "labeled_values", expect_tuple(expect_type(float, str), "labels")),
        Field("labels", "value_labels", expect_texts("labels")),
        Field("missing_from", "missing_minima", expect_tuple(expect_type(float, str), "ranges")),
        Field("missing_to", "missing_maxima", expect_tuple(expect_type(float, str), "ranges")),
        Field("format", "display_format", TEXT_VALIDATOR),
        Field("width", "display_width", COUNT_VALIDATOR),
        Field("measure", "measure", expect_choice("unknown", "nominal", "ordinal", "scale")),
    ),
    RecordType(
        "whole",
        Composition,
        Field("parts", "parts", _NAME_TUPLE),
        Field("total", "total", expect_optional(NUMBER_VALIDATOR)),
    ),
    RecordType(
        "cells",
        ColumnSelection,
        Field("rows", "row_indices", expect_indices("rows")),
        Field("columns", "columns", expect_tuple(expect_type(np.ndarray))),
    ),
    RecordType(
        "prepared",
        Dataset,
        Field("chosen", "selected_parts", expect_texts("chosen_parts")),
        Field("parts", "parts", expect_texts("parts")),
        Field("kind", "data_kind", expect_choice(*_DATA_KINDS)),
        Field("blanks_are_zeros", "is_missing_zero", BOOLEAN_VALIDATOR),
        Field("total", "median_total", NUMBER_VALIDATOR),
        Field("stated_limits", "detection_limits", expect_floats("parts")),
        Field("usable", "valid_rows", expect_indices("rows")),
        Field("chosen_values", "selected_values", expect_floats("rows", "chosen_parts")),
        Field("values", "values", expect_floats("rows", "parts")),
        Field("counted", "training_rows", expect_indices("counted_rows")),
        Field("distinct", "is_distinct", expect_array("b", "rows")),
        Field("left_out", "excluded_rows", expect_tuple(expect_type(ExcludedRows))),
        Field("notes", "diagnostics", _DIAGNOSTIC_TUPLE),
        Field("weights", "sample_weights", expect_optional(expect_floats("rows"))),
        Field("classes", "classes", expect_optional(expect_type(KnownClasses))),
    ),
    RecordType(
        "classes",
        KnownClasses,
        Field("names", "names", _NAME_TUPLE),
        Field("labels", "labels", expect_indices("rows")),
    ),
    RecordType(
        "left_out",
        ExcludedRows,
        Field("rows", "row_indices", expect_indices("rows")),
        Field("reason", "reason", expect_type(Diagnostic)),
        Field("summary", "summary", expect_type(Diagnostic)),
    ),
)

_AFFINE_MAP_FIELDS = (
    Field("centre", "center", expect_floats("parts")),
    Field("axes", "axes", expect_floats("axes", "parts")),
)
_LOG_RATIO_FIELDS = (
    *_AFFINE_MAP_FIELDS,
    define_nested_field("shares", "shares", ShareSpace),
    Field("usual_logs", "missing_log_shares", expect_floats("parts")),
    Field("zero_logs", "zero_log_shares", expect_floats("parts")),
    Field("alpha", "alpha", expect_floats("parts")),
    Field("zeros_rescale", "rescales_for_zeros", BOOLEAN_VALIDATOR),
)
_SPACE_RECORDS = (
    RecordType(
        "shares",
        ShareSpace,
        Field("steps", "rounding_steps", expect_floats("parts")),
        Field("zero_parts", "zero_parts", expect_indices("zero_parts")),
        Field("limits", "detection_limits", expect_floats("zero_parts")),
    ),
    RecordType("log_ratios", LogRatioCoordinates, *_LOG_RATIO_FIELDS),
    RecordType(
        "recorded_log_ratios",
        CensoredLogRatioCoordinates,
        *_LOG_RATIO_FIELDS,
        Field("absent", "absence_rates", expect_floats("parts")),
    ),
    RecordType("measurements", MeasurementCoordinates, *_AFFINE_MAP_FIELDS),
    RecordType("plain_shares", ShareCoordinates, *_AFFINE_MAP_FIELDS),
    RecordType(
        "directions",
        UnitVectorCoordinates,
        *_AFFINE_MAP_FIELDS,
        define_nested_field("plain", "base_coordinates", MeasurementCoordinates, ShareCoordinates),
        Field("length", "mean_norm", expect_optional(NUMBER_VALIDATOR)),
    ),
)

_RESULT_RECORDS = (
    RecordType(
        "result",
        Result,
        Field("settings", "settings", expect_type(Settings)),
        define_nested_field("prepared", "dataset", Dataset),
        Field("search", "search", expect_type(SearchResult)),
        Field("fit", "fit", expect_type(Candidate)),
        define_nested_field("grouping", "grouping", Grouping),
        Field("version", "version", TEXT_VALIDATOR),
    ),
    RecordType(
        "search",
        SearchResult,
        Field(
            "criterion",
            "criterion",
            expect_choice(
                "bic", "laplace", "evidence", "separation", "silhouette", "modularity", "brier"
            ),
        ),
        Field("candidates", "candidates", expect_tuple(expect_type(Candidate))),
        Field("chosen", "selected", expect_type(Candidate)),
        Field("close_calls", "close_group_counts", expect_tuple(COUNT_VALIDATOR)),
        Field("alternatives", "alternatives", expect_tuple(expect_type(Candidate))),
        Field("notes", "diagnostics", _DIAGNOSTIC_TUPLE),
    ),
    RecordType(
        "candidate",
        Candidate,
        Field("groups", "group_count", COUNT_VALIDATOR),
        Field("score", "score", expect_optional(NUMBER_VALIDATOR)),
        Field("steps", "steps", expect_tuple(expect_type(Step))),
        Field("value", "final_objective", NUMBER_VALIDATOR),
        Field("converged", "converged", BOOLEAN_VALIDATOR),
    ),
    RecordType(
        "step",
        Step,
        Field("model", "model", expect_type(Model)),
        Field("run", "n_components", COUNT_VALIDATOR),
        Field("measure", "objective_kind", expect_choice("log_likelihood", "distortion", "height")),
        Field("objective", "objective", NUMBER_VALIDATOR),
        Field("rows", "sample_size", COUNT_VALIDATOR),
        Field(
            "phase",
            "phase",
            expect_choice("", "Assign", "Update", "Online update", "Move a centre"),
        ),
    ),
    RecordType(
        "grouping",
        Grouping,
        Field("table", "table", expect_type(Table)),
        Field("parts", "parts", expect_texts("chosen_parts")),
        Field("raw", "is_measurements", BOOLEAN_VALIDATOR),
        Field("usable", "valid_rows", expect_indices("rows")),
        Field("values", "values", expect_floats("rows", "chosen_parts")),
        define_nested_field("assignment", "assignment", Assignment),
        Field("left_out", "excluded_rows", expect_tuple(expect_type(ExcludedRows))),
        Field("sources", "source_columns", _NAME_TUPLE),
        Field("class_column", "class_column", expect_optional(TEXT_VALIDATOR)),
        Field("classes", "class_names", _NAME_TUPLE),
        Field("notes", "diagnostics", _DIAGNOSTIC_TUPLE),
    ),
    RecordType(
        "assignment",
        Assignment,
        Field("groups", "groups", expect_indices("rows")),
        Field("confidence", "confidence", expect_floats("rows")),
        Field("probabilities", "probabilities", expect_floats("rows", "groups")),
        Field("misfit", "outlier_scores", expect_floats("rows")),
    ),
    RecordType(
        "label",
        GroupLabel,
        Field("name", "name", expect_optional(TEXT_VALIDATOR)),
        Field("colour", "color", expect_optional(TEXT_VALIDATOR)),
    ),
    RecordType(
        "wave",
        WaveFile,
        Field("table", "table", expect_type(Table)),
        Field("matches", "matches", expect_mapping(expect_optional(TEXT_VALIDATOR))),
        Field("mismatch_ignored", "ignore_mismatch", BOOLEAN_VALIDATOR),
    ),
    RecordType(
        "note",
        Diagnostic,
        Field("code", "code", expect_choice(*DIAGNOSTICS)),
        Field("facts", "facts", expect_type(dict)),
        Field("remedies", "remedies", expect_tuple(expect_type(Remedy))),
    ),
    RecordType(
        "remedy",
        Remedy,
        Field("code", "code", expect_choice(*REMEDIES)),
        Field("changes", "changes", expect_type(dict)),  # by the keys of OPTION_FIELDS
    ),
)

OPTION_FIELDS = (*READ_OPTIONS_RECORD.fields, *SETTINGS_RECORD.fields)


def get_record_types() -> list[RecordType]:
    """Return every record type, including those that the registered methods declare."""
    specs = METHODS.values()
    component_records = [spec.components_record for spec in specs]
    model_record = RecordType(
        "model",
        Model,
        Field("method", "method", _is_method_name),
        Field("parts", "parts", expect_texts("parts")),
        define_nested_field("space", "space", *(cls for spec in specs for cls in spec.space_types)),
        define_nested_field(
            "components", "components", *(record.cls for record in component_records)
        ),
        Field("groups", "component_groups", expect_tuple(COUNT_VALIDATOR, "components")),
        Field("reach", "outlier_threshold", expect_optional(NUMBER_VALIDATOR)),
    )
    space_records = [*_SPACE_RECORDS, *(record for spec in specs for record in spec.nested_records)]
    return [
        READ_OPTIONS_RECORD,
        SETTINGS_RECORD,
        *_DATA_RECORDS,
        *TRANSFORM_RECORDS,
        *space_records,
        *component_records,
        model_record,
        *_RESULT_RECORDS,
    ]
