"""Detection of the suggested parts and of the table's orientation."""

import numpy as np
import pytest

from tests.test_engine.readers.synthetic_files import (
    format_columns,
    format_delimited,
    generate_amounts,
    generate_shares,
    get_diagnostic_codes,
)


def generate_other_columns(row_count):
    rng = np.random.default_rng(9)
    return {
        "id": np.arange(row_count) + 1,
        "age": rng.integers(18, 80, row_count),
        "area": rng.integers(1, 5, row_count),
        "member": rng.integers(0, 2, row_count),
        "spending": rng.lognormal(5, 1, row_count).round(2),
    }


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("row_count", [60, 1500])
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_shares_are_detected_among_other_numeric_columns(
    read_content, decimals, row_count, is_shuffled
):
    parts = generate_shares(row_count, 12, decimals)
    columns = list({**generate_other_columns(row_count), **parts}.items())
    if is_shuffled:
        columns = [columns[index] for index in np.random.default_rng(0).permutation(len(columns))]
    table = read_content(format_columns(**dict(columns)))
    assert set(table.suggested_parts) == set(parts)
    assert (table.compositions[0].total, table.diagnostics) == (100, ())


@pytest.mark.parametrize("alpha", [1, 0.1, 0.003])
@pytest.mark.parametrize("decimals", [0, 1, 4])
@pytest.mark.parametrize("relative_error", [0, 0.01])
def test_a_small_part_is_kept_when_the_other_parts_nearly_sum_to_the_total(
    read_content, alpha, decimals, relative_error
):
    parts = generate_shares(200, 6, 8, alpha=[alpha, 30, 20, 10, 10, alpha])
    scale = np.random.default_rng(1).normal(1, relative_error, 200)
    parts = {name: (column * scale).round(decimals) for name, column in parts.items()}
    table = read_content(format_columns(depth=generate_other_columns(200)["spending"], **parts))
    assert table.suggested_parts == tuple(parts)


def test_a_constant_part_is_included_in_the_composition(read_content):
    parts = {name: column * 0.009 for name, column in generate_shares(50, 3).items()}
    table = read_content(format_columns(first=[0.1] * 50, **parts))
    assert table.suggested_parts == ("first", *parts)


@pytest.mark.parametrize("is_missing_zero", [True, False])
def test_a_composition_is_detected_despite_missing_values(read_content, is_missing_zero):
    values = np.column_stack(list(generate_shares(300, 8).values()))
    missing_mask = np.random.default_rng(0).random(values.shape) < (0.4 if is_missing_zero else 0.1)
    missing_mask[:, 0] &= not is_missing_zero
    if is_missing_zero:
        values = 100 * values / np.where(missing_mask, 0, values).sum(axis=1, keepdims=True)
    parts = {
        f"p{index}": column
        for index, column in enumerate(np.where(missing_mask, np.nan, values.round(1)).T)
    }
    table = read_content(format_columns(**generate_other_columns(300), **parts))
    assert (table.suggested_parts, table.compositions[0].total) == (tuple(parts), 100)


@pytest.mark.parametrize(("point_count", "step"), [(100, 1), (144, 10)])
def test_an_exact_point_allocation_excludes_a_weight_column(read_content, point_count, step):
    rng = np.random.default_rng(0)
    allocations = step * rng.multinomial(point_count, rng.dirichlet(np.full(12, 2), 60))
    parts = {f"p{index}": column for index, column in enumerate(allocations.T)}
    table = read_content(format_columns(**parts, weight=rng.uniform(0.2, 0.6, 60).round(3)))
    assert table.suggested_parts == tuple(parts)


def test_a_composition_may_have_any_constant_total(read_content):
    hours = np.random.default_rng(0).multinomial(24, [0.4, 0.3, 0.2, 0.1], 40)
    table = read_content(
        format_columns(**generate_other_columns(40), **dict(zip("abcd", hours.T, strict=True)))
    )
    assert (table.suggested_parts, table.compositions[0].total) == (tuple("abcd"), 24)


def test_parts_that_sum_to_less_than_the_total_are_detected(read_content):
    parts = generate_shares(200, 6, alpha=[8, 8, 8, 8, 8, 3])
    del parts["p5"]
    table = read_content(format_columns(spending=generate_other_columns(200)["spending"], **parts))
    assert (table.suggested_parts, table.compositions[0].total) == (tuple(parts), 100)


@pytest.mark.parametrize("seed", range(5))
def test_measurements_with_a_coincidental_constant_sum_keep_every_column(read_content, seed):
    rng = np.random.default_rng(seed)
    centers = np.column_stack([100 * rng.dirichlet(np.full(4, 3), 2), rng.uniform(20, 60, (2, 2))])
    values = (centers.repeat(50, axis=0) + rng.normal(0, 0.5, (100, 6))).round(2)
    assert (
        len(read_content(format_delimited([list("abcdef"), *values.tolist()])).suggested_parts) == 6
    )


def test_a_small_column_that_increases_the_variance_of_the_total_is_not_a_part(read_content):
    rng = np.random.default_rng(0)
    scale = rng.normal(0.985, 0.006, 100)
    parts = {name: (column * scale).round(2) for name, column in generate_shares(100, 5, 6).items()}
    table = read_content(
        format_columns(
            age=generate_other_columns(100)["age"], **parts, weight=rng.uniform(0, 3, 100)
        )
    )
    assert table.suggested_parts == tuple(parts)


def generate_approximate_composition(error_kind, seed, trace_alpha=0.05):
    """Return five parts and a trace part, rounded to integers or with totals from 98 to 101."""
    columns = generate_shares(100, 6, 8, seed, alpha=[30, 20, 20, 15, 15, trace_alpha]).values()
    scale = (
        1 if error_kind == "rounded" else np.random.default_rng(seed + 50).uniform(0.98, 1.01, 100)
    )
    names = ("oak", "ash", "elm", "fir", "yew", "box")
    return {
        name: (column * scale).round(2 * (error_kind != "rounded"))
        for name, column in zip(names, columns, strict=True)
    }


@pytest.mark.parametrize("error_kind", ["rounded", "scaled"])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("min_value", "max_value", "decimals"),
    [(0, 2, 2), (0.2, 0.6, 4), (2.5, 2.9, 2), (0.70, 0.71, 5)],
)
def test_a_small_unrelated_column_is_excluded_from_an_approximate_composition(
    read_content, error_kind, seed, min_value, max_value, decimals
):
    parts, unrelated_column = (
        generate_approximate_composition(error_kind, seed),
        np.random.default_rng(99).uniform(min_value, max_value, 100),
    )
    assert read_content(
        format_columns(**parts, x=unrelated_column.round(decimals))
    ).suggested_parts == tuple(parts)
    assert read_content(
        format_columns(x=unrelated_column.round(decimals), **parts)
    ).suggested_parts == tuple(parts)


@pytest.mark.parametrize("error_kind", ["rounded", "scaled"])
@pytest.mark.parametrize("trace_alpha", [0.02, 0.2, 1])
def test_a_trace_part_is_distinguished_from_a_small_column_after_a_text_column(
    read_content, error_kind, trace_alpha
):
    parts = generate_approximate_composition(error_kind, 0, trace_alpha)
    unrelated_column = np.random.default_rng(1).uniform(0, 0.6, 100).round(2)
    table = read_content(format_columns(**parts, town=["Ely", "Rye"] * 50, x=unrelated_column))
    assert table.suggested_parts == tuple(parts)


@pytest.mark.parametrize("min_total", [0.98, 0.5])
def test_oxides_are_distinguished_from_trace_elements(read_content, min_total):
    rng, oxides = np.random.default_rng(0), ("SiO2", "Al2O3", "FeOt", "CaO", "P2O5", "Cl")
    values = 100 * rng.dirichlet([150, 50, 30, 30, 1, 0.3], 40).T * rng.uniform(min_total, 1, 40)
    trace_columns = {"Sr": rng.uniform(90, 900, 40), "Lu": rng.uniform(0.2, 0.5, 40)}
    oxide_columns = dict(zip(oxides, values.round(2), strict=True))
    assert (
        read_content(
            format_columns(age=rng.random(40), **oxide_columns, **trace_columns)
        ).suggested_parts
        == oxides
    )


def test_multiple_population_columns_are_not_totals(read_content):
    names = ("Urban population", "Rural population")
    columns = dict(zip(names, generate_amounts(30, 2).values(), strict=True))
    assert read_content(format_columns(**columns, nomads=[3, 8, 1] * 10)).suggested_parts == (
        *names,
        "nomads",
    )


def test_votes_are_distinguished_from_derived_columns(read_content):
    rng, parts = np.random.default_rng(0), generate_amounts(30, 4)
    turnout = rng.uniform(50, 80, 30).round(1)
    derived_columns = {
        "Electorate": (100 * sum(parts.values()) / turnout).round(),
        "Voted (%)": turnout,
    }
    table = read_content(format_columns(**derived_columns, **parts, diff=parts["p0"] - parts["p1"]))
    assert table.suggested_parts == tuple(parts)


@pytest.mark.parametrize(
    "labels",
    [
        {"": np.arange(30) ** 2},
        {"AGS": 11_000 + np.arange(30) ** 3, "town": ["Ely"] * 30},
        {"place": np.random.default_rng(0).permutation(30) + 1},
        {"tree": np.arange(30) // 5 + 1},
    ],
)
def test_numeric_row_labels_are_not_parts(read_content, labels):
    parts = generate_amounts(30, 3)
    assert read_content(format_columns(**labels, **parts)).suggested_parts == tuple(parts)


@pytest.mark.parametrize(("first_header", "taxon_template"), [("", "ASV{}"), ("Genus", "{}bacter")])
def test_taxa_in_rows_are_parts(read_content, first_header, taxon_template):
    taxa = tuple(map(taxon_template.format, range(20)))
    assert (
        read_content(
            format_columns(**{first_header: taxa}, **generate_amounts(20, 6))
        ).suggested_parts
        == taxa
    )


def test_multiple_compositions_are_all_suggested(read_content):
    first_parts, second_parts = generate_shares(50, 3), generate_shares(50, 4, seed=1)
    second_parts = {f"q{name}": column for name, column in second_parts.items()}
    table = read_content(format_columns(**first_parts, **second_parts))
    assert [composition.parts for composition in table.compositions[:2]] == [
        tuple(second_parts),
        tuple(first_parts),
    ]


@pytest.mark.parametrize("name", ["Total", "Total spent", "spent"])
def test_amounts_are_detected_by_their_total_column(read_content, name):
    parts = generate_amounts(40, 4)
    table = read_content(
        format_columns(
            **{name: sum(parts.values())}, age=generate_other_columns(40)["age"], **parts
        )
    )
    assert table.suggested_parts == tuple(parts)
    assert table.get_column(name).numbers is not None
    assert get_diagnostic_codes(table) == ["total-columns"]


def test_a_subtotal_column_does_not_restrict_the_parts(read_content):
    parts = generate_amounts(40, 7)
    table = read_content(format_columns(fossil=parts["p0"] + parts["p1"], **parts))
    assert table.suggested_parts == tuple(parts)


def test_ids_years_coordinates_and_uncertainties_are_not_parts(read_content):
    rng, parts = np.random.default_rng(0), generate_amounts(30, 3)
    table = read_content(
        format_columns(
            No=np.arange(30) * 3 + 1,
            SampleID=rng.permutation(500)[:30],
            Year=rng.integers(1850, 2020, 30),
            lat=rng.uniform(40, 50, 30),
            lon=rng.uniform(0, 9, 30),
            X=rng.uniform(4e5, 5e5, 30),
            Y=rng.uniform(4e6, 5e6, 30),
            **parts,
            p0_sd=rng.random(30),
            **{"p1 2σ": rng.random(30), "Std. error": rng.random(30)},
        )
    )
    assert table.suggested_parts == tuple(parts)


@pytest.mark.parametrize(
    "names",
    [
        ("Yes", "No", "Abstain"),
        ("Votes yes", "Votes no", "Votes blank"),
        ("Ca", "Na", "SO4", "NO3", "PO4", "SiO2", "Cl", "K"),
        ("Majority", "Minority", "No change"),
        ("Sr", "Y", "La", "Se", "In"),
        ("x", "y", "z", "w"),
        ("S", "M", "SD", "V"),
        ("short", "medium", "long"),
        tuple(
            f"{first_letter}{second_letter}"
            for first_letter in "AIMNO"
            for second_letter in "ADHKL"
        ),
        ("meetings", "code", "email"),
        ("Type error", "Syntax error", "Crash"),
        ("Total fat", "Protein", "Total sugars"),
    ],
)
def test_a_part_is_never_excluded_by_its_name_alone(read_content, names):
    columns = dict(zip(names, generate_amounts(25, len(names)).values(), strict=True))
    assert read_content(format_columns(**columns)).suggested_parts == names


def test_a_birth_year_and_an_age_are_not_a_composition(read_content):
    age, parts = generate_other_columns(40)["age"], generate_amounts(40, 3)
    table = read_content(format_columns(year=2024 - age, age=age, **parts))
    assert table.suggested_parts == tuple(parts)


def test_a_few_columns_with_constant_sums_are_not_transposed(read_content):
    columns = np.column_stack(list(generate_shares(3, 20).values()))
    assert (
        read_content(
            format_columns(
                state=[f"s{index}" for index in range(20)], **dict(zip("abc", columns, strict=True))
            )
        ).row_count
        == 20
    )


def test_a_table_with_one_numeric_column_has_no_composition(read_content):
    table = read_content("name,height\nAsh,20\nElm,31\n")
    assert (table.row_count, table.compositions) == (2, ())


@pytest.mark.parametrize("generate_parts", [generate_shares, generate_amounts])
def test_a_wide_table_is_not_transposed(read_content, generate_parts):
    table = read_content(format_columns(species=list("ABCDEFGH"), **generate_parts(8, 300)))
    assert (table.row_count, len(table.suggested_parts)) == (8, 300)


def test_a_very_wide_table_has_a_transpose_remedy(read_content):
    text = format_columns(part=["oak", "ash", "elm"], **generate_amounts(3, 40))
    table = read_content(text, **read_content(text).diagnostics[0].remedies[0].changes)
    assert (table.row_count, table.suggested_parts) == (40, ("oak", "ash", "elm"))


@pytest.mark.parametrize("part_count", [2, 12, 80])
def test_a_table_with_constant_column_sums_is_transposed(read_content, part_count):
    columns = {"who": [f"r{index}" for index in range(50)], **generate_shares(50, part_count, 2)}
    if part_count == 12:
        columns |= {"age": generate_other_columns(50)["age"], "town": ["Ely", "Rye"] * 25}
    table = read_content(
        format_delimited([name, *np.asarray(cells).tolist()] for name, cells in columns.items())
    )
    assert (table.row_count, len(table.suggested_parts), get_diagnostic_codes(table)) == (
        50,
        part_count,
        ["transposed"],
    )
    assert [column.name for column in table.columns] == list(columns)
