"""The transforms of a Pipeline, as frozen records. `engine.preprocessing.pipeline` applies them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from engine.core.table import Table

Operator = Literal["=", "!=", "<", "<=", ">", ">="]
RowKind = Literal["previews", "speeders", "straight-liners", "quality-control"]


@dataclass(frozen=True)
class Join:
    """Add the columns of `table`, from the row whose `joined_key` equals each row's `key`."""

    table: Table
    key: str
    joined_key: str


@dataclass(frozen=True)
class MissingCodes:
    """Read each of `codes` as a missing value in `columns`, or in every column if that is empty."""

    codes: tuple[str, ...]
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class NegativeLimits:
    """Read −x in `columns` as below a detection limit of x."""

    columns: tuple[str, ...]


@dataclass(frozen=True)
class Pivot:
    """Make a column of each name in `name_columns`, from the paired one of `value_columns`.

    Lines with equal `key_columns` become one row. With no keys, each line is a row. With no
    `value_columns`, each line counts as one.
    """

    name_columns: tuple[str, ...]
    value_columns: tuple[str, ...]
    key_columns: tuple[str, ...]

    @property
    def is_count(self) -> bool:
        return not self.value_columns

    @property
    def is_complete(self) -> bool:
        """Whether each column of names has its values, or the only one has keys to count by."""
        value_count = 1 if self.is_count and self.key_columns else len(self.value_columns)
        return 0 < len(self.name_columns) == value_count


@dataclass(frozen=True)
class Units:
    """Declare the unit of `columns`. Parts in different units are converted to the largest."""

    unit: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Difference:
    """Add the differences between the cumulative `columns`, which are listed largest first."""

    columns: tuple[str, ...]


@dataclass(frozen=True)
class Merge:
    """Add the sum of `columns` as a part that replaces them. With one column, this renames it."""

    name: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Filter:
    """Keep the rows that meet a condition. With "=" or "!=", "|" separates several values."""

    column: str
    operator: Operator
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.operator} {self.value}"


@dataclass(frozen=True)
class RowRule:
    """Exclude the rows of one `kind`, which is recognized anew in each file."""

    kind: RowKind
    columns: tuple[str, ...] = ()  # in which to find straight-liners; none for the suggested parts


@dataclass(frozen=True)
class RowExclusion:
    """Exclude the rows with these `source_row_numbers`. It applies to no other file."""

    row_numbers: tuple[int, ...]


@dataclass(frozen=True)
class Weight:
    """Take each row's sample weight from `column`."""

    column: str


type Transform = (
    Join
    | MissingCodes
    | NegativeLimits
    | Pivot
    | Units
    | Difference
    | Merge
    | Filter
    | RowRule
    | RowExclusion
    | Weight
)
type Pipeline = tuple[Transform, ...]

# The order of application. Transforms of one type keep the order in which they were added.
TRANSFORM_TYPES = (
    Join,
    MissingCodes,
    NegativeLimits,
    Pivot,
    Units,
    Difference,
    Merge,
    Filter,
    RowRule,
    RowExclusion,
    Weight,
)
_SINGLE_INSTANCE_TYPES = (Pivot, Difference, Weight)


def add_transforms(pipeline: Pipeline, *transforms: Transform) -> Pipeline:
    """Return `pipeline` with `transforms`. A Pivot, Difference or Weight replaces its like."""
    replaced_types = {type(transform) for transform in transforms} & set(_SINGLE_INSTANCE_TYPES)
    kept = [transform for transform in pipeline if type(transform) not in replaced_types]
    distinct_transforms = dict.fromkeys([*kept, *transforms])
    return tuple(sorted(distinct_transforms, key=lambda each: TRANSFORM_TYPES.index(type(each))))


def remove_transform(pipeline: Pipeline, transform: Transform) -> Pipeline:
    return tuple(other for other in pipeline if other != transform)


def get_transforms[T](pipeline: Pipeline, transform_type: type[T]) -> list[T]:
    return [transform for transform in pipeline if isinstance(transform, transform_type)]
