"""How the rows move from one grouping to another, as a contingency table and as sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from engine.clustering.registry import METHODS
from engine.core.arrays import BoolArray, IntArray
from engine.core.row_operations import subsample_rows
from engine.core.translation import _, format_list, ngettext
from engine.evaluation.contingency import compute_contingency_table
from engine.models.box_cox import BoxCoxCoordinates
from engine.models.model import NO_GROUP, Model
from engine.selection.result import Result

# Joins and splits describe a regrouping if they account for all but this share of the rows.
# Above it, on real tables, a group said to be joined had often been divided as well.
MAX_MOVED_SHARE = 0.1
# More groups than this are counted instead of named, so that the text takes about three lines.
MAX_NAMED_JOINED_GROUPS, MAX_NAMED_SPLIT_GROUPS = 4, 3
# Enough rows to estimate a share to within one percentage point.
SAMPLE_SIZE = 10_000


@dataclass(frozen=True, eq=False)
class Regrouping:
    source_model: Model
    target_model: Model
    contingency: IntArray  # row counts by source and target group number, including NO_GROUP
    is_sample: bool = False

    @classmethod
    def from_results(cls, source: Result, target: Result) -> Self:
        """Compare two results of one dataset on all rows."""
        labels = source.grouping.assignment.groups, target.grouping.assignment.groups
        shape = source.model.group_count + 1, target.model.group_count + 1
        return cls(source.model, target.model, compute_contingency_table(*labels, shape))

    @classmethod
    def from_sample(cls, source: Result, target_model: Model) -> Self:
        """Compare on about SAMPLE_SIZE rows, so that the cost does not grow with the table."""
        groups = source.grouping.assignment.groups
        rows = subsample_rows(np.arange(len(groups)), SAMPLE_SIZE)
        target_groups = target_model.predict(source.dataset.take_values(rows)).groups
        shape = source.model.group_count + 1, target_model.group_count + 1
        contingency = compute_contingency_table(groups[rows], target_groups, shape)
        return cls(source.model, target_model, contingency, len(rows) < len(groups))

    @cached_property
    def link_mask(self) -> BoolArray | None:
        """The source × target groups that correspond, or None if the groupings are not nested.

        Each group is linked to the group of the other side that shares most rows with it. Several
        links from one source group are a split, and several to one target group are a join.
        """
        counts = self.contingency[1:, 1:]
        mask = np.zeros(counts.shape, bool)
        mask[np.arange(len(counts)), counts.argmax(axis=1)] = True
        mask[counts.argmax(axis=0), np.arange(counts.shape[1])] = True
        mask &= counts > 0
        is_split_and_joined = mask & np.outer(mask.sum(axis=1) > 1, mask.sum(axis=0) > 1)
        has_many_moves = counts[~mask].sum() > MAX_MOVED_SHARE * counts.sum()
        return None if has_many_moves or is_split_and_joined.any() else mask

    @property
    def moved_count(self) -> int:
        """The rows outside `link_mask` or, without one, outside a one-to-one matching."""
        counts = self.contingency[1:, 1:]
        is_kept = _match_groups(counts) if self.link_mask is None else self.link_mask
        unassigned_count = self.contingency[NO_GROUP, NO_GROUP]
        return int(self.contingency.sum() - unassigned_count - counts[is_kept].sum())


def _match_groups(counts: IntArray) -> BoolArray:
    """Return a one-to-one matching of the rows and columns of `counts`, the largest cells first.

    It is greedy, because importing scipy.optimize would add 0.1 s to the `fit` command.
    """
    mask = np.zeros(counts.shape, bool)
    for cell_index in np.argsort(-counts, axis=None, kind="stable"):
        i, j = divmod(cell_index, counts.shape[1])
        mask[i, j] = not (mask[i].any() or mask[:, j].any())
    return mask


def describe_regrouping(regrouping: Regrouping, source_names: Sequence[str]) -> str:
    """Return how the target differs. `source_names` are inserted as they are, without quotes."""
    link_mask, joins, splits = regrouping.link_mask, list[str](), list[str]()
    if link_mask is not None:
        joins = _describe_joins(link_mask, source_names)
        splits = _describe_splits(link_mask, source_names)
    if link_mask is None or (joins and splits):
        opening = _("Regrouped.")
    elif joins or splits:
        opening = _("Coarser.") if joins else _("Finer.")
    else:
        opening = _("Much the same groups.") if regrouping.moved_count else _("The same groups.")
    is_nested = bool(joins) != bool(splits)
    return " ".join(
        [
            opening,
            *joins,
            *splits,
            *_describe_moves(regrouping, is_remainder=bool(joins or splits)),
            *_describe_model(regrouping.source_model, regrouping.target_model, is_nested),
        ]
    )


def _describe_joins(link_mask: BoolArray, names: Sequence[str]) -> list[str]:
    joins = [[*compress(names, links)] for links in link_mask.T if links.sum() > 1]
    if (source_count := sum(map(len, joins))) > MAX_NAMED_JOINED_GROUPS:
        template = _("{count} of the groups are joined into {new_count}.")
        return [template.format(count=source_count, new_count=len(joins))]
    template = _("{groups} and {last} become one.")
    return [template.format(groups=format_list(join[:-1]), last=join[-1]) for join in joins]


def _describe_splits(link_mask: BoolArray, names: Sequence[str]) -> list[str]:
    target_counts = link_mask.sum(axis=1)
    indices = np.flatnonzero(target_counts > 1).tolist()
    if len(indices) > MAX_NAMED_SPLIT_GROUPS:
        template = _("{count} of the groups are split into {new_count}.")
        return [template.format(count=len(indices), new_count=target_counts[indices].sum())]
    template = _("{group} is split into {count}.")
    return [template.format(group=names[i], count=target_counts[i]) for i in indices]


def _describe_moves(regrouping: Regrouping, is_remainder: bool) -> Iterator[str]:
    if not (count := regrouping.moved_count):
        return
    total = int(regrouping.contingency.sum())
    if regrouping.is_sample and count < total / 100:
        template = _("Apart from that, few rows move.") if is_remainder else _("Few rows move.")
    elif regrouping.is_sample:
        template = (
            _("Apart from that, about {share:.0%} of the rows move.")
            if is_remainder
            else _("About {share:.0%} of the rows move.")
        )
    elif is_remainder:
        template = ngettext(
            "Apart from that, {count:,} row moves.", "Apart from that, {count:,} rows move.", count
        )
    else:
        template = ngettext(
            "{count:,} of {total:,} rows moves.", "{count:,} of {total:,} rows move.", count
        )
    yield template.format(count=count, total=total, share=count / total)


def _describe_model(source: Model, target: Model, is_nested: bool) -> Iterator[str]:
    """Yield the difference in method or, unless the groupings are nested, in geometry."""
    if METHODS[target.method].uses_counts and not METHODS[source.method].uses_counts:
        yield _("It takes the numbers as counts, so a row with a larger total weighs more.")
    elif METHODS[source.method].uses_counts and not METHODS[target.method].uses_counts:
        yield _("It uses only each row’s shares, whatever its total.")
    elif is_nested:
        return
    elif not (
        isinstance(source.space, BoxCoxCoordinates) and isinstance(target.space, BoxCoxCoordinates)
    ):
        if source.method != target.method:
            yield _("It comes from another method ({method}).").format(
                method=_(METHODS[target.method].label)
            )
    elif target.space.is_standardized != source.space.is_standardized:
        yield (
            _("It gives every part the same weight.")
            if target.space.is_standardized
            else _("It gives more weight to the parts that vary most.")
        )
    elif target.space.exponent < source.space.exponent:
        yield _("It gives more weight to small shares.")
    elif target.space.exponent > source.space.exponent:
        yield _("It gives more weight to large shares.")
