"""Detection of the candidate compositions of a table, and so of the columns that are parts.

Candidates come from a hierarchy of names, from sums, and else from each column's score. The
winner is then validated, whatever produced it: it may contain subtotals, or hold two wholes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import BoolArray, FloatArray, IntArray
from engine.core.diagnostics import Diagnostic, create_count_diagnostic, create_diagnostic
from engine.core.table import Column, Composition, Table
from engine.core.translation import format_list, quote_name, truncate_list
from engine.preprocessing.parts import containment, multiple_wholes, sum_search
from engine.preprocessing.parts.approximate_sums import compute_span_mask
from engine.preprocessing.parts.column_roles import find_likely_parts, find_oxide_columns
from engine.preprocessing.parts.constant_sums import ColumnSample, evaluate_sum
from engine.preprocessing.parts.nested_gates import find_nested_columns
from engine.preprocessing.parts.part_scores import MAX_EXCLUDED_LOG_ODDS, compute_part_log_odds
from engine.preprocessing.units import find_stated_unit
from engine.readers import keywords

MAX_COMPOSITION_COUNT = 12
MAX_LISTED_COLUMNS = 6
DOUBT_CODES = ("doubtful-parts", "doubtful-wholes", "doubtful-parents", "doubtful-total")
NON_PART_CODES = ("non-part-columns", "doubtful-parts")
METADATA_CODES = (*NON_PART_CODES, "doubtful-parents", "doubtful-total")
DETECTION_CODES = (
    *METADATA_CODES,
    *DOUBT_CODES,
    "total-columns",
    "containing-columns",
    "hierarchy",
    "several-wholes",
)

type Detection = tuple[tuple[Composition, ...], list[Diagnostic]]


def detect_compositions(table: Table) -> Table:
    """Return `table` with the compositions of its present columns, and their diagnostics."""
    compositions, new_diagnostics = find_compositions(table.columns)
    diagnostics = [each for each in table.diagnostics if each.code not in DETECTION_CODES]
    return replace(table, compositions=compositions, diagnostics=(*diagnostics, *new_diagnostics))


def admit_declared_columns(table: Table) -> Table:
    """Return `table` with the doubtful columns as parts, if they and the parts all have a unit.

    Their size raised the doubt, and a Units transform has explained it.
    """
    doubts = [each for each in table.diagnostics if each.code in NON_PART_CODES]
    if not doubts:
        return table
    candidates = list(map(table.get_column, table.compositions[-1].parts))
    parts = tuple(each.name for each in candidates if each.unit_size)
    added_columns = [table.get_column(each) for each in set(parts) - set(table.suggested_parts)]
    # A unit in the file itself has already been weighed.
    if not set(table.suggested_parts) < set(parts) or any(map(find_stated_unit, added_columns)):
        return table
    diagnostics = [each for each in table.diagnostics if each not in doubts]
    if other_names := [each.name for each in candidates if not each.unit_size]:
        diagnostics.append(_describe_non_parts(other_names))
    compositions = (Composition(parts), *table.compositions)
    return replace(table, compositions=compositions, diagnostics=tuple(diagnostics))


def find_compositions(table_columns: Sequence[Column]) -> Detection:
    """Return the candidate compositions, most likely first, and diagnostics about the first.

    If one has a code in DOUBT_CODES, the second composition is about as likely as the first.
    """
    indices = [
        index
        for index, column in enumerate(table_columns)
        if column.numbers is not None and _has_values(column.numbers)
    ]
    if len(indices) < 2:
        return (), []
    columns = [table_columns[index] for index in indices]
    likely_part_mask = find_likely_parts(columns, table_columns)
    compositions, diagnostics = _Detector(columns, np.array(indices), likely_part_mask).detect()
    first_by_parts = {each.parts: each for each in reversed(compositions)}
    distinct_parts = dict.fromkeys(each.parts for each in compositions)
    return tuple(first_by_parts[parts] for parts in distinct_parts), diagnostics


def _has_values(numbers: FloatArray) -> bool:
    return not (np.isnan(numbers[0]) and np.isnan(numbers).all())


@dataclass(eq=False)
class _Detector:
    columns: Sequence[Column]  # numeric, and at least two
    column_indices: IntArray  # among all the table's columns
    likely_part_mask: BoolArray

    def __post_init__(self) -> None:
        self.names = np.array([column.name for column in self.columns], object)
        numbers = [column.numbers for column in self.columns if column.numbers is not None]
        oxide_mask = find_oxide_columns(list(self.names)) & self.likely_part_mask
        self.sample = ColumnSample.from_columns(numbers, self.likely_part_mask, oxide_mask)

    def detect(self) -> Detection:
        tokens = [keywords.tokenize_name(name) for name in self.names]
        has_total_name, total_mask = sum_search.find_named_totals(tokens, self.sample)
        if detection := self._detect_hierarchy(self.likely_part_mask & ~total_mask):
            return detection
        sample = replace(self.sample, likely_part_mask=self.likely_part_mask & ~total_mask)
        sums = sum_search.find_ranked_sums(sample, self.names, self.column_indices, has_total_name)
        total_mask[sum_search.get_total_indices(sums)] = True
        non_identifier_mask = (
            ~total_mask & np.r_[self.likely_part_mask[0], [True] * len(tokens[1:])]
        )
        masks = self.likely_part_mask & ~total_mask, non_identifier_mask, ~total_mask
        candidate_mask = next((mask for mask in masks if mask.sum() >= 2), np.ones_like(total_mask))

        compositions = [
            Composition(
                self._get_names(each.member_mask), sum_search.find_constant_total(each, sample)
            )
            for each in sums[:MAX_COMPOSITION_COUNT]
        ]
        diagnostics: list[Diagnostic] = []
        subtotal_names = [tokens[index] for index in sum_search.find_sibling_totals(sums, sample)]
        is_partial = sum_search.has_only_subtotals(sums, candidate_mask, tokens)
        if (is_partial or subtotal_names) and (detection := self._detect_qualified_wholes()):
            return detection
        if not is_partial and not subtotal_names:
            if (mask := sum_search.expand_dominant_subtotal(sums)) is not None:
                compositions.insert(0, replace(compositions[0], parts=self._get_names(mask)))
            compositions, diagnostics = self._validate_winner(compositions)
        elif not is_partial and any(map(keywords.TOTAL.search, subtotal_names)):
            # "Total fruit" and "Total meat" are in one whole, unlike "Total men" and "Total homes".
            compositions.insert(0, self._score_columns(candidate_mask)[0][0])
            diagnostics.append(create_count_diagnostic("doubtful-wholes", len(subtotal_names)))
        elif len(self.sample.values):
            scored_compositions, diagnostics = self._score_columns(candidate_mask)
            if sums and sum_search.is_unlike_other_columns(
                sums[0], self._create_mask(scored_compositions[0].parts)
            ):
                columns = _format_names(list(compositions[0].parts))
                diagnostics.insert(0, create_diagnostic("doubtful-total", columns=columns))
                scored_compositions.insert(0, compositions[0])
            compositions = scored_compositions + compositions
        compositions.append(Composition(self._get_names(candidate_mask)))
        if total_names := [
            each for each in self.names[total_mask] if each not in compositions[0].parts
        ]:
            count, column = len(total_names), total_names[0]
            diagnostics.insert(0, create_count_diagnostic("total-columns", count, column=column))
        return tuple(compositions), diagnostics

    def _create_mask(self, names: Sequence[str]) -> BoolArray:
        name_set = set(names)  # `np.isin` is quadratic for objects
        return np.array([name in name_set for name in self.names])

    def _get_names(self, mask: BoolArray) -> tuple[str, ...]:
        return tuple(self.names[mask])

    def _create_composition(self, mask: BoolArray) -> Composition:
        column_sum = evaluate_sum(self.sample, mask)
        return Composition(self._get_names(mask), column_sum.total if column_sum else None)

    def _select_columns(self, mask: BoolArray | IntArray) -> _Detector:
        indices = np.arange(len(self.columns))[mask]
        columns = [self.columns[index] for index in indices]
        return _Detector(columns, self.column_indices[mask], self.likely_part_mask[mask])

    def _detect_hierarchy(self, mask: BoolArray) -> Detection | None:
        if mask.sum() < 3 or not len(self.sample.values):
            return None
        levels = containment.find_hierarchy_levels(
            self._get_names(mask), self.sample.values[:, mask]
        )
        if not levels:
            return None
        level_indices = [np.flatnonzero(mask)[level] for level in levels]
        # The finest level may still have metadata beside it.
        detector = self._select_columns(level_indices[0])
        compositions, diagnostics = detector._score_columns(detector.likely_part_mask)
        first_mask = self._create_mask(compositions[0].parts)
        metadata_indices = np.setdiff1d(level_indices[0], np.flatnonzero(first_mask))
        masks = [
            np.isin(np.arange(len(mask)), np.setdiff1d(each, metadata_indices))
            for each in level_indices
        ]
        diagnostic = create_count_diagnostic("hierarchy", max(2, len(levels)))
        diagnostics = [each for each in diagnostics if each.code not in DOUBT_CODES]
        return tuple(map(self._create_composition, masks)), [diagnostic, *diagnostics]

    def _detect_qualified_wholes(self) -> Detection | None:
        groups = multiple_wholes.group_by_qualifier(list(self.names))[:MAX_COMPOSITION_COUNT]
        # Each whole's columns count as adjacent, although those of the others lie between them.
        detections = [
            replace(self._select_columns(group), column_indices=np.arange(len(group))).detect()
            for group in groups
        ]
        if not detections:
            return None
        (first_compositions, diagnostics), *other_detections = detections
        is_doubtful = any(each.code in DOUBT_CODES for each in diagnostics)
        other_compositions = [compositions[0] for compositions, _diagnostics in other_detections]
        return (
            (*first_compositions[: 1 + is_doubtful], *other_compositions),
            [create_count_diagnostic("several-wholes", len(groups)), *diagnostics],
        )

    def _validate_winner(
        self, compositions: list[Composition]
    ) -> tuple[list[Composition], list[Diagnostic]]:
        """Return `compositions`, led by a correction of the first if that is not one whole."""
        winner, mask = compositions[0], self._create_mask(compositions[0].parts)
        indices, values = np.flatnonzero(mask), self.sample.values[:, mask]
        if winner.total and (
            halves := multiple_wholes.split_zero_filled_wholes(values, winner.total)
        ):
            wholes = [
                Composition(tuple(self.names[indices[half]]), winner.total) for half in halves
            ]
            return [*wholes, *compositions[1:]], [create_count_diagnostic("several-wholes", 2)]
        if (
            winner.total
            and (is_excess := multiple_wholes.find_excess_columns(values, winner.total)).any()
        ):
            mask[indices[is_excess]] = False
            diagnostic = _describe_non_parts(self.names[indices[is_excess]].tolist())
            return [Composition(self._get_names(mask), winner.total), *compositions], [diagnostic]
        is_subtotal = containment.find_subtotal_columns(values)
        is_subtotal |= containment.find_repeated_iron(winner.parts, values)
        if is_subtotal.any() and (~is_subtotal).sum() > 1:
            mask[indices[is_subtotal]] = False
            diagnostic = _describe_containing_columns(self.names[indices[is_subtotal]].tolist())
            return [self._create_composition(mask), *compositions[1:]], [diagnostic]
        return compositions, []

    def _score_columns(self, mask: BoolArray) -> tuple[list[Composition], list[Diagnostic]]:
        """Return the compositions of the columns in `mask` that look like parts."""
        detector = self if mask.all() else self._select_columns(mask)
        names, values, oxide_mask = (
            detector.names,
            detector.sample.values,
            detector.sample.oxide_mask,
        )
        if not len(values):
            return [Composition(tuple(names))], []
        log_odds = compute_part_log_odds(detector.columns, detector.column_indices, detector.sample)
        # An identifier or a year is in `mask` only for lack of other columns.
        is_part = (log_odds >= 0) & detector.likely_part_mask
        is_plausible = log_odds >= MAX_EXCLUDED_LOG_ODDS
        # Traces beside oxides are in ppm by convention, so they need a stated unit to be parts.
        if oxide_mask.sum() > 1:
            has_unit = np.array([bool(find_stated_unit(column)) for column in detector.columns])
            is_part &= compute_span_mask(oxide_mask) | (has_unit & has_unit[oxide_mask].any())
            is_plausible = is_part.copy()
        diagnostics = []
        if is_part.sum() < 2:  # nothing looks like a whole
            is_plausible[:] = True
        elif not is_plausible.all():
            diagnostics.append(_describe_non_parts(names[~is_plausible].tolist()))
        is_containing = containment.find_parent_gates(names.tolist(), values) & is_part
        is_containing[is_part] |= containment.find_subtotal_columns(values[:, is_part])
        is_containing |= containment.find_repeated_iron(names.tolist(), values) & is_part
        is_breakdown = containment.find_breakdown_columns(names.tolist(), values)
        if is_breakdown.any() and (is_part & ~is_breakdown).sum() > 1:
            is_part, is_plausible = is_part & ~is_breakdown, is_plausible & ~is_breakdown
            diagnostics.append(_describe_non_parts(names[is_breakdown].tolist()))
        is_nested = np.zeros_like(is_part)
        is_nested[is_part] = find_nested_columns(values[:, is_part])
        if is_containing.any() and (is_part & ~is_containing).sum() > 1:
            is_part, is_plausible = is_part & ~is_containing, is_plausible & ~is_containing
            diagnostics.append(_describe_containing_columns(names[is_containing].tolist()))
        if (is_doubtful := is_plausible & ~is_part).any():
            columns = _format_names(names[is_doubtful].tolist())
            diagnostics.append(create_diagnostic("doubtful-parts", columns=columns))
        if (is_nested := is_nested & is_part).any() and (is_part & ~is_nested).sum() > 1:
            columns = _format_names(names[is_nested].tolist())
            diagnostics.insert(0, create_diagnostic("doubtful-parents", columns=columns))
            is_part, is_plausible = is_part & ~is_nested, is_part
        masks = [each for each in (is_part, is_plausible) if each.sum() > 1]
        return [Composition(tuple(names[each])) for each in masks], diagnostics


def _describe_containing_columns(names: list[str]) -> Diagnostic:
    return create_count_diagnostic("containing-columns", len(names), column=names[0])


def _describe_non_parts(names: list[str]) -> Diagnostic:
    return create_count_diagnostic("non-part-columns", len(names), columns=_format_names(names))


def _format_names(names: list[str]) -> str:
    return format_list(truncate_list(map(quote_name, names), MAX_LISTED_COLUMNS))
