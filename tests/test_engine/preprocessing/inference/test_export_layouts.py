"""The inferred rows and parts of generated tables, in the layouts of programs and publishers."""

import numpy as np
import pandas as pd
import pytest

from engine.core.table import ReadOptions
from engine.preprocessing.loading import read_pasted_text
from engine.preprocessing.pipeline.application import apply_pipeline
from tests.test_engine.preprocessing.inference.test_long_form import SITES, melt_columns
from tests.test_engine.preprocessing.inference.test_parts import (
    FOODS,
    ROW_COUNT,
    assert_analysed,
    generate_values,
)

SPECIES = [f"Species{letter}" for letter in "ABCDEFGHIJKL"]
SAMPLES = [f"F{index:03}" for index in range(ROW_COUNT)]


def read_frame(columns, **csv_options):
    return read_pasted_text(pd.DataFrame(columns).to_csv(index=False, **csv_options))


def assert_first_choice(table, expected_columns):
    choice = table.question.choices[0]
    assert set(choice.parts) == set(expected_columns)
    assert_analysed(apply_pipeline(table, choice.pipeline), expected_columns)


def generate_taxonomy(species):
    """Return the counts of each path of a phylum, a genus and a species, parents first."""
    counts = {}
    for index, (name, values) in enumerate(species.items()):
        path = f"Phylum{'AB'[index // 6]}", f"Genus{'ABCD'[index // 3]}", name
        for depth in (1, 2, 3):
            counts[path[:depth]] = counts.get(path[:depth], 0) + values
    return counts


@pytest.mark.parametrize(
    "extra_columns",
    [
        {"TIME_PERIOD": 2021, "OBS_FLAG": ""},
        {"DECIMALS": 1, "SYMBOL": "", "TERMINATED": ""},
        {"moe": np.random.default_rng(0).integers(10, 150, 5 * ROW_COUNT)},
    ],
)
def test_flags_and_errors_do_not_hide_a_long_table(extra_columns):
    parts = generate_values(0)
    lines = melt_columns(parts, "NAME", "classif", "OBS_VALUE").assign(**extra_columns)
    assert_analysed(read_frame(lines), parts)


@pytest.mark.parametrize(
    "headers", [("Country", "Subject", "Value"), ("Industry", "Fuel", "Value")]
)
def test_a_long_table_is_pivoted_if_both_dimensions_have_one_kind_of_name(headers):
    parts = generate_values(0)
    assert_analysed(read_frame(melt_columns(parts, *headers)), parts)


def test_bounds_beside_a_value_are_not_parts():
    parts = generate_values(0)
    lines = melt_columns(parts, "location", "cause", "val")
    assert_analysed(read_frame(lines.assign(upper=lines.val * 1.5, lower=lines.val / 2)), parts)


def test_a_long_table_with_a_breakdown_of_its_value_raises_a_question():
    parts = generate_values(0)
    lines = melt_columns(parts, "precinct", "party", "votes")
    lines["early"] = np.random.default_rng(0).binomial(lines.votes.astype(int), 0.3)
    lines["postal"] = np.random.default_rng(1).binomial(lines.votes.astype(int), 0.2)
    assert_first_choice(read_frame(lines), parts)


def test_months_across_raise_a_question_only_if_a_column_names_the_parts():
    months = {name: generate_values(seed) for seed, name in enumerate(["Jan", "Feb", "Mar"])}
    lines = melt_columns(months["Jan"], "Store", "Category", "Jan")
    lines = lines.assign(**{name: melt_columns(parts).number for name, parts in months.items()})
    assert_first_choice(read_frame(lines), months["Mar"])
    assert_analysed(read_frame(lines.drop(columns="Category")), lines[list(months)])


def test_a_compound_key_is_split_into_dimensions():
    years = {"2020": generate_values(0), "2021": generate_values(1)}
    lines = melt_columns(years["2020"])
    keys = {"unit,nace_r2,geo\\TIME_PERIOD": "THS," + lines.thing + "," + lines.place}
    values = {year: melt_columns(parts).number for year, parts in years.items()}
    assert_first_choice(read_frame(keys | values, sep="\t"), years["2021"])


def test_a_long_sieve_analysis_is_pivoted_and_differenced():
    fractions = np.array(list(generate_values(0, total=100, decimals=6).values()))
    passing = dict(zip([0.002, 0.063, 0.5, 2, 63], fractions.cumsum(0).round(4), strict=True))
    table = read_frame(melt_columns(passing, "Sample", "Size (mm)", "Percent passing"))
    actual = [table.get_column(name).numbers for name in table.suggested_parts]
    np.testing.assert_allclose(actual, fractions[::-1], atol=1e-3)


def test_votes_before_their_names_are_paired_with_them():
    parts = generate_values(0)
    votes = np.array(list(parts.values()))
    columns = {"Seat": SITES}
    for rank, indices in enumerate(np.argsort(-votes, axis=0), 1):
        columns[f"Votes{rank}"] = votes[indices, range(ROW_COUNT)]
        columns[f"Party{rank}"] = np.array(FOODS)[indices]
    assert_analysed(read_frame(columns), parts)


@pytest.mark.parametrize("is_path", [True, False])
def test_ranks_are_recognized_by_their_prefixes(is_path):
    columns = {}
    for path, counts in generate_taxonomy(generate_values(0, SPECIES)).items():
        names = [f"{rank}__{name}" for rank, name in zip("pgs", path, strict=False)]
        columns[".".join(names) if is_path else names[-1]] = counts
    expected = {name: counts for name, counts in columns.items() if "s__" in name}
    assert_analysed(read_frame(columns), expected)


@pytest.mark.parametrize(
    ("header", "ranks"),
    [("lvl_type", "PGS"), ("taxlevel", [2, 6, 7]), ("Rank", ["phylum", "genus", "species"])],
)
def test_a_column_of_ranks_selects_the_finest(header, ranks):
    species = generate_values(0, SPECIES)
    rows = [
        [ranks[len(path) - 1], path[-1], *counts]
        for path, counts in generate_taxonomy(species).items()
    ]
    table = read_frame(pd.DataFrame(rows, columns=[header, "name", *SAMPLES]))
    assert_analysed(table, {f"s__{name}": counts for name, counts in species.items()})


def test_a_sample_with_counts_and_fractions_is_one_row():
    species = generate_values(0, SPECIES)
    columns = {"name": SPECIES, "taxonomy_id": 561 + 97 * np.arange(len(SPECIES))}
    for sample, counts in zip(SAMPLES, np.array(list(species.values())).T, strict=True):
        columns |= {f"{sample}_num": counts, f"{sample}_frac": (counts / counts.sum()).round(4)}
    assert_analysed(read_frame(columns), species)


def generate_transposed_counts(size_spread):
    rng = np.random.default_rng(0)
    means = np.geomspace(500, 20, len(SPECIES))[:, None] * rng.lognormal(0, size_spread, 70)
    frame = pd.DataFrame(rng.poisson(means), columns=4 + 8 * np.arange(70))
    return frame, pd.concat([pd.Series(SPECIES, name="Name"), frame], axis=1)


def test_similar_columns_under_depths_are_samples():
    counts, frame = generate_transposed_counts(0.1)
    assert_analysed(read_frame(frame), dict(zip(SPECIES, counts.to_numpy(), strict=True)))


def test_an_unclear_orientation_raises_a_question_until_it_is_given():
    frame = generate_transposed_counts(0.75)[1]
    assert read_frame(frame).question.text.code == "which-orientation"
    table = read_pasted_text(frame.to_csv(index=False), ReadOptions(is_transposed=False))
    assert (table.question, table.row_count) == (None, len(SPECIES))


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("kind", ["decimals", "large", "ambiguous", "beyond a descriptor"])
def test_columns_of_unknown_meaning_at_an_edge_are_not_ticked(kind, is_first):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(0, 0.6, ROW_COUNT) * np.geomspace(200, 20, 8)[:, None])
    parts = dict(zip([*FOODS, "Rice", "Tea", "Oil"], counts, strict=True))
    metadata = {
        "decimals": {"Sorg": rng.uniform(20, 90, ROW_COUNT).round(2)},
        "large": {"Palkka": rng.integers(3000, 6000, ROW_COUNT)},
        "ambiguous": {"Visits": counts[0] // 3, "Orders": counts[1] // 2},
        "beyond a descriptor": {"Foo": counts[0] // 3, "Age": rng.integers(18, 80, ROW_COUNT)},
    }[kind]
    columns = metadata | parts if is_first else parts | dict(reversed(metadata.items()))
    table = read_frame({"Site": SITES} | columns)
    assert table.suggested_parts == tuple(parts)
    assert table.question or kind == "decimals"


@pytest.mark.parametrize("seed", range(30))
def test_a_random_plain_table_raises_no_question(seed):
    rng = np.random.default_rng(seed)
    means = rng.lognormal(0, 1, len(SPECIES)) * rng.lognormal(0, 0.7, (3, len(SPECIES)))
    amounts = rng.gamma(3 * means[rng.integers(0, 3, ROW_COUNT)])
    amounts *= rng.lognormal(2, rng.uniform(0, 1), (ROW_COUNT, 1))
    parts = dict(zip(SPECIES, amounts.round(2 * (seed % 2)).T, strict=True))
    assert_analysed(read_frame({"Site": SITES} | parts), parts)


def test_a_small_code_beside_large_amounts_is_not_a_part():
    parts = {name: 10 * values for name, values in generate_values(0).items()}
    codes = np.random.default_rng(0).integers(1, 3, ROW_COUNT)
    assert_analysed(read_frame({"Kanal": codes} | parts), parts)


def test_a_year_is_not_a_part_for_lack_of_other_columns():
    years = np.random.default_rng(0).integers(2000, 2020, ROW_COUNT)
    table = read_frame({"Site": SITES, "Year": years, "Fish": generate_values(0)["Fish"]})
    assert "Year" in str(table.question.text)


@pytest.mark.parametrize("name", ["of which rye", "darunter Roggen", "うちライ麦"])
def test_a_breakdown_of_a_part_is_not_a_part(name):
    parts = generate_values(0)
    breakdown = np.random.default_rng(0).binomial(parts["Bread"].astype(int), 0.4)
    assert_analysed(read_frame({"Bread": parts["Bread"], name: breakdown} | parts), parts)


def test_iron_is_counted_once():
    names = ["SiO2", "Al2O3", "FeOT", "MgO", "CaO", "K2O"]
    parts = generate_values(0, names, 100, 2)
    repeats = {"FeO": 0.8 * parts["FeOT"], "Fe2O3": 0.222 * parts["FeOT"]}
    table = read_frame(parts | {name: values.round(2) for name, values in repeats.items()})
    row_sums = sum(table.get_column(name).numbers for name in table.suggested_parts)
    assert row_sums == pytest.approx(100, abs=0.1)


def test_total_hardness_is_not_thorium():
    parts = generate_values(0, ["Ca", "Mg", "Na", "K", "Cl"])
    hardness = (2.5 * parts["Ca"] + 4.1 * parts["Mg"]).round()
    assert_analysed(read_frame({"TH": hardness} | parts), parts)


def test_a_dominant_subtotal_is_replaced_by_its_items():
    parts = generate_values(0, SPECIES, 100, 4)
    columns = list(parts.items())
    columns.insert(9, ("AP", sum(parts[name] for name in SPECIES[:9]).round(4)))
    assert_analysed(read_frame(dict(columns)), parts)


def test_invalid_votes_in_any_language_are_not_parts():
    parts = generate_values(0)
    valid, invalid = sum(parts.values()), np.random.default_rng(0).integers(5, 40, ROW_COUNT)
    totals = {"Karty": valid + invalid, "Nieważne": invalid, "Ważne": valid}
    assert_analysed(read_frame({"Gmina": SITES} | totals | parts), parts)


def test_candidates_split_by_way_of_voting_are_their_totals():
    ways = {way: generate_values(seed) for seed, way in enumerate(["early", "postal", "booth"])}
    columns, totals = {}, {}
    for name in FOODS:
        totals[f"{name} total"] = sum(parts[name] for parts in ways.values())
        columns |= {f"{name} {way}": parts[name] for way, parts in ways.items()} | totals
    assert_analysed(read_frame(columns | {"Total": sum(totals.values())}), totals)


def test_imports_and_exports_are_two_wholes():
    imports, exports = (
        generate_values(seed, [f"{flow} {name}" for name in FOODS])
        for seed, flow in enumerate(["Imports", "Exports"])
    )
    assert_analysed(read_frame(imports | exports), imports)


def test_a_missing_code_of_seven_digits_is_a_blank():
    parts = generate_values(0)
    parts["Meat"][[3, 9]] = 9_999_999
    numbers = read_frame(parts).get_column("Meat").numbers
    assert np.flatnonzero(np.isnan(numbers)).tolist() == [3, 9]


def test_survey_status_columns_are_not_parts():
    points = np.random.default_rng(0).multinomial(100, [0.4, 0.3, 0.2, 0.1], ROW_COUNT)
    parts = dict(zip(["Price", "Taste", "Brand", "Health"], points.T, strict=True))
    table = read_frame({"Status": 0, "Progress": 100, "Finished": 1} | parts)
    assert table.suggested_parts == tuple(parts)
    parties = dict(zip(["Labour", "Progress", "Centre", "Green"], points.T, strict=True))
    assert read_frame(parties).suggested_parts == tuple(parties)


@pytest.mark.parametrize("name", ["Status", "Progress"])
def test_column_named_like_a_code_is_a_part_only_if_it_has_decimals(name):
    rng = np.random.default_rng(0)
    amounts = rng.gamma(3, 4, (5, 60)).round(1)
    columns = dict(zip(["Quality", "Craft", "Novelty", "Comfort", name], amounts, strict=True))
    assert read_frame(columns).suggested_parts == tuple(columns)
    codes = {name: rng.integers(1, 4, 60)}
    assert read_frame(columns | codes).suggested_parts == tuple(columns)[:-1]
