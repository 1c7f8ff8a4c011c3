"""The inferred pivots of long tables, transaction logs, repeated blocks and years across."""

import numpy as np
import pandas as pd
import pytest

from engine.core.transforms import Pivot
from engine.preprocessing.pipeline.application import apply_pipeline
from tests.test_engine.preprocessing.inference.test_parts import (
    FOODS,
    ROW_COUNT,
    assert_analysed,
    generate_values,
)
from tests.test_engine.readers.synthetic_files import format_columns, format_delimited

SITES = [f"Site {row}" for row in range(ROW_COUNT)]


def melt_columns(parts, key="place", name="thing", value="number", keys=SITES):
    return pd.DataFrame({key: keys, **parts}).melt(key, var_name=name, value_name=value)


@pytest.mark.parametrize(
    "headers",
    [("place", "thing", "number"), ("Sample", "Species", "Count"), ("地点", "品目", "金額")],
)
@pytest.mark.parametrize("keys", [SITES, 1000 + 7 * np.arange(ROW_COUNT)])
def test_a_long_table_is_pivoted(read_content, headers, keys):
    parts = generate_values(0)
    lines = melt_columns(parts, *headers, keys=keys)
    assert_analysed(read_content(lines.to_csv(index=False)), parts)


def test_an_absent_line_is_a_zero(read_content):
    parts = generate_values(0, [f"OTU_{index}" for index in range(200)])
    lines = melt_columns(parts).query("number > 2")
    expected = {name: values * (values > 2) for name, values in parts.items() if values.max() > 2}
    lines = lines.sort_values("place", key=lambda each: each.map(SITES.index))
    assert_analysed(read_content(lines.to_csv(index=False)), expected)


def test_a_panel_has_a_row_for_each_place_and_year(read_content):
    years = [generate_values(seed) for seed in range(2)]
    lines = pd.concat(melt_columns(parts).assign(Year=2020 + i) for i, parts in enumerate(years))
    expected = {name: np.r_[years[0][name], years[1][name]] for name in FOODS}
    assert_analysed(read_content(lines.to_csv(index=False)), expected)


def test_votes_and_their_percentages_need_no_question(read_content):
    parts = generate_values(0)
    lines = melt_columns(parts, "constituency", "party", "votes")
    lines["totalvotes"] = lines.groupby("constituency").votes.transform("sum")
    lines["pct"] = (100 * lines.votes / lines.totalvotes).round(1)
    assert_analysed(read_content(lines.to_csv(index=False)), parts)


def test_two_measures_in_one_column_raise_a_question(read_content):
    measures = {"Area": generate_values(0), "Production": generate_values(1)}
    lines = pd.concat(
        melt_columns(parts, "Country", "Item", "Value").assign(Element=measure)
        for measure, parts in measures.items()
    )
    table = read_content(lines.to_csv(index=False))
    for choice, parts in zip(table.question.choices, measures.values(), strict=True):
        assert_analysed(apply_pipeline(table, choice.pipeline), parts)


def test_analytes_keep_their_units_and_limits(read_content):
    parts = generate_values(0, ["Fe", "Al", "Cu", "Zn"], decimals=1)
    lines = melt_columns(parts, "Sample", "Analyte", "Result").astype(object)
    lines["Unit"] = lines.Analyte.map({"Fe": "%", "Al": "%", "Cu": "ppm", "Zn": "mg/kg"})
    lines.loc[2 * ROW_COUNT, "Result"], parts["Cu"][0] = "<0.5", 0
    table = read_content(lines.to_csv(index=False))
    assert_analysed(table, parts | {name: parts[name] / 1e4 for name in ("Cu", "Zn")})
    assert table.get_column("Cu").detection_limit == 0.5


def generate_purchases(line_count=3000):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "date": rng.choice(pd.date_range("2024-01-01", periods=200).astype(str), line_count),
            "store_id": rng.integers(1, 9, line_count),
            "household_id": rng.integers(100, 300, line_count),
            "department": rng.choice(FOODS, line_count),
            "sales": rng.lognormal(1, 1, line_count).round(2),
        }
    )


def test_a_transaction_log_is_summed_as_pandas_sums_it(read_content):
    lines = generate_purchases()
    expected = lines.pivot_table("sales", "household_id", "department", "sum", 0)
    expected = expected.loc[lines.household_id.unique()].reset_index(drop=True)
    assert_analysed(read_content(lines.to_csv(index=False)), expected)


def test_a_log_with_quantities_and_sales_raises_a_question(read_content):
    lines = generate_purchases().assign(quantity=np.random.default_rng(1).integers(1, 5, 3000))
    table = read_content(lines.to_csv(index=False))
    assert [choice.pipeline for choice in table.question.choices] == [
        (Pivot(("department",), (name,), ("household_id",)),) for name in ("sales", "quantity")
    ]


@pytest.mark.parametrize("part_count", [2, 3])
def test_repeated_measurements_of_parts_are_not_pivoted(read_content, part_count):
    parts = generate_values(0, FOODS[:part_count])
    labels = {"patient": np.repeat(SITES[:20], 3), "visit": ["early", "middle", "late"] * 20}
    assert_analysed(read_content(format_columns(**labels, **parts)), parts)


@pytest.mark.parametrize(
    "header",
    [
        ["Name", "Votes", "%"] * 5,
        [f"{word} {rank}" for rank in range(1, 6) for word in ("Party", "Votes", "Share")],
    ],
)
def test_blocks_in_order_of_finish_are_pivoted_by_name(read_content, header):
    parts = generate_values(0)
    rows = [["Seat", *header]]
    for site, votes in zip(SITES, np.array(list(parts.values())).T, strict=True):
        order = np.argsort(-votes)
        blocks = [(FOODS[i], votes[i], round(100 * votes[i] / votes.sum(), 1)) for i in order]
        rows.append([site, *(cell for block in blocks for cell in block)])
    assert_analysed(read_content(format_delimited(rows)), parts)


def test_years_across_raise_a_question_with_the_latest_year_first(read_content):
    years = {str(2018 + seed): generate_values(seed) for seed in range(3)}
    lines = melt_columns(years["2018"], "Country", "Series", "2018")
    lines = lines.assign(**{year: melt_columns(parts).number for year, parts in years.items()})
    table = read_content(lines.to_csv(index=False))
    assert_analysed(apply_pipeline(table, table.question.choices[0].pipeline), years["2020"])


def test_years_are_never_parts_without_a_question(read_content):
    table = read_content(
        format_columns(Country=SITES, **generate_values(0, ["2018", "2019", "2020"]))
    )
    assert "years" in str(table.question.text)
