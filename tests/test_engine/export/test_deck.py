import io
import itertools
import shutil
import subprocess
import zipfile
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pptx
import pytest
from pptx.util import Inches
from python_calamine import CalamineWorkbook

from engine.core.diagnostics import InputError
from engine.core.progress import CancelledError
from engine.core.settings import Settings
from engine.core.transforms import Filter, Join, Pivot, Weight
from engine.export.deck.writer import write_deck
from engine.preprocessing.pipeline.application import apply_pipeline
from engine.selection.analysis import run_analysis
from engine.summaries.labels import get_group_colors, get_group_names
from engine.summaries.profiles import compute_profiles
from tests.tables import EXAMPLES_DIRECTORY, create_table, generate_dirichlet_groups
from tests.test_engine.analyses import SETTINGS_BY_MODEL_KIND, get_cached_analysis

AWKWARD_TEXTS = ["=1+1", "{=A1} %s", "https://example.org", "<r>&</r>", "007"]
SHARES, TRUE_GROUPS = generate_dirichlet_groups((120, 80), part_count=5)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 200)


@cache
def get_survey_result():
    table = create_table(
        SHARES * 1440,
        AWKWARD_TEXTS,
        email=[f"person{index}@example.com" for index in range(200)],
        owner=np.where((TRUE_GROUPS == 1) | (np.arange(200) % 4 == 0), "yes\x00\x0b", "no"),
        weight=WEIGHTS,
    )
    pipeline = Filter("email", "!=", "person0@example.com"), Weight("weight")
    return run_analysis(
        apply_pipeline(table, pipeline), Settings(method="dirichlet", group_count=2)
    )


@cache
def get_crowded_result():
    """Return 12 groups of 120 parts, with long English and Japanese names."""
    shares, groups = generate_dirichlet_groups((25,) * 12, 120, 400, dominance_ratio=20)
    wordings = [
        "spending on things for the house and the garden",
        "休日に家族と過ごす時間の長さ" * 2,
    ]
    names = [f"{index} {wordings[index % 2]}" for index in range(120)]
    columns = {f"{wordings[0]} {wordings[1]}?": [f"{n} {wordings[0]}" for n in groups]}
    return run_analysis(
        create_table(shares, names, **columns), Settings(method="kmeans", group_count=12)
    )


@pytest.fixture
def export_deck(tmp_path):
    def export_deck(result, names=None, colors=None, **options):
        names = names or get_group_names(compute_profiles(result.grouping))
        path = tmp_path / "slides.pptx"
        write_deck(path, result, names, colors or get_group_colors(len(names)), **options)
        return pptx.Presentation(path)

    return export_deck


def read_tables(slide):
    tables = [shape.table for shape in slide.shapes if shape.has_table]
    return [[[cell.text for cell in row.cells] for row in table.rows] for table in tables]


def get_chart(slide):
    return next(shape.chart for shape in slide.shapes if shape.has_chart)


def read_package(path):
    with zipfile.ZipFile(path) as package:
        return b"".join(name.encode() + package.read(name) for name in package.namelist())


def assert_shapes_fit(presentation):
    for slide in presentation.slides:
        boxes = [(s.left, s.top, s.left + s.width, s.top + s.height) for s in slide.shapes]
        assert min(map(min, boxes)) >= 0
        assert max(box[2] for box in boxes) <= presentation.slide_width + 10
        assert max(box[3] for box in boxes) <= presentation.slide_height + 10
        for first, second in itertools.combinations(boxes, 2):
            overlaps = np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2])
            assert overlaps.min() <= 10


def test_slides_have_the_users_names_and_colors_and_weighted_figures(export_deck):
    result = get_survey_result()
    slides = export_deck(result, ["Owners", "Renters"], ["#112233", "#ffeedd"]).slides
    assert [slide.shapes.title.text for slide in slides] == [
        *("Groups in made-up", "2 groups at a glance", "How the groups compare"),
        *("How the groups compare, in amounts", "A · Owners", "B · Renters"),
        *("Who is in each group", "Method"),
    ]
    weights = WEIGHTS[1:] * (result.grouping.groups[1:] == [[1], [2]])
    plot = get_chart(slides[1]).plots[0]
    assert list(plot.categories) == ["Owners", "Renters"]
    assert plot.series[0].values == pytest.approx(weights.sum(axis=1) / WEIGHTS[1:].sum())
    assert [str(p.format.fill.fore_color.rgb) for p in plot.series[0].points] == [
        "112233",
        "FFEEDD",
    ]
    means = weights[1] @ SHARES[1:] / weights[1].sum()
    plot = get_chart(slides[5]).plots[0]
    assert dict(zip(plot.categories, plot.series[0].values, strict=True)) == pytest.approx(
        dict(zip(AWKWARD_TEXTS, means, strict=True))
    )
    members, parts = read_tables(slides[5])
    assert (parts[1][0], parts[1][3]) == (AWKWARD_TEXTS[1], f"{1440 * means[1]:.0f}")
    assert members[1][0] == "owner\nno"
    assert next(row for row in read_tables(slides[6])[0] if row[0] == "yes")[2] == "100% B"
    assert "Kish, L. (1965)" in slides[7].notes_slide.notes_text_frame.text


def test_text_stays_text_in_the_charts_workbooks(export_deck):
    slides = export_deck(get_survey_result(), ["=SUM(A1)", "bell\x07\ud800"]).slides
    for slide, expected in ((slides[1], ["=SUM(A1)", "bell"]), (slides[4], AWKWARD_TEXTS)):
        blob = get_chart(slide).part.chart_workbook.xlsx_part.blob
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(blob))
        rows = workbook.get_sheet_by_name("Sheet1", load_merged_cells=False).to_python()
        assert {row[0] for row in rows[1:]} == set(expected)
        assert not any(
            tag in read_package(io.BytesIO(blob)) for tag in (b"<f>", b"<f ", b"<hyperlink")
        )


def test_no_identifier_is_disclosed_even_by_a_filter(export_deck, tmp_path):
    export_deck(get_survey_result())
    package = read_package(tmp_path / "slides.pptx")
    assert b"email != (withheld)" in package and b"example.com" not in package


def test_filters_on_columns_that_a_pivot_drops_are_stated_or_withheld(export_deck, tmp_path):
    line_ids = [f"L{index}" for index in range(SHARES.size)]
    lines = create_table(
        SHARES.reshape(-1, 1),
        ["amount"],
        line=line_ids,
        customer=np.repeat([f"C{index}" for index in range(200)], 5),
        category=list("abcde") * 200,
    )
    emails = [f"{line_id}@example.com" for line_id in line_ids]
    clerks = create_table(np.ones((SHARES.size, 1)), ["count"], line=line_ids, email=emails)
    pipeline = (
        Join(clerks, "line", "line"),
        Pivot(("category",), ("amount",), ("customer",)),
        Filter("category", "!=", "e"),
        Filter("email", "!=", emails[0]),
    )
    settings = Settings(method="kmeans", group_count=2)
    export_deck(run_analysis(apply_pipeline(lines, pipeline), settings))
    package = read_package(tmp_path / "slides.pptx")
    assert b"category != e" in package
    assert b"email != (withheld)" in package and b"example.com" not in package


@pytest.mark.parametrize("model_kind", SETTINGS_BY_MODEL_KIND)
def test_every_model_kind_is_exported(export_deck, model_kind):
    result = get_cached_analysis(model_kind)
    presentation = export_deck(result)
    assert_shapes_fit(presentation)
    shares = get_chart(presentation.slides[1]).plots[0].series[0].values
    assert shares == pytest.approx(result.grouping.group_shares[1:])


def test_one_group_is_compared_with_nothing(export_deck):
    slides = export_deck(get_survey_result().merge_groups([1, 2])).slides
    titles = [slide.shapes.title.text for slide in slides]
    assert titles[1:] == ["1 group at a glance", "A · All rows", "Method"]


def test_many_groups_and_long_names_are_neither_elided_nor_overlapping(export_deck):
    assert_shapes_fit(presentation := export_deck(get_crowded_result()))
    banner_slides = [s for s in presentation.slides if s.shapes.title.text.startswith("Who")]
    assert min(len(read_tables(slide)[0]) for slide in banner_slides) > 2
    assert not any("…" in "".join(slide.element.itertext()) for slide in presentation.slides)


def test_part_name_that_a_group_name_elides_is_shown_in_full(export_deck):
    names = [f"{n} {'spending on things for the house and the garden ' * 2}{n}" for n in range(5)]
    result = run_analysis(create_table(SHARES, names), Settings(method="kmeans", group_count=2))
    assert all("…" in name for name in get_group_names(compute_profiles(result.grouping)))
    assert not any("…" in "".join(slide.element.itertext()) for slide in export_deck(result).slides)


@pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")),
    reason="LibreOffice or Poppler is not installed",
)
def test_no_table_reaches_the_footnote_when_libreoffice_renders_it(export_deck, tmp_path):
    _cover, *slides = export_deck(get_crowded_result()).slides
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command += ["--convert-to", "pdf", "--outdir", tmp_path, tmp_path / "slides.pptx"]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    subprocess.run(["pdftotext", "-bbox", tmp_path / "slides.pdf"], check=True)
    _cover, *pages = ElementTree.parse(tmp_path / "slides.html").iterfind(".//{*}page")
    for number, (slide, page) in enumerate(zip(slides, pages, strict=True), 2):
        text_boxes = [s for s in slide.shapes if s.has_text_frame and not s.is_placeholder]
        note = max(text_boxes, key=lambda shape: shape.top)
        low_words = [word.text for word in page if float(word.get("yMax")) > note.top.pt]
        assert sorted(low_words) == sorted([*note.text.split(), str(number)])


def write_template(path):
    """Write a 4:3 template with a confidential slide, which a layout links to."""
    template = pptx.Presentation()
    template.slide_width = Inches(10.5)
    template.core_properties.author = "Secret author"
    slide = template.slides.add_slide(template.slide_layouts[1])
    slide.shapes.title.text = slide.notes_slide.notes_text_frame.text = "Secret plan"
    template.slide_layouts[5].name = "House style"
    template.slide_layouts[5].placeholders[0].click_action.target_slide = slide
    template.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"presentation.main", b"template.main"))
    return path


def test_template_gives_its_design_and_none_of_its_content(export_deck, tmp_path):
    template_path = write_template(tmp_path / "house.potx")
    presentation = export_deck(get_survey_result(), template_path=template_path)
    assert presentation.slide_width == Inches(10.5)
    assert {s.slide_layout.name for s in presentation.slides} == {"Title Slide", "House style"}
    assert_shapes_fit(presentation)
    for text in (b"Secret", b"thumbnail.jpeg"):
        assert text in read_package(template_path)
        assert text not in read_package(tmp_path / "slides.pptx")


def test_template_is_not_overwritten(export_deck, tmp_path):
    original = write_template(path := tmp_path / "slides.pptx").read_bytes()
    with pytest.raises(InputError):
        export_deck(get_survey_result(), template_path=path)
    assert path.read_bytes() == original


def test_unusable_templates_are_refused_before_the_fit(get_cli_error, tmp_path):
    template_bytes = write_template(tmp_path / "house.potx").read_bytes()
    (tmp_path / "cut.potx").write_bytes(template_bytes[:5000])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("readme.txt", "text")
    template = pptx.Presentation()
    for layout in [layout for layout in template.slide_layouts if layout.name != "Blank"]:
        template.slide_layouts.remove(layout)
    template.save(tmp_path / "blank.pptx")
    command = "fit", tmp_path / "absent.csv", "--out", tmp_path, "--deck-template"
    for name in ("cut.potx", "other.zip", "absent.potx"):
        assert f"“{name}” cannot be opened as a" in get_cli_error(*command, tmp_path / name)
    assert "has no layout with a title" in get_cli_error(*command, tmp_path / "blank.pptx")


def test_cancelled_export_writes_nothing(export_deck, tmp_path):
    def cancel_at_end(fraction):
        if fraction == 1:
            raise CancelledError

    with pytest.raises(CancelledError):
        export_deck(get_survey_result(), progress=cancel_at_end)
    assert not list(tmp_path.iterdir())


def test_commands_write_the_deck_and_keep_an_edited_one(run_cli, get_cli_error, tmp_path):
    command = "fit", EXAMPLES_DIRECTORY / "customers.csv", "--method=kmeans", "--groups=3", "--deck"
    assert "--deck needs a folder" in get_cli_error(*command)
    run_cli(*command, "--out", tmp_path)
    new_path = EXAMPLES_DIRECTORY / "customers_next_month.csv"
    summary = run_cli(
        "assign", tmp_path / "analysis.partwise", new_path, "--deck", "--out", tmp_path / "new"
    )
    shares = (
        get_chart(pptx.Presentation(tmp_path / "new" / "slides.pptx").slides[1])
        .plots[0]
        .series[0]
        .values
    )
    assert np.array(shares) / sum(shares) == pytest.approx(
        np.divide(summary["sizes"], sum(summary["sizes"]))
    )
    (tmp_path / "slides.pptx").write_bytes(b"edited")
    assert "slides.pptx" in get_cli_error(*command, "--out", tmp_path)
    assert (tmp_path / "slides.pptx").read_bytes() == b"edited"
