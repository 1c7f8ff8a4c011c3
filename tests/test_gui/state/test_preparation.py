"""Tests of the choices that survive an edit of the pipeline, and of the grouping of notes."""

from dataclasses import replace

import pytest

from engine.core.diagnostics import create_count_diagnostic, create_diagnostic
from engine.core.progress import ignore_progress
from engine.core.table import ReadOptions
from engine.core.transforms import Filter, Merge, Pivot, RowExclusion, Units, get_transforms
from gui.state.data_source import DataSource
from gui.state.notes import create_notes
from gui.state.preparation import Preparation

TEXT = "name,a,b,c,d\nw,10,20,30,40\nx,40,30,20,10\ny,25,25,20,30\nz,5,15,35,45\nv,1,2,3,94\n"


@pytest.fixture
def preparation():
    preparation = Preparation.from_source(DataSource(pasted_text=TEXT), ignore_progress)
    return replace(preparation, parts=("a", "b", "c"))


def test_removing_a_merge_restores_its_parts(preparation):
    merged = preparation.with_merge(merge := Merge("a", ("a", "b")), ignore_progress)
    assert merged.parts == ("a", "c")
    assert merged.without_transform(merge, ignore_progress).parts == ("a", "b", "c")


def test_renaming_back_removes_the_step(preparation):
    for merge in (Merge("e", ("a",)), Merge("a", ("e",))):
        preparation = preparation.with_merge(merge, ignore_progress)
    assert (preparation.table.pipeline, preparation.parts) == ((), ("a", "b", "c"))


@pytest.mark.parametrize(
    ("options", "kept_count"),
    [
        (ReadOptions(decimal="."), 2),
        (ReadOptions(header_row=0), 1),  # the column of the filter has another name
        (ReadOptions(is_transposed=True), 0),  # and the row numbers denote columns
    ],
)
def test_new_read_options_keep_the_steps_that_still_apply(preparation, options, kept_count):
    transforms = Filter("a", "<", "30"), RowExclusion((4,))
    filtered = preparation.with_transforms(transforms, ignore_progress)
    reread = filtered.with_source(replace(filtered.source, options=options), ignore_progress)
    assert reread.table.pipeline == transforms[2 - kept_count :]
    assert reread.parts == (("a", "b", "c") if kept_count == 2 else None)


def test_units_are_inferred_for_each_new_pivot():
    analytes = {"SiO2": "%", "MgO": "%", "Ni": "ppm"}
    lines = [
        f"S{index},{name},{index + len(name)}.5,{unit}"
        for index in range(8)
        for name, unit in analytes.items()
    ]
    source = DataSource(pasted_text="\n".join(["sample,analyte,value,unit", *lines]))
    preparation = Preparation.from_source(source, ignore_progress)
    (pivot,) = get_transforms(preparation.table.pipeline, Pivot)
    unpivoted = preparation.without_transform(pivot, ignore_progress)
    assert unpivoted.table.pipeline == ()
    assert (
        Units("ppm", ("Ni",)) in unpivoted.with_transforms([pivot], ignore_progress).table.pipeline
    )


def test_diagnostics_of_one_kind_are_one_note_and_prominent_notes_come_first():
    constants = [create_diagnostic("constant-part", column=name) for name in "ab"]
    exclusions = [
        create_count_diagnostic(
            "rows-left-out", count, row=2, reason=create_diagnostic("negative", column=name)
        )
        for count, name in ((3, "a"), (4, "b"))
    ]
    first_note, second_note = create_notes([*constants, *exclusions])
    assert first_note.text == "7 rows are left out, for 2 reasons." and first_note.is_prominent
    assert first_note.details == tuple(map(str, exclusions))
    assert "“a”, “b”" in second_note.text and not second_note.is_prominent
