"""The inferred rows and parts of generated tables, in layouts that real files have."""

import numpy as np
import pandas as pd
import pytest

from engine.core.settings import Settings
from engine.preprocessing.dataset import prepare_dataset
from tests.test_engine.readers.synthetic_files import format_columns

ROW_COUNT = 60
SEEDS = range(3)
FOODS = ("Bread", "Dairy", "Fruit", "Meat", "Fish")
OXIDES = ("SiO2", "Al2O3", "Fe2O3", "MgO", "CaO", "K2O")


def generate_values(seed, names=FOODS, total=None, decimals=0, row_count=ROW_COUNT):
    """Return two groups of rows, by part name. The row totals vary unless `total` is given."""
    rng = np.random.default_rng(seed)
    alphas = 2 + 30 * rng.dirichlet(np.ones(len(names)), 2)
    shares = np.array([rng.dirichlet(alphas[row % 2]) for row in range(row_count)])
    totals = total or rng.lognormal(6.5, 0.5, (row_count, 1))
    return dict(zip(names, (shares * totals).round(decimals).T, strict=True))


def assert_analysed(table, expected_columns, tolerance=1e-9):
    """Assert that no question is asked, and that the parts have the expected shares."""
    assert table.question is None
    dataset = prepare_dataset(table, Settings())
    actual = pd.DataFrame(dataset.selected_values, columns=dataset.selected_parts)
    expected = pd.DataFrame(expected_columns)
    assert sorted(actual) == sorted(expected)
    actual_shares, expected_shares = (
        frame[list(expected)].div(frame.sum(axis=1), axis=0) for frame in (actual, expected)
    )
    np.testing.assert_allclose(actual_shares, expected_shares, atol=tolerance)


def generate_metadata(seed):
    rng = np.random.default_rng(seed + 100)
    return {
        "Age": rng.integers(18, 80, ROW_COUNT),
        "Annual income": rng.integers(20_000, 90_000, ROW_COUNT),
        "pH": rng.uniform(5, 8, ROW_COUNT).round(1),
        "depth_cm": rng.integers(5, 300, ROW_COUNT),
        "Elevation (m)": rng.integers(5, 900, ROW_COUNT),
        "年齢": rng.integers(18, 80, ROW_COUNT),
        "smoker": rng.integers(0, 2, ROW_COUNT),
        "anomaly": rng.normal(0, 3, ROW_COUNT).round(2),
        "Account": rng.choice(800_000, ROW_COUNT, replace=False) + 100_000,
        "sample_weight": rng.lognormal(0, 0.5, ROW_COUNT).round(3),
    }


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("name", generate_metadata(0))
def test_a_column_that_describes_the_sample_is_not_a_part(read_content, name, is_first):
    parts, metadata = generate_values(0), {name: generate_metadata(0)[name]}
    table = read_content(format_columns(**(metadata | parts if is_first else parts | metadata)))
    assert_analysed(table, parts)
    assert name in str(table.diagnostics[0])


@pytest.mark.parametrize("seed", SEEDS)
def test_parts_are_found_between_many_descriptors(read_content, seed):
    parts, metadata = generate_values(seed), list(generate_metadata(seed).items())
    columns = dict(metadata[:5]) | parts | dict(metadata[5:])
    assert_analysed(read_content(format_columns(**columns)), parts)


@pytest.mark.parametrize(
    "names",
    [
        [f"k__Bacteria;p__P{index}" for index in range(5)],
        [f"ASV_{index}" for index in range(5)],
        ["Cu", "Zn", "Pb", "Se", "Ni"],
        [f"soil_{symbol}" for symbol in ("Cu", "Zn", "Pb", "Se", "Ni")],
    ],
)
def test_a_naming_convention_excludes_columns_of_unknown_meaning(read_content, names):
    parts, others = generate_values(0, names), generate_values(1, ["slump", "girth"])
    assert_analysed(read_content(format_columns(**parts, **others)), parts)


def test_a_shared_prefix_beside_unknown_columns_raises_a_question(read_content):
    parts = generate_values(0, [f"spend_{food}" for food in FOODS])
    table = read_content(format_columns(**generate_values(1, ["girth", "slump"]), **parts))
    first_choice, second_choice = table.question.choices
    assert (first_choice.parts, len(second_choice.parts)) == (tuple(parts), 7)
    values = np.array(list(parts.values()))
    assert first_choice.largest_shares[0][1] == pytest.approx(
        (values / values.sum(0)).mean(1).max()
    )


def test_a_column_that_would_be_the_whole_raises_a_question(read_content):
    amounts = np.random.default_rng(0).lognormal(12, 0.4, ROW_COUNT).round(2)
    table = read_content(format_columns(**generate_values(0, decimals=2), Turnover=amounts))
    assert "Turnover" in str(table.question.text)
    assert table.question.choices[0].parts == FOODS


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    "names",
    [
        FOODS,
        ["Age 0-14", "Age 15-39", "Age 40-64", "Age 65+"],
        ["Wage income", "Rent income", "Pension income"],
        ["the", "of", "age", "and", "to"],
        ["Quercus robur", "Quercus ilex", "Quercus suber", "Pinus", "Betula"],
        ["Men 0-14", "Men 15-64", "Men 65+", "Women 0-14", "Women 15-64", "Women 65+"],
        ["Votes A", "Votes B"],
    ],
)
def test_a_plain_table_is_analysed_whole(read_content, names, seed):
    parts = generate_values(seed, names)
    labels = {"region": ["North", "South", "East"] * 20, "kind": ["a", "b"] * 30}
    table = read_content(format_columns(**labels, **parts))
    assert_analysed(table, parts)
    assert table.pipeline == ()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("total", [None, 50])
@pytest.mark.parametrize("has_omitted_item", [False, True])
def test_subtotals_in_any_position_are_not_parts(read_content, seed, total, has_omitted_item):
    parts = generate_values(seed, [f"item {letter}" for letter in "abcdefghij"], total, 2)
    values = np.array(list(parts.values()))
    omitted = has_omitted_item * np.random.default_rng(seed).uniform(0, 0.03, ROW_COUNT)
    subtotals = {"Plants": values[::2].sum(0) * (1 + omitted), "Animals": values[1::2].sum(0)}
    columns = [*parts.items()]
    columns[3:3] = [(name, column.round(2)) for name, column in subtotals.items()]
    table = read_content(format_columns(**dict(columns)))
    row_sums = sum(table.get_column(part).numbers for part in table.suggested_parts)
    assert row_sums == pytest.approx(values.sum(axis=0), abs=0.1) and table.question is None


def test_sets_with_different_named_totals_raise_a_question(read_content):
    fruits, meats = generate_values(0, "abc"), generate_values(1, "defg")
    totals = {"Total fruit": sum(fruits.values()), "Total meat": sum(meats.values())}
    choices = read_content(format_columns(**fruits, **meats, **totals)).question.choices
    assert [choice.parts for choice in choices] == [tuple("abcdefg"), tuple("defg")]


@pytest.mark.parametrize("template", ["{}|{}", "{};{}", "Live/{}/{} | Count"])
def test_only_the_finest_level_of_a_hierarchy_is_analysed(read_content, template):
    leaves = generate_values(0, [template.format(f"F{i // 3}", f"G{i}") for i in range(9)])
    values, parent_template = np.array(list(leaves.values())), template.replace("{}", "", 2)
    parent_template = "Live/{} | Count" if "Live" in parent_template else "{}"
    parents = {parent_template.format(f"F{i}"): values[3 * i : 3 * i + 3].sum(0) for i in range(3)}
    table = read_content(format_columns(**dict(sorted((parents | leaves).items()))))
    assert_analysed(table, leaves)
    assert set(table.compositions[1].parts) == set(parents)


def test_parts_that_are_split_by_species_are_analysed_unsplit(read_content):
    pathways = generate_values(0, [f"Route {letter}" for letter in "ABCD"], decimals=3)
    columns = {}
    for index, (name, values) in enumerate(pathways.items()):
        splits = generate_values(index, ["Alpha", "Beta", "Gamma"], total=1, decimals=6)
        columns |= {name: values} | {f"{name}|{each}": values * x for each, x in splits.items()}
    assert_analysed(read_content(format_columns(**columns)), pathways)


def test_parent_gates_are_not_added_to_their_populations(read_content):
    leaves = generate_values(0, ["CD4", "CD8", "B cells", "NK cells"])
    rng = np.random.default_rng(0)
    t_cells = ((leaves["CD4"] + leaves["CD8"]) * rng.uniform(1, 1.4, ROW_COUNT)).round()
    live = (
        (t_cells + leaves["B cells"] + leaves["NK cells"]) * rng.uniform(1, 2, ROW_COUNT)
    ).round()
    assert_analysed(read_content(format_columns(Live=live, CD3=t_cells, **leaves)), leaves)


@pytest.mark.parametrize("template", ["{part} {year}", "{year}_{part}"])
def test_one_of_two_interleaved_wholes_is_analysed(read_content, template):
    wholes = [generate_values(seed) for seed in range(2)]
    columns = {
        template.format(part=part, year=2019 + index): whole[part]
        for part in FOODS
        for index, whole in enumerate(wholes)
    }
    expected = {name: values for name, values in columns.items() if "2019" in name}
    assert_analysed(read_content(format_columns(**columns)), expected)


def test_two_wholes_that_are_zero_filled_are_told_apart(read_content):
    first, second = generate_values(0, FOODS, 100, 2), generate_values(1, "abc", 100, 2)
    rows = np.arange(ROW_COUNT)
    columns = {name: values * (rows < 45) for name, values in first.items()}
    columns |= {name: values * (rows >= 42) for name, values in second.items()}
    expected = {name: values[:45] for name, values in first.items()}
    assert_analysed(read_content(format_columns(**columns)), expected)


@pytest.mark.parametrize("spell_name", [str, str.upper])
def test_traces_in_a_few_rows_are_not_added_to_the_oxides(read_content, spell_name):
    oxides = generate_values(0, list(map(spell_name, OXIDES)), 99.5, 2)
    traces = generate_values(1, list(map(spell_name, ["Ba", "Sr", "Zr"])))
    traces = {name: np.where(np.arange(ROW_COUNT) % 9, np.nan, x) for name, x in traces.items()}
    assert_analysed(read_content(format_columns(**oxides, **traces)), oxides)


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize("template", ["% passing {} mm", "sieve {}"])
def test_cumulative_columns_are_differenced(read_content, template, is_reversed):
    values = np.array(list(generate_values(0, "abcde", 100, 6).values()))
    sizes = (8, 4, 2, 1, 0.5)
    columns = dict(
        zip(map(template.format, sizes), values[::-1].cumsum(0)[::-1].round(1), strict=True)
    )
    table = read_content(format_columns(**dict([*columns.items()][:: -1 if is_reversed else 1])))
    assert table.suggested_parts[-1].startswith("< 0.5")
    assert_analysed(table, dict(zip(table.suggested_parts, values, strict=True)), 0.0011)


def test_monotone_rows_below_their_total_raise_a_question(read_content):
    values = np.array(list(generate_values(0, "abcdefgh", 100, 6).values())).cumsum(0)[2:-1]
    table = read_content(format_columns(**dict(zip("uvwxy", values.round(1), strict=True))))
    assert [len(choice.parts) for choice in table.question.choices] == [6, 5]


@pytest.mark.parametrize(
    ("major_unit", "trace_unit", "ratio"),
    [(" (wt%)", " (ppm)", 1e-4), ("_pct", "_ppb", 1e-7), (" [g/kg]", " [mg kg-1]", 1e-3)],
)
def test_mixed_units_are_converted(read_content, major_unit, trace_unit, ratio):
    majors = generate_values(0, [name + major_unit for name in ("Al", "Fe", "Ca")], decimals=1)
    traces = generate_values(1, [name + trace_unit for name in ("Ba", "Zn")])
    table = read_content(format_columns(**majors, **traces))
    assert_analysed(table, majors | {name: ratio * values for name, values in traces.items()})
    assert (
        table.get_column(next(iter(traces))).numbers.tolist()
        == next(iter(traces.values())).tolist()
    )


@pytest.mark.parametrize("code", [99, 999, 9999, -99, -9, -999])
def test_a_refused_question_is_left_out(read_content, code):
    parts = generate_values(0, total=100)
    coded = {name: np.r_[values, [code] * 8] for name, values in parts.items()}
    assert_analysed(read_content(format_columns(**coded)), parts)


def test_scattered_missing_codes_are_unknown_values(read_content):
    parts = generate_values(0, ["Cu", "Zn", "Pb", "Ni"], decimals=1)
    parts["Cu"][3] = parts["Pb"][[7, 9]] = np.nan
    coded = {name: np.nan_to_num(values, nan=-99) for name, values in parts.items()}
    assert_analysed(read_content(format_columns(**coded)), parts)


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_of_99_are_not_codes(read_content, seed):
    counts = np.random.default_rng(seed).lognormal(0, 2, (400, 40)).astype(int)
    table = read_content(format_columns(**{f"t{i}": column for i, column in enumerate(counts)}))
    assert (counts == 99).any() and table.pipeline == ()


def test_negative_limits_are_below_the_detection_limit(read_content):
    parts = generate_values(0, ["Cu", "Zn", "Pb", "Ni"], decimals=1)
    limit = np.median(parts["Pb"]).round()
    is_below = parts["Pb"] < limit
    table = read_content(format_columns(**parts | {"Pb": np.where(is_below, -limit, parts["Pb"])}))
    assert_analysed(table, parts | {"Pb": np.where(is_below, 0, parts["Pb"])})
    assert table.get_column("Pb").detection_limit == limit


@pytest.mark.parametrize("seed", SEEDS)
def test_a_capped_main_oxide_does_not_displace_a_minor_one(read_content, seed):
    rng = np.random.default_rng(seed)
    alphas = np.array([[170, 10, 6, 1, 2, 2], [100, 30, 25, 6, 20, 4]])[np.arange(ROW_COUNT) % 2]
    values = np.array([100 * rng.dirichlet(alpha) for alpha in alphas]).round(2)
    columns = dict(zip(OXIDES, values.T, strict=True))
    columns["SiO2"] = [">85" if value > 85 else str(value) for value in columns["SiO2"]]
    assert read_content(format_columns(**columns)).suggested_parts == OXIDES


def test_quality_control_rows_are_left_out(read_content):
    oxides = generate_values(0, OXIDES, 100, 2)
    labels = [f"RK-{row}" for row in range(54)] + ["STD 1", "OREAS 45d", "BLANK", "RK-3 DUP"]
    table = read_content(format_columns(Sample=[*labels, "CRM-2", "Blank 2"], **oxides))
    assert_analysed(table, {name: values[:54] for name, values in oxides.items()})


@pytest.mark.parametrize("has_total", [False, True])
def test_blanks_are_zeros_in_a_table_that_has_no_other_zeros(read_content, has_total):
    parts, rng = generate_values(0, decimals=2), np.random.default_rng(0)
    for name, rate in zip(
        FOODS[2:], (0.1, 0.1, 0.1) if has_total else (0.3, 0.5, 0.8), strict=True
    ):
        parts[name][rng.random(ROW_COUNT) < rate] = 0
    columns = {name: np.where(values, values, np.nan) for name, values in parts.items()}
    totals = {"Grand Total": sum(parts.values()).round(2)} if has_total else {}
    assert_analysed(read_content(format_columns(**columns, **totals)), parts)


@pytest.mark.parametrize("names", [FOODS, ["Cu", "Zn", "Pb", "Ni", "Co"]])
def test_scattered_blanks_are_unknown(read_content, names):
    parts, rng = generate_values(0, names), np.random.default_rng(0)
    parts = {name: np.where(rng.random(ROW_COUNT) < 0.1, np.nan, x) for name, x in parts.items()}
    assert_analysed(read_content(format_columns(**parts)), parts)
