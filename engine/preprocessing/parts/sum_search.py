"""Search for the sums of columns that are constant or equal a total column, and their ranking."""

from dataclasses import replace
from functools import partial

import numpy as np

from engine.core.arrays import BoolArray, IntArray, TextArray
from engine.core.row_operations import compute_upper_median
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.approximate_sums import (
    find_adjacent_trace_parts,
    is_sum_supported,
)
from engine.preprocessing.parts.constant_sums import (
    MAX_EXHAUSTIVE_COLUMNS,
    MIN_EXACT_SHARE,
    MIN_ROW_COUNT,
    OTHER_TOTAL_TOLERANCE,
    ROUND_TOTAL_TOLERANCE,
    ColumnSample,
    ColumnSum,
    evaluate_sum,
    find_sums,
)
from engine.preprocessing.parts.spurious_parts import remove_spurious_parts
from engine.readers import keywords

# The numbers of columns that are tested as the total of other columns.
MAX_TOTALS_BY_NAME, MAX_TOTALS_BY_MAGNITUDE = 12, 4
# Invalid and blank votes are under this share of the ballots.
MAX_OUTER_SHARE = 0.1


def find_ranked_sums(
    sample: ColumnSample, names: TextArray, column_indices: IntArray, has_total_name: BoolArray
) -> list[ColumnSum]:
    """Return the supported sums among the columns of `sample`, the likeliest composition first."""
    sums = _deduplicate_sums(_find_all_sums(sample, has_total_name)) if len(sample.values) else []
    # Prune both before and after, since a spurious part may have displaced a trace part.
    prune_sum = partial(remove_spurious_parts, names=names, column_indices=column_indices)
    sums = list(map(prune_sum, _add_trace_parts(list(map(prune_sum, sums)))))
    sums = sorted(sums, key=partial(_compute_rank_key, sums=sums, sample=sample, names=names))
    return sorted(
        sums,
        key=lambda each: (
            not (_has_crossed_breakdowns(each, sums, names) or _is_inner_whole(each, sums[0]))
        ),
    )


def _has_crossed_breakdowns(column_sum: ColumnSum, sums: list[ColumnSum], names: TextArray) -> bool:
    """Return whether the parts are each split alike, as candidates' votes are by way of voting."""
    suffixes_by_part = {
        index: frozenset(map(keywords.get_last_token, names[each.member_mask]))
        for each in sums[::-1]
        if (index := each.sample.total_index) is not None and column_sum.member_mask[index]
    }
    is_complete = len(suffixes_by_part) == column_sum.part_count > 2
    is_complete &= column_sum.sample.total_index == sums[0].sample.total_index is not None
    return is_complete and len(set(suffixes_by_part.values())) == 1


def _is_inner_whole(column_sum: ColumnSum, outer_sum: ColumnSum) -> bool:
    """Return whether `outer_sum` only adds small columns ahead of the parts and their own total.

    That is the layout of an election's ballots, invalid votes, valid votes and parties.
    """
    total_index, first_index = column_sum.sample.total_index, column_sum.member_mask.argmax()
    if total_index is None or outer_sum.sample.total_index is None or total_index > first_index:
        return False
    extra_mask = outer_sum.member_mask ^ column_sum.member_mask
    return bool(
        column_sum.part_count > 2
        and outer_sum.member_mask[column_sum.member_mask].all()
        and extra_mask.any()
        and not extra_mask[first_index:].any()
        and outer_sum.sample.values[:, extra_mask].sum(axis=1).mean() < MAX_OUTER_SHARE
    )


def get_total_indices(sums: list[ColumnSum]) -> list[int]:
    indices = (column_sum.sample.total_index for column_sum in sums)
    return [index for index in indices if index is not None]


def find_named_totals(names: list[str], sample: ColumnSample) -> tuple[BoolArray, BoolArray]:
    """Return the masks of columns named like a total, and of confirmed totals.

    The name is not sufficient: "Total fat" may be a part.
    """
    has_total_name = np.array([bool(keywords.TOTAL.search(name)) for name in names])
    has_total_name |= [bool(keywords.OVERALL_LABEL.fullmatch(name)) for name in names]
    is_bare_total = [
        bool(keywords.TOTAL.fullmatch(keywords.STOP_WORD.sub("", name).strip())) for name in names
    ]
    is_base_count = np.array([bool(keywords.POPULATION_BASE.search(name)) for name in names])
    is_base_count &= is_base_count.sum() == 1  # several are parts, e.g. urban and rural population
    part_mask = sample.likely_part_mask & ~has_total_name & ~is_base_count
    part_sums = sample.values[:, part_mask].sum(axis=1, keepdims=True)
    bounded_row_counts = (sample.values >= (1 - ROUND_TOTAL_TOLERANCE) * part_sums).sum(axis=0)
    is_upper_bound = bounded_row_counts > MIN_EXACT_SHARE * len(part_sums)
    is_confirmed = (has_total_name | is_base_count) & is_upper_bound & part_sums.any()
    return has_total_name, is_bare_total | is_confirmed


def _find_all_sums(sample: ColumnSample, has_total_name: BoolArray) -> list[ColumnSum]:
    # A non-round total needs likely parts: birth year plus age is also constant.
    sums = [
        candidate_sum
        for candidate_sum in find_sums(sample)
        if candidate_sum.has_round_total or sample.likely_part_mask[candidate_sum.member_mask].all()
    ]
    if any(column_sum.is_exact and column_sum.member_mask.all() for column_sum in sums):
        return sums
    medians = np.where(sample.likely_part_mask, compute_upper_median(sample.values), 0)
    subtotal_members = _find_adjacent_subtotals(sample)
    total_indices = [
        *np.flatnonzero(has_total_name)[:MAX_TOTALS_BY_NAME],
        *np.argsort(-medians, kind="stable")[:MAX_TOTALS_BY_MAGNITUDE],
    ]
    subtotals = [
        subtotal
        for index, mask in subtotal_members.items()
        if (
            subtotal := evaluate_sum(
                sample.divide_by_column(index), mask & sample.eligible_mask, should_refine=True
            )
        )
        and _is_total_confirmed(subtotal)
    ]
    # A column that is nearly all of a total may be a total too, as the valid votes are.
    for subtotal in subtotals:
        is_dominant = subtotal.sample.values.mean(axis=0) > 1 - MAX_OUTER_SHARE
        total_indices += list(np.flatnonzero(subtotal.member_mask & is_dominant))
    for total_index in dict.fromkeys(map(int, total_indices)):
        if not len((share_sample := sample.divide_by_column(total_index)).values):
            continue
        subtotal_mask = np.isin(np.arange(len(has_total_name)), list(subtotal_members))
        subtotal_mask &= share_sample.eligible_mask
        candidate_sums = [
            *find_sums(share_sample, is_exact_only=not has_total_name[total_index]),
            evaluate_sum(share_sample, subtotal_mask) if subtotal_mask.sum() > 1 else None,
        ]
        sums += [
            candidate_sum
            for candidate_sum in candidate_sums
            if candidate_sum and (has_total_name[total_index] or _is_total_confirmed(candidate_sum))
        ]
    return sums + subtotals


def _find_adjacent_subtotals(sample: ColumnSample) -> dict[int, BoolArray]:
    """Map the index of each column that equals the sum of an adjacent run to that run's mask."""
    rows, column_count = sample.screening_rows, len(sample.likely_part_mask)
    if column_count > MAX_EXHAUSTIVE_COLUMNS:
        return {}
    column_indices, subtotal_members = np.arange(column_count), {}
    for total_index in np.flatnonzero(compute_upper_median(rows) > 0).tolist():
        totals = rows[:, [total_index]]
        for run_indices in (column_indices[total_index + 1 :], column_indices[:total_index][::-1]):
            residuals = np.abs(rows[:, run_indices].cumsum(axis=1) - totals)
            is_match = (residuals < OTHER_TOTAL_TOLERANCE * totals).mean(axis=0) >= MIN_EXACT_SHARE
            if is_match[1:].any():
                run_length = 2 + np.where(is_match, residuals.sum(axis=0), np.inf)[1:].argmin()
                subtotal_members[total_index] = np.isin(column_indices, run_indices[:run_length])
    return subtotal_members


def _is_total_confirmed(column_sum: ColumnSum) -> bool:
    """Return whether a column without a total's name is an exact sum, and no copy of a part."""
    part_values = column_sum.sample.values[:, column_sum.member_mask]
    residuals = np.abs(part_values.sum(axis=1) - 1)
    minor_parts_share = compute_upper_median(1 - part_values.max(axis=1))
    is_within_rounding = (
        column_sum.is_exact
        and len(part_values) >= MIN_ROW_COUNT
        and compute_upper_median(residuals) <= OTHER_TOTAL_TOLERANCE
    )
    # Any column equals another column plus their difference.
    has_likely_parts = column_sum.sample.likely_part_mask[column_sum.member_mask].mean() > 0.5
    min_share = 3 * residuals.mean().clip(1e-6, OTHER_TOTAL_TOLERANCE)
    return bool(is_within_rounding and has_likely_parts and minor_parts_share > min_share)


def _deduplicate_sums(sums: list[ColumnSum]) -> list[ColumnSum]:
    """Drop unsupported sums and redundant ones, such as the union of two compositions."""
    distinct_sums: list[ColumnSum] = []
    for column_sum in sorted(sums, key=_compute_quality_key):
        is_redundant = any(_is_redundant(column_sum, other_sum) for other_sum in distinct_sums)
        if not is_redundant and (column_sum.is_exact or is_sum_supported(column_sum)):
            distinct_sums.append(column_sum)
    return distinct_sums


def _compute_quality_key(column_sum: ColumnSum) -> tuple[bool, bool, bool, bool, float]:
    tie_breaker: float
    if column_sum.is_exact:
        tie_breaker = column_sum.part_count * (-1 if column_sum.has_round_total else 1)
    else:
        tie_breaker = column_sum.noise_scale / column_sum.total
    return (
        not column_sum.is_exact,
        not column_sum.has_round_total,
        column_sum.sample.total_index is not None,
        not column_sum.is_closed,
        tie_breaker,
    )


def _is_redundant(column_sum: ColumnSum, better_sum: ColumnSum) -> bool:
    """Return whether `better_sum` makes `column_sum` redundant.

    Exact compositions may overlap, as when one subdivides a part of the other.
    """
    member_mask, better_mask = column_sum.member_mask, better_sum.member_mask
    if not (member_mask & better_mask).any():
        return False
    is_exact_and_round = column_sum.is_exact and column_sum.has_round_total
    if not is_exact_and_round or (member_mask == better_mask).all():
        return True
    sample = column_sum.sample
    if (column_sum.total, sample.total_index) != (better_sum.total, better_sum.sample.total_index):
        return False
    exclusive_totals = sample.values[:, member_mask & ~better_mask].sum(axis=1)
    return bool(compute_upper_median(exclusive_totals) <= 3 * column_sum.noise_scale)


def _add_trace_parts(sums: list[ColumnSum]) -> list[ColumnSum]:
    """Add each unassigned trace part to the nearest of the `sums` that admits it."""
    if not sums:
        return sums
    assigned_mask = np.logical_or.reduce([column_sum.member_mask for column_sum in sums])
    assigned_mask[get_total_indices(sums)] = True
    column_indices = np.arange(len(assigned_mask))
    distances = np.full((len(sums), len(assigned_mask)), np.inf)
    for sum_distances, column_sum in zip(distances, sums, strict=True):
        if column_sum.is_exact:
            trace_mask = column_sum.find_trace_parts() & ~assigned_mask
        else:
            trace_mask = find_adjacent_trace_parts(column_sum) & ~assigned_mask
        offsets = column_indices[trace_mask, None] - column_indices[column_sum.member_mask]
        sum_distances[trace_mask] = (np.abs(offsets) + 0.5 * (offsets < 0)).min(axis=1)
    nearest_masks = np.isfinite(distances) & (distances == distances.min(axis=0))
    extended_sums = []
    for column_sum, added_mask in zip(sums, nearest_masks, strict=True):
        mask = column_sum.member_mask | added_mask
        extended_sum = evaluate_sum(column_sum.sample, mask) if added_mask.any() else column_sum
        extended_sums.append(extended_sum or replace(column_sum, member_mask=mask))
    return extended_sums


def _compute_rank_key(
    column_sum: ColumnSum, sums: list[ColumnSum], sample: ColumnSample, names: TextArray
) -> tuple[bool, bool, bool, int, int]:
    """Return a sort key: shares before amounts, parents before breakdowns, then by size."""
    total_index = column_sum.sample.total_index
    is_breakdown = total_index is not None and any(
        other.member_mask[total_index] and other.part_count > 2 for other in sums
    )
    is_amounts = find_constant_total(column_sum, sample) is None
    return (
        is_amounts or column_sum.part_count < 3,
        # Such as the electorate, as the sum of the votes and the abstentions.
        is_amounts
        and any(
            name_patterns.NON_VOTES.search(keywords.tokenize_name(name))
            for name in names[column_sum.member_mask]
        ),
        is_breakdown,
        -column_sum.part_count,
        int(column_sum.member_mask.argmax()),
    )


def expand_dominant_subtotal(sums: list[ColumnSum]) -> BoolArray | None:
    """Return the parts of the best of `sums` with the items of a subtotal in its place, or None.

    That applies if it is the only subtotal and most of the whole, as tree pollen is beside herbs.
    """
    best = sums[0]
    breakdowns = {
        index: each.member_mask
        for each in sums[:0:-1]
        if (index := each.sample.total_index) is not None and best.member_mask[index]
    }
    if len(breakdowns) != 1:
        return None
    index, item_mask = breakdowns.popitem()
    if (item_mask & best.member_mask).any() or best.sample.values[:, index].mean() < best.total / 2:
        return None
    return item_mask | (best.member_mask & (np.arange(len(item_mask)) != index))


def find_constant_total(column_sum: ColumnSum, sample: ColumnSample) -> float | None:
    if column_sum.sample.total_index is None:
        return column_sum.total
    constant_sum = evaluate_sum(sample, column_sum.member_mask)
    return constant_sum.total if constant_sum else None


def has_only_subtotals(sums: list[ColumnSum], candidate_mask: BoolArray, names: list[str]) -> bool:
    """Return whether `sums` are subtotals of at most half the candidates, e.g. "fossil" fuels."""
    total_indices = (column_sum.sample.total_index for column_sum in sums)
    if any(index is None or keywords.TOTAL.fullmatch(names[index]) for index in total_indices):
        return False
    member_masks = [column_sum.member_mask for column_sum in sums]
    covered_mask = np.logical_or.reduce([np.zeros_like(candidate_mask), *member_masks])
    return bool((covered_mask & candidate_mask).sum() <= candidate_mask.sum() / 2)


def is_unlike_other_columns(column_sum: ColumnSum, candidate_mask: BoolArray) -> bool:
    """Return whether the parts share a rounding step that most other `candidate_mask` lack.

    The items of a subtotal are rounded like the other parts of their whole.
    """
    steps = column_sum.sample.rounding_steps.clip(max=1)
    part_steps, other_mask = steps[column_sum.member_mask], candidate_mask & ~column_sum.member_mask
    if column_sum.part_count < 3 or np.ptp(part_steps) or not other_mask.any():
        return False
    return bool((steps[other_mask] != part_steps[0]).mean() >= 0.5)


def find_sibling_totals(sums: list[ColumnSum], sample: ColumnSample) -> list[int]:
    """Return the total columns of the best of `sums` and of those beside it, if there are any.

    Sums with equal totals are not siblings: they divide the same whole in different ways.
    """
    if not sums or (first_index := sums[0].sample.total_index) is None:
        return []
    sibling_indices = [
        index
        for each in sums[1:]
        if (index := each.sample.total_index) is not None
        and not any(other.member_mask[[first_index, index]].any() for other in sums)
        and not (each.member_mask & sums[0].member_mask).any()
        and not np.allclose(
            sample.values[:, first_index], sample.values[:, index], ROUND_TOTAL_TOLERANCE
        )
    ]
    is_amounts = find_constant_total(sums[0], sample) is None
    return [first_index, *sibling_indices] if sibling_indices and is_amounts else []
