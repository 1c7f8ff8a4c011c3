"""A variable of an SPSS or Stata file in SPSS's terms, so that it can be written back."""

__lazy_modules__ = ["pandas"]

import re
from typing import Any

import numpy as np
import pandas as pd

from engine.core.arrays import BoolArray, FloatArray
from engine.core.table import StoredVariable

SPSS_EPOCH = np.datetime64("1582-10-14", "s")
STATA_MISSING_LETTERS = "abcdefghijklmnopqrstuvwxyz"

_STATA_FIXED_FORMAT = re.compile(r"%-?0?(\d+)[.,](\d+)f")


def create_stored_variable(series: pd.Series, name: str, metadata: Any) -> StoredVariable:
    """Return the variable `name`, whose `series` was read with its declared missing values."""
    labels = dict(metadata.variable_value_labels.get(name, {}))
    ranges = [(each["lo"], each["hi"]) for each in metadata.missing_ranges.get(name, ())]
    if metadata.readstat_variable_types[name] == "string":
        values = series.fillna("").to_numpy(object)
    else:
        if name in metadata.missing_user_values or any(isinstance(key, str) for key in labels):
            codes = _create_missing_codes(series, labels)
            series = series.map(lambda value: codes.get(value, value))
            labels = {codes.get(key, key): text for key, text in labels.items()}
            ranges = [(codes["a"], codes["z"])]
        values = series.to_numpy(float)
        labels = {float(key): text for key, text in labels.items()}
    return StoredVariable(
        name,
        values,
        metadata.column_names_to_labels[name] or "",
        tuple(labels),
        tuple(labels.values()),
        tuple(lower for lower, _upper in ranges),
        tuple(upper for _lower, upper in ranges),
        _convert_format(metadata.original_variable_types[name] or ""),
        metadata.variable_display_width[name],
        metadata.variable_measure[name],
    )


def find_declared_missing(variable: StoredVariable) -> BoolArray:
    values: Any = variable.values  # of the same type as the bounds
    is_missing = np.zeros(len(values), bool)
    for lower, upper in zip(variable.missing_minima, variable.missing_maxima, strict=True):
        is_missing |= (values >= lower) & (values <= upper)
    return is_missing


def convert_to_spss_times(dates: list[str]) -> FloatArray:
    """Return the seconds since SPSS_EPOCH of each ISO date, or NaN for ""."""
    return (np.array(dates, "M8[s]") - SPSS_EPOCH) / np.timedelta64(1, "s")


def _create_missing_codes(series: pd.Series, labels: dict[Any, str]) -> dict[str, float]:
    """Return numbers for Stata's .a to .z, above every value: 901 to 926, 9901 to 9926, …"""
    numbers = pd.to_numeric(pd.Series([*series, *labels], dtype=object), errors="coerce")
    digit_count = len(str(int(max(0, numbers[np.isfinite(numbers)].max()))))
    base = 10.0 ** max(digit_count + 1, 3) - 100
    return {letter: base + number for number, letter in enumerate(STATA_MISSING_LETTERS, 1)}


def _convert_format(display_format: str) -> str:
    """Return an SPSS format, or "" for a Stata format that has no equivalent."""
    if match := _STATA_FIXED_FORMAT.match(display_format):
        return f"F{min(int(match[1]), 40)}.{min(int(match[2]), 16)}"
    return "" if display_format.startswith("%") else display_format
