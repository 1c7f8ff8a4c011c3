"""Standard ternary diagrams and their classes. Percentages are in the order top, left, right."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import FloatArray, IntArray
from engine.core.translation import N_

# Rounding to this many decimals puts a percentage on a boundary despite floating-point error.
BOUNDARY_DECIMALS = 9


@dataclass(frozen=True)
class DiagramClass:
    name: str
    abbreviation: str
    label_position: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Diagram:
    label: str  # of the overlay
    corners_label: str  # of the command that selects its corners
    column_name: str  # in exports
    classes: tuple[DiagramClass, ...]
    boundaries: tuple[FloatArray, ...]  # polylines, each P × 3
    classify_percentages: Callable[[FloatArray], IntArray]  # N × 3 to indices into `classes`
    is_clockwise: bool  # the direction in which the scales on its sides increase


def _classify_texture(percentages: FloatArray) -> IntArray:
    """Apply the Soil Survey Manual's definitions (USDA Handbook 18, chapter 3).

    The first condition that holds decides. A boundary belongs to the same class as in the NRCS
    Soil Texture Calculator.
    """
    clay, sand, silt = percentages.round(BOUNDARY_DECIMALS).T
    sand_index, loamy_sand_index = (
        (percentages @ [clay_weight, 0, 1]).round(BOUNDARY_DECIMALS) for clay_weight in (1.5, 2)
    )
    conditions = {
        "S": sand_index < 15,
        "LS": loamy_sand_index < 30,
        "SC": (clay >= 35) & (sand > 45),
        "SiC": (clay >= 40) & (silt >= 40),
        "C": clay >= 40,
        "SCL": (clay >= 20) & (silt < 28) & (sand > 45),
        "SiCL": (clay >= 27) & (sand <= 20),
        "CL": clay >= 27,
        "Si": (silt >= 80) & (clay < 12),
        "SiL": silt >= 50,
        "L": (clay >= 7) & (sand <= 52),
    }
    abbreviations = [texture.abbreviation for texture in _TEXTURE_CLASSES]
    indices = [abbreviations.index(abbreviation) for abbreviation in conditions]
    return np.select(list(conditions.values()), indices, abbreviations.index("SL"))


_TEXTURE_CLASSES = (
    DiagramClass(N_("sand"), "S", (3, 92, 5)),
    DiagramClass(N_("loamy sand"), "LS", (4.5, 81.5, 14)),
    DiagramClass(N_("sandy loam"), "SL", (11, 64, 25)),
    DiagramClass(N_("loam"), "L", (18, 41, 41)),
    DiagramClass(N_("silt loam"), "SiL", (14, 21, 65)),
    DiagramClass(N_("silt"), "Si", (5, 7, 88)),
    DiagramClass(N_("sandy clay loam"), "SCL", (27, 60, 13)),
    DiagramClass(N_("clay loam"), "CL", (33.5, 32.5, 34)),
    DiagramClass(N_("silty clay loam"), "SiCL", (33.5, 10, 56.5)),
    DiagramClass(N_("sandy clay"), "SC", (41, 52, 7)),
    DiagramClass(N_("silty clay"), "SiC", (46, 7, 47)),
    DiagramClass(N_("clay"), "C", (62, 19, 19)),
)
# Polylines of (clay, sand).
_TEXTURE_BOUNDARIES = (
    ((0, 85), (10, 90)),
    ((0, 70), (15, 85)),
    ((20, 80), (20, 52), (7, 52), (7, 43)),
    ((0, 50), (27, 23)),
    ((0, 20), (12, 8), (12, 0)),
    ((20, 52), (27, 45), (55, 45)),
    ((27, 45), (27, 0)),
    ((35, 65), (35, 45)),
    ((40, 45), (40, 0)),
    ((27, 20), (40, 20), (60, 0)),
)
USDA_TEXTURE = Diagram(
    N_("USDA texture classes"),
    N_("Soil texture corners"),
    "usda_texture",
    _TEXTURE_CLASSES,
    tuple(
        np.array([(clay, sand, 100.0 - clay - sand) for clay, sand in polyline])
        for polyline in _TEXTURE_BOUNDARIES
    ),
    _classify_texture,
    is_clockwise=True,
)

# F on the boundary as a polynomial in M, highest power first: Irvine and Baragar (1971),
# Appendix III, for their Figure 2.
_IRVINE_BARAGAR_COEFFICIENTS = (
    1.5559e-12, -7.7142e-10, 1.5664e-7, -1.6738e-5, 1.0017e-3, -3.2552e-2, 4.7776e-1, -1.1085, 30.0,
)  # fmt: skip


def _classify_magma_series(percentages: FloatArray) -> IntArray:
    iron, _alkalis, magnesia = percentages.T
    excess_iron = iron - np.polyval(_IRVINE_BARAGAR_COEFFICIENTS, magnesia)
    return np.where(excess_iron.round(BOUNDARY_DECIMALS) >= 0, 0, 1)


def _trace_irvine_baragar_line() -> FloatArray:
    magnesia = np.linspace(0, 100, 201)
    iron = np.polyval(_IRVINE_BARAGAR_COEFFICIENTS, magnesia)
    return np.column_stack([iron, 100 - iron - magnesia, magnesia])[iron >= 0]


AFM = Diagram(
    N_("Irvine–Baragar line"),
    N_("AFM corners"),
    "afm_series",
    (
        DiagramClass(N_("tholeiitic"), "TH", (72, 14, 14)),
        DiagramClass(N_("calc-alkaline"), "CA", (14, 46, 40)),
    ),
    (_trace_irvine_baragar_line(),),
    _classify_magma_series,
    is_clockwise=False,
)
