"""The export actions. Each prompts for a path, then writes off the GUI thread."""

__lazy_modules__ = [
    "engine.export.csv_file",
    "engine.export.deck.writer",
    "engine.export.result_tables",
    "engine.export.spss_file",
    "engine.export.typing_tool.workbook",
    "engine.export.workbook",
    "engine.models.grouping",
    "engine.projection.viewport",
    "gui.export.animation",
    "gui.export.figure_dialog",
    "gui.export.images",
    "gui.export.report",
    "gui.state.labeled_result",
    "gui.state.overwrite_protection",
    "gui.state.persistence",
    "gui.state.scene",
]

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSizeF
from PySide6.QtWidgets import QWidget

from engine.core.atomic_files import check_not_same_file, write_file_set
from engine.core.diagnostics import InputError, create_diagnostic
from engine.core.progress import ProgressCallback
from engine.core.translation import _
from engine.export.csv_file import write_csv
from engine.export.deck.writer import write_deck
from engine.export.result_tables import build_groups_sheet, build_rows_sheet
from engine.export.spss_file import write_spss_file
from engine.export.typing_tool.workbook import write_typing_tool
from engine.export.workbook import write_workbook
from engine.models.grouping import Grouping
from engine.projection.viewport import Viewport
from gui.export.animation import iter_frames
from gui.export.figure_dialog import FigureDialog, copy_figure
from gui.export.images import write_figure, write_gif
from gui.export.report import Report
from gui.state.document import Document
from gui.state.jobs import Job
from gui.state.labeled_result import LabeledResult
from gui.state.overwrite_protection import (
    COMPANION_SUFFIXES,
    check_not_source_file,
    find_foreign_companion,
    get_companion_paths,
    record_companions,
)
from gui.state.persistence import ANALYSIS_SUFFIX, write_analysis
from gui.state.scene import Scene
from gui.widgets import dialogs
from gui.widgets.painting import Figure

GIF_SIZE = QSizeF(860, 580)

Writer = Callable[[Path, ProgressCallback], None]


class Exporter:
    """The export actions. Each snapshots the document, so later edits do not affect the file."""

    def __init__(self, document: Document, window: QWidget) -> None:
        self._document, self._window = document, window

    def export_rows(self) -> None:
        self._prompt_and_export(
            _("Export rows"), _("{name} rows"), {".csv": _("CSV file")}, self._create_rows_writer()
        )

    def export_groups(self) -> None:
        labeled_result = self._labeled_result

        def write_file(path: Path, _progress: ProgressCallback) -> None:
            sheet = build_groups_sheet(labeled_result.result.grouping, labeled_result.names)
            write_csv(path, sheet)

        self._prompt_and_export(
            _("Export groups"), _("{name} groups"), {".csv": _("CSV file")}, write_file
        )

    def export_workbook(self) -> None:
        file_types = {".xlsx": _("Excel workbook")}
        self._prompt_and_export(
            _("Export a workbook"), _("{name} groups"), file_types, self._create_rows_writer()
        )

    def export_spss_file(self) -> None:
        file_types, write_file = {".sav": _("SPSS file")}, self._create_rows_writer()
        self._prompt_and_export(_("Export rows"), _("{name} rows"), file_types, write_file)

    def export_typing_tool(self) -> None:
        labeled_result, file_types = self._labeled_result, {".xlsx": _("Excel workbook")}
        colors = [style.color for style in labeled_result.styles]

        def write_file(path: Path, progress: ProgressCallback) -> None:
            write_typing_tool(path, labeled_result.result, labeled_result.names, colors, progress)

        title = _("Export a typing tool")
        self._prompt_and_export(title, _("{name} typing tool"), file_types, write_file)

    def export_assigned_rows(
        self, labeled_result: LabeledResult, waves: Sequence[Grouping], source_paths: Sequence[Path]
    ) -> bool:
        """Export the rows of the last of `waves`. None of `source_paths` is overwritten."""
        file_types = {".xlsx": _("Excel workbook"), ".csv": _("CSV file"), ".sav": _("SPSS file")}
        write_file = partial(
            _write_rows,
            labeled_result,
            waves[-1],
            self._document.state.profiled_columns,
            earlier_waves=waves[:-1],
        )
        return self._prompt_and_export(
            _("Export the new rows"), _("{name} groups"), file_types, write_file, source_paths
        )

    def export_report(self) -> None:
        state, file_types = self._document.state, {".pdf": _("PDF file"), ".html": _("Web page")}

        def write_file(path: Path, progress: ProgressCallback) -> None:
            Report.from_state(state, progress).write(path, progress)

        self._prompt_and_export(_("Export a report"), _("{name} report"), file_types, write_file)

    def export_deck(self, template_path: Path | None = None) -> None:
        labeled_result, state = self._labeled_result, self._document.state

        def write_file(path: Path, progress: ProgressCallback) -> None:
            write_deck(
                path,
                labeled_result.result,
                labeled_result.names,
                [style.color for style in labeled_result.styles],
                profiled_columns=state.profiled_columns,
                template_path=template_path,
                stabilities=labeled_result.stability or (),
                progress=progress,
            )

        file_types = {".pptx": _("PowerPoint file")}
        self._prompt_and_export(_("Export slides"), _("{name} slides"), file_types, write_file)

    def export_deck_in_template(self) -> None:
        title, suffixes = _("Choose a PowerPoint template"), (".pptx", ".potx")
        if path := dialogs.prompt_open_path(self._window, title, _("PowerPoint file"), suffixes):
            self.export_deck(path)

    def export_figure(self, figures: Mapping[str, Figure]) -> None:
        def save_figure(title: str, figure: Figure, size: QSizeF, scale: float) -> bool:
            def write_file(path: Path, progress: ProgressCallback) -> None:
                write_figure(path, figure, size, scale, title, progress)

            file_types = {".png": _("PNG picture"), ".svg": _("SVG drawing"), ".pdf": _("PDF file")}
            return self._prompt_and_export(
                _("Export a figure"), _("{name} figure"), file_types, write_file
            )

        if figures:
            FigureDialog(figures, save_figure, self._document, self._window).open()

    def copy_first_figure(self, figures: Mapping[str, Figure]) -> None:
        if figure := next(iter(figures.values()), None):
            copy_figure(figure, self._document)

    def export_animation(self, scene: Scene, viewport: Viewport) -> None:
        labeled_result = self._labeled_result
        options = self._document.animation.options

        def write_file(path: Path, progress: ProgressCallback) -> None:
            frames = iter_frames(scene, viewport, labeled_result, options, progress)
            write_gif(path, frames, GIF_SIZE)

        self._prompt_and_export(
            _("Export the animation"), _("{name} fit"), {".gif": _("GIF animation")}, write_file
        )

    def export_all(self) -> None:
        """Write the analysis, the workbook and the report, with the same file stem."""
        document = self._document
        state = self._document.state
        write_workbook_file = self._create_rows_writer()
        file_types = {ANALYSIS_SUFFIX: _("Analysis, workbook and report")}
        title = _("Save and export all")
        suggested_path = self._suggest_file_set_path()
        if not (path := dialogs.prompt_save_path(self._window, title, suggested_path, file_types)):
            return
        workbook_path, *report_paths = companion_paths = get_companion_paths(path)

        def run_export(job: Job) -> None:
            for target_path in (*companion_paths, path):
                check_not_source_file(state, target_path)
            if foreign_path := find_foreign_companion(path):
                raise InputError(create_diagnostic("foreign-companion", file=foreign_path.name))
            progress = job.report_progress
            report = Report.from_state(state, progress)
            writers: dict[Path, Callable[[Path], None]] = {
                workbook_path: lambda target: write_workbook_file(target, progress),
                **dict.fromkeys(report_paths, lambda target: report.write(target, progress)),
                path: lambda target: write_analysis(target, state, job),
            }
            write_file_set(writers)
            record_companions(path)

        def on_finished(_result: None) -> None:
            document.mark_saved(state, path)
            message = _("Saved {file}, with its workbook and its report.")
            document.status_message_posted.emit(message.format(file=path.name))

        document.runner.start_write(path, _("Exporting…"), run_export, on_finished)

    def _suggest_file_set_path(self) -> Path:
        """Return the open analysis's own path, unless a companion of it may not be replaced."""
        saved_path, table = self._document.saved_path, self._document.table
        assert table is not None
        if saved_path and not find_foreign_companion(saved_path):
            names = [path.name.casefold() for path in get_companion_paths(saved_path)]
            if table.name.casefold() not in names:
                return saved_path
        stem = _("{name} groups").format(name=Path(table.name).stem)
        return dialogs.suggest_path(stem, (ANALYSIS_SUFFIX, *COMPANION_SUFFIXES))

    @property
    def _labeled_result(self) -> LabeledResult:
        assert self._document.labeled_result is not None
        return self._document.labeled_result

    def _create_rows_writer(self) -> Writer:
        return partial(
            _write_rows, self._labeled_result, None, self._document.state.profiled_columns
        )

    def _prompt_and_export(
        self,
        title: str,
        stem_template: str,
        file_types: Mapping[str, str],
        write_file: Writer,
        source_paths: Sequence[Path] = (),
    ) -> bool:
        document, state = self._document, self._document.state
        stem = stem_template.format(
            name=source_paths[-1].stem if source_paths else document.file_stem
        )
        if not (path := dialogs.prompt_save_path(self._window, title, stem, file_types)):
            return False

        def run_export(job: Job) -> None:
            check_not_source_file(state, path)
            for source_path in source_paths:
                check_not_same_file(source_path, path)
            write_file(path, job.report_progress)

        message = _("Exported {file}.").format(file=path.name)
        document.runner.start_write(
            path,
            _("Exporting…"),
            run_export,
            lambda _result: document.status_message_posted.emit(message),
        )
        return True


def _write_rows(
    labeled_result: LabeledResult,
    assigned_grouping: Grouping | None,
    profiled_columns: tuple[str, ...] | None,
    path: Path,
    progress: ProgressCallback,
    earlier_waves: Sequence[Grouping] = (),
) -> None:
    result, names = labeled_result.result, labeled_result.names
    if path.suffix.lower() == ".csv":
        write_csv(path, build_rows_sheet(assigned_grouping or result.grouping, names), progress)
    elif path.suffix.lower() == ".sav":
        write_spss_file(path, assigned_grouping or result.grouping, names, progress)
    else:
        colors = [style.color for style in labeled_result.styles]
        write_workbook(
            path,
            result,
            names,
            colors,
            assigned_grouping,
            profiled_columns,
            progress,
            earlier_waves,
        )
