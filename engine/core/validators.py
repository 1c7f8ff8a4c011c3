"""The types that a field of a saved record can have, as predicates on its value."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.core.arrays import IntArray

# The length of each named dimension. Its first use in a record binds it; later uses must agree.
type Dimensions = dict[str, int]
type Validator = Callable[[Any, Dimensions], bool]


class FormatError(Exception):
    """The content violates the file format. Nothing else is reported as a damaged file."""


def require_condition(condition: object, description: str) -> None:
    if not condition:
        raise FormatError(f"expected {description}")


def to_builtin(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def bind_dimension(dimensions: Dimensions, name: str, length: int) -> bool:
    return dimensions.setdefault(name, length) == length


def are_valid_indices(indices: IntArray, length: int) -> bool:
    return not len(indices) or bool(0 <= indices.min() <= indices.max() < length)


def expect_type(*types: type) -> Validator:
    """Return a validator that compares `types` exactly, since `bool` is a subclass of `int`."""
    return lambda value, _dimensions: type(to_builtin(value)) in types


def expect_integer(minimum: int) -> Validator:
    return lambda value, _dimensions: type(to_builtin(value)) is int and value >= minimum


def expect_choice(*choices: str) -> Validator:
    return lambda value, _dimensions: isinstance(value, str) and value in choices


def expect_optional(validator: Validator) -> Validator:
    return lambda value, dimensions: value is None or validator(value, dimensions)


def _is_tuple(value: Any, dimensions: Dimensions, dimension_name: str | None) -> bool:
    return isinstance(value, tuple | list) and (
        dimension_name is None or bind_dimension(dimensions, dimension_name, len(value))
    )


def expect_tuple(validator: Validator, dimension_name: str | None = None) -> Validator:
    return lambda value, dimensions: (
        _is_tuple(value, dimensions, dimension_name)
        and all(validator(item, dimensions) for item in value)
    )


def expect_texts(dimension_name: str | None = None) -> Validator:
    """Return a validator of a tuple of strings, which may be thousands of column names."""
    return lambda value, dimensions: (
        _is_tuple(value, dimensions, dimension_name) and set(map(type, value)) <= {str, np.str_}
    )


def expect_mapping(validator: Validator) -> Validator:
    return lambda value, dimensions: (
        isinstance(value, dict) and all(validator(item, dimensions) for item in value.values())
    )


def expect_array(dtype_kinds: str, *shape: str) -> Validator:
    """Return a validator for arrays with a `dtype.kind` in `dtype_kinds` and the named `shape`."""
    return lambda value, dimensions: (
        isinstance(value, np.ndarray)
        and value.dtype.kind in dtype_kinds
        and value.ndim == len(shape)
        and all(bind_dimension(dimensions, *axis) for axis in zip(shape, value.shape, strict=True))
    )


TEXT_VALIDATOR = expect_type(str)
BOOLEAN_VALIDATOR = expect_type(bool)
NUMBER_VALIDATOR = expect_type(int, float)
COUNT_VALIDATOR = expect_integer(0)
