"""The open document. Panels and views observe its signals and never call each other."""

__lazy_modules__ = [
    "engine.clustering.events",
    "engine.evaluation.stability",
    "engine.prediction.wave_file",
    "engine.preprocessing.dataset",
    "engine.preprocessing.row_screening",
    "engine.projection.replay",
    "engine.selection.analysis",
    "engine.selection.goodness_of_fit",
    "engine.selection.result",
    "gui.state.column_profile",
    "gui.state.labeled_result",
    "gui.state.preparation",
    "gui.state.scene",
]

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.clustering.events import Candidate, Step
from engine.core.arrays import IntArray
from engine.core.diagnostics import Diagnostic, Remedy
from engine.core.progress import ProgressCallback, report_fixed_fraction
from engine.core.settings import Settings
from engine.core.table import Question, Table
from engine.core.translation import _
from engine.evaluation.stability import compute_stability
from engine.prediction.wave_file import WaveFile
from engine.preprocessing.dataset import Dataset
from engine.preprocessing.row_screening import get_included_mask
from engine.projection.replay import can_replay
from engine.selection.analysis import iterate_analysis
from engine.selection.goodness_of_fit import check_result
from engine.selection.result import Result
from gui.state.column_profile import ColumnProfile
from gui.state.data_source import DataSource, is_read_options_remedy
from gui.state.document_state import DocumentState
from gui.state.examples import Example
from gui.state.fit_animation import FitAnimation
from gui.state.jobs import Job, JobRunner, pause_jobs
from gui.state.labeled_result import LabeledResult
from gui.state.playback import Playback
from gui.state.preparation import Preparation, PreparationEdit
from gui.state.scene import Scene
from gui.state.view_options import ViewOptions

# Each undo step holds a complete result, so the undo depth is smaller for a large table.
MAX_UNDO_STEPS, MAX_UNDO_CELLS = 100, 40_000_000
# Keys of the jobs whose output is valid only for the result that they were started with.
RESULT_JOB_KEYS = ("regroup", "stability", "compare", "alternatives")


class Document(QObject):
    document_opened = Signal()  # the document was replaced, not edited
    table_changed = Signal()
    settings_changed = Signal()
    dataset_changed = Signal()
    result_changed = Signal()
    labeled_result_changed = Signal()  # the result, or only its labels, stability or fit check
    column_profile_changed = Signal()
    scene_changed = Signal()
    selection_changed = Signal()
    history_changed = Signal()
    error_changed = Signal()
    document_saved = Signal(Path)
    status_message_posted = Signal(str)  # transient, such as that a file was written

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.runner, self.playback = JobRunner(self), Playback(self)
        self.animation = FitAnimation(self.runner, self.playback, self)
        self.state = DocumentState()
        self.dataset: Dataset | None = None
        self.scene: Scene | None = None
        self.column_profile: ColumnProfile | None = None  # None until its job finishes
        self.selection: IntArray = np.empty(0, np.intp)  # table row indices
        self.error: Diagnostic | None = None
        self.failed_source: DataSource | None = None  # the source that caused `error`, if any
        self.saved_path: Path | None = None
        self._undo_stack: list[DocumentState] = []
        self._redo_stack: list[DocumentState] = []
        self._revision_counter, self._saved_revision = count(1), 0
        self._last_labeled_result: LabeledResult | None = None
        self._pending_edits: tuple[PreparationEdit, ...] = ()  # those of the "prepare" job
        self.runner.input_rejected.connect(self.show_error)
        self.animation.timeline_loaded.connect(self.evaluate_result)

    @property
    def table(self) -> Table | None:
        return self.state.table

    @property
    def settings(self) -> Settings:
        return self.state.settings

    @property
    def labeled_result(self) -> LabeledResult | None:
        return self.state.labeled_result

    @property
    def result(self) -> Result | None:
        return self.labeled_result.result if self.labeled_result else None

    @property
    def question(self) -> Question | None:
        """The question that must be answered before a fit, if any."""
        return self.table.question if self.table and self.settings.parts is None else None

    @property
    def is_fitting(self) -> bool:
        return "fit" in self.runner.jobs

    @property
    def is_evaluating(self) -> bool:
        return "stability" in self.runner.jobs

    @property
    def has_unsaved_changes(self) -> bool:
        return self.state.revision != self._saved_revision

    @property
    def savable_state(self) -> DocumentState | None:
        """The latest state that has a result."""
        states = self.state, *reversed(self._undo_stack)
        return next((state for state in states if state.labeled_result), None)

    @property
    def file_stem(self) -> str:
        """The default file name stem for saved and exported files."""
        return Path(self.saved_path or (self.table.name if self.table else "")).stem

    @property
    def can_replay(self) -> bool:
        return self.result is not None and can_replay(self.result)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def open_source(self, source: DataSource, settings: Settings | None = None) -> None:
        """Read and fit a table. If reading fails, the current state is unchanged."""

        self._start_read(
            source,
            partial(Preparation.from_source, source),
            partial(self.open_preparation, settings=settings),
        )

    def open_example(self, example: Example) -> None:
        self._start_read(
            example.source,
            partial(Preparation.from_example, example),
            lambda preparation: self.open_preparation(
                preparation, example.settings, example.is_step_by_step, example.view
            ),
        )

    def open_preparation(
        self,
        preparation: Preparation,
        settings: Settings | None = None,
        is_step_by_step: bool = False,
        view: ViewOptions | None = None,
    ) -> None:
        """Replace the document with `preparation`, and fit it."""
        state = DocumentState(view=view or ViewOptions()).with_preparation(preparation)
        self.reset_state(replace(state, settings=settings or state.settings))
        self._start_fit(is_step_by_step)

    def is_open_source(self, source: DataSource) -> bool:
        """Return whether `source` differs from the open one in its read options at most."""
        open_source = self.state.source
        return open_source is not None and replace(open_source, options=source.options) == source

    def reload_source(self, source: DataSource) -> None:
        """Read `source` with new options. If it is the open source, this is an undoable edit."""
        if self.is_open_source(source):
            read_source = partial(self.state.preparation.with_source, source)
            self._start_read(source, read_source, self.commit_preparation)
        else:
            self.open_source(source)

    def edit_preparation(self, edit: PreparationEdit) -> None:
        """Run `edit` in a job, after any unfinished edits, and commit the result.

        If an edit fails or is cancelled, the current state is unchanged.
        """
        edits = (*self._pending_edits, edit) if "prepare" in self.runner.jobs else (edit,)
        self._pending_edits, original = edits, self.state.preparation

        def run_edits(preparation: Preparation, progress: ProgressCallback) -> Preparation:
            for each_edit in edits:
                preparation = each_edit(preparation, progress)
            preparation.check_part_count()
            preparation.fill_caches()
            return preparation

        def on_success(preparation: Preparation) -> None:
            if self.settings.parts == original.parts:
                self.commit_preparation(preparation)
            else:  # the parts were changed while the job ran
                self.edit_preparation(run_edits)

        self.runner.start(
            "prepare",
            _("Preparing the data…"),
            lambda job: run_edits(original, job.report_progress),
            on_success,
        )

    def commit_preparation(self, preparation: Preparation) -> None:
        """Make `preparation` current as an undoable edit, and fit it."""
        self.runner.cancel("prepare")
        self._commit_state(self.state.with_preparation(preparation))
        self._start_fit()

    def exclude_selected_rows(self, is_excluded: bool = True) -> None:
        """Exclude the selected rows or, if not `is_excluded`, revert their exclusion."""
        if self.table is None:
            return
        rows = self.selection[get_included_mask(self.table)[self.selection] == is_excluded]
        if len(row_numbers := self.table.source_row_numbers[rows]):
            self.edit_preparation(
                lambda preparation, progress: preparation.with_rows_excluded(
                    row_numbers, is_excluded, progress
                )
            )

    def reset_state(
        self, state: DocumentState, path: Path | None = None, is_saved: bool = True
    ) -> None:
        """Replace the current state and clear the undo history."""
        self.runner.cancel("fit", "prepare")
        self._undo_stack = []
        self._redo_stack = []
        self._last_labeled_result = None
        self.saved_path = path
        self._saved_revision = state.revision if is_saved else -1
        self._set_state(state)
        self.document_opened.emit()

    def mark_saved(self, state: DocumentState, path: Path) -> None:
        history = self.state, *self._undo_stack, *self._redo_stack
        if any(state.table is history_state.table for history_state in history):
            self._saved_revision, self.saved_path = state.revision, path
            self.document_saved.emit(path)
            self.history_changed.emit()

    def change_settings(self, **changes: Any) -> None:
        settings = replace(self.settings, **changes)
        if self.table and settings != self.settings:
            self._commit_edit(settings=settings, labeled_result=None)
            self._start_fit()

    def stop_fit(self) -> None:
        """Stop the running fit early and keep its best result so far."""
        self.runner.request_stop("fit")

    def relabel_group(self, group_number: int, **changes: str | None) -> None:
        """Set a group's `name` or `color`; None restores the default."""
        if self.labeled_result:
            labeled_result = self.labeled_result.with_label(group_number, **changes)
            if labeled_result.labels != self.labeled_result.labels:
                self._commit_edit(labeled_result=labeled_result)

    def set_profiled_columns(self, names: tuple[str, ...]) -> None:
        if self.table and names != self.state.profiled_columns:
            self._commit_edit(profiled_columns=names)

    def set_waves(self, waves: tuple[WaveFile, ...]) -> None:
        if waves != self.state.waves:
            self._commit_edit(waves=waves)

    def merge_groups(self, groups: Sequence[int]) -> None:
        self._start_regrouping(lambda result, _progress: result.merge_groups(groups))

    def select_candidate(self, candidate: Candidate) -> None:
        self._start_regrouping(lambda result, progress: result.with_candidate(candidate, progress))

    def start_replay(self) -> None:
        if self.can_replay:
            self.animation.play(is_step_by_step=True)

    def change_view(self, **changes: Any) -> None:
        self._set_state(replace(self.state, view=replace(self.state.view, **changes)))

    def select_rows(self, rows: IntArray) -> None:
        if not np.array_equal(rows, self.selection):
            self.selection = rows
            self.selection_changed.emit()

    def retranslate_text(self) -> None:
        """Regenerate the suggested names and summaries in the current language."""
        states = self.state, *self._undo_stack, *self._redo_stack
        results = {state.labeled_result.result for state in states if state.labeled_result}

        def summarize_results(job: Job) -> dict[Result, LabeledResult]:
            summaries = {}
            for result in results:
                job.report_progress(0)
                summaries[result] = LabeledResult.from_result(result)
            return summaries

        def on_success(summaries: dict[Result, LabeledResult]) -> None:
            def retranslate_state(state: DocumentState) -> DocumentState:
                labeled_result = state.labeled_result
                if labeled_result and (summary := summaries.get(labeled_result.result)):
                    return replace(state, labeled_result=labeled_result.with_text_of(summary))
                return state

            self._undo_stack = [*map(retranslate_state, self._undo_stack)]
            self._redo_stack = [*map(retranslate_state, self._redo_stack)]
            self._set_state(retranslate_state(self.state))
            self._rebuild_column_profile()
            self._rebuild_scene()

        self.runner.start("retranslate", "", summarize_results, on_success)

    def undo(self) -> None:
        self._restore_state(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        self._restore_state(self._redo_stack, self._undo_stack)

    def show_error(self, error: Diagnostic | None) -> None:
        self.error = error
        if error is None:
            self.failed_source = None
        self.error_changed.emit()

    def can_apply_remedy(self, remedy: Remedy) -> bool:
        """Return False if `remedy` changes read options and there is no source to reload."""
        return self.state.source is not None or not is_read_options_remedy(remedy)

    def apply_remedy(self, remedy: Remedy, failed_source: DataSource | None = None) -> None:
        """Apply a diagnostic's `remedy` to the open table, or to `failed_source` if given."""
        if not is_read_options_remedy(remedy):
            self.change_settings(**remedy.changes)
        elif source := failed_source or self.state.source:
            self.reload_source(replace(source, options=replace(source.options, **remedy.changes)))

    def _start_read(
        self,
        source: DataSource,
        read_source: Callable[[ProgressCallback], Preparation],
        on_success: Callable[[Preparation], None],
    ) -> None:
        def read_table(job: Job) -> Preparation:
            preparation = read_source(job.report_progress)
            preparation.check_part_count()
            preparation.fill_caches()
            return preparation

        def on_failure() -> None:
            self.failed_source = source

        self.show_error(None)
        self.runner.start("read", _("Reading…"), read_table, on_success, on_failure=on_failure)

    def _start_fit(self, is_step_by_step: bool = False) -> None:
        table, settings, previous_result = self.table, self.settings, self._last_labeled_result
        assert table is not None

        def run_fit(job: Job) -> LabeledResult:
            for event in iterate_analysis(table, settings, job.report_progress):
                if isinstance(event, Result):
                    return LabeledResult.from_result(event, previous_result)
                job.report_event(event)
            raise AssertionError("iterate_analysis ended without yielding a Result")

        def on_event(event: Dataset | Step) -> None:
            if isinstance(event, Step):
                self.playback.add_step(event)
            else:
                self._set_dataset(event)
                self._rebuild_scene()

        def on_success(labeled_result: LabeledResult) -> None:
            self._set_state(replace(self.state, labeled_result=labeled_result))
            if labeled_result.result.fit.converged:
                self.animation.play(is_step_by_step)

        def clear_fit() -> None:
            self.playback.load([])
            self._set_dataset(None)
            self._rebuild_scene()

        if self.question:
            self.runner.cancel("fit")
            clear_fit()
            return
        self.playback.start_live_mode()
        self.runner.start("fit", _("Finding groups…"), run_fit, on_success, on_event, clear_fit)

    def _start_regrouping(
        self, transform_result: Callable[[Result, ProgressCallback], Result]
    ) -> None:
        if (labeled_result := self.labeled_result) is None:
            return

        def on_success(regrouped_result: LabeledResult) -> None:
            if self.labeled_result and self.labeled_result.labels == labeled_result.labels:
                self._commit_edit(labeled_result=regrouped_result)
            else:  # a group was relabeled while the job ran
                self._start_regrouping(transform_result)

        def run_regrouping(job: Job) -> LabeledResult:
            result = transform_result(labeled_result.result, job.report_progress)
            return LabeledResult.from_result(result, labeled_result)

        self.runner.start("regroup", _("Placing the rows…"), run_regrouping, on_success)

    def _commit_edit(self, **changes: Any) -> None:
        self._commit_state(replace(self.state, **changes))

    def _commit_state(self, state: DocumentState) -> None:
        assert self.table is not None
        cell_count = self.table.row_count * len(self.table.columns)
        max_depth = min(MAX_UNDO_STEPS, max(2, MAX_UNDO_CELLS // max(cell_count, 1)))
        self._undo_stack, self._redo_stack = [*self._undo_stack, self.state][-max_depth:], []
        self._set_state(replace(state, revision=next(self._revision_counter)))

    def _restore_state(
        self, source_stack: list[DocumentState], target_stack: list[DocumentState]
    ) -> None:
        if source_stack:
            self.runner.cancel("fit", "prepare")
            target_stack.append(self.state)
            state = source_stack.pop()
            # Changing the view options is not an edit, so undo and redo keep them.
            self._set_state(
                replace(state, view=self.state.view) if state.table is self.table else state
            )
            if self.labeled_result is None:
                self._start_fit()

    @pause_jobs()
    def _set_state(self, state: DocumentState) -> None:
        """Make `state` current and emit a signal for each part of it that changed."""
        previous_state, previous_result, self.state = self.state, self.result, state
        self._last_labeled_result = state.labeled_result or self._last_labeled_result
        has_new_result = self.result is not previous_result
        if state.revision != previous_state.revision or state.table is not previous_state.table:
            self.show_error(None)
        if state.table is not previous_state.table:
            self.scene = None
            self._set_dataset(None)
            self.select_rows(np.empty(0, np.intp))
            self.table_changed.emit()
        if state.settings != previous_state.settings:
            self.settings_changed.emit()
        if has_new_result or state.profiled_columns != previous_state.profiled_columns:
            self._rebuild_column_profile()
        if has_new_result:
            self.runner.cancel(*RESULT_JOB_KEYS)
            if self.result:
                self._set_dataset(self.result.dataset)
            self.animation.load_result(self.result)
            self.result_changed.emit()
        if state.labeled_result is not previous_state.labeled_result:
            self.labeled_result_changed.emit()
            if not self.animation.is_loading:  # sharing the GIL would delay its first frames
                self.evaluate_result()
        has_new_colors = _get_group_colors(state) != _get_group_colors(previous_state)
        if (
            state.view != previous_state.view
            or state.table is not previous_state.table
            or (state.labeled_result and (has_new_result or has_new_colors))
        ):
            self._rebuild_scene()
        self.history_changed.emit()

    def _set_dataset(self, dataset: Dataset | None) -> None:
        if dataset is not self.dataset:
            self.dataset = dataset
            self.dataset_changed.emit()

    def _rebuild_column_profile(self) -> None:
        def set_profile(column_profile: ColumnProfile | None) -> None:
            self.column_profile = column_profile
            self.column_profile_changed.emit()

        self.runner.cancel("other columns")
        set_profile(None)
        if result := self.result:
            create_profile = partial(
                ColumnProfile.from_grouping, result.grouping, self.state.profiled_columns
            )
            self.runner.start(
                "other columns", "", lambda job: create_profile(job.report_progress), set_profile
            )

    def _rebuild_scene(self) -> None:
        def set_scene(scene: Scene | None) -> None:
            self.scene = scene
            self.animation.discard_frames()
            self.scene_changed.emit()
            self.animation.set_scene(scene)  # may signal a frame, which observers draw in `scene`

        dataset, state = self.dataset, self.state
        if dataset is None or (table := state.table) is None:
            self.runner.cancel("scene")
            set_scene(None)
            return

        def create_scene(_job: Job) -> Scene:
            return Scene.from_dataset(
                table, dataset, state.settings, state.view, state.labeled_result
            )

        self.runner.start("scene", "", create_scene, set_scene)

    def evaluate_result(self) -> None:
        """Compute the goodness of fit and then the group stability in a background job."""
        labeled_result = self.labeled_result
        if labeled_result is None or labeled_result.stability is not None or self.is_evaluating:
            return

        def update_result(**changes: Any) -> None:
            if self.labeled_result:
                self._set_state(
                    replace(self.state, labeled_result=replace(self.labeled_result, **changes))
                )

        def run_evaluation(job: Job) -> object:
            job.report_event(
                check_result(labeled_result.result, report_fixed_fraction(job.report_progress, 0))
            )
            return compute_stability(labeled_result.result, job.report_progress)

        self.runner.start(
            "stability",
            _("Testing how sure the groups are…"),
            run_evaluation,
            lambda stability: update_result(stability=stability),
            lambda fit_check: update_result(fit_check=fit_check),
        )


def _get_group_colors(state: DocumentState) -> list[str]:
    return [style.color for style in state.labeled_result.styles] if state.labeled_result else []
