"""Who is in each group: the banner's largest significant differences from the other groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.translation import _, join_sentences, quote_name
from engine.summaries.banner import Banner, BannerRow, BannerSection
from engine.summaries.crosstabs import CrossTable, Distribution
from engine.summaries.significance import SIGNIFICANCE_LEVEL, adjust_p_values

# Cohen's h or d from the total. This is five points on a share near a half.
MIN_EFFECT_SIZE = 0.1
# A range of ordered levels is named only if it stands out this many times as much as any one level,
# and has at most this share of the rows: "not the lowest band" describes nobody.
RANGE_EFFECT_RATIO, MAX_RANGE_SHARE = 1.2, 0.7
MAX_SENTENCE_HIGHLIGHTS = 2


@dataclass(frozen=True)
class Highlight:
    column: str
    level: str | None  # a level or a range of levels; None for the mean
    value_text: str
    total_text: str
    index_text: str
    is_higher: bool  # always true of a level
    effect_size: float


def find_highlights(banner: Banner) -> list[list[Highlight]]:
    """Return each group's highlights by descending effect size, at most one for each column."""
    highlights: list[list[Highlight]] = [[] for _base in banner.bases]
    for section in banner.sections:
        for group_index, highlight in _iter_highlights(section):
            if highlight.effect_size >= MIN_EFFECT_SIZE:
                highlights[group_index].append(highlight)
    return [sorted(group, key=lambda highlight: -highlight.effect_size) for group in highlights]


def describe_members(banner: Banner) -> list[str]:
    """Return for each group a text on who is in it, which is empty if nothing was compared."""
    if not banner.sections or len(banner.bases) < 2:
        return [""] * len(banner.bases)
    pairs = zip(find_highlights(banner), banner.bases, strict=True)
    return [_describe_highlights(highlights) if base else "" for highlights, base in pairs]


def _describe_highlights(highlights: Sequence[Highlight]) -> str:
    sentences = []
    for highlight in highlights[:MAX_SENTENCE_HIGHLIGHTS]:
        column = highlight.column
        is_question = column.endswith(("?", "？", ":", "：", ".", "。"))
        if highlight.level is not None:
            template = _("More often {level} ({column}: {own} against {overall}).")
            if is_question:
                template = _("More often {level} ({column} {own} against {overall}).")
        else:
            column = quote_name(column) if is_question else column
            template = _("Lower {column} (mean {own} against {overall}).")
            if highlight.is_higher:
                template = _("Higher {column} (mean {own} against {overall}).")
        sentences.append(
            template.format(
                column=column,
                level=quote_name(highlight.level or ""),
                own=highlight.value_text,
                overall=highlight.total_text,
            )
        )
    return join_sentences(sentences) or _("No other column clearly sets it apart.")


def _iter_highlights(section: BannerSection) -> Iterator[tuple[int, Highlight]]:
    comparison = section.comparison
    if isinstance(comparison, Distribution):
        row = section.rows[0]
        for group_index in np.flatnonzero(row.directions).tolist():
            effect_size = abs(row.values[group_index] - row.total) / comparison.standard_deviation
            yield group_index, _create_highlight(comparison.column, row, group_index, effect_size)
    elif comparison.is_significant:
        level_rows = section.rows[: comparison.named_level_count]
        if not (rows := [*level_rows, *_create_range_rows(comparison)]):
            return
        angles = 2 * np.arcsin(np.sqrt([[row.total, *row.values] for row in rows]).clip(0, 1))
        is_higher = np.array([row.directions > 0 for row in rows])
        effect_sizes = np.where(is_higher, angles[:, 1:] - angles[:, :1], 0)
        scores = effect_sizes.copy()
        scores[len(level_rows) :] /= RANGE_EFFECT_RATIO
        for group_index, row_index in enumerate(scores.argmax(axis=0).tolist()):
            row, effect_size = rows[row_index], effect_sizes[row_index, group_index]
            yield group_index, _create_highlight(comparison.column, row, group_index, effect_size)


def _create_range_rows(table: CrossTable) -> list[BannerRow]:
    """Return rows for the lowest and the highest levels together, if the levels are ordered."""
    positions, scale_length = np.arange(len(table.levels)), table.ordered_level_count
    ranges = {}
    for position, level in enumerate(table.levels[: max(scale_length - 1, 0)][1:], 1):
        ranges[_("{level} or lower").format(level=level)] = positions <= position
        is_higher = (position <= positions) & (positions < scale_length)
        ranges[_("{level} or higher").format(level=level)] = is_higher
    if not ranges:
        return []
    level_sets, groups = np.array(list(ranges.values())), np.eye(len(table.counts), dtype=bool)
    p_values = adjust_p_values(table.proportions.compute_p_values(level_sets, groups, ~groups))
    totals, shares = level_sets @ table.overall_shares, level_sets @ table.shares.T
    directions = np.sign(shares - totals[:, None]).astype(int) * (p_values < SIGNIFICANCE_LEVEL)
    counts, no_letters = level_sets @ table.counts.T * 1.0, np.zeros_like(groups)
    return [
        BannerRow(
            label,
            True,
            total,
            shares[i],
            100 * shares[i] / total,
            counts[i],
            no_letters,
            directions[i],
        )
        for i, (label, total) in enumerate(zip(ranges, totals, strict=True))
        if total <= MAX_RANGE_SHARE
    ]


def _create_highlight(
    column: str, row: BannerRow, group_index: int, effect_size: float
) -> Highlight:
    value = row.values[group_index]
    return Highlight(
        column,
        row.label if row.is_share else None,
        row.format_value(value),
        row.format_value(row.total),
        row.format_index(group_index),
        bool(value > row.total),
        float(effect_size),
    )
