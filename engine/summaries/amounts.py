"""The parts in the file's own units, such as minutes or pounds, instead of as shares."""

from dataclasses import replace
from itertools import compress

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.row_operations import compute_row_totals, subsample_rows
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.preprocessing.name_patterns import are_chemical_names
from engine.preprocessing.row_screening import ROUNDING_TOLERANCE, compute_unit_factors
from engine.preprocessing.units import find_stated_unit, have_same_quantity

# Enough rows to tell percentages from amounts.
TOTALS_SAMPLE_SIZE = 2000
# Rows that sum to one of these are shares already.
SHARE_TOTALS = (1, 100)


def has_amounts(grouping: Grouping) -> bool:
    """Return whether the file's values of the parts say anything that their shares do not."""
    if grouping.is_measurements or grouping.source_columns:  # assigned values may be converted
        return False
    totals = compute_row_totals(subsample_rows(grouping.values, TOTALS_SAMPLE_SIZE))
    quartiles = np.quantile(totals, [0.25, 0.75])
    is_shares = any(np.allclose(quartiles, total, ROUNDING_TOLERANCE) for total in SHARE_TOTALS)
    return not is_shares or bool((_compute_unit_factors(grouping) != 1).any())


def convert_to_amounts(grouping: Grouping) -> Grouping:
    """Return `grouping` as measurements, so that its means are in each column's own unit."""
    factors = _compute_unit_factors(grouping)
    values = grouping.values / factors if (factors != 1).any() else grouping.values
    return replace(grouping, is_measurements=True, values=values)


def has_concentrations(grouping: Grouping) -> bool:
    """Return whether the parts are chemical analyses that do not make up the whole sample.

    Their owners know them in the file's units, and would misread a share of the parts' sum.
    """
    table = grouping.table
    units = [find_stated_unit(table.get_column(p)) for p in grouping.parts if table.has_column(p)]
    has_unit = any(unit and unit != "%" and have_same_quantity(unit, "ppm") for unit in units)
    return (has_unit or are_chemical_names(grouping.parts)) and has_amounts(grouping)


def convert_concentrations(grouping: Grouping) -> Grouping:
    """Return `grouping` as it is described by default: concentrations in the file's units."""
    return convert_to_amounts(grouping) if has_concentrations(grouping) else grouping


def format_amounts_heading(grouping: Grouping, is_brief: bool = False) -> str:
    """Return a heading for the mean amounts, with their unit if the file states a common one."""
    table, names = grouping.table, grouping.parts
    columns = map(table.get_column, filter(table.has_column, names))
    units = {find_stated_unit(column) or column.unit for column in columns}
    if len(units) == 1 and (unit := units.pop()):
        return unit if is_brief else _("Mean ({unit})").format(unit=unit)
    return _("Amount") if is_brief else _("Mean in the file’s units")


def _compute_unit_factors(grouping: Grouping) -> FloatArray:
    """Return the factor by which each part was converted. A remainder has no column, and has 1."""
    table, names = grouping.table, grouping.parts
    has_column = list(map(table.has_column, names))
    factors = np.ones(len(names))
    factors[has_column] = compute_unit_factors(table, list(compress(names, has_column)))
    return factors
