"""The snapshot of a document that undo restores."""

__lazy_modules__ = ["gui.state.preparation"]

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from engine.core.settings import Settings
from engine.core.table import Table
from engine.core.transforms import Pipeline
from gui.state.data_source import DataSource
from gui.state.preparation import Preparation, transfer_parts
from gui.state.view_options import ViewOptions

if TYPE_CHECKING:  # a dataclass evaluates its annotations, which would resolve a lazy import
    from engine.prediction.wave_file import WaveFile
    from gui.state.labeled_result import LabeledResult


@dataclass(frozen=True, eq=False)
class DocumentState:
    """`revision` changes with each user edit. See Preparation for the fields that it shares."""

    table: Table | None = None
    source: DataSource | None = None
    settings: Settings = field(default_factory=Settings)
    view: ViewOptions = field(default_factory=ViewOptions)
    labeled_result: LabeledResult | None = None
    profiled_columns: tuple[str, ...] | None = None  # None selects them automatically
    waves: tuple[WaveFile, ...] = ()  # the later files that are compared with the fitted rows
    revision: int = 0
    inferred_pipeline: Pipeline = ()
    joined_paths: tuple[Path, ...] = ()

    @property
    def preparation(self) -> Preparation:
        assert self.table is not None
        parts, data_kind = self.settings.parts, self.settings.data_kind
        return Preparation(
            self.table, self.source, parts, self.inferred_pipeline, self.joined_paths, data_kind
        )

    def with_preparation(self, preparation: Preparation) -> Self:
        """Return the state without its result, and with the choices that still apply."""
        table, old_pipeline = preparation.table, self.table.pipeline if self.table else ()

        def transfer_names(names: tuple[str, ...]) -> tuple[str, ...]:
            return transfer_parts(names, old_pipeline, table)

        old_parts = transfer_names(self.preparation.selected_parts) if self.table else ()
        has_same_parts = set(old_parts) == set(preparation.selected_parts)
        corners = tuple(map(transfer_names, self.view.corners or ()))
        axes = tuple(
            tuple(next(iter(transfer_names((name,))), name) for name in axis)
            for axis in self.view.axes or ()
        )
        # Corners hide the parts that they do not list, so they are not kept for new parts.
        has_new_parts = not set(preparation.selected_parts) <= set(old_parts)
        profiled_columns = self.profiled_columns
        if profiled_columns:
            profiled_columns = tuple(filter(table.has_column, profiled_columns)) or None
        return replace(
            self,
            table=table,
            source=preparation.source,
            settings=replace(
                self.settings,
                parts=preparation.parts,
                composition_total=self.settings.composition_total if has_same_parts else None,
            ),
            view=replace(
                self.view,
                corners=corners if corners and not has_new_parts else None,
                axes=axes or None,
            ),
            labeled_result=None,
            profiled_columns=profiled_columns,
            inferred_pipeline=preparation.inferred_pipeline,
            joined_paths=preparation.joined_paths,
        )
