"""Coordinate columns, and the equirectangular projection of longitudes and latitudes."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from engine.core.arrays import BoolArray, FloatArray
from engine.core.table import Column, Table
from engine.preprocessing import name_patterns
from engine.readers.keywords import tokenize_name

# The other values may be typos, or codes such as −999.
MIN_VALID_FRACTION = 0.8
# The scale of longitudes tends to 0 at a pole.
MAX_STANDARD_PARALLEL = 85


def find_coordinate_columns(table: Table, parts: Collection[str]) -> tuple[str, str] | None:
    """Return the names of the eastward and the northward coordinate, or None.

    Among the `parts`, a single letter such as "Y" is not a coordinate.
    """

    def find_column(pattern: re.Pattern[str]) -> str | None:
        matching_names = (
            column.name
            for column in table.columns
            if column.numbers is not None
            and pattern.search(tokenize_name(column.name))
            and (column.name not in parts or len(column.name) > 1)
        )
        # The most specific name, so that "YCOO" precedes the element "Y".
        return min(matching_names, key=lambda name: len(name) == 1, default=None)

    for x_pattern, y_pattern in (
        (name_patterns.LONGITUDE, name_patterns.LATITUDE),
        (name_patterns.EASTING, name_patterns.NORTHING),
    ):
        x_name, y_name = find_column(x_pattern), find_column(y_pattern)
        if x_name and y_name and x_name != y_name:
            return x_name, y_name
    return None


def are_degrees(columns: Sequence[Column], points: FloatArray) -> bool:
    """Return whether N × 2 `points`, from `columns`, are (longitude, latitude) pairs."""
    points = points[~np.isnan(points).any(axis=1)]
    if not len(points) or (is_valid := _is_on_globe(points)).mean() < MIN_VALID_FRACTION:
        return False
    x_name, y_name = (tokenize_name(column.name) for column in columns)
    if name_patterns.LONGITUDE.search(x_name) and name_patterns.LATITUDE.search(y_name):
        return True
    if not (name_patterns.EASTING.search(x_name) and name_patterns.NORTHING.search(y_name)):
        return False
    # A GIS also calls degrees X and Y. A local grid has coarser values, which start near 0.
    latitudes = points[is_valid, 1]
    has_fine_values = (np.abs(latitudes - latitudes.round(2)) > 1e-9).mean() > 0.5
    return bool(has_fine_values and np.abs(latitudes).min() > np.ptp(latitudes) / 2)


def unwrap_longitudes(points: FloatArray) -> FloatArray:
    """Return N × 2 (longitude, latitude) `points`, contiguous even across the antimeridian.

    Longitudes east of it may then exceed 180. A point that is not on the globe becomes NaN.
    """
    points = np.where(_is_on_globe(points)[:, None], points, np.nan)
    longitudes = points[:, 0]
    longitudes[longitudes > 180] -= 360
    sorted_longitudes = np.sort(longitudes[~np.isnan(longitudes)])
    gaps = np.diff(sorted_longitudes, prepend=sorted_longitudes[-1] - 360)
    # A map of the world keeps its usual edges, unless another gap is much wider.
    if gaps.max() > min(2 * gaps[0], 180):
        longitudes[longitudes < sorted_longitudes[gaps.argmax()]] += 360
    return points


def compute_degree_aspect(latitude: float) -> float:
    """Return the length of a degree of latitude, divided by that of a degree of longitude."""
    return 1 / math.cos(math.radians(min(abs(latitude), MAX_STANDARD_PARALLEL)))


def _is_on_globe(points: FloatArray) -> BoolArray:
    longitudes, latitudes = points.T
    return np.asarray((longitudes >= -180) & (longitudes <= 360) & (np.abs(latitudes) <= 90))
