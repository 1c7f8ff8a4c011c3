"""Every pair of preparation steps works together, and all the outputs agree on the groups."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pptx
import pyreadstat
import pytest

from engine.serialization.analysis_file import load_analysis
from tests.tables import generate_dirichlet_groups
from tests.test_engine.export.test_workbook import read_sheets

STEPS = ("pivot", "join", "filter", "merge", "weight", "units", "missing")
METHOD_OPTIONS = ("--method=dirichlet", "--method=boxcox", "--method=kmeans", "--classes=kind")
OUTPUT_OPTIONS = ("--workbook", "--deck", "--typing-tool", "--spss")
MISSING_CODE = 99999


def generate_cases(method_options, seed=0):
    """Return few (method option, steps) cases that have every pair of two factors' levels."""
    rng = np.random.default_rng(seed)
    cases = list(product(method_options, *[(False, True)] * len(STEPS)))
    pairs = {
        cases[i]: set(combinations(enumerate(cases[i]), 2)) for i in rng.permutation(len(cases))
    }
    uncovered_pairs, selected_cases = set().union(*pairs.values()), []
    while uncovered_pairs:
        method, *flags = case = max(pairs, key=lambda each: len(pairs[each] & uncovered_pairs))
        uncovered_pairs -= pairs[case]
        selected_cases.append(
            (method, [step for step, flag in zip(STEPS, flags, strict=True) if flag])
        )
    return selected_cases


def write_case(directory, parts, attributes, steps):
    """Write the frames as `steps` need them. Return the path, its options and the expected parts.

    `attributes` has the columns "site", "zone", "kind" and "wt".
    """
    expected, parts, names = parts.copy(), parts.astype(float), list(parts)
    options = []
    if "units" in steps:
        parts[names[0]] *= 1000
        options += [f"--unit={names[0]}=g", f"--unit={'+'.join(names[1:])}=kg"]
    if "missing" in steps:
        parts.iloc[5, 1], expected.iloc[5, 1] = MISSING_CODE, np.nan
        options += [f"--missing={MISSING_CODE}", "--blanks=unknown"]
    if "merge" in steps:
        name = names[0]
        expected[name] += expected.pop(names[-1])
        options.append(f"--merge={name}={name}+{names[-1]}")
    if "filter" in steps:
        expected = expected[attributes.zone != "east"]
        options.append("--where=zone!=east")
    options += ["--weight=wt"] * ("weight" in steps)
    if "weight" not in steps:
        attributes = attributes.drop(columns="wt")
    if "join" in steps:
        attributes[::-1].to_csv(directory / "sites.csv", index=False)
        attributes = attributes[["site"]]
        options.append(f"--join={directory / 'sites.csv'}")
    frame = attributes.join(parts)
    if "pivot" in steps:
        frame = frame.melt(list(attributes), var_name="item", value_name="amount")
        options += ["--pivot=item", "--values=amount", "--by=site"]
    frame.to_csv(directory / "table.csv", index=False)
    return directory / "table.csv", options, expected


def assert_outputs_agree(directory, summary):
    """Return the groups of rows.csv, having compared them with those of each other output."""
    rows = pd.read_csv(directory / "rows.csv")
    groups = pd.read_csv(directory / "groups.csv").query("group > 0")
    sizes = [int((rows.group == number).sum()) for number in groups.group]
    assert sizes == summary["sizes"] == groups.rows.tolist()
    assert rows.group.isna().sum() == summary["left_out"]
    np.testing.assert_array_equal(pyreadstat.read_sav(directory / "rows.sav")[0].group, rows.group)
    header, *cells = read_sheets(directory / "workbook.xlsx")["Rows"]
    workbook_groups = [row[header.index("group")] for row in cells]
    np.testing.assert_array_equal(pd.to_numeric(workbook_groups), rows.group)
    shapes = [
        each
        for slide in pptx.Presentation(directory / "slides.pptx").slides
        for each in slide.shapes
    ]
    slide_text = " ".join(shape.text for shape in shapes if shape.has_text_frame)
    assert all(name in slide_text for name in groups.name[groups.rows > 0])
    return rows.group


def assert_case_works(run_cli, directory, parts, attributes, method_option, steps):
    path, options, expected = write_case(directory, parts, attributes, steps)
    options += [method_option, *["--groups=2"] * method_option.startswith("--method")]
    summary = run_cli("fit", path, *options, *OUTPUT_OPTIONS, "--out", directory / "fit")
    groups = assert_outputs_agree(directory / "fit", summary)
    assert set(read_sheets(directory / "fit" / "typing_tool.xlsx")["Batch"][0]) >= set(parts)

    analysis_path = directory / "fit" / "analysis.partwise"
    dataset = load_analysis(analysis_path).result.dataset
    actual = pd.DataFrame(dataset.selected_values, columns=dataset.selected_parts)
    assert set(actual) == set(expected)
    np.testing.assert_allclose(actual[list(expected)], expected)

    summary = run_cli("assign", analysis_path, path, *OUTPUT_OPTIONS, "--out", directory / "next")
    is_predicted = attributes.kind.isna() | method_option.startswith("--method")
    new_groups = assert_outputs_agree(directory / "next", summary)
    np.testing.assert_array_equal(new_groups[is_predicted], groups[is_predicted])


@pytest.mark.parametrize(("method_option", "steps"), generate_cases(METHOD_OPTIONS), ids=str)
def test_steps_methods_and_outputs_work_together(run_cli, tmp_path, method_option, steps):
    shares, groups = generate_dirichlet_groups((35, 25), part_count=4)
    # With the merge, these are the parts of the soil texture diagram.
    parts = pd.DataFrame((100 * shares).round(2), columns=["sand", "silt", "clay", "gravel"])
    attributes = pd.DataFrame(
        {
            "site": [f"S{index}" for index in range(60)],
            "zone": ["north", "south", "east"] * 20,
            "kind": np.where(np.arange(60) % 4, np.where(groups == 1, "dune", "marsh"), None),
            "wt": np.linspace(0.5, 2, 60).round(2),
        }
    )
    assert_case_works(run_cli, tmp_path, parts, attributes, method_option, steps)
