"""What the other columns say about the groups. The cards and the banner share it."""

from dataclasses import dataclass
from typing import Self

from engine.core.progress import ProgressCallback
from engine.models.grouping import Grouping
from engine.summaries.banner import Banner, create_banner
from engine.summaries.highlights import describe_members
from engine.summaries.profiled_columns import Exclusion, find_grouping_exclusions, get_default_names


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    exclusions: dict[str, Exclusion | None]
    selected_names: set[str]
    banner: Banner
    member_descriptions: list[str]  # by group

    @classmethod
    def from_grouping(
        cls,
        grouping: Grouping,
        profiled_columns: tuple[str, ...] | None,
        progress: ProgressCallback,
    ) -> Self:
        exclusions = find_grouping_exclusions(grouping)
        names = get_default_names(exclusions) if profiled_columns is None else set(profiled_columns)
        banner = create_banner(grouping, names, progress)
        return cls(exclusions, names, banner, describe_members(banner))
