"""Row totals of the selected parts."""

from typing import SupportsFloat

import numpy as np

from engine.core.arrays import FloatArray
from engine.core.row_operations import compute_row_totals
from engine.core.table import Table
from engine.core.translation import _, join_sentences, ngettext
from engine.preprocessing.data_kinds import CONSTANT_TOTAL_TOLERANCE
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.pipeline.cells import get_numbers
from engine.preprocessing.row_screening import (
    MAX_MAGNITUDE,
    ROUNDING_TOLERANCE,
    compute_unit_factors,
    get_included_mask,
)
from engine.summaries.profiles import format_quantity

# Few enough to sum between two clicks.
MAX_SAMPLE_CELLS = 100_000
COMMON_TOTALS = (1.0, 100.0, 1000.0)
# Parts whose sum stays below this share of a total are unlikely to belong to that composition.
MIN_SHARE_OF_TOTAL = 0.15
# Totals within this relative distance differ only by floating-point or printing error.
EXACT_TOLERANCE = 1e-6


def describe_totals(dataset: Dataset, has_remainder: bool = False) -> str:
    """Return sentences that cover the total of every valid row of `dataset`.

    If `has_remainder`, the last part is the added remainder, which is not counted.
    """
    values = dataset.selected_values[:, : -1 if has_remainder else None]
    totals = compute_row_totals(values)
    incomplete_count = len(values) - len(totals)
    low_total, median, high_total = _compute_quantiles(totals)
    tolerance = CONSTANT_TOTAL_TOLERANCE * abs(median)
    if high_total - low_total <= tolerance < np.ptp(totals):
        is_lower = totals < min(low_total, median - tolerance / 2)
        is_higher = totals > max(high_total, median + tolerance / 2)
        is_exact = np.ptp(totals[~is_lower & ~is_higher]) <= EXACT_TOLERANCE * abs(median)
        template = _("Most rows add up to about {total}.")
        template = _("Most rows add up to {total}.") if is_exact else template
        sentences = [template.format(total=_format_total(median))]
        if count := int(is_lower.sum()):
            template = ngettext(
                "{count:,} is lower, at {low}.", "{count:,} are lower, down to {low}.", count
            )
            sentences.append(template.format(count=count, low=_format_total(totals.min())))
        if count := int(is_higher.sum()):
            template = ngettext(
                "{count:,} is higher, at {high}.", "{count:,} are higher, up to {high}.", count
            )
            sentences.append(template.format(count=count, high=_format_total(totals.max())))
    else:
        if np.ptp(totals) <= EXACT_TOLERANCE * abs(median):
            template = _("Rows add up to {total}.")
        elif np.ptp(totals) <= tolerance:
            template = _("Rows add up to about {total}.")
        else:
            template = _("Rows add up to between {low} and {high}.")
        low, high = _format_total(totals.min()), _format_total(totals.max())
        sentences = [template.format(total=_format_total(median), low=low, high=high)]
    if incomplete_count:
        template = ngettext(
            "{count:,} row with blanks has no known total.",
            "{count:,} rows with blanks have no known total.",
            incomplete_count,
        )
        sentences.append(template.format(count=incomplete_count))
    return join_sentences(sentences)


def infer_incomplete_total(table: Table, parts: tuple[str, ...]) -> float | None:
    """Return the common composition total, such as 100, that `parts` sum to less than, if any."""
    if len(parts) < 2:
        return None
    rows = np.flatnonzero(get_included_mask(table))
    rows = rows[:: len(rows) * len(parts) // MAX_SAMPLE_CELLS + 1]
    values = np.array([get_numbers(table, part)[rows] for part in parts]).T
    values = values.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) * compute_unit_factors(table, parts)
    low_total, median, high_total = _compute_quantiles(compute_row_totals(values))
    if low_total >= 0 and high_total > 0:
        for total in COMMON_TOTALS:
            if high_total <= total * (1 + ROUNDING_TOLERANCE):
                is_incomplete = median < total * (1 - ROUNDING_TOLERANCE)
                return total if is_incomplete and high_total > MIN_SHARE_OF_TOTAL * total else None
    return None


def _compute_quantiles(totals: FloatArray) -> list[float]:
    """Return the 2%, 50% and 98% quantiles, which ignore rare outliers."""
    return np.quantile(totals, [0.02, 0.5, 0.98], method="nearest").tolist()


def _format_total(total: SupportsFloat) -> str:
    return format_quantity(float(total), is_measurements=True)
