"""The rows with their groups as an SPSS file."""

__lazy_modules__ = ["pandas", "pyreadstat"]

import errno
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyreadstat

from engine.core.arrays import FloatArray
from engine.core.atomic_files import sync_file, write_atomically
from engine.core.progress import ProgressCallback, ignore_progress
from engine.core.table import Column, StoredVariable
from engine.core.translation import _
from engine.export.result_tables import build_assignment_columns, get_primary_cells
from engine.models.grouping import Grouping
from engine.readers.cells import NUMBER_CELL, parse_cell

# SPSS's limits. Lengths are in bytes of UTF-8.
MAX_NAME_BYTES, MAX_LABEL_BYTES, MAX_VALUE_LABEL_BYTES, MAX_STRING_BYTES = 64, 255, 120, 32_767
MAX_MISSING_CODES, MAX_FORMAT_WIDTH = 3, 40
RESERVED_NAMES = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
# The most decimals that are displayed. Values are stored in full.
MAX_DISPLAY_DECIMALS = 6
PROGRESS_ROW_COUNT = 100

_NAME_SYMBOLS = "0123456789_.@#$"


def write_spss_file(
    path: Path,
    grouping: Grouping,
    group_names: Sequence[str],
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Write every row of `grouping.table`. An excluded row's group is system-missing."""
    columns, variables = grouping.table.columns, []
    for column in columns:
        progress(0.0)
        # A merged or renamed part is a new variable, even if it copies a stored one.
        stored = None if column.sources else column.stored
        variables.append(stored or _convert_column(column))
    variables += _create_group_variables(grouping, group_names)
    # Stored variables choose first, so that they keep their names.
    stored_ids = {id(column.stored) for column in columns}
    used_names: set[str] = set()
    for index in sorted(range(len(variables)), key=lambda i: id(variables[i]) not in stored_ids):
        variables[index] = _rename_variable(variables[index], used_names)
    with write_atomically(path) as temporary_path:
        _write_variables(temporary_path, variables, progress)
        progress(1.0)


def _create_group_variables(grouping: Grouping, group_names: Sequence[str]) -> list[StoredVariable]:
    group, _names, *others = map(_convert_column, build_assignment_columns(grouping, group_names))
    probability_labels = [_("Probability of “{name}”").format(name=name) for name in group_names]
    labels = [_("Confidence"), *probability_labels, _("Note")]
    group = replace(
        group,
        label=_("Group"),
        labeled_values=tuple(map(float, range(len(group_names) + 1))),
        value_labels=(_("No group"), *group_names),
        measure="nominal",
    )
    # A diagram's class column may follow. Its name needs no label.
    labeled = [replace(each, label=text) for each, text in zip(others, labels, strict=False)]
    return [group, *labeled, *others[len(labels) :]]


def _convert_column(column: Column) -> StoredVariable:
    """Return a variable for a column that no statistical file stored."""
    name, label = column.name, ""
    if column.variable_name and not column.sources:  # a question code
        name, label = column.variable_name, column.name
    if column.numbers is None or _has_coded_identifiers(column):
        text = get_primary_cells(column) if column.numbers is None else column.format_cells()
        return StoredVariable(name, text, label, measure="nominal")
    values, codes = _restore_missing_codes(column)
    return StoredVariable(
        name, values, label, missing_minima=codes, missing_maxima=codes, measure="scale"
    )


def _has_coded_identifiers(column: Column) -> bool:
    """Return whether a number would lose the leading zeros or last digits of some cell."""
    cells = set() if column.text is None else set(column.text.tolist())
    return any(
        cell.isdecimal() and (len(cell) > 15 or (len(cell) > 1 and cell[0] == "0"))
        for cell in cells
    )


def _restore_missing_codes(column: Column) -> tuple[FloatArray, tuple[float, ...]]:
    """Return the numbers with those that MissingCodes cleared, if SPSS can declare them all."""
    assert column.numbers is not None
    if column.text is None:
        return column.numbers, ()
    cells = {text: parse_cell(text) for text in set(column.text[np.isnan(column.numbers)])}
    codes = {text: float(cell[1]) for text, cell in cells.items() if cell[0] == NUMBER_CELL}
    if len(set(codes.values())) > MAX_MISSING_CODES:
        return column.numbers, ()
    values = column.numbers.copy()
    for text, code in codes.items():
        values[column.text == text] = code
    return values, tuple(sorted(set(codes.values())))


def _rename_variable(variable: StoredVariable, used_names: set[str]) -> StoredVariable:
    """Give `variable` a valid name that is not in `used_names`, and add that name to them."""
    stem = _create_valid_name(variable.name)
    for number in count(1):
        suffix = f"_{number}" if number > 1 else ""
        name = _truncate_text(stem, MAX_NAME_BYTES - len(suffix)) + suffix
        if name.casefold() not in used_names:
            break
    used_names.add(name.casefold())
    default_label = "" if name == variable.name else variable.name
    return replace(variable, name=name, label=variable.label or default_label)


def _create_valid_name(name: str) -> str:
    characters = [
        character
        if unicodedata.category(character)[0] in "LM" or character in _NAME_SYMBOLS
        else " "
        for character in unicodedata.normalize("NFKC", name)
    ]
    name = "_".join("".join(characters).split())
    if not (name[:1].isalpha() or name[:1] == "@") or name.casefold() in RESERVED_NAMES:
        name = f"v_{name}".removesuffix("_")
    return _truncate_text(name, MAX_NAME_BYTES).rstrip(".")


def _truncate_text(text: str, max_bytes: int) -> str:
    if text.isascii():  # avoids a copy of each cell
        return text[:max_bytes]
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def _select_number_format(values: FloatArray) -> str:
    """Return the narrowest F format that displays `values`."""
    values = values[np.isfinite(values)]
    decimals = next(
        (n for n in range(MAX_DISPLAY_DECIMALS) if np.allclose(values.round(n), values, 1e-7, 0)),
        MAX_DISPLAY_DECIMALS,
    )
    width = len(f"{-np.abs(values).max(initial=0):.{decimals}f}")
    return f"F{min(max(width, 8), MAX_FORMAT_WIDTH)}.{decimals}"


def _create_frame(path: Path, cells: dict[str, Any], progress: ProgressCallback) -> pd.DataFrame:
    """Return a frame whose rows and text come from Python generators. The rows call `progress`.

    pyreadstat's loops otherwise hold the GIL, and cannot be cancelled, until `path` is complete.
    """

    class InterruptibleSeries(pd.Series):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            values: Iterator[Any] = super().__iter__()
            return (text for text in values) if self.dtype == object else values

    class ReportingFrame(pd.DataFrame):  # type: ignore[misc]
        _constructor_sliced = InterruptibleSeries

        def itertuples(self, *args: Any, **kwargs: Any) -> Iterator[tuple[Any, ...]]:
            for index, row in enumerate(super().itertuples(*args, **kwargs)):
                if index % PROGRESS_ROW_COUNT == 0:
                    progress(index / len(self))
                yield row
            # Otherwise Linux flushes the file as it is closed, with the GIL held. Windows locks it.
            with suppress(PermissionError):
                sync_file(path)

    return ReportingFrame(cells, copy=False)


def _write_variables(
    path: Path, variables: Sequence[StoredVariable], progress: ProgressCallback
) -> None:
    cells: dict[str, Any] = {}
    formats, value_labels, missing_ranges = {}, {}, {}
    for variable in variables:
        name, values = variable.name, variable.values
        progress(0.0)
        if values.dtype == object:
            texts = [_truncate_text(text, MAX_STRING_BYTES) for text in values]
            cells[name] = pd.Series(texts, dtype=object)
        else:
            cells[name] = values
            formats[name] = variable.display_format or _select_number_format(cells[name])
        if variable.value_labels:
            labels = [_truncate_text(text, MAX_VALUE_LABEL_BYTES) for text in variable.value_labels]
            value_labels[name] = dict(zip(variable.labeled_values, labels, strict=True))
        if ranges := list(zip(variable.missing_minima, variable.missing_maxima, strict=True)):
            missing_ranges[name] = [lo if lo == hi else {"lo": lo, "hi": hi} for lo, hi in ranges]
    write_sav: Any = pyreadstat.write_sav
    try:
        write_sav(
            _create_frame(path, cells, progress),
            path,
            row_compress=True,
            column_labels=[_truncate_text(v.label, MAX_LABEL_BYTES) or None for v in variables],
            variable_value_labels=value_labels,
            missing_ranges=missing_ranges,
            variable_format=formats,
            variable_display_width={v.name: v.display_width for v in variables if v.display_width},
            variable_measure={variable.name: variable.measure for variable in variables},
        )
    except pyreadstat.ReadstatError as error:  # it has no errno, even for a full disk
        raise OSError(errno.EIO, str(error)) from error
