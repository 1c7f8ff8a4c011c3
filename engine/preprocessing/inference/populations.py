"""Detection of the same parts for several populations, such as men and women."""

from dataclasses import dataclass

from engine.core.table import Table
from engine.core.transforms import Merge
from engine.core.unique_names import make_unique_name
from engine.preprocessing import name_patterns
from engine.preprocessing.parts.multiple_wholes import group_by_population


@dataclass(frozen=True)
class Populations:
    parts_by_population: dict[str, tuple[str, ...]]
    merges: tuple[Merge, ...]  # the sum of each part over the populations


def find_populations(table: Table) -> Populations | None:
    """Return the populations of the suggested parts, unless a total makes them one whole."""
    parts = table.suggested_parts
    total_counts = [e.facts["count"] for e in table.diagnostics if e.code == "total-columns"]
    if not parts or table.compositions[0].total or total_counts == [1]:
        return None
    if not (indices_by_population := group_by_population(parts)):
        return None
    stems = next(iter(indices_by_population.values()))
    # By convention, an age pyramid is one whole.
    if all(map(name_patterns.AGE_BAND.search, stems)):
        return None
    used_names = {column.name for column in table.columns}
    return Populations(
        {
            population: tuple(parts[index] for index in indices.values())
            for population, indices in indices_by_population.items()
        },
        tuple(
            Merge(
                make_unique_name(stem, used_names),
                tuple(parts[indices[stem]] for indices in indices_by_population.values()),
            )
            for stem in stems
        ),
    )
