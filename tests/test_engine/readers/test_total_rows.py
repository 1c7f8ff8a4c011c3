from itertools import product

import numpy as np
import pytest

from tests.test_engine.readers.synthetic_files import (
    format_cells,
    format_columns,
    format_delimited,
    generate_amounts,
    generate_shares,
    get_diagnostic_codes,
)

HEADER = ["name", "a", "b", "c", "d"]


def create_labeled_rows(columns, prefix="s"):
    values = np.column_stack(list(columns.values())).tolist()
    return [[f"{prefix}{index}", *row] for index, row in enumerate(values)]


def create_summary_row(name, rows, compute_statistic=np.sum):
    return [name, *compute_statistic([row[1:] for row in rows], axis=0).round(1).tolist()]


@pytest.mark.parametrize("name", ["Total", "GRAND TOTAL:", "合計", "Insgesamt", "Ruritania", ""])
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("row_count", [8, 2500])
def test_a_total_row_is_excluded_and_its_remedy_restores_it(
    read_content, name, is_first, row_count
):
    rows = create_labeled_rows(generate_amounts(row_count, 4))
    total_row = create_summary_row(name, rows)
    text = format_delimited([HEADER, total_row, *rows] if is_first else [HEADER, *rows, total_row])
    table = read_content(text)
    assert format_cells(table)["name"] == [row[0] for row in rows]
    assert get_diagnostic_codes(table) == ["total-rows"]
    assert name in str(table.diagnostics[0])
    assert read_content(text, **table.diagnostics[0].remedies[0].changes).row_count == row_count + 1


@pytest.mark.parametrize("is_subtotal_first", [True, False])
def test_subtotals_are_detected_by_their_sums_alone(read_content, is_subtotal_first):
    groups = [
        create_labeled_rows(generate_amounts(row_count, 4, seed=row_count), f"g{row_count}-")
        for row_count in (5, 9, 1, 4, 2, 7)
    ]
    rows = []
    for group in groups:
        subtotal = create_summary_row("State", group)
        rows += [subtotal, *group] if is_subtotal_first else [*group, subtotal]
    data_rows = [row for group in groups for row in group]
    table = read_content(format_delimited([HEADER, create_summary_row("Nation", data_rows), *rows]))
    assert format_cells(table)["name"] == [row[0] for row in data_rows]


def test_a_total_row_is_detected_in_the_middle_of_the_table(read_content):
    rows = create_labeled_rows(generate_amounts(20, 4))
    assert (
        read_content(
            format_delimited([HEADER, *rows[:15], create_summary_row("Union", rows), *rows[15:]])
        ).row_count
        == 20
    )


def test_summary_statistic_rows_are_detected_by_label(read_content):
    east_rows, west_rows = (
        create_labeled_rows(generate_shares(5, 4), "e"),
        create_labeled_rows(generate_shares(6, 4, seed=1), "w"),
    )
    grouped_rows = [
        row
        for group in (east_rows, west_rows)
        for row in (
            *group,
            create_summary_row("Mean", group, np.mean),
            create_summary_row("SD", group, np.std),
        )
    ]
    trailing_rows = [
        create_summary_row(label, east_rows, compute_statistic)
        for label, compute_statistic in [("Min", np.min), ("Max", np.max), ("Avg.", np.mean)]
    ]
    assert read_content(format_delimited([HEADER, *grouped_rows])).row_count == 11
    assert read_content(format_delimited([HEADER, *east_rows, *trailing_rows])).row_count == 5


def test_summary_statistic_rows_are_detected_above_an_unrecognized_row(read_content):
    rows = create_labeled_rows(generate_shares(9, 4))
    range_rows = [
        create_summary_row("Minimum", rows, np.min),
        create_summary_row("Maximum", rows, np.max),
    ]
    assert (
        read_content(
            format_delimited([HEADER, *rows, *range_rows, ["Standard", 10, 20, 30, 40]])
        ).row_count
        == 10
    )


@pytest.mark.parametrize("name", ["Max", "SD", "Total Fitness", "N", "Summer", "Mean Creek"])
@pytest.mark.parametrize("row_index", [0, 4, 9])
def test_a_label_alone_does_not_make_a_total_row(read_content, name, row_index):
    rows = create_labeled_rows(generate_shares(10, 4))
    rows[row_index][0] = name
    assert read_content(format_delimited([HEADER, *rows])).row_count == 10


def test_a_data_row_or_category_labeled_total_is_kept(read_content):
    rows = create_labeled_rows(generate_amounts(30, 4))
    rows[12][0] = "Total"
    assert read_content(format_delimited([HEADER, *rows])).row_count == 30
    categories = np.random.default_rng(0).choice(["Total", "Partial", "None yet"], 60)
    assert read_content(format_columns(kind=categories, **generate_shares(60, 3))).row_count == 60
    assert (
        read_content(format_columns(age=["Total"] * 60, **generate_shares(60, 3))).row_count == 60
    )


def test_a_recurring_label_in_a_long_sorted_table_is_not_a_subtotal(read_content):
    names = ["Total Recall" if index % 50 == 25 else f"film {index}" for index in range(300)]
    stars = np.random.default_rng(0).integers(1, 6, 300)
    near_constant_columns = {
        "seen": 10**9 + np.arange(300) * 7,
        "viewer": 500 + np.arange(300) // 60,
    }
    assert (
        read_content(format_columns(title=names, stars=stars, **near_constant_columns)).row_count
        == 300
    )


def test_small_values_that_sum_by_chance_are_kept(read_content):
    assert read_content("a,b,c\n1,2,3\n4,1,6\n5,3,9\n").row_count == 3
    assert read_content("a,b,c\n10,20,30\n20,10,10\n10,10,20\n40,40,60\n").row_count == 4


@pytest.mark.parametrize("seed", range(12))
def test_no_row_of_random_counts_is_excluded(read_content, seed):
    rng = np.random.default_rng(seed)
    part_count, row_count = rng.choice([2, 3, 10, 60]), rng.choice([5, 30, 400])
    row_totals = rng.lognormal(rng.uniform(1, 7), rng.uniform(0, 2), row_count).astype(int) + 1
    values = rng.multinomial(row_totals, rng.dirichlet(np.full(part_count, 5))).repeat(
        1 + seed % 2, axis=0
    )
    table = read_content(
        format_delimited([[f"p{part_index}" for part_index in range(part_count)], *values.tolist()])
    )
    assert (table.row_count, len(table.suggested_parts)) == (len(values), part_count)


def generate_hierarchy(rng, depth, is_total_first, path=()):
    """Return (path, counts) for each row of a tree whose nodes have one to six children."""
    if len(path) == depth:
        return [(path, rng.multinomial(rng.integers(3000, 30_000), rng.dirichlet([9, 6, 3, 2])))]
    rows = []
    for letter in "abcdef"[: rng.integers(1, 7) if path else 4]:
        name = (path[-1] if path else "Z") + letter
        rows += generate_hierarchy(rng, depth, is_total_first, (*path, name))
    total_row = path, sum(counts for row_path, counts in rows if len(row_path) == depth)
    return [total_row, *rows] if is_total_first else [*rows, total_row]


def format_labels(path, depth, style):
    name, missing_count = path[-1] if path else "Grand", depth - len(path)
    total_name = f"{name} Total" if missing_count else name
    return {
        "names": [name],
        "keywords": [total_name],
        "pivot": [*path[:-1], total_name, *[""] * depth][:depth],
        "blanks": [*path, *[""] * missing_count],
        "all": [*path, *["All"] * missing_count],
    }[style]


@pytest.mark.parametrize("is_total_first", [True, False])
@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize(
    ("style", "is_percent"),
    [("names", False), *product(["keywords", "pivot", "blanks", "all"], [False, True])],
)
def test_subtotals_are_detected_at_every_level(
    read_content, style, is_percent, depth, is_total_first
):
    rows, expected = [], []
    for path, counts in generate_hierarchy(np.random.default_rng(depth), depth, is_total_first):
        values = (100 * counts / counts.sum()).round(1) if is_percent else counts
        rows.append([*format_labels(path, depth, style), *values.tolist()])
        expected += [len(rows) + 1] * (len(path) == depth)
    header = [*["Region", "District", "Ward"][: len(rows[0]) - 4], *"abcd"]
    assert read_content(format_delimited([header, *rows])).source_row_numbers.tolist() == expected
