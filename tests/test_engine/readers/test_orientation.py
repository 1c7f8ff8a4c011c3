"""Samples in columns are detected from general evidence, and other layouts are left alone."""

import numpy as np
import pytest

from tests.test_engine.readers.synthetic_files import format_delimited, get_numbers

SAMPLE_COUNT = 24
WORDS = [first + second for first in ("Al", "Be", "Co", "Du") for second in ("nus", "tula", "rex")]
SIZES = [16, 8, 4, 2, 1, 0.5, 0.25, 0.125]
PART_NAMES = {
    "words": WORDS,
    "sequences": ["".join(np.random.default_rng(seed).choice([*"ACGT"], 60)) for seed in range(12)],
    "pathways": [f"PWY-{index}: route to {word}" for index, word in enumerate(WORDS)],
}


def generate_counts(part_count, seed=0):
    """Return parts × samples, with parts that differ in abundance."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.geomspace(0.5, 40, part_count), SAMPLE_COUNT)
    return rng.multinomial(rng.integers(2000, 4000, SAMPLE_COUNT), shares).T


def format_rows(header, labels, values):
    rows = [[label, *row] for label, row in zip(labels, values.tolist(), strict=True)]
    return format_delimited([header, *rows])


@pytest.mark.parametrize("part_names", PART_NAMES)
@pytest.mark.parametrize("template", ["S{}", "gut{:02}", "M{}_Abundance", "F3D{}"])
@pytest.mark.parametrize("corner", ["", "name"])
def test_coded_columns_that_resemble_one_another_are_samples(
    read_content, part_names, template, corner
):
    counts, names = generate_counts(12), PART_NAMES[part_names]
    header = [corner, *map(template.format, range(SAMPLE_COUNT))]
    table = read_content(format_rows(header, names, counts))
    np.testing.assert_array_equal(get_numbers(table, names), counts.T)


def test_descriptor_columns_are_not_samples_and_give_the_units(read_content):
    counts = generate_counts(12)
    rows = [["name", "units", "taxid", *(f"K{index}" for index in range(SAMPLE_COUNT)), "Phylum"]]
    rows.append(["Depth", "", "", *range(0, 10 * SAMPLE_COUNT, 10), ""])
    rows.append(["Volume", "ml", "", *[1.5] * SAMPLE_COUNT, ""])
    for index, name in enumerate(WORDS):
        rows.append([name, "NISP", 900 + index, *counts[index].tolist(), "Firmicutes"])
    table = read_content(format_delimited(rows))
    np.testing.assert_array_equal(get_numbers(table, WORDS), counts.T)
    assert [column.unit for column in table.columns[1:4]] == ["", "ml", "NISP"]


@pytest.mark.parametrize("is_cumulative", [False, True])
@pytest.mark.parametrize("has_codes", [False, True])
def test_sizes_down_the_first_column_name_the_parts(read_content, is_cumulative, has_codes):
    values = generate_counts(len(SIZES))
    if is_cumulative:
        values = (100 * values.cumsum(axis=0) / values.sum(axis=0)).round(1)[::-1]
    names = [f"Pit {index}" if has_codes else chr(65 + index) for index in range(SAMPLE_COUNT)]
    phi_and_values = np.column_stack([-np.log2(SIZES), values])
    table = read_content(format_rows(["Sieve (mm)", "phi", *names], SIZES, phi_and_values))
    np.testing.assert_array_equal(get_numbers(table, [f"{size} mm" for size in SIZES]), values.T)


def test_stacked_ranks_are_all_kept(read_content):
    leaves = generate_counts(6)
    rows = {"k__A": leaves.sum(axis=0)}
    for phylum, members in zip("BC", np.split(leaves, 2), strict=True):
        rows[f"k__A|p__{phylum}"] = members.sum(axis=0)
        rows |= {f"k__A|p__{phylum}|g__{index}": row for index, row in enumerate(members)}
    header = ["lineage", *(f"gut{index}" for index in range(SAMPLE_COUNT))]
    table = read_content(format_rows(header, rows, np.array([*rows.values()])))
    np.testing.assert_array_equal(get_numbers(table, list(rows)).T, [*rows.values()])


@pytest.mark.parametrize(
    ("corner", "template"),
    [
        ("name", "age_{}"),
        ("name", "Q5_{}"),
        ("name", "{}"),
        ("name", "{0}-{0}9"),
        ("name", "20{0:02} [YR20{0:02}]"),
        ("", "C16:{}"),
        ("Country", "NACE{}"),
    ],
)
def test_samples_of_very_different_sizes_stay_in_rows(read_content, corner, template):
    header = [corner, *map(template.format, range(SAMPLE_COUNT))]
    table = read_content(format_rows(header, WORDS, generate_counts(12)))
    assert (table.options.is_transposed, table.row_count) == (False, 12)


def test_a_sorted_size_beside_the_parts_does_not_transpose_the_table(read_content):
    values = generate_counts(4).T
    sizes = range(10, 10 + SAMPLE_COUNT)
    table = read_content(format_rows(["Size (mm)", *WORDS[:4]], sizes, values))
    np.testing.assert_array_equal(get_numbers(table, WORDS[:4]), values)
