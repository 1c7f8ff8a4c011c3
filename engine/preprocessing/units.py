"""Units of measurement: their sizes and their spellings."""

import re
import unicodedata
from functools import lru_cache

from engine.core.table import Column

# Units convert within a quantity. A litre of a dilute solution weighs a kilogram, so mg/L is ppm.
UNIT_SIZES_BY_QUANTITY = (
    {"%": 1e4, "g/100g": 1e4, "‰": 1e3, "g/kg": 1e3, "mg/g": 1e3, "g/L": 1e3, "mg/100g": 10}
    | {"ppm": 1, "mg/kg": 1, "µg/g": 1, "g/t": 1, "mg/L": 1}
    | {"ppb": 1e-3, "µg/kg": 1e-3, "ng/g": 1e-3, "µg/L": 1e-3, "ng/L": 1e-6},
    {"t": 1e6, "kg": 1e3, "g": 1, "mg": 1e-3, "µg": 1e-6},
    {"h": 60, "min": 1},
    {"TWh": 1e9, "GWh": 1e6, "MWh": 1e3, "kWh": 1},
    {"km2": 100, "ha": 1},
)
UNIT_SIZES = {unit: size for sizes in UNIT_SIZES_BY_QUANTITY for unit, size in sizes.items()}
_SYNONYMS = {
    **dict.fromkeys(["wt%", "%wt", "mass%", "weight%", "wtpct", "pct", "percent", "%w/w"], "%"),
    **dict.fromkeys(["hr", "hrs", "hours", "時間"], "h"),
    **dict.fromkeys(["mins", "minutes", "分"], "min"),
    "gpt": "g/t",
    "mcg": "µg",
    "tonnes": "t",
    "grams": "g",
}
_UNITS_BY_SPELLING = {unit.casefold(): unit for unit in UNIT_SIZES} | _SYNONYMS
# These are also chemical elements or ordinary suffixes, so a name has to spell them in lower case.
_CASE_SENSITIVE_SPELLINGS = {"t", "g", "mg", "h", "min", "ha"}
_NAME_SEPARATOR = re.compile(r"[ _.,(\[]|(?=%)")
_NEGATIVE_POWER = re.compile(r"(?<=g)[·*]?(kg|g|l)\^?[-−]1")
MAX_UNIT_LENGTH = 16


@lru_cache(2**10)
def parse_unit_name(text: str) -> str | None:
    """Return the key of UNIT_SIZES that `text` spells, such as "%" for "(wt. %)", or None."""
    spelling = re.sub(r"[\s.()\[\]]", "", unicodedata.normalize("NFKC", text).casefold())
    spelling = _NEGATIVE_POWER.sub(r"/\1", re.sub("^u(?=g)", "μ", spelling))
    spellings = spelling.replace("_", ""), spelling.replace("_", "/")
    return next((_UNITS_BY_SPELLING[key] for key in spellings if key in _UNITS_BY_SPELLING), None)


@lru_cache(2**13)  # several rules read every name of a wide table
def split_unit(name: str) -> tuple[str, str | None]:
    """Return `name` without a trailing unit, and that unit: "Cu_ppm" gives "Cu" and "ppm"."""
    for separator in _NAME_SEPARATOR.finditer(name, max(1, len(name) - MAX_UNIT_LENGTH)):
        suffix = name[separator.end() :].strip(" ()[]")
        is_miscased = suffix.lower() in _CASE_SENSITIVE_SPELLINGS and not suffix.islower()
        if not is_miscased and (unit := parse_unit_name(suffix)):
            return name[: separator.start()].rstrip(" _.,"), unit
    return name, None


def find_stated_unit(column: Column) -> str | None:
    """Return the unit that the file states for `column`, in a units row or in its name."""
    return parse_unit_name(column.unit) or split_unit(column.name)[1]


def have_same_quantity(unit: str, other_unit: str) -> bool:
    units = {unit, other_unit}
    return len(units) == 1 or any(units <= sizes.keys() for sizes in UNIT_SIZES_BY_QUANTITY)
