"""Serialization of frozen objects as a flat list of JSON records with only backward references.

A shared object, such as one feature space among thousands of steps, is stored once.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.diagnostics import Remedy
from engine.core.record_types import RecordType
from engine.core.table import Table
from engine.core.validators import (
    COUNT_VALIDATOR,
    Dimensions,
    FormatError,
    bind_dimension,
    expect_tuple,
    require_condition,
    to_builtin,
)
from engine.preprocessing.dataset import Dataset
from engine.serialization.archive import NUMERIC_DTYPES, TEXT_POOL, Pool
from engine.serialization.invariants import check_record
from engine.serialization.schema import OPTION_FIELDS, ColumnSelection, get_record_types

_PLAIN_TYPES = frozenset({str, int, bool, type(None)})
_OPTION_KEYS = {field.attribute: field.key for field in OPTION_FIELDS}
_OPTIONS_BY_KEY = {field.key: field for field in OPTION_FIELDS}


class RecordValidator:
    """A validator of records, which must be passed in dependency order."""

    def __init__(self) -> None:
        self._dimensions: dict[int, Dimensions] = {}  # by the id of each record's object

    def validate(self, record_type: RecordType, instance: object) -> None:
        dimensions = self._dimensions[id(instance)] = {}
        for field in record_type.fields:
            value = getattr(instance, field.attribute)
            is_valid = field.validator(value, dimensions)
            if is_valid and field.shares_dimensions:
                nested_dimensions = self._dimensions[id(value)].items()
                is_valid = all(bind_dimension(dimensions, *item) for item in nested_dimensions)
            if not is_valid:
                raise FormatError(
                    f"expected a valid type and shape for {record_type.name}.{field.key}"
                )
        (record_type.check_consistency or check_record)(instance)


class Packer:
    """A serializer. It raises FormatError, an internal error here, if a record would not load."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self.pools: dict[str, list[Pool]] = defaultdict(list)
        self._pool_lengths: Counter[str] = Counter()
        self._selections: dict[int, ColumnSelection] = {}
        self._indices: dict[Hashable, int] = {}
        self._packed_objects: list[object] = []  # kept alive, so that no id is reused
        self._validator = RecordValidator()
        self._types_by_class = {record_type.cls: record_type for record_type in get_record_types()}

    def deduplicate_values(self, table: Table, dataset: Dataset) -> None:
        """Store the values of `dataset` as references to identical columns of `table`."""
        numbers_by_name = {column.name: column.numbers for column in table.columns}
        valid_rows = dataset.valid_rows

        def find_source(name: str, values: FloatArray) -> FloatArray:
            table_values = numbers_by_name.get(name)
            if table_values is None:
                return values
            # Compared as bits, so that NaN equals itself and 0 differs from −0.
            table_bits = table_values[valid_rows].view(np.int64)
            return table_values if np.array_equal(table_bits, values.view(np.int64)) else values

        pairs = zip(dataset.selected_parts, dataset.selected_values.T, strict=True)
        sources = {name: find_source(name, values) for name, values in pairs}
        fitted_columns = tuple(sources[name] for name in dataset.parts)
        self._selections[id(dataset.values)] = ColumnSelection(valid_rows, fitted_columns)
        all_columns = tuple(sources.values())
        self._selections[id(dataset.selected_values)] = ColumnSelection(valid_rows, all_columns)

    def pack(self, value: Any) -> Any:
        if type(value) in _PLAIN_TYPES:
            return value
        if (index := self._indices.get(id(value))) is not None:
            return {"ref": index}
        if isinstance(value, np.ndarray) or type(value) in self._types_by_class:
            return self._add_record(id(value), value)
        value = to_builtin(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Mapping):
            return {"map": {key: self.pack(item) for key, item in value.items()}}
        if value and all(issubclass(item_type, str) for item_type in set(map(type, value))):
            return self._add_record(names := tuple(value), names)
        return [self.pack(item) for item in value]

    def _add_record(self, key: Hashable, value: Any) -> dict[str, int]:
        if key not in self._indices:
            self.records.append(self._pack_record(self._selections.get(id(value), value)))
            self._indices[key] = len(self.records) - 1
            self._packed_objects.append(value)
        return {"ref": self._indices[key]}

    def _pack_record(self, value: Any) -> dict[str, Any]:
        if isinstance(value, tuple):
            return {"type": "names", "items": list(value)}
        if isinstance(value, np.ndarray):
            return self._pack_array(value)
        record_type = self._types_by_class[type(value)]
        fields = {field.key: getattr(value, field.attribute) for field in record_type.fields}
        if isinstance(value, Remedy):
            fields["changes"] = {_OPTION_KEYS[name]: item for name, item in value.changes.items()}
        record = {"type": record_type.name} | {key: self.pack(item) for key, item in fields.items()}
        self._validator.validate(record_type, value)
        return record

    def _pack_array(self, array: Pool) -> dict[str, Any]:
        pool_name = _get_pool_name(array.dtype)
        order: Any = "F" if array.flags.fnc else "C"
        offset = self._pool_lengths[pool_name]
        self._pool_lengths[pool_name] += array.size
        self.pools[pool_name].append(array.ravel(order))
        return {
            "type": "array",
            "pool": pool_name,
            "at": offset,
            "shape": array.shape,
            "order": order,
        }


class Unpacker:
    def __init__(self, records: list[dict[str, Any]], pools: Mapping[str, Pool]) -> None:
        self._pools, self._validator = pools, RecordValidator()
        self._types_by_name = {record_type.name: record_type for record_type in get_record_types()}
        # A valid file selects each value at most twice: as a selected and as a fitted part.
        self._remaining_cell_count = 2 * sum(map(len, pools.values()))
        self._objects: list[Any] = []
        for record in records:
            self._objects.append(self._unpack_record(record))

    def unpack(self, value: Any) -> Any:
        """Deserialize a field value. Lists and maps cannot nest, which bounds the recursion."""
        match value:
            case list():
                return tuple(map(self._unpack_item, value))
            case {"map": dict(items)}:
                return {key: self._unpack_item(item) for key, item in items.items()}
        return self._unpack_item(value)

    def _unpack_item(self, value: Any) -> Any:
        match value:
            case {"ref": int(index)} if 0 <= index < len(self._objects):
                return self._objects[index]
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
        require_condition(
            not isinstance(value, dict | list), "a scalar or a reference to an earlier record"
        )
        return value

    def _unpack_record(self, record: dict[str, Any]) -> Any:
        match record:
            case {"type": "names", "items": list(items)}:
                return self.unpack(items)
            case {
                "type": "array",
                "pool": str(pool_name),
                "at": offset,
                "shape": shape,
                "order": order,
            }:
                return self._unpack_array(pool_name, offset, self.unpack(shape), order)
        require_condition(record["type"] in self._types_by_name, "a known record type")
        record_type = self._types_by_name[record["type"]]
        keys = {"type", *(field.key for field in record_type.fields)}
        require_condition(record.keys() == keys, f"the fields of {record_type.name}")
        values = {field.attribute: self.unpack(record[field.key]) for field in record_type.fields}
        if record_type.cls is Remedy:
            values["changes"] = _unpack_changes(values["changes"])
        instance = record_type.cls(**values)
        self._validator.validate(record_type, instance)
        if isinstance(instance, ColumnSelection):
            self._remaining_cell_count -= len(instance.row_indices) * len(instance.columns)
            require_condition(
                self._remaining_cell_count >= 0, "no more selected cells than stored ones"
            )
            return instance.gather_values()
        return instance

    def _unpack_array(self, pool_name: str, offset: Any, shape: Any, order: Any) -> Pool:
        require_condition(
            pool_name in self._pools and order in ("C", "F"), "a stored pool and an order"
        )
        require_condition(
            COUNT_VALIDATOR(offset, {}) and expect_tuple(COUNT_VALIDATOR)(shape, {}),
            "a non-negative offset and shape",
        )
        end, pool_length = offset + math.prod(shape), len(self._pools[pool_name])
        require_condition(
            len(shape) <= 3 and max(end, *shape, 0) <= pool_length, "an array within its pool"
        )
        return self._pools[pool_name][offset:end].reshape(shape, order=order)


@cache
def _get_pool_name(dtype: np.dtype[Any]) -> str:
    is_text = dtype.kind == "O"
    require_condition(is_text or dtype.name in NUMERIC_DTYPES, f"a supported dtype, not {dtype}")
    return TEXT_POOL if is_text else dtype.name


def _unpack_changes(changes: Any) -> dict[str, Any]:
    require_condition(
        isinstance(changes, dict) and changes.keys() <= _OPTIONS_BY_KEY.keys(), "known options"
    )
    fields = [(_OPTIONS_BY_KEY[key], value) for key, value in changes.items()]
    require_condition(
        all(field.validator(value, {}) for field, value in fields), "valid option values"
    )
    return {field.attribute: value for field, value in fields}
