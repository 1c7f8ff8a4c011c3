"""Dialog that assigns the rows of new files to the current groups, and compares them as waves."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QWidget

from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.table import Column
from engine.core.translation import _, join_sentences, ngettext
from engine.models.grouping import Grouping
from engine.models.model import NO_GROUP
from engine.prediction.assignment import MismatchError, list_assignment_diagnostics
from engine.prediction.column_matching import ColumnMatches, UnmatchedPartsError
from engine.prediction.wave_file import WaveFile
from engine.prediction.waves import (
    WaveComparison,
    compare_waves,
    describe_ignored_weights,
    describe_wave_method,
    summarize_shifts,
)
from engine.preprocessing.loading import TABLE_SUFFIXES
from engine.selection.result import Result
from engine.summaries.part_names import strip_common_prefix
from engine.summaries.weighting import describe_weight_column
from gui.export.exporter import Exporter
from gui.figures.projection_plot import ProjectionPlot
from gui.figures.scene_plots import plot_assigned_rows
from gui.figures.waves import WaveChart
from gui.state.data_source import DataSource
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.labeled_result import GroupStyle, LabeledResult
from gui.state.scene import Scene
from gui.state.theme import NO_GROUP_COLOR
from gui.widgets import dialogs
from gui.widgets.controls import (
    STRETCH,
    ValueComboBox,
    clear_layout,
    create_button,
    create_frame,
    create_hbox,
    create_label,
    create_scroll_area,
    create_vbox,
    format_tooltip,
)
from gui.widgets.diagnostic_list import NoteList
from gui.widgets.figure_view import AutoHeightView, FigureView

MAX_PLOTTED_ROWS = 3000
MIN_CHART_WIDTH_PX = 420
INITIAL_SIZE = QSize(1060, 660)


@dataclass(frozen=True, eq=False)
class _Wave:
    """A file in the dialog. It has a `grouping` or an `error` once it has been assigned."""

    source: DataSource | None  # None if it was kept in the analysis
    file: WaveFile | None = None  # None until it has been read
    grouping: Grouping | None = None
    error: InputError | None = None  # shown here: its remedies do not apply to the open table
    plot: ProjectionPlot | None = None  # of `grouping`, if the result has a scene


def _assign_wave(result: Result, scene: Scene | None, wave: _Wave, job: Job) -> _Wave:
    file = wave.file
    try:
        if file is None:
            assert wave.source is not None
            file = WaveFile(wave.source.read_table(job.report_progress))
        grouping = file.assign_rows(result)
    except InputError as error:
        return _Wave(wave.source, file, error=error)
    plot = plot_assigned_rows(scene, grouping, MAX_PLOTTED_ROWS) if scene else None
    return _Wave(wave.source, file, grouping, plot=plot)


def create_wave_chart(labeled_result: LabeledResult, comparison: WaveComparison) -> WaveChart:
    styles = [GroupStyle(NO_GROUP, _("No group"), NO_GROUP_COLOR), *labeled_result.styles]
    return WaveChart(comparison, tuple(styles[group] for group in comparison.occupied_groups))


class AssignDialog(QDialog):
    def __init__(
        self, document: Document, exporter: Exporter, path: Path | None, parent: QWidget
    ) -> None:
        """Compare the waves that the analysis keeps, followed by the file at `path`, if any."""
        super().__init__(parent)
        self.setWindowTitle(_("Sort a new file into these groups"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        assert document.labeled_result is not None
        self._document, self._exporter = document, exporter
        self._labeled_result = document.labeled_result
        scene = document.scene
        self._scene = scene if scene and scene.result is document.result else None
        self._waves = [_Wave(None, file) for file in document.state.waves]
        self._waves += [_Wave(DataSource(path))] if path else []
        self._unchecked_waves = document.state.waves if path else ()  # see `_keep_waves`
        self.match_combos: dict[str, ValueComboBox] = {}

        self.headline_label = create_label(role="headline")
        self.message_label, self.summary_label = create_label(), create_label()
        self.note_list = NoteList(lambda _remedy: False, lambda _remedy: None)
        self._prompt_layout = create_vbox()
        self.sheet_combo = ValueComboBox(_("Sheet"))
        self.sheet_combo.value_selected.connect(
            lambda sheet: self._change_read_options(sheet=sheet)
        )
        self.sheet_combo.hide()
        self.wave_view = AutoHeightView(_("How the groups' sizes have shifted"))
        self.wave_view.setMinimumWidth(MIN_CHART_WIDTH_PX)
        self.plot_view = FigureView(_("The new rows"))
        wave_frame = create_frame(create_vbox(self.wave_view, STRETCH, margin=10), "card")
        wave_layout = create_vbox(self.summary_label, self.note_list, wave_frame, spacing=8)
        wave_layout.setStretchFactor(wave_frame, 1)
        wave_area = create_scroll_area(create_frame(wave_layout))
        plot_frame = create_frame(create_vbox(self.plot_view, margin=10), "card")
        figures_layout = create_hbox(wave_area, plot_frame, spacing=10)
        figures_layout.setStretch(0, 6)
        figures_layout.setStretch(1, 5)
        self._figures_frame = create_frame(figures_layout)
        self.add_wave_button = create_button(_("Add a later wave…"), self._add_wave)
        self.remove_wave_button = create_button(_("Remove the last wave"), self._remove_wave)
        self.keep_checkbox = QCheckBox(_("Keep in the analysis"))
        self.keep_checkbox.setToolTip(
            format_tooltip(_("Save these waves’ rows with the analysis, to compare them again."))
        )
        self.keep_checkbox.setChecked(path is None)
        self.keep_checkbox.toggled.connect(self._keep_waves)
        self.export_button = create_button(_("Export the new rows…"), self._export_rows, "primary")
        self._export_figure_button = create_button(_("Export a figure…"), self._export_figure)
        button_layout = create_hbox(
            self.add_wave_button,
            self.remove_wave_button,
            self.keep_checkbox,
            self.sheet_combo,
            STRETCH,
            create_button(_("Close"), self.reject),
            self._export_figure_button,
            self.export_button,
        )
        layout = create_vbox(
            self.headline_label,
            self.message_label,
            self._prompt_layout,
            self._figures_frame,
            button_layout,
            margin=14,
            spacing=10,
        )
        layout.setStretchFactor(self._figures_frame, 1)
        self.setLayout(layout)
        self.resize((self.screen().availableSize() - QSize(16, 48)).boundedTo(INITIAL_SIZE))
        self.finished.connect(lambda: document.runner.cancel("assign"))
        self._update_waves()

    @property
    def grouping(self) -> Grouping | None:
        """That of the last wave, once every wave has one."""
        return self._current_wave.grouping

    @property
    def _current_wave(self) -> _Wave:
        """The first wave that has no grouping, or else the last."""
        return next((wave for wave in self._waves if wave.grouping is None), self._waves[-1])

    def _replace_wave(self, *new_waves: _Wave) -> None:
        index = self._waves.index(self._current_wave)
        self._waves[index : index + 1] = new_waves
        self._update_waves()

    def _update_waves(self) -> None:
        """Show the current wave, and assign it if that is still to do."""
        wave, runner = self._current_wave, self._document.runner
        runner.cancel("assign")
        self._keep_waves()
        self._show_wave(wave)
        if not (wave.grouping or wave.error):
            job_function = partial(_assign_wave, self._labeled_result.result, self._scene, wave)
            runner.start("assign", _("Sorting the new rows…"), job_function, self._replace_wave)

    def _keep_waves(self) -> None:
        """Keep the waves in the document if the box is checked, or else only the earlier ones."""
        files = tuple(
            wave.file for wave in self._waves if wave.file and (wave.grouping or not wave.source)
        )
        self._document.set_waves(files if self.keep_checkbox.isChecked() else self._unchecked_waves)

    def _add_wave(self) -> None:
        path = dialogs.prompt_open_path(self, _("Add a later wave"), _("Tables"), TABLE_SUFFIXES)
        if path and self.grouping:
            self._waves.append(_Wave(DataSource(path)))
            self.keep_checkbox.setChecked(True)
            self._update_waves()

    def _remove_wave(self) -> None:
        if self._current_wave.source is None:  # removing a kept wave edits the analysis
            kept_file = self._current_wave.file
            self._unchecked_waves = tuple(
                each for each in self._unchecked_waves if each is not kept_file
            )
        self._replace_wave()

    def _list_groupings(self) -> list[Grouping]:
        return [wave.grouping for wave in self._waves if wave.grouping]

    def _change_read_options(self, **changes: object) -> None:
        if source := self._current_wave.source:
            options = replace(source.options, **changes)  # type: ignore[arg-type]
            self._replace_wave(_Wave(replace(source, options=options)))

    def _retry_assignment(self, matches: ColumnMatches, ignore_mismatch: bool = False) -> None:
        wave = self._current_wave
        assert wave.file is not None
        file = WaveFile(wave.file.table, {**wave.file.matches, **matches}, ignore_mismatch)
        self._replace_wave(_Wave(wave.source, file))

    def _show_wave(self, wave: _Wave) -> None:
        grouping, table = wave.grouping, wave.file and wave.file.table
        clear_layout(self._prompt_layout)
        self.message_label.clear()
        self.summary_label.clear()
        self.note_list.show_diagnostics(())
        self.remove_wave_button.setVisible(len(self._waves) > 1)
        # The column-matching form replaces the figures. Other errors leave their space empty.
        size_policy = self._figures_frame.sizePolicy()
        size_policy.setRetainSizeWhenHidden(not isinstance(wave.error, UnmatchedPartsError))
        self._figures_frame.setSizePolicy(size_policy)
        self._figures_frame.setHidden(wave.error is not None)
        for button in (self.add_wave_button, self.export_button, self._export_figure_button):
            button.setEnabled(grouping is not None)
        if table:
            self.sheet_combo.set_options({name: name for name in table.sheets}, table.options.sheet)
            self.sheet_combo.setVisible(len(table.sheets) > 1 and wave.source is not None)
        self.wave_view.show_figure(None)
        self.plot_view.show_figure(wave.plot)
        if grouping:
            self._show_grouping(grouping)
        elif wave.error:
            self._show_error(wave.error, table.columns if table else ())
            if table and wave.source is None:
                reason = wave.error.diagnostic
                diagnostic = create_diagnostic("bad-wave", file=table.name, reason=reason)
                self.headline_label.setText(str(diagnostic))
        else:
            self.headline_label.setText(_("Sorting the new rows…"))
        self.message_label.setVisible(bool(self.message_label.text()))

    def _show_grouping(self, grouping: Grouping) -> None:
        row_count, unassigned_count = len(grouping.valid_rows), int(grouping.group_sizes[NO_GROUP])
        template = ngettext(
            "{count:,} row of “{file}” is sorted.",
            "{count:,} rows of “{file}” are sorted.",
            row_count,
        )
        unassigned_template = ngettext(
            "{count:,} row fits no group.", "{count:,} rows fit no group.", unassigned_count
        )
        sentences = [
            template.format(count=row_count, file=grouping.table.name),
            unassigned_template.format(count=unassigned_count) * bool(unassigned_count),
        ]
        labeled_result = self._labeled_result
        comparison = compare_waves([labeled_result.result.grouping, *self._list_groupings()])
        sentences += describe_weight_column(grouping) * comparison.is_weighted
        self.headline_label.setText(" ".join(filter(None, sentences)))
        summary = summarize_shifts(comparison, labeled_result.names)
        self.summary_label.setText(join_sentences([summary, *describe_ignored_weights(comparison)]))
        self.note_list.show_diagnostics(list_assignment_diagnostics(grouping))
        self.wave_view.show_figure(create_wave_chart(labeled_result, comparison))
        self.wave_view.setToolTip(format_tooltip(describe_wave_method(comparison)))

    def _show_error(self, error: InputError, columns: tuple[Column, ...]) -> None:
        self.headline_label.setText(str(error))
        if not isinstance(error, UnmatchedPartsError):
            remedy_buttons = [
                create_button(str(remedy), partial(self._change_read_options, **remedy.changes))
                for remedy in error.diagnostic.remedies
            ]
            if isinstance(error, MismatchError):
                self.message_label.setText(
                    _("Rows may change groups for that reason alone. Correct the file if you can.")
                )
                assign_ignoring_mismatch = partial(self._retry_assignment, {}, ignore_mismatch=True)
                remedy_buttons.append(
                    create_button(_("Sort the rows anyway"), assign_ignoring_mismatch)
                )
            self._prompt_layout.addWidget(create_frame(create_hbox(*remedy_buttons, STRETCH)))
            return
        sentences = [_("Say which column holds each part.")]
        if suggestion := error.describe_suggestion():
            sentences += [*suggestion, _("Check that they ask the same thing.")]
        self.message_label.setText(join_sentences(sentences))
        fitted_columns = self._labeled_result.result.table.columns
        part_labels = strip_common_prefix(tuple(column.name for column in fitted_columns))
        form, self.match_combos = QFormLayout(), {}
        options: dict[str | None, str] = {"": _("Choose…")}
        column_labels = strip_common_prefix(tuple(column.name for column in columns))
        options.update((name, column_labels.get(name, name)) for name in error.candidates)
        options[None] = _("It is not in this file")

        def assign_with_matches() -> None:
            matches = {part: combo.value for part, combo in self.match_combos.items()}
            self._retry_assignment(matches)

        def update_button() -> None:
            assign_button.setEnabled(all(combo.value != "" for combo in self.match_combos.values()))

        assign_button = create_button(_("Sort the rows"), assign_with_matches, "primary")
        self.assign_button = assign_button
        for part in error.parts:
            combo_box = self.match_combos[part] = ValueComboBox(part)
            combo_box.set_options(options, error.suggestions.get(part, ""))
            for index, name in enumerate(error.candidates, 1):
                combo_box.setItemData(index, format_tooltip(name), Qt.ItemDataRole.ToolTipRole)
            combo_box.value_selected.connect(update_button)
            label = create_label(part_labels.get(part, part), word_wrap=False)
            label.setToolTip(format_tooltip(part))
            form.addRow(label, combo_box)
        update_button()
        layout = create_vbox(form, create_hbox(assign_button, STRETCH), STRETCH)
        self._prompt_layout.addWidget(create_scroll_area(create_frame(layout)))

    def _export_rows(self) -> None:
        assert self.grouping is not None
        paths = [wave.source.path for wave in self._waves if wave.source and wave.source.path]
        waves = self._list_groupings()
        if self._exporter.export_assigned_rows(self._labeled_result, waves, paths):
            self.accept()

    def _export_figure(self) -> None:
        views = (self.wave_view, self.plot_view)
        self._exporter.export_figure(
            {view.accessibleName(): view.figure for view in views if view.figure}
        )
