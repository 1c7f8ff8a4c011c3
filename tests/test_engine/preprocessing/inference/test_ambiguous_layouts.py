"""Layouts whose columns are not all parts of one whole, although no name says so."""

import numpy as np
import pandas as pd
import pytest

from engine.preprocessing.pipeline.application import apply_pipeline
from tests.test_engine.preprocessing.inference.test_export_layouts import (
    assert_first_choice,
    read_frame,
)
from tests.test_engine.preprocessing.inference.test_long_form import SITES
from tests.test_engine.preprocessing.inference.test_parts import (
    FOODS,
    ROW_COUNT,
    SEEDS,
    assert_analysed,
    generate_values,
)


def name_populations(template, **parts_by_population):
    return {
        template.format(population=population, part=part): values
        for population, parts in parts_by_population.items()
        for part, values in parts.items()
    }


@pytest.mark.parametrize("template", ["{population}: {part}", "{part} ({population})"])
@pytest.mark.parametrize("names", [("Men", "Women"), ("urban", "rural"), ("男", "女")])
def test_the_same_parts_for_two_populations_raise_a_question(template, names):
    first, second = generate_values(0), generate_values(1)
    columns = name_populations(template, **{names[0]: first, names[1]: second})
    table = read_frame(columns)
    summed_choice, *other_choices = table.question.choices
    sums = {part: first[part] + second[part] for part in FOODS}
    assert_analysed(apply_pipeline(table, summed_choice.pipeline), sums)
    all_parts = tuple(columns)
    assert [each.parts for each in other_choices] == [all_parts[:5], all_parts[5:], all_parts]


def test_a_total_over_both_populations_makes_them_one_whole():
    columns = name_populations(
        "{population} {part}", Men=generate_values(0), Women=generate_values(1)
    )
    assert_analysed(read_frame(columns | {"Total": sum(columns.values())}), columns)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("order", ["1234567", "1236745"])
def test_nested_gates_with_coded_names_raise_a_question(seed, order):
    rng = np.random.default_rng(seed)

    def split_gate(counts, child_count):
        return counts * rng.dirichlet([5] * child_count + [1.5], ROW_COUNT).T[:-1]

    gates = {"1": rng.lognormal(10, 0.5, ROW_COUNT)}
    (gates["2"],) = split_gate(gates["1"], 1)
    gates["3"], gates["6"], gates["7"] = split_gate(gates["2"], 3)
    gates["4"], gates["5"] = split_gate(gates["3"], 2)
    table = read_frame({f"P{key}": gates[key].round() for key in order})
    assert_first_choice(table, {f"P{key}": gates[key].round() for key in "4567"})


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_first", [True, False])
def test_an_unknown_column_that_ignores_the_size_of_its_sample_raises_a_question(seed, is_first):
    rng = np.random.default_rng(seed)
    values = rng.gamma([8, 6, 5, 4, 4], size=(ROW_COUNT, 5)) * rng.lognormal(3, 0.8, (ROW_COUNT, 1))
    parts = dict(zip(FOODS, values.round().T, strict=True))
    unknown = {"Zorg": rng.integers(60, 200, ROW_COUNT)}
    assert_first_choice(read_frame(unknown | parts if is_first else parts | unknown), parts)


def test_invalid_votes_under_a_coded_header_are_not_parts():
    rng = np.random.default_rng(0)
    first = generate_values(0, [f"D{index}" for index in range(1, 7)])
    valid = sum(first.values())
    ballots = valid + rng.integers(5, 30, ROW_COUNT)
    second_valid = (ballots - rng.integers(2, 15, ROW_COUNT)).astype(int)
    second = rng.multinomial(second_valid, rng.dirichlet([4] * 6, ROW_COUNT)).T
    columns = {"Ort": SITES, "ags": [5_315_000] * ROW_COUNT}
    columns |= {"A": (ballots * rng.uniform(1.2, 1.6, ROW_COUNT)).round(), "B": ballots}
    columns |= {"C": ballots - valid, "D": valid, "E": ballots - second_valid, "F": second_valid}
    for (name, votes), second_votes in zip(first.items(), second, strict=True):
        columns |= {name: votes, name.replace("D", "F"): second_votes}
    assert_analysed(read_frame(columns), first)


def test_a_total_of_three_parts_beside_other_measures_raises_a_question():
    parts, rng = generate_values(0, ["hwy", "water", "util"], decimals=2), np.random.default_rng(0)
    total = sum(parts.values()).round(2)
    measures = {
        name: (total * rng.lognormal(0, 0.3, ROW_COUNT)).round(decimals)
        for name, decimals in (("pc", 2), ("gsp", 0), ("emp", 1), ("out", 1))
    }
    assert_first_choice(read_frame({"pcap": total} | parts | measures), parts)


def create_log(counts):
    """Return a line for each of the items that `counts` has by part and site, in random order."""
    lines = pd.DataFrame({"Site": SITES, **counts}).melt("Site", var_name="Species")
    lines = lines.loc[lines.index.repeat(lines.pop("value"))]
    return lines.sample(frac=1, random_state=0).sort_values(
        "Site", key=lambda each: each.map(SITES.index)
    )


@pytest.mark.parametrize("has_dates", [False, True])
def test_a_log_with_no_amount_is_counted(has_dates):
    counts = generate_values(0, total=20)
    lines = create_log(counts)
    if has_dates:
        lines["Date"] = [f"2024-03-{index % 28 + 1:02}" for index in range(len(lines))]
        lines["Record ID"] = np.arange(len(lines))
    assert_analysed(read_frame(lines), counts)


def test_a_log_whose_only_number_may_be_no_amount_raises_a_question():
    counts = generate_values(0, total=20)
    lines = create_log(counts)
    lines["Girth"] = lines.Species.map(FOODS.index) + np.linspace(1, 2, len(lines)).round(2)
    table = read_frame(lines)
    assert_analysed(apply_pipeline(table, table.question.choices[1].pipeline), counts)


def test_a_part_that_is_large_only_in_its_stated_unit_raises_no_question():
    parts = generate_values(0, [f"{name} (kg)" for name in FOODS[1:]], 100, decimals=2)
    grams = np.random.default_rng(0).integers(5000, 40_000, ROW_COUNT)
    parts["Dairy (kg)"] *= np.linspace(1, 3, ROW_COUNT)
    table = read_frame({"Bread (g)": grams} | parts)
    assert_analysed(table, {"Bread (g)": grams / 1000} | parts)


def test_percentages_beside_traces_with_no_stated_unit_raise_a_question():
    majors = generate_values(0, ["Al", "Fe", "Ca", "Mg"], 20, decimals=2)
    traces = generate_values(1, ["Ba", "Sr", "Zr"], decimals=2)
    majors = {name: values * np.linspace(1, 2, ROW_COUNT) for name, values in majors.items()}
    table = read_frame(majors | traces)
    converted_table, plain_table = (
        apply_pipeline(table, each.pipeline) for each in table.question.choices
    )
    assert_analysed(converted_table, majors | {name: x / 1e4 for name, x in traces.items()})
    assert_analysed(plain_table, majors | traces)


def test_a_column_of_units_is_found_under_a_longer_name():
    parts = generate_values(0, ["Calcium", "Sodium", "Chloride", "Iron"], decimals=3)
    lines = pd.DataFrame({"Site": SITES, **parts}).melt("Site", var_name="Analyte")
    lines["ResultUnitCode"] = np.where(lines.Analyte == "Iron", "ug/l", "mg/l")
    lines.loc[lines.Analyte == "Iron", "value"] *= 1000
    assert_analysed(read_frame(lines), parts)
