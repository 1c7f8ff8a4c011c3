"""The records of a saved Pipeline. The rules of `schema.py` apply to them."""

from engine.core import transforms
from engine.core.record_types import Field, RecordType
from engine.core.table import Table
from engine.core.validators import (
    COUNT_VALIDATOR,
    TEXT_VALIDATOR,
    expect_choice,
    expect_texts,
    expect_tuple,
    expect_type,
    require_condition,
)

_NAME_TUPLE = expect_texts()
_COLUMN_FIELD = Field("column", "column", TEXT_VALIDATOR)
_COLUMNS_FIELD = Field("columns", "columns", _NAME_TUPLE)
_ROW_KINDS = ("previews", "speeders", "straight-liners", "quality-control")

TRANSFORM_RECORDS = (
    RecordType(
        "join",
        transforms.Join,
        Field("table", "table", expect_type(Table)),
        Field("key", "key", TEXT_VALIDATOR),
        Field("joined_key", "joined_key", TEXT_VALIDATOR),
    ),
    RecordType(
        "missing_codes",
        transforms.MissingCodes,
        Field("codes", "codes", _NAME_TUPLE),
        _COLUMNS_FIELD,
    ),
    RecordType("negative_limits", transforms.NegativeLimits, _COLUMNS_FIELD),
    RecordType(
        "pivot",
        transforms.Pivot,
        Field("names", "name_columns", _NAME_TUPLE),
        Field("values", "value_columns", _NAME_TUPLE),
        Field("keys", "key_columns", _NAME_TUPLE),
        check_consistency=lambda pivot: require_condition(pivot.is_complete, "a complete pivot"),
    ),
    RecordType("units", transforms.Units, Field("unit", "unit", TEXT_VALIDATOR), _COLUMNS_FIELD),
    RecordType("difference", transforms.Difference, _COLUMNS_FIELD),
    RecordType("merge", transforms.Merge, Field("name", "name", TEXT_VALIDATOR), _COLUMNS_FIELD),
    RecordType(
        "filter",
        transforms.Filter,
        _COLUMN_FIELD,
        Field("operator", "operator", expect_choice("=", "!=", "<", "<=", ">", ">=")),
        Field("value", "value", TEXT_VALIDATOR),
    ),
    RecordType(
        "row_rule",
        transforms.RowRule,
        Field("kind", "kind", expect_choice(*_ROW_KINDS)),
        _COLUMNS_FIELD,
    ),
    RecordType(
        "row_exclusion",
        transforms.RowExclusion,
        Field("rows", "row_numbers", expect_tuple(COUNT_VALIDATOR)),
    ),
    RecordType("weight", transforms.Weight, _COLUMN_FIELD),
)
