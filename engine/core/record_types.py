"""Declarations of how a class is stored in a `.partwise` file."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from engine.core.validators import Validator, expect_array, expect_type

CONTENTS_MEMBER_NAME = "analysis.json"


@dataclass(frozen=True)
class Field:
    key: str
    attribute: str
    validator: Validator
    shares_dimensions: bool = False  # nested records share the parent's named dimensions


class RecordType:
    """The schema of a saved class.

    `check_consistency` raises FormatError if an instance whose fields are valid is inconsistent.
    """

    def __init__(
        self,
        name: str,
        cls: type,
        *fields: Field,
        check_consistency: Callable[[Any], None] | None = None,
    ) -> None:
        self.name = name
        self.cls = cls
        self.fields = fields
        self.check_consistency = check_consistency


def define_nested_field(key: str, attribute: str, *classes: type) -> Field:
    return Field(key, attribute, expect_type(*classes), shares_dimensions=True)


def expect_floats(*shape: str) -> Validator:
    return expect_array("f", *shape)


def expect_indices(dimension_name: str) -> Validator:
    return expect_array("i", dimension_name)
