"""SPSS and Stata files, with their variable labels, value labels and declared missing values."""

__lazy_modules__ = ["orjson", "pandas", "pyreadstat"]

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
import orjson
import pandas as pd
import pyreadstat

from engine.core.arrays import FloatArray
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.table import Column, StoredVariable
from engine.readers import limits
from engine.readers.cells import CellArray, format_duration, stringify_cell
from engine.readers.stored_variables import (
    convert_to_spss_times,
    create_stored_variable,
    find_declared_missing,
)
from engine.readers.table_body import TableBody

SIGNATURE_LENGTH = 11
# A variable is categorical if this share of its distinct values have labels. A scale from 1 to 3
# with only its ends labelled has less.
MIN_LABELED_SHARE = 0.7
# Larger offsets are beyond the year 9999, and may overflow a datetime64.
MAX_TIME_OFFSET = 3e14

_SPSS_SIGNATURE = re.compile(rb"\$FL[23]@")
# Before Stata 13, a file starts with its format version, byte order and file type.
_STATA_SIGNATURE = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
# For each display format: the epoch, the unit of the stored number, and the unit to display.
_DATE_FORMATS = {
    re.compile(r"DATETIME|YMDHMS"): ("1582-10-14", "s", "s"),
    re.compile(r"[AEJS]?DATE|QYR|MOYR|WKYR"): ("1582-10-14", "s", "D"),
    re.compile(r"%-?t[cC](?![Hh])"): ("1960-01-01", "ms", "s"),
    re.compile(r"%-?t?d"): ("1960-01-01", "D", "D"),
    re.compile(r"%-?tm"): ("1960-01", "M", "M"),
    re.compile(r"%-?tq"): ("1960-01", "3M", "M"),
}
_SECONDS_BY_DURATION_FORMAT = {re.compile(r"[DM]?TIME"): 1, re.compile(r"%-?t[cC][Hh]"): 1e-3}


@dataclass(frozen=True)
class Variable:
    """What a statistical file says about a column, beside its name and its cells."""

    stored: StoredVariable
    levels: tuple[str, ...]

    def annotate_column(self, column: Column) -> Column:
        stored, numbers = self.stored, column.numbers
        if numbers is not None and numbers.tobytes() == stored.values.tobytes():
            stored = replace(stored, values=numbers)  # one array, in memory and when saved
        variable_name = "" if stored.name == column.name else stored.name
        return replace(column, variable_name=variable_name, levels=self.levels, stored=stored)


def is_statistical_file(signature: bytes) -> bool:
    return bool(_SPSS_SIGNATURE.match(signature) or _STATA_SIGNATURE.match(signature))


def read_statistical_file(
    stream: BinaryIO, encoding: str | None, progress: ProgressCallback
) -> tuple[TableBody, list[Variable]]:
    """Return the cases of the SPSS or Stata file `stream`, numbered from 1, and its variables."""
    _frame, metadata = _parse_file(stream, encoding=encoding, metadataonly=True)
    limits.check_shape(metadata.number_rows or 0, metadata.number_columns)
    # An SPSS file need not state its number of cases.
    row_limit = limits.MAX_CELLS // max(metadata.number_columns, 1) + 1
    frame, metadata = _parse_file(stream, encoding=encoding, row_limit=row_limit, user_missing=True)
    limits.check_shape(*frame.shape)
    columns, variables = [], []
    for index, name in enumerate(metadata.column_names):
        progress(index / metadata.number_columns)
        stored = create_stored_variable(frame.pop(name), name, metadata)
        series = pd.Series(stored.values).mask(find_declared_missing(stored))
        cells, levels = _convert_variable(series, name, metadata)
        columns.append(cells)
        display_format = metadata.original_variable_types[name] or ""
        variables.append(Variable(_convert_stata_times(stored, display_format), levels))
    names = _select_names(metadata.column_names, metadata.column_labels)
    return TableBody(names, columns, np.arange(len(frame)) + 1), variables


def _parse_file(stream: BinaryIO, **options: Any) -> tuple[pd.DataFrame, Any]:
    stream.seek(0)
    is_spss = _SPSS_SIGNATURE.match(stream.read(SIGNATURE_LENGTH))
    stream.seek(0)
    read_file: Any = pyreadstat.read_sav if is_spss else pyreadstat.read_dta
    try:
        # pyreadstat's own conversion would wrap a duration at 24 hours.
        return read_file(stream, disable_datetime_conversion=True, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(create_diagnostic("damaged-statistical-file")) from error


def _select_names(names: list[str], labels: list[str | None]) -> list[str]:
    """Return each variable's label, or its name if the label is absent or ambiguous."""
    texts = [" ".join((label or "").split()) for label in labels]
    counts = Counter([*texts, *names])
    return [
        text if any(map(str.isalpha, text)) and counts[text] == 1 else name
        for name, text in zip(names, texts, strict=True)
    ]


def _convert_variable(
    series: pd.Series, name: str, metadata: Any
) -> tuple[CellArray, tuple[str, ...]]:
    """Return the cells of the variable `name`, and its labels in order if it is categorical."""
    storage_type = metadata.readstat_variable_types[name]
    labels = metadata.variable_value_labels.get(name, {})
    if storage_type != "string":
        series = series.astype(float)
    if labels or storage_type == "string":
        codes, values = pd.factorize(series, sort=True)  # a missing value has the code −1
        texts = [labels.get(value) or stringify_cell(value) for value in values.tolist()]
        if _is_categorical(values.tolist(), labels):
            levels = tuple(dict.fromkeys(filter(None, map(str.strip, texts))))
            return CellArray.from_text([*texts, ""])[codes], levels
        if storage_type == "string":
            return CellArray.parse_cells([*texts, ""], ".")[codes], ()
    numbers = series.to_numpy(copy=True)
    numbers[np.isinf(numbers)] = np.nan
    if storage_type == "float":  # the shortest decimal of a float32 is 0.1, not 0.10000000149
        decimals = orjson.dumps(numbers.astype(np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
        numbers = np.array(orjson.loads(decimals), float)
    return _convert_numbers(numbers, metadata.original_variable_types[name] or ""), ()


def _is_categorical(values: list[Any], labels: Mapping[Any, str]) -> bool:
    """Return whether most `values` have a label. A label such as "7" for 7 does not count."""
    labeled_count = sum(
        re.split(r"[ %+]", labels[value].strip())[0] != stringify_cell(value)
        for value in values
        if value in labels
    )
    return len(labels) > 1 and labeled_count >= MIN_LABELED_SHARE * max(len(values), 1)


def _format_dates(numbers: FloatArray, display_format: str) -> list[str] | None:
    """Return `numbers` as ISO dates, or None if `display_format` is not that of a date."""
    for pattern, (epoch, unit, display_unit) in _DATE_FORMATS.items():
        if pattern.match(display_format):
            is_valid = np.abs(numbers) < MAX_TIME_OFFSET
            offsets = np.where(is_valid, numbers, 0).astype(np.int64).astype(f"m8[{unit}]")
            dates = (np.datetime64(epoch) + offsets).astype(f"M8[{display_unit}]").astype(str)
            return np.where(is_valid, dates, "").tolist()
    return None


def _convert_stata_times(stored: StoredVariable, display_format: str) -> StoredVariable:
    """Return `stored` with SPSS's epoch and unit, if `display_format` is a Stata time format."""
    if not display_format.startswith("%") or stored.values.dtype == object:
        return stored
    numbers = np.where(find_declared_missing(stored), np.nan, stored.values)
    if (dates := _format_dates(numbers, display_format)) is None:
        return stored
    spss_format = "DATETIME20" if any("T" in date for date in dates) else "SDATE10"
    return StoredVariable(
        stored.name, convert_to_spss_times(dates), stored.label, display_format=spss_format
    )


def _convert_numbers(numbers: FloatArray, display_format: str) -> CellArray:
    """Return `numbers` as dates or durations if `display_format` says so."""
    if (dates := _format_dates(numbers, display_format)) is not None:
        return CellArray.from_text([text.replace("T", " ") for text in dates])
    for pattern, seconds in _SECONDS_BY_DURATION_FORMAT.items():
        if pattern.match(display_format):
            codes, values = pd.factorize(numbers * seconds)
            return CellArray.parse_cells([*map(format_duration, values.tolist()), ""], ".")[codes]
    return CellArray.from_numbers(numbers)
