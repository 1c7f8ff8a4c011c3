"""Conversion between a document state and a `.partwise` file."""

from dataclasses import replace
from pathlib import Path

from engine.serialization import analysis_file
from gui.state.document_state import DocumentState
from gui.state.jobs import Job
from gui.state.labeled_result import LabeledResult
from gui.state.overwrite_protection import check_not_source_file
from gui.state.view_options import ViewOptions

ANALYSIS_SUFFIX = analysis_file.ANALYSIS_SUFFIX


def read_analysis(path: Path, job: Job) -> DocumentState:
    result, labels, view, profiled_columns, waves = analysis_file.load_analysis(
        path, job.report_progress
    )
    labeled_result = replace(LabeledResult.from_result(result), labels=labels)
    view_options = ViewOptions.from_dict(view)
    state = DocumentState(
        result.table, None, result.settings, view_options, labeled_result, profiled_columns, waves
    )
    state.preparation.fill_caches()
    return state


def write_analysis(path: Path, state: DocumentState, job: Job) -> None:
    assert state.labeled_result is not None
    check_not_source_file(state, path)
    result = state.labeled_result.result
    labels = state.labeled_result.labels
    view = state.view.to_dict()
    analysis_file.save_analysis(
        path, result, labels, view, state.profiled_columns, state.waves, job.report_progress
    )
