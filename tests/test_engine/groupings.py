"""Groupings built from given labels, without fitting."""

import numpy as np

from engine.models.grouping import EXCLUDED, Grouping
from engine.models.model import Assignment
from engine.preprocessing.row_screening import extract_part_values


def grouping_of(table, groups, raw=False):
    """Return a hard assignment to `groups`: numbers from 1, NO_GROUP or EXCLUDED."""
    groups = np.asarray(groups)
    valid_rows = np.flatnonzero(groups != EXCLUDED)
    probabilities = np.equal.outer(groups[valid_rows], np.arange(1, groups.max() + 1)) * 1.0
    assignment = Assignment(
        groups[valid_rows], np.ones(len(valid_rows)), probabilities, np.zeros(len(valid_rows))
    )
    values = extract_part_values(table, table.suggested_parts)[valid_rows]
    return Grouping(table, table.suggested_parts, raw, valid_rows, values, assignment, ())
