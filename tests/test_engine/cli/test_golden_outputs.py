"""Golden outputs of `inspect`, `fit` and `assign`: one JSON file in `golden/` for each case.

After an intended change of behavior, regenerate the files and review their diff:

    PARTWISE_UPDATE_GOLDEN=1 python -m pytest tests/test_engine/cli/test_golden_outputs.py

Structure, text and integers are compared exactly, and floats within the tolerances below. A new
case must not depend on rounding error. On x86-64, check that it also passes with
`NPY_DISABLE_CPU_FEATURES=X86_V3 OPENBLAS_CORETYPE=Nehalem`.
"""

import csv
import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from python_calamine import CalamineWorkbook

from engine import __version__
from tests.shapes import (
    add_missing_values,
    add_structural_zeros,
    generate_shaped_groups,
    sample_counts,
)
from tests.tables import EXAMPLES_DIRECTORY, generate_dirichlet_groups

GOLDEN_DIRECTORY = Path(__file__).parent / "golden"
# Another BLAS kernel or SIMD level changes the last digits, and EM amplifies the difference.
RELATIVE_TOLERANCE = 1e-6
# rows.csv rounds probabilities to 8 decimals, so the last one may differ by 1.
ABSOLUTE_TOLERANCE = 2e-8
STORED_DIGITS = 9
# The number of rows of a per-row output that are stored in full, after the header.
STORED_ROW_COUNT = 4
# A longer column of group labels is stored as its SHA-256 digest.
MAX_STORED_LABEL_COUNT = 1000

# Each value is the name of an input table, followed by the options of `fit`.
FIT_CASES = {
    "auto": "shares",
    "auto_given_groups": "shares --groups=2",
    "auto_one_group": "one_group",
    "auto_close_call": "overlapping --most-groups=2",
    "auto_correlated": "correlated",
    "auto_curved": "curved",
    "auto_correlated_zeros": "correlated_zeros --most-groups=4",
    "auto_counts": "counts",
    "auto_correlated_counts": "correlated_counts --most-groups=3",
    "auto_zeros": "zeros --most-groups=4",
    "auto_blanks": "blanks --most-groups=4",
    "auto_noise_component": "noise --most-groups=4",
    "auto_duplicate_rows": "duplicates --most-groups=4",
    "auto_invalid_rows": "invalid --most-groups=4",
    "auto_measurements": "measurements --raw",
    "auto_subsampled": "large --most-groups=4",
    "auto_subsampled_correlated": "large_correlated --most-groups=3",
    "dirichlet": "shares --method=dirichlet",
    "dirichlet_given_groups": "shares --method=dirichlet --groups=3 --seed=7 --starts=4",
    "dirichlet_start_kmeans": "shares --method=dirichlet --groups=3 --start=kmeans",
    "dirichlet_start_random": "shares --method=dirichlet --groups=3 --start=random --starts=1",
    "dirichlet_textbook": "shares --method=dirichlet --groups=3 --start=textbook --starts=1 "
    "--update=textbook --stop-on=parameters --tolerance=1e-3",
    "dirichlet_not_converged": "shares --method=dirichlet --groups=3 --starts=1 "
    "--start=textbook --update=textbook --most-iterations=20",
    "dirichlet_blanks_as_zeros": "blanks --method=dirichlet --groups=3 --blanks=zero",
    "dirichlet_remainder": "shares --groups=2 --part=A --part=B --whole=100 --profile=Region",
    "dirichlet_amounts": "counts --kind=amounts --groups=3",
    "counts": "counts --method=counts",
    "counts_given_groups": "counts --method=counts --groups=2",
    "auto_alternative": "correlated --alternative=1",
    "boxcox": "correlated_zeros --method=boxcox --groups=3",
    "gaussian": "correlated --method=gaussian",
    "gaussian_full": "shares --method=gaussian --groups=3 --covariance=full",
    "gaussian_shared": "shares --method=gaussian --groups=3 --covariance=shared",
    "gaussian_diagonal": "shares --method=gaussian --groups=3 --covariance=diagonal",
    "gaussian_spherical": "shares --method=gaussian --groups=3 --covariance=spherical",
    "gaussian_fixed": "shares --method=gaussian --groups=3 --covariance=fixed --variance=0.3",
    "gaussian_equal_weights": "shares --method=gaussian --groups=3 --covariance=fixed "
    "--equal-weights",
    "gaussian_zeros": "zeros --method=gaussian --groups=3",
    "gaussian_blanks": "blanks --method=gaussian --groups=3",
    "gaussian_standardised": "measurements --kind=measurements --standardise --groups=2",
    "kmeans": "shares --method=kmeans --most-groups=6",
    "kmeans_lloyd": "shares --method=kmeans --groups=3 --algorithm=lloyd --distance=euclidean",
    "kmeans_bounds": "zeros --method=kmeans --groups=3 --algorithm=bounds",
    "kmeans_online": "shares --method=kmeans --groups=3 --algorithm=online",
    "kmeans_cosine": "blanks --method=kmeans --groups=3 --distance=cosine --start=random",
    "kmeans_one_start": "shares --method=kmeans --groups=4 --starts=1",
    "kmeans_measurements": "measurements --method=kmeans --groups=2 --raw",
    "kmeans_subsampled": "large --method=kmeans --groups=3",
    "kmedoids": "shares --method=kmedoids --most-groups=6",
    "kmedoids_manhattan": "zeros --method=kmedoids --groups=3 --distance=manhattan",
    "kmedoids_one_start": "shares --method=kmedoids --groups=4 --starts=1",
    "kmedoids_subsampled": "large --method=kmedoids --groups=3",
    "tree": "shares --method=tree --most-groups=6",
    "tree_single": "shares --method=tree --groups=3 --linkage=single",
    "tree_complete": "shares --method=tree --groups=3 --linkage=complete --distance=cosine",
    "tree_average": "shares --method=tree --groups=3 --linkage=average --distance=manhattan",
    "tree_centroid": "shares --method=tree --groups=3 --linkage=centroid --distance=aitchison",
    "tree_subsampled": "large --method=tree --groups=3",
}
# Each value is a key of FIT_CASES, the name of the new table, and the options of `assign`.
ASSIGN_CASES = {
    "dirichlet": "dirichlet_given_groups new_shares",
    "dirichlet_noise_component": "auto_noise_component new_shares",
    "dirichlet_missing_part": "dirichlet_given_groups new_shares --match=D=",
    "dirichlet_invalid_rows": "dirichlet_given_groups invalid",
    "dirichlet_ignored_mismatch": "dirichlet_given_groups counts --ignore-mismatch",
    "log_ratios": "auto_correlated correlated_zeros",
    "counts": "counts_given_groups correlated_counts",
    "counts_from_shares": "counts_given_groups new_shares",
    "gaussian": "gaussian_full blanks",
    "gaussian_measurements": "gaussian_standardised measurements",
    "kmeans": "kmeans new_shares",
    "kmedoids": "kmedoids_manhattan new_shares",
    "tree": "tree new_shares",
    "tree_single": "tree_single new_shares",
}
INSPECT_CASES = {
    "classic": "classic",
    "customers": "customers",
    "geyser": "geyser",
    "counts": "counts",
    "blanks": "blanks",
    "invalid": "invalid",
    "semicolons": "semicolons",
    "semicolons_options": "semicolons --separator=; --decimal=, --header-row=2 --keep-totals",
}
SEMICOLON_TABLE = """Soil survey
Site;Sand;Silt;Clay
North;61,5;30,5;8
East;20;79,9;<0,2
South;45,5;;12,5
West;10,5;40;49,5
Total;137,5;150,4;70
"""


def generate_tables():
    """Return each input table's values by name. Rounding makes them equal on every CPU."""
    shares = (
        100
        * generate_dirichlet_groups((60, 40, 25), part_count=4, precision=30, dominance_ratio=4)[0]
    )
    correlated_values = generate_shaped_groups("normal", (90, 60), part_count=4)[0]
    rng = np.random.default_rng(0)
    noisy_values = 100 * np.vstack(
        [
            generate_dirichlet_groups((90, 60), part_count=4, precision=300)[0],
            rng.dirichlet(np.ones(4), 12),
        ]
    )
    measurements = rng.normal(size=(90, 3)) * [1, 8, 0.2]
    measurements[:35] += [5, -30, 0.5]
    measurements[2, 1], measurements[6, 0] = 999999, np.nan
    invalid_values = shares.copy()
    invalid_values[1], invalid_values[2, 0] = 0, -1
    tables = {
        "shares": shares,
        "new_shares": 100
        * generate_dirichlet_groups((15, 25, 40), part_count=4, precision=12, dominance_ratio=4)[0],
        "one_group": 100 * generate_dirichlet_groups((80,), part_count=4)[0],
        "overlapping": 100
        * generate_dirichlet_groups((45, 35), part_count=4, precision=30, dominance_ratio=1.4)[0],
        "correlated": correlated_values,
        "correlated_zeros": add_structural_zeros(correlated_values),
        "correlated_counts": sample_counts(correlated_values, 1000, 5000),
        "curved": generate_shaped_groups("curved", (400, 200), part_count=4)[0],
        "counts": sample_counts(shares, 20, 300),
        "zeros": add_structural_zeros(shares),
        "blanks": add_missing_values(shares),
        "noise": noisy_values,
        "duplicates": np.vstack([shares, shares[:30]]),
        "invalid": invalid_values,
        "measurements": measurements,
        "large": 100
        * generate_dirichlet_groups(
            (7000, 4000, 2000), part_count=4, precision=40, dominance_ratio=4
        )[0],
        "large_correlated": generate_shaped_groups("normal", (8000, 5000), part_count=4)[0],
    }
    return {name: values.round(3) for name, values in tables.items()}


def write_table(path, values, has_covariates):
    """Write the parts A, B, … and, if `has_covariates`, a text column and a numeric column."""
    header = list("ABCD"[: values.shape[1]])
    rows = [["" if np.isnan(x) else f"{x:g}" for x in row] for row in values.tolist()]
    if has_covariates:
        header += ["Region", "Age"]
        for index, row in enumerate(rows):
            offset = int(values[index, 0] > 40)
            row += [("East", "North", "West")[index % 2 + offset], 20 + index % 37 + 9 * offset]
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(scope="module")
def input_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inputs")
    for name, values in generate_tables().items():
        write_table(directory / f"{name}.csv", values, has_covariates=name.endswith("shares"))
    (directory / "semicolons.csv").write_text(SEMICOLON_TABLE, encoding="utf-8")
    return {path.stem: path for path in [*EXAMPLES_DIRECTORY.glob("*.csv"), *directory.iterdir()]}


def parse_cell(text):
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return text


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [[parse_cell(cell) for cell in row] for row in csv.reader(file)]


def summarize_rows(rows):
    """Reduce a per-row output to its first rows, its group labels and its mean confidence."""
    header, *body = rows
    index = header.index("group")
    labels = "".join("-" if row[index] == "" else f"{int(row[index]):x}" for row in body)
    if len(labels) > MAX_STORED_LABEL_COUNT:
        labels = hashlib.sha256(labels.encode()).hexdigest()
    return {
        "first_rows": [header, *body[:STORED_ROW_COUNT]],
        "labels": labels,
        "mean_confidence": np.mean([row[index + 2] for row in body if row[index + 2] != ""]),
        "notes": sorted({row[-1] for row in body} - {""}),
    }


def read_workbook(path):
    """Return each sheet's non-empty rows, without trailing empty cells or the version number."""
    with CalamineWorkbook.from_path(path) as reader:
        sheets = {
            name: reader.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in reader.sheet_names
        }
    sheet_names = list(sheets)
    rows_summary = summarize_rows(sheets.pop("Rows"))
    for rows in sheets.values():
        for row in rows:
            row[:] = [
                cell.replace(__version__, "VERSION") if isinstance(cell, str) else cell
                for cell in row
            ]
            while row and row[-1] == "":
                row.pop()
    non_empty_rows = {name: list(filter(None, rows)) for name, rows in sheets.items()}
    return {"sheet_names": sheet_names, **non_empty_rows, "Rows": rows_summary}


def normalize_axis_signs(summary):
    """Make the first component's mean positive on each axis of a log-ratio mixture.

    Those axes are eigenvectors, whose signs depend on the BLAS kernel.
    """
    components = summary.get("components", [])
    if components and "degrees_of_freedom" in components[0]:
        signs = np.copysign(1, components[0]["mean"])
        for component in components:
            component["mean"] = (component["mean"] * signs).tolist()
            component["covariance"] = (component["covariance"] * np.outer(signs, signs)).tolist()


def remove_cpu_dependent_values(summary, options):
    if summary.get("criterion") in ("bic", "evidence", "laplace"):
        # With surplus components, rounding error decides which local optimum EM reaches.
        for candidate in summary["scores"][summary["groups"] :]:
            del candidate["score"]
    if summary["method"] in ("kmeans", "kmedoids") and "--starts=1" not in options:
        # Starts that reach the same partition tie, and rounding error picks the one reported.
        summary.pop("iterations", None)


def read_outputs(output_directory, summary, options):
    assert json.loads((output_directory / "summary.json").read_text(encoding="utf-8")) == summary
    normalize_axis_signs(summary)
    remove_cpu_dependent_values(summary, options)
    outputs = {
        "files": sorted(path.name for path in output_directory.iterdir()),
        "summary.json": summary,
        "groups.csv": read_csv_rows(output_directory / "groups.csv"),
        "rows.csv": summarize_rows(read_csv_rows(output_directory / "rows.csv")),
    }
    if (workbook_path := output_directory / "workbook.xlsx").exists():
        outputs["workbook.xlsx"] = workbook = read_workbook(workbook_path)
        # The Rows sheet repeats rows.csv, so it is compared with that and not stored again.
        assert list(find_differences(workbook.pop("Rows"), outputs["rows.csv"])) == []
    return outputs


def find_differences(actual, expected, location=""):
    """Yield one message for each position at which two JSON values differ."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        if list(actual) != list(expected):
            yield f"{location}: keys {list(actual)}, expected {list(expected)}"
        for key in [key for key in expected if key in actual]:
            yield from find_differences(actual[key], expected[key], f"{location}/{key}")
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            yield from find_differences(*pair, f"{location}/{index}")
    elif not is_equal_scalar(actual, expected):
        yield f"{location}: {actual!r}, expected {expected!r}"


def is_equal_scalar(actual, expected):
    # A CSV file writes the float 1.0 as "1", so an int may be compared with a float.
    types = {type(actual), type(expected)}
    if types != {int} and all(
        issubclass(value_type, float) or value_type is int for value_type in types
    ):
        return actual == pytest.approx(expected, rel=RELATIVE_TOLERANCE, abs=ABSOLUTE_TOLERANCE)
    return len(types) == 1 and actual == expected


def format_golden(value, indent=""):
    """Return JSON with one line for each key of an object and each row of a table."""
    inner_indent = indent + " "
    if isinstance(value, dict):
        lines = [
            f"{inner_indent}{json.dumps(key)}: {format_golden(item, inner_indent)}"
            for key, item in value.items()
        ]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = [inner_indent + json.dumps(item, ensure_ascii=False) for item in value]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def assert_matches_golden(name, actual):
    path = GOLDEN_DIRECTORY / f"{name}.json"
    if os.environ.get("PARTWISE_UPDATE_GOLDEN") == "1":
        rounded_output = json.loads(
            json.dumps(actual), parse_float=lambda text: float(f"{float(text):.{STORED_DIGITS}g}")
        )
        path.write_text(format_golden(rounded_output) + "\n", encoding="utf-8", newline="\n")
    differences = list(find_differences(actual, json.loads(path.read_text(encoding="utf-8"))))
    assert not differences, "\n".join([f"The output differs from {path.name}:", *differences])


@pytest.mark.parametrize("case", INSPECT_CASES)
def test_inspect_matches_golden_output(case, run_cli, input_paths):
    table, *options = INSPECT_CASES[case].split()
    assert_matches_golden(f"inspect_{case}", run_cli("inspect", input_paths[table], *options))


@pytest.mark.parametrize("case", FIT_CASES)
def test_fit_matches_golden_output(case, run_cli, input_paths, tmp_path):
    table, *options = FIT_CASES[case].split()
    if not table.startswith("large"):  # a large table's workbook takes seconds to write
        options.append("--workbook")
    summary = run_cli("fit", input_paths[table], *options, "--out", tmp_path)
    assert_matches_golden(f"fit_{case}", read_outputs(tmp_path, summary, options))


@pytest.mark.parametrize("case", ASSIGN_CASES)
def test_assign_matches_golden_output(case, run_cli, input_paths, tmp_path):
    fit_case, new_table, *options = ASSIGN_CASES[case].split()
    table, *fit_options = FIT_CASES[fit_case].split()
    run_cli("fit", input_paths[table], *fit_options, "--out", tmp_path / "fit")
    analysis_path, output_directory = tmp_path / "fit" / "analysis.partwise", tmp_path / "assign"
    options += ["--workbook", "--out", output_directory]
    summary = run_cli("assign", analysis_path, input_paths[new_table], *options)
    assert_matches_golden(f"assign_{case}", read_outputs(output_directory, summary, options))


def test_every_golden_file_belongs_to_a_case():
    cases = {"inspect": INSPECT_CASES, "fit": FIT_CASES, "assign": ASSIGN_CASES}
    expected = {f"{command}_{case}.json" for command in cases for case in cases[command]}
    assert {path.name for path in GOLDEN_DIRECTORY.glob("*.json")} == expected


@pytest.mark.parametrize(
    "actual",
    [
        {"rows": 1_000_000_001, "values": [0.5, "a"]},
        {"rows": 1_000_000_000, "values": [0.50001, "a"]},
        {"rows": 1_000_000_000, "values": [0.5, "b"]},
        {"rows": 1_000_000_000, "values": [0.5]},
        {"values": [0.5, "a"], "rows": 1_000_000_000},
    ],
)
def test_comparison_reports_a_changed_value_or_structure(actual):
    assert len(list(find_differences(actual, {"rows": 1_000_000_000, "values": [0.5, "a"]}))) == 1
