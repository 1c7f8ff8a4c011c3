"""Recognition of a standard diagram's corners among the parts, and the class of each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from engine.core.arrays import FloatArray, IntArray, TextArray
from engine.core.table import Column
from engine.core.translation import _
from engine.models.grouping import Grouping
from engine.preprocessing import name_patterns as patterns
from engine.projection.diagrams import AFM, USDA_TEXTURE, Diagram
from engine.readers.keywords import TOTAL, tokenize_name

# The mass of FeO that has the iron of a unit mass of Fe2O3.
FERROUS_EQUIVALENT = 0.8998
# Texture is defined on the fine earth, so a few other parts, such as gravel, are simply omitted.
MAX_NON_TEXTURE_PARTS = 3


@dataclass(frozen=True, eq=False)
class DiagramMatch:
    diagram: Diagram
    corners: IntArray  # the corner of each part; -1 for a part that the diagram omits
    factors: FloatArray | None  # multiply the parts; None if all are 1
    # False if the table only contains the diagram's parts, as the oxides of a glass contain AFM.
    is_default: bool

    def find_corner_order(self, corners: IntArray) -> tuple[int, ...] | None:
        """Return the corner in `corners` of each of the diagram's, or None if the sums differ."""
        for order in permutations(range(3)):
            if np.array_equal(np.array([*order, -1])[self.corners], corners):
                return order
        return None

    def classify_rows(self, values: FloatArray) -> TextArray:
        """Return the class name of each row of N × D `values`; "" if a corner's part is missing."""
        values = values if self.factors is None else values * self.factors
        sums = np.column_stack(
            [values[:, self.corners == corner].sum(axis=1) for corner in range(3)]
        )
        totals = sums.sum(axis=1)
        has_class = totals > 0
        names = np.array([_(diagram_class.name) for diagram_class in self.diagram.classes], object)
        percentages = 100 * sums[has_class] / totals[has_class, None]
        row_classes = np.full(len(values), "", object)
        row_classes[has_class] = names[self.diagram.classify_percentages(percentages)]
        return row_classes


def match_diagram(parts: Sequence[str]) -> DiagramMatch | None:
    names = [tokenize_name(part) for part in parts]
    bare_names = [patterns.MASS_UNIT.sub("", name).replace(" ", "") for name in names]
    return _match_texture(names, bare_names) or _match_afm(bare_names)


def build_class_columns(grouping: Grouping) -> list[Column]:
    """Return a column of each table row's class, or no column if no diagram applies."""
    match = None if grouping.is_measurements else match_diagram(grouping.parts)
    if match is None or not match.is_default:
        return []
    row_classes = np.full(grouping.table.row_count, "", object)
    row_classes[grouping.valid_rows] = match.classify_rows(grouping.values)
    return [Column(match.diagram.column_name, text=row_classes)]


def _match_texture(names: list[str], bare_names: list[str]) -> DiagramMatch | None:
    for abbreviations in patterns.TEXTURE_ABBREVIATIONS:
        if sorted(bare_names) == sorted(abbreviations):
            corners = np.array([*map(abbreviations.index, bare_names)])
            return DiagramMatch(USDA_TEXTURE, corners, None, is_default=True)
    corner_patterns = patterns.CLAY, patterns.SAND, patterns.SILT
    if not all(any(map(pattern.search, names)) for pattern in corner_patterns):
        return None
    is_match = np.array([[bool(p.search(name)) for name in names] for p in corner_patterns])
    if is_match.sum(axis=0).max() > 1 or any(map(patterns.TEXTURE_CLASS.search, names)):
        return None
    other_count = int((~is_match.any(axis=0)).sum())
    is_total = np.array([bool(TOTAL.search(name)) for name in names])
    for is_corner_part in is_match:
        if (is_corner_part & is_total).any():  # "total sand" contains the other fractions of sand
            is_corner_part &= is_total
    corners = np.where(is_match.any(axis=0), is_match.argmax(axis=0), -1)
    return DiagramMatch(USDA_TEXTURE, corners, None, other_count <= MAX_NON_TEXTURE_PARTS)


def _match_afm(names: list[str]) -> DiagramMatch | None:
    def find_parts(*part_patterns: re.Pattern[str]) -> list[int]:
        """Return the index of the first match of each pattern, skipping those with none."""
        matches = ([i for i, name in enumerate(names) if p.fullmatch(name)] for p in part_patterns)
        return [indices[0] for indices in matches if indices]

    if len(names) > 3:  # beside other parts, a letter is an element or a label
        names = [name if len(name) > 1 or not name.isascii() else "" for name in names]
    if not (magnesia_parts := find_parts(patterns.MAGNESIA)):
        return None
    alkali_oxides = find_parts(patterns.SODIUM_OXIDE, patterns.POTASSIUM_OXIDE)
    corner_parts = (
        find_parts(patterns.TOTAL_FERROUS_OXIDE, patterns.TOTAL_FERRIC_OXIDE)[:1]
        or find_parts(patterns.FERROUS_OXIDE, patterns.FERRIC_OXIDE),
        find_parts(patterns.ALKALIS) or (alkali_oxides if len(alkali_oxides) == 2 else []),
        magnesia_parts,
    )
    if not all(corner_parts):
        return None
    corners, factors = np.full(len(names), -1), np.ones(len(names))
    for corner, part_indices in enumerate(corner_parts):
        corners[part_indices] = corner
    ferric_parts = find_parts(patterns.TOTAL_FERRIC_OXIDE, patterns.FERRIC_OXIDE)
    factors[ferric_parts] = FERROUS_EQUIVALENT
    return DiagramMatch(AFM, corners, factors if ferric_parts else None, bool(corners.min() >= 0))
